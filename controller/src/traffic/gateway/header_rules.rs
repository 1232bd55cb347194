//! The rules of header routes. A gateway ranks matches by path and method, then by the number of header matchers, then
//! by the number of query matchers, and then takes the first rule.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use serin_crds::HeaderRoutingMatch;

use super::Backends;
use crate::runtime::object::Kind;
use crate::traffic::managed::CopyBudget;
use crate::traffic::matcher::{Matcher, build_prefix_regex};
use crate::traffic::{Brief, items};

/// The rules of one route.
pub(super) struct Rules<'a> {
    pub kind: Kind,
    pub rules: &'a [Value],
    pub backends: &'a Backends<'a>,
    pub weighted_indexes: &'a BTreeSet<usize>,
    pub managed_indexes: &'a BTreeSet<usize>,
}

struct HeaderRule<'a> {
    route_name: &'a str,
    /// The index of the rule before which it has to be. `None` puts it last.
    next_index: Option<usize>,
    /// Without `name`.
    rule: Value,
}

/// Other applications' matches with their rule's index, by path and method.
type OtherMatches = HashMap<String, Vec<(usize, Value)>>;

/// Whether `rule` is a header rule of this Rollout. Another Rollout's can have the same name.
pub(super) fn is_managed_rule(rule: &Value, backends: &Backends, takes_headers: bool, brief: &Brief) -> bool {
    let Some([backend]) = rule["backendRefs"].as_array().map(Vec::as_slice) else { return false };
    let side = backends.classify_backend(backend);
    // With ping-pong, a promotion makes the canary's Service the stable one.
    if !(side.canary || (side.stable && brief.canary.ping_pong.is_some())) {
        return false;
    }
    match rule["name"].as_str() {
        Some(name) => brief.managed_names().any(|route_name| is_derived_name(name, route_name)),
        // CRDs before Gateway API 1.4 prune the name.
        None => {
            let matches_headers = items(&rule["matches"]).any(|rule_match| rule_match["headers"].is_array());
            takes_headers && matches_headers && brief.managed_names().next().is_some()
        }
    }
}

