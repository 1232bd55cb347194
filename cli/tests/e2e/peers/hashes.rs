//! Our hashes beside those that Argo Rollouts' controller writes, for generated Rollouts.

use fastrand::Rng;
use serde_json::{Value, json};
use serin_crds::{RolloutSpec, hash};

use super::{in_parallel, start_argo};
use crate::support::*;
use crate::traffic::setups;

const COUNT: usize = 1000;

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    random.choice(choices).unwrap().clone()
}

fn words(random: &mut Rng) -> String {
    (0..random.usize(..4))
        .map(|_| pick(random, &["a", "é", "<b>&", "\"\\", "\u{2028}", "\n\t", "😀", "\u{1}", "\u{8}"]))
        .collect()
}

fn quantity(random: &mut Rng) -> Value {
    let number = random.u32(1..3000);
    let suffix = pick(random, &["", "m", "k", "Ki", "Mi", ".5", ".50Gi", "e3", "000m", "M"]);
    pick(random, &[json!(number), json!(format!("{number}{suffix}")), json!(format!("{number}{suffix}"))])
}

/// Some of an object's fields.
fn some(random: &mut Rng, fields: Value) -> Value {
    fields.as_object().unwrap().clone().into_iter().filter(|_| random.u8(..3) == 0).collect()
}

fn probe(random: &mut Rng) -> Value {
    let port = pick(random, &[json!(8080), json!("http")]);
    let handlers = [
        json!({"httpGet": {"port": port, "path": "/", "httpHeaders": [{"name": "a", "value": words(random)}]}}),
        json!({"tcpSocket": {"port": port}}),
        json!({"grpc": {"port": 9000}}),
        json!({"exec": {"command": [words(random)]}}),
    ];
    let timing = json!({"initialDelaySeconds": random.u8(..3), "periodSeconds": 5, "failureThreshold": 2});
    merged(pick(random, &handlers), some(random, timing))
}

