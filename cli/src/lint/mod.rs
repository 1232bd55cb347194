//! `serin lint`.

mod annotations;
mod files;
mod kinds;
pub mod manifest;
mod shape;
mod shelf;
#[cfg(test)]
mod tests;
mod types;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::json;
use serin_controller::vetting::{self, Severity};

use self::manifest::{Manifest, Origin, Remark};
use self::shelf::Shelf;
use crate::api::{Cluster, Kind};
use crate::manifests::Source;
use crate::output::{ColorArgs, OutputArgs, note, print};

#[derive(Args)]
#[command(after_help = "Examples:
  serin lint deploy/
  serin lint -f rollout.yaml -f services.yaml --strict
  helm template ./chart | serin lint - -o json")]
pub struct LintArgs {
    /// Files and folders; - is standard input
    #[arg(value_name = "PATH", required_unless_present = "filename")]
    paths: Vec<PathBuf>,
    /// A file or folder, like PATH; may be repeated
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    color: ColorArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// What has been found in some files.
#[derive(Default)]
struct Review {
    manifests: Vec<Manifest>,
    remarks: Vec<Remark>,
}

impl Review {
    fn read(&mut self, source: &Source, origin: Origin) {
        let (manifests, remarks) = manifest::read(source, origin);
        self.manifests.extend(manifests);
        self.remarks.extend(remarks);
    }

    /// Adds the controllers' verdicts. Objects that name no namespace are in `namespace`, if that is known.
    fn vet(&mut self, namespace: Option<&str>) -> Result<()> {
        let (shelf, now) = (Shelf::new(&self.manifests, namespace), Timestamp::now());
        self.remarks.extend(shelf.duplicates());
        for inputs in shelf.viewpoints() {
            let (manifest, object) = inputs.subject();
            self.remarks
                .extend(annotations::check_keys(&manifest.value).into_iter().map(|finding| manifest.remark(finding)));
            let Some(kind) = manifest.kind else { continue };
            let findings = vetting::vet(kind, object, &inputs, now)?.into_iter();
            let news = findings.filter(|finding| !manifest.is_spoilt(&finding.problem.path));
            self.remarks.extend(news.map(|finding| manifest.remark(finding)));
        }
        self.remarks.sort_by(|a, b| (&a.file, a.place).cmp(&(&b.file, b.place)));
        Ok(())
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl LintArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let mut review = Review::default();
        let paths = [self.filename, self.paths].concat();
        // An empty pipe is most often a renderer that has failed.
        let needs_input = self.strict || paths.iter().any(|path| path == "-");
        for (path, origin) in files::find(paths, &mut review.remarks) {
            match Source::open(&path) {
                Ok(source) => review.read(&source, origin),
                Err(error) => review.remarks.push(Remark::unreadable(&path, origin, &error)),
            }
        }
        review.vet(cluster.namespace.as_deref())?;

        let Review { manifests, remarks } = review;
        let objects = manifests.iter().filter(|manifest| manifest.kind.is_some()).count();
        let [errors, warnings, infos] = [Severity::Error, Severity::Warning, Severity::Info]
            .map(|severity| remarks.iter().filter(|remark| remark.severity == severity).count());
        match self.output.format {
            Some(format) => format
                .print(&json!({"objects": objects, "errors": errors, "warnings": warnings, "infos": infos, "findings": remarks}))?,
            None => print(&manifest::render(&remarks, self.color.is_on()))?,
        };
        let [errors_text, warnings_text, objects_text] =
            [(errors, "error"), (warnings, "warning"), (objects, "object")].map(|(count, noun)| counted(count, noun));
        let summary = format!("{errors_text} and {warnings_text} in {objects_text}");
        ensure!(errors == 0, "{summary}");
        ensure!(warnings == 0 || !self.strict, "{summary}, and --strict allows no warning");
        ensure!(
            !manifests.is_empty() || !needs_input,
            "there is no Kubernetes object to check; see what gave the input"
        );
        let uses_default_health_check = |manifest: &Manifest| {
            manifest.kind == Some(Kind::Rollout)
                && manifest.value["metadata"]["annotations"][vetting::POD_HEALTH_CHECK].is_null()
        };
        if manifests.iter().any(uses_default_health_check) {
            note(&format!("Note: {}", vetting::POD_HEALTH_NOTE));
        }
        note(&summary);
        Ok(())
    }
}
