//! The runtime's entry points, recognized by their ABI names.

use warpomp_llvm::{Call, Function, Module};

/// The placeholder that stands for a fork between canonicalization and lowering.
pub const FORK_PLACEHOLDER: &str = "warpomp.parallel";

/// An entry point that some pass looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    TargetInit,
    TargetDeinit,
    /// `__kmpc_parallel_51` or `__kmpc_parallel_60`.
    Parallel,
    /// `__kmpc_parallel_spmd`, which only a program calls, and which is not canonicalized.
    ParallelSpmd,
    /// [`FORK_PLACEHOLDER`].
    Fork,
    AllocShared,
    FreeShared,
    Barrier,
    AlignedBarrier,
    Critical,
    EndCritical,
    Ordered,
    /// Another routine that orders the accesses of different threads.
    Synchronize,
    CopyPrivate,
    /// `omp_alloc` and its variants, whose last argument is the allocator.
    Allocate,
    InitAllocator,
    BlockSize,
    GlobalThreadNumber,
    ForStaticInit,
    DistributeStaticInit,
    DispatchInit,
    DispatchNext,
    DoacrossInit,
    /// `omp_set_num_threads`.
    SetNumThreads,
    DispatchFini,
    /// flang's loops, which call a body for each iteration.
    ForLoop,
    DistributeLoop,
    DistributeForLoop,
    /// One of those with a schedule, and the marker that `warpomp fc` puts before it.
    ScheduledLoop,
    ScheduleMarker,
    ParallelReduce,
    TeamsReduce,
    /// LLVM 23's form of it, until canonicalization.
    XteamReduce,
    ReductionBuffer,
    /// Passes a value to the reduction that follows the region's join.
    PublishValue,
    Shuffle32,
    TaskAlloc,
    Task,
    TaskWithDependences,
    WaitDependences,
    Taskloop,
    TaskDetach,
}

impl Entry {
    /// The entry point that `function` is.
    pub fn classify(function: Function) -> Option<Self> {
        let name = function.name();
        let mut index_types = ["_4", "_4u", "_8", "_8u"].into_iter();
        if let Some(family) = index_types.find_map(|suffix| name.strip_suffix(suffix)) {
            return Self::classify_loop(family);
        }
        Some(match name.as_str() {
            "__kmpc_target_init" => Self::TargetInit,
            "__kmpc_target_deinit" => Self::TargetDeinit,
            "__kmpc_parallel_51" | "__kmpc_parallel_60" => Self::Parallel,
            "__kmpc_parallel_spmd" => Self::ParallelSpmd,
            FORK_PLACEHOLDER => Self::Fork,
            "__kmpc_alloc_shared" => Self::AllocShared,
            "__kmpc_free_shared" => Self::FreeShared,
            "__kmpc_barrier" => Self::Barrier,
            "__warpomp_aligned_barrier" => Self::AlignedBarrier,
            "__kmpc_critical" => Self::Critical,
            "__kmpc_end_critical" => Self::EndCritical,
            "__kmpc_ordered" => Self::Ordered,
            "__kmpc_cancel_barrier"
            | "__kmpc_doacross_wait"
            | "__kmpc_flush"
            | "__kmpc_critical_with_hint"
            | "omp_set_lock"
            | "omp_set_nest_lock"
            | "omp_test_lock"
            | "omp_test_nest_lock" => Self::Synchronize,
            "omp_alloc" | "omp_aligned_alloc" | "omp_calloc" | "omp_aligned_calloc" => {
                Self::Allocate
            }
            "omp_init_allocator" => Self::InitAllocator,
            "__kmpc_doacross_init" => Self::DoacrossInit,
            "omp_set_num_threads" | "ompc_set_num_threads" => Self::SetNumThreads,
            "__kmpc_copyprivate" => Self::CopyPrivate,
            "__kmpc_get_hardware_num_threads_in_block" => Self::BlockSize,
            "__kmpc_global_thread_num" => Self::GlobalThreadNumber,
            "__warpomp_schedule" => Self::ScheduleMarker,
            "__kmpc_nvptx_parallel_reduce_nowait_v2" => Self::ParallelReduce,
            "__kmpc_nvptx_teams_reduce_nowait_v2" => Self::TeamsReduce,
            "__kmpc_gpu_xteam_reduce_nowait" => Self::XteamReduce,
            "__kmpc_reduction_get_fixed_buffer" => Self::ReductionBuffer,
            "__warpomp_publish_value" => Self::PublishValue,
            "__kmpc_shuffle_int32" => Self::Shuffle32,
            "__kmpc_omp_task_alloc" => Self::TaskAlloc,
            "__kmpc_omp_task" => Self::Task,
            "__kmpc_omp_task_with_deps" => Self::TaskWithDependences,
            "__kmpc_omp_wait_deps" | "__kmpc_omp_taskwait_deps_51" => Self::WaitDependences,
            "__kmpc_taskloop" => Self::Taskloop,
            "__kmpc_task_allow_completion_event" => Self::TaskDetach,
            _ => return None,
        })
    }

