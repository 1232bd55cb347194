//! JSONPath as kubectl reads it, such as `{.items[?(@.name=="web")].ready}`. No crate has this dialect.

mod syntax;

use std::cell::Cell;
use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::Value;

use self::syntax::{Comparison, Operand, Part, Step};
use crate::json::Node;

/// Steps such as `..` multiply their matches.
const MOST_VISITS: usize = 1_000_000;

/// Comparing this many bytes of two strings counts as one visit.
const BYTES_PER_VISIT: usize = 256;

type Matches<'a> = Result<Vec<&'a Node>, String>;

/// [`read_first_match`] for a document that is already decoded.
pub fn first_match(template: &str, document: &Value) -> Result<Value, String> {
    let document = Node::deserialize(document).map_err(|error| error.to_string())?;
    read_first_match(template, &document, |found| serde_json::to_value(found).unwrap_or_default())
}

/// Passes `read` the first value that `template` yields. A key or index that is missing anywhere in it is an error.
pub(super) fn read_first_match<T>(template: &str, document: &Node, read: impl FnOnce(&Node) -> T) -> Result<T, String> {
    let parts = syntax::parse(template).map_err(|problem| format!("jsonPath is malformed: {problem}"))?;
    let search = Search { visits_left: MOST_VISITS.into() };
    let found = search.first(&parts, document).map_err(|problem| format!("Could not find JSONPath in body: {problem}"));
    found?.map(read).ok_or_else(|| "jsonPath matches nothing in the reply".into())
}

struct Search {
    visits_left: Cell<usize>,
}

impl Search {
    fn first<'a>(&self, parts: &'a [Part], here: &'a Node) -> Result<Option<&'a Node>, String> {
        let mut first = None;
        for part in parts {
            self.visit(1)?;
            match part {
                Part::Literal(value) => first = first.or(Some(value)),
                Part::Path(steps) => first = first.or(self.follow(steps, vec![here])?.first().copied()),
                Part::Range(steps, body) => {
                    for item in self.follow(steps, vec![here])? {
                        first = first.or(self.first(body, item)?);
                    }
                }
            }
        }
        Ok(first)
    }

    fn follow<'a>(&self, steps: &[Step], from: Vec<&'a Node>) -> Matches<'a> {
        steps.iter().try_fold(from, |values, step| self.step(step, &values))
    }

    fn step<'a>(&self, step: &Step, values: &[&'a Node]) -> Matches<'a> {
        self.visit(values.len() + 1)?;
        let mut found = Vec::new();
        if let Step::Union(paths) = step {
            for path in paths {
                found.extend(self.follow(path, values.to_vec())?);
            }
        }
        for &value in values {
            let before = found.len();
            match step {
                Step::Field(name) => found.extend(value.get_field(name)),
                Step::Wildcard => found.extend(value.iter_children()),
                Step::Descend => self.collect_containers(value, &mut found)?,
                Step::Index(index) if *value != Node::Null => found.push(element(list(value)?, *index)?),
                Step::Slice { start, end, stride } if *value != Node::Null => {
                    found.extend(slice(list(value)?, *start, *end)?.iter().step_by(*stride));
                }
                Step::Filter(left, test) => {
                    for item in list(value)? {
                        found.extend(self.passes(item, left, test.as_ref())?.then_some(item));
                    }
                }
                Step::Index(_) | Step::Slice { .. } | Step::Union(_) => {}
            }
            self.visit(found.len() - before)?;
        }
        match step {
            Step::Field(name) if found.is_empty() && !values.is_empty() => Err(format!("{name} is not found")),
            _ => Ok(found),
        }
    }

    fn passes(&self, item: &Node, left: &Operand, test: Option<&(Comparison, Operand)>) -> Result<bool, String> {
        let Some((comparison, right)) = test else {
            let exists = self.operand(left, item).is_ok_and(|found| !found.is_empty());
            return self.visit(1).map(|()| exists);
        };
        let (a, b) = match (&*self.operand(left, item)?, &*self.operand(right, item)?) {
            (&[a], &[b]) => (a, b),
            ([], _) | (_, []) => return Ok(false),
            _ => return Err("a filter can compare only one value at a time".into()),
        };
        let is_whole = |operand: &Operand| matches!(operand, Operand::Literal(Node::Number(number)) if number.is_i64());
        let order = match (a, b) {
            (Node::Number(_), Node::Number(_)) if is_whole(left) != is_whole(right) => {
                return Err("a reply's numbers are compared only with decimals: write 1.0 for 1".into());
            }
            (Node::Number(a), Node::Number(b)) => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
            (Node::String(a), Node::String(b)) => {
                self.visit(a.len().min(b.len()) / BYTES_PER_VISIT)?;
                a.cmp(b)
            }
            (Node::Bool(a), Node::Bool(b)) if comparison.is_equality() => a.cmp(b),
            _ => return Err("incompatible types for comparison".into()),
        };
        Ok(comparison.accepts(order))
    }

    fn operand<'a>(&self, operand: &'a Operand, item: &'a Node) -> Matches<'a> {
        match operand {
            Operand::Literal(value) => self.visit(1).map(|()| vec![value]),
            Operand::Path(steps) => self.follow(steps, vec![item]),
        }
    }

    /// Outermost first. The JSON parser has bounded the depth.
    fn collect_containers<'a>(&self, value: &'a Node, found: &mut Vec<&'a Node>) -> Result<(), String> {
        if value.iter_children().next().is_some() {
            found.push(value);
        }
        for child in value.iter_children() {
            // The caller counts each container that is found.
            self.visit(child.iter_children().next().is_none().into())?;
            self.collect_containers(child, found)?;
        }
        Ok(())
    }

    fn visit(&self, count: usize) -> Result<(), String> {
        let left = self.visits_left.get().checked_sub(count);
        self.visits_left.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| format!("it visits over {MOST_VISITS} values: make it more specific"))
    }
}

