//! The controller as its operator sees it.

mod metrics;
mod migration;
mod profiling;
mod running;
mod silence;
mod virtual_clock;
