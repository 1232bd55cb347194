//! What providers answer.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::Value as Json;
use serin_conditions::memory::{self, JsonShape};

use crate::json::Node;
use crate::text::MAX_TEXT;

/// A longer JSON result is kept as text, since a [`Json`] can take a hundred times its length.
const MAX_JSON_TREE_BYTES: usize = 512;
/// Status keeps only the start of a value, and redaction looks a little beyond it.
const MAX_DISPLAYED_BYTES: usize = 2 * MAX_TEXT;

/// A provider's answer.
#[derive(Debug)]
pub(crate) struct Reading {
    pub(crate) value: Value,
    /// It has nothing to judge, in whichever way its provider says so.
    pub(crate) is_empty: bool,
    /// At least one series or group of the result has no points.
    pub(crate) has_empty_series: bool,
    /// Set if the provider marks its reply as incomplete.
    pub(crate) partial_reason: Option<String>,
    /// As Argo stores the value, where that is not as [`Value`] displays.
    pub(crate) shown: Option<String>,
    pub(crate) warnings: Vec<String>,
    /// For the measurement's metadata.
    pub(crate) notes: Vec<(&'static str, String)>,
}

impl Reading {
    pub(crate) fn of(value: Value) -> Self {
        Self {
            is_empty: value.is_empty(),
            has_empty_series: false,
            partial_reason: None,
            value,
            shown: None,
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The memory that it holds.
    pub(crate) fn estimate_bytes(&self) -> usize {
        /// The first node of the B-tree of points, and each further point.
        const SERIES_BYTES: usize = 320;
        const POINT_BYTES: usize = 32;
        let value_bytes = match &self.value {
            Value::Json(json) => crate::json::scan_serialized(json).estimate_serde_value_bytes(),
            Value::JsonText(json) => json.text.len(),
            Value::Text(text) => text.len(),
            Value::Series(all) => {
                let label_bytes =
                    |series: &Series| series.name.iter().chain(&series.le).map(String::len).sum::<usize>();
                all.iter().map(|series| SERIES_BYTES + label_bytes(series) + series.points.len() * POINT_BYTES).sum()
            }
            Value::Scalar(_) | Value::Vector(_) | Value::Missing => size_of_val(self.value.numbers()),
        };
        let notes = self.notes.iter().map(|(_, note)| note);
        let texts = self.warnings.iter().chain(&self.shown).chain(&self.partial_reason).chain(notes);
        value_bytes + texts.map(String::len).sum::<usize>()
    }
}

/// Why there is no answer.
#[derive(Clone, Debug)]
pub(crate) struct Trouble {
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
}

impl<T: Into<String>> From<T> for Trouble {
    fn from(message: T) -> Self {
        Self { message: message.into(), retry_after: None }
    }
}

/// Of a range query.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// The label `__name__`, if the query keeps it.
    pub(crate) name: Option<String>,
    /// The label `le`, if it is a histogram's bucket.
    pub(crate) le: Option<String>,
    /// By Unix second.
    pub(crate) points: BTreeMap<i64, f64>,
}

/// What conditions see as `result`.
#[derive(Debug)]
pub(crate) enum Value {
    Scalar(f64),
    Vector(Vec<f64>),
    Json(Json),
    /// A large array or object.
    JsonText(JsonText),
    /// A reply that is not JSON.
    Text(String),
    /// No data, which Argo makes an error for this provider.
    Missing,
    /// For `serin/compare`, which has no conditions.
    Series(Vec<Series>),
}

/// In the form that a [`Json`] displays, with what is known of its content.
#[derive(Debug)]
pub(crate) struct JsonText {
    pub(crate) text: String,
    decoded_bytes: usize,
    is_empty: bool,
    nan_and_value_counts: (usize, usize),
}

impl Value {
    pub(crate) fn from_node(node: &Node) -> Self {
        let mut text = serde_json::to_string(node).unwrap_or_default();
        if text.len() <= MAX_JSON_TREE_BYTES || node.iter_children().next().is_none() {
            return Self::Json(serde_json::to_value(node).unwrap_or_default());
        }
        text.shrink_to_fit();
        Self::JsonText(JsonText {
            decoded_bytes: JsonShape::scan(text.as_bytes()).estimate_value_bytes(),
            is_empty: node.as_array().is_some_and(|items| items.iter().all(|item| *item == Node::Null)),
            nan_and_value_counts: count_node_nan(node),
            text,
        })
    }

