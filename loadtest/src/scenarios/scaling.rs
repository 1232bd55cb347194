//! The `scaling` scenario: what ScaledObjects cost, and how soon a push becomes a Job beside them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use kube::api::{ListParams, WatchEvent, WatchParams};
use serde_json::{Value, json};
use serin_crds::definitions;
use serin_lab::{ExternalScaler, Lab, LabOptions};
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::controller::Controller;
use crate::figures::Figure;
use crate::meter::{Mark, Reading, peak_rss, wait_for_quiet};
use crate::requests::{Requests, is_write};
use crate::session::{ALONE, Session};

const PER_NAMESPACE: usize = 20;
const CONCURRENT_CREATES: usize = 8;
const COUNT: i32 = 3;
/// Longer than the gap that a controller may keep between two polls.
const BETWEEN_PUSHES: Duration = Duration::from_millis(100);

fn template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "work", "image": "work:v1"}]}})
}

async fn create_member(cluster: &Cluster, lab: &Lab, number: usize) -> Result<()> {
    let (namespace, name) = (format!("team-{}", number / PER_NAMESPACE), format!("worker-{number}"));
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template(&name)});
    cluster.create(&namespace, "apps/v1", "Deployment", &name, spec).await?;
    let query = format!(r#"sum(queue_length{{queue="{name}"}})"#);
    let metadata = json!({"serverAddress": lab.prometheus_url(), "query": query, "threshold": "1"});
    let spec = json!({"scaleTargetRef": {"name": name}, "triggers": [{"type": "prometheus", "metadata": metadata}]});
    cluster.create(&namespace, "keda.sh/v1alpha1", "ScaledObject", &name, spec).await
}

/// No pods are made: the controller watches none that do not drain.
pub async fn play(session: &mut Session<'_>) -> Result<()> {
    let Session { setup, plan, .. } = *session;
    let (scrape_interval, members) = (Duration::from_secs(5), 0..plan.rollouts);
    let options = LabOptions { controllers: Vec::new(), scrape_interval, ..LabOptions::default() };
    let (lab, cluster) = &session.start_lab(&definitions::for_scaling(), options).await?;
    let series = members.clone().map(|number| format!("queue_length{{queue=\"worker-{number}\"}} {COUNT}\n"));
    lab.expose("queues", &series.collect::<String>());
    sleep(scrape_interval).await;

    setup.announce("creating the ScaledObjects");
    for namespace in 0..plan.rollouts.div_ceil(PER_NAMESPACE) {
        cluster.create_namespace(&format!("team-{namespace}")).await?;
    }
    let creates = stream::iter(members).map(|number| create_member(cluster, lab, number));
    creates.buffer_unordered(CONCURRENT_CREATES).try_collect::<()>().await?;
    session.outcome.objects = plan.rollouts * 2;

    setup.announce("starting the controller");
    let controller = session.start_controller(lab, &[ALONE, "--controllers=scaling"])?;
    let outcome = &mut session.outcome;
    let began = Instant::now();
    // A list of them all is dear, so the first is asked for only once the controller has gone quiet.
    while wait_for_quiet(lab, Some(&controller), Duration::from_secs(1), setup.patience).await?.is_some() {
        let deployments = kube::Api::<Deployment>::all(cluster.0.clone()).list(&ListParams::default()).await?;
        if deployments.iter().all(|it| it.spec.as_ref().is_some_and(|spec| spec.replicas == Some(COUNT))) {
            break;
        }
        ensure!(began.elapsed() < setup.patience, "not every Deployment was scaled to {COUNT}");
    }
    ensure!(began.elapsed() < setup.patience, "the controller never went quiet");
    outcome.set(Figure::FirstScalingCpu, Reading::take(lab, Some(&controller))?.controller_cpu);
    outcome.count_requests("start", &Requests(lab.audit(&controller.user)?));

    setup.announce("polling");
    let http = &setup.http()?;
    let began = Mark::take(http, lab, Some(&controller)).await?;
    sleep(Duration::from_secs(plan.idle_seconds)).await;
    let usage = began.usage_since(http, lab, &controller).await?;
    outcome.set(Figure::PollingCpu, usage.controller_cpu / usage.seconds * 1e3);
    outcome.set(Figure::QueryRate, usage.queries / usage.seconds);
    outcome.set(Figure::IdleWrites, usage.requests.count(is_write));
    outcome.count_requests("polling", &usage.requests);

    setup.announce("pushing");
    let mut latencies = push(cluster, &controller, plan.storm, setup.patience).await?;
    latencies.sort();
    for (figure, share) in [(Figure::PushMedian, 0.5), (Figure::PushP99, 0.99)] {
        let rank = (latencies.len() as f64 * share).ceil() as usize;
        outcome.set(figure, latencies[rank - 1].as_secs_f64() * 1e3);
    }
    outcome.set(Figure::PeakRss, peak_rss(controller.id)?);
    controller.stop(setup.patience).await
}

/// Each push has one more item, and is timed until a watch shows its Job.
async fn push(cluster: &Cluster, controller: &Controller, pushes: usize, patience: Duration) -> Result<Vec<Duration>> {
    let scaler = ExternalScaler::start()?;
    let trigger = json!({"type": "external-push", "metadata": {"scalerAddress": scaler.address.to_string()}});
    let spec = json!({"jobTargetRef": {"template": template("pushed")}, "triggers": [trigger], "maxReplicaCount": pushes, "pollingInterval": 86_400});
    cluster.create("default", "keda.sh/v1alpha1", "ScaledJob", "pushed", spec).await?;
    ensure!(controller.wait_until(patience, || scaler.open_streams() == 1).await?, "the controller opened no stream");
    let jobs = kube::Api::<Job>::namespaced(cluster.0.clone(), "default");
    let mut events = jobs.watch_metadata(&WatchParams::default(), "0").await?.boxed();
    let mut latencies = Vec::new();
    for items in 1..=pushes {
        sleep(BETWEEN_PUSHES).await;
        scaler.set_queue(items as f64);
        let pushed = Instant::now();
        scaler.push();
        while !matches!(timeout(patience, events.try_next()).await??.context("the watch ended")?, WatchEvent::Added(_))
        {
        }
        latencies.push(pushed.elapsed());
    }
    Ok(latencies)
}
