//! One pass over an AnalysisRun, as a pure function.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use serin_analysis::run::{self, RunInput};
use serin_analysis::{Due, Measured, unsupported_provider};
use serin_crds::{AnalysisPhase, AnalysisRunStatus, FieldError, Time};

use crate::index::{Object, RunModel, RunState};
use crate::runtime::events::Event;
use crate::runtime::merge_patch;
use crate::runtime::write::Write;

/// For this long, a run's creation time stands for its start. So a short `initialDelay` needs no write of its own.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(60);
/// A run that has no phase for longer looks stuck.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug, Default)]
pub struct Plan {
    pub write: Option<Write>,
    /// The measurements to start once the write is made.
    pub due: Vec<Due>,
    pub wake_at: Option<Timestamp>,
}

/// Why this version cannot measure an unfinished run that another controller could.
pub fn find_unsupported(run: &RunModel) -> Option<String> {
    let run = run.unfinished()?;
    run.unknown_field.as_ref().map(ToString::to_string).or_else(|| unsupported_provider(&run.spec))
}

/// `measured` have come back and are not yet stored; `in_flight` names the metrics being measured.
pub fn plan(run: &Object<RunModel>, measured: &[Measured], in_flight: &[String], now: Timestamp) -> Plan {
    let (meta, is_owned, created) = (&run.meta, run.meta.owner.is_some(), run.meta.created);
    let report = |status: Value| Write::inline_status(meta, status);
    let end_as_invalid = |problem: &FieldError| {
        let message = format!("Analysis spec invalid: {problem}");
        let status = json!({"phase": AnalysisPhase::Error, "message": message, "completedAt": Time::new(now)});
        Plan {
            write: Some(report(status).with_events([Event::warning("AnalysisRunError", message)])),
            ..Plan::default()
        }
    };
    let model = &run.model;
    match &model.state {
        RunState::Finished { expires_at: Some(expiry) } if *expiry <= now => {
            Plan { write: Some(Write::delete(meta)), ..Plan::default() }
        }
        RunState::Finished { expires_at } => Plan { wake_at: *expires_at, ..Plan::default() },
        RunState::Malformed(problem) => end_as_invalid(problem),
        RunState::Unfinished(run) => {
            // Ending it would abort an update that another controller began, and could still finish.
            let inherited = (is_owned || run.status.started_at.is_some()) && !run.spec.terminate;
            if let Some(message) = inherited.then(|| find_unsupported(model)).flatten() {
                let write = (run.status.message != message)
                    .then(|| report(json!({"phase": run.status.phase, "message": message})));
                return Plan { write, ..Plan::default() };
            }
            if let Some(unknown_field) = &run.unknown_field {
                return end_as_invalid(unknown_field);
            }
            let just_created = run.status.started_at.is_none() && (created..created + SHORT_WAIT).contains(&now);
            let dated =
                just_created.then(|| AnalysisRunStatus { started_at: Some(Time::new(created)), ..run.status.clone() });
            let status = dated.as_ref().unwrap_or(&run.status);
            let input = RunInput { spec: &run.spec, status, measured, in_flight, now };
            let step = run::advance_with_request(&input, run.measure_at);
            let is_about_to_measure = just_created
                && step.status.metric_results.is_empty()
                && !step.status.phase.is_final()
                && step.wake_at.is_none_or(|first| first <= created + LONGEST_SILENCE);
            let write = (step.status != run.status && !is_about_to_measure).then(|| {
                let mut status = merge_patch::between(&run.status, &step.status);
                // The schema requires it, and the stored run may have no status yet.
                status["phase"] = json!(step.status.phase);
                report(status).with_events(step.events)
            });
            Plan { write, due: step.due, wake_at: step.wake_at }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::object::Kind;
    use crate::runtime::write::Change;

    /// The status that a pass writes to a run of `provider`.
    fn written(provider: &Value, terminate: bool, status: Value) -> Option<Value> {
        let spec = json!({"terminate": terminate, "metrics": [{"name": "m", "provider": provider}]});
        let raw = json!({"metadata": {"name": "run"}, "spec": spec, "status": status}).into();
        match plan(&Object::decode(Kind::AnalysisRun, &raw, None), &[], &[], Timestamp::UNIX_EPOCH).write?.change {
            Change::Merge { patch, .. } => Some(patch["status"].clone()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_inherited_run_that_we_cannot_measure_is_marked_once_and_left_unfinished() {
        for (provider, expected) in [
            (json!({"wavefront": {"address": "http://a"}}), "provider wavefront"),
            (json!({"newRelic": {"query": "a", "accountId": "7"}}), "metrics[0].provider.newRelic.accountId: unknown"),
        ] {
            let mut status = json!({"phase": "Running", "startedAt": "2026-01-01T00:00:00Z"});
            let marked = written(&provider, false, status.clone()).unwrap();
            assert_eq!(marked["phase"], "Running");
            assert!(marked["message"].as_str().unwrap().contains(expected), "{marked}");
            status["message"] = marked["message"].clone();
            assert_eq!(written(&provider, false, status.clone()), None);

            assert_eq!(written(&provider, true, status).unwrap()["phase"], "Error");
            let ended = written(&provider, false, json!({})).unwrap();
            assert!(ended["phase"] == "Error" && ended["message"].as_str().unwrap().contains(expected), "{ended}");
        }
    }

    #[test]
    fn only_a_long_initial_delay_or_a_late_start_is_stored_before_the_first_measurement() {
        let second = |second| Timestamp::from_second(second).unwrap();
        for (delay, now, stored, first_measurement) in
            [("5s", 1, false, 5), ("10s", 1, true, 10), ("5s", 100, true, 105)]
        {
            let metric = json!({"name": "m", "initialDelay": delay, "provider": {"prometheus": {"query": "1"}}});
            let metadata = json!({"name": "run", "creationTimestamp": second(0)});
            let raw = json!({"metadata": metadata, "spec": {"metrics": [metric]}}).into();
            let plan = plan(&Object::decode(Kind::AnalysisRun, &raw, None), &[], &[], second(now));
            assert_eq!(
                (plan.write.is_some(), plan.wake_at),
                (stored, Some(second(first_measurement))),
                "{delay} at {now}"
            );
        }
    }

    #[test]
    fn an_unreadable_run_ends_with_the_field_named() {
        let status = written(&json!({"web": {}}), false, json!({"metricResults": 7})).unwrap();
        assert_eq!(status["phase"], "Error");
        assert!(status["message"].as_str().unwrap().contains("status.metricResults"));
    }
}
