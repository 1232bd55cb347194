//! TriggerAuthentications, of both scopes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::is_zero;

/// Where each of a trigger's parameters comes from. A Secret overrides a ConfigMap, and that the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthenticationSpec {
    /// From the environment of the workload's container.
    #[serde(skip_serializing_if = "is_zero")]
    pub env: Vec<EnvParameter>,
    /// From ConfigMaps.
    #[serde(skip_serializing_if = "is_zero")]
    pub config_map_target_ref: Vec<KeyParameter>,
    /// From Secrets.
    #[serde(skip_serializing_if = "is_zero")]
    pub secret_target_ref: Vec<KeyParameter>,
    /// Serin supports only the provider `none`.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub pod_identity: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub hashi_corp_vault: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub azure_key_vault: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub gcp_secret_manager: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub aws_secret_manager: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub oauth2: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::anything")]
    pub bound_service_account_token: Value,
    /// Serin does not support this.
    #[serde(skip_serializing_if = "is_zero")]
    pub file_path: String,
}

/// A parameter from an environment variable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvParameter {
    /// What the trigger calls it.
    pub parameter: String,
    /// The variable.
    pub name: String,
    /// The default is the first container.
    #[serde(skip_serializing_if = "is_zero")]
    pub container_name: String,
}

/// A parameter from a Secret or ConfigMap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KeyParameter {
    /// What the trigger calls it.
    pub parameter: String,
    /// The object.
    pub name: String,
    /// The key in that object.
    pub key: String,
}

/// Who uses a TriggerAuthentication. The cluster's kind leaves it empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuthenticationStatus {
    /// Names, separated by commas.
    #[serde(skip_serializing_if = "is_zero")]
    pub scaledobjects: String,
    /// Names, separated by commas.
    #[serde(skip_serializing_if = "is_zero")]
    pub scaledjobs: String,
}

impl AuthenticationSpec {
    /// The first field in use that Serin cannot follow.
    pub fn unsupported_field(&self) -> Option<&'static str> {
        let sources = [
            ("podIdentity", self.pod_identity["provider"].as_str().is_some_and(|it| !matches!(it, "" | "none"))),
            ("hashiCorpVault", !self.hashi_corp_vault.is_null()),
            ("azureKeyVault", !self.azure_key_vault.is_null()),
            ("gcpSecretManager", !self.gcp_secret_manager.is_null()),
            ("awsSecretManager", !self.aws_secret_manager.is_null()),
            ("oauth2", !self.oauth2.is_null()),
            ("boundServiceAccountToken", !self.bound_service_account_token[0].is_null()),
            ("filePath", !self.file_path.is_empty()),
        ];
        sources.into_iter().find(|(_, is_used)| *is_used).map(|(field, _)| field)
    }
}
