//! The client of KEDA's gRPC protocol for external scalers.

use std::collections::BTreeMap;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic::transport::Channel;
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use super::Subject;
use super::connections::root_cause;
use crate::trigger::{External, Metric, Reading};

const MOST_METRICS: usize = 16;
const LARGEST_REPLY: usize = 256 << 10;
const LONGEST_NAME: usize = 128;

#[derive(Clone, Message)]
struct Reference {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    namespace: String,
    #[prost(btree_map = "string, string", tag = 3)]
    metadata: BTreeMap<String, String>,
}

#[derive(Message)]
struct MetricsRequest {
    #[prost(message, required, tag = 1)]
    reference: Reference,
    #[prost(string, tag = 2)]
    metric: String,
}

#[derive(Message)]
struct Activity {
    #[prost(bool, tag = 1)]
    is_active: bool,
}

/// Targets or values: the two replies number their fields alike.
#[derive(Message)]
struct Amounts {
    #[prost(message, repeated, tag = 1)]
    amounts: Vec<Amount>,
}

#[derive(Message)]
struct Amount {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, tag = 2)]
    whole: i64,
    #[prost(double, tag = 3)]
    exact: f64,
}

impl Amount {
    fn number(&self) -> f64 {
        if self.exact > 0.0 { self.exact } else { self.whole as f64 }
    }
}

fn reference(subject: Subject, scaler: &External) -> Reference {
    Reference { name: subject.name.into(), namespace: subject.namespace.into(), metadata: scaler.metadata.clone() }
}

fn describe(status: &Status) -> String {
    let cause = std::error::Error::source(status).map_or_else(|| status.message().to_owned(), root_cause);
    format!("{:?}: {cause}", status.code())
}

async fn ready(channel: Channel) -> Result<Grpc<Channel>, Status> {
    let mut client = Grpc::new(channel).max_decoding_message_size(LARGEST_REPLY);
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    Ok(client)
}

async fn call<Q, A>(channel: &Channel, scaler: &External, path: &'static str, request: Q) -> Result<A, String>
where
    Q: Message + 'static,
    A: Message + Default + 'static,
{
    let (path_and_query, codec) = (PathAndQuery::from_static(path), ProstCodec::default());
    let exchange = async { ready(channel.clone()).await?.unary(Request::new(request), path_and_query, codec).await };
    let problem = match tokio::time::timeout(scaler.timeout, exchange).await {
        Ok(Ok(reply)) => return Ok(reply.into_inner()),
        Ok(Err(status)) => describe(&status),
        Err(_) => format!("no answer within the timeout of {:?}", scaler.timeout),
    };
    Err(format!("{} at {} failed: {problem}", path.rsplit('/').next().unwrap_or(path), scaler.address))
}

pub async fn read(channel: Channel, subject: Subject<'_>, scaler: &External) -> Result<Reading, String> {
    let reference = reference(subject, scaler);
    let targets: Amounts =
        call(&channel, scaler, "/externalscaler.ExternalScaler/GetMetricSpec", reference.clone()).await?;
    if !(1..=MOST_METRICS).contains(&targets.amounts.len()) {
        return Err(format!("GetMetricSpec gave {} metrics: it must give from 1 to 16", targets.amounts.len()));
    }
    let mut metrics = Vec::new();
    for target in targets.amounts {
        if !(target.number() > 0.0 && target.number().is_finite()) {
            return Err("GetMetricSpec gave a metric no target: it must be above 0".into());
        }
        let request = MetricsRequest { reference: reference.clone(), metric: target.name.clone() };
        let values: Amounts = call(&channel, scaler, "/externalscaler.ExternalScaler/GetMetrics", request).await?;
        let name = &target.name[..target.name.floor_char_boundary(LONGEST_NAME)];
        metrics.push(Metric::new(name, values.amounts.iter().map(Amount::number).sum(), target.number()));
    }
    let Activity { is_active } = call(&channel, scaler, "/externalscaler.ExternalScaler/IsActive", reference).await?;
    Ok(Reading::Metrics { metrics, is_active })
}

pub async fn pushes(
    channel: Channel,
    subject: Subject<'_>,
    scaler: &External,
) -> Result<BoxStream<'static, Result<bool, String>>, String> {
    let path = PathAndQuery::from_static("/externalscaler.ExternalScaler/StreamIsActive");
    let request = Request::new(reference(subject, scaler));
    // No deadline: a server may send nothing, not even headers, until it has something to say.
    let opened = async { ready(channel).await?.server_streaming(request, path, ProstCodec::default()).await };
    let stream = opened.await.map_err(|status| describe(&status))?.into_inner();
    Ok(stream.map_ok(|Activity { is_active }| is_active).map_err(|status| describe(&status)).boxed())
}
