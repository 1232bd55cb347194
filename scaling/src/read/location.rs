//! Where a `metrics-api` trigger finds its number in a reply.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;
use serde_saphyr::budget::BudgetBreach;
use serin_analysis::json::Node;
use serin_conditions::memory::JsonShape;
use serin_crds::{FieldError, parse_quantity};

const LONGEST_PATH: usize = 512;
/// The GJSON crate recurses without a limit.
const MAX_JSON_DEPTH: usize = 128;
/// The XML parser's time is quadratic in each of these.
const MAX_XML_ATTRIBUTES_PER_ELEMENT: usize = 256;
const MAX_XML_NAMESPACE_DECLARATIONS: usize = 1000;

static SERIES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*([a-zA-Z_:][a-zA-Z0-9_:]*)\s*(?:\{(.*)\})?\s*(\S*)"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([a-zA-Z0-9_]+)\s*=\s*"((?:[^"\\]|\\.)*)""#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

#[derive(Clone, PartialEq)]
pub enum Location {
    Json(String),
    Yaml(String),
    Xml(String),
    Series(String),
}

/// The name, the labels, and what follows them.
fn series(line: &str) -> Option<(&str, BTreeMap<&str, &str>, &str)> {
    let parts = SERIES.captures(line)?;
    let part = |at| parts.get(at).map_or("", |found| found.as_str());
    let labels = LABEL.captures_iter(part(2)).map(|label| label.extract()).map(|(_, [key, value])| (key, value));
    Some((part(1), labels.collect(), part(3)))
}

fn is_selector(text: &str) -> bool {
    let labels = text.split_once('{').map_or("", |(_, labels)| labels);
    let is_all_equalities = LABEL.replace_all(labels, "").chars().all(|c| c.is_whitespace() || ",}".contains(c));
    is_all_equalities && series(text).is_some_and(|(_, _, rest)| rest.is_empty())
}

impl Location {
    pub(crate) fn new(format: &str, path: &str) -> Result<Self, FieldError> {
        let invalid = |remedy| Err(FieldError::invalid("metadata.valueLocation", path, remedy));
        match format {
            _ if path.len() > LONGEST_PATH => invalid("must be at most 512 bytes"),
            // A few of them in a row can multiply a reply without bound.
            "json"
                if path.split(['|', '.']).any(|part| part.starts_with(['[', '{']) || part.starts_with("@pretty")) =>
            {
                invalid("must lead to one number, and build no array or object")
            }
            // The GJSON crate backtracks, so each further `*` multiplies the time by the length of a key.
            "json" if path.matches('*').count() > 1 => invalid("must have at most one `*`"),
            "json" => Ok(Self::Json(path.into())),
            "yaml" => Ok(Self::Yaml(path.into())),
            "xml" => Ok(Self::Xml(path.into())),
            "prometheus" if is_selector(path) => Ok(Self::Series(path.into())),
            "prometheus" => invalid(r#"must be a series, such as queue_length{name="mail"}"#),
            _ => Err(FieldError::invalid("metadata.format", format, "must be json, yaml, xml or prometheus")),
        }
    }

    /// A function that gives an upper bound of the memory that [`Self::find`] takes for a reply.
    pub(crate) fn get_memory_estimator(&self) -> fn(&[u8]) -> usize {
        const XML_NODE_BYTES: usize = 80;
        /// The YAML parser stops at a fixed number of nodes, but aliases can reach that from a short text.
        const MAX_YAML_BYTES: usize = 64 << 20;
        match self {
            Self::Json(_) | Self::Series(_) => |body| 8 * body.len(),
            Self::Yaml(_) => {
                |body| if body.contains(&b'*') { MAX_YAML_BYTES } else { MAX_YAML_BYTES.min(64 * body.len()) }
            }
            Self::Xml(_) => {
                |body| 2 * body.len() + XML_NODE_BYTES * body.iter().filter(|byte| b"<=".contains(byte)).count()
            }
        }
    }

    /// Errors repeat nothing of the reply, which may not be the tenant's to read.
    pub fn find(&self, body: &str) -> Result<f64, String> {
        let body = body.trim_start_matches('\u{feff}');
        let malformed = |format| format!("the reply is not {format}, or is nested too deeply: check url and format");
        let found = match self {
            Self::Json(path) => {
                if JsonShape::scan(body.as_bytes()).max_depth > MAX_JSON_DEPTH
                    || serde_json::from_str::<IgnoredAny>(body).is_err()
                {
                    return Err(malformed("JSON"));
                }
                Some(gjson::get(body, path)).filter(gjson::Value::exists).map(|found| found.str().to_owned())
            }
            Self::Yaml(path) => {
                let root = serde_saphyr::from_str(body).map_err(|error| match error.without_snippet() {
                    serde_saphyr::Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => format!(
                        "the YAML reply has more than {} keys and values: make it smaller, or use format json",
                        serde_saphyr::Budget::default().max_nodes
                    ),
                    _ => malformed("YAML"),
                })?;
                in_value(&root, path)
            }
            Self::Xml(path) => {
                check_xml_limits(body)?;
                in_xml(&roxmltree::Document::parse(body).map_err(|_| malformed("XML"))?, path)
            }
            Self::Series(selector) => in_exposition(body, selector),
        };
        let text = found.ok_or("the reply has nothing at valueLocation")?;
        let number =
            text.trim().parse().ok().or_else(|| parse_quantity(&text).filter(|_| text.contains(char::is_numeric)));
        number.ok_or_else(|| "what the reply has at valueLocation is no number or quantity".into())
    }
}

fn in_value(root: &Node, path: &str) -> Option<String> {
    let step =
        |node, key: &str| Node::get_field(node, key).or_else(|| node.as_array()?.get(key.parse::<usize>().ok()?));
    Some(match path.split('.').try_fold(root, step)? {
        Node::String(text) => text.to_string(),
        Node::Number(number) => number.to_string(),
        _ => String::new(),
    })
}

fn check_xml_limits(body: &str) -> Result<(), String> {
    if body.matches("xmlns").count() > MAX_XML_NAMESPACE_DECLARATIONS {
        return Err(format!(
            "the XML reply declares more than {MAX_XML_NAMESPACE_DECLARATIONS} namespaces: use format json"
        ));
    }
    // No attribute's value has a `<`.
    if body.split('<').any(|tag| count_xml_attributes(tag) > MAX_XML_ATTRIBUTES_PER_ELEMENT) {
        return Err(format!(
            "an element of the XML reply has more than {MAX_XML_ATTRIBUTES_PER_ELEMENT} attributes: use format json"
        ));
    }
    Ok(())
}

/// `tag` is the text from after a `<` up to the next.
fn count_xml_attributes(tag: &str) -> usize {
    let (mut attribute_count, mut open_quote) = (0, None);
    for byte in tag.bytes() {
        match (open_quote, byte) {
            (None, b'>') => break,
            (None, b'"' | b'\'') => (attribute_count, open_quote) = (attribute_count + 1, Some(byte)),
            (Some(quote), _) if quote == byte => open_quote = None,
            _ => {}
        }
    }
    attribute_count
}

/// The path begins at the root element. A number picks among namesakes.
fn in_xml(document: &roxmltree::Document, path: &str) -> Option<String> {
    let mut nodes = vec![document.root()];
    for key in path.split('.') {
        nodes = match key.parse::<usize>() {
            Ok(position) => vec![*nodes.get(position)?],
            Err(_) => nodes.first()?.children().filter(|child| child.tag_name().name() == key).collect(),
        };
    }
    nodes.first()?.text().map(Into::into)
}

fn in_exposition(body: &str, selector: &str) -> Option<String> {
    let (wanted, tests, _) = series(selector)?;
    let mut lines = body.lines().filter(|line| line.trim_start().starts_with(wanted)).filter_map(series);
    let found =
        lines.find(|(name, labels, _)| *name == wanted && tests.iter().all(|(key, it)| labels.get(key) == Some(it)));
    found.map(|(_, _, value)| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(format: &str, path: &str, body: &str) -> Result<f64, String> {
        Location::new(format, path).map_err(|problem| problem.to_string())?.find(body)
    }

    #[test]
    fn each_format_reads_alike_however_it_was_saved() {
        for (format, path, body) in [
            ("json", "queues.1.size", "{\"queues\": [{}, {\"size\": 1500}]}\n"),
            ("json", r#"queues.#(name=="mail").size"#, "{\"queues\": [{\"name\": \"mail\",\n\"size\": \"1.5k\"}]}"),
            ("yaml", "queues.0.size", "---\nqueues:\n  - size: 1500\n"),
            (
                "xml",
                "stats.queue.1.size",
                "<?xml version=\"1.0\"?>\n<stats><queue/><queue><size> 1500\n</size></queue></stats>",
            ),
            (
                "prometheus",
                r#"size{name="a, b}"}"#,
                "# size 1\nsizes 2\nsize{name=\"a\"} 3\nsize{x=\"1\",name=\"a, b}\"} 1.5e3 99\n",
            ),
        ] {
            for body in [body.to_owned(), body.replace('\n', "\r\n"), format!("\u{feff}{body}")] {
                assert_eq!(find(format, path, &body), Ok(1500.0), "{body}");
            }
        }
    }

    #[test]
    fn what_is_no_number_is_an_error_that_repeats_nothing() {
        let (deep_json, deep_xml) = ("[".repeat(100_000), "<a>".repeat(100_000) + &"</a>".repeat(100_000));
        let wide_xml = format!("<a {}/>", (0..300).map(|index| format!("b{index}='>' ")).collect::<String>());
        let flat_yaml: String = (0..300_000).map(|index| format!("key{index}: 1\n")).collect();
        for (format, path, body, mention) in [
            ("json", "a", r#"{"a": "hunter2"}"#, "no number"),
            ("json", "a", r#"{"a": "k"}"#, "no number"),
            ("json", "b", r#"{"a": 1}"#, "nothing at"),
            ("json", "a", "", "not JSON"),
            ("json", "a", &deep_json, "not JSON"),
            ("json", "[@this,@this]|[@this,@this]", "1", "one number"),
            ("yaml", "a", &deep_json, "not YAML"),
            ("yaml", "key0", &flat_yaml, "more than 250000 keys and values"),
            ("xml", "a", &deep_xml, "nothing at"),
            ("xml", "a", "<a>", "not XML"),
            ("xml", "a", &wide_xml, "more than 256 attributes"),
            ("xml", "a", &"<a xmlns:b='c'>".repeat(1001), "more than 1000 namespaces"),
            ("json", "*a*a*a*a*b", "{}", "at most one `*`"),
            ("prometheus", r#"size{name=~"a"}"#, "size 1", "must be a series"),
            ("toml", "a", "", "metadata.format"),
        ] {
            let error = find(format, path, body).unwrap_err();
            assert!(error.contains(mention) && !error.contains("hunter2"), "{format} {path}: {error}");
        }
    }
}
