//! Turns an analysis block of a Rollout into an AnalysisRun.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use serin_analysis::arguments;
use serin_analysis::templates::RunRequest;
use serin_crds::names::{
    ANNOTATION_REVISION, LABEL_INSTANCE_ID, LABEL_POD_TEMPLATE_HASH, LABEL_ROLLOUT_TYPE, LABEL_STEP_INDEX,
};
use serin_crds::{
    AnalysisRunArgument, AnalysisRunMetadata, AnalysisRunSpec, AnalysisTemplateRef, Argument, CanaryStrategy, DryRun,
    FieldError, MeasurementRetention, RolloutAnalysis, RolloutExperimentStepAnalysisTemplateRef,
};

use super::plan::Observed;
use super::view::{ReplicaSet, View};
use crate::annotations::ATTEMPT;
use crate::index::{Object, RolloutModel};
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Write;

/// What every analysis block has in common.
#[derive(PartialEq)]
pub struct Analysis<'a> {
    templates: Cow<'a, [AnalysisTemplateRef]>,
    args: &'a [AnalysisRunArgument],
    dry_run: &'a [DryRun],
    measurement_retention: &'a [MeasurementRetention],
    metadata: Option<&'a AnalysisRunMetadata>,
}

impl<'a> From<&'a RolloutAnalysis> for Analysis<'a> {
    fn from(step: &'a RolloutAnalysis) -> Self {
        let RolloutAnalysis { templates, args, dry_run, measurement_retention, analysis_run_metadata } = step;
        Self {
            templates: templates.into(),
            args,
            dry_run,
            measurement_retention,
            metadata: analysis_run_metadata.as_ref(),
        }
    }
}

impl<'a> From<&'a RolloutExperimentStepAnalysisTemplateRef> for Analysis<'a> {
    fn from(analysis: &'a RolloutExperimentStepAnalysisTemplateRef) -> Self {
        let templates = vec![analysis.template()].into();
        Self { templates, args: &analysis.args, dry_run: &[], measurement_retention: &[], metadata: None }
    }
}

/// One of blue-green's two. Without templates there is none.
pub fn gate(analysis: Option<&RolloutAnalysis>) -> Option<Analysis<'_>> {
    analysis.filter(|analysis| !analysis.templates.is_empty()).map(Analysis::from)
}

pub fn background(canary: &CanaryStrategy) -> Option<Analysis<'_>> {
    canary.analysis.as_ref().filter(|analysis| !analysis.templates.is_empty()).map(|analysis| Analysis {
        templates: (&analysis.templates).into(),
        args: &analysis.args,
        dry_run: &analysis.dry_run,
        measurement_retention: &analysis.measurement_retention,
        metadata: analysis.analysis_run_metadata.as_ref(),
    })
}

/// The spec that a run would get now.
pub fn spec(view: &View, analysis: &Analysis) -> Result<AnalysisRunSpec, FieldError> {
    let hashes = [view.stored.stable_rs.as_str(), &view.stored.current_pod_hash];
    build(view.observed, analysis, analysis.args, hashes)
}

/// A spec for validation, with stand-ins for what is known only once an update is under way.
pub fn trial_spec(observed: &Observed, analysis: &Analysis) -> Result<AnalysisRunSpec, FieldError> {
    const STAND_IN: &str = "1";
    let mut args = analysis.args.to_vec();
    for arg in args.iter_mut().filter(|arg| reads(arg, "status")) {
        (arg.value, arg.value_from) = (STAND_IN.into(), None);
    }
    build(observed, analysis, &args, [STAND_IN; 2])
}

fn build(
    observed: &Observed,
    analysis: &Analysis,
    args: &[AnalysisRunArgument],
    [stable_hash, latest_hash]: [&str; 2],
) -> Result<AnalysisRunSpec, FieldError> {
    let family = &observed.family;
    let args = arguments::from_rollout(args, stable_hash, latest_hash, || as_json(&family.rollout, args))?;
    let Analysis { ref templates, dry_run, measurement_retention, .. } = *analysis;
    let request = RunRequest { templates, args: &args, dry_run, measurement_retention };
    family.references.run_spec(&family.rollout.meta.key, &request, observed.sees_cluster_templates)
}

/// The values that arguments would get now.
pub fn values(view: &View, args: &[AnalysisRunArgument]) -> Result<Vec<Argument>, FieldError> {
    arguments::from_rollout(args, &view.stored.stable_rs, &view.stored.current_pod_hash, || as_json(view.rollout, args))
}

fn reads(arg: &AnalysisRunArgument, part: &str) -> bool {
    let field = arg.value_from.as_ref().and_then(|source| source.field_ref.as_ref());
    field.is_some_and(|field| field.field_path.trim_start_matches(['.', '[', ']']).starts_with(part))
}

/// The Rollout as a `fieldRef` walks it. Spec and status cost more than a whole pass, and are seldom asked for.
fn as_json(rollout: &Object<RolloutModel>, args: &[AnalysisRunArgument]) -> Value {
    let is_read = |part| args.iter().any(|arg| reads(arg, part));
    json!({
        "apiVersion": Kind::Rollout.api_version(),
        "kind": Kind::Rollout.name(),
        "metadata": {
            "name": rollout.name(),
            "namespace": rollout.meta.key.namespace(),
            "uid": rollout.meta.uid,
            "labels": rollout.labels,
            "annotations": rollout.annotations,
        },
        "spec": is_read("spec").then_some(&rollout.desired.spec),
        "status": is_read("status").then_some(&rollout.status),
    })
}

/// A run that is about to be created.
pub struct NewRun<'a> {
    pub key: ObjectRef,
    pub revision: &'a ReplicaSet,
    pub rollout_type: &'static str,
    pub step_index: Option<i32>,
    pub attempt: u64,
    pub spec: AnalysisRunSpec,
}

impl NewRun<'_> {
    pub fn create(&self, view: &View, analysis: &Analysis) -> Write {
        let AnalysisRunMetadata { mut labels, mut annotations } = analysis.metadata.cloned().unwrap_or_default();
        labels.extend(view.spec.selector.iter().flat_map(|selector| selector.match_labels.clone()));
        // These come last, because we find the run again by them.
        set(&mut labels, LABEL_POD_TEMPLATE_HASH, Some(&self.revision.hash));
        set(&mut labels, LABEL_ROLLOUT_TYPE, Some(self.rollout_type));
        set(&mut labels, LABEL_STEP_INDEX, self.step_index);
        set(&mut labels, LABEL_INSTANCE_ID, view.rollout.labels.get(LABEL_INSTANCE_ID));
        set(&mut annotations, ANNOTATION_REVISION, Some(self.revision.revision));
        set(&mut annotations, ATTEMPT, Some(self.attempt));
        annotations.remove(crate::annotations::CANCELLED);
        view.observed.family.references.add_no_data_policies(
            &view.rollout.meta.key,
            &analysis.templates,
            &mut annotations,
        );
        let object = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": self.spec});
        Write::create_child(&view.rollout.meta, self.key.clone(), object)
    }
}

fn set(map: &mut BTreeMap<String, String>, key: &str, value: Option<impl ToString>) {
    match value {
        Some(value) => map.insert(key.into(), value.to_string()),
        None => map.remove(key),
    };
}
