//! What users do, as edits that any API server can be given.

use jiff::Timestamp;
use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::app::{self, App, Image, Step, key, rollout_key};
use crate::features::workload_key;
use crate::objects::{Objects, has_verdict, int, is_finished, items, name, steps, version};
use crate::strategy_edits;

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
pub enum Order {
    SetImage(Image),
    Scale(i64),
    Pause,
    Promote,
    PromoteFully,
    Abort,
    Retry,
    /// To the revision before the newest.
    Undo,
    EditSteps(Vec<Step>),
    DeleteTemplate,
    DeleteService,
    /// Creates the templates and Services that are missing.
    RestoreReferences,
    DeleteStableSet,
    DeleteNewSet,
    DeleteRunningRun,
    /// Deletes the Rollout, and creates one of the same name at once.
    Recreate(Image),
    /// Sets the router's weight, as a GitOps tool might.
    DriftRoute(i64),
    DeleteRoute,
    /// Changes a label that nothing reads.
    TouchService,
    Restart,
    /// Deletes the Rollout without its ReplicaSets, and creates it again.
    OrphanAndRecreate,
    DeleteRunningExperiment,
    DeleteRunningJob,
    /// Removes `trafficRouting`, which leaves a plain canary.
    RemoveRouting,
    /// From Gateway API to NGINX, or back.
    SwitchRouter,
    /// With the canary Service as the preview.
    SwitchToBlueGreen,
    /// Puts the app's first strategy back.
    RestoreStrategy,
    AddSecondRoute,
    /// Stops naming it, and leaves the object.
    RemoveSecondRoute,
    /// Deletes the object, and goes on naming it.
    DeleteSecondRoute,
    AddUnsupportedRouter,
}

#[derive(Clone, Debug)]
pub enum Edit {
    Create(ObjectRef, Value),
    Merge(ObjectRef, Value),
    MergeStatus(ObjectRef, Value),
    Delete(ObjectRef),
}

impl Order {
    pub fn changes_routing(&self) -> bool {
        matches!(
            self,
            Self::RemoveRouting
                | Self::SwitchRouter
                | Self::SwitchToBlueGreen
                | Self::AddSecondRoute
                | Self::RemoveSecondRoute
                | Self::AddUnsupportedRouter
        )
    }

