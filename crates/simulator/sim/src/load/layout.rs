//! Orders a function's blocks so that diverged lanes reconverge.
//!
//! A warp always runs the lanes that are earliest in the code. They then reconverge where paths
//! join only if every block follows those that lead to it, and if each loop is contiguous and has
//! its back edge last. Compilers lay code out for other goals, so it is rearranged here.

use crate::Class;
use crate::code::{Instr, Op, falls_through};
use std::ops::Range;

/// Loops nested deeper than this are not kept contiguous, which bounds the time taken.
const MAX_LOOP_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum LayoutItem {
    Block(usize),
    /// A jump to this loop header, through which all the loop's back edges go.
    Latch(usize),
}

struct Graph {
    predecessors: Vec<Vec<usize>>,
    /// Which set of blocks each one was last put in.
    set: Vec<usize>,
    sets: usize,
    order: Vec<LayoutItem>,
}

impl Graph {
    /// Appends `blocks`, which are in reverse postorder and make up one set. In that order, the
    /// blocks of the set that lead to the first one left are its loop (Kosaraju's algorithm).
    fn append(&mut self, blocks: &[usize], depth: usize) {
        let Some(&first) = blocks.first() else { return };
        let (set, first_loop) = (self.set[first], self.sets + 1);
        let mut loops: Vec<Vec<usize>> = Vec::new();
        for &block in blocks {
            if self.set[block] == set {
                self.sets += 1;
                loops.push(Vec::new());
                let mut pending = vec![block];
                while let Some(member) = pending.pop() {
                    if self.set[member] == set {
                        self.set[member] = self.sets;
                        pending.extend(&self.predecessors[member]);
                    }
                }
            }
            loops[self.set[block] - first_loop].push(block);
        }
        for members in loops {
            let (header, body) = (members[0], &members[1..]);
            let back_edges: Vec<_> = self.predecessors[header]
                .iter()
                .copied()
                .filter(|&from| self.set[from] == self.set[header])
                .collect();
            self.order.push(LayoutItem::Block(header));
            self.set[header] = 0;
            if depth < MAX_LOOP_DEPTH {
                self.append(body, depth + 1);
            } else {
                self.order
                    .extend(body.iter().copied().map(LayoutItem::Block));
            }
            if back_edges
                .iter()
                .any(|&from| self.order.last() != Some(&LayoutItem::Block(from)))
            {
                self.order.push(LayoutItem::Latch(header));
            }
        }
    }
}

fn compute_reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    let (mut order, mut stack) = (Vec::new(), vec![(0, successors[0].iter())]);
    seen[0] = true;
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                stack.push((next, successors[next].iter()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Reorders `code` and relocates it to the pc `entry`. Unreachable blocks are dropped.
pub(super) fn order_blocks(
    mut code: Vec<Instr>,
    blocks: &[Range<usize>],
    entry: u32,
) -> Vec<Instr> {
    let successors: Vec<Vec<usize>> = (0..blocks.len())
        .map(|index| {
            let last = &mut code[blocks[index].end - 1];
            let next = falls_through(last).then_some(index + 1);
            for target in last.jump_targets_mut() {
                *target = blocks.partition_point(|block| block.start < *target as usize) as u32;
            }
            // The successor that is searched last comes first, so the fall-through stays in place.
            last.jump_targets_mut()
                .iter()
                .map(|&target| target as usize)
                .chain(next)
                .collect()
        })
        .collect();
    let reached = compute_reverse_postorder(&successors);
    let mut graph = Graph {
        predecessors: vec![Vec::new(); blocks.len()],
        set: vec![1; blocks.len()],
        sets: 1,
        order: Vec::new(),
    };
    for &block in &reached {
        successors[block]
            .iter()
            .for_each(|&next| graph.predecessors[next].push(block));
    }
    graph.append(&reached, 0);

    // Jump targets are item indices until every item has its pc.
    let (mut item_of, mut latch_of) = (vec![0; blocks.len()], vec![None; blocks.len()]);
    for (index, &item) in graph.order.iter().enumerate() {
        match item {
            LayoutItem::Block(block) => item_of[block] = index,
            LayoutItem::Latch(header) => latch_of[header] = Some(index),
        }
    }
    let route = |from: usize, block: usize| {
        latch_of[block]
            .filter(|&latch| (item_of[block]..latch).contains(&from))
            .unwrap_or(item_of[block])
    };
    let mut code: Vec<_> = code.into_iter().map(Some).collect();
    let (mut arranged, mut addresses) = (Vec::<Instr>::with_capacity(code.len()), Vec::new());
    for (index, &item) in graph.order.iter().enumerate() {
        addresses.push(entry + arranged.len() as u32);
        let next = match item {
            LayoutItem::Latch(header) => Some(item_of[header]),
            LayoutItem::Block(block) => {
                arranged.extend(
                    code[blocks[block].clone()]
                        .iter_mut()
                        .filter_map(Option::take),
                );
                let last = arranged.last_mut().expect("a block is never empty");
                last.jump_targets_mut()
                    .iter_mut()
                    .for_each(|target| *target = route(index, *target as usize) as u32);
                falls_through(last).then(|| route(index, block + 1))
            }
        };
        if let Some(next) = next.filter(|&next| next != index + 1) {
            let Instr { line, source, .. } = arranged[arranged.len() - 1];
            arranged.push(Instr {
                line,
                source,
                ..Instr::new(Op::Branch(next as u32), Class::Branch, &[], &[])
            });
        }
    }
    arranged
        .iter_mut()
        .flat_map(Instr::jump_targets_mut)
        .for_each(|target| *target = addresses[*target as usize]);
    arranged
}
