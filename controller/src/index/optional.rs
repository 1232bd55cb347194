//! The watches of kinds that not every cluster has, or lets us read. Each begins once something needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::runtime::object::Kind;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Watch {
    /// Its first list has not ended.
    #[default]
    Starting,
    /// Its CRD or RBAC permission is missing, as this message says. It is being tried again.
    Failing(Arc<str>),
    Following {
        api_version: &'static str,
    },
}

#[derive(Default)]
pub struct Watches(BTreeMap<Kind, Watch>);

impl Watches {
    /// Returns whether that is news.
    pub fn want(&mut self, kind: Kind) -> bool {
        let before = self.0.len();
        self.0.entry(kind).or_default();
        self.0.len() > before
    }

    pub fn wanted(&self) -> impl Iterator<Item = Kind> {
        self.0.keys().copied()
    }

    pub fn get(&self, kind: Kind) -> Watch {
        self.0.get(&kind).cloned().unwrap_or_default()
    }

    /// Returns whether that is news.
    pub fn set(&mut self, kind: Kind, watch: Watch) -> bool {
        self.0.insert(kind, watch.clone()) != Some(watch)
    }
}
