//! `analysis test`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;
use serin_analysis::lint::{self, Finding, Severity};
use serin_analysis::replay::Replayer;
use serin_analysis::{Due, compare};
use serin_crds::{AnalysisPhase, AnalysisRunSpec, Measurement, Metric};

use super::subject::{Keys, Subject, SubjectArgs};
use crate::api::Cluster;
use crate::flags;
use crate::output::marks::{self, Mark};
use crate::output::{Table, print};

#[derive(Args)]
pub struct TestArgs {
    #[command(flatten)]
    subject: SubjectArgs,
    /// Only look for traps: no provider is asked, and arguments need no values
    #[arg(long)]
    lint_only: bool,
    /// How much of the recent past serin/compare judges
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = flags::duration)]
    window: Duration,
}

/// Prints the findings. It fails if the analysis cannot work.
pub fn show_findings(subject: &Subject) -> Result<()> {
    let findings = lint::check(&subject.spec, &subject.policies, subject.options().no_data, Timestamp::now());
    let line = |Finding { severity, metric, field, message }: &Finding| {
        let mark = match severity {
            Severity::Error => Mark::Bad,
            Severity::Warning => Mark::Doubt,
            Severity::Info => Mark::Idle,
        };
        let name = metric.map(|at| format!("metric {}", subject.spec.metrics[at].name));
        let parts: Vec<_> =
            [name.as_deref().unwrap_or_default(), field, message].into_iter().filter(|it| !it.is_empty()).collect();
        vec![mark.before(&severity.to_string()), parts.join(": ").into()]
    };
    print(&Table::default().render(&findings.iter().map(line).collect::<Vec<_>>(), console::colors_enabled()))?;
    ensure!(
        findings.iter().all(|it| it.severity != Severity::Error),
        "the analysis cannot work as it is; mend what is listed"
    );
    Ok(())
}

impl TestArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let subject = self.subject.load(cluster, self.lint_only).await?;
        show_findings(&subject)?;
        if self.lint_only {
            return print(&format!("Metrics checked: {}\n", subject.spec.metrics.len())).map(drop);
        }
        let (keys, once) = (subject.keys().await?, subject.once());
        let (mut rows, mut unpassed) = (Vec::new(), 0);
        let mut replayer = Replayer::new(subject.options());
        let dry_runs = lint::dry_runs(&subject.spec);
        for ((metric, due), is_dry_run) in once.metrics.iter().zip(subject.dues()).zip(dry_runs) {
            let Some(measurement) = measure(&mut replayer, &subject, &keys, (metric, &due), self.window).await else {
                rows.push(vec![
                    due.metric.into(),
                    Mark::Idle.before("NotRun"),
                    "it would create a Job or JobSet".into(),
                ]);
                continue;
            };
            unpassed += usize::from(measurement.phase != AnalysisPhase::Successful && !is_dry_run);
            let result = marks::phase(measurement.phase.as_str()).then(if is_dry_run { " (dry run)" } else { "" });
            let value = compare::describe_value(metric, &measurement.value).unwrap_or(measurement.value);
            rows.push(vec![due.metric.into(), result, value.into()]);
            let notes = measurement
                .metadata
                .iter()
                .filter(|(key, _)| *key != compare::STATE)
                .map(|(key, text)| format!("{key}: {text}"));
            let remarks = [measurement.message].into_iter().filter(|it| !it.is_empty()).chain(notes);
            rows.extend(remarks.map(|remark| vec![format!("  » {remark}").into()]));
        }
        print(&Table::headed(&["METRIC", "RESULT", "VALUE"], rows, console::colors_enabled()))?;
        ensure!(unpassed == 0, "{unpassed} of {} metrics did not pass", once.metrics.len());
        Ok(())
    }
}

/// `None` for one that runs pods.
async fn measure(
    replayer: &mut Replayer,
    subject: &Subject<'_>,
    keys: &Keys,
    (metric, due): (&Metric, &Due),
    window: Duration,
) -> Option<Measurement> {
    if due.is_job() || due.is_job_set() {
        return None;
    }
    let alone = AnalysisRunSpec {
        metrics: vec![metric.clone()],
        args: subject.spec.args.clone(),
        ..AnalysisRunSpec::default()
    };
    let now = Timestamp::now();
    let start =
        now.checked_sub(window).ok().filter(|_| metric.provider.plugin.contains_key(compare::PLUGIN)).unwrap_or(now);
    let replay = replayer.play(&alone, &subject.policies, |due| keys.of(due), [start, now]).await;
    let unmeasured = || Measurement {
        phase: AnalysisPhase::Error,
        message: replay.status.message.clone(),
        ..Measurement::default()
    };
    Some(replay.history.last().map_or_else(unmeasured, |(_, _, measurement)| measurement.clone()))
}
