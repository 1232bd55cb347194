//! Flux, through InfluxDB's v2 query API, which answers in annotated CSV.

use std::time::Duration;

use csv::StringRecord;
use serde_json::{Value as Json, json};
use serin_crds::InfluxdbMetric;

use super::profile::{self, ProfileKeys};
use super::{Reading, Value, vendor};
use crate::net::{Endpoint, Request};
use crate::text::excerpt;

const NAME: &str = "influxdb";
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    organisation: String,
    flux: String,
}

pub(super) fn query(metric: &InfluxdbMetric, keys: &ProfileKeys) -> Result<vendor::Query, String> {
    let url = profile::url(NAME, "address", profile::required(NAME, keys, "address")?)?;
    let endpoint =
        Endpoint::new(NAME, url).with_key("authorization", "Token ", profile::required(NAME, keys, "authToken")?)?;
    let question = Question { organisation: profile::required(NAME, keys, "org")?.into(), flux: metric.query.clone() };
    Ok(vendor::Query { endpoint, timeout: TIMEOUT, question: vendor::Question::Influxdb(question) })
}

impl Question {
    pub(super) fn request(&self, endpoint: &Endpoint) -> Request {
        let mut url = endpoint.at("/api/v2/query");
        url.query_pairs_mut().append_pair("org", &self.organisation);
        let body = json!({"query": self.flux, "type": "flux", "dialect": {"annotations": ["datatype"]}});
        Request::post(url, "application/json", body.to_string())
    }
}

/// The message of a reply that has the shape of InfluxDB's errors.
pub(super) fn find_error(reply: &Json) -> Option<String> {
    vendor::quote_first([&reply["message"]]).filter(|_| reply["code"].is_string())
}

/// A `_value`. JSON has no NaN.
enum Cell {
    Number(f64),
    Other(Json),
}

pub(super) fn read(body: &[u8]) -> Result<Reading, String> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(body);
    let (mut types, mut header, mut cells) = (None::<StringRecord>, None::<StringRecord>, Vec::new());
    for record in reader.records() {
        let record = record.map_err(|error| vendor::malformed(NAME, error))?;
        match (record.get(0).unwrap_or_default(), &types, &header) {
            // It begins each table whose columns differ from the last's.
            ("#datatype", ..) => (types, header) = (Some(record), None),
            (annotation, ..) if annotation.starts_with('#') => {}
            (_, None, _) => return Err(vendor::malformed(NAME, "it is not annotated CSV")),
            (_, _, None) => header = Some(record),
            (_, Some(types), Some(header)) => cells.push(cell(types, header, &record)?),
        }
    }
    if cells.is_empty() {
        return Ok(Reading::of(Value::Missing));
    }
    let shown = vendor::spaced(cells.iter().map(|cell| match cell {
        Cell::Number(number) => Value::Scalar(*number).to_string(),
        Cell::Other(Json::Null) => "<nil>".into(),
        Cell::Other(other) => other.as_str().map_or_else(|| other.to_string(), Into::into),
    }));
    let is_empty = cells.iter().all(|cell| matches!(cell, Cell::Other(Json::Null)));
    let numbers = cells.iter().map(|cell| if let Cell::Number(number) = cell { Some(*number) } else { None }).collect();
    let value = match numbers {
        Some(numbers) => Value::Vector(numbers),
        None => Value::Json(
            cells
                .into_iter()
                .map(|cell| match cell {
                    Cell::Number(number) => number.into(),
                    Cell::Other(other) => other,
                })
                .collect(),
        ),
    };
    Ok(Reading { shown: Some(shown), is_empty, ..Reading::of(value) })
}

fn cell(types: &StringRecord, header: &StringRecord, record: &StringRecord) -> Result<Cell, String> {
    let column = |name: &str| header.iter().position(|it| it == name);
    // An error after the first rows comes as a table of its own, with the status 200.
    if let Some(error) = column("error").filter(|_| column("reference").is_some() && column("table").is_none()) {
        return Err(format!("influxdb: {}", excerpt(record.get(error).unwrap_or_default())));
    }
    let at = column("_value").ok_or("the result has no column _value: keep or rename one to that")?;
    Ok(match (types.get(at).unwrap_or_default(), record.get(at).unwrap_or_default()) {
        ("double" | "long" | "unsignedLong" | "boolean", "") => Cell::Other(Json::Null),
        ("double" | "long" | "unsignedLong", text) => {
            Cell::Number(text.parse().map_err(|error| vendor::malformed(NAME, error))?)
        }
        ("boolean", text) => Cell::Other((text == "true").into()),
        (_, text) => Cell::Other(text.into()),
    })
}
