//! Wraps a watch with backoff, and reports it as failing once it has been down for a while.

use std::time::Duration;

use futures::StreamExt;
use futures::future::{BoxFuture, OptionFuture};
use futures::stream::BoxStream;

use super::api::{ApiError, WatchEvent};
use super::backoff::{FIRST_WATCH_RETRY, doubling_delay};
use super::executor::Executor;
use super::notices::{self, WATCH};
use super::object::Kind;
use crate::index::Watch;

const MAX_RETRY_DELAY: Duration = Duration::from_secs(10);
/// Shorter interruptions are routine: an expired resourceVersion, or an API server that is being replaced.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
/// For a CRD or role that was applied together with the first object that needs it.
const TOLERATED_INITIAL_FAILURES: u32 = 3;

pub struct WatchMonitor<'a> {
    executor: &'a Executor,
    kind: Kind,
    stream: BoxStream<'static, Result<WatchEvent, ApiError>>,
    backoff: Option<BoxFuture<'static, ()>>,
    /// Since the watch was last established.
    pub failure_count: u32,
    last_error: Option<ApiError>,
    pub has_listed: bool,
    health: Health,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Established,
    /// It is reported as failing at the uptime `deadline`.
    Interrupted {
        deadline: Duration,
    },
    Failing,
}

impl<'a> WatchMonitor<'a> {
    pub fn new(executor: &'a Executor, kind: Kind, stream: BoxStream<'static, Result<WatchEvent, ApiError>>) -> Self {
        let health = Health::Interrupted { deadline: executor.clock.uptime() + GRACE_PERIOD };
        Self { executor, kind, stream, backoff: None, failure_count: 0, last_error: None, has_listed: false, health }
    }

    pub fn is_failing(&self) -> bool {
        self.health == Health::Failing
    }

    /// Cancel-safe.
    pub async fn next_event(&mut self) -> Option<Result<WatchEvent, ApiError>> {
        loop {
            let Self { executor: Executor { clock, .. }, stream, backoff, health, .. } = self;
            let next_event = async {
                OptionFuture::from(backoff.as_mut()).await;
                *backoff = None;
                stream.next().await
            };
            let grace_period = async {
                let Health::Interrupted { deadline } = *health else { return std::future::pending().await };
                clock.sleep(deadline.saturating_sub(clock.uptime())).await;
            };
            tokio::select! {
                biased;
                event = next_event => {
                    match event.as_ref()? {
                        Ok(event) => self.record_event(event),
                        Err(error) => self.record_error(error),
                    }
                    return event;
                }
                () = grace_period => self.report_failure(),
            }
        }
    }

    fn record_event(&mut self, event: &WatchEvent) {
        match event {
            WatchEvent::Established => {
                if self.is_failing() {
                    self.executor.index.set_watch_failure(self.kind, None);
                }
                self.executor.notices.watch_established(self.kind);
                (self.health, self.failure_count, self.last_error) = (Health::Established, 0, None);
            }
            WatchEvent::ListStarted if self.health == Health::Established => self.start_grace_period(),
            // A long list is healthy while it progresses, unless it keeps starting again.
            WatchEvent::Listed(_) if !self.is_failing() && self.failure_count <= 1 => self.start_grace_period(),
            WatchEvent::ListEnded { .. } => self.has_listed = true,
            _ => {}
        }
    }

    fn record_error(&mut self, error: &ApiError) {
        tracing::debug!(kind = %self.kind, %error, "The watch failed");
        (self.failure_count, self.last_error) = (self.failure_count.saturating_add(1), Some(error.clone()));
        let delay = doubling_delay(FIRST_WATCH_RETRY, MAX_RETRY_DELAY, self.failure_count);
        self.backoff = Some(self.executor.clock.sleep(delay));
        let is_never_served =
            self.is_unserved_optional_kind() && !self.has_listed && self.failure_count > TOLERATED_INITIAL_FAILURES;
        if self.is_failing() || is_never_served {
            self.report_failure();
        } else if self.health == Health::Established {
            self.start_grace_period();
        }
    }

    fn start_grace_period(&mut self) {
        self.health = Health::Interrupted { deadline: self.executor.clock.uptime() + GRACE_PERIOD };
    }

    fn is_unserved_optional_kind(&self) -> bool {
        self.kind.is_optional() && self.last_error.as_ref().is_some_and(|error| matches!(error.code(), Some(403 | 404)))
    }

    fn report_failure(&mut self) {
        self.health = Health::Failing;
        let Executor { index, notices, readiness, .. } = self.executor;
        let cause = match &self.last_error {
            Some(error) => notices::explain(self.kind, WATCH, error),
            None => format!("The API server has not answered for {} s", GRACE_PERIOD.as_secs()),
        };
        // A start that fails for want of a CRD or permission prints its own reason.
        if readiness.is_running() || self.last_error.as_ref().is_none_or(ApiError::is_transient) {
            notices.watch_failed(self.kind, self.last_error.as_ref(), &cause);
        }
        // Any tenant can name a router that is not installed, so that must not make the controller unready.
        if self.is_unserved_optional_kind() {
            index.set_watch_failure(self.kind, None);
            index.set_watch(self.kind, Watch::Failing(cause.into()));
        } else {
            let message = format!("The watch of {} is failing: {cause}", self.kind.plural());
            index.set_watch_failure(self.kind, Some(message.into()));
        }
    }
}

impl Drop for WatchMonitor<'_> {
    fn drop(&mut self) {
        if self.is_failing() {
            self.executor.index.set_watch_failure(self.kind, None);
        }
    }
}
