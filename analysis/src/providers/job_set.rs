//! The `serin/jobset` provider's part that needs no cluster: its settings, and the JobSet to create.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serin_crds::jobset::{JobSetSpec, ReplicatedJob, is_among};
use serin_crds::names::ANNOTATION_RUN_METRIC;
use serin_crds::validation::{job_set_has_known_fields, validate_job_set};
use serin_crds::{AnalysisPhase, FieldError, MetricProvider, PodTemplateMetadata, decode};
use xxhash_rust::xxh3::xxh3_64;

use super::pod_secrets::{self, SecretArguments};
use crate::{Due, Measured};

pub const PLUGIN: &str = "serin/jobset";
pub const METADATA_NAME: &str = "jobset-name";
/// On the JobSet: its `ttlSecondsAfterFinished`, which must not delete a result that has yet to be recorded.
pub const DEFERRED_TTL: &str = "serin.dev/ttl-seconds-after-recorded";

pub const NEEDS_CONTROLLER: &str = "serin/jobset needs the JobSet controller: add jobset to --controllers";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    metadata: PodTemplateMetadata,
    spec: JobSetSpec,
}

/// Short, since a pod's name has it in front of four more parts.
fn name(run_uid: &str, metric: &str, number: i64) -> String {
    format!("gate-{:010x}-{number}", xxh3_64(format!("{run_uid}/{metric}").as_bytes()) >> 24)
}

/// Checks the settings, if it is this provider. `provider` has its arguments in place.
pub(crate) fn validate(provider: &MetricProvider) -> Result<(), FieldError> {
    let check = |settings: &Value| settings_for(&name("", "", 1), settings).map(drop);
    provider.plugin.get(PLUGIN).map_or(Ok(()), check)
}

fn settings_for(name: &str, settings: &Value) -> Result<Settings, FieldError> {
    let checked = pod_secrets::check_fields(settings).and_then(|()| check(name, &settings.to_string()));
    checked.map_err(|error| error.under(format_args!("provider.plugin[{PLUGIN}]")))
}

fn check(name: &str, json: &str) -> Result<Settings, FieldError> {
    let settings: Settings = decode::from_json_strict("", json)?;
    let spec = &settings.spec;
    validate_job_set(name, settings.metadata.annotations.keys(), spec)?;
    job_set_has_known_fields(spec)?;
    if !spec.network.subdomain.is_empty() {
        let detail = "two measurements cannot share a Service; remove it, and use spec.coordinator for an address";
        return Err(FieldError::forbidden("spec.network.subdomain", detail));
    }
    let is_fleeting = |entry: &ReplicatedJob| !entry.template.spec["ttlSecondsAfterFinished"].is_null();
    if let Some(at) = spec.replicated_jobs.iter().position(is_fleeting) {
        let path = format!("spec.replicatedJobs[{at}].template.spec.ttlSecondsAfterFinished");
        return Err(FieldError::forbidden(path, "a failed Job could vanish uncounted; set it on the JobSet instead"));
    }
    let mut targets =
        spec.replicated_jobs.iter().filter(|it| is_among(&spec.success_policy.target_replicated_jobs, &it.name));
    match targets.any(|entry| entry.replicas() > 0) {
        true => Ok(settings),
        false => Err(FieldError::required("spec.replicatedJobs", "a verdict needs a Job that has to succeed")),
    }
}

impl Due {
    /// Such a measurement is not the [`Measurer`](crate::Measurer)'s to take.
    pub fn is_job_set(&self) -> bool {
        self.unresolved.provider.plugin.contains_key(PLUGIN)
    }

    pub fn job_set_name(&self, run_uid: &str) -> String {
        name(run_uid, &self.metric, i64::from(self.ordinal) + 1)
    }

    /// The JobSet's labels, annotations and spec.
    pub fn job_set(&self, run_uid: &str) -> Result<(PodTemplateMetadata, JobSetSpec), String> {
        let secrets = SecretArguments::new(&self.args);
        let mut settings = secrets.substitute(&self.unresolved)?.provider.plugin.remove(PLUGIN).unwrap_or_default();
        secrets.replace_markers(&mut settings).map_err(|error| error.to_string())?;
        let Settings { mut metadata, mut spec } =
            settings_for(&self.job_set_name(run_uid), &settings).map_err(|error| error.to_string())?;
        metadata.annotations.insert(ANNOTATION_RUN_METRIC.into(), self.metric.clone());
        metadata
            .annotations
            .extend(spec.ttl_seconds_after_finished.take().map(|ttl| (DEFERRED_TTL.into(), ttl.to_string())));
        Ok((metadata, spec))
    }

