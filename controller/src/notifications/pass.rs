//! Plans for one item of an inbox, and carries the plan out.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use serin_crds::names::ANNOTATION_NOTIFIED;
use serin_notifications::Sent;

use super::inbox::{Cause, DELETED, Item};
use super::plan::{NeedsRuns, Observed, Plan, plan};
use super::record::{Record, in_one_line};
use super::subject::{self, Rollout};
use super::{MISCONFIGURED, Notifier, ledger};
use crate::metrics::notifications::Loss;
use crate::runtime::backoff::doubling_delay;
use crate::runtime::budget::Priority;
use crate::runtime::events::Event;
use crate::runtime::executor::Failure;

const MOST_REQUEST_ATTEMPTS: u32 = 8;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(30);

impl Notifier {
    pub(super) async fn handle(self: &Arc<Self>, item: Item) {
        let (rollout, is_state) = (item.rollout.clone(), item.cause.event().is_none());
        let (key, is_review) = (&rollout.meta.key, matches!(item.cause, Cause::Review));
        let is_current = || self.executor.index.uid_of(key).is_some_and(|uid| uid == rollout.meta.uid);
        let is_due = match item.cause.event() {
            None => self.executor.held_since(key.namespace()).is_some() && is_current(),
            // It may only have gone to another instance.
            Some(event) if event.reason == DELETED => self.is_deleted(&rollout).await,
            Some(_) => true,
        };
        let outcome = item.cause.outcome().cloned();
        // An outbox entry has to be removed even if its subscriptions are gone.
        if !is_due || (outcome.is_none() && !self.may_subscribe(&rollout)) {
            return;
        }
        let record = self.records.of(key);
        let Some(plan) = self.plan(item, &record).await else { return };
        let Plan { drafts, firing, ended, complaints, reads_the_clock } = plan;
        if is_state {
            let state = &mut *record.state.lock();
            state.given_up.retain(|key| firing.contains(key));
            state.reads_the_clock = reads_the_clock;
        }
        // A review is of every Rollout at once, so its Warnings would be a flood.
        if !is_review && !complaints.is_empty() && is_current() {
            let all = self.settings.troubles().into_iter().chain(complaints);
            let news: Vec<_> = all.filter(|complaint| record.is_news(complaint)).collect();
            if !news.is_empty() {
                self.executor.publish(&rollout.meta, Event::warning(MISCONFIGURED, in_one_line(&news)));
            }
        }
        if let Some(outcome) = outcome {
            return self.dispatch_outcome(&rollout.meta, &record, outcome, drafts).await;
        }
        for draft in drafts {
            self.dispatch(&rollout.meta, &record, draft);
        }
        if !ended.is_empty() {
            self.with_retries(|| ledger::erase(self, &rollout.meta, &record, &ended)).await;
        }
    }

    async fn plan(&self, item: Item, record: &Record) -> Option<Plan> {
        let (executor, rollout) = (&*self.executor, item.rollout.clone());
        let key = &rollout.meta.key;
        // A key leaves the queue only after it has reached the index, so in this order none is missed.
        let mut handled = {
            let state = record.state.lock();
            &state.queued | &state.given_up
        };
        let latest = executor.index.rollout(key);
        handled.extend(Sent::read(latest.as_ref().and_then(|it| it.annotations.get(ANNOTATION_NOTIFIED))).into_keys());
        let (desired, sources) = (subject::completed(executor, &rollout), self.settings.serving(key.namespace()));
        let now = executor.clock.now();
        let judged = if item.cause.event().is_none() { record.to_judge(&rollout, now) } else { (rollout.clone(), now) };
        let observed = Observed { item, judged, desired, sources, handled, runs: None, now };
        let mut observed = match self.compute(key.namespace(), move || (plan(&observed), observed)).await? {
            (Ok(plan), _) => return Some(plan),
            (Err(NeedsRuns), observed) => observed,
        };
        observed.runs = self.with_retries(|| subject::read_runs(executor, &rollout)).await;
        let planned = self.compute(key.namespace(), move || plan(&observed)).await?;
        planned.inspect_err(|_| executor.metrics.notifications.count_loss(Loss::Failed)).ok()
    }

    async fn is_deleted(&self, rollout: &Rollout) -> bool {
        let live = self.with_retries(|| self.executor.fetch(&rollout.meta.key, Priority::Spare)).await;
        let is_another = |body: String| {
            let metadata = &serde_json::from_str::<Value>(&body).unwrap_or_default()["metadata"];
            metadata["uid"] != *rollout.meta.uid || !metadata["deletionTimestamp"].is_null()
        };
        live.is_some_and(|body| body.is_none_or(is_another))
    }

    /// Absent once the API server has refused, or has failed for long.
    pub(super) async fn with_retries<T, F>(&self, request: impl Fn() -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        for failures in 1..=MOST_REQUEST_ATTEMPTS {
            match request().await {
                Ok(answer) => return Some(answer),
                Err(Failure::NotOwner | Failure::Refused(_)) => break,
                Err(_) => {
                    let wait = self.executor.clock.sleep(doubling_delay(FIRST_RETRY, LAST_RETRY, failures));
                    self.stopping.run_until_cancelled(wait).await?;
                }
            }
        }
        None
    }
}
