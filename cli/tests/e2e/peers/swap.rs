//! Updates in flight go from Argo Rollouts to Serin and back, under Argo's own CRDs, ClusterRole and arguments.

use std::collections::BTreeMap;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::in_parallel;
use crate::support::*;
use crate::traffic::{crds, setups};

const HOME: &str = "argo-rollouts";
const ACCOUNT: &str = "system:serviceaccount:argo-rollouts:argo-rollouts";
/// Longer than the drain period, after which Serin would act on anything that it disagreed with.
const WATCHED_FOR: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Settled,
    MidStep,
    Paused,
    MidAnalysis,
    MidExperiment,
    Aborted,
    InPreview,
    IstioSubsets,
    Nginx,
    WorkloadRef,
    Autoscaled,
}

const STATES: [State; 11] = {
    use State::*;
    [
        Settled,
        MidStep,
        Paused,
        MidAnalysis,
        MidExperiment,
        Aborted,
        InPreview,
        IstioSubsets,
        Nginx,
        WorkloadRef,
        Autoscaled,
    ]
};

struct Subject {
    app: App,
    state: State,
}

impl Subject {
    /// The subsets have header and mirror routes too.
    fn setup(&self) -> Option<setups::Setup> {
        match self.state {
            State::IstioSubsets => Some(setups::istio_subsets()),
            State::Nginx => Some(setups::nginx_unshared()),
            _ => None,
        }
    }

    fn deploy(&self) {
        let app = &self.app;
        let with_first = |first: Value| {
            let steps = json!([first, {"setWeight": 50}, {"pause": {}}]);
            rollout("web", 2, json!({"steps": steps}))
        };
        app.add(match self.state {
            State::IstioSubsets | State::Nginx => self.setup().inspect(|setup| setup.add_objects(app)).unwrap().rollout(),
            State::MidAnalysis => {
                let patient = json!({"interval": "5s", "count": 1000, "inconclusiveLimit": 1000, "consecutiveSuccessLimit": 1});
                // It stays inconclusive while there are errors, whatever their sampling noise.
                let conditions = json!({"successCondition": "len(result) > 0 && result[0] == 1", "failureCondition": "false"});
                app.add(template("gate", merged(merged(success_rate_metric(), patient), conditions)));
                rollout("web", 2, json!({"steps": [{"setWeight": 50}, {"analysis": analysis("gate")}, {"pause": {}}]}))
            }
            State::MidExperiment => with_first(json!({"experiment": {"templates": [{"name": "trial", "specRef": "canary"}], "scaleDownDelaySeconds": 0}})),
            State::InPreview => {
                app.add_services(&["active", "preview"]);
                blue_green(2, json!({"autoPromotionEnabled": false, "previewReplicaCount": 1, "scaleDownDelaySeconds": 3000}))
            }
            State::WorkloadRef => referring_to(&app.apply_json(&source_workload("Deployment", 0)), 2, pausing_at(&[50, 100])),
            _ => merged(rollout("web", 2, pausing_at(&[50, 100])), json!({"spec": {"progressDeadlineSeconds": 6000}})),
        });
        app.wait_for_phase("Healthy");
    }

    fn autoscale(&self, least: u32) {
        let target = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": 10});
        self.app.apply_json(&object("HorizontalPodAutoscaler", "web", spec));
        self.app.wait_until("Rollout", "web", "is scaled", |it| {
            it["spec"]["replicas"] == least && it["status"]["availableReplicas"] == least
        });
    }

    /// Takes it from healthy on an earlier version to its state on `tag`.
    fn enter(&self, tag: &str) {
        let app = &self.app;
        LAB.set_error_rate(&app.name, tag, 0.1);
        let template = json!({"spec": {"containers": [{"name": "web", "image": format!("web:{tag}")}]}});
        match self.state {
            State::Settled => return,
            // Its new pods are ready, and not available until this is undone.
            State::MidStep => app.edit(json!({"minReadySeconds": 3000, "template": template})),
            _ => app.set_image(tag),
        }
        app.wait_for_status("is in its state", |status| {
            let is_updating = status["stableRS"] != status["currentPodHash"];
            is_updating
                && match self.state {
                    State::MidStep => status["updatedReplicas"] == 1 && status["readyReplicas"] == 3,
                    State::MidAnalysis => status["canary"]["currentStepAnalysisRunStatus"]["status"] == "Running",
                    State::MidExperiment => app.list("Experiment").iter().any(|it| it["status"]["phase"] == "Running"),
                    _ => status["phase"] == "Paused",
                }
        });
        match self.state {
            State::Aborted => {
                app.order("abort");
                app.wait_for_status("has no canary", |it| {
                    it["abortedAt"].is_string() && it["updatedReplicas"].is_null() && it["availableReplicas"] == 2
                });
            }
            State::Autoscaled => self.autoscale(if tag == "v2" { 4 } else { 6 }),
            _ => {}
        }
    }

