//! Asks the API server what the controller's account may do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::json;
use serin_controller::Right;
use serin_notifications::{CONFIG_MAP, SECRET};

use crate::api::Api;

pub struct Reviewer<'a> {
    api: &'a Api,
    /// Its namespace and name.
    account: (String, String),
    /// The name of the Lease that it is to hold.
    lease: String,
    /// By right and namespace, which is empty for the whole cluster.
    answers: BTreeMap<(Right, String), bool>,
}

impl<'a> Reviewer<'a> {
    pub fn new(api: &'a Api, account: (String, String), lease: String) -> Self {
        Self { api, account, lease, answers: BTreeMap::new() }
    }

    pub async fn lacking(
        &mut self,
        rights: &BTreeSet<Right>,
        namespace: &str,
        is_cluster_wide: bool,
    ) -> Result<Vec<String>> {
        let mut lacking = Vec::new();
        for right in rights {
            // A watch is of the whole cluster, so a role in this namespace does not serve for it.
            let is_of_a_watch = is_cluster_wide && matches!(right.verb, "list" | "watch") && right.resource != "pods";
            if !self.is_allowed(*right, "").await? && (is_of_a_watch || !self.is_allowed(*right, namespace).await?) {
                lacking.push(right.to_string());
            }
        }
        Ok(lacking)
    }

    async fn is_allowed(&mut self, right: Right, namespace: &str) -> Result<bool> {
        if let Some(answer) = self.answers.get(&(right, namespace.into())) {
            return Ok(*answer);
        }
        let ((home, account), Right { group, resource, subresource, verb }) = (&self.account, right);
        // A role may grant just these.
        let name = match (resource, verb) {
            ("leases", _) => &self.lease,
            ("configmaps", "list" | "watch") => CONFIG_MAP,
            ("secrets", "list" | "watch") => SECRET,
            _ => "",
        };
        let question = json!({
            "user": format!("system:serviceaccount:{home}:{account}"),
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{home}")],
            "resourceAttributes": {
                "group": group, "resource": resource, "subresource": subresource, "verb": verb,
                "namespace": namespace, "name": name,
            },
        });
        let answer = self.api.allows(question).await;
        let is_allowed =
            answer.context("cannot ask about the account's rights; you need `create` on subjectaccessreviews")?;
        self.answers.insert((right, namespace.into()), is_allowed);
        Ok(is_allowed)
    }
}
