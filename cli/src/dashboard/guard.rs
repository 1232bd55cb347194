//! Keeps other sites' pages from reading or acting through a visitor's browser.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::problem::Problem;

/// A form or an image cannot send it, and another site's script only after a preflight, which is never granted.
const OWN_PAGE: &str = "serin-dashboard";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const REPLY_HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn host_name(text: &str) -> Result<String, &'static str> {
    let is_bare = text.parse::<Authority>().is_ok_and(|it| it.host() == text) && !text.contains('*');
    is_bare.then(|| text.into()).ok_or("write a name with no scheme, port or wildcard, such as rollouts.example.com")
}

pub async fn every_request(State(hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let mut response = match check(request.headers(), &hosts) {
        Ok(()) => next.run(request).await,
        Err(message) => Problem::new(StatusCode::FORBIDDEN, message).into_response(),
    };
    for (name, value) in REPLY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn api_request(request: Request, next: Next) -> Result<Response, Problem> {
    if !request.headers().contains_key(OWN_PAGE) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "a request to the API needs the header Serin-Dashboard"));
    }
    Ok(next.run(request).await)
}

fn check(headers: &HeaderMap, hosts: &[String]) -> Result<(), &'static str> {
    let host = headers.get(HOST).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // Any other name could be one that its owner has pointed at this address.
    let is_ours = |name: &str| {
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
            || hosts.iter().map(String::as_str).chain(["localhost"]).any(|ours| ours.eq_ignore_ascii_case(name))
    };
    if host.contains('@') || !host.parse::<Authority>().is_ok_and(|authority| is_ours(authority.host())) {
        return Err("the dashboard does not serve this host name; use localhost, or add it with --allow-host");
    }
    let is_same = |origin: &HeaderValue| {
        ["http", "https"].iter().any(|it| origin.as_bytes().eq_ignore_ascii_case(format!("{it}://{host}").as_bytes()))
    };
    if !headers.get_all(ORIGIN).iter().all(is_same) {
        return Err("the request comes from another origin; if it passes a proxy, have that keep the Host header");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_hosts_and_their_own_pages_pass() {
        for (host, origin, passes) in [
            ("localhost:3100", None, true),
            ("127.0.0.1:9", Some("http://127.0.0.1:9"), true),
            ("[::1]:3100", Some("http://[::1]:3100"), true),
            ("Ops.example", Some("https://ops.example"), true),
            ("", None, false),
            ("other.example", None, false),
            ("localhost.other.example", None, false),
            ("other.example@localhost", None, false),
            ("0.0.0.0:3100", None, false),
            ("localhost:3100", Some("http://localhost:3000"), false),
            ("localhost:3100", Some("null"), false),
            ("ops.example", Some("https://ops.example.other.example"), false),
        ] {
            let given = [(HOST, Some(host)), (ORIGIN, origin)].into_iter();
            let headers = given.filter_map(|(name, value)| Some((name, HeaderValue::from_static(value?)))).collect();
            assert_eq!(check(&headers, &["ops.example".into()]).is_ok(), passes, "{host} {origin:?}");
        }
        assert!(["a.example:80", "https://a.example", "*.example", ""].iter().all(|bad| host_name(bad).is_err()));
    }
}
