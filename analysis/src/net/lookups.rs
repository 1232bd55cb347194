//! Name lookups block a thread that cannot be cancelled, so one namespace's slow DNS server must not take them all.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use crate::budget::Slots;
use crate::guard::Reach;

/// Half of the controller's blocking threads.
static LOOKUPS: LazyLock<Arc<Slots>> = LazyLock::new(|| Slots::new(8));

/// [`Reach::resolve`], in the turn of `namespace`.
pub async fn resolve_name(reach: Reach, name: String, namespace: &str) -> io::Result<Vec<SocketAddr>> {
    run_lookup(namespace, async move { reach.resolve(&name).await }).await
}

pub(super) async fn run_lookup<T: Send + 'static>(
    namespace: &str,
    lookup: impl Future<Output = io::Result<T>> + Send + 'static,
) -> io::Result<T> {
    let slot = LOOKUPS.acquire(namespace).await;
    // The task keeps the slot for as long as the thread is blocked, even if the request is cancelled.
    let task = tokio::spawn(async move {
        let _slot = slot;
        lookup.await
    });
    task.await?
}
