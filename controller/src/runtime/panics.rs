//! Turns a panic in a task's work into an error result of that work.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

/// The error is fit for status: the panic's own message, which could quote a secret, goes only to the panic hook.
pub async fn catch_panic<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.map_err(|_| "internal error: the task panicked; see the controller's log, and report it".into())
}
