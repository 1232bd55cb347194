//! Recognises a matcher whose value is in another notation than the values that its label has.

use serin_conditions::Regex;

use super::settings::Matcher;

/// An application uses one of these for a failed request, and not several.
const FAILURE_WORDS: [&str; 7] = ["err", "error", "errors", "errored", "fail", "failed", "failure"];
const MAX_QUOTED_VALUES: usize = 5;

/// The complete sets of values in which a status is written: HTTP codes, their classes, and gRPC's numbers.
fn list_notations() -> [Vec<String>; 3] {
    [
        (100..1000).map(|code| code.to_string()).collect(),
        (1..6).flat_map(|class| [format!("{class}xx"), format!("{class}XX")]).collect(),
        (0..100).map(|code| code.to_string()).collect(),
    ]
}

/// Why `matcher`, whose operator is `=` or `=~`, cannot be meant for a label that has `values`. A value that has merely
/// not occurred, such as `code="503"` beside `200` and `500`, is no mismatch.
pub(super) fn find_value_mismatch(matcher: &Matcher, values: &[&str]) -> Option<String> {
    let pattern = build_pattern(matcher);
    let sources = [format!("^(?:{pattern})$"), format!("(?i)^(?:{pattern})$")];
    let [Ok(exact), Ok(any_case)] = &Regex::compile_all(&sources)[..] else { return None };
    if values.iter().any(|value| exact.is_match(value)) {
        return None;
    }
    let is_failure_word = |value: &str| FAILURE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value));
    let matches_failure_word = FAILURE_WORDS.iter().any(|word| any_case.is_match(word));
    let is_respelt = |value: &&&str| any_case.is_match(value) || (matches_failure_word && is_failure_word(value));
    if let Some(value) = values.iter().find(is_respelt) {
        return Some(format!("{} does not match the canary's value {value:?}", matcher.text));
    }

    let is_in = |notation: &[String], value: &str| notation.iter().any(|code| code == value);
    let mut notations = list_notations().to_vec();
    notations.retain(|notation| values.iter().any(|value| is_in(notation, value)));
    let can_match_code = notations.iter().flatten().any(|code| exact.is_match(code));
    // Beside its codes, a label may have words such as `IO_ERROR`.
    let has_words = values.iter().any(|value| !notations.iter().any(|notation| is_in(notation, value)));
    let can_match_word = has_words && !matcher.value.starts_with(|letter: char| letter.is_ascii_digit());
    if notations.is_empty() || can_match_code || can_match_word {
        return None;
    }
    let quoted: Vec<_> = values.iter().take(MAX_QUOTED_VALUES).map(|value| format!("{value:?}")).collect();
    Some(format!("{} cannot match a status that is written like the canary's {}", matcher.text, quoted.join(", ")))
}

fn build_pattern(matcher: &Matcher) -> String {
    let is_raw_string = matcher.text.ends_with('`');
    let value = if is_raw_string { matcher.value.into() } else { matcher.value.replace(r"\\", r"\") };
    if matcher.operator == "=" { regex::escape(&value) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::settings::split_matchers;

    #[test]
    fn a_value_in_another_notation_is_told_from_one_that_has_not_occurred() {
        for (matcher, values, is_mismatch) in [
            (r#"code="5xx""#, "200 500", true),
            (r#"code="5xx""#, "200", true),
            (r#"code="5xx""#, "200 UNKNOWN", true),
            (r#"code="5..""#, "200", true),
            (r#"code=~"5""#, "200", true),
            (r#"code="error""#, "200", true),
            (r#"code="500""#, "2xx", true),
            (r#"code=~"Internal|Unknown""#, "0", true),
            (r#"code=~"INTERNAL|UNKNOWN""#, "OK Internal", true),
            (r#"outcome="error""#, "success failure", true),
            (r#"code=~"5..""#, "200 404", false),
            (r#"code=~"5..""#, "2xx", false),
            (r#"code=~"5\\d\\d""#, "200", false),
            (r"code=~`5\d{2}`", "200", false),
            (r#"code="503""#, "200 500", false),
            (r#"code="IO_ERROR""#, "200 UNKNOWN", false),
            (r#"outcome="error""#, "success", false),
            (r#"outcome="SERVER_ERROR""#, "SUCCESS CLIENT_ERROR", false),
            (r#"reporter="destination""#, "destination source", false),
        ] {
            let values: Vec<_> = values.split(' ').collect();
            let mismatch = find_value_mismatch(&split_matchers(matcher)[0], &values);
            assert_eq!(mismatch.is_some(), is_mismatch, "{matcher} on {values:?}: {mismatch:?}");
        }
    }
}
