//! Resolves references among the inputs. Of several objects with one name, the nearest is meant.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::json;
use serin_controller::ObjectRef;
use serin_controller::vetting::{DEFAULT_NAMESPACE, Finding, Inputs, Severity};
use serin_crds::FieldError;

use super::kinds::{SERVED, group};
use super::manifest::{Manifest, Remark};
use crate::api::{Kind, Object};

const SCALERS: [Kind; 2] = [Kind::ScaledObject, Kind::HorizontalPodAutoscaler];

pub struct Shelf<'a> {
    entries: Vec<(&'a Manifest, Object)>,
    /// By kind, and then by name.
    named: HashMap<&'a str, BTreeMap<&'a str, Vec<usize>>>,
    /// By the name of their workload.
    scalers: HashMap<&'a str, Vec<(Kind, usize)>>,
}

/// The shelf as one of its objects sees it.
pub struct Viewpoint<'a>(&'a Shelf<'a>, usize);

fn folder(manifest: &Manifest) -> Option<&Path> {
    Path::new(&manifest.file).parent()
}

/// An object that names no namespace may go to any.
fn may_be_the_same(a: &str, b: &str) -> bool {
    a.is_empty() || b.is_empty() || a == b
}

/// The API server converts between the versions of a router's CRD. An older Ingress has another shape.
fn is_version_of(kind: Kind, version: &str) -> bool {
    let has_one_shape = kind.is_route() && kind != Kind::Ingress;
    kind.api_versions().any(|known| known == version || (has_one_shape && group(known) == group(version)))
}

/// Only what the controllers read, so that nothing of a Secret gets further.
fn object(manifest: &Manifest, namespace: Option<&str>) -> Object {
    let value = &manifest.value;
    let metadata = value.get("metadata").cloned().unwrap_or_else(|| json!({}));
    let mut object = Object::from(json!({"metadata": metadata, "spec": value.get("spec").or(value.get("template"))}));
    if object.namespace().is_empty() {
        object.metadata.namespace = namespace.map(Into::into);
    }
    object
}

impl<'a> Shelf<'a> {
    pub fn new(manifests: &'a [Manifest], namespace: Option<&str>) -> Self {
        let entries = manifests.iter().map(|manifest| (manifest, object(manifest, namespace))).collect();
        let mut shelf = Self { entries, named: HashMap::new(), scalers: HashMap::new() };
        for (at, manifest) in manifests.iter().enumerate() {
            let [kind, name, workload] =
                ["/kind", "/metadata/name", "/spec/scaleTargetRef/name"].map(|it| manifest.text(it));
            if !name.is_empty() {
                shelf.named.entry(kind).or_default().entry(name).or_default().push(at);
            }
            if let Some(kind) = SCALERS.into_iter().find(|it| it.name() == kind) {
                shelf.scalers.entry(workload).or_default().push((kind, at));
            }
        }
        shelf
    }

    pub fn viewpoints(&self) -> impl Iterator<Item = Viewpoint<'_>> {
        (0..self.entries.len()).map(|at| Viewpoint(self, at))
    }

    /// Folders often hold one object each for several clusters, so only those in one folder count.
    pub fn duplicates(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for namesakes in SERVED.iter().filter_map(|kind| self.named.get(kind.name())).flat_map(BTreeMap::values) {
            let mut firsts = HashMap::new();
            for (manifest, object) in namesakes.iter().map(|at| &self.entries[*at]) {
                let Some(kind) = manifest.kind else { continue };
                let first = *firsts.entry((folder(manifest), ObjectRef::of(kind, object))).or_insert(*manifest);
                if !std::ptr::eq(first, *manifest) {
                    let (file, line) = (&first.file, first.places.of("metadata.name").line);
                    let message =
                        format!("it is also at {file}:{line}, and a cluster keeps only one; rename or remove one");
                    let problem = FieldError::new("metadata.name", message);
                    remarks.push(manifest.remark(Finding { severity: Severity::Warning, problem }));
                }
            }
        }
        remarks
    }
}

impl Viewpoint<'_> {
    pub fn subject(&self) -> (&Manifest, &Object) {
        let (manifest, object) = &self.0.entries[self.1];
        (manifest, object)
    }

    fn nearest(&self, key: &ObjectRef, namesakes: &[usize]) -> Option<Object> {
        let (subject, own) = self.subject();
        // Of a subject with no namespace, the key has only a stand-in.
        let namespace =
            if own.namespace().is_empty() && key.namespace() == DEFAULT_NAMESPACE { "" } else { key.namespace() };
        let candidates = namesakes.iter().map(|at| &self.0.entries[*at]);
        let candidates = candidates.filter(|(manifest, object)| {
            may_be_the_same(namespace, object.namespace()) && is_version_of(key.kind, manifest.text("/apiVersion"))
        });
        let nearness = |(manifest, object): &&(&Manifest, Object)| {
            let shared = Path::new(&manifest.file).iter().zip(Path::new(&subject.file)).take_while(|(a, b)| a == b);
            (shared.count(), folder(manifest) == folder(subject), object.namespace() == namespace)
        };
        candidates.max_by_key(nearness).map(|(_, object)| object.clone())
    }
}

impl Inputs for Viewpoint<'_> {
    fn find(&self, key: &ObjectRef) -> Vec<Object> {
        let Some(named) = self.0.named.get(key.kind.name()) else { return Vec::new() };
        match key.name() {
            "" => named.values().filter_map(|namesakes| self.nearest(key, namesakes)).collect(),
            name => Vec::from_iter(named.get(name).and_then(|namesakes| self.nearest(key, namesakes))),
        }
    }

    fn scalers_of(&self, workload: &str) -> Vec<(Kind, Object)> {
        let (subject, own) = self.subject();
        let all = self.0.scalers.get(workload).into_iter().flatten();
        let all = all.filter(|(_, at)| folder(self.0.entries[*at].0) == folder(subject));
        let all = all.map(|(kind, at)| (*kind, &self.0.entries[*at].1));
        all.filter(|(_, it)| may_be_the_same(own.namespace(), it.namespace()))
            .map(|(kind, it)| (kind, it.clone()))
            .collect()
    }
}
