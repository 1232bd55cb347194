//! Shell completion, of verbs, flags and the names in the cluster.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Command, FromArgMatches};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, engine};

use crate::api::{Cluster, Kind, Query};
use crate::output::{plain, print};

/// Set by the scripts when they call back.
const VARIABLE: &str = "SERIN_COMPLETE";
/// What kubectl calls, through a `kubectl_complete-NAME` script.
const KUBECTL_REQUEST: &str = "__complete";
/// The last line of an answer to it: offer no file names, or do if there is nothing else.
const NO_FILES: &str = ":4\n";
const OR_FILES: &str = ":0\n";
/// A prompt must not hang on a cluster that is away.
const PATIENCE: Duration = Duration::from_secs(3);
/// An argument with one of these value names takes the name of such an object.
const NAMED_KINDS: [Kind; 6] =
    [Kind::Rollout, Kind::Experiment, Kind::AnalysisRun, Kind::ScaledObject, Kind::ScaledJob, Kind::JobSet];

#[derive(Args)]
#[command(after_help = "Examples:
  source <(serin completion bash)
  serin completion fish > ~/.config/fish/completions/serin.fish")]
pub struct CompletionArgs {
    /// The shell
    #[arg(value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl CompletionArgs {
    pub fn run(self, program: &str) -> Result<()> {
        let (shells, mut script) = (Shells::builtins(), Vec::new());
        let shell = shells.completer(&self.shell).context("no such shell")?;
        shell.write_registration(VARIABLE, program, program, program, &mut script)?;
        print(&String::from_utf8(script)?).map(drop)
    }
}

/// Returns whether `args` were a request to complete a line.
pub fn answer(command: impl Fn() -> Command, args: &[OsString]) -> Result<bool> {
    let command = || with_names(command());
    if args.get(1).is_none_or(|first| first != KUBECTL_REQUEST) {
        return Ok(CompleteEnv::with_factory(command).var(VARIABLE).try_complete(args, Some(".".as_ref()))?);
    }
    let found = engine::complete(&mut command(), args[1..].to_vec(), args.len() - 2, None).unwrap_or_default();
    let line = |it: &CompletionCandidate| {
        let help = it.get_help().map(|help| format!("\t{}", plain(&help.to_string()))).unwrap_or_default();
        format!("{}{help}\n", it.get_value().display())
    };
    let lines: String = found.iter().filter(|it| !it.is_hide_set()).map(line).collect();
    print(&format!("{lines}{}", if lines.is_empty() { OR_FILES } else { NO_FILES })).map(|_| true)
}

fn with_names(command: Command) -> Command {
    command.mut_subcommands(with_names).mut_args(|arg| {
        let value_name = arg.get_value_names().and_then(|names| names.first());
        let is_named = |kind: &Kind| value_name.is_some_and(|name| name.eq_ignore_ascii_case(kind.name()));
        match NAMED_KINDS.into_iter().find(is_named) {
            Some(kind) => arg.add(ArgValueCandidates::new(move || names(kind).unwrap_or_default())),
            None => arg,
        }
    })
}

fn names(kind: Kind) -> Result<Vec<CompletionCandidate>> {
    // The line is unfinished, so only the flags that choose the cluster are taken from it.
    let line = std::env::args_os().skip(2).filter(|word| !word.is_empty());
    let matches = crate::command().ignore_errors(true).try_get_matches_from(with_program(line.collect()))?;
    let cluster = Cluster::from_arg_matches(&matches)?;
    let list = async { cluster.api()?.list(&Query::all(kind), |_| true).await };
    let objects = crate::block_on(async { tokio::time::timeout(PATIENCE, list).await? })?;
    Ok(objects.iter().map(|object| object.name().into()).collect())
}

/// A shell's line begins with the program, and kubectl's does not.
fn with_program(mut line: Vec<OsString>) -> Vec<OsString> {
    if std::env::args_os().nth(1).is_some_and(|first| first == KUBECTL_REQUEST) {
        line.insert(0, "serin".into());
    }
    line
}
