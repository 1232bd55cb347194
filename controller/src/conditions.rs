//! The one place that edits a list of conditions, and owns their times, order and length.

use serin_crds::jobset::{JobSetCondition, JobSetStatus};
use serin_crds::keda::{ScalerCondition, ScalerStatus};
use serin_crds::names::{STATUS_FALSE, STATUS_TRUE};
use serin_crds::{ExperimentCondition, ExperimentStatus, RolloutCondition, RolloutStatus, Time};

const LONGEST_MESSAGE: usize = 4096;

/// What a condition of any kind says.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub kind: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
}

/// A status that has conditions. Each API spells them a little differently.
pub trait Conditions {
    type Stored: PartialEq;
    /// Argo's are in the order of their updates, which clients rely on. The others keep their places.
    const MOVES_TO_END: bool;

    fn list(&self) -> &[Self::Stored];
    fn list_mut(&mut self) -> &mut Vec<Self::Stored>;
    fn read(stored: &Self::Stored) -> Condition<'_>;
    /// `unchanged` is the stored one, if that has the same status.
    fn store(condition: Condition, unchanged: Option<&Self::Stored>, now: Time) -> Self::Stored;
}

macro_rules! conditions {
    ($status:ty, $stored:ident, moves_to_end: $moves:literal, |$since:pat_param, $now:pat_param| { $($times:tt)* }) => {
        impl Conditions for $status {
            type Stored = $stored;
            const MOVES_TO_END: bool = $moves;

            fn list(&self) -> &[$stored] {
                &self.conditions
            }

            fn list_mut(&mut self) -> &mut Vec<$stored> {
                &mut self.conditions
            }

            fn read(it: &$stored) -> Condition<'_> {
                Condition { kind: &it.type_, status: &it.status, reason: &it.reason, message: &it.message }
            }

            fn store(it: Condition, $since: Option<&$stored>, $now: Time) -> $stored {
                let [type_, status, reason, message] = [it.kind, it.status, it.reason, it.message].map(Into::into);
                $stored { type_, status, reason, message, $($times)* }
            }
        }
    };
}

conditions!(RolloutStatus, RolloutCondition, moves_to_end: true, |unchanged, now| {
    last_update_time: now,
    last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
});
conditions!(ExperimentStatus, ExperimentCondition, moves_to_end: true, |unchanged, now| {
    last_update_time: now,
    last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
});
conditions!(JobSetStatus, JobSetCondition, moves_to_end: false, |unchanged, now| {
    observed_generation: None,
    last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
});
conditions!(ScalerStatus, ScalerCondition, moves_to_end: false, |_, _| {});

pub fn truth(holds: bool) -> &'static str {
    if holds { STATUS_TRUE } else { STATUS_FALSE }
}

pub fn find<'a, S: Conditions>(status: &'a S, kind: &str) -> Option<&'a S::Stored> {
    status.list().iter().find(|stored| S::read(stored).kind == kind)
}

pub fn holds<S: Conditions>(status: &S, kind: &str) -> bool {
    find(status, kind).is_some_and(|stored| S::read(stored).status == STATUS_TRUE)
}

pub fn remove<S: Conditions>(status: &mut S, kind: &str) {
    status.list_mut().retain(|stored| S::read(stored).kind != kind);
}

impl Condition<'_> {
    /// Whether `status` lacks it, or has it with another status or reason.
    pub fn is_news<S: Conditions>(&self, status: &S) -> bool {
        find(status, self.kind).map(S::read).is_none_or(|old| old.status != self.status || old.reason != self.reason)
    }

    /// Does nothing unless it is news. Returns whether it did something.
    pub fn set(&self, status: &mut impl Conditions, now: Time) -> bool {
        let is_news = self.is_news(status);
        if is_news {
            self.renew(status, now);
        }
        is_news
    }

    /// Like [`Condition::set`], but a new message is a change too.
    pub fn restate<S: Conditions>(&self, status: &mut S, now: Time) -> bool {
        let reworded = find(status, self.kind).is_some_and(|old| S::read(old).message != self.bounded().message);
        if reworded {
            self.renew(status, now);
        }
        reworded || self.set(status, now)
    }

    /// Stores it with a new update time. The time of its transition stays for as long as its status does.
    pub fn renew<S: Conditions>(&self, status: &mut S, now: Time) {
        let old = find(status, self.kind);
        let new = S::store(self.bounded(), old.filter(|old| S::read(old).status == self.status), now);
        // Within one second only the order would change, which is not worth a write.
        if old == Some(&new) {
            return;
        }
        if S::MOVES_TO_END {
            remove(status, self.kind);
        }
        match status.list_mut().iter_mut().find(|stored| S::read(stored).kind == self.kind) {
            Some(place) => *place = new,
            None => status.list_mut().push(new),
        }
    }

    fn bounded(&self) -> Self {
        Self { message: &self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)], ..*self }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn at(second: i64) -> Time {
        Time::new(Timestamp::from_second(second).unwrap())
    }

    fn holding<'a>(kind: &'a str, reason: &'a str) -> Condition<'a> {
        Condition { kind, status: STATUS_TRUE, reason, message: "" }
    }

    fn order_after_an_update<S: Conditions + Default>() -> String {
        let mut status = S::default();
        for (kind, reason) in [("A", "First"), ("B", "First"), ("A", "Second")] {
            assert!(holding(kind, reason).set(&mut status, at(1)));
        }
        status.list().iter().map(|stored| S::read(stored).kind).collect()
    }

    #[test]
    fn each_api_keeps_its_own_order() {
        assert_eq!([order_after_an_update::<RolloutStatus>(), order_after_an_update::<ExperimentStatus>()], ["BA"; 2]);
        assert_eq!([order_after_an_update::<JobSetStatus>(), order_after_an_update::<ScalerStatus>()], ["AB"; 2]);
    }

    #[test]
    fn only_a_new_status_is_a_transition() {
        let mut status = RolloutStatus::default();
        let mut times_after = |condition: Condition, now| {
            condition.set(&mut status, at(now));
            [status.conditions[0].last_transition_time, status.conditions[0].last_update_time]
        };
        assert_eq!(times_after(holding("A", "First"), 1), [at(1), at(1)]);
        assert_eq!(times_after(holding("A", "First"), 2), [at(1), at(1)]);
        assert_eq!(times_after(holding("A", "Second"), 3), [at(1), at(3)]);
        assert_eq!(times_after(Condition { status: STATUS_FALSE, ..holding("A", "Second") }, 4), [at(4), at(4)]);
    }

    #[test]
    fn a_long_message_is_cut_between_characters_and_is_then_no_change() {
        let (mut status, message) = (JobSetStatus::default(), "€".repeat(LONGEST_MESSAGE));
        let long = Condition { message: &message, ..holding("A", "First") };
        assert!(long.restate(&mut status, at(1)) && !long.restate(&mut status, at(2)));
        assert_eq!(status.conditions[0].message.len(), LONGEST_MESSAGE - 1);
    }
}
