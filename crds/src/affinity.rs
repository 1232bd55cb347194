//! The term that `antiAffinity` adds to a pod template, which is no part of what the template means.

use serde_json::{Value, json};

use crate::AntiAffinity;
use crate::names::LABEL_POD_TEMPLATE_HASH;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const BY_NODE: &str = "kubernetes.io/hostname";

/// A term that was found in a template.
#[derive(Clone, Debug, PartialEq)]
pub struct Injected {
    /// The version that it keeps away from.
    pub hash: String,
    /// A JSON pointer to that, within the template.
    pub pointer: String,
}

/// `template` must have passed validation.
pub fn inject(template: &mut Value, rule: &AntiAffinity, namespace: &str, stable_hash: &str) {
    let test = json!({"key": LABEL_POD_TEMPLATE_HASH, "operator": "In", "values": [stable_hash]});
    let term =
        json!({"labelSelector": {"matchExpressions": [test]}, "namespaces": [namespace], "topologyKey": BY_NODE});
    let (list, entry) = match &rule.preferred_during_scheduling_ignored_during_execution {
        Some(preferred) => (PREFERRED, json!({"weight": preferred.weight, "podAffinityTerm": term})),
        None => (REQUIRED, term),
    };
    let terms = &mut template["spec"]["affinity"]["podAntiAffinity"][list];
    *terms = terms.as_array().into_iter().flatten().cloned().chain([entry]).collect();
}

/// A quick test of a template's text, which spares nearly all of them being parsed.
pub fn may_be_injected(template: &str) -> bool {
    template.contains("podAntiAffinity") && template.contains(LABEL_POD_TEMPLATE_HASH)
}

/// Takes the term out, with whatever that leaves empty.
pub fn remove(template: &mut Value) -> Option<Injected> {
    let (list, position, injected) =
        [(REQUIRED, ""), (PREFERRED, "/podAffinityTerm")].into_iter().find_map(|(list, within)| {
            let terms = format!("/spec/affinity/podAntiAffinity/{list}");
            let mut entries = template.pointer(&terms)?.as_array()?.iter().enumerate();
            let (position, hash) = entries.find_map(|(at, entry)| Some((at, avoided(entry.pointer(within)?)?)))?;
            let pointer = format!("{terms}/{position}{within}/labelSelector/matchExpressions/0/values/0");
            Some((list, position, Injected { hash: hash.into(), pointer }))
        })?;
    template["spec"]["affinity"]["podAntiAffinity"][list].as_array_mut()?.remove(position);
    for (parent, field) in
        [("/spec/affinity/podAntiAffinity", list), ("/spec/affinity", "podAntiAffinity"), ("/spec", "affinity")]
    {
        let fields = template.pointer_mut(parent)?.as_object_mut()?;
        fields.retain(|name, value| name != field || (*value != json!([]) && *value != json!({})));
    }
    Some(injected)
}

fn avoided(term: &Value) -> Option<&str> {
    let [test] = term["labelSelector"]["matchExpressions"].as_array()?.as_slice() else { return None };
    let [hash] = test["values"].as_array()?.as_slice() else { return None };
    let is_ours = test["key"] == LABEL_POD_TEMPLATE_HASH && test["operator"] == "In" && term["topologyKey"] == BY_NODE;
    hash.as_str().filter(|_| is_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_undoes_injecting_and_keeps_the_users_own_terms() {
        let own = json!({"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": BY_NODE});
        let specs = [json!({}), json!({"affinity": {"nodeAffinity": {}, "podAntiAffinity": {REQUIRED: [own]}}})];
        for (spec, mode) in specs.iter().flat_map(|spec| [(spec, REQUIRED), (spec, PREFERRED)]) {
            let original = json!({"spec": spec});
            let mut template = original.clone();
            assert_eq!(remove(&mut template), None);
            inject(&mut template, &serde_json::from_value(json!({mode: {"weight": 7}})).unwrap(), "shop", "abc");
            assert!(may_be_injected(&template.to_string()));
            let injected = template.clone();
            let found = remove(&mut template).unwrap();
            assert_eq!((injected.pointer(&found.pointer).unwrap(), &*found.hash), (&json!("abc"), "abc"));
            assert_eq!(template, original);
        }
    }
}
