//! Classifies the addresses at which credentials are served: cloud metadata services, and the controller's own pod.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

/// Metadata services whose address is not link-local.
const METADATA_ADDRESSES: [IpAddr; 8] = [
    // Alibaba Cloud, Azure's WireServer, and Oracle's Compute Classic.
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    // AWS, EKS Pod Identity, Google, Oracle and Scaleway.
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42)),
];
/// Checked by name, since a proxy may resolve a name that the controller cannot.
pub(super) const METADATA_NAMES: [&str; 2] = ["metadata.google.internal", "metadata.goog"];
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

/// Converts an IPv4-mapped or NAT64 address to IPv4.
pub(super) fn normalize_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(six) if six.segments()[..6] == NAT64_PREFIX => Ipv4Addr::from_bits(six.to_bits() as u32).into(),
        other => other.to_canonical(),
    }
}

/// Why no request may go to the normalized `address`, whatever the operator allows.
pub(super) fn describe_forbidden(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(four) if four.is_link_local() => Some("a link-local address"),
        IpAddr::V6(six) if six.is_unicast_link_local() => Some("a link-local address"),
        _ => METADATA_ADDRESSES.contains(&address).then_some("a cloud metadata address"),
    }
}

pub(super) fn is_loopback_name(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

/// The addresses of the controller's own pod. The default has only loopback and the unspecified address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct OwnPod {
    interface_addresses: Arc<[IpAddr]>,
}

impl OwnPod {
    /// With the addresses of this process's network interfaces.
    pub fn detect() -> io::Result<Self> {
        Ok(if_addrs::get_if_addrs()?.iter().map(if_addrs::Interface::ip).collect())
    }

    /// `address` is normalized.
    pub(super) fn contains(&self, address: IpAddr) -> bool {
        address.is_loopback() || address.is_unspecified() || self.interface_addresses.contains(&address)
    }
}

impl FromIterator<IpAddr> for OwnPod {
    fn from_iter<I: IntoIterator<Item = IpAddr>>(addresses: I) -> Self {
        Self { interface_addresses: addresses.into_iter().map(normalize_address).collect() }
    }
}
