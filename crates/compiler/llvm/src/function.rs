//! Functions and their basic blocks.

use crate::ffi::collect_list;
use crate::handles::{Block, Call, Function, Global, Instruction, Type, Value};

impl<'m> Function<'m> {
    /// The number of parameters.
    pub fn parameter_count(self) -> usize {
        ffi!(self, LLVMCountParams(self.raw)) as usize
    }

    /// Parameter `index`, if there is one.
    pub fn get_parameter(self, index: usize) -> Option<Value<'m>> {
        (index < self.parameter_count()).then(|| {
            self.module
                .wrap_value(ffi!(self, LLVMGetParam(self.raw, index as u32)))
        })
    }

    /// All parameters.
    pub fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        (0..).map_while(move |index| self.get_parameter(index))
    }

    /// The type of the result.
    pub fn return_type(self) -> Type<'m> {
        self.module
            .wrap_type(ffi!(self, LLVMGetReturnType(self.value_type().raw)))
    }

    /// Whether it takes more arguments than it has parameters.
    pub fn is_variadic(self) -> bool {
        ffi!(self, LLVMIsFunctionVarArg(self.value_type().raw)) != 0
    }

    /// Whether LLVM defines its meaning.
    pub fn is_intrinsic(self) -> bool {
        ffi!(self, LLVMGetIntrinsicID(self.raw)) != 0
    }

    /// Whether it has a `DISubprogram`.
    pub fn has_debug_info(self) -> bool {
        !ffi!(self, LLVMGetSubprogram(self.raw)).is_null()
    }

    /// The number of its calling convention.
    pub fn calling_convention(self) -> u32 {
        ffi!(self, LLVMGetFunctionCallConv(self.raw))
    }

    /// Sets the number of its calling convention. Its calls keep theirs.
    pub fn set_calling_convention(self, convention: u32) {
        ffi!(self, LLVMSetFunctionCallConv(self.raw, convention));
    }

    /// The blocks at the time of the call.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let first = ffi!(self, LLVMGetFirstBasicBlock(self.raw));
        collect_list(first, move |block| ffi!(self, LLVMGetNextBasicBlock(block)))
            .map(move |block| self.module.wrap_block(block))
    }

    /// The entry block of a definition.
    pub fn entry_block(self) -> Block<'m> {
        self.module
            .wrap_block(ffi!(self, LLVMGetFirstBasicBlock(self.raw)))
    }

    /// Adds an empty block at the end. A declaration loses its debug information, which would be
    /// invalid on a definition.
    pub fn append_block(self) -> Block<'m> {
        if self.is_declaration() {
            ffi!(self, LLVMGlobalClearMetadata(self.raw));
        }
        let context = self.module.context.raw;
        self.module.wrap_block(ffi!(
            self,
            LLVMAppendBasicBlockInContext(context, self.raw, c"".as_ptr())
        ))
    }

    /// The instructions at the time of the call.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        Vec::from_iter(self.blocks().flat_map(Block::instructions)).into_iter()
    }

    /// The calls in its body at the time of the call.
    pub fn calls(self) -> impl Iterator<Item = Call<'m>> {
        self.instructions()
            .filter_map(|instruction| instruction.as_call())
    }

    /// The direct calls of this function.
    pub fn call_sites(self) -> impl Iterator<Item = Call<'m>> {
        let calls = self.users().filter_map(Value::as_call);
        calls.filter(move |call| call.called_value() == self.into())
    }
}

impl<'m> Block<'m> {
    /// The function that holds it.
    pub fn function(self) -> Function<'m> {
        Function(Global(
            self.module
                .wrap_value(ffi!(self, LLVMGetBasicBlockParent(self.raw))),
        ))
    }

    /// The instructions at the time of the call.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        let first = ffi!(self, LLVMGetFirstInstruction(self.raw));
        collect_list(first, move |current| {
            ffi!(self, LLVMGetNextInstruction(current))
        })
        .map(move |raw| Instruction(self.module.wrap_value(raw)))
    }

    /// The first instruction of a block that is not empty.
    pub fn first_instruction(self) -> Instruction<'m> {
        Instruction(
            self.module
                .wrap_value(ffi!(self, LLVMGetFirstInstruction(self.raw))),
        )
    }

    /// The terminator of a complete block.
    pub fn terminator(self) -> Instruction<'m> {
        Instruction(
            self.module
                .wrap_value(ffi!(self, LLVMGetBasicBlockTerminator(self.raw))),
        )
    }

    /// The targets of the terminator. A conditional branch has its true target first.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        let terminator = self.terminator().raw;
        (0..ffi!(self, LLVMGetNumSuccessors(terminator))).map(move |index| {
            self.module
                .wrap_block(ffi!(self, LLVMGetSuccessor(terminator, index)))
        })
    }

    /// The blocks that branch to this one.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        let label = self
            .module
            .wrap_value(ffi!(self, LLVMBasicBlockAsValue(self.raw)));
        label
            .users()
            .filter_map(|user| Some(user.as_instruction()?.block()))
    }

    /// Makes the terminator branch to `new` where it branched to `old`. Updates no `phi`.
    pub fn replace_successor(self, old: Self, new: Self) {
        for (index, _) in (0..)
            .zip(self.successors())
            .filter(|&(_, target)| target == old)
        {
            ffi!(
                self,
                LLVMSetSuccessor(self.terminator().raw, index, new.raw)
            );
        }
    }

    /// Adds an empty block before this one.
    pub fn insert_block_before(self) -> Self {
        let context = self.module.context.raw;
        self.module.wrap_block(ffi!(
            self,
            LLVMInsertBasicBlockInContext(context, self.raw, c"".as_ptr())
        ))
    }
}
