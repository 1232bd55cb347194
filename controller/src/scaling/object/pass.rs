//! A ScaledObject's pass: finds its workload, judges a poll that has ended, writes, and starts the next poll.

use serin_crds::keda::Resource;
use serin_crds::{Event, FieldError};
use serin_scaling::{Facts, Scaler, Verdict};

use super::plan::{Observed, count, plan};
use super::standing::{Sound, Standing};
use crate::conditions::holds;
use crate::index::{ScaledFamily, ScaledObject, Target};
use crate::metrics::cpu::Activity;
use crate::runtime::clock::seconds_after;
use crate::runtime::executor::Failure;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::queue::Finished;
use crate::runtime::write::{Purpose, Refusal};
use crate::scaling::poll::{Poller, Subject};
use crate::scaling::report::{ACTIVE, Pacing};
use crate::scaling::{Context, target};

/// No watch tells when a workload of another kind appears or changes.
const LOOK_AGAIN_SECONDS: i64 = 30;

#[derive(Default)]
pub struct Memory {
    uid: Box<str>,
    scaler: Scaler,
    poller: Option<Poller>,
    /// Of the last poll. Once it has been carried out, its `from` is its `to`.
    verdict: Option<Verdict>,
    /// Of a workload that is not watched, as of this generation.
    resource: Option<(i64, Resource)>,
    refusal: Option<String>,
    pacing: Pacing,
    has_said_it_is_kedas: bool,
}

pub struct ObjectPass<'a> {
    context: &'a Context,
    slot: &'a mut Option<Box<Memory>>,
    has_resized: bool,
}

impl<'a> ObjectPass<'a> {
    pub fn new(context: &'a Context, slot: &'a mut Option<Box<Memory>>) -> Self {
        Self { context, slot, has_resized: false }
    }
}

impl Pass for ObjectPass<'_> {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let (Turn { executor, key, priority, .. }, context, slot) = (turn, self.context, &mut *self.slot);
        let (Some(family), Some(scope)) = (executor.index.scaled_family(key), &executor.index.scope().scaling) else {
            *slot = None;
            return Ok(Round::SETTLED);
        };
        slot.take_if(|memory| memory.uid != family.scaler.meta.uid);
        let memory = slot.get_or_insert_with(|| Box::new(Memory::new(context, &family.scaler)));
        let found = match Standing::of(&family, scope) {
            Standing::Sound(sound) => memory.find(context, &family, &sound).await.map(|target| (sound, target)),
            Standing::Refused(problem) => Err(problem),
            Standing::LeftToKeda(reason) => {
                memory.poller = None;
                if !std::mem::replace(&mut memory.has_said_it_is_kedas, true) {
                    executor.publish(&family.scaler.meta, Event::normal("ScaledObjectLeftToKEDA", reason));
                }
                return Ok(Round::SETTLED);
            }
        };
        memory.follow(context, &family, &found);
        let observed = Observed {
            family: &family,
            found: &found,
            outcome: memory.poller.as_ref().and_then(|poller| poller.last.as_ref()),
            verdict: memory.verdict,
            last_active: memory.scaler.last_active,
            refusal: memory.refusal.as_deref(),
            is_guarded: scope.is_guarded,
            tells_details: memory.pacing.is_due(executor),
        };
        let mut writes = Activity::Planning.run(|| plan(&observed));
        // KEDA's HorizontalPodAutoscaler has to be gone before there is another writer.
        let is_still_kedas = refusals.iter().any(|refusal| refusal.purpose == Purpose::Delete);
        writes.retain(|write| !is_still_kedas && Refusal::among(refusals, &write.target, write.purpose).is_none());
        let resizes = writes.iter().any(|write| write.purpose == Purpose::Scale);
        memory.pacing.note(&writes, executor);
        let applied = executor.apply(&family.scaler.meta, writes, priority).await;
        // The reply is a Scale, so the index has yet to hear of the change.
        if let Some(workload) = family.target.and_then(|target| target.key).filter(|_| resizes) {
            executor.read(&workload, priority).await?;
        }
        if let Err(Failure::Refused(refusal @ Refusal { purpose: Purpose::Scale, .. })) = &applied {
            memory.refusal = Some(refusal.to_string());
        }
        applied?;
        if resizes && !std::mem::replace(&mut self.has_resized, true) {
            memory.refusal = None;
            return Ok(Round::Again);
        }
        refusals.iter().filter(|it| it.purpose != Purpose::Scale).for_each(|it| executor.notices.refused(it));
        let is_watched = family.scaler.target_key().is_none_or(|it| executor.index.scope().serves(it.kind));
        let wake_at = seconds_after(executor.clock.now(), LOOK_AGAIN_SECONDS);
        let wake_at = (!is_watched && memory.poller.is_none()).then_some(wake_at);
        Ok(Round::Last(Finished { wake_at, retry: !refusals.is_empty() }))
    }

    /// Its status is no reason to hold up the work.
    fn can_do_without(_: &Refusal) -> bool {
        true
    }
}

