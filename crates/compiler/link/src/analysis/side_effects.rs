//! What each instruction of a sequential part needs when all threads of the team execute it.

use super::call_graph::CallGraph;
use super::entry_points::{
    Entry, accesses_no_memory, get_intrinsic_name, is_libm_name, is_marker_intrinsic,
    is_mem_intrinsic, is_openmp_entry,
};
use super::kernel::{Execution, find_kernel_functions};
use super::pointers::{
    Locality, find_underlying_objects, get_locality, is_stack_object, locate_parameter,
};
use crate::collections::{Map, Set};
use warpomp_llvm::{Call, Function, Instruction, Module, Opcode, Value};

/// Entry points that give every thread of a sequential part the same result, and write only the
/// caller's own variables.
const UNIFORM_ENTRIES: &str = "__kmpc_barrier __kmpc_cancel __kmpc_cancel_barrier \
    __kmpc_cancellationpoint __kmpc_distribute_static_fini __kmpc_end_masked __kmpc_end_master \
    __kmpc_end_single __kmpc_flush __kmpc_for_static_fini __kmpc_get_hardware_num_blocks \
    __kmpc_get_hardware_num_threads_in_block __kmpc_get_warp_size __kmpc_global_thread_num \
    __kmpc_masked __kmpc_master __kmpc_reduction_get_fixed_buffer __kmpc_single \
    __warpomp_aligned_barrier __warpomp_combine_values omp_get_active_level \
    omp_get_ancestor_thread_num omp_get_cancellation omp_get_default_device omp_get_device_num \
    omp_get_dynamic omp_get_initial_device omp_get_level omp_get_max_active_levels \
    omp_get_max_task_priority omp_get_max_teams omp_get_max_threads omp_get_nested \
    omp_get_num_devices omp_get_num_places omp_get_num_procs omp_get_num_teams omp_get_num_threads \
    omp_get_partition_num_places omp_get_place_num omp_get_place_num_procs omp_get_proc_bind \
    omp_get_supported_active_levels omp_get_team_num omp_get_team_size omp_get_teams_thread_limit \
    omp_get_thread_limit omp_get_thread_num omp_get_wtick omp_in_explicit_task omp_in_final \
    omp_in_parallel omp_is_initial_device";

/// Entry points that thread 0 can call for the team: they change no state that a region inherits.
const GUARDABLE_ENTRIES: &str = "__kmpc_alloc_shared __kmpc_error __kmpc_free_shared \
    __warpomp_begin_output __warpomp_free_block __warpomp_guard_acquire __warpomp_guard_release \
    __warpomp_reallocate_block omp_get_partition_place_nums omp_get_place_proc_ids \
    omp_get_schedule omp_get_wtime";

fn is_listed(list: &str, function: Function) -> bool {
    let name = function.name();
    list.split(' ').any(|listed| listed == name)
}

fn is_uniform_entry(function: Function) -> bool {
    use Entry::*;
    is_listed(UNIFORM_ENTRIES, function)
        || matches!(
            Entry::classify(function),
            Some(
                TargetInit
                    | Fork
                    | ForStaticInit
                    | DistributeStaticInit
                    | ParallelReduce
                    | TeamsReduce
            )
        )
}

/// Whether a sequential part that calls `function` needs a main thread: the function uses per-thread
/// state of the runtime, such as tasks and locks, or is a barrier or warp operation.
pub fn needs_main_thread(function: Function) -> bool {
    if is_openmp_entry(function) {
        return !is_uniform_entry(function) && !is_listed(GUARDABLE_ENTRIES, function);
    }
    match function.is_declaration() {
        true => function.is_intrinsic() && function.attributes().has("convergent"),
        false => function
            .calls()
            .any(|call| call.called_value().is_volatile_asm()),
    }
}

/// Which threads execute an instruction of a guarded kernel's sequential part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard<'m> {
    /// All.
    None,
    /// Thread 0.
    Always,
    /// All if this address is on their stacks, else thread 0.
    UnlessPrivate(Value<'m>),
}

/// The side effects of an instruction or a function: the addresses that it writes, or reads
/// atomically. `None` stands for any other effect, and for a result that depends on the thread.
type Effects<'m> = Option<Vec<Value<'m>>>;

pub struct SideEffects<'a, 'm> {
    graph: &'a CallGraph<'m>,
    /// The functions that all threads must enter, since they fork or reduce across teams.
    collective: Set<Function<'m>>,
    /// The indices of the parameters through which a function writes, if it has no other effect.
    written_parameters: Map<Function<'m>, Option<Set<usize>>>,
}

impl<'a, 'm> SideEffects<'a, 'm> {
    pub fn new(module: &'m Module, graph: &'a CallGraph<'m>) -> Self {
        let collective = graph.find_entry_callers(module, &[Entry::Fork, Entry::TeamsReduce]);
        Self {
            graph,
            collective,
            written_parameters: Map::default(),
        }
    }

