//! The planner's reason for a Rollout, in words.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::Timestamp;
use serin_controller::{Inquiry, Waiting};
use serin_crds::names::*;
use serin_crds::{AnalysisPhase, AnalysisRunStatus};

use super::{Explanation, experiment, measurements, pods, references};
use crate::api::{Api, Kind, Object};
use crate::view::rollout::{Health, RolloutView};
use crate::view::snapshot::{ExperimentSnapshot, Snapshot};
use crate::view::{self, created};

pub async fn of_rollout(api: &Api, snapshot: &Snapshot) -> Result<Explanation> {
    let rollout = &snapshot.rollout;
    let health = rollout.health();
    let mut words = Words { snapshot, rollout, out: Explanation::about(Kind::Rollout, &rollout.object, &health.phase) };
    if let Some(fault) = &rollout.fault {
        words.out.because("ValidSpec", format!("It cannot be read: {fault}"));
        words.out.suggest_edit();
    } else if (&health.phase, &health.message) != (&rollout.status.phase, &rollout.status.message) {
        words.await_the_controller(&health);
    } else {
        let references::Answer { waiting, gaps } = references::ask_the_planner(api, snapshot, Timestamp::now()).await?;
        // A reason that rests on what we could not read is no better than the status's own.
        let is_doubtful = |it: &Waiting| matches!(it, Waiting::NextPass | Waiting::ValidSpec(_)) && !gaps.is_empty();
        let is_invalid = words.rollout.condition(CONDITION_INVALID_SPEC).is_some();
        words.tell(&waiting.filter(|it| is_invalid || !is_doubtful(it)).unwrap_or(Waiting::Pods), &health);
        if !is_invalid {
            gaps.iter().for_each(|gap| words.out.cite("Not read", gap));
        }
    }
    words.out.cite("Abort", rollout.find_abort_problem().unwrap_or_default());
    Ok(words.out.aimed_at(api))
}

struct Words<'a> {
    snapshot: &'a Snapshot,
    rollout: &'a RolloutView,
    out: Explanation,
}

impl<'a> Words<'a> {
    fn tell(&mut self, waiting: &Waiting, health: &Health) {
        self.out.reason = <&str>::from(waiting).into();
        if !matches!(waiting, Waiting::Nothing | Waiting::Retry | Waiting::ValidSpec(_)) {
            self.cite_position();
        }
        match waiting {
            Waiting::Nothing => self.rest(),
            Waiting::NextPass | Waiting::Routes => self.await_the_controller(health),
            Waiting::ValidSpec(problem) => {
                self.say(
                    "Its spec is invalid, so no update goes on. Any pods that it has stay.",
                    CONDITION_INVALID_SPEC,
                );
                self.out.cite("Field", &problem.path);
                self.out.cite("Problem", &problem.message);
                self.out.suggest_edit();
            }
            Waiting::Permission(failure)
                if self.rollout.condition("Blocked").is_some_and(|blocked| blocked.reason == "WatchFailing") =>
            {
                self.say("The controller cannot watch objects that it needs, and keeps trying.", "Blocked");
                self.out.cite("Failure", failure);
            }
            Waiting::Permission(refusal) => {
                self.say("A write that it needs is refused. It goes on by itself once that is allowed.", "Blocked");
                self.out.cite("Refusal", refusal);
                self.out.suggest("kubectl describe resourcequota", "see whether a quota is used up");
            }
            Waiting::Retry => self.abort(),
            Waiting::Unpause => {
                self.say("Someone has paused it by setting spec.paused.", CONDITION_PAUSED);
                // The condition is then as old as the step's pause.
                self.out.since = self.out.since.filter(|_| !self.rollout.status.controller_pause);
                self.order("resume", "resume, skipping nothing");
            }
            Waiting::Promotion => self.pause(None),
            Waiting::PauseUntil(end) => self.pause(Some(*end)),
            Waiting::Analysis { run } => self.analysis(run),
            Waiting::Experiment { name } => self.experiment(name),
            Waiting::Pods => self.pods(health),
            Waiting::PodFailures(end) => self.explain_pod_failures(*end),
            Waiting::DrainUntil(end) => {
                self.out.summary = "Traffic has moved, and proxies are being given time to learn of it.".into();
                self.out.until = Some(*end);
            }
            Waiting::Router(doubt) => {
                self.say("It waits for the router to confirm the new weights.", CONDITION_PROGRESSING);
                self.out.cite("Router", doubt);
                self.order("abort", "return to the stable version");
            }
            Waiting::Load => {
                self.out.summary = "It is autoscaled to zero, where its update cannot be tested. Load wakes it.".into();
                self.order("promote --full", "accept the update untested");
            }
        }
        if matches!(waiting, Waiting::Promotion | Waiting::PauseUntil(_) | Waiting::Analysis { .. } | Waiting::Pods) {
            self.cite_background(waiting);
        }
        self.out.cite("Draining", self.rollout.condition("Draining").map_or("", |it| &it.message));
    }

