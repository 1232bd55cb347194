//! The `noisy-tenants` scenario: whether memory, the Lease and an abort are unaffected by the most expensive inputs.

mod analyses;
mod rollouts;
mod triggers;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use serin_crds::definitions;
use serin_lab::LabOptions;
use tokio::time::sleep;

use crate::cgroup::MemoryCgroup;
use crate::cluster::Cluster;
use crate::controller::Controller;
use crate::figures::{Figure, Target};
use crate::meter::{peak_rss, seconds_between};
use crate::requests::{Requests, is_write};
use crate::session::Session;

const CONCURRENT_CREATES: usize = 4;
/// The default of `--leader-election-retry-period`.
const RENEWAL_PERIOD_SECONDS: f64 = 2.0;
/// The default of `--leader-election-namespace` outside a pod.
const LEASE_NAMESPACE: &str = "argo-rollouts";
const ABORT_INTERVAL: Duration = Duration::from_secs(2);

/// Creates the tenants' objects.
struct Tenants<'a> {
    cluster: &'a Cluster,
    multiplier: f64,
    object_count: usize,
}

impl Tenants<'_> {
    fn scale_count(&self, base_count: usize) -> usize {
        (base_count as f64 * self.multiplier).ceil() as usize
    }

    /// Creates `namespace`, and in it the objects that `build` returns for each index below the scaled `base_count`.
    async fn populate(
        &mut self,
        namespace: &str,
        base_count: usize,
        build: impl Fn(usize) -> Vec<Value>,
    ) -> Result<()> {
        self.cluster.create_namespace(namespace).await?;
        let (cluster, indexes) = (self.cluster, 0..self.scale_count(base_count));
        let objects = indexes.flat_map(build).inspect(|_| self.object_count += 1);
        let create = |object| async move { create_object(cluster, namespace, &object).await };
        stream::iter(objects).map(Ok).try_for_each_concurrent(CONCURRENT_CREATES, create).await
    }
}

fn build_object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
}

/// The spec of a ReplicaSet, Deployment or Rollout.
fn build_workload_spec(name: &str, replicas: u32) -> Value {
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "app:v0"}]}});
    json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template})
}

async fn create_object(cluster: &Cluster, namespace: &str, object: &Value) -> Result<()> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let root = if api_version == "v1" { "api" } else { "apis" };
    cluster.post(&format!("/{root}/{api_version}/namespaces/{namespace}/{}s", kind.to_lowercase()), object).await
}

/// Every object exists before the controller starts, as after a restart.
pub async fn play(session: &mut Session<'_>) -> Result<()> {
    let Session { setup, plan, contender, .. } = *session;
    let noise = plan.noise.context("noisy-tenants needs a multiplier and a memory limit")?;
    let cgroup = (noise.memory_limit_mib > 0).then(|| MemoryCgroup::create(noise.memory_limit_mib)).transpose()?;
    let crds = [definitions::all(), definitions::for_scaling(), vec![rollouts::build_route_crd()]].concat();
    let (controllers, scrape_interval) = (vec!["replicaset".into()], Duration::from_secs(60));
    let (lab, cluster) =
        &session.start_lab(&crds, LabOptions { controllers, scrape_interval, ..Default::default() }).await?;

    setup.announce("creating the tenants' objects");
    let mut tenants = Tenants { cluster, multiplier: noise.multiplier, object_count: 0 };
    analyses::create_runs(&mut tenants).await?;
    triggers::create_scaled_objects(&mut tenants).await?;
    rollouts::create_objects(&mut tenants).await?;
    session.outcome.objects = tenants.object_count;
    let selector_resets = tokio::spawn(rollouts::reset_selectors(cluster.clone()));

    setup.announce("starting the controller");
    cluster.create_namespace(LEASE_NAMESPACE).await?;
    let command = cgroup.as_ref().map_or_else(|| contender.clone(), |cgroup| cgroup.wrap_command(contender));
    let flags = ["--controllers=rollouts,scaling"];
    let controller = Controller::start(lab, &command, "controller", None, &flags, &session.file("log"))?;
    let bystander = rollouts::Bystander { cluster, controller: &controller, timeout: setup.patience };
    bystander.wait_for_phase("Healthy").await?;

    setup.announce("aborting updates beside the load");
    let (started, mut slowest_abort) = (Instant::now(), Duration::ZERO);
    let abort_until_done = async {
        for revision in 1.. {
            slowest_abort = slowest_abort.max(bystander.time_abort(revision).await?);
            sleep(ABORT_INTERVAL).await;
            if started.elapsed().as_secs() >= plan.idle_seconds {
                let Some(pending) = find_pending_input(cluster).await? else { break };
                ensure!(started.elapsed() < setup.patience, "timed out: {pending}");
            }
        }
        anyhow::Ok(())
    };
    // The figures are recorded even if an object has a wrong result.
    let load_result = abort_until_done.await;
    controller.check_alive()?;
    selector_resets.abort();

    let (outcome, requests) = (&mut session.outcome, Requests(lab.audit(&controller.user)?));
    outcome.set(Figure::PeakRss, peak_rss(controller.id)?);
    outcome.set(Figure::LeaseLateness, measure_lease_lateness(&requests, Timestamp::now())?);
    outcome.set(Figure::SlowestAbort, slowest_abort.as_secs_f64());
    outcome.count_requests("load", &requests);
    for (figure, value) in &outcome.figures {
        if let Some(Target::Value(limit)) = figure.target(plan.scenario)
            && *value >= limit
        {
            outcome.faults.push(format!("over the limit of {limit}: {} is {value:.2}", figure.label()));
        }
    }
    load_result?;
    rollouts::check_requests(&requests)?;
    controller.stop(setup.patience).await
}

/// Describes an object that the controller has yet to process. One with a wrong result is an error.
async fn find_pending_input(cluster: &Cluster) -> Result<Option<String>> {
    Ok(analyses::find_pending_run(cluster).await?.or(triggers::find_pending_object(cluster).await?))
}

/// In seconds: by how much the longest time without a renewal, up to `end`, exceeds the renewal period.
fn measure_lease_lateness(requests: &Requests, end: Timestamp) -> Result<f64> {
    let renewals = requests.0.iter().filter(|entry| entry.resource == "leases" && is_write(entry) && entry.code < 300);
    let mut times: Vec<_> = renewals.map(|entry| entry.time).chain([end]).collect();
    times.sort();
    let max_interval = times.windows(2).map(|pair| seconds_between(pair[0], pair[1])).reduce(f64::max);
    Ok((max_interval.context("the controller wrote no Lease: leave leader election on")? - RENEWAL_PERIOD_SECONDS)
        .max(0.0))
}
