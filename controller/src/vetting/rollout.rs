//! Rollouts and Experiments.

use std::collections::BTreeSet;

use serde_json::json;
use serin_crds::{FieldError, RolloutSpec, validation};

use super::analysis::may_be_mended_by_another_template;
use super::pod_template::list_template_changes;
use super::{Case, DEFAULT_NAMESPACE, Severity};
use crate::index::{Family, Route};
use crate::runtime::object::{Kind, ObjectRef};
use crate::{annotations, experiment, rollout};

type Verdicts = Vec<Result<(), FieldError>>;

fn endless_experiments(spec: &RolloutSpec) -> impl Iterator<Item = FieldError> {
    let steps = spec.steps().iter().enumerate().filter_map(|(at, step)| Some((at, step.experiment.as_ref()?)));
    let endless =
        steps.filter(|(_, it)| it.duration.is_empty() && !it.analyses.iter().any(|it| it.required_for_completion));
    let remedy = "it never ends by itself; give it a duration, or an analysis that is requiredForCompletion";
    endless.map(move |(at, _)| FieldError::new(format!("spec.strategy.canary.steps[{at}].experiment"), remedy))
}

impl Case<'_> {
    pub(super) fn rollout(&mut self) -> Option<()> {
        let spec: RolloutSpec = self.decode()?;
        let mut faults = validation::rollout_faults(&spec);
        faults.extend(validation::unsupported(&spec));
        let is_sound = faults.is_empty();
        self.errors(faults);
        self.warnings(endless_experiments(&spec));
        self.check_arguments_are_declared("strategy");
        self.report_changed_defaults(&spec);

        let missing = self.supply_all(|case| case.inquiry.wanted(&case.key));
        let family = self.inquiry.index().family(&self.key)?;
        let lacks_workload = missing.iter().find(|key| key.kind.is_workload());
        match lacks_workload {
            Some(key) => self.missing("spec.workloadRef.name", key),
            None if is_sound => self.errors(family.rollout.desired.identity.as_ref().err().cloned()),
            None => {}
        }
        for (field, name) in spec.services().filter(|(_, name)| family.references.service(name).is_none()) {
            self.missing(format!("spec.strategy.{field}"), &self.key.neighbour(Kind::Service, name));
        }
        let has_pods = spec.workload_ref.is_none() || family.references.workload().is_some();
        if has_pods {
            self.errors(rollout::service_faults(&family));
        }
        for change in list_template_changes(&family.rollout.desired.spec) {
            self.note(Severity::Info, change);
        }
        if is_sound {
            self.routes(&family, &missing);
        }
        self.errors(annotations::validate_rollout_options(&family.rollout.annotations).err());
        self.analyses(&missing, |case| {
            let mut verdicts = rollout::analysis_verdicts(case.inquiry.index().family(&case.key)?, case.now);
            let reads_pods = |problem: &FieldError| problem.message.contains("invalid path spec.");
            verdicts
                .iter_mut()
                .filter(|it| !has_pods && it.as_ref().is_err_and(reads_pods))
                .for_each(|it| *it = Ok(()));
            Some(verdicts)
        })
    }

    pub(super) fn experiment(&mut self) -> Option<()> {
        let family = |case: &Self| case.inquiry.index().experiment_family(&case.key);
        self.errors(family(self)?.experiment.spec.clone().err());
        self.check_arguments_are_declared("analyses");
        let missing = self.supply_all(|case| {
            let family = family(case);
            family.iter().flat_map(|it| it.references.missing()).filter(|key| key.kind.is_custom()).cloned().collect()
        });
        self.analyses(&missing, |case| Some(experiment::analysis_verdicts(family(case)?, case.now)))
    }

    /// Supplies what is `wanted`, and what that names in turn. Returns what the inputs lack.
    fn supply_all(&self, wanted: impl Fn(&Self) -> Vec<ObjectRef>) -> Vec<ObjectRef> {
        let (mut asked, mut missing) = (BTreeSet::new(), Vec::new());
        loop {
            let new: Vec<_> = wanted(self).into_iter().filter(|key| asked.insert(key.clone())).collect();
            if new.is_empty() {
                return missing;
            }
            missing.extend(new.into_iter().filter(|key| !self.supply(key)));
        }
    }

    fn routes(&mut self, family: &Family, missing: &[ObjectRef]) -> Option<()> {
        let canary = family.rollout.desired.spec.canary().filter(|canary| canary.traffic_routing.is_some())?;
        let mut problem = rollout::check_routes(family, canary).err()?;
        // Some that are missing are the router's to create.
        let is_named = |key: &&ObjectRef| problem.message.starts_with(&format!("{} {:?}", key.kind, key.name()));
        let names_a_namespace = |route: &Route| {
            route.meta.key.namespace() != DEFAULT_NAMESPACE
                || [".svc", r#""namespace""#].iter().any(|it| route.spec.contains(it))
        };
        if let Some(key) = missing.iter().find(is_named) {
            self.missing(problem.path, key);
        } else if family.references.routes().next().is_none() && missing.iter().any(|key| key.name().is_empty()) {
            problem.message = "no route is among the inputs; add its file, or make sure the cluster has it".into();
            self.warnings([problem]);
        } else if self.object.namespace().is_empty()
            && problem.message.contains(" of namespace ")
            && family.references.routes().any(names_a_namespace)
        {
            problem.message += "; if the Rollout goes to another namespace, give --namespace";
            self.warnings([problem]);
        } else {
            self.errors([problem]);
        }
        Some(())
    }

    /// An analysis that lacks a template is judged with a harmless one in its place.
    fn analyses(&mut self, missing: &[ObjectRef], verdicts: impl Fn(&Self) -> Option<Verdicts>) -> Option<()> {
        let as_it_is = verdicts(self)?;
        for (at, key) in missing.iter().filter(|key| key.kind.is_custom()).enumerate() {
            self.missing_template(key);
            self.stand_in(key, json!({"metrics": [{"name": format!("stand-in {at}"), "provider": {"web": {}}}]}));
        }
        for (before, after) in as_it_is.into_iter().zip(verdicts(self)?) {
            let is_complete = before == after;
            self.errors(
                after.err().filter(|problem| is_complete || !may_be_mended_by_another_template(&problem.message)),
            );
        }
        Some(())
    }
}
