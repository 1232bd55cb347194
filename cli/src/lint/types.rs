//! Whether one value is of the type and form that its schema asks for.

use serde_json::{Value, json};
use serin_crds::parse_quantity;
use serin_crds::spelling::nearest;

/// What is wrong with the type or form of `value`, and what was meant if that is plain. It may be a secret, so it is
/// not quoted.
pub fn mismatch(value: &Value, schema: &Value, takes_fractions: bool) -> Option<(String, Option<Value>)> {
    let wrong = |advice: &str, meant| Some((advice.to_owned(), meant));
    let is_either = schema["x-kubernetes-int-or-string"] == true;
    let unquoted = || value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let fits =
        |value: &Value| value.as_i64().is_some_and(|it| schema["format"] != "int32" || i32::try_from(it).is_ok());
    match (if is_either { "either" } else { schema["type"].as_str()? }, value) {
        ("string" | "either", Value::String(text)) => wrong_text(text, schema),
        ("either", Value::Number(number)) if number.is_i64() || takes_fractions => None,
        ("string" | "either", Value::Number(_)) => {
            wrong("must be a string, and YAML reads it as a number; put it in quotes", Some(value.to_string().into()))
        }
        ("string", Value::Bool(_)) => wrong(
            "must be a string, and YAML reads true, yes, y, on and their opposites as booleans; put it in quotes",
            Some(value.to_string().into()),
        ),
        ("string", _) => wrong("must be a string; if it is meant as one, put it in quotes", None),
        ("either", _) => wrong("must be a whole number or a string", None),
        ("integer", _) if fits(value) => None,
        ("integer", _) if unquoted().as_ref().is_some_and(fits) => {
            wrong("must be a number; remove the quotes", unquoted())
        }
        ("integer", _) if value.is_i64() => wrong("must be a whole number of at most 2147483647", None),
        ("integer", _) => wrong("must be a whole number, with no unit", None),
        ("boolean", Value::Bool(_)) | ("array", Value::Array(_)) | ("object", Value::Object(_)) => None,
        ("boolean", _) => wrong("must be true or false, without quotes", unquoted().filter(Value::is_boolean)),
        ("array", _) => {
            let is_one_entry = value.is_object() == (schema["items"]["type"] == "object");
            wrong("must be a list; begin each entry with `- `", is_one_entry.then(|| json!([value])))
        }
        ("object", _) => wrong("must be an object; write its fields as `name: value`, indented, or {} for none", None),
        _ => None,
    }
}

fn wrong_text(text: &str, schema: &Value) -> Option<(String, Option<Value>)> {
    let choices: Vec<_> = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    if !choices.is_empty() && !choices.contains(&text) {
        return Some((format!("must be one of {}", choices.join(", ")), nearest(text, choices).map(Into::into)));
    }
    // Only quantities have a pattern.
    if schema["pattern"].is_string() && parse_quantity(text).is_none() {
        return Some(("must be a quantity, such as 250m, 2 or 64Mi".into(), None));
    }
    let is_wrong_time = schema["format"] == "date-time" && text.parse::<jiff::Timestamp>().is_err();
    is_wrong_time.then(|| ("must be a time, such as 2026-03-01T12:00:00Z".into(), None))
}
