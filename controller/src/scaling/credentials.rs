//! Reads what triggers take from Secrets, ConfigMaps and their workload's environment: by name, and never into the index.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Container, Secret};
use serde_json::Value;
use serin_crds::FieldError;
use serin_crds::keda::{AuthenticationSpec, TriggerSpec};
use serin_scaling::trigger::{Parameters, Trigger};
use serin_scaling::validation::is_path_segment;

use super::Context;
use super::authentication::{is_bound, list_address_parameters};
use super::target::located;
use crate::analysis_run::secret_text;
use crate::index::Authentications;
use crate::runtime::object::{Kind, ObjectRef};

/// Of all the values that the triggers of one scaler take from Secrets and ConfigMaps.
const MAX_VALUE_KIB: usize = 1024;

/// Where the pod template is, whose environment triggers may use.
#[derive(Clone)]
pub enum Template {
    Given(Value),
    Of(ObjectRef),
}

struct Reader<'a> {
    context: &'a Context,
    template: Template,
    /// `None` for one that does not exist.
    fetched: BTreeMap<ObjectRef, Option<BTreeMap<String, String>>>,
    value_bytes: usize,
}

/// `container` is the one that answers `…FromEnv`.
pub async fn resolve(
    context: &Context,
    specs: &[TriggerSpec],
    authentications: &Authentications,
    (template, container): (Template, &str),
) -> Result<Vec<Trigger>, FieldError> {
    let (mut reader, mut triggers) =
        (Reader { context, template, fetched: BTreeMap::new(), value_bytes: 0 }, Vec::new());
    for (at, (spec, authentication)) in specs.iter().zip(authentications).enumerate() {
        let (path, mut parameters) = (format!("spec.triggers[{at}]"), Parameters::default());
        if let Some((key, Some(held))) = authentication
            && let Ok(sources) = &held.spec
        {
            let invalid = |problem| FieldError::invalid(format!("{path}.authenticationRef.name"), key.name(), problem);
            parameters.authentication = reader.parameters(key, sources).await.map_err(invalid)?;
        }
        for (key, name) in Parameters::variables(&spec.metadata) {
            let invalid = |problem| FieldError::invalid(format!("{path}.metadata.{key}"), name, problem);
            parameters.environment.insert(name.into(), reader.variable(container, name).await.map_err(invalid)?);
        }
        let mut trigger = Trigger::new(spec, &parameters).map_err(|problem| problem.under(&path))?;
        if let Some((key, Some(held))) = authentication
            && is_bound(key, held)
        {
            let invalid = |problem| FieldError::invalid(format!("{path}.authenticationRef.name"), key.name(), problem);
            let listed = held.destinations.iter().flat_map(|list| list.split(','));
            let supplied = list_address_parameters(held).filter_map(|name| parameters.authentication.get(name));
            trigger.bind(spec, listed.chain(supplied.map(String::as_str)).map(str::trim)).map_err(invalid)?;
        }
        triggers.push(trigger);
    }
    triggers.shrink_to_fit();
    Ok(triggers)
}

