//! The reply to `/metrics`, sent in pieces.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serin_profiling::cgroup;

use super::cpu::{self, Activity};
use super::exposition::{Exposition, Identity};
use super::{QUEUES, SCALING_QUEUES, job_sets, objects, queue_name};
use crate::Scope;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::executor::Executor;
use crate::runtime::object::Kind;
use crate::runtime::ownership::ShardSet;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn scrape(executor: &Executor) -> Response {
    let Executor { metrics, index, dispatcher, ownership, counts_per_object, .. } = executor;
    let held = ownership.held();
    let mut out = match metrics.render() {
        Ok(text) => Exposition { text },
        Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    };
    write_version(&mut out);
    write_shards(&mut out, held, index.listed());
    write_cpu(&mut out);
    write_queues(&mut out, dispatcher, index.scope());
    if *counts_per_object && index.scope().serves(Kind::JobSet) {
        job_sets::write(&mut out, &index.job_sets(held));
    }
    out.family(objects::REQUESTS, "counter", "Requests to the API server, lists and watches aside.");
    for ((kind, class), count) in executor.unattributed_requests.lock().iter() {
        objects::write_requests(&mut out, Identity::default().set("N/A", "N/A"), *kind, *class, *count);
    }

    let mut objects = counts_per_object.then(|| objects::pieces(index.census(held))).into_iter().flatten();
    let rest = std::iter::from_fn(move || Activity::Reporting.run(|| objects.find(|piece| !piece.is_empty())));
    let pieces = futures::stream::iter(std::iter::once(out.text).chain(rest).map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], Body::from_stream(pieces)).into_response()
}

fn write_version(out: &mut Exposition) {
    out.family("argo_rollouts_controller_info", "gauge", "The running version.");
    out.sample("argo_rollouts_controller_info", &[("version", VERSION)], 1);
    out.family("build_info", "gauge", "The running version.");
    out.sample("build_info", &[("version", VERSION)], 1);
}

fn write_shards(out: &mut Exposition, held: ShardSet, listed: ShardSet) {
    for (name, help, value) in [
        ("serin_shards", "Shards of this instance: 1 without --shards.", f64::from(held.out_of())),
        ("serin_shards_held", "Shards that this replica may write now.", held.iter().count() as f64),
        ("serin_shards_listed", "Shards that this replica has in memory.", listed.iter().count() as f64),
    ] {
        out.family(name, "gauge", help);
        out.sample(name, &[], value);
    }
}

fn write_cpu(out: &mut Exposition) {
    out.family("serin_cpu_seconds_total", "counter", "CPU time by activity.");
    for (activity, spent) in cpu::by_activity() {
        out.sample("serin_cpu_seconds_total", &[("activity", activity)], spent.as_secs_f64());
    }
    let Some(throttling) = cgroup::throttling() else { return };
    for (name, help, value) in [
        ("serin_cpu_periods_total", "Periods of the cgroup's CPU limit.", throttling.periods as f64),
        (
            "serin_cpu_throttled_periods_total",
            "Periods in which the limit was reached.",
            throttling.throttled_periods as f64,
        ),
        ("serin_cpu_throttled_seconds_total", "Time held back by the limit.", throttling.throttled.as_secs_f64()),
    ] {
        out.family(name, "counter", help);
        out.sample(name, &[], value);
    }
}

fn write_queues(out: &mut Exposition, dispatcher: &Dispatcher, scope: &Scope) {
    let kinds =
        QUEUES.into_iter().chain(SCALING_QUEUES.into_iter().chain([Kind::JobSet]).filter(|kind| scope.serves(*kind)));
    let loads = kinds.map(|kind| (queue_name(kind), dispatcher.load(Some(kind))));
    let figures = loads.map(|(name, load)| {
        (name, [load.waiting as f64, load.running_time.as_secs_f64(), load.longest_running.as_secs_f64()])
    });
    let figures: Vec<_> = figures.collect();
    let families = [
        ("workqueue_depth", "Keys that wait for a pass."),
        ("workqueue_unfinished_work_seconds", "How long the running passes have run, in all."),
        ("workqueue_longest_running_processor_seconds", "How long the oldest running pass has run."),
    ];
    for (position, (family, help)) in families.into_iter().enumerate() {
        out.family(family, "gauge", help);
        figures.iter().for_each(|(name, values)| out.sample(family, &[("name", name)], values[position]));
    }
}
