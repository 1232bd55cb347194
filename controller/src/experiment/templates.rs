//! Each template's ReplicaSet and Service, from their creation to the end of the scale-down delay.

use serde_json::{Value, json};
use serin_crds::names::{
    ANNOTATION_EXPERIMENT_NAME, ANNOTATION_EXPERIMENT_TEMPLATE_NAME, ANNOTATION_SCALE_DOWN_DEADLINE,
    LABEL_POD_TEMPLATE_HASH,
};
use serin_crds::{AnalysisPhase, TemplateSpec, TemplateStatus, Time, hash};

use super::draft::{Draft, told_once, transition};
use crate::index::{Object, ReplicaSetModel, ServiceModel};
use crate::runtime::clock::seconds_after;
use crate::runtime::events::Event;
use crate::runtime::object::Kind;
use crate::runtime::write::{Purpose, Refusal, Write};
use crate::traffic::items;

const PROGRESSING: &str = "Progressing";
const RUNNING: &str = "Running";
const SUCCESSFUL: &str = "Successful";
const FAILED: &str = "Failed";
const ERROR: &str = "Error";

type ReplicaSet = Object<ReplicaSetModel>;

/// One template, with what it has.
struct Part<'a> {
    template: &'a TemplateSpec,
    set: Option<&'a ReplicaSet>,
    /// Under the name that it asks for, whoever owns it.
    service: Option<&'a Object<ServiceModel>>,
}

fn has_ended(state: &TemplateStatus) -> bool {
    [SUCCESSFUL, FAILED, ERROR].contains(&&*state.status)
}

/// Whether it has pods that are not about to go.
pub fn is_serving(state: &TemplateStatus) -> bool {
    !has_ended(state) && state.available_replicas > 0
}

/// Those of its Service: one for each port of its containers.
pub fn ports(template: &TemplateSpec) -> Vec<Value> {
    let pod = template.template.to_value();
    let declared: Vec<_> = items(&pod["spec"]["containers"]).flat_map(|container| items(&container["ports"])).collect();
    let port = |(position, port): (usize, &&Value)| {
        let (number, protocol) = (&port["containerPort"], port["protocol"].as_str().unwrap_or("TCP"));
        // A Service with several ports needs a name for each.
        let unnamed = if declared.len() > 1 { format!("port-{position}") } else { String::new() };
        json!({"name": port["name"].as_str().unwrap_or(&unnamed), "port": number, "targetPort": number, "protocol": protocol})
    };
    declared.iter().enumerate().map(port).collect()
}

/// Returns whether every template is running.
pub fn reconcile(draft: &mut Draft, is_over: bool) -> bool {
    let (family, experiment, spec) = (&draft.observed.family, draft.experiment, draft.spec);
    let mut states = Vec::new();
    for template in &spec.templates {
        let name = experiment.replica_set_name(template);
        let set = family.replica_sets.iter().map(|set| &**set).find(|set| set.name() == name);
        let service = experiment.service_name(template).and_then(|name| family.references.service(&name));
        let stored = experiment.status.template_statuses.iter().find(|state| state.name == template.name);
        let stored =
            stored.cloned().unwrap_or(TemplateStatus { name: template.name.clone(), ..TemplateStatus::default() });
        states.push(Part { template, set, service }.reconcile(draft, &stored, is_over));
    }
    // A template that has been taken out of the spec.
    for set in family
        .replica_sets
        .iter()
        .filter(|set| spec.templates.iter().all(|it| experiment.replica_set_name(it) != set.name()))
    {
        wind_down(draft, set);
    }
    draft.status.template_statuses = states;
    draft.status.template_statuses.iter().all(|state| state.status == RUNNING)
}

