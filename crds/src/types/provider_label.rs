//! The `type` label that Argo's metrics give each provider.

use super::MetricProvider;

const LABELS: [(&str, &str); 12] = [
    ("prometheus", "Prometheus"),
    ("job", "Job"),
    ("kayenta", "Kayenta"),
    ("web", "Web"),
    ("datadog", "Datadog"),
    ("wavefront", "Wavefront"),
    ("newRelic", "NewRelic"),
    ("cloudWatch", "CloudWatch"),
    ("graphite", "Graphite"),
    ("influxdb", "Influxdb"),
    ("skywalking", "skywalking"),
    ("plugin", "RPCPlugin"),
];

impl MetricProvider {
    /// The keys that are set, as a manifest spells them, in alphabetical order.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("cloudWatch", self.cloud_watch.is_some()),
            ("datadog", self.datadog.is_some()),
            ("graphite", self.graphite.is_some()),
            ("influxdb", self.influxdb.is_some()),
            ("job", self.job.is_some()),
            ("kayenta", self.kayenta.is_some()),
            ("newRelic", self.new_relic.is_some()),
            ("plugin", !self.plugin.is_empty()),
            ("prometheus", self.prometheus.is_some()),
            ("skywalking", self.skywalking.is_some()),
            ("wavefront", self.wavefront.is_some()),
            ("web", self.web.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }

    pub fn label(&self) -> &'static str {
        Self::label_of(|key| self.keys().any(|set| set == key))
    }

    /// The label of a provider that has not been decoded, from the keys that it has.
    pub fn label_of(has_key: impl Fn(&str) -> bool) -> &'static str {
        LABELS.into_iter().find(|(key, _)| has_key(key)).map_or("Unknown Provider", |(_, label)| label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_the_schema_has_its_key_and_a_label() {
        let schema = schemars::schema_for!(MetricProvider).to_value();
        for key in schema["properties"].as_object().unwrap().keys() {
            let settings = if key == "plugin" { serde_json::json!({"a/b": {}}) } else { serde_json::json!({}) };
            let provider: MetricProvider = serde_json::from_value(serde_json::json!({key: settings})).unwrap();
            assert_eq!(provider.keys().collect::<Vec<_>>(), [key]);
            assert_ne!(provider.label(), "Unknown Provider");
        }
    }
}
