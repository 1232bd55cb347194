//! Functions that make times, durations and time zones, and the methods of those.

use std::rc::Rc;

use super::conversions::to_string;
use super::{ANYTHING, Function, INTEGER, Parameter, TEXT, takes, takes_optional};
use crate::check::Type;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::time::{self, HOUR, MINUTE, SECOND, Time, Zone, duration};
use crate::value::Value;

const TIME: Parameter = Parameter("a time", |ty| *ty == Type::Time);
const DURATION: Parameter = Parameter("a duration", |ty| *ty == Type::Duration);
const ZONE: Parameter = Parameter("a time zone", |ty| matches!(ty, Type::Zone | Type::Nil));

/// The price of looking up a time zone or trying several layouts.
const STEPS_PER_LOOKUP: usize = 200;

/// What `date` reads when it is given no layout.
const LAYOUTS: [&str; 7] = [
    "2006-01-02",
    "15:04:05",
    "2006-01-02 15:04:05",
    time::RFC3339_NANO,
    "02 Jan 06 15:04 MST",
    "Monday, 02-Jan-06 15:04:05 MST",
    "Mon, 02 Jan 2006 15:04:05 MST",
];

pub const FUNCTIONS: &[Function] = &[
    Function::new("now", |a| takes_optional(a, &[], &[Parameter(ZONE.0, |ty| *ty == Type::Zone)], Type::Time), now),
    Function::new("date", date_signature, date),
    Function::new(
        "duration",
        |a| takes(a, &[TEXT], Type::Duration),
        |_, a| duration::parse(&a[0].to_str()?).map(Value::Duration),
    ),
    Function::new("timezone", |a| takes(a, &[TEXT], Type::Zone), |c, a| look_up(c, &a[0]).map(Value::Zone)),
];

pub fn methods(receiver: &Type) -> &'static [Function] {
    match receiver {
        Type::Time => TIME_METHODS,
        Type::Duration => DURATION_METHODS,
        Type::Month | Type::Weekday => &[STRING],
        Type::Zone => ZONE_METHODS,
        _ => &[],
    }
}

/// The members of a trigger's `time`.
pub const TIME_PACKAGE: &[Function] = &[
    Function::new("Now", |a| takes(a, &[], Type::Time), now),
    Function::new(
        "Parse",
        |a| takes(a, &[TEXT], Type::Time),
        |_, a| {
            let parsed = time::parse(&a[0].to_str()?, time::RFC3339_NANO, &Zone::utc());
            parsed.map(Value::from).ok_or_else(|| Error::new("the text is not an RFC 3339 time"))
        },
    ),
];

const STRING: Function = Function::new("String", |a| takes(a, &[], Type::Text), to_string);

const ZONE_METHODS: &[Function] =
    &[Function::new("String", |a| takes(a, &[], Type::Text), |c, a| c.text(&zone(&a[0])?.name))];

