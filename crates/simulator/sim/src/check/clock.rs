//! Vector clocks over all threads of a launch.
//!
//! A flat clock would have an entry for each of a million threads. These are immutable radix
//! trees that share their subtrees, so copying is free, and a join visits only what differs.

use std::rc::Rc;

const FANOUT_BITS: u32 = 3;
const FANOUT: usize = 1 << FANOUT_BITS;

/// A time for each lane of a warp.
type Times = [u32; 32];

enum Node {
    Leaf(Times),
    Inner([Clock; FANOUT]),
}

/// Where a leaf is, in a tree of `levels` inner levels. All clocks of a launch are equally deep.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub index: u64,
    pub levels: u32,
}

impl Key {
    /// The depth of a tree with this many leaves.
    pub fn get_level_count(leaves: u64) -> u32 {
        (u64::BITS - leaves.leading_zeros()).div_ceil(FANOUT_BITS)
    }

    /// Which child leads to the leaf, and the key within it.
    fn descend(self) -> (usize, Self) {
        let levels = self.levels - 1;
        (
            (self.index >> (levels * FANOUT_BITS)) as usize % FANOUT,
            Self { levels, ..self },
        )
    }
}

/// For each thread, the time up to which its accesses are known to have happened. 0 is never.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Rc<Node>>);

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    pub fn get(&self, mut key: Key, lane: usize) -> u32 {
        let mut clock = self;
        loop {
            match clock.0.as_deref() {
                None => return 0,
                Some(Node::Leaf(times)) => return times[lane],
                Some(Node::Inner(children)) => {
                    let child;
                    (child, key) = key.descend();
                    clock = &children[child];
                }
            }
        }
    }

    /// Raises the times of `lanes` in one leaf to at least `time`.
    pub fn raise(&mut self, key: Key, lanes: u32, time: u32) {
        if crate::lanes::iter_lanes(lanes).any(|lane| self.get(key, lane) < time) {
            *self = self.with_raised_times(key, lanes, time);
        }
    }

    fn with_raised_times(&self, key: Key, lanes: u32, time: u32) -> Self {
        let node = if key.levels == 0 {
            let mut times = if let Some(Node::Leaf(times)) = self.0.as_deref() {
                *times
            } else {
                Times::default()
            };
            crate::lanes::iter_lanes(lanes).for_each(|lane| times[lane] = times[lane].max(time));
            Node::Leaf(times)
        } else {
            let mut children = if let Some(Node::Inner(children)) = self.0.as_deref() {
                children.clone()
            } else {
                Default::default()
            };
            let (child, key) = key.descend();
            children[child] = children[child].with_raised_times(key, lanes, time);
            Node::Inner(children)
        };
        Self(Some(Rc::new(node)))
    }

    /// Sets this clock to the element-wise maximum of itself and `other`. Subtrees of `other` are
    /// preferred, so that clocks converge on the same nodes.
    pub fn join(&mut self, other: &Self) {
        if other.is_empty() || self.ptr_eq(other) {
            return;
        }
        let joined = match (self.0.as_deref(), other.0.as_deref()) {
            (Some(Node::Leaf(ours)), Some(Node::Leaf(theirs))) => {
                match std::array::from_fn(|lane| ours[lane].max(theirs[lane])) {
                    times if times == *theirs => None,
                    times if times == *ours => return,
                    times => Some(Node::Leaf(times)),
                }
            }
            (Some(Node::Inner(ours)), Some(Node::Inner(theirs))) => {
                let mut children = ours.clone();
                children
                    .iter_mut()
                    .zip(theirs)
                    .for_each(|(child, theirs)| child.join(theirs));
                let equals = |others: &[Self; FANOUT]| {
                    children
                        .iter()
                        .zip(others)
                        .all(|(child, other)| child.ptr_eq(other))
                };
                match (equals(theirs), equals(ours)) {
                    (true, _) => None,
                    (_, true) => return,
                    _ => Some(Node::Inner(children)),
                }
            }
            _ => None,
        };
        *self = joined.map_or_else(|| other.clone(), |node| Self(Some(Rc::new(node))));
    }

    /// The join of many clocks, of which neighbours are often the same.
    pub fn join_all<'a>(&mut self, others: impl Iterator<Item = &'a Self>) {
        let mut last = &Self::default();
        for other in others {
            if !other.ptr_eq(last) {
                self.join(other);
                last = other;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_behave_as_plain_arrays() {
        const LEAVES: usize = 70;
        let key = |leaf: usize| Key {
            index: leaf as u64,
            levels: Key::get_level_count(LEAVES as u64),
        };
        let mut random = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(Clock::default(), [Times::default(); LEAVES]); 6];
        for time in 1..1000 {
            let (other, other_model) = clocks[random.usize(..6)].clone();
            let (clock, model) = &mut clocks[random.usize(..6)];
            if random.bool() {
                let (leaf, lanes, time) =
                    (random.usize(..LEAVES), random.u32(..), random.u32(..time));
                clock.raise(key(leaf), lanes, time);
                crate::lanes::iter_lanes(lanes)
                    .for_each(|lane| model[leaf][lane] = model[leaf][lane].max(time));
            } else {
                clock.join(&other);
                for (ours, theirs) in model
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(other_model.as_flattened())
                {
                    *ours = *theirs.max(ours);
                }
            }
            let times: [Times; LEAVES] =
                std::array::from_fn(|leaf| std::array::from_fn(|lane| clock.get(key(leaf), lane)));
            assert_eq!(times, *model);
        }
    }
}
