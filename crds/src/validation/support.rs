//! The features that the API accepts but this version does not run.

use crate::error::shorten;
use crate::{CanaryStep, FieldError, RolloutSpec, RolloutTrafficRouting, gateway};

/// A field's name, whether it is in use, and what to do instead.
type Feature<T> = (&'static str, fn(&T) -> bool, &'static str);

const STEP: &[Feature<CanaryStep>] =
    &[("plugin", |step| step.plugin.is_some(), "it hosts no Go plugins, so remove the step")];

const ROUTER: &[Feature<RolloutTrafficRouting>] = &[
    ("ambassador", |routing| routing.ambassador.is_some(), "route through Gateway API"),
    ("appMesh", |routing| routing.app_mesh.is_some(), "AWS has shut App Mesh down, so use another router"),
];

/// The first feature in a spec that this version does not run.
pub fn unsupported(spec: &RolloutSpec) -> Option<FieldError> {
    let in_steps = || {
        let mut steps = spec.steps().iter().enumerate();
        steps.find_map(|(index, step)| Some(first_used(STEP, step)?.under(format_args!("steps[{index}]"))))
    };
    let in_routing = || {
        let routing = spec.canary()?.traffic_routing.as_deref()?;
        let plugin = routing.plugins.keys().find(|name| *name != gateway::PLUGIN);
        let plugin = plugin
            .map(|name| refusal(&format!("plugins[{}]", shorten(name).escape_debug()), "only Gateway API is built in"));
        Some(first_used(ROUTER, routing).or(plugin)?.under("trafficRouting"))
    };
    Some(in_routing().or_else(in_steps)?.under("spec.strategy.canary"))
}

fn first_used<T>(features: &[Feature<T>], part: &T) -> Option<FieldError> {
    let (name, _, remedy) = features.iter().find(|(_, is_used, _)| is_used(part))?;
    Some(refusal(name, remedy))
}

fn refusal(field: &str, remedy: &str) -> FieldError {
    FieldError::forbidden(field, format_args!("not supported by this version of Serin; {remedy}"))
}
