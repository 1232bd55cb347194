//! A stand-in for the metrics APIs that a HorizontalPodAutoscaler reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

/// The metric `queue`, as Kubernetes' external metrics API describes.
pub fn external_metric(value: f64) -> Value {
    let now = format!("{:.0}", jiff::Timestamp::now());
    json!({"kind": "ExternalMetricValueList", "items": [{"metricName": "queue", "value": value.to_string(), "timestamp": now}]})
}

/// Serves an aggregated API. `list` gets the request's first line.
pub fn serve_api(api: &'static str, list: fn(&str) -> Value) {
    let (home, listener) = (Namespace::new("metrics"), TcpListener::bind("127.0.0.1:0").unwrap());
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    #[allow(deprecated)]
    let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let (config, port) = (Arc::new(config.unwrap()), listener.local_addr().unwrap().port());
    let answer = move |socket| -> std::io::Result<()> {
        let mut stream =
            BufReader::new(rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket));
        let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let (code, body) = match head.first() {
            Some(line) if line.contains("/namespaces/") => (200, merged(list(line), json!({"apiVersion": api}))),
            Some(line) if line.contains(api) => {
                (200, json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api, "resources": []}))
            }
            _ => (404, json!({})),
        };
        let length = body.to_string().len();
        write!(
            stream.get_mut(),
            "HTTP/1.1 {code} OK\r\nContent-Type: application/json\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        )?;
        stream.get_mut().flush()
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || answer(socket));
        }
    });

    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    home.apply_json(&object("Service", "metrics", spec));
    let (group, version) = api.split_once('/').unwrap();
    let spec = json!({
        "group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100, "insecureSkipTLSVerify": true,
        "service": {"namespace": home.name, "name": "metrics", "port": port},
    });
    let service = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": format!("{version}.{group}")}, "spec": spec});
    LAB.apply(&service.to_string()).unwrap();
}
