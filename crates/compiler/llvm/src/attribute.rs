//! Attributes of functions, calls, parameters and results.

use crate::ffi::copy_bytes;
use crate::handles::{Attribute, Attributes, Call, Function, Type};

/// The part of a function or call that an attribute describes.
#[derive(Clone, Copy)]
pub enum AttributeSite {
    /// The whole.
    Function,
    /// The result.
    Return,
    /// The parameter or argument with this index.
    Parameter(usize),
}

impl AttributeSite {
    fn to_index(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Return => 0,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

impl<'m> Function<'m> {
    /// The attributes of the function as a whole.
    pub fn attributes(self) -> Attributes<'m> {
        self.get_attributes_at(AttributeSite::Function)
    }

    /// The attributes at `site`.
    pub fn get_attributes_at(self, site: AttributeSite) -> Attributes<'m> {
        Attributes {
            owner: self.into(),
            is_call_site: false,
            index: site.to_index(),
        }
    }
}

impl Function<'_> {
    /// Adds the attributes that `source` has at `site`.
    pub fn copy_attributes_from(self, source: Self, site: AttributeSite) {
        let index = site.to_index();
        let count = ffi!(self, LLVMGetAttributeCountAtIndex(source.raw, index));
        let mut attributes = vec![std::ptr::null_mut(); count as usize];
        ffi!(
            self,
            LLVMGetAttributesAtIndex(source.raw, index, attributes.as_mut_ptr())
        );
        for attribute in attributes {
            ffi!(self, LLVMAddAttributeAtIndex(self.raw, index, attribute));
        }
    }
}

impl<'m> Call<'m> {
    /// The call's own attributes at `site`, without the callee's.
    pub fn get_attributes_at(self, site: AttributeSite) -> Attributes<'m> {
        Attributes {
            owner: self.into(),
            is_call_site: true,
            index: site.to_index(),
        }
    }
}

/// Calls the C function for a function's or for a call site's attributes.
macro_rules! dispatch {
    ($self:ident, $for_function:ident, $for_call:ident, $($argument:expr),*) => {
        match $self.is_call_site {
            false => ffi!($self.owner, $for_function($self.owner.raw, $self.index, $($argument),*)),
            true => ffi!($self.owner, $for_call($self.owner.raw, $self.index, $($argument),*)),
        }
    };
}

impl<'m> Attributes<'m> {
    /// The kind of a built-in attribute. Any other `name` is that of a string attribute.
    fn find_kind(self, name: &str) -> Option<u32> {
        Some(ffi!(
            self.owner,
            LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len())
        ))
        .filter(|&kind| kind != 0)
    }

    /// The attribute `name`.
    pub fn get(self, name: &str) -> Option<Attribute<'m>> {
        let (key, length) = (name.as_ptr(), name.len() as u32);
        let raw = match self.find_kind(name) {
            Some(kind) => dispatch!(
                self,
                LLVMGetEnumAttributeAtIndex,
                LLVMGetCallSiteEnumAttribute,
                kind
            ),
            None => dispatch!(
                self,
                LLVMGetStringAttributeAtIndex,
                LLVMGetCallSiteStringAttribute,
                key,
                length
            ),
        };
        (!raw.is_null()).then_some(Attribute {
            module: self.owner.module,
            raw,
        })
    }

    /// Whether the attribute `name` is present.
    pub fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Adds the built-in attribute `name`, which takes no argument.
    pub fn add(self, name: &str) {
        self.set_integer(name, 0);
    }

    /// Sets the built-in attribute `name` with the argument `value`.
    pub fn set_integer(self, name: &str, value: u64) {
        let kind = self
            .find_kind(name)
            .expect("the name of a built-in attribute");
        let raw = ffi!(
            self.owner,
            LLVMCreateEnumAttribute(self.owner.module.context.raw, kind, value)
        );
        dispatch!(self, LLVMAddAttributeAtIndex, LLVMAddCallSiteAttribute, raw);
    }

    /// Sets the string attribute `name`.
    pub fn set_string(self, name: &str, value: &str) {
        let context = self.owner.module.context.raw;
        let (key, key_length) = (name.as_ptr(), name.len() as u32);
        let (text, length) = (value.as_ptr(), value.len() as u32);
        let raw = ffi!(
            self.owner,
            LLVMCreateStringAttribute(context, key, key_length, text, length)
        );
        dispatch!(self, LLVMAddAttributeAtIndex, LLVMAddCallSiteAttribute, raw);
    }

    /// Adds all attributes of `source`.
    pub fn copy_from(self, source: Self) {
        let count = dispatch!(
            source,
            LLVMGetAttributeCountAtIndex,
            LLVMGetCallSiteAttributeCount,
        );
        let mut attributes = vec![std::ptr::null_mut(); count as usize];
        dispatch!(
            source,
            LLVMGetAttributesAtIndex,
            LLVMGetCallSiteAttributes,
            attributes.as_mut_ptr()
        );
        for raw in attributes {
            dispatch!(self, LLVMAddAttributeAtIndex, LLVMAddCallSiteAttribute, raw);
        }
    }

    /// Removes the attribute `name`, if it is present.
    pub fn remove(self, name: &str) {
        let (key, length) = (name.as_ptr(), name.len() as u32);
        match self.find_kind(name) {
            Some(kind) => dispatch!(
                self,
                LLVMRemoveEnumAttributeAtIndex,
                LLVMRemoveCallSiteEnumAttribute,
                kind
            ),
            None => dispatch!(
                self,
                LLVMRemoveStringAttributeAtIndex,
                LLVMRemoveCallSiteStringAttribute,
                key,
                length
            ),
        }
    }
}

impl<'m> Attribute<'m> {
    /// The argument of an attribute such as `align`; zero for one that has none.
    pub fn to_integer(self) -> u64 {
        assert!(ffi!(self, LLVMIsEnumAttribute(self.raw)) != 0);
        ffi!(self, LLVMGetEnumAttributeValue(self.raw))
    }

    /// The argument of an attribute such as `byval`.
    pub fn to_type(self) -> Type<'m> {
        assert!(ffi!(self, LLVMIsTypeAttribute(self.raw)) != 0);
        self.module
            .wrap_type(ffi!(self, LLVMGetTypeAttributeValue(self.raw)))
    }

    /// The value of a string attribute.
    pub fn to_text(self) -> String {
        assert!(ffi!(self, LLVMIsStringAttribute(self.raw)) != 0);
        let mut length = 0;
        let start = ffi!(self, LLVMGetStringAttributeValue(self.raw, &mut length));
        copy_bytes(start, length as usize)
    }
}