impl Part<'_> {
    fn reconcile(&self, draft: &mut Draft, stored: &TemplateStatus, is_over: bool) -> TemplateStatus {
        let mut state = stored.clone();
        let [pods, ready, available] = self.set.map_or([0; 3], |set| [set.pods, set.ready, set.available]);
        (state.replicas, state.updated_replicas, state.ready_replicas, state.available_replicas) =
            (pods, pods, ready, available);
        let has_moved = state != *stored;
        if has_ended(stored) {
            self.clean_up(draft, &mut state);
        } else if is_over {
            (state.status, state.message) = (SUCCESSFUL.into(), String::new());
        } else {
            let (status, message) = self.bring_up(draft, &mut state);
            (state.status, state.message) = (status.into(), message);
        }
        if state.status != stored.status || has_moved {
            state.last_transition_time = Some(Time::new(draft.now));
        }
        // Stored times are cut to whole seconds; one more keeps the deadline from coming early.
        let patience = i64::from(draft.spec.progress_deadline_seconds.unwrap_or(600)) + 1;
        let since = state.last_transition_time.map_or(draft.experiment.meta.created, |time| time.0);
        if state.status == PROGRESSING && draft.has_reached(seconds_after(since, patience)) {
            let cause = if state.message.is_empty() { String::new() } else { format!(": {}", state.message) };
            state.message = format!("Template '{}' exceeded its progressDeadlineSeconds{cause}", state.name);
            (state.status, state.last_transition_time) = (FAILED.into(), Some(Time::new(draft.now)));
        }
        match &*state.status {
            FAILED => draft.suffer(AnalysisPhase::Failed, &state.message),
            ERROR => draft.suffer(AnalysisPhase::Error, &state.message),
            _ => {}
        }
        let subject = format!("Template '{}'", state.name);
        draft.events.extend(transition("Template", &subject, [&stored.status, &state.status], &state.message));
        state
    }

    /// Returns its status and message.
    fn bring_up(&self, draft: &mut Draft, state: &mut TemplateStatus) -> (&'static str, String) {
        let refused = |refusal: &Refusal, stored: &str| match refusal.may_be_lifted() {
            true => (PROGRESSING, told_once(refusal, stored)),
            false => (ERROR, refusal.to_string()),
        };
        let after_write = |result: Result<(), &Refusal>, stored: &str| {
            result.map_or_else(|refusal| refused(refusal, stored), |()| (PROGRESSING, String::new()))
        };
        let wanted = self.template.replicas.unwrap_or(1);
        let Some(set) = self.set else {
            return after_write(self.create_set(draft, wanted), &state.message);
        };
        // A ReplicaSet's selector is immutable, so a corrected template needs a new one. The delete triggers a reconcile.
        if draft.experiment.status.available_at.is_none() && self.is_outdated(set) {
            return after_write(draft.write(Write::delete(&set.meta)), &state.message);
        }
        state.pod_template_hash = set.hash.to_string();
        if let Err(refusal) = resize(draft, set, wanted, None) {
            return refused(refusal, &state.message);
        }
        match (self.service, draft.experiment.service_name(self.template)) {
            (Some(service), _) if service.meta.is_child_of(&draft.experiment.meta) => {
                if service.selector.get(LABEL_POD_TEMPLATE_HASH).is_some_and(|hash| *hash != *set.hash) {
                    state.service_name.clear();
                    return after_write(draft.write(Write::delete(&service.meta)), &state.message);
                }
                state.service_name = service.name().into()
            }
            // It may be an earlier Experiment's, whose delay has yet to end.
            (Some(service), _) => {
                return (
                    PROGRESSING,
                    format!("Service {:?} is not this Experiment's; delete it, or choose another name", service.name()),
                );
            }
            (None, Some(name)) if !ports(self.template).is_empty() => {
                state.service_name.clear();
                return after_write(self.create_service(draft, &name, set), &state.message);
            }
            (None, _) => {}
        }
        (if set.size == wanted && set.available == wanted { RUNNING } else { PROGRESSING }, String::new())
    }

    fn metadata(&self, draft: &Draft, hash: &str) -> Value {
        let mut labels = self.template.template.labels();
        labels.insert(LABEL_POD_TEMPLATE_HASH.into(), hash.into());
        let annotations = json!({ANNOTATION_EXPERIMENT_NAME: draft.experiment.name(), ANNOTATION_EXPERIMENT_TEMPLATE_NAME: self.template.name});
        json!({"labels": labels, "annotations": annotations})
    }

    /// The hash alone would not do, as Argo Rollouts may have computed another; nor the template, which webhooks change.
    fn is_outdated(&self, set: &ReplicaSet) -> bool {
        !set.has_template(&self.template.template) && *set.hash != self.compute_hash()
    }

    fn compute_hash(&self) -> String {
        let mut template = self.template.template.to_value();
        json_patch::merge(&mut template, &json!({"metadata": {"labels": {LABEL_POD_TEMPLATE_HASH: null}}}));
        // Validation has read the template.
        hash::pod_template_hash(&template.into(), None).unwrap_or_default()
    }

    fn create_set<'a>(&self, draft: &mut Draft<'a>, size: i32) -> Result<(), &'a Refusal> {
        let (mut template, hash) = (self.template.template.to_value(), self.compute_hash());
        let metadata = self.metadata(draft, &hash);
        template["metadata"]["labels"] = metadata["labels"].clone();
        let mut selector = self.template.selector.clone();
        selector.match_labels.insert(LABEL_POD_TEMPLATE_HASH.into(), hash);
        let spec = json!({"replicas": size, "minReadySeconds": self.template.min_ready_seconds, "selector": selector, "template": template});
        let owner = &draft.experiment.meta;
        let key = owner.key.neighbour(Kind::ReplicaSet, &draft.experiment.replica_set_name(self.template));
        let event = scaled(key.name(), 0, size);
        draft.write(Write::create_child(owner, key, json!({"metadata": metadata, "spec": spec})).with_events(event))
    }

    fn create_service<'a>(&self, draft: &mut Draft<'a>, name: &str, set: &ReplicaSet) -> Result<(), &'a Refusal> {
        let mut metadata = self.metadata(draft, &set.hash);
        let spec = json!({"selector": metadata["labels"].take(), "ports": ports(self.template)});
        let owner = &draft.experiment.meta;
        draft.write(Write::create_child(
            owner,
            owner.key.neighbour(Kind::Service, name),
            json!({"metadata": metadata, "spec": spec}),
        ))
    }

    /// A refused write here changes no verdict, and is tried again.
    fn clean_up(&self, draft: &mut Draft, state: &mut TemplateStatus) {
        let service = self.service.filter(|service| service.meta.is_child_of(&draft.experiment.meta));
        if service
            .is_some_and(|service| draft.observed.family.routed_services.iter().any(|name| name == service.name()))
        {
            // The delay is for the proxies, so it starts anew.
            let _ = self.set.map(|set| resize(draft, set, set.size, None));
            return;
        }
        self.set.into_iter().for_each(|set| wind_down(draft, set));
        let is_empty = self.set.is_none_or(|set| set.size == 0 && set.available == 0);
        if is_empty && service.is_none_or(|service| draft.write(Write::delete(&service.meta)).is_ok()) {
            state.service_name.clear();
        }
    }
}

