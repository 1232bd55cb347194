//! The only code that sends requests. It chooses nothing: it carries out writes in order and stops at the first that fails.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;

use super::api::{Api, ApiError, Request, Verb};
use super::budget::{Budget, Priority};
use super::clock::Clock;
use super::dispatch::Dispatcher;
use super::events::{Event, Lane, Occurrence, Outbox};
use super::notices::Notices;
use super::object::{Kind, ObjectRef, RawObject};
use super::ownership::Ownership;
use super::readiness::Readiness;
use super::write::{Cause, Change, Refusal, Write};
use super::write_backoff::WriteBackoff;
use crate::index::{Index, Meta};
use crate::metrics::Metrics;
use crate::metrics::tally::{RequestClass, Tally};
use crate::notifications::Herald;
use crate::traffic::load_balancers::Verifier;
use crate::{Environment, Options};

/// A webhook may answer with any amount of text, and it is copied into status.
const MAX_ERROR_MESSAGE_BYTES: usize = 1024;
/// After transient failures for this long, a Rollout's plan is made again without the write, as if it were refused.
const TRANSIENT_FAILURE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Executor {
    pub api: Arc<dyn Api>,
    pub clock: Arc<dyn Clock>,
    pub ownership: Arc<dyn Ownership>,
    pub index: Index,
    pub dispatcher: Arc<Dispatcher>,
    pub budget: Budget,
    pub outbox: Outbox,
    pub metrics: Arc<Metrics>,
    pub notices: Notices,
    pub readiness: Readiness,
    pub verifier: Verifier,
    write_backoff: WriteBackoff,
    /// Requests that are not counted on a Rollout or run of the index.
    pub unattributed_requests: Mutex<BTreeMap<(Kind, RequestClass), i64>>,
    pub counts_per_object: bool,
    pub no_data_timeout: Duration,
}

#[derive(Debug)]
pub enum Failure {
    /// The object changed since it was observed. The index now has it, so planning again is enough.
    Outdated,
    /// The index lacks an object that exists, until a watch delivers it.
    Lagging,
    Refused(Refusal),
    /// Nothing more can be done now, and a write may have been applied without our knowing.
    Unavailable(ApiError),
    NotOwner,
}

impl Executor {
    /// Also returns the lanes for [`deliver`](super::events::deliver).
    pub fn new(environment: Environment, options: &Options) -> prometheus::Result<(Self, Vec<Lane>)> {
        let Environment { api, clock, ownership, .. } = environment;
        let metrics = Arc::new(Metrics::new()?);
        let dispatcher = Arc::new(Dispatcher::new(clock.clone(), metrics.clone()));
        let (outbox, lanes) = Outbox::new();
        let executor = Self {
            index: Index::new(options.scope.clone(), clock.clone(), dispatcher.clone()),
            budget: Budget::new(options.request_period, options.burst, clock.clone()),
            notices: Notices::default(),
            readiness: Readiness::default(),
            verifier: Verifier::default(),
            write_backoff: WriteBackoff::default(),
            unattributed_requests: Mutex::default(),
            counts_per_object: options.object_metrics,
            no_data_timeout: options.measurer.no_data_patience,
            api,
            clock,
            ownership,
            dispatcher,
            outbox,
            metrics,
        };
        Ok((executor, lanes))
    }

    /// As [`Ownership::held_since`], for a namespace of which the index lacks nothing.
    pub fn held_since(&self, namespace: &str) -> Option<Duration> {
        self.ownership.held_since(namespace).filter(|_| self.index.listed().covers(namespace))
    }

    /// Returns false if it was not counted: there is no such Rollout or run, or no series for each.
    pub fn tally(&self, key: &ObjectRef, count: impl FnOnce(&mut Tally)) -> bool {
        self.counts_per_object && self.index.tally(key, count)
    }

