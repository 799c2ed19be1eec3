//! Types, and their sizes under the module's data layout.

use crate::ffi::Ref;
use crate::handles::{Module, Type};
use crate::opcode::TypeKind;

impl Module {
    /// `void`.
    pub fn void_type(&self) -> Type<'_> {
        self.wrap_type(ffi!(self, LLVMVoidTypeInContext(self.context.raw)))
    }

    /// `double`.
    pub fn double_type(&self) -> Type<'_> {
        self.wrap_type(ffi!(self, LLVMDoubleTypeInContext(self.context.raw)))
    }

    /// The integer type of `bit_count` bits.
    pub fn int_type(&self, bit_count: u32) -> Type<'_> {
        self.wrap_type(ffi!(
            self,
            LLVMIntTypeInContext(self.context.raw, bit_count)
        ))
    }

    /// `ptr`, in the generic address space.
    pub fn pointer_type(&self) -> Type<'_> {
        self.pointer_type_in(0)
    }

    /// `ptr addrspace(address_space)`.
    pub fn pointer_type_in(&self, address_space: u32) -> Type<'_> {
        self.wrap_type(ffi!(
            self,
            LLVMPointerTypeInContext(self.context.raw, address_space)
        ))
    }

    /// `[byte_count x i8]`.
    pub fn bytes_type(&self, byte_count: u64) -> Type<'_> {
        self.int_type(8).to_array(byte_count)
    }

    /// The literal struct of `fields`.
    pub fn struct_type<'m>(&'m self, fields: &[Type<'m>]) -> Type<'m> {
        let fields: Vec<_> = fields.iter().map(|field| field.raw).collect();
        let (start, count) = (fields.as_ptr(), fields.len() as u32);
        self.wrap_type(ffi!(
            self,
            LLVMStructTypeInContext(self.context.raw, start, count, 0)
        ))
    }
}

impl<'m> Type<'m> {
    /// The kind of type.
    pub fn kind(self) -> TypeKind {
        TypeKind(ffi!(self, LLVMGetTypeKind(self.raw)))
    }

    /// Whether it is a pointer, in any address space.
    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::POINTER
    }

    /// Whether it is a struct or an array.
    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::STRUCT | TypeKind::ARRAY)
    }

    /// The width of an integer type.
    pub fn int_width(self) -> Option<u32> {
        (self.kind() == TypeKind::INTEGER).then(|| ffi!(self, LLVMGetIntTypeWidth(self.raw)))
    }

    /// The address space of a pointer type.
    pub fn address_space(self) -> Option<u32> {
        self.is_pointer()
            .then(|| ffi!(self, LLVMGetPointerAddressSpace(self.raw)))
    }

    /// The element type of an array or a vector.
    pub fn element_type(self) -> Option<Self> {
        matches!(self.kind(), TypeKind::ARRAY | TypeKind::VECTOR).then(|| {
            self.module
                .wrap_type(ffi!(self, LLVMGetElementType(self.raw)))
        })
    }

    /// The field types of a struct; none for any other type.
    pub fn fields(self) -> impl Iterator<Item = Self> {
        let get_field = move |index| ffi!(self, LLVMStructGetTypeAtIndex(self.raw, index));
        (0..self.count_fields()).map(move |index| self.module.wrap_type(get_field(index)))
    }

    fn count_fields(self) -> u32 {
        match self.kind() {
            TypeKind::STRUCT => ffi!(self, LLVMCountStructElementTypes(self.raw)),
            _ => 0,
        }
    }

    /// Whether it is a struct without a name, which no source type is.
    pub fn is_literal_struct(self) -> bool {
        self.kind() == TypeKind::STRUCT && ffi!(self, LLVMIsLiteralStruct(self.raw)) != 0
    }

    fn get_data_layout(self) -> Ref {
        assert!(
            ffi!(self, LLVMTypeIsSized(self.raw)) != 0,
            "the type has no size"
        );
        ffi!(self, LLVMGetModuleDataLayout(self.module.raw))
    }

    /// The allocation size in bytes.
    pub fn size(self) -> u64 {
        ffi!(self, LLVMABISizeOfType(self.get_data_layout(), self.raw))
    }

    /// The ABI alignment in bytes.
    pub fn alignment(self) -> u32 {
        ffi!(
            self,
            LLVMABIAlignmentOfType(self.get_data_layout(), self.raw)
        )
    }

    /// The byte offset of field `index` of a struct.
    pub fn get_field_offset(self, index: u32) -> u64 {
        assert!(index < self.count_fields(), "the type has no field {index}");
        ffi!(
            self,
            LLVMOffsetOfElement(self.get_data_layout(), self.raw, index)
        )
    }

    /// The array of `length` elements of this type.
    pub fn to_array(self, length: u64) -> Self {
        self.module
            .wrap_type(ffi!(self, LLVMArrayType2(self.raw, length)))
    }

    /// The type of a function that returns this type.
    pub fn to_signature(self, parameters: &[Self], is_variadic: bool) -> Self {
        let parameters: Vec<_> = parameters.iter().map(|parameter| parameter.raw).collect();
        let (start, count) = (parameters.as_ptr(), parameters.len() as u32);
        self.module.wrap_type(ffi!(
            self,
            LLVMFunctionType(self.raw, start, count, is_variadic.into())
        ))
    }
}
