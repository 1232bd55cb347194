//! Scenarios that drive any controller binary from outside, and their report. `docs/loadtest.md` is the manual.

mod cgroup;
mod cluster;
mod controller;
mod figures;
mod fleet;
mod meter;
mod outcome;
mod plan;
mod report;
mod requests;
mod scenarios;
mod session;

pub use controller::Contender;
pub use figures::Figure;
pub use outcome::Outcome;
pub use plan::{Noise, Plan, Scenario};
pub use report::write_report;
pub use scenarios::run;
pub use session::Setup;