fn container(random: &mut Rng, name: &str) -> Value {
    let security = json!({"runAsNonRoot": random.bool(), "runAsUser": random.u8(..2), "capabilities": {"drop": ["ALL"], "add": []}, "seccompProfile": {"type": "RuntimeDefault"}});
    let sources = [
        json!({"value": words(random)}),
        json!({"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
        json!({"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}),
        json!({"valueFrom": {"secretKeyRef": {"name": "s", "key": "k", "optional": random.bool()}}}),
    ];
    let resources =
        json!({pick(random, &["limits", "requests"]): {"memory": quantity(random), "cpu": quantity(random)}});
    let fields = json!({
        "command": [words(random)], "args": [], "workingDir": pick(random, &["", "/"]), "stdin": random.bool(),
        "ports": [{"containerPort": random.u16(1..), "name": name}],
        "env": [merged(json!({"name": "A"}), pick(random, &sources))], "envFrom": [{"configMapRef": {"name": "c"}, "prefix": "P"}],
        "resources": resources, "livenessProbe": probe(random), "readinessProbe": probe(random), "startupProbe": probe(random),
        "lifecycle": {"preStop": {"sleep": {"seconds": 5}}}, "securityContext": some(random, security),
        "imagePullPolicy": pick(random, &["Always", "IfNotPresent"]), "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    merged(json!({"name": name, "image": format!("web:{}", random.u32(..))}), some(random, fields))
}

fn template(random: &mut Rng) -> Value {
    let volumes = [
        json!({"emptyDir": {}}),
        json!({"emptyDir": {"sizeLimit": quantity(random), "medium": "Memory"}}),
        json!({"configMap": {"name": "c", "defaultMode": 0o440, "items": [{"key": "k", "path": "p"}]}}),
        json!({"projected": {"sources": [{"serviceAccountToken": {"path": "t"}}, {"downwardAPI": {"items": []}}]}}),
        json!({"ephemeral": {"volumeClaimTemplate": {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}}}}),
    ];
    let term = json!({"labelSelector": {"matchLabels": {"b": "1", "a": "2"}}, "topologyKey": "zone"});
    let security = json!({"fsGroup": 0, "runAsNonRoot": false, "supplementalGroups": [1], "sysctls": []});
    let fields = json!({
        "volumes": [merged(json!({"name": "v"}), pick(random, &volumes))], "initContainers": [{"name": "init", "image": "a"}],
        "terminationGracePeriodSeconds": random.u8(6..40), "dnsPolicy": "Default", "nodeSelector": {"z": "1", "B": "2"},
        "serviceAccountName": "a", "automountServiceAccountToken": random.bool(), "hostPID": false, "enableServiceLinks": random.bool(),
        "securityContext": some(random, security), "imagePullSecrets": [{"name": "r"}], "priorityClassName": "high",
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}},
        "tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}], "dnsConfig": {"options": [{"name": "ndots", "value": ""}]},
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["a"]}], "readinessGates": [{"conditionType": "a/b"}], "os": {"name": "linux"},
    });
    let containers: Vec<_> =
        ["http", "side"][..random.usize(1..3)].iter().map(|name| container(random, name)).collect();
    let annotations = json!({"annotations": {"a/b": words(random), "Z": ""}});
    json!({"metadata": some(random, annotations), "spec": merged(json!({"containers": containers}), some(random, fields))})
}

fn step(random: &mut Rng, is_routed: bool) -> Value {
    let arg = [
        json!({"value": words(random)}),
        json!({"valueFrom": {"podTemplateHashValue": "Latest"}}),
        json!({"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
    ];
    let args = json!([merged(json!({"name": "a"}), pick(random, &arg))]);
    let reference = merged(json!({"templateName": "check"}), some(random, json!({"clusterScope": false})));
    let metadata = some(random, json!({"labels": {"a": "b"}, "annotations": {}}));
    let shared = json!({"dryRun": [{"metricName": ".*"}], "analysisRunMetadata": metadata});
    let analysis = merged(
        shared.clone(),
        json!({"args": args, "measurementRetention": [{"metricName": "m", "limit": random.u8(..2)}]}),
    );
    let part = some(
        random,
        json!({"replicas": 0, "metadata": metadata, "service": {}, "selector": {"matchLabels": {"a": "b"}}}),
    );
    let judged = merged(
        merged(json!({"name": "j"}), reference.clone()),
        some(random, json!({"args": args, "requiredForCompletion": false})),
    );
    let experiment = merged(shared, json!({"duration": "1m", "scaleDownDelaySeconds": 0, "analyses": [judged]}));
    let scales = [json!({"weight": 0}), json!({"replicas": 0}), json!({"matchTrafficWeight": true})];
    let steps = [
        json!({"setWeight": random.u8(..=100)}),
        json!({"pause": pick(random, &[json!({}), json!({"duration": 30}), json!({"duration": "30"}), json!({"duration": "1h"})])}),
        json!({"analysis": merged(json!({"templates": [reference]}), some(random, analysis))}),
        json!({"experiment": merged(json!({"templates": [merged(json!({"name": "t", "specRef": "canary"}), part)]}), some(random, experiment))}),
        json!({"setCanaryScale": pick(random, &scales)}),
        pick(random, &setups::istio_subsets().managed),
        json!({"setHeaderRoute": {"name": "testers"}}),
    ];
    pick(random, &steps[..if is_routed { steps.len() } else { 4 }])
}

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn a_thousand_generated_rollouts_have_the_hashes_that_argo_writes() {
    let setup = setups::istio_subsets();
    crate::traffic::crds::install();
    let argo = start_argo("hashes", 0);
    let check = object(
        "AnalysisTemplate",
        "check",
        json!({"metrics": [{"name": "m", "provider": {"prometheus": {"query": "1"}}}]}),
    );
    let batches: Vec<_> = (0..COUNT as u64).step_by(10).collect();
    in_parallel(&batches, |first| {
        let app = App::served_by(&argo, "hashes");
        app.add(check.clone());
        setup.add_objects(&app);
        for seed in *first..first + 10 {
            let (random, is_routed) = (&mut Rng::with_seed(seed), seed == *first);
            let steps: Vec<_> = (0..random.usize(1..6)).map(|_| step(random, is_routed)).collect();
            let canary = if is_routed { setup.rollout()["spec"]["strategy"]["canary"].take() } else { json!({}) };
            let manifest = rollout(&format!("seed-{seed}"), 0, merged(canary, json!({"steps": steps})));
            app.add(merged(manifest, json!({"spec": {"template": template(random)}})));
        }
        for seed in *first..first + 10 {
            let stored = app
                .wait_until("Rollout", &format!("seed-{seed}"), "has a phase", |it| it["status"]["phase"].is_string());
            let spec: RolloutSpec = serde_json::from_str(&stored["spec"].to_string()).unwrap();
            let ours = [hash::pod_template_hash(&spec.template, None).unwrap(), hash::step_hash(spec.steps())];
            let theirs = ["currentPodHash", "currentStepHash"].map(|field| text(&stored["status"][field]));
            assert_eq!(ours, theirs, "{}: {}", stored["status"]["message"], stored["spec"]);
        }
    });
}
