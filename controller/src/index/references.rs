//! The objects that a Rollout or Experiment names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use serin_analysis::job_set;
use serin_analysis::no_data::{self, Policies};
use serin_analysis::templates::{self, RunRequest};
use serin_crds::{AnalysisRunSpec, AnalysisTemplateRef, FieldError};

use super::Scope;
use super::experiment::Experiment;
use super::object::Object;
use super::optional::{Watch, Watches};
use super::rollout::{Desired, RolloutModel};
use super::routes::{Route, Routes};
use super::service::ServiceModel;
use super::store::Store;
use super::template::TemplateModel;
use super::workload::WorkloadModel;
use crate::runtime::object::{Kind, ObjectRef};
use crate::traffic::{self, Need};

/// Bounds the time under the index's lock. Merging refuses far fewer templates than this.
const MOST_TEMPLATES: usize = 2000;

/// A name, and the object if it exists.
type Resolved<M> = (ObjectRef, Option<Arc<Object<M>>>);

/// What one Rollout's names resolve to. It is replaced when any of it changes.
#[derive(Debug, Default)]
pub struct References {
    pub services: Vec<Resolved<ServiceModel>>,
    /// Sorted by key.
    templates: Box<[Resolved<TemplateModel>]>,
    optional: Option<Box<OfOptionalKinds>>,
    runs_job_sets: bool,
    /// Remembers the planner's check of these objects, which costs more than the rest of a pass.
    pub verdict: OnceLock<Result<(), Problem>>,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub error: FieldError,
    /// It is in a Service or a router's object, so we cannot tell where traffic goes.
    pub hides_traffic: bool,
}

#[derive(Debug, Default)]
struct OfOptionalKinds {
    routes: BTreeMap<ObjectRef, Option<Arc<Route>>>,
    /// Those that `serin.dev/applied-routing` names, and the spec does not.
    former_routes: BTreeMap<ObjectRef, Option<Arc<Route>>>,
    workload: Option<Resolved<WorkloadModel>>,
    /// The spec with that workload's template. It is made on first use, outside the index's lock.
    completed: OnceLock<Arc<Desired>>,
    watches: BTreeMap<Kind, Watch>,
    /// Keys that stand for a namespace's routes, or for a kind's watch.
    wildcards: BTreeSet<ObjectRef>,
}

pub(super) fn whole_kind(kind: Kind) -> ObjectRef {
    ObjectRef::new(kind, "", "")
}

/// The optional kinds that a Rollout cannot do without.
pub fn optional_kinds(rollout: &ObjectRef, desired: &Desired) -> BTreeSet<Kind> {
    let mut kinds = BTreeSet::from_iter(desired.workload_key(rollout).map(|key| key.kind));
    kinds.extend(desired.spec.steps().iter().any(|step| step.experiment.is_some()).then_some(Kind::Experiment));
    if let Some(canary) = desired.declared_routed_canary() {
        kinds.extend(traffic::routers(canary).iter().flat_map(|it| it.needs(rollout, canary)).map(|it| it.key().kind));
    }
    kinds
}

/// [`optional_kinds`], and those of the routes that it may have to withdraw from.
pub(super) fn list_watched_kinds(rollout: &ObjectRef, model: &RolloutModel) -> BTreeSet<Kind> {
    let mut kinds = optional_kinds(rollout, &model.desired);
    kinds.extend(model.applied_routing.iter().flat_map(|applied| applied.list_keys(rollout)).map(|key| key.kind));
    kinds
}

impl OfOptionalKinds {
    fn resolve(rollout: &ObjectRef, model: &RolloutModel, stores: &ReferencedStores) -> Option<Box<Self>> {
        let desired = &model.desired;
        let kinds = Some(list_watched_kinds(rollout, model)).filter(|kinds| !kinds.is_empty())?;
        let with_workload =
            |key: ObjectRef| (key.clone(), stores.workloads.get(&key.kind).and_then(|it| it.get(&key)).cloned());
        let mut found = Box::new(Self {
            workload: desired.workload_key(rollout).map(with_workload),
            watches: kinds.iter().map(|kind| (*kind, stores.watches.get(*kind))).collect(),
            wildcards: kinds.into_iter().map(whole_kind).collect(),
            ..Self::default()
        });
        if let Some(canary) = desired.declared_routed_canary() {
            for need in traffic::routers(canary).iter().flat_map(|router| router.needs(rollout, canary)) {
                found.add_routes(need, &stores.routes);
            }
        }
        for key in model.applied_routing.iter().flat_map(|applied| applied.list_keys(rollout)) {
            if !found.routes.contains_key(&key) {
                found.former_routes.insert(key.clone(), stores.routes.get(&key).cloned());
            }
        }
        Some(found)
    }

