//! An executor that watches Services, a required kind, and Ingresses, an optional one.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::server::Server;
use crate::index::Scope;
use crate::runtime::clock::Clock;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::{events, watch};
use crate::{Environment, KubeApi, Options, Probe, SoleOwner};

/// Follows tokio's paused clock.
struct TokioClock(Instant);

impl Clock for TokioClock {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + self.uptime()
    }

    fn uptime(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        sleep(duration).boxed()
    }
}

pub struct Fixture {
    pub server: Server,
    pub executor: Arc<Executor>,
}

impl Fixture {
    /// With the Service and the Ingress `web`, and both watches established unless `server` has faults.
    pub async fn start(server: Server) -> Self {
        for plural in ["services", "ingresses"] {
            server.merge_object(plural, "web", &json!({}));
        }
        let environment = Environment {
            api: Arc::new(KubeApi::new(server.connect())),
            clock: Arc::new(TokioClock(Instant::now())),
            ownership: Arc::new(SoleOwner),
            providers: None,
        };
        let options = Options {
            scope: Scope::default(),
            request_period: Duration::from_millis(25),
            burst: NonZeroU32::new(80).unwrap(),
            measurer: Default::default(),
            object_metrics: false,
        };
        let (executor, lanes) = Executor::new(environment, &options).unwrap();
        let executor = Arc::new(executor);
        executor.index.want(Kind::Ingress);
        executor.readiness.set_running(true);
        let fixture = Self { server, executor: executor.clone() };
        tokio::spawn(async move {
            let deliveries = lanes.into_iter().map(|lane| events::deliver(&executor, lane, CancellationToken::new()));
            tokio::join!(
                watch::follow(&executor, Kind::Service, oneshot::channel().0),
                watch::follow_optional_kinds(&executor),
                futures::future::join_all(deliveries),
            )
        });
        wait_seconds(3).await;
        fixture
    }

    pub fn is_cached(&self, kind: Kind, name: &str) -> bool {
        self.executor.index.uid_of(&build_key(kind, name)).is_some()
    }

    /// The status code and body of `/readyz`.
    pub async fn get_readiness(&self) -> (u16, String) {
        let request = http::Request::get("/readyz").body(Body::empty()).unwrap();
        let response = Probe { executor: self.executor.clone() }.health_routes().oneshot(request).await.unwrap();
        let code = response.status().as_u16();
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (code, String::from_utf8(body.into()).unwrap())
    }
}

pub fn build_key(kind: Kind, name: &str) -> ObjectRef {
    ObjectRef::new(kind, "shop", name)
}

pub async fn wait_seconds(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}
