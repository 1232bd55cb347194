//! The scenarios and their sizes.

use std::fmt::{self, Display, Formatter};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::fleet::Member;

/// Members are numbered with five digits, and a soak's newcomers come after the fleet.
const MAX_ROLLOUTS: usize = 50_000;
const MAX_STORMS: usize = 100;
/// They have to fit in one watch.
const MAX_PUSHES: usize = 1500;
/// A driver, and the most workers that can be recreated one by one.
const MAX_JOBS: usize = 1025;
/// The large ReplicaSets then take 2.5 GB of the lab's etcd quota of 8 GB.
const MAX_MULTIPLIER: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// Cold start, idle, and a storm in 2,000 Rollouts
    Storm,
    /// The storm with each controller's own --qps
    DefaultQps,
    /// The storm in one namespace, with full history
    OneNamespace,
    /// The storm in 10,000 Rollouts
    #[value(name = "fleet-10k")]
    #[serde(rename = "fleet-10k")]
    Fleet10k,
    /// The storm in 20,000 Rollouts
    #[value(name = "fleet-20k")]
    #[serde(rename = "fleet-20k")]
    Fleet20k,
    /// 2,000 paused updates, each measured every 10 s
    LongAnalysis,
    /// Twenty storms, with creates and deletes
    Soak,
    /// One update alone, and then beside a storm in another namespace
    Flood,
    /// Storms in 10,000 Rollouts with 1, 2 and 4 replicas, which are then stopped and killed; Serin only
    Replicas,
    /// 2,000 ScaledObjects, and 1,000 pushes to a ScaledJob; Serin only
    Scaling,
    /// One Job recreated, and then all, in a JobSet of 500; Serin only
    Jobset,
    /// 200 AnalysisRuns alone, and then beside 1,000 whose provider never answers; Serin only
    HangingProvider,
    /// The most expensive inputs of many tenants at once, under a memory limit; Serin only
    NoisyTenants,
}

impl Display for Scenario {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// A scenario with its sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub scenario: Scenario,
    pub rollouts: usize,
    /// The rest are scaled to zero.
    pub with_pods: usize,
    /// Rollouts updated at once.
    pub storm: usize,
    pub storms: usize,
    /// Zero skips the idle window.
    pub idle_seconds: u64,
    /// `None` leaves each controller its default.
    pub qps: Option<u32>,
    /// Only for `noisy-tenants`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<Noise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// Of the number of objects of each kind.
    pub multiplier: f64,
    /// Zero sets no limit.
    pub memory_limit_mib: u64,
}

impl Plan {
    pub fn new(scenario: Scenario) -> Self {
        let base = Self {
            scenario,
            rollouts: 2000,
            with_pods: 2000,
            storm: 200,
            storms: 1,
            idle_seconds: 0,
            qps: Some(1000),
            noise: None,
        };
        match scenario {
            Scenario::Storm => Self { idle_seconds: 30, ..base },
            Scenario::DefaultQps => Self { qps: None, ..base },
            Scenario::OneNamespace => base,
            Scenario::Fleet10k | Scenario::Replicas => Self { rollouts: 10_000, ..base },
            Scenario::Fleet20k => Self { rollouts: 20_000, ..base },
            Scenario::LongAnalysis => Self { storm: 0, storms: 0, idle_seconds: 30, ..base },
            Scenario::Soak => Self { storms: 20, ..base },
            Scenario::Scaling => Self { storm: 1000, idle_seconds: 60, qps: None, ..base },
            Scenario::Jobset => Self { rollouts: 500, storm: 0, storms: 0, ..base },
            Scenario::HangingProvider => Self { rollouts: 1000, idle_seconds: 30, ..base },
            Scenario::NoisyTenants => {
                let noise = Some(Noise { multiplier: 1.0, memory_limit_mib: 512 });
                Self { storm: 0, storms: 0, idle_seconds: 60, qps: None, noise, ..base }
            }
            Scenario::Flood => Self { rollouts: 201, ..base },
        }
    }

    pub fn validate(&self) -> Result<()> {
        let Self { scenario, rollouts, storm, storms, .. } = *self;
        ensure!((1..=MAX_ROLLOUTS).contains(&rollouts), "--rollouts must be from 1 to {MAX_ROLLOUTS}, not {rollouts}");
        ensure!(storms <= MAX_STORMS, "--storms must be at most {MAX_STORMS}, not {storms}");
        if let Some(Noise { multiplier, .. }) = self.noise {
            ensure!(
                multiplier > 0.0 && multiplier <= MAX_MULTIPLIER,
                "--multiplier must be above 0 and at most {MAX_MULTIPLIER}, not {multiplier}"
            );
            return Ok(());
        }
        if scenario == Scenario::LongAnalysis {
            ensure!(self.idle_seconds >= 10, "{scenario} needs --idle of 10 seconds or more");
            return Ok(());
        }
        if scenario == Scenario::Scaling {
            ensure!(
                (1..=MAX_PUSHES).contains(&storm),
                "{scenario} takes --storm as its pushes, from 1 to {MAX_PUSHES}"
            );
            ensure!(self.idle_seconds > 0, "{scenario} needs --idle of a second or more");
            return Ok(());
        }
        if scenario == Scenario::Jobset {
            ensure!(
                (2..=MAX_JOBS).contains(&rollouts),
                "{scenario} takes --rollouts as its Jobs, from 2 to {MAX_JOBS}"
            );
            return Ok(());
        }
        if scenario == Scenario::HangingProvider {
            ensure!((1..=MAX_ROLLOUTS).contains(&storm), "{scenario} takes --storm as its healthy runs, from 1");
            ensure!(self.idle_seconds >= 4, "{scenario} needs --idle of 4 seconds or more");
            return Ok(());
        }
        let room = rollouts - usize::from(scenario == Scenario::Flood);
        ensure!(
            (1..=room).contains(&storm),
            "{scenario} has room for a storm of 1 to {room} Rollouts, not {storm}; change --storm or --rollouts"
        );
        Ok(())
    }

    /// Rollouts that are ever updated. They come first, and in a flood the last of them is the bystander.
    pub(crate) fn active(&self) -> usize {
        self.storm + usize::from(self.scenario == Scenario::Flood)
    }

    /// Rollouts that wait in a pause step all along.
    pub(crate) fn paused(&self) -> usize {
        match self.scenario {
            Scenario::LongAnalysis => self.rollouts,
            _ => self.storm.div_ceil(10).min(self.rollouts - self.active()),
        }
    }

    pub(crate) fn member(&self, number: usize) -> Member {
        let namespace = match self.scenario {
            Scenario::OneNamespace => 0,
            Scenario::Flood if number < self.storm => 0,
            _ => number,
        };
        Member::new(number, namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_a_storm_must_fit() {
        for scenario in Scenario::value_variants() {
            Plan::new(*scenario).validate().unwrap();
            assert_eq!(serde_json::to_value(scenario).unwrap(), scenario.to_string());
        }
        let error = Plan { rollouts: 200, ..Plan::new(Scenario::Flood) }.validate().unwrap_err().to_string();
        assert!(error.contains("1 to 199 Rollouts, not 200"), "{error}");
    }
}
