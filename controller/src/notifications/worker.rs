//! Panic recovery for the tasks that process lanes and inboxes.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

/// Returns `None` if `future` panicked.
pub async fn catch_panic<T>(future: impl Future<Output = T>) -> Option<T> {
    let output = AssertUnwindSafe(future).catch_unwind().await;
    output.inspect_err(|_| tracing::error!("A notification task panicked, which is a bug in Serin")).ok()
}

/// Calls `process` for each item until `pop` returns `None`. A queue gets a new task only after that, so a panic
/// must not end the loop.
pub async fn drain_queue<T, F: Future<Output = ()>>(mut pop: impl FnMut() -> Option<T>, process: impl Fn(T) -> F) {
    while let Some(item) = pop() {
        catch_panic(process(item)).await;
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[tokio::test]
    async fn a_panic_skips_only_its_own_item() {
        let (mut queue, processed) = (1..=3, &Mutex::new(Vec::new()));
        let process = |item| async move {
            tokio::task::yield_now().await;
            assert_ne!(item, 2, "injected panic");
            processed.lock().push(item);
        };
        drain_queue(|| queue.next(), process).await;
        assert_eq!(*processed.lock(), [1, 3]);
    }
}
