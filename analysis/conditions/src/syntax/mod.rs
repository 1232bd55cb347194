//! The syntax tree.

mod lexer;
mod operator;
mod parser;

use std::ops::{Index, IndexMut, Range};

pub use lexer::{control_character, same_tokens};
pub use operator::{Binary, Unary};
pub use parser::parse;

use crate::functions::Function;
use crate::value::Value;

/// The place of a node in its [`Tree`].
pub type Id = usize;

/// Nodes in one array, each after its operands, so that a pass over the tree is a loop and needs no stack.
#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub root: Id,
}

#[derive(Clone)]
pub struct Node {
    pub expr: Expr,
    /// The byte of the source that an error points at.
    pub at: usize,
}

#[derive(Clone)]
pub enum Expr {
    Literal(Value),
    /// `result`, `$env` or one of Argo's functions.
    Global(String),
    /// A `let` variable, known by the node that gives its value.
    Variable(Id),
    /// `#`, with the list that it ranges over.
    Element(Id),
    /// `#index`, with the function whose predicate it is in.
    Position(Loop),
    /// `#acc`, likewise.
    Accumulator(Loop),
    List(Vec<Id>),
    Map(Vec<(Id, Id)>),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Conditional {
        test: Id,
        then: Id,
        otherwise: Id,
    },
    Let {
        name: String,
        value: Id,
        body: Id,
    },
    Sequence(Vec<Id>),
    Member(Member),
    Slice {
        list: Id,
        from: Option<Id>,
        to: Option<Id>,
    },
    Builtin(&'static Function, Vec<Id>),
    /// A call of one of Argo's functions, or of a variable.
    Call(Id, Vec<Id>),
    Method(Member, Vec<Id>),
    Loop(LoopCall),
}

#[derive(Clone, Copy)]
pub struct Member {
    pub object: Id,
    pub key: Id,
    /// Written with `?.`.
    pub optional: bool,
    /// Written `.name`. Only this form is skipped when an earlier `?.` met nil.
    pub dotted: bool,
}

#[derive(Clone)]
pub struct LoopCall {
    pub function: Loop,
    pub list: Id,
    /// Where `list` is in the source.
    pub list_source: Range<usize>,
    pub predicate: Option<Id>,
    /// The initial value of `reduce`, or the order of `sortBy`.
    pub extra: Option<Id>,
    /// How many matches settle the answer, so that later elements are not looked at.
    pub enough: Option<usize>,
    pub backwards: bool,
}

/// The built-in functions that take a predicate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loop {
    All,
    Any,
    One,
    None,
    Count,
    Filter,
    Find,
    FindIndex,
    FindLast,
    FindLastIndex,
    Map,
    Sum,
    Reduce,
    GroupBy,
    SortBy,
}

impl Loop {
    const NAMES: [(&str, Self); 15] = [
        ("all", Self::All),
        ("any", Self::Any),
        ("one", Self::One),
        ("none", Self::None),
        ("count", Self::Count),
        ("filter", Self::Filter),
        ("find", Self::Find),
        ("findIndex", Self::FindIndex),
        ("findLast", Self::FindLast),
        ("findLastIndex", Self::FindLastIndex),
        ("map", Self::Map),
        ("sum", Self::Sum),
        ("reduce", Self::Reduce),
        ("groupBy", Self::GroupBy),
        ("sortBy", Self::SortBy),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, known)| *known == self).map_or("", |(name, _)| name)
    }
}

impl Expr {
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Literal(_) | Self::Global(_) | Self::Variable(_) => Vec::new(),
            Self::Element(_) | Self::Position(_) | Self::Accumulator(_) => Vec::new(),
            Self::List(items) | Self::Sequence(items) | Self::Builtin(_, items) => items.clone(),
            Self::Map(entries) => entries.iter().flat_map(|&(key, value)| [key, value]).collect(),
            Self::Unary(_, operand) => vec![*operand],
            Self::Binary(_, first, second) | Self::Let { value: first, body: second, .. } => vec![*first, *second],
            Self::Conditional { test, then, otherwise } => vec![*test, *then, *otherwise],
            Self::Member(member) => vec![member.object, member.key],
            Self::Slice { list, from, to } => [Some(*list), *from, *to].into_iter().flatten().collect(),
            Self::Call(callee, arguments) => [&[*callee], &arguments[..]].concat(),
            Self::Method(member, arguments) => [&[member.object], &arguments[..]].concat(),
            Self::Loop(call) => [Some(call.list), call.predicate, call.extra].into_iter().flatten().collect(),
        }
    }
}

impl Tree {
    pub fn push(&mut self, expr: Expr, at: usize) -> Id {
        self.nodes.push(Node { expr, at });
        self.nodes.len() - 1
    }

    pub fn literal(&self, id: Id) -> Option<&Value> {
        match &self[id] {
            Expr::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub fn literal_text(&self, id: Id) -> Option<&str> {
        std::str::from_utf8(self.literal(id)?.as_text().ok()?).ok()
    }
}

impl Index<Id> for Tree {
    type Output = Expr;

    fn index(&self, id: Id) -> &Expr {
        &self.nodes[id].expr
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Expr {
        &mut self.nodes[id].expr
    }
}