/// Whether `name` is `route_name` or `route_name-N`, the names that Argo Rollouts' plugin removes.
fn is_derived_name(name: &str, route_name: &str) -> bool {
    let Some(suffix) = name.strip_prefix(route_name) else { return false };
    suffix.is_empty() || suffix.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Rules<'_> {
    /// The route's rules with exactly these header routes, or `None` if it has them already.
    pub fn replace_header_rules(
        &self,
        header_routes: &[(&str, &[HeaderRoutingMatch])],
        budget: &mut CopyBudget,
    ) -> Result<Option<Vec<Value>>, String> {
        let other_matches = if header_routes.is_empty() { OtherMatches::new() } else { self.index_other_matches() };
        let mut header_rules = Vec::new();
        for &(route_name, headers) in header_routes {
            for &index in self.weighted_indexes {
                header_rules.extend(self.build_header_rule(route_name, headers, index, &other_matches, budget)?);
            }
        }
        header_rules.sort_by_key(|header_rule| header_rule.next_index.unwrap_or(usize::MAX));
        Ok((!self.has_header_rules(&header_rules)).then(|| self.insert_header_rules(header_rules)))
    }

    fn list_unmanaged_rules(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.rules.iter().enumerate().filter(|(index, _)| !self.managed_indexes.contains(index))
    }

    /// With the API server's default, so that a copy equals what is stored.
    fn list_matches(&self, rule: &Value) -> Vec<Value> {
        if items(&rule["matches"]).next().is_some() {
            items(&rule["matches"]).filter(|rule_match| rule_match.is_object()).cloned().collect()
        } else if self.kind == Kind::HttpRoute {
            vec![json!({"path": {"type": "PathPrefix", "value": "/"}})]
        } else {
            vec![json!({})]
        }
    }

    fn index_other_matches(&self) -> OtherMatches {
        let mut other_matches = OtherMatches::new();
        for (index, rule) in self.list_unmanaged_rules() {
            if !items(&rule["backendRefs"]).any(|backend| self.backends.contains_backend(backend)) {
                for other_match in self.list_matches(rule) {
                    other_matches.entry(build_match_key(&other_match)).or_default().push((index, other_match));
                }
            }
        }
        other_matches
    }

    /// `None` if no request of the rule at `source_index` can have the `headers`.
    fn build_header_rule<'a>(
        &self,
        route_name: &'a str,
        headers: &[HeaderRoutingMatch],
        source_index: usize,
        other_matches: &OtherMatches,
        budget: &mut CopyBudget,
    ) -> Result<Option<HeaderRule<'a>>, String> {
        let source = &self.rules[source_index];
        budget.charge(source)?;
        let mut pairs = Vec::new();
        for source_match in self.list_matches(source) {
            budget.charge(&headers)?;
            let rivals = other_matches.get(&build_match_key(&source_match)).map_or(&[][..], Vec::as_slice);
            budget.charge(&rivals)?;
            let is_shadowed = rivals.iter().any(|(index, rival)| *index < source_index && *rival == source_match);
            if !is_shadowed && let Some(copy_match) = add_headers(&source_match, headers, budget)? {
                pairs.push((source_match, copy_match, rivals));
            }
        }
        // A copy with no more matchers than its source outranks it only by coming first. Any other copy goes last, so
        // that it loses every tie with another application's rule.
        let has_tie =
            pairs.iter().any(|(source_match, copy_match, _)| rank_match(source_match, 0) == rank_match(copy_match, 0));
        let next_index = has_tie.then_some(source_index);
        for (source_match, copy_match, rivals) in &pairs {
            let source_rank = rank_match(source_match, source_index);
            let copy_rank = rank_match(copy_match, next_index.unwrap_or(usize::MAX));
            for (index, rival) in *rivals {
                budget.charge(copy_match)?;
                let rival_rank = rank_match(rival, *index);
                if source_rank < rival_rank && rival_rank < copy_rank && !are_disjoint(copy_match, rival) {
                    return Err(format!(
                        "has a rule for other backends, spec.rules[{index}], that would lose requests to the header \
                         route {route_name:?}; give that rule its own path, or more header matchers"
                    ));
                }
            }
        }
        let canary = items(&source["backendRefs"]).find(|backend| self.backends.classify_backend(backend).canary);
        let Some(canary) = canary.filter(|_| !pairs.is_empty()) else { return Ok(None) };
        let mut rule = remove_name(source);
        rule["matches"] = pairs.into_iter().map(|(_, copy_match, _)| copy_match).collect();
        rule["backendRefs"] = json!([canary]);
        rule["backendRefs"][0]["weight"] = json!(1);
        Ok(Some(HeaderRule { route_name, next_index, rule }))
    }

    /// Rules that are correct keep their index and name, since another Rollout may have added its own since.
    fn has_header_rules(&self, header_rules: &[HeaderRule]) -> bool {
        let is_stored_at = |(&index, expected): (&usize, &HeaderRule)| {
            let stored = &self.rules[index];
            stored["name"].as_str().is_none_or(|name| is_derived_name(name, expected.route_name))
                && expected.next_index.is_none_or(|next_index| index < next_index)
                && remove_name(stored) == expected.rule
        };
        self.managed_indexes.len() == header_rules.len()
            && self.managed_indexes.iter().zip(header_rules).all(is_stored_at)
    }

    /// `header_rules` are sorted by `next_index`. A rule's name has to be unique in its route.
    fn insert_header_rules(&self, header_rules: Vec<HeaderRule>) -> Vec<Value> {
        let mut used_names: HashSet<String> =
            self.list_unmanaged_rules().filter_map(|(_, rule)| rule["name"].as_str()).map(Into::into).collect();
        let mut next_numbers = HashMap::new();
        let mut rules_by_next_index: BTreeMap<Option<usize>, Vec<Value>> = BTreeMap::new();
        for HeaderRule { route_name, next_index, mut rule } in header_rules {
            let number = next_numbers.entry(route_name).or_insert(0);
            rule["name"] = loop {
                let name = if *number == 0 { route_name.to_owned() } else { format!("{route_name}-{number}") };
                *number += 1;
                if used_names.insert(name.clone()) {
                    break name.into();
                }
            };
            rules_by_next_index.entry(next_index).or_default().push(rule);
        }
        let mut rules = Vec::new();
        for (index, rule) in self.list_unmanaged_rules() {
            rules.extend(rules_by_next_index.remove(&Some(index)).unwrap_or_default());
            rules.push(rule.clone());
        }
        rules.extend(rules_by_next_index.remove(&None).unwrap_or_default());
        rules
    }
}

