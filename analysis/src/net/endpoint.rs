//! A server, and how we prove who we are to it. Every request of a provider or trigger goes through here.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderName};
use reqwest::{Client, Method, Response, StatusCode};
use serin_crds::{Authentication, Sigv4Config, WebMetricHeader};
use url::Url;

use super::headers::Headers;
use super::{AwsIdentity, Reply, Tls, Transport, check_sigv4, describe, oauth2};
use crate::guard::{Credentials, Grant};

/// These accept a reply of any protocol, and let a tenant read it.
const ARBITRARY_PROVIDERS: [&str; 2] = ["web", "metrics-api"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Endpoint {
    provider: &'static str,
    pub(crate) url: Url,
    pub(crate) headers: Headers,
    pub(crate) tls: Tls,
    oauth2: Option<oauth2::Client>,
    pub(crate) aws: Option<AwsIdentity>,
    /// Its credentials are not the tenant's, so they follow no redirect.
    pub(crate) is_bound: bool,
    /// Masked in replies, before any condition could spell them out.
    hidden: Vec<String>,
}

pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) content_type: Option<&'static str>,
    pub(crate) body: Option<String>,
}

impl Request {
    pub(crate) fn get(url: Url) -> Self {
        Self { method: Method::GET, url, content_type: None, body: None }
    }

    pub(crate) fn post(url: Url, content_type: &'static str, body: String) -> Self {
        Self { method: Method::POST, url, content_type: Some(content_type), body: Some(body) }
    }
}

impl Endpoint {
    pub(crate) fn new(provider: &'static str, url: Url) -> Self {
        let (headers, tls) = (Headers::new(provider), Tls::default());
        Self { provider, url, headers, tls, oauth2: None, aws: None, is_bound: false, hidden: Vec::new() }
    }

    /// With what the tenant has written.
    pub(crate) fn with_own(
        self,
        headers: &[WebMetricHeader],
        authentication: &Authentication,
        tls: Tls,
    ) -> Result<Self, String> {
        let mut endpoint = Self { headers: Headers::of(self.provider, headers)?, tls, ..self };
        endpoint.authenticate(authentication)?;
        check_sigv4(&authentication.sigv4, &endpoint.url, endpoint.tls.insecure)?;
        Ok(endpoint)
    }

    /// With the operator's credentials, if it has some for this request, and the tenant has set nothing that could
    /// change who answers, or as whom we ask.
    pub(crate) fn with_central(self, credentials: &Credentials, namespace: &str) -> Result<Self, String> {
        let is_bare = self == Self::new(self.provider, self.url.clone())
            && self.url.username().is_empty()
            && self.url.password().is_none();
        match credentials.grant(self.provider, namespace, &self.url).filter(|_| is_bare) {
            Some(grant) => self.with_grant(grant),
            None => Ok(self),
        }
    }

    pub(crate) fn with_grant(mut self, Grant { headers, authentication, secrets }: Grant) -> Result<Self, String> {
        (self.headers, self.hidden, self.is_bound) = (Headers::of(self.provider, &headers)?, secrets, true);
        self.authenticate(&authentication).map(|()| self)
    }

    /// Adds a header whose value is from a Secret that also named the address.
    pub(crate) fn with_key(mut self, header: &'static str, scheme: &str, key: &str) -> Result<Self, String> {
        self.headers.set(HeaderName::from_static(header), &format!("{scheme}{key}"))?;
        self.hidden.push(key.into());
        Ok(Self { is_bound: true, ..self })
    }

