use AnalysisPhase::{Error, Failed, Inconclusive, Pending, Running, Successful};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::{metric, parse, seeded};

const START: i64 = 1_800_000_000;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(START + seconds).unwrap()
}

/// A run, and a controller that stores every status.
struct Run {
    spec: AnalysisRunSpec,
    step: RunStep,
    now: Timestamp,
    in_flight: Vec<String>,
}

impl Run {
    fn start(spec: Value) -> Self {
        let mut run = Self { spec: parse(spec), step: RunStep::default(), now: at(0), in_flight: Vec::new() };
        run.advance(&[]);
        run
    }

    fn of(fields: Value) -> Self {
        Self::start(json!({"metrics": [metric("a", fields)]}))
    }

    fn preview(&self, measured: &[Measured]) -> RunStep {
        let Self { spec, step, now, in_flight } = self;
        advance(&RunInput { spec, status: &step.status, measured, in_flight, now: *now })
    }

    fn advance(&mut self, measured: &[Measured]) {
        self.step = self.preview(measured);
        self.in_flight.extend(self.step.due.iter().map(|due| due.metric.clone()));
    }

    /// The next measurement of `name`, where `letter` is the first of its phase.
    fn measured(&self, name: &str, letter: char) -> Measured {
        let phase = [Successful, Failed, Error, Inconclusive].into_iter().find(|p| p.as_str().starts_with(letter));
        let measurement = Measurement {
            phase: phase.unwrap(),
            message: if letter == 'E' { "down".into() } else { String::new() },
            started_at: Some(self.now.into()),
            finished_at: Some(self.now.into()),
            ..Measurement::default()
        };
        let ordinal = next_ordinal(self.status().metric_results.iter().find(|result| result.name == name));
        Measured { metric: name.into(), ordinal, outcome: Outcome::Finished { measurement, metadata: BTreeMap::new() } }
    }

    /// Waits until `name` is being measured and answers, once for each letter.
    fn answer(&mut self, name: &str, letters: &str) {
        for letter in letters.chars() {
            while !self.in_flight.iter().any(|metric| metric == name) {
                self.now = self.step.wake_at.expect("the metric should be measured again");
                self.advance(&[]);
            }
            self.in_flight.retain(|metric| metric != name);
            self.advance(&[self.measured(name, letter)]);
        }
    }

    fn terminate(&mut self) {
        self.spec.terminate = true;
        self.advance(&[]);
    }

    fn status(&self) -> &AnalysisRunStatus {
        &self.step.status
    }

    fn outcome(&self) -> (AnalysisPhase, &str) {
        (self.status().phase, &self.status().message)
    }

    fn reasons(&self) -> Vec<&str> {
        self.step.events.iter().map(|event| event.reason.as_str()).collect()
    }
}

fn two_endless(dry_run: &[&str]) -> Run {
    let metrics = ["a", "b"].map(|name| metric(name, json!({"interval": "1m"})));
    let rules: Vec<_> = dry_run.iter().map(|name| json!({"metricName": name})).collect();
    Run::start(json!({"metrics": metrics, "dryRun": rules}))
}