    /// The memory that `result` takes while a condition is evaluated.
    pub(crate) fn estimate_evaluation_bytes(&self) -> usize {
        match self {
            Self::Json(json) => crate::json::scan_serialized(json).estimate_value_bytes(),
            Self::JsonText(json) => json.decoded_bytes,
            Self::Text(text) => 2 * text.len(),
            _ => memory::estimate_vector_bytes(self.numbers().len()),
        }
    }

    pub(crate) fn numbers(&self) -> &[f64] {
        match self {
            Self::Scalar(number) => std::slice::from_ref(number),
            Self::Vector(numbers) => numbers,
            _ => &[],
        }
    }

    /// The number of values that are NaN, and of all values. JSON has no NaN, so servers send it as a string.
    pub(crate) fn count_nan(&self) -> (usize, usize) {
        match self {
            Self::Text(text) | Self::Json(Json::String(text)) => (text.trim().eq_ignore_ascii_case("NaN").into(), 1),
            Self::Json(json) => count_json_nan(json),
            Self::JsonText(json) => json.nan_and_value_counts,
            _ => (self.numbers().iter().filter(|number| number.is_nan()).count(), self.numbers().len()),
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Vector(numbers) => numbers.is_empty(),
            Self::Json(Json::Array(items)) => items.iter().all(Json::is_null),
            Self::Json(Json::Object(fields)) => fields.is_empty(),
            Self::Text(text) | Self::Json(Json::String(text)) => text.trim().is_empty(),
            Self::Json(json) => json.is_null(),
            Self::JsonText(json) => json.is_empty,
            Self::Missing => true,
            Self::Scalar(_) | Self::Series(_) => false,
        }
    }
}

/// Counts the scalars at any depth.
fn count_json_nan(json: &Json) -> (usize, usize) {
    let add = |sum: (usize, usize), member: &Json| {
        let (nan_count, value_count) = count_json_nan(member);
        (sum.0 + nan_count, sum.1 + value_count)
    };
    match json {
        Json::Array(items) => items.iter().fold((0, 0), add),
        Json::Object(fields) => fields.values().fold((0, 0), add),
        scalar => ((scalar == "NaN").into(), 1),
    }
}

/// As [`count_json_nan`].
fn count_node_nan(node: &Node) -> (usize, usize) {
    match node {
        Node::Array(_) | Node::Object(_) => {
            node.iter_children().map(count_node_nan).fold((0, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1))
        }
        scalar => (matches!(scalar, Node::String(text) if &**text == "NaN").into(), 1),
    }
}

/// A long text or list of numbers is cut after [`MAX_DISPLAYED_BYTES`].
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = match self {
            Self::Json(value) => return value.fmt(f),
            Self::Text(text) | Self::JsonText(JsonText { text, .. }) => {
                return f.write_str(&text[..text.floor_char_boundary(MAX_DISPLAYED_BYTES)]);
            }
            Self::Vector(_) | Self::Missing | Self::Series(_) => ("[", "]"),
            Self::Scalar(_) => ("", ""),
        };
        f.write_str(open)?;
        // Each takes at least a digit and a comma.
        for (index, number) in self.numbers().iter().take(MAX_DISPLAYED_BYTES / 2).enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match *number {
                f64::INFINITY => f.write_str("+Inf")?,
                f64::NEG_INFINITY => f.write_str("-Inf")?,
                number => write!(f, "{number}")?,
            }
        }
        f.write_str(close)
    }
}
