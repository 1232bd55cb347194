//! Each YAML block, set into the object that it is a part of, and given to whatever reads that.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Page;
use crate::support::*;

/// Declares the arguments that `block` uses.
fn template(block: &str, metrics: Value) -> Value {
    let names: BTreeSet<_> = block.split("{{args.").skip(1).map(|rest| rest.split_once("}}").unwrap().0).collect();
    let args: Value = names.iter().map(|name| json!({"name": name})).collect();
    object("AnalysisTemplate", "part", json!({"args": args, "metrics": metrics}))
}

fn metric(name: &str, fields: Value) -> Value {
    let mut metric = merged(json!({"name": name, "interval": "1m"}), fields);
    if metric["provider"].is_null() {
        metric["provider"] = json!({"web": {"url": "http://checks.shop"}});
    }
    metric
}

fn whole(block: &str, part: Value) -> Value {
    let has = |key: &str| part.get(key).is_some();
    let mut plain = rollout("part", 1, json!({}));
    if has("apiVersion") {
        part
    } else if part.is_array() {
        let router = json!({"smi": {}});
        rollout("part", 1, json!({"steps": part, "stableService": "a", "canaryService": "b", "trafficRouting": router}))
    } else if has("strategy") {
        plain["spec"]["strategy"] = part["strategy"].clone();
        plain
    } else if has("template") {
        merged(plain, json!({"spec": part}))
    } else if part["kind"] == "AnalysisTemplate" {
        merged(template(block, json!([metric("panics", json!({}))])), part)
    } else if has("metrics") {
        template(block, part["metrics"].clone())
    } else {
        template(block, json!([metric("part", part)]))
    }
}

fn assert_is_part_of_a_scrape_job(block: &str) {
    let job = merged(json!({"job_name": "part"}), serde_saphyr::from_str(block).unwrap());
    Prometheus::start(&[("prometheus.yml", json!({"scrape_configs": [job]}).to_string())]);
}

#[test]
fn each_is_accepted() {
    let (namespace, folder) = (Namespace::new("manual"), TempDir::new().unwrap());
    let objects = TempDir::new().unwrap();
    for page in Page::all() {
        for (number, block) in page.blocks("yaml").iter().enumerate() {
            let name = format!("{}-{number}.yaml", Path::new(&page.name).file_stem().unwrap().display());
            let file = folder.path().join(&name);
            fs::write(&file, block).unwrap();
            if block.starts_with("# The chart's values") {
                render_chart("--values").arg(file).run().succeeds();
            } else if block.starts_with("# credentials.yaml") {
                Controller::dedicated("manual", &format!("--provider-credentials {}", file.display()))
                    .wait_until_ready();
            } else if block.starts_with("relabel_configs:") {
                assert_is_part_of_a_scrape_job(block);
            } else {
                let file = objects.path().join(name);
                fs::write(&file, whole(block, serde_saphyr::from_str(block).unwrap()).to_string()).unwrap();
                namespace.serin(&format!("lint {}", file.display())).succeeds();
            }
        }
    }
    // They name servers that are not here, so no controller may see them.
    let mut kubectl = LAB.kubectl();
    kubectl.args(["create", "--dry-run=server", "--namespace", &namespace.name, "-f"]).arg(objects.path());
    let created = kubectl.run().succeeds();
    assert_eq!(created.lines().count(), fs::read_dir(&objects).unwrap().count(), "{created}");
}
