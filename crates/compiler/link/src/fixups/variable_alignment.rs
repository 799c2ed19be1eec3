//! Restores the alignment of globalized variables, which clang caps at the data-sharing stack's.
//!
//! No `alignas` is left in the IR, so a variable gets the largest alignment on which the program can
//! rely. That alignment is the `align` attribute of its `__kmpc_alloc_shared` call, until the variable
//! moves to other memory or its frame is padded.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::pointers::{get_base, is_stack_object};
use crate::analysis::variables::{find_frees, get_frame_alignment};
use anyhow::Result;
use warpomp_abi::limits::DATA_SHARING_ALIGNMENT;
use warpomp_llvm::{AttributeSite, Builder, Function, Instruction, Module, Opcode, Value};

/// For a variable whose address the program may examine in a way that shows no particular alignment.
const DEFAULT_OBSERVED_ALIGNMENT: u32 = 256;
const MAX_ALIGNMENT: u32 = 4096;

pub fn infer_frame_alignments(module: &Module) -> Result<()> {
    let allocations = Entry::AllocShared.find_calls(module);
    if allocations.is_empty() {
        return Ok(());
    }
    let (mut assumed, mut observed) = (1, 1);
    for function in module.definitions() {
        assumed = assumed.max(get_assumed_alignment(function));
        let casts = (function.instructions()).filter(|cast| cast.opcode() == Opcode::PTR_TO_INT);
        let users = casts.flat_map(|cast| cast.users().filter_map(Value::as_instruction));
        observed = users.map(get_observed_alignment).fold(observed, u32::max);
    }
    if assumed.max(observed) <= DATA_SHARING_ALIGNMENT {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let mut escape = EscapeAnalysis::new(&graph);
    for allocation in allocations {
        let accesses = escape.analyze(allocation.into()).all();
        let alignment = match accesses.intersects(Access::COMPARE | Access::CAPTURE) {
            true => assumed.max(observed),
            false => assumed,
        };
        if alignment > get_frame_alignment(allocation) {
            let attributes = allocation.get_attributes_at(AttributeSite::Return);
            attributes.set_integer("align", alignment.min(MAX_ALIGNMENT).into());
            // Padding needs each `__kmpc_free_shared` to get the frame directly.
            for free in find_frees(allocation) {
                free.get_attributes_at(AttributeSite::Function)
                    .add("nomerge");
            }
        }
    }
    Ok(())
}

/// The largest alignment that `function` assumes of memory other than a variable that it names.
fn get_assumed_alignment(function: Function) -> u32 {
    let is_unnamed = |address| {
        let base = get_base(address);
        !base.is_constant() && !is_stack_object(base)
    };
    let get_attribute = |attributes: warpomp_llvm::Attributes| {
        let alignment = attributes.get("align");
        alignment.map_or(1, |alignment| alignment.to_integer() as u32)
    };
    let sites = (0..function.parameter_count()).map(AttributeSite::Parameter);
    let mut alignments =
        Vec::from_iter(sites.map(|site| get_attribute(function.get_attributes_at(site))));
    for instruction in function.instructions() {
        if instruction.get_address().is_some_and(is_unnamed) {
            alignments.push(instruction.alignment());
        } else if let Some(call) = instruction.as_call() {
            let indices =
                (0..call.argument_count()).filter(|&index| is_unnamed(call.operand(index)));
            let sites = indices.map(AttributeSite::Parameter);
            alignments.extend(sites.map(|site| get_attribute(call.get_attributes_at(site))));
        }
    }
    alignments.into_iter().fold(1, u32::max)
}

/// The alignment that `user`, of an address that is converted to an integer, can tell apart.
fn get_observed_alignment(user: Instruction) -> u32 {
    let get_constant = || u32::try_from(user.operand(1).as_integer()?).ok();
    let alignment = match user.opcode() {
        Opcode::SUB | Opcode::ICMP | Opcode::INT_TO_PTR => Some(1),
        Opcode::CALL if user.as_call().is_some_and(|call| Entry::of(call).is_some()) => Some(1),
        // An element of a list of dependences.
        Opcode::STORE if user.operand(1).get_opcode() == Some(Opcode::GEP) => {
            is_stack_object(get_base(user.operand(1))).then_some(1)
        }
        Opcode::UREM | Opcode::SREM => get_constant().filter(|value| value.is_power_of_two()),
        Opcode::AND => get_constant()
            .and_then(|mask| mask.checked_add(1))
            .filter(|value| value.is_power_of_two()),
        _ => None,
    };
    (alignment.filter(|&alignment| alignment <= MAX_ALIGNMENT))
        .unwrap_or(DEFAULT_OBSERVED_ALIGNMENT)
}

/// Pads each frame that needs more than the data-sharing stack's alignment.
pub fn pad_aligned_frames(module: &Module) -> Result<()> {
    for allocation in Entry::AllocShared.find_calls(module) {
        let alignment = get_frame_alignment(allocation);
        if alignment == DATA_SHARING_ALIGNMENT {
            continue;
        }
        let attributes = allocation.get_attributes_at(AttributeSite::Return);
        attributes.set_integer("align", DATA_SHARING_ALIGNMENT.into());
        let (frame, frees) = (Value::from(allocation), find_frees(allocation));
        let users: Vec<_> = frame.users().filter_map(Value::as_instruction).collect();
        let ty = allocation.operand(0).ty();
        let padding = ty.const_int(alignment - DATA_SHARING_ALIGNMENT);
        let size = Builder::before(*allocation).binary(Opcode::ADD, allocation.operand(0), padding);
        allocation.set_operand(0, size);
        let builder = Builder::after(*allocation);
        let bits = builder.cast(Opcode::PTR_TO_INT, frame, ty);
        let negated = builder.binary(Opcode::SUB, ty.const_null(), bits);
        let address = builder.add_bytes(frame, builder.binary(Opcode::AND, negated, padding));
        for user in users {
            match frees.iter().any(|free| **free == user) {
                true => user.set_operand(1, size),
                false => user.replace_operand(frame, address),
            }
        }
    }
    Ok(())
}
