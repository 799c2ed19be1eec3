//! The memory that each instruction of an optimized kernel entry accesses.

use super::entry_points::{accesses_no_memory, is_marker_intrinsic, is_mem_intrinsic};
use super::kernel::LOWERED_ATTRIBUTE;
use super::pointers::{
    SHARED_ADDRESS_SPACE, decompose_address, find_underlying_objects, get_loaded_address,
    is_stack_object, locate_parameter,
};
use bitflags::bitflags;
use warpomp_llvm::{AtomicOrdering, Call, Function, Instruction, Opcode, Value};

/// Memory that several threads can reach. A thread's stack and constants have no variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// What the kernel's parameter with this index points to.
    Parameter(usize),
    /// What the pointer at a byte offset in a parameter's object points to.
    Field {
        parameter: usize,
        offset: u64,
    },
    /// What any other pointer in memory points to.
    Loaded,
    /// The launch environment, and the buffers that it points to.
    LaunchEnvironment,
    /// A variable in global memory.
    GlobalVariable,
    /// A variable in shared memory, by a number that is unique in the process.
    SharedVariable(usize),
    Unknown,
}

bitflags! {
    /// What an instruction does besides plain accesses.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Synchronization: u8 {
        /// Its accesses are atomic.
        const ATOMIC = 1;
        /// The program uses the value that an atomic access reads.
        const OBSERVES = 1 << 1;
        const VOLATILE = 1 << 2;
        /// A fence, or an access that acquires or releases.
        const FENCE = 1 << 3;
        /// A barrier for more than one warp.
        const BARRIER = 1 << 4;
        /// An operation that synchronizes the lanes in its mask.
        const WARP = 1 << 5;
        /// It may do anything.
        const UNKNOWN = 1 << 6;
        /// It ends the launch.
        const TRAP = 1 << 7;
    }
}

#[derive(Clone, Default)]
pub struct Effects {
    pub reads: Vec<Object>,
    pub writes: Vec<Object>,
    pub synchronization: Synchronization,
}

/// The objects that `address`, in a kernel entry, may point into.
pub fn find_objects(address: Value) -> Vec<Object> {
    let bases = find_underlying_objects(address).into_iter();
    bases.flat_map(classify_base).collect()
}

fn classify_base(base: Value) -> Vec<Object> {
    if let Some(variable) = base.as_variable() {
        return match base.ty().address_space() {
            // Every declaration names the start of dynamic shared memory.
            Some(SHARED_ADDRESS_SPACE) if variable.is_declaration() => {
                vec![Object::SharedVariable(0)]
            }
            Some(SHARED_ADDRESS_SPACE) => vec![Object::SharedVariable(base.get_id())],
            _ if variable.is_read_only() => Vec::new(),
            _ => vec![Object::GlobalVariable],
        };
    }
    if is_stack_object(base) || base.is_null() || base.is_undefined() {
        return Vec::new();
    }
    if base.get_opcode() == Some(Opcode::INT_TO_PTR) {
        let integer = base.operand(0);
        return match get_loaded_address(integer).map(classify_loaded_pointer) {
            Some(Object::LaunchEnvironment) => vec![Object::LaunchEnvironment],
            _ => vec![Object::Unknown],
        };
    }
    let loaded = get_loaded_address(base).map(classify_loaded_pointer);
    vec![
        loaded
            .or(classify_parameter(base))
            .unwrap_or(Object::Unknown),
    ]
}

fn classify_parameter(value: Value) -> Option<Object> {
    let (entry, index) = locate_parameter(value).filter(|_| !is_stack_object(value))?;
    Some(match index {
        0 if entry.attributes().has(LOWERED_ATTRIBUTE) => Object::LaunchEnvironment,
        _ => Object::Parameter(index),
    })
}

/// What the pointer that is stored at `address` points to.
fn classify_loaded_pointer(address: Value) -> Object {
    let (base, offset) = decompose_address(address);
    let offset = offset.and_then(|offset| u64::try_from(offset).ok());
    match (classify_parameter(base), offset) {
        (Some(Object::LaunchEnvironment), _) => Object::LaunchEnvironment,
        (Some(Object::Parameter(parameter)), Some(offset)) => Object::Field { parameter, offset },
        _ => Object::Loaded,
    }
}

/// The effects of `instruction`, which is in a kernel entry.
pub fn get_effects(instruction: Instruction) -> Effects {
    if let Some(call) = instruction.as_call() {
        return get_call_effects(call);
    }
    let (mut effects, opcode) = (Effects::default(), instruction.opcode());
    let Some(address) = instruction.get_address() else {
        return match opcode {
            Opcode::FENCE => Synchronization::FENCE.into(),
            Opcode::VA_ARG => Synchronization::UNKNOWN.into(),
            _ => effects,
        };
    };
    match opcode {
        Opcode::LOAD => effects.reads = find_objects(address),
        _ => effects.writes = find_objects(address),
    }
    let orderings = instruction.get_orderings();
    let flags = &mut effects.synchronization;
    if instruction.is_atomic() {
        let is_ordered = |&ordering| ordering != AtomicOrdering::MONOTONIC;
        *flags = Synchronization::ATOMIC;
        flags.set(Synchronization::OBSERVES, instruction.users().count() > 0);
        flags.set(Synchronization::FENCE, orderings.iter().any(is_ordered));
    } else if !instruction.is_simple_access() {
        *flags = Synchronization::VOLATILE;
    }
    effects
}

