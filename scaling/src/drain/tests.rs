use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::*;

const NOW: Timestamp = Timestamp::constant(1000, 0);

/// One letter a pod: `b`usy, `i`dle, `d`raining and busy, `f`inished draining, `r`eleased, or `u`nready and busy.
fn pods(letters: &str) -> Vec<(Pod, Answer)> {
    let pod = |(at, letter): (usize, char)| {
        let mut annotations = json!({PORT: "80"});
        for key in [("dfr", DRAINING), ("r", RELEASED)].iter().filter(|(of, _)| of.contains(letter)).map(|it| it.1) {
            annotations[key] = json!(NOW);
        }
        let status = json!({
            "phase": "Running",
            "podIP": "10.0.0.1",
            "conditions": [{"type": "Ready", "status": if letter == 'u' { "False" } else { "True" }}],
            "containerStatuses": [{"state": {"running": {}}}],
        });
        let metadata = json!({"name": format!("web-{at}"), "annotations": annotations});
        let pod = Pod::of(&json!({"metadata": metadata, "spec": {"nodeName": "a"}, "status": status}).into());
        let word = match letter {
            'i' => Word::Idle,
            'f' | 'r' => Word::Drained,
            _ => Word::Busy,
        };
        let verb = if pod.draining.is_some() { Verb::Drain } else { Verb::Peek };
        let answer = Answer { verb, draining: pod.draining, word: Ok(word) };
        (pod, answer)
    };
    letters.chars().enumerate().map(pod).collect()
}

/// Each pod's fate by its initial, and the floor.
fn judge(letters: &str, stored: i32, intended: i32, ordinals: Option<Ordinals>) -> (String, i32) {
    let pods = pods(letters);
    let pods = pods.iter().map(|(pod, answer)| (pod, Some(answer))).collect();
    let pool = Pool { pods, stored, intended, is_complete: true, ordinals };
    let fates = pool.fates().into_iter().map(|fate| format!("{fate:?}").remove(0));
    (fates.collect(), pool.floor(|pod| pod.released.is_some()))
}

#[test]
fn a_replica_set_loses_unready_then_idle_pods_and_is_lowered_only_by_those_that_it_would_pick() {
    for (letters, stored, intended, fates, floor) in [
        ("bib", 3, 2, "STS", 3),
        ("biu", 3, 2, "SSC", 3),
        ("bdb", 3, 2, "SCS", 3),
        ("idb", 3, 2, "TCS", 3),
        ("fdb", 3, 2, "CSS", 3),
        ("rdb", 3, 1, "CCS", 2),
        ("rdb", 2, 1, "GCS", 2),
        ("rub", 3, 1, "CCS", 3),
        ("fub", 3, 1, "TCS", 3),
        ("rub", 3, 2, "GCS", 3),
        ("rdb", 3, 3, "GSS", 3),
        ("bdb", 2, 2, "SGS", 2),
    ] {
        assert_eq!(judge(letters, stored, intended, None), (fates.into(), floor), "{letters} {stored} {intended}");
    }
}

#[test]
fn a_stateful_set_loses_its_highest_pods_in_order() {
    let (plain, updating) = (Ordinals { first: 0, update: None }, Ordinals { first: 0, update: Some(("new", 1)) });
    for (letters, stored, intended, ordinals, fates, floor) in [
        ("ifdr", 4, 1, plain, "STCC", 3),
        ("ifdr", 1, 1, plain, "STCG", 1),
        ("iib", 3, 3, updating, "SSG", 3),
        ("uib", 3, 3, updating, "SSS", 3),
        ("b", 1, 1, updating, "S", 1),
    ] {
        assert_eq!(judge(letters, stored, intended, Some(ordinals)), (fates.into(), floor), "{letters}");
    }
}

#[test]
fn only_an_answer_from_this_drain_releases() {
    let (pod, drained) = pods("f").remove(0);
    let next =
        |pod: &Pod, answer: &Answer| Step::next(pod, Fate::Counted, Some(answer), NOW + SignedDuration::from_secs(60));
    assert_eq!(next(&pod, &drained), Step::Release { is_overdue: false });
    let earlier = Answer { draining: Some(Timestamp::UNIX_EPOCH), ..drained.clone() };
    assert!(matches!(next(&pod, &earlier), Step::Ask { verb: Verb::Drain, .. }));
    assert_eq!(next(&Pod { is_resuming: true, ..pod.clone() }, &drained), Step::Mark);

    let silent = Answer { word: Err("no answer".into()), ..drained };
    assert_eq!(next(&pod, &silent), Step::Ask { verb: Verb::Drain, problem: Some("no answer".into()), until: None });
    let unaddressed = Pod { signal: Signal::Missing("it has no address".into()), ..pod.clone() };
    assert_eq!(Step::next(&unaddressed, Fate::Stays, None, NOW), Step::CallOff);
    let impatient = Pod { deadline: Some(SignedDuration::from_secs(60)), ..pod };
    assert_eq!(next(&impatient, &silent), Step::Release { is_overdue: true });
}

/// Clusters store these.
#[test]
fn a_goal_reads_as_it_was_written() {
    let intended = |text| Goal::intended(Goal::parse(text), 10);
    assert_eq!(
        ["3 of 10", "3 of 12", "3 of 9", "11 of 12", "-1 of 10", "3", ""].map(intended),
        [3, 3, 10, 10, 10, 10, 10]
    );
    assert_eq!([Goal::text(3, 10), Goal::text(3, 3)], [Some("3 of 10".into()), None]);
}
