//! What only the host's IR needs: exceptions, thread-local variables, and editing a file in place.

use crate::handles::{Call, Global, Module, Value};
use crate::opcode::Opcode;
use std::slice;

impl Module {
    /// The module as bitcode.
    pub fn to_bitcode(&self) -> Vec<u8> {
        let buffer = ffi!(self, LLVMWriteBitcodeToMemoryBuffer(self.raw));
        let start = ffi!(self, LLVMGetBufferStart(buffer));
        let length = ffi!(self, LLVMGetBufferSize(buffer));
        // SAFETY: the buffer has `length` bytes until it is disposed of.
        let bitcode = unsafe { slice::from_raw_parts(start, length) }.to_vec();
        ffi!(self, LLVMDisposeMemoryBuffer(buffer));
        bitcode
    }
}

impl<'m> Value<'m> {
    /// The value as a `call` or an `invoke`.
    pub fn as_call_or_invoke(self) -> Option<Call<'m>> {
        (self.as_call()).or_else(|| self.match_opcode(Opcode::INVOKE).map(Call))
    }
}

impl Call<'_> {
    /// Whether it is a `musttail` call, which a `ret` must follow.
    pub fn is_must_tail(self) -> bool {
        const MUST_TAIL: u32 = 2;
        self.opcode() == Opcode::CALL && ffi!(self, LLVMGetTailCallKind(self.raw)) == MUST_TAIL
    }
}

impl Global<'_> {
    /// Gives each thread its own copy of a variable.
    pub fn make_thread_local(self) {
        assert!(self.as_variable().is_some());
        ffi!(self, LLVMSetThreadLocal(self.raw, 1));
    }
}
