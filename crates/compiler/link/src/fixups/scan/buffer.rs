//! The array in which clang keeps a scan variable's value for each iteration, and its uses.

use super::element_loop::ElementLoop;
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::{Fork, THREAD_PARAMETER_COUNT};
use crate::analysis::pointers::{get_base, locate_parameter, strip_spill};
use crate::collections::Set;
use warpomp_llvm::{Instruction, Opcode, Value};

pub struct Buffer<'m> {
    /// An `alloca` or a call of `__kmpc_alloc_shared`.
    pub allocation: Instruction<'m>,
    /// The fork of a combined `parallel for`, whose encountering thread allocates the buffer.
    pub fork: Option<Fork<'m>>,
    /// The addresses past the last element.
    pub end_pointers: Vec<Instruction<'m>>,
    pub constructor: Option<ElementLoop<'m>>,
    pub destructor: Option<ElementLoop<'m>>,
    pub final_copy: FinalCopy<'m>,
}

/// The instructions that assign the last element to the original variable.
pub struct FinalCopy<'m> {
    /// The element's address, which is the first of them.
    pub source: Instruction<'m>,
    pub last: Instruction<'m>,
    /// The variable's address.
    pub original: Value<'m>,
}

fn is_end_pointer(address: Instruction) -> bool {
    let mut users = address.users();
    users.any(|user| user.match_opcode(Opcode::ICMP).is_some())
}

/// The addresses of single elements of `buffer`, in the order of their function.
pub fn find_elements<'m>(buffer: Value<'m>) -> Option<Vec<Instruction<'m>>> {
    let instructions = buffer.as_instruction()?.function().instructions();
    let elements = instructions.filter(|&address| {
        address.opcode() == Opcode::GEP && address.operand(0) == buffer && !is_end_pointer(address)
    });
    elements
        .map(|address| (address.operand_count() == 2).then_some(address))
        .collect()
}

/// The allocation that `address` comes from, and the fork that passes it.
fn find_allocation(mut address: Value<'_>) -> Option<(Instruction<'_>, Option<Fork<'_>>)> {
    let mut found_fork = None;
    loop {
        address = get_base(strip_spill(get_base(address)));
        let Some((function, index)) = locate_parameter(address) else {
            let call = address.as_call();
            let allocation = call.filter(|&call| Entry::AllocShared.is_called_by(call));
            let allocation = allocation.map(|call| *call);
            return Some((
                allocation.or(address.match_opcode(Opcode::ALLOCA))?,
                found_fork,
            ));
        };
        // Under `-g`, a region only calls the function that has its body.
        let call = function.get_single_user()?.as_call()?;
        address = if Entry::Fork.is_called_by(call) {
            let captures = found_fork.insert(Fork { call }).captures();
            *captures.get(index.checked_sub(THREAD_PARAMETER_COUNT)?)?
        } else {
            call.operand(index)
        };
    }
}

impl<'m> Buffer<'m> {
    /// The buffer at `address`.
    pub fn find(address: Value<'m>) -> Option<Self> {
        let (allocation, fork) = find_allocation(address)?;
        let users = allocation.users().filter_map(Value::as_instruction);
        let end_pointers: Vec<_> = users
            .filter(|&user| user.opcode() == Opcode::GEP && is_end_pointer(user))
            .collect();
        let find_loop = |starts: &[Instruction<'m>]| {
            let mut users = starts.iter().flat_map(|start| start.users());
            match users.find_map(|user| user.match_opcode(Opcode::PHI)) {
                Some(cursor) => ElementLoop::from_cursor(cursor).map(Some),
                None => Some(None),
            }
        };
        Some(Self {
            allocation,
            fork,
            constructor: find_loop(&[allocation])?,
            destructor: find_loop(&end_pointers)?,
            end_pointers,
            final_copy: FinalCopy::from_source(*find_elements(*allocation)?.last()?)?,
        })
    }
}

impl<'m> FinalCopy<'m> {
    /// Follows the element's value through its block, also through an `operator=`'s temporaries.
    fn from_source(source: Instruction<'m>) -> Option<Self> {
        let following = Set::from_iter(source.following().map(Value::from));
        let is_temporary = |address: Value<'m>| {
            address.match_opcode(Opcode::ALLOCA).is_some()
                && address.users().all(|user| following.contains(&user))
        };
        let (mut derived, mut last, mut original) = (Set::from_iter([*source]), source, None);
        for instruction in source.following() {
            let mut operands = instruction.operands();
            if !operands.any(|operand| derived.contains(&operand)) {
                continue;
            }
            last = instruction;
            let addresses = match instruction.as_call() {
                Some(call) => call.arguments().collect(),
                None => Vec::from_iter(instruction.get_address()),
            };
            for address in addresses {
                if is_temporary(address) {
                    derived.insert(address);
                } else if address.ty().is_pointer() && !derived.contains(&address) {
                    original.get_or_insert(address);
                }
            }
            derived.insert(*instruction);
        }
        Some(Self {
            source,
            last,
            original: original?,
        })
    }
}