impl Memory {
    fn new(context: &Context, scaler: &ScaledObject) -> Self {
        let mut memory = Self { uid: scaler.meta.uid.clone(), ..Self::default() };
        let still_active = holds(&scaler.status, ACTIVE).then(|| context.executor.clock.now());
        memory.scaler.last_active = still_active.or(scaler.status.last_active_time.map(|time| time.0));
        memory
    }

    async fn find(&mut self, context: &Context, family: &ScaledFamily, sound: &Sound) -> Result<Target, FieldError> {
        let (scope, reference) = (context.executor.index.scope(), &sound.spec.scale_target_ref);
        if family.scaler.target_key().is_some_and(|key| scope.serves(key.kind)) {
            return family.target.clone().ok_or_else(|| target::missing(reference, scope.instance_id.is_some()));
        }
        let generation = family.scaler.meta.generation;
        let known = self.resource.take().filter(|(of, _)| *of == generation).map(|(_, resource)| resource);
        let found = context.find_target(reference, known).await?;
        self.resource = Some((generation, found.resource.clone()));
        Ok(found)
    }

    /// Keeps polling for as long as the ScaledObject runs, and judges each poll once.
    fn follow(&mut self, context: &Context, family: &ScaledFamily, found: &Result<(Sound, Target), FieldError>) {
        let (scaler, clock) = (&*family.scaler, &context.executor.clock);
        let running = found.as_ref().ok().filter(|(sound, _)| !sound.switches.is_paused && !scaler.life.is_ending);
        let Some((Sound { spec, switches }, target)) = running else {
            (self.poller, self.verdict) = (None, None);
            return;
        };
        let count = count(scaler, target);
        if let Some(verdict) = self.verdict.as_mut().filter(|verdict| verdict.from != count) {
            if verdict.to == count {
                self.scaler.changed(verdict, clock.uptime());
            } else if verdict.from == verdict.to {
                let message = format!(
                    "Something else changed the count from {} to {count}; if it is a sync, remove replicas from the manifest",
                    verdict.to
                );
                context.executor.publish(&scaler.meta, Event::warning("CompetingWriter", message));
            }
            (verdict.from, verdict.to) = (count, count);
        }
        let poller = Poller::of(&mut self.poller, &scaler.meta, &family.authentications);
        if let Some(polled) = poller.collect(context) {
            let (ready, created) = (target.ready.or(polled.ready).unwrap_or(count), scaler.meta.created);
            let facts = Facts { count, ready, switches: *switches, created, now: clock.now(), uptime: clock.uptime() };
            self.verdict = Some(Activity::Planning.run(|| self.scaler.judge(spec, &polled.round, facts)));
        }
        self.verdict.take_if(|_| !matches!(poller.last, Some(Ok(_))));
        poller.proceed(context, || {
            let (reference, triggers) = (&spec.scale_target_ref, spec.triggers.iter());
            let mut types = triggers.map(|it| &it.metric_type).chain(spec.modifiers().map(|it| &it.metric_type));
            let rest = format!("{}/{}", target.resource.resource, reference.name);
            let subject = Subject::Object {
                spec: spec.clone(),
                workload: target::located(&context.key, &target::api_version(&target.resource), &rest),
                selector: target.selector.clone(),
                counts_pods: target.ready.is_none() && types.any(|it| it == "Value"),
                is_resting: Scaler::is_resting(spec, self.verdict.map_or(count, |verdict| verdict.to)),
                failures: stored_failures(scaler, spec.triggers.len()),
            };
            (subject, family.authentications.clone())
        });
    }
}

/// By trigger, so that a fallback outlasts a restart.
fn stored_failures(scaler: &ScaledObject, triggers: usize) -> Vec<i32> {
    let of = |at| scaler.status.health.iter().find(|(name, _)| name.starts_with(&format!("s{at}-")));
    (0..triggers).map(|at| of(at).map_or(0, |(_, health)| health.number_of_failures.max(0))).collect()
}
