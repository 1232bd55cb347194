//! A real local control plane with simulated nodes and Prometheus. `docs/lab.md` is its manual.

mod audit;
mod background;
mod cluster;
mod control_plane;
mod daemon;
mod enclosure;
mod external_scaler;
mod node;
mod pki;
mod programs;
mod simulated;
mod store;

pub use audit::AuditEntry;
pub use cluster::{Lab, LabOptions};
pub use external_scaler::ExternalScaler;
pub use node::{Image, TRAEFIK_ADDRESS, is_in_sandbox};
pub use programs::{helm, install_programs, mailpit};
pub use store::{Record, Store};
