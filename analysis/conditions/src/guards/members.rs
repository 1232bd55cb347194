//! The members of `result` that conditions refer to, as a trie of their paths.

use std::collections::{BTreeMap, HashSet};

use crate::syntax::{Binary, Expr, Id, Loop, Tree, Unary};
use crate::value::Value;

/// Bounds the work for each value of a reply. More paths than this match one value only in a contrived condition.
const MAX_MATCHING_PATHS: usize = 16;
const ROOT: usize = 0;

/// A case of missing data in one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Empty,
    Nan,
    Infinite,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// A negative one counts from the end.
    Index(i64),
    Field(String),
    /// `#` in a predicate, or a key that is computed.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Node {
    parent: usize,
    children: BTreeMap<Key, usize>,
    /// By [`Case`].
    is_tested: [bool; 3],
    is_iterated: bool,
}

/// Where the value of an expression is in `result`, by its node in the trie.
#[derive(Clone, Copy)]
enum Location {
    Exact(usize),
    /// A list of some of that node's elements, at unknown indexes.
    Subset(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Members {
    nodes: Vec<Node>,
}

/// One value of a reply, with the paths that lead to it.
pub struct Member<'a> {
    members: &'a Members,
    nodes: Vec<usize>,
    /// By [`Case`]. A test for NaN or infinity covers all that is inside its subject, as in `isNaN(sum(result))`.
    is_tested: [bool; 3],
}

/// Adds the paths of one condition to [`Members`].
pub(crate) struct PathCollector<'a> {
    members: &'a mut Members,
    tree: &'a Tree,
    /// By node of `tree`.
    locations: Vec<Option<Location>>,
    visited: HashSet<(Id, usize)>,
}

impl Default for Members {
    fn default() -> Self {
        Self { nodes: vec![Node::default()] }
    }
}

impl Members {
    /// `result` itself.
    pub fn get_root(&self) -> Member<'_> {
        Member { members: self, nodes: vec![ROOT], is_tested: self.nodes[ROOT].is_tested }
    }

    /// Whether a predicate ranges over a field or element of `result` whose length is not tested.
    pub fn has_untested_list(&self) -> bool {
        self.nodes.iter().skip(1).any(|node| node.is_iterated && !node.is_tested[Case::Empty as usize])
    }

    fn add_child(&mut self, parent: usize, key: Key) -> usize {
        let next_index = self.nodes.len();
        let child = *self.nodes[parent].children.entry(key).or_insert(next_index);
        if child == next_index {
            self.nodes.push(Node { parent, ..Node::default() });
        }
        child
    }
}

impl Member<'_> {
    /// Whether a condition refers to it.
    pub fn is_read(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn is_tested_for(&self, case: Case) -> bool {
        self.is_tested[case as usize]
    }

    /// Without the list's `length`, a path that counts from the end does not match.
    pub fn get_element(&self, index: usize, length: Option<usize>) -> Self {
        let from_end = length.map(|length| Key::Index(index as i64 - length as i64));
        self.get_child(&[Some(Key::Any), Some(Key::Index(index as i64)), from_end])
    }

    pub fn get_field(&self, name: &str) -> Self {
        self.get_child(&[Some(Key::Any), self.is_read().then(|| Key::Field(name.into()))])
    }

    fn get_child(&self, keys: &[Option<Key>]) -> Self {
        let trie = &self.members.nodes;
        let children =
            self.nodes.iter().flat_map(|node| keys.iter().flatten().filter_map(|key| trie[*node].children.get(key)));
        let nodes: Vec<_> = children.copied().take(MAX_MATCHING_PATHS).collect();
        let is_tested = [Case::Empty, Case::Nan, Case::Infinite].map(|case| {
            (case != Case::Empty && self.is_tested_for(case))
                || nodes.iter().any(|node| trie[*node].is_tested[case as usize])
        });
        Self { members: self.members, nodes, is_tested }
    }
}

