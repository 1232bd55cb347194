//! How Leases and their holders are named. Replicas of every release read these.

use xxhash_rust::xxh3::xxh3_64;

/// Argo Rollouts' Lease, which an instance id adds a suffix to.
pub const LEADER_LEASE: &str = "argo-rollouts-controller-lock";
pub(crate) const REPLICA_LEASE_PREFIX: &str = "serin-replica-";
/// On the Leases of shards and replicas: the instance id, or nothing.
pub(crate) const INSTANCE_LABEL: &str = "serin.dev/instance";
/// On a replica's Lease: the shards that it has in memory.
pub(crate) const LISTED_ANNOTATION: &str = "serin.dev/listed";
const SERIN: &str = "_serin";

/// The replicas that work together. It is part of a holder's identity, so that it changes with the holder in one
/// write, which an annotation would not when Argo Rollouts takes the Lease.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub instance_id: Option<String>,
    pub shards: Option<u8>,
    /// The only namespace that is served, if there is one.
    pub namespace: Option<String>,
    /// It also holds the Lease that Argo Rollouts v1.9 uses whatever its instance id.
    pub also_unsuffixed: bool,
}

impl Group {
    /// Such as `serin-5d9c-x2x7q_1f0c9a7e5b3d4c21_serin,id=blue,shards=16`.
    pub(crate) fn identity(&self, host: &str, token: &str) -> String {
        let settings = [
            ("id", self.instance_id.clone()),
            ("shards", self.shards.map(|count| count.to_string())),
            ("namespace", self.namespace.clone()),
            ("unsuffixed", self.also_unsuffixed.then(|| "true".into())),
        ];
        let settings = settings.into_iter().filter_map(|(key, value)| Some(format!(",{key}={}", value?)));
        format!("{}_{token}{SERIN}{}", host.replace(',', ""), settings.collect::<String>())
    }

    /// `None` for a holder that is not Serin, or has a setting that this release does not know.
    pub fn of(holder: &str) -> Option<Self> {
        let mut parts = holder.split(',');
        parts.next().filter(|replica| replica.ends_with(SERIN))?;
        parts.try_fold(Self::default(), |group, setting| match setting.split_once('=')? {
            ("id", id) => Some(Self { instance_id: Some(id.into()), ..group }),
            ("shards", count) => Some(Self { shards: Some(count.parse().ok()?), ..group }),
            ("namespace", namespace) => Some(Self { namespace: Some(namespace.into()), ..group }),
            ("unsuffixed", "true") => Some(Self { also_unsuffixed: true, ..group }),
            _ => None,
        })
    }

    pub fn leader_lease(&self) -> String {
        format!("{LEADER_LEASE}{}", self.suffix())
    }

    pub fn shard_lease(&self, shard: u8) -> String {
        format!("serin-shard-{shard}-of-{}{}", self.shards.unwrap_or(1), self.suffix())
    }

    fn suffix(&self) -> String {
        let Some(id) = &self.instance_id else { return String::new() };
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
        let is_label = |part: &str| part.starts_with(is_plain) && part.ends_with(is_plain);
        if id.split('.').all(is_label) && id.chars().all(|letter| is_plain(letter) || "-.".contains(letter)) {
            return format!("-{id}");
        }
        // A label's value may have capitals and underscores, and a Lease's name may not.
        let stem = id.to_ascii_lowercase().replace(|letter| !is_plain(letter), "-");
        format!("-{stem}-{:08x}", xxh3_64(id.as_bytes()) as u32)
    }
}

/// The host's name in a holder's identity, which in a cluster is the pod's.
pub fn host_of(holder: &str) -> &str {
    holder.split('_').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instance(id: &str) -> Group {
        Group { instance_id: Some(id.into()), ..Group::default() }
    }

    #[test]
    fn names_are_fixed_for_every_release() {
        let group =
            Group { shards: Some(16), namespace: Some("shop".into()), also_unsuffixed: true, ..instance("blue") };
        assert_eq!(group.identity("pod", "1f"), "pod_1f_serin,id=blue,shards=16,namespace=shop,unsuffixed=true");
        assert_eq!(Group::of(&group.identity("pod", "1f")), Some(group.clone()));
        assert_eq!(Group::of("pod_1f_serin"), Some(Group::default()));
        assert_eq!(group.shard_lease(3), "serin-shard-3-of-16-blue");
        assert_eq!(group.leader_lease(), "argo-rollouts-controller-lock-blue");
        assert_eq!(Group::default().leader_lease(), "argo-rollouts-controller-lock");
    }

    #[test]
    fn any_other_holder_is_a_stranger() {
        for holder in ["", "argo_0b1c-uuid", "pod_1f_serin,shards=x", "pod_1f_serin,hash=2", "pod_1f_serin,"] {
            assert_eq!(Group::of(holder), None, "{holder}");
        }
    }

    #[test]
    fn ids_that_no_lease_can_be_named_after_stay_apart() {
        let names = ["a-b", "a_b", "A-b", "a..b", "a.-b"].map(|id| instance(id).leader_lease());
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
        assert!(names.iter().all(|name| !name.contains(['_', 'A', '.'])), "{names:?}");
    }
}
