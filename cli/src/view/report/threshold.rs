//! Finds the plain comparisons in a condition, such as `result[0] >= 0.95`. What it does not recognise, it leaves out.

/// A longer condition is not a simple one, and this bounds the recursion.
const MAX_BYTES: usize = 512;
/// Each operator, and its meaning with the sides swapped.
const OPERATORS: [(&str, &str); 5] = [(">=", "<="), ("<=", ">="), ("==", "=="), (">", "<"), ("<", ">")];

#[derive(Debug, PartialEq)]
pub struct Comparison {
    pub subject: String,
    pub operator: &'static str,
    pub value: f64,
}

pub fn comparisons(condition: &str) -> Vec<Comparison> {
    if condition.len() > MAX_BYTES {
        return Vec::new();
    }
    let spaced = condition.split_whitespace().collect::<Vec<_>>().join(" ");
    find(&spaced.replace(" and ", "&&").replace(" or ", "||"))
}

fn find(text: &str) -> Vec<Comparison> {
    let text = text.trim();
    let Some(terms) = terms(text) else { return Vec::new() };
    if terms.len() > 1 {
        terms.into_iter().flat_map(find).collect()
    } else if let Some(inner) = call(text, "") {
        find(inner)
    } else if let Some((list, test)) = call(text, "all").or(call(text, "any")).and_then(|it| it.split_once(',')) {
        let test = test.trim().trim_start_matches('{').trim_end_matches('}');
        // `#.field` would need a path through each item.
        subject(list).filter(|_| !test.contains("#.")).map(|list| find(&test.replace('#', &list))).unwrap_or_default()
    } else {
        comparison(text).into_iter().collect()
    }
}

/// The operands of `&&` and `||` outside brackets and quotes. Nothing if brackets do not pair up, or there is a choice.
fn terms(text: &str) -> Option<Vec<&str>> {
    let (mut terms, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    for (at, c) in text.char_indices() {
        match c {
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            '"' | '\'' | '`' => quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            '?' | ';' if depth == 0 => return None,
            _ if depth == 0 && at >= start && ["&&", "||"].iter().any(|it| text[at..].starts_with(it)) => {
                terms.push(&text[start..at]);
                start = at + 2;
            }
            _ => {}
        }
    }
    terms.push(&text[start..]);
    (depth == 0).then_some(terms)
}

/// The arguments, if all of `text` is one call of `function`.
fn call<'a>(text: &'a str, function: &str) -> Option<&'a str> {
    text.strip_prefix(function)?.strip_prefix('(')?.strip_suffix(')').filter(|inner| terms(inner).is_some())
}

fn comparison(text: &str) -> Option<Comparison> {
    let number = |text: &str| text.trim().replace('_', "").parse::<f64>().ok().filter(|it| it.is_finite());
    OPERATORS.into_iter().find_map(|(operator, swapped)| {
        let (left, right) = text.split_once(operator)?;
        match number(right) {
            Some(value) => Some(Comparison { subject: subject(left)?, operator, value }),
            None => Some(Comparison { subject: subject(right)?, operator: swapped, value: number(left)? }),
        }
    })
}

/// `result` or a path into it, through calls that leave a number as it is.
fn subject(text: &str) -> Option<String> {
    let text = text.trim();
    if let Some(inner) = ["asFloat", "float", "asInt", ""].into_iter().find_map(|function| call(text, function)) {
        return subject(inner);
    }
    if let Some((inner, _)) = call(text, "default").and_then(|arguments| arguments.rsplit_once(',')) {
        return subject(inner);
    }
    let path = text.strip_prefix("result")?;
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "_.[]".contains(c));
    (is_plain && (path.is_empty() || path.starts_with(['.', '[']))).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_comparisons_give_a_threshold() {
        for (condition, expected) in [
            ("result[0] >= 0.95", "result[0] >= 0.95"),
            ("len(result) > 0 && result[0]<0.8", "result[0] < 0.8"),
            ("isNaN(result) or\n  (0.5 < asFloat(result) and result <= 1e3)", "result > 0.5, result <= 1000"),
            ("default(result, 0) < -1_000", "result < -1000"),
            ("all(result, {# < 0.1})", "result < 0.1"),
            (r#"result.state == "a && result > 1 && b" && result.p99 < 300"#, "result.p99 < 300"),
            ("(result > 1) == (result < 5)", ""),
            ("!(true && result > 1 && true)", ""),
            ("not all(result, # < 1)", ""),
            ("len(result) > 0 ? false && result[0] > 1 && true : true", ""),
            ("result[0] * 100 > 95", ""),
            ("result[0] > result[1]", ""),
            ("result != 0", ""),
            ("results > 1", ""),
            ("result > {{args.secret}}", ""),
            ("é&&&|| ((", ""),
            (&format!("{}result > 1{}", "(".repeat(9999), ")".repeat(9999)), ""),
        ] {
            let found = comparisons(condition).into_iter();
            let found: Vec<_> = found.map(|it| format!("{} {} {}", it.subject, it.operator, it.value)).collect();
            assert_eq!(found.join(", "), expected, "{condition}");
        }
    }
}