const TIME_METHODS: &[Function] = &[
    STRING,
    Function::new("Year", int, |_, a| part(a, |t| t.civil.year().into())),
    Function::new("Day", int, |_, a| part(a, |t| t.civil.day().into())),
    Function::new("Hour", int, |_, a| part(a, |t| t.civil.hour().into())),
    Function::new("Minute", int, |_, a| part(a, |t| t.civil.minute().into())),
    Function::new("Second", int, |_, a| part(a, |t| t.civil.second().into())),
    Function::new("Nanosecond", int, |_, a| part(a, |t| t.civil.subsec_nanosecond().into())),
    Function::new("YearDay", int, |_, a| part(a, |t| t.civil.day_of_year().into())),
    // Of Go's two results, a condition gets the first: here the year, and of `Zone` the abbreviation.
    Function::new("ISOWeek", int, |_, a| part(a, |t| t.civil.iso_week_date().year().into())),
    Function::new("Zone", |a| takes(a, &[], Type::Text), |c, a| c.text(time(&a[0])?.abbreviation())),
    Function::new("Month", |a| takes(a, &[], Type::Month), |_, a| Ok(Value::Month(time(&a[0])?.civil.month()))),
    Function::new("Weekday", |a| takes(a, &[], Type::Weekday), |_, a| Ok(Value::Weekday(time(&a[0])?.weekday()))),
    Function::new("Unix", int64, |_, a| unix(a, SECOND)),
    Function::new("UnixMilli", int64, |_, a| unix(a, 1_000_000)),
    Function::new("UnixMicro", int64, |_, a| unix(a, 1_000)),
    Function::new("UnixNano", int64, |_, a| unix(a, 1)),
    Function::new("IsZero", |a| takes(a, &[], Type::Bool), |_, a| Ok(Value::Bool(time(&a[0])?.is_zero()))),
    Function::new("IsDST", |a| takes(a, &[], Type::Bool), |_, a| Ok(Value::Bool(time(&a[0])?.is_daylight_saving()))),
    Function::new("Before", test_of_time, |_, a| Ok(Value::Bool(since(a)? < 0))),
    Function::new("After", test_of_time, |_, a| Ok(Value::Bool(since(a)? > 0))),
    Function::new("Equal", test_of_time, |_, a| Ok(Value::Bool(since(a)? == 0))),
    Function::new("Compare", |a| takes(a, &[TIME], Type::Int), |_, a| Ok(Value::Int(since(a)?.signum()))),
    Function::new("Sub", |a| takes(a, &[TIME], Type::Duration), |_, a| since(a).map(Value::Duration)),
    Function::new("Add", moved, |_, a| time(&a[0])?.add(span(&a[1])?).map(Value::from)),
    Function::new("Round", moved, |_, a| time(&a[0])?.round(span(&a[1])?, true).map(Value::from)),
    Function::new("Truncate", moved, |_, a| time(&a[0])?.round(span(&a[1])?, false).map(Value::from)),
    Function::new("AddDate", |a| takes(a, &[INTEGER; 3], Type::Time), add_date),
    Function::new("In", |a| takes(a, &[ZONE], Type::Time), |_, a| in_zone(&a[0], zone(&a[1])?)),
    Function::new("UTC", |a| takes(a, &[], Type::Time), |_, a| in_zone(&a[0], Zone::utc())),
    Function::new("Local", |a| takes(a, &[], Type::Time), |_, a| in_zone(&a[0], Zone::utc())),
    Function::new("Location", |a| takes(a, &[], Type::Zone), |_, a| Ok(Value::Zone(time(&a[0])?.zone.clone()))),
    Function::new("Format", |a| takes(a, &[TEXT], Type::Text), format),
];

const DURATION_METHODS: &[Function] = &[
    STRING,
    Function::new("Hours", float, |_, a| fractional(a, HOUR)),
    Function::new("Minutes", float, |_, a| fractional(a, MINUTE)),
    Function::new("Seconds", float, |_, a| fractional(a, SECOND)),
    Function::new("Milliseconds", int64, |_, a| Ok(Value::Int64(span(&a[0])? / 1_000_000))),
    Function::new("Microseconds", int64, |_, a| Ok(Value::Int64(span(&a[0])? / 1_000))),
    Function::new("Nanoseconds", int64, |_, a| span(&a[0]).map(Value::Int64)),
    Function::new("Abs", |a| takes(a, &[], Type::Duration), |_, a| Ok(Value::Duration(span(&a[0])?.saturating_abs()))),
    Function::new("Round", |a| takes(a, &[DURATION], Type::Duration), |_, a| round_duration(a, true)),
    Function::new("Truncate", |a| takes(a, &[DURATION], Type::Duration), |_, a| round_duration(a, false)),
];

fn int(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[], Type::Int)
}

fn int64(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[], Type::Int64)
}

fn float(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[], Type::Float)
}

