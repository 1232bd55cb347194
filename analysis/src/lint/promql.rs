//! What the outline of a PromQL query says of its answers. Servers have dialects, so nothing here refuses a query.

const ARITHMETIC: [&str; 4] = ["+", "-", "*", "/"];
/// Real queries have a handful of levels.
const DEEPEST: usize = 16;

/// The parts between these operators, where they stand outside every bracket and quote.
fn operands<'a>(query: &'a str, operators: &[&str]) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth, mut quote, mut is_escaped) = (Vec::new(), 0, 0_i32, None, false);
    for (at, letter) in query.char_indices() {
        match (quote, letter) {
            (Some(_), _) if std::mem::take(&mut is_escaped) => {}
            (Some(open), _) => (quote, is_escaped) = ((letter != open).then_some(open), letter == '\\'),
            (None, '"' | '\'' | '`') => quote = Some(letter),
            (None, '(' | '{' | '[') => depth += 1,
            (None, ')' | '}' | ']') => depth -= 1,
            _ => {}
        }
        let is_outside = depth == 0 && quote.is_none() && at >= start;
        if let Some(operator) = operators.iter().find(|it| is_outside && query[at..].starts_with(**it)) {
            parts.push(query[start..at].trim());
            start = at + operator.len();
        }
    }
    parts.push(query[start..].trim());
    parts
}

/// What is between the brackets, if the whole query is one call of `function`. With no name, plain brackets.
fn argument_of<'a>(function: &str, query: &'a str) -> Option<&'a str> {
    let call = query.trim().strip_prefix(function)?.trim_start();
    matches!(operands(call, &[")"])[..], [_, ""]).then_some(call.strip_prefix('(')?.strip_suffix(')')?)
}

fn unbracketed(query: &str) -> &str {
    let levels = std::iter::successors(Some(query), |query| argument_of("", query));
    levels.take(DEEPEST).last().unwrap_or(query).trim()
}

pub fn is_scalar(query: &str) -> bool {
    argument_of("scalar", query).is_some()
}

/// Arithmetic on scalars is a scalar too, which only a whole parser could tell.
pub fn may_be_scalar(query: &str) -> bool {
    let start = query.trim_start_matches(|c: char| !c.is_alphabetic());
    start.is_empty() || ["scalar(", "time()", "pi()"].iter().any(|call| start.starts_with(call))
}

fn in_one_line(query: &str) -> String {
    let line = query.split_whitespace().collect::<Vec<_>>().join(" ");
    [" OR ", " or on() ", " or on () "].iter().fold(line, |line, spelling| line.replace(spelling, " or "))
}

/// Whether an aggregation keeps labels other than a histogram's `le`, so that the result may have several series.
pub fn has_grouping(query: &str) -> bool {
    let compact = query.split_whitespace().collect::<String>().replace("by(le)", "");
    compact.contains("by(") || compact.contains("without(")
}

pub fn may_be_empty(query: &str) -> bool {
    !has_a_fallback(&in_one_line(query), DEEPEST)
}

/// It ends in `or vector(…)`, or is arithmetic on such queries and numbers.
fn has_a_fallback(query: &str, levels: usize) -> bool {
    let (query, Some(levels)) = (unbracketed(query), levels.checked_sub(1)) else { return false };
    match (&operands(query, &[" or "])[..], &operands(query, &ARITHMETIC)[..]) {
        ([_, .., last], _) => has_a_fallback(last, levels),
        (_, [only]) => argument_of("vector", only).is_some() || only.parse::<f64>().is_ok(),
        (_, parts) => parts.iter().all(|part| has_a_fallback(part, levels)),
    }
}

/// For want of traffic: by 0 / 0, by a quantile of nothing, or in a series whose making is not seen here.
pub fn may_be_nan(query: &str) -> bool {
    is_open_to_nan(&in_one_line(query), DEEPEST)
}

fn is_open_to_nan(query: &str, levels: usize) -> bool {
    let (query, Some(levels)) = (unbracketed(query), levels.checked_sub(1)) else { return true };
    let is_positive = |number: &str| number.parse().is_ok_and(|number: f64| number > 0.0);
    let is_never_zero = |divisor: &&str| {
        let floor = argument_of("clamp_min", divisor).and_then(|arguments| operands(arguments, &[","]).pop());
        floor.is_some_and(is_positive) || is_positive(divisor) || unbracketed(divisor).ends_with("> 0")
    };
    let any_is_open = |parts: &[&str]| parts.iter().any(|part| is_open_to_nan(part, levels));
    let splits = [&[" or "][..], &ARITHMETIC[..3], &["/"]].map(|operators| operands(query, operators));
    match splits.iter().position(|parts| parts.len() > 1) {
        Some(2) => !splits[2][1..].iter().all(is_never_zero) || any_is_open(&splits[2][..1]),
        Some(level) => any_is_open(&splits[level]),
        None if query.parse::<f64>().is_ok()
            || ["count", "vector"].iter().any(|it| argument_of(it, query).is_some()) =>
        {
            false
        }
        None => match argument_of("sum", query) {
            Some(summed) => any_is_open(&[summed]),
            None => ["rate", "irate", "increase"].iter().all(|function| argument_of(function, query).is_none()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outline_tells_whether_no_traffic_can_mean_empty_or_nan() {
        for (query, empty, nan) in [
            ("sum(rate(a[1m])) / sum(rate(b[1m]))", true, true),
            ("sum(rate(a{path=\"/x) or vector(0\"}[1m]))", true, false),
            ("sum(rate(a[1m])) or vector(0)", false, false),
            ("sum(rate(a[1m]))\nOR on() vector(1)", false, false),
            ("(sum(rate(a[1m])) / sum(rate(b[1m]))) or vector(0)", false, true),
            ("1 - (sum(rate(a[1m])) or vector(0)) / (sum(rate(b[1m])) or vector(1))", false, true),
            ("(sum(rate(a[1m])) or vector(0)) / sum(rate(b[1m]))", true, true),
            ("sum(rate(a[1m])) / (sum(rate(b[1m])) > 0)", true, false),
            ("100 * sum(rate(a[1m])) / clamp_min(sum(rate(b[1m])), 1)", true, false),
            ("sum(rate(a[1m])) / clamp_min(sum(rate(b[1m])), 0)", true, true),
            ("count(up == 1)", true, false),
            ("job:errors:ratio5m", true, true),
            ("histogram_quantile(0.9, sum by (le) (rate(a[1m]))) or vector(0)", false, true),
            ("", true, true),
        ] {
            assert_eq!((may_be_empty(query), may_be_nan(query)), (empty, nan), "{query}");
        }
    }

    #[test]
    fn depth_and_odd_text_do_no_harm() {
        for query in
            ["(".repeat(50_000) + &")".repeat(50_000), "sum(".repeat(20_000), "é or ".repeat(99), ")(\"\\".into()]
        {
            assert!(may_be_empty(&query) && may_be_nan(&query));
        }
    }
}
