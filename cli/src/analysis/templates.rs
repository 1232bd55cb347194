//! A template and those that it includes, from files or else from the cluster.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use serin_analysis::no_data::{self, Policies};
use serin_analysis::templates::{RunRequest, build_run_spec};
use serin_crds::{AnalysisRunSpec, AnalysisTemplateRef, AnalysisTemplateSpec, Argument};

use crate::api::{Cluster, Kind, Object, status_of};

const MOST_TEMPLATES: usize = 100;

/// Whether it is cluster-scoped, and its name.
pub type TemplateKey = (bool, String);

fn key(reference: &AnalysisTemplateRef) -> TemplateKey {
    (reference.cluster_scope == Some(true), reference.template_name.clone())
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

pub fn is_secret(argument: &Argument) -> bool {
    argument.value_from.as_ref().is_some_and(|from| from.secret_key_ref.is_some())
}

/// `None` if it is of another kind.
pub fn of_manifest(manifest: &Value) -> Result<Option<(TemplateKey, Object)>> {
    let is_global = manifest["kind"] == Kind::ClusterAnalysisTemplate.name();
    if !is_global && manifest["kind"] != Kind::AnalysisTemplate.name() {
        return Ok(None);
    }
    let object: Object = serin_crds::decode::from_json("", &manifest.to_string())?;
    Ok(Some(((is_global, object.name().to_owned()), object)))
}

#[derive(Default)]
pub struct Templates {
    root_key: TemplateKey,
    pub root: Object,
    pub specs: BTreeMap<TemplateKey, AnalysisTemplateSpec>,
    pub policies: Policies,
}

impl Templates {
    pub async fn gather(
        root: TemplateKey,
        mut given: BTreeMap<TemplateKey, Object>,
        cluster: &Cluster,
    ) -> Result<Self> {
        let mut wanted = vec![root.clone()];
        let mut all = Self { root_key: root, ..Self::default() };
        while let Some(next) = wanted.pop().filter(|_| all.specs.len() <= MOST_TEMPLATES) {
            if all.specs.contains_key(&next) {
                continue;
            }
            let kind = if next.0 { Kind::ClusterAnalysisTemplate } else { Kind::AnalysisTemplate };
            let about = || format!("{kind} {}", next.1);
            let object = match given.remove(&next) {
                Some(object) => object,
                None => match async { cluster.api()?.get(kind, &next.1).await }.await.with_context(about) {
                    Err(error) if next == all.root_key && !next.0 && status_of(&error) == Some(404) => {
                        bail!("{error:#}; if it is a ClusterAnalysisTemplate, add --global")
                    }
                    fetched => fetched?,
                },
            };
            let spec: AnalysisTemplateSpec =
                serin_crds::decode::from_json_strict("spec", object.spec_json()).with_context(about)?;
            all.policies.extend(
                &Policies::of_template(object.annotation(no_data::ANNOTATION), &spec.metrics).with_context(about)?,
            );
            wanted.extend(spec.templates.iter().map(key));
            if next == all.root_key {
                all.root = object;
            }
            all.specs.insert(next, spec);
        }
        Ok(all)
    }

    pub fn declared(&self) -> impl Iterator<Item = &Argument> {
        self.specs.values().flat_map(|spec| &spec.args)
    }

    /// The arguments to which no template gives a value or a Secret.
    pub fn lacking(&self) -> impl Iterator<Item = &str> {
        let has_value = |name: &str| self.declared().any(|it| it.name == name && (it.value.is_some() || is_secret(it)));
        self.declared().map(|it| it.name.as_str()).filter(move |name| !has_value(name))
    }

    pub fn run_spec(&self, args: &[Argument]) -> Result<AnalysisRunSpec> {
        let (is_global, name) = self.root_key.clone();
        let roots = [AnalysisTemplateRef { template_name: name, cluster_scope: Some(is_global) }];
        let request = RunRequest { templates: &roots, args, dry_run: &[], measurement_retention: &[] };
        build_run_spec(&request, |reference| self.specs.get(&key(reference)).map(Ok)).map_err(|it| anyhow!(it.message))
    }
}
