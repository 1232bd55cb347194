//! Durations in Go's syntax, such as `30s` and `1h2.5m`.

use jiff::SignedDuration;

use crate::error::shorten;

/// Text that is not a duration. It displays as Go's error does, which users of Argo Rollouts know.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("time: invalid duration {0:?}")]
    Invalid(String),
    #[error("time: missing unit in duration {0:?}")]
    MissingUnit(String),
    #[error("time: unknown unit {unit:?} in duration {text:?}")]
    UnknownUnit { unit: String, text: String },
}

/// Reads an optional sign, then numbers that each have a unit from `ns` to `h`. The limit is about 292 years.
pub fn parse(text: &str) -> Result<SignedDuration, DurationError> {
    let invalid = || DurationError::Invalid(shorten(text));
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let mut total = 0i128;
    loop {
        let whole = take_while(&mut rest, |c| c.is_ascii_digit());
        let mut fraction = "";
        if let Some(after_point) = rest.strip_prefix('.') {
            rest = after_point;
            fraction = take_while(&mut rest, |c| c.is_ascii_digit());
        }
        if whole.is_empty() && fraction.is_empty() {
            return Err(invalid());
        }
        let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().map_err(|_| invalid())? };
        let unit: i64 = match take_while(&mut rest, |c| c != '.' && !c.is_ascii_digit()) {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            "" => return Err(DurationError::MissingUnit(shorten(text))),
            unit => return Err(DurationError::UnknownUnit { unit: shorten(unit), text: shorten(text) }),
        };
        let part = fraction.bytes().rev().fold(0, |carry, digit| (carry + i64::from(digit - b'0') * unit) / 10);
        total += i128::from(whole) * i128::from(unit) + i128::from(part);
        let signed = i64::try_from(if text.starts_with('-') { -total } else { total }).map_err(|_| invalid())?;
        if rest.is_empty() {
            return Ok(SignedDuration::from_nanos(signed));
        }
    }
}

fn take_while<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, left) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    *rest = left;
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_go_reads() {
        for (text, nanos) in [
            ("0", 0),
            ("-0", 0),
            ("+5s", 5_000_000_000),
            ("1h2.5m", 3_750_000_000_000),
            (".5ms", 500_000),
            ("1.s1s", 2_000_000_000),
            ("5µs", 5_000),
            ("1.9ns", 1),
            ("9223372036854775807ns", i64::MAX),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(parse(text), Ok(SignedDuration::from_nanos(nanos)), "{text}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for text in ["", "-", "--1s", "s", ".s", "5", "00", "1d", "1 s", "1s ", "1S", "1e3s", "1m-1s", "2562048h"] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert_eq!(parse("1d").unwrap_err().to_string(), r#"time: unknown unit "d" in duration "1d""#);
    }
}
