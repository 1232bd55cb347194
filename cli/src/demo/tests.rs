use serde_json::{Value, json};

use super::narration::Narrator;
use super::release::Release;
use super::stage::EXAMPLES;
use super::verdict::{self, Verdict};
use crate::output::{Table, Text};
use crate::view::rollout::RolloutView;
use crate::view::snapshot::Snapshot;

/// The objects of an update from the image `old` to `new`, whose hashes are their names.
#[derive(Clone)]
struct Scene {
    status: Value,
    old_pods: i32,
    new_pods: i32,
    /// The hash, phase and measured value of each run of the one analysis step.
    runs: Vec<(&'static str, &'static str, &'static str)>,
}

impl Scene {
    fn promoted() -> Self {
        let status = json!({"phase": "Healthy", "stableRS": "new", "currentStepIndex": 2});
        Self { status, old_pods: 0, new_pods: 5, runs: vec![("new", "Successful", "[0.99]")] }
    }

    fn aborted() -> Self {
        let status = json!({"phase": "Degraded", "stableRS": "old", "currentStepIndex": 0, "abort": true});
        Self { status, old_pods: 5, new_pods: 0, runs: vec![("new", "Failed", "[0.7]")] }
    }

    fn with_run(self, hash: &'static str, phase: &'static str, value: &'static str) -> Self {
        Self { runs: vec![(hash, phase, value)], ..self }
    }

    fn with_status(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.status[field] = value.into();
        self
    }

    fn read<T>(&self, reader: impl FnOnce(&Release) -> T) -> T {
        let mut status = json!({"observedGeneration": "2", "currentPodHash": "new"});
        status.as_object_mut().unwrap().extend(self.status.as_object().unwrap().clone());
        let spec = json!({"replicas": 5, "strategy": {"canary": {"steps": [{"setWeight": 20}, {"analysis": {}}]}}});
        let rollout = json!({"metadata": {"name": "web", "generation": 2}, "spec": spec, "status": status});
        let set = |(image, pods): (&str, i32)| {
            json!({
                "metadata": {"labels": {"rollouts-pod-template-hash": image}},
                "spec": {"selector": {}, "template": {"spec": {"containers": [{"name": "web", "image": image}]}}},
                "status": {"replicas": pods, "availableReplicas": pods},
            })
        };
        let run = |&(hash, phase, value): &(&str, &str, &str)| {
            json!({
                "metadata": {"name": "run", "labels": {"rollouts-pod-template-hash": hash, "step-index": "1"}},
                "spec": {"metrics": [{"name": "rate", "successCondition": "result[0] > 0.9"}]},
                "status": {"phase": phase, "metricResults": [{"measurements": [{"phase": phase, "value": value}]}]},
            })
        };
        let snapshot = Snapshot {
            rollout: RolloutView::new(rollout.into()),
            replica_sets: [("old", self.old_pods), ("new", self.new_pods)].map(set).map(Into::into).into(),
            pods: Vec::new(),
            runs: self.runs.iter().map(run).map(Into::into).collect(),
            experiments: Vec::new(),
        };
        reader(&Release::new(&snapshot, "new"))
    }
}

#[track_caller]
fn assert_verdicts(judge: impl Fn(&Release) -> Verdict, cases: &[(Scene, &str)]) {
    for (index, (scene, expected)) in cases.iter().enumerate() {
        let verdict = format!("{:?}", scene.read(&judge));
        assert!(verdict.starts_with(expected), "case {index}: {verdict}");
    }
}

#[test]
fn a_promotion_needs_measurements_and_all_the_pods() {
    let good = Scene::promoted;
    let unmeasured = r#"Wrong("it passed step 2 with no successful measurement"#;
    assert_verdicts(
        verdict::promoted,
        &[
            (good(), r#"Right("was promoted: 1 measurements passed, the lowest at 0.990"#),
            (Scene { runs: vec![], ..good() }, unmeasured),
            (good().with_run("old", "Successful", "[0.99]"), unmeasured),
            (good().with_run("new", "Successful", ""), unmeasured),
            (good().with_run("new", "Successful", "[NaN]"), unmeasured),
            (good().with_run("new", "Running", "[0.99]"), unmeasured),
            (good().with_run("new", "Inconclusive", "[0.9]"), r#"Wrong("AnalysisRun run ended Inconclusive"#),
            (Scene::aborted(), r#"Wrong("AnalysisRun run ended Failed"#),
            (Scene { runs: vec![], ..Scene::aborted() }, r#"Wrong("the Rollout is Degraded"#),
            (good().with_status("observedGeneration", "1"), "Awaiting"),
            (good().with_status("stableRS", "old"), "Awaiting"),
            (Scene { new_pods: 4, ..good() }, "Awaiting"),
            (Scene { old_pods: 1, ..good() }, "Awaiting"),
        ],
    );
}

#[test]
fn an_abort_needs_a_failed_measurement_and_the_stable_version_back() {
    let bad = Scene::aborted;
    let unmeasured = r#"Wrong("no measured value aborted it"#;
    assert_verdicts(
        |release| verdict::aborted(release, "old"),
        &[
            (bad(), r#"Right("was aborted: it measured 0.700, and old has 5 pods"#),
            (bad().with_run("new", "Error", ""), r#"Wrong("AnalysisRun run ended Error"#),
            (bad().with_run("new", "Failed", "[NaN]"), unmeasured),
            (bad().with_run("old", "Failed", "[0.7]"), unmeasured),
            (bad().with_run("new", "Successful", "[0.99]"), unmeasured),
            (bad().with_status("abort", false), unmeasured),
            (bad().with_status("stableRS", "other"), r#"Wrong("old is no longer the stable version"#),
            (Scene::promoted(), r#"Wrong("it was promoted"#),
            (bad().with_status("phase", "Progressing"), "Awaiting"),
            (Scene { old_pods: 4, ..bad() }, "Awaiting"),
            (Scene { new_pods: 1, ..bad() }, "Awaiting"),
        ],
    );
}

#[test]
fn a_slow_observer_is_told_everything_once() {
    let mut narrator = Narrator::new(false);
    let mut tell = |scene: Scene| {
        let rows: Vec<Vec<Text>> = scene.read(|release| narrator.news(release)).into_iter().map(|l| vec![l]).collect();
        Table::default().render(&rows, false)
    };
    assert_eq!(tell(Scene::promoted().with_status("currentPodHash", "old")), "");
    assert_eq!(
        tell(Scene::aborted()),
        "Step 1/2  Move 20% of the pods to new\n\
         Step 2/2  Ask Prometheus for rate, wanting result[0] > 0.9\n          \
         ✖ 0.700  70.0% of the canary's requests succeeded\n\
         Abort     Move every pod back to the stable version\n"
    );
    assert_eq!(tell(Scene::aborted()), "");
}

#[test]
fn every_example_is_embedded() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).unwrap();
    let mut paths: Vec<_> = files.map(|file| format!("examples/{}", file.unwrap().file_name().display())).collect();
    paths.retain(|path| path.ends_with(".yaml"));
    paths.sort();
    assert_eq!(paths, EXAMPLES.map(|(path, _)| path));
}
