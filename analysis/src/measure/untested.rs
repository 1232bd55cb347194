//! Finds the values in a reading that stand for missing data, and that the conditions do not test where they are.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serin_conditions::{Case, Guards, Member};

use crate::providers::Value;

#[derive(Default)]
pub(super) struct UntestedCases {
    pub(super) has_nan: bool,
    /// This and the next count only where a condition reads them: `"+Inf"` may be a label, and `[]` a list of warnings.
    pub(super) has_infinity: bool,
    pub(super) has_empty_list: bool,
}

/// Visits one JSON value, and all that is inside it.
struct Scanner<'a> {
    member: Member<'a>,
    cases: &'a mut UntestedCases,
}

impl UntestedCases {
    pub(super) fn find(value: &Value, guards: &Guards) -> Self {
        let (mut cases, root) = (Self::default(), guards.members.get_root());
        match value {
            Value::Scalar(number) => cases.add_number(*number, &root),
            Value::Vector(numbers) => {
                for (index, number) in numbers.iter().enumerate().filter(|(_, number)| !number.is_finite()) {
                    cases.add_number(*number, &root.get_element(index, Some(numbers.len())));
                }
            }
            Value::Text(text) => cases.add_whole_text(text, &root),
            Value::Json(json) => match json.as_str() {
                Some(text) => cases.add_whole_text(text, &root),
                // The scanner accepts every JSON value.
                None => drop(Scanner { member: root, cases: &mut cases }.deserialize(json)),
            },
            Value::JsonText(json) => {
                let mut deserializer = serde_json::Deserializer::from_str(&json.text);
                drop(Scanner { member: root, cases: &mut cases }.deserialize(&mut deserializer));
            }
            Value::Missing | Value::Series(_) => {}
        }
        cases
    }

    fn add_whole_text(&mut self, text: &str, root: &Member) {
        self.add_number(text.trim().parse().unwrap_or_default(), root);
    }

    fn add_number(&mut self, number: f64, member: &Member) {
        self.has_nan |= number.is_nan() && !member.is_tested_for(Case::Nan);
        self.has_infinity |= number.is_infinite() && !member.is_tested_for(Case::Infinite);
    }
}

impl<'de> DeserializeSeed<'de> for Scanner<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Scanner<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        match Case::from_text(text).filter(|case| !self.member.is_tested_for(*case)) {
            Some(Case::Nan) => self.cases.has_nan = true,
            Some(Case::Infinite) => self.cases.has_infinity |= self.member.is_read(),
            Some(Case::Empty) | None => {}
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let (Self { member, cases }, length, mut index) = (self, elements.size_hint(), 0);
        while elements.next_element_seed(Scanner { member: member.get_element(index, length), cases })?.is_some() {
            index += 1;
        }
        cases.has_empty_list |= index == 0 && member.is_read() && !member.is_tested_for(Case::Empty);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            fields.next_value_seed(Scanner { member: self.member.get_field(&name), cases: self.cases })?;
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }
}
