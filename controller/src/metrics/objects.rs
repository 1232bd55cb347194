//! Argo's series for each Rollout, run, Experiment and template, made from the index when they are asked for.

use std::sync::Arc;

use serin_crds::AnalysisPhase;
use serin_crds::names::*;

use super::exposition::{Exposition, Identity, Labels};
use super::tally::{PASS_BUCKETS, RequestClass, Tally};
use crate::conditions;
use crate::index::{Census, Counted, ExperimentModel, Object, RolloutModel, RunModel, TemplateModel};
use crate::runtime::object::Kind;

pub const REQUESTS: &str = "controller_clientset_k8s_request_total";
/// The reply is sent in pieces of this many objects, so a scrape needs little memory and holds no thread for long.
const OBJECTS_PER_PIECE: usize = 128;
const ROLLOUT_PHASES: [&str; 6] = ["Completed", "Progressing", "Paused", "Timeout", "Error", "Abort"];
const RUN_PHASES: [AnalysisPhase; 6] = [
    AnalysisPhase::Pending,
    AnalysisPhase::Running,
    AnalysisPhase::Successful,
    AnalysisPhase::Failed,
    AnalysisPhase::Error,
    AnalysisPhase::Inconclusive,
];

/// One object's samples of one family.
struct Samples<'a> {
    out: &'a mut Exposition,
    family: &'static str,
    identity: &'a Identity,
}

impl Samples<'_> {
    fn add(&mut self, labels: Labels, value: impl Into<i64>) {
        self.out.sample_of(self.family, self.identity, labels, value.into());
    }
}

