//! The annotations that Serin adds to Argo's. They are stored in clusters, so their meaning never changes.

use std::time::Duration;

use serin_crds::FieldError;

use crate::index::Pairs;

/// On a ReplicaSet: a digest of its template's fields that Kubernetes 1.34 lacks. Absent when there are none.
pub const UNKNOWN_FIELDS: &str = "serin.dev/unknown-fields";
/// On a ReplicaSet whose pods are yet to get its template's metadata: the ephemeral metadata that they may still have.
pub const FORMER_METADATA: &str = "serin.dev/former-metadata";
/// On an AnalysisRun or Experiment: a digest of its owner's state when that asked for it.
pub const ATTEMPT: &str = "serin.dev/attempt";
/// On an AnalysisRun or Experiment: `true` when the controller terminated it, so that its phase is no verdict.
pub const CANCELLED: &str = "serin.dev/cancelled";
/// On a background AnalysisRun: a time by which its queries are to be measured again, whatever their `interval`.
pub const MEASURE_AT: &str = "serin.dev/measure-at";
/// On a Rollout whose pods have lost ground: the counts that they must beat to be making progress.
pub const PROGRESS_MARK: &str = "serin.dev/progress-mark";
/// On a Rollout in whose update a pod has failed: the failure counts of both versions, as JSON.
pub const POD_FAILURES: &str = "serin.dev/pod-failures";
/// Set by users on a Rollout: `false` turns the pod health check off.
pub const POD_HEALTH_CHECK: &str = "serin.dev/pod-health-check";
/// On a Job of a JobSet: a digest of the part of `spec.replicatedJobs` that may not be edited any more.
pub const FROZEN_DIGEST: &str = "serin.dev/replicated-jobs";
/// On a trigger's authentication: the only addresses to which its credentials may go.
pub const DESTINATIONS: &str = "serin.dev/destinations";
/// On a Rollout: its aborts and completions whose notifications have not all been delivered.
pub const PENDING_NOTIFICATIONS: &str = "serin.dev/pending-notifications";

const DRAIN_SECONDS: &str = "serin.dev/drain-seconds";
const LIMIT_SURGE: &str = "serin.dev/limit-surge";
const VERIFY_WEIGHTS: &str = "serin.dev/verify-weights";
const HPA_EXCLUDES_SURPLUS: &str = "serin.dev/hpa-excludes-surplus";
const DEFAULT_DRAIN_SECONDS: u16 = 10;

/// What users set on a Rollout that has a router.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoutingOptions {
    pub drain: Duration,
    pub limits_surge: bool,
    pub verifies: bool,
}

impl RoutingOptions {
    pub fn of(annotations: &Pairs) -> Result<Self, FieldError> {
        let seconds = read(annotations, DRAIN_SECONDS, "a whole number from 0 to 65535")?;
        Ok(Self {
            drain: Duration::from_secs(seconds.unwrap_or(DEFAULT_DRAIN_SECONDS).into()),
            limits_surge: read(annotations, LIMIT_SURGE, "true or false")?.unwrap_or(false),
            verifies: read(annotations, VERIFY_WEIGHTS, "true or false")?.unwrap_or(true),
        })
    }
}

/// Whether `status.HPAReplicas` is to stay within `spec.replicas`.
pub(crate) fn hpa_excludes_surplus(annotations: &Pairs) -> Result<bool, FieldError> {
    Ok(read(annotations, HPA_EXCLUDES_SURPLUS, "true or false")?.unwrap_or(false))
}

pub(crate) fn is_pod_health_check_enabled(annotations: &Pairs) -> Result<bool, FieldError> {
    Ok(read(annotations, POD_HEALTH_CHECK, "true or false")?.unwrap_or(true))
}

/// Checks the annotations that apply to a Rollout of any strategy.
pub(crate) fn validate_rollout_options(annotations: &Pairs) -> Result<(), FieldError> {
    hpa_excludes_surplus(annotations).and(is_pod_health_check_enabled(annotations)).map(drop)
}

fn read<T: std::str::FromStr>(annotations: &Pairs, key: &str, expected: &str) -> Result<Option<T>, FieldError> {
    let invalid =
        |text| FieldError::invalid(format!("metadata.annotations[{key}]"), text, format!("must be {expected}"));
    annotations.get(key).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
}