    fn rest(&mut self) {
        let (revision, status) = (self.revision(), &self.rollout.status);
        let summary = format!("It waits for nothing: {revision} is promoted.");
        self.say(&summary, CONDITION_HEALTHY);
        self.out.cite("Pods", format!("{} of {} available", status.available_replicas, self.rollout.spec.replicas()));
    }

    fn await_the_controller(&mut self, health: &Health) {
        self.out.because("NextPass", "It waits for the controller to act on its latest change.");
        self.out.cite("Status", health.to_string());
        self.out.cite("Instance", self.rollout.object.label(LABEL_INSTANCE_ID).unwrap_or_default());
        let command = "serin shards".into();
        self.out.next.push(super::Move { command, effect: "if this lasts, see whether a controller serves it".into() });
    }

    fn abort(&mut self) {
        let cause = self.rollout.find_abort_cause();
        let by = if cause.is_some() { "" } else { " by a user's order" };
        let is_back = self.rollout.is_back_on_stable();
        let now = match self.rollout.find_abort_problem() {
            Some(_) => "A part of that could not be done.",
            None if is_back => "The stable version serves.",
            None => "The stable version takes over as its pods allow.",
        };
        self.out.summary = format!("The update to {} was aborted{by}. {now}", self.revision());
        self.out.since = self.rollout.status.aborted_at.map(|time| time.0);
        self.out.cite("Cause", cause.unwrap_or_default());
        self.out.cite("Image", pods::images(self.newest_set()));
        // An earlier attempt's failure is no evidence for an abort that had another cause.
        let cause = cause.unwrap_or_default().to_lowercase();
        let has_failed = |phase| matches!(phase, AnalysisPhase::Failed | AnalysisPhase::Error);
        if let Some(failed) = self.latest_experiment(has_failed).filter(|_| !cause.is_empty()) {
            experiment::cite(&mut self.out, failed);
        } else if let Some(failed) = self.latest_run(has_failed).filter(|_| cause.contains("analysis")) {
            measurements::cite(&mut self.out, failed);
        }
        if !is_back {
            self.cite_pods();
        }
        self.order("retry rollout", "try the same update again");
        if self.set_of(&self.rollout.status.stable_rs).is_some() {
            self.order("undo", "put the stable spec back");
        }
    }

    fn pause(&mut self, end: Option<Timestamp>) {
        let pauses = &self.rollout.status.pause_conditions;
        let has = |reason| pauses.iter().any(|pause| pause.reason == reason);
        let is_inconclusive = |phase| phase == AnalysisPhase::Inconclusive;
        let (summary, effect) = if has(PAUSE_INCONCLUSIVE_ANALYSIS) {
            self.cite_background_wait();
            self.latest_run(is_inconclusive).into_iter().for_each(|run| measurements::cite(&mut self.out, run));
            ("An analysis was inconclusive, so someone has to decide.", "accept the result and go on")
        } else if has(PAUSE_INCONCLUSIVE_EXPERIMENT) {
            self.latest_experiment(is_inconclusive).into_iter().for_each(|it| experiment::cite(&mut self.out, it));
            ("An Experiment was inconclusive, so someone has to decide.", "go on")
        } else if end.is_some() {
            ("It is in a timed pause, and goes on by itself.", "end the pause now")
        } else if has(PAUSE_BLUE_GREEN) {
            ("The preview is ready, and waits to be promoted.", "switch the active Service to it")
        } else {
            ("It is at a pause with no duration, and waits to be promoted.", "go on to the next step")
        };
        self.out.summary = summary.into();
        (self.out.since, self.out.until) = (pauses.iter().map(|pause| pause.start_time.0).max(), end);
        self.order("promote", effect);
        self.order("abort", "return to the stable version");
    }

