//! The model of an AnalysisTemplate or ClusterAnalysisTemplate.

use serin_analysis::no_data::{self, Policies};
use serin_crds::{AnalysisTemplateSpec, FieldError, decode};

use super::object::{Model, without_slack};
use crate::runtime::object::RawObject;

#[derive(Clone, Debug, PartialEq)]
pub struct TemplateModel {
    pub spec: Result<AnalysisTemplateSpec, FieldError>,
    pub(super) no_data: Policies,
}

impl Model for TemplateModel {
    fn decode(raw: &RawObject, _previous: Option<&Self>) -> Self {
        let decoded = decode::from_json_strict("spec", raw.spec_json()).and_then(|spec: AnalysisTemplateSpec| {
            Ok((Policies::of_template(raw.annotation(no_data::ANNOTATION), &spec.metrics)?, without_slack(spec)))
        });
        match decoded {
            Ok((no_data, spec)) => Self { spec: Ok(spec), no_data },
            Err(problem) => Self { spec: Err(problem), no_data: Policies::default() },
        }
    }
}
