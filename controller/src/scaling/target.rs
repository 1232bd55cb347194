//! The scale subresource of a workload of any kind.

use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use serde::de::DeserializeOwned;
use serde_json::json;
use serin_crds::FieldError;
use serin_crds::keda::{Resource, ScaleTargetRef};
use serin_scaling::validation::is_path_segment;

use super::Context;
use crate::index::Target;
use crate::runtime::executor::Failure;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Change, Purpose, Write};

/// Where the API server has `rest` of an API version. Every part must be safe in a path.
pub fn located(beside: &ObjectRef, api_version: &str, rest: &str) -> ObjectRef {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    beside.neighbour(Kind::Located, &format!("/{root}/{api_version}/namespaces/{}/{rest}", beside.namespace()))
}

pub fn api_version(resource: &Resource) -> String {
    [&*resource.group, &resource.version].join("/").trim_start_matches('/').to_owned()
}

/// `rest` is a workload's plural and name.
pub fn scale(beside: &ObjectRef, api_version: &str, rest: &str, version: u64, replicas: i32) -> Write {
    let change = Change::Merge { version, patch: json!({"spec": {"replicas": replicas}}) };
    Write::new(located(beside, api_version, &format!("{rest}/scale")), Purpose::Scale, change)
}

pub fn missing(reference: &ScaleTargetRef, is_divided: bool) -> FieldError {
    let (kind, of_instance) = (reference.kind(), if is_divided { " with this instance id" } else { "" });
    let detail = format!("there is no such {kind}{of_instance} in this namespace: create it, or correct the reference");
    FieldError::invalid("spec.scaleTargetRef.name", &reference.name, detail)
}

impl Context {
    /// Reads an object live. The error is for its user, and quotes nothing of the object.
    pub async fn get<T: DeserializeOwned>(&self, key: &ObjectRef) -> Result<Option<T>, String> {
        let _slot = self.slots.take(self.key.namespace()).await;
        match self.executor.fetch(key, self.priority).await {
            Ok(body) => body.map(|body| serde_json::from_str(&body).map_err(|_| "it is malformed".into())).transpose(),
            Err(Failure::Unavailable(error)) => Err(error.to_string()),
            Err(_) => Err("the API server did not answer".into()),
        }
    }

    /// For a kind that is not watched. `known` saves asking the API server where it is.
    pub async fn find_target(&self, reference: &ScaleTargetRef, known: Option<Resource>) -> Result<Target, FieldError> {
        let resource = match known {
            Some(resource) => resource,
            None => self.discover(reference).await?,
        };
        let key =
            located(&self.key, reference.api_version(), &format!("{}/{}/scale", resource.resource, reference.name));
        let unreadable = |error| {
            FieldError::invalid("spec.scaleTargetRef.name", &reference.name, format!("cannot read its scale: {error}"))
        };
        let scale: Scale = self.get(&key).await.map_err(unreadable)?.ok_or_else(|| missing(reference, false))?;
        Ok(Target {
            resource,
            version: scale.metadata.resource_version.and_then(|text| text.parse().ok()).unwrap_or(0),
            stored: scale.spec.and_then(|spec| spec.replicas).unwrap_or(0),
            selector: scale.status.and_then(|status| status.selector).unwrap_or_default(),
            ..Target::default()
        })
    }

    async fn discover(&self, reference: &ScaleTargetRef) -> Result<Resource, FieldError> {
        let (api_version, kind, (group, version)) =
            (reference.api_version(), reference.kind(), reference.group_and_version());
        let invalid = |detail: String| FieldError::invalid("spec.scaleTargetRef.kind", kind, detail);
        let key = self
            .key
            .neighbour(Kind::Located, &format!("/{}/{api_version}", if group.is_empty() { "api" } else { "apis" }));
        let listed =
            self.get::<APIResourceList>(&key).await.map_err(|error| invalid(format!("cannot look it up: {error}")))?;
        let served = listed.unwrap_or_default().resources;
        let found = served.iter().find(|it| it.kind == kind && it.namespaced && is_path_segment(&it.name));
        let plural =
            &found.ok_or_else(|| invalid(format!("{api_version} has no such namespaced kind: check apiVersion")))?.name;
        if !served.iter().any(|it| it.name.strip_suffix("/scale") == Some(plural)) {
            return Err(invalid("it has no scale subresource: name a workload".into()));
        }
        Ok(Resource { group: group.into(), version: version.into(), kind: kind.into(), resource: plural.clone() })
    }
}
