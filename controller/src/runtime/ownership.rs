//! Which namespaces this process may write and must keep in memory, as an interface that Leases stand behind.

use std::time::Duration;

use async_trait::async_trait;
pub use serin_sharding::ShardSet;
use serin_sharding::Tenure;

/// The defaults are those of a controller that has no rival.
#[async_trait]
pub trait Ownership: Send + Sync {
    /// The [`Clock::uptime`](super::clock::Clock::uptime) since which `namespace` has been ours without a break, or
    /// `None` if it is not ours now. It is asked before each send.
    fn held_since(&self, namespace: &str) -> Option<Duration>;

    /// Whether Events may be sent. They tell of what we did, so they may follow a namespace that was handed over.
    fn is_in_good_standing(&self) -> bool {
        true
    }

    fn held(&self) -> ShardSet {
        ShardSet::WHOLE
    }

    /// The shards to keep in memory.
    fn wanted(&self) -> ShardSet {
        ShardSet::WHOLE
    }

    /// Hears which shards are wholly in memory.
    fn set_listed(&self, _listed: ShardSet) {}

    /// Resolves when what is held or wanted has changed since the future last resolved.
    async fn changed(&self) {
        std::future::pending().await
    }

    /// Begins a clean stop. Passes go on until it resolves.
    async fn hand_over(&self) {}

    /// Gives everything up, once no pass is running.
    async fn release(&self) {}
}

/// The only controller of its objects.
pub struct SoleOwner;

impl Ownership for SoleOwner {
    fn held_since(&self, _namespace: &str) -> Option<Duration> {
        Some(Duration::ZERO)
    }
}

#[async_trait]
impl Ownership for Tenure {
    fn held_since(&self, namespace: &str) -> Option<Duration> {
        self.held_since(namespace)
    }

    fn is_in_good_standing(&self) -> bool {
        self.is_in_good_standing()
    }

    fn held(&self) -> ShardSet {
        self.held()
    }

    fn wanted(&self) -> ShardSet {
        self.wanted()
    }

    fn set_listed(&self, listed: ShardSet) {
        self.set_listed(listed);
    }

    async fn changed(&self) {
        self.changed().await;
    }

    async fn hand_over(&self) {
        self.hand_over().await;
    }

    async fn release(&self) {
        self.release().await;
    }
}
