//! The `jobset` scenario: how long a JobSet of many Jobs takes to restart, and how many requests that costs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{ListParams, Patch, PatchParams, WatchEvent, WatchParams};
use serde_json::json;
use serin_crds::definitions;
use serin_crds::jobset::{API_VERSION, LABEL_ATTEMPT, LABEL_JOB_ATTEMPT};
use serin_lab::{Lab, LabOptions};
use tokio::time::timeout;

use crate::cluster::Cluster;
use crate::controller::Controller;
use crate::figures::Figure;
use crate::meter::{QUIET, Reading, peak_rss, wait_for_quiet};
use crate::requests::Requests;
use crate::session::{ALONE, Session};

const NAMESPACE: &str = "default";

struct Trial<'a> {
    lab: &'a Lab,
    cluster: &'a Cluster,
    controller: &'a Controller,
    patience: Duration,
}

/// Kubernetes' own Job controller and garbage collector do their part, on simulated nodes.
pub async fn play(session: &mut Session<'_>) -> Result<()> {
    let Session { setup, plan, .. } = *session;
    let options = LabOptions { scrape_interval: Duration::from_secs(60), ..LabOptions::default() };
    let (lab, cluster) = &session.start_lab(&definitions::for_job_sets(), options).await?;
    session.outcome.objects = plan.rollouts + 1;
    let controller = session.start_controller(lab, &[ALONE, "--controllers=jobset"])?;
    let outcome = &mut session.outcome;
    let trial = Trial { lab, cluster, controller: &controller, patience: setup.patience };

    setup.announce("creating the Jobs");
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "work", "image": "work:silent-slow86400"}]});
    let template = json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}});
    let entries = [("driver", 1), ("workers", plan.rollouts - 1)]
        .map(|(name, replicas)| json!({"name": name, "replicas": replicas, "template": template}));
    let rule = json!({"name": "workers", "action": "RestartJob", "targetReplicatedJobs": ["workers"]});
    let spec = json!({"replicatedJobs": entries, "failurePolicy": {"maxRestarts": 2, "rules": [rule]}});
    trial.cluster.create(NAMESPACE, API_VERSION, "JobSet", "load", spec).await?;
    trial.settle(plan.rollouts).await?;
    outcome.count_requests("start", &Requests(lab.audit(&controller.user)?));

    for (phase, job, label, jobs, [seconds, count]) in [
        ("recreate", "load-workers-0", LABEL_JOB_ATTEMPT, 1, [Figure::RecreateSeconds, Figure::RecreateRequests]),
        ("restart", "load-driver-0", LABEL_ATTEMPT, plan.rollouts, [Figure::RestartSeconds, Figure::RestartRequests]),
    ] {
        setup.announce(&format!("failing {job}"));
        let (before, sent) = (Reading::take(lab, Some(&controller))?, lab.audit(&controller.user)?.len());
        let took = timeout(setup.patience, trial.fail(job, label, jobs)).await.context("not every Job came back")??;
        trial.settle(plan.rollouts).await?;
        let requests = Requests(lab.audit(&controller.user)?.split_off(sent));
        outcome.set(seconds, took.as_secs_f64());
        outcome.set(count, requests.count(|entry| entry.verb != "watch"));
        outcome.count_requests(phase, &requests);
        if jobs == plan.rollouts {
            let after = Reading::take(lab, Some(&controller))?;
            outcome.set(Figure::RestartCpu, after.controller_cpu - before.controller_cpu);
            outcome.set(Figure::RestartApiCpu, after.api_cpu - before.api_cpu);
        }
    }
    outcome.set(Figure::PeakRss, peak_rss(controller.id)?);
    controller.stop(setup.patience).await
}

impl Trial<'_> {
    /// Waits until status says that every Job is ready, and all is quiet.
    async fn settle(&self, jobs: usize) -> Result<()> {
        let began = Instant::now();
        while wait_for_quiet(self.lab, Some(self.controller), QUIET, self.patience).await?.is_some() {
            let set: serin_crds::JobSet =
                self.cluster.get(&format!("/apis/{API_VERSION}/namespaces/{NAMESPACE}/jobsets/load")).await?;
            if set.status.replicated_jobs_status.iter().map(|entry| entry.ready as usize).sum::<usize>() == jobs {
                return Ok(());
            }
            ensure!(began.elapsed() < self.patience, "not every Job became ready");
        }
        anyhow::bail!("the controller never went quiet")
    }

    /// Fails a Job's pod. Returns the time from the Job's failure until there are `jobs` new ones, with `label` at 1.
    async fn fail(&self, job: &str, label: &str, jobs: usize) -> Result<Duration> {
        let api = kube::Api::<Job>::namespaced(self.cluster.0.clone(), NAMESPACE);
        let mut own = api.watch(&WatchParams::default().fields(&format!("metadata.name={job}")), "0").await?.boxed();
        let mut new = api.watch_metadata(&WatchParams::default().labels(&format!("{label}=1")), "0").await?.boxed();
        let pods = kube::Api::<Pod>::namespaced(self.cluster.0.clone(), NAMESPACE);
        for pod in pods.list_metadata(&ListParams::default().labels(&format!("job-name={job}"))).await? {
            let failed = Patch::Merge(json!({"status": {"phase": "Failed", "conditions": null}}));
            pods.patch_status(&pod.name_any(), &PatchParams::default(), &failed).await?;
        }
        let has_failed =
            |job: &Job| job.status.iter().flat_map(|it| it.conditions.iter().flatten()).any(|it| it.type_ == "Failed");
        while !matches!(own.try_next().await?.context("the watch ended")?, WatchEvent::Modified(job) if has_failed(&job))
        {
        }
        let (failed, mut names) = (Instant::now(), HashSet::new());
        while names.len() < jobs {
            if let WatchEvent::Added(job) = new.try_next().await?.context("the watch ended")? {
                names.insert(job.name_any());
            }
        }
        Ok(failed.elapsed())
    }
}
