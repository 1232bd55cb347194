//! Decodes what an abort needs from a Rollout's spec or status that cannot be decoded as a whole.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serin_crds::{
    BlueGreenStatus, BlueGreenStrategy, CanaryStatus, CanaryStrategy, FieldError, RolloutStatus, RolloutStrategy,
    RolloutTrafficRouting, Time, decode,
};

const TIME_FIELDS: [&str; 10] = [
    "abortedAt",
    "restartedAt",
    "startTime",
    "lastUpdateTime",
    "lastTransitionTime",
    "rolloutStartedAt",
    "manualPauseStartedAt",
    "finishedAt",
    "startedAt",
    "updatedAt",
];

/// The strategy without its undecodable fields. It has neither kind if it may have had a router that is lost.
pub fn salvage_strategy(spec_json: &str) -> RolloutStrategy {
    let mut spec: Value = serde_json::from_str(spec_json).unwrap_or_default();
    let Some(strategy) = spec.get_mut("strategy") else { return RolloutStrategy::default() };
    let routing = strategy.pointer_mut("/canary/trafficRouting").filter(|routing| !routing.is_null());
    if routing.as_ref().is_some_and(|routing| !routing.is_object()) {
        return RolloutStrategy::default();
    }
    retain_decodable::<RolloutTrafficRouting>(routing);
    retain_decodable::<CanaryStrategy>(strategy.get_mut("canary"));
    retain_decodable::<BlueGreenStrategy>(strategy.get_mut("blueGreen"));
    decode::from_json("", &strategy.to_string()).unwrap_or_default()
}

/// An unreadable timestamp is no error: it becomes [`Timestamp::MAX`], which the planner replaces with the current
/// time. After any other error, the result has only `phase` and `message`, unless it is aborted.
pub fn salvage_status(status_json: &str) -> (RolloutStatus, Option<FieldError>) {
    let error = match decode::from_json("status", status_json) {
        Ok(status) => return (status, None),
        Err(error) => error,
    };
    let Ok(mut value) = serde_json::from_str::<Value>(status_json) else {
        return (RolloutStatus::default(), Some(error));
    };
    replace_unreadable_times(&mut value);
    let error = match decode::from_json("status", &value.to_string()) {
        Ok(status) => return (status, None),
        Err(error) => error,
    };
    retain_decodable::<CanaryStatus>(value.get_mut("canary"));
    retain_decodable::<BlueGreenStatus>(value.get_mut("blueGreen"));
    retain_decodable::<RolloutStatus>(Some(&mut value));
    let status: RolloutStatus = decode::from_json("status", &value.to_string()).unwrap_or_default();
    if status.abort {
        return (status, Some(error));
    }
    (RolloutStatus { phase: status.phase, message: status.message, ..RolloutStatus::default() }, Some(error))
}

fn retain_decodable<T: DeserializeOwned>(object: Option<&mut Value>) {
    if let Some(Value::Object(fields)) = object {
        fields.retain(|key, value| {
            let single_field = Value::Object(Map::from_iter([(key.clone(), value.clone())]));
            decode::from_json::<T>("", &single_field.to_string()).is_ok()
        });
    }
}

/// The recursion is bounded by serde_json's depth limit.
fn replace_unreadable_times(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                if !TIME_FIELDS.contains(&key.as_str()) {
                    replace_unreadable_times(field);
                } else if serde_json::from_value::<Option<Time>>(field.clone()).is_err() {
                    *field = json!(Time::new(Timestamp::MAX));
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(replace_unreadable_times),
        _ => {}
    }
}
