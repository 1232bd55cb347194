//! Requests to receivers, and what their replies mean.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, Request, StatusCode};
use serin_analysis::net::{http_url, read_up_to, retry_after};
use url::Url;

use super::Letter;
use crate::Failure;
use crate::fields::Fields;

/// The rest of a reply is not read.
const LONGEST_REPLY: usize = 1 << 20;

pub fn url(text: &str, field: &str) -> Result<Url, String> {
    http_url(text).ok_or(format!("{field} is not an http or https URL; correct it"))
}

/// `path` may have a query. It cannot change the host, nor climb: a Rollout's text in it must not aim the operator's
/// credentials at another resource.
pub fn below(base: &Url, path: &str) -> Result<Url, String> {
    // As the parser of URLs will read it.
    let plain = path.replace(char::is_control, "").to_ascii_lowercase().replace("%2e", ".");
    if plain.split(['?', '#']).next().unwrap_or_default().split(['/', '\\']).any(|part| part.trim() == "..") {
        return Err("the template's path has .. in it; correct the template, or the value that it inserts".into());
    }
    url(&format!("{}/{}", base.as_str().trim_end_matches('/'), path.trim_start_matches('/')), "path")
}

/// A Secret that was made from a file often ends in a line break, which is dropped.
pub fn header_value(text: &str, field: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::from_bytes(text.trim().as_bytes());
    let mut value = value.map_err(|_| format!("{field} has a line break or control character; remove it"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// What all requests of a service have in common.
#[derive(Default)]
pub struct Client {
    pub headers: HeaderMap,
    is_insecure: bool,
}

impl Client {
    pub fn read(fields: &mut Fields) -> Result<Self, String> {
        Ok(Self { headers: HeaderMap::new(), is_insecure: fields.flag("insecureSkipVerify")? })
    }

    /// `scheme` comes before the text of `field`.
    pub fn authorize(&mut self, scheme: &str, credential: &str, field: &str) -> Result<(), String> {
        self.headers.insert(AUTHORIZATION, header_value(&format!("{scheme}{}", credential.trim()), field)?);
        Ok(())
    }

    pub fn read_basic_auth(&mut self, fields: &mut Fields) -> Result<(), String> {
        let given = fields.take("basicAuth");
        if given.is_null() {
            return Ok(());
        }
        let pair = fields.within(given, "basicAuth", |it| Ok([it.text("username")?, it.text("password")?]))?;
        self.authorize("Basic ", &BASE64_STANDARD.encode(pair.join(":")), "basicAuth")
    }

    pub async fn post_json(&self, letter: Letter<'_>, url: Url, body: impl ToString) -> Result<String, Failure> {
        self.send(letter, Method::POST, url, Some("application/json"), body.to_string()).await
    }

    /// Returns the body of a reply that tells of success.
    pub async fn send(
        &self,
        letter: Letter<'_>,
        method: Method,
        mut url: Url,
        content_type: Option<&'static str>,
        body: String,
    ) -> Result<String, Failure> {
        let mut headers = self.headers.clone();
        headers.extend(content_type.map(|name| (CONTENT_TYPE, HeaderValue::from_static(name))));
        if let Some(pair) = take_user(&mut url).filter(|_| !headers.contains_key(AUTHORIZATION)) {
            headers.insert(AUTHORIZATION, header_value(&format!("Basic {}", BASE64_STANDARD.encode(pair)), "url")?);
        }
        let mut request = Request::new(method, url);
        (*request.headers_mut(), *request.body_mut()) = (headers, Some(body.into()));
        let mut response = letter.outbound.send(request, self.is_insecure).await?;
        let (status, mut body) = (response.status(), Vec::new());
        // The status has told the outcome, even if the body breaks off.
        let _ = read_up_to(LONGEST_REPLY, &mut response, &mut body).await;
        let body = String::from_utf8_lossy(&body).into_owned();
        if status.is_success() {
            return Ok(body);
        }
        let is_busy = matches!(status.as_u16(), 408 | 425 | 429);
        let failure = Failure::permanent(format!("the receiver answered {status}")).quoting(body);
        let failure =
            failure.transient_if(is_busy || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED));
        let told = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        Err(failure.retrying_after(told.and_then(|text| retry_after(text.trim(), Timestamp::now()))))
    }
}

/// The `USER:PASSWORD` of a URL, decoded.
fn take_user(url: &mut Url) -> Option<String> {
    let pair = Some(format!("{}:{}", url.username(), url.password().unwrap_or_default())).filter(|it| it != ":")?;
    url.set_username("").and(url.set_password(None)).ok()?;
    let encoded = pair.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    url::form_urlencoded::parse(encoded.as_bytes()).next().map(|(decoded, _)| decoded.into_owned())
}
