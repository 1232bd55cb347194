//! Who is asking. All that is fetched with a token stays with that token's [`Visitor`].

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::Stream;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::fleet::Fleet;
use super::problem::Problem;
use crate::api::{Api, Cluster, Kind, Query, status_of};
use crate::flags;

const MAX_STREAMS: usize = 16;
const MAX_FLEETS: usize = 4;
const MAX_TOKEN_BYTES: usize = 16 << 10;
/// Of tokens that the API server is being asked about.
const MAX_UNCHECKED: usize = 8;
/// How long a token and its fleets are kept unused, so that going back to the list is instant.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Visitor {
    pub api: Api,
    pub user: Option<String>,
    seats: Arc<Semaphore>,
    /// By namespace, or `None` for all.
    fleets: Mutex<HashMap<Option<String>, Fleet>>,
    patience: Duration,
}

impl Visitor {
    async fn new(api: Api, patience: Duration) -> Result<Arc<Self>> {
        let (user, seats) = (api.user().await?, Arc::new(Semaphore::new(MAX_STREAMS)));
        Ok(Arc::new(Self { api, user, seats, fleets: Mutex::default(), patience }))
    }

    pub async fn sees_all(&self) -> Result<bool> {
        match self.api.probe(&rollouts(true)).await {
            Err(error) if status_of(&error) == Some(403) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// The namespace to show first to someone who cannot see them all.
    pub fn home(&self, has_namespace_flag: bool) -> &str {
        let account =
            self.user.as_deref().and_then(|user| user.strip_prefix("system:serviceaccount:")?.split_once(':'));
        account.filter(|_| !has_namespace_flag).map_or(self.api.namespace(), |(namespace, _)| namespace)
    }

    /// The right to one stream.
    pub fn seat(self: &Arc<Self>) -> Result<(OwnedSemaphorePermit, Arc<Self>), Problem> {
        let full = |_| too_many(format!("you have {MAX_STREAMS} live pages open; close one"));
        Ok((self.seats.clone().try_acquire_owned().map_err(full)?, self.clone()))
    }

    pub fn fleet(
        &self,
        namespace: Option<String>,
    ) -> Result<impl Stream<Item = Result<String, Problem>> + use<>, Problem> {
        let api = self.api.in_namespace(namespace.as_deref().unwrap_or(self.api.namespace()))?;
        let mut fleets = self.fleets.lock();
        fleets.retain(|_, fleet| !fleet.has_ended());
        if fleets.len() >= MAX_FLEETS && !fleets.contains_key(&namespace) {
            fleets.retain(|_, fleet| fleet.is_read());
            if fleets.len() >= MAX_FLEETS {
                return Err(too_many(format!("you have {MAX_FLEETS} namespaces open; close one")));
            }
        }
        let query = rollouts(namespace.is_none());
        Ok(fleets.entry(namespace).or_insert_with(|| Fleet::start(api, query, self.patience)).frames())
    }
}

pub struct Visitors {
    pub has_namespace_flag: bool,
    mode: Mode,
}

enum Mode {
    /// Whoever has `access_token` acts as the user who started the command.
    Caller {
        visitor: Arc<Visitor>,
        access_token: String,
    },
    Tokens(Box<Tokens>),
}

struct Tokens {
    cluster: Cluster,
    config: kube::Config,
    limit: usize,
    unchecked: Semaphore,
    known: Mutex<Places>,
}

/// By token, with the time of the last use.
type Places = HashMap<String, (Arc<Visitor>, Instant)>;

impl Visitors {
    /// Fails as any verb would on a cluster that is out of reach, and begins to list before a browser asks.
    pub async fn the_caller(cluster: &Cluster) -> Result<Arc<Self>> {
        let visitor = Visitor::new(cluster.api()?.clone(), Duration::MAX).await?;
        let visitors = Self::new(cluster, Mode::Caller { visitor: visitor.clone(), access_token: generate_token()? });
        let sees_all = visitor.sees_all().await? && !visitors.has_namespace_flag;
        drop(visitor.fleet((!sees_all).then(|| visitor.home(visitors.has_namespace_flag).into())));
        Ok(visitors)
    }

    pub fn with_tokens(cluster: &Cluster, limit: usize) -> Result<Arc<Self>> {
        let (config, unchecked) = (Api::without_credentials(cluster)?, Semaphore::new(MAX_UNCHECKED));
        let tokens = Tokens { cluster: cluster.clone(), config, limit, unchecked, known: Mutex::default() };
        let visitors = Self::new(cluster, Mode::Tokens(Box::new(tokens)));
        tokio::spawn(forget_idle(Arc::downgrade(&visitors)));
        Ok(visitors)
    }

    fn new(cluster: &Cluster, mode: Mode) -> Arc<Self> {
        Arc::new(Self { has_namespace_flag: flags::given(&cluster.namespace).is_some(), mode })
    }

    pub fn need_tokens(&self) -> bool {
        matches!(self.mode, Mode::Tokens(_))
    }

    /// `None` if visitors use their own tokens.
    pub fn get_access_token(&self) -> Option<&str> {
        if let Mode::Caller { access_token, .. } = &self.mode { Some(access_token) } else { None }
    }

    pub async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Visitor>, Problem> {
        match &self.mode {
            Mode::Caller { visitor, access_token } => {
                if bearer(headers).is_ok_and(|token| token.as_bytes().ct_eq(access_token.as_bytes()).into()) {
                    return Ok(visitor.clone());
                }
                let remedy = "the access token is missing or outdated; open the URL that `serin dashboard` printed";
                Err(Problem::new(StatusCode::UNAUTHORIZED, remedy))
            }
            Mode::Tokens(tokens) => tokens.visitor(bearer(headers)?).await,
        }
    }
}

impl Tokens {
    async fn visitor(&self, token: &str) -> Result<Arc<Visitor>, Problem> {
        if let Some((visitor, used)) = self.known.lock().get_mut(token) {
            *used = Instant::now();
            return Ok(visitor.clone());
        }
        // Only a token that the API server accepts gets a place, so strangers cannot take them all.
        let _turn = self.unchecked.acquire().await;
        let visitor = Visitor::new(Api::with_token(&self.config, token, &self.cluster)?, PATIENCE).await?;
        let mut known = self.known.lock();
        if !known.contains_key(token) {
            // Someone who can make tokens leaves room for others.
            let is_theirs = |other: &Visitor| other.user.is_some() && other.user == visitor.user;
            let remedy = "you hold half of the dashboard's places; close the pages of one of your tokens";
            make_room(&mut known, self.limit.div_ceil(2), is_theirs).ok_or_else(|| too_many(remedy.into()))?;
            let remedy = "the dashboard is full; try again later, or have --max-visitors raised";
            make_room(&mut known, self.limit, |_| true).ok_or_else(|| too_many(remedy.into()))?;
        }
        Ok(known.entry(token.into()).or_insert((visitor, Instant::now())).0.clone())
    }
}

/// Gets the places that `counts` picks below `limit` by forgetting the longest idle of them, if one is idle.
fn make_room(known: &mut Places, limit: usize, counts: impl Fn(&Visitor) -> bool) -> Option<()> {
    let counted = || known.iter().filter(|(_, (visitor, _))| counts(visitor));
    if counted().count() >= limit {
        let idle = counted().filter(|(_, (visitor, _))| is_idle(visitor));
        let oldest = idle.min_by_key(|(_, (_, used))| *used)?.0.clone();
        known.remove(&oldest);
    }
    Some(())
}

async fn forget_idle(visitors: Weak<Visitors>) {
    while let Some(Visitors { mode: Mode::Tokens(tokens), .. }) = visitors.upgrade().as_deref() {
        tokens.known.lock().retain(|_, (visitor, used)| !is_idle(visitor) || used.elapsed() < PATIENCE);
        tokio::time::sleep(PATIENCE / 10).await;
    }
}

/// Each request and each stream holds its visitor.
fn is_idle(visitor: &Arc<Visitor>) -> bool {
    Arc::strong_count(visitor) == 1
}

fn generate_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot generate an access token: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    // With a space in it, the API server would see no token, and might let the request in as anonymous.
    let is_sound = |token: &&str| (1..=MAX_TOKEN_BYTES).contains(&token.len()) && !token.contains([' ', '\t']);
    let remedy = "sign in with a bearer token for the cluster, of up to 16 KiB";
    token.filter(is_sound).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, remedy))
}

fn rollouts(all_namespaces: bool) -> Query {
    Query { all_namespaces, ..Query::all(Kind::Rollout) }
}

fn too_many(message: String) -> Problem {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, message)
}
