//! The real runtime, in this process, on a clock that moves only when the test moves it.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use kube::config::Kubeconfig;
use serde_json::{Value, json};
use serin_analysis::MeasurerOptions;
use serin_controller::{Controller, Environment, KubeApi, Options, Scope, SoleOwner, VirtualClock};
use tokio_util::sync::CancellationToken;

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);
/// 2030-01-01T00:00:00Z.
const START: i64 = 1_893_456_000;

#[test]
fn a_canary_that_takes_days_runs_through_on_a_virtual_clock() {
    let namespace = Namespace::new("virtual");
    let clock = Arc::new(VirtualClock::starting_at(jiff::Timestamp::from_second(START).unwrap()));
    let stop = CancellationToken::new();
    // With two threads an Event can meet a pass in the line for the budget, and wait on a clock that stands still.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let config = kube::Config::try_from(Kubeconfig::read_from(LAB.kubeconfig()).unwrap()).unwrap();
    let api = Arc::new(runtime.block_on(async { KubeApi::connect(config) }).unwrap());
    let options = Options {
        scope: Scope {
            namespace: Some(namespace.name.clone()),
            instance_id: Some("virtual".into()),
            ..Scope::default()
        },
        request_period: Duration::from_millis(25),
        object_metrics: true,
        burst: NonZeroU32::new(10_000).unwrap(),
        measurer: MeasurerOptions { default_address: Some(LAB.prometheus_url().into()), ..Default::default() },
    };
    let environment = Environment { api, clock: clock.clone(), ownership: Arc::new(SoleOwner), providers: None };
    let running = runtime.spawn(Controller::new(options, environment).unwrap().run(stop.clone()));

    let apply = |object| namespace.apply_json(&merged(object, instance_label("virtual")));
    let wait_for =
        |what, holds: fn(&Value) -> bool| namespace.wait_until("Rollout", "web", what, |web| holds(&web["status"]));
    let sleep_through = |expected: Duration| {
        wait_until_equal("the controller sleeps for", || clock.next_wake(), Some(expected));
        clock.advance(expected);
    };
    // Prometheus answers with the time that it was asked about.
    let metric = json!({"name": "time", "interval": "1h", "count": 3, "provider": {"prometheus": {"query": "time()"}}});
    apply(object("AnalysisTemplate", "hourly", json!({"metrics": [metric]})));
    let steps = json!([{"setWeight": 50}, {"pause": {"duration": "48h"}}, {"analysis": {"templates": [{"templateName": "hourly"}]}}]);
    apply(rollout("web", 2, json!({"steps": steps})));
    wait_for("is healthy", |status| status["phase"] == "Healthy");

    namespace.serin("set image web web=web:v2").succeeds();
    let paused = wait_for("is paused", |status| status["phase"] == "Paused");
    assert_eq!(paused["status"]["pauseConditions"][0]["startTime"], "2030-01-01T00:00:00Z");
    sleep_through(48 * HOUR);
    sleep_through(HOUR);
    sleep_through(HOUR);
    wait_for("is promoted", |status| status["phase"] == "Healthy");

    let runs = namespace.list("AnalysisRun");
    let measurements = runs[0]["status"]["metricResults"][0]["measurements"].as_array().unwrap();
    let hours: Vec<_> =
        measurements.iter().map(|one| (text(&one["value"]).parse::<i64>().unwrap() - START) / 3600).collect();
    assert_eq!((runs.len(), hours), (1, vec![48, 49, 50]));
    wait_until("no timer is left", || clock.next_wake(), Option::is_none);
    stop.cancel();
    runtime.block_on(running).unwrap().unwrap();
}
