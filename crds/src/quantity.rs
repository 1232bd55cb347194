//! Resource quantities, such as `250m` and `64Mi`: their value, and the text that Kubernetes writes back for them.

use crate::fields::Scalar;

const MAX_EXPONENT: u32 = 1000;
const MAX_LENGTH: usize = 100;
/// From 10^-9 to 10^18, a thousand apart.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1024^1.
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// `digits` × 10^`exponent`, with no trailing zero in `digits`, so that equal amounts are equal structs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub negative: bool,
    pub digits: u128,
    pub exponent: i32,
}

impl Amount {
    fn new(negative: bool, mut digits: u128, mut exponent: i32) -> Self {
        if digits == 0 {
            return Self::default();
        }
        while digits.is_multiple_of(10) {
            digits /= 10;
            exponent += 1;
        }
        Self { negative, digits, exponent }
    }

    /// Rounds away from zero to a multiple of 10^`exponent`.
    fn round_up(self, exponent: i32) -> Self {
        if self.exponent >= exponent {
            return self;
        }
        let divisor = 10u128.checked_pow(exponent.abs_diff(self.exponent)).unwrap_or(u128::MAX);
        Self::new(self.negative, self.digits.div_ceil(divisor), exponent)
    }

    /// The amount as the API server stores it in a list of resources.
    pub fn in_whole_thousandths(self) -> Self {
        self.round_up(-3)
    }

    /// Compares sizes, whatever the signs.
    pub fn exceeds(self, other: Self) -> bool {
        let unit = self.exponent.min(other.exponent);
        let scaled = |a: Self| a.digits.saturating_mul(10u128.saturating_pow(a.exponent.abs_diff(unit)));
        scaled(self) > scaled(other)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

#[derive(Clone, Copy)]
pub struct Quantity {
    pub amount: Amount,
    notation: Notation,
    /// Kubernetes keeps some spellings that are not canonical, such as `+1` and `1.500`, and they reach the hash.
    keeps_spelling: bool,
}

impl Quantity {
    pub fn of(scalar: Scalar<'_>) -> Option<Self> {
        match scalar {
            Scalar::Text(text) => Self::parse(text.trim()),
            Scalar::Int(number) => Self::parse(&number.to_string()),
            Scalar::Float(number) => Self::parse(&crate::go_json::float(number)),
            Scalar::Bool(_) => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() || text.len() > MAX_LENGTH {
            return None;
        }
        let (whole, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let whole = whole.trim_start_matches('0');

        let (notation, tens, twos) = if let Some(at) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
            (Notation::Decimal, at as i32 * 3 - 9, 0)
        } else if let Some(at) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
            (Notation::Binary, 0, at * 10 + 10)
        } else {
            let tens: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
            (Notation::Exponent, (tens.unsigned_abs() <= MAX_EXPONENT).then_some(tens)?, 0)
        };
        let written = || whole.bytes().chain(fraction.bytes());
        let length = whole.len() + fraction.len();
        let zeros = written().rev().take_while(|digit| *digit == b'0').count();
        // Any 20 digits fit, whatever the suffix, and so do the longer decimals that Kubernetes rewrites them as.
        let digits = written()
            .take(length - zeros)
            .try_fold(0u128, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()))?
            .checked_mul(1 << twos)?;
        let scale = tens - fraction.len() as i32;
        let mut amount = Amount::new(text.starts_with('-'), digits, scale + zeros as i32).round_up(-9);

        let keeps_spelling = if notation == Notation::Binary {
            let cap = Amount::new(amount.negative, i64::MAX as u128, 0);
            if amount.exceeds(cap) {
                amount = cap;
            }
            fraction.is_empty()
                && length + twos * 3 / 10 <= 14
                && whole.parse().is_ok_and(|n: u64| !n.is_multiple_of(8))
        } else {
            !whole.is_empty() && length <= 18 && scale >= -9 && scale % 3 == 0 && zeros < 3
        };
        Some(Self { amount, notation, keeps_spelling })
    }

    /// What Kubernetes writes for this quantity, which was read from `source`.
    pub fn text(self, source: Scalar<'_>) -> String {
        match source {
            Scalar::Text(text) if self.keeps_spelling => text.trim().to_owned(),
            Scalar::Int(number) if self.keeps_spelling => number.to_string(),
            Scalar::Float(number) if self.keeps_spelling => crate::go_json::float(number),
            _ => self.canonical(),
        }
    }

    fn canonical(self) -> String {
        let Amount { negative, digits, exponent } = self.amount;
        let sign = if negative { "-" } else { "" };
        if self.notation == Notation::Binary && exponent >= 0 {
            let bytes = digits * 10u128.pow(exponent.unsigned_abs());
            if bytes >= 1024 {
                let steps = bytes.trailing_zeros() as usize / 10;
                let suffix = steps.checked_sub(1).map_or("", |at| BINARY_SUFFIXES[at]);
                return format!("{sign}{}{suffix}", bytes >> (steps * 10));
            }
        }
        let zeros = exponent.rem_euclid(3);
        let (number, exponent) = (format!("{sign}{digits}{}", "0".repeat(zeros as usize)), exponent - zeros);
        if self.notation == Notation::Exponent && exponent != 0 {
            return format!("{number}e{exponent}");
        }
        number + DECIMAL_SUFFIXES.get((exponent + 9) as usize / 3).unwrap_or(&"")
    }
}

/// The value of a quantity, to the precision of a float.
pub fn parse_quantity(text: &str) -> Option<f64> {
    let Amount { negative, digits, exponent } = Quantity::parse(text.trim())?.amount;
    format!("{}{digits}e{exponent}", if negative { "-" } else { "" }).parse().ok()
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rewritten(text: &str) -> Option<String> {
        Quantity::parse(text).map(|quantity| quantity.text(Scalar::Text(text)))
    }

    #[test]
    fn writes_what_kubernetes_writes() {
        for (text, expected) in [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1000", "1k"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.1Gi", "107374182400m"),
            ("0.5Ki", "512"),
            ("1.001Ei", "1154074426111453822976m"),
            ("16Ei", "9223372036854775807"),
            ("12e4", "120e3"),
            ("0.1n", "1n"),
            ("-0.0", "0"),
            ("+1", "+1"),
            ("1.500", "1.500"),
        ] {
            assert_eq!(rewritten(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "invalid", "1K", "1GB", "1 Gi", "1.2.3", "1e", "1e1.5", "1e9999", &"9".repeat(40)] {
            assert_eq!(rewritten(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn rewriting_keeps_the_amount(text in r"[+-]?[0-9]{1,9}(\.[0-9]{0,11})?([numkMG]|[KMGTPE]i|e-?[0-9]{1,3})?") {
            let amount = |text: &str| Quantity::parse(text).map(|quantity| quantity.amount);
            prop_assert_eq!(amount(&rewritten(&text).unwrap()), amount(&text));
        }
    }
}
