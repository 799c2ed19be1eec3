//! A map with approximate least-recently-used eviction.

use rustc_hash::FxHashMap;

/// Holds the most recently used entries: at least half of its capacity, and at most all of it.
///
/// Unlike a set-associative cache, it behaves the same wherever the data happens to be allocated.
pub struct LruCache<V> {
    young: FxHashMap<u64, V>,
    old: FxHashMap<u64, V>,
    generation: usize,
}

impl<V: Default + Copy> LruCache<V> {
    pub fn new(capacity: u64) -> Self {
        let generation = (capacity / 2).max(1) as usize;
        Self {
            young: FxHashMap::default(),
            old: FxHashMap::default(),
            generation,
        }
    }

    /// The entry for `key`, which starts as the default.
    pub fn get_or_insert(&mut self, key: u64) -> &mut V {
        if self.young.len() >= self.generation && !self.young.contains_key(&key) {
            let kept = self.old.get(&key).copied().unwrap_or_default();
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
            return self.young.entry(key).or_insert(kept);
        }
        self.young
            .entry(key)
            .or_insert_with(|| self.old.get(&key).copied().unwrap_or_default())
    }

    pub fn clear(&mut self) {
        self.young.clear();
        self.old.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::LruCache;

    #[test]
    fn keeps_half_its_capacity_and_forgets_beyond_all_of_it() {
        for warm_up in 0..20 {
            for (others, kept) in [(4, true), (8, false)] {
                let mut cache = LruCache::<bool>::new(8);
                (100..100 + warm_up).for_each(|key| _ = cache.get_or_insert(key));
                *cache.get_or_insert(0) = true;
                (1..=others).for_each(|key| _ = cache.get_or_insert(key));
                assert_eq!(
                    *cache.get_or_insert(0),
                    kept,
                    "{others} others after {warm_up}"
                );
            }
        }
    }
}
