//! Label selectors as kubectl takes them.

use std::sync::LazyLock;

use regex::Regex;
use serin_crds::{LabelSelector, LabelSelectorRequirement};

/// One test, and the comma after it.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let (key, value) = (r"[-./0-9A-Z_a-z]+", r"[-.0-9A-Z_a-z]*");
    let tests = format!(r"(?<sign>==?|!=) *(?<one>{value})|(?<word> in| notin) *\((?<many>[-.0-9A-Z_a-z, ]*)\)");
    Regex::new(&format!(r"^ *(?:! *(?<absent>{key})|(?<key>{key}) *(?:{tests})?) *(?:,|$)")).expect("it is valid")
});

pub fn parse(text: &str) -> Result<LabelSelector, String> {
    let (mut rest, mut selector) = (text.trim(), LabelSelector::default());
    while !rest.is_empty() {
        let found = TEST.captures(rest).ok_or("selector is malformed; write it as team=shop,tier in (a,b),!beta")?;
        let part = |name| found.name(name).map(|part| part.as_str().trim());
        let operator = match part("sign").or(part("word")) {
            Some("!=" | "notin") => "NotIn",
            Some(_) => "In",
            None if part("absent").is_some() => "DoesNotExist",
            None => "Exists",
        };
        let values = part("one").or(part("many")).into_iter().flat_map(|values| values.split(','));
        selector.match_expressions.push(LabelSelectorRequirement {
            key: part("key").or(part("absent")).unwrap_or_default().into(),
            operator: operator.into(),
            values: values.map(|value| value.trim().into()).collect(),
        });
        rest = &rest[found[0].len()..];
    }
    Ok(selector)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::data;

    #[test]
    fn every_kind_of_test_is_read() {
        let labels = data(&[("team", "shop"), ("a.io/tier", "web")]);
        for (text, expected) in [
            ("", Some(true)),
            ("team=shop", Some(true)),
            (" team == shop , a.io/tier", Some(true)),
            ("team!=shop", Some(false)),
            ("other!=shop,!beta", Some(true)),
            ("team in (a, shop),a.io/tier notin(db)", Some(true)),
            ("team notin (shop)", Some(false)),
            ("team=", Some(false)),
            ("team shop", None),
            ("team in shop", None),
            ("!team=shop", None),
            ("size>1", None),
        ] {
            assert_eq!(parse(text).ok().map(|selector| selector.matches(&labels)), expected, "{text}");
        }
    }
}
