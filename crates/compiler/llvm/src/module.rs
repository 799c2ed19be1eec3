//! Creating, linking and verifying a module, and its lists of globals.

use crate::ffi::{Ref, collect_list, copy_bytes, to_c_string};
use crate::handles::{Context, Function, Global, Module, Type};
use crate::library::Library;
use crate::opcode::{Linkage, TypeKind};
use anyhow::{Result, bail, ensure};
use std::fmt;
use std::ptr::{null, null_mut};
use std::rc::Rc;

impl Module {
    /// An empty module in a context of its own.
    pub fn new(library: Library) -> Self {
        let context = Context::new(library.api());
        let raw = ffi!(
            library,
            LLVMModuleCreateWithNameInContext(c"".as_ptr(), context.raw)
        );
        Self::adopt(context, raw)
    }

    fn adopt(context: Rc<Context>, raw: Ref) -> Self {
        let erased = Default::default();
        Self {
            context,
            raw,
            erased,
        }
    }

    /// Parses `source`, bitcode or textual IR, in a context of its own.
    pub fn parse(library: Library, source: &[u8]) -> Result<Self> {
        Self::parse_in(Context::new(library.api()), source)
    }

    fn parse_in(context: Rc<Context>, source: &[u8]) -> Result<Self> {
        let (mut raw, mut message) = (null_mut(), null());
        let buffer = context.api.create_buffer(source);
        if ffi!(
            context.api,
            LLVMParseIRInContext(context.raw, buffer, &mut raw, &mut message)
        ) != 0
        {
            bail!("{}", context.api.take_message(message).trim_end());
        }
        Ok(Self::adopt(context, raw))
    }

    /// Parses `source`, bitcode or textual IR, lets `prepare` edit it, and links all of it.
    pub fn link(&mut self, source: &[u8], prepare: impl FnOnce(&Module)) -> Result<()> {
        let source = Self::parse_in(self.context.clone(), source)?;
        prepare(&source);
        self.consume(source)
    }

    /// Links what this module refers to of `bitcode`, and reads no other function's body.
    pub fn link_needed(&mut self, bitcode: &[u8]) -> Result<()> {
        let mut raw = null_mut();
        let buffer = self.api().create_buffer(bitcode);
        if ffi!(
            self,
            LLVMGetBitcodeModuleInContext2(self.context.raw, buffer, &mut raw)
        ) != 0
        {
            bail!("{}", self.context.take_errors());
        }
        let source = Self::adopt(self.context.clone(), raw);
        // The linker takes a `linkonce` definition only on demand.
        let functions = source.functions().map(|function| *function);
        let variables = source.variables();
        let strong = variables.filter(|variable| variable.linkage() == Linkage::EXTERNAL);
        for global in functions.chain(strong) {
            if !global.is_declaration() && !global.has_local_linkage() {
                global.set_linkage(Linkage::LINK_ONCE_ODR);
            }
        }
        let data_layout = ffi!(self, LLVMGetDataLayoutStr(self.raw));
        ffi!(self, LLVMSetDataLayout(source.raw, data_layout));
        let triple = ffi!(self, LLVMGetTarget(self.raw));
        ffi!(self, LLVMSetTarget(source.raw, triple));
        self.consume(source)
    }

    fn consume(&mut self, mut source: Module) -> Result<()> {
        self.free_erased();
        source.free_erased();
        // The linker frees the source, and disposing of a null module does nothing.
        let source = std::mem::replace(&mut source.raw, null_mut());
        let has_failed = ffi!(self, LLVMLinkModules2(self.raw, source)) != 0;
        ensure!(!has_failed, "{}", self.context.take_errors());
        Ok(())
    }

    /// Runs LLVM's verifier, and returns its report as the error.
    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null();
        let is_broken = ffi!(
            self,
            LLVMVerifyModule(self.raw, RETURN_STATUS, &mut message)
        ) != 0;
        let report = self.api().take_message(message);
        ensure!(!is_broken, "{}", report.trim_end());
        Ok(())
    }

    /// The module's `source_filename`.
    pub fn get_source_file_name(&self) -> String {
        let mut length = 0;
        let start = ffi!(self, LLVMGetSourceFileName(self.raw, &mut length));
        copy_bytes(start, length)
    }

    /// The functions, declared or defined, at the time of the call.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let first = ffi!(self, LLVMGetFirstFunction(self.raw));
        collect_list(first, |function| ffi!(self, LLVMGetNextFunction(function)))
            .map(|raw| Function(Global(self.wrap_value(raw))))
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = Function<'_>> {
        self.functions()
            .filter(|function| !function.is_declaration())
    }

    /// The global variables at the time of the call.
    pub fn variables(&self) -> impl Iterator<Item = Global<'_>> {
        let first = ffi!(self, LLVMGetFirstGlobal(self.raw));
        collect_list(first, |variable| ffi!(self, LLVMGetNextGlobal(variable)))
            .map(|raw| Global(self.wrap_value(raw)))
    }

    /// The aliases at the time of the call.
    pub fn aliases(&self) -> impl Iterator<Item = Global<'_>> {
        let first = ffi!(self, LLVMGetFirstGlobalAlias(self.raw));
        collect_list(first, |alias| ffi!(self, LLVMGetNextGlobalAlias(alias)))
            .map(|raw| Global(self.wrap_value(raw)))
    }

    /// The function called `name`.
    pub fn get_function(&self, name: &str) -> Option<Function<'_>> {
        let raw = ffi!(
            self,
            LLVMGetNamedFunction(self.raw, to_c_string(name).as_ptr())
        );
        self.wrap_nullable(raw).map(|value| Function(Global(value)))
    }

    /// The global variable called `name`.
    pub fn get_variable(&self, name: &str) -> Option<Global<'_>> {
        let raw = ffi!(
            self,
            LLVMGetNamedGlobal(self.raw, to_c_string(name).as_ptr())
        );
        self.wrap_nullable(raw).map(Global)
    }

    /// Adds an external declaration. LLVM appends a number to `name` if that is taken.
    pub fn add_function<'m>(&'m self, name: &str, signature: Type<'m>) -> Function<'m> {
        assert_eq!(signature.kind(), TypeKind::FUNCTION);
        let name = to_c_string(name);
        let raw = ffi!(
            self,
            LLVMAddFunction(self.raw, name.as_ptr(), signature.raw)
        );
        Function(Global(self.wrap_value(raw)))
    }

    /// Adds an internal variable, which the caller must give an initializer.
    pub fn add_variable<'m>(&'m self, name: &str, ty: Type<'m>, address_space: u32) -> Global<'m> {
        let name = to_c_string(name);
        let raw = ffi!(
            self,
            LLVMAddGlobalInAddressSpace(self.raw, ty.raw, name.as_ptr(), address_space)
        );
        let variable = Global(self.wrap_value(raw));
        variable.set_linkage(Linkage::INTERNAL);
        variable
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = ffi!(self, LLVMPrintModuleToString(self.raw));
        formatter.write_str(&self.api().take_message(text))
    }
}
