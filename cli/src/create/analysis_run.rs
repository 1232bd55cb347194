//! `serin create analysisrun`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use serde_json::json;
use serin_analysis::{arguments, no_data};
use serin_crds::Argument;
use serin_crds::names::LABEL_INSTANCE_ID;

use crate::analysis::templates::{self, Templates, assignment};
use crate::api::{Cluster, Kind};
use crate::flags::given;
use crate::output::note;

#[derive(Args)]
#[command(group = ArgGroup::new("template").required(true))]
#[command(after_help = "Examples:
  serin create analysisrun --from success-rate -a service=web
  serin create analysisrun --global --from success-rate --name smoke-test
  serin create analysisrun --from-file template.yaml")]
pub struct RunArgs {
    /// An AnalysisTemplate of the cluster
    #[arg(long, value_name = "NAME", group = "template")]
    from: Option<String>,
    /// The first template in this file; - is standard input
    #[arg(long, value_name = "FILE", group = "template")]
    from_file: Option<PathBuf>,
    /// --from names a ClusterAnalysisTemplate
    #[arg(long)]
    global: bool,
    /// The value of an argument; may be repeated
    #[arg(short, long = "argument", value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,
    /// The run's name
    #[arg(long)]
    name: Option<String>,
    /// The start of a name that the cluster completes [default: the template's, and -]
    #[arg(long, value_name = "PREFIX")]
    generate_name: Option<String>,
    /// Label the run for this controller instance, in place of the template's labels
    #[arg(long, value_name = "ID")]
    instance_id: Option<String>,
}

impl RunArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let mut in_file = Vec::new();
        for manifest in self.from_file.as_deref().map(super::read).transpose()?.unwrap_or_default() {
            in_file.extend(templates::of_manifest(&manifest.value)?);
        }
        let root = self.from.map(|name| (self.global, name)).or(in_file.first().map(|(key, _)| key.clone()));
        let root = root.context("the file has no AnalysisTemplate or ClusterAnalysisTemplate")?;
        let templates = Templates::gather(root, in_file.into_iter().rev().collect(), cluster).await?;
        let argument = |(name, value): &(String, String)| Argument {
            name: name.clone(),
            value: Some(value.clone()),
            value_from: None,
        };
        let args: Vec<_> = self.arguments.iter().map(argument).collect();
        if let Some(name) = templates.lacking().find(|name| args.iter().all(|arg| arg.name != *name)) {
            anyhow::bail!("args.{name} was not resolved; add --argument {name}=VALUE");
        }
        let spec = templates.run_spec(&args)?;
        for Argument { name, .. } in &args {
            if spec.args.iter().all(|arg| arg.name != *name) {
                note(&format!("Warning: the template has no argument {name}, so its value is not used"));
            } else if arguments::secret_refs(&spec).any(|(secret, _)| secret == name) {
                note(&format!("Warning: the argument {name} is read from a Secret, so its value is not used"));
            }
        }

        let template = &templates.root.metadata;
        let labels = given(&self.instance_id).map(|id| BTreeMap::from([(LABEL_INSTANCE_ID.into(), id)]));
        let mut annotations = template.annotations.clone().unwrap_or_default();
        // A policy for all metrics is for only that template's own.
        if templates.specs.len() > 1 {
            annotations.remove(no_data::ANNOTATION);
            annotations.extend(templates.policies.annotation(None).map(|all| (no_data::ANNOTATION.into(), all)));
        }
        let mut metadata = json!({"labels": labels.or(template.labels.clone()), "annotations": annotations});
        match given(&self.name) {
            Some(name) => metadata["name"] = name.into(),
            None => {
                let start = given(&self.generate_name).unwrap_or_else(|| format!("{}-", templates.root.name()));
                metadata["generateName"] = start.into();
            }
        }
        let kind = Kind::AnalysisRun;
        let run = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec});
        super::create(cluster.api()?, Some(kind), &run).await.context("cannot create the AnalysisRun").map(drop)
    }
}