fn wind_down(draft: &mut Draft, set: &ReplicaSet) {
    let delay = draft.spec.scale_down_delay_seconds.unwrap_or(30);
    let deadline = set.scale_down_deadline.unwrap_or(Time::new(seconds_after(draft.now, delay.into())));
    if set.size > 0 {
        let (size, deadline) = if draft.has_reached(deadline.0) { (0, None) } else { (set.size, Some(deadline)) };
        let _ = resize(draft, set, size, deadline);
    }
}

fn resize<'a>(draft: &mut Draft<'a>, set: &ReplicaSet, size: i32, deadline: Option<Time>) -> Result<(), &'a Refusal> {
    if (size, deadline) == (set.size, set.scale_down_deadline) {
        return Ok(());
    }
    let patch =
        json!({"metadata": {"annotations": {ANNOTATION_SCALE_DOWN_DEADLINE: deadline}}, "spec": {"replicas": size}});
    draft.write(Write::merge(&set.meta, Purpose::Scale, patch).with_events(scaled(set.name(), set.size, size)))
}

fn scaled(name: &str, from: i32, to: i32) -> Option<Event> {
    let direction = if to > from { "up" } else { "down" };
    (from != to).then(|| {
        Event::normal("ScalingReplicaSet", format!("Scaled {direction} ReplicaSet {name} from {from} to {to}"))
    })
}
