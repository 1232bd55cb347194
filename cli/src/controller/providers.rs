//! The controller's flags about metric providers, and the file of credentials that one of them names.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use futures::FutureExt;
use serin_analysis::MeasurerOptions;
use serin_analysis::guard::{Credentials, Destination, Destinations, OwnPod};
use serin_analysis::net::{Aws, RestrictedAws, http_url};
use serin_analysis::no_data::NoData;
use serin_controller::ObjectRef;
use tokio::task::JoinSet;

use super::own_namespace;
use crate::api::Kind;
use crate::{flags, manifests};

/// A kubelet takes up to a minute to update a mounted Secret.
const RELOAD_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct ProviderArgs {
    /// Where a Prometheus metric with no address is sent
    #[arg(long, value_name = "URL", env = "ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", hide_env_values = true)]
    prometheus_address: Option<String>,
    /// Queries in flight to one provider address
    #[arg(long, value_name = "NUMBER", default_value = "32")]
    provider_concurrency: NonZeroUsize,
    /// Queries a second to one provider address
    #[arg(long, value_name = "NUMBER", default_value = "500")]
    provider_qps: NonZeroU32,
    /// What an empty, NaN or partial result is, unless its metric says: wait, pause, fail, pass or conditions [default: the conditions decide, but wait if they would pass without testing for it]
    #[arg(long, value_name = "POLICY", value_parser = no_data)]
    no_data: Option<NoData>,
    /// How long the policy wait does so, before the measurement is Inconclusive
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = flags::duration)]
    no_data_patience: Duration,
    /// Let providers, triggers and tenants' notifications reach only these: NAME, *.SUFFIX, IP or CIDR, with an optional :PORT [default: all]
    #[arg(long, value_name = "DESTINATIONS", value_delimiter = ',')]
    allow_destination: Vec<Destination>,
    /// Let web metrics, metrics-api triggers, OAuth 2 token requests and tenants' notifications reach the controller's own pod
    #[arg(long, env = "SERIN_ALLOW_LOOPBACK")]
    allow_loopback: bool,
    /// The AWS profiles and role ARNs that a metric's sigv4 may name; a final * matches any suffix [default: none]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    allow_aws_identity: Vec<String>,
    /// The Secret in the pod's namespace that --provider-credentials is mounted from; no argument or trigger may read it
    #[arg(long, value_name = "NAME")]
    provider_credentials_secret: Option<String>,
    /// A YAML file of credentials, each of which is sent only to its own URL; it is read again when it changes
    #[arg(long, value_name = "FILE")]
    provider_credentials: Option<PathBuf>,
    /// Where the Secrets of Datadog, New Relic and InfluxDB are [default: the pod's namespace]
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE")]
    provider_secrets_namespace: Option<String>,
}

pub fn no_data(text: &str) -> Result<NoData, &'static str> {
    text.parse().map_err(|_| "must be wait, pause, fail, pass or conditions")
}

/// With the AWS credentials of this process, if it has been built to use any.
pub fn usual_options() -> MeasurerOptions {
    MeasurerOptions {
        #[cfg(feature = "aws")]
        aws: Some(Arc::new(serin_aws::Signer::default())),
        ..MeasurerOptions::default()
    }
}

impl ProviderArgs {
    /// The Secrets that only the controller itself may read.
    pub fn list_reserved_secrets(&self, pod_namespace: &str, notification_namespace: &str) -> Vec<ObjectRef> {
        let mut secrets = vec![ObjectRef::new(Kind::Secret, notification_namespace, serin_notifications::SECRET)];
        if let Some(name) = &self.provider_credentials_secret {
            secrets.push(ObjectRef::new(Kind::Secret, pod_namespace, name));
        }
        secrets
    }

    /// Adds to `tasks` one that reloads the file of credentials.
    pub fn options(self, tasks: &mut JoinSet<Result<()>>) -> Result<MeasurerOptions> {
        let credentials = Credentials::default();
        if let Some(file) = self.provider_credentials {
            load(&file, &credentials)?;
            tasks.spawn(follow(file, credentials.clone()).map(Ok));
        }
        let default_address = flags::given(&self.prometheus_address);
        // Argo Rollouts starts with any address, and a swapped image must start too.
        if default_address.as_deref().is_some_and(|address| http_url(address).is_none()) {
            tracing::error!(
                "--prometheus-address is not a URL, so metrics that name no address will fail: give a scheme and \
                 host, as in http://prometheus:9090"
            );
        }
        let protected_pod = if self.allow_loopback {
            None
        } else {
            Some(OwnPod::detect().context("cannot list the network interfaces; --allow-loopback skips that")?)
        };
        let restrict = |inner| Arc::new(RestrictedAws { inner, allowed: self.allow_aws_identity }) as Arc<dyn Aws>;
        Ok(MeasurerOptions {
            aws: usual_options().aws.map(restrict),
            default_address,
            concurrency_per_address: self.provider_concurrency.get(),
            queries_per_second_per_address: self.provider_qps.get(),
            no_data: self.no_data,
            no_data_patience: self.no_data_patience,
            destinations: Destinations::from_iter(self.allow_destination).with_protected_pod(protected_pod),
            credentials,
            profile_namespace: own_namespace(&self.provider_secrets_namespace),
        })
    }
}

fn load(file: &Path, credentials: &Credentials) -> Result<()> {
    let entries = manifests::objects(file).context("--provider-credentials")?.into();
    credentials
        .replace(&entries)
        .map_err(|problem| anyhow!("--provider-credentials: {}: entry {problem}", file.display()))
}

async fn follow(file: PathBuf, credentials: Credentials) {
    let mut told = None;
    loop {
        tokio::time::sleep(RELOAD_INTERVAL).await;
        let problem = load(&file, &credentials).err().map(|error| format!("{error:#}"));
        if let Some(problem) = problem.as_ref().filter(|_| problem != told) {
            tracing::error!("{problem}; the credentials stay as they were");
        }
        told = problem;
    }
}
