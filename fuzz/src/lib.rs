//! A target for each parser of our own. It panics if a property is broken, and returns whether the input was accepted.

use futures::executor::block_on;
use jiff::Timestamp;
use serde_json::{Value, json};
use serin_analysis::run::{RunInput, advance};
use serin_conditions::Input;
use serin_controller::{Inquiry, ListReader};
use serin_crds::keda::TriggerSpec;
use serin_crds::{AnalysisRun, RawObject, RolloutStatus, decode, hash};
use serin_scaling::trigger::{Source, Trigger};
use serin_sharding::{Group, ShardSet};

pub type Target = fn(&str) -> bool;

/// Each has a folder of that name in `seeds`.
pub const TARGETS: [(&str, Target); 10] = [
    ("condition", condition),
    ("duration", duration),
    ("json_path", json_path),
    ("lease", lease),
    ("list", list),
    ("quantity", quantity),
    ("reply", reply),
    ("rollout", rollout),
    ("run", run),
    ("trigger", trigger),
];

/// 2026-01-01T00:00:00Z.
const NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// With its regular expressions, time layouts and number formats.
fn condition(text: &str) -> bool {
    let result = json!({"n": 0.5, "s": "é", "l": [1, [2]], "none": null});
    let outcome = serin_conditions::evaluate(text, Input::Json(&result), NOW);
    if let Err(refusal) = serin_conditions::check_syntax(text) {
        assert_eq!(outcome, Err(refusal));
    }
    outcome.inspect_err(|error| assert!(!error.to_string().contains(char::is_control), "{error}")).is_ok()
}

fn duration(text: &str) -> bool {
    let Ok(duration) = serin_crds::duration::parse(text) else { return false };
    assert_eq!(serin_crds::duration::parse(&format!("{}ns", duration.as_nanos())), Ok(duration));
    true
}

/// Text in front is the first match of whatever can be followed at all.
fn json_path(text: &str) -> bool {
    let document =
        json!({"items": [{"name": "a", "load": 0.5, "ok": true}, {"name": "é", "tags": [[], null]}], "a.b": {}});
    let is_followed = serin_analysis::first_json_path_match(text, &document).is_ok();
    if let Ok(first) = serin_analysis::first_json_path_match(&format!("x{{}}{text}"), &document) {
        assert_eq!(first, "x");
    }
    is_followed
}

/// A holder's identity on the first line, and the shards that it wants on the second.
fn lease(text: &str) -> bool {
    let (holder, shards) = text.split_once('\n').unwrap_or((text, ""));
    let Some(group) = Group::of(holder) else { return false };
    assert_ne!(group.leader_lease(), group.shard_lease(0));
    let shards = ShardSet::parse(group.shards.unwrap_or(1), shards);
    assert_eq!(ShardSet::parse(shards.out_of(), &shards.to_string()), shards);
    true
}

/// Reading a LIST response item by item finds the items that decoding it whole finds.
fn list(text: &str) -> bool {
    let (mut reader, mut items) = (ListReader::new(text.as_bytes()), Vec::new());
    loop {
        match block_on(reader.read_item::<Value>()) {
            Ok(Some(item)) => items.push(item),
            Ok(None) => break,
            Err(_) => return false,
        }
    }
    // With a duplicate or escaped key, serde_json keeps only the last value.
    if let Ok(whole) = serde_json::from_str::<Value>(text)
        && text.matches("\"items\"").count() == 1
        && !text.contains("\\u")
    {
        assert_eq!(items, whole["items"].as_array().cloned().unwrap_or_default());
    }
    true
}

/// A template that can be hashed can be compared with its ReplicaSet's, and no other.
fn quantity(text: &str) -> bool {
    let pod = json!({"spec": {"containers": [{"name": "web", "resources": {"limits": {"cpu": text}}}]}});
    let is_comparable = hash::template_digest(&pod.to_string()).is_ok();
    assert_eq!(hash::pod_template_hash(&pod.into(), None).is_ok(), is_comparable);
    is_comparable
}

fn reply(text: &str) -> bool {
    let Ok(numbers) = serin_analysis::read_prometheus_reply(text.as_bytes()) else { return false };
    assert!(numbers.len() < text.len());
    true
}

/// Through decoding, validation, both hashes and a whole plan, whose status must be one that we can read back.
fn rollout(text: &str) -> bool {
    let Ok(raw) = serde_json::from_str::<RawObject>(text) else { return false };
    let Some((status, is_valid)) = Inquiry::status_if_alone(&raw, NOW) else {
        panic!("it asks again for what was just read")
    };
    assert_eq!(decode::from_json::<RolloutStatus>("status", &json!(status).to_string()), Ok(status));
    is_valid
}

/// With its placeholders, counts, intervals and patterns. What one pass stores, the next has no need to change.
fn run(text: &str) -> bool {
    let Ok(AnalysisRun { spec, status, .. }) = decode::from_json("", text) else { return false };
    let input = RunInput { spec: &spec, status: &status, measured: &[], in_flight: &[], now: NOW };
    let first = advance(&input);
    assert_eq!(advance(&RunInput { status: &first.status, ..input }).status, first.status);
    !first.status.phase.is_final()
}

/// A trigger's type on the first line, its metadata on the next ones, and after an empty line a reply.
fn trigger(text: &str) -> bool {
    let (settings, reply) = text.split_once("\n\n").unwrap_or((text, ""));
    let mut lines = settings.lines();
    let type_ = lines.next().unwrap_or_default().into();
    let metadata =
        lines.filter_map(|line| line.split_once(' ')).map(|(key, value)| (key.into(), value.into())).collect();
    match Trigger::new(&TriggerSpec { type_, metadata, ..TriggerSpec::default() }, &Default::default())
        .map(|it| it.source)
    {
        Ok(Source::MetricsApi { location, .. }) => location.find(reply).is_ok(),
        Ok(Source::Cron(schedule)) => schedule.read("", NOW).is_ok(),
        Ok(_) => true,
        Err(problem) => {
            assert!(!problem.to_string().contains(char::is_control), "{problem}");
            false
        }
    }
}
