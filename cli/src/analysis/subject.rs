//! The analysis that is tried: its templates from files or the cluster, its arguments, and its Secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;
use serin_analysis::no_data::{NoData, Policies};
use serin_analysis::run::{RunInput, advance};
use serin_analysis::{Due, MeasurerOptions, Profile, ProfileKeys, Secrets, arguments, compare, lint};
use serin_controller::secret_text;
use serin_crds::{AnalysisRunSpec, Argument};

use super::templates::{self, TemplateKey, Templates, assignment, is_secret};
use crate::api::{Cluster, Kind, Object};
use crate::controller::providers;
use crate::manifests;

#[derive(Args)]
pub struct SubjectArgs {
    /// The template; with --filename, needed only if there are several
    #[arg(value_name = "NAME", required_unless_present = "filename")]
    name: Option<String>,
    /// Look for templates in these files first, and only then in the cluster; - is standard input
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
    /// NAME is a ClusterAnalysisTemplate of the cluster
    #[arg(long)]
    global: bool,
    /// The value of an argument, also of one that would be read from a Secret
    #[arg(short, long = "argument", visible_alias = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,
    /// Send every Prometheus query here, such as to a forwarded port
    #[arg(long, value_name = "URL")]
    prometheus_address: Option<String>,
    /// The controller's --no-data, if it has one
    #[arg(long, value_name = "POLICY", value_parser = providers::no_data)]
    no_data: Option<NoData>,
    /// Where the Secrets of Datadog, New Relic and InfluxDB are
    #[arg(long, value_name = "NAME", default_value = "argo-rollouts")]
    provider_secrets_namespace: String,
}

pub struct Subject<'a> {
    pub spec: AnalysisRunSpec,
    pub policies: Policies,
    args: SubjectArgs,
    cluster: &'a Cluster,
}

/// All that measuring needs of Secrets.
pub struct Keys {
    arguments: Secrets,
    profiles: BTreeMap<Profile, Result<ProfileKeys, String>>,
}

impl Keys {
    pub fn of(&self, due: &Due) -> Secrets {
        let mut secrets = self.arguments.clone();
        due.profile()
            .and_then(|profile| self.profiles.get(&profile))
            .into_iter()
            .for_each(|keys| secrets.set_profile(keys.clone()));
        secrets
    }
}

/// By default in the namespace of the command.
async fn secret(cluster: &Cluster, namespace: Option<&str>, name: &str) -> Result<ProfileKeys> {
    let api = cluster.api()?;
    let api = namespace.map_or_else(|| Ok(api.clone()), |namespace| api.in_namespace(namespace))?;
    Ok(secret_text(api.get(Kind::Secret, name).await?))
}

