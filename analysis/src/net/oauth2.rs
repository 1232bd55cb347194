//! OAuth 2's client-credentials flow, with each token kept until shortly before it expires.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use reqwest::RequestBuilder;
use serde_json::Value;
use serin_crds::OAuth2Config;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::reply::read_body;
use super::{Tls, Transport, describe, http_url};

/// At this many clients all tokens are forgotten.
const MAX_CLIENTS: usize = 4096;
/// Of a client's settings, and of its token.
const MAX_KEPT_KIB: usize = 16;
/// For a token whose reply does not say.
const USUAL_LIFETIME_SECONDS: i64 = 300;
const LONGEST_LIFETIME_SECONDS: i64 = 86_400;
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

/// Only whoever has all of it shares its token.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Client {
    token_url: Url,
    id: String,
    secret: String,
    scope: String,
    insecure: bool,
    is_bound: bool,
}

pub(super) struct Token {
    pub(super) text: String,
    pub(super) was_kept: bool,
}

/// Locked while a token is fetched, so that many measurements at once ask for one.
type Kept = Arc<tokio::sync::Mutex<Option<(String, Timestamp)>>>;

#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<Client, Kept>>);

impl Tokens {
    /// Any but `rejected`.
    pub(super) async fn get(
        &self,
        client: &Client,
        transport: &Transport,
        rejected: Option<&str>,
    ) -> Result<Token, String> {
        let kept = {
            let mut all = self.0.lock();
            if all.len() >= MAX_CLIENTS {
                all.clear();
            }
            all.entry(client.clone()).or_default().clone()
        };
        let mut kept = kept.lock().await;
        if let Some((text, _)) =
            kept.as_ref().filter(|(text, until)| transport.now() < *until && rejected != Some(text))
        {
            return Ok(Token { text: text.clone(), was_kept: true });
        }
        let asked = transport.now();
        let (text, lifetime) = client.fetch(transport).await?;
        *kept = Some((text.clone(), asked + lifetime - MARGIN));
        Ok(Token { text, was_kept: false })
    }
}

impl Client {
    pub(super) fn of(
        provider: &str,
        config: &OAuth2Config,
        insecure: bool,
        is_bound: bool,
    ) -> Result<Option<Self>, String> {
        if config.token_url.is_empty() {
            return Ok(None);
        }
        if config.client_id.is_empty() || config.client_secret.is_empty() {
            return Err(format!("{provider} authentication.oauth2 needs both clientId and clientSecret"));
        }
        let texts = [&config.token_url, &config.client_id, &config.client_secret].into_iter().chain(&config.scopes);
        if texts.map(|text| text.len() + 1).sum::<usize>() > MAX_KEPT_KIB << 10 {
            return Err(format!("{provider} authentication.oauth2 is longer than {MAX_KEPT_KIB} KiB: shorten it"));
        }
        let malformed = || format!("{provider} authentication.oauth2.tokenUrl is not a URL: give a scheme and host");
        Ok(Some(Self {
            token_url: http_url(&config.token_url).ok_or_else(malformed)?,
            id: config.client_id.clone(),
            secret: config.client_secret.clone(),
            scope: config.scopes.join(" "),
            insecure,
            is_bound,
        }))
    }

    async fn fetch(&self, transport: &Transport) -> Result<(String, SignedDuration), String> {
        let tls = Tls { insecure: self.insecure, ..Tls::default() };
        // The token goes on to the tenant's address, so the tenant can read this reply.
        let clients = if self.is_bound { &transport.clients } else { &transport.arbitrary_clients };
        let client = clients.get(&self.token_url, &tls, !self.is_bound).await?;
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend((!self.scope.is_empty()).then_some(("scope", &*self.scope)));
        let [id, secret] = [&self.id, &self.secret].map(|text| byte_serialize(text.as_bytes()).collect::<String>());
        let mut reply = ask(client.post(self.token_url.clone()).basic_auth(id, Some(secret)).form(&form)).await;
        // The standard has two places for the credentials, and servers differ in which they read.
        if reply.is_err() {
            form.extend([("client_id", &*self.id), ("client_secret", &*self.secret)]);
            reply = ask(client.post(self.token_url.clone()).form(&form)).await;
        }
        let reply = reply.map_err(|problem| format!("cannot get a token from tokenUrl: {problem}"))?;
        let token = reply["access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.ok_or("the reply from tokenUrl is not JSON with an access_token")?;
        if token.len() > MAX_KEPT_KIB << 10 {
            return Err(format!("the access_token from tokenUrl is longer than {MAX_KEPT_KIB} KiB"));
        }
        // Microsoft's older endpoint quotes the number.
        let seconds = reply["expires_in"].as_i64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        let seconds = seconds.unwrap_or(USUAL_LIFETIME_SECONDS).clamp(0, LONGEST_LIFETIME_SECONDS);
        Ok((token.into(), SignedDuration::from_secs(seconds)))
    }
}

async fn ask(request: RequestBuilder) -> Result<Value, String> {
    let response = request.send().await.map_err(|error| format!("the request failed: {}", describe(&error)))?;
    if !response.status().is_success() {
        return Err(format!("received non 2xx response code: {}", response.status().as_u16()));
    }
    Ok(serde_json::from_slice(&read_body(response).await?).unwrap_or_default())
}
