//! Bounds an action in time, so that one which was cancelled or has timed out is not carried out later.
//!
//! The page first requests a deadline, then sends it with the action. A server that is frozen therefore never receives
//! the action, and one that freezes between the two requests finds it expired or its connection closed.

use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::problem::Problem;
use crate::api::Api;

/// Shorter than the page's `REQUEST_TIMEOUT`, so the server gives up first.
const ACTION_TIMEOUT: Duration = Duration::from_secs(10);

/// In the server's clock, since the browser's may differ.
#[derive(Deserialize, Serialize)]
#[serde(default)]
pub struct Deadline {
    deadline: Timestamp,
}

impl Default for Deadline {
    fn default() -> Self {
        Self { deadline: Timestamp::now() + ACTION_TIMEOUT }
    }
}

impl Deadline {
    /// Abandons `action` at the deadline, or when the returned future is dropped because the client disconnected.
    /// After its first successful write it runs to its end, since some actions are two writes.
    pub async fn run_action<Action>(self, api: &Api, action: impl FnOnce(Api) -> Action) -> Result<String, Problem>
    where
        Action: Future<Output = anyhow::Result<String>> + Send + 'static,
    {
        let Ok(remaining) = Duration::try_from(self.deadline.duration_since(Timestamp::now())) else {
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the action arrived after its deadline; try again"));
        };
        let ((api, has_written), disconnected) = (api.track_writes(), CancellationToken::new());
        let _cancel_on_drop = disconnected.clone().drop_guard();
        let timeout = tokio::time::timeout(remaining.min(ACTION_TIMEOUT), disconnected.cancelled_owned());
        let mut action = Box::pin(action(api));
        let task = tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = timeout => {}
                result = &mut action => return Ok(result?),
            }
            if has_written.load(Ordering::Relaxed) {
                return Ok(action.await?);
            }
            let message = format!("the API server did not answer within {ACTION_TIMEOUT:?}; check that it is up");
            Err(Problem::new(StatusCode::GATEWAY_TIMEOUT, message))
        });
        task.await.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
    }
}