#[test]
fn limits_decide_at_the_last_of_these_measurements() {
    let unmet = "consecutiveSuccess (1) < consecutiveSuccessLimit (2)";
    for (mut fields, letters, phase, reason) in [
        (json!({"interval": ""}), "S", Successful, ""),
        (json!({"interval": ""}), "EES", Successful, ""),
        (json!({}), "SSSF", Failed, "failed (1) > failureLimit (0)"),
        (json!({}), "I", Inconclusive, "inconclusive (1) > inconclusiveLimit (0)"),
        (json!({"count": 5, "failureLimit": 1}), "SFSSS", Successful, ""),
        (json!({"count": "5", "failureLimit": "1"}), "SFF", Failed, "failed (2) > failureLimit (1)"),
        (json!({"count": 2, "inconclusiveLimit": 2}), "II", Successful, ""),
        (json!({"count": 2}), "EEEESEEEES", Successful, ""),
        (json!({}), "EEEEE", Error, "consecutiveErrors (5) > consecutiveErrorLimit (4): \"Error Message: down\""),
        (
            json!({"consecutiveErrorLimit": 0}),
            "SE",
            Error,
            "consecutiveErrors (1) > consecutiveErrorLimit (0): \"Error Message: down\"",
        ),
        (json!({"consecutiveSuccessLimit": 2, "failureLimit": -1}), "FSFSESS", Successful, ""),
        (json!({"count": 3, "consecutiveSuccessLimit": 2, "failureLimit": 1}), "SFS", Inconclusive, unmet),
        (json!({"count": 3, "consecutiveSuccessLimit": 2, "failureLimit": -1}), "FFS", Failed, unmet),
    ] {
        fields.as_object_mut().unwrap().entry("interval").or_insert("1m".into());
        let mut run = Run::of(fields.clone());
        run.answer("a", letters);
        let message =
            if reason.is_empty() { "".into() } else { format!("Metric \"a\" assessed {phase} due to {reason}") };
        assert_eq!(run.outcome(), (phase, &*message), "{fields} {letters}");
        assert_eq!(run.reasons(), [format!("Metric{phase}"), format!("AnalysisRun{phase}")]);
        assert!(run.step.events.iter().all(|event| event.warning == matches!(phase, Failed | Error)));
    }
}

#[test]
fn a_single_measurement_costs_one_status_write() {
    let mut run = Run::of(json!({}));
    assert_eq!((run.status(), run.step.due.len()), (&AnalysisRunStatus::default(), 1));
    assert_eq!(run.preview(&[]), RunStep::default());

    let measured = run.measured("a", 'S');
    run.now = at(2);
    run.advance(&[measured]);
    let (started, completed) = ("2027-01-15T08:00:00Z", "2027-01-15T08:00:02Z");
    assert_eq!(
        serde_json::to_value(run.status()).unwrap(),
        json!({
            "phase": "Successful", "startedAt": started, "completedAt": completed,
            "runSummary": {"count": 1, "successful": 1}, "dryRunSummary": {},
            "metricResults": [{
                "name": "a", "phase": "Successful", "count": 1, "successful": 1, "consecutiveSuccess": 1,
                "measurements": [{"phase": "Successful", "startedAt": started, "finishedAt": started}],
            }],
        })
    );
    let messages: Vec<_> = run.step.events.iter().map(|event| &event.message).collect();
    assert_eq!(messages, ["Metric 'a' Completed. Result: Successful", "Analysis Completed. Result: Successful"]);
}

#[test]
fn delays_intervals_and_retries_are_exact() {
    let mut run = Run::of(json!({"initialDelay": "30s", "interval": "5s"}));
    assert_eq!((run.status().phase, run.status().started_at), (Running, Some(at(0).into())));
    assert_eq!((run.step.due.len(), run.step.wake_at), (0, Some(at(30))));
    run.answer("a", "S");
    assert_eq!(run.step.wake_at, Some(at(35)));
    run.answer("a", "E");
    assert_eq!(run.step.wake_at, Some(at(45)));

    for interval in ["0s", "-1m", "1ms"] {
        let mut run = Run::of(json!({"interval": interval}));
        run.answer("a", "S");
        assert_eq!((run.step.due.len(), run.step.wake_at), (0, Some(at(1))));
    }
}

#[test]
fn a_measurement_is_stored_once_however_often_it_is_offered() {
    let mut run = Run::of(json!({"interval": "1m", "count": 2}));
    let first = run.measured("a", 'S');
    let [second, third] = [1, 2].map(|ordinal| Measured { ordinal, ..first.clone() });
    let unstored = run.preview(&[third, second, first.clone(), first.clone()]);
    assert_eq!((unstored.status.phase, unstored.status.metric_results[0].count), (Successful, 2));

    run.answer("a", "S");
    let stale = Measured { outcome: Outcome::Unresolved("gone".into()), ..first.clone() };
    assert_eq!(run.preview(&[first, stale, run.measured("unknown", 'F')]).status, *run.status());
}

