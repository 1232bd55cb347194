//! Corrects status timestamps that lie in the future, so that no pause or deadline waits for them.

use jiff::SignedDuration;
use serin_crds::{RolloutStatus, Time};

/// Replicas' clocks differ, and a correction costs a write.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

/// `restartedAt` is left out: it is a copy of `spec.restartAt`, and no reading of a clock.
pub fn clamp_to_now(status: &mut RolloutStatus, now: Time) {
    let pauses = status.pause_conditions.iter_mut().map(|pause| &mut pause.start_time);
    let conditions = status.conditions.iter_mut();
    let conditions =
        conditions.flat_map(|condition| [&mut condition.last_update_time, &mut condition.last_transition_time]);
    let attempt = status.duration.iter_mut().flat_map(|attempt| {
        [&mut attempt.rollout_started_at, &mut attempt.manual_pause_started_at, &mut attempt.finished_at]
    });
    for time in pauses.chain(conditions).chain(attempt.flatten()).chain(&mut status.aborted_at) {
        if time.0.duration_since(now.0) > MAX_CLOCK_SKEW {
            *time = now;
        }
    }
}