fn list(value: &Node) -> Result<&[Node], String> {
    value.as_array().ok_or_else(|| "an index or filter is applied to what is not a list".into())
}

/// A negative index counts from the end.
fn position(items: &[Node], index: i64) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { items.len().checked_sub(distance) } else { Some(distance) }
}

fn element(items: &[Node], index: i64) -> Result<&Node, String> {
    let found = position(items, index).and_then(|at| items.get(at));
    found.ok_or_else(|| format!("array index out of bounds: index {index}, length {}", items.len()))
}

fn slice(items: &[Node], start: Option<i64>, end: Option<i64>) -> Result<&[Node], String> {
    let bounds = position(items, start.unwrap_or(0)).zip(end.map_or(Some(items.len()), |end| position(items, end)));
    let found = bounds.and_then(|(start, end)| if start == end { Some(&[][..]) } else { items.get(start..end) });
    found.ok_or_else(|| format!("a slice is out of the bounds of a list of {}", items.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hostile_paths_and_documents_are_refused_quickly() {
        let deep = (0..60).fold(json!(1), |inner, _| json!({"a": inner, "b": [1, 2]}));
        for (path, problem) in [
            (format!("{{{}}}", "..a".repeat(12)), "visits over"),
            (format!("{{{}}}", ".a".repeat(600)), "longer than"),
            (format!("{{.b{}}}", "[?(@".repeat(100)), "malformed"),
            ("{range .b[*]}".repeat(50), "malformed"),
            ("{.b[::0]}".into(), "malformed"),
            ("{.b[-9223372036854775808]}".into(), "out of bounds"),
            ("{.b[?(@==1)]}".into(), "write 1.0"),
        ] {
            let error = first_match(&path, &deep).unwrap_err();
            assert!(error.contains(problem), "{path}: {error}");
        }
        assert_eq!(first_match("{.b[?(@>1.0)]}", &deep), Ok(json!(2)));
    }

    #[test]
    fn scalars_and_string_bytes_count_as_visits() {
        let long_text = "a".repeat(1 << 20);
        let document = json!([[{"a": long_text, "b": long_text}], vec![0; 10_000]]);
        let repeat_index = |index: &str| format!("[{}]", [index; 300].join(","));
        for path in [format!("{{{}[?(@.a==@.b)]}}", repeat_index("0")), format!("{{{}..a}}", repeat_index("1"))] {
            assert!(first_match(&path, &document).unwrap_err().contains("visits over"), "{path}");
        }
    }
}
