//! Times. A template holds one as the text that Go prints for it, in UTC.

use std::sync::Arc;

use gotmpl::{Result, Value};
use jiff::Timestamp;
use serin_conditions::go_time;

use super::super::budget::{error, now};
use super::super::values::{Entries, int, text};
use super::{Function, METHOD};

const PRINTED: &str = "2006-01-02 15:04:05.999999999 -0700 MST";
const METHODS: [&str; 8] = ["Format", "Local", "String", "UTC", "Unix", "UnixMilli", "UnixNano", "Year"];

pub const FUNCTIONS: &[Function] = &[
    ("now", 0..=0, |_| held(now())),
    ("date", 2..=2, |a| format(time(&a[1])?, text(&a[0])?, "UTC")),
    ("dateInZone date_in_zone", 3..=3, |a| format(time(&a[1])?, text(&a[0])?, text(&a[2])?)),
    ("toDate mustToDate", 2..=2, |a| {
        held(go_time::parse(text(&a[1])?, text(&a[0])?).ok_or_else(|| error("the text does not fit the layout"))?)
    }),
    ("dateModify date_modify", 2..=2, |a| {
        let shift = serin_crds::duration::parse(text(&a[0])?).map_err(|_| error("write a duration such as -1h30m"))?;
        held(time(&a[1])?.checked_add(shift).map_err(|cause| error(cause.to_string()))?)
    }),
    ("unixEpoch", 1..=1, |a| Ok(time(&a[0])?.as_second().to_string().into())),
    ("ago", 1..=1, |a| Ok(duration(now().duration_since(time(&a[0])?).as_secs_f64().round() as i64))),
    ("duration", 1..=1, |a| Ok(duration(int(&a[0])))),
    (METHOD, 2..=3, |a| text(&a[0])?.split('.').try_fold(a[1].clone(), |it, name| method(&it, name, a.get(2)))),
];

/// `.time`, for `call .time.Now` and `call .time.Parse TEXT`.
pub fn time_package() -> Value {
    let parse = |arguments: &[Value]| held(time(arguments.first().unwrap_or(&Value::Nil))?);
    let functions = [("Now", Value::Function(Arc::new(|_| held(now())))), ("Parse", Value::Function(Arc::new(parse)))];
    functions.into_iter().map(|(name, function)| (name.into(), function)).collect::<Entries>().into()
}

pub fn is_time_method(name: &str) -> bool {
    METHODS.contains(&name)
}

fn method(receiver: &Value, name: &str, argument: Option<&Value>) -> Result<Value> {
    match (receiver, name) {
        // It was a field after all.
        (Value::Map(_) | Value::Nil, _) => Ok(receiver.field(name).cloned().unwrap_or(Value::Nil)),
        (_, "Format") => format(time(receiver)?, text(argument.unwrap_or(&Value::Nil))?, "UTC"),
        (_, "Unix") => Ok(Value::Int(time(receiver)?.as_second())),
        (_, "UnixMilli") => Ok(Value::Int(time(receiver)?.as_millisecond())),
        (_, "UnixNano") => Ok(Value::Int(time(receiver)?.as_nanosecond() as i64)),
        (_, "Year") => Ok(Value::Int(jiff::tz::Offset::UTC.to_datetime(time(receiver)?).year().into())),
        _ => held(time(receiver)?),
    }
}

/// Also from RFC 3339 and from Unix seconds.
fn time(value: &Value) -> Result<Timestamp> {
    const LONGEST: usize = 64;
    let time = match value.as_str().filter(|text| text.len() <= LONGEST) {
        Some(text) => text.parse().ok().or_else(|| go_time::parse(text, PRINTED)),
        None => value.as_int().and_then(|second| Timestamp::from_second(second).ok()),
    };
    time.ok_or_else(|| error(format!("this {} is not a time", value.type_name())))
}

fn held(time: Timestamp) -> Result<Value> {
    format(time, PRINTED, "UTC")
}

fn format(time: Timestamp, layout: &str, zone: &str) -> Result<Value> {
    go_time::format(time, layout, zone).map(Value::from).map_err(|cause| error(cause.to_string()))
}

fn duration(seconds: i64) -> Value {
    go_time::format_duration(seconds.saturating_mul(1_000_000_000)).into()
}
