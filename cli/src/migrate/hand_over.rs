//! `serin migrate move`. Rollouts are parked under an id that nobody serves while their templates and runs move, so
//! that no controller ever sees a Rollout without them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;
use serin_crds::names::{LABEL_INSTANCE_ID, PARKED};
use serin_crds::{AnalysisTemplateRef, AnalysisTemplateSpec, ExperimentSpec, RolloutSpec};

use crate::api::{Api, Kind, Object, Query};
use crate::controller::scope::instance_id;
use crate::flags;
use crate::output::{note, print_line};
use crate::seats::Seat;

/// Each comes after what it relies on.
const KINDS: [Kind; 4] = [Kind::AnalysisTemplate, Kind::AnalysisRun, Kind::Experiment, Kind::Rollout];
const MOST_WAITS: usize = 10;

#[derive(Args)]
pub struct MoveArgs {
    /// The instance id that has the namespace now [default: none]
    #[arg(long, value_name = "ID", default_value = "", hide_default_value = true, value_parser = instance_id)]
    from: String,
    /// The instance id that is to get it; "" for none
    #[arg(long, value_name = "ID", value_parser = instance_id)]
    to: String,
    /// How long the Rollouts must go unwritten for the old controller to count as done with them
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = flags::duration)]
    settle: Duration,
    /// The new controller runs with --share-cluster-templates
    #[arg(long)]
    share_cluster_templates: bool,
    /// Move Rollouts that use ALB too, which is safe only if no Argo Rollouts controller is running
    #[arg(long)]
    including_alb: bool,
    /// Move even if no controller is seen to hold the Lease of --to, such as one with --leader-elect=false
    #[arg(long)]
    even_if_unserved: bool,
    /// Only say what would move
    #[arg(long)]
    dry_run: bool,
}

fn id_of(object: &Object) -> &str {
    object.label(LABEL_INSTANCE_ID).unwrap_or_default()
}

impl MoveArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        ensure!(self.from != self.to, "--from and --to are the same; name two instance ids");
        self.check_the_ids(api).await?;
        self.refuse_what_is_unsafe(api).await?;
        if !self.dry_run {
            for kind in [Kind::Rollout, Kind::Experiment] {
                self.relabel(api, kind, PARKED).await?;
            }
            self.wait_for_the_last_writes(api).await?;
        }
        for kind in KINDS {
            let moved = if self.dry_run {
                self.moving(api, kind).await?.len()
            } else {
                self.relabel(api, kind, &self.to).await?
            };
            print_line(&format!("{moved} {} {}", kind.plural(), if self.dry_run { "would move" } else { "moved" }))?;
        }
        Ok(())
    }

    /// With those that an interrupted move has left parked.
    async fn moving(&self, api: &Api, kind: Kind) -> Result<Vec<Object>> {
        api.list(&Query::all(kind), |object| [&*self.from, PARKED].contains(&id_of(object))).await
    }

    /// Returns how many there were.
    async fn relabel(&self, api: &Api, kind: Kind, id: &str) -> Result<usize> {
        let patch = json!({"metadata": {"labels": {LABEL_INSTANCE_ID: Some(id).filter(|id| !id.is_empty())}}});
        let objects = self.moving(api, kind).await?;
        for object in &objects {
            match api.merge_patch(kind, object.name(), &patch).await {
                Err(error) if !crate::api::is_not_found(&error) => {
                    return Err(error.context("the move is unfinished; run it again"));
                }
                _ => {}
            }
        }
        Ok(objects.len())
    }

    /// A pass that began before the parking may still write.
    async fn wait_for_the_last_writes(&self, api: &Api) -> Result<()> {
        let versions = async || {
            Ok::<Vec<_>, anyhow::Error>(self.moving(api, Kind::Rollout).await?.iter().map(Object::version).collect())
        };
        for _ in 0..MOST_WAITS {
            let before = versions().await?;
            tokio::time::sleep(self.settle).await;
            if versions().await? == before {
                break;
            }
        }
        // An autoscaler may write for ever, and the old controller has had its time.
        Ok(())
    }

    /// A misspelt id or namespace would otherwise pass for a success.
    async fn check_the_ids(&self, api: &Api) -> Result<()> {
        let (namespace, to) = (api.namespace(), Some(&*self.to).filter(|id| !id.is_empty()));
        if !self.even_if_unserved
            && let Some(seats) = Seat::live(api).await?
        {
            ensure!(
                seats.iter().any(|seat| seat.covers(to, namespace)),
                "no controller holds a Lease for the instance id {:?}, so nobody would serve these Rollouts; start \
                 one, correct --to, or add --even-if-unserved",
                self.to
            );
        }
        let rollouts = api.list(&Query::all(Kind::Rollout), |_| true).await?;
        let ids: BTreeSet<_> = rollouts.iter().map(id_of).collect();
        if ids.is_empty() {
            note(&format!("Warning: there is no Rollout in namespace {namespace}; check --namespace"));
        } else if !ids.contains(&*self.from) && !ids.contains(PARKED) {
            note(&format!(
                "Warning: no Rollout here has the instance id {:?}; they have {ids:?}, so check --from",
                self.from
            ));
        }
        Ok(())
    }

    async fn refuse_what_is_unsafe(&self, api: &Api) -> Result<()> {
        let mut references: Vec<AnalysisTemplateRef> = Vec::new();
        for rollout in self.moving(api, Kind::Rollout).await? {
            let spec: RolloutSpec = rollout.spec().unwrap_or_default();
            let uses_alb =
                spec.canary().and_then(|canary| canary.traffic_routing.as_ref()).is_some_and(|it| it.alb.is_some());
            ensure!(
                !uses_alb || self.including_alb,
                "Rollout {} uses ALB, and a running Argo Rollouts resets the Ingress of a Rollout that it cannot see; \
                 swap the whole controller instead, or stop it and add --including-alb",
                rollout.name()
            );
            references.extend(spec.analysis_templates());
        }
        for experiment in self.moving(api, Kind::Experiment).await? {
            references.extend(
                experiment.spec::<ExperimentSpec>().unwrap_or_default().analyses.iter().map(|it| it.template()),
            );
        }
        for template in self.moving(api, Kind::AnalysisTemplate).await? {
            references.extend(template.spec::<AnalysisTemplateSpec>().unwrap_or_default().templates);
        }
        let is_cluster_wide =
            |it: &AnalysisTemplateRef| it.cluster_scope == Some(true) && !self.share_cluster_templates;
        let used: BTreeSet<_> = references.into_iter().filter(is_cluster_wide).map(|it| it.template_name).collect();
        if used.is_empty() {
            return Ok(());
        }
        let query = Query { all_namespaces: true, ..Query::all(Kind::ClusterAnalysisTemplate) };
        match api.list(&query, |it| used.contains(it.name()) && id_of(it) != self.to).await?.first() {
            None => Ok(()),
            Some(template) => bail!(
                "ClusterAnalysisTemplate {} is used here and has another instance id, which other namespaces may need; \
                 give both the new controller and this command --share-cluster-templates",
                template.name()
            ),
        }
    }
}
