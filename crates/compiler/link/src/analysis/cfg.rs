//! Reachability, dominance and loops in a function's control-flow graph.

use crate::collections::{Map, Set};
use warpomp_llvm::{Block, Function};

/// The blocks that `start` can reach, itself included, in breadth-first order, without the edges
/// for which `is_removed` holds.
pub fn find_reachable_blocks<'m>(
    start: Block<'m>,
    is_removed: impl Fn(Block<'m>, Block<'m>) -> bool,
) -> Set<Block<'m>> {
    let mut reached = Set::from_iter([start]);
    let mut index = 0;
    while let Some(&block) = reached.get_index(index) {
        reached.extend(
            block
                .successors()
                .filter(|&target| !is_removed(block, target)),
        );
        index += 1;
    }
    reached
}

/// The blocks that can only run after the edge from `source` to `target` has been taken.
pub fn find_blocks_dominated_by_edge<'m>(source: Block<'m>, target: Block<'m>) -> Set<Block<'m>> {
    let entry = source.function().entry_block();
    let bypassing = find_reachable_blocks(entry, |from, to| (from, to) == (source, target));
    let mut dominated = find_reachable_blocks(target, |_, to| bypassing.contains(&to));
    dominated.retain(|block| !bypassing.contains(block));
    dominated
}

/// The header of each loop in `function`, with its latches.
pub fn find_loops(function: Function<'_>) -> Map<Block<'_>, Vec<Block<'_>>> {
    let entry = function.entry_block();
    let mut loops = Map::<_, Vec<_>>::default();
    // Whether each visited block is still on the depth-first path.
    let mut is_on_path = Map::from_iter([(entry, true)]);
    let mut path = vec![(entry, entry.successors())];
    while let Some((block, successors)) = path.last_mut() {
        let block = *block;
        let Some(target) = successors.next() else {
            is_on_path[&block] = false;
            path.pop();
            continue;
        };
        match is_on_path.get(&target) {
            Some(true) => loops.entry(target).or_default().push(block),
            Some(false) => {}
            None => {
                is_on_path.insert(target, true);
                path.push((target, target.successors()));
            }
        }
    }
    loops
}

/// The blocks of the loop that has `header` and `latches`, those of its inner loops included.
pub fn find_loop_blocks<'m>(header: Block<'m>, latches: &[Block<'m>]) -> Set<Block<'m>> {
    let mut blocks = Set::from_iter([header]);
    blocks.extend(latches);
    let mut index = 1;
    while let Some(&block) = blocks.get_index(index) {
        blocks.extend(block.predecessors());
        index += 1;
    }
    blocks
}
