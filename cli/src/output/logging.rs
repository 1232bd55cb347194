//! Logs, on standard error.

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Logging")]
pub struct LogArgs {
    /// How much Serin logs
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    loglevel: Level,
    /// The form of log lines
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    logformat: Format,
    /// How much the Kubernetes client logs: 1 for its warnings, 6 for each request
    #[arg(short = 'v', long, global = true, value_name = "NUMBER", default_value_t = 0)]
    kloglevel: u32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Level {
    #[value(aliases = ["fatal", "panic"])]
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogArgs {
    pub fn install(&self) {
        let layer = fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        let layer = match self.logformat {
            Format::Text => layer.with_ansi(console::colors_enabled_stderr()).with_target(false).boxed(),
            Format::Json => layer.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(layer).with(self.filter()).init();
    }

    fn filter(&self) -> Targets {
        let own = match self.loglevel {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
            Level::Trace => LevelFilter::TRACE,
        };
        let client = match self.kloglevel {
            0 => LevelFilter::OFF,
            1..6 => LevelFilter::INFO,
            6.. => LevelFilter::DEBUG,
        };
        // The rest of `kube_client` stays silent: it logs whole replies that it cannot decode, Secrets included.
        Targets::new()
            .with_target("serin", own)
            .with_target("kube_client::client::builder", client)
            .with_target("kube_runtime", client)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reply_bodies_are_never_logged() {
        let filter = LogArgs { loglevel: Level::Trace, logformat: Format::Text, kloglevel: 10 }.filter();
        assert!(!filter.would_enable("kube_client::client", &tracing::Level::WARN));
        assert!(filter.would_enable("kube_client::client::builder", &tracing::Level::DEBUG));
        assert!(filter.would_enable("serin_controller::runtime", &tracing::Level::TRACE));
    }
}