fn remove_name(rule: &Value) -> Value {
    let mut fields = rule.as_object().cloned().unwrap_or_default();
    fields.remove("name");
    fields.into()
}

/// Header matchers decide only between matches with the same key.
fn build_match_key(rule_match: &Value) -> String {
    json!([rule_match["path"], rule_match["method"]]).to_string()
}

fn rank_match(rule_match: &Value, rule_index: usize) -> (usize, usize, Reverse<usize>) {
    (items(&rule_match["headers"]).count(), items(&rule_match["queryParams"]).count(), Reverse(rule_index))
}

/// Whether the matches require different exact values of one header or query parameter.
fn are_disjoint(first: &Value, second: &Value) -> bool {
    ["headers", "queryParams"].into_iter().any(|field| {
        let [first_values, second_values] = [first, second].map(|rule_match| {
            let exact_matchers = items(&rule_match[field]).filter(|matcher| matcher["type"] != "RegularExpression");
            exact_matchers.map(|matcher| (matcher["name"].as_str(), &matcher["value"])).collect::<HashMap<_, _>>()
        });
        first_values.iter().any(|(name, value)| second_values.get(name).is_some_and(|other| other != value))
    })
}

/// A header can have only one matcher in a match, so two of the same name are intersected. `None` if they are disjoint.
fn add_headers(
    source_match: &Value,
    headers: &[HeaderRoutingMatch],
    budget: &mut CopyBudget,
) -> Result<Option<Value>, String> {
    let source_headers = items(&source_match["headers"]).map(|header| {
        let value = header["value"].as_str().unwrap_or_default().into();
        let matcher = if header["type"] == "RegularExpression" { Matcher::Regex(value) } else { Matcher::Exact(value) };
        (header["name"].as_str().unwrap_or_default(), matcher)
    });
    let step_headers = headers.iter().map(|header| (header.header_name.as_str(), Matcher::from(&header.header_value)));
    let mut matchers: Vec<(&str, Matcher)> = Vec::new();
    let mut indexes_by_name = HashMap::new();
    for (name, matcher) in source_headers.chain(step_headers) {
        let index = *indexes_by_name.entry(name.to_ascii_lowercase()).or_insert(matchers.len());
        let Some((_, existing)) = matchers.get_mut(index) else {
            matchers.push((name, matcher));
            continue;
        };
        let Some(intersection) = existing.intersect(&matcher, budget)? else { return Ok(None) };
        *existing = intersection;
    }
    let encode_header = |(name, matcher): (&str, Matcher)| {
        let (match_type, value) = match matcher {
            Matcher::Exact(value) => ("Exact", value),
            Matcher::Prefix(prefix) => ("RegularExpression", build_prefix_regex(&prefix)),
            Matcher::Regex(regex) => ("RegularExpression", regex),
        };
        json!({"name": name, "type": match_type, "value": value})
    };
    let mut copy_match = source_match.clone();
    copy_match["headers"] = matchers.into_iter().map(encode_header).collect();
    Ok(Some(copy_match))
}
