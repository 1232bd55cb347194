//! Runs the real controller against a model cluster on a virtual clock, with faults, and checks the promises after
//! every write. `docs/simulation.md` is the manual.

mod app;
mod backup;
mod campaign;
mod checks;
mod coverage;
mod features;
mod generate;
mod history;
mod job_sets;
mod listener;
mod model;
mod neighbour;
mod objects;
mod play;
mod process;
mod routing;
mod scaling;
mod strategy_edits;
mod user;
mod world;

pub use app::{App, Background, Image, NAMESPACE, Step};
pub use campaign::{Failure, campaign, shrink};
pub use coverage::Coverage;
pub use features::{BlueGreen, Features};
pub use history::{Action, Fault, History, Outage, WriteFault};
pub use job_sets::{Budgets, JobSetShape, Mishap, StartOrder};
pub use objects::{Objects, summary};
pub use play::{Outcome, play};
pub use routing::{Router, Routing};
pub use scaling::{Scaling, Stimulus, Workload};
pub use user::{Edit, Order};