    fn classify_loop(family: &str) -> Option<Self> {
        Some(match family {
            "__kmpc_for_static_init" => Self::ForStaticInit,
            "__kmpc_distribute_static_init" => Self::DistributeStaticInit,
            "__kmpc_dispatch_init" => Self::DispatchInit,
            "__kmpc_dispatch_next" => Self::DispatchNext,
            "__kmpc_dispatch_fini" => Self::DispatchFini,
            "__kmpc_for_static_loop" => Self::ForLoop,
            "__kmpc_distribute_static_loop" => Self::DistributeLoop,
            "__kmpc_distribute_for_static_loop" => Self::DistributeForLoop,
            "__warpomp_scheduled_loop" => Self::ScheduledLoop,
            _ => return None,
        })
    }

    /// The entry point that `call` calls.
    pub fn of(call: Call) -> Option<Self> {
        Self::classify(call.callee()?)
    }

    /// Whether `call` calls this entry point.
    pub fn is_called_by(self, call: Call) -> bool {
        Self::of(call) == Some(self)
    }

    /// For a loop that calls a body: the body's index among the arguments. The body's own argument
    /// and the trip count follow it.
    pub fn get_loop_body_index(self) -> Option<usize> {
        match self {
            Self::ForLoop | Self::DistributeLoop | Self::DistributeForLoop => Some(1),
            Self::ScheduledLoop => Some(0),
            _ => None,
        }
    }

    /// The declarations of this entry point.
    pub fn find_functions(self, module: &Module) -> impl Iterator<Item = Function<'_>> {
        let functions = module.functions();
        functions.filter(move |&function| Self::classify(function) == Some(self))
    }

    /// All calls of this entry point.
    pub fn find_calls(self, module: &Module) -> Vec<Call<'_>> {
        let functions = self.find_functions(module);
        functions.flat_map(Function::call_sites).collect()
    }

    /// The calls of this entry point in `function`.
    pub fn find_calls_in(self, function: Function<'_>) -> Vec<Call<'_>> {
        let calls = function.calls();
        calls.filter(|&call| self.is_called_by(call)).collect()
    }
}

/// Whether `function` is an OpenMP entry point, which may use the runtime's state. A function that
/// the program defines is none, whatever its name.
pub fn is_openmp_entry(function: Function) -> bool {
    const FAMILIES: [&str; 6] = [
        "__kmpc_",
        "__warpomp_",
        "omp_",
        "ompc_",
        "ompx_",
        FORK_PLACEHOLDER,
    ];
    function.is_declaration() && {
        let name = function.name();
        FAMILIES.iter().any(|family| name.starts_with(family))
    }
}

/// The OpenMP entry points that `module` declares.
pub fn find_openmp_entries(module: &Module) -> impl Iterator<Item = Function<'_>> {
    module.functions().filter(|&entry| is_openmp_entry(entry))
}

/// The functions of libm that libdevice has, by their `double` names.
const LIBDEVICE_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc \
    exp exp10 exp2 expm1 fdim fmod hypot ilogb j0 j1 jn ldexp lgamma log log10 log1p log2 logb \
    nextafter pow remainder scalbn sin sincos sinh tan tanh tgamma y0 y1 yn";
/// Those whose intrinsics the code generator also implements.
const NATIVE_FUNCTIONS: &str =
    "ceil copysign fabs floor fma fmax fmin nearbyint rint round sqrt trunc";

/// Whether only libdevice implements the libm function `name`, given by its `double` name.
pub fn needs_libdevice(name: &str) -> bool {
    LIBDEVICE_FUNCTIONS.split(' ').any(|listed| listed == name)
}

/// Whether `name` is a `double` or `float` function of libm that libdevice has.
pub fn is_libm_name(name: &str) -> bool {
    let is_listed =
        |name| needs_libdevice(name) || NATIVE_FUNCTIONS.split(' ').any(|listed| listed == name);
    is_listed(name) || name.strip_suffix('f').is_some_and(is_listed)
}

/// The name of the intrinsic that `call` calls, without `llvm.` and what follows the next dot.
pub fn get_intrinsic_name(call: Call) -> Option<String> {
    let name = call.callee().filter(|callee| callee.is_intrinsic())?.name();
    name.split('.').nth(1).map(str::to_owned)
}

/// Whether `call` calls an intrinsic that only informs the optimizer.
pub fn is_marker_intrinsic(call: Call) -> bool {
    const MARKERS: [&str; 8] = [
        "assume",
        "dbg",
        "experimental.noalias",
        "invariant",
        "lifetime",
        "objectsize",
        "stackrestore",
        "stacksave",
    ];
    let name = call
        .callee()
        .filter(|callee| callee.is_intrinsic())
        .map(|callee| callee.name());
    name.is_some_and(|name| {
        MARKERS
            .iter()
            .any(|marker| name["llvm.".len()..].starts_with(marker))
    })
}

/// Whether `call` calls `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
pub fn is_mem_intrinsic(call: Call) -> bool {
    get_intrinsic_name(call).is_some_and(|name| matches!(&*name, "memcpy" | "memmove" | "memset"))
}

/// Whether `function` is declared `memory(none)`.
pub fn accesses_no_memory(function: Function) -> bool {
    let effects = function.attributes().get("memory");
    effects.is_some_and(|effects| effects.to_integer() == 0)
}
