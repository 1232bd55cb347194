//! One replica's part in an election: who it is, and how long it waits.

use std::time::Duration;

use crate::locks::Error;
use crate::names::{Group, LEADER_LEASE, REPLICA_LEASE_PREFIX};

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long others wait after a renewal before they take a Lease.
    pub(crate) lease_duration: Duration,
    /// How long its holder may write after a renewal.
    pub(crate) renew_deadline: Duration,
    pub(crate) retry_period: Duration,
}

impl Timing {
    pub fn new(lease_duration: Duration, renew_deadline: Duration, retry_period: Duration) -> Result<Self, Error> {
        let rules = [
            (lease_duration <= Duration::from_secs(3600), "--leader-election-lease-duration must be at most 1h"),
            (lease_duration.subsec_nanos() == 0, "--leader-election-lease-duration must be whole seconds"),
            // Argo Rollouts sees renewals in whole seconds.
            (
                renew_deadline.saturating_add(Duration::from_secs(1)) <= lease_duration,
                "--leader-election-renew-deadline must be less than --leader-election-lease-duration, by 1s or more",
            ),
            (retry_period >= Duration::from_millis(100), "--leader-election-retry-period must be at least 100ms"),
            (
                retry_period.saturating_mul(6) < renew_deadline.saturating_mul(5),
                "--leader-election-renew-deadline must be over 1.2 times --leader-election-retry-period",
            ),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(Error::Settings(rule.into())),
            None => Ok(Self { lease_duration, renew_deadline, retry_period }),
        }
    }

    /// Argo Rollouts' role cannot watch Leases, and only a read shows how recent a renewal is.
    pub(crate) fn poll_period(&self) -> Duration {
        self.retry_period / 4
    }

    /// Enough for every replica to have looked at least once.
    pub(crate) fn head_start(&self) -> Duration {
        self.poll_period() * 2
    }

    /// After this long without a renewal, a replica's shards are dealt to the others. They have listed them by the
    /// time that its Leases expire.
    pub(crate) fn suspicion(&self) -> Duration {
        (self.lease_duration / 2).max(self.retry_period * 2)
    }

    /// For the reads of a round, and again for its writes. It leaves time for another round before the deadline.
    pub(crate) fn patience(&self) -> Duration {
        (self.renew_deadline / 3).max(self.retry_period)
    }
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub(crate) identity: String,
    pub(crate) group: Group,
    pub(crate) timing: Timing,
    /// The Leases that keep Argo Rollouts and other groups out, in the order in which they are taken.
    pub(crate) leader_leases: Vec<String>,
    pub(crate) replica_lease: String,
}

impl Candidate {
    pub fn new(group: Group, timing: Timing) -> Result<Self, Error> {
        let token = getrandom::u64().map_err(|error| Error::Settings(format!("no random identity: {error}")))?;
        let (token, system) = (format!("{token:016x}"), rustix::system::uname());
        let mut leader_leases = vec![group.leader_lease()];
        leader_leases.extend((group.also_unsuffixed && group.instance_id.is_some()).then(|| LEADER_LEASE.into()));
        Ok(Self {
            identity: group.identity(&system.nodename().to_string_lossy(), &token),
            replica_lease: format!("{REPLICA_LEASE_PREFIX}{token}"),
            group,
            timing,
            leader_leases,
        })
    }

    pub(crate) fn shard_count(&self) -> u8 {
        self.group.shards.unwrap_or(1)
    }

    /// Whether this replica may write while `holder` leads.
    pub(crate) fn follows(&self, holder: &str) -> bool {
        holder == self.identity || (self.group.shards.is_some() && Group::of(holder).as_ref() == Some(&self.group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timings_that_would_allow_two_leaders_or_none_are_refused() {
        let timing = |millis: [u64; 3]| {
            let [lease, renew, retry] = millis.map(Duration::from_millis);
            Timing::new(lease, renew, retry).map(drop).map_err(|error| error.to_string())
        };
        assert_eq!(timing([15_000, 10_000, 2000]), Ok(()));
        for (millis, flag) in [
            ([10_000, 9_001, 2000], "renew-deadline must be less"),
            ([15_500, 10_000, 2000], "whole seconds"),
            ([15_000, 2400, 2000], "1.2 times"),
            ([15_000, 10_000, 0], "100ms"),
            ([u64::MAX, u64::MAX, u64::MAX], "at most 1h"),
        ] {
            assert!(timing(millis).unwrap_err().contains(flag), "{millis:?}");
        }
    }
}
