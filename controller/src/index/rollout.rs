//! The model of a Rollout.

use std::sync::Arc;

use serde::Deserialize;
use serin_crds::hash::{TemplateDigest, template_digest};
use serin_crds::names::{ANNOTATION_LAST_APPLIED, CONDITION_INVALID_SPEC};
use serin_crds::{CanaryStrategy, FieldError, RolloutSpec, RolloutStatus, Time, decode, hash, validation};
use xxhash_rust::xxh3::xxh3_128;

use super::object::{Model, without_slack};
use super::pairs::Pairs;
use super::replica_set::without_injections;
use super::salvage::{salvage_status, salvage_strategy};
use super::workload::WorkloadModel;
use crate::conditions;
use crate::runtime::object::{Kind, ObjectRef, RawObject};
use crate::traffic::applied::{self, AppliedRouting};

#[derive(Clone, Debug, PartialEq)]
pub struct RolloutModel {
    pub labels: Pairs,
    /// Without kubectl's copy of the manifest.
    pub annotations: Pairs,
    pub desired: Arc<Desired>,
    pub status: RolloutStatus,
    /// Why the stored status cannot be read. Then `status` holds only its phase and message, unless it is aborted.
    pub status_problem: Option<Box<FieldError>>,
    /// The routes that may hold its weights: from `serin.dev/applied-routing`, or else inferred.
    pub applied_routing: Option<Arc<AppliedRouting>>,
}

/// A spec, and all that follows from it alone. Most events change only status, and share this.
#[derive(Debug)]
pub struct Desired {
    source: Source,
    pub spec: RolloutSpec,
    /// Nothing is wrong with the spec itself, though its `workloadRef` may have yet to be followed.
    is_sound: bool,
    /// An error if the spec is invalid, or uses what this version does not support.
    pub identity: Result<Identity, FieldError>,
}

/// All that a [`Desired`] is made from.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Source {
    spec: u128,
    collision_count: Option<i32>,
    restarted_at: Option<Time>,
}

#[derive(Debug)]
pub struct Identity {
    pub pod_hash: String,
    pub template: TemplateDigest,
    pub step_hash: String,
}

impl PartialEq for Desired {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Model for RolloutModel {
    fn decode(raw: &RawObject, previous: Option<&Self>) -> Self {
        let (mut status, status_problem) = salvage_status(raw.status_json());
        status.conditions.shrink_to_fit();
        let spec = xxh3_128(raw.spec_json().as_bytes());
        let source = Source { spec, collision_count: status.collision_count, restarted_at: status.restarted_at };
        let desired = match previous {
            Some(previous) if previous.desired.source == source => previous.desired.clone(),
            _ => Arc::new(Desired::decode(raw.spec_json(), source)),
        };
        let annotations = raw.metadata.annotations.iter().flatten().filter(|(key, _)| *key != ANNOTATION_LAST_APPLIED);
        Self {
            labels: raw.metadata.labels.iter().flatten().collect(),
            annotations: annotations.collect(),
            applied_routing: find_applied_routing(raw, &desired, &status, previous),
            desired,
            status,
            status_problem: status_problem.map(Box::new),
        }
    }
}

fn find_applied_routing(
    raw: &RawObject,
    desired: &Desired,
    status: &RolloutStatus,
    previous: Option<&RolloutModel>,
) -> Option<Arc<AppliedRouting>> {
    let previous_text = previous.and_then(|previous| previous.annotations.get(applied::ANNOTATION));
    let previous_routing = previous.and_then(|previous| previous.applied_routing.clone());
    if let Some(text) = raw.annotation(applied::ANNOTATION) {
        return if previous_text == Some(text) { previous_routing } else { AppliedRouting::parse(text).map(Arc::new) };
    }
    let infer = |canary: Option<&CanaryStrategy>| AppliedRouting::from_strategy(canary?, [].into_iter()).map(Arc::new);
    let is_observed = status.observed_generation.parse().ok() == raw.metadata.generation;
    let inherited = match previous {
        // A settled Rollout may have no record, and `kubectl replace` removes one together with the edit.
        // If the edit has been observed, another replica has withdrawn already.
        Some(previous) if previous.desired.source.spec != desired.source.spec && !is_observed => previous_routing
            .or_else(|| infer(previous.desired.declared_routed_canary().filter(|_| previous.is_accepted()))),
        _ => previous_routing.filter(|_| previous_text.is_none()),
    };
    // Another controller may have followed a spec that is invalid here.
    inherited.or_else(|| infer(desired.spec.canary().filter(|_| status.abort && !desired.is_sound)))
}

/// What capacity needs of a spec that is otherwise unreadable.
#[derive(Deserialize)]
struct Size {
    replicas: Option<i32>,
}

impl Desired {
    /// Its strategy, if that is valid and has routers that we drive.
    pub fn routed_canary(&self) -> Option<&CanaryStrategy> {
        self.spec.canary().filter(|canary| canary.traffic_routing.is_some() && self.identity.is_ok())
    }

    /// The same, before its `workloadRef` is followed.
    pub fn declared_routed_canary(&self) -> Option<&CanaryStrategy> {
        self.spec.canary().filter(|canary| canary.traffic_routing.is_some() && self.is_sound)
    }

