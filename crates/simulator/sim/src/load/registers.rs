//! Lets short-lived registers share slots.
//!
//! Compilers name a new register for nearly every value, and each takes 256 bytes here. Most
//! live within one basic block, so sharing their slots keeps a warp's frame in the cache.

use crate::code::{Instr, Op, Reg};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct LiveRange {
    seen: bool,
    /// Whether it is first written, for certain, and then used only in that block.
    short: bool,
    last_use: usize,
    slot: Option<u32>,
}

/// Visits the registers that `instr` reads, then those that it writes (with `true`).
fn visit_registers(instr: &mut Instr, mut visitor: impl FnMut(&mut Reg, bool)) {
    let (arguments, results) = match &mut instr.op {
        Op::Call(site) => (&mut site.arguments[..], &mut site.results[..]),
        _ => Default::default(),
    };
    let guard = instr.guard.as_mut().map(|(predicate, _)| predicate);
    instr
        .src
        .iter_mut()
        .chain(guard)
        .chain(arguments)
        .for_each(|register| visitor(register, false));
    instr
        .dst
        .iter_mut()
        .chain(results)
        .for_each(|register| visitor(register, true));
}

/// Renumbers the registers from `fixed` up to `count`, and returns the size of the frame.
pub(super) fn share_slots(
    code: &mut [Instr],
    blocks: &[Range<usize>],
    fixed: u32,
    count: u32,
) -> u32 {
    let movable = |register: Reg| !register.is_constant() && register.index() >= fixed as usize;
    let mut ranges = vec![LiveRange::default(); count as usize];
    for block in blocks {
        for at in block.clone() {
            let certain = code[at].guard.is_none();
            visit_registers(&mut code[at], |&mut register, written| {
                if movable(register) {
                    let range = &mut ranges[register.index()];
                    range.short = if range.seen {
                        range.short && range.last_use >= block.start
                    } else {
                        written && certain
                    };
                    (range.seen, range.last_use) = (true, at);
                }
            });
        }
    }

    let (mut slots, mut free, mut expired) = (fixed, Vec::new(), Vec::new());
    for (at, instr) in code.iter_mut().enumerate() {
        visit_registers(instr, |register, _| {
            if movable(*register) {
                let range = &mut ranges[register.index()];
                let slot = *range.slot.get_or_insert_with(|| {
                    range
                        .short
                        .then(|| free.pop())
                        .flatten()
                        .unwrap_or_else(|| {
                            slots += 1;
                            slots - 1
                        })
                });
                if range.last_use == at && std::mem::take(&mut range.short) {
                    expired.push(slot);
                }
                *register = Reg::slot(slot);
            }
        });
        free.append(&mut expired);
    }
    slots
}
