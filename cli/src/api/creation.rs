//! Creating objects, of any kind that the cluster serves.

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use serde_json::Value;
use serin_scaling::validation::is_path_segment;

use super::{Api, Kind, Object, is_not_found, status_of};

impl Api {
    /// `kind` is absent for one that Serin does not know. As with kubectl, an unknown field is refused.
    pub async fn create(&self, kind: Option<Kind>, object: &Value) -> Result<Object> {
        let path = match kind {
            Some(kind) => self.collection(kind),
            None => self.discover(object).await?,
        };
        let reply = self.post(kind.unwrap_or(Kind::Located), path + "?fieldValidation=Strict", object).await;
        reply.map_err(|failure| match status_of(&failure) {
            Some(409) => anyhow!("it already exists; change it with `kubectl apply`, or give this one another name"),
            Some(404) if failure.to_string().starts_with("namespaces ") => {
                anyhow!("namespace {} does not exist; create it, or choose another", self.namespace)
            }
            _ => failure,
        })
    }

    /// The path of the collection that `object` belongs in.
    async fn discover(&self, object: &Value) -> Result<String> {
        let [version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
        ensure!(version.splitn(2, '/').all(is_path_segment), "its apiVersion must be such as apps/v1");
        let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        let served = match self.get_at::<APIResourceList>(Kind::Located, root.clone()).await {
            Err(failure) if is_not_found(&failure) => Vec::new(),
            listed => listed?.resources,
        };
        let resource = served.into_iter().find(|it| it.kind == kind && is_path_segment(&it.name));
        let resource = resource.with_context(|| format!("the cluster has no {kind} in {version}; install its CRD"))?;
        let scope = if resource.namespaced { format!("/namespaces/{}", self.namespace) } else { String::new() };
        Ok(format!("{root}{scope}/{}", resource.name))
    }
}
