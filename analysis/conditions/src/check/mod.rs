//! Finds the errors that Go finds before it runs a condition, in branches that would never run too.

pub mod operators;
mod types;

pub use types::Type;

use crate::context::Context;
use crate::error::{Error, Result, quoted};
use crate::functions::{self, Function, argo};
use crate::syntax::{Binary, Expr, Id, Loop, LoopCall, Member, Tree, Unary};
use crate::value::{MapKind, Value};

/// The type of each node.
pub fn check(tree: &mut Tree, context: &mut Context) -> Result<Vec<Type>> {
    let mut checker = Checker { types: Vec::with_capacity(tree.nodes.len()), tree, context };
    for id in 0..checker.tree.nodes.len() {
        let ty = checker.node(id).map_err(|error| error.at(checker.tree.nodes[id].at))?;
        checker.types.push(ty);
    }
    Ok(checker.types)
}

struct Checker<'a> {
    tree: &'a mut Tree,
    context: &'a mut Context,
    types: Vec<Type>,
}

impl Checker<'_> {
    fn node(&mut self, id: Id) -> Result<Type> {
        let types = &self.types;
        Ok(match self.tree[id].clone() {
            Expr::Literal(value) => value.ty(),
            Expr::Global(name) if name == "$env" => Type::Map(MapKind::Object),
            Expr::Global(name) => self.global(&name)?,
            Expr::Variable(value) => types[value].clone(),
            Expr::Element(list) => types[list].element(),
            Expr::Position(Loop::Map | Loop::Reduce) => Type::Int,
            Expr::Position(_) => return Err(Error::new("`#index` exists only in map() and reduce()")),
            Expr::Accumulator(Loop::Reduce) => Type::Unknown,
            Expr::Accumulator(_) => return Err(Error::new("`#acc` exists only in reduce()")),
            Expr::List(items) => {
                let last = items.last().map(|&last| &types[last]);
                let shared = last.filter(|last| items.iter().all(|&item| types[item].resembles(last)));
                Type::list_of(shared.cloned().unwrap_or(if items.is_empty() { Type::Unknown } else { Type::Any }))
            }
            Expr::Map(_) => Type::Map(MapKind::Object),
            Expr::Unary(operator, operand) => operators::unary(operator, &types[operand])?,
            Expr::Binary(operator, left, right) => {
                if let (Binary::Matches, Some(Value::Text(pattern))) = (operator, self.tree.literal(right)) {
                    self.context.pattern(pattern)?;
                }
                operators::binary(operator, &types[left], &types[right])?
            }
            Expr::Conditional { test, then, otherwise } => {
                self.require(test, "a boolean", |ty| *ty == Type::Bool)?;
                operators::either(&types[then], &types[otherwise])
            }
            Expr::Let { name, .. } if self.context.global(&name).is_some() || is_builtin(&name) => {
                return Err(Error::new(format!("the name {} is taken", quoted(&name))).remedy("choose another"));
            }
            Expr::Let { body, .. } => types[body].clone(),
            Expr::Sequence(parts) => parts.last().map_or(Type::Nil, |&last| types[last].clone()),
            Expr::Member(member) => self.member(member)?,
            Expr::Slice { list, from, to } => {
                self.require(list, "a list or a string", |ty| ty.is_list() || *ty == Type::Text)?;
                if types[list].is_any() {
                    return Ok(Type::Unknown);
                }
                from.into_iter().chain(to).try_for_each(|bound| self.require(bound, "an int", Type::is_integer))?;
                types[list].clone()
            }
            Expr::Builtin(function, arguments) => function.check(&self.types_of(&arguments))?,
            Expr::Call(callee, arguments) => self.call(types[callee].clone(), &arguments)?,
            Expr::Method(member, arguments) => match &types[member.object] {
                Type::Any | Type::Unknown | Type::Map(_) => self.call(self.member(member)?, &arguments)?,
                receiver => functions::method(receiver, self.tree.literal_text(member.key).unwrap_or_default())?
                    .check(&self.types_of(&arguments))?,
            },
            Expr::Loop(call) => self.loop_call(&call).map_err(|error| error.within(call.function.name()))?,
        })
    }

    fn types_of(&self, ids: &[Id]) -> Vec<Type> {
        ids.iter().map(|&id| self.types[id].clone()).collect()
    }

    fn require(&self, id: Id, wanted: &str, fits: fn(&Type) -> bool) -> Result<()> {
        let ty = &self.types[id];
        if ty.is_any() || fits(ty) { Ok(()) } else { Err(ty.instead_of(wanted).at(self.tree.nodes[id].at)) }
    }

    fn global(&self, name: &str) -> Result<Type> {
        let ty = |value: Value| if self.context.is_untyped { Type::Unknown } else { value.ty() };
        self.context.global(name).map(ty).ok_or_else(|| {
            let error = Error::new(format!("unknown name {}", quoted(name)));
            match name {
                "null" | "None" => error.remedy("write nil"),
                "True" | "False" | "TRUE" | "FALSE" | "NOT" => error.remedy("write it in lower case"),
                "NaN" | "Inf" => error.remedy("test with isNaN() or isInf()"),
                "args" if self.context.result.is_some() => error.remedy("write an argument as {{args.NAME}}"),
                _ if is_builtin(name) => error.remedy(format!("it is a function, so write {name}(…)")),
                _ if self.context.result.is_some() => {
                    error.remedy("the measurement is `result`, and text needs quotes")
                }
                _ => error,
            }
        })
    }

    fn member(&self, Member { object, key, optional, dotted }: Member) -> Result<Type> {
        if matches!(&self.tree[object], Expr::Global(name) if name == "$env")
            && let Some(name) = self.tree.literal_text(key)
        {
            let found = self.context.global(name).map(|value| value.ty()).or(optional.then_some(Type::Unknown));
            return found.ok_or_else(|| Error::new("`$env` has no such member"));
        }
        match &self.types[object] {
            Type::Any | Type::Unknown => Ok(Type::Unknown),
            Type::Map(kind) if !operators::is_key(*kind, &self.types[key]) => {
                Err(self.types[key].instead_of("a string as the key"))
            }
            Type::Map(MapKind::Groups) => Ok(Type::list_of(Type::Any)),
            Type::Map(_) => Ok(Type::Any),
            list @ Type::List(..) if !dotted => self.require(key, "an int", Type::is_integer).map(|()| list.element()),
            other => Err(no_members(other)),
        }
    }

    fn call(&mut self, callee: Type, arguments: &[Id]) -> Result<Type> {
        match callee {
            Type::Any | Type::Unknown => Ok(Type::Unknown),
            Type::Function(function) => {
                self.promote_literals(function, arguments);
                function.check(&self.types_of(arguments))
            }
            other => Err(other.instead_of("a function")),
        }
    }

    /// Where a float is wanted, `1` and `n + 1` are read as `1.0` and `n + 1.0`.
    fn promote_literals(&mut self, function: &Function, arguments: &[Id]) {
        if !argo::FLOAT_TESTS.contains(function) {
            return;
        }
        let mut pending: Vec<Id> = arguments.iter().copied().filter(|&id| self.types[id].is_integer()).collect();
        while let Some(id) = pending.pop() {
            match self.tree[id] {
                Expr::Literal(Value::Int(number)) => self.tree[id] = Expr::Literal(Value::Float(number as f64)),
                Expr::Unary(Unary::Minus | Unary::Plus, operand) => pending.push(operand),
                Expr::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, left, right) => {
                    pending.extend([left, right]);
                }
                _ => {}
            }
        }
    }

    fn loop_call(&self, call: &LoopCall) -> Result<Type> {
        self.require(call.list, "a list", Type::is_list)?;
        let list = &self.types[call.list];
        let each = call.predicate.map_or_else(|| list.element(), |predicate| self.types[predicate].clone());
        if let Some(predicate) = call.predicate {
            match call.function {
                Loop::Map | Loop::Sum | Loop::Reduce | Loop::GroupBy | Loop::SortBy => {
                    self.require(predicate, "a value", |ty| *ty != Type::Nil)?;
                }
                _ => self.require(predicate, "a boolean", |ty| *ty == Type::Bool)?,
            }
        }
        if let (Loop::SortBy, Some(order)) = (call.function, call.extra) {
            self.require(order, "a string", |ty| *ty == Type::Text)?;
        }
        Ok(match call.function {
            Loop::All | Loop::Any | Loop::One | Loop::None => Type::Bool,
            Loop::Count | Loop::FindIndex | Loop::FindLastIndex => Type::Int,
            Loop::Find | Loop::FindLast => list.element(),
            Loop::Filter => Type::list_of(list.element()),
            Loop::SortBy => list.clone(),
            Loop::Map => Type::list_of(each),
            Loop::Sum | Loop::Reduce => each,
            Loop::GroupBy => Type::Map(MapKind::Groups),
        })
    }
}

fn is_builtin(name: &str) -> bool {
    Loop::named(name).is_some() || functions::builtin(name).is_some()
}

/// The error for `.field` or `[index]` on a value that has none.
pub fn no_members(ty: &Type) -> Error {
    match ty {
        Type::List(..) => Error::new("a list has no fields").remedy("pick an element first, as in result[0]"),
        Type::Nil => Error::new("nil has no fields or elements").remedy("test for nil first, or use ?. after a field"),
        Type::Float => Error::new("a float has no fields or elements").remedy("use the number as it is"),
        other => Error::new(format!("{other} has no fields or elements")),
    }
}