    fn analysis(&mut self, name: &str) {
        self.out.summary = format!("It waits for the verdict of AnalysisRun {name}.");
        if let Some(run) = self.snapshot.runs.iter().find(|run| run.name() == name) {
            self.out.since = created(run);
            measurements::cite(&mut self.out, run);
        }
        if self.rollout.condition(CONDITION_AWAITING_ANALYSIS).is_none_or(|wait| wait.status != STATUS_TRUE) {
            return self.offer_to_skip("analysis");
        }
        let summary = format!("It waits for a result of its background analysis, {name}, and pauses if none comes.");
        self.say(&summary, CONDITION_AWAITING_ANALYSIS);
        self.out.until = Inquiry::find_background_deadline(&self.rollout.status);
        self.cite_background_wait();
        self.order("promote --full", "promote it without a result");
        self.order("abort", "return to the stable version");
    }

    fn cite_background_wait(&mut self) {
        self.out
            .cite("Background", self.rollout.condition(CONDITION_AWAITING_ANALYSIS).map_or("", |wait| &wait.message));
    }

    fn experiment(&mut self, name: &str) {
        self.out.summary = format!("It waits for Experiment {name} to end.");
        if let Some(found) = self.snapshot.experiments.iter().find(|it| it.object.name() == name) {
            (self.out.since, self.out.until) = (created(&found.object), view::experiment::end(&found.object));
            if experiment::is_endless(&found.object) {
                self.out.summary = format!("It waits for Experiment {name}. {}", experiment::ENDLESS);
            }
            experiment::cite(&mut self.out, found);
        }
        self.offer_to_skip("Experiment");
    }

    fn offer_to_skip(&mut self, what: &str) {
        let verb = if self.rollout.spec.canary().is_some() { "promote" } else { "promote --full" };
        self.order(verb, &format!("skip the {what}, and go on without a verdict"));
        self.order("abort", "return to the stable version");
    }

    fn pods(&mut self, health: &Health) {
        let RolloutView { spec, status, .. } = self.rollout;
        let progress = self.rollout.condition(CONDITION_PROGRESSING);
        let is_late = progress.is_some_and(|it| it.reason == REASON_PROGRESS_DEADLINE_EXCEEDED);
        self.out.summary = match is_late {
            true => "Its pods made no progress before the deadline. It goes on if they do.".into(),
            false => format!("It waits for pods: {}.", health.message),
        };
        self.out.since = progress.map(|it| it.last_update_time.0);
        if let Some(due) = spec.restart_at.filter(|due| Some(*due) != status.restarted_at) {
            self.out.cite("Restart", format!("of the pods created before {}", due.0));
            (self.out.since, self.out.until) =
                if due.0 > Timestamp::now() { (None, Some(due.0)) } else { (Some(due.0), None) };
        } else if !is_late && status.is_updating() {
            self.out.cite("Deadline", format!("{}s without progress", spec.progress_deadline_seconds()));
        }
        self.cite_pods();
        if status.is_updating() {
            self.order("abort", "return to the stable version");
        }
    }

    fn explain_pod_failures(&mut self, end: Option<Timestamp>) {
        let summary = "A pod of the new version has failed. No step ends until it has been ready for 60s.";
        self.say(summary, CONDITION_POD_FAILURES);
        self.out.until = end;
        self.out.cite("Failure", self.rollout.condition(CONDITION_POD_FAILURES).map_or("", |held| &held.message));
        if self.rollout.status.controller_pause && self.rollout.status.pause_conditions.is_empty() {
            self.out.cite("Pause", "over; the step ends when the hold does");
        }
        self.cite_pods();
        self.order("abort", "return to the stable version");
        self.order("promote --full", "promote it despite the failures");
    }