/// A name, a type, a help text, and how to write one object's samples.
type Family<M> = (&'static str, &'static str, &'static str, fn(&mut Samples, &Object<M>, &Tally));

const ROLLOUT_FAMILIES: [Family<RolloutModel>; 9] = [
    ("rollout_info", "gauge", "A Rollout, with its strategy and phase.", |samples, rollout, _| {
        samples
            .add(&[("phase", phase(rollout)), ("strategy", strategy(rollout)), ("traffic_router", router(rollout))], 1);
    }),
    ("rollout_info_replicas_available", "gauge", "Available pods.", |samples, rollout, _| {
        samples.add(&[], rollout.status.available_replicas);
    }),
    ("rollout_info_replicas_unavailable", "gauge", "Pods that are not available.", |samples, rollout, _| {
        samples.add(&[], rollout.status.replicas.saturating_sub(rollout.status.available_replicas));
    }),
    ("rollout_info_replicas_desired", "gauge", "spec.replicas.", |samples, rollout, _| {
        samples.add(&[], rollout.desired.spec.replicas());
    }),
    ("rollout_info_replicas_updated", "gauge", "Pods of the desired template.", |samples, rollout, _| {
        samples.add(&[], rollout.status.updated_replicas);
    }),
    ("rollout_phase", "gauge", "1 for the present phase. Prefer rollout_info.", |samples, rollout, _| {
        let (present, strategy) = (phase(rollout), strategy(rollout));
        ROLLOUT_PHASES.iter().for_each(|one| samples.add(&[("phase", one), ("strategy", strategy)], *one == present));
    }),
    ("rollout_events_total", "counter", "Events about a Rollout.", |samples, _, tally| {
        for ((warning, reason), count) in &tally.events {
            samples.add(&[("reason", reason), ("type", if *warning { "Warning" } else { "Normal" })], *count);
        }
    }),
    ("rollout_reconcile", "histogram", "Seconds for a pass over a Rollout.", |samples, _, tally| {
        passes(samples, tally, ["rollout_reconcile_bucket", "rollout_reconcile_sum", "rollout_reconcile_count"]);
    }),
    ("rollout_reconcile_error", "counter", "Passes over a Rollout that failed.", failed_passes),
];

const RUN_FAMILIES: [Family<RunModel>; 6] = [
    ("analysis_run_info", "gauge", "An AnalysisRun, with its phase.", |samples, run, _| {
        samples.add(&[("phase", run.phase().as_str())], 1);
    }),
    ("analysis_run_phase", "gauge", "1 for the present phase. Prefer analysis_run_info.", |samples, run, _| {
        RUN_PHASES.iter().for_each(|one| samples.add(&[("phase", one.as_str())], *one == run.phase()));
    }),
    ("analysis_run_metric_type", "gauge", "A metric of a run, with its provider.", |samples, run, _| {
        run.metrics.iter().for_each(|metric| samples.add(&[("metric", &metric.name), ("type", metric.provider)], 1));
    }),
    ("analysis_run_metric_phase", "gauge", "1 for a metric's present phase.", |samples, run, _| {
        for (metric, one) in run.metrics.iter().flat_map(|metric| RUN_PHASES.map(|one| (metric, one))) {
            let dry_run = if metric.dry_run { "true" } else { "false" };
            let labels =
                [("dry_run", dry_run), ("metric", &metric.name), ("phase", one.as_str()), ("type", metric.provider)];
            samples.add(&labels, one == metric.phase);
        }
    }),
    ("analysis_run_reconcile", "histogram", "Seconds for a pass over an AnalysisRun.", |samples, _, tally| {
        let names = ["analysis_run_reconcile_bucket", "analysis_run_reconcile_sum", "analysis_run_reconcile_count"];
        passes(samples, tally, names);
    }),
    ("analysis_run_reconcile_error", "counter", "Passes over an AnalysisRun that failed.", failed_passes),
];

const EXPERIMENT_FAMILIES: [Family<ExperimentModel>; 4] = [
    ("experiment_info", "gauge", "An Experiment, with its phase.", |samples, experiment, _| {
        samples.add(&[("phase", experiment.status.phase.as_str())], 1);
    }),
    ("experiment_phase", "gauge", "1 for the present phase. Prefer experiment_info.", |samples, experiment, _| {
        RUN_PHASES.iter().for_each(|one| samples.add(&[("phase", one.as_str())], *one == experiment.status.phase));
    }),
    ("experiment_reconcile", "histogram", "Seconds for a pass over an Experiment.", |samples, _, tally| {
        passes(
            samples,
            tally,
            ["experiment_reconcile_bucket", "experiment_reconcile_sum", "experiment_reconcile_count"],
        );
    }),
    ("experiment_reconcile_error", "counter", "Passes over an Experiment that failed.", failed_passes),
];

const TEMPLATE_FAMILIES: [Family<TemplateModel>; 2] = [
    ("analysis_template_info", "gauge", "An analysis template.", |samples, _, _| samples.add(&[], 1)),
    ("analysis_template_metric_info", "gauge", "A metric of a template, with its provider.", |samples, template, _| {
        let mut metrics: Vec<_> = template.spec.iter().flat_map(|spec| &spec.metrics).collect();
        // Two equal series would spoil the whole scrape.
        metrics.sort_by_key(|metric| &metric.name);
        metrics.dedup_by_key(|metric| &metric.name);
        for metric in metrics {
            samples.add(&[("metric", &metric.name), ("type", metric.provider.label())], 1);
        }
    }),
];

/// The first pieces continue the family [`REQUESTS`], which the caller has begun.
pub fn pieces(Census { rollouts, runs, experiments, templates }: Census) -> impl Iterator<Item = String> + Send {
    let (rollouts, runs) = (Arc::<[_]>::from(rollouts), Arc::<[_]>::from(runs));
    let experiments = Arc::<[_]>::from(experiments);
    samples(rollouts.clone(), REQUESTS, requests)
        .chain(samples(runs.clone(), REQUESTS, requests))
        .chain(samples(experiments.clone(), REQUESTS, requests))
        .chain(families(rollouts, ROLLOUT_FAMILIES))
        .chain(families(runs, RUN_FAMILIES))
        .chain(families(experiments, EXPERIMENT_FAMILIES))
        .chain(families(templates.into(), TEMPLATE_FAMILIES))
}

fn families<M, const N: usize>(objects: Arc<[Counted<M>]>, families: [Family<M>; N]) -> impl Iterator<Item = String> {
    families.into_iter().flat_map(move |(name, kind, help, write)| {
        let mut header = Exposition::default();
        header.family(name, kind, help);
        std::iter::once(header.text).chain(samples(objects.clone(), name, write))
    })
}

fn samples<M>(
    objects: Arc<[Counted<M>]>,
    family: &'static str,
    write: fn(&mut Samples, &Object<M>, &Tally),
) -> impl Iterator<Item = String> {
    let mut last_length = 0;
    (0..objects.len()).step_by(OBJECTS_PER_PIECE).map(move |start| {
        let (mut out, untouched) = (Exposition { text: String::with_capacity(last_length) }, Tally::default());
        let mut identity = Identity::default();
        for (object, tally) in objects[start..].iter().take(OBJECTS_PER_PIECE) {
            let identity = identity.set(object.meta.key.namespace(), object.meta.key.name());
            write(&mut Samples { out: &mut out, family, identity }, object, tally.as_deref().unwrap_or(&untouched));
        }
        last_length = out.text.len() * 9 / 8;
        out.text
    })
}

fn requests<M>(samples: &mut Samples, object: &Object<M>, tally: &Tally) {
    for (class, count) in &tally.requests {
        write_requests(samples.out, samples.identity, object.meta.key.kind, *class, (*count).into());
    }
}

pub fn write_requests(out: &mut Exposition, identity: &Identity, kind: Kind, class: RequestClass, count: i64) {
    let (code, verb) = (class.code.to_string(), format!("{:?}", class.verb));
    out.sample_of(REQUESTS, identity, &[("kind", kind.plural()), ("status_code", &code), ("verb", &verb)], count);
}

fn passes(samples: &mut Samples, tally: &Tally, [bucket, sum, count]: [&str; 3]) {
    const BOUNDS: [&str; PASS_BUCKETS.len() + 1] = ["0.01", "0.15", "0.25", "0.5", "1", "+Inf"];
    if tally.passes > 0 {
        for (bound, passes) in BOUNDS.into_iter().zip(tally.passes_within.into_iter().chain([tally.passes])) {
            samples.out.sample_of(bucket, samples.identity, &[("le", bound)], i64::from(passes));
        }
        samples.out.sample_of(sum, samples.identity, &[], tally.pass_seconds);
        samples.out.sample_of(count, samples.identity, &[], i64::from(tally.passes));
    }
}

fn failed_passes<M>(samples: &mut Samples, _: &Object<M>, tally: &Tally) {
    if tally.failed_passes > 0 {
        samples.add(&[], tally.failed_passes);
    }
}

/// Not `status.phase`: Argo's label follows the conditions.
fn phase(rollout: &RolloutModel) -> &'static str {
    let find = |kind| conditions::find(&rollout.status, kind);
    match find(CONDITION_PROGRESSING).map_or("", |condition| &condition.reason) {
        _ if find(CONDITION_INVALID_SPEC).is_some() => "InvalidSpec",
        REASON_NEW_REPLICA_SET_AVAILABLE => "Completed",
        REASON_ROLLOUT_PAUSED => "Paused",
        REASON_REPLICA_SET_CREATE_ERROR => "Error",
        REASON_PROGRESS_DEADLINE_EXCEEDED => "Timeout",
        REASON_ROLLOUT_ABORTED => "Abort",
        _ => "Progressing",
    }
}

fn strategy(rollout: &RolloutModel) -> &'static str {
    let strategy = &rollout.desired.spec.strategy;
    match (&strategy.blue_green, &strategy.canary) {
        (Some(_), _) => "blueGreen",
        (None, Some(_)) => "canary",
        (None, None) => "none",
    }
}

fn router(rollout: &RolloutModel) -> &'static str {
    let Some(routing) = rollout.desired.spec.canary().and_then(|canary| canary.traffic_routing.as_ref()) else {
        return "";
    };
    let routers = [
        ("ALB", routing.alb.is_some()),
        ("Ambassador", routing.ambassador.is_some()),
        ("Istio", routing.istio.is_some()),
        ("Nginx", routing.nginx.is_some()),
        ("SMI", routing.smi.is_some()),
        ("AppMesh", routing.app_mesh.is_some()),
    ];
    routers.into_iter().find(|(_, used)| *used).map_or("", |(name, _)| name)
}
