//! A scaler's status as it is being put together, with the Events that its changes call for.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serin_crds::keda::{ScalerCondition, ScalerStatus, TriggerActivity, TriggerSpec};
use serin_crds::names::{STATUS_FALSE, STATUS_TRUE, STATUS_UNKNOWN};
use serin_crds::{Event, Time};
use serin_scaling::Activity;

use super::poll::Polled;
use crate::conditions::{self, Condition};
use crate::index::Meta;
use crate::runtime::executor::Executor;
use crate::runtime::merge_patch;
use crate::runtime::write::{Purpose, Write};

pub const READY: &str = "Ready";
pub const ACTIVE: &str = "Active";
pub const FALLBACK: &str = "Fallback";
pub const PAUSED: &str = "Paused";
/// Ours, not KEDA's: the count, what was asked for, and the rule that stands between them.
pub const SCALING: &str = "Scaling";
/// Ours too.
pub const DRAINING: &str = "Draining";

pub struct Report<'a> {
    meta: &'a Meta,
    stored: &'a ScalerStatus,
    pub status: ScalerStatus,
    pub events: Vec<Event>,
}

impl<'a> Report<'a> {
    pub fn new(meta: &'a Meta, stored: &'a ScalerStatus) -> Self {
        Self { meta, stored, status: stored.clone(), events: Vec::new() }
    }