    fn cite_pods(&mut self) {
        let Snapshot { replica_sets, pods, .. } = self.snapshot;
        pods::cite_sets(&mut self.out, replica_sets);
        let status = &self.rollout.status;
        let (new, stable) = (self.newest_set(), self.set_of(&status.stable_rs));
        let is_in = |set: &Object, role: Option<&Object>| role.is_some_and(|holder| holder.name() == set.name());
        let mut sets: Vec<_> = replica_sets.iter().collect();
        sets.sort_by_key(|set| Reverse(set.revision()));
        for set in sets {
            let prefix = match (is_in(set, new), is_in(set, stable)) {
                (true, _) if !status.has_unpromoted_version() => "",
                (true, _) => "new version: ",
                (false, true) => "stable version: ",
                (false, false) => "earlier version: ",
            };
            pods::cite_unready_as(&mut self.out, prefix, pods.iter().filter(|pod| pod.is_owned_by(set)));
        }
    }

    fn cite_position(&mut self) {
        let RolloutView { spec, status, .. } = self.rollout;
        if !status.has_unpromoted_version() {
            return;
        }
        self.out.cite("Update", format!("{} {}", self.revision(), pods::images(self.newest_set())));
        let index = usize::try_from(status.current_step_index.unwrap_or(0)).unwrap_or_default();
        if let Some(step) = spec.steps().get(index) {
            let weight = self.rollout.set_weight().unwrap_or_default();
            self.out.cite("Step", format!("{} of {} ({step}), at weight {weight}", index + 1, spec.steps().len()));
        }
    }

    fn cite_background(&mut self, waiting: &Waiting) {
        let current = self.rollout.status.canary.current_background_analysis_run_status.as_ref();
        let is_cited = |name: &String| matches!(waiting, Waiting::Analysis { run } if run == name);
        let running = current.filter(|record| !record.status.is_final() && !is_cited(&record.name));
        if let Some(run) = running.and_then(|record| self.snapshot.runs.iter().find(|run| run.name() == record.name)) {
            measurements::cite(&mut self.out, run);
        }
    }

    /// Dates it from when the condition last changed.
    fn say(&mut self, summary: &str, condition: &str) {
        self.out.summary = summary.into();
        self.out.since = self.rollout.condition(condition).map(|it| it.last_transition_time.0);
    }

    fn order(&mut self, verb: &str, effect: &str) {
        self.out.suggest(format!("serin {verb} {}", self.name()), effect);
    }

    fn name(&self) -> &'a str {
        self.rollout.object.name()
    }

    fn revision(&self) -> String {
        self.rollout.object.revision().map_or("the newest revision".into(), |number| format!("revision {number}"))
    }

    fn set_of(&self, hash: &str) -> Option<&'a Object> {
        self.snapshot.replica_sets.iter().find(|set| set.label(LABEL_POD_TEMPLATE_HASH) == Some(hash))
    }

    fn newest_set(&self) -> Option<&'a Object> {
        self.set_of(&self.rollout.status.current_pod_hash)
    }

    fn is_of_this_update(&self, child: &Object) -> bool {
        child.label(LABEL_POD_TEMPLATE_HASH) == Some(&self.rollout.status.current_pod_hash)
    }

    fn latest_run(&self, counts: impl Fn(AnalysisPhase) -> bool) -> Option<&'a Object> {
        let runs = self.snapshot.runs.iter().filter(|run| self.is_of_this_update(run));
        let ended = runs.filter_map(|run| Some((run.status::<AnalysisRunStatus>().ok()?, run)));
        let latest = ended.filter(|(status, _)| counts(status.phase)).max_by_key(|(status, _)| status.completed_at);
        latest.map(|(_, run)| run)
    }

    fn latest_experiment(&self, counts: impl Fn(AnalysisPhase) -> bool) -> Option<&'a ExperimentSnapshot> {
        let own = self.snapshot.experiments.iter().filter(|it| self.is_of_this_update(&it.object));
        own.max_by_key(|it| created(&it.object)).filter(|it| counts(it.status.phase))
    }
}
