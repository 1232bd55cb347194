//! Intersects two matchers of one header, path or method, since a router's rule has room for only one.

use regex::bytes::RegexBuilder;
use serin_crds::StringMatch;

use super::managed::CopyBudget;

const MAX_COMPILED_REGEX_BYTES: usize = 64 * 1024;
/// What the [`CopyBudget`] is charged to compile a regex, and to run it on one byte.
const REGEX_COMPILE_COST: usize = 16 * 1024;
const REGEX_BYTE_COST: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Matcher {
    Exact(String),
    Prefix(String),
    /// It has to match the whole value.
    Regex(String),
}

impl From<&StringMatch> for Matcher {
    fn from(matcher: &StringMatch) -> Self {
        match matcher {
            StringMatch { exact, .. } if !exact.is_empty() => Self::Exact(exact.clone()),
            StringMatch { regex, .. } if !regex.is_empty() => Self::Regex(regex.clone()),
            StringMatch { prefix, .. } => Self::Prefix(prefix.clone()),
        }
    }
}

/// A regex for values that start with `prefix`, whether the proxy searches the value or matches all of it.
pub(super) fn build_prefix_regex(prefix: &str) -> String {
    format!("^{}.*", super::literal(prefix))
}

impl Matcher {
    /// The matcher of the values that both accept, or `None` if there is no such value. It is an error if no single
    /// matcher is known to be equivalent.
    pub fn intersect(&self, other: &Self, budget: &mut CopyBudget) -> Result<Option<Self>, String> {
        let inexpressible = || {
            format!("has the matcher {self:?}, which cannot be combined with a step's {other:?}; use exact in the step")
        };
        match (self, other) {
            (Self::Prefix(prefix), _) if prefix.is_empty() => Ok(Some(other.clone())),
            _ if self == other || other.accepts_any_value() => Ok(Some(self.clone())),
            _ if self.accepts_any_value() => Ok(Some(other.clone())),
            (Self::Exact(value), matcher) | (matcher, Self::Exact(value)) => {
                Ok(matcher.accepts(value, budget)?.then(|| Self::Exact(value.clone())))
            }
            (Self::Prefix(first), Self::Prefix(second)) => {
                let (shorter, longer) = if first.len() < second.len() { (first, second) } else { (second, first) };
                Ok(longer.starts_with(shorter).then(|| Self::Prefix(longer.clone())))
            }
            (Self::Prefix(prefix), Self::Regex(regex)) | (Self::Regex(regex), Self::Prefix(prefix)) => {
                let literal_prefix = get_literal_prefix(regex);
                if literal_prefix.starts_with(prefix) {
                    Ok(Some(Self::Regex(regex.clone())))
                } else if prefix.starts_with(literal_prefix) {
                    Err(inexpressible())
                } else {
                    Ok(None)
                }
            }
            (Self::Regex(_), Self::Regex(_)) => Err(inexpressible()),
        }
    }

    fn accepts_any_value(&self) -> bool {
        match self {
            Self::Exact(_) => false,
            Self::Prefix(prefix) => prefix.is_empty(),
            Self::Regex(regex) => regex == ".*",
        }
    }

    fn accepts(&self, value: &str, budget: &mut CopyBudget) -> Result<bool, String> {
        match self {
            Self::Exact(expected) => Ok(value == expected),
            Self::Prefix(prefix) => Ok(value.starts_with(prefix)),
            Self::Regex(regex) => {
                budget.charge_bytes(REGEX_COMPILE_COST + (regex.len() + value.len()) * REGEX_BYTE_COST)?;
                // As in RE2, which proxies use, character classes are ASCII.
                let compiled = RegexBuilder::new(&format!("^(?:{regex})$"))
                    .unicode(false)
                    .size_limit(MAX_COMPILED_REGEX_BYTES)
                    .build()
                    .map_err(|_| {
                        format!("has to be matched with {regex:?}, which is invalid or too large; simplify it")
                    })?;
                Ok(compiled.is_match(value.as_bytes()))
            }
        }
    }
}

/// Text with which every match of `regex` starts. It need not be the longest such text.
fn get_literal_prefix(regex: &str) -> &str {
    if regex.contains('|') {
        return "";
    }
    let regex = regex.strip_prefix('^').unwrap_or(regex);
    let end = regex.find(|character| r"\.+*?()[]{}^$".contains(character)).unwrap_or(regex.len());
    let is_last_optional = regex[end..].starts_with(['*', '?', '{']);
    &regex[..if is_last_optional { regex.floor_char_boundary(end.saturating_sub(1)) } else { end }]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_matcher(text: &str) -> Matcher {
        match text.split_at(1) {
            ("=", value) => Matcher::Exact(value.into()),
            ("^", prefix) => Matcher::Prefix(prefix.into()),
            (_, regex) => Matcher::Regex(regex.into()),
        }
    }

    #[test]
    fn an_intersection_accepts_only_what_both_matchers_accept() {
        for (first, second, expected) in [
            ("=a", "=a", Ok(Some("=a"))),
            ("=a", "=b", Ok(None)),
            ("=ab", "^a", Ok(Some("=ab"))),
            ("=a", "^ab", Ok(None)),
            ("^a", "^ab", Ok(Some("^ab"))),
            ("^ab", "^ac", Ok(None)),
            ("=b", "~a|b", Ok(Some("=b"))),
            ("=ab", "~a|b", Ok(None)),
            ("^/cart", r"~^/cart/\d+", Ok(Some(r"~^/cart/\d+"))),
            ("^/cart", "~/search.*", Ok(None)),
            ("^/cart", "~/cart?", Err(())),
            ("^/cart", "~/cart/a|/search", Err(())),
            ("~.*", "~a+", Ok(Some("~a+"))),
            ("~a+", "~a.", Err(())),
            ("=a", "~(", Err(())),
            ("=a", "~(a{1000}){1000}", Err(())),
        ] {
            for (first, second) in [(first, second), (second, first)] {
                let actual = parse_matcher(first).intersect(&parse_matcher(second), &mut CopyBudget::default());
                assert_eq!(actual.map_err(drop), expected.map(|text| text.map(parse_matcher)), "{first} {second}");
            }
        }
    }
}
