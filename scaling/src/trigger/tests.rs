use serde_json::{Value, json};

use super::*;

fn trigger(type_: &str, metadata: Value, authentication: Value) -> Result<Trigger, String> {
    let spec =
        serde_json::from_value(json!({"type": type_, "metadata": metadata, "metricType": "Utilization"})).unwrap();
    let parameters =
        Parameters { authentication: serde_json::from_value(authentication).unwrap(), ..Parameters::default() };
    Trigger::new(&spec, &parameters).map_err(|problem| problem.to_string())
}

fn prometheus(more: Value) -> Value {
    let mut metadata =
        json!({"serverAddress": "http://me:pw@prom:9090/base/", "query": "a&b=c", "threshold": " 0.8\n"});
    more.as_object().unwrap().iter().for_each(|(key, value)| metadata[key] = value.clone());
    metadata
}

#[test]
fn a_query_stays_text_in_its_url() {
    let more = json!({"namespace": "shop", "queryParameters": "dedup=true, a=b", "customHeaders": "X-Org=1", "authModes": "custom", "timeout": "250"});
    let found = trigger("prometheus", prometheus(more), json!({"customAuthHeader": "X-Key", "customAuthValue": "k\n"}));
    let Ok(Trigger { source: Source::Prometheus { fetch, .. }, .. }) = found else { panic!() };
    assert_eq!(
        fetch.url.as_str(),
        "http://me:pw@prom:9090/base/api/v1/query?query=a%26b%3Dc&namespace=shop&dedup=true&a=b"
    );
    assert_eq!((fetch.address.as_str(), fetch.timeout), ("http://prom:9090/base", Duration::from_millis(250)));
    assert_eq!(json!(fetch.headers), json!([["X-Org", "1"], ["X-Key", "k"]]));
}

#[test]
fn each_mistake_names_its_key() {
    let cron = |start| json!({"timezone": "UTC", "start": start, "end": "0 9 * * *", "desiredReplicas": "1"});
    for (type_, metadata, mention) in [
        ("prometheus", prometheus(json!({"query": " "})), "metadata.query: Required"),
        ("prometheus", prometheus(json!({"threshold": "0"})), "metadata.threshold"),
        ("prometheus", prometheus(json!({"threshold": "NaN"})), "metadata.threshold"),
        ("prometheus", prometheus(json!({"serverAddress": "file:///etc/passwd"})), "metadata.serverAddress"),
        ("prometheus", prometheus(json!({"timeout": "1h"})), "metadata.timeout"),
        ("prometheus", prometheus(json!({"authModes": "bearer,basic"})), "exclude each other"),
        ("prometheus", prometheus(json!({"authModes": "apiKey"})), "or custom"),
        ("prometheus", prometheus(json!({"authModes": "tls"})), "metadata.cert"),
        ("prometheus", prometheus(json!({"awsRegion": "eu-west-1"})), "metadata.awsRegion"),
        ("cron", cron("@daily"), "metadata.start"),
        ("cron", cron("0 0 30 2 *"), "never comes"),
        ("cron", cron("0 9 * * *"), "must differ"),
        ("cpu", json!({"value": "50", "type": "Utilization"}), "metricType"),
        ("cpu", json!({"value": "50%"}), "whole percentage"),
        ("external", json!({"scalerAddress": "http://scaler"}), "HOST:PORT"),
        ("kafka", json!({}), r#""kafka""#),
    ] {
        let error = trigger(type_, metadata, json!({})).err().unwrap();
        assert!(error.contains(mention), "{error}");
    }
    let error =
        trigger("prometheus", prometheus(json!({"threshold": ""})), json!({"threshold": "hunter22"})).err().unwrap();
    assert!(error.contains("metadata.threshold") && !error.contains("hunter"), "{error}");
}

#[test]
fn a_schedule_is_open_from_its_start_to_its_end_in_its_zone() {
    let metadata =
        json!({"timezone": "Europe/Paris", "start": "0 22 * * 1,5", "end": "0 6 * * 2,6", "desiredReplicas": "3"});
    let Ok(Trigger { source: Source::Cron(schedule), metric, .. }) = trigger("cron", metadata, json!({})) else {
        panic!()
    };
    assert_eq!(metric, "cron-Europe-Paris-022xx1Cm5-06xx2Cm6");
    // From a Monday in summer, when Paris is two hours ahead.
    let at = |time: &str| schedule.read("", format!("2026-07-{time}Z").parse().unwrap()).unwrap().total();
    let times = ["06T19:59:59", "06T20:00:00", "07T03:59:59", "07T04:00:00", "07T21:00:00"];
    assert_eq!(times.map(at), [0.0, 3.0, 3.0, 0.0, 0.0]);
}
