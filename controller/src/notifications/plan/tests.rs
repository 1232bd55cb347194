use serde_json::json;
use serin_notifications::Data;

use super::*;
use crate::index::Object;
use crate::notifications::record::Records;
use crate::runtime::events::Event;
use crate::runtime::object::Kind;

const SETTINGS: [(&str, &str); 8] = [
    ("service.webhook.hook", "url: http://hook.test"),
    ("template.t", "message: '{{ .rollout.status.phase }} {{ .recipient }}'"),
    ("template.runs", "message: '{{ len .analysisRuns }}'"),
    ("trigger.on-rollout-paused", "- send: [t]\n- {when: rollout.status.phase == 'Paused', send: [t]}"),
    ("trigger.on-once", "- {when: rollout.status.phase == 'Paused', oncePer: rollout.metadata.name, send: [t]}"),
    ("trigger.on-runs", "- {when: rollout.status.phase == 'Paused', send: [runs]}"),
    ("trigger.on-restless", "- {when: now().Year() > 0, oncePer: '[now(), rollout.metadata.annotations]', send: [t]}"),
    ("trigger.on-typo", "- {when: rollout.status.phase, send: [t]}"),
];

fn observe(trigger: &str, recipients: &str, phase: &str, recorded: &[&str], cause: Cause) -> Observed {
    let sent: Value = recorded.iter().map(|key| (*key, 5)).collect();
    let subscription = format!("notifications.argoproj.io/subscribe.{trigger}.hook");
    let annotations = json!({subscription: recipients, ANNOTATION_NOTIFIED: sent.to_string()});
    let raw = json!({"metadata": {"name": "web", "annotations": annotations}, "status": {"phase": phase}});
    let raw = serde_json::from_str(&raw.to_string()).unwrap();
    let rollout: subject::Rollout = Arc::new(Object::decode(Kind::Rollout, &raw, None));
    let data = SETTINGS.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    Observed {
        desired: rollout.desired.clone(),
        judged: (rollout.clone(), Timestamp::UNIX_EPOCH),
        item: Item { rollout, cause },
        sources: vec![Arc::new(Source::new("ops", false, data, Data::new()))],
        handled: recorded.iter().map(|key| (*key).to_owned()).collect(),
        runs: None,
        now: Timestamp::UNIX_EPOCH,
    }
}

fn planned(trigger: &str, phase: &str, recorded: &[&str], cause: Cause) -> Plan {
    plan(&observe(trigger, "a", phase, recorded, cause)).ok().unwrap()
}

fn get_state_key(draft: &Draft) -> Option<&str> {
    if let Receipt::State(key) = &draft.receipt { Some(key) } else { None }
}

fn event(reason: &str) -> Cause {
    Cause::Event { event: Event::normal(reason, ""), amendment: json!({}), stored_status: None, outcome: None }
}

#[test]
fn a_state_is_sent_when_it_begins_and_forgotten_when_it_ends_unless_it_is_once_per_value() {
    for (trigger, is_forgotten) in [("on-rollout-paused", true), ("on-once", false)] {
        let [draft] = &planned(trigger, "Paused", &[], Cause::Change).drafts[..] else { panic!("{trigger}") };
        let key = get_state_key(draft).unwrap();
        assert_eq!(draft.notification.as_ref().unwrap().message, "Paused a");
        let later = planned(trigger, "Paused", &[key], Cause::Review);
        assert!(later.drafts.is_empty() && later.ended.is_empty() && later.firing.contains(key));
        let ended = planned(trigger, "Healthy", &[key], Cause::Change).ended;
        assert_eq!(ended, Vec::from_iter(is_forgotten.then(|| (key.to_owned(), 5))));
    }
}

#[test]
fn recording_a_notification_cannot_fire_the_next_but_a_change_or_the_timer_can() {
    let records = Records::default();
    let keys = |phase, recorded: &[&str], second| -> Vec<String> {
        let (observed, now) =
            (observe("on-restless", "a", phase, recorded, Cause::Change), Timestamp::constant(second, 0));
        let record = records.of(&observed.item.rollout.meta.key);
        let plan =
            plan(&Observed { judged: record.to_judge(&observed.item.rollout, now), now, ..observed }).ok().unwrap();
        record.state.lock().reads_the_clock = plan.reads_the_clock;
        plan.drafts.iter().filter_map(get_state_key).map(Into::into).collect()
    };
    let [first] = &keys("Paused", &[], 1)[..] else { panic!("it fires once") };
    assert_eq!(keys("Paused", &[first], 2), [""; 0]);
    assert_eq!(records.tick().len(), 1);
    assert_eq!(keys("Paused", &[first], 3).len(), 1);
    assert_ne!(keys("Healthy", &[first], 4), keys("Paused", &[first], 5));
}

#[test]
fn an_event_fires_its_own_trigger_and_records_nothing() {
    for (reason, phase, count) in
        [("RolloutPaused", "Healthy", 1), ("RolloutPaused", "Paused", 2), ("Other", "Paused", 0)]
    {
        let drafts = planned("on-rollout-paused", phase, &[], event(reason)).drafts;
        assert!(drafts.len() == count && drafts.iter().all(|draft| draft.receipt == Receipt::None), "{reason} {phase}");
    }
}

#[test]
fn runs_are_read_only_for_what_is_about_to_be_sent() {
    assert!(planned("on-runs", "Healthy", &[], Cause::Change).drafts.is_empty());
    let observed = observe("on-runs", "a", "Paused", &[], Cause::Change);
    assert!(plan(&observed).is_err());
    let drafts = plan(&Observed { runs: Some(json!([{}, {}])), ..observed }).ok().unwrap().drafts;
    assert_eq!(drafts[0].notification.as_ref().unwrap().message, "2");
}

#[test]
fn a_failing_condition_is_told_once_and_a_flood_is_cut_short() {
    let many: String = (0..60).map(|number| format!("{number};")).collect();
    let complaints = plan(&observe("on-typo", &many, "Paused", &[], Cause::Change)).ok().unwrap().complaints;
    assert!(complaints.len() == 1 && complaints[0].contains("trigger.on-typo: when fails"), "{complaints:?}");
    let drafts = plan(&observe("on-rollout-paused", &many, "Paused", &[], event("RolloutPaused"))).ok().unwrap().drafts;
    assert_eq!((drafts.len(), drafts.iter().filter(|draft| draft.notification.is_ok()).count()), (120, MOST_DRAFTS));
}

#[test]
fn an_event_renders_the_stored_status_and_does_not_duplicate_a_state_trigger() {
    let stored_status = serde_json::from_value(json!({"phase": "Paused"})).unwrap();
    let cause =
        Cause::Event { event: Event::normal("RolloutPaused", ""), amendment: json!({}), stored_status, outcome: None };
    let drafts = planned("on-rollout-paused", "Progressing", &[], cause).drafts;
    let messages: Vec<_> = drafts.into_iter().map(|draft| draft.notification.unwrap().message).collect();
    assert_eq!(messages, ["Paused a"]);
}
