//! The items of a reduction: each one's private copy, original variable, type and operator.
//!
//! The operator comes from the code that combines the result into the original variable. OpenMP
//! applies it to each element of an array on its own, so the one store in that code's loop gives it.

use super::cfg::find_reachable_blocks;
use super::entry_points::{Entry, accesses_no_memory, is_marker_intrinsic, is_mem_intrinsic};
use super::fork::{FIRST_CAPTURE, Fork};
use super::kernel::{Execution, Kernel};
use super::origin::{is_from_flang, is_optnone};
use super::pointers::{
    decompose_address, find_stores_to, find_underlying_objects, get_base, get_gep_offset,
    get_loaded_address,
};
use super::reduction::Reduction;
use crate::collections::Set;
use warpomp_abi::flags::ExecMode;
use warpomp_llvm::{Instruction, Opcode, Type, TypeKind, Value};

/// A scalar of up to 8 bytes, or an array of those.
#[derive(Clone)]
pub struct Item<'m> {
    /// The `alloca` of the thread's copy.
    pub private: Value<'m>,
    /// The address of the original variable's first element.
    pub original: Value<'m>,
    pub element: Type<'m>,
    pub length: u64,
    /// The loads of an element of the original variable and of the private copy.
    pub operands: [Instruction<'m>; 2],
    /// The instructions that combine those, operands first.
    pub combiner: Vec<Instruction<'m>>,
    /// The store of their result to the original variable.
    pub store: Instruction<'m>,
}

impl Item<'_> {
    pub fn byte_count(&self) -> u64 {
        self.length * self.element.size()
    }
}

/// Whether `ty` starts as `CFI_cdesc_t` does: address, element size, version, rank.
pub fn is_descriptor(ty: Type) -> bool {
    let module = ty.module();
    let header = [
        module.pointer_type(),
        module.int_type(64),
        module.int_type(32),
        module.int_type(8),
    ];
    ty.is_literal_struct() && ty.fields().take(header.len()).eq(header)
}

