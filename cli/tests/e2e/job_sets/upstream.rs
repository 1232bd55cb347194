//! The JobSet project's example manifests, under Serin and then under its own controller and webhook.
//! CONTRIBUTING.md says how to run this.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::{entry, job_set};
use crate::support::*;

const WEBHOOK_PORT: u16 = 19_443;

/// By kind and name, with the status under `status`. An error is a refusal.
type Made = Result<BTreeMap<String, Value>, String>;

fn manifests(folder: &Path) -> Vec<(PathBuf, Value)> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: PathBuf| match path.extension() {
        _ if path.is_dir() => manifests(&path),
        Some(extension) if extension == "yaml" => {
            let documents = serde_saphyr::from_multiple::<Value>(&fs::read_to_string(&path).unwrap()).unwrap();
            documents.into_iter().filter(|it| it["kind"] == "JobSet").map(|it| (path.clone(), it)).collect()
        }
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(read).collect()
}

/// Creates it unchanged, waits for its Jobs, and deletes it. No Job controller runs, so they stay as they were made.
fn make(app: &App, manifest: &Value) -> Made {
    let (file, namespace) = (app.save("jobset.json", manifest), &app.name);
    let created = app.kubectl(&format!("create --output=jsonpath={{.metadata.name}} --filename {file}")).ok();
    let name = created.map_err(|refusal| refusal.trim().to_owned())?.trim().to_owned();
    let set = app.wait_until("JobSet", &name, "has a status", |set| set["status"].is_object());
    let refusal = condition(&set["status"], "InvalidSpec")["message"].as_str().map(str::to_owned);
    let made = refusal.map_or_else(|| Ok(play(app, &set)), Err);
    kubectl(&format!(
        "delete jobsets,jobs,services,persistentvolumeclaims --field-selector=metadata.name!=kubernetes --wait=false --namespace={namespace}"
    )).succeeds();
    for claim in app.list("PersistentVolumeClaim") {
        app.patch("PersistentVolumeClaim", text(&claim["metadata"]["name"]), json!({"metadata": {"finalizers": null}}));
    }
    wait_until("the Jobs have gone", || app.list("Job"), Vec::is_empty);
    made
}

/// Stands in for the Job controller: fails the first Job once, and lets the others succeed as they come.
fn play(app: &App, set: &Value) -> BTreeMap<String, Value> {
    let (name, mut made) = (text(&set["metadata"]["name"]), BTreeMap::new());
    for round in 0.. {
        let status = quiet_status(app, name);
        for (kind, object) in ["Job", "Service", "PersistentVolumeClaim"].iter().flat_map(|kind| {
            app.list(kind).into_iter().filter(|it| it["metadata"]["name"] != "kubernetes").map(move |it| (kind, it))
        }) {
            let key = format!("round {round}: {kind} {}", text(&object["metadata"]["name"]));
            made.insert(key, essence(object, set));
        }
        made.insert(format!("round {round}: status"), status.clone());
        let unfinished: Vec<_> =
            app.list("Job").into_iter().filter(|job| job["status"]["conditions"].is_null()).collect();
        if status["terminalState"].is_string() || unfinished.is_empty() {
            break;
        }
        let fails = round == 0 && set["spec"]["failurePolicy"].is_object();
        unfinished.iter().take(if fails { 1 } else { usize::MAX }).for_each(|job| finish(app, job, fails));
    }
    made
}

fn finish(app: &App, job: &Value, fails: bool) {
    let now = format!("{:.0}", jiff::Timestamp::now());
    let (types, reason) = match fails {
        true => (["FailureTarget", "Failed"], "BackoffLimitExceeded"),
        false => (["SuccessCriteriaMet", "Complete"], "CompletionsReached"),
    };
    let conditions =
        types.map(|type_| json!({"type": type_, "status": "True", "reason": reason, "lastTransitionTime": now}));
    let status = json!({"conditions": conditions, "startTime": now, "completionTime": (!fails).then_some(&now)});
    let (name, patch) = (text(&job["metadata"]["name"]), json!({"status": status}));
    // It may have been deleted meanwhile, by the success of another.
    let outcome = app.kubectl(&format!("patch job {name} --subresource=status --type=merge --patch={patch}"));
    assert!(outcome.code == Some(0) || outcome.stderr.contains("NotFound"), "{outcome:?}");
}

/// Without times and sentences, once nothing has changed for a while.
fn quiet_status(app: &App, name: &str) -> Value {
    let look = || (app.get("JobSet", name)["status"].take(), app.list("Job"));
    let mut status = wait_until_still(Duration::from_millis(1500), look).0;
    let conditions = status["conditions"].as_array().into_iter().flatten();
    status["conditions"] = conditions.map(|it| (text(&it["type"]), json!([it["status"], it["reason"]]))).collect();
    let entries = status["replicatedJobsStatus"].as_array().into_iter().flatten();
    status["replicatedJobsStatus"] = entries.map(|it| (text(&it["name"]), it.clone())).collect();
    status
}

