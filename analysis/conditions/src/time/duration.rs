//! Durations in Go's notation, such as `1h30m`.

use winnow::ascii::digit0;
use winnow::combinator::{opt, preceded, repeat};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::take_till;

use super::{HOUR, MINUTE, SECOND};
use crate::error::{Error, Result};

pub fn saturate(nanos: i128) -> i64 {
    nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub fn parse(text: &str) -> Result<i64> {
    let magnitude = match text.strip_prefix(['+', '-']).unwrap_or(text) {
        "0" => Some(0),
        terms => repeat(1.., term).fold(|| 0, i128::saturating_add).parse(terms).ok(),
    };
    magnitude.and_then(|nanos| i64::try_from(if text.starts_with('-') { -nanos } else { nanos }).ok()).ok_or_else(
        || Error::new("the string is not a duration").remedy(r#"write it like "1h30m", with h, m, s, ms, us or ns"#),
    )
}

fn term(input: &mut &str) -> std::result::Result<i128, EmptyError> {
    let unit = take_till(1.., ('.', '0'..='9'));
    let (whole, fraction, unit) = (digit0, opt(preceded('.', digit0)), unit).parse_next(input)?;
    let fraction = fraction.unwrap_or_default();
    let unit = match unit {
        _ if whole.is_empty() && fraction.is_empty() => return Err(EmptyError),
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return Err(EmptyError),
    };
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().map_err(|_| EmptyError)? };
    let fraction = &fraction[..fraction.len().min(18)];
    let part = fraction.parse::<u64>().unwrap_or(0) as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Ok(i128::from(whole) * i128::from(unit) + part as i128)
}

pub fn format(nanos: i64) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let size = nanos.unsigned_abs();
    let (hours, minutes) = (size / HOUR as u64, size / MINUTE as u64 % 60);
    let seconds = decimal(size % MINUTE as u64, 9);
    match size {
        0 => "0s".into(),
        1..1_000 => format!("{nanos}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(size, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(size, 6)),
        _ if hours > 0 => format!("{sign}{hours}h{minutes}m{seconds}s"),
        _ if minutes > 0 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{seconds}s"),
    }
}

/// `number` with a point before its last `places` digits, and no trailing zeros.
fn decimal(number: u64, places: usize) -> String {
    let scale = 10u64.pow(places as u32);
    format!("{}.{:0places$}", number / scale, number % scale).trim_end_matches('0').trim_end_matches('.').into()
}
