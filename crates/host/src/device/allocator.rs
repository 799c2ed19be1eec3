//! The cache of freed device memory. Each block is a whole driver allocation, so it can be freed
//! alone, and shared with another process.

use std::collections::BTreeMap;

use crate::mapping::Block;

/// Bounds the driver's per-allocation overhead, which the byte limit does not count.
const MAX_CACHED_BLOCKS: usize = 4096;

pub struct BlockCache {
    byte_limit: usize,
    cached_bytes: usize,
    /// The address, by size and then by descending age.
    by_size: BTreeMap<(usize, u64), usize>,
    /// The size, by descending age.
    by_age: BTreeMap<u64, usize>,
    insertion_count: u64,
}

impl BlockCache {
    pub fn new(byte_limit: usize) -> Self {
        Self {
            byte_limit,
            cached_bytes: 0,
            by_size: BTreeMap::new(),
            by_age: BTreeMap::new(),
            insertion_count: 0,
        }
    }

    /// The smallest block of at least `bytes`, if it wastes at most an eighth of that.
    pub fn take(&mut self, bytes: usize) -> Option<Block> {
        let sizes = (bytes, 0)..=(bytes.saturating_add(bytes / 8), u64::MAX);
        let (&key, _) = self.by_size.range(sizes).next()?;
        Some(self.remove(key))
    }

    /// Caches `block`, and passes to `free` the blocks that then exceed the limits, oldest first.
    pub fn insert(&mut self, block: Block, mut free: impl FnMut(Block)) {
        if block.bytes > self.byte_limit {
            return free(block);
        }
        self.insertion_count += 1;
        self.by_size
            .insert((block.bytes, self.insertion_count), block.address);
        self.by_age.insert(self.insertion_count, block.bytes);
        self.cached_bytes += block.bytes;
        while self.cached_bytes > self.byte_limit || self.by_age.len() > MAX_CACHED_BLOCKS {
            self.take_oldest().map(&mut free);
        }
    }

    pub fn take_oldest(&mut self) -> Option<Block> {
        let (&age, &bytes) = self.by_age.first_key_value()?;
        Some(self.remove((bytes, age)))
    }

    fn remove(&mut self, (bytes, age): (usize, u64)) -> Block {
        self.by_age.remove(&age);
        self.cached_bytes -= bytes;
        let address = self
            .by_size
            .remove(&(bytes, age))
            .expect("both maps hold the block");
        Block { address, bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn cache_matches_a_list_in_insertion_order(
            steps in prop::collection::vec((any::<bool>(), 1..120usize), 0..200),
            byte_limit in 0..600usize,
        ) {
            let (mut cache, mut model) = (BlockCache::new(byte_limit), Vec::<Block>::new());
            for (address, (is_insertion, bytes)) in steps.into_iter().enumerate() {
                if is_insertion {
                    let (block, mut freed, mut expected) = (Block { address, bytes }, vec![], vec![]);
                    cache.insert(block, |block| freed.push(block));
                    if bytes > byte_limit { expected.push(block) } else { model.push(block) }
                    while model.iter().map(|block| block.bytes).sum::<usize>() > byte_limit {
                        expected.push(model.remove(0));
                    }
                    prop_assert_eq!(freed, expected);
                } else {
                    let fits = model.iter().filter(|block| bytes <= block.bytes && block.bytes * 8 <= bytes * 9);
                    let expected = fits.min_by_key(|block| block.bytes).copied();
                    prop_assert_eq!(cache.take(bytes), expected);
                    model.retain(|block| Some(*block) != expected);
                }
            }
            prop_assert_eq!(std::iter::from_fn(|| cache.take_oldest()).collect::<Vec<_>>(), model);
        }
    }

    #[test]
    fn block_count_is_bounded() {
        let (mut cache, mut freed) = (BlockCache::new(usize::MAX), Vec::new());
        for address in 0..MAX_CACHED_BLOCKS + 2 {
            cache.insert(Block { address, bytes: 1 }, |block| {
                freed.push(block.address)
            });
        }
        assert_eq!(freed, [0, 1]);
    }
}
