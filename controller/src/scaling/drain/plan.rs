//! What to write and whom to ask for one pool of pods, as a pure function.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use serin_crds::Event;
use serin_scaling::drain::{Answer, Containers, Fate, GOAL, Goal, Pod, Pool, Signal, Step, Verb};

use crate::index::{Lowering, PoolFamily, Worker};
use crate::runtime::write::{Purpose, Write};
use crate::scaling::target;

/// The time that the ReplicaSet controller gets to see a released pod's cost, before it sees a lower count.
const COST_SETTLES_IN: SignedDuration = SignedDuration::from_millis(300);

/// By the pod's uid.
pub type Answers = HashMap<Box<str>, Answer>;

#[derive(Default)]
pub struct Plan {
    pub writes: Vec<Write>,
    pub questions: Vec<(Arc<Worker>, Verb)>,
    pub wake_at: Option<Timestamp>,
}

impl Plan {
    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake_at = self.wake_at.into_iter().chain([time]).min();
    }
}

fn can_be_asked(pod: &Pod) -> bool {
    matches!(pod.signal, Signal::Handshake(_) | Signal::Query { .. }) && pod.containers != Containers::Stopped
}

pub fn plan(family: &PoolFamily, answers: &Answers, now: Timestamp) -> Plan {
    let PoolFamily { stored, intended, is_complete, .. } = *family;
    let pods = family.pods.iter().map(|pod| (&pod.model, answers.get(&pod.meta.uid))).collect();
    let pool = Pool { pods, stored, intended, is_complete, ordinals: family.ordinals() };
    let (mut plan, mut removals, has_a_choice) = (Plan::default(), Vec::new(), pool.has_a_choice());
    let is_candidate =
        |pod: &Pod| has_a_choice && pod.draining.is_none() && pod.released.is_none() && can_be_asked(pod);
    // Nobody is chosen before all have been asked once whether they are idle.
    let looks_first = answers.is_empty() && family.pods.iter().any(|pod| is_candidate(pod));

    for (pod, fate) in family.pods.iter().zip(pool.fates()) {
        let step = Step::next(pod, fate, answers.get(&pod.meta.uid), now);
        let annotations = step.annotations(pod, now).filter(|_| !(step == Step::Mark && looks_first));
        let write =
            annotations.map(|it| Write::merge(&pod.meta, Purpose::Annotate, json!({"metadata": {"annotations": it}})));
        plan.writes.extend(write.map(|write| write.with_events(event(pod, &step))));
        match step {
            Step::Ask { verb, until, .. } => {
                plan.questions.extend(can_be_asked(pod).then(|| (pod.clone(), verb)));
                until.into_iter().for_each(|time| plan.wake_at(time));
            }
            Step::Remove => removals.push(Write::delete(&pod.meta)),
            _ if is_candidate(pod) && (looks_first || fate == Fate::Stays) => {
                plan.questions.push((pod.clone(), Verb::Peek))
            }
            _ => {}
        }
    }

    // The mark may be from another clock, and then is not waited for.
    let settles_at = |pod: &Pod| {
        let released = pod.released.filter(|time| now.duration_since(*time).abs() < COST_SETTLES_IN)?;
        released.checked_add(COST_SETTLES_IN).ok().filter(|_| pod.containers == Containers::Running)
    };
    family.pods.iter().filter_map(|pod| settles_at(pod)).for_each(|time| plan.wake_at(time));
    let floor = pool.floor(|pod| pod.released.is_some() && settles_at(pod).is_none());
    plan.writes.extend(family.lowering.as_ref().filter(|_| floor < stored).map(|whose| lower(family, whose, floor)));
    plan.writes.extend(removals);
    plan
}

fn lower(family: &PoolFamily, whose: &Lowering, replicas: i32) -> Write {
    match whose {
        Lowering::ReplicaSet => {
            let goal = Goal::text(family.intended, replicas);
            let patch = json!({"metadata": {"annotations": {GOAL: goal}}, "spec": {"replicas": replicas}});
            Write::merge(&family.meta, Purpose::Scale, patch)
        }
        Lowering::Workload(meta) => {
            let (key, kind) = (&meta.key, meta.key.kind);
            target::scale(key, kind.api_version(), &format!("{}/{}", kind.plural(), key.name()), meta.version, replicas)
        }
    }
}

fn event(pod: &Worker, step: &Step) -> Option<Event> {
    let name = pod.name();
    Some(match step {
        Step::Mark => Event::normal("PodDraining", format!("Pod {name} is to finish its work and take no more")),
        Step::Release { is_overdue: false } => {
            Event::normal("PodReleased", format!("Pod {name} has no work, and may go"))
        }
        Step::Release { .. } => {
            Event::warning("DrainDeadlineExceeded", format!("Pod {name} is released at its deadline, though busy"))
        }
        Step::Clear => Event::normal("PodResumed", format!("Pod {name} is needed again")),
        _ => return None,
    })
}
