use std::time::Duration;

use axum::body::Body;
use futures::{StreamExt, stream};
use serde_json::json;
use serin_analysis::{Measurer, MeasurerOptions, Secrets};

use crate::server::{Server, ok};
use crate::{ask, assert_error, assert_passed, due, measurer, start, take};

fn one_at_a_time() -> Measurer {
    measurer(MeasurerOptions { concurrency_per_address: 1, ..MeasurerOptions::default() })
}

#[tokio::test]
async fn a_hanging_address_delays_no_other_and_cancelling_frees_its_slot() {
    let (mut hanging, mut healthy) = (Server::start().await, Server::start().await);
    let measurer = one_at_a_time();
    let stuck: Vec<_> = (0..100).map(|n| start(&measurer, "shop", hanging.metric(&n.to_string(), json!({})))).collect();
    let _unanswered = hanging.next().await;

    let measuring = start(&measurer, "shop", healthy.metric("up", json!({})));
    healthy.next().await.reply_one();
    assert_passed(&measuring.await.unwrap());
    assert!(hanging.is_idle());

    stuck.iter().for_each(|task| task.abort());
    let measuring = start(&measurer, "shop", hanging.metric("later", json!({})));
    hanging.next().await.reply_one();
    assert_passed(&measuring.await.unwrap());
}

#[tokio::test]
async fn namespaces_take_turns_on_one_connection_and_waiting_is_no_timeout() {
    let mut server = Server::start().await;
    let measurer = one_at_a_time();
    let mut measuring = vec![start(&measurer, "noisy", server.metric("n1", json!({"timeout": 9000})))];
    let first = server.next().await;
    for (namespace, query) in [("noisy", "n2"), ("noisy", "n3"), ("noisy", "n4"), ("quiet", "q1")] {
        measuring.push(start(&measurer, namespace, server.metric(query, json!({}))));
        tokio::task::yield_now().await;
    }
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(3600)).await;
    tokio::time::resume();

    let mut peers = vec![first.peer];
    first.reply_one();
    for query in ["n2", "q1", "n3", "n4"] {
        let request = server.next().await;
        assert_eq!(request.form["query"], query);
        peers.push(request.peer);
        request.reply_one();
    }
    for measuring in measuring {
        assert_passed(&measuring.await.unwrap());
    }
    assert!(peers.windows(2).any(|pair| pair[0] == pair[1]), "no connection was reused");
}

#[tokio::test]
async fn queries_share_a_request_only_when_everything_matches() {
    let mut server = Server::start().await;
    let measurer = measurer(MeasurerOptions::default());
    let login = |password| json!({"authentication": {"basicAuth": {"username": "me", "password": password}}});
    let variants = [
        json!({}),
        json!({"query": "down"}),
        json!({"address": format!("{}/other", server.address)}),
        json!({"address": server.address.replace("//", "//me:pw@")}),
        json!({"headers": [{"key": "tenant", "value": "a"}]}),
        json!({"headers": [{"key": "tenant", "value": "b"}]}),
        login("a"),
        login("b"),
        json!({"insecure": true}),
        json!({"timeout": 99}),
        json!({"rangeQuery": {"start": "now()", "end": "now()", "step": "1s"}}),
    ];
    let (mut requests, mut joiners) = (Vec::new(), Vec::new());
    for variant in &variants {
        let starter = start(&measurer, "shop", server.metric("up", variant.clone()));
        requests.push(server.next().await);
        joiners.push(start(&measurer, "blog", server.metric("up", variant.clone())));
        tokio::task::yield_now().await;
        starter.abort();
    }
    for (request, joiner) in requests.into_iter().zip(joiners) {
        request.reply_one();
        assert_passed(&joiner.await.unwrap());
    }
    assert!(server.is_idle());

    let measuring = start(&measurer, "shop", server.metric("up", json!({})));
    server.next().await.reply(crate::server::vector("2", &[]));
    assert_eq!(measuring.await.unwrap().value, "[2]", "an answer is never reused");
}

fn repeat_in_array(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

#[tokio::test]
async fn the_largest_reply_of_small_objects_is_evaluated_and_a_denser_one_is_refused() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let web = json!({"web": {"url": server.address, "timeoutSeconds": 600}});
    let condition = "len(result) == 524287 && result[-1].v == 1";

    let reply = ok(repeat_in_array(r#"{"v":1}"#, 524_287));
    let (measurement, _) = server.answer(ask(&measurer, web.clone(), condition), [reply]).await;
    assert_eq!(measurement.phase.as_str(), "Successful", "{measurement:?}");
    assert!(measurement.value.starts_with(r#"[{"v":1},"#) && measurement.value.ends_with('…'));

    let (measurement, _) = server.answer(ask(&measurer, web, condition), [ok(repeat_in_array("[]", 1_300_000))]).await;
    assert_error(&measurement, "once decoded, and the limit is 80 MiB");
}

#[tokio::test]
async fn a_condition_that_builds_much_is_evaluated_up_to_the_limit() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let web = json!({"web": {"url": server.address}});
    let asking = ask(&measurer, web.clone(), "len(map(1..240000, {({a: #})})) > 0");
    assert_eq!(server.answer(asking, [ok(1)]).await.0.phase.as_str(), "Successful");
    let asking = ask(&measurer, web, "len(map(1..300000, {({a: #})})) > 0");
    assert_error(&server.answer(asking, [ok(1)]).await.0, "limit of 41943040 bytes of memory");
}

#[tokio::test]
async fn a_slow_server_that_holds_the_reply_budget_delays_only_its_own_namespace() {
    let (mut slow, mut healthy) = (Server::start().await, Server::start().await);
    let measurer = measurer(MeasurerOptions::default());
    let start_web = |namespace: &'static str, url: String| {
        let (measurer, due) =
            (measurer.clone(), due(json!({"web": {"url": url, "timeoutSeconds": 600}}), "len(result) > 0"));
        tokio::spawn(async move { take(&measurer, namespace, due, Secrets::default()).await })
    };
    let large_reply = repeat_in_array("1", 20_000);
    let stuck: Vec<_> = (0..20).map(|index| start_web("noisy", format!("{}/{index}", slow.address))).collect();
    for _ in &stuck {
        let start_of_body = stream::iter([Ok::<_, std::io::Error>(large_reply.clone())]);
        slow.next().await.reply(Body::from_stream(start_of_body.chain(stream::pending())));
    }
    // A small reply draws on no budget. Once it is in, the slow replies have their reservations.
    let small = start_web("noisy", healthy.address.clone());
    healthy.next().await.reply("[1]");
    assert_passed(&small.await.unwrap());

    let blocked = start_web("noisy", healthy.address.clone());
    healthy.next().await.reply(large_reply.clone());
    // It joins the equal request of the other namespace, and then leaves it.
    let other = start_web("quiet", healthy.address.clone());
    healthy.next().await.reply(large_reply);
    assert_eq!(other.await.unwrap().phase.as_str(), "Successful");
    assert!(!blocked.is_finished());

    for task in stuck {
        task.abort();
    }
    assert_eq!(blocked.await.unwrap().phase.as_str(), "Successful");
}