    /// Nothing, if there is nothing for it to act on.
    pub fn edits(&self, app: &App, objects: &Objects, now: Timestamp) -> Vec<Edit> {
        let (rollout, create) = (objects.rollout().unwrap_or(&Value::Null), |(key, object)| Edit::Create(key, object));
        let spec = |patch: Value| Edit::Merge(rollout_key(), json!({"spec": patch}));
        let status = |patch: Value| Edit::MergeStatus(rollout_key(), json!({"status": patch}));
        let delete = |kind, object: Option<&Value>| Vec::from_iter(object.map(|it| Edit::Delete(key(kind, name(it)))));
        let delete_named = |kind, name| delete(kind, objects.get(&key(kind, name)));
        let unpause = (rollout["spec"]["paused"] == true).then(|| spec(json!({"paused": false})));
        let is_updating = rollout["status"]["currentPodHash"] != rollout["status"]["stableRS"];
        let route = app.routing.map(|it| (it.router.route(), it.router)).filter(|(key, _)| objects.get(key).is_some());
        let holder = if app.features.uses_workload { workload_key() } else { rollout_key() };
        let set_template = |template: Value| Edit::Merge(holder.clone(), json!({"spec": {"template": template}}));
        match self {
            Self::SetImage(image) => vec![set_template(image.pod_template())],
            Self::Scale(replicas) => vec![spec(json!({"replicas": replicas}))],
            Self::Pause => vec![spec(json!({"paused": true}))],
            Self::Promote => promotion(rollout).map(status).into_iter().chain(unpause).collect(),
            Self::PromoteFully => {
                is_updating.then(|| status(json!({"promoteFull": true}))).into_iter().chain(unpause).collect()
            }
            Self::Abort => vec![status(json!({"abort": true}))],
            Self::Retry => vec![status(json!({"abort": false}))],
            Self::Undo => Vec::from_iter(previous_template(rollout, objects).map(set_template)),
            Self::EditSteps(_) if app.routing.is_some() => strategy_edits::list_edits(self, app, objects),
            Self::RemoveRouting
            | Self::SwitchRouter
            | Self::SwitchToBlueGreen
            | Self::RestoreStrategy
            | Self::AddSecondRoute
            | Self::RemoveSecondRoute
            | Self::AddUnsupportedRouter => strategy_edits::list_edits(self, app, objects),
            Self::DeleteSecondRoute => strategy_edits::delete_second_route(objects),
            Self::EditSteps(steps) => vec![spec(json!({"strategy": {"canary": {"steps": app::steps(steps)}}}))],
            Self::DeleteTemplate => delete_named(Kind::AnalysisTemplate, "gate"),
            Self::DeleteService => delete_named(Kind::Service, "canary"),
            Self::RestoreReferences => {
                app.references().into_iter().filter(|(key, _)| objects.get(key).is_none()).map(create).collect()
            }
            Self::DeleteStableSet => delete(Kind::ReplicaSet, objects.named_set(rollout, "stableRS")),
            Self::DeleteNewSet => delete(Kind::ReplicaSet, objects.named_set(rollout, "currentPodHash")),
            Self::DeleteRunningRun => {
                delete(Kind::AnalysisRun, objects.children(Kind::AnalysisRun, rollout).find(|run| !is_finished(run)))
            }
            Self::DriftRoute(weight) => Vec::from_iter(route.map(|(key, it)| Edit::Merge(key, it.weighing(*weight)))),
            Self::DeleteRoute => Vec::from_iter(route.map(|(key, _)| Edit::Delete(key))),
            Self::TouchService => {
                let label = |it| json!({"metadata": {"labels": {"touched": version(it).to_string()}}});
                objects.of(Kind::Service).map(|(key, service)| Edit::Merge(key.clone(), label(service))).collect()
            }
            Self::Recreate(image) => {
                let deleted = delete(Kind::Rollout, objects.rollout());
                let workload = app.features.uses_workload.then(|| set_template(image.pod_template()));
                deleted.into_iter().chain(workload).chain([create(app.rollout(*image))]).collect()
            }
            Self::Restart => vec![spec(json!({"restartAt": format!("{now:.0}")}))],
            Self::OrphanAndRecreate => {
                let release =
                    |set| Edit::Merge(key(Kind::ReplicaSet, name(set)), json!({"metadata": {"ownerReferences": null}}));
                let released = objects.children(Kind::ReplicaSet, rollout).map(release);
                let again = app::manifest(rollout_key(), rollout["spec"].clone());
                released.chain(delete(Kind::Rollout, Some(rollout))).chain([create(again)]).collect()
            }
            Self::DeleteRunningExperiment => {
                delete(Kind::Experiment, objects.children(Kind::Experiment, rollout).find(|it| !is_finished(it)))
            }
            Self::DeleteRunningJob => {
                delete(Kind::Job, objects.of(Kind::Job).map(|(_, job)| &**job).find(|job| !has_verdict(job)))
            }
        }
    }
}

/// As the kubectl plugin does it: ends a pause, or else skips the step.
fn promotion(rollout: &Value) -> Option<Value> {
    let (status, count) = (&rollout["status"], steps(rollout).len() as i64);
    let next = (int(&status["currentStepIndex"]) + 1).min(count);
    let run = &status["canary"]["currentStepAnalysisRunStatus"];
    if status["controllerPause"] == true && run["status"] == "Inconclusive" && count > 0 {
        Some(json!({"pauseConditions": null, "controllerPause": false, "currentStepIndex": next}))
    } else if !items(&status["pauseConditions"]).is_empty() {
        Some(json!({"pauseConditions": null}))
    } else {
        (count > 0).then(|| json!({"currentStepIndex": next}))
    }
}

fn previous_template(rollout: &Value, objects: &Objects) -> Option<Value> {
    let revision =
        |set: &&Value| set["metadata"]["annotations"]["rollout.argoproj.io/revision"].as_str()?.parse::<u32>().ok();
    let mut sets: Vec<_> = objects.children(Kind::ReplicaSet, rollout).collect();
    sets.sort_by_key(revision);
    let mut template = sets.into_iter().nth_back(1)?["spec"]["template"].clone();
    template["metadata"]["labels"][crate::objects::HASH_LABEL] = Value::Null;
    Some(template)
}
