//! What a JobSet asks for, apart from its failure policy.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CONTROLLER, FailurePolicy};
use crate::PodTemplateMetadata;
use crate::schema::immutable;
use crate::types::is_zero;

/// Groups of Jobs that start, restart and end together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(transform = freeze_presence)]
pub struct JobSetSpec {
    /// The groups. They cannot be edited once they have Jobs, except for the pods' metadata and placement.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub replicated_jobs: Vec<ReplicatedJob>,
    /// How the pods find each other.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(transform = immutable)]
    pub network: Network,
    /// Which Jobs have to succeed. The default is all of them.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(transform = immutable)]
    pub success_policy: SuccessPolicy,
    /// What a failed Job leads to. Without it, the first fails the JobSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = immutable)]
    pub failure_policy: Option<FailurePolicy>,
    /// Deprecated: use `dependsOn`.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(transform = immutable)]
    pub startup_policy: StartupPolicy,
    /// The pod whose address every Job and pod gets as a label and an annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coordinator: Option<Coordinator>,
    /// Stops the pods, and keeps the Jobs.
    #[serde(skip_serializing_if = "is_zero")]
    pub suspend: bool,
    /// The controller that runs it. Serin leaves it alone unless this is `jobset.sigs.k8s.io/jobset-controller` or absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = immutable)]
    pub managed_by: Option<String>,
    /// Seconds from its end to its deletion. By default it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<i32>,
    /// PersistentVolumeClaims that all its pods can share.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(transform = immutable)]
    pub volume_claim_policies: Vec<VolumeClaimPolicy>,
}

/// Jobs of one template, named `<jobset>-<name>-<index>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReplicatedJob {
    /// Unique in the JobSet.
    pub name: String,
    /// Jobs of one group are also numbered together.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "default"))]
    pub group_name: Option<String>,
    /// How many Jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = 1))]
    pub replicas: Option<i32>,
    /// What each Job is.
    pub template: JobTemplate,
    /// Earlier entries that its Jobs wait for.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(length(max = 5), transform = immutable)]
    pub depends_on: Vec<Dependency>,
}

/// A Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobTemplate {
    /// Labels and annotations for the Job.
    #[serde(skip_serializing_if = "is_zero")]
    pub metadata: PodTemplateMetadata,
    /// As in `batch/v1`, except that `completionMode` is `Indexed` and `restartPolicy` is `OnFailure` by default.
    #[schemars(schema_with = "crate::schema::job_spec")]
    pub spec: Value,
}

/// An entry to wait for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    /// Its name.
    pub name: String,
    /// `Ready` waits until each of its Jobs is ready or has ended, and `Complete` until each has succeeded.
    pub status: DependencyStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum DependencyStatus {
    Ready,
    Complete,
}

/// A headless Service, through which a pod is `<job>-<completion index>.<subdomain>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Network {
    /// Whether there is one. The default is true.
    #[serde(rename = "enableDNSHostnames", skip_serializing_if = "Option::is_none")]
    pub enable_dns_hostnames: Option<bool>,
    /// Its name. The default is the JobSet's.
    #[serde(skip_serializing_if = "is_zero")]
    pub subdomain: String,
    /// Whether a pod has its name before it is ready. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publish_not_ready_addresses: Option<bool>,
}

/// When a JobSet is complete.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SuccessPolicy {
    /// Whether `All` the targets' Jobs have to succeed, or `Any` one of them.
    pub operator: SuccessOperator,
    /// The default is every entry.
    #[serde(skip_serializing_if = "is_zero")]
    pub target_replicated_jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum SuccessOperator {
    #[default]
    All,
    Any,
}

/// The order in which entries start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct StartupPolicy {
    /// With `InOrder`, each waits until those before it are ready.
    pub startup_policy_order: StartupOrder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum StartupOrder {
    #[default]
    AnyOrder,
    InOrder,
}

/// A pod of an Indexed Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Coordinator {
    /// The entry that it belongs to.
    pub replicated_job: String,
    /// Which of that entry's Jobs.
    #[serde(skip_serializing_if = "is_zero")]
    pub job_index: i32,
    /// Its completion index.
    #[serde(skip_serializing_if = "is_zero")]
    pub pod_index: i32,
}

/// Claims, and what becomes of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct VolumeClaimPolicy {
    /// Each becomes the claim `<name>-<jobset>`, and a volume of each pod that mounts its name.
    #[serde(skip_serializing_if = "is_zero")]
    pub templates: Vec<ClaimTemplate>,
    /// Whether the claims outlive the JobSet.
    #[serde(skip_serializing_if = "is_zero")]
    pub retention_policy: RetentionPolicy,
}

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimTemplate {
    /// May be given, as `v1`.
    #[serde(skip_serializing_if = "is_zero")]
    pub api_version: String,
    /// May be given, as `PersistentVolumeClaim`.
    #[serde(skip_serializing_if = "is_zero")]
    pub kind: String,
    /// Its name, labels and annotations.
    pub metadata: ClaimMetadata,
    /// As in `v1`.
    #[schemars(schema_with = "crate::schema::claim_spec")]
    pub spec: Value,
}

