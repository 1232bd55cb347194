//! The Rollout of a history, with its Services and templates.

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::features::{self, Features};
use crate::routing::{HEADER_ROUTE, Routing};

pub const NAMESPACE: &str = "shop";
pub const SERVICES: [&str; 2] = ["stable", "canary"];

pub fn key(kind: Kind, name: &str) -> ObjectRef {
    ObjectRef::new(kind, NAMESPACE, name)
}

pub fn rollout_key() -> ObjectRef {
    key(Kind::Rollout, "web")
}

#[derive(Clone, Debug, PartialEq)]
pub struct App {
    pub replicas: i64,
    pub steps: Vec<Step>,
    pub background: Option<Background>,
    /// `maxSurge` and `maxUnavailable`: counts, or percentages.
    pub limits: [Value; 2],
    pub has_services: bool,
    pub deadline_seconds: i64,
    pub aborts_at_deadline: bool,
    pub history_limit: i64,
    pub routing: Option<Routing>,
    pub features: Features,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Weight(i64),
    /// Until a promotion, or for these seconds.
    Pause(Option<i64>),
    Analysis,
    Experiment,
    /// One whose pod gets a twentieth of the traffic.
    WeightedExperiment,
    /// `setCanaryScale`, with these pods.
    Scale(i64),
    /// Adds or removes the header route.
    Header(bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// Three measurements, 30 s apart.
    Brief,
    /// One a day, for ever.
    Lasting,
}

/// The tags are the lab's, so its pods behave alike.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Image {
    V1,
    V2,
    V3,
    /// Fails every analysis.
    Bad,
    /// Makes every analysis inconclusive.
    Doubtful,
    /// Never starts.
    Unpullable,
    /// Exits as soon as it starts, again and again.
    Failing,
    Slow,
    Flapping,
}

impl Image {
    /// The label `health` is what the analyses measure.
    pub fn pod_template(self) -> Value {
        let health = match self {
            Self::Bad => "0",
            Self::Doubtful => "0.5",
            _ => "1",
        };
        let container =
            json!({"name": "web", "image": format!("web:{}", <&str>::from(self)), "ports": [{"containerPort": 80}]});
        json!({"metadata": {"labels": {"app": "web", "health": health}}, "spec": {"containers": [container]}})
    }
}

impl Default for App {
    fn default() -> Self {
        Self {
            replicas: 4,
            steps: vec![Step::Weight(25), Step::Analysis, Step::Pause(None), Step::Weight(75), Step::Analysis],
            background: Some(Background::Lasting),
            limits: [json!(1), json!(0)],
            has_services: true,
            deadline_seconds: 600,
            aborts_at_deadline: false,
            history_limit: 10,
            routing: None,
            features: Features::default(),
        }
    }
}

pub fn manifest(key: ObjectRef, spec: Value) -> (ObjectRef, Value) {
    let (version, kind) = (key.kind.api_version(), key.kind.name());
    let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": key.name()}, "spec": spec});
    (key, object)
}

pub fn analysis(template: &str) -> Value {
    let health = json!({"fieldRef": {"fieldPath": "spec.template.metadata.labels.health"}});
    json!({"templates": [{"templateName": template}], "args": [{"name": "health", "valueFrom": health}]})
}

pub fn steps(steps: &[Step]) -> Value {
    let step = |step: &Step| match step {
        Step::Weight(weight) => json!({"setWeight": weight}),
        Step::Pause(None) => json!({"pause": {}}),
        Step::Pause(seconds) => json!({"pause": {"duration": seconds}}),
        Step::Analysis => json!({"analysis": analysis("gate")}),
        Step::Experiment => json!({"experiment": features::experiment(None)}),
        Step::WeightedExperiment => json!({"experiment": features::experiment(Some(5))}),
        Step::Scale(pods) => json!({"setCanaryScale": {"replicas": pods}}),
        Step::Header(adds) => {
            let tests = Vec::from_iter(adds.then(|| json!({"headerName": "tester", "headerValue": {"exact": "yes"}})));
            json!({"setHeaderRoute": {"name": HEADER_ROUTE, "match": tests}})
        }
    };
    steps.iter().map(step).collect()
}

fn template(name: &str, mut metric: Value) -> (ObjectRef, Value) {
    let rest = json!({
        "name": "health",
        // With no data, these would pass by accident.
        "successCondition": "all(result, # >= 0.9)",
        "failureCondition": "any(result, # < 0.2)",
        "consecutiveErrorLimit": 1,
        "provider": {"prometheus": {"query": "vector({{args.health}})"}},
    });
    json_patch::merge(&mut metric, &rest);
    manifest(key(Kind::AnalysisTemplate, name), json!({"args": [{"name": "health"}], "metrics": [metric]}))
}

impl App {
    pub fn rollout(&self, image: Image) -> (ObjectRef, Value) {
        let [surge, unavailable] = &self.limits;
        let mut canary = json!({"steps": steps(&self.steps), "maxSurge": surge, "maxUnavailable": unavailable});
        if self.background.is_some() {
            canary["analysis"] = analysis("watch");
        }
        for service in SERVICES.into_iter().filter(|_| self.has_services) {
            canary[format!("{service}Service")] = service.into();
        }
        self.routing.into_iter().for_each(|routing| json_patch::merge(&mut canary, &routing.strategy()));
        let mut spec = json!({
            "replicas": self.replicas,
            "selector": {"matchLabels": {"app": "web"}},
            "template": image.pod_template(),
            "strategy": {"canary": canary},
            "progressDeadlineSeconds": self.deadline_seconds,
            "progressDeadlineAbort": self.aborts_at_deadline,
            "revisionHistoryLimit": self.history_limit,
        });
        self.features.apply(&mut spec);
        let (key, mut rollout) = manifest(rollout_key(), spec);
        if self.routing.is_some_and(|routing| routing.limits_surge) {
            rollout["metadata"]["annotations"] = json!({"serin.dev/limit-surge": "true"});
        }
        (key, rollout)
    }

    /// What the Rollout refers to.
    pub fn references(&self) -> Vec<(ObjectRef, Value)> {
        let mut gate = template("gate", json!({"interval": "1s", "count": 2}));
        json_patch::merge(&mut gate.1["spec"]["metrics"][0], &self.features.provider());
        let mut objects = Vec::from_iter([gate].into_iter().chain(self.features.workload()));
        objects.extend(self.background.map(|background| match background {
            Background::Brief => template("watch", json!({"interval": "30s", "count": 3})),
            Background::Lasting => template("watch", json!({"interval": "24h"})),
        }));
        let service = json!({"clusterIP": "None", "selector": {"app": "web"}, "ports": [{"port": 80}]});
        let services = SERVICES.into_iter().filter(|_| self.has_services);
        objects.extend(services.map(|name| manifest(key(Kind::Service, name), service.clone())));
        objects.extend(self.routing.into_iter().flat_map(|routing| routing.router.objects()));
        objects
    }
}