    /// A reason such as `ScaledObjectReady` or `ScaledJobReady`.
    fn reason(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.meta.key.kind)
    }

    /// Returns whether its status or reason is news.
    pub fn set(&mut self, kind: &str, status: &str, reason: &str, message: &str) -> bool {
        let condition = Condition { kind, status, reason, message };
        // KEDA's conditions have no times.
        condition.renew(&mut self.status, Time::default());
        condition.is_news(self.stored)
    }

    pub fn remove(&mut self, kind: &str) {
        conditions::remove(&mut self.status, kind);
    }

    pub fn held(&self, kind: &str) -> bool {
        conditions::holds(self.stored, kind)
    }

    /// `suffix` is `CheckFailed` or `UpdateFailed`.
    pub fn fail(&mut self, suffix: &str, message: &str) {
        let reason = self.reason(suffix);
        if self.set(READY, STATUS_FALSE, &reason, message) {
            self.events.push(Event::warning(reason, message));
        }
    }

    pub fn ready(&mut self) {
        let (reason, message) =
            (self.reason("Ready"), format!("{} is defined correctly and is ready for scaling", self.meta.key.kind));
        if self.set(READY, STATUS_TRUE, &reason, &message) {
            self.events.push(Event::normal(reason, message));
        }
    }

    /// `is_blind` when nothing else is left to go by.
    pub fn trigger_errors(&mut self, errors: &str, is_blind: bool) {
        let (status, reason) =
            if is_blind { (STATUS_FALSE, "TriggerError") } else { (STATUS_UNKNOWN, "PartialTriggerError") };
        if self.set(READY, status, reason, errors) {
            self.events.push(Event::warning("KEDAScalerFailed", errors));
        }
    }

    pub fn paused(&mut self, why: Option<&str>) {
        let (status, reason) = if why.is_some() { (STATUS_TRUE, "Paused") } else { (STATUS_FALSE, "Unpaused") };
        let (reason, message) = (self.reason(reason), why.unwrap_or("No annotation holds it"));
        self.set(PAUSED, status, &reason, message);
        if why.is_some() != self.held(PAUSED) {
            self.events.push(Event::normal(reason, message));
        }
    }

    /// The time is stored when activity begins and ends, and not in between: `Active` then stands for now.
    pub fn activity(&mut self, activity: Activity, last_active: Option<Timestamp>) {
        let (status, reason, message) = match activity {
            Activity::Active => (STATUS_TRUE, "ScalerActive", "A trigger shows work"),
            Activity::CoolingDown => {
                (STATUS_FALSE, "ScalerCooldown", "No trigger shows work, and the cooldown has yet to end")
            }
            Activity::Inactive => (STATUS_FALSE, "ScalerNotActive", "No trigger shows work"),
            Activity::Unknown => (STATUS_UNKNOWN, "UnknownState", "No trigger shows work, but one has failed"),
        };
        self.set(ACTIVE, status, reason, message);
        if (activity == Activity::Active) != self.held(ACTIVE) || self.stored.last_active_time.is_none() {
            self.status.last_active_time = last_active.map(Time::new).or(self.stored.last_active_time);
        }
    }

    pub fn describe_triggers(&mut self, specs: &[TriggerSpec]) {
        let joined = |names: BTreeSet<&str>| Vec::from_iter(names).join(",");
        self.status.triggers_types = joined(specs.iter().map(|spec| spec.type_.as_str()).collect());
        let authentications = specs.iter().filter_map(|spec| Some(spec.authentication_ref.as_ref()?.name.as_str()));
        self.status.authentications_types = joined(authentications.collect());
    }

    /// Returns each metric's name with its trigger's position, and the errors in one sentence.
    pub fn readings(&mut self, specs: &[TriggerSpec], polled: &Polled) -> (Vec<(String, usize)>, Option<String>) {
        let (mut metrics, mut errors) = (Vec::new(), Vec::new());
        self.status.triggers_activity.clear();
        for (at, ((spec, trigger), reading)) in
            specs.iter().zip(&*polled.triggers).zip(&polled.round.readings).enumerate()
        {
            let prefix = format!("s{at}-");
            let mut names: Vec<_> = match reading {
                Ok(reading) => reading.metrics().iter().map(|metric| format!("{prefix}{}", metric.name)).collect(),
                // An external scaler that does not answer cannot name its metrics either.
                Err(_) => {
                    self.stored.external_metric_names.iter().filter(|it| it.starts_with(&prefix)).cloned().collect()
                }
            };
            if reading.is_err() && (names.is_empty() || !spec.type_.starts_with("external")) {
                names = vec![format!("{prefix}{}", trigger.metric)];
            }
            errors.extend(reading.as_ref().err().map(|error| format!("spec.triggers[{at}] ({}): {error}", spec.type_)));
            for name in names.into_iter().filter(|_| !spec.is_resource()) {
                let is_active = reading.as_ref().is_ok_and(|reading| reading.is_active());
                self.status.triggers_activity.insert(name.clone(), TriggerActivity { is_active });
                metrics.push((name, at));
            }
        }
        let formula = polled.round.formula.as_ref().and_then(|value| value.as_ref().err());
        errors.extend(formula.map(|error| format!("spec.advanced.scalingModifiers.formula: {error}")));
        self.status.external_metric_names = metrics.iter().map(|(name, _)| name.clone()).collect();
        (metrics, (!errors.is_empty()).then(|| errors.join("; ")))
    }

    /// Unless `tells_details`, what may differ at every poll is not worth a write by itself.
    pub fn finish(self, tells_details: bool) -> Option<Write> {
        let Self { meta, stored, status, events } = self;
        if status == *stored || (!tells_details && essence(&status) == essence(stored)) {
            return None;
        }
        Some(Write::status(meta, merge_patch::between(stored, &status)).with_events(events))
    }
}

fn essence(status: &ScalerStatus) -> ScalerStatus {
    let mut essence = status.clone();
    conditions::remove(&mut essence, SCALING);
    let varies = |it: &&mut ScalerCondition| it.type_ == READY && !it.reason.ends_with("CheckFailed");
    essence.conditions.iter_mut().filter(varies).for_each(|condition| condition.message.clear());
    essence
}

/// Paces the writes that only bring details up to date.
#[derive(Default)]
pub struct Pacing {
    told_at: Option<Duration>,
}

impl Pacing {
    const INTERVAL: Duration = Duration::from_secs(60);
    /// With more keys than this in the queue, the API budget has better uses.
    const QUIET_BACKLOG: usize = 16;

    pub fn is_due(&self, executor: &Executor) -> bool {
        let is_old = |told_at| executor.clock.uptime().saturating_sub(told_at) >= Self::INTERVAL;
        self.told_at.is_none_or(is_old) && executor.dispatcher.backlog() <= Self::QUIET_BACKLOG
    }

    pub fn note(&mut self, writes: &[Write], executor: &Executor) {
        if writes.iter().any(|write| write.purpose == Purpose::Report) {
            self.told_at = Some(executor.clock.uptime());
        }
    }
}
