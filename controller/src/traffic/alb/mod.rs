//! AWS Load Balancer Controller: actions and conditions in the annotations of the user's Ingresses.

mod header_routes;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serin_crds::ALBTrafficRouting;

use self::header_routes::{HeaderRoutes, remove_annotations, remove_paths};
use super::document::Document;
use super::experiment_port::select_experiment_port;
use super::managed::CopyBudget;
use super::{Brief, Edit, Sides, items, one_or_many};
use crate::index::Route;
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Write;

const USUAL_PREFIX: &str = "alb.ingress.kubernetes.io";
/// By Rollout, the keys of the annotations that it has written.
const LEDGER: &str = "rollouts.argoproj.io/managed-alb-annotations";
const FORMER_LEDGER: &str = "rollouts.argoproj.io/managed-alb-actions";

/// The fields are in the order in which Argo Rollouts writes them, so that taking over changes no text.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct Action {
    r#type: String,
    #[serde(alias = "forwardConfig")]
    forward_config: Forward,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct Forward {
    #[serde(alias = "targetGroups")]
    target_groups: Vec<Group>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    target_group_stickiness_config: Option<Stickiness>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct Group {
    #[serde(alias = "serviceName")]
    service_name: String,
    #[serde(alias = "servicePort")]
    service_port: Value,
    #[serde(alias = "weight")]
    weight: i32,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Stickiness {
    enabled: bool,
    duration_seconds: i64,
}

impl Action {
    fn text(target_groups: Vec<Group>, target_group_stickiness_config: Option<Stickiness>) -> String {
        let forward_config = Forward { target_groups, target_group_stickiness_config };
        serde_json::to_string(&Self { r#type: "forward".into(), forward_config }).unwrap_or_default()
    }

    fn groups_in(ingress: &Document, key: &str) -> Vec<Group> {
        let action: Option<Self> = ingress.annotation(key).and_then(|text| serde_json::from_str(text).ok());
        action.unwrap_or_default().forward_config.target_groups
    }
}

pub fn keys(settings: &ALBTrafficRouting, rollout: &ObjectRef) -> Vec<ObjectRef> {
    one_or_many(&settings.ingress, &settings.ingresses).map(|name| rollout.neighbour(Kind::Ingress, name)).collect()
}

pub fn ledger(ingress: &Route) -> BTreeMap<String, Vec<String>> {
    ingress.annotations.get(LEDGER).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn translate(settings: &ALBTrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let mut budget = CopyBudget::default();
    keys(settings, &brief.rollout.key).iter().map(|key| edit(brief.open(key)?, settings, brief, &mut budget)).collect()
}

fn edit(
    mut ingress: Document,
    settings: &ALBTrafficRouting,
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<Edit, String> {
    let (order, Sides { canary, stable }) = (&brief.order, brief.order.services);
    let root = Some(settings.root_service.as_str()).filter(|root| !root.is_empty()).unwrap_or(stable);
    let paths = items(&ingress.value["spec"]["rules"]).flat_map(|rule| items(&rule["http"]["paths"]));
    if !paths.filter_map(get_action_name).any(|name| name == root) {
        return Err(ingress.problem(format!("must have a path to the Service {root:?}, on the port use-annotation")));
    }
    let prefix = Some(settings.annotation_prefix.as_str()).filter(|prefix| !prefix.is_empty()).unwrap_or(USUAL_PREFIX);
    let main_key = format!("{prefix}/actions.{root}");
    let groups = Action::groups_in(&ingress, &main_key);
    let weight_of = |name: &str| groups.iter().find(|it| it.service_name == name).map_or(0, |it| it.weight.into());
    let of_guests =
        groups.iter().filter(|it| ![canary, stable].contains(&&*it.service_name)).map(|it| i64::from(it.weight));
    let to_stable = order.without_guests(weight_of(canary), weight_of(stable), of_guests.sum());
    let share = order.share(weight_of(canary), to_stable, 0);
    ingress.shares.push(share);
    ingress.takes_managed_routes = true;

    let action = |weights: &[(&str, i32)]| {
        let group = |&(name, weight): &(&str, i32)| {
            let service_port = settings.service_port.into();
            let guest = order.guests.wanted.iter().find(|guest| guest.service == name);
            let guest_port = guest.and_then(|guest| select_experiment_port(guest, Some(service_port), brief));
            Group {
                service_name: name.into(),
                service_port: guest_port.unwrap_or(service_port).to_string().into(),
                weight,
            }
        };
        let sticky = settings.stickiness_config.as_ref().filter(|sticky| sticky.enabled);
        let sticky = sticky.map(|sticky| Stickiness { enabled: true, duration_seconds: sticky.duration_seconds });
        Action::text(weights.iter().map(group).collect(), sticky)
    };
    let mut written = vec![(main_key, action(&order.backends(share.after)))];
    let header_routes = HeaderRoutes { prefix, root, canary_action: action(&[(canary, 100)]) };
    written
        .extend(header_routes.replace_routes(&mut ingress, brief, budget).map_err(|detail| ingress.problem(detail))?);
    set_ledger(&mut ingress, brief.rollout.key.name(), written.iter().map(|(key, _)| key.clone()).collect());
    written.into_iter().for_each(|(key, value)| ingress.mark("annotations", &key, Some(value)));

    let message = format!("Updating Ingress `{}` to desiredWeight '{}'", ingress.name(), share.after);
    Ok(ingress.save(Event::normal("PatchingALBIngress", message)))
}

/// `None` for a path that names a port of a Service, and so bypasses the action of the same name.
fn get_action_name(path: &Value) -> Option<&str> {
    let service = &path["backend"]["service"];
    service["name"].as_str().filter(|_| service.get("port").is_none_or(|port| port["name"] == "use-annotation"))
}

fn set_ledger(ingress: &mut Document, rollout: &str, mut keys: Vec<String>) {
    let mut ledger = ingress.original.map(ledger).unwrap_or_default();
    // A key that an earlier spec led to is still ours to clean up.
    let mut kept = ledger.remove(rollout).unwrap_or_default();
    kept.retain(|key| !keys.is_empty() && (keys.contains(key) || ingress.annotation(key).is_some()));
    keys.retain(|key| !kept.contains(key));
    ledger.extend(Some([kept, keys].concat()).filter(|all| !all.is_empty()).map(|all| (rollout.into(), all)));
    ingress.mark("annotations", LEDGER, (!ledger.is_empty()).then(|| json!(ledger).to_string()));
    ingress.mark("annotations", FORMER_LEDGER, None);
}

/// Header routes go. An action sends everything to the Service that it is named after, if that is one of its own.
pub fn release(route: &Route, rollout: &str) -> Option<Write> {
    let (mut ingress, keys) = (Document::of(route), BTreeSet::from_iter(ledger(route).remove(rollout)?));
    let mut header_route_names = BTreeSet::new();
    for (key, (prefix, name)) in keys.iter().filter_map(|key| Some((key, key.split_once("/actions.")?))) {
        if keys.contains(&format!("{prefix}/conditions.{name}")) {
            remove_annotations(&mut ingress, prefix, name);
            header_route_names.insert(name.to_owned());
        } else if let Some(own) = Action::groups_in(&ingress, key).into_iter().find(|it| it.service_name == name) {
            ingress.mark("annotations", key, Some(Action::text(vec![Group { weight: 100, ..own }], None)));
        }
    }
    remove_paths(&mut ingress, &header_route_names);
    set_ledger(&mut ingress, rollout, Vec::new());
    ingress.save(None).write
}
