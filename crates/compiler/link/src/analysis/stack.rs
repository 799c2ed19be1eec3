//! Whether the size of each kernel's stack is known when it is compiled.

use super::call_graph::CallGraph;
use warpomp_llvm::{Instruction, Module, Opcode};

/// Whether `module` has recursion, an indirect call or an `alloca` outside a function's fixed frame.
pub fn has_unbounded_stack(module: &Module) -> bool {
    let is_unbounded = |instruction: Instruction| match instruction.as_call() {
        Some(call) => call.is_indirect(),
        None => {
            instruction.opcode() == Opcode::ALLOCA
                && !(instruction.operand(0).is_constant()
                    && instruction.block() == instruction.function().entry_block())
        }
    };
    let mut instructions = module
        .definitions()
        .flat_map(|function| function.instructions());
    let mut functions = CallGraph::new(module).sort_bottom_up().into_iter();
    instructions.any(is_unbounded) || functions.any(|(_, is_recursive)| is_recursive)
}
