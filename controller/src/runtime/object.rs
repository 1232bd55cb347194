//! How objects are named.

use std::fmt;
use std::sync::Arc;

pub use serin_crds::{Kind, RawObject};

/// A kind, a namespace (empty for a cluster-scoped object) and a name. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectRef {
    pub kind: Kind,
    /// `NAMESPACE/NAME`.
    path: Arc<str>,
    /// Where the namespace ends. It takes only padding, and every queue and store asks for it.
    slash: u32,
}

impl ObjectRef {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind.is_cluster_scoped() { "" } else { namespace };
        let path = [namespace, "/", name].concat();
        let slash = path.find('/').and_then(|at| at.try_into().ok()).unwrap_or_default();
        Self { kind, path: path.into(), slash }
    }

    pub fn of(kind: Kind, object: &RawObject) -> Self {
        Self::new(kind, object.namespace(), object.name())
    }

    /// Another object as this one would refer to it: in the same namespace, unless its kind has none.
    pub fn neighbour(&self, kind: Kind, name: &str) -> Self {
        Self::new(kind, self.namespace(), name)
    }

    pub fn namespace(&self) -> &str {
        self.path.get(..self.slash as usize).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.path.get(self.slash as usize + 1..).unwrap_or_default()
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.path.trim_start_matches('/'))
    }
}