    fn add_routes(&mut self, need: Need, all: &Routes) {
        match need {
            Need::Named(key) => drop(self.routes.insert(key.clone(), all.get(&key).cloned())),
            Need::Selected(namespace, selector) => {
                let labels = |route: &Route| route.labels.iter().map(|(key, it)| (key.into(), it.into())).collect();
                let selected = all.list_in_namespace(&namespace).filter(|route| selector.matches(&labels(route)));
                self.routes.extend(selected.map(|route| (route.meta.key.clone(), Some(route.clone()))));
                self.wildcards.insert(namespace);
            }
        }
    }
}

pub fn template_key(user: &ObjectRef, reference: &AnalysisTemplateRef) -> ObjectRef {
    let kind = match reference.cluster_scope {
        Some(true) => Kind::ClusterAnalysisTemplate,
        _ => Kind::AnalysisTemplate,
    };
    user.neighbour(kind, &reference.template_name)
}

impl References {
    pub fn resolve(rollout: &ObjectRef, model: &RolloutModel, stores: &ReferencedStores) -> Self {
        let spec = &model.desired.spec;
        let mut services: Vec<_> = spec.services().map(|(_, name)| name).collect();
        for name in model.applied_routing.iter().flat_map(|applied| applied.list_services()) {
            if !services.contains(&name) {
                services.push(name);
            }
        }
        let optional = OfOptionalKinds::resolve(rollout, model, stores);
        Self { optional, ..Self::named_by(rollout, services.into_iter(), &spec.analysis_templates(), stores) }
    }

