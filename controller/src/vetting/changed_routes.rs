//! Reports the steps whose routes differ from those of Argo Rollouts or an earlier version of Serin.

use serin_crds::{FieldError, RolloutSpec};

pub(super) fn find_changed_route(spec: &RolloutSpec) -> Option<FieldError> {
    let routing = spec.canary()?.traffic_routing.as_ref()?;
    if routing.istio.is_none() && routing.alb.is_none() && routing.apisix.is_none() {
        return None;
    }
    let index =
        spec.steps().iter().position(|step| step.set_header_route.is_some() || step.set_mirror_route.is_some())?;
    let message = "header and mirror routes match only requests that this Rollout's weighted rules match, and have those \
                   rules' other settings";
    Some(FieldError::new(format!("spec.strategy.canary.steps[{index}]"), message))
}
