//! A sequential test of two rates that may be looked at after every interval. `docs/compare.md` has its assumptions.
//!
//! Both verdicts rest on Ville's inequality: a product of factors, each of which has an expectation of at most 1 while
//! a hypothesis holds, ever reaches 1/alpha with a chance of at most alpha. Products are kept as logarithms.

use serde::{Deserialize, Serialize};

/// An interval in which either side has fewer requests is joined to the next.
const FEWEST_REQUESTS: f64 = 20.0;
/// So that no single scrape decides.
pub(super) const FEWEST_INTERVALS: u32 = 3;
/// Each bet is the best for a canary that is this many times worse, with errors that come this many at a time.
const BETS: [(f64, f64); 6] = [(1.3, 1.0), (2.0, 1.0), (5.0, 1.0), (1.3, 6.0), (2.0, 6.0), (5.0, 6.0)];
/// Something is left after an interval in which only stable had errors.
const LARGEST_STAKE: f64 = 0.9;
/// How much one burst of errors may move a logarithm of [`Bound`].
const STEPS: [f64; 6] = [2.0, 0.7, 0.25, 0.09, 0.03, 0.01];
/// Stable is in trouble itself when its rate is this many times its usual one and the tolerance.
const OUTAGE_FACTOR: f64 = 3.0;

/// Requests of one side, and how many of them failed or were slow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub bad: f64,
    pub all: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Design {
    /// The chance of calling a canary worse that is not.
    pub false_abort: f64,
    /// The chance of passing one that is worse by `tolerance` or more.
    pub false_pass: f64,
    /// A difference of rates.
    pub tolerance: f64,
    /// The most bad requests that come at once. Only passing assumes this.
    pub burst: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Worse,
    Tolerable,
}

/// It is stored in status, so its fields keep their meaning. Pairs are of canary and stable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub verdict: Option<Verdict>,
    judged: [Counts; 2],
    pending: [Counts; 2],
    pub(super) intervals: u32,
    wealth: [f64; BETS.len()],
    /// On how much worse the canary is, from the calm intervals; and on how much better, from all.
    bounds: [Bound; 2],
    /// Over the calm intervals, and over all.
    differences: [Mean; 2],
    calm_stable: Counts,
    /// Intervals in which stable was in trouble itself.
    pub outages: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    sum: f64,
    weight: f64,
}

/// Against "one side's rate exceeds the other's by at least d", the logarithm for each step is `base + d * slope`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bound {
    base: [f64; STEPS.len()],
    slope: [f64; STEPS.len()],
}

impl Counts {
    pub fn rate(self) -> f64 {
        if self.all > 0.0 { self.bad / self.all } else { 0.0 }
    }

    fn plus(self, other: Self) -> Self {
        Self { bad: self.bad + other.bad, all: self.all + other.all }
    }

    /// Whatever a server has sent.
    fn sound(self) -> Self {
        let all = if self.all > 0.0 { self.all.min(1e15) } else { 0.0 };
        Self { all, bad: if self.bad > 0.0 { self.bad.min(all) } else { 0.0 } }
    }
}

/// A mean of such products is one too, so the best of them need not be chosen beforehand.
fn rejects(logarithms: impl ExactSizeIterator<Item = f64>, alpha: f64) -> bool {
    let count = logarithms.len() as f64;
    logarithms.map(f64::exp).sum::<f64>() / count >= alpha.recip()
}

impl Bound {
    /// For bad requests that come in Poisson bursts of at most `burst`, `exp(t * bad)` has an expectation of at most
    /// `exp(mean * (exp(t * burst) - 1) / burst)`. The other side's `t` is chosen so that the unknown rate cancels.
    fn add(&mut self, ours: Counts, theirs: Counts, burst: f64) {
        for (at, step) in STEPS.into_iter().enumerate() {
            let gain = -(-step).exp_m1();
            self.base[at] += ((gain * ours.all / theirs.all).ln_1p() * theirs.bad - step * ours.bad) / burst;
            self.slope[at] += gain * ours.all / burst;
        }
    }

    fn rules_out(&self, excess: f64, alpha: f64) -> bool {
        rejects(self.base.iter().zip(self.slope).map(|(base, slope)| base + excess * slope), alpha)
    }

