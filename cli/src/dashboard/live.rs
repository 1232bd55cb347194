//! Streams of JSON frames, as server-sent events. A frame is made only when the browser has taken the one before.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::{Stream, StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use super::problem::Problem;

/// The page takes a longer silence for a lost connection.
const HEARTBEAT: Duration = Duration::from_secs(5);
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// A problem is the last frame. `seat` is held for as long as the stream lasts.
pub fn respond(
    frames: impl Stream<Item = Result<String, Problem>> + Send + 'static,
    seat: impl Send + 'static,
) -> Response {
    let events = stream::unfold(Some((frames.boxed(), seat)), async |open| {
        let (mut frames, seat) = open?;
        Some(match frames.next().await? {
            Ok(frame) => (frame, Some((frames, seat))),
            Err(problem) => (json!({"problem": problem}).to_string(), None),
        })
    });
    let events = events.map(|frame| Ok::<_, Infallible>(Event::default().data(frame)));
    // Otherwise nginx holds frames back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT))).into_response()
}

/// Ticks whenever a page's RBAC permissions are due to be checked again.
pub fn start_check_timer() -> Interval {
    let mut timer = interval_at(Instant::now() + CHECK_INTERVAL, CHECK_INTERVAL);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// Repeats a request, since an open watch outlives the token that began it and hides an outage. A refusal is an error;
/// any other failure says why what is shown may be out of date.
pub fn checks<F: Future<Output = anyhow::Result<()>>>(
    request: impl Fn() -> F,
) -> impl Stream<Item = Result<Option<String>, Problem>> {
    stream::repeat(()).then(|()| tokio::time::sleep(CHECK_INTERVAL)).then(move |()| request()).map(|outcome| {
        match outcome.map_err(Problem::from) {
            Err(problem) if problem.is_refusal() => Err(problem),
            other => Ok(other.err().map(|problem| problem.message)),
        }
    })
}
