//! `serin create`.

mod analysis_run;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::Value;
use serin_controller::vetting::Severity;

use crate::api::{Api, Cluster, Kind, Object};
use crate::lint::manifest::{self, Manifest, Origin};
use crate::manifests::Source;
use crate::output::{note, print_line};

#[derive(Args)]
#[command(subcommand_negates_reqs = true)]
#[command(after_help = "Examples:
  serin create -f rollout.yaml
  serin create -f experiment.yaml -w")]
pub struct CreateArgs {
    #[command(subcommand)]
    what: Option<What>,
    /// A file of manifests; may be repeated, and - is standard input
    #[arg(short, long, value_name = "FILE", required = true)]
    filename: Vec<PathBuf>,
    /// Then watch the Rollout or Experiment
    #[arg(short, long)]
    watch: bool,
    /// Print no colours
    #[arg(long)]
    no_color: bool,
}

#[derive(Subcommand)]
enum What {
    /// Create an AnalysisRun from a template
    #[command(name = "analysisrun", visible_alias = "ar")]
    AnalysisRun(analysis_run::RunArgs),
}

impl CreateArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        if let Some(What::AnalysisRun(args)) = self.what {
            ensure!(self.filename.is_empty() && !self.watch, "analysisrun takes no -f or -w; use --from-file");
            return args.run(cluster).await;
        }
        ensure!(!self.watch || self.filename.len() == 1, "--watch follows one object; give one file");
        let (api, mut watchable) = (cluster.api()?, Vec::new());
        for file in &self.filename {
            for manifest in read(file)? {
                let api = match manifest.text("/metadata/namespace") {
                    "" => api.clone(),
                    own => api.in_namespace(own)?,
                };
                let about = || format!("{}:{}: {}", manifest.file, manifest.places.own.line, manifest.title());
                let created = create(&api, manifest.kind, &manifest.value).await.with_context(about)?;
                let kind = manifest.kind.filter(|kind| matches!(kind, Kind::Rollout | Kind::Experiment));
                watchable.extend(kind.map(|kind| (api, kind, created)));
            }
        }
        match &watchable[..] {
            _ if !self.watch => Ok(()),
            [(api, kind, created)] => crate::verbs::get::watch(api, *kind, created.name(), self.no_color).await,
            all => {
                bail!("--watch follows one Rollout or Experiment, and the file has {}; use `serin get -w`", all.len())
            }
        }
    }
}

/// The objects of a file, unless any of them is malformed.
fn read(file: &Path) -> Result<Vec<Manifest>> {
    let source = Source::open(file)?;
    let (manifests, mut remarks) = manifest::read(&source, Origin::Named);
    remarks.sort_by_key(|remark| remark.place);
    manifest::render(&remarks, false).lines().for_each(note);
    let (name, mut ours) = (&source.name, manifests.iter().filter(|it| it.kind.is_some()).peekable());
    let has_ours = ours.peek().is_some();
    // Of a key that is given twice, a value would be lost.
    let is_sound =
        remarks.iter().all(|it| it.severity != Severity::Error) && ours.all(|it| it.places.repeats().is_empty());
    ensure!(is_sound, "nothing was created from {name}; mend what is listed");
    ensure!(has_ours, "{name} has no object of a kind that Serin serves; use kubectl");
    Ok(manifests)
}

async fn create(api: &Api, kind: Option<Kind>, object: &Value) -> Result<Object> {
    let mut object = object.clone();
    // An exported object has one, which the API server refuses and kubectl removes.
    object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("resourceVersion"));
    let created = api.create(kind, &object).await?;
    let [version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    let group = version.split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
    print_line(&format!("{}{group}/{} created", kind.to_lowercase(), created.name()))?;
    Ok(created)
}
