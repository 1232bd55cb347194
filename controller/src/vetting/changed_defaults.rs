//! Reports the settings of a Rollout that behave differently than under Argo Rollouts or an earlier version of Serin.

use serin_analysis::lint;
use serin_analysis::templates::{RunRequest, build_run_spec};
use serin_crds::{AnalysisTemplateSpec, Argument, FieldError, RolloutAnalysisBackground, RolloutSpec};

use super::pod_template::list_template_changes;
use super::{Case, Severity};
use crate::index::template_key;
use crate::runtime::object::Kind;

/// It applies to every Rollout, so it is shown once and is no finding.
pub const POD_HEALTH_NOTE: &str = "the pod health check is on by default, so an update whose new pods keep failing is \
     aborted; the annotation serin.dev/pod-health-check: \"false\" on a Rollout turns it off";

/// Whether [`vet`](super::vet) may give this Rollout a finding of [`Severity::Info`].
pub fn has_changed_defaults(spec: &RolloutSpec) -> bool {
    get_background_analysis(spec).is_some()
        || !list_changed_fields(spec).is_empty()
        || !list_template_changes(spec).is_empty()
}

fn get_background_analysis(spec: &RolloutSpec) -> Option<&RolloutAnalysisBackground> {
    spec.canary()?.analysis.as_deref().filter(|analysis| !analysis.templates.is_empty())
}

fn list_changed_fields(spec: &RolloutSpec) -> Vec<FieldError> {
    let mut changes = Vec::new();
    changes.extend(super::changed_routes::find_changed_route(spec));
    if spec.rollback_window.as_ref().is_some_and(|window| window.revisions > 0) {
        let message = "only a revision that is known to have been stable skips its steps; any other runs them";
        changes.push(FieldError::new("spec.rollbackWindow", message));
    }
    let starting_step =
        get_background_analysis(spec).and_then(|analysis| usize::try_from(analysis.starting_step?).ok());
    if !spec.steps().is_empty() && starting_step.is_some_and(|step| step > spec.steps().len()) {
        let message = "it is past the last step, so the analysis starts at full weight, where Argo Rollouts never runs \
                       it; name an earlier step";
        changes.push(FieldError::new("spec.strategy.canary.analysis.startingStep", message));
    }
    if let Some(workload) =
        spec.workload_ref.as_ref().filter(|workload| workload.workload_kind() == Some(Kind::Deployment))
    {
        if matches!(workload.scale_down.as_str(), "onsuccess" | "progressively") {
            let message = "it is enforced at every revision, not only the first, so the Deployment is scaled down again \
                           if its replicas are raised";
            changes.push(FieldError::new("spec.workloadRef.scaleDown", message));
        }
        if spec.replicas.is_none() {
            let message = "spec.replicas is not set, so it defaults to the Deployment's replica count, not to 1";
            changes.push(FieldError::new("spec.workloadRef", message));
        }
    }
    changes
}

impl Case<'_> {
    pub(super) fn report_changed_defaults(&mut self, spec: &RolloutSpec) {
        for change in list_changed_fields(spec) {
            self.note(Severity::Info, change);
        }
        let Some(analysis) = get_background_analysis(spec) else { return };
        let awaited = match self.describe_awaited_metrics(analysis) {
            Some(descriptions) if descriptions.is_empty() => return,
            Some(descriptions) => descriptions.join(", and "),
            None => "one successful measurement of each metric other than dry-run, Job and JobSet metrics".into(),
        };
        let message = format!(
            "the promotion waits for {awaited}, taken after the new version began to serve; if the wait times out, the update pauses"
        );
        self.note(Severity::Info, FieldError::new("spec.strategy.canary.analysis", message));
    }

    /// `None` if a template is invalid, or is not among the inputs.
    fn describe_awaited_metrics(&mut self, analysis: &RolloutAnalysisBackground) -> Option<Vec<String>> {
        let RolloutAnalysisBackground { templates, args, dry_run, measurement_retention, .. } = analysis;
        let (specs, is_complete) =
            self.included(&AnalysisTemplateSpec { templates: templates.clone(), ..Default::default() });
        let specs_json = serde_json::to_string(&specs.values().collect::<Vec<_>>()).ok().filter(|_| is_complete)?;
        let args = args.iter().map(|arg| {
            let value = if arg.value_from.is_some() { lint::stand_in(&specs_json, &arg.name) } else { &arg.value };
            Argument { name: arg.name.clone(), value: Some(value.into()), value_from: None }
        });
        let request = RunRequest { templates, args: &args.collect::<Vec<_>>(), dry_run, measurement_retention };
        let run = build_run_spec(&request, |reference| specs.get(&template_key(&self.key, reference)).map(Ok));
        lint::describe_awaited_metrics(&run.ok()?)
    }
}
