//! Shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn parse<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// A Prometheus metric with `fields` added or replaced.
pub(crate) fn metric(name: &str, fields: Value) -> Value {
    let mut metric = json!({"name": name, "provider": {"prometheus": {"query": "up"}}});
    metric.as_object_mut().unwrap().extend(parse::<serde_json::Map<_, _>>(fields));
    metric
}