/// Of a claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClaimMetadata {
    /// What `volumeMounts` call it.
    pub name: String,
    /// Has to be absent: a claim is in its JobSet's namespace.
    #[serde(skip_serializing_if = "is_zero")]
    pub namespace: String,
    #[serde(flatten)]
    pub added: PodTemplateMetadata,
}

/// What becomes of claims.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RetentionPolicy {
    /// When the JobSet is deleted: `Delete` (the default) or `Retain`.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("default" = "Delete"))]
    pub when_deleted: Retention,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Retention {
    #[default]
    Delete,
    Retain,
}

/// [`immutable`] holds only for a field that is there before and after, and no webhook stores these fields' defaults.
fn freeze_presence(schema: &mut Schema) {
    let rules = ["managedBy", "network", "successPolicy", "startupPolicy", "volumeClaimPolicies"].map(|field| {
        let message = format!("{field} cannot be added or removed; delete the object and create it again");
        json!({"rule": format!("has(self.{field}) == has(oldSelf.{field})"), "message": message})
    });
    schema.insert("x-kubernetes-validations".into(), json!(rules));
}

/// An empty list of targets means every ReplicatedJob.
pub fn is_among(targets: &[String], name: &str) -> bool {
    targets.is_empty() || targets.iter().any(|target| target == name)
}

impl JobSetSpec {
    pub fn is_managed_elsewhere(&self) -> bool {
        self.managed_by.as_deref().is_some_and(|name| name != CONTROLLER)
    }

    pub fn is_in_order(&self) -> bool {
        self.startup_policy.startup_policy_order == StartupOrder::InOrder
    }

    pub fn position(&self, replicated_job: &str) -> Option<usize> {
        self.replicated_jobs.iter().position(|entry| entry.name == replicated_job)
    }

    pub(crate) fn subdomain<'a>(&'a self, job_set: &'a str) -> &'a str {
        if self.network.subdomain.is_empty() { job_set } else { &self.network.subdomain }
    }

    /// The headless Service's name, if there is to be one.
    pub fn service<'a>(&'a self, job_set: &'a str) -> Option<&'a str> {
        self.network.enable_dns_hostnames.unwrap_or(true).then(|| self.subdomain(job_set))
    }

    pub fn coordinator_address(&self, job_set: &str) -> Option<String> {
        let Coordinator { replicated_job, job_index, pod_index } = self.coordinator.as_ref()?;
        Some(format!("{job_set}-{replicated_job}-{job_index}-{pod_index}.{}", self.subdomain(job_set)))
    }

    pub fn claims(&self) -> impl Iterator<Item = (&ClaimTemplate, Retention)> {
        let policies = self.volume_claim_policies.iter();
        policies.flat_map(|policy| policy.templates.iter().map(|claim| (claim, policy.retention_policy.when_deleted)))
    }
}

impl ReplicatedJob {
    pub fn replicas(&self) -> usize {
        usize::try_from(self.replicas.unwrap_or(1)).unwrap_or(0)
    }

    pub fn group(&self) -> &str {
        self.group_name.as_deref().unwrap_or("default")
    }

    pub fn job_name(&self, job_set: &str, index: usize) -> String {
        format!("{job_set}-{}-{index}", self.name)
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.template.spec["completionMode"].as_str().is_none_or(|mode| mode == "Indexed")
    }

    pub fn mounts(&self, volume: &str) -> bool {
        let pod = &self.template.spec["template"]["spec"];
        let containers = ["containers", "initContainers"].into_iter().filter_map(|key| pod[key].as_array()).flatten();
        let mut mounts = containers.filter_map(|container| container["volumeMounts"].as_array()).flatten();
        mounts.any(|mount| mount["name"] == volume)
    }

    /// With the defaults that differ from a Job's own.
    pub fn job_spec(&self) -> Value {
        let given = &self.template.spec;
        let mode = given["completionMode"].as_str().unwrap_or("Indexed");
        let policy = given["template"]["spec"]["restartPolicy"].as_str().filter(|policy| !policy.is_empty());
        let defaults =
            json!({"completionMode": mode, "template": {"spec": {"restartPolicy": policy.unwrap_or("OnFailure")}}});
        let mut spec = given.clone();
        json_patch::merge(&mut spec, &defaults);
        spec
    }
}

impl ClaimTemplate {
    pub fn claim_name(&self, job_set: &str) -> String {
        format!("{}-{job_set}", self.metadata.name)
    }
}
