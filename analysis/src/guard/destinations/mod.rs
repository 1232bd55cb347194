//! The addresses that a tenant may have us connect to.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use url::{Host, Url};

use super::addresses::{METADATA_NAMES, OwnPod, describe_forbidden, is_loopback_name, normalize_address};

/// For a name that only a proxy may be able to resolve.
const OPTIONAL_LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
const REMEDY: &str = "the controller's operator can add it to --allow-destination";

/// `NAME`, `*.SUFFIX`, `IP` or `CIDR`, each with an optional `:PORT`. With a port, IPv6 is in brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    place: Place,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    Name(String),
    /// With its leading dot.
    Suffix(String),
    Network(IpNet),
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &str = "write a name, *.suffix, IP or CIDR, with an optional :port and no scheme or path";
        let network = |text: &str| text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
        let text = text.trim();
        let (place, port) = match text.rsplit_once(':').filter(|_| network(text).is_none()) {
            Some((place, port)) => (place, Some(port.parse().map_err(|_| SHAPE)?)),
            None => (text, None),
        };
        let name = |text: &str| match Host::parse(text) {
            Ok(Host::Domain(name)) if !name.contains('*') => Ok(name.trim_end_matches('.').to_owned()),
            _ => Err(SHAPE),
        };
        let place = match (network(place.trim_matches(['[', ']'])), place.strip_prefix("*.")) {
            (Some(network), _) => Place::Network(network),
            (None, Some(suffix)) => Place::Suffix(format!(".{}", name(suffix)?)),
            (None, None) => Place::Name(name(place)?),
        };
        Ok(Self { place, port })
    }
}

/// The default allows everything but link-local and metadata addresses, as for a process that has no tenants.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destinations {
    entries: Arc<[Destination]>,
    /// `None` if the operator lets tenants reach it.
    protected_pod: Option<OwnPod>,
    excludes_protected_pod: bool,
}

/// The addresses at which one name and port may be reached. None includes a link-local one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Anywhere,
    /// The operator trusts the name, but not to be the controller's own pod.
    Remote,
    Networks(Vec<IpNet>),
    /// The inner addresses without those of the pod, except where the operator has listed one explicitly.
    OutsidePod(Box<Reach>, OwnPod),
}

impl FromIterator<Destination> for Destinations {
    fn from_iter<I: IntoIterator<Item = Destination>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect(), ..Self::default() }
    }
}

impl Destinations {
    /// Sets the pod that [`Self::for_arbitrary_requests`] excludes.
    pub fn with_protected_pod(self, protected_pod: Option<OwnPod>) -> Self {
        Self { protected_pod, ..self }
    }

    /// For requests of no fixed protocol, whose reply a tenant may read. A sidecar trusts its own pod, so these must
    /// not reach it.
    pub fn for_arbitrary_requests(&self) -> Self {
        Self { excludes_protected_pod: true, ..self.clone() }
    }

    /// An address in the URL is judged here, and a name once it has been [resolved](Reach::resolve).
    pub fn reach(&self, url: &Url) -> Result<Reach, String> {
        let (name, port) = (url.domain().map(|name| name.trim_end_matches('.')), url.port_or_known_default());
        let places =
            || self.entries.iter().filter(|entry| entry.port.is_none() || entry.port == port).map(|entry| &entry.place);
        let is_named = places().zip(name.into_iter().cycle()).any(|(place, name)| match place {
            Place::Name(listed) => listed == name,
            Place::Suffix(suffix) => name.ends_with(suffix),
            Place::Network(_) => false,
        });
        let networks =
            places().filter_map(|place| if let Place::Network(network) = place { Some(*network) } else { None });
        let mut reach = match is_named {
            _ if self.entries.is_empty() => Reach::Anywhere,
            true if name == Some("localhost") => Reach::Anywhere,
            true => Reach::Remote,
            false => Reach::Networks(networks.collect()),
        };
        let shown = || format!("{}:{}", url.host_str().unwrap_or_default(), port.unwrap_or_default());
        if name.is_some_and(|name| METADATA_NAMES.contains(&name)) {
            return Err(forbidden(&shown(), "a cloud metadata address"));
        }
        if name.is_some() && reach == Reach::Networks(Vec::new()) {
            return Err(not_allowed(&shown()));
        }
        let is_listed_localhost = is_named && name == Some("localhost");
        if let Some(pod) = self.protected_pod.as_ref().filter(|_| self.excludes_protected_pod && !is_listed_localhost) {
            if name.is_some_and(is_loopback_name) && reach.is_decided_by_name() {
                return Err(in_own_pod(&shown()));
            }
            reach = Reach::OutsidePod(Box::new(reach), pod.clone());
        }
        match url.host() {
            Some(Host::Ipv4(address)) => reach.check(address.into(), &shown())?,
            Some(Host::Ipv6(address)) => reach.check(address.into(), &shown())?,
            _ => {}
        }
        Ok(reach)
    }

