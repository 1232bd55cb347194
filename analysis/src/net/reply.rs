//! A server's reply: bounded in size, and without the credentials that it may echo.

use std::time::Duration;

use bstr::ByteSlice;
use jiff::Timestamp;
use reqwest::header::{HeaderName, RETRY_AFTER};
use reqwest::{Response, StatusCode};

use super::describe;
use crate::budget::{Account, SMALL_INPUT_BYTES};
use crate::secrets::{MASK, json_escaped};

/// The largest reply that is read, in MiB.
const MAX_REPLY_MIB: usize = 4;
const MAX_SHORT_REPLY_KIB: usize = 64;
/// How long a slow server may hold a part of the reply budget, whatever the provider's timeout.
const MAX_TRANSFER_TIME: Duration = Duration::from_secs(60);
/// A shorter value, such as a tenant's id in a header, would be found in any reply.
const SHORTEST_HIDDEN: usize = 8;
/// Datadog's, with the seconds until its limit is lifted.
const RATE_LIMIT_RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");

pub struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
    /// How long a server that is overloaded asks to be left alone.
    pub(crate) retry_after: Option<Duration>,
}

/// Stops once `body` is longer than `limit`. After an error it has what came before.
pub async fn read_up_to(limit: usize, response: &mut Response, body: &mut Vec<u8>) -> reqwest::Result<()> {
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(())
}

/// For a reply that is decoded on the async runtime: a token, or the reason for an error status.
pub(super) async fn read_body(response: Response) -> Result<Vec<u8>, String> {
    let too_large = || format!("the reply is larger than {MAX_SHORT_REPLY_KIB} KiB");
    read_within_budget(response, MAX_SHORT_REPLY_KIB << 10).await?.ok_or_else(too_large)
}

async fn read_result_body(response: Response) -> Result<Vec<u8>, String> {
    let too_large = || format!("the reply is larger than {MAX_REPLY_MIB} MiB: ask for less, such as fewer series");
    read_within_budget(response, MAX_REPLY_MIB << 20).await?.ok_or_else(too_large)
}

/// `None` if the body is longer than `limit`. A body that is not small is left unread until the budget has room.
async fn read_within_budget(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    let describe_error = |error| format!("the reply broke off: {}", describe(&error));
    let declared_length = response.content_length().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    if declared_length > Some(limit) {
        return Ok(None);
    }
    let mut body = Vec::new();
    if declared_length <= Some(SMALL_INPUT_BYTES) {
        read_up_to(SMALL_INPUT_BYTES, &mut response, &mut body).await.map_err(describe_error)?;
        if body.len() <= SMALL_INPUT_BYTES {
            return Ok(Some(body));
        }
    }
    Account::reserve_reply(declared_length.unwrap_or(limit)).await;
    body.reserve_exact(declared_length.unwrap_or_default());
    let read = tokio::time::timeout(MAX_TRANSFER_TIME, read_up_to(limit, &mut response, &mut body)).await;
    read.map_err(|_| format!("the reply's body took longer than the limit of {MAX_TRANSFER_TIME:?} to arrive"))?
        .map_err(describe_error)?;
    body.shrink_to_fit();
    Account::resize_reply(body.len());
    Ok((body.len() <= limit).then_some(body))
}

/// The value of `Retry-After`, which is in seconds or a date.
pub fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let date = || jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(now).try_into().ok();
    text.parse().map(Duration::from_secs).ok().or_else(date)
}

impl Reply {
    pub(super) async fn read(response: Response, now: Timestamp) -> Result<Self, String> {
        let status = response.status();
        let is_overloaded = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        let told = [RETRY_AFTER, RATE_LIMIT_RESET].iter().find_map(|name| response.headers().get(name)?.to_str().ok());
        let retry_after = told.filter(|_| is_overloaded).and_then(|text| retry_after(text, now));
        // The status says more than a body that is too large or breaks off.
        let body = match status.is_success() {
            true => read_result_body(response).await?,
            false => read_body(response).await.unwrap_or_default(),
        };
        Ok(Self { status, body, retry_after })
    }

    pub(super) fn without(self, secrets: &[String]) -> Self {
        secrets
            .iter()
            .filter(|secret| secret.len() >= SHORTEST_HIDDEN)
            .fold(self, |reply, secret| reply.masking(secret))
    }

    /// A server that echoes the request would put the secret into status.
    pub(super) fn masking(self, secret: &str) -> Self {
        let body = if self.body.contains_str(secret) { self.body.replace(secret, MASK) } else { self.body };
        if body.find_byte(b'\\').is_none() {
            return Self { body, ..self };
        }
        // Decoding would restore a secret that the server's JSON encoder has escaped.
        let (plain, spelt) = (with_fewest_escapes(&body), json_escaped(secret));
        Self { body: if plain.contains_str(&spelt) { plain.replace(spelt, MASK) } else { body }, ..self }
    }
}

/// The same JSON, with printable ASCII spelt in one way. Encoders differ on `/`, `+`, `=`, `&` and others.
fn with_fewest_escapes(mut json: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(json.len());
    while let Some(at) = json.find_byte(b'\\') {
        plain.extend_from_slice(&json[..at]);
        json = &json[at..];
        let code =
            json.strip_prefix(br"\u00").and_then(|rest| u8::from_str_radix(rest.get(..2)?.to_str().ok()?, 16).ok());
        let (length, spelt): (_, &[u8]) = match (code, json) {
            (Some(byte @ (b'"' | b'\\')), _) => (6, &[b'\\', byte]),
            (Some(byte @ b' '..=b'~'), _) => (6, &[byte]),
            (_, [_, b'/', ..]) => (2, b"/"),
            _ => (json.len().min(2), json.get(..2).unwrap_or(json)),
        };
        plain.extend_from_slice(spelt);
        json = &json[length..];
    }
    plain.extend_from_slice(json);
    plain
}
