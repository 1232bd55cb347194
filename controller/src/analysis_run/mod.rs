//! The AnalysisRun controller. [`plan`] decides; measurements run as tasks of their own, off the pass.

mod job_sets;
mod jobs;
mod measurements;
mod pass;
mod plan;
mod secrets;

pub use self::secrets::secret_text;
pub(crate) use pass::RunController;
pub(crate) use plan::{find_unsupported, plan};
