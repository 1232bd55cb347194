//! The controllers' verdict on a manifest, with no cluster. Other manifests stand for the objects that it names.

mod analysis;
mod arguments;
mod changed_defaults;
mod changed_routes;
mod credentials;
mod pod_template;
mod rollout;
mod scaler;

use jiff::Timestamp;
use serde_json::{Value, json};
pub use serin_analysis::lint::Severity;
use serin_crds::names::LABEL_INSTANCE_ID;
use serin_crds::{FieldError, validation};

pub use self::changed_defaults::{POD_HEALTH_NOTE, has_changed_defaults};
pub use crate::annotations::POD_HEALTH_CHECK;
use crate::inquiry::Inquiry;
use crate::runtime::object::{Kind, ObjectRef, RawObject};

/// Of an object that names none.
pub const DEFAULT_NAMESPACE: &str = "default";
/// Stands for what the API server adds to a `generateName`.
const GENERATED: &str = "xxxxx";

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub severity: Severity,
    pub problem: FieldError,
}

/// The manifests around the one that is vetted.
pub trait Inputs {
    /// The one that `key` stands for. With no name in it, all of that kind and namespace.
    fn find(&self, key: &ObjectRef) -> Vec<RawObject>;

    /// The ScaledObjects and HorizontalPodAutoscalers whose workload has this name.
    fn scalers_of(&self, workload: &str) -> Vec<(Kind, RawObject)>;
}

/// As many findings as can be told apart. A reference that leads out of `inputs` is a warning.
pub fn vet(kind: Kind, object: &RawObject, inputs: &dyn Inputs, now: Timestamp) -> prometheus::Result<Vec<Finding>> {
    let given = |text: &&str| !text.is_empty();
    let generated = object.metadata.generate_name.as_deref().unwrap_or_default().to_owned() + GENERATED;
    let namespace = Some(object.namespace()).filter(given).unwrap_or(DEFAULT_NAMESPACE);
    let key = ObjectRef::new(kind, namespace, Some(object.name()).filter(given).unwrap_or(&generated));
    let inquiry = Inquiry::new(object.label(LABEL_INSTANCE_ID).map(Into::into))?;
    let spec = serde_json::from_str(object.spec_json()).unwrap_or_default();
    let mut case = Case { key, object, spec, inputs, inquiry, now, findings: Vec::new() };
    case.add(&case.key, object.clone());
    case.errors(validation::metadata_faults(&object.metadata));
    match kind {
        Kind::Rollout => case.rollout(),
        Kind::Experiment => case.experiment(),
        Kind::AnalysisRun => case.run(),
        Kind::AnalysisTemplate | Kind::ClusterAnalysisTemplate => case.template(),
        Kind::ScaledObject => case.scaled_object(),
        Kind::ScaledJob => case.scaled_job(),
        Kind::TriggerAuthentication | Kind::ClusterTriggerAuthentication => case.authentication(),
        Kind::JobSet => case.job_set(),
        _ => None,
    };
    Ok(case.findings)
}

/// One manifest, in an index of its own. A check returns `None` where nothing more can be said.
struct Case<'a> {
    key: ObjectRef,
    object: &'a RawObject,
    spec: Value,
    inputs: &'a dyn Inputs,
    inquiry: Inquiry,
    now: Timestamp,
    findings: Vec<Finding>,
}

impl Case<'_> {
    fn note(&mut self, severity: Severity, problem: FieldError) {
        if self.findings.iter().all(|earlier| earlier.problem != problem) {
            self.findings.push(Finding { severity, problem });
        }
    }

    fn errors(&mut self, problems: impl IntoIterator<Item = FieldError>) {
        problems.into_iter().for_each(|problem| self.note(Severity::Error, problem));
    }

    fn warnings(&mut self, problems: impl IntoIterator<Item = FieldError>) {
        problems.into_iter().for_each(|problem| self.note(Severity::Warning, problem));
    }

    fn decode<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        serin_crds::decode::from_json("spec", self.object.spec_json()).map_err(|it| self.errors([it])).ok()
    }

    /// Adds it as the API server would have stored it at `key`.
    fn add(&self, key: &ObjectRef, mut object: RawObject) {
        let metadata = &mut object.metadata;
        metadata.namespace = Some(key.namespace().into());
        if !key.name().is_empty() {
            metadata.name = Some(key.name().into());
        }
        metadata.uid.get_or_insert_with(|| format!("{key} {:?}", metadata.name));
        metadata.deletion_timestamp = None;
        self.inquiry.add(key.kind, &object);
    }

    /// Adds what the inputs have for `key`, and says whether they had anything.
    fn supply(&self, key: &ObjectRef) -> bool {
        let found = self.inputs.find(key);
        let is_found = !found.is_empty();
        found.into_iter().for_each(|object| self.add(key, object));
        is_found
    }

    /// Takes the place of a missing object, so that the checks get past it.
    fn stand_in(&self, key: &ObjectRef, spec: Value) {
        let labels = self.object.label(LABEL_INSTANCE_ID).map(|id| json!({LABEL_INSTANCE_ID: id}));
        self.add(key, json!({"metadata": {"labels": labels}, "spec": spec}).into());
    }

    fn missing(&mut self, path: impl Into<String>, key: &ObjectRef) {
        let (kind, name) = (key.kind, key.name());
        let message = format!("{kind} {name:?} is not among the inputs; add its file, or make sure the cluster has it");
        self.note(Severity::Warning, FieldError::new(path, message));
    }

    fn job_set(&mut self) -> Option<()> {
        let set = self.inquiry.index().job_set(&self.key)?;
        self.errors(set.problem.clone());
        let (path, message) = set.derived.bad_pattern.as_ref()?.split_once(' ')?;
        self.warnings([FieldError::new(path, format!("it {message}"))]);
        Some(())
    }
}
