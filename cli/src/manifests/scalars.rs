//! What a word without quotes means to kubectl, which reads YAML 1.1 but for times and numbers in base 60.

use base64::Engine;
use serde_json::Value;

pub fn plain(text: &str) -> Result<Value, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => return Err("JSON has no NaN; put it in quotes"),
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => {
            return Err("JSON has no infinity; put it in quotes");
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

/// `tag` is one of YAML's own, such as the `int` of `!!int`.
pub fn tagged(tag: &str, text: &str) -> Result<Value, &'static str> {
    let is_of_type: fn(&Value) -> bool = match tag {
        "int" => Value::is_i64,
        "float" => Value::is_number,
        "bool" => Value::is_boolean,
        "null" => Value::is_null,
        "binary" => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace(['\r', '\n'], ""));
            return bytes.map(|bytes| String::from_utf8_lossy(&bytes).into()).or(Err("!!binary must be base64"));
        }
        _ => return Ok(text.into()),
    };
    Some(plain(text)?).filter(is_of_type).ok_or("the value is not of the type that its tag says; remove the tag")
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Value> {
    let begins_as_one =
        text.starts_with(['+', '-']) || text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
    let text = begins_as_one.then(|| text.replace('_', "").to_ascii_lowercase())?;
    integer(&text).map(Value::from).or_else(|| {
        let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b".e+-".contains(&byte));
        let number = text.parse::<f64>().ok().filter(|number| is_decimal && number.is_finite())?;
        // On its way through JSON, 1e3 becomes 1000.
        Some(if number.fract() == 0.0 && number.abs() < 9e18 { (number as i64).into() } else { number.into() })
    })
}

fn integer(text: &str) -> Option<i64> {
    let mut bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter();
    let (digits, base) = bases.find_map(|(prefix, base)| Some((unsigned(text).strip_prefix(prefix)?, base)))?;
    let size = i128::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    (if text.starts_with('-') { -size } else { size }).try_into().ok()
}
