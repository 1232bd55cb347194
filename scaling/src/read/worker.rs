//! Our side of the drain handshake.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Method;
use reqwest::redirect::Policy;
use serin_analysis::net::read_up_to;

use super::Subject;
use crate::drain::{Verb, Word};

pub const TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_REPLY: usize = 64;

#[derive(Default)]
pub struct Client(OnceLock<Option<reqwest::Client>>);

impl Client {
    /// Errors repeat nothing of a reply, and are the same each time, since they are stored on the pod.
    pub async fn ask(&self, pod: Subject<'_>, address: SocketAddr, verb: Verb, order: u64) -> Result<Word, String> {
        // A pod's address is soon another's, so no connection is kept.
        let builder = || reqwest::Client::builder().no_proxy().redirect(Policy::none()).pool_max_idle_per_host(0);
        let client = self.0.get_or_init(|| builder().tls_certs_only([]).timeout(TIMEOUT).build().ok());
        let method = match verb {
            Verb::Peek => Method::GET,
            Verb::Drain => Method::PUT,
            Verb::Resume => Method::DELETE,
        };
        let request =
            client.as_ref().ok_or("cannot set up an HTTP client")?.request(method, format!("http://{address}/drain"));
        let request = request.query(&[("namespace", pod.namespace), ("pod", pod.name), ("order", &order.to_string())]);
        let unreachable = |_| format!("it does not answer on port {}", address.port());
        let mut response = request.send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(format!("it answers /drain with {}", response.status()));
        }
        let mut body = Vec::new();
        read_up_to(LONGEST_REPLY, &mut response, &mut body).await.map_err(unreachable)?;
        String::from_utf8_lossy(&body)
            .trim()
            .parse()
            .map_err(|_| "it answers /drain with other than idle, busy or drained".into())
    }
}
