//! `/debug/pprof/`, as `go tool pprof` and a browser expect it.

use std::{io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{
        StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    },
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use crate::{
    cpu::{Refusal, Sampler},
    flamegraph, heap,
    store::{Kind, Listed, Name, Saved, Store},
};

const DEFAULT_SECONDS: u64 = 30;
const MAX_SECONDS: u64 = 300;

#[derive(Clone)]
struct Shared {
    store: Arc<Store>,
    sampler: Arc<Sampler>,
}

pub(crate) fn router(store: Arc<Store>, sampler: Arc<Sampler>) -> Router {
    Router::new()
        .route("/", get(Redirect::temporary("/debug/pprof/")))
        .route("/debug/pprof", get(Redirect::temporary("/debug/pprof/")))
        .route("/debug/pprof/", get(index))
        .route("/debug/pprof/profile", get(async |shared, query| cpu(shared, query).await.map(download)))
        .route("/debug/pprof/flamegraph", get(async |shared, query| draw(cpu(shared, query).await?).await))
        .route("/debug/pprof/heap", get(async |shared| heap(shared).await.map(download)))
        .route("/debug/pprof/heap/flamegraph", get(async |shared| draw(heap(shared).await?).await))
        .route("/debug/pprof/captures", get(async |shared| captures(shared).await.map(Json)))
        .route("/debug/pprof/captures/{name}", get(async |shared, name| saved(shared, name).await.map(download)))
        .route(
            "/debug/pprof/captures/{name}/flamegraph",
            get(async |shared, name| draw(saved(shared, name).await?).await),
        )
        .fallback(async || Failure(StatusCode::NOT_FOUND, "no such profile; /debug/pprof/ lists what there is".into()))
        .with_state(Shared { store, sampler })
}

#[derive(Deserialize)]
struct Length {
    seconds: Option<String>,
}

async fn cpu(shared: State<Shared>, Query(length): Query<Length>) -> Result<Saved, Failure> {
    let seconds = length.seconds.map_or(Some(DEFAULT_SECONDS), |text| text.parse().ok());
    let seconds = seconds.filter(|seconds| (1..=MAX_SECONDS).contains(seconds)).ok_or_else(|| {
        Failure(StatusCode::BAD_REQUEST, format!("seconds must be a whole number from 1 to {MAX_SECONDS}"))
    })?;
    Ok(shared.sampler.start(Kind::Cpu, Duration::from_secs(seconds))?.await.map_err(io::Error::other)??)
}

async fn heap(shared: State<Shared>) -> Result<Saved, Failure> {
    Ok(heap::capture(shared.0.store).await?)
}

async fn saved(State(shared): State<Shared>, Path(name): Path<String>) -> Result<Saved, Failure> {
    if let Some(running) = shared.sampler.running().filter(|running| running.to_string() == name) {
        return Err(Refusal::Busy(running).into());
    }
    let missing = || Failure(StatusCode::NOT_FOUND, "no such capture; /debug/pprof/captures lists them".into());
    shared.store.read(&name)?.ok_or_else(missing)
}

#[derive(Serialize)]
struct Captures {
    running: Option<Name>,
    saved: Vec<Listed>,
}

async fn captures(shared: State<Shared>) -> Result<Captures, Failure> {
    // In this order, a capture that ends meanwhile is in both rather than in neither.
    Ok(Captures { running: shared.sampler.running(), saved: shared.store.list()? })
}

async fn index(shared: State<Shared>) -> Result<Html<String>, Failure> {
    let Captures { running, saved } = captures(shared).await?;
    let running = running.map(|name| format!("<li>{name}: running\n"));
    let saved = saved.iter().map(|Listed { name, bytes }| {
        let path = format!("captures/{name}");
        format!("<li><a href='{path}'>{name}</a>, {bytes} bytes: <a href='{path}/flamegraph'>flame graph</a>\n")
    });
    let captures: String = running.into_iter().chain(saved).collect();
    Ok(Html(format!(
        "<!doctype html>\n<html lang='en'>\n<title>Serin profiles</title>\n<h1>Take a profile</h1>\n<ul>\n\
        <li>CPU for {DEFAULT_SECONDS} seconds: <a href='profile?seconds={DEFAULT_SECONDS}'>profile</a>, \
        <a href='flamegraph?seconds={DEFAULT_SECONDS}'>flame graph</a>\n\
        <li>Memory in use: <a href='heap'>heap</a>, <a href='heap/flamegraph'>flame graph</a>\n</ul>\n\
        <h1>Captures</h1>\n<p>Every profile is saved here, even if its connection drops.\n<ul>\n{captures}</ul>\n"
    )))
}

fn download(Saved { name, profile }: Saved) -> Response {
    ([(CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))], profile).into_response()
}

async fn draw(saved: Saved) -> Result<Response, Failure> {
    Ok(match spawn_blocking(move || flamegraph::draw(&saved)).await.map_err(io::Error::other)?? {
        Some(svg) => ([(CONTENT_TYPE, "image/svg+xml")], svg).into_response(),
        None => "The profile has no samples: the controller was idle.\n".into_response(),
    })
}

struct Failure(StatusCode, String);

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let is_busy = matches!(refusal, Refusal::Busy(_));
        Self(if is_busy { StatusCode::CONFLICT } else { StatusCode::SERVICE_UNAVAILABLE }, refusal.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        // `go tool pprof` shows the text of an error only with this header.
        (self.0, [("x-go-pprof", "1")], self.1 + "\n").into_response()
    }
}
