//! Edits of the strategy and its routers, which users also make in mid-update.

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::app::{App, Image, SERVICES, key, rollout_key};
use crate::objects::{Objects, items};
use crate::routing::{GATEWAY_PLUGIN, Router, SECOND_ROUTE};
use crate::user::{Edit, Order};

/// The edits for one of the orders that change `spec.strategy`. None if it does not apply to the current strategy.
pub fn list_edits(order: &Order, app: &App, objects: &Objects) -> Vec<Edit> {
    let (Some(rollout), Some(_)) = (objects.rollout(), app.routing) else { return Vec::new() };
    let current = &rollout["spec"]["strategy"];
    let Some((mut strategy, routes)) = edit_strategy(order, app, current.clone()) else { return Vec::new() };
    remove_unsupported_steps(&mut strategy);
    let missing_routes = routes.into_iter().filter(|(key, _)| objects.get(key).is_none());
    let patch = json!({"spec": {"strategy": create_merge_patch(current, &strategy)}});
    let edit = (strategy != *current).then(|| Edit::Merge(rollout_key(), patch));
    missing_routes.map(|(key, route)| Edit::Create(key, route)).chain(edit).collect()
}

/// Returns the new strategy, and the routes that it needs.
fn edit_strategy(order: &Order, app: &App, mut strategy: Value) -> Option<(Value, Vec<(ObjectRef, Value)>)> {
    if *order == Order::RestoreStrategy {
        return Some((app.rollout(Image::V1).1["spec"]["strategy"].take(), Vec::new()));
    }
    let routing = &strategy["canary"]["trafficRouting"];
    let is_routed = routing.is_object();
    let router = match (routing["nginx"].is_object(), routing["plugins"].is_object()) {
        (true, _) => Some(Router::Nginx),
        (_, true) => Some(Router::Gateway),
        _ => None,
    };
    let name_routes = |router: Router, names: &[&str]| match router {
        Router::Nginx => json!({"plugins": null, "nginx": {"stableIngress": null, "stableIngresses": names}}),
        _ => {
            let routes: Value = names.iter().map(|name| json!({"name": name, "useHeaderRoutes": true})).collect();
            json!({"nginx": null, "plugins": {GATEWAY_PLUGIN: {"httpRoute": null, "httpRoutes": routes}}})
        }
    };
    let mut routes = Vec::new();
    let canary_patch = match order {
        Order::EditSteps(steps) if strategy["canary"].is_object() => json!({"steps": crate::app::steps(steps)}),
        Order::RemoveRouting if is_routed => {
            json!({"trafficRouting": null, "dynamicStableScale": null, "scaleDownDelaySeconds": null})
        }
        Order::AddUnsupportedRouter if is_routed => json!({"trafficRouting": {"ambassador": {"mappings": ["web"]}}}),
        Order::SwitchRouter => {
            let other = if router? == Router::Nginx { Router::Gateway } else { Router::Nginx };
            routes = other.objects();
            json!({"trafficRouting": name_routes(other, &["web"])})
        }
        Order::AddSecondRoute => {
            let (first_key, mut route) = router?.objects().pop()?;
            route["metadata"]["name"] = SECOND_ROUTE.into();
            routes.push((key(first_key.kind, SECOND_ROUTE), route));
            json!({"trafficRouting": name_routes(router?, &["web", SECOND_ROUTE])})
        }
        Order::RemoveSecondRoute => json!({"trafficRouting": name_routes(router?, &["web"])}),
        Order::SwitchToBlueGreen if router.is_some() => {
            let [active, preview] = SERVICES;
            let blue_green = json!({"activeService": active, "previewService": preview, "autoPromotionEnabled": false});
            return Some((json!({"blueGreen": blue_green}), routes));
        }
        _ => return None,
    };
    json_patch::merge(&mut strategy["canary"], &canary_patch);
    Some((strategy, routes))
}

pub fn delete_second_route(objects: &Objects) -> Vec<Edit> {
    let keys = [Kind::HttpRoute, Kind::Ingress].map(|kind| key(kind, SECOND_ROUTE));
    keys.into_iter().filter(|key| objects.get(key).is_some()).map(Edit::Delete).collect()
}

fn remove_unsupported_steps(strategy: &mut Value) {
    let routing = &strategy["canary"]["trafficRouting"];
    let (is_routed, is_nginx) = (routing.is_object(), routing["nginx"].is_object());
    let is_supported = |step: &&Value| {
        let needs_own_route =
            step["setHeaderRoute"].is_object() || step["experiment"]["templates"][0]["weight"].is_i64();
        (is_routed || step["setCanaryScale"].is_null()) && (!needs_own_route || (is_routed && !is_nginx))
    };
    if let Some(steps) = strategy.pointer_mut("/canary/steps") {
        *steps = items(steps).iter().filter(is_supported).cloned().collect();
    }
}

fn create_merge_patch(before: &Value, after: &Value) -> Value {
    let (Value::Object(old_fields), Value::Object(new_fields)) = (before, after) else { return after.clone() };
    let keys = old_fields.keys().chain(new_fields.keys());
    Value::Object(keys.map(|key| (key.clone(), create_merge_patch(&before[key], &after[key]))).collect())
}
