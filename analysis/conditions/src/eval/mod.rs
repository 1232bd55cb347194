//! Runs a checked tree. Each level of recursion is a level of nesting, which the parser has bounded.

pub mod access;
mod loops;
pub mod operators;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::functions::{self, Function};
use crate::syntax::{Binary, Expr, Id, Member, Tree};
use crate::value::{ListKind, MapKind, Value};

pub fn evaluate(tree: &Tree, context: Context) -> Result<Value> {
    let variables = vec![Value::Nil; tree.nodes.len()];
    Evaluator { tree, context, variables, frames: Vec::new(), operand_waits: false }.value(tree.root)
}

struct Evaluator<'a> {
    tree: &'a Tree,
    context: Context,
    /// By the node that gives the variable its value.
    variables: Vec<Value>,
    frames: Vec<loops::Frame>,
    /// Whether an earlier operand, argument or element is waiting for the value in hand.
    operand_waits: bool,
}

impl Evaluator<'_> {
    fn value(&mut self, id: Id) -> Result<Value> {
        Ok(self.link(id)?.unwrap_or(Value::Nil))
    }

    fn later_value(&mut self, id: Id) -> Result<Value> {
        let before = std::mem::replace(&mut self.operand_waits, true);
        let value = self.value(id);
        self.operand_waits = before;
        value
    }

    /// `None` if a `?.` met nil, which skips the rest of the chain.
    fn link(&mut self, id: Id) -> Result<Option<Value>> {
        let tree = self.tree;
        let outcome = self.context.spend_steps(1).and_then(|()| match &tree[id] {
            Expr::Member(member) => self.member(member),
            Expr::Method(member, arguments) => self.method(member, arguments),
            other => self.unchained(id, other).map(Some),
        });
        outcome.map_err(|error| error.at(tree.nodes[id].at))
    }

    fn unchained(&mut self, id: Id, expr: &Expr) -> Result<Value> {
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Global(name) => self.global(name),
            Expr::Variable(value) => Ok(self.variables[*value].clone()),
            Expr::Element(_) => self.element(),
            Expr::Position(_) => self.frame().map(|frame| Value::count(frame.index)),
            Expr::Accumulator(_) => self.frame().map(|frame| frame.accumulator.clone()),
            Expr::List(items) => self.values(items).and_then(|items| self.context.list(ListKind::Mixed, items)),
            Expr::Map(entries) => self.map(entries),
            Expr::Unary(operator, operand) => self.value(*operand).and_then(|v| operators::unary(*operator, &v)),
            Expr::Binary(..) => self.operations(id),
            Expr::Conditional { test, then, otherwise } => {
                self.test(*test).and_then(|holds| self.value(if holds { *then } else { *otherwise }))
            }
            Expr::Let { value, body, .. } => self.declare(*value, *body),
            Expr::Sequence(parts) => parts.iter().try_fold(Value::Nil, |_, &part| self.value(part)),
            Expr::Slice { list, from, to } => self.slice(*list, *from, *to),
            Expr::Builtin(function, arguments) => {
                self.values(arguments).and_then(|arguments| function.run(&mut self.context, &arguments))
            }
            Expr::Call(callee, arguments) => self.value(*callee).and_then(|callee| self.call(&callee, arguments)),
            Expr::Loop(call) => self.run_loop(call),
            Expr::Member(_) | Expr::Method(..) => self.value(id),
        }
    }

    fn test(&mut self, id: Id) -> Result<bool> {
        self.value(id)?.as_bool().map_err(|error| error.at(self.tree.nodes[id].at))
    }

    fn values(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(ids.len());
        for &id in ids {
            values.push(if values.is_empty() { self.value(id) } else { self.later_value(id) }?);
        }
        Ok(values)
    }

    fn global(&mut self, name: &str) -> Result<Value> {
        if let Some(value) = self.context.global(name) {
            return Ok(value);
        }
        // The checker lets no other name than `$env` through.
        let entries = self.context.globals().map(|(name, value)| (Value::text(name), value)).collect();
        self.context.map(MapKind::Object, entries)
    }

    fn declare(&mut self, value: Id, body: Id) -> Result<Value> {
        self.variables[value] = self.value(value)?;
        self.value(body)
    }

    fn map(&mut self, entries: &[(Id, Id)]) -> Result<Value> {
        let mut values = Vec::with_capacity(entries.len());
        for &(key, value) in entries {
            let key = self.later_value(key)?;
            key.as_text()?;
            values.push((key, self.later_value(value)?));
        }
        // In a literal, the first of equal keys wins.
        values.reverse();
        self.context.map(MapKind::Object, values)
    }

    /// A run such as `a + b - c`, which leans left and may be long, so it is walked in a loop.
    fn operations(&mut self, mut id: Id) -> Result<Value> {
        let mut pending = Vec::new();
        while let Expr::Binary(operator, left, right) = self.tree[id] {
            pending.push((operator, right, self.tree.nodes[id].at));
            id = left;
        }
        self.context.spend_steps(pending.len() - 1)?;
        let mut value = self.value(id)?;
        while let Some((operator, right, at)) = pending.pop() {
            value = self.operation(operator, value, right).map_err(|error| error.at(at))?;
        }
        Ok(value)
    }

    fn operation(&mut self, operator: Binary, left: Value, right: Id) -> Result<Value> {
        let right = match operator {
            Binary::And | Binary::Or if left.as_bool()? == (operator == Binary::Or) => return Ok(left),
            Binary::Coalesce if !left.is_nil() => return Ok(left),
            Binary::And | Binary::Or | Binary::Coalesce => self.value(right),
            _ => self.later_value(right),
        }?;
        operators::binary(operator, &left, &right, &mut self.context)
    }

    fn object(&mut self, member: &Member) -> Result<Option<Value>> {
        let object = self.link(member.object)?;
        let object = if member.dotted { object } else { object.or(Some(Value::Nil)) };
        Ok(object.filter(|object| !(member.optional && object.is_nil())))
    }

    fn member(&mut self, member: &Member) -> Result<Option<Value>> {
        let Some(object) = self.object(member)? else { return Ok(None) };
        let key = self.later_value(member.key)?;
        self.context.spend_steps(key.weight() - 1)?;
        access::member(&object, &key)
            .map(|value| Some(if member.optional && value.is_nil() { Value::Nil } else { value }))
    }

    fn slice(&mut self, list: Id, from: Option<Id>, to: Option<Id>) -> Result<Value> {
        let list = self.value(list)?;
        let from = from.map_or(Ok(Value::Int(0)), |from| self.later_value(from))?;
        let to = to.map_or(Ok(Value::Int(i64::MAX)), |to| self.later_value(to))?;
        access::slice(&list, from.to_int()?, to.to_int()?, &mut self.context)
    }

    fn call(&mut self, callee: &Value, arguments: &[Id]) -> Result<Value> {
        let Value::Function(function) = callee else { return Err(callee.ty().instead_of("a function")) };
        self.checked_arguments(function, arguments).and_then(|arguments| function.run(&mut self.context, &arguments))
    }

    fn method(&mut self, member: &Member, arguments: &[Id]) -> Result<Option<Value>> {
        let Some(receiver) = self.object(member)? else { return Ok(None) };
        if let Value::Map(_) = receiver {
            let callee = access::member(&receiver, &self.value(member.key)?)?;
            return self.call(&callee, arguments).map(Some);
        }
        let method = functions::method(&receiver.ty(), self.tree.literal_text(member.key).unwrap_or_default())?;
        let mut arguments = self.checked_arguments(method, arguments)?;
        arguments.insert(0, receiver);
        method.run(&mut self.context, &arguments).map(Some)
    }

    /// The arguments of a function that may not have been known to the checker.
    fn checked_arguments(&mut self, function: &Function, arguments: &[Id]) -> Result<Vec<Value>> {
        let arguments = self.values(arguments)?;
        function.check(&arguments.iter().map(Value::ty).collect::<Vec<_>>())?;
        Ok(arguments)
    }

    fn frame(&mut self) -> Result<&mut loops::Frame> {
        self.frames.last_mut().ok_or_else(|| Error::new("`#` is outside a predicate"))
    }
}
