//! What all values have: a type, a name, operands and users.

use crate::ffi::{collect_list, copy_bytes};
use crate::handles::{Call, Function, Global, Instruction, Type, Value};
use crate::opcode::Opcode;
use std::collections::HashSet;
use std::fmt;

/// Members of `LLVMValueKind`. LLVM 23 renumbers those that follow these.
const ARGUMENT: u32 = 0;
const FUNCTION: u32 = 5;
const ALIAS: u32 = 6;
const VARIABLE: u32 = 8;
const CONSTANT_EXPRESSION: u32 = 10;
const CONSTANT_INT: u32 = 18;

impl<'m> Value<'m> {
    fn kind(self) -> u32 {
        ffi!(self, LLVMGetValueKind(self.raw))
    }

    /// The value's type.
    pub fn ty(self) -> Type<'m> {
        self.module.wrap_type(ffi!(self, LLVMTypeOf(self.raw)))
    }

    /// The value's name, which may be empty.
    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(self, LLVMGetValueName2(self.raw, &mut length));
        copy_bytes(start, length)
    }

    /// Renames the value. LLVM appends a number to `name` if that is taken.
    pub fn set_name(self, name: &str) {
        ffi!(self, LLVMSetValueName2(self.raw, name.as_ptr(), name.len()));
    }

    /// The value as an instruction.
    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        (!ffi!(self, LLVMIsAInstruction(self.raw)).is_null()).then_some(Instruction(self))
    }

    /// The value as an instruction with this `opcode`.
    pub fn match_opcode(self, opcode: Opcode) -> Option<Instruction<'m>> {
        self.as_instruction()
            .filter(|_| self.get_opcode() == Some(opcode))
    }

    /// The value as a call.
    pub fn as_call(self) -> Option<Call<'m>> {
        self.match_opcode(Opcode::CALL).map(Call)
    }

    /// The value as a global variable, function or alias.
    pub fn as_global(self) -> Option<Global<'m>> {
        (!ffi!(self, LLVMIsAGlobalValue(self.raw)).is_null()).then_some(Global(self))
    }

    /// The value as a global variable.
    pub fn as_variable(self) -> Option<Global<'m>> {
        (self.kind() == VARIABLE).then_some(Global(self))
    }

    /// The value as a function, or the function of which it is an alias.
    pub fn as_function(self) -> Option<Function<'m>> {
        match self.kind() {
            FUNCTION => Some(Function(Global(self))),
            ALIAS => self.operand(0).as_function(),
            _ => None,
        }
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_integer(self) -> Option<i64> {
        (self.kind() == CONSTANT_INT && self.ty().int_width()? <= 64)
            .then(|| ffi!(self, LLVMConstIntGetSExtValue(self.raw)))
    }

    /// The function of which the value is a parameter.
    pub fn get_parameter_owner(self) -> Option<Function<'m>> {
        (self.kind() == ARGUMENT).then(|| {
            Function(Global(
                self.module
                    .wrap_value(ffi!(self, LLVMGetParamParent(self.raw))),
            ))
        })
    }

    /// Whether it is a constant, which a global's address is.
    pub fn is_constant(self) -> bool {
        !ffi!(self, LLVMIsAConstant(self.raw)).is_null()
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        !ffi!(self, LLVMIsAUndefValue(self.raw)).is_null()
    }

    /// A nonzero number that no other live value has.
    pub fn get_id(self) -> usize {
        self.raw.addr()
    }

    /// Whether it is a null pointer, or any other constant of all zeros.
    pub fn is_null(self) -> bool {
        ffi!(self, LLVMIsNull(self.raw)) != 0
    }

    /// Whether it is inline assembly.
    pub fn is_inline_asm(self) -> bool {
        !ffi!(self, LLVMIsAInlineAsm(self.raw)).is_null()
    }

    /// The text of inline assembly.
    pub fn get_asm_template(self) -> Option<String> {
        self.is_inline_asm().then(|| {
            let mut length = 0;
            let start = ffi!(self, LLVMGetInlineAsmAsmString(self.raw, &mut length));
            copy_bytes(start, length)
        })
    }

    /// Whether it is inline assembly that is marked `sideeffect`.
    pub fn is_volatile_asm(self) -> bool {
        self.is_inline_asm() && ffi!(self, LLVMGetInlineAsmHasSideEffects(self.raw)) != 0
    }

    /// The opcode of an instruction or a constant expression.
    pub fn get_opcode(self) -> Option<Opcode> {
        let opcode = match self.kind() {
            CONSTANT_EXPRESSION => ffi!(self, LLVMGetConstOpcode(self.raw)),
            _ => ffi!(self, LLVMGetInstructionOpcode(self.raw)),
        };
        (opcode != 0).then_some(Opcode::decode(opcode))
    }

    /// The type that a `getelementptr` instruction or constant expression indexes.
    pub fn get_source_element_type(self) -> Option<Type<'m>> {
        (self.get_opcode() == Some(Opcode::GEP)).then(|| {
            self.module
                .wrap_type(ffi!(self, LLVMGetGEPSourceElementType(self.raw)))
        })
    }

    /// The number of operands; zero for a value that is not a user.
    pub fn operand_count(self) -> usize {
        match ffi!(self, LLVMIsAUser(self.raw)).is_null() {
            true => 0,
            false => ffi!(self, LLVMGetNumOperands(self.raw)) as usize,
        }
    }

    /// Operand `index`.
    pub fn operand(self, index: usize) -> Self {
        assert!(
            index < self.operand_count(),
            "{self} has no operand {index}"
        );
        self.module
            .wrap_value(ffi!(self, LLVMGetOperand(self.raw, index as u32)))
    }

    /// All operands.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// The distinct users at the time of the call, in a deterministic order.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let mut seen = HashSet::new();
        let first = ffi!(self, LLVMGetFirstUse(self.raw));
        let users: Vec<_> = collect_list(first, |current| ffi!(self, LLVMGetNextUse(current)))
            .map(|current| ffi!(self, LLVMGetUser(current)))
            .collect();
        let is_single = users.len() == 1;
        let distinct = users
            .into_iter()
            .filter(move |&user| is_single || seen.insert(user));
        distinct.map(move |user| self.module.wrap_value(user))
    }

    /// The user of a value that has exactly one use.
    pub fn get_single_user(self) -> Option<Self> {
        let first = ffi!(self, LLVMGetFirstUse(self.raw));
        (!first.is_null() && ffi!(self, LLVMGetNextUse(first)).is_null())
            .then(|| self.module.wrap_value(ffi!(self, LLVMGetUser(first))))
    }

    /// Replaces every use of this instruction or parameter, debug records included. A constant is
    /// not allowed, as LLVM would free the constant expressions that use it.
    pub fn replace_all_uses(self, replacement: impl Into<Self>) {
        let replacement = replacement.into();
        assert!(
            !self.is_constant() && self.ty() == replacement.ty(),
            "cannot replace {self}"
        );
        ffi!(self, LLVMReplaceAllUsesWith(self.raw, replacement.raw));
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = ffi!(self, LLVMPrintValueToString(self.raw));
        formatter.write_str(self.api().take_message(text).trim())
    }
}
