//! The annotation in which a Rollout remembers what has been sent about it.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// The Unix time of each key. [`Condition::key`](crate::Condition::key) makes those.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sent(BTreeMap<String, i64>);

impl Sent {
    /// Beyond this, the oldest are forgotten.
    pub(crate) const MOST_KEYS: usize = 100;

    /// What is malformed counts as empty, as in Argo.
    pub fn read(annotation: Option<&str>) -> Self {
        Self(annotation.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default())
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn time(&self, key: &str) -> Option<i64> {
        self.0.get(key).copied()
    }

    pub fn into_keys(self) -> impl Iterator<Item = String> {
        self.0.into_keys()
    }

    pub fn add(&mut self, key: &str, now: Timestamp) {
        self.0.remove(key);
        let mut by_age: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
        by_age.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        self.0 = by_age.into_iter().take(Self::MOST_KEYS - 1).chain([(key.to_owned(), now.as_second())]).collect();
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// There is no annotation once it is empty.
    pub fn annotation(&self) -> Option<String> {
        serde_json::to_string(&self.0).ok().filter(|_| !self.0.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_key_makes_room_and_never_the_new_one() {
        let mut sent = Sent::read(Some("not JSON"));
        assert_eq!(sent.annotation(), None);
        (1..=100).for_each(|second| sent.add(&format!("k{second}"), Timestamp::constant(second, 0)));
        sent.add("from a slow clock", Timestamp::UNIX_EPOCH);
        assert_eq!(
            (sent.0.len(), sent.has("k1"), sent.has("k2"), sent.has("from a slow clock")),
            (100, false, true, true)
        );
        assert_eq!(Sent::read(sent.annotation().as_deref()), sent);
    }
}
