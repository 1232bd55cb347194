//! `serin migrate check`: plans once for every Rollout and scaler, and asks the API server about the controller's rights.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serin_controller::{Assessment, Controller, Environment, Options, Right, SoleOwner, SystemClock};
use serin_notifications::{CONFIG_MAP, SECRET};
use serin_sharding::Group;

use super::rights::Reviewer;
use super::templates::ClusterTemplates;
use super::{addresses, changes};
use crate::api::{Cluster, Kind};
use crate::controller::scope::{ScopeArgs, instance_id};
use crate::controller::{NotificationArgs, RouterArgs};
use crate::output::{Table, Text, plain, print};
use crate::seats::Seat;

#[derive(Args)]
pub struct CheckArgs {
    /// The account that Serin will run as
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = "argo-rollouts/argo-rollouts", value_parser = account)]
    service_account: (String, String),
    /// The instance id that Serin will have, if `migrate move` is to bring these Rollouts to it [default: --instance-id]
    #[arg(long, value_name = "ID", value_parser = instance_id)]
    to: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    notifications: NotificationArgs,
    #[command(flatten)]
    routers: RouterArgs,
}

fn account(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('/').map(|(namespace, name)| (namespace.into(), name.into())).ok_or("write NAMESPACE/NAME")
}

const SETTINGS_RIGHTS: [Right; 4] = [
    Right { group: "", resource: "configmaps", subresource: "", verb: "list" },
    Right { group: "", resource: "configmaps", subresource: "", verb: "watch" },
    Right { group: "", resource: "secrets", subresource: "", verb: "list" },
    Right { group: "", resource: "secrets", subresource: "", verb: "watch" },
];

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Refused,
    LacksRights,
    Acts,
    Tidies,
    Ready,
}

impl Outcome {
    fn word(self) -> &'static str {
        ["refused", "lacks-rights", "acts", "tidies", "ready"][self as usize]
    }
}

impl CheckArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let config = cluster.config()?;
        let scope = self.scope.scope(&config)?;
        let what = match (&scope.scaling, &scope.job_sets) {
            (None, None) => "Rollouts",
            (Some(_), None) => "Rollouts and scalers",
            (_, Some(_)) => "objects",
        };
        let notifications = self.notifications.options(self.service_account.0.clone());
        let instance_id = self.to.map_or(scope.instance_id.clone(), |id| Some(id).filter(|id| !id.is_empty()));
        let (group, home) = (Group { instance_id, ..Group::default() }, self.service_account.0.clone());
        let mut reviewer = Reviewer::new(cluster.api()?, self.service_account, group.leader_lease());
        let is_cluster_wide = scope.namespace.is_none();
        let options = Options {
            scope: scope.clone(),
            request_period: Duration::from_millis(25),
            burst: NonZeroU32::MIN,
            measurer: Default::default(),
            object_metrics: false,
        };
        let api = Arc::new(self.routers.connect(config)?);
        let environment = Environment {
            api,
            clock: Arc::new(SystemClock::default()),
            ownership: Arc::new(SoleOwner),
            providers: None,
        };
        let (mut assessments, survey) =
            Controller::survey_with_notifications(options, environment, &notifications).await?;
        assessments.retain(|it| cluster.namespace.as_deref().is_none_or(|only| only == it.object.namespace()));
        let templates = ClusterTemplates::list(cluster.api()?, &scope).await?;
        addresses::assess(cluster.api()?, &scope, &templates, &mut assessments).await?;
        let changes =
            changes::list_notes(cluster.api()?, &scope, cluster.namespace.as_deref(), &assessments, &templates).await?;

        let mut rows = Vec::new();
        let mut counts = BTreeMap::<Outcome, usize>::new();
        for assessment in &assessments {
            let (namespace, name) = (assessment.object.namespace(), assessment.object.name());
            let lacking = reviewer.lacking(&assessment.rights, namespace, is_cluster_wide).await?;
            let (outcome, detail) = judge(assessment, &lacking);
            *counts.entry(outcome).or_default() += 1;
            let name = match assessment.object.kind {
                Kind::Rollout => name.to_owned(),
                kind => format!("{}/{name}", kind.name().to_lowercase()),
            };
            rows.push([namespace, &name, outcome.word(), &detail].map(Text::from).to_vec());
        }
        let totals = counts.iter().map(|(outcome, count)| format!(", {count} {}", outcome.word()));
        let table = Table::headed(&["NAMESPACE", "NAME", "RESULT", "DETAIL"], rows, false);
        print(&format!("{table}\n{} {what}{}\n", assessments.len(), totals.collect::<String>()))?;

        let nothing =
            assessments.is_empty().then(|| "nothing was found to check; see --namespace and --instance-id".into());
        let seats = Seat::live(cluster.api()?).await?.unwrap_or_default();
        let rival =
            seats.iter().find(|seat| seat.group.instance_id == group.instance_id && seat.lease_namespace != home);
        let rival = rival.map(|Seat { lease_namespace, .. }| {
            format!(
                "the Lease is held in {lease_namespace}, not {home}; give Serin --leader-election-namespace \
                 {lease_namespace} and the right to Leases there, or both will lead"
            )
        });
        let notes = changes
            .iter()
            .chain(&survey.notes)
            .chain(&nothing)
            .chain(&rival)
            .map(|note| format!("Note: {}\n", plain(note)));
        print(&notes.collect::<String>())?;

        let leases = ["create", "get", "update"].map(|verb| Right {
            group: "coordination.k8s.io",
            resource: "leases",
            subresource: "",
            verb,
        });
        let lacking = reviewer.lacking(&leases.into(), &home, false).await?;
        ensure!(
            lacking.is_empty(),
            "the account cannot {} in namespace {home}; grant that, or name another with --service-account",
            lacking.join(", ")
        );
        for origin in &survey.origins {
            let is_wide = is_cluster_wide && *origin != notifications.namespace;
            let lacking = reviewer.lacking(&SETTINGS_RIGHTS.into(), origin, is_wide).await?;
            let place = if is_wide { "all namespaces" } else { origin };
            ensure!(
                lacking.is_empty(),
                "for notifications, the account cannot {} in {place}; grant that for {CONFIG_MAP} and {SECRET}",
                lacking.join(", ")
            );
        }
        let blocked: usize = counts.range(..Outcome::Acts).map(|(_, count)| count).sum();
        ensure!(blocked == 0, "Serin cannot take over {blocked} of the {what} as they are; mend what is listed");
        Ok(())
    }
}

/// The detail tells of everything, and not only the worst.
fn judge(assessment: &Assessment, lacking: &[String]) -> (Outcome, String) {
    let Assessment { problem, actions, has_bookkeeping, .. } = assessment;
    let acts = !actions.is_empty() && problem.is_none();
    let findings = [
        problem.as_ref().map(|problem| (Outcome::Refused, problem.to_string())),
        (!lacking.is_empty()).then(|| (Outcome::LacksRights, format!("cannot {}", lacking.join(", ")))),
        acts.then(|| (Outcome::Acts, format!("would {}", actions.join(", and ")))),
        (*has_bookkeeping && !acts)
            .then(|| (Outcome::Tidies, "would write only counts, annotations or history".into())),
    ];
    let (outcomes, details): (Vec<_>, Vec<String>) = findings.into_iter().flatten().unzip();
    (outcomes.first().copied().unwrap_or(Outcome::Ready), details.join("; "))
}
