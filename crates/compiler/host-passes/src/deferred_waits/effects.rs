//! What one instruction means for a thread that has unfinished kernels.

use warpomp_llvm::{AttributeSite, Call, Function, Instruction, Opcode};

/// The entry point of a target region.
pub const LAUNCH_FUNCTION: &str = "__tgt_target_kernel";

/// The entry points of the synchronous constructs. The first argument of each is an `ident_t`.
pub const CONSTRUCT_FUNCTIONS: [&str; 4] = [
    LAUNCH_FUNCTION,
    "__tgt_target_data_begin_mapper",
    "__tgt_target_data_end_mapper",
    "__tgt_target_data_update_mapper",
];

/// What a mapper calls for each component.
pub const PUSH_COMPONENT_FUNCTION: &str = "__tgt_push_mapper_component";

/// What a failed assertion calls.
const ABORT_FUNCTIONS: [&str; 4] = [
    "__assert_fail",
    "abort",
    "llvm.trap",
    "_ZSt21__glibcxx_assert_failPKciS0_S0_",
];

/// Functions of the runtimes and of libc that call no code of the program's, and have no effect
/// outside their thread's memory.
const LOCAL_FUNCTIONS: &str = "\
    __tgt_push_mapper_component __tgt_mapper_num_components __kmpc_global_thread_num \
    omp_get_default_device omp_get_initial_device omp_get_num_devices omp_get_thread_num \
    omp_get_num_threads omp_get_max_threads omp_is_initial_device \
    malloc calloc free memcpy memmove memset memcmp bcmp strlen strcmp abs labs llabs \
    __muldc3 __mulsc3 __divdc3 __divsc3 \
    _FortranAIsContiguous _FortranAIsContiguousUpTo _FortranASize _FortranASizeDim \
    _FortranALboundDim _FortranAPointerIsAssociated _FortranAPointerIsAssociatedWith \
    _FortranAPointerAssociate _FortranAPointerAssociateLowerBounds _FortranAClassIs";

/// Those of libm, without the suffix for `float` or `long double`. They may write `errno`.
const MATH_FUNCTIONS: &str = "\
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fdim \
    floor fma fmax fmin fmod frexp hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint \
    lround modf nearbyint nextafter pow remainder rint round scalbn sin sincos sinh sqrt tan tanh \
    tgamma trunc";

/// Intrinsics whose attributes claim more effects than they have, to restrain the optimizer.
const LOCAL_INTRINSIC_PREFIXES: [&str; 8] = [
    "llvm.assume",
    "llvm.experimental.constrained.",
    "llvm.experimental.noalias.",
    "llvm.fake.use",
    "llvm.instrprof.",
    "llvm.prefetch",
    "llvm.stackrestore",
    "llvm.stacksave",
];

pub enum Effect<'m> {
    None,
    Observer,
    /// An observer that ends the process at once.
    Abort,
    Construct(Call<'m>),
    /// A direct call of a function that the module defines.
    Call(Call<'m>, Function<'m>),
}

pub fn classify_instruction(instruction: Instruction<'_>) -> Effect<'_> {
    if let Some(call) = instruction.as_call_or_invoke() {
        return classify_call(call);
    }
    let is_observer = match instruction.opcode() {
        Opcode::LOAD | Opcode::STORE => !instruction.is_simple_access(),
        Opcode::ATOMIC_RMW | Opcode::CMPXCHG | Opcode::FENCE | Opcode::CALL_BR | Opcode::RESUME => {
            true
        }
        _ => false,
    };
    if is_observer {
        Effect::Observer
    } else {
        Effect::None
    }
}

fn classify_call(call: Call<'_>) -> Effect<'_> {
    // The linker may replace an alias and keep its function.
    let Some(callee) = (call.callee()).filter(|&callee| call.called_value() == callee.into())
    else {
        return Effect::Observer;
    };
    if !callee.is_declaration() {
        Effect::Call(call, callee)
    } else if CONSTRUCT_FUNCTIONS.contains(&&*callee.name()) {
        Effect::Construct(call)
    } else if ABORT_FUNCTIONS.contains(&&*callee.name()) {
        Effect::Abort
    } else if is_local_call(call, callee) {
        Effect::None
    } else {
        Effect::Observer
    }
}

fn is_local_call(call: Call, callee: Function) -> bool {
    /// The bits of the `memory` attribute for reads and writes through arguments.
    const ARGUMENT_MEMORY: u64 = 0b11;
    let name = callee.name();
    let call_attributes = call.get_attributes_at(AttributeSite::Function);
    let accesses_only = |allowed: u64| {
        [call_attributes, callee.attributes()]
            .iter()
            .any(|attributes| {
                let effects = attributes.get("memory");
                effects.is_some_and(|effects| effects.to_integer() & !allowed == 0)
            })
    };
    if callee.is_intrinsic() {
        // The last argument of `memcpy`, `memmove` and `memset` says whether it is volatile.
        let is_volatile = name.starts_with("llvm.mem")
            && !call.arguments().last().is_some_and(|flag| flag.is_null());
        let is_listed = LOCAL_INTRINSIC_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix));
        return is_listed || accesses_only(ARGUMENT_MEMORY) && !is_volatile;
    }
    let is_in = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let is_library_function = is_in(LOCAL_FUNCTIONS, &name)
        || is_in(MATH_FUNCTIONS, &name)
        || name
            .strip_suffix(['f', 'l'])
            .is_some_and(|stem| is_in(MATH_FUNCTIONS, stem));
    // Under `-fno-builtin` the program may define libc's names, but not the runtimes'.
    accesses_only(0)
        || is_library_function && (name.starts_with('_') || !call_attributes.has("nobuiltin"))
}
