//! Asks the planner about objects that the caller supplies, with no watch and no write.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serin_crds::RolloutStatus;

use crate::index::{Family, Index, JobSetScope, Object, ScalingScope, Scope, Source, Watch};
use crate::metrics::Metrics;
use crate::rollout::{Decision, Observed, Plan, Waiting, find_background_deadline, plan};
use crate::runtime::clock::VirtualClock;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::object::{Kind, ObjectRef, RawObject};

/// Longer than any proxy is given to learn of a change.
const LONG_AGO: Duration = Duration::from_secs(86_400);

/// The index of a controller that runs everything, and has seen only what is added here.
pub struct Inquiry {
    index: Index,
}

impl Inquiry {
    pub fn new(instance_id: Option<String>) -> prometheus::Result<Self> {
        let (scaling, job_sets) = (Some(ScalingScope::default()), Some(JobSetScope::default()));
        let scope = Scope { instance_id, shares_cluster_templates: true, scaling, job_sets, ..Scope::default() };
        let clock = Arc::new(VirtualClock::starting_at(Timestamp::UNIX_EPOCH));
        let dispatcher = Arc::new(Dispatcher::new(clock.clone(), Arc::new(Metrics::new()?)));
        Ok(Self { index: Index::new(scope, clock, dispatcher) })
    }

    pub fn add(&self, kind: Kind, object: &RawObject) {
        self.index.ingest(kind, object, Source::Watch);
        for kind in self.index.wanted_optional_kinds() {
            self.index.set_watch(kind, Watch::Following { api_version: kind.api_version() });
        }
    }

    pub(crate) fn index(&self) -> &Index {
        &self.index
    }

    /// What a Rollout names and has not been added. A key with no name stands for the routes that a selector may pick.
    pub fn wanted(&self, rollout: &ObjectRef) -> Vec<ObjectRef> {
        let Some(Family { references, .. }) = self.index().family(rollout) else { return Vec::new() };
        let is_whole_kind = |key: &ObjectRef| key.name().is_empty() && key.namespace().is_empty();
        references.keys().filter(|key| !is_whole_kind(key) && self.index.uid_of(key).is_none()).cloned().collect()
    }

    /// The status that a Rollout would get with no other object, and whether its spec is valid by itself. `None` if
    /// the planner asks again for what it has been given, which would be a bug.
    pub fn status_if_alone(rollout: &RawObject, now: Timestamp) -> Option<(RolloutStatus, bool)> {
        let family = Family::alone(Arc::new(Object::decode(Kind::Rollout, rollout, None)));
        let is_valid = family.rollout.desired.identity.is_ok();
        Some((plan_at(family, Duration::ZERO, now)?.status, is_valid))
    }

    /// When the Rollout's wait for its background analysis will end in a pause.
    pub fn find_background_deadline(status: &RolloutStatus) -> Option<Timestamp> {
        find_background_deadline(status)
    }

    /// Why a Rollout whose status is up to date is not moving. Its analysis templates need not have been added.
    pub fn waiting(&self, rollout: &ObjectRef, now: Timestamp) -> Option<Waiting> {
        let family = self.index.family(rollout)?;
        let stored = family.rollout.clone();
        let status = &stored.status;
        if let Some(told) = Waiting::told_by(status) {
            return Some(told);
        }
        // The controller has found the references sound, and may read more of them than the caller.
        family.references.verdict.get_or_init(|| Ok(()));
        let since_last_change = if Waiting::tells_of_draining(status) { Duration::ZERO } else { LONG_AGO };
        let is_restarting = stored.desired.spec.restart_at.is_some_and(|due| Some(due) != status.restarted_at);
        Some(match plan_at(family, since_last_change, now)?.waiting {
            // The planner is given no pods, and so finds none to restart.
            Waiting::Nothing if is_restarting => Waiting::Pods,
            waiting if waiting.is_yet_to_begin(status) => Waiting::NextPass,
            waiting => waiting,
        })
    }
}

fn plan_at(family: Family, uptime: Duration, now: Timestamp) -> Option<Plan> {
    match plan(&Observed { uptime, pods: Some(Vec::new()), ..Observed::as_is(family) }, now) {
        Decision::Act(plan) => Some(*plan),
        Decision::ReadLive(_) | Decision::ListPods(_) => None,
    }
}