    fn is_collective_call(&self, call: Call<'m>) -> bool {
        self.graph
            .find_targets(call)
            .iter()
            .any(|target| self.collective.contains(target))
    }

    /// `roots`, and the functions that all threads enter from them.
    pub fn find_replicated_functions(
        &self,
        roots: impl IntoIterator<Item = Function<'m>>,
    ) -> Set<Function<'m>> {
        let mut functions = Set::from_iter(roots);
        let mut position = 0;
        while let Some(function) = functions.get_index(position) {
            for call in function
                .calls()
                .filter(|&call| self.is_collective_call(call))
            {
                let targets = self.graph.find_targets(call).into_iter();
                functions.extend(targets.filter(|target| !target.is_declaration()));
            }
            position += 1;
        }
        functions
    }

    /// The functions that need guards.
    pub fn find_guarded_functions(&self, module: &'m Module) -> Set<Function<'m>> {
        self.find_replicated_functions(find_kernel_functions(module, Execution::Guarded))
    }

    /// The guard that `instruction`, in one of those functions, needs.
    pub fn get_guard(&mut self, instruction: Instruction<'m>) -> Guard<'m> {
        let call = instruction.as_call();
        if call.is_some_and(|call| self.is_collective_call(call)) {
            return Guard::None;
        }
        let Some(mut addresses) = self.get_effects(instruction) else {
            return Guard::Always;
        };
        addresses.retain(|&address| get_locality(address) != Locality::Private);
        match addresses[..] {
            [] => Guard::None,
            [address]
                if call.is_none_or(is_mem_intrinsic)
                    && get_locality(address) == Locality::Unknown =>
            {
                Guard::UnlessPrivate(address)
            }
            _ => Guard::Always,
        }
    }

    fn get_effects(&mut self, instruction: Instruction<'m>) -> Effects<'m> {
        if let Some(call) = instruction.as_call() {
            return self.get_call_effects(call);
        }
        Some(match instruction.opcode() {
            Opcode::LOAD if instruction.is_simple_access() => Vec::new(),
            Opcode::VA_ARG => vec![instruction.operand(0)],
            _ => Vec::from_iter(instruction.get_address()),
        })
    }

    fn get_call_effects(&mut self, call: Call<'m>) -> Effects<'m> {
        let assembly = call.called_value();
        if assembly.is_inline_asm() {
            // Without an input it reads a special register.
            return (!assembly.is_volatile_asm() && call.argument_count() > 0).then(Vec::new);
        }
        if is_mem_intrinsic(call) {
            return Some(vec![call.operand(0)]);
        }
        if is_marker_intrinsic(call) || get_intrinsic_name(call).is_some_and(|name| name == "trap")
        {
            return Some(Vec::new());
        }
        let mut addresses = Vec::new();
        for target in self.graph.find_targets(call) {
            let indices = self.find_written_parameters(target)?;
            addresses.extend(
                indices
                    .into_iter()
                    .filter_map(|index| call.arguments().nth(index)),
            );
        }
        Some(addresses)
    }

    fn find_written_parameters(&mut self, function: Function<'m>) -> Option<Set<usize>> {
        if let Some(known) = self.written_parameters.get(&function) {
            return known.clone();
        }
        // A recursive call finds this entry, and so counts as having any effect.
        self.written_parameters.insert(function, None);
        let indices = match function.is_declaration() {
            true => get_declared_writes(function),
            false => self.scan_body(function),
        };
        self.written_parameters.insert(function, indices.clone());
        indices
    }

    fn scan_body(&mut self, function: Function<'m>) -> Option<Set<usize>> {
        let mut indices = Set::default();
        for instruction in function.instructions() {
            let objects = self
                .get_effects(instruction)?
                .into_iter()
                .flat_map(find_underlying_objects);
            for object in objects.filter(|&object| !is_stack_object(object)) {
                indices.insert(locate_parameter(object)?.1);
            }
        }
        Some(indices)
    }
}

fn get_declared_writes(function: Function) -> Option<Set<usize>> {
    let name = function.name();
    if is_openmp_entry(function) {
        return is_uniform_entry(function).then(Set::default);
    }
    if name.starts_with("llvm.nvvm.read.") {
        return None;
    }
    let is_math = is_libm_name(&name) || name.starts_with("__nv_") || name == "__nvvm_reflect";
    let parameters = function.parameters().enumerate();
    let pointers =
        parameters.filter(|(_, parameter)| parameter.ty().is_pointer() && name.contains("sincos"));
    (is_math || accesses_no_memory(function)).then(|| pointers.map(|(index, _)| index).collect())
}