#[test]
fn a_failure_ends_the_run_without_waiting_for_other_metrics() {
    let mut run = two_endless(&[]);
    run.answer("a", "S");
    run.answer("b", "SF");
    assert_eq!(run.outcome(), (Failed, "Metric \"b\" assessed Failed due to failed (1) > failureLimit (0)"));
    assert_eq!(run.reasons(), ["MetricFailed", "MetricSuccessful", "AnalysisRunFailed"]);
    assert_eq!(run.status().run_summary, parse(json!({"count": 2, "successful": 1, "failed": 1})));
}

#[test]
fn an_inconclusive_answer_does_not_hide_a_simultaneous_failure() {
    for (letter, phase) in [("F", Failed), ("S", Inconclusive), ("E", Inconclusive)] {
        for restarted in [false, true] {
            let mut run = two_endless(&[]);
            run.answer("a", "I");
            if restarted {
                run.in_flight.clear();
                run.advance(&[]);
            }
            assert_eq!((run.status().phase, &*run.in_flight), (Running, &["b".to_owned()][..]));
            run.answer("b", letter);
            assert_eq!(run.status().phase, phase);
        }
    }
    let mut run = Run::start(json!({"metrics": [metric("a", json!({})), metric("b", json!({"initialDelay": "1m"}))]}));
    run.answer("a", "I");
    assert_eq!(run.status().phase, Inconclusive, "a later measurement is not waited for");
}

#[test]
fn termination_passes_only_when_every_metric_that_counts_has_a_verdict() {
    for (dry_run, a, b, unjudged) in [
        (&[][..], "", "", Some("a")),
        (&[], "EE", "E", Some("a")),
        (&[], "S", "", Some("b")),
        (&[], "S", "E", Some("b")),
        (&[], "S", "SE", None),
        (&["a"], "S", "", Some("b")),
        (&["a"], "", "", Some("b")),
        (&["a"], "", "S", None),
        (&["a", "b"], "", "E", Some("a")),
        (&["a", "b"], "", "S", None),
    ] {
        let mut run = two_endless(dry_run);
        run.answer("a", a);
        run.answer("b", b);
        run.terminate();
        let message = unjudged.map(|name| format!("Run Terminated before metric \"{name}\" had a verdict"));
        let expected = message.as_deref().map_or((Successful, "Run Terminated"), |message| (Inconclusive, message));
        assert_eq!(run.outcome(), expected, "{dry_run:?} {a} {b}");
        assert!(run.status().completed_at.is_some());
    }
}

#[test]
fn termination_does_not_discard_a_failure_that_came_back() {
    let mut run = two_endless(&[]);
    run.spec.terminate = true;
    assert_eq!(run.preview(&[run.measured("b", 'F')]).status.phase, Failed);
}

#[test]
fn a_dry_run_metric_is_waited_for_but_does_not_count() {
    let metrics = [metric("real", json!({})), metric("trial", json!({}))];
    let mut run = Run::start(json!({"metrics": metrics, "dryRun": [{"metricName": "ria"}]}));
    run.answer("real", "S");
    assert_eq!(run.outcome(), (Running, ""));
    run.answer("trial", "F");
    assert_eq!(run.outcome(), (Successful, ""));
    let trial = &run.status().metric_results[1];
    assert_eq!((trial.dry_run, &*trial.message), (true, "Metric assessed Failed due to failed (1) > failureLimit (0)"));
    assert_eq!(run.status().dry_run_summary, parse(json!({"count": 1, "failed": 1})));
}

#[test]
fn retention_keeps_the_newest_and_all_the_counts() {
    for (limits, kept) in [(&[][..], 10), (&[3], 3), (&[3, 12], 12), (&[3, 0], 10), (&[-1], 10)] {
        let rules: Vec<_> = limits.iter().map(|limit| json!({"metricName": "a", "limit": limit})).collect();
        let mut run =
            Run::start(json!({"metrics": [metric("a", json!({"interval": "1s"}))], "measurementRetention": rules}));
        run.answer("a", &"S".repeat(15));
        let result = &run.status().metric_results[0];
        assert_eq!((result.count, result.measurements.len()), (15, kept));
        assert_eq!(result.measurements[0].started_at, Some(at(15 - kept as i64).into()));
    }
}

