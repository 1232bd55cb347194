//! The ConfigMap, the Secret and the Rollout that a command tries, from files or from the cluster.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serin_controller::secret_text;
use serin_crds::names::{ANNOTATION_REVISION, LABEL_POD_TEMPLATE_HASH};
use serin_notifications::{CONFIG_MAP, Config, SECRET, Subject};

use crate::api::{Api, Cluster, Kind, Object, Query, is_not_found};
use crate::manifests::objects;

const NO_SECRET: &str = ":empty";

#[derive(Args)]
pub struct Inputs {
    /// A file that has the ConfigMap, or - for standard input [default: the one in the namespace]
    #[arg(long, global = true, value_name = "FILE")]
    config_map: Option<PathBuf>,
    /// A file that has the Secret, or :empty for none [default: the one in the namespace]
    #[arg(long, global = true, value_name = "FILE")]
    secret: Option<PathBuf>,
}

impl Inputs {
    pub async fn config(&self, cluster: &Cluster) -> Result<Config> {
        let (map_file, secret_file) = (self.config_map.as_deref(), self.secret.as_deref());
        let beside_map = map_file.map(objects).transpose()?;
        let map: ConfigMap = match map_file.zip(beside_map.as_deref()) {
            Some((file, objects)) => pick(file, objects, Kind::ConfigMap, CONFIG_MAP)?,
            None => cluster.api()?.get(Kind::ConfigMap, CONFIG_MAP).await?,
        };
        let mut secret: Secret = match (secret_file, &beside_map) {
            (Some(file), _) if file == NO_SECRET => Secret::default(),
            // Standard input can be read only once.
            (Some(file), Some(objects)) if secret_file == map_file => pick(file, objects, Kind::Secret, SECRET)?,
            (Some(file), _) => pick(file, &objects(file)?, Kind::Secret, SECRET)?,
            (None, _) => match async { cluster.api()?.get(Kind::Secret, SECRET).await }.await {
                Err(error) if is_not_found(&error) => Secret::default(),
                read => read.context("cannot read the Secret; to do without, add --secret :empty")?,
            },
        };
        let written = secret.string_data.take().unwrap_or_default();
        let keys = secret_text(secret).into_iter().chain(written).collect();
        let namespace = map.metadata.namespace.unwrap_or_default();
        Ok(Config::parse(&namespace, false, &map.data.unwrap_or_default(), keys))
    }
}

fn pick<T: DeserializeOwned>(file: &Path, objects: &[Value], kind: Kind, name: &str) -> Result<T> {
    let found = objects.iter().find(|object| object["kind"] == kind.name() && object["metadata"]["name"] == name);
    let found = found.with_context(|| format!("{} has no {kind} named {name}", file.display()))?;
    // serde's error would quote a value.
    T::deserialize(found).map_err(|_| {
        anyhow!(
            "the {kind} in {} is malformed; each value must be a string, and a Secret's data base64",
            file.display()
        )
    })
}

/// `rollout` is a file if there is one of that name.
pub async fn subject(cluster: &Cluster, rollout: &str, needs_runs: bool) -> Result<Subject> {
    let now = jiff::Timestamp::now();
    if Path::new(rollout).is_file() {
        let found = objects(rollout.as_ref())?.into_iter().find(|object| object["kind"] == Kind::Rollout.name());
        let rollout = found.with_context(|| format!("{rollout} has no Rollout"))?;
        return Ok(Subject { rollout, analysis_runs: Value::Null, now });
    }
    let api = cluster.api()?;
    let rollout: Value = api.get(Kind::Rollout, rollout).await?;
    let analysis_runs = if needs_runs { runs(api, &rollout).await? } else { Value::Null };
    Ok(Subject { rollout, analysis_runs, now })
}

async fn runs(api: &Api, rollout: &Value) -> Result<Value> {
    let (metadata, hash) = (&rollout["metadata"], rollout["status"]["currentPodHash"].as_str());
    let is_current = |run: &Object| {
        run.controller().is_some_and(|owner| metadata["uid"] == owner.uid)
            && run.label(LABEL_POD_TEMPLATE_HASH) == hash
            && run.annotation(ANNOTATION_REVISION) == metadata["annotations"][ANNOTATION_REVISION].as_str()
    };
    let mut current = api.list(&Query::all(Kind::AnalysisRun), is_current).await?;
    current.sort_by_key(|run| run.metadata.creation_timestamp.clone());
    let mut runs: Vec<Value> = Vec::new();
    for run in current.iter().rev() {
        runs.push(api.get(Kind::AnalysisRun, run.name()).await?);
    }
    Ok(if runs.is_empty() { Value::Null } else { runs.into() })
}
