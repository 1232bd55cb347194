//! What the header and mirror routes of all routers have in common. Each is a copy of one of the Rollout's weighted
//! rules, restricted to the requests that a step matches.

use serde::Serialize;
use serin_crds::CanaryStrategy;
use xxhash_rust::xxh3::xxh3_64;

use super::ManagedRoute;

/// The API server stores no larger object.
const MAX_COPY_BYTES: usize = 1_500_000;
/// With the suffix and ALB's `conditions.`, a fallback name fits the 63 characters of an annotation's name.
const MAX_FALLBACK_PREFIX_BYTES: usize = 40;

/// Bounds the work for one router's managed routes, which is the product of steps, rules and their matches.
#[derive(Default)]
pub(super) struct CopyBudget {
    used_bytes: usize,
}

impl CopyBudget {
    pub fn charge_bytes(&mut self, byte_count: usize) -> Result<(), String> {
        self.used_bytes = self.used_bytes.saturating_add(byte_count);
        if self.used_bytes > MAX_COPY_BYTES {
            return Err(format!(
                "would need over {MAX_COPY_BYTES} bytes of header and mirror routes; use fewer steps, rules or matches"
            ));
        }
        Ok(())
    }

    /// Charges the size of `value` as JSON.
    pub fn charge(&mut self, value: &impl Serialize) -> Result<(), String> {
        self.charge_bytes(serde_json::to_vec(value).map_or(0, |json| json.len()))
    }
}

/// The name of a managed route whose own name is in use by another Rollout.
pub(super) fn build_fallback_name(route_name: &str, rollout_name: &str) -> String {
    let prefix = &route_name[..route_name.floor_char_boundary(MAX_FALLBACK_PREFIX_BYTES)];
    format!("{prefix}-{:08x}", xxh3_64(format!("{rollout_name}/{route_name}").as_bytes()) >> 32)
}

/// The route of every step that adds one. If a router can translate these, it can translate any order of this strategy.
pub fn list_step_routes(canary: &CanaryStrategy) -> Vec<ManagedRoute<'_>> {
    let mut routes = Vec::new();
    for step in &canary.steps {
        if let Some(route) = step.set_header_route.as_deref().filter(|route| !route.match_.is_empty()) {
            routes.push(ManagedRoute::Header(&route.name, &route.match_));
        }
        if let Some(route) = step.set_mirror_route.as_deref().filter(|route| !route.match_.is_empty()) {
            routes.push(ManagedRoute::Mirror(route));
        }
    }
    routes
}
