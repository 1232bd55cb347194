//! Carries out an AnalysisRun's plan, and starts the measurements that are due.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serin_analysis::{Due, Measured, Measurer, Outcome};
use serin_crds::{AnalysisPhase, Measurement};

use super::jobs::{self, Look};
use super::measurements::Measurements;
use super::plan::plan;
use super::{job_sets, secrets};
use crate::index::{Meta, Object, RunModel, UnfinishedRun};
use crate::metrics::cpu::Activity;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::executor::Failure;
use crate::runtime::object::ObjectRef;
use crate::runtime::panics::catch_panic;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::queue::Finished;
use crate::runtime::write::Refusal;

pub struct RunController {
    measurer: Measurer,
    measurements: Measurements,
}

impl Pass for &RunController {
    async fn round(&mut self, turn: Turn<'_>, _: &[Refusal]) -> Result<Round, Failure> {
        let run = turn.executor.index.run(turn.key);
        if run.as_ref().is_none_or(|run| run.unfinished().is_none()) {
            self.forget(turn.key);
        }
        let Some(run) = run else { return Ok(Round::SETTLED) };
        self.advance(turn, &run).await.map(Round::Last)
    }

    /// A Job that is refused becomes a measurement's error, and the rest is the run's only write.
    fn can_do_without(_: &Refusal) -> bool {
        false
    }
}

impl RunController {
    pub fn new(measurer: Measurer, dispatcher: Arc<Dispatcher>) -> Self {
        Self { measurer, measurements: Measurements::new(dispatcher) }
    }

    /// Stops measuring for a run that has ended or is no longer ours.
    pub fn forget(&self, run: &ObjectRef) {
        self.measurements.abandon(run);
    }

    async fn advance(&self, turn: Turn<'_>, run: &Object<RunModel>) -> Result<Finished, Failure> {
        let Turn { executor, priority, .. } = turn;
        job_sets::fetch_missing(executor, run, priority).await?;
        let (mut measured, in_flight) = self.measurements.of(&run.meta);
        let returned = measured.len();
        let decide =
            |measured: &[Measured]| Activity::Planning.run(|| plan(run, measured, &in_flight, executor.clock.now()));
        let (mut plan, mut next_looks) = (decide(&measured), Vec::new());
        for due in plan.due.iter().filter(|due| due.is_job()) {
            match jobs::look(executor, run, due, priority).await? {
                Look::News(news) => measured.push(news),
                Look::Nothing(until) => next_looks.extend(until),
            }
        }
        for due in plan.due.iter().filter(|due| due.is_job_set()) {
            let (news, next_look) = job_sets::look(executor, run, due, priority).await?;
            measured.push(news);
            next_looks.extend(next_look);
        }
        if measured.len() > returned {
            plan = decide(&measured);
        }
        executor.apply(&run.meta, plan.write.into_iter().collect(), priority).await?;
        self.measurements.stored(&run.meta.key, returned);

        plan.due.retain(|due| !due.is_job() && !due.is_job_set());
        let mut is_deferred = false;
        if let Some(unfinished) = run.unfinished().filter(|_| !plan.due.is_empty()) {
            is_deferred = !self.start_measurements(turn, &run.meta, unfinished, plan.due).await?;
        }
        let mut chores = jobs::clean_up(run, &executor.index.jobs_of(&run.meta));
        chores.extend(job_sets::clean_up(run, &executor.index.job_sets_of(&run.meta)));
        let cleaned = executor.apply(&run.meta, chores, priority).await;
        let retry = cleaned.is_err_and(|failure| turn.give_up(failure).retry) || is_deferred;
        Ok(Finished { wake_at: next_looks.into_iter().chain(plan.wake_at).min(), retry })
    }

    /// Returns false if some have to be tried again, since the namespace's budget has no room for their Secrets.
    async fn start_measurements(
        &self,
        turn: Turn<'_>,
        run: &Meta,
        unfinished: &UnfinishedRun,
        all_due: Vec<Due>,
    ) -> Result<bool, Failure> {
        let (Turn { executor, priority, .. }, namespace) = (turn, run.key.namespace());
        let arguments = secrets::read_with_size(executor, &run.key, &unfinished.spec, priority).await?;
        let argument_bytes = arguments.as_ref().map_or(0, |(_, bytes)| *bytes);
        let arguments = arguments.map(|(secrets, _)| Arc::new(secrets));
        let Some(shared_reservation) = self.measurer.try_reserve_secrets(namespace, argument_bytes).map(Arc::new)
        else {
            return Ok(false);
        };
        for mut due in all_due {
            let (mut secrets, mut reservation) = (arguments.clone(), shared_reservation.clone());
            due.no_data = unfinished.no_data.of_due(&due);
            if let (Some(profile), Ok(secrets)) = (due.profile(), &mut secrets) {
                let home = if profile.is_namespaced { namespace } else { &self.measurer.options().profile_namespace };
                let keys = secrets::read_profile(executor, home, &profile, priority).await?;
                let bytes = argument_bytes + keys.as_ref().map_or(0, secrets::count_bytes);
                let Some(own_reservation) = self.measurer.try_reserve_secrets(namespace, bytes) else {
                    return Ok(false);
                };
                reservation = Arc::new(own_reservation);
                Arc::make_mut(secrets).set_profile(keys);
            }
            let (measurer, key, clock) = (self.measurer.clone(), run.key.clone(), executor.clock.clone());
            let (metric, ordinal) = (due.metric.clone(), due.ordinal);
            let measure = async move {
                let _reservation = reservation;
                match secrets {
                    Ok(secrets) => measurer.measure(key.namespace(), due, secrets).await,
                    Err(problem) => secrets::unresolved(&due, problem),
                }
            };
            self.measurements.start(
                run,
                metric.clone(),
                record_panic(metric, ordinal, Box::pin(measure), move || clock.now()),
            );
        }
        Ok(true)
    }
}

/// Makes a panic in `measure` an `Error` measurement, which is tried again as any other.
async fn record_panic(
    metric: String,
    ordinal: i32,
    measure: impl Future<Output = Measured>,
    get_time: impl FnOnce() -> Timestamp,
) -> Measured {
    catch_panic(measure).await.unwrap_or_else(|message| {
        let now = Some(get_time().into());
        let measurement = Measurement {
            phase: AnalysisPhase::Error,
            message,
            started_at: now,
            finished_at: now,
            ..Measurement::default()
        };
        Measured { metric, ordinal, outcome: Outcome::Finished { measurement, metadata: BTreeMap::new() } }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serin_analysis::run::{RunInput, advance};

    use super::*;

    #[tokio::test]
    async fn a_measurement_that_panics_is_an_error_and_is_taken_again() {
        let now = Timestamp::UNIX_EPOCH;
        let measured = [record_panic("m".into(), 0, async { panic!("hunter2") }, || now).await];
        let spec = json!({"metrics": [{"name": "m", "provider": {"prometheus": {"query": "1"}}}]});
        let (spec, status) = (&serde_json::from_value(spec).unwrap(), &Default::default());

        let step = advance(&RunInput { spec, status, measured: &measured, in_flight: &[], now });

        let result = &step.status.metric_results[0];
        assert!(result.measurements[0].message.starts_with("internal error: the task panicked"), "{result:?}");
        assert_eq!((result.error, step.wake_at.map(Timestamp::as_second)), (1, Some(10)));
    }
}
