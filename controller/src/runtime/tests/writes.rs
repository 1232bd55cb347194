//! Writes and Events under transient failures, throttling, and another client that reverts them.

use serde_json::{Value, json};

use super::fixture::{Fixture, build_key, wait_seconds};
use super::server::{Fault, Server};
use crate::index::Meta;
use crate::runtime::budget::Priority;
use crate::runtime::events::Event;
use crate::runtime::executor::Failure;
use crate::runtime::object::{Kind, RawObject};
use crate::runtime::write::{Change, Purpose, Write};

impl Fixture {
    /// Patches the Service `web` on behalf of an object of `subject_kind`.
    async fn set_selector(&self, subject_kind: Kind, hash: &str) -> Result<(), Failure> {
        let version = RawObject::from(self.server.get_object("services", "web")).version();
        let change = Change::Merge { version, patch: json!({"spec": {"selector": {"hash": hash}}}) };
        let write = Write::new(build_key(Kind::Service, "web"), Purpose::Switch, change);
        self.executor.apply(&build_subject(subject_kind), vec![write], Priority::Normal).await
    }

    fn reset_selector(&self) {
        let managers = json!([
            {"manager": "kubectl-create", "time": "2026-01-01T00:00:00Z"},
            {"manager": "argocd-controller", "time": "2026-01-02T00:00:00Z"},
            {"manager": "load-balancer", "time": "2026-01-03T00:00:00Z", "subresource": "status"},
            {"manager": "serin", "time": "2026-01-04T00:00:00Z"},
        ]);
        let patch = json!({"metadata": {"managedFields": managers}, "spec": {"selector": Value::Null}});
        self.server.merge_object("services", "web", &patch);
    }
}

fn build_subject(kind: Kind) -> Meta {
    let (key, created, changed) = (build_key(kind, "web"), Default::default(), Default::default());
    Meta { key, uid: "subject".into(), version: 1, generation: 1, created, owner: None, changed }
}

#[tokio::test(start_paused = true)]
async fn a_transient_failure_is_not_a_refusal() {
    let statuses = [404, 429, 502, 503, 504].map(Fault::Status);
    for fault in statuses.into_iter().chain([Fault::ConnectionRefused]) {
        let fixture = Fixture::start(Server::default()).await;
        fixture.server.set_faults(move |request| (request.verb == "patch").then_some(fault));
        let outcome = fixture.set_selector(Kind::Rollout, "a").await;
        assert!(matches!(outcome, Err(Failure::Unavailable(_))), "{outcome:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_rollout_plans_around_a_write_that_keeps_failing() {
    let fixture = Fixture::start(Server::default()).await;
    fixture.server.set_faults(|request| (request.name == "web").then_some(Fault::Status(503)));
    assert!(matches!(fixture.set_selector(Kind::Rollout, "a").await, Err(Failure::Unavailable(_))));
    wait_seconds(2).await;
    assert!(matches!(fixture.set_selector(Kind::Rollout, "a").await, Err(Failure::Refused(_))));
    assert!(matches!(fixture.set_selector(Kind::AnalysisRun, "a").await, Err(Failure::Unavailable(_))));
}

#[tokio::test(start_paused = true)]
async fn requests_wait_for_retry_after_and_no_event_is_dropped() {
    let fixture = Fixture::start(Server::default()).await;
    fixture.server.set_faults(|_| Some(Fault::Throttled(8)));
    for _ in 0..5 {
        fixture.executor.publish(&build_subject(Kind::Rollout), Event::normal("Tested", ""));
    }
    for _ in 0..3 {
        assert!(fixture.set_selector(Kind::Rollout, "a").await.is_err());
    }
    fixture.server.clear_faults();
    wait_seconds(10).await;
    let get_seconds = |verb, plural| {
        let requests = fixture.server.find_requests(verb, plural);
        requests.iter().map(|request| (request.time - requests[0].time).as_secs()).collect::<Vec<_>>()
    };
    assert_eq!(get_seconds("patch", "services"), [0, 8, 16]);
    let mut events = fixture.server.find_requests("create", "events");
    assert!(events.len() <= 8, "{events:?}");
    events.dedup_by(|event, previous| event.name == previous.name);
    assert_eq!(events.len(), 5);
    assert!(events.iter().all(|event| fixture.server.get_object("events", &event.name)["reason"] == "Tested"));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_keeps_being_reverted_backs_off_and_names_the_other_client() {
    let fixture = Fixture::start(Server::default()).await;
    let mut message = String::new();
    for _ in 0..300 {
        fixture.reset_selector();
        if let Err(Failure::Refused(refusal)) = fixture.set_selector(Kind::Rollout, "a").await {
            message = refusal.to_string();
        }
        wait_seconds(1).await;
    }
    assert!(message.contains(r#"Service "web": field manager "argocd-controller" keeps reverting"#), "{message}");
    assert_eq!(fixture.server.find_requests("patch", "services").len(), 17);

    // A different change, such as that of an abort, is not delayed.
    fixture.set_selector(Kind::Rollout, "b").await.unwrap();
}