    /// Lets it out of its state, and promotes it through each pause.
    fn finish(&self, tag: &str) {
        let app = &self.app;
        match self.state {
            State::MidStep => app.edit(json!({"minReadySeconds": 0})),
            State::MidAnalysis => LAB.set_error_rate(&app.name, tag, 0.0),
            State::MidExperiment => drop(app.patch(
                "Experiment",
                text(&app.status()["canary"]["currentExperiment"]),
                json!({"spec": {"terminate": true}}),
            )),
            State::Aborted => app.order("retry rollout"),
            _ => {}
        }
        while app
            .wait_for_status("is healthy or paused", |it| it["phase"] == "Healthy" || it["pauseConditions"].is_array())
            ["phase"]
            != "Healthy"
        {
            app.order("promote");
        }
        let stable = app.get("ReplicaSet", &format!("web-{}", text(&app.status()["stableRS"])));
        assert_eq!(crate::support::tag(&stable), if self.state == State::Settled { "v1" } else { tag });
    }

    /// All that a swap must leave as it is.
    fn look(&self) -> Value {
        let (app, status) = (&self.app, self.app.status());
        let course = ["phase", "currentStepIndex", "currentPodHash", "stableRS", "abort", "pauseConditions"]
            .map(|it| status[it].clone());
        let children = ["AnalysisRun", "Experiment"].map(|kind| {
            app.list(kind).iter().map(|it| json!([it["metadata"]["uid"], it["status"]["phase"]])).collect::<Value>()
        });
        let selectors: Value = app.list("Service").iter().map(|it| it["spec"]["selector"].clone()).collect();
        let routing = self.setup().map(|setup| setup.routing(app));
        json!({"course": course, "pods": app.pod_uids(), "children": children, "selectors": selectors, "routing": routing})
    }
}

/// Applies all of Argo's manifest but its Deployment, and returns that one's arguments.
fn install() -> Vec<String> {
    path_from("SERIN_TEST_CRDS");
    crds::install();
    LAB.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}}).to_string()).unwrap();
    let documents: Vec<Value> = std::fs::read_to_string(path_from("ARGO_INSTALL"))
        .unwrap()
        .split("\n---\n")
        .filter(|document| !document.contains("kind: CustomResourceDefinition"))
        .map(|document| serde_saphyr::from_str(document).unwrap())
        .collect();
    for document in documents.iter().filter(|it| it["kind"] != "Deployment") {
        LAB.apply(&merged(document.clone(), json!({"metadata": {"namespace": HOME}})).to_string()).unwrap();
    }
    let deployment = documents.iter().find(|it| it["kind"] == "Deployment").unwrap();
    serde_json::from_value(deployment["spec"]["template"]["spec"]["containers"][0]["args"].clone()).unwrap_or_default()
}

/// Returns once it holds the Lease.
fn take_over(name: &str, mut command: Command, args: &[String]) -> Controller {
    let holder = || {
        Namespace { name: HOME.into() }.get("Lease", "argo-rollouts-controller-lock")["spec"]["holderIdentity"].take()
    };
    let before = holder();
    command.args(args).env("KUBECONFIG", LAB.unprivileged_kubeconfig_for(ACCOUNT).unwrap()).env("POD_NAMESPACE", HOME);
    command.env("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", LAB.prometheus_url());
    let controller = Controller::start(name, None, command);
    eventually("it leads", || {
        Some(holder()).filter(|now| *now != before && !text(now).is_empty()).ok_or_else(|| controller.log())
    });
    controller
}

