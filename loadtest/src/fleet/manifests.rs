//! What a member of the fleet looks like.

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// Marks the Rollouts that the load test watches.
pub const WATCHED_LABEL: &str = "loadtest-watched";
/// Enough for five runs that passed and five that failed, which is all that a controller keeps by default.
pub const HISTORY_LIMIT: usize = 8;
/// Of most hashes.
const HASH_LENGTH: usize = 10;
const NAME_PREFIX: &str = "shop-";
const NAME_DIGITS: usize = 5;

/// Every name has the same length, and so has every namespace: copies are made by overwriting bytes.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub namespace: String,
}

impl Member {
    pub fn new(number: usize, namespace: usize) -> Self {
        Self { name: format!("{NAME_PREFIX}{number:0NAME_DIGITS$}"), namespace: format!("team-{namespace:05}") }
    }

    /// The number of the member that a Rollout, ReplicaSet or run belongs to.
    pub fn number_in(name: &str) -> Option<usize> {
        name.strip_prefix(NAME_PREFIX)?.get(..NAME_DIGITS)?.parse().ok()
    }

    pub fn image(&self, tag: &str) -> String {
        format!("registry.example.com/{}:{tag}", self.name)
    }

    /// The image tag and pod template hash of a past revision. The build number is chosen to give the hash the
    /// usual length.
    pub fn past_version(&self, revision: usize) -> Result<(String, String)> {
        for build in 0..100 {
            let tag = format!("v{revision:02}.{build:02}-silent");
            let template = serde_json::from_str(&self.pod_template(&tag))?;
            let hash = serin_crds::hash::pod_template_hash(&template, None)?;
            if hash.len() == HASH_LENGTH {
                return Ok((tag, hash));
            }
        }
        None.with_context(|| format!("no build of {} has a hash of {HASH_LENGTH} characters", self.name))
    }

    fn pod_template(&self, tag: &str) -> String {
        include_str!("pod_template.json").replace("$IMAGE", &self.image(tag)).replace("$NAME", &self.name)
    }

    pub fn rollout(&self, tag: &str, replicas: u32, canary: &Value, watched: bool) -> Result<Value> {
        Ok(json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Rollout",
            "metadata": {"name": self.name, "labels": {"app": self.name, WATCHED_LABEL: watched.to_string()}},
            "spec": {
                "replicas": replicas,
                "revisionHistoryLimit": HISTORY_LIMIT,
                "selector": {"matchLabels": {"app": self.name}},
                "template": serde_json::from_str::<Value>(&self.pod_template(tag))?,
                "strategy": {"canary": canary},
            },
        }))
    }
}

/// How a Rollout updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Two analyses with a short pause between.
    Gated,
    /// The same with no pause.
    Hurried,
    /// No steps, and so no runs.
    Plain,
    /// An analysis, and then a pause with no end.
    Held,
    /// A pause with no end, under background analysis.
    Monitored,
}

impl Strategy {
    pub fn canary(self) -> Value {
        let analysis = json!({
            "templates": [{"templateName": "success-rate"}],
            "args": [
                {"name": "namespace", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
                {"name": "hash", "valueFrom": {"podTemplateHashValue": "Latest"}},
            ],
        });
        let (gate, quarter, half) = (json!({"analysis": analysis}), json!({"setWeight": 25}), json!({"setWeight": 50}));
        match self {
            Self::Gated => json!({"steps": [quarter, gate, half, {"pause": {"duration": 2}}, gate]}),
            Self::Hurried => json!({"steps": [quarter, gate, half, gate]}),
            Self::Plain => json!({"maxSurge": "25%"}),
            Self::Held => json!({"steps": [quarter, gate, {"pause": {}}, gate]}),
            Self::Monitored => json!({"steps": [quarter, {"pause": {}}], "analysis": analysis}),
        }
    }
}

/// What an analysis does.
#[derive(Clone, Copy)]
pub enum Gate {
    /// Three queries 2 s apart, which decide from the version's scraped series.
    Real,
    /// One such query.
    Brief,
    /// Passes or fails at once, to make history.
    Foregone { passes: bool },
    /// A query every 10 s, for ever.
    Endless,
}

impl Gate {
    pub fn template(self, prometheus: &str) -> Value {
        let labels = r#"namespace="{{args.namespace}}",rollouts_pod_template_hash="{{args.hash}}""#;
        let rate = |code| format!("sum(rate(http_requests_total{{{labels}{code}}}[1m]))");
        // With no data the result is empty. That is an error and is tried again, so a late scrape decides nothing.
        let query = format!("{} / ({} > 0)", rate(r#",code="200""#), rate(""));
        let (query, mut metric) = match self {
            Self::Real => (query, json!({"initialDelay": "2s", "interval": "2s", "count": 3})),
            Self::Brief => (query, json!({"initialDelay": "2s", "count": 1})),
            Self::Foregone { passes } => {
                (format!("{query} or vector({})", u8::from(passes)), json!({"interval": "10ms", "count": 3}))
            }
            Self::Endless => (format!("{query} or vector(1)"), json!({"interval": "10s"})),
        };
        metric["name"] = "success-rate".into();
        metric["successCondition"] = "result[0] >= 0.95".into();
        metric["consecutiveErrorLimit"] = 30.into();
        metric["provider"] = json!({"prometheus": {"address": prometheus, "query": query}});
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AnalysisTemplate",
            "metadata": {"name": "success-rate"},
            "spec": {"args": [{"name": "namespace"}, {"name": "hash"}], "metrics": [metric]},
        })
    }
}
