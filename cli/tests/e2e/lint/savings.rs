//! Serin and the real kubectl, given the same manifests saved in all the ordinary ways.

use std::fs;

use serde_json::{Value, json};

use super::create::stored;
use super::{SHOP, findings, lint};
use crate::support::*;

fn savings(yaml: &str, objects: &[Value]) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let indented = |document: &str| format!("-\n  {}\n", document.trim_end().replace('\n', "\n  "));
    let entries: String = yaml.split("---\n").map(indented).collect();
    vec![
        ("plain.yaml", yaml.into()),
        ("unended.yaml", yaml.trim_end().into()),
        ("helm.yaml", format!("---\n# Source: a\n---\n{}...\n---\n", yaml.replace("---", "--- # b\n\n--- ")).into()),
        ("utf-16.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("windows.yaml", windows.into()),
        ("list.yaml", format!("apiVersion: v1\nkind: List\nitems:\n{entries}").into()),
        ("list.json", format!("\u{feff}{list:#}").replace("  ", "\t").replace('/', "\\/").into()),
        (
            "stream.json",
            objects.iter().map(|it| it.to_string().replace('é', "\\u00e9") + "\n").collect::<String>().into(),
        ),
    ]
}

#[test]
fn they_lint_alike_and_are_stored_as_kubectl_stores_them() {
    let (folder, by_kubectl) = (tempfile::tempdir_in(LAB.dir()).unwrap(), Namespace::new("by-kubectl"));
    let path = |name: &str| folder.path().join(name).display().to_string();
    let read_by_kubectl = |yaml: &str| -> Vec<Value> {
        fs::write(path("source.yaml"), yaml).unwrap();
        let printed = by_kubectl.kubectl(&format!("create --dry-run=client -o json -f {}", path("source.yaml")));
        let printed = printed.succeeds();
        let mut objects: Vec<Value> = serde_json::Deserializer::from_str(&printed).into_iter().flatten().collect();
        objects.iter_mut().for_each(|it| drop(it["metadata"].as_object_mut().unwrap().remove("namespace")));
        objects
    };
    let faulty = SHOP.replace("0x14", "0x78").replace("tier: front", "tier: 1.10").replace("paused", "pasued");
    let (faulty_objects, objects) = (read_by_kubectl(&faulty), read_by_kubectl(SHOP));
    let said = by_kubectl.kubectl(&format!("create -f {}", path("source.yaml"))).succeeds();
    let expected = stored(&by_kubectl);
    assert_eq!(expected.len(), 3);

    for (name, bytes) in savings(SHOP, &objects) {
        fs::write(path(name), bytes).unwrap();
        assert_eq!(lint(folder.path(), &format!("--strict {name}"), None).succeeds(), "", "{name}");
        let by_serin = Namespace::new("by-serin");
        assert_eq!(by_serin.serin(&format!("create -f {}", path(name))).succeeds(), said, "{name}");
        assert_eq!(stored(&by_serin), expected, "{name}");
    }
    for (name, bytes) in savings(&faulty, &faulty_objects) {
        fs::write(path(name), &bytes).unwrap();
        let mut found = findings(&lint(folder.path(), "- -o json", Some(name)));
        found.sort_by_key(|it| it["field"].to_string());
        let fields = ["spec.pasued", "spec.strategy.canary.steps[0].setWeight", "spec.template.metadata.labels.tier"];
        assert_eq!(found.iter().map(|it| &it["field"]).collect::<Vec<_>>(), fields, "{name}");
        let text = String::from_utf8_lossy(&bytes).replace('\0', "");
        for (finding, field) in found.iter().zip(fields) {
            let [line, column] = ["line", "column"].map(|part| finding[part].as_u64().unwrap() as usize - 1);
            let there: String = text.lines().nth(line).unwrap().chars().skip(column).collect();
            assert!(there.trim_start_matches('"').starts_with(field.rsplit('.').next().unwrap()), "{name}: {finding}");
        }
    }
}

#[test]
fn what_the_api_server_refuses_is_what_lint_finds() {
    let (namespace, rollout) = (Namespace::new("lint-server"), SHOP.split("---").next().unwrap());
    let image = "image: web:v1";
    let in_container = |line: &str| (image, format!("{image}\n          {line}"));
    let in_pod_metadata = |line: &str| ("tier: front", format!("tier: front\n      {line}"));
    let cases = [
        (true, in_container("env: [{name: A, value: 1}]")),
        (true, in_container("env: [name: A, name: A]")),
        (true, in_container("args: [off]")),
        (true, in_container("args: [~]")),
        (false, in_container("args:")),
        (false, in_container("livenessProbe:")),
        (false, in_container("workingDir:")),
        (false, in_container("ports: [containerPort: 80.0, {containerPort: 80, protocol: UDP}]")),
        (true, in_container("ports: [containerPort: 80, {containerPort: 80, protocol: TCP}]")),
        (true, in_container("ports: [name: web]")),
        (true, in_container("tomorrow: 1")),
        (true, in_pod_metadata("name: web")),
        (true, in_pod_metadata("creationTimestamp: null")),
        (true, ("duration: 60", "duration: 1.5".into())),
        (true, ("replicas: 2", "replicas: 3e9".into())),
        (true, ("paused: no", "restartAt: 2026-03-01".into())),
    ];
    let numbered = |(at, (_, (old, new))): (usize, &(bool, (&str, String)))| {
        rollout.replace(old, new).replacen("name: web", &format!("name: case-{at}"), 1)
    };
    let file = namespace.save("cases.yaml", cases.iter().enumerate().map(numbered).collect::<Vec<_>>().join("---\n"));

    let accepted = namespace.kubectl(&format!("create --dry-run=server -f {file}")).stdout;
    let applied = namespace.kubectl(&format!("apply --server-side --dry-run=server -f {file}")).stdout;
    let linted = lint(LAB.dir(), &file, None).stdout;

    for (at, (is_refused, (_, new))) in cases.iter().enumerate() {
        let about = linted.lines().filter(|line| line.contains(&format!("Rollout/case-{at}:")));
        let about = about.filter(|line| !line.contains("among the inputs"));
        let (of_apply, of_all): (Vec<_>, Vec<_>) = about.partition(|line| line.contains("server-side apply"));
        let verdicts = [!accepted.contains(&format!("/case-{at} ")), !of_all.is_empty()];
        if !is_refused {
            assert_eq!(applied.contains(&format!("/case-{at} ")), of_apply.is_empty(), "{new}\n{linted}");
        }
        assert_eq!(verdicts, [*is_refused; 2], "{new}\n{linted}");
    }
}
