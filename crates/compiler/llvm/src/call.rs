//! Reading and editing a call. Its arguments are its first operands.

use crate::handles::{Call, Function, Type, Value};

impl<'m> Call<'m> {
    /// The function, pointer or inline assembly that it calls.
    pub fn called_value(self) -> Value<'m> {
        self.module
            .wrap_value(ffi!(self, LLVMGetCalledValue(self.raw)))
    }

    /// Replaces the called value by one that has the same signature.
    pub fn set_called_value(self, callee: impl Into<Value<'m>>) {
        self.set_operand(self.operand_count() - 1, callee);
    }

    /// The function that a direct call calls.
    pub fn callee(self) -> Option<Function<'m>> {
        self.called_value().as_function()
    }

    /// Whether it calls through a pointer.
    pub fn is_indirect(self) -> bool {
        self.callee().is_none() && !self.called_value().is_inline_asm()
    }

    /// The function type with which it calls.
    pub fn signature(self) -> Type<'m> {
        self.module
            .wrap_type(ffi!(self, LLVMGetCalledFunctionType(self.raw)))
    }

    /// The number of arguments.
    pub fn argument_count(self) -> usize {
        ffi!(self, LLVMGetNumArgOperands(self.raw)) as usize
    }

    /// All arguments.
    pub fn arguments(self) -> impl Iterator<Item = Value<'m>> {
        self.operands().take(self.argument_count())
    }

    /// Removes a `tail` marker.
    pub fn clear_tail_marker(self) {
        if self.as_call().is_some() && ffi!(self, LLVMIsTailCall(self.raw)) != 0 {
            ffi!(self, LLVMSetTailCall(self.raw, 0));
        }
    }
}
