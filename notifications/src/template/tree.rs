//! Adds to a parsed template what gotmpl lacks: a check of function names, a price for each repetition, and the
//! methods of times.

use gotmpl::parse::{ActionNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos};

use super::functions::{self, METHOD, SPEND, is_time_method};
use crate::quoted;

/// For the body of a template or of a loop, which then pays for all that is in it each time that it runs.
pub fn prepare(body: &mut ListNode) -> Result<(), String> {
    let (pos, steps) = (body.pos, 1 + list(body)?);
    let call = pipe_of(pos, vec![Expr::Identifier(pos, SPEND.into()), Expr::Number(pos, Number::Int(steps))]);
    body.nodes.insert(0, Node::Action(ActionNode { pos, pipe: call }));
    Ok(())
}

/// These return the steps that one run takes at most.
fn list(body: &mut ListNode) -> Result<i64, String> {
    body.nodes.iter_mut().map(|it| Ok(1 + node(it)?)).sum()
}

fn node(node: &mut Node) -> Result<i64, String> {
    match node {
        Node::Action(action) => pipe(&mut action.pipe),
        Node::If(branch) | Node::With(branch) => {
            Ok(pipe(&mut branch.pipe)? + list(&mut branch.body)? + branch.else_body.as_mut().map_or(Ok(0), list)?)
        }
        Node::Range(branch) => {
            prepare(&mut branch.body)?;
            Ok(pipe(&mut branch.pipe)? + branch.else_body.as_mut().map_or(Ok(0), list)?)
        }
        Node::Template(call) => call.pipe.as_mut().map_or(Ok(0), pipe),
        Node::List(inner) => list(inner),
        Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(0),
    }
}

fn pipe(pipe: &mut PipeNode) -> Result<i64, String> {
    let mut steps = 0;
    for CommandNode { args, .. } in &mut pipe.commands {
        // A method that comes first takes the arguments after it.
        if let Some(call) = args.first().and_then(method_call) {
            args.splice(..1, call);
        }
        steps += args.iter_mut().map(expression).sum::<Result<i64, _>>()?;
    }
    Ok(steps)
}

fn expression(expr: &mut Expr) -> Result<i64, String> {
    if let Some(call) = method_call(expr) {
        *expr = Expr::Pipe(expr.pos(), pipe_of(expr.pos(), call));
    }
    Ok(1 + match expr {
        Expr::Identifier(pos, name) if !functions::exists(name) => {
            return Err(format!("line {}: there is no function {}; the manual lists them", pos.line, quoted(name)));
        }
        Expr::Pipe(_, inner) => pipe(inner)?,
        Expr::Chain(_, inner, fields) => expression(inner)? + fields.len() as i64,
        Expr::Field(_, fields) | Expr::Variable(_, _, fields) => fields.len() as i64,
        _ => 0,
    })
}

/// `$time.UTC.Format` as a function and its first arguments: the names, and then the receiver.
fn method_call(expr: &Expr) -> Option<Vec<Expr>> {
    let (Expr::Field(pos, fields) | Expr::Variable(pos, _, fields) | Expr::Chain(pos, _, fields)) = expr else {
        return None;
    };
    let first = fields.iter().rposition(|field| !is_time_method(field)).map_or(0, |last| last + 1);
    let names = Some(fields[first..].join(".")).filter(|names| !names.is_empty())?;
    let mut receiver = expr.clone();
    if let Expr::Field(_, fields) | Expr::Variable(_, _, fields) | Expr::Chain(_, _, fields) = &mut receiver {
        fields.truncate(first);
    }
    Some(vec![Expr::Identifier(*pos, METHOD.into()), Expr::String(*pos, names.into()), receiver])
}

fn pipe_of(pos: Pos, args: Vec<Expr>) -> PipeNode {
    PipeNode { pos, decl: Vec::new(), commands: vec![CommandNode { pos, args }], is_assign: false }
}
