//! Which memory a kernel can access, as pointers that the host can evaluate before the launch.
//!
//! This is a flow-insensitive points-to analysis of the optimized kernel and its callees. It ignores
//! blocks from which a function cannot return: they end in a trap, after which no result is read.

use super::pointers::{SHARED_ADDRESS_SPACE, decompose_address};
use crate::collections::{Map, Set};
use warpomp_abi::deferred_waits::{PointerPath, Root};
use warpomp_abi::kernel_properties::DATA_SHARING_POOL_SYMBOL;
use warpomp_llvm::{Block, Call, Function, Instruction, Opcode, TypeKind, Value};

const POINTER_BYTES: i64 = 8;
/// Bounds the chain of `memcpy` calls that a load is followed through, which may be a cycle.
const MAX_COPY_COUNT: u32 = 4;

/// The memory that a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target<'m> {
    /// A variable on the stack or in shared memory, which only this launch writes.
    Local(Value<'m>),
    /// Device memory in which every pointer is to device memory: a constant, or the pool's header.
    Constant,
    /// Other device memory: the heap, or a variable that the host cannot find by name.
    Device,
    Path(PointerPath),
    Unknown,
}

/// The targets of a pointer, each with the offset in it if that is constant.
type Targets<'m> = Map<Target<'m>, Option<i64>>;

/// What a write puts in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Data<'m> {
    Pointer(Value<'m>),
    /// The bytes at this address.
    Copy(Value<'m>),
    /// Bits that may be a pointer.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Write<'m> {
    offset: Option<i64>,
    byte_count: Option<i64>,
    data: Data<'m>,
}

#[derive(Default)]
struct Analysis<'m> {
    variables: Set<Value<'m>>,
    /// Of each pointer, and of each function's result.
    targets: Map<Value<'m>, Targets<'m>>,
    /// By local variable.
    writes: Map<Value<'m>, Set<Write<'m>>>,
    accessed: Set<Target<'m>>,
    is_changed: bool,
}

/// The pointers through which `kernel` accesses memory that may not be the device's. `None` if it
/// can print, or if it dereferences a pointer that has no path.
///
/// A [`Root::Variable`] is an index in the module's variables.
pub fn find_pointer_paths(kernel: Function) -> Option<Vec<PointerPath>> {
    let instructions = list_instructions(kernel);
    let mut analysis = Analysis {
        variables: kernel.module().variables().map(Value::from).collect(),
        ..Analysis::default()
    };
    for (index, parameter) in kernel.parameters().enumerate() {
        let path = PointerPath::new(Root::Parameter(index));
        analysis.add_targets(parameter, create_targets(Target::Path(path)));
    }
    loop {
        analysis.is_changed = false;
        for &instruction in &instructions {
            analysis.visit_instruction(instruction);
        }
        if analysis.accessed.contains(&Target::Unknown) {
            return None;
        }
        if !analysis.is_changed {
            let get_path = |target| match target {
                // A variable itself is in device memory.
                Target::Path(path)
                    if matches!(path.root, Root::Parameter(_)) || !path.offsets().is_empty() =>
                {
                    Some(path)
                }
                _ => None,
            };
            return Some(analysis.accessed.into_iter().filter_map(get_path).collect());
        }
    }
}

