//! Finds a condition's explicit tests for missing data, in its syntax tree.

mod members;

use std::collections::HashSet;

pub use self::members::{Case, Member};
use self::members::{Members, PathCollector};
use crate::syntax::{self, Binary, Expr, Id, Tree};
use crate::value::Value;

/// The cases of missing data that conditions test for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guards {
    /// `result` has length 0, as tested by `len(result) == 0`, `result == ""` or `first(result) ?? 0`.
    pub empty: bool,
    /// A field or element of `result` has length 0, as tested by `len(result[0].Values) > 0`.
    pub empty_member: bool,
    /// `result` or one of its members is nil, as tested by `isNil`, `default`, `== nil` or `??`.
    pub nil: bool,
    /// Which members are read, and which are tested by `len`, `isNaN`, `isInf`, `== "NaN"` or `== "+Inf"`.
    pub members: Members,
}

/// How the value of a node relates to `result`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Independent,
    Data(Level),
    Length(Level),
    /// One element, or nil if the list is empty.
    OptionalElement(Level),
    /// Any other function of `result`. The length of a `filter` is also 0 when there is data, so it is no guard.
    Derived,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Member,
}

/// Adds the guards of one condition to `guards`.
struct GuardFinder<'a> {
    guards: &'a mut Guards,
    paths: PathCollector<'a>,
    tree: &'a Tree,
    /// By node of `tree`, up to the one being visited.
    origins: Vec<Origin>,
}

impl Guards {
    /// The guards in any of `conditions`. A condition that does not parse has none.
    pub fn find<'a>(conditions: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut guards, mut members) = (Self::default(), Members::default());
        for tree in conditions.into_iter().filter_map(|condition| syntax::parse(condition).ok()) {
            let paths = PathCollector::new(&mut members, &tree);
            let mut finder = GuardFinder { guards: &mut guards, paths, tree: &tree, origins: Vec::new() };
            let length_limits = find_length_limits(&tree);
            for (id, node) in tree.nodes.iter().enumerate() {
                if !length_limits.contains(&id) {
                    finder.visit(&node.expr);
                }
                finder.origins.push(get_origin(&tree, &node.expr, &finder.origins));
            }
        }
        Self { members, ..guards }
    }
}

impl Case {
    /// The case that a string stands for. JSON has no such numbers, so servers send them as strings.
    pub fn from_text(text: &str) -> Option<Self> {
        match text {
            "NaN" => Some(Self::Nan),
            "Inf" | "+Inf" | "-Inf" | "Infinity" | "+Infinity" | "-Infinity" => Some(Self::Infinite),
            _ => None,
        }
    }
}

