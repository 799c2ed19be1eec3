//! Linkage, visibility and initializers.

use crate::handles::{Global, Type, Value};
use crate::opcode::{Linkage, Visibility};
use std::ptr::null_mut;

impl<'m> Global<'m> {
    /// Whether it has no body or initializer.
    pub fn is_declaration(self) -> bool {
        ffi!(self, LLVMIsDeclaration(self.raw)) != 0
    }

    /// The linkage.
    pub fn linkage(self) -> Linkage {
        Linkage(ffi!(self, LLVMGetLinkage(self.raw)))
    }

    /// Whether only its own module can name it.
    pub fn has_local_linkage(self) -> bool {
        matches!(self.linkage(), Linkage::INTERNAL | Linkage::PRIVATE)
    }

    /// Sets the linkage.
    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(self, LLVMSetLinkage(self.raw, linkage.0));
    }

    /// The visibility.
    pub fn visibility(self) -> Visibility {
        Visibility(ffi!(self, LLVMGetVisibility(self.raw)))
    }

    /// Gives a definition internal linkage, and takes it out of its comdat.
    pub fn internalize(self) {
        ffi!(self, LLVMSetVisibility(self.raw, Visibility::DEFAULT.0));
        self.set_linkage(Linkage::INTERNAL);
        let is_function = self.as_function().is_some_and(|function| *function == self);
        if is_function || self.as_variable().is_some() {
            ffi!(self, LLVMSetComdat(self.raw, null_mut()));
        }
    }

    /// The type of a variable's contents, or a function's signature.
    pub fn value_type(self) -> Type<'m> {
        self.module
            .wrap_type(ffi!(self, LLVMGlobalGetValueType(self.raw)))
    }

    /// The initializer of a variable.
    pub fn initializer(self) -> Option<Value<'m>> {
        self.as_variable()?;
        self.module
            .wrap_nullable(ffi!(self, LLVMGetInitializer(self.raw)))
    }

    /// Sets a variable's initializer to the constant `value`.
    pub fn set_initializer(self, value: Value<'m>) {
        assert!(self.as_variable().is_some() && value.is_constant());
        ffi!(self, LLVMSetInitializer(self.raw, value.raw));
    }

    /// Whether it is a variable that is marked `constant`.
    pub fn is_read_only(self) -> bool {
        self.as_variable().is_some() && ffi!(self, LLVMIsGlobalConstant(self.raw)) != 0
    }

    /// A variable's alignment in bytes.
    pub fn alignment(self) -> u32 {
        assert!(self.as_variable().is_some());
        ffi!(self, LLVMGetAlignment(self.raw)).max(self.value_type().alignment())
    }

    /// Sets a variable's alignment in bytes.
    pub fn set_alignment(self, alignment: u32) {
        assert!(self.as_variable().is_some() && alignment.is_power_of_two());
        ffi!(self, LLVMSetAlignment(self.raw, alignment));
    }

    /// Its address in the generic address space.
    pub fn to_generic_pointer(self) -> Value<'m> {
        let generic = self.module.pointer_type();
        match self.ty() == generic {
            true => *self,
            false => self
                .module
                .wrap_value(ffi!(self, LLVMConstAddrSpaceCast(self.raw, generic.raw))),
        }
    }
}
