//! The HorizontalPodAutoscalers and ScaledObjects that size a Rollout.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscalerSpec, HorizontalPodAutoscalerStatus};
use serde::Serialize;
use serde_json::{Value, json};
use serin_crds::keda::{ScaledObjectSpec, ScalerStatus, TriggerSpec};
use tokio::time::Interval;

use super::live;
use crate::api::{Api, Change, Kind, Object, Query, is_not_found, status_of};
use crate::why;

#[derive(Clone, PartialEq, Serialize)]
struct Autoscaler {
    min: i32,
    max: i32,
    /// What it goes by.
    sources: Vec<String>,
    /// Its conditions that have something to say.
    notes: Vec<String>,
}

type AutoscalersByName = BTreeMap<String, Autoscaler>;
/// An object's name, and its summary if it targets the Rollout.
type AutoscalerChange = Change<(String, Option<Autoscaler>)>;

/// Frames such as `{"ScaledObject": {"found": […]}}`. The page is of use without them, so a failure ends only these.
pub fn frames(api: &Api, kind: Kind, rollout: &str) -> BoxStream<'static, Value> {
    let target = rollout.to_owned();
    let changes = api.watch_as(&Query::all(kind), move |object| {
        let read = if kind == Kind::ScaledObject { scaled_object } else { hpa };
        (object.name().to_owned(), read(&object, &target))
    });
    let changes = stream::once(future::ready(changes)).try_flatten().boxed();
    let watch =
        AutoscalerWatch { api: api.clone(), kind, changes, shown: None, check_timer: live::start_check_timer() };
    let news = stream::try_unfold(watch, AutoscalerWatch::next);
    let api = api.clone();
    let frame = move |found: Result<_>| {
        let api = api.clone();
        async move {
            let part = match found {
                Ok(found) => json!({"found": explained(&api, kind, found).await}),
                // Most clusters have no ScaledObject CRD.
                Err(error) if is_not_found(&error) => json!({"found": []}),
                Err(error) => json!({"found": [], "problem": format!("{error:#}")}),
            };
            json!({kind.name(): part})
        }
    };
    news.then(frame).boxed()
}

struct AutoscalerWatch {
    api: Api,
    kind: Kind,
    changes: BoxStream<'static, Result<AutoscalerChange>>,
    shown: Option<AutoscalersByName>,
    check_timer: Interval,
}

impl AutoscalerWatch {
    /// Returns the Rollout's autoscalers when they change, and an error if the permission to list them is revoked.
    async fn next(mut self) -> Result<Option<(AutoscalersByName, Self)>> {
        loop {
            let mut found = self.shown.clone().unwrap_or_default();
            let change = tokio::select! {
                change = self.changes.try_next() => change?,
                _ = self.check_timer.tick(), if !found.is_empty() => {
                    match self.api.probe(&Query::all(self.kind)).await {
                        Err(error) if status_of(&error) == Some(403) => return Err(error),
                        _ => continue,
                    }
                }
            };
            match change {
                None => return Ok(None),
                Some(Change::Listed(all)) => {
                    found = all.into_iter().filter_map(|(name, autoscaler)| Some((name, autoscaler?))).collect();
                }
                Some(Change::Applied((name, Some(autoscaler)))) => drop(found.insert(name, autoscaler)),
                Some(Change::Applied((name, None)) | Change::Deleted((name, _))) => drop(found.remove(&name)),
            }
            if self.shown.replace(found.clone()).as_ref() != Some(&found) {
                return Ok(Some((found, self)));
            }
        }
    }
}

async fn explained(api: &Api, kind: Kind, found: AutoscalersByName) -> Vec<Value> {
    let mut all = Vec::new();
    for (name, autoscaler) in found {
        let mut entry = json!(autoscaler);
        if kind == Kind::ScaledObject {
            entry["why"] = json!(why::explain(api, kind, &name).await.ok());
        }
        entry["name"] = name.into();
        all.push(entry);
    }
    all
}

fn hpa(object: &Object, rollout: &str) -> Option<Autoscaler> {
    let spec: HorizontalPodAutoscalerSpec = object.spec::<Option<_>>().ok()??;
    let status: HorizontalPodAutoscalerStatus = object.status().unwrap_or_default();
    let sources = spec.metrics.into_iter().flatten().map(|metric| {
        let custom =
            [metric.pods.map(|it| it.metric), metric.object.map(|it| it.metric), metric.external.map(|it| it.metric)];
        let resource = metric.resource.map(|it| it.name).or(metric.container_resource.map(|it| it.name));
        resource.or(custom.into_iter().flatten().next().map(|it| it.name)).unwrap_or(metric.type_)
    });
    // `ScalingLimited` is news when it holds, and the others when they do not.
    let telling = status.conditions.into_iter().flatten();
    let telling = telling.filter(|it| (it.type_ == "ScalingLimited") == (it.status == "True"));
    (spec.scale_target_ref.kind == Kind::Rollout.name() && spec.scale_target_ref.name == rollout).then(|| Autoscaler {
        min: spec.min_replicas.unwrap_or(1),
        max: spec.max_replicas,
        sources: sources.collect(),
        notes: telling.filter_map(|it| it.message).collect(),
    })
}

fn scaled_object(object: &Object, rollout: &str) -> Option<Autoscaler> {
    let spec: ScaledObjectSpec = object.spec().ok()?;
    let status: ScalerStatus = object.status().unwrap_or_default();
    // `Ready` is news when it does not hold, and the others when they do.
    let telling = status.conditions.into_iter().filter(|it| it.type_ != "Active" && !it.message.is_empty());
    let telling = telling.filter(|it| (it.type_ == "Ready") != (it.status == "True"));
    let source = |it: &TriggerSpec| if it.name.is_empty() { &it.type_ } else { &it.name }.clone();
    (spec.scale_target_ref.kind() == Kind::Rollout.name() && spec.scale_target_ref.name == rollout).then(|| {
        Autoscaler {
            min: spec.idle_replica_count.unwrap_or(spec.min()),
            max: spec.max(),
            sources: spec.triggers.iter().map(source).collect(),
            notes: telling.map(|it| it.message).collect(),
        }
    })
}