impl GuardFinder<'_> {
    fn visit(&mut self, expr: &Expr) {
        match *expr {
            Expr::Call(callee, ref arguments) => match (get_global_name(self.tree, callee), arguments.first()) {
                // These two ignore their first argument and test `result`.
                ("isNil" | "default", _) => self.guards.nil = true,
                ("isNaN", Some(subject)) => self.paths.add_test(*subject, Case::Nan),
                ("isInf", Some(subject)) => self.paths.add_test(*subject, Case::Infinite),
                _ => {}
            },
            Expr::Binary(Binary::Coalesce, left, _) => self.add_nil_test(left),
            Expr::Binary(operator, left, right)
                if operator.is_ordering() || matches!(operator, Binary::Equal | Binary::NotEqual | Binary::In) =>
            {
                for (subject, other) in [(left, right), (right, left)] {
                    if self.origins[other] == Origin::Independent {
                        self.add_comparison(subject, other);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_comparison(&mut self, subject: Id, constant: Id) {
        let tree = self.tree;
        let is_empty = match &tree[constant] {
            Expr::List(items) => items.is_empty(),
            Expr::Map(entries) => entries.is_empty(),
            _ => tree.literal_text(constant) == Some(""),
        };
        match (self.origins[subject], is_empty) {
            (Origin::Independent, _) => {}
            (Origin::Length(level), _) | (Origin::Data(level), true) => {
                self.add_empty_test(level);
                self.paths.add_test(subject, Case::Empty);
            }
            _ if matches!(tree.literal(constant), Some(Value::Nil)) => self.add_nil_test(subject),
            _ => {
                if let Some(case) = tree.literal_text(constant).and_then(Case::from_text) {
                    self.paths.add_test(subject, case);
                }
            }
        }
    }

    fn add_empty_test(&mut self, level: Level) {
        match level {
            Level::Root => self.guards.empty = true,
            Level::Member => self.guards.empty_member = true,
        }
    }

    fn add_nil_test(&mut self, subject: Id) {
        let origin = self.origins[subject];
        self.guards.nil |= matches!(origin, Origin::Data(_) | Origin::OptionalElement(_));
        if let Origin::OptionalElement(level) = origin {
            self.add_empty_test(level);
            self.paths.add_parent_test(subject);
        }
    }
}

/// The comparisons, such as that in `len(result) <= 1 && …`, that give 0 the same answer as 1 and then leave the
/// verdict to the other operand. They limit the length, and say nothing about an empty result.
fn find_length_limits(tree: &Tree) -> HashSet<Id> {
    let mut limits = HashSet::new();
    for node in &tree.nodes {
        if let Expr::Binary(operator @ (Binary::And | Binary::Or), left, right) = node.expr {
            let neutral = Some(operator == Binary::And);
            limits.extend(
                [left, right]
                    .into_iter()
                    .filter(|id| [0, 1].iter().all(|length| compare_length(tree, *id, *length) == neutral)),
            );
        }
    }
    limits
}

/// The value of the node `id` with `length` as its other operand, if it orders that against an integer literal.
fn compare_length(tree: &Tree, id: Id, length: i64) -> Option<bool> {
    let Expr::Binary(operator, left, right) = tree[id] else { return None };
    let ordering = match (tree.literal(left), tree.literal(right)) {
        (_, Some(Value::Int(bound))) => length.cmp(bound),
        (Some(Value::Int(bound)), _) => bound.cmp(&length),
        _ => return None,
    };
    match operator {
        Binary::Less => Some(ordering.is_lt()),
        Binary::LessOrEqual => Some(ordering.is_le()),
        Binary::Greater => Some(ordering.is_gt()),
        Binary::GreaterOrEqual => Some(ordering.is_ge()),
        _ => None,
    }
}

/// Empty unless the node is a global.
fn get_global_name(tree: &Tree, id: Id) -> &str {
    if let Expr::Global(name) = &tree[id] { name } else { "" }
}

/// `origins` has an entry for each earlier node, which includes the operands of `expr`.
fn get_origin(tree: &Tree, expr: &Expr, origins: &[Origin]) -> Origin {
    let origin_of_member = |parent: Id| match origins[parent] {
        Origin::Independent => Origin::Independent,
        _ => Origin::Data(Level::Member),
    };
    match *expr {
        Expr::Global(ref name) if name == "result" => Origin::Data(Level::Root),
        Expr::Call(callee, _) if get_global_name(tree, callee) == "default" => Origin::Data(Level::Root),
        Expr::Variable(value) | Expr::Binary(Binary::Coalesce, value, _) => origins[value],
        Expr::Element(list) => origin_of_member(list),
        Expr::Member(member) => origin_of_member(member.object),
        Expr::Builtin(function, ref arguments)
            if let Some(Origin::Data(level)) = arguments.first().map(|first| origins[*first]) =>
        {
            match function.name {
                "len" => Origin::Length(level),
                "first" | "last" | "get" | "min" | "max" => Origin::OptionalElement(level),
                "trim" | "keys" | "values" => Origin::Data(level),
                _ => Origin::Derived,
            }
        }
        _ if expr.operands().iter().all(|operand| origins[*operand] == Origin::Independent) => Origin::Independent,
        _ => Origin::Derived,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_guard_covers_only_its_own_case() {
        for (condition, expected) in [
            ("len(result) == 0 || result[0] < 1", "empty"),
            ("0 < len (result)", "empty"),
            ("let size = result | len(); size in [0, 1]", "empty"),
            ("result == [] || trim(result) == ''", "empty"),
            ("(first(result) ?? 0) < 1", "empty nil"),
            ("len(result[0].Values) >= 5", "empty_member"),
            ("all(result, len(.errors) == 0)", "empty_member"),
            ("isNil(result) || result < 1", "nil"),
            ("default(result, 0) < 1", "nil"),
            ("(result.errors ?? 0) < 1", "nil"),
            ("nil != result", "nil"),
            ("all(result, isNaN(#) || # < 1)", "nan"),
            ("result == 'NaN' || isNaN(asFloat(result))", "nan"),
            ("len(result) > 0 && !isNaN(result[0])", "empty nan"),
            ("len(result) < 3 || result[0] < 1", "empty"),
            ("len(result) >= 5 && result[0] > 1", "empty"),
            ("len(result) <= 1 && all(result, # < 1)", ""),
            ("1 < len(result) || any(result, # > 1)", ""),
            ("all(result, # < 1)", ""),
            ("len(filter(result, # > 1)) == 0", ""),
            ("len(filter(result, # < 1)) == len(result)", ""),
            ("sum(result) / len(result) > 1", ""),
            ("find(result, # > 1) == nil", ""),
            ("len([1]) == 1 && !isNaN(0.5) && (nil ?? true)", ""),
            ("result != 'len(result) isNaN' // isNil(result)", ""),
            ("len(result) ==", ""),
        ] {
            let Guards { empty, empty_member, nil, members } = Guards::find([condition]);
            let nan = members.get_root().get_element(0, Some(1)).is_tested_for(Case::Nan);
            let cases = [("empty", empty), ("empty_member", empty_member), ("nil", nil), ("nan", nan)];
            let found: Vec<_> = cases.into_iter().filter_map(|(name, is_found)| is_found.then_some(name)).collect();
            assert_eq!(found.join(" "), expected, "{condition}");
        }
    }

    #[test]
    fn a_test_for_nan_covers_only_the_elements_that_it_reads() {
        for (condition, expected) in [
            ("isNaN(result[0])", [true, false, false]),
            ("isNaN(result[-1]) || isNaN(first(result))", [true, false, true]),
            ("let ratio = result[0] / result[1]; isNaN(ratio)", [true, true, false]),
            ("any(result, isNaN(#))", [true; 3]),
            ("any(map(result, # * 2), isNaN(#))", [true; 3]),
            ("isNaN(sum(result))", [true; 3]),
            ("any(result, isInf(#))", [false; 3]),
        ] {
            let guards = Guards::find([condition]);
            let is_tested = |index| guards.members.get_root().get_element(index, Some(3)).is_tested_for(Case::Nan);
            assert_eq!([0, 1, 2].map(is_tested), expected, "{condition}");
        }
    }
}
