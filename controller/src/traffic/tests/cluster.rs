//! Applies a router's writes to objects in memory.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::index::{Family, Index, Scope, Source, Watch};
use crate::metrics::Metrics;
use crate::runtime::clock::VirtualClock;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Change;
use crate::traffic::{Brief, Guest, Guests, Order, Shift, Sides, list_step_routes, routers};

pub struct TestRollout {
    name: &'static str,
    pub canary: Value,
    guests: Guests,
}

impl TestRollout {
    /// The Services of `web` are `stable` and `canary`; those of any other are `NAME-stable` and `NAME-canary`.
    pub fn new(name: &'static str, routing: Value) -> Self {
        let prefix = if name == "web" { String::new() } else { format!("{name}-") };
        let [stable, canary] = ["stable", "canary"].map(|side| format!("{prefix}{side}"));
        let canary = json!({"stableService": stable, "canaryService": canary, "trafficRouting": routing});
        Self { name, canary, guests: Guests::default() }
    }

    /// Its only step adds the route `testers`.
    pub fn with_step(mut self, step_type: &str, matches: Value) -> Self {
        self.canary["steps"] = json!([{step_type: {"name": "testers", "match": matches}}]);
        self.canary["trafficRouting"]["managedRoutes"] = json!([{"name": "testers"}]);
        self
    }

    pub fn with_header(self, name: &str, matcher: Value) -> Self {
        self.with_step("setHeaderRoute", json!([{"headerName": name, "headerValue": matcher}]))
    }

    pub fn with_tester_header(self) -> Self {
        self.with_header("tester", json!({"exact": "yes"}))
    }

    /// The Service `trial` has weight 10, and the ports of [`build_stable_service`]'s pods.
    pub fn with_experiment(mut self) -> Self {
        let ports = [("metrics", 9090), ("grpc", 8080), ("admin", 7070)];
        let ports = ports.map(|(name, port)| json!({"name": name, "port": port, "targetPort": port})).into();
        let guest = Guest { service: "trial".into(), hash: "hash".into(), ports, weight: 10 };
        self.guests = Guests { wanted: vec![guest], known: vec!["trial".into()] };
        self
    }
}

/// Its port 80 leads to the container port 8080, and 81 to 7070.
pub fn build_stable_service() -> (Kind, Value) {
    let ports = json!([{"port": 80, "targetPort": "grpc"}, {"port": 81, "targetPort": 7070}]);
    (Kind::Service, json!({"metadata": {"name": "stable"}, "spec": {"ports": ports}}))
}

pub struct Cluster {
    objects: Vec<(Kind, Value)>,
}

impl Cluster {
    /// By default an object is `shop/web`.
    pub fn new(objects: &[(Kind, Value)]) -> Self {
        let add_defaults = |(kind, object): &(Kind, Value)| {
            let mut named = json!({"metadata": {"name": "web", "namespace": "shop"}});
            json_patch::merge(&mut named, object);
            (*kind, named)
        };
        Self { objects: objects.iter().map(add_defaults).collect() }
    }

    pub fn get(&mut self, name: &str) -> &mut Value {
        &mut self.objects.iter_mut().find(|(_, object)| object["metadata"]["name"] == name).unwrap().1
    }

    pub fn list_names(&self) -> Vec<&str> {
        self.objects.iter().map(|(_, object)| object["metadata"]["name"].as_str().unwrap()).collect()
    }

    pub fn build_family(&self, rollout: &TestRollout) -> Family {
        let clock = Arc::new(VirtualClock::starting_at(Default::default()));
        let dispatcher = Arc::new(Dispatcher::new(clock.clone(), Arc::new(Metrics::new().unwrap())));
        let index = Index::new(Scope::default(), clock, dispatcher);
        let labels = json!({"a": "b"});
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}});
        let manifest = json!({
            "metadata": {"name": rollout.name, "namespace": "shop", "uid": rollout.name},
            "spec": {"selector": {"matchLabels": labels}, "template": template, "strategy": {"canary": rollout.canary}},
        });
        for (kind, object) in self.objects.iter().cloned().chain([(Kind::Rollout, manifest)]) {
            index.ingest(kind, &object.into(), Source::List);
        }
        for kind in index.wanted_optional_kinds() {
            index.set_watch(kind, Watch::Following { api_version: kind.api_version() });
        }
        index.family(&ObjectRef::new(Kind::Rollout, "shop", rollout.name)).unwrap()
    }

    /// The message of the Rollout's `InvalidSpec` condition.
    #[track_caller]
    pub fn get_error(&self, rollout: &TestRollout) -> String {
        let family = self.build_family(rollout);
        crate::rollout::check_routes(&family, family.rollout.desired.spec.canary().unwrap()).unwrap_err().to_string()
    }

    /// Orders weight 30 and the routes of all steps. Returns the number of writes.
    #[track_caller]
    pub fn set_routes(&mut self, rollout: &TestRollout) -> usize {
        let write_count = self.apply_order(rollout, true);
        assert_eq!(self.apply_order(rollout, true), 0, "the writes do not converge");
        write_count
    }

    /// Orders weight 0 and no managed route.
    #[track_caller]
    pub fn remove_routes(&mut self, rollout: &TestRollout) {
        self.apply_order(rollout, false);
        assert_eq!(self.apply_order(rollout, false), 0, "the writes do not converge");
    }

    #[track_caller]
    fn apply_order(&mut self, rollout: &TestRollout, is_updating: bool) -> usize {
        let family = self.build_family(rollout);
        let canary = family.rollout.desired.spec.canary().unwrap();
        let managed = if is_updating { list_step_routes(canary) } else { Vec::new() };
        let order = Order {
            services: Sides { canary: &canary.canary_service, stable: &canary.stable_service },
            total: 100,
            shift: Shift { wanted: if is_updating { 30 } else { 0 }, most: 100, least: 0 },
            managed: &managed,
            guests: &rollout.guests,
        };
        let brief = Brief { rollout: &family.rollout.meta, canary, references: &family.references, order };
        let mut write_count = 0;
        for edit in routers(canary)[0].translate(brief).unwrap() {
            let Some(write) = edit.write else { continue };
            write_count += 1;
            match write.change {
                Change::Create(object) => self.objects.push((edit.target.kind, object)),
                Change::Merge { patch, .. } | Change::Replace { patch, .. } => {
                    json_patch::merge(self.get(edit.target.name()), &patch)
                }
                Change::Delete { .. } => {
                    self.objects.retain(|(_, object)| object["metadata"]["name"] != edit.target.name())
                }
                other => panic!("{other:?}"),
            }
        }
        write_count
    }
}

/// One field of each item of `list`, as text.
pub fn list_field(list: &Value, pointer: &str) -> Vec<String> {
    let get_text = |item: &Value| match item.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        value => value.map(Value::to_string).unwrap_or_default(),
    };
    list.as_array().unwrap().iter().map(get_text).collect()
}

pub fn merge_json(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}