    /// The Services and the cached routes at `keys`, as if every watch worked: a stale copy is still worth a write
    /// with a precondition. `substitute` takes the place of the route with its key.
    pub fn restrict_to(&self, keys: &[ObjectRef], substitute: Option<Arc<Route>>) -> Self {
        let mut optional = OfOptionalKinds::default();
        for key in keys {
            let route = self.find_route(key).cloned();
            let api_version = match self.watch(key.kind) {
                Watch::Following { api_version } => api_version,
                // Only the first version of TrafficSplit has its weights as text.
                _ if key.kind == Kind::TrafficSplit
                    && route.iter().all(|route| !route.spec.contains(r#""weight":""#)) =>
                {
                    "split.smi-spec.io/v1alpha2"
                }
                _ => key.kind.api_version(),
            };
            optional.watches.insert(key.kind, Watch::Following { api_version });
            optional.routes.insert(key.clone(), route);
        }
        optional.routes.extend(substitute.map(|route| (route.meta.key.clone(), Some(route))));
        Self { services: self.services.clone(), optional: Some(Box::new(optional)), ..Self::default() }
    }

    pub fn of_experiment(experiment: &Experiment, stores: &ReferencedStores) -> Self {
        let analyses = experiment.spec.iter().flat_map(|spec| &spec.analyses);
        let templates: Vec<_> = analyses.map(|analysis| analysis.template()).collect();
        Self::named_by(&experiment.meta.key, experiment.service_names(), &templates, stores)
    }

    fn named_by(
        user: &ObjectRef,
        services: impl Iterator<Item = impl AsRef<str>>,
        templates: &[AnalysisTemplateRef],
        stores: &ReferencedStores,
    ) -> Self {
        let services = services.map(|name| user.neighbour(Kind::Service, name.as_ref()));
        let services = services.map(|key| (key.clone(), stores.services.get(&key).cloned())).collect();
        let mut pending: Vec<_> = templates.iter().collect();
        let mut templates = BTreeMap::new();
        while let Some(reference) = pending.pop().filter(|_| templates.len() < MOST_TEMPLATES) {
            let key = template_key(user, reference);
            let store = if key.kind == Kind::AnalysisTemplate { &stores.templates } else { &stores.cluster_templates };
            let found = store.get(&key);
            if templates.insert(key, found.cloned()).is_none() {
                pending.extend(found.into_iter().flat_map(|template| &template.spec).flat_map(|spec| &spec.templates));
            }
        }
        Self { services, templates: templates.into_iter().collect(), ..Self::default() }
    }

    /// `desired` with the template that its `workloadRef` leads to. `None` if it has none to follow.
    pub(super) fn complete(&self, desired: &Desired) -> Option<Arc<Desired>> {
        let optional = self.optional.as_ref()?;
        let (key, found) = optional.workload.as_ref()?;
        let complete = || match self.watch(key.kind) {
            Watch::Failing(reason) => desired.with_workload(key, Err(&reason)),
            _ => {
                let missing = format!("the {} does not exist; create it, or correct the name", key.kind);
                desired.with_workload(key, found.as_ref().map(|it| &it.model).ok_or(&missing))
            }
        };
        Some(optional.completed.get_or_init(|| Arc::new(complete())).clone())
    }

    /// The spec of the run that `user` asks for.
    pub fn run_spec(
        &self,
        user: &ObjectRef,
        request: &RunRequest,
        sees_cluster_templates: bool,
    ) -> Result<AnalysisRunSpec, FieldError> {
        let out_of_reach = FieldError::forbidden(
            "clusterScope",
            "a controller run with --namespaced cannot read ClusterAnalysisTemplates; use an AnalysisTemplate",
        );
        let spec = templates::build_run_spec(request, |reference| {
            let key = template_key(user, reference);
            if key.kind == Kind::ClusterAnalysisTemplate && !sees_cluster_templates {
                return Some(Err(&out_of_reach));
            }
            Some(self.template(&key)?.spec.as_ref())
        })?;
        let has_job_set = spec.metrics.iter().any(|metric| metric.provider.plugin.contains_key(job_set::PLUGIN));
        if has_job_set && !self.runs_job_sets {
            Err(FieldError::forbidden("templates", job_set::NEEDS_CONTROLLER))
        } else {
            Ok(spec)
        }
    }

    /// Gives the `annotations` of a run the no-data policies of its templates, before any that it has already.
    pub fn add_no_data_policies(
        &self,
        user: &ObjectRef,
        roots: &[AnalysisTemplateRef],
        annotations: &mut BTreeMap<String, String>,
    ) {
        let find = |reference: &AnalysisTemplateRef| self.template(&template_key(user, reference));
        let mut policies = Policies::default();
        for reference in templates::included(roots, |reference| Some(find(reference)?.spec.as_ref())) {
            find(&reference).into_iter().for_each(|template| policies.extend(&template.no_data));
        }
        let all = policies.annotation(annotations.remove(no_data::ANNOTATION));
        annotations.extend(all.map(|all| (no_data::ANNOTATION.into(), all)));
    }

    pub(super) fn within(self, scope: &Scope) -> Self {
        Self { runs_job_sets: scope.serves(Kind::JobSet), ..self }
    }

    pub fn workload(&self) -> Option<&Object<WorkloadModel>> {
        self.optional.as_ref()?.workload.as_ref()?.1.as_deref()
    }

    pub fn workload_key(&self) -> Option<&ObjectRef> {
        self.optional.as_ref()?.workload.as_ref().map(|(key, _)| key)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Object<TemplateModel>> {
        self.templates.iter().filter_map(|(_, found)| found.as_deref())
    }

    pub fn template(&self, key: &ObjectRef) -> Option<&Object<TemplateModel>> {
        self.templates[self.templates.binary_search_by_key(&key, |(key, _)| key).ok()?].1.as_deref()
    }

    pub fn service(&self, name: &str) -> Option<&Object<ServiceModel>> {
        self.services.iter().find(|(key, _)| key.name() == name)?.1.as_deref()
    }

    pub fn route(&self, key: &ObjectRef) -> Option<&Route> {
        self.find_route(key).map(Arc::as_ref)
    }

    fn find_route(&self, key: &ObjectRef) -> Option<&Arc<Route>> {
        let optional = self.optional.as_ref()?;
        optional.routes.get(key).or_else(|| optional.former_routes.get(key))?.as_ref()
    }

    /// Those that the spec names or selects.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.optional.iter().flat_map(|optional| optional.routes.values()).filter_map(Option::as_deref)
    }

    pub fn routes_of(&self, kind: Kind) -> impl Iterator<Item = &Route> {
        self.routes().filter(move |route| route.meta.key.kind == kind)
    }

    /// Of those that are named, selected or recorded, whether or not they exist.
    pub fn route_keys(&self) -> impl Iterator<Item = &ObjectRef> {
        self.optional.iter().flat_map(|optional| optional.routes.keys().chain(optional.former_routes.keys()))
    }

    pub fn watch(&self, kind: Kind) -> Watch {
        self.optional.as_ref().and_then(|optional| optional.watches.get(&kind)).cloned().unwrap_or_default()
    }

    pub fn awaits_a_list(&self) -> bool {
        self.optional.iter().flat_map(|optional| optional.watches.values()).any(|watch| *watch == Watch::Starting)
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectRef> {
        let routes = self.route_keys().chain(self.optional.iter().flat_map(|optional| &optional.wildcards));
        let named = self.services.iter().map(|(key, _)| key).chain(self.templates.iter().map(|(key, _)| key));
        named.chain(routes).chain(self.workload_key())
    }

    pub fn missing(&self) -> impl Iterator<Item = &ObjectRef> {
        let services = self.services.iter().filter(|(_, found)| found.is_none()).map(|(key, _)| key);
        services.chain(self.templates.iter().filter(|(_, found)| found.is_none()).map(|(key, _)| key))
    }
}

#[derive(Default)]
pub struct ReferencedStores {
    pub services: Store<ServiceModel>,
    pub templates: Store<TemplateModel>,
    pub cluster_templates: Store<TemplateModel>,
    pub routes: Routes,
    pub workloads: BTreeMap<Kind, Store<WorkloadModel>>,
    pub watches: Watches,
}
