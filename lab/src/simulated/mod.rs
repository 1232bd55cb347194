//! Stands in for the kubelets: one watch, and a small task per pod that sleeps between its changes of state.
//!
//! Pods are not bound to a Node. Controllers count them by status alone, and the API server removes an unbound pod
//! as soon as it is deleted, so an ordinary pod costs one write in its whole life.

mod behaviour;
mod pod;
mod traffic;

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::core::Request;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{WatchStreamExt, watcher as watch};
use kube::{Api, Client, Resource, ResourceExt};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use behaviour::{Behaviour, State, is_silent, tag_of};
use pod::{Lifecycle, Pod};
use traffic::Version;
pub(crate) use traffic::{Traffic, serve_metrics};

const CONCURRENT_WRITES: usize = 16;
const RETRY_DELAY: Duration = Duration::from_secs(1);

struct Nodes {
    client: Client,
    writes: Semaphore,
    traffic: Arc<Traffic>,
    start_delay: Duration,
}

/// A pod's task, with what it was started for: a change to either starts it afresh.
struct Running {
    image: String,
    grace_period: Option<i64>,
    task: AbortHandle,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(crate) async fn run(client: Client, traffic: Arc<Traffic>, start_delay: Duration) {
    // A pod that finishes leaves the watch as if deleted.
    let unfinished = watcher::Config::default().fields("status.phase!=Succeeded,status.phase!=Failed");
    let mut events = pin!(watch(Api::<Pod>::all(client.clone()), unfinished).default_backoff());
    let nodes = Arc::new(Nodes { client, writes: Semaphore::new(CONCURRENT_WRITES), traffic, start_delay });
    let mut running = HashMap::new();
    let mut relisted = HashSet::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(pod)) => nodes.observe(pod, &mut running),
            Ok(Event::Delete(pod)) => drop(running.remove(&pod.metadata.uid)),
            Ok(Event::Init) => relisted.clear(),
            Ok(Event::InitApply(pod)) => {
                relisted.insert(pod.uid());
                nodes.observe(pod, &mut running);
            }
            Ok(Event::InitDone) => running.retain(|uid, _| relisted.remove(uid)),
            Err(error) => tracing::debug!(%error, "the lab's pod watch will be retried"),
        }
    }
}

impl Nodes {
    fn observe(self: &Arc<Self>, pod: Pod, running: &mut HashMap<Option<String>, Running>) {
        let grace_period = pod.metadata.deletion_grace_period_seconds;
        let known = running.get(&pod.metadata.uid);
        if known.is_some_and(|known| known.image == pod.image() && known.grace_period == grace_period)
            || !pod.spec.scheduling_gates.is_empty()
        {
            return;
        }
        let (uid, image, restarted) = (pod.uid(), pod.image().to_owned(), known.is_some());
        let nodes = self.clone();
        let task = tokio::spawn(async move {
            let outcome = match grace_period {
                None => nodes.live(&pod, restarted).await,
                Some(seconds) => nodes.terminate(&pod, seconds).await,
            };
            if let Err(error) = outcome {
                tracing::warn!(pod = pod.name_any(), "the lab cannot run a pod: {error:#}");
            }
        });
        running.insert(uid, Running { image, grace_period, task: task.abort_handle() });
    }

    async fn live(&self, pod: &Pod, restarted: bool) -> Result<()> {
        let tag = tag_of(pod.image());
        let behaviour = Behaviour::from_tag(tag, self.start_delay);
        let has_series = !pod.runs_once() && !is_silent(tag);
        let mut server = has_series.then(|| self.traffic.join(Version::of(pod, tag), &behaviour));
        let mut lifecycle = Lifecycle::new(State::Pending, behaviour.oom_interval.is_some());
        if restarted {
            self.write_status(pod, &Lifecycle::new(State::Unready, false)).await?;
        }
        // A pod that was running before the nodes started has its first status already.
        let mut is_written = pod.is_running() && !restarted;
        while let Some((wait, next)) = behaviour.next(lifecycle.state, pod.runs_once(), lifecycle.exit_count) {
            tokio::time::sleep(wait).await;
            lifecycle.set_state(next);
            if let Some(server) = &mut server {
                server.set_ready(next == State::Ready);
            }
            if !std::mem::take(&mut is_written) {
                self.write_status(pod, &lifecycle).await?;
            }
        }
        // It serves until the task is aborted.
        std::future::pending().await
    }

    async fn terminate(self: &Arc<Self>, pod: &Pod, grace_period: i64) -> Result<()> {
        if grace_period > 0 {
            // Only a pod that names a node gets a grace period, which its kubelet must end.
            let uid = Preconditions { uid: pod.uid(), resource_version: None };
            let params = DeleteParams::default().grace_period(0).preconditions(uid);
            let (nodes, request) = (self.clone(), requests_for(pod).delete(&pod.name_any(), &params)?);
            // The API server first stores the new grace period, which aborts this task. Were the request dropped
            // with it, the pod would stay.
            tokio::spawn(async move { nodes.send(request).await }).await??;
        } else if !pod.finalizers().is_empty() {
            // A Job may hold its pod until it has stopped.
            self.write_status(pod, &Lifecycle::new(State::Failed, false)).await?;
        }
        Ok(())
    }

    async fn write_status(&self, pod: &Pod, lifecycle: &Lifecycle) -> Result<()> {
        let request = {
            let patch = Patch::Strategic(pod.status_patch(lifecycle));
            let params = PatchParams { field_manager: Some("kubelet".into()), ..PatchParams::default() };
            requests_for(pod).patch_subresource("status", &pod.name_any(), &params, &patch)?
        };
        // Boxed, so that a settled pod's task does not keep room for a request.
        Box::pin(self.send(request)).await
    }

    /// Retries until the write is made, refused or moot. The reply is not decoded.
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<()> {
        let _permit = self.writes.acquire().await?;
        loop {
            match self.client.request_text(request.clone()).await {
                Ok(_) => return Ok(()),
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(()),
                Err(kube::Error::Api(status)) if status.code < 500 && status.code != 429 => return Err(status.into()),
                Err(error) => tracing::debug!(%error, "a write to a pod will be retried"),
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}

fn requests_for(pod: &Pod) -> Request {
    Request::new(Pod::url_path(&(), pod.metadata.namespace.as_deref()))
}
