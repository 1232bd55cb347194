//! The job provider's part that needs no cluster: the Job to create, and the measurements that tell of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use serin_crds::names::{ANNOTATION_RUN_METRIC, ANNOTATION_RUN_NAME, ANNOTATION_RUN_NAMESPACE, LABEL_RUN_UID};
use serin_crds::{AnalysisPhase, FieldError, JobMetric, Measurement, MetricProvider};
use xxhash_rust::xxh3::xxh3_64;

use super::pod_secrets::{self, SecretArguments};
use crate::text::{MAX_TEXT, bounded, excerpt};
use crate::{Due, Measured, Outcome, job_set};

pub const METADATA_NAME: &str = "job-name";
pub const METADATA_NAMESPACE: &str = "job-namespace";
/// A Job's name becomes a label of its pods.
const LONGEST_NAME: usize = 63;

/// The run that a Job measures for.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
    /// Where its Jobs are created.
    pub job_namespace: &'a str,
}

/// The Job or JobSet that takes a measurement, if one does.
pub fn taken_by(measurement: &Measurement) -> Option<&String> {
    [METADATA_NAME, job_set::METADATA_NAME].into_iter().find_map(|key| measurement.metadata.get(key))
}

/// Whether a Job or JobSet takes its measurements.
pub(crate) fn runs_pods(provider: &MetricProvider) -> bool {
    provider.job.is_some() || provider.plugin.contains_key(job_set::PLUGIN)
}

/// Checks the settings, if it is this provider. `provider` has its arguments in place.
pub(crate) fn validate(provider: &MetricProvider) -> Result<(), FieldError> {
    let Some(job) = &provider.job else { return Ok(()) };
    pod_secrets::check_fields(&json!(job)).map_err(|error| error.under("provider.job"))
}

impl Due {
    /// Such a measurement is not the [`Measurer`](crate::Measurer)'s to take.
    pub fn is_job(&self) -> bool {
        self.unresolved.provider.job.is_some()
    }

    pub fn job_name(&self, run_uid: &str) -> String {
        let mut suffix = format!(".{}", i64::from(self.ordinal) + 1);
        // Two metrics whose names begin alike must not share a Job, and so a verdict.
        if run_uid.len() + 1 + self.metric.len() + suffix.len() > LONGEST_NAME {
            suffix = format!("-{:08x}{suffix}", xxh3_64(self.metric.as_bytes()) >> 32);
        }
        let room = LONGEST_NAME.saturating_sub(run_uid.len() + 1 + suffix.len());
        let metric = self.metric[..self.metric.floor_char_boundary(room)].trim_end_matches(['-', '.']);
        format!("{run_uid}.{metric}{suffix}")
    }

    /// The Job's labels, annotations and spec. It has references to secret arguments, and never their values.
    pub fn job(&self, run: Run) -> Result<Value, String> {
        let secrets = SecretArguments::new(&self.args);
        let mut settings = json!(secrets.substitute(&self.unresolved)?.provider.job.unwrap_or_default());
        if run.job_namespace != run.namespace
            && let Some(path) = pod_secrets::find_marker(&settings)
        {
            return Err(format!(
                "provider.job{}: a pod in --job-namespace {} cannot refer to a Secret in {}; create the Secret there, \
                 and give the container its own secretKeyRef",
                excerpt(&path),
                run.job_namespace,
                run.namespace
            ));
        }
        secrets.replace_markers(&mut settings).map_err(|error| error.under("provider.job").to_string())?;
        let JobMetric { mut metadata, mut spec } =
            serde_json::from_value(settings).map_err(|error| error.to_string())?;
        metadata.labels.insert(LABEL_RUN_UID.into(), run.uid.into());
        let links = [
            (ANNOTATION_RUN_NAME, run.name),
            (ANNOTATION_RUN_NAMESPACE, run.namespace),
            (ANNOTATION_RUN_METRIC, &self.metric),
        ];
        metadata.annotations.extend(links.map(|(key, value)| (key.into(), value.into())));
        json_patch::merge(&mut spec, &json!({"template": {"metadata": {"labels": {LABEL_RUN_UID: run.uid}}}}));
        Ok(json!({"metadata": metadata, "spec": spec}))
    }

    /// What is known of the Job in `namespace` called `name`. It is under way unless `phase` is final.
    pub fn job_report(
        &self,
        [namespace, name]: [&str; 2],
        phase: AnalysisPhase,
        message: &str,
        now: Timestamp,
    ) -> Measured {
        let metadata = [(METADATA_NAME.into(), name.into()), (METADATA_NAMESPACE.into(), namespace.into())];
        self.report(metadata.into(), phase, message, now)
    }

    pub(crate) fn report(
        &self,
        metadata: BTreeMap<String, String>,
        phase: AnalysisPhase,
        message: &str,
        now: Timestamp,
    ) -> Measured {
        let measurement = Measurement {
            phase,
            message: bounded(message, MAX_TEXT),
            started_at: self.under_way.as_ref().and_then(|earlier| earlier.started_at).or(Some(now.into())),
            finished_at: phase.is_final().then(|| now.into()),
            metadata,
            ..Measurement::default()
        };
        let outcome = match phase.is_final() {
            true => Outcome::Finished { measurement, metadata: BTreeMap::new() },
            false => Outcome::Started(measurement),
        };
        Measured { metric: self.metric.clone(), ordinal: self.ordinal, outcome }
    }
}
