//! Each verb, given by Argo's plugin and by Serin to twin objects.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use serin_crds::names;

use super::in_parallel;
use crate::support::*;

const KINDS: [&str; 4] = ["Rollout", "AnalysisRun", "Experiment", "Deployment"];

/// These leave no trace, and word or lay out what they print in their own way.
const VIEWS: [&str; 18] = [
    "get rollout web",
    "get ro web --no-color",
    "get rollouts web -w --timeout-seconds 1",
    "get rollout gone",
    "get experiment trial",
    "get exp trial --no-color",
    "get exp gone",
    "list rollouts --name web --timestamps",
    "list ro -A --name nothing",
    "list experiments",
    "list exp -A",
    "version --short",
    "completion bash",
    "completion tcsh",
    "help",
    "get",
    "terminate",
    "no-such-verb",
];

/// For every state of the Rollout.
const ORDERS: [&str; 17] = [
    "promote web",
    "promote web --full",
    "promote web -c",
    "promote web --skip-all-steps",
    "promote web -c -a",
    "pause web",
    "abort web",
    "retry rollout web",
    "restart web",
    "restart web --in 10m",
    "set image web web=web:9",
    "set image web *=web:9",
    "set image web nobody=web:9",
    "undo web",
    "undo web --to-revision 1",
    "undo web --to-revision 7",
    "status web --watch=false",
];

/// For one state.
const OTHERS: [&str; 18] = [
    "terminate analysisrun web-h3-3",
    "terminate ar web-h3-3 gone",
    "terminate experiment trial",
    "terminate exp gone",
    "retry experiment trial",
    "retry exp gone",
    "pause web gone",
    "abort gone web",
    "retry ro gone",
    "promote gone",
    "promote",
    "promote web web",
    "restart gone",
    "set image web web",
    "set image gone web=web:9",
    "undo gone",
    "status gone",
    "status web -t 1s",
];

/// Changes a Rollout that is paused in mid-update.
type Preparation = fn(&Namespace);

const STATES: [(&str, Preparation); 8] = [
    ("paused", |_| {}),
    ("measuring", |ns| report_phase(ns, "Progressing", "more replicas need to be updated")),
    ("held", |ns| {
        ns.patch("Rollout", "web", json!({"spec": {"paused": true}}));
        report_phase(ns, "Paused", "manually paused");
    }),
    ("inconclusive", |ns| {
        let pause = json!({"reason": "InconclusiveAnalysisRun", "startTime": "2026-01-01T00:00:00Z"});
        let canary = json!({"currentStepAnalysisRunStatus": {"name": "web-h3-3", "status": "Inconclusive"}});
        ns.patch_status("Rollout", "web", json!({"pauseConditions": [pause], "canary": canary}));
    }),
    ("aborted", |ns| {
        ns.patch_status(
            "Rollout",
            "web",
            json!({"abort": true, "abortedAt": "2026-01-01T00:00:00Z", "currentStepIndex": 0}),
        );
        report_phase(ns, "Degraded", "RolloutAborted: Rollout aborted update to revision 3");
    }),
    ("healthy", |ns| {
        ns.patch_status("Rollout", "web", json!({"stableRS": "h3", "currentStepIndex": 3}));
        report_phase(ns, "Healthy", "");
    }),
    ("blue-green", |ns| {
        ns.patch(
            "Rollout",
            "web",
            json!({"spec": {"strategy": {"canary": null, "blueGreen": {"activeService": "a"}}}}),
        );
        ns.patch_status("Rollout", "web", json!({"observedGeneration": "2", "currentStepIndex": null}));
    }),
    ("referring", |ns| {
        let spec =
            json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": pod_template("web:3")});
        ns.apply_json(&object("Deployment", "base", spec));
        let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"});
        let metadata = json!({"annotations": {names::ANNOTATION_WORKLOAD_GENERATION: "1"}});
        ns.patch("Rollout", "web", json!({"metadata": metadata, "spec": {"template": null, "workloadRef": reference}}));
        ns.patch_status("Rollout", "web", json!({"observedGeneration": "2", "workloadObservedGeneration": "1"}));
    }),
];

fn twin(prepare: Preparation) -> Namespace {
    let ns = mid_update("twin");
    (1..=3).for_each(|revision| add_replica_set(&ns, revision, 0));
    add_failed_run(&ns);
    let templates =
        json!([{"name": "a", "selector": {"matchLabels": {"app": "web"}}, "template": pod_template("web:3")}]);
    let rest = json!({"metadata": {"labels": {names::LABEL_INSTANCE_ID: "none"}}, "status": {"phase": "Failed"}});
    ns.apply_json(&merged(object("Experiment", "trial", json!({"templates": templates})), rest));
    prepare(&ns);
    ns
}

/// Go writes back empty structs for absent ones, and its own clock.
fn meaning(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(meaning).collect(),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| match key.as_str() {
                "restartAt" => {
                    let ahead = text(value).parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now());
                    (key.clone(), json!((ahead.as_secs_f64() / 60.0).round() as i64))
                }
                _ => (key.clone(), meaning(value)),
            };
            let says_something =
                |(key, value): &(String, Value)| key == "pause" || !(value.is_null() || *value == json!({}));
            Value::Object(fields.iter().map(field).filter(says_something).collect())
        }
        other => other.clone(),
    }
}

fn contents(ns: &Namespace) -> Value {
    let describe = |kind: &str, it: Value| {
        meaning(&json!([
            it["metadata"]["name"],
            it["spec"],
            if kind == "Deployment" { &Value::Null } else { &it["status"] }
        ]))
    };
    KINDS.iter().flat_map(|kind| ns.list(kind).into_iter().map(|it| describe(kind, it))).collect()
}

#[test]
#[ignore = "needs Argo Rollouts' kubectl plugin"]
fn each_verb_makes_the_same_change_and_exits_alike() {
    let orders = STATES.iter().flat_map(|state| ORDERS.map(|line| (*state, line)));
    // After `pause`, the plugin's `promote` also skips the current step; after an abort, it reports success.
    let orders = orders.filter(|((state, _), line)| !(["held", "aborted"].contains(state) && *line == "promote web"));
    let ended = STATES[4..6].iter().map(|state| (*state, "status web"));
    let cases: Vec<_> = orders.chain(ended).chain(OTHERS.iter().chain(&VIEWS).map(|line| (STATES[0], *line))).collect();
    let differences = AtomicUsize::new(0);
    in_parallel(&cases, |((state, prepare), line)| {
        let [theirs, ours] = [path_from("ARGO_PLUGIN"), SERIN.into()].map(|program| {
            let (ns, mut command) = (twin(*prepare), LAB.command(program));
            let outcome = command.args(["--namespace", &ns.name]).args(line.split(' ')).run();
            // The plugin says "retried" of an Experiment that it terminates.
            // Serin's `undo` also names the revision.
            let has_own_output = VIEWS.contains(line) || line.starts_with("terminate exp") || line.starts_with("undo");
            let is_compared = outcome.code == Some(0) && !has_own_output;
            (outcome.code, is_compared.then_some(outcome.stdout), contents(&ns))
        });
        if theirs != ours {
            differences.fetch_add(1, Ordering::Relaxed);
            eprintln!(
                "`{line}` when {state}:\n  plugin {:?} {:?} {}\n  serin  {:?} {:?} {}",
                theirs.0, theirs.1, theirs.2, ours.0, ours.1, ours.2
            );
        }
    });
    assert_eq!(differences.into_inner(), 0, "of {} cases", cases.len());
    eprintln!("{} cases agree", cases.len());
}
