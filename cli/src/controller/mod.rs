//! `serin controller`: flags, ports and signals around the controller.

mod argo_flags;
mod election;
mod profiling;
pub mod providers;
pub mod scope;

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use axum::Router;
use clap::{Args, value_parser};
use futures::FutureExt;
use serin_controller::{
    Clock, Controller, Environment, KubeApi, NotificationOptions, Options, Ownership, Scope, SoleOwner, SystemClock,
};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::argo_flags::ArgoFlags;
use self::election::ElectionArgs;
use self::profiling::ProfilingArgs;
use self::providers::ProviderArgs;
use self::scope::ScopeArgs;
use crate::api::Cluster;
use crate::{flags, serving};

const SERVICE_ACCOUNT_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";
const ARGO_NAMESPACE: &str = "argo-rollouts";
const JOB_KUBECONFIG: &str = "ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG";

/// The API server is the limit long before this many threads are busy, and each costs memory.
const MAX_DEFAULT_WORKERS: usize = 4;
/// Judging measurements takes a few of these threads, which leaves the rest for slow DNS look-ups.
const MAX_BLOCKING_THREADS: usize = 16;

#[derive(Args)]
pub struct RouterArgs {
    /// The API group of TraefikServices, where the cluster serves both [default: traefik.io]
    #[arg(long, value_name = "GROUP")]
    traefik_api_group: Option<String>,
}

impl RouterArgs {
    pub fn connect(&self, config: kube::Config) -> Result<KubeApi> {
        let api = KubeApi::connect(config).context("cannot use the kubeconfig")?;
        Ok(api.preferring_group(self.traefik_api_group.as_deref()))
    }
}

/// Where the settings of notifications are.
#[derive(Args)]
pub struct NotificationArgs {
    /// Where the ConfigMap and Secret of notifications are [default: the controller's namespace]
    #[arg(long, value_name = "NAME")]
    notification_namespace: Option<String>,
    /// Also honour a ConfigMap and Secret of notifications in each Rollout's own namespace
    #[arg(long)]
    self_service_notification_enabled: bool,
}

impl NotificationArgs {
    /// `home` is the controller's own namespace.
    pub fn options(self, home: String) -> NotificationOptions {
        let namespace = flags::given(&self.notification_namespace).unwrap_or(home);
        NotificationOptions { namespace, self_service: self.self_service_notification_enabled }
    }
}

#[derive(Args)]
pub struct ControllerArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Write nothing, and report where Serin would act differently from the controller that is running
    #[arg(long)]
    shadow: bool,
    /// How long that controller has to do as Serin would; more is allowed while it is slow
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = flags::duration)]
    shadow_patience: Duration,
    /// Where analyses run their Jobs [default: each in its own namespace]
    #[arg(long, value_name = "NAME", env = "ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE")]
    job_namespace: Option<String>,
    /// Requests a second to the API server
    #[arg(long = "qps", value_name = "NUMBER", default_value = "40", value_parser = request_period)]
    request_period: Duration,
    /// Requests that may be sent at once after a quiet time
    #[arg(long, value_name = "NUMBER", default_value = "80")]
    burst: NonZeroU32,
    /// The port of /metrics; 0 picks a free one
    #[arg(long = "metricsPort", alias = "metricsport", value_name = "PORT", default_value_t = 8090)]
    metrics_port: u16,
    /// Leave out of /metrics every series that names a Rollout, AnalysisRun or template
    #[arg(long)]
    drop_object_metrics: bool,
    /// The port of /healthz and /readyz; 0 picks a free one
    #[arg(long = "healthzPort", value_name = "PORT", default_value_t = 8080)]
    healthz_port: u16,
    /// The address that both ports listen on
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::UNSPECIFIED.into())]
    bind_address: IpAddr,
    #[command(flatten)]
    providers: ProviderArgs,
    #[command(flatten)]
    notifications: NotificationArgs,
    #[command(flatten)]
    routers: RouterArgs,
    /// Count a weight on an ALB, and remove old pods, only once AWS reports the weight and the new targets
    #[cfg(feature = "aws")]
    #[arg(long, alias = "alb-verify-weight")]
    aws_verify_target_group: bool,
    /// The tag of a target group that names its Ingress and Service [default: ingress.k8s.aws/resource]
    #[cfg(feature = "aws")]
    #[arg(long, value_name = "KEY")]
    alb_tag_key_resource_id: Option<String>,
    #[command(flatten)]
    argo_flags: ArgoFlags,
    #[command(flatten)]
    election: ElectionArgs,
    /// Threads that do the controller's work [default: half the CPU limit, from 1 to 4]
    #[arg(long, value_name = "NUMBER", value_parser = value_parser!(u16).range(1..=256))]
    worker_threads: Option<u16>,
    #[command(flatten)]
    profiling: ProfilingArgs,
}

impl ControllerArgs {
    pub fn run(self, cluster: &Cluster) -> Result<()> {
        let _profiler = self.profiling.start()?;
        let lease_runtime = election::build_lease_runtime()?;
        runtime(self.worker_threads)?.block_on(self.control(cluster, lease_runtime.handle()))
    }

