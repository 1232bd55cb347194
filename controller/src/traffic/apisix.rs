//! Apache APISIX: the weights in an ApisixRoute, and for each header route another ApisixRoute with copies of our rules.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};
use serin_crds::{ApisixTrafficRouting, CanaryStrategy, HeaderRoutingMatch};

use super::brief::managed_names;
use super::document::{Document, Weights, both_services, named_in, weigh};
use super::managed::{CopyBudget, build_fallback_name};
use super::matcher::{Matcher, build_prefix_regex};
use super::{Brief, Edit, items, items_mut};
use crate::runtime::object::{Kind, ObjectRef};

const DEFAULT_WEIGHT: i64 = 100;

pub fn keys(settings: &ApisixTrafficRouting, rollout: &ObjectRef, canary: &CanaryStrategy) -> Vec<ObjectRef> {
    let route_keys = settings.route.iter().map(|route| rollout.neighbour(Kind::ApisixRoute, &route.name));
    route_keys.chain(managed_names(canary).flat_map(|name| list_header_route_keys(name, rollout))).collect()
}

/// The key of a header route's object, and the key that it gets if another Rollout has an object with the first.
fn list_header_route_keys(route_name: &str, rollout: &ObjectRef) -> [ObjectRef; 2] {
    [route_name, &build_fallback_name(route_name, rollout.name())]
        .map(|name| rollout.neighbour(Kind::ApisixRoute, name))
}

pub fn translate(settings: &ApisixTrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let settings = settings.route.as_ref().ok_or("set route.name to the name of an ApisixRoute")?;
    let mut route = brief.open(&brief.rollout.key.neighbour(Kind::ApisixRoute, &settings.name))?;
    let rule_names = if settings.rules.is_empty() { std::slice::from_ref(&settings.name) } else { &settings.rules };
    let rule_names = rule_names.iter().map(String::as_str).collect();
    set_weights(&mut route, &rule_names, brief)?;
    route.takes_managed_routes = true;

    let mut budget = CopyBudget::default();
    let mut specs = Vec::new();
    for (name, headers) in brief.order.header_routes() {
        let spec = build_header_spec(&route.value["spec"], &rule_names, headers, brief, &mut budget);
        specs.push((name, spec.map_err(|detail| route.problem(detail))?));
    }
    let mut edits = vec![route.save(None)];
    for name in brief.managed_names() {
        let [primary_key, fallback_key] = list_header_route_keys(name, &brief.rollout.key);
        let has_fallback = brief.references.route(&fallback_key).is_some();
        let mut copy = match brief.own(&primary_key) {
            Ok(primary) if primary.original.is_some() || !has_fallback => primary,
            _ => brief.own(&fallback_key)?,
        };
        match specs.iter().find(|(route_name, _)| *route_name == name) {
            Some((_, spec)) => {
                (copy.value["spec"], copy.had_managed_routes) = (spec.clone(), copy.original.is_some());
                edits.push(copy.save(None));
            }
            None => edits.push(copy.delete()),
        }
    }
    Ok(edits)
}

fn set_weights(route: &mut Document, rule_names: &BTreeSet<&str>, brief: &Brief) -> Result<(), String> {
    let order = &brief.order;
    let mut missing_names = rule_names.clone();
    for rule in items_mut(&mut route.value, "/spec/http") {
        let Some(name) = rule["name"].as_str().and_then(|name| rule_names.get(name)) else { continue };
        let weights = Weights::relative(DEFAULT_WEIGHT);
        if let Some(share) = weigh(rule.get_mut("backends"), order, weights, named_in("serviceName", order)) {
            route.shares.push(share);
            missing_names.remove(name);
        }
    }
    match missing_names.first() {
        Some(name) => Err(route.problem(format!("must have an http rule {name:?} with {}", both_services(order)))),
        None => Ok(()),
    }
}

/// The spec of a header route's object. It has no rule of another application, which would compete with the original.
fn build_header_spec(
    source_spec: &Value,
    rule_names: &BTreeSet<&str>,
    headers: &[HeaderRoutingMatch],
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<Value, String> {
    let (sources, other_rules): (Vec<_>, Vec<_>) = items(&source_spec["http"])
        .partition(|rule| rule["name"].as_str().is_some_and(|name| rule_names.contains(name)));
    let mut rules = Vec::new();
    for source in sources {
        budget.charge(&(source, headers))?;
        let canary = items(&source["backends"]).find(|backend| backend["serviceName"] == brief.order.services.canary);
        if let Some(canary) = canary {
            let rule = build_header_rule(source, canary, headers);
            check_precedence(&rule, &other_rules, brief, budget)?;
            rules.push(rule);
        }
    }
    let fields = source_spec.as_object().into_iter().flatten().filter(|(key, _)| *key != "http" && *key != "stream");
    let mut spec: Value = fields.map(|(key, value)| (key, value.clone())).collect();
    budget.charge(&spec)?;
    spec["http"] = rules.into();
    Ok(spec)
}

fn build_header_rule(source: &Value, canary: &Value, headers: &[HeaderRoutingMatch]) -> Value {
    let build_expression = |header: &HeaderRoutingMatch| {
        let (operator, value) = match Matcher::from(&header.header_value) {
            Matcher::Exact(value) => ("Equal", value),
            Matcher::Prefix(prefix) => ("RegexMatch", build_prefix_regex(&prefix)),
            Matcher::Regex(regex) => ("RegexMatch", regex),
        };
        json!({"subject": {"scope": "Header", "name": header.header_name}, "op": operator, "value": value})
    };
    let mut conditions = source["match"].as_object().cloned().unwrap_or_default();
    let expressions = items(&source["match"]["exprs"]).cloned().chain(headers.iter().map(build_expression));
    conditions.insert("exprs".into(), expressions.collect());

    let mut fields = source.as_object().cloned().unwrap_or_default();
    // These share the traffic with `backends`.
    fields.remove("upstreams");
    let mut rule = Value::from(fields);
    rule["match"] = conditions.into();
    rule["priority"] = get_priority(source).saturating_add(1).into();
    rule["backends"] = json!([canary]);
    rule["backends"][0]["weight"] = DEFAULT_WEIGHT.into();
    rule
}

fn get_priority(rule: &Value) -> i64 {
    rule["priority"].as_i64().unwrap_or(0)
}

/// Priority decides between rules with the same path. One that outranks the source by 1 would tie with `header_rule`.
fn check_precedence(
    header_rule: &Value,
    other_rules: &[&Value],
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<(), String> {
    budget.charge_bytes(other_rules.len())?;
    for rule in other_rules.iter().filter(|rule| get_priority(rule) == get_priority(header_rule)) {
        budget.charge(&(&header_rule["match"], rule))?;
        let has_common_value = |field: &&str| {
            let [own_values, other_values] = [header_rule, rule]
                .map(|rule| items(&rule["match"][field]).filter_map(Value::as_str).collect::<HashSet<_>>());
            own_values.is_empty() || other_values.is_empty() || !own_values.is_disjoint(&other_values)
        };
        let is_own_rule = items(&rule["backends"]).any(|backend| backend["serviceName"] == brief.order.services.stable);
        if !is_own_rule && ["paths", "hosts", "methods"].iter().all(has_common_value) {
            return Err(format!(
                "has a rule for other backends, {}, that would tie with a header route at priority {}; raise its priority",
                rule["name"],
                get_priority(rule)
            ));
        }
    }
    Ok(())
}