    /// Carries out `writes` on behalf of `subject`, whose Events they carry.
    pub async fn apply(&self, subject: &Meta, writes: Vec<Write>, priority: Priority) -> Result<(), Failure> {
        let mut written: Vec<(ObjectRef, RawObject)> = Vec::new();
        let mut herald = Herald::before(&self.index, subject, &writes);
        for mut write in writes {
            if let Some((_, earlier)) = written.iter().rfind(|(target, _)| *target == write.target) {
                write.change.follow(earlier);
            }
            if let Some(herald) = &mut herald
                && let Some(outbox_write) = herald.build_outbox_write(&write).await
                && let Ok(Some(reply)) = self.write(subject, &outbox_write, priority).await
            {
                write.change.follow(&reply);
            }
            let reply = self.write_with_backoff(subject, &write, priority).await?;
            if let Some(herald) = &mut herald {
                herald.record_write(&write, reply.as_ref());
            }
            if let Some(reply) = reply {
                written.push((write.target, reply));
            }
            for event in write.events {
                self.publish(subject, event);
            }
        }
        Ok(())
    }

    async fn write_with_backoff(
        &self,
        subject: &Meta,
        write: &Write,
        priority: Priority,
    ) -> Result<Option<RawObject>, Failure> {
        let (backoff, began) = (&self.write_backoff, self.clock.uptime());
        if let Some(reason) = backoff.explain_delay(write, began) {
            return Err(refuse(write, Cause::Denied(reason)));
        }
        // The cache has no `managedFields`, and our write may remove the other client's entry.
        if backoff.is_contested(write)
            && let Ok(Some(object)) = self.fetch(&write.target, priority).await
        {
            backoff.record_other_manager(write, &object);
        }
        let outcome = self.write(subject, write, priority).await;
        // One object that cannot be written must not keep an abort from its other writes.
        let is_skippable = subject.key.kind == Kind::Rollout && write.target != subject.key;
        match &outcome {
            Ok(_) => backoff.record_success(write, self.clock.uptime()),
            Err(Failure::Unavailable(error)) if is_skippable && !matches!(error.code(), Some(401 | 429)) => {
                if backoff.record_failure(write, began, self.clock.uptime()) >= TRANSIENT_FAILURE_TIMEOUT {
                    return Err(refuse(write, Cause::Denied(truncate_message(error))));
                }
            }
            Err(_) => {}
        }
        outcome
    }

    async fn write(&self, subject: &Meta, write: &Write, priority: Priority) -> Result<Option<RawObject>, Failure> {
        if let Change::Pods { owner, hash, metadata } = &write.change {
            return self.update_pods(write, (owner, hash, metadata), priority).await.map(|()| None);
        }
        if let Change::Evict { .. } | Change::TryEviction { .. } = write.change {
            return self.evict(subject, write, priority).await.map(|()| None);
        }
        let cached_uid = self.index.uid_of(&write.target);
        let (term, mut request) = (self.held_since(subject.key.namespace()), write.change.request());
        if let (Change::Replace { .. }, Request::MergePatch(patch)) = (&write.change, &request) {
            // The index lacks some of the object. The patch carries the guard.
            let live = self.fetch(&write.target, priority).await?.and_then(|body| serde_json::from_str(&body).ok());
            let Some(mut object) = live else {
                self.read(&write.target, priority).await?;
                return Err(Failure::Outdated);
            };
            json_patch::merge(&mut object, patch);
            request = Request::Replace(object);
        }
        if self.held_since(subject.key.namespace()) != term {
            return Err(Failure::NotOwner);
        }
        let began = self.index.begin_request(write.target.kind);
        let body = match self.send(&subject.key, &write.target, request, priority).await {
            Ok(body) => body,
            Err(Failure::Unavailable(error)) => return Err(self.diagnose(write, error, priority).await),
            Err(failure) => return Err(failure),
        };
        if let Change::Delete { .. } = write.change {
            self.index.record_deletion(&write.target, cached_uid);
            return Ok(None);
        }
        self.take_in(&write.target, &body, began).map(Some)
    }

