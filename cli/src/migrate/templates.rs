//! The analysis templates of a cluster.

use std::collections::BTreeMap;

use anyhow::Result;
use serin_controller::vetting::Inputs;
use serin_controller::{ObjectRef, Scope};

use crate::api::{Api, Kind, Object, Query};

pub struct ClusterTemplates(pub BTreeMap<ObjectRef, Object>);

/// A query for the objects of `kind` in the namespaces of `scope`.
pub fn build_query(scope: &Scope, kind: Kind) -> Query {
    Query { all_namespaces: scope.namespace.is_none() || kind.is_cluster_scoped(), ..Query::all(kind) }
}

impl ClusterTemplates {
    pub async fn list(api: &Api, scope: &Scope) -> Result<Self> {
        let mut templates = BTreeMap::new();
        for kind in
            [Kind::AnalysisTemplate, Kind::ClusterAnalysisTemplate].into_iter().filter(|kind| scope.serves(*kind))
        {
            let listed = api.list(&build_query(scope, kind), |_| true).await?;
            templates.extend(listed.into_iter().map(|template| (ObjectRef::of(kind, &template), template)));
        }
        Ok(Self(templates))
    }
}

impl Inputs for ClusterTemplates {
    fn find(&self, key: &ObjectRef) -> Vec<Object> {
        let is_match = |candidate: &ObjectRef| candidate.kind == key.kind && candidate.namespace() == key.namespace();
        match key.name() {
            "" => self
                .0
                .iter()
                .filter(|(candidate, _)| is_match(candidate))
                .map(|(_, template)| template.clone())
                .collect(),
            _ => Vec::from_iter(self.0.get(key).cloned()),
        }
    }

    fn scalers_of(&self, _workload: &str) -> Vec<(Kind, Object)> {
        Vec::new()
    }
}
