//! Metadata, which the C API wraps in values.

use crate::ffi::{copy_bytes, to_c_string};
use crate::handles::{Function, Instruction, Module, Value};
use std::ptr::{null, null_mut};

impl Module {
    /// The nodes of the named metadata `name`.
    pub fn get_named_metadata(&self, name: &str) -> Vec<Value<'_>> {
        let name = to_c_string(name);
        let count = ffi!(
            self,
            LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr())
        );
        let mut nodes = vec![null_mut(); count as usize];
        ffi!(
            self,
            LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), nodes.as_mut_ptr())
        );
        nodes
            .into_iter()
            .map(|node| self.wrap_value(node))
            .collect()
    }

    /// The metadata string `text`.
    pub fn create_metadata_string(&self, text: &str) -> Value<'_> {
        let string = ffi!(
            self,
            LLVMMDStringInContext2(self.context.raw, text.as_ptr(), text.len())
        );
        self.wrap_value(ffi!(self, LLVMMetadataAsValue(self.context.raw, string)))
    }

    /// The tuple of `elements`, which are metadata or constants.
    pub fn create_metadata_node<'m>(&'m self, elements: &[Value<'m>]) -> Value<'m> {
        let convert = |element: &Value| ffi!(self, LLVMValueAsMetadata(element.raw));
        let elements: Vec<_> = elements.iter().map(convert).collect();
        let node = ffi!(
            self,
            LLVMMDNodeInContext2(self.context.raw, elements.as_ptr(), elements.len())
        );
        self.wrap_value(ffi!(self, LLVMMetadataAsValue(self.context.raw, node)))
    }
}

impl<'m> Value<'m> {
    /// The elements of a metadata tuple; none for any other value.
    pub fn get_metadata_elements(self) -> Vec<Option<Self>> {
        if ffi!(self, LLVMIsAMDNode(self.raw)).is_null() {
            return Vec::new();
        }
        let mut elements =
            vec![null_mut(); ffi!(self, LLVMGetMDNodeNumOperands(self.raw)) as usize];
        ffi!(self, LLVMGetMDNodeOperands(self.raw, elements.as_mut_ptr()));
        elements
            .into_iter()
            .map(|element| self.module.wrap_nullable(element))
            .collect()
    }

    /// Replaces element `index` of a metadata tuple.
    pub fn set_metadata_element(self, index: u32, element: Self) {
        assert!((index as usize) < self.get_metadata_elements().len());
        let element = ffi!(self, LLVMValueAsMetadata(element.raw));
        ffi!(self, LLVMReplaceMDNodeOperandWith(self.raw, index, element));
    }

    /// The text of a metadata string.
    pub fn as_metadata_string(self) -> Option<String> {
        let mut length = 0;
        let start = ffi!(self, LLVMGetMDString(self.raw, &mut length));
        (!start.is_null()).then(|| copy_bytes(start, length as usize))
    }
}

impl<'m> Instruction<'m> {
    fn get_metadata_kind(self, name: &str) -> u32 {
        ffi!(
            self,
            LLVMGetMDKindIDInContext(self.module.context.raw, name.as_ptr(), name.len() as u32)
        )
    }

    /// Its attachment of the kind `name`, such as `prof`.
    pub fn get_metadata(self, name: &str) -> Option<Value<'m>> {
        let node = ffi!(
            self,
            LLVMGetMetadata(self.raw, self.get_metadata_kind(name))
        );
        self.module.wrap_nullable(node)
    }

    /// The names of the properties in its `llvm.loop` node, which may also hold source locations.
    pub fn list_loop_properties(self) -> Vec<String> {
        let elements = self
            .get_metadata("llvm.loop")
            .into_iter()
            .flat_map(Value::get_metadata_elements);
        elements
            .filter_map(|property| {
                (*property?.get_metadata_elements().first()?)?.as_metadata_string()
            })
            .collect()
    }

    /// Attaches an `llvm.loop` node with the metadata tuples `properties` to a loop's latch.
    pub fn set_loop_properties(self, properties: &[Value<'m>]) {
        let context = self.module.context.raw;
        // A loop node's first element is the node itself.
        let placeholder = ffi!(self, LLVMTemporaryMDNode(context, null(), 0));
        let mut elements = vec![placeholder];
        elements.extend(
            properties
                .iter()
                .map(|node| ffi!(self, LLVMValueAsMetadata(node.raw))),
        );
        let node = ffi!(
            self,
            LLVMMDNodeInContext2(context, elements.as_ptr(), elements.len())
        );
        ffi!(self, LLVMMetadataReplaceAllUsesWith(placeholder, node));
        let node = ffi!(self, LLVMMetadataAsValue(context, node));
        ffi!(
            self,
            LLVMSetMetadata(self.raw, self.get_metadata_kind("llvm.loop"), node)
        );
    }
}

impl Function<'_> {
    /// Gives this definition a `DISubprogram` with the name and source location of the one that
    /// `source` has, if any. Without it, code that is inlined here gets no line table.
    pub fn copy_subprogram_from(self, source: Self) {
        /// The file, scope, name, linkage name, type and compile unit.
        const COPIED_OPERAND_COUNT: usize = 6;
        let original = ffi!(self, LLVMGetSubprogram(source.raw));
        if original.is_null() {
            return;
        }
        let (module, line) = (self.module, ffi!(self, LLVMDISubprogramGetLine(original)));
        let (builder, name) = (ffi!(self, LLVMCreateDIBuilder(module.raw)), c"".as_ptr());
        let none = null_mut();
        let copy = ffi!(
            self,
            LLVMDIBuilderCreateFunction(
                builder, none, name, 0, name, 0, none, line, none, 0, 1, line, 0, 1
            )
        );
        ffi!(self, LLVMDisposeDIBuilder(builder));
        let wrap =
            |node| module.wrap_value(ffi!(self, LLVMMetadataAsValue(module.context.raw, node)));
        let operands = wrap(original).get_metadata_elements().into_iter();
        for (index, operand) in (0..).zip(operands.take(COPIED_OPERAND_COUNT)) {
            if let Some(operand) = operand {
                wrap(copy).set_metadata_element(index, operand);
            }
        }
        ffi!(self, LLVMSetSubprogram(self.raw, copy));
    }
}
