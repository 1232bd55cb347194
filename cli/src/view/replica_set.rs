//! A ReplicaSet's state and its part in the Rollout.

use console::Color;
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::{ReplicaSetSpec, ReplicaSetStatus};
use k8s_openapi::api::core::v1::{Container, PodSpec};
use serin_crds::names;

use super::rollout::RolloutView;
use crate::api::Object;
use crate::output::{Text, age};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Canary,
    Stable,
    Active,
    Preview,
}

impl Role {
    fn word_and_color(self) -> (&'static str, Color) {
        match self {
            Self::Canary => ("canary", Color::Yellow),
            Self::Stable => ("stable", Color::Green),
            Self::Active => ("active", Color::Green),
            Self::Preview => ("preview", Color::Blue),
        }
    }

    pub fn name(self) -> &'static str {
        self.word_and_color().0
    }

    pub fn label(self) -> Text {
        let (word, color) = self.word_and_color();
        Text::colored(word, Some(color))
    }
}

pub struct ReplicaSetView<'a> {
    pub object: &'a Object,
    pub roles: Vec<Role>,
    spec: ReplicaSetSpec,
    status: ReplicaSetStatus,
}

impl<'a> ReplicaSetView<'a> {
    pub fn new(object: &'a Object, rollout: &RolloutView) -> Self {
        let has_hash = |hash: &str| object.label(names::LABEL_POD_TEMPLATE_HASH) == Some(hash);
        let status = &rollout.status;
        let stable = has_hash(&status.stable_rs);
        let active = has_hash(&status.blue_green.active_selector);
        let roles = [
            (Role::Canary, rollout.spec.canary().is_some() && has_hash(&status.current_pod_hash) && !stable),
            (Role::Stable, stable),
            (Role::Active, active),
            (Role::Preview, has_hash(&status.blue_green.preview_selector) && !active),
        ];
        let roles = roles.into_iter().filter_map(|(role, held)| held.then_some(role)).collect();
        Self { roles, ..Self::without_roles(object) }
    }

    pub fn without_roles(object: &'a Object) -> Self {
        let (spec, status) = (object.spec().unwrap_or_default(), object.status().unwrap_or_default());
        Self { object, roles: Vec::new(), spec, status }
    }

    pub fn hash(&self) -> &'a str {
        self.object.label(names::LABEL_POD_TEMPLATE_HASH).unwrap_or_default()
    }

    pub fn desired(&self) -> i32 {
        self.spec.replicas.unwrap_or(1)
    }

    pub fn available(&self) -> i32 {
        self.status.available_replicas.unwrap_or(0)
    }

    pub fn pods(&self) -> i32 {
        self.status.replicas
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        self.list_images(|pod| &pod.containers)
    }

    pub fn init_images(&self) -> impl Iterator<Item = &str> {
        self.list_images(|pod| pod.init_containers.as_deref().unwrap_or_default())
    }

    fn list_images(&self, get_containers: fn(&PodSpec) -> &[Container]) -> impl Iterator<Item = &str> {
        let pod = self.spec.template.as_ref().and_then(|template| template.spec.as_ref());
        pod.into_iter().flat_map(get_containers).filter_map(|container| container.image.as_deref())
    }

    /// Why pods cannot be created, such as an exhausted quota.
    pub fn failure(&self) -> Option<&str> {
        let mut conditions = self.status.conditions.iter().flatten();
        let failure =
            conditions.find(|c| c.type_ == names::CONDITION_REPLICA_FAILURE && c.status == names::STATUS_TRUE)?;
        Some(failure.message.as_deref().unwrap_or_default())
    }

    pub fn phase(&self) -> &'static str {
        let wanted = self.desired();
        if self.failure().is_some() {
            names::PHASE_DEGRADED
        } else if self.status.observed_generation < self.object.metadata.generation || self.available() < wanted {
            names::PHASE_PROGRESSING
        } else if wanted == 0 {
            "ScaledDown"
        } else {
            names::PHASE_HEALTHY
        }
    }

    pub fn name(&self) -> Text {
        Text::colored(self.object.name(), self.roles.first().map(|role| role.word_and_color().1))
    }

    pub fn info(&self, now: Timestamp) -> Text {
        let deadline = self.object.annotation(names::ANNOTATION_SCALE_DOWN_DEADLINE);
        let delay = deadline.and_then(|text| text.parse::<Timestamp>().ok()).map(|deadline| {
            let left = deadline.duration_since(now);
            format!("delay:{}", if left.is_positive() { age(left) } else { "passed".into() }).into()
        });
        Text::join(self.roles.iter().map(|role| role.label()).chain(delay), ",")
    }
}

pub fn available_canary_pods(sets: &[ReplicaSetView]) -> i32 {
    sets.iter().find(|set| set.roles.contains(&Role::Canary)).map_or(0, ReplicaSetView::available)
}
