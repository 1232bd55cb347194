//! What the operator decides about where tenants' queries go, and with whose credentials.

mod addresses;
mod credentials;
mod destinations;

pub use self::addresses::OwnPod;
pub use self::credentials::{Credentials, is_within};
pub(crate) use self::credentials::{Grant, matches_pattern};
pub use self::destinations::{Destination, Destinations, Reach};
