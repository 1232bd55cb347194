//! What this replica has seen of each Lease, and when by its own clock. No time that a Lease states is believed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;

use crate::candidate::Timing;

#[derive(Default)]
pub struct Sightings {
    by_name: BTreeMap<String, Sighting>,
    /// When the last read was sent.
    last_asked: Option<Duration>,
}

pub struct Sighting {
    /// As last seen, even if it has been deleted since.
    pub lease: Lease,
    pub is_deleted: bool,
    /// It was written before this, so waiting for it to expire can count from here.
    quiet_since: Duration,
    /// It was written after this, so the right to write can count from here.
    written_after: Option<Duration>,
}

impl Sightings {
    /// Takes in a read of every Lease that concerns us, which was sent and answered at the ends of `span`.
    pub fn read(&mut self, leases: Vec<Lease>, span: Range<Duration>, timing: &Timing) {
        let mut before = std::mem::take(&mut self.by_name);
        for lease in leases {
            let name = lease.name_any();
            let sighting = match before.remove(&name) {
                Some(old) if old.lease.spec == lease.spec && !old.is_deleted => Sighting { lease, ..old },
                _ => Sighting { lease, is_deleted: false, quiet_since: span.end, written_after: self.last_asked },
            };
            self.by_name.entry(name).or_insert(sighting);
        }
        // The holder of a deleted Lease may not know yet, so that Lease has to expire like any other.
        for (name, old) in before.into_iter().filter(|(_, old)| !old.is_deleted || !old.has_expired(span.end)) {
            let quiet_since = if old.is_deleted { old.quiet_since } else { span.end };
            self.by_name.insert(name, Sighting { is_deleted: true, quiet_since, written_after: None, ..old });
        }
        // After an outage nobody has renewed. Everyone gets time to, or the first one back would take all.
        if self.last_asked.is_some_and(|asked| span.start.saturating_sub(asked) > timing.suspicion()) {
            self.by_name.values_mut().for_each(|sighting| sighting.quiet_since = span.end);
        }
        self.last_asked = Some(span.start);
    }

    /// Takes in the answer to a write of ours.
    pub fn wrote(&mut self, lease: Lease, span: Range<Duration>) {
        let name = lease.name_any();
        let sighting = Sighting { lease, is_deleted: false, quiet_since: span.end, written_after: Some(span.start) };
        self.by_name.insert(name, sighting);
    }

    /// Gives up the right that a Lease confers until it is next renewed. A release may land at any time till then.
    pub fn renounce(&mut self, name: &str) {
        if let Some(sighting) = self.by_name.get_mut(name) {
            sighting.written_after = None;
        }
    }

    pub fn get(&self, name: &str) -> Option<&Sighting> {
        self.by_name.get(name)
    }

    /// What a write has to expect.
    pub fn stored(&self, name: &str) -> Option<&Lease> {
        self.get(name).filter(|sighting| !sighting.is_deleted).map(|sighting| &sighting.lease)
    }

    /// Empty if there is none.
    pub fn holder(&self, name: &str) -> &str {
        self.get(name).map_or("", Sighting::holder)
    }

    pub fn existing(&self) -> impl Iterator<Item = (&str, &Sighting)> {
        self.by_name.iter().filter(|(_, sighting)| !sighting.is_deleted).map(|(name, sighting)| (&**name, sighting))
    }
}

impl Sighting {
    pub fn holder(&self) -> &str {
        self.lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
    }

    pub fn silence(&self, now: Duration) -> Duration {
        now.saturating_sub(self.quiet_since)
    }

    pub fn has_expired(&self, now: Duration) -> bool {
        self.silence(now) > self.duration()
    }

    pub fn needs_renewal(&self, timing: &Timing, now: Duration) -> bool {
        self.written_after.is_none_or(|written| now >= written + timing.retry_period)
    }

    /// Until when no rival can have taken it, with our margin. A holder with other flags may state a shorter duration.
    pub fn deadline(&self, timing: &Timing) -> Option<Duration> {
        let share = self.duration().div_duration_f64(timing.lease_duration).min(1.0);
        Some(self.written_after? + timing.renew_deadline.mul_f64(share))
    }

    fn duration(&self) -> Duration {
        let seconds = self.lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
        Duration::from_secs(seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or_default())
    }
}
