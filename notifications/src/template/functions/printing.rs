//! Go's own functions that make text. gotmpl's would build a result of any size.

use gotmpl::{Result, Template, Value};

use super::super::budget::{error, spend, spend_on};
use super::super::values::text;
use super::{ANY, Function};

/// The widest field that gotmpl pads.
const WIDEST: usize = 1 << 16;
const MOST_ARGUMENTS: usize = 100;

pub const FUNCTIONS: &[Function] = &[
    ("print", 0..=ANY, |a| Ok(print(a).into())),
    ("println", 0..=ANY, |a| Ok((a.iter().map(Value::to_string).collect::<Vec<_>>().join(" ") + "\n").into())),
    ("printf", 1..=MOST_ARGUMENTS, printf),
    ("html", 1..=ANY, |a| Ok(gotmpl::html_escape(&print(a)).into())),
    ("js", 1..=ANY, |a| Ok(gotmpl::js_escape(&print(a)).into())),
    ("urlquery", 1..=ANY, |a| Ok(gotmpl::url_encode(&print(a)).into())),
];

/// A space goes between two values of which neither is a string.
fn print(values: &[Value]) -> String {
    let is_spaced = |at: usize| at > 0 && values[at - 1..=at].iter().all(|value| value.as_str().is_none());
    values.iter().enumerate().map(|(at, value)| format!("{}{value}", if is_spaced(at) { " " } else { "" })).collect()
}

fn printf(arguments: &[Value]) -> Result<Value> {
    let mut arguments = arguments.to_vec();
    let format = text(&arguments[0])?.to_owned();
    let (mut rest, mut position) = (format.as_str(), 0);
    while let Some((_, after)) = rest.split_once('%') {
        let end = after.find(|c: char| !c.is_ascii_digit() && !"+-# .*[]".contains(c)).unwrap_or(after.len());
        let (options, mut following) = (&after[..end], after[end..].chars());
        let verb = following.next();
        rest = following.as_str();
        let widths = options.split(|c: char| !c.is_ascii_digit()).map(|it| it.parse().unwrap_or(WIDEST * it.len()));
        spend(widths.map(|width| width.min(WIDEST)).sum::<usize>() + options.matches('*').count() * WIDEST)?;
        // With an index, one argument can be printed again and again.
        if options.contains('[') {
            arguments[1..].iter().try_for_each(spend_on)?;
        }
        position += usize::from(verb != Some('%')) + options.matches('*').count();
        // After an Event, Argo's whole numbers are floats.
        if let (Some('e' | 'f' | 'g'), Some(argument)) = (verb, arguments.get_mut(position))
            && let Value::Int(whole) = *argument
        {
            *argument = Value::Float(whole as f64);
        }
    }
    // The only way to gotmpl's formatting is through a template.
    let call: String = (0..arguments.len()).map(|at| format!(" (index . {at})")).collect();
    let printed = Template::new("").parse(&format!("{{{{printf{call}}}}}"))?.execute_to_string(&arguments.into());
    printed.map(Value::from).map_err(|cause| error(cause.to_string()))
}
