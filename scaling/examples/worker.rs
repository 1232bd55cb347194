//! A queue worker that takes part in the drain handshake. `docs/draining.md` has the protocol.
//!
//! A message is `ID:MILLISECONDS`, and the work is to wait that long. It moves from the Redis list `waiting` through
//! `working` to `done`, so one that is interrupted stays in `working`.
//!
//! | Variable | Is |
//! |---|---|
//! | `REDIS_URL` | such as `redis://queue:6379` |
//! | `POD_NAME` | from the downward API |
//! | `STATE_FILE` | a file in an `emptyDir`, so that a drained worker stays drained when its container restarts |

use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode};
use axum::routing::get;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

const PAUSE: Duration = Duration::from_millis(100);

struct Worker {
    pod: String,
    state_file: String,
    /// One lock for taking a message and for answering: that is what makes `drained` true.
    intake: Mutex<Intake>,
}

#[derive(Default, Deserialize, Serialize)]
struct Intake {
    is_stopped: bool,
    /// The highest of any request so far.
    order: u64,
    #[serde(skip)]
    is_busy: bool,
    #[serde(skip)]
    is_terminating: bool,
}

#[derive(Deserialize)]
struct Request {
    pod: String,
    order: u64,
}

async fn drain(
    worker: State<Arc<Worker>>,
    method: Method,
    request: Query<Request>,
) -> Result<&'static str, StatusCode> {
    // It may be meant for a pod that had this address before.
    if request.pod != worker.pod {
        return Err(StatusCode::MISDIRECTED_REQUEST);
    }
    let mut intake = worker.intake.lock();
    if method == Method::PUT || method == Method::DELETE {
        // A request that was held up must not undo a later one.
        if request.order < intake.order {
            return Err(StatusCode::CONFLICT);
        }
        (intake.is_stopped, intake.order) = (method == Method::PUT, request.order);
        let saved = serde_json::to_vec(&*intake).ok().and_then(|state| fs::write(&worker.state_file, state).ok());
        saved.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    }
    Ok(match *intake {
        Intake { is_busy: true, .. } => "busy",
        Intake { is_stopped: true, .. } => "drained",
        _ => "idle",
    })
}

/// A worker that also serves requests leaves its Service this way, as soon as it is told to drain.
async fn ready(worker: State<Arc<Worker>>) -> StatusCode {
    if worker.intake.lock().is_stopped { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }
}

fn work(worker: &Worker, mut queue: redis::Connection) -> Result<()> {
    loop {
        let taken = {
            let mut intake = worker.intake.lock();
            let mut take = redis::cmd("LMOVE");
            let taken: Option<String> = match *intake {
                Intake { is_terminating: true, .. } => return Ok(()),
                Intake { is_stopped: true, .. } => None,
                _ => take.arg(["waiting", "working", "LEFT", "RIGHT"].as_slice()).query(&mut queue)?,
            };
            intake.is_busy = taken.is_some();
            taken
        };
        let Some(message) = taken else {
            thread::sleep(PAUSE);
            continue;
        };
        let length = message.rsplit(':').next().and_then(|text| text.parse().ok()).unwrap_or(0);
        thread::sleep(Duration::from_millis(length));
        redis::pipe().atomic().lrem("working", 1, &message).rpush("done", &message).exec(&mut queue)?;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let variable = |name: &str| env::var(name).with_context(|| format!("set {name}"));
    let state_file = variable("STATE_FILE")?;
    let intake = fs::read(&state_file).map_or(Ok(Intake::default()), |saved| serde_json::from_slice(&saved))?;
    let worker = Arc::new(Worker { pod: variable("POD_NAME")?, state_file, intake: Mutex::new(intake) });
    let queue = redis::Client::open(variable("REDIS_URL")?)?.get_connection().context("cannot reach Redis")?;

    let routes = Router::new().route("/drain", get(drain).put(drain).delete(drain)).route("/ready", get(ready));
    let listener = tokio::net::TcpListener::bind("0.0.0.0:8080").await?;
    tokio::spawn(axum::serve(listener, routes.with_state(worker.clone())).into_future());

    // Evictions are not drained, so SIGTERM stops the intake too.
    let (mut terminations, stopping) = (signal(SignalKind::terminate())?, worker.clone());
    tokio::spawn(async move {
        terminations.recv().await;
        stopping.intake.lock().is_terminating = true;
    });
    tokio::task::spawn_blocking(move || work(&worker, queue)).await?
}
