//! Creating constants and inline assembly, and reading aggregate constants.

use crate::handles::{Module, Type, Value};
use crate::opcode::TypeKind;

impl Module {
    /// The integer constant `value` of `bit_count` bits.
    pub fn const_int(&self, bit_count: u32, value: impl Into<i128>) -> Value<'_> {
        self.int_type(bit_count).const_int(value)
    }

    /// The literal struct of the constants `fields`.
    pub fn const_struct<'m>(&'m self, fields: &[Value<'m>]) -> Value<'m> {
        let ty = self.struct_type(&Vec::from_iter(fields.iter().map(|field| field.ty())));
        let fields = (0..).zip(fields);
        fields.fold(ty.const_null(), |value, (index, &field)| {
            value.with_field(index, field)
        })
    }

    /// The pointer whose bits are `address`.
    pub fn const_pointer(&self, address: u64) -> Value<'_> {
        let (bits, ty) = (self.const_int(64, address), self.pointer_type());
        self.wrap_value(ffi!(self, LLVMConstIntToPtr(bits.raw, ty.raw)))
    }
}

impl<'m> Type<'m> {
    /// The constant `value` of this integer type.
    pub fn const_int(self, value: impl Into<i128>) -> Value<'m> {
        assert_eq!(self.kind(), TypeKind::INTEGER);
        let value = value.into();
        let raw = ffi!(
            self,
            LLVMConstInt(self.raw, value as u64, (value < 0).into())
        );
        self.module.wrap_value(raw)
    }

    /// Zero, null or `zeroinitializer`.
    pub fn const_null(self) -> Value<'m> {
        self.module.wrap_value(ffi!(self, LLVMConstNull(self.raw)))
    }

    /// `undef`.
    pub fn const_undef(self) -> Value<'m> {
        self.module.wrap_value(ffi!(self, LLVMGetUndef(self.raw)))
    }

    /// `poison`.
    pub fn const_poison(self) -> Value<'m> {
        self.module.wrap_value(ffi!(self, LLVMGetPoison(self.raw)))
    }

    /// Inline assembly with side effects and this function type.
    pub fn create_inline_asm(self, template: &str, constraints: &str) -> Value<'m> {
        assert_eq!(self.kind(), TypeKind::FUNCTION);
        let (text, length) = (template.as_ptr(), template.len());
        let (operands, operands_length) = (constraints.as_ptr(), constraints.len());
        let raw = ffi!(
            self,
            LLVMGetInlineAsm(
                self.raw,
                text,
                length,
                operands,
                operands_length,
                1,
                0,
                0,
                0
            )
        );
        self.module.wrap_value(raw)
    }
}

impl<'m> Value<'m> {
    /// Element `index` of a constant struct or array.
    pub fn get_element(self, index: u32) -> Option<Self> {
        (self.is_constant() && self.ty().is_aggregate()).then(|| {
            self.module
                .wrap_nullable(ffi!(self, LLVMGetAggregateElement(self.raw, index)))
        })?
    }

    /// This constant struct with field `index` replaced by the constant `value`.
    pub fn with_field(self, index: u32, value: Self) -> Self {
        assert!(value.is_constant() && self.ty().fields().nth(index as usize) == Some(value.ty()));
        let mut fields: Vec<_> = (0..)
            .map_while(|index| Some(self.get_element(index)?.raw))
            .collect();
        fields[index as usize] = value.raw;
        let (start, count) = (fields.as_ptr(), fields.len() as u32);
        self.module.wrap_value(ffi!(
            self,
            LLVMConstNamedStruct(self.ty().raw, start, count)
        ))
    }
}