impl From<Synchronization> for Effects {
    fn from(synchronization: Synchronization) -> Self {
        Self {
            synchronization,
            ..Self::default()
        }
    }
}

fn find_argument_objects(call: Call) -> Vec<Object> {
    let pointers = call.arguments().filter(|value| value.ty().is_pointer());
    pointers.flat_map(find_objects).collect()
}

fn get_call_effects(call: Call) -> Effects {
    let Some(callee) = call.callee() else {
        return match call.called_value().get_asm_template() {
            Some(template) => get_asm_effects(call, &template),
            None => Synchronization::UNKNOWN.into(),
        };
    };
    if is_mem_intrinsic(call) {
        let source = call.operand(1);
        return Effects {
            reads: Vec::from_iter(source.ty().is_pointer().then(|| find_objects(source))).concat(),
            writes: find_objects(call.operand(0)),
            synchronization: Synchronization::empty(),
        };
    }
    let name = callee.name();
    let has_prefix = |prefixes: &[&str]| {
        let operation = name.strip_prefix("llvm.nvvm.").unwrap_or_default();
        prefixes.iter().any(|prefix| operation.starts_with(prefix))
    };
    match callee.is_intrinsic() {
        _ if is_marker_intrinsic(call) => Effects::default(),
        _ if callee.attributes().has("noreturn") => Synchronization::TRAP.into(),
        true if has_prefix(&["shfl.sync", "bar.warp.sync", "redux.sync"])
            || has_prefix(&["vote.", "match."]) && name.contains(".sync") =>
        {
            Synchronization::WARP.into()
        }
        true if has_prefix(&["nanosleep"]) => Effects::default(),
        true if has_prefix(&["bar"]) => Synchronization::BARRIER.into(),
        true if has_prefix(&["membar"]) => Synchronization::FENCE.into(),
        true if accesses_no_memory(callee) && !callee.attributes().has("convergent") => {
            Effects::default()
        }
        true => Synchronization::UNKNOWN.into(),
        false => get_callee_effects(call, callee),
    }
}

/// Uses the `memory` attribute that LLVM has inferred. It has a read bit and a write bit for each
/// kind of memory, of which the arguments' is the first.
fn get_callee_effects(call: Call, callee: Function) -> Effects {
    const ARGUMENT_BITS: u64 = 0b11;
    const WRITE_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let memory = callee.attributes().get("memory");
    let bits = memory.map_or(u64::MAX, |memory| memory.to_integer());
    if bits & WRITE_BITS & !ARGUMENT_BITS != 0 {
        return Synchronization::UNKNOWN.into();
    }
    let mut reads = find_argument_objects(call);
    let writes = match bits & WRITE_BITS {
        0 => Vec::new(),
        _ => reads.clone(),
    };
    reads.extend((bits & !ARGUMENT_BITS != 0).then_some(Object::Unknown));
    Effects {
        reads,
        writes,
        synchronization: Synchronization::empty(),
    }
}

/// Recognizes the barriers, fences and atomic accesses that the runtime has as inline assembly.
fn get_asm_effects(call: Call, template: &str) -> Effects {
    let statements = template
        .split(';')
        .map(|statement| statement.trim_matches([' ', '{', '}']));
    let mut effects = Effects::default();
    for statement in statements.filter(|statement| !statement.is_empty()) {
        let has_prefix =
            |prefixes: &[&str]| prefixes.iter().any(|&prefix| statement.starts_with(prefix));
        let address = call
            .arguments()
            .next()
            .filter(|value| value.ty().is_pointer());
        effects.synchronization |= match address {
            _ if has_prefix(&[".reg ", "setp.", "selp."]) => continue,
            _ if has_prefix(&["barrier."]) => Synchronization::BARRIER,
            _ if has_prefix(&["fence."]) => Synchronization::FENCE,
            Some(address)
                if has_prefix(&["atom.", "ld.acquire.", "st.release."])
                    && template.matches(';').count() == 1
                    && !statement.contains('+') =>
            {
                effects.writes = find_objects(address);
                Synchronization::ATOMIC | Synchronization::OBSERVES | Synchronization::FENCE
            }
            _ if !call.called_value().is_volatile_asm() && !statement.contains('[') => continue,
            _ => Synchronization::UNKNOWN,
        };
    }
    effects
}
