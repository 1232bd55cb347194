//! The `serin-loadtest` command.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use serin_loadtest::{Contender, Noise, Plan, Scenario, Setup, run, write_report};

const DAY: u64 = 86_400;

/// Drives Rollout controllers through the same load on a local cluster, and compares them
#[derive(Parser)]
#[command(version)]
struct Args {
    /// A controller to run; repeat it to compare. The first is the subject
    #[arg(long = "controller", value_name = "NAME=COMMAND", required_unless_present = "report")]
    controllers: Vec<Contender>,
    /// What to run; repeat it or use commas
    #[arg(long = "scenario", value_name = "NAME", value_delimiter = ',', default_value = "storm")]
    scenarios: Vec<Scenario>,
    /// The folder for results, which join those already there
    #[arg(long, value_name = "DIR", default_value = "target/loadtest")]
    out: PathBuf,
    /// Run nothing, and merge the results in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["controllers", "out"])]
    report: Option<PathBuf>,
    /// Rollouts in the fleet [default: the scenario's]
    #[arg(long, value_name = "NUMBER")]
    rollouts: Option<usize>,
    /// Rollouts that have pods [default: 2000]
    #[arg(long, value_name = "NUMBER")]
    with_pods: Option<usize>,
    /// Rollouts updated at once [default: 200]
    #[arg(long, value_name = "NUMBER")]
    storm: Option<usize>,
    /// Storms in a soak [default: 20]
    #[arg(long, value_name = "NUMBER")]
    storms: Option<usize>,
    /// The window of idling or long analysis, best a multiple of 15 [default: 30 in storm and long-analysis, else 0]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(..=DAY))]
    idle: Option<u64>,
    /// The controllers' --qps, with twice that as --burst; not for default-qps [default: 1000]
    #[arg(long, value_name = "NUMBER", value_parser = value_parser!(u32).range(1..))]
    qps: Option<u32>,
    /// Scales the number of each kind of object in noisy-tenants [default: 1]
    #[arg(long, value_name = "FACTOR")]
    multiplier: Option<f64>,
    /// The controller's cgroup memory limit in noisy-tenants; 0 sets none [default: 512]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u64).range(..=1 << 20))]
    memory_limit: Option<u64>,
    /// CRDs to install in place of Serin's
    #[arg(long, value_name = "FILE")]
    crds: Option<PathBuf>,
    /// Fetch this as the subject's storm begins, and save the reply
    #[arg(long, value_name = "URL")]
    profile_url: Option<reqwest::Url>,
    /// The longest that a start or a storm may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..=DAY))]
    timeout: u64,
}

impl Args {
    fn plan(&self, scenario: Scenario) -> Result<Plan> {
        let usual = Plan::new(scenario);
        let storm = self.storm.filter(|_| usual.storm > 0).unwrap_or(usual.storm);
        let rollouts = if scenario == Scenario::Flood { storm.saturating_add(1) } else { usual.rollouts };
        let plan = Plan {
            scenario,
            storm,
            rollouts: self.rollouts.unwrap_or(rollouts),
            with_pods: self.with_pods.unwrap_or(usual.with_pods),
            storms: self.storms.filter(|_| scenario == Scenario::Soak).unwrap_or(usual.storms),
            idle_seconds: self.idle.unwrap_or(usual.idle_seconds),
            qps: usual.qps.map(|usual| self.qps.unwrap_or(usual)),
            noise: usual.noise.map(|usual| Noise {
                multiplier: self.multiplier.unwrap_or(usual.multiplier),
                memory_limit_mib: self.memory_limit.unwrap_or(usual.memory_limit_mib),
            }),
        };
        plan.validate().map(|()| plan)
    }

    /// Whether every session ran and passed its checks.
    fn run_sessions(&self) -> Result<bool> {
        let plans = self.scenarios.iter().map(|scenario| self.plan(*scenario)).collect::<Result<Vec<_>>>()?;
        let mut names = HashSet::new();
        for contender in &self.controllers {
            ensure!(names.insert(&contender.name), "two controllers are named {}; rename one", contender.name);
            // A wrong path should not surface after the first controller's minutes.
            contender.version()?;
        }
        let read = |file: &PathBuf| fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
        let setup = Setup {
            out: self.out.clone(),
            crds: self.crds.as_ref().map(read).transpose()?,
            profile_url: self.profile_url.clone().map(String::from),
            patience: Duration::from_secs(self.timeout),
            bar: ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{elapsed:>4} {prefix}: {msg}")?),
        };
        setup.bar.enable_steady_tick(Duration::from_secs(1));
        let mut passed = true;
        for plan in &plans {
            for (position, contender) in self.controllers.iter().enumerate() {
                let faults =
                    run(&setup, plan, contender, position).map_or_else(|it| vec![format!("{it:#}")], |it| it.faults);
                let verdict = faults.last().map_or("every check passed".into(), |fault| format!("FAILED: {fault}"));
                let seconds = setup.bar.elapsed().as_secs();
                setup.bar.suspend(|| eprintln!("[{seconds:4} s] {} {}: {verdict}", plan.scenario, contender.name));
                passed &= faults.is_empty();
            }
        }
        setup.bar.finish_and_clear();
        Ok(passed)
    }

    fn execute(&self) -> Result<bool> {
        let ran = self.report.is_none().then(|| self.run_sessions()).transpose()?;
        let (table, all_passed) = write_report(self.report.as_ref().unwrap_or(&self.out))?;
        std::io::stdout().write_all(table.as_bytes())?;
        Ok(ran.unwrap_or(all_passed))
    }
}

fn main() -> ExitCode {
    match Args::parse().execute() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("error: a session failed"),
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
