use serde_json::{Value, json};

use super::*;

const CANARY: &str = "/strategy/canary";
const POD: &str = "/template/spec";
const CONTAINER: &str = "/template/spec/containers/0";

/// A valid spec, with `fields` set on the object at `pointer`.
fn spec_with(pointer: &str, fields: Value) -> RolloutSpec {
    let mut spec = json!({
        "selector": {"matchLabels": {"app": "web"}},
        "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [{"name": "web", "image": "web:1"}], "volumes": [{"name": "data"}]},
        },
        "strategy": {"canary": {}},
    });
    for (key, value) in fields.as_object().unwrap() {
        spec.pointer_mut(pointer).unwrap()[key] = value.clone();
    }
    serde_json::from_value(spec).unwrap()
}

#[track_caller]
fn assert_faults<const N: usize>(pointer: &str, prefix: &str, cases: [(Value, &str); N]) {
    for (fields, path) in cases {
        let fault = validate_rollout(&spec_with(pointer, fields.clone())).map_err(|error| error.path);
        assert_eq!(fault, Err(format!("{prefix}.{path}")), "{fields}");
    }
}

#[test]
fn accepts_unusual_but_valid_specs() {
    for (pointer, fields) in [
        ("", json!({"replicas": 0, "progressDeadlineAbort": true})),
        (CANARY, json!({"maxSurge": 0, "maxUnavailable": "2", "abortScaleDownDelaySeconds": 5})),
        (CANARY, json!({"minPodsPerReplicaSet": 2, "scaleDownDelayRevisionLimit": 1})),
        (CANARY, json!({"steps": [{"setWeight": 0}, {"pause": {"duration": "0"}}, {"setWeight": 100}]})),
        (CONTAINER, json!({"resources": {"limits": {"cpu": 0.5}, "requests": {"cpu": "500m", "memory": "1Gi"}}})),
        (CONTAINER, json!({"env": [{"name": "1 odd.name"}], "livenessProbe": {"novel": {}}, "novel": 1})),
    ] {
        let spec = spec_with(pointer, fields.clone());
        assert_eq!((validate_rollout(&spec), unsupported(&spec)), (Ok(()), None), "{fields}");
    }
}

#[test]
fn a_fault_gives_the_field_the_value_and_the_rule() {
    let message = |pointer, fields| validate_rollout(&spec_with(pointer, fields)).unwrap_err().to_string();
    assert_eq!(
        message(CANARY, json!({"steps": [{"pause": {}}, {"setWeight": 120}]})),
        "spec.strategy.canary.steps[1].setWeight: Invalid value: 120: must be from 0 to 100"
    );
    let hostile = message(CANARY, json!({"maxSurge": "\u{1b}[2J\u{9b}é".repeat(10_000)}));
    assert!(hostile.len() < 300 && !hostile.contains(char::is_control), "{hostile}");
}