    /// What is known of the JobSet called `name`. It is under way unless `phase` is final.
    pub fn job_set_report(&self, name: &str, phase: AnalysisPhase, message: &str, now: Timestamp) -> Measured {
        self.report([(METADATA_NAME.into(), name.into())].into(), phase, message, now)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serin_crds::AnalysisRunSpec;

    use super::*;
    use crate::run::{RunInput, advance};
    use crate::testing::parse;
    use crate::validate_for_rollout;

    fn refusal(patch: Value) -> String {
        let pod = json!({"spec": {"containers": [{"name": "main", "image": "test:{{args.tag}}", "args": ["{{args.token}}"]}]}});
        let mut settings =
            json!({"spec": {"replicatedJobs": [{"name": "driver", "template": {"spec": {"template": pod}}}]}});
        json_patch::merge(&mut settings, &patch);
        let secret = json!({"name": "token", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
        let metric = json!({"name": "load", "provider": {"plugin": {PLUGIN: settings}}});
        let spec: AnalysisRunSpec =
            parse(json!({"args": [{"name": "tag", "value": "v2"}, secret], "metrics": [metric]}));
        validate_for_rollout(&spec, false).err().map(|error| error.message).unwrap_or_default()
    }

    #[test]
    fn what_could_give_no_verdict_or_leak_is_refused_before_a_release_begins() {
        assert_eq!(refusal(json!({})), "");
        let pod = json!({"spec": {"containers": [{"name": "main", "image": "test"}]}});
        let fleeting = json!({"ttlSecondsAfterFinished": 0, "template": pod});
        for (patch, expected) in [
            (
                json!({"spec": {"replicatedJobs": [{"name": "a", "template": {"spec": fleeting}}]}}),
                "could vanish uncounted",
            ),
            (json!({"sepc": {}}), "provider.plugin[serin/jobset].sepc: Invalid value: unknown field"),
            (json!({"spec": {"replicatedJobs": []}}), "[serin/jobset].spec.replicatedJobs: Required value"),
            (json!({"spec": {"network": {"subdomain": "load"}}}), "spec.network.subdomain: Forbidden"),
            (json!({"spec": {"failurePolicy": {"rules": [{"action": "Restart"}]}}}), "rules[0].action: Invalid value"),
            (json!({"metadata": {"annotations": {"a": "{{args.token}}"}}}), "a secret argument would be stored"),
        ] {
            assert!(refusal(patch.clone()).contains(expected), "{patch}: {}", refusal(patch.clone()));
        }
    }

    #[test]
    fn a_secret_argument_reaches_a_job_set_only_by_reference() {
        let container = json!({"name": "main", "image": "test", "env": [{"name": "TOKEN", "value": "{{args.token}}"}]});
        let job = json!({"name": "driver", "template": {"spec": {"template": {"spec": {"containers": [container]}}}}});
        let metric = json!({"name": "load", "provider": {"plugin": {PLUGIN: {"spec": {"replicatedJobs": [job]}}}}});
        let source = json!({"secretKeyRef": {"name": "s", "key": "k"}});
        let spec: AnalysisRunSpec =
            parse(json!({"args": [{"name": "token", "valueFrom": source}], "metrics": [metric]}));
        let (status, now) = (&Default::default(), Timestamp::UNIX_EPOCH);
        let step = advance(&RunInput { spec: &spec, status, measured: &[], in_flight: &[], now });
        let (_, job_set) = step.due[0].job_set("uid").unwrap();
        let container = &job_set.replicated_jobs[0].template.spec["template"]["spec"]["containers"][0];
        assert_eq!(container["env"], json!([{"name": "TOKEN", "valueFrom": source}]));
    }

    #[test]
    fn a_name_never_changes() {
        assert_eq!(name("3f1c", "load", 1), "gate-352fb727cc-1");
    }
}