    pub fn workload_key(&self, rollout: &ObjectRef) -> Option<ObjectRef> {
        let reference = self.spec.workload_ref.as_ref().filter(|_| self.is_sound)?;
        Some(rollout.neighbour(reference.workload_kind()?, &reference.name))
    }

    /// The spec with the template, and the selector if it has none, of the workload at `key`. The error says why that
    /// cannot be read.
    pub(super) fn with_workload(&self, key: &ObjectRef, workload: Result<&WorkloadModel, &str>) -> Self {
        let mut spec = RolloutSpec { workload_ref: None, ..self.spec.clone() };
        let identity = workload.map_err(|reason| reason.to_owned()).and_then(|workload| {
            spec.template = workload.template.clone();
            spec.selector = spec.selector.take().or_else(|| workload.selector.clone());
            let identity = validate(&spec).and_then(|()| identify(&spec, self.source.collision_count));
            identity.map_err(|problem| format!("with the pod template of this {}, {problem}", key.kind))
        });
        let identity = identity.map_err(|problem| FieldError::invalid("spec.workloadRef.name", key.name(), problem));
        Self { spec: RolloutSpec { workload_ref: self.spec.workload_ref.clone(), ..spec }, identity, ..*self }
    }

    fn decode(json: &str, source: Source) -> Self {
        match decode::from_json_with_unknown_field::<RolloutSpec>("spec", json) {
            Ok((spec, unknown_field)) => {
                let mut spec = without_slack(spec);
                // The field stays set after a restart, and then asks for nothing.
                spec.restart_at = spec.restart_at.filter(|time| Some(*time) != source.restarted_at);
                let verdict = unknown_field.map_or_else(|| validate(&spec), Err);
                let is_sound = verdict.is_ok();
                let identity = verdict.and_then(|()| match spec.workload_ref {
                    Some(_) => Err(FieldError::new("spec.workloadRef", "it has not been read")),
                    None => identify(&spec, source.collision_count),
                });
                Self { source, is_sound, identity, spec }
            }
            Err(problem) => {
                // A negative size is one that nothing follows.
                let replicas = serde_json::from_str::<Size>(json).map_or(Some(-1), |size| size.replicas);
                let spec = RolloutSpec { replicas, strategy: salvage_strategy(json), ..RolloutSpec::default() };
                Self { source, is_sound: false, spec, identity: Err(problem) }
            }
        }
    }
}

fn validate(spec: &RolloutSpec) -> Result<(), FieldError> {
    validation::validate_rollout(spec)?;
    super::run_metadata::check_rollout(spec)?;
    validation::unsupported(spec).map_or(Ok(()), Err)
}

fn identify(spec: &RolloutSpec, collision_count: Option<i32>) -> Result<Identity, FieldError> {
    Ok(Identity {
        pod_hash: hash::pod_template_hash(&spec.template, collision_count)?,
        // Argo Rollouts' `undo` copies an injected term into the spec.
        template: template_digest(&without_injections(spec.template.json(), None).0)?,
        step_hash: spec.canary().map(|canary| hash::step_hash(&canary.steps)).unwrap_or_default(),
    })
}

impl RolloutModel {
    /// Whether a controller has deployed it, and has not found its spec invalid.
    fn is_accepted(&self) -> bool {
        !self.status.stable_rs.is_empty() && conditions::find(&self.status, CONDITION_INVALID_SPEC).is_none()
    }

    pub(super) fn may_have_canary_traffic(&self) -> bool {
        let has_weight = self.status.canary.weights.as_ref().is_some_and(|weights| weights.canary.weight > 0);
        self.applied_routing.is_some() && (has_weight || self.status.stable_rs != self.status.current_pod_hash)
    }

    /// The runs and the Experiment that status calls current.
    pub fn named_children(&self) -> impl Iterator<Item = (Kind, &str)> {
        let experiment = Some(self.status.canary.current_experiment.as_str()).filter(|name| !name.is_empty());
        let runs = self.status.current_runs().map(|name| (Kind::AnalysisRun, name));
        runs.chain(experiment.map(|name| (Kind::Experiment, name)))
    }

    /// The Services of Experiments to which a router was last told to send traffic.
    pub fn routed_experiment_services(&self) -> impl Iterator<Item = &str> {
        self.status.canary.weights.iter().flat_map(|weights| &weights.additional).map(|it| it.service_name.as_str())
    }

    /// Its status may then lack a Service that the routes have, and they are not corrected until the spec is.
    pub fn has_unchecked_routes(&self) -> bool {
        self.status.canary.weights.is_some() && conditions::find(&self.status, CONDITION_INVALID_SPEC).is_some()
    }

    /// Whether the change from `before` looks like a user's abort, retry, pause or promotion.
    pub fn carries_order(&self, before: &Self) -> bool {
        let (old, new) = (&before.status, &self.status);
        let resumed = !old.pause_conditions.is_empty() && new.pause_conditions.is_empty() && new.controller_pause;
        // Our own step changes also touch a condition.
        let skipped = old.current_step_index != new.current_step_index && old.conditions == new.conditions;
        old.abort != new.abort
            || (new.promote_full && !old.promote_full)
            || before.desired.spec.paused != self.desired.spec.paused
            || resumed
            || skipped
    }
}
