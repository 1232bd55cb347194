//! `serin demo`: a good release and a bad one, on a cluster of its own.

mod display;
mod narration;
mod release;
mod stage;
#[cfg(test)]
mod tests;
mod verdict;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use console::Color;
use tokio::signal::unix::SignalKind;
use tokio::time::{Instant, sleep};

use self::display::Display;
use self::narration::Narrator;
use self::release::Release;
use self::stage::{NAMESPACE, Stage};
use self::verdict::Verdict;
use crate::api::Cluster;
use crate::output::{Text, note};
use crate::serving;
use crate::view::snapshot::Snapshot;

/// These three are as in `examples/prometheus-steps.yaml`.
const MANIFEST: &str = "examples/prometheus-steps.yaml";
const ROLLOUT: &str = "web";
const FIRST: &str = "web:v1";
/// The simulated nodes read a version's error rate from its tag.
const GOOD: &str = "web:v2-errors1";
const BAD: &str = "web:v3-errors30";

/// For one command or one release. Only a fault waits this long.
const PATIENCE: Duration = Duration::from_secs(240);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct DemoArgs {
    /// Leave the cluster up until Ctrl-C, and print how to reach it
    #[arg(long)]
    keep: bool,
}

impl DemoArgs {
    pub async fn run(self, flags: &Cluster) -> Result<()> {
        let targets = [&flags.kubeconfig, &flags.context, &flags.cluster, &flags.server, &flags.namespace];
        ensure!(
            targets.iter().all(|flag| flag.is_none()),
            "the demo starts a cluster of its own and uses no other; \
             leave out --kubeconfig, --context, --cluster, --server and --namespace"
        );
        let (stop, mut outcome) = (serving::stop_signal()?, None);
        // Dropping the unfinished demo removes its cluster.
        tokio::select! {
            result = self.perform(&mut outcome) => result?,
            signal = stop => if signal == SignalKind::interrupt() { note("") },
        }
        outcome.context("interrupted before both releases had an outcome")?
    }

    /// Sets `outcome` as soon as it is known, since with `--keep` only a signal ends this.
    async fn perform(&self, outcome: &mut Option<Result<()>>) -> Result<()> {
        let mut display = Display::new();
        display.heading("Serin demo: a good release and a bad one, judged by Prometheus")?;
        display.say("Starting etcd, kube-apiserver, kube-controller-manager and Prometheus.")?;
        display.say("They are real, and listen on loopback only. Nodes and their traffic are")?;
        display.say("simulated, so no container runs. Your own cluster is not touched.")?;
        let stage = Stage::start().await?;
        let mut demo = Demo { stage, display };
        let result = demo.play().await;
        if let Err(error) = &result {
            demo.display.show_panel(&[])?;
            demo.stage.report_controller_log();
            if self.keep {
                note(&format!("The demo failed: {error:#}"));
            }
        }
        let succeeded = outcome.insert(result).is_ok();
        if self.keep {
            demo.stay().await?;
        } else if succeeded {
            demo.display.say("")?;
            demo.display.say("To try it by hand on such a cluster, run `serin demo --keep`.")?;
        }
        Ok(())
    }
}

struct Demo {
    stage: Stage,
    display: Display,
}

impl Demo {
    async fn play(&mut self) -> Result<()> {
        self.display.say("")?;
        self.display.command(&format!("{} &", stage::CONTROLLER))?;
        self.run(&format!("kubectl create namespace {NAMESPACE}")).await?;
        self.run(&format!("kubectl -n {NAMESPACE} apply -f {MANIFEST}")).await?;
        self.follow(FIRST, None, verdict::deployed).await?;

        self.display.heading("1. A good release: 1% of its requests fail")?;
        let promoted = self.release(GOOD, verdict::promoted).await?;

        self.display.heading("2. A bad release: 30% of its requests fail")?;
        let aborted = self.release(BAD, |release| verdict::aborted(release, GOOD)).await?;

        self.display.say("")?;
        self.run(&format!("serin -n {NAMESPACE} get rollout {ROLLOUT}")).await?;
        self.display.say("")?;
        self.display.say("Degraded means that the last release was refused. The one before it serves on.")?;
        self.display.heading("Both releases ended as they should")?;
        self.display.say(promoted)?;
        self.display.say(aborted)
    }

    async fn run(&mut self, line: &str) -> Result<()> {
        self.display.command(line)?;
        let output = self.stage.run(line).await?;
        self.display.output(&output)
    }

    async fn release(&mut self, image: &str, judge: impl Fn(&Release) -> Verdict) -> Result<Text> {
        self.run(&format!("serin -n {NAMESPACE} set image {ROLLOUT} {ROLLOUT}={image}")).await?;
        let narrator = Narrator::new(!self.display.is_live());
        let ending = self.follow(image, Some(narrator), judge).await?;
        self.display.let_read().await;
        Ok(ending)
    }

    /// Shows the release of `image` until `judge` has a verdict, and returns the line that tells it.
    async fn follow(
        &mut self,
        image: &str,
        mut narrator: Option<Narrator>,
        judge: impl Fn(&Release) -> Verdict,
    ) -> Result<Text> {
        let start = Instant::now();
        loop {
            self.stage.check_controller()?;
            // Unlike watches, a fetch gives children that are no older than the Rollout, which a verdict relies on.
            let verdict = match Snapshot::fetch(&self.stage.api, ROLLOUT).await {
                Ok(snapshot) => {
                    let release = Release::new(&snapshot, image);
                    for line in narrator.iter_mut().flat_map(|narrator| narrator.news(&release)) {
                        self.display.say(Text::from(format!("{:>3}s  ", start.elapsed().as_secs())).then(line))?;
                    }
                    self.display.show_panel(&narration::panel(&release))?;
                    judge(&release)
                }
                Err(error) => Verdict::Awaiting(format!("{error:#}")),
            };
            match verdict {
                Verdict::Right(ending) => {
                    let line = Text::colored("✔ ", Some(Color::Green)).then(format!("{image} {ending}"));
                    self.display.show_panel(&[])?;
                    self.display.say(line.clone())?;
                    return Ok(line);
                }
                Verdict::Wrong(why) => bail!("{image} did not end as it should: {why}"),
                Verdict::Awaiting(why) if start.elapsed() > PATIENCE => {
                    bail!("{image} has no outcome after {PATIENCE:?}: {why}")
                }
                Verdict::Awaiting(_) => sleep(POLL_INTERVAL).await,
            }
        }
    }

    async fn stay(&mut self) -> Result<()> {
        self.display.heading("The cluster is still up. In another terminal:")?;
        let tour = [format!("kubectl -n {NAMESPACE} get analysisruns"), "serin list rollouts --all-namespaces".into()];
        for line in self.stage.shell_setup().into_iter().chain(tour) {
            self.display.say(format!("  {line}"))?;
        }
        self.display.say("")?;
        self.display.say(format!("Prometheus:      {}", self.stage.lab.prometheus_url()))?;
        self.display.say(format!("Examples, logs:  {}", self.stage.lab.dir().display()))?;
        self.display.say("The cluster lives as long as this command. Press Ctrl-C to remove it.")?;
        if let Ok(status) = self.stage.controller.wait().await {
            note(&format!("The controller has stopped ({status}). To start another:"));
            note(&format!("  {} --prometheus-address {}", stage::CONTROLLER, self.stage.lab.prometheus_url()));
        }
        std::future::pending().await
    }
}
