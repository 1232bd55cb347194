//! The grammar: text, with paths in braces.

use std::cmp::Ordering;

use winnow::ascii::{dec_int, multispace0, multispace1};
use winnow::combinator::{alt, delimited, not, opt, preceded, repeat, separated, terminated};
use winnow::token::{any, none_of, one_of, take_till, take_while};
use winnow::{Parser, Result};

use crate::json::Node;

const LONGEST: usize = 1024;
/// Of ranges and filters together, which are all that nests.
const MOST_NESTED: usize = 8;

#[derive(Clone, Debug)]
pub enum Part {
    Literal(Node),
    Path(Vec<Step>),
    Range(Vec<Step>, Vec<Part>),
}

#[derive(Clone, Debug)]
pub enum Step {
    Field(String),
    Wildcard,
    /// To every list and object from here down.
    Descend,
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        stride: usize,
    },
    Union(Vec<Vec<Step>>),
    /// With no comparison, the operand only has to exist.
    Filter(Operand, Option<(Comparison, Operand)>),
}

#[derive(Clone, Debug)]
pub enum Operand {
    Literal(Node),
    Path(Vec<Step>),
}

/// Whether it accepts less, equal and greater.
#[derive(Clone, Copy, Debug)]
pub struct Comparison([bool; 3]);

impl Comparison {
    pub fn accepts(self, order: Ordering) -> bool {
        self.0[usize::from(order.is_ge()) + usize::from(order.is_gt())]
    }

    pub fn is_equality(self) -> bool {
        self.0[0] == self.0[2]
    }
}

pub fn parse(template: &str) -> Result<Vec<Part>, String> {
    if template.len() > LONGEST {
        return Err(format!("it is longer than {LONGEST} bytes"));
    }
    if template.matches("[?(").count() + template.matches("range ").count() > MOST_NESTED {
        return Err(format!("it has more than {MOST_NESTED} filters and ranges"));
    }
    parts.parse(template).map_err(|error| format!("see byte {}; a path looks like {{$.data[0].ok}}", error.offset()))
}

fn parts(input: &mut &str) -> Result<Vec<Part>> {
    let text = take_till(1.., '{').map(|text: &str| Part::Literal(Node::String(text.into())));
    let opening = braced(preceded(("range", multispace1), path));
    let range = (opening, terminated(parts, braced("end"))).map(|(steps, body)| Part::Range(steps, body));
    repeat(0.., alt((text, range, braced(literal).map(Part::Literal), braced(path).map(Part::Path)))).parse_next(input)
}

fn braced<'a, T>(
    inner: impl Parser<&'a str, T, winnow::error::ContextError>,
) -> impl Parser<&'a str, T, winnow::error::ContextError> {
    delimited(('{', multispace0), inner, (multispace0, '}'))
}

fn path(input: &mut &str) -> Result<Vec<Step>> {
    let descent = preceded("..", opt(field)).map(|field| [Step::Descend].into_iter().chain(field).collect());
    let dotted = preceded('.', opt(field)).map(Vec::from_iter);
    let bracketed = delimited('[', alt((filter.map(|filter| vec![filter]), union)), ']');
    // Both stand for where the path begins.
    let origin = one_of(['$', '@']).value(Vec::new());
    let steps: Vec<Vec<Step>> = repeat(0.., alt((descent, dotted, bracketed, origin))).parse_next(input)?;
    Ok(steps.concat())
}

fn field(input: &mut &str) -> Result<Step> {
    let plain = none_of(|c: char| c.is_whitespace() || ".,[]$@{}\\()<>=!'".contains(c));
    let name = repeat(1.., alt((preceded('\\', any), plain)));
    name.map(|name: String| if name == "*" { Step::Wildcard } else { Step::Field(name) }).parse_next(input)
}

fn union(input: &mut &str) -> Result<Vec<Step>> {
    // As in kubectl, a dot in a quoted key still divides it.
    let key = delimited('\'', separated(1.., field, '.'), '\'');
    let member = delimited(multispace0, alt((key, subscript.map(|step| vec![step]))), multispace0);
    separated(1.., member, ',').map(|paths| vec![Step::Union(paths)]).parse_next(input)
}

fn subscript(input: &mut &str) -> Result<Step> {
    let stride = opt(preceded(':', opt(dec_int))).verify_map(|stride: Option<Option<i64>>| {
        usize::try_from(stride.flatten().unwrap_or(1)).ok().filter(|stride| *stride > 0)
    });
    let slice = (terminated(opt(dec_int), ':'), opt(dec_int), stride);
    alt((
        '*'.value(Step::Slice { start: None, end: None, stride: 1 }),
        slice.map(|(start, end, stride)| Step::Slice { start, end, stride }),
        dec_int.map(Step::Index),
    ))
    .parse_next(input)
}

fn filter(input: &mut &str) -> Result<Step> {
    let comparison = alt((
        "==".value([false, true, false]),
        "!=".value([true, false, true]),
        "<=".value([true, true, false]),
        ">=".value([false, true, true]),
        "<".value([true, false, false]),
        ">".value([false, false, true]),
    ));
    let test = (operand, opt((comparison.map(Comparison), operand)));
    delimited("?(", test, ')').map(|(left, test)| Step::Filter(left, test)).parse_next(input)
}

fn operand(input: &mut &str) -> Result<Operand> {
    let some_path = preceded(not(one_of(|c: char| !"@$.".contains(c))), path);
    delimited(multispace0, alt((literal.map(Operand::Literal), some_path.map(Operand::Path))), multispace0)
        .parse_next(input)
}

fn literal(input: &mut &str) -> Result<Node> {
    let quoted = |quote: char| {
        let escape = preceded('\\', alt(('n'.value('\n'), 't'.value('\t'), any)));
        delimited(quote, repeat(0.., alt((escape, none_of([quote, '\\'])))), quote)
            .map(|text: String| Node::String(text.into()))
    };
    let number = take_while(1.., ('0'..='9', '-', '.')).verify_map(|text| serde_json::from_str(text).ok());
    alt((quoted('"'), quoted('\''), number, "true".value(Node::Bool(true)), "false".value(Node::Bool(false))))
        .parse_next(input)
}
