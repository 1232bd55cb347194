//! Tokens into a tree, by precedence climbing. Nothing is read twice, so parsing is linear.

use std::ops::Range;

use super::lexer::{Kind, Token, is_name, tokenize};
use super::{Binary, Expr, Id, Loop, LoopCall, Member, Tree, Unary};
use crate::context::over_limit;
use crate::error::{Error, Result, quoted};
use crate::functions;
use crate::limits::MAX_NESTING;
use crate::value::Value;

pub fn parse(source: &str) -> Result<Tree> {
    let mut parser = Parser { tokens: tokenize(source)?, ..Parser::default() };
    if parser.at_end() {
        return Err(Error::new("the condition is empty"));
    }
    parser.tree.root = parser.sequence()?;
    if parser.at_end() { Ok(parser.tree) } else { Err(parser.unexpected("an operator")) }
}

#[derive(Default)]
struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    next: usize,
    tree: Tree,
    /// How deep evaluation recurses under each node.
    heights: Vec<usize>,
    depth: usize,
    variables: Vec<(&'s str, Id)>,
    /// The predicates around the current place, each with its list.
    predicates: Vec<(Loop, Id)>,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> &Token<'s> {
        &self.tokens[self.next]
    }

    fn at_end(&self) -> bool {
        matches!(self.peek().kind, Kind::End)
    }

    /// The symbol that many tokens ahead, or "".
    fn symbol(&self, ahead: usize) -> &'s str {
        self.tokens.get(self.next + ahead).filter(|token| matches!(token.kind, Kind::Symbol)).map_or("", |t| t.text)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.symbol(0) == symbol;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&quoted(symbol))) }
    }

    fn name(&mut self) -> Result<&'s str> {
        let Token { kind: Kind::Name, text, .. } = *self.peek() else { return Err(self.unexpected("a name")) };
        self.next += 1;
        Ok(text)
    }

    fn add(&mut self, expr: Expr, at: usize) -> Result<Id> {
        let height = match expr {
            // The evaluator walks a run of operators without recursion.
            Expr::Binary(_, left, right) if matches!(self.tree[left], Expr::Binary(..)) => {
                self.heights[left].max(self.heights[right] + 1)
            }
            _ => expr.operands().iter().map(|&operand| self.heights[operand] + 1).max().unwrap_or(0),
        };
        if height > MAX_NESTING {
            return Err(too_deep(at));
        }
        self.heights.push(height);
        Ok(self.tree.push(expr, at))
    }

    fn sequence(&mut self) -> Result<Id> {
        let at = self.peek().at;
        let mut parts = vec![self.expression(0)?];
        while self.eat(";") && !self.at_end() {
            parts.push(self.expression(0)?);
        }
        if let [only] = parts[..] { Ok(only) } else { self.add(Expr::Sequence(parts), at) }
    }

    /// An expression whose operators bind at least as tightly as `precedence`.
    fn expression(&mut self, precedence: u8) -> Result<Id> {
        if self.depth > MAX_NESTING {
            return Err(too_deep(self.peek().at));
        }
        self.depth += 1;
        let parsed = match (precedence, self.symbol(0)) {
            (0, "let") => self.declaration(),
            (0, "if") => self.if_else(),
            (0, _) => self.operations(0).and_then(|test| self.ternary(test)),
            _ => self.operations(precedence),
        };
        self.depth -= 1;
        parsed
    }

    fn declaration(&mut self) -> Result<Id> {
        self.expect("let")?;
        let at = self.peek().at;
        let name = self.name()?;
        self.expect("=")?;
        let value = self.expression(0)?;
        self.expect(";")?;
        if self.variables.iter().any(|(known, _)| *known == name) {
            return Err(Error::new(format!("{} is already declared", quoted(name))).at(at));
        }
        self.variables.push((name, value));
        let body = self.sequence()?;
        self.variables.pop();
        self.add(Expr::Let { name: name.into(), value, body }, at)
    }

    fn if_else(&mut self) -> Result<Id> {
        let at = self.peek().at;
        self.expect("if")?;
        let test = self.expression(0)?;
        let then = self.block()?;
        self.expect("else")?;
        let otherwise = if self.symbol(0) == "if" { self.expression(0)? } else { self.block()? };
        self.add(Expr::Conditional { test, then, otherwise }, at)
    }

    fn block(&mut self) -> Result<Id> {
        self.expect("{")?;
        let body = self.sequence()?;
        self.expect("}").map(|()| body)
    }

    fn ternary(&mut self, mut test: Id) -> Result<Id> {
        while let (at, true) = (self.peek().at, self.eat("?")) {
            let then = if self.symbol(0) == ":" { test } else { self.expression(0)? };
            self.expect(":")?;
            let otherwise = self.expression(0)?;
            test = self.add(Expr::Conditional { test, then, otherwise }, at)?;
        }
        Ok(test)
    }

    fn operations(&mut self, precedence: u8) -> Result<Id> {
        let start = self.peek().at;
        let mut left = self.operand()?;
        let mut after_coalesce = false;
        loop {
            let at = self.peek().at;
            if precedence == 0 && self.eat("|") {
                left = self.call(Some((left, start..at)))?;
                after_coalesce = false;
                continue;
            }
            let negated = self.symbol(0) == "not";
            let operator = Binary::spelled(self.symbol(usize::from(negated)))
                .filter(|operator| operator.precedence() >= precedence && (!negated || operator.is_negatable()));
            let Some(operator) = operator else { return Ok(left) };
            if after_coalesce && operator != Binary::Coalesce {
                return Err(mixed_with_coalesce(operator).at(at));
            }
            after_coalesce = operator == Binary::Coalesce;
            self.next += 1 + usize::from(negated);
            left = self.operation(left, operator, at)?;
            if negated {
                left = self.add(Expr::Unary(Unary::Not, left), at)?;
            }
        }
    }

    /// The right side of `operator`. `a < b < c` becomes `a < b && b < c`.
    fn operation(&mut self, left: Id, operator: Binary, at: usize) -> Result<Id> {
        let precedence = operator.precedence() + u8::from(operator != Binary::Power);
        let mut right = self.expression(precedence)?;
        let mut whole = self.add(Expr::Binary(operator, left, right), at)?;
        while let Some(next) = Binary::spelled(self.symbol(0)).filter(|n| n.is_ordering() && operator.is_ordering()) {
            let (middle, at) = (right, self.peek().at);
            self.next += 1;
            right = self.expression(precedence)?;
            let link = self.add(Expr::Binary(next, middle, right), at)?;
            whole = self.add(Expr::Binary(Binary::And, whole, link), at)?;
        }
        Ok(whole)
    }

    fn operand(&mut self) -> Result<Id> {
        let at = self.peek().at;
        if let Some(operator) = Unary::spelled(self.symbol(0)) {
            self.next += 1;
            let operand = self.expression(operator.precedence())?;
            return self.add(Expr::Unary(operator, operand), at);
        }
        if let Some(constant) = self.constant() {
            self.next += 1;
            return self.add(Expr::Literal(constant), at);
        }
        let primary = match self.symbol(0) {
            "(" => self.parenthesized(),
            "[" => self.list(),
            "{" => self.map(),
            "#" | "." => self.pointer(),
            "::" => self.expect("::").and_then(|()| self.call(None)),
            _ if matches!(self.peek().kind, Kind::Name) && self.symbol(1) == "(" => self.call(None),
            _ => self.atom(),
        };
        self.postfixes(primary?)
    }

    /// The literals that can have no field or index.
    fn constant(&self) -> Option<Value> {
        match (&self.peek().kind, self.peek().text) {
            (Kind::Literal(number @ (Value::Int(_) | Value::Float(_))), _) => Some(number.clone()),
            (Kind::Name, "true") => Some(Value::Bool(true)),
            (Kind::Name, "false") => Some(Value::Bool(false)),
            (Kind::Name, "nil") => Some(Value::Nil),
            _ => None,
        }
    }

    fn atom(&mut self) -> Result<Id> {
        let token = self.peek().clone();
        let expr = match token.kind {
            Kind::Literal(value) => Expr::Literal(value),
            Kind::Name => self.resolve(token.text),
            Kind::Symbol | Kind::End => return Err(self.unexpected("a value")),
        };
        self.next += 1;
        self.add(expr, token.at)
    }

    fn resolve(&self, name: &str) -> Expr {
        let variable = self.variables.iter().find(|(known, _)| *known == name);
        variable.map_or_else(|| Expr::Global(name.into()), |&(_, value)| Expr::Variable(value))
    }

    fn parenthesized(&mut self) -> Result<Id> {
        self.expect("(")?;
        let inner = self.sequence()?;
        self.expect(")").map(|()| inner)
    }

    /// Items up to `close`, separated by commas, of which one may trail.
    fn items<T>(&mut self, open: &str, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn arguments(&mut self) -> Result<Vec<Id>> {
        self.items("(", ")", |parser| parser.expression(0))
    }

    fn list(&mut self) -> Result<Id> {
        let at = self.peek().at;
        let items = self.items("[", "]", |parser| parser.expression(0))?;
        self.add(Expr::List(items), at)
    }

    fn map(&mut self) -> Result<Id> {
        let at = self.peek().at;
        let entries = self.items("{", "}", |parser| {
            let key = parser.map_key()?;
            parser.expect(":")?;
            Ok((key, parser.expression(0)?))
        })?;
        self.add(Expr::Map(entries), at)
    }

    fn map_key(&mut self) -> Result<Id> {
        match self.peek().kind {
            Kind::Literal(Value::Text(_)) => self.atom(),
            Kind::Name | Kind::Literal(Value::Int(_) | Value::Float(_)) => self.token_as_text(),
            _ if self.symbol(0) == "(" => self.expression(0),
            _ => Err(self.unexpected("a map key")),
        }
    }

    fn token_as_text(&mut self) -> Result<Id> {
        let Token { text, at, .. } = *self.peek();
        self.next += 1;
        self.add(Expr::Literal(Value::text(text)), at)
    }

    /// `#`, `#index`, `#acc`, or the `#` that `.field` leaves out.
    fn pointer(&mut self) -> Result<Id> {
        let at = self.peek().at;
        let Some(&(function, list)) = self.predicates.last() else { return Err(self.unexpected("a value")) };
        let named = self.eat("#") && matches!(self.peek().kind, Kind::Name);
        let expr = match if named { self.name()? } else { "" } {
            "" => Expr::Element(list),
            "index" => Expr::Position(function),
            "acc" => Expr::Accumulator(function),
            _ => return Err(Error::new("only `index` or `acc` may follow `#`").at(at)),
        };
        self.add(expr, at)
    }

    fn postfixes(&mut self, mut object: Id) -> Result<Id> {
        loop {
            let at = self.peek().at;
            let optional = self.eat("?.");
            let expr = if self.eat("[") {
                self.subscript(object, optional)?
            } else if optional || self.eat(".") {
                self.field(object, optional)?
            } else {
                return Ok(object);
            };
            object = self.add(expr, at)?;
        }
    }

    fn field(&mut self, object: Id, optional: bool) -> Result<Expr> {
        if !is_name(self.peek().text) {
            return Err(self.unexpected("a field name"));
        }
        let member = Member { object, key: self.token_as_text()?, optional, dotted: true };
        Ok(if self.symbol(0) == "(" { Expr::Method(member, self.arguments()?) } else { Expr::Member(member) })
    }

    fn subscript(&mut self, object: Id, optional: bool) -> Result<Expr> {
        let from = if self.symbol(0) == ":" { None } else { Some(self.expression(0)?) };
        let expr = match (from, self.eat(":")) {
            (Some(key), false) => Expr::Member(Member { object, key, optional, dotted: false }),
            _ if self.symbol(0) == "]" => Expr::Slice { list: object, from, to: None },
            _ => Expr::Slice { list: object, from, to: Some(self.expression(0)?) },
        };
        self.expect("]").map(|()| expr)
    }

    /// `name(arguments)`, where a pipe may have given the first argument and its place in the source.
    fn call(&mut self, piped: Option<(Id, Range<usize>)>) -> Result<Id> {
        let at = self.peek().at;
        let name = self.name()?;
        let expr = if let Some(function) = Loop::named(name) {
            self.loop_call(function, piped)?
        } else {
            let mut arguments = self.arguments()?;
            arguments.splice(..0, piped.map(|(first, _)| first));
            match functions::builtin(name) {
                Some(function) => Expr::Builtin(function, arguments),
                None => Expr::Call(self.add(self.resolve(name), at)?, arguments),
            }
        };
        self.add(expr, at)
    }

    fn loop_call(&mut self, function: Loop, piped: Option<(Id, Range<usize>)>) -> Result<Expr> {
        self.expect("(")?;
        let start = self.peek().at;
        let (more, (list, list_source)) = match piped {
            Some(piped) => (true, piped),
            None => {
                let list = (self.expression(0)?, start..self.peek().at);
                (self.eat(","), list)
            }
        };
        let backwards = matches!(function, Loop::FindLast | Loop::FindLastIndex);
        let mut call = LoopCall { function, list, list_source, predicate: None, extra: None, enough: None, backwards };
        if more && self.symbol(0) != ")" {
            self.predicates.push((function, list));
            call.predicate = Some(if self.symbol(0) == "{" { self.block()? } else { self.expression(0)? });
            self.predicates.pop();
            if self.eat(",") && matches!(function, Loop::Reduce | Loop::SortBy) {
                call.extra = Some(self.expression(0)?);
                self.eat(",");
            }
        } else if more && self.tokens[self.next - 1].text == "," || !matches!(function, Loop::Count | Loop::Sum) {
            return Err(self.unexpected("a predicate such as `# < 1`"));
        }
        self.expect(")").map(|()| Expr::Loop(call))
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end".into(),
            Kind::Literal(ref value) => value.ty().to_string(),
            Kind::Name | Kind::Symbol => quoted(token.text),
        };
        let error = Error::new(format!("expected {wanted}, found {found}")).at(token.at);
        let previous = self.next.checked_sub(1).map_or("", |previous| self.tokens[previous].text);
        match remedy(previous, token.text, self.symbol(1)) {
            Some(remedy) => error.remedy(remedy),
            None => error,
        }
    }
}