fn swap(subjects: &[Subject], mut from: Controller, to: impl FnOnce() -> Controller) -> Controller {
    let look = || subjects.iter().map(Subject::look).collect::<Vec<_>>();
    let before = wait_until_still(Duration::from_secs(3), look);
    from.terminate();
    let (writes_before, successor) = (LAB.audit(ACCOUNT).unwrap().len(), to());
    sleep(WATCHED_FOR);
    let changed = subjects.iter().zip(before.iter().zip(look())).filter(|(_, (before, after))| *before != after);
    let changed: Vec<_> =
        changed.map(|(it, (before, after))| format!("{:?} {}\n{before}\n{after}", it.state, it.app.name)).collect();
    assert!(changed.is_empty(), "{} changed {}:\n{}", successor.user, changed.len(), changed.join("\n"));

    let mut writes = BTreeMap::<String, usize>::new();
    for entry in LAB.audit(ACCOUNT).unwrap().iter().skip(writes_before).filter(|it| !is_read(it)) {
        *writes.entry(format!("{} {}", entry.verb, entry.resource)).or_default() += 1;
    }
    println!("{} took over, and wrote {writes:?}", successor.user);
    successor
}

/// Of each Rollout's every stored state: the index only ever rises by one, or starts again for a new version or an abort.
fn assert_no_step_was_repeated_or_skipped(history: &str) {
    let mut last = BTreeMap::new();
    for line in history.lines() {
        let [namespace, hash, index, abort, stable] = line.split(',').collect::<Vec<_>>()[..] else { continue };
        let index: i32 = index.parse().unwrap_or(0);
        if let Some((_, before)) = last.insert(namespace, (hash, index)).filter(|(was, _)| *was == hash) {
            let is_first_deploy = stable == hash && before == 0;
            assert!(
                [before, before + 1].contains(&index) || abort == "true" || is_first_deploy,
                "{line} came after step {before}"
            );
        }
    }
    assert!(last.len() >= STATES.len(), "{history}");
}

#[test]
#[ignore = "needs Argo Rollouts' controller and manifests, and a lab of its own"]
fn two_hundred_rollouts_go_from_argo_to_serin_and_back() {
    let count = std::env::var("SWAP_ROLLOUTS").map_or(200, |count| count.parse().unwrap());
    let args = install();
    let program = LAB.dir().join("rollouts-controller");
    std::os::unix::fs::symlink(SERIN, &program).unwrap();
    let mut watch = LAB.kubectl();
    let fields =
        "{.metadata.namespace},{.status.currentPodHash},{.status.currentStepIndex},{.status.abort},{.status.stableRS}";
    watch.args(["get", "rollouts", "--all-namespaces", "--watch", &format!("--output=jsonpath={fields}{{\"\\n\"}}")]);
    let watch = watch.start();

    let argo = take_over("argo", argo_command(), &args);
    let subject = |state: &State| Subject { app: App::of_instance(None, "swap"), state: *state };
    let subjects: Vec<_> = STATES.iter().cycle().take(count).map(subject).collect();
    in_parallel(&subjects, Subject::deploy);
    in_parallel(&subjects, |subject| subject.enter("v2"));
    let report = LAB.command(SERIN).args(["migrate", "check"]).run().succeeds();
    println!(
        "{}",
        report
            .lines()
            .filter(|line| !line.contains(" ready"))
            .take(12)
            .chain(report.lines().last())
            .collect::<Vec<_>>()
            .join("\n")
    );

    let serin = swap(&subjects, argo, || take_over("serin", LAB.command(&program), &args));
    in_parallel(&subjects, |subject| subject.finish("v2"));
    in_parallel(&subjects, |subject| subject.enter("v3"));
    assert!(!serin.log().contains("ERROR"), "{}", serin.log());

    let _argo = swap(&subjects, serin, || take_over("argo-again", argo_command(), &args));
    in_parallel(&subjects, |subject| subject.finish("v3"));
    assert_no_step_was_repeated_or_skipped(&watch.output());
    for Subject { app, state } in &subjects {
        let twice = |wanted: State| if *state == wanted { 2 } else { 0 };
        assert_eq!(
            [app.runs().len(), app.list("Experiment").len()],
            [twice(State::MidAnalysis), twice(State::MidExperiment)],
            "{}",
            app.name
        );
    }
}
