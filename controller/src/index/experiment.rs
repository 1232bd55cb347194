//! The model of an Experiment. A finished one keeps no pod templates.

use std::sync::Arc;

use serde::Deserialize;
use serin_crds::names::{ANNOTATION_REVISION, LABEL_INSTANCE_ID, LABEL_POD_TEMPLATE_HASH};
use serin_crds::{ExperimentSpec, ExperimentStatus, FieldError, TemplateSpec, decode, validation};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::object::{Model, Object};
use crate::annotations;
use crate::runtime::object::RawObject;

const MAX_SERVICE_NAME_LENGTH: usize = 63;

#[derive(Clone, Debug, PartialEq)]
pub struct ExperimentModel {
    spec_source: u128,
    /// An error if it is invalid.
    pub spec: Result<Arc<ExperimentSpec>, FieldError>,
    pub status: ExperimentStatus,
    /// Then `status` is empty, and nothing is safe to write.
    pub has_unreadable_status: bool,
    pub instance_id: Option<Box<str>>,
    /// Of the Rollout's revision that it was made for.
    pub hash: Option<Box<str>>,
    pub revision: Option<i64>,
    pub attempt: Option<u64>,
    pub cancelled: bool,
    pub terminating: bool,
}

pub type Experiment = Object<ExperimentModel>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ending {
    terminate: bool,
}

impl Model for ExperimentModel {
    fn decode(raw: &RawObject, previous: Option<&Self>) -> Self {
        let status = decode::from_json::<ExperimentStatus>("status", raw.status_json());
        let (has_unreadable_status, status) = (status.is_err(), status.unwrap_or_default());
        let is_finished = status.phase.is_final();
        let spec_source = xxh3_128_with_seed(raw.spec_json().as_bytes(), is_finished.into());
        let spec = match previous {
            Some(previous) if previous.spec_source == spec_source => previous.spec.clone(),
            _ => decode_spec(raw.spec_json(), is_finished).map(Arc::new),
        };
        Self {
            spec_source,
            spec,
            status,
            has_unreadable_status,
            instance_id: raw.label(LABEL_INSTANCE_ID).map(Into::into),
            hash: raw.label(LABEL_POD_TEMPLATE_HASH).map(Into::into),
            revision: raw.annotation(ANNOTATION_REVISION).and_then(|text| text.parse().ok()),
            attempt: raw.annotation(annotations::ATTEMPT).and_then(|text| text.parse().ok()),
            cancelled: raw.annotation(annotations::CANCELLED).is_some(),
            terminating: serde_json::from_str::<Ending>(raw.spec_json()).unwrap_or_default().terminate,
        }
    }
}

fn decode_spec(json: &str, is_finished: bool) -> Result<ExperimentSpec, FieldError> {
    let (mut spec, unknown_field) = decode::from_json_with_unknown_field::<ExperimentSpec>("spec", json)?;
    if is_finished {
        spec.templates.iter_mut().for_each(|part| part.template = Default::default());
    } else {
        unknown_field.map_or_else(|| validation::validate_experiment(&spec), Err)?;
        super::run_metadata::check_experiment(&spec)?;
    }
    Ok(spec)
}

impl Experiment {
    pub fn templates(&self) -> &[TemplateSpec] {
        self.spec.as_ref().map_or(&[], |spec| &spec.templates)
    }

    pub fn replica_set_name(&self, template: &TemplateSpec) -> String {
        format!("{}-{}", self.name(), template.name)
    }

    /// `None` if the template asks for no Service.
    pub fn service_name(&self, template: &TemplateSpec) -> Option<String> {
        let name = &template.service.as_ref()?.name;
        Some(if name.is_empty() { to_service_name(&self.replica_set_name(template)) } else { name.clone() })
    }

    pub fn service_names(&self) -> impl Iterator<Item = String> {
        self.templates().iter().filter_map(|template| self.service_name(template))
    }
}

/// Returns `replica_set_name` if it is a valid Service name, or else a valid name that ends with a digest of it.
fn to_service_name(replica_set_name: &str) -> String {
    let prefix = if replica_set_name.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "x" };
    let mut name = prefix.to_owned() + &replica_set_name.replace(|c| !matches!(c, 'a'..='z' | '0'..='9'), "-");
    if name == replica_set_name && name.len() <= MAX_SERVICE_NAME_LENGTH {
        return name;
    }
    let suffix = format!("-{:08x}", xxh3_64(replica_set_name.as_bytes()) >> 32);
    name.truncate(MAX_SERVICE_NAME_LENGTH - suffix.len());
    name + &suffix
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn only_an_invalid_service_name_is_changed() {
        let valid = "a".repeat(MAX_SERVICE_NAME_LENGTH);
        assert_eq!(to_service_name(&valid), valid);
        let invalid = [format!("{valid}1"), format!("{valid}2"), "web.eu-a".into(), "web-eu.a".into(), "1st-a".into()];
        let names = BTreeSet::from(invalid.map(|name| to_service_name(&name)));
        assert_eq!(names.len(), 5);
        for name in names {
            assert!(name.len() <= 63 && !name.contains('.') && name.starts_with(char::is_alphabetic), "{name}");
        }
    }
}
