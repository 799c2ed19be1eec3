//! Kernels, and the threads that execute their sequential part.

use super::call_graph::{CallGraph, Edges};
use super::entry_points::Entry;
use super::fork::Fork;
use super::pointers::{get_base, is_kernel_entry};
use crate::collections::Set;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::{Call, Function, Global, Module};

/// Marks a kernel whose sequential part all threads execute, with its side effects guarded.
pub const GUARDED_ATTRIBUTE: &str = "warpomp.guarded";
/// Marks a generic kernel whose main thread can fork inside an inactive region. It holds, in decimal,
/// the number of workers that the kernel uses if the host launches it for one.
pub const MIN_WORKER_COUNT_ATTRIBUTE: &str = "warpomp.min-worker-count";
/// Marks the entry of a lowered kernel: parameter 0 is its launch environment, and its blocks have one
/// dimension.
pub const LOWERED_ATTRIBUTE: &str = "warpomp.lowered";
/// Marks the entry of a lowered kernel that all threads of a block execute.
pub const ALL_THREADS_ATTRIBUTE: &str = "warpomp.all-threads";
/// Marks an entry in which memory that is written through a parameter is accessed through no other.
pub const DISJOINT_PARAMETERS_ATTRIBUTE: &str = "warpomp.disjoint-parameters";
/// Marks a kernel entry that the host launches as LLVM 23 specifies. It holds, in decimal, the
/// index at which the host passes the launch environment.
pub const LLVM_23_ABI_ATTRIBUTE: &str = "warpomp.llvm-23-abi";
/// These hold the masks of a kernel entry's `KernelProperties`, in decimal.
pub const REDUCTION_RESULTS_ATTRIBUTE: &str = "warpomp.reduction-results";
pub const READ_ONLY_ATTRIBUTE: &str = "warpomp.read-only";
/// Holds the `team_size_parameter` of a kernel entry's `KernelProperties`, in decimal.
pub const TEAM_SIZE_ATTRIBUTE: &str = "warpomp.team-size";

/// Which threads execute the code outside a kernel's parallel regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// The main thread, while the workers wait in the state machine.
    Generic,
    /// All threads, each with its own variables, as the compiler generated it.
    Spmd,
    /// All threads, but thread 0 performs the side effects.
    Guarded,
    /// Thread 0. The kernel has no parallel region, so the others return at once.
    SingleThread,
}

/// A kernel that has a kernel environment, which an `ompx_bare` kernel has not.
#[derive(Clone, Copy)]
pub struct Kernel<'m> {
    /// The function that calls `__kmpc_target_init`.
    pub function: Function<'m>,
    pub init: Call<'m>,
    pub environment: Global<'m>,
}

impl<'m> Kernel<'m> {
    pub fn from_init(init: Call<'m>) -> Option<Self> {
        let environment = get_base(init.arguments().next()?).as_variable()?;
        let configuration = environment.initializer()?.get_element(0)?;
        configuration.get_element(ConfigurationField::ReductionBufferLength as u32)?;
        Some(Self {
            function: init.function(),
            init,
            environment,
        })
    }

    pub fn find_all(module: &'m Module) -> Vec<Self> {
        let calls = Entry::TargetInit.find_calls(module).into_iter();
        calls.filter_map(Self::from_init).collect()
    }

