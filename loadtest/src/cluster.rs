//! The load test's own requests, which are not audited.

use anyhow::{Context, Result};
use http::{Method, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::fleet::Member;

pub const GROUP: &str = "/apis/argoproj.io/v1alpha1";
const APPLY: &str = "application/apply-patch+yaml";

#[derive(Clone)]
pub struct Cluster(pub kube::Client);

impl Cluster {
    async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<String> {
        let body = if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? };
        let request = Request::builder().method(&method).uri(path).header("content-type", content_type).body(body)?;
        self.0.request_text(request).await.with_context(|| format!("cannot {method} {path}"))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(serde_json::from_str(&self.send(Method::GET, path, "application/json", &Value::Null).await?)?)
    }

    pub async fn create_namespace(&self, name: &str) -> Result<()> {
        self.send(Method::POST, "/api/v1/namespaces", "application/json", &json!({"metadata": {"name": name}})).await?;
        Ok(())
    }

    pub async fn create(&self, namespace: &str, api_version: &str, kind: &str, name: &str, spec: Value) -> Result<()> {
        let path = format!("/apis/{api_version}/namespaces/{namespace}/{}s", kind.to_lowercase());
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        self.send(Method::POST, &path, "application/json", &object).await.map(drop)
    }

    pub async fn post(&self, path: &str, object: &Value) -> Result<()> {
        self.send(Method::POST, path, "application/json", object).await.map(drop)
    }

    pub async fn merge_patch(&self, path: &str, patch: &Value) -> Result<()> {
        self.send(Method::PATCH, path, "application/merge-patch+json", patch).await.map(drop)
    }

    /// Applies a Rollout or template as a GitOps tool does.
    pub async fn apply(&self, namespace: &str, object: &Value) -> Result<()> {
        let plural = object["kind"].as_str().unwrap_or_default().to_lowercase() + "s";
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        let path = format!("{GROUP}/namespaces/{namespace}/{plural}/{name}?fieldManager=gitops&force=true");
        self.send(Method::PATCH, &path, APPLY, object).await.map(drop)
    }

    pub async fn set_image(&self, member: &Member, tag: &str) -> Result<()> {
        let patch =
            json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": member.image(tag)}]);
        let path = rollout_path(member) + "?fieldManager=gitops";
        self.send(Method::PATCH, &path, "application/json-patch+json", &patch).await.map(drop)
    }

    /// Merges `spec` into a Rollout's, and returns its generation as status spells it.
    pub async fn edit(&self, member: &Member, spec: Value) -> Result<String> {
        let (path, patch) = (rollout_path(member), json!({"spec": spec}));
        let reply = self.send(Method::PATCH, &path, "application/merge-patch+json", &patch).await?;
        Ok(serde_json::from_str::<Value>(&reply)?["metadata"]["generation"].to_string())
    }

    pub async fn delete(&self, member: &Member) -> Result<()> {
        self.send(Method::DELETE, &rollout_path(member), "application/json", &Value::Null).await.map(drop)
    }
}

pub fn rollout_path(member: &Member) -> String {
    format!("{GROUP}/namespaces/{}/rollouts/{}", member.namespace, member.name)
}
