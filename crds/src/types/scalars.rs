//! Values that are one JSON string or number.

use std::fmt;

use jiff::Timestamp;
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An instant in whole seconds, which is all that the API stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub Timestamp);

impl Time {
    /// Drops any fraction of a second.
    pub fn new(instant: Timestamp) -> Self {
        Self(Timestamp::from_second(instant.as_second()).unwrap_or(instant))
    }
}

impl From<Timestamp> for Time {
    fn from(instant: Timestamp) -> Self {
        Self::new(instant)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Rfc3339;

        impl Visitor<'_> for Rfc3339 {
            type Value = Time;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a timestamp string")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                match text.parse::<Timestamp>() {
                    Ok(instant) => Ok(Time::new(instant)),
                    // The API server accepts the last two days of 9999, which are beyond `Timestamp::MAX`.
                    Err(_) if text.starts_with("9999-12-3") => Ok(Time::new(Timestamp::MAX)),
                    Err(error) => Err(E::custom(error)),
                }
            }
        }

        deserializer.deserialize_str(Rfc3339)
    }
}

/// A field that takes either a number or a string, such as `2` or `"25%"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum IntOrString {
    Int(i32),
    String(String),
}

impl Default for IntOrString {
    fn default() -> Self {
        Self::Int(0)
    }
}

impl From<i32> for IntOrString {
    fn from(number: i32) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for IntOrString {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl fmt::Display for IntOrString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::String(text) => text.fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for IntOrString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl Visitor<'_> for Either {
            type Value = IntOrString;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a 32-bit integer or a string")
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<IntOrString, E> {
                number.try_into().map(IntOrString::Int).map_err(|_| E::invalid_value(Unexpected::Signed(number), &self))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<IntOrString, E> {
                let too_large = |_| E::invalid_value(Unexpected::Unsigned(number), &self);
                number.try_into().map(IntOrString::Int).map_err(too_large)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<IntOrString, E> {
                Ok(text.into())
            }
        }

        deserializer.deserialize_any(Either)
    }
}

/// How far a run, a metric, a measurement or an Experiment has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AnalysisPhase {
    #[default]
    #[serde(alias = "")]
    Pending,
    Running,
    Successful,
    Failed,
    Error,
    Inconclusive,
}

impl AnalysisPhase {
    /// Whether this is a verdict, after which the phase never changes.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Running => "Running",
            Self::Successful => "Successful",
            Self::Failed => "Failed",
            Self::Error => "Error",
            Self::Inconclusive => "Inconclusive",
        }
    }
}

impl fmt::Display for AnalysisPhase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn times_are_whole_seconds_in_utc() {
        let time: Time = from_value(json!("2026-01-02T04:04:05.999+01:00")).unwrap();
        assert_eq!(time.0.subsec_nanosecond(), 0);
        assert_eq!(json!(time), json!("2026-01-02T03:04:05Z"));
    }

    #[test]
    fn the_last_second_of_9999_saturates() {
        assert_eq!(from_value::<Time>(json!("9999-12-31T23:59:59Z")).unwrap(), Time::new(Timestamp::MAX));
        assert!(from_value::<Time>(json!("yesterday")).is_err());
    }

    #[test]
    fn int_or_string_keeps_its_form_and_refuses_overflow() {
        for value in [json!(30), json!("30"), json!(-1)] {
            assert_eq!(json!(from_value::<IntOrString>(value.clone()).unwrap()), value);
        }
        assert!(from_value::<IntOrString>(json!(1u64 << 31)).is_err());
    }

    #[test]
    fn an_empty_phase_is_pending() {
        assert_eq!(from_value::<AnalysisPhase>(json!("")).unwrap(), AnalysisPhase::Pending);
    }
}
