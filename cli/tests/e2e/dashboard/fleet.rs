//! A made-up fleet that no controller serves: each Rollout's status is written here.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::*;

const TEAMS: &str = "payments search identity catalog shipping billing growth media support pricing ledger maps";
const REGIONS: &str = "eu us ap br in jp ca uk au za";
const SUBJECTS: &str = "cart invoice session ranking fraud tax order email quote refund profile label stock token feed \
    route review export wallet coupon";
const PARTS: &str = "api worker gateway sync web";
const STEPS: u32 = 8;

pub enum State {
    Healthy,
    /// At this step.
    Moving(u32),
    Waiting,
    Aborted,
    Stuck,
}

pub struct Member {
    pub namespace: Namespace,
    pub name: String,
    pub state: State,
}

/// A hundred to a namespace. About one in twenty is on the move, and one in two hundred needs a person.
pub fn create(size: usize) -> Vec<Member> {
    let word = |words: &'static str, at: usize| words.split_whitespace().cycle().nth(at).unwrap();
    let namespace = |at: usize| format!("{}-{}{}", word(TEAMS, at), word(REGIONS, at / 12), "x".repeat(at / 120));
    let mut random = fastrand::Rng::with_seed(12);
    let member = |number: usize| Member {
        namespace: Namespace { name: namespace(number / 100) },
        name: format!("{}-{}", word(SUBJECTS, number % 20), word(PARTS, number % 100 / 20)),
        state: match number % 1201 {
            107 | 941 => State::Aborted,
            466 => State::Stuck,
            20 | 333 | 778 => State::Waiting,
            _ if random.u32(..20) == 0 => State::Moving(random.u32(..STEPS - 2)),
            _ => State::Healthy,
        },
    };
    let members: Vec<_> = (0..size).map(member).collect();
    for group in members.chunks(100) {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": group[0].namespace.name}});
        LAB.apply(&namespace.to_string()).unwrap();
    }
    thread::scope(|scope| {
        for first in 0..4 {
            let share = members.iter().zip(0..).skip(first).step_by(4);
            scope.spawn(|| share.for_each(|(it, seed)| add(&it.namespace, &it.name, &it.state, seed)));
        }
    });
    members
}

pub fn add(namespace: &Namespace, name: &str, state: &State, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let timed = json!({"pause": {"duration": "10m"}});
    let steps = json!([
        {"setWeight": 5}, timed, {"setWeight": 20}, timed, {"setWeight": 50}, timed, {"setWeight": 80}, {"pause": {}},
    ]);
    let image = format!("registry.example/{name}:{}.{}.{}", random.u32(1..5), random.u32(..40), random.u32(..6));
    let (replicas, team) = (random.u32(2..24), namespace.name.split('-').next());
    let resources = json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}});
    let container = json!({"name": "app", "image": image, "ports": [{"containerPort": 8080}], "resources": resources});
    let particulars = json!({
        "metadata": {"labels": {INSTANCE_LABEL: "nobody", "team": team}},
        "spec": {"template": {"spec": {"containers": [container]}}},
    });
    namespace.apply_json(&merged(rollout(name, replicas, json!({"steps": steps})), particulars));
    let counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"].map(|it| (it, replicas));
    namespace.patch_status("Rollout", name, merged(Value::from_iter(counts), status(name, state, &mut random)));
}

pub fn status(name: &str, state: &State, random: &mut fastrand::Rng) -> Value {
    let (phase, step, longest, message) = match *state {
        State::Healthy => ("Healthy", STEPS, 2_000_000, String::new()),
        State::Moving(step) if step % 2 == 0 => ("Progressing", step, 300, "more replicas need to be updated".into()),
        State::Moving(step) => ("Paused", step, 500, "CanaryPauseStep".into()),
        State::Waiting => ("Paused", STEPS - 1, 20_000, "CanaryPauseStep".into()),
        State::Aborted => {
            let (metric, limit) = [("success-rate", 2), ("p99-latency", 0)][name.len() / 2 % 2];
            let verdict = format!("assessed Failed due to failed ({}) > failureLimit ({limit})", limit + 1);
            let cause = format!("Background analysis phase error/failed: Metric {metric:?} {verdict}");
            ("Degraded", 0, 3000, format!("RolloutAborted: Rollout aborted update to revision 14: {cause}"))
        }
        State::Stuck => {
            let cause = format!("ReplicaSet \"{name}-6d4b7c9f58\" has timed out progressing.");
            ("Degraded", 2, 3000, format!("ProgressDeadlineExceeded: {cause}"))
        }
    };
    let since = format!("{:.0}", Timestamp::now() - Duration::from_secs(random.u64(20..longest)));
    let condition = |type_: &str| {
        let (status, reason) = (if phase == "Degraded" { "False" } else { "True" }, format!("Rollout{type_}"));
        json!({
            "type": type_, "status": status, "reason": reason, "message": message,
            "lastUpdateTime": since, "lastTransitionTime": since,
        })
    };
    json!({
        "observedGeneration": "1",
        "phase": phase,
        "message": message,
        "currentStepIndex": step,
        "currentPodHash": "6d4b7c9f58",
        "stableRS": if phase == "Healthy" { "6d4b7c9f58" } else { "79c5f8b6d4" },
        "abort": matches!(state, State::Aborted),
        "pauseConditions": (phase == "Paused").then(|| json!([{"reason": "CanaryPauseStep", "startTime": since}])),
        "conditions": (["Healthy", "Completed", "Progressing", "Available"].map(condition)),
    })
}