/// The type of `variable`, if it is an `alloca` of one element.
pub fn get_variable_type(variable: Value<'_>) -> Option<Type<'_>> {
    let ty = variable.as_instruction()?.get_allocated_type()?;
    (variable.operand(0).as_integer() == Some(1)).then_some(ty)
}

/// The pointer at the start of `variable`, if that is an `alloca` that only ever holds this one.
fn get_stored_pointer(variable: Value<'_>) -> Option<Value<'_>> {
    get_variable_type(variable)?;
    let values: Set<_> = find_stores_to(variable)
        .map(|store| store.operand(0))
        .collect();
    let value = *values.first()?;
    (values.len() == 1 && value.ty().is_pointer()).then_some(value)
}

/// The addresses in the list of `reduction`, in order.
pub fn find_list_entries(reduction: Reduction<'_>) -> Option<Vec<Value<'_>>> {
    let list = reduction.get_list();
    let mut entries = vec![None; get_variable_type(list)?.size() as usize / size_of::<u64>()];
    let instructions = reduction.call.function().instructions();
    for store in instructions.filter(|store| store.opcode() == Opcode::STORE) {
        let (base, offset) = decompose_address(store.operand(1));
        if base == list {
            let entry = entries.get_mut(offset? as usize / size_of::<u64>())?;
            if entry.replace(store.operand(0)).is_some() {
                return None;
            }
        }
    }
    entries.into_iter().collect()
}

/// The `alloca` of each item of `reduction`. flang lists an array's descriptor in its place.
fn find_private_copies(reduction: Reduction<'_>) -> Option<Vec<Value<'_>>> {
    let entries = find_list_entries(reduction)?.into_iter();
    entries
        .map(|entry| match is_descriptor(get_variable_type(entry)?) {
            true => get_stored_pointer(entry).filter(|&data| get_variable_type(data).is_some()),
            false => Some(entry),
        })
        .collect()
}

/// The object that `address` points into. The search follows pointers through the variables that
/// hold them, and from the region of `fork` to its captures.
fn find_object<'m>(address: Value<'m>, fork: Option<Fork<'m>>) -> Option<Value<'m>> {
    let [object] = find_underlying_objects(address)[..] else {
        return None;
    };
    let follow_capture = |value: Value<'m>| {
        let call = fork?.call;
        let mut indices = FIRST_CAPTURE..call.argument_count();
        let index = indices.find(|&index| Fork { call }.get_receiver(index) == Some(value))?;
        Some(call.operand(index))
    };
    let source = match get_loaded_address(object) {
        Some(slot) => get_stored_pointer(follow_capture(slot).unwrap_or(slot)),
        None => follow_capture(object),
    };
    match source {
        Some(source) if get_loaded_address(get_base(source)).is_none() => find_object(source, None),
        _ => Some(object),
    }
}

/// The address of the first element, where a loop over an array accesses `address`. clang advances
/// a pointer, and flang adds an offset for each dimension.
fn find_array_start(mut address: Value<'_>) -> Option<Value<'_>> {
    if let Some(phi) = address.match_opcode(Opcode::PHI) {
        let starts = phi.operands().filter(|&start| get_base(start) != address);
        return match Vec::from_iter(starts)[..] {
            [start] => Some(start),
            _ => None,
        };
    }
    while address.get_opcode() == Some(Opcode::GEP) && get_gep_offset(address).is_none() {
        address = address.operand(0);
    }
    Some(address)
}

/// Whether `instruction` computes its result from its operands alone.
fn is_pure(instruction: Instruction) -> bool {
    match instruction.as_call() {
        Some(call) => call.callee().is_some_and(|callee| {
            accesses_no_memory(callee) && !callee.attributes().has("convergent")
        }),
        None => {
            instruction.get_address().is_none()
                && !matches!(
                    instruction.opcode(),
                    Opcode::ALLOCA | Opcode::FENCE | Opcode::VA_ARG
                )
        }
    }
}

/// Adds the instructions in `position`'s block that compute `value` to `combiner`, operands first,
/// and the loads that they start from to `loads`.
fn collect_expression<'m>(
    value: Value<'m>,
    position: Instruction<'m>,
    combiner: &mut Set<Instruction<'m>>,
    loads: &mut Set<Instruction<'m>>,
) -> Option<()> {
    let Some(instruction) = value.as_instruction() else {
        return value.is_constant().then_some(());
    };
    if instruction.block() != position.block() || instruction.opcode() == Opcode::PHI {
        return None;
    }
    if instruction.is_simple_access() {
        loads.insert(instruction);
    } else if !combiner.contains(&instruction) {
        is_pure(instruction).then_some(())?;
        for operand in instruction.operands() {
            collect_expression(operand, position, combiner, loads)?;
        }
        combiner.insert(instruction);
    }
    Some(())
}

/// The item that `store` updates, whose private copy is among `copies`.
fn match_item<'m>(store: Instruction<'m>, copies: &[Value<'m>]) -> Option<Item<'m>> {
    let (mut combiner, mut loads) = (Set::default(), Set::default());
    collect_expression(store.operand(0), store, &mut combiner, &mut loads)?;
    let operands = match Vec::from_iter(loads)[..] {
        [left, right] if left.operand(0) == store.operand(1) => [left, right],
        [left, right] if right.operand(0) == store.operand(1) => [right, left],
        _ => return None,
    };
    let private_start = find_array_start(operands[1].operand(0))?;
    let private =
        get_loaded_address(private_start).map_or(Some(private_start), get_stored_pointer)?;
    let ty = get_variable_type(private).filter(|_| copies.contains(&private))?;
    let mut element = ty;
    while element.kind() == TypeKind::ARRAY {
        element = element.element_type()?;
    }
    let is_supported = matches!(element.kind(), TypeKind::FLOAT | TypeKind::DOUBLE)
        || matches!(element.int_width(), Some(8 | 16 | 32 | 64));
    let mut values = operands
        .map(Value::from)
        .into_iter()
        .chain([store.operand(0)]);
    let has_element_type = values.all(|value| value.ty() == element);
    let length = ty.size().checked_div(element.size())?;
    let is_in_loop = private_start != operands[1].operand(0);
    let is_self_contained = (operands.iter().chain(&combiner))
        .flat_map(|instruction| instruction.users().filter_map(Value::as_instruction))
        .all(|user| user == store || combiner.contains(&user));
    if !is_supported || !has_element_type || !is_self_contained || (length != 1) != is_in_loop {
        return None;
    }
    let original = match is_in_loop {
        true => find_array_start(store.operand(1))?,
        false => store.operand(1),
    };
    Some(Item {
        private,
        original,
        element,
        length,
        operands,
        combiner: combiner.into_iter().collect(),
        store,
    })
}

/// The instructions that only the thread with the result of `reduction` executes.
fn list_result_instructions(reduction: Reduction<'_>) -> Vec<Instruction<'_>> {
    let blocks = reduction.find_result_blocks().into_iter();
    let instructions = blocks.flat_map(|block| block.instructions());
    instructions
        .filter(|instruction| !instruction.as_call().is_some_and(is_marker_intrinsic))
        .collect()
}

/// The items of `reduction` that the thread with the result combines in the way of an [`Item`].
pub fn find_some_items(reduction: Reduction<'_>) -> Vec<Item<'_>> {
    let copies = find_private_copies(reduction).unwrap_or_default();
    let instructions = list_result_instructions(reduction).into_iter();
    instructions
        .filter(|store| store.opcode() == Opcode::STORE && store.is_simple_access())
        .filter_map(|store| match_item(store, &copies))
        .collect()
}

/// All items of `reduction`, if the thread with the result does nothing but combine each.
pub fn find_items(reduction: Reduction<'_>) -> Option<Vec<Item<'_>>> {
    let function = reduction.call.function();
    let copies = find_private_copies(reduction).filter(|_| !is_optnone(function))?;
    let (items, instructions) = (
        find_some_items(reduction),
        list_result_instructions(reduction),
    );
    let is_accounted_for = |&instruction: &Instruction<'_>| {
        // Other loads give addresses, and the bounds in flang's descriptors.
        let is_address_load = instruction.opcode() == Opcode::LOAD
            && (instruction.ty().is_pointer()
                || (is_from_flang(function) && instruction.ty().int_width() == Some(64)));
        is_pure(instruction)
            || is_address_load
            || (items.iter())
                .any(|item| item.store == instruction || item.operands.contains(&instruction))
    };
    let updated: Set<_> = items.iter().map(|item| item.private).collect();
    let is_complete = updated.len() == copies.len() && items.len() == copies.len();
    (is_complete && instructions.iter().all(is_accounted_for)).then_some(items)
}

/// Whether `instruction` is a barrier of the team.
pub fn is_team_barrier(instruction: Instruction) -> bool {
    let entry = instruction.as_call().and_then(Entry::of);
    matches!(entry, Some(Entry::Barrier | Entry::AlignedBarrier))
}

/// Whether executing `instruction` changes nothing that a program can observe.
pub fn has_no_effect(instruction: Instruction) -> bool {
    is_pure(instruction)
        || instruction.as_call().is_some_and(|call| {
            is_marker_intrinsic(call) || Entry::GlobalThreadNumber.is_called_by(call)
        })
}

/// The instructions that can run after `reduction` and the update of its original variables.
pub fn list_later_instructions(reduction: Reduction<'_>) -> Option<Vec<Instruction<'_>>> {
    let join = reduction.find_result_edge()?.0.successors().nth(1)?;
    let blocks = find_reachable_blocks(join, |_, _| false).into_iter();
    let later = blocks.flat_map(|block| block.instructions());
    Some(reduction.call.following().chain(later).collect())
}

/// The reductions of an SPMD kernel whose one region reduces only into the team's copies.
///
/// Each thread has an instance of those copies, which starts as the initializer's value. So if each
/// combines its private copies into its own instance, one reduction over all threads of all teams
/// gives the result.
pub struct CombinedReduction<'m> {
    pub kernel: Kernel<'m>,
    pub fork: Fork<'m>,
    pub teams: Reduction<'m>,
    pub parallels: Vec<Reduction<'m>>,
}

impl<'m> CombinedReduction<'m> {
    pub fn find(kernel: Kernel<'m>) -> Option<Self> {
        let [fork] = Fork::find_in(kernel.function)[..] else {
            return None;
        };
        let (module, region) = (kernel.function.module(), fork.region());
        let teams_reductions = Reduction::find(module, Entry::TeamsReduce)
            .filter(|teams| [kernel.function, region].contains(&teams.call.function()));
        let [teams] = Vec::from_iter(teams_reductions)[..] else {
            return None;
        };
        let parallels: Vec<_> = Reduction::find(module, Entry::ParallelReduce)
            .filter(|parallel| parallel.call.function() == region)
            .collect();
        // flang reduces across teams inside the region.
        let has_whole_block = teams.call.function() != region || fork.has_default_team();
        let is_spmd =
            kernel.get_exec_mode() == ExecMode::SPMD && kernel.get_execution() == Execution::Spmd;
        let is_rewritable = region.get_single_user().is_some() && !is_optnone(region);
        let team_copies = find_private_copies(teams)?;
        let combined = Self {
            kernel,
            fork,
            teams,
            parallels,
        };
        let writes_team_copy = |instruction: Instruction<'m>| {
            let address = match instruction.as_call() {
                Some(call) => is_mem_intrinsic(call).then(|| call.operand(0)),
                None => (instruction.get_address()).filter(|_| instruction.is_simple_access()),
            };
            let object = address.and_then(|address| combined.find_object(address));
            object.is_some_and(|object| team_copies.contains(&object))
        };
        let updates_team_copies = |&parallel: &Reduction<'m>| {
            // flang's threads may update the team's copies themselves.
            parallel.get_list() == teams.get_list()
                || (parallel.find_result_edge().is_some()
                    && (list_result_instructions(parallel).into_iter()).all(|instruction| {
                        is_pure(instruction)
                            || instruction.opcode() == Opcode::LOAD
                            || writes_team_copy(instruction)
                    }))
        };
        let is_combined =
            !combined.parallels.is_empty() && combined.parallels.iter().all(updates_team_copies);
        (is_spmd && has_whole_block && is_rewritable && is_combined).then_some(combined)
    }

    /// The object that `address`, in the kernel or its region, points into.
    pub fn find_object(&self, address: Value<'m>) -> Option<Value<'m>> {
        find_object(address, Some(self.fork))
    }
}
