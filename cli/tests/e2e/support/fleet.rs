//! Many simultaneous updates whose right outcome is known exactly, for tests that disturb the controller meanwhile.

use std::ops::RangeBounds;

use serde_json::{Value, json};

use super::*;

pub struct Fleet {
    pub apps: Vec<App>,
    instance_id: String,
    manifests: Vec<Value>,
}

fn is_bad(number: usize) -> bool {
    number.is_multiple_of(5)
}

fn has_ended(rollout: &Value) -> bool {
    let status = &rollout["status"];
    let aborted = status["abort"] == true && status["updatedReplicas"].is_null() && status["availableReplicas"] == 2;
    is_observed(rollout) && (status["phase"] == "Healthy" || aborted)
}

impl Fleet {
    /// Waits until all are healthy. `pause` gives each Rollout's seconds between its two analyses.
    pub fn deploy(instance_id: &str, rollouts: usize, namespaces: usize, pause: impl Fn(usize) -> usize) -> Self {
        let apps: Vec<_> = (0..namespaces).map(|_| App::of_instance(Some(instance_id), instance_id)).collect();
        for app in &apps {
            app.add_templates();
            let always_true = json!({"name": "up", "interval": "1h", "provider": {"prometheus": {"query": "1"}}});
            app.add(object("AnalysisTemplate", "background", json!({"metrics": [always_true]})));
        }
        let manifest = |number| {
            let (gate, pause) = (json!({"analysis": analysis("success-rate")}), json!({"duration": pause(number)}));
            let steps = json!([{"setWeight": 50}, gate, {"pause": pause}, {"setWeight": 100}, gate]);
            let canary = json!({"steps": steps, "analysis": {"templates": [{"templateName": "background"}]}});
            rollout(&format!("app{number:03}"), 2, canary)
        };
        let fleet = Self { apps, instance_id: instance_id.into(), manifests: (0..rollouts).map(manifest).collect() };
        fleet.apply(.., |_| "web:v1");
        fleet.wait_until_ended();
        fleet
    }

    /// Gives every Rollout a new image. One in five is bad.
    pub fn update(&self) {
        self.update_only(..);
    }

    pub fn update_only(&self, numbers: impl RangeBounds<usize>) {
        self.apply(numbers, |number| if is_bad(number) { "web:v2-errors50" } else { "web:v2" });
    }

    fn apply(&self, numbers: impl RangeBounds<usize>, image: impl Fn(usize) -> &'static str) {
        let all = self.manifests.iter().zip(self.apps.iter().cycle()).enumerate();
        for (number, (manifest, app)) in all.filter(|(number, _)| numbers.contains(number)) {
            let mut manifest = manifest.clone();
            manifest["spec"]["template"]["spec"]["containers"][0]["image"] = image(number).into();
            app.add(manifest);
        }
    }

    fn list(&self, plural: &str) -> Vec<Value> {
        let path = format!("/apis/argoproj.io/v1alpha1/{plural}?labelSelector={INSTANCE_LABEL}={}", self.instance_id);
        serde_json::from_value(read_path(&path)["items"].take()).unwrap()
    }

    pub fn unfinished(&self) -> usize {
        self.list("rollouts").iter().filter(|rollout| !has_ended(rollout)).count()
    }

    pub fn measurement_errors(&self) -> u64 {
        self.list("analysisruns").iter().filter_map(|run| run["status"]["metricResults"][0]["error"].as_u64()).sum()
    }

    /// However long it takes, as long as there is progress.
    #[track_caller]
    pub fn wait_until_ended(&self) {
        let mut left = self.manifests.len();
        while left > 0 {
            left = eventually("another update ends", || {
                std::thread::sleep(std::time::Duration::from_millis(500));
                let now: Vec<_> = self.list("rollouts").into_iter().filter(|rollout| !has_ended(rollout)).collect();
                if now.len() < left { Ok(now.len()) } else { Err(format!("{} left, such as {:#}", now.len(), now[0])) }
            });
        }
    }

    /// Each has exactly the ReplicaSets and runs that an undisturbed update leaves.
    #[track_caller]
    pub fn assert_right_outcomes(&self) {
        let runs = eventually("the background runs are terminated", || {
            let runs = self.list("analysisruns");
            let running = runs.iter().find(|run| run["status"]["completedAt"].is_null());
            running.map(|run| format!("{run:#}")).map_or(Ok(runs), Err)
        });
        let mut replica_sets: Vec<_> = self.apps.iter().flat_map(|app| app.list("ReplicaSet")).collect();
        replica_sets.sort_by_key(|set| text(&set["metadata"]["annotations"][REVISION]).to_owned());
        let mut rollouts = self.list("rollouts");
        rollouts.sort_by_key(|rollout| text(&rollout["metadata"]["name"]).to_owned());
        assert_eq!(rollouts.len(), self.manifests.len());
        for (number, rollout) in rollouts.iter().enumerate() {
            let owned = |child: &&Value| child["metadata"]["ownerReferences"][0]["uid"] == rollout["metadata"]["uid"];
            let sizes =
                replica_sets.iter().filter(owned).map(|set| format!("{}={}", tag(set), set["spec"]["replicas"]));
            let verdicts = runs.iter().filter(owned).map(|run| match text(&run["metadata"]["labels"]["step-index"]) {
                "" => "background".to_owned(),
                step => format!("{step}:{}", text(&run["status"]["phase"])),
            });
            let phase = text(&rollout["status"]["phase"]).to_owned();
            let outcome = [phase].into_iter().chain(sizes).chain(verdicts).collect::<Vec<_>>().join(" ");
            let expected = match is_bad(number) {
                true => "Degraded v1=2 v2-errors50=0 background 1:Failed",
                false => "Healthy v1=0 v2=2 background 1:Successful 4:Successful",
            };
            assert_eq!(outcome, expected, "{}", rollout["metadata"]["name"]);
        }
    }
}