impl SubjectArgs {
    /// With `makes_up`, an argument that has no value gets one that fits where it is used.
    pub async fn load<'a>(self, cluster: &'a Cluster, makes_up: bool) -> Result<Subject<'a>> {
        let given = self.templates_in_files()?;
        let templates = Templates::gather(self.root(&given)?, given, cluster).await?;
        let mut spec = templates.run_spec(&self.values(&templates, makes_up)?)?;
        self.redirect(&mut spec);
        Ok(Subject { spec, policies: templates.policies, args: self, cluster })
    }

    fn templates_in_files(&self) -> Result<BTreeMap<TemplateKey, Object>> {
        let mut found = BTreeMap::new();
        for file in &self.filename {
            for document in manifests::objects(file)? {
                found.extend(templates::of_manifest(&document).with_context(|| file.display().to_string())?);
            }
        }
        Ok(found)
    }

    fn root(&self, given: &BTreeMap<TemplateKey, Object>) -> Result<TemplateKey> {
        let fitting: Vec<_> =
            given.keys().filter(|(_, name)| self.name.as_ref().is_none_or(|wanted| wanted == name)).collect();
        match (&fitting[..], &self.name) {
            ([only], _) => Ok((*only).clone()),
            (_, Some(name)) => Ok((self.global, name.clone())),
            ([], None) => bail!("the files have no AnalysisTemplate or ClusterAnalysisTemplate"),
            (several, None) => {
                bail!("name one of the templates: {}", several.iter().map(|it| &*it.1).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// As a Rollout would give them. Those for secrets stay out of the spec, so that they are masked.
    fn values(&self, templates: &Templates, makes_up: bool) -> Result<Vec<Argument>> {
        let value =
            |name: &str, value: &str| Argument { name: name.into(), value: Some(value.into()), value_from: None };
        let (uses, mut values) = (serde_json::to_string(&templates.specs.values().collect::<Vec<_>>())?, Vec::new());
        for (name, given) in &self.arguments {
            let mut declared = templates.declared().filter(|it| it.name == *name).peekable();
            ensure!(declared.peek().is_some(), "the template has no argument {name}; correct --arg");
            values.extend((!declared.any(is_secret)).then(|| value(name, given)));
        }
        for name in templates.lacking().filter(|name| self.arguments.iter().all(|(given, _)| given != name)) {
            ensure!(makes_up, "the argument {name} has no value; add --arg {name}=VALUE");
            values.push(value(name, lint::stand_in(&uses, name)));
        }
        Ok(values)
    }

    fn redirect(&self, spec: &mut AnalysisRunSpec) {
        let Some(address) = &self.prometheus_address else { return };
        for provider in spec.metrics.iter_mut().map(|metric| &mut metric.provider) {
            provider.prometheus.iter_mut().for_each(|prometheus| prometheus.address.clone_from(address));
            let elsewhere = json!({"prometheus": {"address": address}});
            provider
                .plugin
                .get_mut(compare::PLUGIN)
                .into_iter()
                .for_each(|settings| json_patch::merge(settings, &elsewhere));
        }
    }
}

impl Subject<'_> {
    pub fn options(&self) -> MeasurerOptions {
        MeasurerOptions {
            default_address: std::env::var("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS").ok(),
            no_data: self.args.no_data,
            ..providers::usual_options()
        }
    }

    /// The spec with each metric due at once, and only once.
    pub fn once(&self) -> AnalysisRunSpec {
        let mut spec = self.spec.clone();
        for metric in &mut spec.metrics {
            (metric.initial_delay, metric.interval) = Default::default();
            (metric.count, metric.failure_limit, metric.inconclusive_limit, metric.consecutive_success_limit) =
                Default::default();
        }
        spec
    }

    /// One for each metric, in their order.
    pub fn dues(&self) -> Vec<Due> {
        let (spec, status) = (&self.once(), &Default::default());
        advance(&RunInput { spec, status, measured: &[], in_flight: &[], now: jiff::Timestamp::now() }).due
    }

    /// Read with the caller's own rights.
    pub async fn keys(&self) -> Result<Keys> {
        let mut keys = Keys { arguments: Secrets::default(), profiles: BTreeMap::new() };
        for (name, reference) in arguments::secret_refs(&self.spec) {
            let value = match self.args.arguments.iter().rfind(|(given, _)| given == name) {
                Some((_, value)) => value.clone(),
                None => {
                    let advice = || {
                        format!(
                            "the argument {name} is in Secret {}; make that readable, or add --arg {name}=VALUE",
                            reference.name
                        )
                    };
                    let mut data = secret(self.cluster, None, &reference.name).await.with_context(advice)?;
                    data.remove(&reference.key)
                        .with_context(|| format!("Secret {} has no key {}", reference.name, reference.key))?
                }
            };
            keys.arguments.insert(name, value);
        }
        for profile in self.dues().iter().filter_map(Due::profile) {
            let home = (!profile.is_namespaced).then_some(&*self.args.provider_secrets_namespace);
            let found = match profile.from_environment() {
                Some(found) => Ok(found),
                None => secret(self.cluster, home, &profile.secret).await.map_err(|error| format!("{error:#}")),
            };
            keys.profiles.insert(profile, found);
        }
        Ok(keys)
    }
}
