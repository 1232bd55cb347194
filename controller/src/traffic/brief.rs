//! One router's work in one pass: the order, and the way to its objects.

use serde_json::Value;
use serin_crds::CanaryStrategy;

use super::document::Document;
use super::order::Order;
use crate::index::{Meta, References, Watch};
use crate::runtime::object::{Kind, ObjectRef};

#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub rollout: &'a Meta,
    pub canary: &'a CanaryStrategy,
    pub references: &'a References,
    pub order: Order<'a>,
}

impl<'a> Brief<'a> {
    /// An object of the user's.
    pub(super) fn open(&self, key: &ObjectRef) -> Result<Document<'a>, String> {
        let api_version = self.api_version(key)?;
        let missing = || match key.kind {
            Kind::TraefikService => format!(
                "{} does not exist in {api_version}; create it, or correct the name or the controller's --traefik-api-group",
                describe(key)
            ),
            _ => format!("{} does not exist; create it, or correct the name", describe(key)),
        };
        self.references.route(key).map(Document::of).ok_or_else(missing)
    }

    /// An object that is ours alone, and is created if it is missing.
    pub(super) fn own(&self, key: &ObjectRef) -> Result<Document<'a>, String> {
        let api_version = self.api_version(key)?;
        match self.references.route(key) {
            None => Ok(Document::new(key.clone(), api_version, self.rollout.as_owner())),
            Some(route) if route.meta.is_child_of(self.rollout) => Ok(Document::of(route)),
            Some(_) => Err(format!("{} exists, and is not this Rollout's; delete or rename it", describe(key))),
        }
    }

    pub(super) fn api_version(&self, key: &ObjectRef) -> Result<&'static str, String> {
        match self.references.watch(key.kind) {
            Watch::Following { api_version } => Ok(api_version),
            Watch::Failing(reason) => Err(reason.to_string()),
            Watch::Starting => Err(format!("{} have not been listed yet", key.kind.plural())),
        }
    }

    pub(super) fn managed_names(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        managed_names(self.canary)
    }

    pub(super) fn is_managed(&self, name: &Value) -> bool {
        self.managed_names().any(|managed| name == managed)
    }
}

pub(super) fn managed_names(canary: &CanaryStrategy) -> impl Iterator<Item = &str> + Clone {
    canary.traffic_routing.iter().flat_map(|routing| &routing.managed_routes).map(|route| route.name.as_str())
}

pub(super) fn describe(key: &ObjectRef) -> String {
    format!("{} {:?} in namespace {:?}", key.kind, key.name(), key.namespace())
}