#[test]
fn no_retention_limit_lets_status_outgrow_an_object() {
    let rules = [json!({"metricName": "a", "limit": i32::MAX})];
    let mut run =
        Run::start(json!({"metrics": [metric("a", json!({"interval": "1s"}))], "measurementRetention": rules}));
    let mut large = run.measured("a", 'S');
    if let Outcome::Finished { measurement, .. } = &mut large.outcome {
        measurement.value = "1".repeat(MAX_TEXT);
    }
    run.advance(&(0..1000).map(|ordinal| Measured { ordinal, ..large.clone() }).collect::<Vec<_>>());
    assert_eq!(run.status().metric_results[0].count, 1000);
    assert!((400 << 10..520 << 10).contains(&serde_json::to_vec(run.status()).unwrap().len()));
}

#[test]
fn invalid_and_unresolved_runs_complete_with_an_error() {
    let invalid = Run::of(json!({"count": 2}));
    let mut unresolved = Run::of(json!({}));
    unresolved.advance(&[Measured { metric: "a".into(), ordinal: 0, outcome: Outcome::Unresolved("no key".into()) }]);
    for (run, message) in [
        (invalid, "Analysis spec invalid: metrics[0]: interval must be specified when count > 1"),
        (unresolved, "Unable to resolve metric arguments: no key"),
    ] {
        assert_eq!((run.outcome(), run.status().completed_at), ((Error, message), Some(at(0).into())));
        assert_eq!((run.reasons(), run.step.due.len()), (vec!["AnalysisRunError"], 0));
    }
}

#[test]
fn continues_from_any_status() {
    let mut run = Run::of(json!({"interval": "1m"}));
    run.in_flight.clear();
    let status = |result: Value| parse(json!({"phase": "Running", "metricResults": [result]}));

    run.step.status = status(json!({"name": "a", "measurements": [{"phase": "Running"}], "count": 3, "error": 1}));
    assert_eq!(run.preview(&[]).due[0].ordinal, 4);
    assert_eq!(run.preview(&[run.measured("a", 'S')]).status.metric_results[0].measurements.len(), 1);

    let last = json!({"phase": "Successful", "finishedAt": "9999-12-30T22:00:00Z"});
    run.step.status = status(json!({"name": "a", "measurements": [last], "count": i32::MAX, "error": i32::MAX}));
    assert_eq!(run.preview(&[]).wake_at, Some(at(60)));
    assert_eq!(run.preview(&[run.measured("a", 'F')]).status.phase, Failed);
}

#[test]
fn the_most_specific_time_to_live_applies() {
    let all = json!({"secondsAfterCompletion": 1, "secondsAfterSuccess": 2, "secondsAfterFailure": 3});
    for (ttl, phase, seconds) in [
        (&all, Successful, Some(2)),
        (&all, Failed, Some(3)),
        (&all, Error, Some(1)),
        (&all, Inconclusive, Some(1)),
        (&all, Running, None),
        (&all, Pending, None),
        (&json!({"secondsAfterCompletion": 0}), Failed, Some(0)),
        (&json!({"secondsAfterFailure": 3}), Error, None),
    ] {
        assert_eq!(expires_at(&parse(ttl.clone()), phase, at(0).into()), seconds.map(at), "{ttl} {phase}");
    }
}

