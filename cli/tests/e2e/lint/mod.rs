//! `serin lint` and `serin create`.

mod create;
mod peer;
mod savings;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// A Rollout, its Service and its template, with all that kubectl reads in a way of its own.
const SHOP: &str = include_str!("shop.yaml");

/// With no cluster. `input` is a file for standard input.
fn lint(folder: &Path, args: &str, input: Option<&str>) -> Outcome {
    let mut command = Command::new(SERIN);
    command.current_dir(folder).env("KUBECONFIG", "/nonexistent").env_remove("CLICOLOR_FORCE");
    command.arg("lint").args(args.split_whitespace());
    input.map(|file| command.stdin(fs::File::open(folder.join(file)).unwrap()));
    command.run()
}

fn findings(outcome: &Outcome) -> Vec<Value> {
    serde_json::from_value(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["findings"].take()).unwrap()
}

#[test]
fn every_example_passes() {
    let outcome = lint(Path::new(EXAMPLES), ". -o json", None);
    // The simplest examples leave a Deployment, and the case of no data, to their reader.
    let is_expected = |it: &Value| {
        it["severity"] == "info"
            || ["Deployment", "serin.dev/no-data"].iter().any(|word| text(&it["message"]).contains(word))
    };
    let others: Vec<_> = findings(&outcome).into_iter().filter(|it| !is_expected(it)).collect();
    assert_eq!(others, [Value::Null; 0]);
    assert!(serde_json::from_str::<Value>(&outcome.succeeds()).unwrap()["objects"].as_u64() > Some(30));
}

#[test]
fn a_folder_is_searched_for_manifests_and_the_rest_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (root, (rollout, rest)) = (folder.path(), SHOP.split_once("---\n").unwrap());
    let patch = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec: {replicas: 9}";
    for (file, content) in [
        ("app/web.yml", rollout),
        ("app/deep/rest.YAML", rest),
        ("app/package.json", r#"{"name": "web"}"#),
        ("app/notes.txt", patch),
        (".git/old.yaml", patch),
        ("ci.yaml", "steps: ["),
        ("prod/kustomization.yaml", "patches: [path: more.yaml]"),
        ("prod/more.yaml", patch),
        ("chart/Chart.yaml", "apiVersion: v2\nname: web"),
        ("chart/templates/web.yaml", &rollout.replace("replicas: 2", "replicas: '{{ .Values.size }}'")),
    ] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), content).unwrap();
    }
    symlink("..", root.join("app/loop")).unwrap();

    let shown = lint(root, ".", None).succeeds();
    assert!(shown.starts_with("./chart/templates/web.yaml:") && shown.lines().count() == 1, "{shown}");
    assert!(shown.contains("warning: this looks like a template"), "{shown}");
    assert_eq!(lint(root, "--strict -f app/deep -f app/web.yml app/web.yml", None).succeeds(), "");

    let alone = lint(root, "-", Some("app/web.yml")).succeeds();
    assert!(alone.starts_with("-:") && alone.matches("is not among the inputs").count() == 2, "{alone}");
    lint(root, "--strict app/web.yml", None).fails_with("0 errors and 2 warnings in 1 object, and --strict");
    let shown = lint(root, "absent.yaml ci.yaml prod/more.yaml -o yaml", None).fails_with("4 errors");
    let report: Value = serde_saphyr::from_str(&shown).unwrap();
    let files: Vec<_> = report["findings"].as_array().unwrap().iter().map(|it| &it["file"]).collect();
    assert_eq!(files, ["absent.yaml", "ci.yaml", "prod/more.yaml", "prod/more.yaml"]);
}

#[test]
fn strict_mode_accepts_changed_defaults_and_rejects_a_misspelt_annotation() {
    let directory = tempfile::tempdir().unwrap();
    let lint_strictly = |patch: Value| {
        fs::write(directory.path().join("web.json"), merged(rollout("web", 1, json!({})), patch).to_string()).unwrap();
        lint(directory.path(), "--strict web.json -o json", None)
    };
    let outcome = lint_strictly(json!({"spec": {"rollbackWindow": {"revisions": 2}}}));
    assert_eq!(outcome.stderr.matches("the pod health check is on by default").count(), 1);
    let report: Value = serde_json::from_str(&outcome.succeeds()).unwrap();
    assert_eq!(json!([report["warnings"], report["infos"], report["findings"][0]["severity"]]), json!([0, 1, "info"]));
    lint_strictly(json!({"metadata": {"annotations": {"serin.dev/pod-healthcheck": "false"}}})).fails_with("1 warning");
}
