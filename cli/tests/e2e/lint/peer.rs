//! Serin and Argo Rollouts' plugin, given the same files and arguments.

use std::fs;

use serde_json::json;

use super::SHOP;
use super::create::{stored, template};
use crate::support::*;

#[test]
#[ignore = "needs Argo Rollouts' kubectl plugin"]
fn argos_plugin_creates_the_same() {
    let files = Namespace::new("peer-files");
    let [rollout, service, _] = SHOP.split("---\n").collect::<Vec<_>>()[..] else { panic!("expected three") };
    let idle = instance_label("nobody");
    let metadata = json!({"labels": {"team": "shop"}, "annotations": {"owner": "shop"}});
    let rules = json!({"dryRun": [{"metricName": ".*"}], "measurementRetention": [{"metricName": ".*", "limit": 3}]});
    let own = template("own", json!({"metadata": metadata, "spec": rules}));
    let shared = merged(template(&files.name, json!({})), json!({"kind": "ClusterAnalysisTemplate"}));
    files.apply_json(&shared);
    let run = merged(object("AnalysisRun", "run", json!({"metrics": own["spec"]["metrics"]})), idle.clone());
    let experiment = merged(object("Experiment", "trial", json!({"templates": []})), idle);
    let paths = [
        ("ROLLOUT", rollout.to_owned()),
        ("SERVICE", service.into()),
        ("TYPO", rollout.replace("paused", "pasued")),
        ("TWICE", rollout.replace("  paused: no", "  paused: no\n  paused: yes")),
        ("EMPTY", String::new()),
        ("TEMPLATE", template("filed", json!({})).to_string()),
        ("RUN", run.to_string()),
        ("EXPERIMENT", experiment.to_string()),
    ];
    let paths = paths.map(|(name, text)| (name, files.save(name, text)));
    let global = format!("create ar --global --from {} -a path=a", files.name);
    for (code, args) in [
        (0, "create -f ROLLOUT --no-color"),
        (0, "create -f TEMPLATE -f RUN -f EXPERIMENT"),
        (1, "create -f ROLLOUT -f ROLLOUT"),
        (1, "create -f RUN -f SERVICE -f ROLLOUT"),
        (1, "create -f TYPO"),
        (1, "create -f TWICE"),
        (1, "create -f EMPTY"),
        (1, "create -f /nonexistent"),
        (1, "create -f TEMPLATE -w"),
        (1, "create -f ROLLOUT -f EXPERIMENT -w"),
        (1, "create"),
        (0, "create analysisrun --from own -a path=a"),
        (0, "create ar --from own -a path=a -a path=b=c --argument mode= -a unknown=1 --name one --generate-name two"),
        (0, "create ar --from own -a path=a --generate-name two- --instance-id other"),
        (0, "create ar --from-file TEMPLATE -a path=a"),
        (0, &global),
        (1, "create ar --from own"),
        (1, "create ar --from own -a path"),
        (1, "create ar --from absent"),
        (1, "create ar --from own --from-file TEMPLATE -a path=a"),
        (1, "create ar"),
    ] {
        let args = paths
            .iter()
            .fold(args.to_owned(), |args, (name, path)| args.replace(&format!(" {name}"), &format!(" {path}")));
        let [theirs, ours] = [plugin, Namespace::serin].map(|program| {
            let namespace = Namespace::new("peer-create");
            namespace.apply_json(&own);
            let Outcome { code, mut stdout, stderr } = program(&namespace, &args);
            for run in namespace.list("AnalysisRun") {
                stdout = stdout.replace(&format!("/{} ", run["metadata"]["name"].as_str().unwrap()), "/NAME ");
            }
            ((code, stdout, stored(&namespace)), stderr)
        });
        assert_eq!(ours.0, theirs.0, "{args}\n{}\n{}", ours.1, theirs.1);
        assert_eq!(ours.0.0, Some(code), "{args}");
    }
}

#[test]
#[ignore = "needs Argo Rollouts' kubectl plugin"]
fn argos_plugin_lints_alike() {
    let namespace = Namespace::new("peer-lint");
    let assert_exits = |code, file: &str, about: &str| {
        let outcomes = [plugin, Namespace::serin].map(|program| program(&namespace, &format!("lint -f {file}")));
        assert!(outcomes.iter().all(|it| it.code == Some(code)), "{about}: {outcomes:#?}");
    };
    for (code, old, new) in [
        (0, "", ""),
        (0, "stableService: web", "stableService: absent"),
        (0, "templateName: health", "templateName: absent"),
        (0, "  paused: no", "  paused: no\n  paused: yes"),
        (0, SHOP, ""),
        (1, SHOP, "a: 1"),
        (1, "paused", "pasued"),
        (1, "image:", "imagee:"),
        (1, "replicas: 2", "replicas: '2'"),
        (1, "replicas: 2", "replicas: -1"),
        (1, "replicas: 2", "replicas: ["),
        (1, "0x14", "120"),
        (1, "duration: 60", "duration: 1d"),
        (1, "<<: *labels", "app: other"),
        (1, "selector: {app: web}", "selector: {app: other}"),
        (1, "stableService: web", "dynamicStableScale: true"),
    ] {
        // The plugin's lint takes this key for a merge, in spite of its quotes.
        let edited = SHOP.replace(old, new).replace(r#", "<<": e"#, "");
        assert_exits(code, &namespace.save("lint.yaml", edited), new);
    }
    let examples = fs::read_dir(EXAMPLES).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    examples.filter(|file| file.ends_with(".yaml")).for_each(|file| assert_exits(0, &file, &file));
}
