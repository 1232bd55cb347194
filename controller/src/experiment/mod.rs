//! The Experiment controller. [`plan`] decides; `pass` runs it against the cluster.

mod analyses;
mod draft;
mod pass;
mod plan;
mod templates;

pub(crate) use analyses::verdicts as analysis_verdicts;
pub(crate) use pass::ExperimentPass;
pub(crate) use plan::{Decision, Observed, plan};
pub(crate) use templates::{is_serving, ports};
