//! What the steps ask for now, whatever the pods can do.

use serin_crds::{CanaryStep, RolloutStatus, hash};

use super::ground::Ground;
use crate::traffic::ManagedRoute;

#[derive(Default)]
pub struct Aim<'a> {
    /// `None` leaves the weight where it is.
    pub weight: Option<i32>,
    /// The weight until the canary has all its pods: that of the steps already completed, if it is lower.
    pub weight_meanwhile: i32,
    pub canary_pods: i32,
    /// `setCanaryScale` has chosen the pods, and they carry whatever weight there is.
    pub is_scaled_by_hand: bool,
    /// The header and mirror routes stay as they are too.
    pub is_frozen: bool,
    pub managed: Vec<ManagedRoute<'a>>,
}

impl<'a> Aim<'a> {
    pub fn of(ground: &Ground<'a>, status: &RolloutStatus) -> Self {
        let Ground { canary, scale, .. } = ground;
        let Some(candidate) = ground.candidate else { return Self { weight: Some(0), ..Self::default() } };
        let whole = |weight: Option<i32>, weight_meanwhile| Self {
            weight,
            weight_meanwhile,
            canary_pods: scale.replicas,
            ..Self::default()
        };
        let index = usize::try_from(status.current_step_index.unwrap_or(0)).unwrap_or(0).min(canary.steps.len());
        let (completed, with_current) = (&canary.steps[..index], canary.steps.get(..=index));
        let last_weight = |steps: &[CanaryStep]| steps.iter().rev().find_map(|step| step.set_weight).unwrap_or(0);

        // A step that has moved its traffic stays in force while the update is held.
        let recorded = status.canary.weights.as_ref().map(|weights| &weights.canary);
        let step_weight = with_current.map_or(scale.total, last_weight);
        let has_moved = step_weight != last_weight(completed)
            && recorded.is_some_and(|it| it.weight == step_weight && it.pod_template_hash == *candidate.hash);
        // An invalid spec resets nothing, so the index may be into steps that are gone.
        let has_other_steps =
            !ground.view.can_advance() && !hash::is_step_hash(&status.current_step_hash, &canary.steps);
        let reached = match with_current {
            _ if ground.is_held && (status.promote_full || canary.steps.is_empty() || has_other_steps) => {
                return Self { canary_pods: candidate.size.min(scale.replicas), is_frozen: true, ..whole(None, 0) };
            }
            _ if ground.is_held && !has_moved => completed,
            _ if status.promote_full => return whole(canary.dynamic_stable_scale.then_some(scale.total), scale.total),
            _ if canary.steps.is_empty() => return whole(Some(0), 0),
            Some(steps) => steps,
            None => {
                let managed = managed_routes(ground, completed);
                return Self { managed, ..whole(Some(scale.total), last_weight(completed)) };
            }
        };

        let weight = last_weight(reached);
        let by_hand = reached.iter().rev().find_map(|step| step.set_canary_scale.as_deref());
        let by_hand = by_hand.filter(|it| !it.match_traffic_weight).and_then(|it| match (it.replicas, it.weight) {
            (Some(pods), _) if !canary.dynamic_stable_scale => Some(pods),
            (pods, weight) => pods.or(weight.map(|weight| scale.pods(weight))).map(|pods| scale.at_least_fewest(pods)),
        });
        let canary_pods = by_hand.unwrap_or(scale.at_least_fewest(scale.pods(weight)));
        if canary_pods == 0 && scale.replicas > 0 {
            return Self { weight: Some(0), ..Self::default() };
        }
        Self {
            weight: Some(weight),
            weight_meanwhile: weight.min(last_weight(completed)),
            canary_pods,
            is_scaled_by_hand: by_hand.is_some(),
            is_frozen: false,
            managed: managed_routes(ground, reached),
        }
    }
}

/// For each name, its latest step counts, and one with no `match` removes it.
fn managed_routes<'a>(ground: &Ground<'a>, steps: &'a [CanaryStep]) -> Vec<ManagedRoute<'a>> {
    let latest = |name: &str| {
        steps.iter().rev().find_map(|step| {
            let header = step.set_header_route.as_deref().filter(|route| route.name == name);
            let mirror = step.set_mirror_route.as_deref().filter(|route| route.name == name);
            let header = header.map(|it| (!it.match_.is_empty()).then_some(ManagedRoute::Header(&it.name, &it.match_)));
            header.or(mirror.map(|it| (!it.match_.is_empty()).then_some(ManagedRoute::Mirror(it))))
        })
    };
    let names = ground.canary.traffic_routing.iter().flat_map(|routing| &routing.managed_routes);
    names.filter_map(|route| latest(&route.name).flatten()).collect()
}
