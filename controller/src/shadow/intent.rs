//! What a pass would do to an object now, in words.

use jiff::Timestamp;
use serin_crds::{FieldError, RolloutStatus};

use crate::experiment;
use crate::rollout::{self, Decision, Observed, Waiting};
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Change, Purpose, Write};

#[derive(Default)]
pub struct Intent {
    /// Those that touch pods, traffic or the course of an update.
    pub actions: Vec<String>,
    /// There are other writes: counts, annotations and history.
    pub has_bookkeeping: bool,
    pub invalidity: Option<FieldError>,
    pub wake_at: Option<Timestamp>,
}

impl Intent {
    pub fn of(executor: &Executor, key: &ObjectRef) -> Self {
        let intent = match key.kind {
            Kind::AnalysisRun => Self::of_run(executor, key),
            Kind::Experiment => Self::of_experiment(executor, key),
            _ => Self::of_rollout(executor, key),
        };
        intent.unwrap_or_default()
    }

    fn from_writes(writes: &[Write], status_changes: Vec<String>, wake_at: Option<Timestamp>) -> Self {
        let actions: Vec<_> = writes.iter().filter_map(describe).chain(status_changes).collect();
        Self { has_bookkeeping: actions.is_empty() && !writes.is_empty(), actions, invalidity: None, wake_at }
    }

    fn of_rollout(executor: &Executor, key: &ObjectRef) -> Option<Self> {
        let Executor { index, clock, .. } = executor;
        let observed = Observed {
            uptime: clock.uptime(),
            sees_cluster_templates: index.scope().sees_cluster_templates(),
            ..Observed::as_is(index.family(key)?)
        };
        // A restart is planned from a list of pods, which is not worth making here.
        let Decision::Act(plan) = rollout::plan(&observed, clock.now()) else { return None };
        index.set_sighting(key, plan.sighting);
        let mut changes = status_changes(&observed.family.rollout.status, &plan.status);
        let invalidity = if let Waiting::ValidSpec(problem) = plan.waiting { Some(problem) } else { None };
        if let Some(problem) = invalidity.as_ref().filter(|_| !changes.is_empty()) {
            changes = vec![format!("refuse the spec: {problem}")];
        }
        Some(Self { invalidity, ..Self::from_writes(&plan.writes, changes, plan.wake_at) })
    }

    fn of_run(executor: &Executor, key: &ObjectRef) -> Option<Self> {
        let run = executor.index.run(key)?;
        let plan = crate::analysis_run::plan(&run, &[], &[], executor.clock.now());
        let end =
            plan.write.iter().flat_map(|write| &write.events).find(|event| event.reason.starts_with("AnalysisRun"));
        let unsupported = crate::analysis_run::find_unsupported(&run);
        let change = unsupported
            .map(|reason| format!("not measure it: {reason}"))
            .or(end.map(|it| format!("end it: {}", it.message)));
        Some(Self::from_writes(plan.write.as_slice(), Vec::from_iter(change), plan.wake_at))
    }

    fn of_experiment(executor: &Executor, key: &ObjectRef) -> Option<Self> {
        let sees_cluster_templates = executor.index.scope().sees_cluster_templates();
        let family = executor.index.experiment_family(key)?;
        let (before, invalidity) = (family.experiment.status.phase, family.experiment.spec.clone().err());
        let observed = experiment::Observed::as_is(family, sees_cluster_templates);
        let experiment::Decision::Act(plan) = experiment::plan(&observed, executor.clock.now()) else { return None };
        let change = (plan.phase != before).then(|| format!("make it {}", plan.phase));
        let change = change.or(invalidity.map(|problem| format!("refuse the spec: {problem}")));
        Some(Self::from_writes(&plan.writes, Vec::from_iter(change), plan.wake_at))
    }
}

/// `None` for bookkeeping.
fn describe(write: &Write) -> Option<String> {
    let target = format!("{} {}", write.target.kind, write.target.name());
    match (write.purpose, &write.change, write.events.first()) {
        (Purpose::Annotate | Purpose::Delete | Purpose::Report, ..) => None,
        (Purpose::Scale, Change::Replace { patch, .. }, _) => {
            Some(format!("scale {target} to {}", patch["spec"]["replicas"]))
        }
        (Purpose::Scale, _, event) => Some(format!("scale {target} from {}", event?.message.rsplit_once(" from ")?.1)),
        (Purpose::Switch, _, Some(event)) => {
            Some(format!("switch {target} from {}", event.message.rsplit_once(" from ")?.1))
        }
        (purpose, ..) => Some(format!("{purpose} {target}")),
    }
}

fn status_changes(stored: &RolloutStatus, planned: &RolloutStatus) -> Vec<String> {
    let course = |status: &RolloutStatus| {
        let pauses: Vec<_> = status.pause_conditions.iter().map(|pause| pause.reason.as_str()).collect();
        [
            ("phase", status.phase.clone()),
            ("currentPodHash", status.current_pod_hash.clone()),
            ("stableRS", status.stable_rs.clone()),
            ("currentStepIndex", status.current_step_index.unwrap_or(0).to_string()),
            ("abort", status.abort.to_string()),
            ("pauseConditions", pauses.join(",")),
        ]
    };
    let changed = course(stored).into_iter().zip(course(planned)).filter(|(before, after)| before != after);
    changed.map(|((field, before), (_, after))| format!("change {field} from {before:?} to {after:?}")).collect()
}
