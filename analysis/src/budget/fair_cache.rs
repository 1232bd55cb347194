//! A bounded cache in which a namespace that adds many entries evicts only its own.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

pub struct FairCache<K, V> {
    capacity: usize,
    use_count: u64,
    entries: HashMap<K, Entry<V>>,
    /// The total weight of each namespace's entries.
    weights: HashMap<Arc<str>, usize>,
}

struct Entry<V> {
    value: V,
    namespace: Arc<str>,
    weight: usize,
    last_use: u64,
}

impl<K: Eq + Hash, V: Clone + Default> FairCache<K, V> {
    /// `capacity` is in the units of the entries' weights.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, use_count: 0, entries: HashMap::new(), weights: HashMap::new() }
    }

    /// A new entry counts against `namespace`, though every namespace may use it.
    pub fn get_or_insert_default(&mut self, namespace: &str, key: K, weight: usize) -> V {
        self.use_count += 1;
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.last_use = self.use_count;
            return entry.value.clone();
        }
        let entry = Entry { value: V::default(), namespace: namespace.into(), weight, last_use: self.use_count };
        let value = entry.value.clone();
        *self.weights.entry(entry.namespace.clone()).or_default() += weight;
        self.entries.insert(key, entry);
        while self.weights.values().sum::<usize>() > self.capacity && self.evict_entry().is_some() {}
        value
    }

    /// Removes the least recently used entry of the namespace that holds the most.
    fn evict_entry(&mut self) -> Option<()> {
        let largest_weight = *self.weights.values().max()?;
        let candidates = self.entries.values().filter(|entry| self.weights[&entry.namespace] == largest_weight);
        let last_use = candidates.map(|entry| entry.last_use).min()?;
        let (_, evicted) = self.entries.extract_if(|_, entry| entry.last_use == last_use).next()?;
        *self.weights.get_mut(&evicted.namespace)? -= evicted.weight;
        self.weights.retain(|_, weight| *weight > 0);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_that_overflows_the_cache_evicts_only_its_own_entries() {
        let mut cache = FairCache::<usize, Arc<()>>::new(256);
        let quiet = cache.get_or_insert_default("quiet", 0, 1);
        let in_use = cache.get_or_insert_default("noisy", 1, 1);
        for key in 2..1000 {
            cache.get_or_insert_default("noisy", key, 1 + key % 3);
            assert!(Arc::ptr_eq(&in_use, &cache.get_or_insert_default("noisy", 1, 1)));
        }
        assert!(Arc::ptr_eq(&quiet, &cache.get_or_insert_default("quiet", 0, 1)));
        assert!(cache.entries.values().map(|entry| entry.weight).sum::<usize>() <= 256);
    }
}