/// What was probably meant, for the slips that people make.
fn remedy(previous: &str, found: &str, next: &str) -> Option<&'static str> {
    Some(match (previous, found, next) {
        ("%", _, _) => "`%` is the remainder operator, so write 90% as 0.9",
        (_, "=", ">" | "<") => "write >= or <=",
        ("<", ">", _) | ("!=", "=", _) => "write != for inequality",
        (_, "=", _) => "write == to compare",
        (_, "AND" | "And" | "&", _) => "write && or `and`",
        (_, "OR" | "Or", _) => "write || or `or`",
        ("NOT", _, _) | (_, "NOT" | "IN", _) => "operators are lower case",
        ("|", _, _) => "`|` pipes into a function; write || for `or`",
        ("{", "{", _) => "an argument such as {{args.name}} has not been filled in",
        (_, "#", _) => "`#` belongs in a predicate, as in all(result, # < 1), and comments start with //",
        ("," | "{" | "&&" | "||", "", _) => "if a `#` came next, YAML took it for a comment: quote the whole condition",
        (_, ",", _) if previous.ends_with(|c: char| c.is_ascii_digit()) => "write decimals with a point, as in 0.9",
        _ => return None,
    })
}

fn mixed_with_coalesce(operator: Binary) -> Error {
    Error::new(format!("`{}` cannot follow `??` without parentheses", operator.symbol()))
        .remedy("write it like (result.value ?? 0) > 1")
}

fn too_deep(at: usize) -> Error {
    over_limit(MAX_NESTING, "levels of nesting").at(at)
}
