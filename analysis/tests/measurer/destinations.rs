//! The operator's list of destinations. Every address here is that of a mock.

use std::time::Duration;

use serde_json::json;
use serin_analysis::guard::OwnPod;
use serin_analysis::{Fetch, Measurer, MeasurerOptions};

use crate::authentication::oauth2;
use crate::providers::{Providers, WITH_ADDRESS, WITH_KEYS};
use crate::server::{Server, ok, redirect};
use crate::{ask, assert_error, assert_value, measurer};

const REFUSED: &str = "is not an allowed destination";

fn allowing(entries: &[&str]) -> MeasurerOptions {
    MeasurerOptions { destinations: entries.iter().map(|entry| entry.parse().unwrap()).collect(), ..Default::default() }
}

fn by_name(server: &Server) -> String {
    server.address.replace("127.0.0.1", "localhost")
}

/// As a scaling trigger asks.
pub async fn fetch(measurer: &Measurer, namespace: &str, url: &str) -> Result<String, String> {
    let fetch = Fetch::new("metrics-api", url.into(), url.parse().unwrap(), Duration::from_secs(60));
    let fetched = measurer.fetch(namespace, &fetch).await;
    (*fetched).as_ref().map(|it| String::from_utf8_lossy(&it.body).into()).map_err(Clone::clone)
}

#[tokio::test]
async fn no_provider_token_request_or_trigger_reaches_a_server_that_is_not_listed() {
    let (listed, mut other) = (Server::start().await, Server::start().await);
    let options = allowing(&[listed.host()]);
    let (providers, measurer) = (Providers::at(&other, options.clone()), measurer(options));
    for name in WITH_KEYS.into_iter().chain(WITH_ADDRESS) {
        assert_error(&other.answer(providers.measure(name, ""), []).await.0, REFUSED);
    }
    let provider = json!({"prometheus": listed.metric("up", json!({"authentication": oauth2(&other, "own")}))});
    assert_error(&other.answer(ask(&measurer, provider, ""), []).await.0, REFUSED);
    let url = other.address.clone();
    assert!(other.answer(fetch(&measurer, "shop", &url), []).await.0.unwrap_err().contains(REFUSED));
    assert!(listed.is_idle());
}

#[tokio::test]
async fn a_name_is_judged_by_the_address_that_it_resolves_to() {
    let mut server = Server::start().await;
    let web = json!({"web": {"url": by_name(&server)}});
    let inside = measurer(allowing(&["127.0.0.1/32"]));
    assert_value(&server.answer(ask(&inside, web.clone(), ""), [ok(1)]).await.0, "1");

    let outside = measurer(allowing(&["192.0.2.0/24"]));
    let (measurement, []) = server.answer(ask(&outside, web, ""), []).await;
    assert_error(&measurement, &format!("localhost {REFUSED}"));
    assert!(!measurement.message.contains("127.0.0.1"), "{measurement:?}");
}

#[tokio::test]
async fn a_redirect_is_followed_only_to_a_listed_server() {
    let (mut first, mut listed, other) = (Server::start().await, Server::start().await, Server::start().await);
    let measurer = measurer(allowing(&[first.host(), listed.host()]));
    let (url, login) = (first.address.clone(), json!({"authentication": oauth2(&first, "own")}));
    let (web, prometheus) = (json!({"web": {"url": url}}), json!({"prometheus": first.metric("up", json!({}))}));
    let with_token = json!({"prometheus": first.metric("up", login)});

    for target in [listed.address.clone(), by_name(&listed)] {
        let redirected = first.answer(ask(&measurer, web.clone(), ""), [redirect(&target)]);
        assert_value(&listed.answer(async { redirected.await.0 }, [ok(1)]).await.0, "1");
    }
    for target in [other.address.clone(), by_name(&other)] {
        for provider in [&web, &prometheus] {
            assert_error(&first.answer(ask(&measurer, provider.clone(), ""), [redirect(&target)]).await.0, REFUSED);
        }
        let both_styles = [redirect(&target), redirect(&target)];
        assert_error(&first.answer(ask(&measurer, with_token.clone(), ""), both_styles).await.0, REFUSED);
        let (fetched, _) = first.answer(fetch(&measurer, "shop", &url), [redirect(&target)]).await;
        assert!(fetched.unwrap_err().contains(REFUSED));
    }
    assert!(other.is_idle());

    let circle = [(); 11].map(|()| redirect(&url));
    assert_error(&first.answer(ask(&measurer, web, ""), circle).await.0, "too many redirects");
}

fn build_protecting_measurer(entries: &[&str]) -> Measurer {
    let options = allowing(entries);
    let destinations = options.destinations.clone().with_protected_pod(Some(OwnPod::detect().unwrap()));
    measurer(MeasurerOptions { destinations, ..options })
}

#[tokio::test]
async fn web_metrics_api_and_token_requests_do_not_reach_the_own_pod_but_prometheus_does() {
    const OWN_POD: &str = "an address of the controller's own pod";
    let (mut sidecar, measurer) = (Server::start().await, build_protecting_measurer(&[]));
    for url in [sidecar.address.clone(), by_name(&sidecar), sidecar.address.replace("127.0.0.1", "[::ffff:127.0.0.1]")]
    {
        assert_error(&sidecar.answer(ask(&measurer, json!({"web": {"url": url}}), ""), []).await.0, OWN_POD);
        assert!(sidecar.answer(fetch(&measurer, "shop", &url), []).await.0.unwrap_err().contains(OWN_POD));
    }
    let with_token = json!({"prometheus": sidecar.metric("up", json!({"authentication": oauth2(&sidecar, "own")}))});
    assert_error(&sidecar.answer(ask(&measurer, with_token, ""), []).await.0, OWN_POD);

    let prometheus = json!({"prometheus": sidecar.metric("up", json!({}))});
    let reply = ok(json!({"status": "success", "data": {"resultType": "scalar", "result": [1, "1"]}}));
    assert_value(&sidecar.answer(ask(&measurer, prometheus, ""), [reply]).await.0, "1");
}

#[tokio::test]
async fn a_redirect_does_not_lead_into_the_own_pod() {
    let (mut listed, sidecar) = (Server::start().await, Server::start().await);
    let (measurer, web) =
        (build_protecting_measurer(&[listed.host(), "0.0.0.0/0"]), json!({"web": {"url": listed.address}}));
    assert_value(&listed.answer(ask(&measurer, web.clone(), ""), [ok(1)]).await.0, "1");
    for (target, expected) in [(sidecar.address.clone(), "own pod"), (by_name(&sidecar), "not allowed in the same way")]
    {
        assert_error(&listed.answer(ask(&measurer, web.clone(), ""), [redirect(&target)]).await.0, expected);
    }
    assert!(sidecar.is_idle());
}
