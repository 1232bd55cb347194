//! Whom the API server takes a caller for, and what it lets them do.

use anyhow::Result;
use http::header::USER_AGENT;
use kube::config::AuthInfo;
use kube::{Client, Config};
use serde_json::{Value, json};

use super::{Api, Cluster, Kind, checked, status_of};

impl Api {
    /// Where the cluster is and how to trust it, without the credentials or the impersonation that came with that.
    pub fn without_credentials(args: &Cluster) -> Result<Config> {
        let mut config = args.config()?;
        config.auth_info = AuthInfo::default();
        config.headers.retain(|(name, _)| name == USER_AGENT);
        checked("namespace", &config.default_namespace)?;
        Ok(config)
    }

    /// A connection of its own, for a `config` that is [without credentials](Self::without_credentials).
    pub fn with_token(config: &Config, token: &str, args: &Cluster) -> Result<Self> {
        let mut config = config.clone();
        config.auth_info.token = Some(token.into());
        Ok(Self {
            server: config.cluster_url.authority().map_or("", |it| it.host()).into(),
            namespace: config.default_namespace.clone(),
            timeout: args.request_timeout(),
            flags: String::new(),
            has_written: Default::default(),
            client: Client::try_from(config)?,
        })
    }

    /// The name that the API server knows the caller by, unless it will not tell.
    pub async fn user(&self) -> Result<Option<String>> {
        match self.review("authentication.k8s.io/v1", "SelfSubjectReview", Value::Null).await {
            Ok(status) => Ok(status["userInfo"]["username"].as_str().map(Into::into)),
            Err(error) if matches!(status_of(&error), Some(403 | 404)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `question` is the spec of a SubjectAccessReview.
    pub async fn allows(&self, question: Value) -> Result<bool> {
        Ok(self.review("authorization.k8s.io/v1", "SubjectAccessReview", question).await?["allowed"] == true)
    }

    async fn review(&self, version: &str, kind: &str, spec: Value) -> Result<Value> {
        let path = format!("/apis/{version}/{}s", kind.to_lowercase());
        let mut review = json!({"apiVersion": version, "kind": kind});
        json_patch::merge(&mut review, &json!({"spec": spec}));
        Ok(self.post::<Value>(Kind::Located, path, &review).await?["status"].take())
    }
}