    async fn control(self, cluster: &Cluster, lease_runtime: &Handle) -> Result<()> {
        let (stop, signal) = (CancellationToken::new(), serving::stop_signal()?);
        let guard = stop.clone().drop_guard();
        tokio::spawn(signal.map(|_| drop(guard)));
        let config = cluster.config()?;
        let server = config.cluster_url.to_string();
        let job_namespace = flags::given(&self.job_namespace);
        let has_rollouts = self.scope.controllers.has_rollouts();
        let pod_namespace = own_namespace(&std::env::var("POD_NAMESPACE").ok());
        let notifications = self.notifications.options(pod_namespace.clone());
        let reserved_secrets = self.providers.list_reserved_secrets(&pod_namespace, &notifications.namespace);
        let scope = Scope { job_namespace, reserved_secrets, ..self.scope.scope(&config)? };
        ensure!(
            !self.shadow || (scope.scaling.is_none() && scope.job_sets.is_none()),
            "--shadow does not cover scaling or jobset; remove them from --controllers"
        );
        ensure!(
            std::env::var_os(JOB_KUBECONFIG).is_none_or(|value| value.is_empty() || value == "in-cluster"),
            "{JOB_KUBECONFIG} is set, and Serin runs Jobs only in its own cluster; unset it"
        );
        self.argo_flags.log();
        if scope.namespace.is_none() && cluster.namespace.is_some() {
            tracing::warn!("--namespace has no effect without --namespaced; every namespace is served");
        }
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            server,
            namespace = scope.namespace,
            instance_id = scope.instance_id,
            "Starting"
        );
        // If one fails or panics the process exits, so that it is restarted.
        let mut tasks = JoinSet::new();
        let measurer = self.providers.options(&mut tasks)?;
        let clock = Arc::new(SystemClock::default());
        let uptime = clock.clone();
        // A shadow has no right to a Lease, and no use for one.
        let election = (!self.shadow)
            .then(|| self.election.election(&config, &scope, Arc::new(move || uptime.uptime()), lease_runtime));
        let election = election.transpose()?.flatten();
        let ownership: Arc<dyn Ownership> = match &election {
            Some(election) => election.tenure(),
            None => Arc::new(SoleOwner),
        };
        let api = self.routers.connect(config)?;
        let environment = Environment { api: Arc::new(api.clone()), clock, ownership, providers: None };
        let options = Options {
            scope,
            request_period: self.request_period,
            burst: self.burst,
            measurer,
            object_metrics: !self.drop_object_metrics,
        };
        let controller = match self.shadow {
            true => Controller::shadow(options, environment, self.shadow_patience)?,
            false if has_rollouts => Controller::new(options, environment)?,
            false => Controller::new(options, environment)?.only_for_runs(),
        };
        let controller = controller.notifying(api, notifications);
        #[cfg(feature = "aws")]
        if self.aws_verify_target_group {
            controller.verify_load_balancers(Arc::new(serin_aws::Elb::new(self.alb_tag_key_resource_id)));
        }

        let probe = controller.probe();
        serve(&mut tasks, probe.metrics_routes(), self.bind_address, self.metrics_port, "--metricsPort").await?;
        serve(&mut tasks, probe.health_routes(), self.bind_address, self.healthz_port, "--healthzPort").await?;
        if let Some(election) = election {
            let task = election::start_election(election, lease_runtime).await?;
            tasks.spawn(async { task.await.context("leader election failed") });
        }
        let failure = async {
            while let Some(outcome) = tasks.join_next().await {
                outcome.context("a background task panicked, which is a bug in Serin")??;
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = controller.run(stop) => outcome?,
            outcome = failure => return outcome,
        }
        tracing::info!("Stopped");
        Ok(())
    }
}

async fn serve(tasks: &mut JoinSet<Result<()>>, routes: Router, address: IpAddr, port: u16, flag: &str) -> Result<()> {
    let listener = serving::listen(address, port, flag).await?;
    tracing::info!("Listening on {} ({flag})", listener.local_addr()?);
    tasks.spawn(async { Ok(axum::serve(listener, routes).await?) });
    Ok(())
}

fn request_period(qps: &str) -> Result<Duration, &'static str> {
    let qps = qps.parse::<f64>().ok().filter(|qps| (0.01..=1e6).contains(qps));
    qps.map(|qps| Duration::from_secs_f64(qps.recip())).ok_or("must be a number from 0.01 to 1000000")
}

fn runtime(workers: Option<u16>) -> std::io::Result<Runtime> {
    // `available_parallelism` honours the cgroup's CPU limit. Half of it is left for evaluating conditions,
    // and a single worker is the cheapest, since no task then crosses threads.
    let by_cpu_limit = || available_parallelism().map_or(1, |cpus| (cpus.get() / 2).clamp(1, MAX_DEFAULT_WORKERS));
    let workers = workers.map_or_else(by_cpu_limit, usize::from);
    tracing::info!("Worker threads: {workers}");
    let mut builder = if workers == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder
        .worker_threads(workers)
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .thread_name("worker")
        .enable_all()
        .build()
}

/// Unless one is `given`, it is found as Argo Rollouts finds it, or the two would not see each other's Leases.
fn own_namespace(given: &Option<String>) -> String {
    let found = flags::given(given).or_else(|| std::fs::read_to_string(SERVICE_ACCOUNT_NAMESPACE).ok());
    found.as_deref().unwrap_or(ARGO_NAMESPACE).trim().into()
}
