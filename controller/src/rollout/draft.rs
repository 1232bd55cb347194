//! The plan as it is being put together.

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use serin_crds::{PauseCondition, RolloutDurationStatus, RolloutStatus};

use super::abort;
use super::plan::Plan;
use super::view::{View, is_paused_for};
use super::waiting::Waiting;
use super::{pod_health, timestamps};
use crate::index::Sighting;
use crate::runtime::clock::seconds_after;
use crate::runtime::events::Event;
use crate::runtime::merge_patch;
use crate::runtime::object::ObjectRef;
use crate::runtime::write::{Purpose, Write};
use crate::traffic::load_balancers::Question;

pub struct Draft<'a> {
    view: &'a View<'a>,
    writes: Vec<Write>,
    annotations: Map<String, Value>,
    wake_at: Option<Timestamp>,
    pub status: RolloutStatus,
    /// Published once the status is stored.
    pub events: Vec<Event>,
    /// The first thing that this pass wanted to do and could not.
    pub obstacle: Option<String>,
    pub news: News,
    pub waiting: Waiting,
    pub pod_health: pod_health::Verdict,
    pub question: Option<Question>,
    pub sighting: Option<Sighting>,
    /// This plan must not be carried out from a view that may lag.
    pub needs_live_view: bool,
    pub needs_pods: bool,
    pub unwatched_routes: Vec<ObjectRef>,
    pub attempts: Vec<RolloutDurationStatus>,
}

/// What happened in this pass that conditions tell of, and that status alone does not show.
#[derive(Default)]
pub struct News {
    pub created_replica_set: Option<String>,
    pub revision: i64,
    pub is_reset: bool,
    pub abort_cause: Option<String>,
    pub resized_for_replicas: bool,
    pub services_lag: bool,
    pub metadata_lags: bool,
    /// The pods are there, and it is traffic that is awaited.
    pub traffic_wait: Option<Waiting>,
    /// An old version's delay has ended.
    pub has_drained: bool,
    /// What the update awaits from its background analysis.
    pub background_wait: Option<String>,
    /// The parts of an abort that cannot be carried out.
    pub unfinished: Vec<(abort::Reason, String)>,
}

impl<'a> Draft<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let mut status = view.stored.clone();
        timestamps::clamp_to_now(&mut status, view.time());
        Self {
            view,
            writes: Vec::new(),
            annotations: Map::new(),
            wake_at: None,
            status,
            events: Vec::new(),
            obstacle: None,
            news: News { revision: view.new.map_or(0, |new| new.revision), ..News::default() },
            waiting: Waiting::NextPass,
            pod_health: pod_health::Verdict::default(),
            question: None,
            sighting: view.observed.family.sighting.filter(|_| view.drives_routers()),
            needs_live_view: false,
            needs_pods: false,
            unwatched_routes: Vec::new(),
            attempts: Vec::new(),
        }
    }

    /// Adds a write. Returns false, and notes the obstacle, if it has already been refused in this pass.
    pub fn write(&mut self, write: Write) -> bool {
        let refusal = self.view.refusal(&write.target, write.purpose);
        match refusal {
            Some(refusal) => self.obstruct(refusal.to_string()),
            None => self.writes.push(write),
        }
        refusal.is_none()
    }

    pub fn has_write(&self, purpose: Purpose) -> bool {
        self.writes.iter().any(|write| write.purpose == purpose)
    }

    pub fn has_write_to(&self, target: &ObjectRef) -> bool {
        self.writes.iter().any(|write| write.target == *target)
    }

    pub fn obstruct(&mut self, obstacle: String) {
        self.obstacle.get_or_insert(obstacle);
    }

    /// Has an effect only while the update is aborted.
    pub fn report_unfinished(&mut self, reason: abort::Reason, message: String) {
        self.news.unfinished.push((reason, message));
    }

    pub fn has_annotations(&self) -> bool {
        !self.annotations.is_empty()
    }

    /// Sets or removes an annotation of the Rollout.
    pub fn annotate(&mut self, key: &str, value: Option<String>) {
        if self.view.rollout.annotations.get(key) != value.as_deref() {
            self.annotations.insert(key.to_owned(), value.into());
        }
    }

    /// Turns the annotations into a write. It comes last but for status, and its refusal must be known by then.
    pub fn store_annotations(&mut self) {
        if !self.annotations.is_empty() {
            let patch = json!({"metadata": {"annotations": std::mem::take(&mut self.annotations)}});
            self.write(Write::merge(&self.view.rollout.meta, Purpose::Annotate, patch));
        }
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }

    pub fn pause(&mut self, reason: &str) {
        if !is_paused_for(&self.status, reason) {
            self.status.pause_conditions.push(PauseCondition { reason: reason.into(), start_time: self.view.time() });
        }
        self.status.controller_pause = true;
    }

    /// Waits for these seconds, or else for a user. Harmless to repeat: the pause keeps its first start time.
    pub fn pause_for(&mut self, reason: &str, seconds: Option<i64>) {
        self.pause(reason);
        let started = self.status.pause_conditions.iter().find(|pause| pause.reason == reason);
        let end = started.zip(seconds).map(|(pause, seconds)| seconds_after(pause.start_time.0, seconds));
        self.waiting = end.map_or(Waiting::Promotion, Waiting::PauseUntil);
        if let Some(end) = end.filter(|end| *end > self.view.now) {
            self.wake_at(end);
        }
    }

    pub fn end_pause(&mut self, reason: &str) {
        self.status.pause_conditions.retain(|pause| pause.reason != reason);
        self.status.controller_pause = !self.status.pause_conditions.is_empty();
    }

    pub fn clear_pause(&mut self) {
        self.status.pause_conditions.clear();
        self.status.controller_pause = false;
    }

    /// Runs and Experiments that status stops naming are terminated by a later pass. Blue-green's verdicts stay on show.
    pub fn drop_runs(&mut self) {
        let RolloutStatus { canary, blue_green, .. } = &mut self.status;
        canary.current_step_analysis_run_status = None;
        canary.current_background_analysis_run_status = None;
        canary.current_experiment.clear();
        for record in
            [&mut blue_green.pre_promotion_analysis_run_status, &mut blue_green.post_promotion_analysis_run_status]
        {
            record.take_if(|record| !record.status.is_final());
        }
    }

    /// For a new attempt, which has to pass every gate again.
    pub fn forget_verdicts(&mut self) {
        self.drop_runs();
        let blue_green = &mut self.status.blue_green;
        (blue_green.pre_promotion_analysis_run_status, blue_green.post_promotion_analysis_run_status) = (None, None);
        blue_green.scale_up_preview_check_point = false;
    }

    pub fn finish(mut self) -> Plan {
        let View { rollout, stored, .. } = self.view;
        if self.status != **stored {
            let mut status = merge_patch::between(*stored, &self.status);
            // Argo writes both even when they are empty, and scripts index into them.
            for strategy in ["canary", "blueGreen"] {
                if stored.observed_generation.is_empty() && status[strategy].is_null() {
                    status[strategy] = json!({});
                }
            }
            self.writes.push(Write::status(&rollout.meta, status).with_events(self.events));
        }
        Plan {
            writes: self.writes,
            status: self.status,
            wake_at: self.wake_at,
            waiting: self.waiting,
            question: self.question,
            sighting: self.sighting,
            attempts: self.attempts,
            unwatched_routes: self.unwatched_routes,
        }
    }
}
