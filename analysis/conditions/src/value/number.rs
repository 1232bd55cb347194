//! Numbers as Go converts, parses and prints them.

use std::cmp::Ordering;

use super::Value;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    /// NaN and floats that do not fit give the least int, as Go does on x86-64.
    pub fn to_int(self) -> i64 {
        match self {
            Self::Int(number) => number,
            Self::Float(number) if number < i64::MAX as f64 => number as i64,
            Self::Float(_) => i64::MIN,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(one), Self::Int(other)) => Some(one.cmp(&other)),
            _ => self.to_float().partial_cmp(&other.to_float()),
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => Self::Int(number),
            Number::Float(number) => Self::Float(number),
        }
    }
}

/// Whole powers are taken by repeated squaring, which rounds as Go does: `0.1 ** 3 == 0.1 * 0.1 * 0.1`.
pub fn power(base: f64, exponent: f64) -> f64 {
    let exact = base.powf(exponent);
    if !exact.is_normal() || !base.is_normal() || exponent.abs() > f64::from(i32::MAX) {
        return exact;
    }
    let (mut whole, mut fraction) = (exponent.abs().trunc() as u32, exponent.abs().fract());
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1, fraction - 1.0);
    }
    let mut product = match fraction {
        0.0 => 1.0,
        0.5 if whole == 0 => base.sqrt(),
        _ => (fraction * base.ln()).exp(),
    };
    let mut square = base;
    while whole > 0 {
        if whole & 1 == 1 {
            product *= square;
        }
        square *= square;
        whole >>= 1;
    }
    match product.is_normal() {
        true if exponent < 0.0 => product.recip(),
        true => product,
        false => exact,
    }
}

pub fn parse_int(text: &str) -> Result<i64> {
    text.parse().map_err(|_| Error::new("the string is not a whole number"))
}

/// Also reads `NaN`, `Inf`, `1_000` and `0x1p-2`. A number too large for a float is an error.
pub fn parse_float(text: &str) -> Result<f64> {
    let lower = text.to_ascii_lowercase();
    let unsigned = lower.strip_prefix(['+', '-']).unwrap_or(&lower);
    let magnitude = match (unsigned, unsigned.strip_prefix("0x")) {
        ("inf" | "infinity", _) => Some(f64::INFINITY),
        _ if lower == "nan" => Some(f64::NAN),
        _ if !unsigned.starts_with(|c: char| c == '.' || c.is_ascii_digit()) => None,
        (_, Some(hex)) => without_separators(hex.strip_prefix('_').unwrap_or(hex), 16).and_then(|hex| hex_float(&hex)),
        _ => without_separators(unsigned, 10).and_then(|digits| digits.parse().ok()).filter(|n: &f64| n.is_finite()),
    };
    let magnitude = magnitude.ok_or_else(|| Error::new("the string is not a number"))?;
    Ok(if lower.starts_with('-') { -magnitude } else { magnitude })
}

/// An underscore may only stand between digits.
fn without_separators(text: &str, radix: u32) -> Option<String> {
    let digit = |c: char| c.is_digit(radix);
    let fits = text.match_indices('_').all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit));
    fits.then(|| text.replace('_', ""))
}

fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| !digits.starts_with('+'))?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(i32::try_from(fraction.len() * 4).ok()?)?;
    let scale = |exponent| 2f64.powi(exponent);
    let number = u128::from_str_radix(&digits, 16).ok()? as f64 * scale(exponent / 2) * scale(exponent - exponent / 2);
    number.is_finite().then_some(number)
}

/// The shortest digits, with an exponent from a million up and below 0.0001.
pub fn format_float(number: f64) -> String {
    match number {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ => shortest(number, -4..6, 3),
    }
}

pub fn format_json_float(number: f64) -> String {
    shortest(number, -6..21, 2)
}

fn shortest(number: f64, plain: std::ops::Range<i32>, exponent_width: usize) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !plain.contains(&exponent) => format!("{digits}e{exponent:+0exponent_width$}"),
        _ => number.to_string(),
    }
}
