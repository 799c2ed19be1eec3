//! The tree in which teams combine the records of an array reduction, in place.
//!
//! A node's children are up to [`FAN_IN`] records, and its value replaces the first of them. The
//! shape depends only on the number of records, so the order of the operations is fixed.

/// The most children of a node.
pub const FAN_IN: u32 = 8;

/// A node, whose children are the records `first_record + index * stride` for each `index` below
/// `child_count`.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// The record of the first child, and of the node.
    pub first_record: u32,
    /// From one child's record to the next.
    pub stride: u32,
    /// At least one.
    pub child_count: u32,
    /// Whether the node's value is the result.
    pub is_root: bool,
}

impl Node {
    /// The lowest node above `record`, among `record_count` records.
    #[inline(always)]
    pub fn find_above(record: u32, record_count: u32) -> Self {
        Self::find_at_level(record, 1, record_count)
    }

    /// The parent of a node that is not the root.
    #[inline(always)]
    pub fn find_parent(self, record_count: u32) -> Self {
        Self::find_at_level(self.first_record, self.stride * FAN_IN, record_count)
    }

    #[inline(always)]
    fn find_at_level(record: u32, stride: u32, record_count: u32) -> Self {
        let span = stride * FAN_IN;
        let first_record = record & !(span - 1);
        let later_children = (record_count - 1 - first_record) >> stride.trailing_zeros();
        Self {
            first_record,
            stride,
            child_count: FAN_IN.min(later_children + 1),
            is_root: span >= record_count,
        }
    }

    /// For a node with several children: an index below the number of records that no other has.
    #[inline(always)]
    pub fn get_counter_index(self) -> u32 {
        self.first_record + self.stride
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn generate_arrivals() -> impl Strategy<Value = Vec<u32>> {
        (1..600u32).prop_flat_map(|count| Just(Vec::from_iter(0..count)).prop_shuffle())
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn root_gets_every_record_once_and_in_order(arrivals in generate_arrivals()) {
            let count = arrivals.len() as u32;
            let mut records = vec![Vec::new(); arrivals.len()];
            let (mut counters, mut results) = (vec![0; arrivals.len()], Vec::new());
            for record in arrivals {
                records[record as usize].push(record);
                let mut node = Node::find_above(record, count);
                loop {
                    if node.child_count > 1 {
                        let counter = &mut counters[node.get_counter_index() as usize];
                        *counter += 1;
                        if *counter != node.child_count {
                            break;
                        }
                    }
                    let children = (0..node.child_count)
                        .map(|index| (node.first_record + index * node.stride) as usize);
                    let value: Vec<_> = children.flat_map(|child| records[child].clone()).collect();
                    if node.is_root {
                        results.push(value);
                        break;
                    }
                    records[node.first_record as usize] = value;
                    node = node.find_parent(count);
                }
            }
            prop_assert_eq!(results, [Vec::from_iter(0..count)]);
        }
    }
}