    /// A shared ingress or a sidecar routes by this header, so it has to name the same host or a listed one.
    pub(crate) fn check_host_header(&self, url: &Url, header: &str) -> Result<(), String> {
        let named = Url::parse(&format!("{}://{header}", url.scheme()))
            .ok()
            .filter(|_| !header.contains(['/', '@', '\\', '?', '#']));
        let is_listed = |named: Url| {
            named.origin() == url.origin() || self.reach(&named).is_ok_and(|reach| reach.is_decided_by_name())
        };
        if self.entries.is_empty() || named.is_some_and(is_listed) {
            Ok(())
        } else {
            Err(not_allowed("the header Host"))
        }
    }
}

fn not_allowed(shown: &str) -> String {
    format!("{shown} is not an allowed destination: {REMEDY}")
}

fn forbidden(shown: &str, description: &str) -> String {
    format!("{shown} is {description}, which Serin never calls")
}

fn in_own_pod(shown: &str) -> String {
    format!("{shown} is an address of the controller's own pod: {REMEDY}, or pass --allow-loopback")
}

impl Reach {
    fn check(&self, address: IpAddr, shown: &str) -> Result<(), String> {
        let address = normalize_address(address);
        if let Some(description) = describe_forbidden(address) {
            return Err(forbidden(shown, description));
        }
        let is_allowed = match self {
            Self::Anywhere => true,
            Self::Remote => !address.is_loopback() && !address.is_unspecified(),
            Self::Networks(networks) => networks.iter().any(|network| network.contains(&address)),
            Self::OutsidePod(inner, pod) => {
                inner.check(address, shown)?;
                if pod.contains(address) && !inner.lists_explicitly(address) {
                    return Err(in_own_pod(shown));
                }
                true
            }
        };
        if is_allowed { Ok(()) } else { Err(not_allowed(shown)) }
    }

    /// A wide network, such as the cluster's pod CIDR, contains the controller's pod only incidentally.
    fn lists_explicitly(&self, address: IpAddr) -> bool {
        let is_explicit =
            |network: &IpNet| network.prefix_len() == network.max_prefix_len() || network.network().is_loopback();
        matches!(self, Self::Networks(networks) if networks.iter().any(|network| is_explicit(network) && network.contains(&address)))
    }

    /// False if a name is allowed only when it resolves into a listed network.
    pub(crate) fn is_decided_by_name(&self) -> bool {
        match self {
            Self::Anywhere | Self::Remote => true,
            Self::Networks(_) => false,
            Self::OutsidePod(inner, _) => inner.is_decided_by_name(),
        }
    }

    /// Those of a name's addresses that may be used. The error does not tell what the name resolves to.
    fn sift(&self, name: &str, addresses: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, String> {
        let checked: Vec<_> = addresses.map(|address| self.check(address.ip(), name).map(|()| address)).collect();
        let allowed: Vec<_> = checked.iter().flatten().copied().collect();
        checked.into_iter().find_map(Result::err).filter(|_| allowed.is_empty()).map_or(Ok(allowed), Err)
    }

    /// A connection uses these very addresses, so a name cannot change its answer after the check.
    pub async fn resolve(&self, name: &str) -> io::Result<Vec<SocketAddr>> {
        self.sift(name, tokio::net::lookup_host((name, 0)).await?).map_err(io::Error::other)
    }

    /// For a proxy, which may pick any of the name's addresses. An allowed name passes if only the proxy can resolve it.
    pub(crate) async fn check_all(&self, name: &str) -> io::Result<()> {
        let lookup = tokio::net::lookup_host((name, 0));
        let addresses: Vec<_> = if self.is_decided_by_name() {
            let resolved = tokio::time::timeout(OPTIONAL_LOOKUP_TIMEOUT, lookup).await;
            resolved.into_iter().flatten().flatten().collect()
        } else {
            lookup.await?.collect()
        };
        addresses.iter().try_for_each(|address| self.check(address.ip(), name)).map_err(io::Error::other)
    }

    /// Whether it allows every address that `other` does.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Networks(ours), Self::Networks(theirs)) => theirs.iter().all(|network| ours.contains(network)),
            (Self::OutsidePod(ours, _), Self::OutsidePod(theirs, _)) => ours.includes(theirs),
            _ => self == other || *self == Self::Anywhere,
        }
    }
}

#[cfg(test)]
mod tests;