fn any_metric() -> impl Strategy<Value = Value> {
    (0..3, 0..3, 0..3, 0..3, 0..3, 0..3).prop_map(|(spare, failures, successes, errors, interval, delay)| {
        json!({
            "count": 1 + spare + failures + successes, "failureLimit": failures, "consecutiveSuccessLimit": successes,
            "consecutiveErrorLimit": errors, "interval": format!("{interval}s"), "initialDelay": format!("{delay}s"),
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_run_ends_settled_and_passes_only_on_verdicts(
        fields in prop::collection::vec(any_metric(), 1..4),
        script in "[SSSSSSSSFEIRT]{0,12}",
        picks in prop::collection::vec(any::<prop::sample::Index>(), 60),
    ) {
        let metrics: Vec<_> = fields.into_iter().zip(["a", "b", "c"]).map(|(fields, name)| metric(name, fields)).collect();
        let mut run = Run::start(json!({"metrics": metrics}));
        let mut letters = script.chars().chain(std::iter::repeat('S'));
        let mut offered = Vec::new();
        for pick in picks {
            let again = run.preview(&offered);
            prop_assert_eq!((&again.status, again.due.len(), again.events.len()), (run.status(), 0, 0));
            if run.status().phase.is_final() {
                break;
            }
            if run.in_flight.is_empty() {
                prop_assert!(run.step.wake_at > Some(run.now));
                run.now = run.step.wake_at.unwrap();
            } else {
                match letters.next().unwrap() {
                    'R' => run.in_flight.clear(),
                    'T' => run.spec.terminate = true,
                    letter => {
                        let name = run.in_flight.remove(pick.index(run.in_flight.len()));
                        offered.push(run.measured(&name, letter));
                    }
                }
            }
            run.advance(&offered);
        }
        let status = run.status();
        prop_assert!(status.phase.is_final() && status.completed_at.is_some());
        prop_assert_eq!(status.metric_results.iter().map(|r| r.count + r.error).sum::<i32>(), offered.len() as i32);
        if status.phase == Successful {
            let passed = status.metric_results.iter().filter(|r| r.phase == Successful && r.count > 0);
            prop_assert_eq!(passed.count(), metrics.len());
        }
    }
}

#[test]
fn a_metric_with_no_data_and_no_success_is_inconclusive_when_terminated_or_counted_out() {
    let build_no_data = |phase: AnalysisPhase| -> Measurement {
        let finished_at = phase.is_final().then(|| Time::from(at(0)));
        parse(json!({"phase": phase, "finishedAt": finished_at, "metadata": {"noData": "empty"}}))
    };
    for (earlier_phases, expected) in [("", Inconclusive), ("F", Inconclusive), ("S", Successful)] {
        let mut run = Run::of(json!({"interval": "1s", "failureLimit": 1}));
        run.answer("a", earlier_phases);
        run.advance(&[Measured { outcome: Outcome::Started(build_no_data(Running)), ..run.measured("a", 'S') }]);
        run.terminate();
        assert_eq!([run.status().phase, run.status().metric_results[0].phase], [expected; 2], "{earlier_phases}");
    }

    let mut run = Run::of(json!({"count": 1, "inconclusiveLimit": 1}));
    let outcome = Outcome::Finished { measurement: build_no_data(Inconclusive), metadata: BTreeMap::new() };
    run.advance(&[Measured { outcome, ..run.measured("a", 'S') }]);
    assert_eq!(run.status().phase, Inconclusive);
}

#[test]
fn a_time_in_the_future_delays_a_measurement_by_at_most_its_usual_wait() {
    for future in ["9999-12-31T23:59:59Z".to_owned(), at(3600).to_string()] {
        let finished = |phase| json!([{"phase": phase, "startedAt": future, "finishedAt": future, "resumeAt": future}]);
        for (measurements, expected_wait) in [
            (json!([]), 20),
            (finished("Successful"), 30),
            (finished("Error"), 10),
            (json!([{"phase": "Running", "startedAt": future, "resumeAt": future}]), 0),
        ] {
            let mut run = Run::of(json!({"interval": "30s", "initialDelay": "20s"}));
            let result = json!({"name": "a", "phase": "Running", "measurements": measurements});
            run.step.status = parse(json!({"phase": "Running", "startedAt": future, "metricResults": [result]}));
            run.advance(&[]);
            assert_eq!(run.step.wake_at.unwrap_or(at(0)), at(expected_wait), "{measurements}");
            run.now = at(expected_wait);
            run.advance(&[]);
            assert_eq!(run.in_flight, ["a"], "{measurements}");
        }
    }
}
