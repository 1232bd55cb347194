//! A scaler that speaks KEDA's gRPC protocol, written from its message definitions. It reports one queue.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::mpsc;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::background::Background;

#[derive(Clone, Message)]
struct ScaledObjectRef {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    namespace: String,
    #[prost(btree_map = "string, string", tag = 3)]
    scaler_metadata: BTreeMap<String, String>,
}

#[derive(Message)]
struct IsActiveResponse {
    #[prost(bool, tag = 1)]
    result: bool,
}

#[derive(Message)]
struct GetMetricSpecResponse {
    #[prost(message, repeated, tag = 1)]
    metric_specs: Vec<MetricSpec>,
}

#[derive(Message)]
struct MetricSpec {
    #[prost(string, tag = 1)]
    metric_name: String,
    #[prost(int64, tag = 2)]
    target_size: i64,
}

#[derive(Message)]
struct GetMetricsRequest {
    #[prost(string, tag = 2)]
    metric_name: String,
}

#[derive(Message)]
struct GetMetricsResponse {
    #[prost(message, repeated, tag = 1)]
    metric_values: Vec<MetricValue>,
}

#[derive(Message)]
struct MetricValue {
    #[prost(double, tag = 3)]
    metric_value_float: f64,
}

#[derive(Default)]
struct State {
    queue: f64,
    metadata: BTreeMap<String, String>,
    streams: Vec<mpsc::UnboundedSender<bool>>,
}

/// Its one metric is `queue`, with a target of 1. It stops when dropped.
pub struct ExternalScaler {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    _background: Background,
}

impl ExternalScaler {
    pub fn start() -> Result<Self> {
        Self::serve(None)
    }

    /// With a certificate and its key, it asks clients for one that `authority` has signed. All are in PEM.
    pub fn start_with_tls(certificate: &str, key: &str, authority: &str) -> Result<Self> {
        let config = ServerTlsConfig::new().identity(Identity::from_pem(certificate, key));
        Self::serve(Some(config.client_ca_root(Certificate::from_pem(authority))))
    }

    fn serve(tls: Option<ServerTlsConfig>) -> Result<Self> {
        crate::pki::install_tls_provider();
        let (background, state) = (Background::new()?, Arc::<Mutex<State>>::default());
        let incoming = background.run(async { Ok(TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?) })?;
        let (address, shared) = (incoming.local_addr()?, state.clone());
        let server = tls.into_iter().try_fold(Server::builder(), Server::tls_config)?;
        let service = service_fn(move |request| answer(shared.clone(), request));
        background.spawn(async { drop(server.serve_with_incoming(service, incoming.with_nodelay(Some(true))).await) });
        Ok(Self { address, state, _background: background })
    }

    pub fn set_queue(&self, length: f64) {
        self.state.lock().queue = length;
    }

    /// Tells every open stream that there is work.
    pub fn push(&self) {
        self.state.lock().streams.retain(|stream| stream.send(true).is_ok());
    }

    pub fn open_streams(&self) -> usize {
        self.state.lock().streams.iter().filter(|stream| !stream.is_closed()).count()
    }

    /// What the last `GetMetricSpec` came with, and its `name` and `namespace`.
    pub fn metadata(&self) -> BTreeMap<String, String> {
        self.state.lock().metadata.clone()
    }
}

async fn unary<Q, A>(request: http::Request<Body>, reply: impl Fn(Q) -> Result<A, Status>) -> http::Response<Body>
where
    Q: Message + Default + 'static,
    A: Message + 'static,
{
    let service = service_fn(|request: Request<Q>| std::future::ready(reply(request.into_inner()).map(Response::new)));
    Grpc::new(ProstCodec::default()).unary(service, request).await
}

async fn answer(state: Arc<Mutex<State>>, request: http::Request<Body>) -> Result<http::Response<Body>, Infallible> {
    let queue = state.lock().queue;
    Ok(match request.uri().path().strip_prefix("/externalscaler.ExternalScaler/") {
        Some("IsActive") => unary(request, |_: ScaledObjectRef| Ok(IsActiveResponse { result: queue > 0.0 })).await,
        Some("GetMetricSpec") => {
            let reply = |ScaledObjectRef { name, namespace, mut scaler_metadata }| {
                scaler_metadata.extend([("name".into(), name), ("namespace".into(), namespace)]);
                state.lock().metadata = scaler_metadata;
                Ok(GetMetricSpecResponse {
                    metric_specs: vec![MetricSpec { metric_name: "queue".into(), target_size: 1 }],
                })
            };
            unary(request, reply).await
        }
        Some("GetMetrics") => {
            let reply = |GetMetricsRequest { metric_name }| match metric_name.as_str() {
                "queue" => Ok(GetMetricsResponse { metric_values: vec![MetricValue { metric_value_float: queue }] }),
                _ => Err(Status::not_found(metric_name)),
            };
            unary(request, reply).await
        }
        Some("StreamIsActive") => {
            let open = service_fn(|_: Request<ScaledObjectRef>| {
                let (sender, mut receiver) = mpsc::unbounded_channel();
                state.lock().streams.push(sender);
                let pushes = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
                std::future::ready(Ok(Response::new(pushes.map(|result| Ok(IsActiveResponse { result })))))
            });
            Grpc::new(ProstCodec::default()).server_streaming(open, request).await
        }
        _ => Status::unimplemented("").into_http(),
    })
}
