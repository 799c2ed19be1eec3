//! Backward dataflow analysis: which values of a function are used on every path, and which on
//! none.
//!
//! A computation or a direct call only propagates a value. Every other instruction uses its
//! operands. Registers are analysed byte by byte, since the optimiser merges narrow loads into one
//! word and then extracts its bytes.

use crate::alu::OpSemantics;
use crate::code::{Instr, Op, Reg, falls_through, find_basic_blocks};
use crate::lanes::{Lanes, filter_lanes, iter_lanes, low_bit_mask};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Masks of a register's bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct DemandedBytes {
    demanded: u8,
    /// Those that some reader leaves out.
    ignored: u8,
}

type RegisterDemands = FxHashMap<Reg, DemandedBytes>;

/// For each byte of a result, the bytes of `src[0]` that it comes from.
#[derive(Clone, Copy)]
pub(crate) struct ByteMap(pub [u8; 8]);

/// Masks of the bytes of a load.
#[derive(Clone, Copy, Default)]
pub(crate) struct LoadedBytes {
    /// Those that some path reads.
    pub read: u32,
    pub certain: u32,
    /// Those of the elements whose bytes are extracted separately.
    pub split: u32,
}

/// The result of the use analysis for one instruction.
#[derive(Clone, Default)]
pub(crate) struct UseInfo {
    /// Whether some path reads a result.
    pub is_read: bool,
    /// Whether it computes a value that is certain to be used.
    pub is_certain: bool,
    pub loaded: LoadedBytes,
    /// If it only moves or masks the bits of one register.
    pub byte_map: Option<ByteMap>,
    /// At the start of a basic block, the registers that may yet be read.
    pub live: Option<Box<RegisterDemands>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Analysis {
    MayBeRead,
    MustBeUsed,
}

impl ByteMap {
    fn of(instr: &Instr, constants: &[Lanes]) -> Option<Self> {
        let Op::Compute {
            function,
            semantics: OpSemantics::Bitwise | OpSemantics::AndOr,
        } = &instr.op
        else {
            return None;
        };
        let constant = |source: Reg| source.is_constant().then(|| constants[source.index()].0[0]);
        let [b, c, d] = [1, 2, 3].map(|index| constant(instr.src[index]));
        let (b, c, d) = (b?, c?, d?);
        let changed: [u64; 8] = std::array::from_fn(|from| {
            function.compute_lane([0xFF << (from * 8), b, c, d])
                ^ function.compute_lane([0, b, c, d])
        });
        Some(Self(std::array::from_fn(|to| {
            filter_lanes(0xFF, |from| changed[from] >> (to * 8) & 0xFF != 0) as u8
        })))
    }

    fn get_source_bytes(self, bytes: u8) -> u8 {
        iter_lanes(bytes.into()).fold(0, |origin, byte| origin | self.0[byte])
    }
}

/// The bytes of `operand` that an instruction other than a computation uses.
pub(crate) fn get_used_bytes(instr: &Instr, operand: Reg) -> u8 {
    match instr.op {
        Op::Store(memory) if operand != instr.src[0] => {
            low_bit_mask(memory.element.bytes() as u32) as u8
        }
        _ => u8::MAX,
    }
}

/// The operands that decide the result of a computation, whatever the others are.
fn get_controlling_operands(instr: &Instr, semantics: OpSemantics) -> &[Reg] {
    match semantics {
        OpSemantics::Select => &instr.src[2..],
        OpSemantics::AndOr if instr.src[..2].iter().all(|source| !source.is_constant()) => &[],
        _ => &instr.src,
    }
}

fn join(set: &mut RegisterDemands, register: Reg, demanded: u8, ignored: u8) {
    if register.is_variable() {
        let known = set.entry(register).or_default();
        (known.demanded, known.ignored) = (known.demanded | demanded, known.ignored | ignored);
    }
}

/// The bytes of a load that `set` demands, and those of the elements of which it ignores some.
fn get_loaded_bytes(instr: &Instr, set: &RegisterDemands) -> (u32, u32) {
    let Op::Load(memory) = instr.op else {
        return (0, 0);
    };
    let bytes = memory.element.bytes() as u32;
    let whole = low_bit_mask(bytes) as u32;
    let (mut all_demanded, mut split) = (0, 0);
    for (index, result) in (0..).zip(&instr.dst) {
        let Some(demand) = set.get(result) else {
            continue;
        };
        let demanded = u32::from(demand.demanded);
        let demanded = match bytes {
            8 if demanded != 0 => whole,
            // The bytes above an element may be copies of its sign.
            _ => demanded & whole | u32::from(demanded > whole) << (bytes - 1),
        };
        all_demanded |= demanded << (index * bytes);
        if bytes < 8 && u32::from(demand.ignored) & whole != 0 {
            split |= whole << (index * bytes);
        }
    }
    (all_demanded, split)
}

struct Dataflow<'a> {
    entry: u32,
    result_slots: u32,
    code: &'a [Instr],
    byte_map: Vec<Option<ByteMap>>,
    blocks: Vec<Range<usize>>,
}

