//! The model of a Job that takes a measurement.

use serde::Deserialize;
use serin_crds::AnalysisPhase;
use serin_crds::names::{ANNOTATION_RUN_METRIC, STATUS_TRUE};

use super::object::Model;
use super::replica_set::Condition;
use crate::runtime::object::RawObject;

#[derive(Clone, Debug, PartialEq)]
pub struct JobModel {
    pub metric: Box<str>,
    /// With the reason for a failure.
    pub verdict: Option<(AnalysisPhase, String)>,
    /// It has pods that may be unable to start.
    pub has_unready_pods: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    active: i32,
    ready: i32,
    conditions: Vec<Condition>,
}

impl Model for JobModel {
    fn decode(raw: &RawObject, _previous: Option<&Self>) -> Self {
        let status: Status = serde_json::from_str(raw.status_json()).unwrap_or_default();
        let mut holding = status.conditions.into_iter().filter(|condition| condition.status == STATUS_TRUE);
        let verdict = holding.find_map(|condition| match &*condition.kind {
            "Complete" => Some((AnalysisPhase::Successful, String::new())),
            "Failed" => Some((AnalysisPhase::Failed, condition.message)),
            _ => None,
        });
        let metric = raw.annotation(ANNOTATION_RUN_METRIC).unwrap_or_default().into();
        Self { metric, verdict, has_unready_pods: status.active > status.ready }
    }
}