fn test_of_time(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[TIME], Type::Bool)
}

fn moved(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[DURATION], Type::Time)
}

/// A time zone may come before the text.
fn date_signature(arguments: &[Type]) -> Result<Type> {
    let rest = arguments.strip_prefix(&[Type::Zone]).unwrap_or(arguments);
    takes_optional(rest, &[ANYTHING], &[ANYTHING; 2], Type::Time)
}

fn time(value: &Value) -> Result<&Time> {
    if let Value::Time(time) = value { Ok(time) } else { Err(value.ty().instead_of(TIME.0)) }
}

fn span(value: &Value) -> Result<i64> {
    if let Value::Duration(nanos) = value { Ok(*nanos) } else { Err(value.ty().instead_of(DURATION.0)) }
}

fn zone(value: &Value) -> Result<Rc<Zone>> {
    if let Value::Zone(zone) = value { Ok(zone.clone()) } else { Err(value.ty().instead_of(ZONE.0)) }
}

fn look_up(context: &mut Context, name: &Value) -> Result<Rc<Zone>> {
    context.spend_steps(STEPS_PER_LOOKUP)?;
    Zone::named(&name.to_str()?)
}

fn now(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    Time::new(context.now.as_nanosecond(), arguments.first().map_or(Ok(Zone::utc()), zone)?).map(Value::from)
}

fn date(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    context.spend_steps(STEPS_PER_LOOKUP)?;
    let (zone, arguments) = match arguments {
        [Value::Zone(zone), rest @ ..] => (zone.clone(), rest),
        _ => (Zone::utc(), arguments),
    };
    let text = arguments.first().unwrap_or(&Value::Nil).to_str()?;
    let zone = arguments.get(2).map_or(Ok(zone), |name| look_up(context, name))?;
    let parsed = match arguments.get(1) {
        Some(layout) => time::parse(&text, &layout.to_str()?, &zone),
        None => LAYOUTS.iter().find_map(|layout| time::parse(&text, layout, &zone)),
    };
    parsed.map(Value::from).ok_or_else(|| {
        Error::new("the string is not a date of the expected form")
            .remedy(r#"write it like "2006-01-02T15:04:05Z", or give a Go layout that fits it"#)
    })
}

fn part(arguments: &[Value], read: fn(&Time) -> i64) -> Result<Value> {
    Ok(Value::Int(read(time(&arguments[0])?)))
}

fn unix(arguments: &[Value], unit: i64) -> Result<Value> {
    Ok(Value::Int64(time(&arguments[0])?.nanos.div_euclid(unit.into()) as i64))
}

fn since(arguments: &[Value]) -> Result<i64> {
    Ok(time(&arguments[0])?.since(time(&arguments[1])?))
}

fn in_zone(value: &Value, zone: Rc<Zone>) -> Result<Value> {
    Time::new(time(value)?.nanos, zone).map(Value::from)
}

fn add_date(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    match arguments[1..] {
        [Value::Int(years), Value::Int(months), Value::Int(days)] => {
            time(&arguments[0])?.add_date(years, months, days).map(Value::from)
        }
        _ => Err(Error::new("expected ints").remedy("convert with int()")),
    }
}

fn format(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let layout = arguments[1].to_str()?;
    context.text(time(&arguments[0])?.format(&layout))
}

/// The whole units and the rest are converted apart, which keeps the precision of long durations.
fn fractional(arguments: &[Value], unit: i64) -> Result<Value> {
    let nanos = span(&arguments[0])?;
    Ok(Value::Float((nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64))
}

fn round_duration(arguments: &[Value], to_nearest: bool) -> Result<Value> {
    let nanos = i128::from(span(&arguments[0])?);
    let rounded = nanos.signum() * time::multiple(nanos.abs(), span(&arguments[1])?, to_nearest);
    Ok(Value::Duration(duration::saturate(rounded)))
}
