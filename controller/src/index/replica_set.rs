//! The model of a ReplicaSet: its counts and a digest of its template.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use serin_crds::affinity::{self, Injected};
use serin_crds::names::{
    ANNOTATION_DESIRED_REPLICAS, ANNOTATION_REVISION, ANNOTATION_REVISION_HISTORY, ANNOTATION_SCALE_DOWN_DEADLINE,
    CONDITION_REPLICA_FAILURE, LABEL_POD_TEMPLATE_HASH,
};
use serin_crds::role_metadata::RoleMetadata;
use serin_crds::{PodTemplate, PodTemplateMetadata, Time, hash, outcomes};
use serin_scaling::drain::{GOAL, Goal};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::object::Model;
use crate::annotations;
use crate::runtime::object::RawObject;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplicaSetModel {
    pub hash: Box<str>,
    pub revision: i64,
    pub revision_history: Option<Box<str>>,
    /// The Rollout's `spec.replicas` when this was last scaled.
    pub desired_replicas: Option<i32>,
    pub scale_down_deadline: Option<Time>,
    pub role_metadata: Option<Box<RoleMetadata>>,
    /// Its own labels that its template lacks: a controller that removed a role's keys may have removed these too.
    pub missing_labels: Box<[(String, String)]>,
    pub former_metadata: Option<Box<PodTemplateMetadata>>,
    pub unknown_fields: Option<u64>,
    annotation_digests: Box<[u64]>,
    /// Here and in the counts, pods that are being drained are left out, as terminating ones are.
    pub size: i32,
    /// By how much the spec and the status exceed `size` and `pods` for that reason.
    pub leaving: i32,
    pub leaving_pods: i32,
    /// Its template opts in to draining.
    pub drains: bool,
    pub min_ready_seconds: i32,
    /// The digest of the fields that we know, or `None` for a template that no Rollout can equal.
    pub template: Option<u128>,
    template_source: u64,
    /// The term of `antiAffinity` in its template.
    pub avoids: Option<Box<Injected>>,
    /// Present while nothing controls it.
    pub orphan: Option<Box<Orphan>>,
    pub pods: i32,
    pub ready: i32,
    pub available: i32,
    /// Its controller has seen this generation.
    pub is_observed: bool,
    /// It wants no pods, and its controller has confirmed that it has none.
    pub drained: bool,
    pub failure: Option<Box<Condition>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Orphan {
    pub labels: BTreeMap<String, String>,
    /// Those that do not control it.
    pub owners: Vec<OwnerReference>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    replicas: i32,
    min_ready_seconds: i32,
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    replicas: i32,
    ready_replicas: i32,
    available_replicas: i32,
    observed_generation: i64,
    conditions: Vec<Condition>,
}

impl Model for ReplicaSetModel {
    fn decode(raw: &RawObject, previous: Option<&Self>) -> Self {
        // The API server has validated these fields of a built-in kind.
        let spec: Spec = serde_json::from_str(raw.spec_json()).unwrap_or_default();
        let status: Status = serde_json::from_str(raw.status_json()).unwrap_or_default();
        let template_json = spec.template.map_or("{}", RawValue::get);
        let template_source = xxh3_64(template_json.as_bytes());
        let metadata_in = |key| raw.annotation(key).and_then(|text| serde_json::from_str(text).ok());
        let role_metadata = Some(RoleMetadata::from_replica_set(raw));
        let role_metadata = role_metadata.filter(|metadata| *metadata != RoleMetadata::default()).map(Box::new);
        let same_template = previous.filter(|previous| previous.template_source == template_source);
        let (template, avoids) = match same_template {
            Some(previous) if previous.role_metadata == role_metadata => (previous.template, previous.avoids.clone()),
            _ => {
                let (text, avoids) = without_injections(template_json, role_metadata.as_deref());
                (hash::template_digest(&text).ok().map(|digest| digest.known), avoids.map(Box::new))
            }
        };
        let owners = raw.metadata.owner_references.as_deref().unwrap_or_default();
        let orphan = owners.iter().all(|owner| owner.controller != Some(true)).then(|| {
            Box::new(Orphan { labels: raw.metadata.labels.clone().unwrap_or_default(), owners: owners.to_vec() })
        });
        let all_annotations = raw.metadata.annotations.iter().flatten();
        let observed = Some(status.observed_generation) >= raw.metadata.generation;
        // We write the two together, so any other count is from after a hand-back.
        let goal = raw.annotation(GOAL).and_then(Goal::parse).filter(|goal| goal.out_of == spec.replicas);
        let size = Goal::intended(goal, spec.replicas);
        let staying = |count: i32| if size < spec.replicas { count.min(size) } else { count };
        Self {
            hash: raw.label(LABEL_POD_TEMPLATE_HASH).unwrap_or_default().into(),
            revision: raw.annotation(ANNOTATION_REVISION).and_then(|text| text.parse().ok()).unwrap_or_default(),
            revision_history: raw.annotation(ANNOTATION_REVISION_HISTORY).map(Into::into),
            desired_replicas: raw.annotation(ANNOTATION_DESIRED_REPLICAS).and_then(|text| text.parse().ok()),
            scale_down_deadline: raw
                .annotation(ANNOTATION_SCALE_DOWN_DEADLINE)
                .and_then(|text| text.parse().ok())
                .map(Time::new),
            role_metadata,
            missing_labels: same_template
                .map_or_else(|| find_missing_labels(raw, template_json), |previous| previous.missing_labels.clone()),
            former_metadata: metadata_in(annotations::FORMER_METADATA),
            unknown_fields: raw.annotation(annotations::UNKNOWN_FIELDS).and_then(|text| text.parse().ok()),
            annotation_digests: all_annotations.map(|(key, value)| annotation_digest(key, value)).collect(),
            size,
            leaving: spec.replicas - size,
            leaving_pods: status.replicas - staying(status.replicas),
            drains: same_template.map_or_else(|| super::scaling::template_drains(template_json), |it| it.drains),
            min_ready_seconds: spec.min_ready_seconds,
            template,
            template_source,
            avoids,
            orphan,
            pods: staying(status.replicas),
            ready: staying(status.ready_replicas),
            available: staying(status.available_replicas),
            is_observed: observed,
            drained: observed && spec.replicas == 0 && status.replicas == 0,
            failure: status.conditions.into_iter().find(|one| one.kind == CONDITION_REPLICA_FAILURE).map(Box::new),
        }
    }
}

impl ReplicaSetModel {
    /// Just after shrinking, a ReplicaSet still counts the pods that are leaving.
    pub fn serving(&self) -> i32 {
        self.size.min(self.available)
    }

    /// The revision that it was created as.
    pub fn first_revision(&self) -> i64 {
        outcomes::get_first_revision(self.revision_history.as_deref(), self.revision)
    }

    /// Whether its pod template means the same as `template`.
    pub fn has_template(&self, template: &PodTemplate) -> bool {
        let digest = hash::template_digest(&without_injections(template.json(), None).0);
        digest.is_ok_and(|digest| Some(digest.known) == self.template)
    }

    pub fn has_annotations(&self) -> bool {
        !self.annotation_digests.is_empty()
    }

    pub fn has_annotation(&self, key: &str, value: &str) -> bool {
        self.annotation_digests.contains(&annotation_digest(key, value))
    }
}

/// A template without what a controller has put there, and the anti-affinity term among that.
pub(super) fn without_injections<'a>(
    json: &'a str,
    metadata: Option<&RoleMetadata>,
) -> (Cow<'a, str>, Option<Injected>) {
    let has_any = metadata.is_some() || affinity::may_be_injected(json);
    let Some(Ok(mut template)) = has_any.then(|| serde_json::from_str::<Value>(json)) else {
        return (json.into(), None);
    };
    if let Some(metadata) = metadata {
        metadata.restore_template(&mut template);
    }
    let avoids = affinity::remove(&mut template);
    (template.to_string().into(), avoids)
}

fn find_missing_labels(raw: &RawObject, template_json: &str) -> Box<[(String, String)]> {
    let template_labels = serde_json::from_str::<PodTemplate>(template_json).unwrap_or_default().labels();
    let missing = raw.metadata.labels.iter().flatten().filter(|(key, _)| !template_labels.contains_key(*key));
    missing.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn annotation_digest(key: &str, value: &str) -> u64 {
    xxh3_64_with_seed(value.as_bytes(), xxh3_64(key.as_bytes()))
}
