//! Tries a trigger's settings without its credentials.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serin_crds::keda::TriggerSpec;
use serin_crds::{FieldError, spelling};

use super::settings::{FROM_ENV, Parameters, Settings};
use super::{Source, source};

/// Gives the first fault, or else the settings that nothing reads. `is_supplied` tells the parameters of its
/// authentication. Paths begin within the trigger.
pub fn rehearse(spec: &TriggerSpec, is_supplied: impl Fn(&str) -> bool) -> Result<Vec<FieldError>, FieldError> {
    let comes_later = |key: &str| {
        is_supplied(key) || Parameters::variables(&spec.metadata).any(|(it, _)| it.strip_suffix(FROM_ENV) == Some(key))
    };
    let (mut metadata, parameters, asked) = (spec.metadata.clone(), &Parameters::default(), RefCell::default());
    let unread = |asked: &RefCell<BTreeSet<String>>| {
        let asked = asked.borrow();
        let keys = spec.metadata.keys().filter(|key| !asked.contains(key.trim_end_matches(FROM_ENV)));
        let warn = |key: &String| {
            let meant = spelling::nearest(key, asked.iter().map(String::as_str));
            let remedy = meant.map_or("remove it".into(), |meant| format!("did you mean {meant}?"));
            FieldError::new(format!("metadata.{key}"), format!("this trigger does not read it; {remedy}"))
        };
        keys.map(warn).collect()
    };
    loop {
        let problem = match source(spec, &Settings { metadata: &metadata, parameters, asked: Some(&asked) }) {
            // An external scaler gets every setting, and modes that come later may read any.
            Ok((Source::External(_), _)) => return Ok(Vec::new()),
            Ok(_) if comes_later("authModes") || comes_later("authMode") => return Ok(Vec::new()),
            Ok(_) => return Ok(unread(&asked)),
            Err(problem) => problem,
        };
        let key = problem.path.trim_start_matches("metadata.");
        let is_open = comes_later(key) || (key == "bearerToken" && comes_later("token"));
        if !is_open || metadata.get(key).is_some_and(|value| !value.trim().is_empty()) {
            return Err(problem);
        }
        metadata.insert(key.into(), stand_in(key).into());
    }
}

fn stand_in(key: &str) -> &'static str {
    match key {
        "serverAddress" | "url" => "http://service.namespace",
        "scalerAddress" => "service:1",
        "cert" | "key" | "tlsClientCert" | "tlsClientKey" => "-----BEGIN CERTIFICATE-----",
        "timezone" => "UTC",
        "start" => "1 1 1 1 *",
        "end" => "2 1 1 1 *",
        "valueLocation" => "value",
        _ => "1",
    }
}