impl Reader<'_> {
    async fn parameters(
        &mut self,
        key: &ObjectRef,
        spec: &AuthenticationSpec,
    ) -> Result<BTreeMap<String, String>, String> {
        let scaling = self.context.executor.index.scope().scaling.as_ref();
        let home = scaling.filter(|_| key.kind.is_cluster_scoped()).map_or(key.namespace(), |it| &it.cluster_namespace);
        let mut parameters = BTreeMap::new();
        for source in &spec.env {
            parameters.insert(source.parameter.clone(), self.variable(&source.container_name, &source.name).await?);
        }
        for (kind, sources) in [(Kind::ConfigMap, &spec.config_map_target_ref), (Kind::Secret, &spec.secret_target_ref)]
        {
            for source in sources {
                let value = self.required(ObjectRef::new(kind, home, &source.name), &source.key).await?;
                parameters.insert(source.parameter.clone(), value);
            }
        }
        Ok(parameters)
    }

    async fn data(&mut self, key: &ObjectRef) -> Result<Option<&BTreeMap<String, String>>, String> {
        if self.context.executor.index.scope().reserved_secrets.contains(key) {
            return Err(format!("{key} is reserved for the controller: put the value in another Secret"));
        }
        if !self.fetched.contains_key(key) {
            let data = match key.kind {
                Kind::Secret => self.context.get::<Secret>(key).await.map(|found| found.map(secret_text)),
                _ => self.context.get::<ConfigMap>(key).await.map(|found| found.map(|it| it.data.unwrap_or_default())),
            };
            self.fetched.insert(key.clone(), data.map_err(|error| format!("cannot read {key}: {error}"))?);
        }
        Ok(self.fetched.get(key).and_then(Option::as_ref))
    }

    async fn required(&mut self, object: ObjectRef, key: &str) -> Result<String, String> {
        let data = self.data(&object).await?.ok_or_else(|| format!("{object} does not exist: create it"))?;
        let value = data.get(key).cloned();
        self.count_value(value.ok_or_else(|| format!("{object} has no key {key:?}: add it, or correct the reference"))?)
    }

    fn count_value(&mut self, value: String) -> Result<String, String> {
        self.value_bytes += value.len();
        if self.value_bytes > MAX_VALUE_KIB << 10 {
            return Err(format!(
                "the triggers' values exceed the limit of {MAX_VALUE_KIB} KiB in all: use shorter ones"
            ));
        }
        Ok(value)
    }

    async fn container(&mut self, name: &str) -> Result<Container, String> {
        if let Template::Of(key) = &self.template {
            let read = async |key: &ObjectRef| {
                let workload = self.context.get::<Value>(key).await;
                workload.map(Option::unwrap_or_default).map_err(|error| format!("cannot read the workload: {error}"))
            };
            let mut workload = read(key).await?;
            let referred = ["apiVersion", "kind", "name"].map(|field| workload["spec"]["workloadRef"][field].as_str());
            if let [
                Some(version @ ("apps/v1" | "v1")),
                Some(kind @ ("Deployment" | "ReplicaSet" | "PodTemplate")),
                Some(name),
            ] = referred
                && is_path_segment(name)
            {
                workload = read(&located(key, version, &format!("{}s/{name}", kind.to_lowercase()))).await?;
            }
            let template = workload.pointer("/spec/template").or(workload.get("template"));
            self.template = Template::Given(template.cloned().unwrap_or_default());
        }
        let Template::Given(template) = &self.template else { return Ok(Container::default()) };
        let mut containers = template["spec"]["containers"].as_array().into_iter().flatten();
        let found = containers.find(|container| name.is_empty() || container["name"] == name);
        let found = found.ok_or_else(|| format!("the pod template has no container {name:?}: correct its name"))?;
        // Nothing else of it is needed, and a custom kind may spell the rest in its own way.
        let environment = serde_json::json!({"name": found["name"], "env": found["env"], "envFrom": found["envFrom"]});
        serde_json::from_value(environment).map_err(|_| "the container's environment is malformed".into())
    }

    /// As the container would see it: `env` outranks `envFrom`, and a later entry an earlier one.
    async fn variable(&mut self, container: &str, name: &str) -> Result<String, String> {
        let (container, scaler) = (self.container(container).await?, &self.context.key);
        if let Some(variable) = container.env.into_iter().flatten().rfind(|variable| variable.name == name) {
            let Some(source) = variable.value_from else { return Ok(variable.value.unwrap_or_default()) };
            let secret = source.secret_key_ref.map(|it| (Kind::Secret, it.name, it.key, it.optional));
            let found = secret.or(source.config_map_key_ref.map(|it| (Kind::ConfigMap, it.name, it.key, it.optional)));
            let (kind, object, key, optional) =
                found.ok_or(format!("{name} is known only inside a pod: use a Secret"))?;
            let object = scaler.neighbour(kind, &object);
            return match optional {
                Some(true) => {
                    let value = self.data(&object).await?.and_then(|data| data.get(&key)).cloned();
                    self.count_value(value.unwrap_or_default())
                }
                _ => self.required(object, &key).await,
            };
        }
        for source in container.env_from.into_iter().flatten().rev() {
            let secret = source.secret_ref.map(|it| scaler.neighbour(Kind::Secret, &it.name));
            let object = secret.or(source.config_map_ref.map(|it| scaler.neighbour(Kind::ConfigMap, &it.name)));
            if let Some((object, key)) = object.zip(name.strip_prefix(source.prefix.as_deref().unwrap_or("")))
                && let Some(value) = self.data(&object).await?.and_then(|data| data.get(key)).cloned()
            {
                return self.count_value(value);
            }
        }
        Err(format!(
            "container {:?} has no variable {name}: add it, or create the Secret that it comes from",
            container.name
        ))
    }
}
