//! Connections for others than providers, under the same guard.

use std::net::SocketAddr;

use reqwest::header::HOST;
use reqwest::{Client, Request, Response};
use url::{Host, Url};

use super::clients::Clients;
use super::{Tls, describe};
use crate::guard::Destinations;

pub struct Outbound(Clients);

/// Neither text has the URL's path or query.
#[derive(Debug)]
pub enum Unsent {
    /// Trying again would change nothing.
    Refused(String),
    Failed(String),
}

impl Outbound {
    pub fn new(destinations: Destinations) -> Self {
        Self(Clients::new(destinations))
    }

    /// Redirects are followed as far as they are allowed. The caller bounds the time and the reply.
    pub async fn send(&self, request: Request, is_insecure: bool) -> Result<Response, Unsent> {
        let (url, destinations) = (request.url(), self.0.destinations());
        destinations.reach(url).map_err(Unsent::Refused)?;
        for host in request.headers().get_all(HOST) {
            destinations.check_host_header(url, host.to_str().unwrap_or_default()).map_err(Unsent::Refused)?;
        }
        let tls = Tls { insecure: is_insecure, ..Tls::default() };
        let client: Client = self.0.get(url, &tls, true).await.map_err(Unsent::Failed)?;
        client.execute(request).await.map_err(|error| match error.is_redirect() {
            true => Unsent::Refused(describe(&error)),
            false => Unsent::Failed(describe(&error)),
        })
    }

    /// For other protocols: the addresses of a host that may be used. Connect to these, and not to the name.
    pub async fn addresses(&self, host: &Host, port: u16) -> Result<Vec<SocketAddr>, Unsent> {
        let url = Url::parse(&format!("http://{host}:{port}")).map_err(|error| Unsent::Refused(error.to_string()))?;
        let reach = self.0.destinations().reach(&url).map_err(Unsent::Refused)?;
        match host {
            Host::Ipv4(address) => Ok(vec![(*address, port).into()]),
            Host::Ipv6(address) => Ok(vec![(*address, port).into()]),
            Host::Domain(name) => match reach.resolve(name).await {
                Ok(found) => Ok(found.into_iter().map(|address| SocketAddr::new(address.ip(), port)).collect()),
                Err(error) => Err(Unsent::Failed(error.to_string())),
            },
        }
    }
}