#[test]
fn finds_faults_in_the_spec() {
    assert_faults(
        "",
        "spec",
        [
            (json!({"replicas": -1}), "replicas"),
            (json!({"minReadySeconds": 600}), "progressDeadlineSeconds"),
            (json!({"selector": null}), "selector"),
            (json!({"selector": {}}), "selector"),
            (json!({"selector": {"matchLabels": {"a b": "c"}}}), "selector.matchLabels"),
            (
                json!({"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}),
                "selector.matchExpressions[0].values",
            ),
            (json!({"selector": {"matchLabels": {"app": "other"}}}), "template.metadata.labels"),
            (json!({"workloadRef": {"name": "web"}}), "template"),
            (json!({"strategy": {}}), "strategy"),
            (json!({"strategy": {"canary": {}, "blueGreen": {}}}), "strategy"),
            (
                json!({"strategy": {"blueGreen": {"activeService": "a", "previewService": "a"}}}),
                "strategy.blueGreen.previewService",
            ),
        ],
    );
}

#[test]
fn finds_faults_in_a_canary() {
    let bad_field = json!({"name": "a", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels.app"}}});
    let plugin = json!({"plugins": {"a/b": {}}});
    let weighted_templates: Vec<_> =
        (0..15).map(|index| json!({"name": format!("t{index}"), "specRef": "canary", "weight": 1})).collect();
    assert_faults(
        CANARY,
        "spec.strategy.canary",
        [
            (json!({"maxSurge": "0%", "maxUnavailable": 0}), "maxSurge"),
            (json!({"maxUnavailable": -1}), "maxUnavailable"),
            (json!({"stableService": "a", "canaryService": "a"}), "stableService"),
            (json!({"scaleDownDelaySeconds": 1}), "scaleDownDelaySeconds"),
            (json!({"dynamicStableScale": true}), "dynamicStableScale"),
            (json!({"antiAffinity": {}}), "antiAffinity"),
            (json!({"pingPong": {"pingService": "a", "pongService": "a"}}), "pingPong.pongService"),
            (json!({"trafficRouting": {"smi": {}}}), "stableService"),
            (json!({"trafficRouting": {"maxTrafficWeight": 1000}}), "trafficRouting.maxTrafficWeight"),
            (
                json!({"stableService": "a", "canaryService": "b", "trafficRouting": {"nginx": {"stableIngress": "a"}, "maxTrafficWeight": 99}}),
                "trafficRouting.maxTrafficWeight",
            ),
            (json!({"trafficRouting": {"istio": {"destinationRule": {}}}}), "trafficRouting.istio"),
            (json!({"steps": vec![json!({"pause": {}}); MAX_STEPS + 1]}), "steps"),
            (json!({"steps": [{}]}), "steps[0]"),
            (json!({"steps": [{"setWeight": 1, "pause": {}}]}), "steps[0]"),
            (json!({"steps": [{"pause": {"duration": "1d"}}]}), "steps[0].pause.duration"),
            (json!({"steps": [{"pause": {"duration": -1}}]}), "steps[0].pause.duration"),
            (json!({"steps": [{"setCanaryScale": {}}]}), "steps[0].setCanaryScale"),
            (
                json!({"trafficRouting": plugin, "steps": [{"experiment": {"templates": weighted_templates}}]}),
                "steps[0].experiment.templates",
            ),
            (json!({"steps": [{"setMirrorRoute": {}}]}), "steps[0].setMirrorRoute"),
            (json!({"trafficRouting": plugin, "steps": [{"setHeaderRoute": {}}]}), "steps[0].setHeaderRoute.name"),
            (
                json!({"steps": [{"analysis": {"args": [bad_field]}}]}),
                "steps[0].analysis.args[0].valueFrom.fieldRef.fieldPath",
            ),
        ],
    );
}

#[test]
fn finds_faults_in_the_pod_template() {
    assert_faults(
        POD,
        "spec.template.spec",
        [
            (json!({"containers": []}), "containers"),
            (json!({"containers": "web"}), "containers"),
            (json!({"initContainers": [{"name": "web", "image": "a"}]}), "initContainers[0].name"),
            (json!({"restartPolicy": "Never"}), "restartPolicy"),
            (json!({"activeDeadlineSeconds": 5}), "activeDeadlineSeconds"),
            (json!({"volumes": [{"name": "a", "emptyDir": {}, "secret": {}}]}), "volumes[0].secret"),
        ],
    );
    assert_faults(
        CONTAINER,
        "spec.template.spec.containers[0]",
        [
            (json!({"name": "Web"}), "name"),
            (json!({"image": ""}), "image"),
            (json!({"ports": [{"containerPort": 65536}]}), "ports[0].containerPort"),
            (json!({"ports": [{"containerPort": 80, "name": "much-too-long-a-name"}]}), "ports[0].name"),
            (json!({"env": [{"name": "A", "value": 1}]}), "env[0].value"),
            (json!({"volumeMounts": [{"name": "missing", "mountPath": "/a"}]}), "volumeMounts[0].name"),
            (json!({"readinessProbe": {"periodSeconds": 5}}), "readinessProbe"),
            (json!({"readinessProbe": {"httpGet": {"port": "8080"}}}), "readinessProbe.httpGet.port"),
            (json!({"livenessProbe": {"exec": {}, "successThreshold": 2}}), "livenessProbe.successThreshold"),
            (json!({"resources": {"limits": {"memory": "1GB"}}}), "resources.limits[memory]"),
            (json!({"resources": {"limits": {"cpu": "1"}, "requests": {"cpu": "1001m"}}}), "resources.requests[cpu]"),
        ],
    );
}

#[test]
fn names_each_unsupported_feature() {
    let path = |pointer, fields| unsupported(&spec_with(pointer, fields)).unwrap().path;
    for (routing, field) in [
        (json!({"ambassador": {}}), "ambassador"),
        (json!({"appMesh": {}}), "appMesh"),
        (json!({"plugins": {"a/b": {}}}), "plugins[a/b]"),
    ] {
        assert_eq!(
            path(CANARY, json!({"trafficRouting": routing})),
            format!("spec.strategy.canary.trafficRouting.{field}")
        );
    }
    assert_eq!(path(CANARY, json!({"steps": [{"pause": {}}, {"plugin": {}}]})), "spec.strategy.canary.steps[1].plugin");
}

#[test]
fn faults_in_references_thresholds_blue_green_and_experiments_name_their_fields() {
    let workload = |fields: Value| {
        let mut reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        reference.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        json!({"template": {}, "workloadRef": reference})
    };
    let blue_green =
        |field: &str, value: Value| json!({"strategy": {"blueGreen": {"activeService": "a", field: value}}});
    assert_faults(
        "",
        "spec",
        [
            (workload(json!({"kind": "StatefulSet"})), "workloadRef.kind"),
            (workload(json!({"apiVersion": "v1"})), "workloadRef.kind"),
            (workload(json!({"name": ""})), "workloadRef.name"),
            (workload(json!({"scaleDown": "onSuccess"})), "workloadRef.scaleDown"),
            (blue_green("previewReplicaCount", json!(-1)), "strategy.blueGreen.previewReplicaCount"),
            (blue_green("maxUnavailable", json!("some")), "strategy.blueGreen.maxUnavailable"),
            (blue_green("activeMetadata", json!({"labels": {"app": "b"}})), "strategy.blueGreen.activeMetadata.labels"),
        ],
    );
    let part = |name: &str, weight: i32| json!({"name": name, "specRef": "canary", "weight": weight});
    let step = |experiment: Value| json!({"steps": [{"experiment": experiment}]});
    assert_faults(
        CANARY,
        "spec.strategy.canary",
        [
            (json!({"replicaProgressThreshold": {"type": "percent"}}), "replicaProgressThreshold.type"),
            (json!({"replicaProgressThreshold": {"type": "Percent", "value": 101}}), "replicaProgressThreshold.value"),
            (step(json!({"duration": "1d"})), "steps[0].experiment.duration"),
            (step(json!({"templates": [{"name": "a", "specRef": "new"}]})), "steps[0].experiment.templates[0].specRef"),
            (step(json!({"templates": [part("a", 0), part("a", 0)]})), "steps[0].experiment.templates[1].name"),
            (step(json!({"templates": [part("a", 60), part("b", 41)]})), "steps[0].experiment.templates[1].weight"),
        ],
    );
}
