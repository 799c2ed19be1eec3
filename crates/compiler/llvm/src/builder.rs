//! Creating and moving instructions.

use crate::ffi::{Api, Ref, Text};
use crate::handles::{Block, Call, Function, Instruction, Module, Type, Value};
use crate::opcode::{AtomicOperation, AtomicOrdering, Opcode, Predicate};
use std::ptr::null_mut;

const UNNAMED: Text = c"".as_ptr();

/// Inserts instructions at one position. In a function with debug information each gets a
/// location, which the verifier requires of a call that can be inlined.
pub struct Builder<'m> {
    module: &'m Module,
    raw: Ref,
}

impl<'m> Builder<'m> {
    fn new(module: &'m Module) -> Self {
        let raw = ffi!(module, LLVMCreateBuilderInContext(module.context.raw));
        Self { module, raw }
    }

    fn api(&self) -> &'static Api {
        self.module.api()
    }

    fn with_location(self, function: Function<'m>, mut location: Ref) -> Self {
        let scope = ffi!(self, LLVMGetSubprogram(function.raw));
        if location.is_null() && !scope.is_null() {
            let context = self.module.context.raw;
            location = ffi!(
                self,
                LLVMDIBuilderCreateDebugLocation(context, 0, 0, scope, null_mut())
            );
        }
        ffi!(self, LLVMSetCurrentDebugLocation2(self.raw, location));
        self
    }

    /// Inserts before `instruction` and its debug records, with its source location.
    pub fn before(instruction: Instruction<'m>) -> Self {
        let (builder, function) = (Self::new(instruction.module), instruction.function());
        ffi!(
            builder,
            LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, instruction.raw)
        );
        let location = ffi!(builder, LLVMInstructionGetDebugLoc(instruction.raw));
        builder.with_location(function, location)
    }

    /// Inserts after `instruction`, which is no terminator.
    pub fn after(instruction: Instruction<'m>) -> Self {
        Self::before(
            instruction
                .next()
                .expect("the instruction is no terminator"),
        )
    }

    /// Appends to `block`.
    pub fn at_end(block: Block<'m>) -> Self {
        let builder = Self::new(block.module);
        ffi!(builder, LLVMPositionBuilderAtEnd(builder.raw, block.raw));
        builder.with_location(block.function(), null_mut())
    }

    /// The module that it inserts into.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    fn wrap(&self, raw: Ref) -> Value<'m> {
        self.module.wrap_value(raw)
    }

    /// `alloca`, with at least the alignment `alignment`.
    pub fn alloca(&self, ty: Type<'m>, alignment: u32) -> Instruction<'m> {
        let alloca = Instruction(self.wrap(ffi!(self, LLVMBuildAlloca(self.raw, ty.raw, UNNAMED))));
        alloca.set_alignment(alignment.max(alloca.alignment()));
        alloca
    }

    /// `load`.
    pub fn load(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        self.wrap(ffi!(
            self,
            LLVMBuildLoad2(self.raw, ty.raw, address.raw, UNNAMED)
        ))
    }

    /// `store`.
    pub fn store(&self, value: Value<'m>, address: Value<'m>) -> Instruction<'m> {
        Instruction(self.wrap(ffi!(self, LLVMBuildStore(self.raw, value.raw, address.raw))))
    }

    /// A relaxed `atomicrmw` whose result is unused.
    pub fn update_atomically(
        &self,
        operation: AtomicOperation,
        address: Value<'m>,
        value: Value<'m>,
    ) {
        let ordering = AtomicOrdering::MONOTONIC.0;
        ffi!(
            self,
            LLVMBuildAtomicRMW(self.raw, operation.0, address.raw, value.raw, ordering, 0)
        );
    }

    /// `llvm.memcpy` between addresses that are both aligned to `alignment`.
    pub fn memcpy(&self, target: Value<'m>, source: Value<'m>, byte_count: u64, alignment: u32) {
        let size = self.module.const_int(64, byte_count);
        ffi!(
            self,
            LLVMBuildMemCpy(
                self.raw, target.raw, alignment, source.raw, alignment, size.raw
            )
        );
    }

    /// The address `byte_count` bytes after `address`.
    pub fn add_bytes(&self, address: Value<'m>, byte_count: Value<'m>) -> Value<'m> {
        let byte = self.module.int_type(8).raw;
        self.wrap(ffi!(
            self,
            LLVMBuildGEP2(self.raw, byte, address.raw, &byte_count.raw, 1, UNNAMED)
        ))
    }

    /// The address at the constant byte `offset` from `address`.
    pub fn add_offset(&self, address: Value<'m>, offset: u64) -> Value<'m> {
        self.add_bytes(address, self.module.const_int(64, offset))
    }

    /// A direct call, with the callee's calling convention.
    pub fn call(&self, callee: Function<'m>, arguments: &[Value<'m>]) -> Call<'m> {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (signature, start, count) = (
            callee.value_type().raw,
            arguments.as_ptr(),
            arguments.len() as u32,
        );
        let call = ffi!(
            self,
            LLVMBuildCall2(self.raw, signature, callee.raw, start, count, UNNAMED)
        );
        ffi!(
            self,
            LLVMSetInstructionCallConv(call, callee.calling_convention())
        );
        Call(Instruction(self.wrap(call)))
    }

    /// A binary operator.
    pub fn binary(&self, opcode: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!((Opcode::ADD.0..Opcode::ALLOCA.0).contains(&opcode.0) && left.ty() == right.ty());
        self.wrap(ffi!(
            self,
            LLVMBuildBinOp(self.raw, opcode.0, left.raw, right.raw, UNNAMED)
        ))
    }

    /// A cast, or `value` if it already has the type `ty`.
    pub fn cast(&self, opcode: Opcode, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        assert!(
            (Opcode::TRUNC.0..=Opcode::BITCAST.0).contains(&opcode.0)
                || opcode == Opcode::ADDRSPACE_CAST
        );
        self.wrap(ffi!(
            self,
            LLVMBuildCast(self.raw, opcode.0, value.raw, ty.raw, UNNAMED)
        ))
    }

    /// Zero-extends or truncates the integer `value` to `ty`.
    pub fn resize(&self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.wrap(ffi!(
            self,
            LLVMBuildIntCast2(self.raw, value.raw, ty.raw, 0, UNNAMED)
        ))
    }

    /// `icmp` or `fcmp`.
    pub fn compare(&self, predicate: Predicate, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        let (code, left, right) = (predicate.0, left.raw, right.raw);
        self.wrap(match code < Predicate::EQ.0 {
            true => ffi!(self, LLVMBuildFCmp(self.raw, code, left, right, UNNAMED)),
            false => ffi!(self, LLVMBuildICmp(self.raw, code, left, right, UNNAMED)),
        })
    }

    /// `select`.
    pub fn select(
        &self,
        condition: Value<'m>,
        if_true: Value<'m>,
        if_false: Value<'m>,
    ) -> Value<'m> {
        self.wrap(ffi!(
            self,
            LLVMBuildSelect(self.raw, condition.raw, if_true.raw, if_false.raw, UNNAMED)
        ))
    }

    /// `insertvalue`.
    pub fn insert_value(&self, aggregate: Value<'m>, element: Value<'m>, index: u32) -> Value<'m> {
        self.wrap(ffi!(
            self,
            LLVMBuildInsertValue(self.raw, aggregate.raw, element.raw, index, UNNAMED)
        ))
    }

    /// A `phi` without incoming values.
    pub fn phi(&self, ty: Type<'m>) -> Instruction<'m> {
        Instruction(self.wrap(ffi!(self, LLVMBuildPhi(self.raw, ty.raw, UNNAMED))))
    }

    /// An unconditional branch.
    pub fn branch(&self, target: Block<'m>) {
        ffi!(self, LLVMBuildBr(self.raw, target.raw));
    }

    /// A conditional branch.
    pub fn branch_if(&self, condition: Value<'m>, if_true: Block<'m>, if_false: Block<'m>) {
        ffi!(
            self,
            LLVMBuildCondBr(self.raw, condition.raw, if_true.raw, if_false.raw)
        );
    }

    /// `switch`.
    pub fn switch(&self, value: Value<'m>, default: Block<'m>, cases: &[(u64, Block<'m>)]) {
        let switch = ffi!(
            self,
            LLVMBuildSwitch(self.raw, value.raw, default.raw, cases.len() as u32)
        );
        for &(case, target) in cases {
            ffi!(
                self,
                LLVMAddCase(switch, value.ty().const_int(case).raw, target.raw)
            );
        }
    }

    /// `ret`, of `value` unless that is absent or `void`.
    pub fn ret(&self, value: Option<Value<'m>>) {
        match value.filter(|value| value.ty() != self.module.void_type()) {
            Some(value) => ffi!(self, LLVMBuildRet(self.raw, value.raw)),
            None => ffi!(self, LLVMBuildRetVoid(self.raw)),
        };
    }

    /// A copy of `instruction`.
    pub fn insert_copy(&self, instruction: Instruction<'m>) -> Instruction<'m> {
        let copy = ffi!(self, LLVMInstructionClone(instruction.raw));
        ffi!(self, LLVMInsertIntoBuilder(self.raw, copy));
        Instruction(self.wrap(copy))
    }

    /// Moves `instruction` here. It keeps its source location.
    fn reinsert(&self, instruction: Instruction<'m>) {
        instruction.block();
        ffi!(self, LLVMSetCurrentDebugLocation2(self.raw, null_mut()));
        ffi!(self, LLVMInstructionRemoveFromParent(instruction.raw));
        ffi!(self, LLVMInsertIntoBuilder(self.raw, instruction.raw));
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(self, LLVMDisposeBuilder(self.raw));
    }
}

impl<'m> Instruction<'m> {
    /// Moves it before `position`, in the same function.
    pub fn move_before(self, position: Self) {
        if self != position {
            Builder::before(position).reinsert(self);
        }
    }

    /// Moves the instructions before this one to a new block, which takes over the predecessors
    /// of the old one, and returns it. The caller must terminate the new block. The old block keeps
    /// its terminator, so every `phi` stays valid.
    pub fn split_head(self) -> Block<'m> {
        let tail = self.block();
        let head = tail.insert_block_before();
        for predecessor in Vec::from_iter(tail.predecessors()) {
            predecessor.replace_successor(tail, head);
        }
        let builder = Builder::at_end(head);
        while tail.first_instruction() != self {
            builder.reinsert(tail.first_instruction());
        }
        head
    }
}
