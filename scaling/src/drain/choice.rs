//! Which pods of a ReplicaSet or StatefulSet are to go, and how far its count may be lowered now.

use std::cmp::Reverse;

use super::{Answer, Containers, Pod, Signal, Verb, Word};

pub struct Pool<'a> {
    /// Those that have not ended, each with the last thing that it said.
    pub pods: Vec<(&'a Pod, Option<&'a Answer>)>,
    /// The count in the spec.
    pub stored: i32,
    /// The count once the busy pods have finished.
    pub intended: i32,
    /// Every pod that its controller has made is in `pods`.
    pub is_complete: bool,
    /// Of a StatefulSet.
    pub ordinals: Option<Ordinals<'a>>,
}

#[derive(Clone, Copy)]
pub struct Ordinals<'a> {
    pub first: i32,
    /// During a rolling update: the revision to reach, and how many pods the partition spares.
    pub update: Option<(&'a str, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stays,
    /// It is drained but not released: it only seemed idle, or another pod has to go first.
    Tried,
    /// It goes when the count is lowered.
    Counted,
    /// It goes as soon as it is released.
    Goes,
}

/// Whether a pod is known to have no work, and to take none.
fn is_finished((pod, answer): (&Pod, Option<&Answer>)) -> bool {
    let said_so = answer.is_some_and(|it| it.bears_on(pod, Verb::Drain) && it.word == Ok(Word::Drained));
    pod.containers == Containers::Stopped
        || (pod.is_awaited() && (said_so || pod.signal == Signal::Says { is_busy: false }))
}

fn seems_idle((pod, answer): (&Pod, Option<&Answer>)) -> bool {
    let said_so = answer.is_some_and(|it| it.verb == Verb::Peek && matches!(it.word, Ok(Word::Idle | Word::Drained)));
    // One that has been marked, and not yet asked again, is still being tried.
    !pod.is_resuming && (said_so || pod.signal == Signal::Says { is_busy: false })
}

impl Pool<'_> {
    fn beyond(&self, count: i32) -> usize {
        self.pods.len().saturating_sub(count.unsigned_abs() as usize)
    }

    /// Whether it matters which of the pods that stay are idle.
    pub fn has_a_choice(&self) -> bool {
        let settled = self.pods.iter().filter(|(pod, _)| pod.released.is_some()).count();
        self.ordinals.is_none() && self.intended > 0 && self.beyond(self.intended) > settled
    }

    /// By pod.
    pub fn fates(&self) -> Vec<Fate> {
        let mut fates = self.ordinals.map_or_else(|| self.by_rank(), |ordinals| self.by_ordinal(ordinals));
        let unreleased = self.pods.iter().filter(|(pod, _)| pod.released.is_none());
        let first_turn = unreleased.map(|(pod, _)| self.turn(pod)).min();
        for (fate, (pod, _)) in fates.iter_mut().zip(&self.pods) {
            // A released pod has stopped working for good, so one that is needed after all has to be replaced.
            if matches!(fate, Fate::Stays | Fate::Tried) && (pod.is_replaced || pod.released.is_some()) {
                *fate = Fate::Goes;
            }
            // Release is final, and the pod may work again unasked, so it comes only just before the deletion.
            if *fate == Fate::Counted && pod.released.is_none() && Some(self.turn(pod)) > first_turn {
                *fate = Fate::Tried;
            }
        }
        fates
    }

    /// The pods' own controller removes those of a lower turn first.
    fn turn(&self, pod: &Pod) -> i32 {
        if self.ordinals.is_some() { -pod.ordinal.unwrap_or(0) } else { pod.tier.into() }
    }

    fn ranking(&self, trusts_hints: bool) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.pods.len()).collect();
        order.sort_by_key(|at| {
            let entry @ (pod, _) = self.pods[*at];
            let is_free = is_finished(entry) || (trusts_hints && seems_idle(entry));
            // Of those that are draining, the earliest is kept at it, or a deadline would never come.
            let since = pod.draining.filter(|_| !pod.is_resuming);
            (pod.tier, pod.released.is_none(), !pod.is_replaced, !is_free, since.is_none(), since, Reverse(pod.created))
        });
        order
    }

    fn by_rank(&self) -> Vec<Fate> {
        let (mut fates, surplus) = (vec![Fate::Stays; self.pods.len()], self.beyond(self.intended));
        let hoped_for = &self.ranking(true)[..surplus];
        hoped_for.iter().for_each(|at| fates[*at] = Fate::Tried);
        for (rank, at) in self.ranking(false).into_iter().take(surplus).enumerate() {
            let (pod, _) = self.pods[at];
            // A busy pod is not disturbed while an idle one is tried in its place.
            if hoped_for.contains(&at) || pod.is_awaited() || pod.released.is_some() {
                fates[at] = if rank < self.beyond(self.stored) { Fate::Goes } else { Fate::Counted };
            }
        }
        fates
    }

    fn by_ordinal(&self, Ordinals { first, update }: Ordinals) -> Vec<Fate> {
        let place = |pod: &Pod| pod.ordinal.unwrap_or(first).saturating_sub(first);
        let is_outside = |pod: &Pod, count: i32| !(0..count).contains(&place(pod));
        let pods = || self.pods.iter().map(|(pod, _)| *pod);
        let last_out = pods().filter(|pod| is_outside(pod, self.stored)).map(place).max();
        let outdated = update.and_then(|(revision, partition)| {
            let is_due = |pod: &&Pod| pod.revision.as_deref() != Some(revision) && place(pod) >= partition;
            let next =
                pods().filter(|pod| !is_outside(pod, self.stored)).filter(is_due).max_by_key(|pod| place(pod))?;
            let others =
                pods().filter(|pod| place(pod) != place(next) && !is_outside(pod, self.intended) && pod.is_ready);
            let others_serve = others.count() + 1 >= self.intended.unsigned_abs() as usize;
            (others_serve || next.is_awaited() || next.released.is_some()).then(|| place(next))
        });
        let fate = |pod: &Pod| match Some(place(pod)) {
            place if place == last_out => Fate::Goes,
            _ if is_outside(pod, self.intended) => Fate::Counted,
            place if place == outdated => Fate::Goes,
            _ => Fate::Stays,
        };
        pods().map(fate).collect()
    }

    /// The lowest count at which the pods' own controller would remove only those that `may_go`.
    pub fn floor(&self, may_go: impl Fn(&Pod) -> bool) -> i32 {
        if !self.is_complete {
            return self.stored;
        }
        let staying = self.pods.iter().map(|(pod, _)| *pod).filter(|pod| !may_go(pod));
        let floor = match self.ordinals {
            Some(Ordinals { first, .. }) => staying
                .filter_map(|pod| pod.ordinal)
                .max()
                .map_or(0, |last| last.saturating_sub(first).saturating_add(1)),
            None => {
                // The lowest cost puts a pod first only within its tier.
                let lowest_staying = staying.map(|pod| pod.tier).min().unwrap_or(u8::MAX);
                let going = self.pods.iter().filter(|(pod, _)| may_go(pod) && pod.tier <= lowest_staying).count();
                i32::try_from(self.pods.len() - going).unwrap_or(i32::MAX)
            }
        };
        floor.max(self.intended).min(self.stored)
    }
}
