//! The `serin` command.

mod analysis;
mod api;
mod completion;
mod controller;
mod create;
mod dashboard;
#[cfg(feature = "demo")]
mod demo;
mod flags;
mod fleet;
mod lint;
mod manifests;
mod migrate;
mod notifications;
mod output;
#[cfg(all(test, feature = "aws", feature = "demo"))]
mod reference;
mod seats;
mod serving;
mod verbs;
mod view;
mod why;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::json;

use crate::api::Cluster;
use crate::output::logging::LogArgs;

#[global_allocator]
static ALLOCATOR: serin_profiling::Allocator = serin_profiling::Allocator;

const ARGO_PROGRAM: &str = "rollouts-controller";

#[derive(Parser)]
#[command(name = "serin", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    cluster: Cluster,
    #[command(flatten)]
    logging: LogArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Verb(verbs::Verb),
    /// Say what a Rollout, scaler, JobSet or Experiment waits for, or why it was aborted
    Why(why::WhyArgs),
    /// Create objects from files, or an AnalysisRun from a template
    Create(create::CreateArgs),
    /// Check manifests without a cluster
    Lint(lint::LintArgs),
    /// Serve a live view of the fleet to a browser
    Dashboard(dashboard::DashboardArgs),
    /// Try notification templates and triggers
    Notifications(notifications::NotificationsArgs),
    /// Try an analysis template, on live data or on history
    #[command(subcommand)]
    Analysis(analysis::Analysis),
    /// Run the controller
    #[command(
        version,
        after_help = "Examples:\n  serin controller --namespaced -n shop\n  serin controller --controllers rollouts,scaling,jobset"
    )]
    Controller(Box<controller::ControllerArgs>),
    /// Move from Argo Rollouts, or back to it
    #[command(subcommand)]
    Migrate(migrate::Migrate),
    /// Watch a good release get promoted and a bad one aborted, on a local cluster of its own
    #[cfg(feature = "demo")]
    #[command(after_help = "Examples:\n  serin demo\n  serin demo --keep")]
    Demo(demo::DemoArgs),
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`
    #[command(after_help = "Examples:\n  serin crds --controllers rollouts,scaling | kubectl apply --server-side -f -")]
    Crds(controller::scope::Controllers),
    /// Print the script that makes a shell complete verbs, flags and names
    Completion(completion::CompletionArgs),
    /// Print the version
    #[command(after_help = "Examples:\n  serin version --short")]
    Version {
        /// Print the first line only
        #[arg(long)]
        short: bool,
        #[command(flatten)]
        output: output::OutputArgs,
    },
}

fn main() -> ExitCode {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let args: Vec<_> = std::env::args_os().collect();
    let outcome = match completion::answer(command, &args) {
        Ok(false) => match parse(&args) {
            Ok(cli) => run(cli, program(&args)),
            // Scripts written for Argo's plugin expect 1 for a usage error, where clap would exit 2.
            Err(usage) => {
                let _ = usage.print();
                if usage.use_stderr() && usage.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
                    flags::examples(&command(), &args).iter().for_each(|line| output::note(line));
                }
                return ExitCode::from(u8::from(usage.use_stderr()));
            }
        },
        answered => answered.map(drop),
    };
    outcome.map_or_else(
        |error| {
            output::note(&format!("Error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn command() -> clap::Command {
    flags::go_style(Cli::command())
}

/// The name that it is installed under.
fn program(args: &[OsString]) -> &str {
    args.first().and_then(|path| Path::new(path).file_stem()?.to_str()).unwrap_or("serin")
}

fn parse(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Cli, clap::Error> {
    let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    // kubectl runs `kubectl-argo-rollouts` for `kubectl argo rollouts`, which is then what usage should say.
    let name = program(&args);
    let spoken = if name.starts_with("kubectl-") { name.replace('-', " ") } else { name.into() };
    // Under this name it takes the arguments of Argo Rollouts' container, which has no subcommand.
    if name == ARGO_PROGRAM && args.get(1).is_none_or(|first| first.as_encoded_bytes().starts_with(b"-")) {
        args.insert(1, "controller".into());
    }
    Cli::from_arg_matches(&command().bin_name(spoken).try_get_matches_from(args)?)
}

fn run(Cli { command, cluster, logging }: Cli, program: &str) -> Result<()> {
    logging.install();
    match command {
        Command::Verb(verb) => block_on(async { verb.run(cluster.api()?).await }),
        Command::Why(args) => block_on(args.run(&cluster)),
        Command::Create(args) => block_on(args.run(&cluster)),
        Command::Lint(args) => block_on(args.run(&cluster)),
        Command::Dashboard(args) => block_on(args.run(&cluster)),
        Command::Notifications(args) => block_on(args.run(&cluster)),
        Command::Analysis(analysis) => block_on(analysis.run(&cluster)),
        Command::Controller(args) => args.run(&cluster),
        Command::Migrate(migrate) => block_on(migrate.run(&cluster)),
        #[cfg(feature = "demo")]
        Command::Demo(args) => block_on(args.run(&cluster)),
        Command::Completion(args) => args.run(program),
        Command::Crds(wanted) => output::print(&serin_crds::definitions::to_yaml(&wanted.definitions())).map(drop),
        Command::Version { short, output } => print_version(short, output.format).map(drop),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Runtime::new()?.block_on(work)
}

fn print_version(short: bool, format: Option<output::Format>) -> Result<output::Reader> {
    use std::env::consts::{ARCH, OS};
    let (version, api) = (concat!("v", env!("CARGO_PKG_VERSION")), serin_crds::names::API_VERSION);
    match format {
        Some(format) => format.print(&json!({"version": version, "api": api, "platform": format!("{OS}/{ARCH}")})),
        None if short => output::print(&format!("serin: {version}\n")),
        None => output::print(&format!("serin: {version}\n  API: {api}\n  Platform: {OS}/{ARCH}\n")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_is_consistent() {
        command().debug_assert();
    }

    #[test]
    fn a_usage_error_gets_the_examples_of_the_verb_that_was_meant() {
        let examples = |line: &str| flags::examples(&command(), &line.split(' ').map(Into::into).collect::<Vec<_>>());
        assert_eq!(
            examples("serin -n shop undo rollout web"),
            ["Examples:", "  serin undo web", "  serin undo web --to-revision 3"]
        );
        assert!(examples("serin retry web").contains(&"  serin retry rollout web".into()));
        assert!(examples("serin get web").contains(&"  serin get jobset training -w".into()));
        assert_eq!(examples("serin web"), [""; 0]);
    }

    #[test]
    fn cluster_flags_go_before_or_after_the_verb() {
        for line in [
            "serin -n shop --insecure-skip-tls-verify get rollout web",
            "serin get --insecure-skip-tls-verify=true ro web -n=other --namespace shop",
            "serin --insecure-skip-tls-verify list rollout -Awnshop",
        ] {
            let cluster = parse(line.split(' ')).unwrap().cluster;
            assert_eq!(
                (cluster.namespace.as_deref(), cluster.insecure_skip_tls_verify),
                (Some("shop"), true),
                "{line}"
            );
        }
    }
}