    /// Status codes do not tell a failed guard from a denial (both can be 422), nor whether a write that ended in a
    /// 500 was applied. The live object does.
    async fn diagnose(&self, write: &Write, error: ApiError, priority: Priority) -> Failure {
        if matches!(error.code(), Some(401 | 429)) {
            return Failure::Unavailable(error);
        }
        let denied = || {
            let message = truncate_message(&error);
            // Admission policies answer 422 too, but only the server's own validation begins with the kind.
            let is_invalid = error.code() == Some(422) && message.starts_with(write.target.kind.name());
            refuse(write, if is_invalid { Cause::Invalid(message) } else { Cause::Denied(message) })
        };
        if matches!(error.code(), Some(400 | 403 | 413)) {
            return denied();
        }
        match self.read(&write.target, priority).await {
            Err(failure) => failure,
            Ok(Some(_)) if matches!(write.change, Change::Create(_)) => refuse(write, Cause::NameTaken),
            Ok(live) if !write.change.expects(live.as_ref()) || error.code() == Some(409) => Failure::Outdated,
            // The object exists, so a 404 was false.
            Ok(live) if error.is_transient() || (error.code() == Some(404) && live.is_some()) => {
                Failure::Unavailable(error)
            }
            Ok(_) => denied(),
        }
    }

    /// It is the Lease of `subject` that counts: a route may be in another namespace.
    pub(super) async fn send(
        &self,
        subject: &ObjectRef,
        target: &ObjectRef,
        request: Request,
        priority: Priority,
    ) -> Result<String, Failure> {
        let (asked, term) = (self.clock.uptime(), self.ownership.held_since(subject.namespace()));
        self.budget.acquire(subject.namespace(), priority).await;
        if priority != Priority::Spare {
            self.metrics.count_budget_wait(self.clock.uptime().saturating_sub(asked));
        }
        let verb = request.verb();
        let mut sending = self.api.send(target, request);
        // The waits for budget and for a connection can each outlast a Lease, so it is asked at every step.
        let reply = std::future::poll_fn(|context| match verb == Verb::Get || self.may_write(subject, term) {
            true => sending.as_mut().poll(context).map(Ok),
            false => Poll::Ready(Err(Failure::NotOwner)),
        })
        .await?;
        self.count_request(target, RequestClass::of(verb, reply.as_ref().err()));
        match &reply {
            Ok(_) => self.notices.succeeded(target.kind),
            Err(error) => self.notices.failed(target.kind, verb.in_rbac(), error),
        }
        reply.map_err(Failure::Unavailable)
    }

    /// A plan dies with the term that it was made in: a successor may have come and gone since.
    fn may_write(&self, target: &ObjectRef, term: Option<Duration>) -> bool {
        match target.kind {
            Kind::Event => self.ownership.is_in_good_standing(),
            _ => term.is_some() && self.ownership.held_since(target.namespace()) == term,
        }
    }

    fn count_request(&self, target: &ObjectRef, class: RequestClass) {
        // A create or delete would be counted on an object that the index does not hold at that moment.
        if !matches!(class.verb, Verb::Get | Verb::Patch) || !self.tally(target, |tally| tally.count_request(class)) {
            *self.unattributed_requests.lock().entry((target.kind, class)).or_default() += 1;
        }
    }

    pub(crate) fn publish(&self, subject: &Meta, event: Event) {
        let key = &subject.key;
        if key.kind == Kind::Rollout {
            self.tally(key, |tally| tally.count_event(event.warning, &event.reason));
        }
        tracing::info!(
            kind = key.kind.name(),
            namespace = key.namespace(),
            name = key.name(),
            event_reason = event.reason,
            "{}",
            event.message.replace(char::is_control, " ")
        );
        self.post(key.clone(), subject.uid.to_string(), event);
    }

    /// Without a line in the log.
    pub(crate) fn post(&self, subject: ObjectRef, uid: String, event: Event) {
        if !self.outbox.post(Occurrence { subject, uid, event, time: self.clock.now() }) {
            self.metrics.count_dropped_event();
        }
    }
}

fn refuse(write: &Write, cause: Cause) -> Failure {
    Failure::Refused(Refusal { target: write.target.clone(), purpose: write.purpose, cause })
}

pub(super) fn truncate_message(error: &ApiError) -> String {
    let mut message = error.to_string();
    message.truncate(message.floor_char_boundary(MAX_ERROR_MESSAGE_BYTES));
    message
}
