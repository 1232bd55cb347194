//! How often each fault, order and reason for waiting was reached.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serin_controller::Waiting;
use strum::VariantNames;

use crate::history::{Fault, Outage, WriteFault};
use crate::job_sets::{self, Mishap};
use crate::scaling::Stimulus;
use crate::user::Order;

const POD_FAULT_NAMES: [&str; 4] = ["SlowPod", "FlappingPod", "CrashLoopingPod", "UnpullableImage"];
/// By image tag.
pub const POD_FAULTS: [(&str, &str); 4] = [
    ("slow", POD_FAULT_NAMES[0]),
    ("flapping", POD_FAULT_NAMES[1]),
    ("failing", POD_FAULT_NAMES[2]),
    ("unpullable", POD_FAULT_NAMES[3]),
];

const NEED_A_ROUTER: [&str; 14] = [
    "RemoveRouting",
    "SwitchRouter",
    "SwitchToBlueGreen",
    "RestoreStrategy",
    "AddSecondRoute",
    "RemoveSecondRoute",
    "DeleteSecondRoute",
    "AddUnsupportedRouter",
    "DriftRoute",
    "DeleteRoute",
    "TouchService",
    "DrainUntil",
    "Router",
    "Routes",
];

const NEED_FEATURES: [&str; 5] =
    ["Restart", "OrphanAndRecreate", "DeleteRunningExperiment", "DeleteRunningJob", "Experiment"];

/// With the faults of writes, what every kind of history is to reach.
const COMMON: [&str; 7] = ["Crash", "Failover", "DelayWatch", "BreakWatch", "StepClock", "StallKubernetes", "Deny"];

/// What histories of scaling are to reach beside that and their own group.
const WITH_SCALING: [&str; 7] = ["Provider", "SetImage", "Promote", "Abort", "Retry", "Restart", "Load"];

const SCALING_OUTCOMES: [&str; 4] = ["DrainedWhileBusy", "Resumed", "Released", "JobsAtMaximum"];
const SCALING_GROUP: usize = 3;
const JOB_SET_GROUP: usize = 4;

const GROUPS: [(&str, &[&[&str]]); 5] = [
    ("Faults", &[Fault::VARIANTS, WriteFault::VARIANTS, Outage::VARIANTS, &POD_FAULT_NAMES]),
    ("Orders", &[Order::VARIANTS]),
    ("Passes that waited for", &[Waiting::VARIANTS]),
    ("Scaling", &[Stimulus::VARIANTS, &SCALING_OUTCOMES]),
    ("JobSets", &[Mishap::VARIANTS, &job_sets::OUTCOMES]),
];

/// Something counts when it takes effect, and not when it is only armed.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub histories: u64,
    pub writes: u64,
    pub(crate) has_routers: bool,
    pub(crate) has_features: bool,
    pub(crate) has_scaling: bool,
    pub(crate) has_job_sets: bool,
    counts: BTreeMap<(usize, &'static str), u64>,
}

impl Coverage {
    pub(crate) fn count_fault(&mut self, name: impl Into<&'static str>) {
        *self.counts.entry((0, name.into())).or_default() += 1;
    }

    pub(crate) fn count_outcome(&mut self, name: impl Into<&'static str>) {
        *self.counts.entry((SCALING_GROUP, name.into())).or_default() += 1;
    }

    pub(crate) fn count_job_set_outcome(&mut self, name: impl Into<&'static str>) {
        *self.counts.entry((JOB_SET_GROUP, name.into())).or_default() += 1;
    }

    pub(crate) fn count_order(&mut self, order: &Order) {
        *self.counts.entry((1, order.into())).or_default() += 1;
    }

    pub(crate) fn count_waiting(&mut self, name: &str) {
        for known in Waiting::VARIANTS.iter().filter(|known| **known == name) {
            *self.counts.entry((2, known)).or_default() += 1;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.histories += other.histories;
        self.writes += other.writes;
        self.has_routers |= other.has_routers;
        self.has_features |= other.has_features;
        self.has_scaling |= other.has_scaling;
        self.has_job_sets |= other.has_job_sets;
        other.counts.iter().for_each(|(key, count)| *self.counts.entry(*key).or_default() += count);
    }

    fn group(&self, group: usize) -> impl Iterator<Item = (&'static str, u64)> {
        let applies = move |name: &&&str| match self.has_scaling {
            _ if COMMON.contains(name) || WriteFault::VARIANTS.contains(name) => true,
            _ if self.has_job_sets => group == JOB_SET_GROUP,
            true => group == SCALING_GROUP || WITH_SCALING.contains(name),
            false => {
                (group < SCALING_GROUP && **name != "Load")
                    && (self.has_routers || !NEED_A_ROUTER.contains(name))
                    && (self.has_features || !NEED_FEATURES.contains(name))
            }
        };
        let names = GROUPS[group].1.iter().copied().flatten().filter(applies);
        names.map(move |name| (*name, self.counts.get(&(group, *name)).copied().unwrap_or(0)))
    }

    pub fn never_reached(&self) -> Vec<&'static str> {
        let all = (0..GROUPS.len()).flat_map(|group| self.group(group));
        all.filter(|(_, count)| *count == 0).map(|(name, _)| name).collect()
    }
}

impl Display for Coverage {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{} histories, with {} writes checked", self.histories, self.writes)?;
        for (group, (title, _)) in GROUPS.iter().enumerate().filter(|(group, _)| self.group(*group).next().is_some()) {
            writeln!(out, "\n{title}")?;
            self.group(group).try_for_each(|(name, count)| writeln!(out, "  {name:24}{count:>12}"))?;
        }
        Ok(())
    }
}