    /// The least excess that is ruled out, or 1.
    fn limit(&self, alpha: f64) -> f64 {
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if self.rules_out(middle, alpha) { (low, middle) } else { (middle, high) }
        };
        (0..40).fold((-1.0, 1.0), halve).1
    }
}

impl Test {
    /// Takes in one interval's requests, unless the canary is known to be worse. A pass can be withdrawn, since
    /// another check may take longer.
    pub fn add(&mut self, interval: [Counts; 2], design: &Design) {
        let interval = interval.map(Counts::sound);
        if self.verdict == Some(Verdict::Worse) || interval.iter().all(|side| side.all == 0.0) {
            return;
        }
        let joined = [0, 1].map(|side| self.pending[side].plus(interval[side]));
        // Requests from a time in which the other side had none have nothing to be compared with.
        self.pending = if joined.iter().any(|side| side.all == 0.0) { interval } else { joined };
        if self.pending.iter().all(|side| side.all >= FEWEST_REQUESTS) {
            let block = std::mem::take(&mut self.pending);
            self.weigh(block, design);
            self.verdict = self.decide(design);
        }
    }

    fn weigh(&mut self, [canary, stable]: [Counts; 2], design: &Design) {
        self.intervals = self.intervals.saturating_add(1);
        self.judged = [self.judged[0].plus(canary), self.judged[1].plus(stable)];
        self.bet(canary, stable);
        self.bounds[1].add(stable, canary, design.burst);

        // An outage of both says nothing for the canary. Leaving out what speaks for it keeps the bound valid.
        let usual =
            if self.calm_stable.all > 0.0 { OUTAGE_FACTOR * (self.calm_stable.rate() + design.tolerance) } else { 1.0 };
        let is_outage = stable.rate() > usual.min(0.5) && stable.bad > 4.0 * design.burst;
        let weight = canary.all * stable.all / (canary.all + stable.all);
        for mean in &mut self.differences[usize::from(is_outage)..] {
            *mean = Mean { sum: mean.sum + weight * (canary.rate() - stable.rate()), weight: mean.weight + weight };
        }
        if is_outage {
            self.outages = self.outages.saturating_add(1);
        } else {
            self.calm_stable = self.calm_stable.plus(stable);
            self.bounds[0].add(canary, stable, design.burst);
        }
    }

    /// If the versions are alike, the canary's expected share of an interval's bad requests is its share of all
    /// requests, however many there are and however they cluster. We bet that it is more.
    fn bet(&mut self, canary: Counts, stable: Counts) {
        let (bad, share) = (canary.bad + stable.bad, canary.all / (canary.all + stable.all));
        if bad == 0.0 {
            return;
        }
        for (wealth, (ratio, burst)) in self.wealth.iter_mut().zip(BETS) {
            let expected = ratio * share / (ratio * share + 1.0 - share);
            let edge = expected / share - 1.0;
            let variance = expected * (1.0 - expected) / (bad / burst).max(1.0) / share.powi(2);
            let stake = (edge / (edge.powi(2) + variance)).min(LARGEST_STAKE);
            *wealth += (stake * (canary.bad / bad / share - 1.0)).ln_1p();
        }
    }

    fn decide(&self, design: &Design) -> Option<Verdict> {
        let is_worse = self.largest_effect() > design.tolerance && rejects(self.wealth.into_iter(), design.false_abort);
        let is_tolerable = self.intervals.saturating_sub(self.outages) >= FEWEST_INTERVALS
            && self.bounds[0].rules_out(design.tolerance, design.false_pass);
        match (is_worse && self.intervals >= FEWEST_INTERVALS, is_tolerable) {
            (true, _) => Some(Verdict::Worse),
            (_, true) => Some(Verdict::Tolerable),
            _ => None,
        }
    }

    /// Of canary and stable.
    pub fn requests(&self) -> [Counts; 2] {
        [0, 1].map(|side| self.judged[side].plus(self.pending[side]))
    }

    /// The canary's rate less stable's, with each interval compared by itself (Mantel and Haenszel's estimate).
    pub fn effect(&self) -> f64 {
        let [calm, all] = self.effects();
        if self.verdict == Some(Verdict::Worse) { self.largest_effect() } else { calm.or(all).unwrap_or(0.0) }
    }

    fn effects(&self) -> [Option<f64>; 2] {
        self.differences.map(|mean| (mean.weight > 0.0).then(|| mean.sum / mean.weight))
    }

