//! Reads the objects that a plan rests on from the API server, bypassing the cache.

use std::time::Duration;

use serin_crds::names::LABEL_POD_TEMPLATE_HASH;

use super::plan::{Observed, Plan};
use super::view::is_promoted;
use crate::index::RolloutModel;
use crate::runtime::api::ApiError;
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::{Kind, ObjectRef, RawObject};
use crate::runtime::relabel;
use crate::runtime::write::{Cause, Purpose, Refusal};

/// For each object that an aborted Rollout can do without.
const ABORT_READ_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LiveRead {
    pub replica_sets: Vec<RawObject>,
    /// One for each object that could not be read. Only an abort goes on without those.
    pub refusals: Vec<Refusal>,
    first_error: Option<ApiError>,
}

impl LiveRead {
    /// Fails if the Rollout or one of its ReplicaSets cannot be read.
    pub async fn read_objects(
        executor: &Executor,
        observed: &Observed,
        basis: &[ObjectRef],
        priority: Priority,
    ) -> Result<Self, Failure> {
        let (started, rollout) = (executor.clock.uptime(), &observed.family.rollout.meta);
        let mut live_read = Self::default();
        for key in basis {
            match key.kind {
                Kind::Rollout => {
                    // It comes first. A newer status may name children that `basis` lacks.
                    if executor.read(key, priority).await?.is_some_and(|live| live.version() != rollout.version) {
                        return Err(Failure::Outdated);
                    }
                }
                Kind::ReplicaSet => live_read.replica_sets.extend(executor.read(key, priority).await?),
                Kind::AnalysisRun | Kind::Experiment => {
                    let read = relabel::fetch_child(executor, rollout, key, priority);
                    live_read.try_read(executor, observed, key, read).await?;
                }
                _ => live_read.try_read(executor, observed, key, executor.read(key, priority)).await?,
            }
        }
        for (kind, label_selector) in unnamed_children(executor, observed, basis) {
            let list = executor.read_all(&rollout.key, kind, label_selector, priority);
            live_read.try_read(executor, observed, &rollout.key.neighbour(kind, "*"), list).await?;
        }
        if live_read.first_error.is_none() {
            executor.index.set_read_live(&rollout.key, Some(started));
        }
        Ok(live_read)
    }

    async fn try_read<T>(
        &mut self,
        executor: &Executor,
        observed: &Observed,
        key: &ObjectRef,
        read: impl Future<Output = Result<T, Failure>>,
    ) -> Result<(), Failure> {
        let error = tokio::select! {
            biased;
            outcome = read => match outcome {
                Err(Failure::Unavailable(error)) => error,
                other => return other.map(drop),
            },
            () = async { executor.clock.sleep(ABORT_READ_TIMEOUT).await }, if observed.family.rollout.status.abort => {
                ApiError::Unanswered(format!("no answer within {} s", ABORT_READ_TIMEOUT.as_secs()))
            }
        };
        let purpose = match key.kind {
            Kind::Service => Purpose::Switch,
            kind if kind.is_route() => Purpose::Route,
            _ => Purpose::List,
        };
        let cause = Cause::Denied("it cannot be read from the API server".into());
        self.refusals.push(Refusal { target: key.clone(), purpose, cause });
        self.first_error.get_or_insert(error);
        Ok(())
    }

    /// Fails if `plan` rests on objects that could not be read and is no abort. Of an abort, removes the writes that
    /// take pods from a version to which an unread route or Service may still lead.
    pub fn restrict_plan(&self, observed: &Observed, plan: &mut Plan) -> Result<(), Failure> {
        let Some(error) = &self.first_error else { return Ok(()) };
        if !plan.status.abort {
            return Err(Failure::Unavailable(error.clone()));
        }
        if self.refusals.iter().any(|refusal| refusal.purpose != Purpose::List) {
            let stable = observed.family.replica_sets.iter().find(|set| *set.hash == plan.status.stable_rs);
            let stable_key = stable.map(|stable| &stable.meta.key);
            plan.writes.retain(|write| write.purpose != Purpose::Scale || Some(&write.target) == stable_key);
        }
        Ok(())
    }
}

/// What a former owner may have made while our watches lagged, and status no longer names. Each has a label selector.
fn unnamed_children(executor: &Executor, observed: &Observed, basis: &[ObjectRef]) -> Vec<(Kind, Option<String>)> {
    let RolloutModel { desired, status, .. } = &**observed.family.rollout;
    let mut lists = Vec::new();
    if observed.trusted {
        return lists;
    }
    // A superseded version's pods count toward the limits.
    if basis.iter().any(|key| key.kind == Kind::ReplicaSet && !executor.index.is_followed(key)) {
        // An invalid selector would be refused, and then the Rollout could not even say so.
        let selector = desired.spec.selector.as_ref().filter(|_| desired.identity.is_ok());
        lists.push((Kind::ReplicaSet, selector.map(ToString::to_string)));
    }
    // A step's run is named before it is made, and an earlier attempt's of that name would pass for it.
    let hash = &status.current_pod_hash;
    if !is_promoted(status) && (1..64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        lists.push((Kind::AnalysisRun, Some(format!("{LABEL_POD_TEMPLATE_HASH}={hash}"))));
    }
    lists
}
