//! A Rollout or Experiment with all that may descend from it, fetched once or kept up to date.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serin_crds::{RolloutSpec, names};

use crate::api::{Api, Change, Kind, Object, Query, status_of};

/// Changes come in bursts, and one frame does for each burst.
const GATHERING_TIME: Duration = Duration::from_millis(100);
/// The kinds that the caller must be allowed to list and watch.
pub const DESCENDANT_KINDS: [Kind; 3] = [Kind::ReplicaSet, Kind::Pod, Kind::AnalysisRun];

#[derive(Clone)]
pub struct Kin {
    pub root: Object,
    /// By kind, then by name. A kind is absent until it has been listed.
    found: BTreeMap<Kind, BTreeMap<String, Object>>,
}

/// A query that covers the Rollout's descendants of one kind. Only their owners tell for certain which they are.
pub fn children(rollout: &Object, kind: Kind) -> Query {
    let selector = rollout.spec::<RolloutSpec>().ok().and_then(|spec| spec.selector).unwrap_or_default();
    // The API server would refuse a query made of an invalid selector, and those Rollouts most need looking at.
    let is_valid = |text: &str| text.len() < 64 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_label = |text: &str| is_valid(text) && text.trim_matches(['-', '_', '.']) == text && !text.is_empty();
    let usable =
        selector.match_labels.iter().filter(|(key, value)| key.splitn(2, '/').all(is_label) && is_label(value));
    let labels = usable.map(|(key, value)| format!("{key}={value}")).chain([names::LABEL_POD_TEMPLATE_HASH.into()]);
    // Runs made by older controllers lack the selector's labels.
    Query { labels: (kind != Kind::AnalysisRun).then(|| labels.collect::<Vec<_>>().join(",")), ..Query::all(kind) }
}

pub fn has_experiment_step(rollout: &RolloutSpec) -> bool {
    rollout.steps().iter().any(|step| step.experiment.is_some())
}

/// Returns why Experiments cannot be listed: a missing RBAC permission or CRD. Any other failure is an error.
pub async fn check_experiment_access(api: &Api) -> Result<Option<String>> {
    match api.probe(&Query::all(Kind::Experiment)).await {
        Err(error) if matches!(status_of(&error), Some(403 | 404)) => Ok(Some(format!("{error:#}"))),
        result => result.map(|()| None),
    }
}

async fn queries(api: &Api, kind: Kind, root: &Object) -> Result<Vec<Query>> {
    let mut has_experiments = kind == Kind::Rollout && root.spec().is_ok_and(|spec| has_experiment_step(&spec));
    // Someone who may not list them is still shown the rest.
    if has_experiments && let Some(reason) = check_experiment_access(api).await? {
        tracing::warn!("Experiments are not shown: {reason}");
        has_experiments = false;
    }
    if kind == Kind::Rollout && !has_experiments {
        return Ok(DESCENDANT_KINDS.map(|kind| children(root, kind)).into());
    }
    // An Experiment's pods have labels of their own.
    let labels = |kind| (kind != Kind::AnalysisRun).then(|| names::LABEL_POD_TEMPLATE_HASH.into());
    let wide = DESCENDANT_KINDS.map(|kind| Query { labels: labels(kind), ..Query::all(kind) });
    Ok(wide.into_iter().chain(has_experiments.then(|| Query::all(Kind::Experiment))).collect())
}

fn may_belong(kind: Kind, child: &Object, root: &Object) -> bool {
    kind == Kind::Pod || child.is_owned_by(root) || child.controller().is_some_and(|owner| owner.kind == "Experiment")
}

fn by_name(objects: impl IntoIterator<Item = Object>) -> BTreeMap<String, Object> {
    objects.into_iter().map(|object| (object.name().into(), object)).collect()
}

enum Update {
    Root(Object),
    Child(Kind, Change),
}

impl Kin {
    pub async fn fetch(api: &Api, kind: Kind, name: &str) -> Result<Self> {
        let root: Object = api.get(kind, name).await?;
        let list = async |query: Query| {
            let listed = api.list(&query, |child| may_belong(query.kind, child, &root)).await?;
            anyhow::Ok((query.kind, by_name(listed)))
        };
        let found = try_join_all(queries(api, kind, &root).await?.into_iter().map(list)).await?;
        Ok(Self { root, found: found.into_iter().collect() })
    }

    /// Gives one at once and after each change. It ends only after an error, such as the root's deletion.
    pub async fn watch(api: &Api, kind: Kind, name: &str) -> Result<BoxStream<'static, Result<Self>>> {
        let root: Object = api.get(kind, name).await?;
        let mut sources = vec![api.follow(kind, &root)?.map_ok(Update::Root).boxed()];
        for query in queries(api, kind, &root).await? {
            let kind = query.kind;
            sources.push(api.watch(&query)?.map_ok(move |change| Update::Child(kind, change)).boxed());
        }
        let (kinds, kin) = (sources.len() - 1, Self { root, found: BTreeMap::new() });
        let mirror = Mirror { updates: stream::select_all(sources).boxed(), kinds, kin };
        Ok(stream::try_unfold(mirror, Mirror::next).boxed())
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.found.get(&kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn owned_by(&self, owner: &Object, kind: Kind) -> Vec<Object> {
        self.all(kind).filter(|child| child.is_owned_by(owner)).cloned().collect()
    }

    /// Returns whether the update may concern the root.
    fn apply(&mut self, update: Update) -> bool {
        let (kind, change) = match update {
            Update::Child(kind, change) => (kind, change),
            Update::Root(root) => {
                let changed = root.metadata.resource_version != self.root.metadata.resource_version;
                self.root = root;
                return changed;
            }
        };
        let known = self.found.entry(kind).or_default();
        let belongs = |child: &Object| may_belong(kind, child, &self.root);
        match change {
            Change::Listed(all) => *known = by_name(all.into_iter().filter(belongs)),
            Change::Applied(child) if belongs(&child) => drop(known.insert(child.name().into(), child)),
            Change::Applied(child) | Change::Deleted(child) => return known.remove(child.name()).is_some(),
        }
        true
    }
}

struct Mirror {
    updates: BoxStream<'static, Result<Update>>,
    /// How many are watched.
    kinds: usize,
    kin: Kin,
}

impl Mirror {
    async fn next(mut self) -> Result<Option<(Kin, Self)>> {
        while let Some(update) = self.updates.try_next().await? {
            if !self.kin.apply(update) {
                continue;
            }
            let mut gathering = std::pin::pin!(tokio::time::sleep(GATHERING_TIME));
            loop {
                tokio::select! {
                    () = &mut gathering => break,
                    Some(update) = self.updates.next() => self.kin.apply(update?),
                };
            }
            if self.kin.found.len() == self.kinds {
                return Ok(Some((self.kin.clone(), self)));
            }
        }
        Ok(None)
    }
}
