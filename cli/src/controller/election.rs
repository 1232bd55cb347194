//! The controller's flags for leader election and shards, and the thread that runs the election.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, value_parser};
use serin_controller::Scope;
use serin_sharding::{Candidate, Election, Group, MOST_SHARDS, Timing, Uptime};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;

use super::own_namespace;
use crate::api::checked;
use crate::flags;

#[derive(Args)]
#[command(next_help_heading = "Replicas")]
pub struct ElectionArgs {
    /// Write only while holding a Lease; with =false this must be the only controller of its objects
    #[arg(long, default_value = "true")]
    leader_elect: bool,
    /// Split the namespaces into this many shards, which the replicas share [default: one leads, the rest stand by]
    #[arg(long, value_name = "NUMBER", value_parser = value_parser!(u8).range(1..=i64::from(MOST_SHARDS)))]
    shards: Option<u8>,
    /// Where the Leases are [default: the pod's namespace, or else argo-rollouts]
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE")]
    leader_election_namespace: Option<String>,
    /// With --instance-id, also hold the Lease that Argo Rollouts v1.9 uses for every id
    #[arg(long)]
    leader_election_unsuffixed: bool,
    /// How long others wait after a renewal before they take a Lease
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = flags::duration)]
    leader_election_lease_duration: Duration,
    /// How long a holder may write after a renewal
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flags::duration)]
    leader_election_renew_deadline: Duration,
    /// The time between renewals; others' Leases are read four times as often
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flags::duration)]
    leader_election_retry_period: Duration,
}

impl ElectionArgs {
    /// `None` with `--leader-elect=false`.
    pub fn election(
        &self,
        config: &kube::Config,
        scope: &Scope,
        uptime: Uptime,
        lease_runtime: &Handle,
    ) -> Result<Option<Election>> {
        if !self.leader_elect {
            ensure!(self.shards.is_none(), "--shards needs Leases; remove it, or remove --leader-elect=false");
            return Ok(None);
        }
        let timing = Timing::new(
            self.leader_election_lease_duration,
            self.leader_election_renew_deadline,
            self.leader_election_retry_period,
        )?;
        let Scope { instance_id, namespace, .. } = scope.clone();
        let group =
            Group { instance_id, namespace, shards: self.shards, also_unsuffixed: self.leader_election_unsuffixed };
        let candidate = Candidate::new(group, timing)?;
        let namespace = own_namespace(&self.leader_election_namespace);
        let namespace = checked("namespace", &namespace).context("--leader-election-namespace")?;
        // The client's own tasks run on the runtime in which it is created.
        let _context = lease_runtime.enter();
        let client = config.clone().try_into().context("cannot use the kubeconfig")?;
        Ok(Some(Election::new(candidate, client, namespace, uptime)))
    }
}

/// A thread that does nothing but renew Leases, so that no other work can delay a renewal.
pub fn build_lease_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(1).thread_name("lease").enable_all().build()
}

/// Returns once the election has started, with the task that continues it.
pub async fn start_election(mut election: Election, lease_runtime: &Handle) -> Result<JoinHandle<()>> {
    let election = lease_runtime.spawn(async move { election.start().await.map(|()| election) }).await??;
    Ok(lease_runtime.spawn(election.run()))
}