impl<'a> PathCollector<'a> {
    pub(crate) fn new(members: &'a mut Members, tree: &'a Tree) -> Self {
        let mut collector = Self { members, tree, locations: Vec::new(), visited: HashSet::new() };
        for node in &tree.nodes {
            let location = collector.locate(&node.expr);
            collector.locations.push(location);
        }
        collector
    }

    /// Marks the members from which `subject` is computed as tested for `case`.
    pub(crate) fn add_test(&mut self, subject: Id, case: Case) {
        let mut stack = vec![subject];
        while let Some(id) = stack.pop() {
            if !self.visited.insert((id, case as usize)) {
                continue;
            }
            match (self.locations[id], &self.tree[id]) {
                (Some(Location::Exact(node) | Location::Subset(node)), _) => {
                    self.members.nodes[node].is_tested[case as usize] = true;
                }
                (None, Expr::Variable(source) | Expr::Element(source)) => stack.push(*source),
                (None, expr) => stack.extend(expr.operands()),
            }
        }
    }

    /// Marks the list that has `element` as tested for being empty, as `first(list) ?? 0` does.
    pub(crate) fn add_parent_test(&mut self, element: Id) {
        if let Some(Location::Exact(node)) = self.locations[element] {
            let parent = self.members.nodes[node].parent;
            self.members.nodes[parent].is_tested[Case::Empty as usize] = true;
        }
    }

    fn locate(&mut self, expr: &Expr) -> Option<Location> {
        match *expr {
            Expr::Global(ref name) if name == "result" => Some(Location::Exact(ROOT)),
            Expr::Call(callee, _) if matches!(&self.tree[callee], Expr::Global(name) if name == "default") => {
                Some(Location::Exact(ROOT))
            }
            Expr::Variable(value) | Expr::Binary(Binary::Coalesce, value, _) => self.locations[value],
            Expr::Element(list) => self.locate_child(list, Key::Any),
            Expr::Member(member) => self.locate_child(member.object, get_key(self.tree, member.key)),
            Expr::Slice { list, .. } => self.locate_subset(list),
            Expr::Builtin(function, ref arguments) => {
                let list = *arguments.first()?;
                match function.name {
                    "first" => self.locate_child(list, Key::Index(0)),
                    "last" => self.locate_child(list, Key::Index(-1)),
                    "get" => self.locate_child(list, get_key(self.tree, *arguments.get(1)?)),
                    "min" | "max" if arguments.len() == 1 => self.locate_child(list, Key::Any),
                    "values" | "sort" | "reverse" | "take" | "uniq" => self.locate_subset(list),
                    _ => None,
                }
            }
            Expr::Loop(ref call) => {
                let (Location::Exact(node) | Location::Subset(node)) = self.locations[call.list]?;
                self.members.nodes[node].is_iterated = true;
                match call.function {
                    Loop::Filter | Loop::SortBy => Some(Location::Subset(node)),
                    Loop::Find | Loop::FindLast => self.locate_child(call.list, Key::Any),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn locate_child(&mut self, parent: Id, key: Key) -> Option<Location> {
        Some(Location::Exact(match self.locations[parent]? {
            Location::Exact(node) => self.members.add_child(node, key),
            Location::Subset(node) => self.members.add_child(node, Key::Any),
        }))
    }

    fn locate_subset(&self, list: Id) -> Option<Location> {
        let (Location::Exact(node) | Location::Subset(node)) = self.locations[list]?;
        Some(Location::Subset(node))
    }
}

fn get_key(tree: &Tree, id: Id) -> Key {
    let (literal, sign) = match tree[id] {
        Expr::Unary(Unary::Minus, operand) => (operand, -1),
        _ => (id, 1),
    };
    match tree.literal(literal) {
        Some(Value::Int(index)) => Key::Index(index.saturating_mul(sign)),
        _ => tree.literal_text(id).map_or(Key::Any, |name| Key::Field(name.into())),
    }
}