    fn authenticate(&mut self, Authentication { sigv4, oauth2, basic_auth }: &Authentication) -> Result<(), String> {
        let missing = |field| Err(format!("missing mandatory parameter in metric for basic auth setup: {field}"));
        match (basic_auth.username.as_str(), basic_auth.password.as_str()) {
            ("", "") => {}
            ("", _) => return missing("username"),
            (_, "") => return missing("password"),
            (user, password) => {
                let encoded = STANDARD.encode(format!("{user}:{password}"));
                self.headers.set(AUTHORIZATION, &format!("Basic {encoded}"))?;
                self.hidden.extend(self.is_bound.then_some(encoded));
            }
        }
        self.oauth2 = oauth2::Client::of(self.provider, oauth2, self.tls.insecure, self.is_bound)?;
        if *sigv4 != Sigv4Config::default() {
            let Sigv4Config { region, profile, role_arn } = sigv4.clone();
            let identity = AwsIdentity { service: "aps", region, profile, role_arn, is_from_tenant: !self.is_bound };
            (self.aws, self.is_bound) = (Some(identity), true);
        }
        Ok(())
    }

    /// The server, without credentials, as errors and limits name it.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Its URL with `path` added.
    pub(crate) fn at(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url
    }

    /// `unreachable` begins the error when no answer comes.
    pub(crate) async fn send(
        &self,
        transport: &Transport,
        request: &Request,
        unreachable: &str,
    ) -> Result<Reply, String> {
        let Request { method, url, content_type, body } = request;
        let (mut own, mut hidden) = (Headers::new(self.provider), Vec::new());
        content_type.iter().try_for_each(|content_type| own.set(CONTENT_TYPE, content_type))?;
        if let Some(identity) = &self.aws {
            let signed: Vec<_> = self
                .headers
                .iter()
                .chain(own.iter())
                .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
                .collect();
            let body = body.as_deref().unwrap_or_default().as_bytes();
            for (name, value) in transport.aws()?.sign(identity, url.as_str(), &signed, body).await? {
                own.set(name.parse().map_err(|_| "the signature has a malformed header")?, &value)?;
                hidden.push(value);
            }
        }
        let send = |client: Client, mut headers: HeaderMap| {
            headers.extend(own.iter().cloned().collect::<HeaderMap>());
            let request =
                body.iter().cloned().fold(client.request(method.clone(), url.clone()), |it, body| it.body(body));
            async move {
                request.headers(headers).send().await.map_err(|error| format!("{unreachable}: {}", describe(&error)))
            }
        };
        self.exchange(transport, send).await.map(|reply| reply.without(&hidden))
    }

    /// Has `send` make the request with the right pool and headers, and once more if a kept token has been revoked.
    pub(crate) async fn exchange<F>(
        &self,
        transport: &Transport,
        send: impl Fn(Client, HeaderMap) -> F,
    ) -> Result<Reply, String>
    where
        F: Future<Output = Result<Response, String>>,
    {
        let is_arbitrary = ARBITRARY_PROVIDERS.contains(&self.provider);
        let clients = if is_arbitrary { &transport.arbitrary_clients } else { &transport.clients };
        if let Some((_, host)) = self.headers.iter().find(|(name, _)| name == HOST) {
            clients.destinations().check_host_header(&self.url, host.to_str().unwrap_or_default())?;
        }
        let client = clients.get(&self.url, &self.tls, !self.is_bound).await?;
        let mut rejected = None;
        loop {
            let mut headers = self.headers.clone();
            let token = match &self.oauth2 {
                Some(oauth2) => Some(transport.tokens.get(oauth2, transport, rejected.as_deref()).await?),
                None => None,
            };
            token.iter().try_for_each(|token| headers.set(AUTHORIZATION, &format!("Bearer {}", token.text)))?;
            let response = send(client.clone(), headers.iter().cloned().collect()).await?;
            match token {
                Some(token)
                    if response.status() == StatusCode::UNAUTHORIZED && token.was_kept && rejected.is_none() =>
                {
                    rejected = Some(token.text);
                }
                _ => {
                    let reply = Reply::read(response, transport.now()).await?.without(&self.hidden);
                    return Ok(token.iter().fold(reply, |reply, token| reply.masking(&token.text)));
                }
            }
        }
    }
}
