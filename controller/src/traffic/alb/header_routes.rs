//! Header routes: for each, an action with its conditions, and a copy of every path that leads to the root action.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use serin_crds::HeaderRoutingMatch;

use super::{Action, get_action_name, ledger};
use crate::traffic::document::Document;
use crate::traffic::managed::{CopyBudget, build_fallback_name};
use crate::traffic::{Brief, Sides, items_mut};

/// The kinds of annotation that are named after an action, as in `PREFIX/conditions.NAME`.
const ANNOTATION_KINDS: [&str; 3] = ["actions", "conditions", "transforms"];

pub(super) struct HeaderRoutes<'a> {
    pub prefix: &'a str,
    pub root: &'a str,
    /// The action that forwards every request to the canary.
    pub canary_action: String,
}

impl HeaderRoutes<'_> {
    /// Sets the paths, and removes the annotations of former header routes. Returns the annotations to write.
    pub fn replace_routes(
        &self,
        ingress: &mut Document,
        brief: &Brief,
        budget: &mut CopyBudget,
    ) -> Result<Vec<(String, String)>, String> {
        let rollout_name = brief.rollout.key.name();
        let foreign_names = self.find_foreign_names(ingress, brief);
        let root_conditions = ingress.annotation(&self.build_key("conditions", self.root)).unwrap_or_default();
        let root_conditions: Vec<Value> = serde_json::from_str(root_conditions).unwrap_or_default();
        let root_transforms = ingress.annotation(&self.build_key("transforms", self.root));

        let (mut action_names, mut annotations) = (Vec::new(), Vec::new());
        for (name, headers) in brief.order.header_routes() {
            budget.charge(&(&root_conditions, root_transforms, headers))?;
            let fallback_name = build_fallback_name(name, rollout_name);
            let has_fallback = ingress.annotation(&self.build_key("actions", &fallback_name)).is_some();
            let name = if has_fallback || foreign_names.contains(name) { fallback_name } else { name.to_owned() };
            let conditions: Value = root_conditions.iter().cloned().chain(build_conditions(headers)).collect();
            annotations.push((self.build_key("actions", &name), self.canary_action.clone()));
            annotations.push((self.build_key("conditions", &name), conditions.to_string()));
            if let Some(transforms) = root_transforms {
                annotations.push((self.build_key("transforms", &name), transforms.to_owned()));
            }
            action_names.push(name);
        }

        let own_names = brief.managed_names().filter(|name| !foreign_names.contains(name)).map(String::from);
        let fallback_names = brief.managed_names().map(|name| build_fallback_name(name, rollout_name));
        let own_names: BTreeSet<_> = own_names.chain(fallback_names).collect();
        for name in &own_names {
            ingress.had_managed_routes |= remove_annotations(ingress, self.prefix, name);
        }
        remove_paths(ingress, &own_names);
        self.insert_paths(ingress, &action_names, budget)?;
        Ok(annotations)
    }

    fn build_key(&self, kind: &str, action_name: &str) -> String {
        format!("{}/{kind}.{action_name}", self.prefix)
    }

    /// The names in `managedRoutes` whose action belongs to the user or to another Rollout.
    fn find_foreign_names<'a>(&self, ingress: &Document, brief: &Brief<'a>) -> BTreeSet<&'a str> {
        let (Sides { canary, stable }, rollout_name) = (brief.order.services, brief.rollout.key.name());
        let ledger = ingress.original.map(ledger).unwrap_or_default();
        let is_foreign = |name: &&str| {
            let key = self.build_key("actions", name);
            let owners = ledger.iter().filter(|(_, keys)| keys.contains(&key)).map(|(owner, _)| owner.as_str());
            let groups = Action::groups_in(ingress, &key);
            let has_own_service = groups.iter().any(|group| [canary, stable].contains(&group.service_name.as_str()));
            *name == self.root || (ingress.annotation(&key).is_some() && !has_own_service && !owners.eq([rollout_name]))
        };
        brief.managed_names().filter(is_foreign).collect()
    }

    /// The AWS controller sorts paths by type and length, and otherwise keeps their order. So a copy that directly
    /// precedes its source outranks it, and no path that the source does not outrank.
    fn insert_paths(
        &self,
        ingress: &mut Document,
        action_names: &[String],
        budget: &mut CopyBudget,
    ) -> Result<(), String> {
        for paths in list_path_arrays(ingress) {
            for source in std::mem::take(paths) {
                if get_action_name(&source) == Some(self.root) {
                    for name in action_names {
                        budget.charge(&source)?;
                        let mut copy = source.clone();
                        copy["backend"] = json!({"service": {"name": name, "port": {"name": "use-annotation"}}});
                        paths.push(copy);
                    }
                }
                paths.push(source);
            }
        }
        Ok(())
    }
}

fn list_path_arrays<'a>(ingress: &'a mut Document<'_>) -> impl Iterator<Item = &'a mut Vec<Value>> + use<'a> {
    items_mut(&mut ingress.value, "/spec/rules").filter_map(|rule| rule.pointer_mut("/http/paths")?.as_array_mut())
}

pub(super) fn remove_paths(ingress: &mut Document, action_names: &BTreeSet<String>) {
    for paths in list_path_arrays(ingress) {
        paths.retain(|path| get_action_name(path).is_none_or(|name| !action_names.contains(name)));
    }
}

/// Returns whether the action had any.
pub(super) fn remove_annotations(ingress: &mut Document, prefix: &str, action_name: &str) -> bool {
    let mut had_annotation = false;
    for kind in ANNOTATION_KINDS {
        let key = format!("{prefix}/{kind}.{action_name}");
        had_annotation |= ingress.annotation(&key).is_some();
        ingress.mark("annotations", &key, None);
    }
    had_annotation
}

/// One condition for each header name, in the step's order. Its values are alternatives.
fn build_conditions(headers: &[HeaderRoutingMatch]) -> Vec<Value> {
    let mut values_by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for header in headers {
        values_by_name.entry(&header.header_name).or_default().push(&header.header_value.exact);
    }
    let mut conditions = Vec::new();
    for HeaderRoutingMatch { header_name, .. } in headers {
        if let Some(values) = values_by_name.remove(header_name.as_str()) {
            let config = json!({"httpHeaderName": header_name, "values": values});
            conditions.push(json!({"field": "http-header", "httpHeaderConfig": config}));
        }
    }
    conditions
}