    /// The function that the host launches. Under `-g`, clang's only calls [`Kernel::function`].
    pub fn get_entry(self) -> Function<'m> {
        self.get_directive().function()
    }

    /// The call in the entry that has the source location of the `target` directive.
    pub fn get_directive(self) -> Call<'m> {
        let mut calls = self.function.call_sites();
        calls
            .find(|call| is_kernel_entry(call.function()))
            .unwrap_or(self.init)
    }

    pub fn get_field(self, field: ConfigurationField) -> i64 {
        let configuration = self
            .environment
            .initializer()
            .and_then(|all| all.get_element(0));
        let value = configuration.and_then(|fields| fields.get_element(field as u32)?.as_integer());
        value.expect("the configuration's fields are integer constants")
    }

    /// The mode that the host launches the kernel in.
    pub fn get_exec_mode(self) -> ExecMode {
        ExecMode::from_bits_retain(self.get_field(ConfigurationField::ExecMode) as u8)
    }

    pub fn get_execution(self) -> Execution {
        match self.get_exec_mode() {
            _ if self.function.attributes().has(GUARDED_ATTRIBUTE) => Execution::Guarded,
            ExecMode::GENERIC => Execution::Generic,
            ExecMode::GENERIC_SPMD => Execution::SingleThread,
            _ => Execution::Spmd,
        }
    }

    /// The functions that can run in the kernel's sequential part.
    pub fn find_sequential_part(self, graph: &CallGraph<'m>) -> Set<Function<'m>> {
        graph.find_callees([self.function], Edges::SameThread)
    }

    /// The sequential part, and the functions of each region that may be inactive and may fork.
    /// `forking` holds the functions that can reach a fork.
    pub fn find_main_thread_part(
        self,
        graph: &CallGraph<'m>,
        forking: &Set<Function<'m>>,
    ) -> Set<Function<'m>> {
        let mut functions = self.find_sequential_part(graph);
        loop {
            let sets_team_size = (functions.iter())
                .any(|&function| Entry::classify(function) == Some(Entry::SetNumThreads));
            let callers = functions.intersection(forking);
            let regions: Vec<_> = (callers.flat_map(|&function| Fork::find_in(function)))
                .filter(|fork| {
                    fork.may_be_inactive() || (sets_team_size && fork.has_default_team())
                })
                .map(Fork::region)
                .filter(|region| forking.contains(region) && !functions.contains(region))
                .collect();
            if regions.is_empty() {
                return functions;
            }
            functions.extend(graph.find_callees(regions, Edges::SameThread));
        }
    }

    /// The value of [`MIN_WORKER_COUNT_ATTRIBUTE`].
    pub fn get_min_worker_count(self) -> Option<u32> {
        let attribute = self.function.attributes().get(MIN_WORKER_COUNT_ATTRIBUTE)?;
        attribute.to_text().parse().ok()
    }
}

/// The functions of the kernels with this `execution`.
pub fn find_kernel_functions(module: &Module, execution: Execution) -> Vec<Function<'_>> {
    let kernels = Kernel::find_all(module).into_iter();
    kernels
        .filter(|kernel| kernel.get_execution() == execution)
        .map(|kernel| kernel.function)
        .collect()
}

/// The functions that the main thread of a generic kernel can run.
pub fn find_main_thread_functions<'m>(
    module: &'m Module,
    graph: &CallGraph<'m>,
) -> Set<Function<'m>> {
    let generic = find_kernel_functions(module, Execution::Generic);
    let mut functions = graph.find_callees(generic, Edges::SameThread);
    let forking = graph.find_entry_callers(module, &[Entry::Fork]);
    for kernel in Kernel::find_all(module) {
        if kernel.get_min_worker_count().is_some() {
            functions.extend(kernel.find_main_thread_part(graph, &forking));
        }
    }
    functions
}

/// The functions that start without `__kmpc_target_init`: `ompx_bare` kernels, and the constructors
/// and destructors of global variables.
pub fn find_bare_entries(module: &Module) -> Vec<Function<'_>> {
    let initialized: Set<_> = Kernel::find_all(module)
        .into_iter()
        .map(Kernel::get_entry)
        .collect();
    let mut entries: Vec<_> = (module.definitions())
        .filter(|&function| is_kernel_entry(function) && !initialized.contains(&function))
        .collect();
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        let list = module.get_variable(name).and_then(Global::initializer);
        let elements = (0..).map_while(|index| list?.get_element(index));
        entries.extend(elements.filter_map(|element| element.get_element(1)?.as_function()));
    }
    entries
}

/// The field of `KernelProperties` that `entry` has as its attribute `name`, else zero.
pub fn get_property(entry: Function, name: &str) -> u64 {
    let attribute = entry.attributes().get(name);
    attribute.map_or(0, |value| {
        value
            .to_text()
            .parse()
            .expect("a property is a decimal number")
    })
}