/// The instructions that `kernel` can execute in a launch that does not trap.
fn list_instructions(kernel: Function<'_>) -> Vec<Instruction<'_>> {
    let (mut functions, mut instructions) = (Set::from_iter([kernel]), Vec::new());
    let mut index = 0;
    while let Some(&function) = functions.get_index(index) {
        let returning = find_returning_blocks(function);
        let blocks = function.blocks().filter(|block| returning.contains(block));
        for instruction in blocks.flat_map(Block::instructions) {
            let callee = instruction.as_call().and_then(Call::callee);
            functions.extend(callee.filter(|callee| !callee.is_declaration()));
            instructions.push(instruction);
        }
        index += 1;
    }
    instructions
}

fn find_returning_blocks(function: Function<'_>) -> Set<Block<'_>> {
    let mut blocks = Set::from_iter(function.blocks());
    blocks.retain(|block| block.terminator().opcode() == Opcode::RET);
    let mut index = 0;
    while let Some(&block) = blocks.get_index(index) {
        blocks.extend(block.predecessors());
        index += 1;
    }
    blocks
}

fn create_targets(target: Target<'_>) -> Targets<'_> {
    Targets::from_iter([(target, Some(0))])
}

fn add_offsets(first: Option<i64>, second: Option<i64>) -> Option<i64> {
    first?.checked_add(second?)
}

/// Returns whether `targets` has changed.
fn merge_targets<'m>(targets: &mut Targets<'m>, added: Targets<'m>) -> bool {
    let mut is_changed = false;
    for (target, offset) in added {
        let previous = targets.get(&target).copied();
        let merged = offset.filter(|_| previous.is_none_or(|previous| previous == offset));
        is_changed |= targets.insert(target, merged) != Some(merged);
    }
    is_changed
}

impl<'m> Analysis<'m> {
    fn get_targets(&self, pointer: Value<'m>) -> Targets<'m> {
        let (base, offset) = decompose_address(pointer);
        let mut targets = match base.as_variable() {
            Some(_) if base.ty().address_space() == Some(SHARED_ADDRESS_SPACE) => {
                create_targets(Target::Local(base))
            }
            Some(variable)
                if variable.is_read_only() || base.name() == DATA_SHARING_POOL_SYMBOL =>
            {
                create_targets(Target::Constant)
            }
            Some(variable) => match self.variables.get_index_of(&base) {
                Some(index) if !variable.has_local_linkage() => {
                    create_targets(Target::Path(PointerPath::new(Root::Variable(index))))
                }
                _ => create_targets(Target::Device),
            },
            None => self.targets.get(&base).cloned().unwrap_or_default(),
        };
        for start in targets.values_mut() {
            *start = add_offsets(*start, offset);
        }
        targets
    }

    fn add_targets(&mut self, value: Value<'m>, added: Targets<'m>) {
        self.is_changed |= merge_targets(self.targets.entry(value).or_default(), added);
    }

    fn propagate_targets(&mut self, source: Value<'m>, destination: Value<'m>) {
        if source.ty().is_pointer() {
            self.add_targets(destination, self.get_targets(source));
        }
    }

    /// The targets of a pointer that is loaded `displacement` bytes after `address`.
    fn load_pointer(
        &self,
        address: Value<'m>,
        displacement: Option<i64>,
        copy_count: u32,
    ) -> Targets<'m> {
        let mut loaded = Targets::default();
        for (target, offset) in self.get_targets(address) {
            let offset = add_offsets(offset, displacement);
            let added = match target {
                Target::Local(variable) if copy_count < MAX_COPY_COUNT => {
                    self.load_local_pointer(variable, offset, copy_count)
                }
                Target::Constant => create_targets(Target::Device),
                Target::Path(path) => {
                    let path = offset.and_then(|offset| path.append_load(offset));
                    create_targets(path.map_or(Target::Unknown, Target::Path))
                }
                _ => create_targets(Target::Unknown),
            };
            merge_targets(&mut loaded, added);
        }
        loaded
    }

    fn load_local_pointer(
        &self,
        variable: Value<'m>,
        offset: Option<i64>,
        copy_count: u32,
    ) -> Targets<'m> {
        let mut loaded = Targets::default();
        for write in self.writes.get(&variable).into_iter().flatten() {
            let distance = add_offsets(offset, write.offset.and_then(i64::checked_neg));
            if distance.is_some_and(|distance| {
                distance <= -POINTER_BYTES
                    || write.byte_count.is_some_and(|count| distance >= count)
            }) {
                continue;
            }
            let added = match write.data {
                Data::Pointer(pointer) => self.get_targets(pointer),
                Data::Copy(source) => self.load_pointer(source, distance, copy_count + 1),
                Data::Opaque => create_targets(Target::Unknown),
            };
            merge_targets(&mut loaded, added);
        }
        loaded
    }

    fn record_access(&mut self, address: Value<'m>) {
        self.accessed.extend(self.get_targets(address).into_keys());
    }

    fn record_write(&mut self, address: Value<'m>, byte_count: Option<i64>, data: Data<'m>) {
        for (target, offset) in self.get_targets(address) {
            match (target, data) {
                (Target::Local(variable), _) => {
                    let write = Write {
                        offset,
                        byte_count,
                        data,
                    };
                    self.is_changed |= self.writes.entry(variable).or_default().insert(write);
                }
                // The pointer may replace one that the host has evaluated.
                (Target::Path(_), Data::Pointer(pointer)) => self.record_access(pointer),
                _ => {}
            }
        }
    }

    fn record_store(&mut self, value: Value<'m>, address: Value<'m>) {
        let ty = value.ty();
        let byte_count = ty.size() as i64;
        if ty.is_pointer() {
            self.record_write(address, Some(byte_count), Data::Pointer(value));
        } else if byte_count >= POINTER_BYTES
            && ty.kind() != TypeKind::DOUBLE
            && !value.is_constant()
        {
            self.record_write(address, Some(byte_count), Data::Opaque);
        }
    }

    fn visit_instruction(&mut self, instruction: Instruction<'m>) {
        let value = *instruction;
        if let Some(call) = instruction.as_call() {
            return self.visit_call(call);
        }
        if let Some(address) = instruction.get_address() {
            self.record_access(address);
            let address_index = usize::from(instruction.opcode() == Opcode::STORE);
            for (_, stored) in instruction
                .operands()
                .enumerate()
                .filter(|&(index, _)| index != address_index)
            {
                self.record_store(stored, address);
            }
            if value.ty().is_pointer() {
                self.add_targets(value, self.load_pointer(address, Some(0), 0));
            }
            return;
        }
        match instruction.opcode() {
            Opcode::RET => {
                for result in instruction.operands() {
                    self.propagate_targets(result, instruction.function().into());
                }
            }
            _ if !value.ty().is_pointer() => {}
            // `get_targets` looks through these.
            Opcode::GEP | Opcode::ADDRSPACE_CAST => {}
            Opcode::ALLOCA => self.add_targets(value, create_targets(Target::Local(value))),
            Opcode::PHI | Opcode::SELECT | Opcode::FREEZE => {
                for operand in instruction.operands() {
                    self.propagate_targets(operand, value);
                }
            }
            _ => self.add_targets(value, create_targets(Target::Unknown)),
        }
    }

    fn visit_call(&mut self, call: Call<'m>) {
        let result = Value::from(call);
        let callee = call.callee();
        if let Some(callee) = callee.filter(|callee| !callee.is_declaration()) {
            for (argument, parameter) in call.arguments().zip(callee.parameters()) {
                self.propagate_targets(argument, parameter);
            }
            let returned = self.targets.get(&Value::from(callee)).cloned();
            return self.add_targets(result, returned.unwrap_or_default());
        }
        let name = callee.map(|callee| callee.name()).unwrap_or_default();
        let is_named = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if name == "malloc" {
            return self.add_targets(result, create_targets(Target::Device));
        }
        if result.ty().is_pointer() {
            self.add_targets(result, create_targets(Target::Unknown));
        }
        let pointers = Vec::from_iter(
            call.arguments()
                .filter(|argument| argument.ty().is_pointer()),
        );
        let is_known = match callee {
            Some(callee) => callee.is_intrinsic() || name == "free",
            None if call.is_indirect() => false,
            // In PTX, brackets enclose an address, which may be an integer operand.
            None => {
                let text = call.called_value().to_string();
                !text.contains("call") && (!pointers.is_empty() || !text.contains('['))
            }
        };
        if !is_known {
            self.accessed.insert(Target::Unknown);
        }
        let accesses_no_memory = callee.is_some_and(|callee| {
            let effects = callee.attributes().get("memory");
            effects.is_some_and(|effects| effects.to_integer() == 0)
        });
        if accesses_no_memory
            || is_named(&[
                "free",
                "llvm.lifetime.",
                "llvm.invariant.",
                "llvm.stackrestore",
            ])
        {
            return;
        }
        for &pointer in &pointers {
            self.record_access(pointer);
        }
        if is_named(&["llvm.memcpy", "llvm.memmove"]) {
            self.record_write(
                pointers[0],
                call.operand(2).as_integer(),
                Data::Copy(pointers[1]),
            );
        } else if !is_named(&["llvm.memset"]) {
            for pointer in pointers {
                self.record_write(pointer, None, Data::Opaque);
            }
        }
    }
}