    /// Stable's trouble is no excuse for a canary that fares worse in it, and may be its cause.
    fn largest_effect(&self) -> f64 {
        self.effects().into_iter().flatten().reduce(f64::max).unwrap_or(0.0)
    }

    /// What the effect can be. Each end is wrong, at any look ever, with a chance of at most `false_pass`.
    pub fn interval(&self, design: &Design) -> [f64; 2] {
        let [worse, better] = self.bounds.each_ref().map(|bound| bound.limit(design.false_pass));
        let floor = if self.verdict == Some(Verdict::Worse) { 0.0 } else { -1.0 };
        [(-better).max(floor).min(self.effect()), worse.max(self.effect())]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const DESIGN: Design = Design { false_abort: 0.05, false_pass: 0.05, tolerance: 0.005, burst: 5.0 };

    /// Each interval is the canary's bad and all, and then stable's.
    fn after(intervals: impl IntoIterator<Item = [f64; 4]>) -> Test {
        let mut test = Test::default();
        for [a, b, c, d] in intervals {
            test.add([Counts { bad: a, all: b }, Counts { bad: c, all: d }], &DESIGN);
        }
        test
    }

    #[test]
    fn no_traffic_and_an_outage_of_both_prove_nothing() {
        for interval in [[0.0, 0.0, 9.0, 9e3], [0.0; 4], [9e3, 9e3, 9e3, 9e3]] {
            assert_eq!(after([interval; 500]).verdict, None, "{interval:?}");
        }
        let calm = [10.0, 1e3, 10.0, 1e3];
        let through = after([vec![calm; 2], vec![[400.0, 1e3, 390.0, 1e3]; 9], vec![calm; 99]].concat());
        assert_eq!((through.verdict, through.outages, through.effect()), (Some(Verdict::Tolerable), 9, 0.0));
    }

    #[test]
    fn one_bad_scrape_decides_nothing_and_a_lasting_fault_does() {
        let (calm, broken) = ([0.0, 100.0, 0.0, 9900.0], [100.0, 100.0, 0.0, 9900.0]);
        assert_eq!(after([broken]).verdict, None);
        assert_eq!(after([broken, broken, broken]).verdict, Some(Verdict::Worse));
        assert_eq!(after([calm; 99]).verdict, Some(Verdict::Tolerable));
    }

    #[test]
    fn a_canary_is_aborted_after_it_has_passed_and_while_stable_suffers_too() {
        let (calm, late) = ([0.0, 1e4, 0.0, 1e4], [9e3, 1e4, 0.0, 1e4]);
        assert_eq!(after([calm, calm, calm]).verdict, Some(Verdict::Tolerable));
        assert_eq!(after([calm, calm, calm, late]).verdict, None);
        assert_eq!(after([vec![calm; 3], vec![late; 9]].concat()).verdict, Some(Verdict::Worse));
        let overload = after([vec![calm], vec![[1e4, 1e4, 200.0, 1e4]; 9]].concat());
        assert!(overload.verdict == Some(Verdict::Worse) && overload.effect() > 0.8, "{overload:?}");
    }

    #[test]
    fn sides_that_are_scraped_in_turns_are_compared_and_a_time_without_a_canary_is_not() {
        let in_turns = after([[0.0, 0.0, 1.0, 100.0], [0.0; 4], [9.0, 100.0, 0.0, 0.0]].repeat(30));
        assert_eq!(in_turns.verdict, Some(Verdict::Worse));
        let late =
            after([vec![[0.0, 0.0, 90.0, 100.0]; 9], vec![[0.0, 0.0, 0.0, 100.0], [0.0, 100.0, 0.0, 100.0]]].concat());
        assert_eq!(late.requests()[1], Counts { bad: 0.0, all: 200.0 });
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_numbers_leave_a_state_that_can_be_stored(
            intervals in prop::collection::vec(prop::array::uniform4(prop_oneof![any::<f64>(), 0.0..1e4, Just(f64::NAN), Just(f64::INFINITY)]), 0..20),
        ) {
            let test = after(intervals);
            prop_assert_eq!(&serde_json::from_str::<Test>(&serde_json::to_string(&test).unwrap()).unwrap(), &test);
            let [low, high] = test.interval(&DESIGN);
            prop_assert!(low <= test.effect() && test.effect() <= high);
        }
    }
}
