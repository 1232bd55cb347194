//! HTTP to addresses that tenants choose, within what the [`guard`](crate::guard) allows.

mod clients;
mod endpoint;
mod headers;
mod lookups;
mod oauth2;
mod outbound;
mod reply;
mod sigv4;
mod tls;

use std::error::Error;
use std::sync::Arc;

use jiff::Timestamp;
use url::Url;

use self::clients::Clients;
pub(crate) use self::endpoint::{Endpoint, Request};
pub use self::lookups::resolve_name;
pub use self::outbound::{Outbound, Unsent};
pub use self::reply::{Reply, read_up_to, retry_after};
pub(crate) use self::sigv4::check_sigv4;
pub use self::sigv4::{Aws, AwsIdentity, RestrictedAws, check_region};
pub use self::tls::Tls;
use crate::guard::Destinations;

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// What all [`Endpoint`]s share.
pub(crate) struct Transport {
    clients: Clients,
    /// See [`Destinations::for_arbitrary_requests`].
    arbitrary_clients: Clients,
    tokens: oauth2::Tokens,
    aws: Option<Arc<dyn Aws>>,
    clock: Clock,
}

impl Transport {
    pub(crate) fn new(destinations: Destinations, aws: Option<Arc<dyn Aws>>, clock: Clock) -> Self {
        let arbitrary_clients = Clients::new(destinations.for_arbitrary_requests());
        Self { clients: Clients::new(destinations), arbitrary_clients, tokens: oauth2::Tokens::default(), aws, clock }
    }

    pub(crate) fn now(&self) -> Timestamp {
        (self.clock)()
    }

    pub(crate) fn aws(&self) -> Result<&dyn Aws, &'static str> {
        self.aws.as_deref().ok_or("this build of Serin cannot call AWS: build it with the feature aws")
    }
}

pub fn http_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Why a request failed, without its URL, which may hold credentials and the whole query.
pub(crate) fn describe(error: &reqwest::Error) -> String {
    error.source().map_or_else(|| "the request failed".to_owned(), causes)
}

fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
