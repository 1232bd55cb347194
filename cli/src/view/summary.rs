//! The lines above the tree.

use std::collections::{BTreeMap, BTreeSet};

use super::replica_set::{ReplicaSetView, Role, available_canary_pods};
use super::rollout::RolloutView;
use crate::output::{Text, marks};

pub fn rows(rollout: &RolloutView, sets: &[ReplicaSetView]) -> Vec<Vec<Text>> {
    let mut rows = Vec::new();
    let mut add = |label: &str, value: Text| rows.push(vec![label.into(), value]);
    let health = rollout.health();
    add("Name:", rollout.object.name().into());
    add("Namespace:", rollout.object.namespace().into());
    add("Status:", marks::phase(&health.phase));
    if !health.message.is_empty() {
        add("Message:", health.message.into());
    }
    if let Some(draining) = rollout.condition("Draining") {
        add("Draining:", draining.message.as_str().into());
    }
    add("Strategy:", rollout.strategy().unwrap_or_default().into());

    if let (Some(set), Some(actual)) = (rollout.set_weight(), rollout.actual_weight(available_canary_pods(sets))) {
        add("  Step:", rollout.step().unwrap_or_default().into());
        add("  SetWeight:", set.to_string().into());
        add("  ActualWeight:", actual.to_string().into());
    }
    rows.extend(image_rows(sets));
    let mut add = |label: &str, value: Text| rows.push(vec![label.into(), value]);
    add("Replicas:", Text::default());
    add("  Desired:", rollout.desired_replicas().map_or("-".into(), |count| count.to_string().into()));
    let status = &rollout.status;
    for (label, count) in [
        ("  Current:", status.replicas),
        ("  Updated:", status.updated_replicas),
        ("  Ready:", status.ready_replicas),
        ("  Available:", status.available_replicas),
    ] {
        add(label, count.to_string().into());
    }
    rows
}

pub fn image_rows(sets: &[ReplicaSetView]) -> Vec<Vec<Text>> {
    images(sets).enumerate().map(|(index, image)| vec![if index == 0 { "Images:" } else { "" }.into(), image]).collect()
}

/// Each image that has pods, with the roles of the ReplicaSets that run it.
fn images<'a>(sets: &'a [ReplicaSetView]) -> impl Iterator<Item = Text> + 'a {
    let mut images = BTreeMap::<&str, BTreeSet<Role>>::new();
    for set in sets.iter().filter(|set| set.pods() > 0) {
        set.images().for_each(|image| images.entry(image).or_default().extend(&set.roles));
    }
    images.into_iter().map(|(image, roles)| match roles.is_empty() {
        true => image.into(),
        false => Text::from(image).then(" (").then(Text::join(roles.into_iter().map(Role::label), ", ")).then(")"),
    })
}
