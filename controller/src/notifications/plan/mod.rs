//! Decides what one Event or one state of a Rollout calls for. It is pure.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use serin_crds::names::ANNOTATION_NOTIFIED;
use serin_notifications::{
    Condition, Config, Destination, Failure, Judge, Notification, Route, Routing, Sent, Subject, trigger_of_event,
};
use xxhash_rust::xxh3::xxh3_64;

use super::inbox::{Cause, Item};
use super::settings::Source;
use super::subject;
use crate::index::Desired;
use crate::metrics::notifications::Occasion;

/// For one Event or state.
const MOST_DRAFTS: usize = 100;
const MOST_MIB: usize = 4;

pub struct Observed {
    pub item: Item,
    /// Its Rollout and the time, but for what our own writes have changed.
    pub judged: (subject::Rollout, Timestamp),
    pub desired: Arc<Desired>,
    pub sources: Vec<Arc<Source>>,
    /// Keys that are queued, given up or in the latest annotation.
    pub handled: HashSet<String>,
    /// Absent until they have been read.
    pub runs: Option<Value>,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Plan {
    pub drafts: Vec<Draft>,
    /// The keys whose condition holds.
    pub firing: HashSet<String>,
    /// Recorded keys whose condition has stopped holding, with their times.
    pub ended: Vec<(String, i64)>,
    pub complaints: Vec<String>,
    pub reads_the_clock: bool,
}

pub struct Draft {
    /// The namespace of its configuration.
    pub origin: String,
    pub to: Destination,
    pub trigger: String,
    pub occasion: Occasion,
    pub receipt: Receipt,
    /// The error is fit to be shown.
    pub notification: Result<Notification, String>,
}

/// Where the delivery of a notification is recorded.
#[derive(Debug, PartialEq)]
pub enum Receipt {
    /// For an Event other than an abort or a completion. No other replica sees that Event.
    None,
    /// For a state: its key in Argo's annotation.
    State(String),
    /// In the outbox's entry `id`. `digest` identifies the condition and the recipient.
    Outcome { id: String, digest: u32 },
}

/// The plan asks to be made again with [`Observed::runs`].
pub struct NeedsRuns;

struct Planner<'a> {
    observed: &'a Observed,
    subject: Subject,
    recorded: Sent,
    plan: Plan,
    /// Of its drafts.
    bytes: usize,
}

pub fn plan(observed: &Observed) -> Result<Plan, NeedsRuns> {
    let Observed { item: Item { rollout, cause }, judged: (state, then), sources, .. } = observed;
    let configs: Vec<_> = sources.iter().map(|source| source.config()).collect();
    let routing = Routing::of(&configs, &subject::data(&rollout.labels), &subject::data(&rollout.annotations));
    let plan = Plan { complaints: routing.problems.into_iter().chain(routing.remarks).collect(), ..Plan::default() };
    let fired = cause.event().map(|event| trigger_of_event(&event.reason));
    let mut due = Vec::new();
    for route in routing.routes.iter().filter(|route| fired.as_ref().is_none_or(|fired| *fired == route.trigger)) {
        let conditions = configs[route.config].trigger(&route.trigger).into_iter().flatten().enumerate();
        due.extend(
            conditions.filter(|(_, it)| fired.is_some() || !it.when.is_empty()).map(|condition| (route, condition)),
        );
    }
    if due.is_empty() {
        return Ok(plan);
    }

    let mut object = subject::to_json(state, &observed.desired);
    if let Cause::Event { amendment, .. } = cause {
        json_patch::merge(&mut object, amendment);
    }
    let subject = Subject { rollout: object, analysis_runs: observed.runs.clone().unwrap_or_default(), now: *then };
    let recorded = Sent::read(rollout.annotations.get(ANNOTATION_NOTIFIED));
    let judges: Vec<_> = configs.iter().map(|config| Judge::new(config, &subject)).collect();
    let mut subject = Subject { now: observed.now, ..subject };
    // Conditions keep the earlier status: one that the stored status makes true fires by state, and would send twice.
    if let Cause::Event { stored_status: Some(status), .. } = cause {
        subject.rollout["status"] = subject::status_to_json(status);
    }
    let mut planner = Planner { observed, subject, recorded, plan, bytes: 0 };
    // A condition is evaluated once, however many subscribe to it.
    let mut verdicts = HashMap::new();
    for (route, (position, condition)) in due {
        let config = configs[route.config];
        let verdict = match verdicts.entry((route.config, &route.trigger, position)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(planner.judge(config, &judges[route.config], route, condition)?),
        };
        planner.act(config, route, condition, verdict.as_deref())?;
    }
    Ok(planner.plan)
}

impl Planner<'_> {
    fn need_runs(&self, are_needed: bool) -> Result<(), NeedsRuns> {
        if are_needed && self.observed.runs.is_none() { Err(NeedsRuns) } else { Ok(()) }
    }

    /// The value of its `oncePer`, if the condition fires.
    fn judge(
        &mut self,
        config: &Config,
        judge: &Result<Judge, Failure>,
        route: &Route,
        condition: &Condition,
    ) -> Result<Option<String>, NeedsRuns> {
        self.need_runs(condition.reads_runs())?;
        self.plan.reads_the_clock |= condition.reads_the_clock();
        let verdict = judge.as_ref().map_err(Clone::clone).and_then(|judge| {
            let fires = condition.when.is_empty() || judge.fires(condition)?;
            fires.then(|| judge.once_per(condition)).transpose()
        });
        Ok(verdict.unwrap_or_else(|failure| {
            let complaint = format!("{}: trigger.{}: {}", config.name(), route.trigger, config.explain(&failure));
            self.plan.complaints.push(complaint);
            None
        }))
    }

    fn act(
        &mut self,
        config: &Config,
        route: &Route,
        condition: &Condition,
        once_per: Option<&str>,
    ) -> Result<(), NeedsRuns> {
        let Observed { item, handled, .. } = self.observed;
        let key = item.cause.event().is_none().then(|| condition.key(config, route, once_per.unwrap_or("")));
        if once_per.is_none() {
            self.plan.ended.extend(key.and_then(|key| self.recorded.time(&key).map(|time| (key, time))));
            return Ok(());
        }
        self.plan.firing.extend(key.clone());
        if key.as_ref().is_some_and(|key| handled.contains(key)) {
            return Ok(());
        }

        self.need_runs(condition.send.iter().any(|name| config.template(name).is_ok_and(|it| it.reads_runs())))?;
        let notification = if self.plan.drafts.len() < MOST_DRAFTS && self.bytes < MOST_MIB << 20 {
            config.render(&condition.send, &route.destination, &self.subject).map_err(|it| config.explain(&it))
        } else {
            Err(format!("one change may send {MOST_DRAFTS} notifications or {MOST_MIB} MiB; remove some recipients"))
        };
        self.bytes += notification.as_ref().map_or(0, Notification::size);
        let receipt = match (key, item.cause.outcome()) {
            (Some(key), _) => Receipt::State(key),
            (None, Some(outcome)) => Receipt::Outcome {
                id: outcome.id(),
                digest: xxh3_64(condition.key(config, route, "").as_bytes()) as u32,
            },
            (None, None) => Receipt::None,
        };
        self.plan.drafts.push(Draft {
            origin: config.namespace().into(),
            to: route.destination.clone(),
            trigger: route.trigger.clone(),
            occasion: match item.cause.event() {
                Some(event) => (if event.warning { "Warning" } else { "Normal" }, event.reason.clone()),
                None => ("Normal", route.trigger.clone()),
            },
            receipt,
            notification,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests;
