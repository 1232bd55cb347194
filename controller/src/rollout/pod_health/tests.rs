//! How pod lists add to a record. The simulator and the end-to-end tests cover what a record does to an update.

use jiff::Timestamp;
use serin_crds::Time;

use super::record::Record;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::pod_status::{Exit, PodHealth};
use crate::runtime::pods::Pod;

/// The second at which the update begins.
const START: i64 = 10_000;

fn to_timestamp(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn build_pod(name: &str, creation_second: i64) -> Pod {
    Pod {
        key: ObjectRef::new(Kind::Pod, "shop", name),
        uid: name.into(),
        owner: String::new(),
        created: to_timestamp(creation_second),
        ready_since: None,
        waits: Vec::new(),
        version: 1,
        drains: false,
        is_leaving: false,
        health: PodHealth { has_started: true, ..PodHealth::default() },
    }
}

fn add_exits(mut pod: Pod, exit_count: u32, last_second: i64) -> Pod {
    let exit = Exit { container: "web".into(), code: 137, reason: "OOMKilled".into(), time: to_timestamp(last_second) };
    (pod.health.exit_count, pod.health.failed_exit) = (exit_count, Some(exit));
    pod
}

fn make_unready(mut pod: Pod, second: i64) -> Pod {
    (pod.health.unready_since, pod.health.unready_container) = (Some(to_timestamp(second)), Some("web".into()));
    pod
}

fn build_record() -> Record {
    Record::new("abc", 2, Time::new(to_timestamp(START)))
}

/// Also stores and loads the record, as a restart of the controller would.
fn add_list(record: &mut Record, new: &[Pod], stable: &[Pod], second: i64) -> bool {
    let now = Time::new(to_timestamp(second));
    let has_changed = record.add_pod_list(&Vec::from_iter(new), &Vec::from_iter(stable), now);
    *record = serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
    has_changed
}

#[test]
fn each_failure_counts_once_and_outlasts_its_pod() {
    let (mut record, stable) = (build_record(), [build_pod("old", 0)]);
    let pod = build_pod("new", START);
    assert!(!add_list(&mut record, std::slice::from_ref(&pod), &stable, START + 1));

    let unready = [make_unready(pod.clone(), START + 5)];
    assert!(add_list(&mut record, &unready, &stable, START + 5));
    assert!(!add_list(&mut record, &unready, &stable, START + 6));
    assert_eq!(
        record.describe().unwrap(),
        "container web of pod new lost readiness (ContainersNotReady); 1 failure in 1 new pod, 0 in 1 stable pod"
    );
    assert_eq!(record.worse_since, None);

    let crashed = [make_unready(add_exits(pod, 2, START + 20), START + 20)];
    assert!(add_list(&mut record, &crashed, &stable, START + 30));
    assert!(record.has_down_pod);
    add_list(&mut record, &[build_pod("successor", START + 31)], &stable, START + 32);
    assert!(!record.has_down_pod);
    assert_eq!(
        record.describe().unwrap(),
        "container web of pod new exited with code 137 (OOMKilled); 3 failures in 1 new pod, 0 in 1 stable pod"
    );
    assert_eq!(record.worse_since, Some(Time::new(to_timestamp(START + 20))));
}

#[test]
fn restarts_from_before_the_update_do_not_count() {
    let mut record = build_record();
    for (exit_count, last_second, expected) in [(50, START - 1, 0), (51, START + 1, 1), (53, START + 2, 3)] {
        add_list(&mut record, &[], &[add_exits(build_pod("old", 0), exit_count, last_second)], START + 3);
        assert_eq!(record.rates.stable.failures, expected);
    }
}

#[test]
fn draining_and_disrupted_pods_do_not_fail() {
    let mut pods = ["draining", "preempted"].map(|name| make_unready(build_pod(name, START), START + 5));
    (pods[0].is_leaving, pods[1].health.is_disrupted) = (true, true);
    let mut record = build_record();
    add_list(&mut record, &pods, &[], START + 6);
    assert_eq!((record.rates.new.failures, record.held_since), (0, None));
}

#[test]
fn the_new_version_is_not_worse_than_a_stable_version_that_fails_alike() {
    let new = ["a", "b", "c"].map(|name| add_exits(build_pod(name, START), 2, START + 10));
    let healthy = build_pod("old", 0);
    let failed_at_startup = add_exits(healthy.clone(), 2, 10);
    let down_since_before = make_unready(healthy.clone(), START - 600);
    let failing_now = add_exits(healthy.clone(), 1, START + 10);
    for (stable, is_worse) in
        [(healthy, true), (failed_at_startup, false), (down_since_before, false), (failing_now, false)]
    {
        let mut record = build_record();
        add_list(&mut record, &new, std::slice::from_ref(&stable), START + 30);
        assert_eq!(record.worse_since.is_some(), is_worse, "{stable:?}");
    }
}

#[test]
fn a_retry_counts_only_later_failures_and_keeps_the_last_one() {
    let (mut record, stable) = (build_record(), [build_pod("old", 0)]);
    add_list(&mut record, &[add_exits(build_pod("new", START), 4, START + 10)], &stable, START + 30);
    record.reset_counts(Time::new(to_timestamp(START + 40)));
    assert!(record.held_since.is_some() && record.worse_since.is_none());
    add_list(&mut record, &[add_exits(build_pod("new", START), 5, START + 50)], &stable, START + 50);
    assert_eq!(record.rates.new.failures, 1);
}

#[test]
fn thousands_of_failing_pods_are_counted_once_in_a_bounded_record() {
    let build_pods = |role: &str| -> Vec<_> {
        (0..3000).map(|index| make_unready(build_pod(&format!("{role}-{index:058}"), START), START + 5)).collect()
    };
    let (mut record, new, stable) = (build_record(), build_pods("new"), build_pods("old"));
    for second in [5, 6, 60] {
        add_list(&mut record, &new, &stable, START + second);
    }
    assert_eq!((record.rates.new.failures, record.rates.stable.failures, record.worse_since), (3000, 3000, None));
    assert!(serde_json::to_string(&record).unwrap().len() < 64 << 10);
}

#[test]
fn failures_during_an_outage_of_stable_do_not_count_once_it_ends() {
    let (mut record, healthy) = (build_record(), build_pod("old", 0));
    add_list(&mut record, &[], &[make_unready(healthy.clone(), START + 1)], START + 1);
    for (exit_count, second, is_worse) in [(3, 30, false), (5, 60, false), (6, 90, true)] {
        let new = add_exits(build_pod("new", START), exit_count, START + second);
        add_list(&mut record, &[new], std::slice::from_ref(&healthy), START + second);
        assert_eq!(record.worse_since.is_some(), is_worse, "after {exit_count} exits");
    }
}

#[test]
fn with_no_stable_pod_to_compare_with_only_pods_that_recovered_at_startup_are_excused() {
    for (exit_count, is_down, is_worse) in [(1, false, false), (2, false, false), (3, false, true), (1, true, true)] {
        let pods = ["a", "b", "c", "d"].map(|name| add_exits(build_pod(name, START), exit_count, START + 5));
        let mut record = build_record();
        add_list(
            &mut record,
            &pods.map(|pod| if is_down { make_unready(pod, START + 5) } else { pod }),
            &[],
            START + 9,
        );
        assert_eq!(record.worse_since.is_some(), is_worse, "{exit_count} exits, down: {is_down}");
    }
}

#[test]
fn containers_that_exit_together_are_one_failure() {
    let (mut record, mut pod) = (build_record(), add_exits(build_pod("new", START), 3, START + 5));
    pod.health.simultaneous_exit_count = 3;
    add_list(&mut record, &[pod], &[], START + 5);
    assert_eq!(record.rates.new.failures, 1);
}

#[test]
fn wrong_clocks_neither_hide_a_failure_nor_prolong_a_hold() {
    let to_time = |second| Time::new(to_timestamp(second));
    for (exit_second, expected_second) in [(START - 90, START + 1), (START + 900, START + 10)] {
        let mut record = build_record();
        add_list(&mut record, &[add_exits(build_pod("new", START + 1), 1, exit_second)], &[], START + 10);
        assert_eq!(record.held_since, Some(to_time(expected_second)));
        assert!(record.clamp_times(to_time(START)) && record.held_since == Some(to_time(START)));
    }
}

#[test]
fn unlisted_exits_count_only_if_they_are_as_frequent_as_a_crash_loop() {
    for (last_exit_age, expected) in [(150, 5), (2400, 5), (5 * 3600, 1)] {
        let (mut record, last_second) = (build_record(), START + last_exit_age);
        add_list(&mut record, &[add_exits(build_pod("new", START), 5, last_second)], &[], last_second);
        assert_eq!(record.rates.new.failures, expected, "5 exits in {last_exit_age} s");
    }
}

fn build_new_pods(unready_second: Option<i64>) -> [Pod; 4] {
    let pods = ["a", "b", "c", "d"].map(|name| build_pod(name, START));
    pods.map(|pod| if let Some(second) = unready_second { make_unready(pod, START + second) } else { pod })
}

/// All four new pods lose readiness at second 100, when stable has none.
fn build_record_with_control() -> Record {
    let mut record = build_record();
    add_list(&mut record, &build_new_pods(Some(100)), &[], START + 100);
    assert!(record.control_since.is_some() && record.worse_since.is_none(), "{record:?}");
    record
}

#[test]
fn with_no_stable_pods_the_new_version_is_worse_only_if_a_control_pod_works_or_cannot_start() {
    let unready = build_pod("control", START + 100);
    let ready = Pod { ready_since: Some(to_timestamp(START + 105)), ..unready.clone() };
    let crashed = make_unready(add_exits(unready.clone(), 1, START + 105), START + 105);
    let pending = Pod { health: PodHealth::default(), ..unready.clone() };
    for (control, second, is_worse) in [
        (ready, 130, true),
        (unready, 900, false),
        (crashed, 130, false),
        (pending.clone(), 130, false),
        (pending, 220, true),
    ] {
        let mut record = build_record_with_control();
        add_list(&mut record, &build_new_pods(Some(100)), std::slice::from_ref(&control), START + second);
        assert_eq!(record.worse_since.is_some(), is_worse, "{control:?} at {second}");
    }
}

#[test]
fn failures_that_end_before_the_control_pod_is_ready_are_excused_once() {
    let mut record = build_record_with_control();
    let control = [Pod { ready_since: Some(to_timestamp(START + 110)), ..build_pod("control", START + 100) }];
    for (second, has_control) in [(120, true), (170, false)] {
        add_list(&mut record, &build_new_pods(None), &control, START + second);
        assert_eq!((record.control_since.is_some(), record.worse_since), (has_control, None));
    }
    add_list(&mut record, &build_new_pods(Some(200)), &[], START + 200);
    assert!(record.control_since.is_none() && record.worse_since.is_some(), "{record:?}");
}
