//! The chosen Rollouts, kept up to date by one watch.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::watch;

use super::Selection;
use crate::api::{Api, Change, Kind, Object, Query};
use crate::view::rollout::RolloutView;

/// `None` once it is deleted, or has lost the labels that chose it.
pub type Latest = Option<Arc<RolloutView>>;

pub struct Member {
    /// As it was when it was chosen.
    pub chosen: Arc<RolloutView>,
    pub latest: watch::Receiver<Latest>,
}

impl Member {
    pub async fn newer_than(&mut self, seen: &RolloutView) -> Latest {
        let is_newer = |latest: &Latest| latest.as_ref().is_none_or(|it| it.object.version() > seen.object.version());
        self.latest.wait_for(is_newer).await.ok()?.clone()
    }
}

pub struct Roster {
    /// By uid. A Rollout that appears later is not added.
    senders: HashMap<String, watch::Sender<Latest>>,
    changes: BoxStream<'static, Result<Change>>,
}

impl Roster {
    /// The members are sorted by namespace and name.
    pub async fn gather(
        api: &Api,
        names: &[String],
        selection: &Selection,
        follows: bool,
    ) -> Result<(Self, Vec<Member>)> {
        // `--all=false` satisfies the parser.
        ensure!(
            !names.is_empty() || selection.all || selection.selector.is_some(),
            "name a Rollout, or use -l or --all"
        );
        let query = Query {
            kind: Kind::Rollout,
            all_namespaces: selection.all_namespaces,
            name: names.first().filter(|_| names.len() == 1).cloned(),
            labels: selection.selector.clone(),
        };
        let mut changes = match follows {
            true => api.watch(&query)?,
            false => {
                stream::iter([api.list(&query, |_| true).await.map(Change::Listed)]).chain(stream::pending()).boxed()
            }
        };
        let Some(Change::Listed(mut rollouts)) = changes.try_next().await? else {
            bail!("the watch began with no list")
        };
        rollouts.retain(|rollout| names.is_empty() || names.iter().any(|name| name == rollout.name()));
        let place =
            if selection.all_namespaces { "any namespace".into() } else { format!("namespace {}", api.namespace()) };
        if let Some(missing) = names.iter().find(|name| rollouts.iter().all(|rollout| rollout.name() != *name)) {
            bail!("Rollout {missing:?} not found in {place}; `serin list rollouts -A` shows those that exist");
        }
        ensure!(!rollouts.is_empty(), "no Rollout matches in {place}; check the selector, and -n or -A");
        rollouts.sort_by(|a, b| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));

        let enrol = |rollout: Object| {
            let chosen = Arc::new(RolloutView::new(rollout));
            let (sender, latest) = watch::channel(Some(chosen.clone()));
            ((chosen.object.uid().to_owned(), sender), Member { chosen, latest })
        };
        let (senders, members) = rollouts.into_iter().map(enrol).unzip();
        Ok((Self { senders, changes }, members))
    }

    /// Ends only when the cluster is out of reach.
    pub async fn follow(mut self) -> Result<Infallible> {
        while let Some(change) = self.changes.try_next().await? {
            match change {
                Change::Applied(rollout) => self.update(rollout),
                Change::Deleted(rollout) => {
                    self.senders.remove(rollout.uid()).iter().for_each(|it| drop(it.send(None)))
                }
                Change::Listed(rollouts) => {
                    let listed: HashSet<_> = rollouts.iter().map(Object::uid).collect();
                    let vanished = self.senders.extract_if(|uid, _| !listed.contains(uid.as_str()));
                    vanished.for_each(|(_, sender)| drop(sender.send(None)));
                    rollouts.into_iter().for_each(|rollout| self.update(rollout));
                }
            }
        }
        bail!("the watch ended")
    }

    fn update(&self, rollout: Object) {
        if let Some(sender) = self.senders.get(rollout.uid()).filter(|sender| !sender.is_closed()) {
            sender.send_replace(Some(Arc::new(RolloutView::new(rollout))));
        }
    }
}
