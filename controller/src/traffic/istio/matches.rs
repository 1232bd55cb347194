//! Restricts the matches of an HTTP route to the requests that a step matches.

use serde_json::{Value, json};
use serin_crds::{RouteMatch, StringMatch};

use crate::traffic::items;
use crate::traffic::managed::CopyBudget;
use crate::traffic::matcher::Matcher;

/// Matches that can share one route.
pub struct MatchGroup {
    pub matches: Vec<Value>,
    /// The `rewrite.uri` that gives their requests the same paths as the source route does.
    pub rewrite_uri: Option<String>,
}

/// Both lists are disjunctions, so the result has a match for each pair that has a request in common.
pub fn intersect_matches(
    source: &Value,
    step_matches: &[RouteMatch],
    budget: &mut CopyBudget,
) -> Result<Vec<MatchGroup>, String> {
    let any_request = json!({});
    let mut source_matches: Vec<_> = items(&source["match"]).filter(|source_match| source_match.is_object()).collect();
    if items(&source["match"]).next().is_none() {
        source_matches.push(&any_request);
    }
    let mut groups: Vec<MatchGroup> = Vec::new();
    for source_match in source_matches {
        for step_match in step_matches {
            budget.charge(&(source_match, step_match, &source["rewrite"]))?;
            let Some(combined) = intersect_match(source_match, step_match, budget)? else { continue };
            let rewrite_uri = match source["rewrite"]["uri"].as_str().filter(|uri| !uri.is_empty()) {
                Some(uri) => Some(adjust_rewrite(uri, &source_match["uri"], &combined["uri"])?),
                None => None,
            };
            match groups.last_mut().filter(|group| group.rewrite_uri == rewrite_uri) {
                Some(group) => group.matches.push(combined),
                None => groups.push(MatchGroup { matches: vec![combined], rewrite_uri }),
            }
        }
    }
    Ok(groups)
}

fn intersect_match(source: &Value, step: &RouteMatch, budget: &mut CopyBudget) -> Result<Option<Value>, String> {
    let mut combined = source.clone();
    let mut constraints = Vec::new();
    if let Some(method) = &step.method {
        constraints.push((vec!["method".to_owned()], Matcher::from(method)));
    }
    // Every path has the prefix `/`. In a delegate, that matcher would conflict with a longer prefix of the root.
    if let Some(path) = step.path.as_ref().filter(|path| path.prefix != "/") {
        constraints.push((vec!["uri".to_owned()], Matcher::from(path)));
    }
    for (name, matcher) in &step.headers {
        let lowercase_name = name.to_ascii_lowercase();
        let name = if source["headers"].get(&lowercase_name).is_some() { lowercase_name } else { name.clone() };
        constraints.push((vec!["headers".to_owned(), name], Matcher::from(matcher)));
    }
    for (path, mut step_matcher) in constraints {
        let mut field = &mut combined;
        for key in &path {
            if !field.is_object() {
                *field = json!({});
            }
            field = &mut field[key];
        }
        let mut source_matcher = parse_matcher(field);
        if path == ["uri"] {
            if source_matcher == Matcher::Prefix("/".into()) {
                source_matcher = Matcher::Prefix(String::new());
            }
            if source["ignoreUriCase"] == true {
                (source_matcher, step_matcher) = (fold_case(source_matcher), fold_case(step_matcher));
            }
        }
        *field = match source_matcher.intersect(&step_matcher, budget)? {
            None => return Ok(None),
            Some(Matcher::Exact(value)) => json!({"exact": value}),
            // The header only has to be present.
            Some(Matcher::Prefix(prefix)) if prefix.is_empty() => json!({}),
            Some(Matcher::Prefix(prefix)) => json!({"prefix": prefix}),
            Some(Matcher::Regex(regex)) => json!({"regex": regex}),
        };
    }
    Ok(Some(combined))
}

/// An absent or empty matcher accepts any value.
fn parse_matcher(matcher: &Value) -> Matcher {
    Matcher::from(&serde_json::from_value::<StringMatch>(matcher.clone()).unwrap_or_default())
}

/// `ignoreUriCase` does not apply to a regex.
fn fold_case(matcher: Matcher) -> Matcher {
    match matcher {
        Matcher::Exact(value) => Matcher::Exact(value.to_ascii_lowercase()),
        Matcher::Prefix(prefix) => Matcher::Prefix(prefix.to_ascii_lowercase()),
        regex => regex,
    }
}

/// `rewrite.uri` replaces the matched part of a path. If the copy matches more than the source's prefix, its rewrite has
/// to restore the difference.
fn adjust_rewrite(rewrite_uri: &str, source_uri: &Value, combined_uri: &Value) -> Result<String, String> {
    let Matcher::Prefix(source_prefix) = parse_matcher(source_uri) else { return Ok(rewrite_uri.into()) };
    match parse_matcher(combined_uri) {
        // A route with no `uri` matches the prefix `/`.
        Matcher::Exact(path) | Matcher::Prefix(path) => {
            Ok(format!("{rewrite_uri}{}", path.get(source_prefix.len().max(1)..).unwrap_or_default()))
        }
        Matcher::Regex(regex) => Err(format!(
            "rewrites a prefix, which a route for the path {regex:?} cannot; use exact or prefix in the step"
        )),
    }
}