impl Dataflow<'_> {
    /// The transfer function: turns `set` after instruction `at` into the set before it.
    fn transfer_backward(&self, analysis: Analysis, at: usize, set: &mut RegisterDemands) {
        let instr = &self.code[at];
        let (must, is_guarded) = (analysis == Analysis::MustBeUsed, instr.guard.is_some());
        let result = set.get(&instr.dst[0]).copied().unwrap_or_default();
        if must || !is_guarded {
            instr.results().for_each(|result| _ = set.remove(&result));
        }
        match (&instr.op, self.byte_map[at]) {
            _ if must && is_guarded => {}
            (Op::Call(site), _) if must && site.callee.is_some() => {}
            (Op::Compute { .. }, _) if must && result.demanded == 0 => {}
            (_, Some(byte_map)) => {
                let ignored =
                    !byte_map.get_source_bytes(u8::MAX) | byte_map.get_source_bytes(result.ignored);
                let ignored = if must { 0 } else { ignored };
                join(
                    set,
                    instr.src[0],
                    byte_map.get_source_bytes(result.demanded),
                    ignored,
                );
            }
            (&Op::Compute { semantics, .. }, _) if must => {
                let sources = get_controlling_operands(instr, semantics).iter();
                sources.for_each(|&source| join(set, source, u8::MAX, 0));
            }
            _ => instr.operands(self.result_slots).for_each(|operand| {
                let used = get_used_bytes(instr, operand);
                join(set, operand, used, if must { 0 } else { !used });
            }),
        }
        if let Some((predicate, _)) = instr.guard {
            join(set, predicate, u8::MAX, 0);
        }
    }

    /// The set at the end of `block`, from those at the starts of its successors. Successors that
    /// have none yet are left out, so that a loop does not make its own values look unused.
    fn merge_successors(
        &self,
        analysis: Analysis,
        block: usize,
        starts: &[Option<RegisterDemands>],
    ) -> Option<RegisterDemands> {
        let last = &self.code[self.blocks[block].end - 1];
        let ends = match last.op {
            Op::Return | Op::Exit => analysis == Analysis::MustBeUsed || last.guard.is_none(),
            Op::Trap => last.guard.is_none(),
            _ => false,
        };
        if ends {
            return Some(RegisterDemands::default());
        }
        let block_at = |&target: &u32| {
            self.blocks
                .partition_point(|block| block.start < (target - self.entry) as usize)
        };
        let successors = last.jump_targets().iter().map(block_at);
        let mut sets = successors
            .chain(falls_through(last).then_some(block + 1))
            .filter_map(|next| starts[next].as_ref());
        let Some(mut set) = sets.next().cloned() else {
            return (analysis == Analysis::MayBeRead).then(RegisterDemands::default);
        };
        sets.for_each(|other| match analysis {
            Analysis::MayBeRead => other.iter().for_each(|(&register, demand)| {
                join(&mut set, register, demand.demanded, demand.ignored)
            }),
            Analysis::MustBeUsed => set.retain(|register, demand| {
                demand.demanded &= other.get(register).map_or(0, |other| other.demanded);
                demand.demanded != 0
            }),
        });
        Some(set)
    }

    /// Iterates to a fixed point, and returns the set at the start of each block. `visit` gets the
    /// set after each instruction; its last call for an instruction has the final value.
    fn solve(
        &self,
        analysis: Analysis,
        mut visit: impl FnMut(usize, &RegisterDemands),
    ) -> Vec<Option<RegisterDemands>> {
        let (mut starts, mut has_changed) = (vec![None; self.blocks.len()], true);
        while std::mem::take(&mut has_changed) {
            for (index, block) in self.blocks.iter().enumerate().rev() {
                let Some(mut set) = self.merge_successors(analysis, index, &starts) else {
                    continue;
                };
                for at in block.clone().rev() {
                    visit(at, &set);
                    self.transfer_backward(analysis, at, &mut set);
                }
                has_changed |= starts[index].as_ref() != Some(&set);
                starts[index] = Some(set);
            }
        }
        starts
    }
}

/// The [`UseInfo`] of each instruction of `code`, a function body whose first pc is `entry`.
pub(crate) fn analyze_uses(
    code: &[Instr],
    entry: u32,
    result_slots: u32,
    constants: &[Lanes],
) -> Vec<UseInfo> {
    let flow = Dataflow {
        entry,
        result_slots,
        code,
        byte_map: code
            .iter()
            .map(|instr| ByteMap::of(instr, constants))
            .collect(),
        blocks: find_basic_blocks(code, entry),
    };
    let mut use_infos = vec![UseInfo::default(); code.len()];
    flow.solve(Analysis::MustBeUsed, |at, used| {
        let (use_info, result) = (&mut use_infos[at], used.get(&code[at].dst[0]));
        use_info.is_certain =
            flow.byte_map[at].is_none() && result.is_some_and(|demand| demand.demanded != 0);
        use_info.loaded.certain = get_loaded_bytes(&code[at], used).0;
    });
    let starts = flow.solve(Analysis::MayBeRead, |at, live| {
        let use_info = &mut use_infos[at];
        use_info.is_read = code[at].results().any(|result| live.contains_key(&result));
        (use_info.loaded.read, use_info.loaded.split) = get_loaded_bytes(&code[at], live);
        use_info.byte_map = flow.byte_map[at];
    });
    for (block, live) in flow.blocks.iter().zip(starts) {
        use_infos[block.start].live = live.map(Box::new);
    }
    use_infos
}
