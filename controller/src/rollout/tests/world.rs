//! One Rollout, `web`, under the real index, planner and executor.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::server::{Fault, Objects, Server};
use crate::index::{Scope, Source, Watch};
use crate::rollout::RolloutPass;
use crate::runtime::api::Request;
use crate::runtime::budget::Priority;
use crate::runtime::clock::{Clock, VirtualClock};
use crate::runtime::events::Lane;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::ownership::Ownership;
use crate::runtime::pass::Turn;
use crate::runtime::queue::Finished;
use crate::{Environment, Options};

pub fn key(kind: Kind, name: &str) -> ObjectRef {
    ObjectRef::new(kind, "shop", name)
}

pub fn web() -> ObjectRef {
    key(Kind::Rollout, "web")
}

pub fn template(image: &str) -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": image}]}})
}

pub fn analysis() -> Value {
    json!({"templates": [{"templateName": "errors"}]})
}

pub fn image(replica_set: &Value) -> &str {
    replica_set["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap()
}

pub fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

pub struct Tenure(pub Mutex<Option<Duration>>);

impl Ownership for Tenure {
    fn held_since(&self, _: &str) -> Option<Duration> {
        *self.0.lock()
    }
}

pub struct World {
    pub server: Arc<Server>,
    pub clock: Arc<VirtualClock>,
    pub tenure: Arc<Tenure>,
    pub executor: Arc<Executor>,
    /// The kinds of routes that are neither listed nor watched.
    pub broken_watches: BTreeMap<Kind, Watch>,
    lanes: Vec<Lane>,
}

impl World {
    /// Settled on image `v1`, with both Services and the template `errors`.
    pub fn deployed(replicas: i32, canary: Value) -> Self {
        Self::deploy_with_routes(replicas, canary, &[])
    }

    pub fn deploy_with_routes(replicas: i32, mut canary: Value, routes: &[(ObjectRef, Value)]) -> Self {
        let server = Arc::new(Server::default());
        let clock = Arc::new(VirtualClock::starting_at("2026-01-01T00:00:00Z".parse().unwrap()));
        let mut world = Self::start(server, clock, Arc::new(Tenure(Mutex::new(Some(Duration::ZERO)))));
        for service in ["stable", "canary"] {
            world.merge(&key(Kind::Service, service), json!({"spec": {"selector": {"app": "web"}}}));
            canary[format!("{service}Service")] = service.into();
        }
        world.add_template();
        for (key, route) in routes {
            world.merge(key, route.clone());
        }
        let selector = json!({"matchLabels": {"app": "web"}});
        world.edit(json!({"replicas": replicas, "selector": selector, "template": template("v1"), "strategy": {"canary": canary}}));
        world.settle();
        assert_eq!(world.phase(), "Healthy", "{:#}", world.status());
        world.requests();
        world.events();
        world
    }

    fn start(server: Arc<Server>, clock: Arc<VirtualClock>, tenure: Arc<Tenure>) -> Self {
        let environment =
            Environment { api: server.clone(), clock: clock.clone(), ownership: tenure.clone(), providers: None };
        let options = Options {
            scope: Scope::default(),
            request_period: Duration::from_nanos(1),
            burst: NonZeroU32::MAX,
            measurer: Default::default(),
            object_metrics: true,
        };
        let (executor, lanes) = Executor::new(environment, &options).unwrap();
        Self { server, clock, tenure, executor: Arc::new(executor), broken_watches: BTreeMap::new(), lanes }
    }

    pub fn restart(&mut self) {
        self.server.0.lock().cut_off = false;
        *self = Self::start(self.server.clone(), self.clock.clone(), self.tenure.clone());
    }

    pub fn add_template(&self) {
        let metric =
            json!({"name": "errors", "provider": {"prometheus": {"address": "http://127.0.0.1", "query": "1"}}});
        self.merge(&key(Kind::AnalysisTemplate, "errors"), json!({"spec": {"metrics": [metric]}}));
    }

    pub fn objects(&self) -> Objects {
        self.server.0.lock().objects.clone()
    }

    pub fn merge(&self, key: &ObjectRef, patch: Value) {
        self.server.0.lock().objects.merge(key, &patch);
    }

    pub fn delete(&self, key: &ObjectRef) {
        self.server.0.lock().objects.all.remove(key).unwrap();
    }

    pub fn edit(&self, spec: Value) {
        self.merge(&web(), json!({"spec": spec}));
    }

    pub fn order(&self, status: Value) {
        self.merge(&web(), json!({"status": status}));
    }

    pub fn update_to(&mut self, image: &str) {
        self.edit(json!({"template": template(image)}));
        self.settle();
    }

    pub fn before_each_write(
        &self,
        hook: impl FnMut(&mut Objects, &ObjectRef, &Request) -> Option<Fault> + Send + 'static,
    ) {
        self.server.0.lock().hook = Some(Box::new(hook));
    }

    /// Brings the index up to date for these kinds, and leaves the others lagging.
    pub fn deliver(&self, kinds: impl IntoIterator<Item = Kind>) {
        let (objects, index) = (self.objects(), &self.executor.index);
        for kind in kinds {
            index.start_list(kind);
            for object in objects.of(kind) {
                index.ingest(kind, &serde_json::from_str(&object.to_string()).unwrap(), Source::List);
            }
            index.end_list(kind, 0);
        }
    }

    pub fn deliver_all(&self) {
        self.deliver(Scope::default().kinds());
        let index = &self.executor.index;
        for kind in index.wanted_optional_kinds().into_iter().filter(|kind| kind.is_route()) {
            if let Some(watch) = self.broken_watches.get(&kind) {
                index.set_watch(kind, watch.clone());
            } else {
                self.deliver([kind]);
                index.set_watch(kind, Watch::Following { api_version: kind.api_version() });
            }
        }
    }

    pub fn pass(&self) -> Finished {
        let run = |turn: Turn| turn.run(RolloutPass::default()).now_or_never().unwrap();
        Turn::begin(&self.executor, &web(), Priority::Normal).map_or(Finished::SETTLED, run)
    }

    /// Every pod starts at once, and is available unless its image is `broken`.
    pub fn run_pods(&self) {
        for set in self.objects().of(Kind::ReplicaSet) {
            self.set_available(image(set), if image(set) == "broken" { 0 } else { i64::MAX });
        }
    }

    pub fn set_available(&self, of_image: &str, most: i64) {
        for set in self.objects().of(Kind::ReplicaSet).filter(|set| image(set) == of_image) {
            let (size, generation) = (count(&set["spec"]["replicas"]), &set["metadata"]["generation"]);
            let up = size.min(most);
            let status = json!({"replicas": size, "readyReplicas": up, "availableReplicas": up, "observedGeneration": generation});
            self.merge(&key(Kind::ReplicaSet, set["metadata"]["name"].as_str().unwrap()), json!({"status": status}));
        }
    }

    /// Runs passes and pods until neither changes anything and no counts are put off, or the controller has crashed.
    pub fn settle(&mut self) -> Finished {
        for _ in 0..200 {
            let before = self.objects();
            self.deliver_all();
            let finished = self.pass();
            self.run_pods();
            let is_still = before.all == self.objects().all;
            let deferred = self.seconds_until(finished).filter(|wait| *wait <= 2 && self.phase() == "Progressing");
            if self.server.0.lock().cut_off || (is_still && deferred.is_none()) {
                return finished;
            }
            self.wait(deferred.filter(|_| is_still).map_or(0, i64::unsigned_abs));
        }
        panic!("never settles: {:#}", self.status());
    }

    pub fn wait(&mut self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }

    pub fn seconds_until(&self, finished: Finished) -> Option<i64> {
        finished.wake_at.map(|time| time.duration_since(self.clock.now()).as_secs())
    }

    /// Ends each unfinished run of this `rollout-type`.
    pub fn finish_runs(&self, rollout_type: &str, phase: &str) {
        for run in self.objects().of(Kind::AnalysisRun).filter(|run| run["status"].is_null()) {
            if run["metadata"]["labels"]["rollout-type"] == rollout_type {
                let name = run["metadata"]["name"].as_str().unwrap();
                self.merge(&key(Kind::AnalysisRun, name), json!({"status": {"phase": phase}}));
            }
        }
    }

    pub fn status(&self) -> Value {
        self.objects().all[&web()]["status"].clone()
    }

    pub fn phase(&self) -> String {
        self.status()["phase"].as_str().unwrap_or_default().into()
    }

    pub fn message(&self) -> String {
        self.status()["message"].as_str().unwrap_or_default().into()
    }

    pub fn step(&self) -> i64 {
        count(&self.status()["currentStepIndex"])
    }

    /// Such as `v1=3 v2=1`.
    pub fn sizes(&self) -> String {
        let objects = self.objects();
        let mut sizes: Vec<_> =
            objects.of(Kind::ReplicaSet).map(|set| format!("{}={}", image(set), set["spec"]["replicas"])).collect();
        sizes.sort();
        sizes.join(" ")
    }

    /// The images that the stable and canary Services select.
    pub fn served(&self) -> [String; 2] {
        let objects = self.objects();
        ["stable", "canary"].map(|name| selected(&objects, name).map_or("", image).to_owned())
    }

    /// Each run's name after its hash, such as `2-1` or `2-1.1`.
    pub fn runs(&self) -> Vec<String> {
        let suffix = |run: &Value| run["metadata"]["name"].as_str().unwrap().splitn(3, '-').last().unwrap().to_owned();
        self.objects().of(Kind::AnalysisRun).map(suffix).collect()
    }

    /// The requests since the last call, such as `patch Rollout`.
    pub fn requests(&self) -> Vec<String> {
        self.server.0.lock().log.drain(..).map(|(verb, target)| format!("{verb} {}", target.kind)).collect()
    }

    /// The reasons of the Events since the last call.
    pub fn events(&mut self) -> Vec<String> {
        let lanes = self.lanes.iter_mut();
        lanes.flat_map(|lane| std::iter::from_fn(|| lane.try_recv().ok())).map(|(_, one)| one.event.reason).collect()
    }
}

pub fn selected<'a>(objects: &'a Objects, service: &str) -> Option<&'a Value> {
    let hash = &objects.all.get(&key(Kind::Service, service))?["spec"]["selector"]["rollouts-pod-template-hash"];
    objects.of(Kind::ReplicaSet).find(|set| set["metadata"]["labels"]["rollouts-pod-template-hash"] == *hash)
}
