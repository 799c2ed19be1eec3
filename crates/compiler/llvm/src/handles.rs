//! The module, and the handles that borrow it. Their methods are in the files named after them.

use crate::ffi::{Api, Ref, copy_text};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

/// An `LLVMContext`, and the error diagnostics that it has reported.
pub(crate) struct Context {
    pub api: &'static Api,
    pub raw: Ref,
    errors: RefCell<Vec<String>>,
}

impl Context {
    pub fn new(api: &'static Api) -> Rc<Self> {
        let raw = ffi!(api, LLVMContextCreate());
        let errors = RefCell::default();
        let context = Rc::new(Self { api, raw, errors });
        let address = Rc::as_ptr(&context).cast_mut().cast();
        ffi!(
            api,
            LLVMContextSetDiagnosticHandler(raw, record_diagnostic, address)
        );
        context
    }

    /// The errors since the last call, one on each line.
    pub fn take_errors(&self) -> String {
        self.errors.take().join("\n")
    }
}

extern "C" fn record_diagnostic(diagnostic: Ref, context: Ref) {
    const ERROR: u32 = 0;
    // SAFETY: `Context::new` registered this address, and its `LLVMContext` does not outlive it.
    let context = unsafe { &*context.cast::<Context>() };
    if ffi!(context.api, LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        let description = ffi!(context.api, LLVMGetDiagInfoDescription(diagnostic));
        context
            .errors
            .borrow_mut()
            .push(copy_text(description).trim_end().to_owned());
        ffi!(context.api, LLVMDisposeMessage(description));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        ffi!(self.api, LLVMContextDispose(self.raw));
    }
}

/// An LLVM module.
pub struct Module {
    pub(crate) context: Rc<Context>,
    pub(crate) raw: Ref,
    /// Instructions that are detached, and to which handles may still exist.
    pub(crate) erased: RefCell<Vec<Ref>>,
}

impl Module {
    pub(crate) fn api(&self) -> &'static Api {
        self.context.api
    }

    pub(crate) fn wrap_value(&self, raw: Ref) -> Value<'_> {
        assert!(!raw.is_null(), "LLVM returned a null value");
        Value { module: self, raw }
    }

    pub(crate) fn wrap_nullable(&self, raw: Ref) -> Option<Value<'_>> {
        (!raw.is_null()).then_some(Value { module: self, raw })
    }

    pub(crate) fn wrap_type(&self, raw: Ref) -> Type<'_> {
        Type { module: self, raw }
    }

    pub(crate) fn wrap_block(&self, raw: Ref) -> Block<'_> {
        assert!(
            !raw.is_null(),
            "the instruction is erased, or the function has no body"
        );
        Block { module: self, raw }
    }

    pub(crate) fn free_erased(&mut self) {
        for instruction in self.erased.take() {
            ffi!(self, LLVMDeleteInstruction(instruction));
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.free_erased();
        ffi!(self, LLVMDisposeModule(self.raw));
    }
}

macro_rules! declare_handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'m> {
            pub(crate) module: &'m Module,
            pub(crate) raw: Ref,
        }

        impl<'m> $name<'m> {
            /// The module that holds it.
            pub fn module(self) -> &'m Module {
                self.module
            }

            pub(crate) fn api(self) -> &'static Api {
                self.module.api()
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw == other.raw
            }
        }

        impl Eq for $name<'_> {}

        impl Hash for $name<'_> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.raw.hash(state);
            }
        }
    )*};
}

declare_handles! {
    /// Any value: a constant, an argument, an instruction or metadata.
    Value;
    /// A type.
    Type;
    /// A basic block.
    Block;
    /// An attribute, with its argument if it has one.
    Attribute;
}

macro_rules! declare_subclasses {
    ($($(#[$doc:meta])* $name:ident: $base:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>(pub(crate) $base<'m>);

        impl<'m> Deref for $name<'m> {
            type Target = $base<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<'m> From<$name<'m>> for Value<'m> {
            fn from(value: $name<'m>) -> Self {
                value.0.into()
            }
        }
    )*};
}

declare_subclasses! {
    /// An instruction.
    Instruction: Value;
    /// A `call` instruction, or in host code an `invoke`.
    Call: Instruction;
    /// A global variable, function or alias.
    Global: Value;
    /// A function.
    Function: Global;
}

/// The attributes at one position of a function or a call.
#[derive(Clone, Copy)]
pub struct Attributes<'m> {
    pub(crate) owner: Value<'m>,
    pub(crate) is_call_site: bool,
    pub(crate) index: u32,
}
