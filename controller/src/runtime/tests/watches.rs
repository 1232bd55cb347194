//! The cache converges after each fault of a list or watch, and says when it has not.

use serde_json::json;

use super::fixture::{Fixture, build_key, wait_seconds};
use super::server::{Fault, Server};
use crate::index::Watch;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Failure;
use crate::runtime::object::Kind;

#[tokio::test(start_paused = true)]
async fn a_healthy_watch_lists_once_in_pages_and_then_only_reconnects() {
    let server = Server::default();
    for index in 0..300 {
        server.merge_object("services", &format!("app-{index}"), &json!({}));
    }
    let fixture = Fixture::start(server).await;
    wait_seconds(600).await;
    fixture.server.delete_object("services", "web");
    wait_seconds(1).await;
    assert!((0..300).all(|index| fixture.is_cached(Kind::Service, &format!("app-{index}"))));
    assert!(!fixture.is_cached(Kind::Service, "web"));
    let request_counts = ["list", "watch"].map(|verb| fixture.server.find_requests(verb, "services").len());
    assert_eq!((request_counts, fixture.get_readiness().await.0), ([2, 11], 200));
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_slowly_is_reported_until_it_succeeds() {
    let server = Server::default();
    server.set_faults(|request| (request.plural == "ingresses").then_some(Fault::SlowStatus(504, 31)));
    let fixture = Fixture::start(server).await;
    wait_seconds(8).await;
    let expected = "The watch of ingresses is failing: The API server has not answered for 10 s";
    assert_eq!(fixture.get_readiness().await, (503, expected.into()));
    for _ in 0..100 {
        wait_seconds(3).await;
        assert_eq!(fixture.get_readiness().await.0, 503);
    }
    assert!(fixture.get_readiness().await.1.ends_with("injected fault"));
    assert_eq!(fixture.executor.index.watch(Kind::Ingress), Watch::Starting);

    fixture.server.clear_faults();
    wait_seconds(45).await;
    assert_eq!((fixture.get_readiness().await.0, fixture.is_cached(Kind::Ingress, "web")), (200, true));
}

#[tokio::test(start_paused = true)]
async fn an_api_server_that_stops_responding_fails_readiness() {
    let fixture = Fixture::start(Server::default()).await;
    fixture.server.freeze_watches();
    fixture.server.set_faults(|_| Some(Fault::NoResponse));
    fixture.server.merge_object("services", "new", &json!({}));
    wait_seconds(75).await;
    assert_eq!(fixture.get_readiness().await.0, 503);

    fixture.server.clear_faults();
    wait_seconds(60).await;
    assert_eq!((fixture.get_readiness().await.0, fixture.is_cached(Kind::Service, "new")), (200, true));
}

#[tokio::test(start_paused = true)]
async fn a_missing_crd_or_permission_of_an_optional_kind_concerns_only_its_users() {
    for code in [403, 404] {
        let fixture = Fixture::start(Server::default()).await;
        let is_denied = move |verb| verb == "watch" || code == 404;
        fixture.server.set_faults(move |request| {
            (request.plural == "ingresses" && is_denied(request.verb)).then_some(Fault::Status(code))
        });
        wait_seconds(70).await;
        for _ in 0..30 {
            wait_seconds(1).await;
            assert!(matches!(fixture.executor.index.watch(Kind::Ingress), Watch::Failing(_)), "{code}");
            assert_eq!(fixture.get_readiness().await.0, 200);
        }
        fixture.server.clear_faults();
        wait_seconds(12).await;
        assert!(matches!(fixture.executor.index.watch(Kind::Ingress), Watch::Following { .. }), "{code}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_false_404_removes_nothing_and_a_true_one_is_confirmed_by_a_list() {
    let fixture = Fixture::start(Server::default()).await;
    let key = build_key(Kind::Ingress, "web");
    let read = || fixture.executor.read(&key, Priority::Normal);
    fixture.server.set_faults(|request| (request.plural == "ingresses").then_some(Fault::Status(404)));
    assert!(matches!(read().await, Err(Failure::Unavailable(_))));
    fixture.server.set_faults(|request| (request.verb == "get").then_some(Fault::Status(404)));
    assert!(read().await.unwrap().is_some());
    assert!(fixture.is_cached(Kind::Ingress, "web"));

    fixture.server.freeze_watches();
    fixture.server.delete_object("ingresses", "web");
    assert!(read().await.unwrap().is_none());
    assert!(!fixture.is_cached(Kind::Ingress, "web"));
}

#[tokio::test(start_paused = true)]
async fn without_the_list_permission_a_late_first_event_is_not_lost() {
    let server = Server::default();
    server.set_faults(|request| match (request.verb, request.plural.as_str()) {
        ("list", "ingresses") => Some(Fault::Status(403)),
        ("watch", "ingresses") => Some(Fault::LateEvents(1500)),
        _ => None,
    });
    let fixture = Fixture::start(server).await;
    assert!(fixture.is_cached(Kind::Ingress, "web"));
    fixture.server.expire_watches();
    wait_seconds(3).await;
    assert_eq!(fixture.server.find_requests("list", "ingresses").len(), 2);
    assert!(fixture.is_cached(Kind::Ingress, "web"));
}

/// With `outage_seconds` of 0 no reconnect fails. With `write_count` of 50 the revision passes its former value.
#[tokio::test(start_paused = true)]
async fn a_restore_of_etcd_is_noticed_and_relisted() {
    for (outage_seconds, write_count) in [(0, 0), (5, 0), (5, 50)] {
        let fixture = Fixture::start(Server::default()).await;
        let server = &fixture.server;
        let backup = server.0.lock().database.clone();
        server.delete_object("services", "web");
        for _ in 0..10 {
            server.merge_object("services", "created-after-backup", &json!({}));
        }
        wait_seconds(1).await;

        server.close_watches();
        if outage_seconds > 0 {
            server.set_faults(|_| Some(Fault::ConnectionRefused));
            wait_seconds(outage_seconds).await;
        }
        server.0.lock().database = backup;
        for _ in 0..write_count {
            server.merge_object("pods", "unrelated", &json!({}));
        }
        server.clear_faults();
        wait_seconds(10).await;
        let is_cached = || ["web", "created-after-backup"].map(|name| fixture.is_cached(Kind::Service, name));
        assert_eq!(is_cached(), [true, false], "{outage_seconds} s, {write_count} writes");

        server.merge_object("services", "created-after-backup", &json!({}));
        wait_seconds(1).await;
        assert_eq!(is_cached(), [true, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_is_closed_early_resumes_without_a_relist() {
    let fixture = Fixture::start(Server::default()).await;
    fixture.server.close_watches();
    fixture.server.merge_object("services", "new", &json!({}));
    wait_seconds(1).await;
    assert!(fixture.is_cached(Kind::Service, "new"));
    let lists = fixture.server.find_requests("list", "services");
    assert_eq!(lists.iter().map(|list| list.query["limit"].as_str()).collect::<Vec<_>>(), ["250", "1"]);
}

#[tokio::test(start_paused = true)]
async fn a_list_waits_for_retry_after() {
    let server = Server::default();
    server.set_faults(|request| (request.plural == "services").then_some(Fault::Throttled(8)));
    let fixture = Fixture::start(server).await;
    wait_seconds(14).await;
    let lists = fixture.server.find_requests("list", "services");
    assert_eq!(lists.iter().map(|list| (list.time - lists[0].time).as_secs()).collect::<Vec<_>>(), [0, 8, 16]);
}
