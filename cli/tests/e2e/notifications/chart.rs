//! The chart's values for notifications.

use serde_json::{Value, json};

use super::EXAMPLE;
use crate::support::*;

#[test]
fn the_chart_passes_templates_on_as_they_are_and_lets_only_the_two_names_be_listed() {
    let config = example_objects(EXAMPLE)[0]["data"].take();
    for (notifications, has_config_map, role_kinds) in [
        (json!({}), false, &["Role"][..]),
        (json!({"config": config, "selfService": true}), true, &["ClusterRole", "Role"]),
    ] {
        let values = format!("--set-json=notifications={notifications}");
        let manifests = render_chart("--set=crds.install=false").arg(values).run().succeeds();
        assert_eq!(manifests.contains("- --self-service-notification-enabled"), has_config_map);
        let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
        let config_map = objects.iter().find(|object| object["kind"] == "ConfigMap");
        assert_eq!(config_map.map(|it| &it["data"]), has_config_map.then_some(&config));

        let lists_secrets = |rule: &&Value| rule["resources"] == json!(["secrets"]) && rule["verbs"] != json!(["get"]);
        let mut kinds = Vec::new();
        for object in &objects {
            for rule in object["rules"].as_array().into_iter().flatten().filter(lists_secrets) {
                assert_eq!(rule["resourceNames"], json!([serin_notifications::SECRET]));
                kinds.push(&object["kind"]);
            }
        }
        assert_eq!(kinds, role_kinds);
    }
}
