//! From a proposal to a count: stabilisation windows, rate limits and bounds.

use std::collections::VecDeque;
use std::time::Duration;

use serin_crds::keda::{Behavior, ScalingRules};
use serin_crds::parse_quantity;

const DOWN_WINDOW_SECONDS: i32 = 300;
const DEFAULT_TOLERANCE: f64 = 0.1;
pub const LONGEST_PERIOD_SECONDS: i32 = 1800;

/// Why a count is what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Rule {
    AsProposed,
    Stabilized,
    ScaleUpLimit,
    ScaleDownLimit,
    TooFewReplicas,
    TooManyReplicas,
    TriggerFailed,
    Activated,
    Idle,
    DirectionPaused,
}

/// Times are uptimes.
#[derive(Default)]
pub struct History {
    /// Each with the last time that it was made.
    proposals: VecDeque<(Duration, i32)>,
    changes: VecDeque<(Duration, i32)>,
}

/// How far below and above 1 a ratio may be.
pub fn tolerance(behavior: Option<&Behavior>) -> (f64, f64) {
    let of = |rules: &ScalingRules| parse_quantity(&rules.tolerance.as_ref()?.to_string());
    let sides = behavior.map_or([None; 2], |it| [of(&it.scale_down), of(&it.scale_up)]);
    (sides[0].unwrap_or(DEFAULT_TOLERANCE), sides[1].unwrap_or(DEFAULT_TOLERANCE))
}

fn is_within(then: Duration, seconds: i32, now: Duration) -> bool {
    now.saturating_sub(then) < Duration::from_secs(seconds.unsigned_abs().into())
}

impl History {
    /// Notes a change that has been made.
    pub fn changed(&mut self, by: i32, now: Duration) {
        self.changes.retain(|(then, _)| is_within(*then, LONGEST_PERIOD_SECONDS, now));
        self.changes.push_back((now, by));
    }

    pub fn forget_proposals(&mut self) {
        self.proposals.clear();
    }

    /// With no behaviour and a steady proposal of 20, one pod becomes 4, 8, 16 and 20; with an empty one 5, 10 and 20.
    pub fn follow(&mut self, behavior: Option<&Behavior>, count: i32, proposal: i32, now: Duration) -> (i32, Rule) {
        let up_window = behavior.and_then(|it| it.scale_up.stabilization_window_seconds).unwrap_or(0);
        let down_window =
            behavior.and_then(|it| it.scale_down.stabilization_window_seconds).unwrap_or(DOWN_WINDOW_SECONDS);
        // What was proposed before we began is not known, and the count is the best guess.
        if self.proposals.is_empty() {
            self.proposals.push_back((now, count));
        }
        let within = |seconds| {
            let recent = self.proposals.iter().filter(move |(then, _)| is_within(*then, seconds, now));
            recent.map(|(_, earlier)| *earlier)
        };
        let (lowest, highest) =
            (within(up_window).fold(proposal, i32::min), within(down_window).fold(proposal, i32::max));
        self.proposals
            .retain(|(then, earlier)| *earlier != proposal && is_within(*then, up_window.max(down_window), now));
        self.proposals.push_back((now, proposal));

        let stable = if behavior.is_some() { count.clamp(lowest, highest) } else { highest };
        let allowed = match behavior {
            None => stable.min(count.saturating_mul(2).max(4)),
            Some(it) if stable > count => stable.min(self.reach(&it.scale_up, count, true, now).max(count)),
            Some(it) => stable.max(self.reach(&it.scale_down, count, false, now).min(count)),
        };
        let rule = match allowed.cmp(&stable) {
            std::cmp::Ordering::Less => Rule::ScaleUpLimit,
            std::cmp::Ordering::Greater => Rule::ScaleDownLimit,
            _ if stable != proposal => Rule::Stabilized,
            _ => Rule::AsProposed,
        };
        (allowed, rule)
    }

    /// The furthest that the policies of one direction let the count go now.
    fn reach(&self, rules: &ScalingRules, count: i32, is_up: bool, now: Duration) -> i32 {
        let defaults: &[_] = if is_up { &[(false, 4, 15), (true, 100, 15)] } else { &[(true, 100, 15)] };
        let given = rules.policies.iter().map(|it| (it.type_ == "Percent", it.value, it.period_seconds));
        let policies = given.chain(defaults.iter().copied().filter(|_| rules.policies.is_empty()));
        let reaches = policies.map(|(is_percent, value, period)| {
            let recent = self.changes.iter().filter(|(then, _)| is_within(*then, period, now));
            let start = f64::from(count) - recent.map(|(_, by)| f64::from(*by)).sum::<f64>();
            let reach = match (is_percent, is_up, f64::from(value)) {
                (false, true, pods) => start + pods,
                (false, false, pods) => start - pods,
                (true, true, percent) => (start * (1.0 + percent / 100.0)).ceil(),
                (true, false, percent) => start * (1.0 - percent / 100.0),
            };
            reach as i32
        });
        let reach = match rules.select_policy.as_str() {
            "Disabled" => None,
            select if (select == "Min") == is_up => reaches.min(),
            _ => reaches.max(),
        };
        reach.unwrap_or(count)
    }
}
