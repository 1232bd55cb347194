//! What a history's Rollout uses beyond a plain canary.

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::app::{Image, SERVICES, analysis, key, manifest};
use crate::job_sets::JobSetShape;
use crate::scaling::Scaling;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Features {
    /// In place of the canary. The Service `stable` is the active one, and `canary` the preview.
    pub blue_green: Option<BlueGreen>,
    pub rollback_window: i64,
    /// The pod template is a Deployment's.
    pub uses_workload: bool,
    /// Gates are measured by Jobs.
    pub uses_jobs: bool,
    pub has_anti_affinity: bool,
    /// Pods have the label [`TRACK`], with their role.
    pub labels_pods: bool,
    /// Half of a canary's pods are enough.
    pub has_threshold: bool,
    /// With this, none of the above is used but blue-green.
    pub scaling: Option<Scaling>,
    /// With this, there is no Rollout.
    pub job_set: Option<JobSetShape>,
}

pub const TRACK: &str = "track";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlueGreen {
    pub preview_pods: Option<i64>,
    /// `None` waits for a promotion.
    pub pause_seconds: Option<i64>,
    /// Before and after the switch.
    pub analyses: [bool; 2],
    /// Both the scale-down and the abort delay.
    pub delay_seconds: Option<i64>,
    pub delay_limit: Option<i64>,
}

pub fn workload_key() -> ObjectRef {
    key(Kind::Deployment, "web")
}

impl Features {
    /// Changes the spec of a plain canary.
    pub fn apply(&self, spec: &mut Value) {
        if let Some(it) = self.blue_green {
            let [pre, post] = it.analyses.map(|is_used| is_used.then(|| analysis("gate")));
            let strategy = json!({
                "activeService": SERVICES[0],
                "previewService": SERVICES[1],
                "previewReplicaCount": it.preview_pods,
                "autoPromotionEnabled": it.pause_seconds.is_some(),
                "autoPromotionSeconds": it.pause_seconds,
                "prePromotionAnalysis": pre,
                "postPromotionAnalysis": post,
                "scaleDownDelaySeconds": it.delay_seconds,
                "abortScaleDownDelaySeconds": it.delay_seconds,
                "scaleDownDelayRevisionLimit": it.delay_limit.min(spec["revisionHistoryLimit"].as_i64()),
            });
            json_patch::merge(&mut spec["strategy"], &json!({"canary": null, "blueGreen": strategy}));
        }
        let (strategy, roles) = match self.blue_green {
            Some(_) => ("blueGreen", ["activeMetadata", "previewMetadata"]),
            None => ("canary", ["stableMetadata", "canaryMetadata"]),
        };
        for (field, track) in roles.into_iter().zip(SERVICES).filter(|_| self.labels_pods) {
            spec["strategy"][strategy][field] = json!({"labels": {TRACK: track}});
        }
        if self.has_threshold && self.blue_green.is_none() {
            spec["strategy"][strategy]["replicaProgressThreshold"] = json!({"type": "Percent", "value": 50});
        }
        if self.has_anti_affinity {
            spec["strategy"][strategy]["antiAffinity"] =
                json!({"preferredDuringSchedulingIgnoredDuringExecution": {"weight": 1}});
        }
        if self.rollback_window > 0 {
            spec["rollbackWindow"] = json!({"revisions": self.rollback_window});
        }
        if self.uses_workload {
            let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
            json_patch::merge(spec, &json!({"template": null, "workloadRef": reference}));
        }
    }

    pub fn workload(&self) -> Option<(ObjectRef, Value)> {
        let spec =
            json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": Image::V1.pod_template()});
        self.uses_workload.then(|| manifest(workload_key(), spec))
    }

    /// A merge patch for a gate's metric. The Job succeeds if its tag is 1.
    pub fn provider(&self) -> Value {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "check", "image": "web:{{args.health}}"}]});
        let job = json!({"prometheus": null, "job": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}});
        if self.uses_jobs { json!({"provider": job}) } else { json!({}) }
    }
}

/// One pod of the new version, for as long as the gate takes to judge it.
pub fn experiment(weight: Option<i64>) -> Value {
    let gate = json!({"name": "gate", "templateName": "gate", "args": analysis("gate")["args"], "requiredForCompletion": true});
    let mut template = json!({"name": "trial", "specRef": "canary", "metadata": {"labels": {"role": "trial"}}});
    weight.into_iter().for_each(|weight| template["weight"] = weight.into());
    json!({"templates": [template], "analyses": [gate]})
}