/// Without what differs between any two objects, and without our own annotation.
fn essence(object: Value, set: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut kept = json!({"labels": metadata["labels"], "annotations": metadata["annotations"], "owners": metadata["ownerReferences"], "spec": object["spec"]});
    kept["annotations"].as_object_mut().map(|annotations| annotations.remove("serin.dev/replicated-jobs"));
    let json = kept.to_string().replace(text(&metadata["uid"]), "UID").replace(text(&set["metadata"]["uid"]), "OWNER");
    serde_json::from_str(&json).unwrap()
}

fn start_upstream() -> Controller {
    assert_private_network();
    let (pki, certificates) = (LAB.dir().join("pki"), LAB.dir().join("webhook"));
    fs::create_dir_all(&certificates).unwrap();
    for end in ["crt", "key"] {
        fs::copy(pki.join(format!("server.{end}")), certificates.join(format!("tls.{end}"))).unwrap();
    }
    let config = json!({
        "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "leaderElection": {"leaderElect": false},
        "internalCertManagement": {"enable": false},
        "webhook": {"port": WEBHOOK_PORT, "certDir": certificates},
        "metrics": {"bindAddress": "0"},
        "featureGates": {"RestartJob": true},
    });
    fs::write(LAB.dir().join("jobset-config.json"), config.to_string()).unwrap();
    let mut command = LAB.command(path_from("JOBSET_CONTROLLER"));
    command.arg("--config").arg(LAB.dir().join("jobset-config.json"));
    let controller = Controller::start("upstream", None, command);
    eventually("its webhook listens", || {
        std::net::TcpStream::connect(("127.0.0.1", WEBHOOK_PORT)).map_err(|_| controller.log())
    });

    let authority = k8s_openapi::ByteString(fs::read(pki.join("ca.crt")).unwrap());
    for (kind, verb) in [("Mutating", "mutate"), ("Validating", "validate")] {
        let hook = json!({
            "name": "jobsets.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://127.0.0.1:{WEBHOOK_PORT}/{verb}-jobset-x-k8s-io-v1alpha2-jobset"), "caBundle": authority},
            "rules": [{"apiGroups": ["jobset.x-k8s.io"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["jobsets"]}],
        });
        let kind = format!("{kind}WebhookConfiguration");
        LAB.apply(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "jobset"}, "webhooks": [hook]}).to_string()).unwrap();
    }
    controller
}

#[test]
#[ignore = "needs the JobSet project's controller, CRD and examples"]
fn its_examples_make_the_same_jobs_and_status_or_are_refused_by_name() {
    let examples = manifests(Path::new(&path_from("JOBSET_EXAMPLES")));
    let app = App::in_default();
    let start_serin = |user| {
        let mut command = LAB.command(SERIN);
        command.args("controller --controllers=jobset --leader-elect=false --bind-address=127.0.0.1 --metricsPort=0 --healthzPort=0".split(' '));
        command.env("KUBECONFIG", LAB.kubeconfig_for(user).unwrap());
        Controller::start(user, None, command)
    };
    let serin = start_serin("serin");
    let ours: Vec<_> = examples.iter().map(|(_, manifest)| make(&app, manifest)).collect();
    drop(serin);
    kubectl(&format!("replace --filename={}", path_from("JOBSET_CRD"))).succeeds();
    let upstream = start_upstream();
    sleep(Duration::from_secs(5));
    let mut differences = 0;
    for ((path, manifest), ours) in examples.iter().zip(&ours) {
        let verdict = match ours.as_ref().map(|ours| (ours, make(&app, manifest))) {
            Err(refusal) => format!("refused: {refusal}"),
            Ok((ours, Ok(theirs))) if *ours == theirs => format!("the same {} observations", ours.len()),
            Ok((ours, theirs)) => {
                differences += 1;
                theirs.map_or_else(
                    |refusal| refusal,
                    |it| format!("DIFFERS: {}", json_patch::diff(&json!(it), &json!(ours))),
                )
            }
        };
        println!("{}: {verdict}", path.display());
    }

    // Serin carries on with one that upstream has restarted, under upstream's CRD.
    app.add(job_set("inherited", &[entry("main", 2, "v1")], json!({"failurePolicy": {"maxRestarts": 2}})));
    finish(&app, &app.wait_for_jobs(&["inherited-main-0", "inherited-main-1"])[0], true);
    app.wait_for_attempts("1.0 1.0");
    quiet_status(&app, "inherited");
    drop(upstream);
    let serin = start_serin("successor");
    serin.wait_until_ready();
    quiet_status(&app, "inherited");
    assert!(serin.audit().iter().all(|it| matches!(&*it.verb, "list" | "watch")), "{}", serin.log());
    finish(&app, &app.get("Job", "inherited-main-1"), true);
    app.wait_for_attempts("2.0 2.0");
    assert!(differences == 0 && ours.iter().filter(|made| made.is_ok()).count() > 10);
}
