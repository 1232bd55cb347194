use serde_json::json;
use tokio::process::Command;

use crate::server::Server;
use crate::{assert_error, assert_passed, measure};

#[tokio::test]
async fn an_unknown_certificate_is_refused_unless_insecure() {
    let (mut server, _) = Server::start_tls().await;
    let measurer = crate::measurer(Default::default());
    let insecure = crate::start(&measurer, "shop", server.metric("up", json!({"insecure": true})));
    server.next().await.reply_one();
    assert_passed(&insecure.await.unwrap());

    let verified = crate::start(&measurer, "shop", server.metric("up", json!({})));
    assert_error(&verified.await.unwrap(), "certificate");
}

/// Measures `address` in a fresh process, which has only `environment` and no rustls provider. `server` answers.
async fn measure_in_process(environment: &[(&str, &str)], address: &str, server: &mut Server) -> String {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "transport::measures_with_this_process_environment"])
        .env_clear()
        .envs(environment.iter().copied().chain([("SERIN_TEST_ADDRESS", address)]))
        .kill_on_drop(true)
        .output();
    let answer = async {
        let request = server.next().await;
        let uri = request.uri.to_string();
        request.reply_one();
        uri
    };
    let (output, uri) = tokio::join!(child, answer);
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    uri
}

#[tokio::test]
async fn measures_with_this_process_environment() {
    let mut own = Server::start().await;
    let address = std::env::var("SERIN_TEST_ADDRESS").unwrap_or_else(|_| own.address.clone());
    tokio::spawn(async move { own.next().await.reply_one() });
    assert_passed(&measure(json!({"address": address, "query": "up"})).await);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_system_roots_are_trusted_and_plain_http_needs_none() {
    let roots = tempfile::NamedTempFile::new().unwrap();
    let environment = [("SSL_CERT_FILE", roots.path().to_str().unwrap())];
    let mut plain = Server::start().await;
    measure_in_process(&environment, &plain.address.clone(), &mut plain).await;

    let (mut secure, certificate) = Server::start_tls().await;
    std::fs::write(&roots, certificate).unwrap();
    measure_in_process(&environment, &secure.address.clone(), &mut secure).await;
}

#[tokio::test]
async fn the_proxy_of_the_environment_is_used_except_for_loopback() {
    let (mut proxy, mut target) = (Server::start().await, Server::start().await);
    let (proxy_address, address) = (proxy.address.clone(), target.address.clone());
    let environment = [("HTTP_PROXY", proxy_address.as_str())];
    assert_eq!(measure_in_process(&environment, &address, &mut target).await, "/api/v1/query");

    // The same server, spelt so that it does not count as loopback.
    let remote = address.replace("127.0.0.1", "[::ffff:7f00:1]");
    assert_eq!(measure_in_process(&environment, &remote, &mut proxy).await, format!("{remote}/api/v1/query"));
}
