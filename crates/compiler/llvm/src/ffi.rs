//! The functions of LLVM's C API that this crate calls, resolved from a shared library.

use std::ffi::{CStr, CString, c_char, c_void};

/// Any of the C API's opaque references.
pub type Ref = *mut c_void;
/// A NUL-terminated string.
pub type Text = *const c_char;

/// Calls the C API function `$name` of the library that `$owner.api()` returns.
macro_rules! ffi {
    ($owner:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let function = $owner.api().$name;
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: the signature is the C header's. The crate documentation states how each
        // reference is kept alive and of the kind that the function expects.
        let result = unsafe { function($($argument),*) };
        result
    }};
}

macro_rules! declare_api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            /// From LLVM 22 on; before, a `switch` has its case values as operands.
            pub LLVMGetSwitchCaseValue: Option<unsafe extern "C" fn(Ref, u32) -> Ref>,
        }

        impl Api {
            pub fn resolve(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each field's type is the C header's, and the library is never unloaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        LLVMGetSwitchCaseValue: library.get(b"LLVMGetSwitchCaseValue").ok().map(|symbol| *symbol),
                    })
                }
            }
        }
    };
}

declare_api! {
    LLVMGetVersion(*mut u32, *mut u32, *mut u32);
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(i32, *const Text, Text);
    LLVMInstallFatalErrorHandler(extern "C" fn(Text));
    LLVMDisposeMessage(Text);
    LLVMGetErrorMessage(Ref) -> Text;
    LLVMDisposeErrorMessage(Text);
    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoDescription(Ref) -> Text;
    LLVMGetDiagInfoSeverity(Ref) -> u32;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);
    LLVMModuleCreateWithNameInContext(Text, Ref) -> Ref;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Text) -> i32;
    LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> i32;
    LLVMLinkModules2(Ref, Ref) -> i32;
    LLVMDisposeModule(Ref);
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMGetTailCallKind(Ref) -> u32;
    LLVMSetThreadLocal(Ref, i32);
    LLVMVerifyModule(Ref, u32, *mut Text) -> i32;
    LLVMPrintModuleToString(Ref) -> Text;
    LLVMGetSourceFileName(Ref, *mut usize) -> *const u8;
    LLVMGetDataLayoutStr(Ref) -> Text;
    LLVMSetDataLayout(Ref, Text);
    LLVMGetTarget(Ref) -> Text;
    LLVMSetTarget(Ref, Text);
    LLVMGetModuleDataLayout(Ref) -> Ref;
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetFirstGlobalAlias(Ref) -> Ref;
    LLVMGetNextGlobalAlias(Ref) -> Ref;
    LLVMGetNamedFunction(Ref, Text) -> Ref;
    LLVMGetNamedGlobal(Ref, Text) -> Ref;
    LLVMAddFunction(Ref, Text, Ref) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, u32) -> Ref;
    LLVMGetTargetFromTriple(Text, *mut Ref, *mut Text) -> i32;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, u32, u32, u32) -> Ref;
    LLVMSetTargetMachineAsmVerbosity(Ref, i32);
    LLVMDisposeTargetMachine(Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, u32, *mut Text, *mut Ref) -> i32;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMVoidTypeInContext(Ref) -> Ref;
    LLVMDoubleTypeInContext(Ref) -> Ref;
    LLVMIntTypeInContext(Ref, u32) -> Ref;
    LLVMPointerTypeInContext(Ref, u32) -> Ref;
    LLVMArrayType2(Ref, u64) -> Ref;
    LLVMStructTypeInContext(Ref, *const Ref, u32, i32) -> Ref;
    LLVMFunctionType(Ref, *const Ref, u32, i32) -> Ref;
    LLVMGetTypeKind(Ref) -> u32;
    LLVMTypeIsSized(Ref) -> i32;
    LLVMGetIntTypeWidth(Ref) -> u32;
    LLVMGetPointerAddressSpace(Ref) -> u32;
    LLVMGetElementType(Ref) -> Ref;
    LLVMCountStructElementTypes(Ref) -> u32;
    LLVMStructGetTypeAtIndex(Ref, u32) -> Ref;
    LLVMIsLiteralStruct(Ref) -> i32;
    LLVMGetReturnType(Ref) -> Ref;
    LLVMIsFunctionVarArg(Ref) -> i32;
    LLVMABISizeOfType(Ref, Ref) -> u64;
    LLVMABIAlignmentOfType(Ref, Ref) -> u32;
    LLVMOffsetOfElement(Ref, Ref, u32) -> u64;
    LLVMTypeOf(Ref) -> Ref;
    LLVMGetValueKind(Ref) -> u32;
    LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    LLVMSetValueName2(Ref, *const u8, usize);
    LLVMPrintValueToString(Ref) -> Text;
    LLVMSetGlobalConstant(Ref, i32);
    LLVMDeleteGlobal(Ref);
    LLVMDeleteFunction(Ref);
    LLVMSetFunctionCallConv(Ref, u32);
    LLVMSetSubprogram(Ref, Ref);
    LLVMRemoveBasicBlockFromParent(Ref);
    LLVMAppendExistingBasicBlock(Ref, Ref);
    LLVMGetAttributeCountAtIndex(Ref, u32) -> u32;
    LLVMGetAttributesAtIndex(Ref, u32, *mut Ref);
    LLVMGetCallSiteAttributeCount(Ref, u32) -> u32;
    LLVMGetCallSiteAttributes(Ref, u32, *mut Ref);
    LLVMIsAInlineAsm(Ref) -> Ref;
    LLVMIsAUser(Ref) -> Ref;
    LLVMIsAConstant(Ref) -> Ref;
    LLVMIsAGlobalValue(Ref) -> Ref;
    LLVMIsAInstruction(Ref) -> Ref;
    LLVMIsAMDNode(Ref) -> Ref;
    LLVMIsAUndefValue(Ref) -> Ref;
    LLVMIsNull(Ref) -> i32;
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMGetNumOperands(Ref) -> i32;
    LLVMGetOperand(Ref, u32) -> Ref;
    LLVMSetOperand(Ref, u32, Ref);
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMGetParamParent(Ref) -> Ref;
    LLVMGetInlineAsmHasSideEffects(Ref) -> i32;
    LLVMGetInlineAsmAsmString(Ref, *mut usize) -> *const u8;
    LLVMGetInlineAsm(Ref, *const u8, usize, *const u8, usize, i32, i32, u32, i32) -> Ref;
    LLVMConstInt(Ref, u64, i32) -> Ref;
    LLVMConstIntGetSExtValue(Ref) -> i64;
    LLVMConstNull(Ref) -> Ref;
    LLVMGetUndef(Ref) -> Ref;
    LLVMGetPoison(Ref) -> Ref;
    LLVMConstIntToPtr(Ref, Ref) -> Ref;
    LLVMConstAddrSpaceCast(Ref, Ref) -> Ref;
    LLVMConstNamedStruct(Ref, *const Ref, u32) -> Ref;
    LLVMGetAggregateElement(Ref, u32) -> Ref;
    LLVMGetConstOpcode(Ref) -> u32;
    LLVMIsDeclaration(Ref) -> i32;
    LLVMGetLinkage(Ref) -> u32;
    LLVMSetLinkage(Ref, u32);
    LLVMGetVisibility(Ref) -> u32;
    LLVMSetVisibility(Ref, u32);
    LLVMSetComdat(Ref, Ref);
    LLVMGlobalClearMetadata(Ref);
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMGetInitializer(Ref) -> Ref;
    LLVMSetInitializer(Ref, Ref);
    LLVMIsGlobalConstant(Ref) -> i32;
    LLVMGetAlignment(Ref) -> u32;
    LLVMSetAlignment(Ref, u32);
    LLVMCountParams(Ref) -> u32;
    LLVMGetParam(Ref, u32) -> Ref;
    LLVMGetFunctionCallConv(Ref) -> u32;
    LLVMGetIntrinsicID(Ref) -> u32;
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMAppendBasicBlockInContext(Ref, Ref, Text) -> Ref;
    LLVMInsertBasicBlockInContext(Ref, Ref, Text) -> Ref;
    LLVMGetBasicBlockParent(Ref) -> Ref;
    LLVMBasicBlockAsValue(Ref) -> Ref;
    LLVMGetBasicBlockTerminator(Ref) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMGetPreviousInstruction(Ref) -> Ref;
    LLVMGetInstructionParent(Ref) -> Ref;
    LLVMGetInstructionOpcode(Ref) -> u32;
    LLVMInstructionRemoveFromParent(Ref);
    LLVMDeleteInstruction(Ref);
    LLVMInstructionClone(Ref) -> Ref;
    LLVMGetNumSuccessors(Ref) -> u32;
    LLVMGetSuccessor(Ref, u32) -> Ref;
    LLVMSetSuccessor(Ref, u32, Ref);
    LLVMGetICmpPredicate(Ref) -> u32;
    LLVMGetFCmpPredicate(Ref) -> u32;
    LLVMGetNUW(Ref) -> i32;
    LLVMGetAllocatedType(Ref) -> Ref;
    LLVMGetGEPSourceElementType(Ref) -> Ref;
    LLVMGEPSetNoWrapFlags(Ref, u32);
    LLVMGetVolatile(Ref) -> i32;
    LLVMGetAtomicRMWBinOp(Ref) -> u32;
    LLVMGetOrdering(Ref) -> u32;
    LLVMSetOrdering(Ref, u32);
    LLVMGetCmpXchgSuccessOrdering(Ref) -> u32;
    LLVMSetCmpXchgSuccessOrdering(Ref, u32);
    LLVMGetCmpXchgFailureOrdering(Ref) -> u32;
    LLVMSetCmpXchgFailureOrdering(Ref, u32);
    LLVMGetIncomingBlock(Ref, u32) -> Ref;
    LLVMAddIncoming(Ref, *const Ref, *const Ref, u32);
    LLVMAddCase(Ref, Ref, Ref);
    LLVMGetCalledValue(Ref) -> Ref;
    LLVMGetCalledFunctionType(Ref) -> Ref;
    LLVMGetNumArgOperands(Ref) -> u32;
    LLVMSetInstructionCallConv(Ref, u32);
    LLVMIsTailCall(Ref) -> i32;
    LLVMSetTailCall(Ref, i32);
    LLVMGetEnumAttributeKindForName(*const u8, usize) -> u32;
    LLVMCreateEnumAttribute(Ref, u32, u64) -> Ref;
    LLVMCreateStringAttribute(Ref, *const u8, u32, *const u8, u32) -> Ref;
    LLVMIsEnumAttribute(Ref) -> i32;
    LLVMIsTypeAttribute(Ref) -> i32;
    LLVMIsStringAttribute(Ref) -> i32;
    LLVMGetEnumAttributeValue(Ref) -> u64;
    LLVMGetTypeAttributeValue(Ref) -> Ref;
    LLVMGetStringAttributeValue(Ref, *mut u32) -> *const u8;
    LLVMAddAttributeAtIndex(Ref, u32, Ref);
    LLVMGetEnumAttributeAtIndex(Ref, u32, u32) -> Ref;
    LLVMGetStringAttributeAtIndex(Ref, u32, *const u8, u32) -> Ref;
    LLVMRemoveEnumAttributeAtIndex(Ref, u32, u32);
    LLVMRemoveStringAttributeAtIndex(Ref, u32, *const u8, u32);
    LLVMAddCallSiteAttribute(Ref, u32, Ref);
    LLVMGetCallSiteEnumAttribute(Ref, u32, u32) -> Ref;
    LLVMGetCallSiteStringAttribute(Ref, u32, *const u8, u32) -> Ref;
    LLVMRemoveCallSiteEnumAttribute(Ref, u32, u32);
    LLVMRemoveCallSiteStringAttribute(Ref, u32, *const u8, u32);
    LLVMGetMDKindIDInContext(Ref, *const u8, u32) -> u32;
    LLVMGetMetadata(Ref, u32) -> Ref;
    LLVMSetMetadata(Ref, u32, Ref);
    LLVMGetNamedMetadataNumOperands(Ref, Text) -> u32;
    LLVMGetNamedMetadataOperands(Ref, Text, *mut Ref);
    LLVMGetMDNodeNumOperands(Ref) -> u32;
    LLVMGetMDNodeOperands(Ref, *mut Ref);
    LLVMGetMDString(Ref, *mut u32) -> *const u8;
    LLVMReplaceMDNodeOperandWith(Ref, u32, Ref);
    LLVMMDStringInContext2(Ref, *const u8, usize) -> Ref;
    LLVMMDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    LLVMTemporaryMDNode(Ref, *const Ref, usize) -> Ref;
    LLVMMetadataReplaceAllUsesWith(Ref, Ref);
    LLVMValueAsMetadata(Ref) -> Ref;
    LLVMMetadataAsValue(Ref, Ref) -> Ref;
    LLVMGetSubprogram(Ref) -> Ref;
    LLVMDISubprogramGetLine(Ref) -> u32;
    LLVMCreateDIBuilder(Ref) -> Ref;
    LLVMDisposeDIBuilder(Ref);
    LLVMDIBuilderCreateFunction(Ref, Ref, Text, usize, Text, usize, Ref, u32, Ref, i32, i32, u32, u32, i32) -> Ref;
    LLVMInstructionSetDebugLoc(Ref, Ref);
    LLVMInstructionGetDebugLoc(Ref) -> Ref;
    LLVMGetDebugLocLine(Ref) -> u32;
    LLVMGetDebugLocFilename(Ref, *mut u32) -> *const u8;
    LLVMDIBuilderCreateDebugLocation(Ref, u32, u32, Ref, Ref) -> Ref;
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMDisposeBuilder(Ref);
    LLVMPositionBuilderBeforeInstrAndDbgRecords(Ref, Ref);
    LLVMPositionBuilderAtEnd(Ref, Ref);
    LLVMSetCurrentDebugLocation2(Ref, Ref);
    LLVMInsertIntoBuilder(Ref, Ref);
    LLVMBuildAlloca(Ref, Ref, Text) -> Ref;
    LLVMBuildLoad2(Ref, Ref, Ref, Text) -> Ref;
    LLVMBuildStore(Ref, Ref, Ref) -> Ref;
    LLVMBuildMemCpy(Ref, Ref, u32, Ref, u32, Ref) -> Ref;
    LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, u32, Text) -> Ref;
    LLVMBuildCall2(Ref, Ref, Ref, *const Ref, u32, Text) -> Ref;
    LLVMBuildBinOp(Ref, u32, Ref, Ref, Text) -> Ref;
    LLVMBuildCast(Ref, u32, Ref, Ref, Text) -> Ref;
    LLVMBuildIntCast2(Ref, Ref, Ref, i32, Text) -> Ref;
    LLVMBuildICmp(Ref, u32, Ref, Ref, Text) -> Ref;
    LLVMBuildFCmp(Ref, u32, Ref, Ref, Text) -> Ref;
    LLVMBuildAtomicRMW(Ref, u32, Ref, Ref, u32, i32) -> Ref;
    LLVMBuildSelect(Ref, Ref, Ref, Ref, Text) -> Ref;
    LLVMBuildInsertValue(Ref, Ref, Ref, u32, Text) -> Ref;
    LLVMBuildPhi(Ref, Ref, Text) -> Ref;
    LLVMBuildBr(Ref, Ref) -> Ref;
    LLVMBuildCondBr(Ref, Ref, Ref, Ref) -> Ref;
    LLVMBuildSwitch(Ref, Ref, Ref, u32) -> Ref;
    LLVMBuildRet(Ref, Ref) -> Ref;
    LLVMBuildRetVoid(Ref) -> Ref;
}

impl Api {
    pub fn api(&self) -> &Self {
        self
    }

    /// Copies and frees a string that LLVM allocated. Null gives an empty string.
    pub fn take_message(&self, message: Text) -> String {
        let text = copy_text(message);
        ffi!(self, LLVMDisposeMessage(message));
        text
    }

    /// A memory buffer with a copy of `bytes`, which the caller must pass on to an owner.
    pub fn create_buffer(&self, bytes: &[u8]) -> Ref {
        let name = c"".as_ptr();
        ffi!(
            self,
            LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), name)
        )
    }
}

/// Copies a NUL-terminated string that LLVM returned. Null gives an empty string.
pub fn copy_text(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM returned the pointer as a C string.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

/// Copies a string that LLVM returned as a pointer and a length.
pub fn copy_bytes(start: *const u8, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: LLVM returned the pointer with this length.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start, length) }).into_owned()
}

/// `text` for a parameter that must be NUL-terminated.
pub fn to_c_string(text: &str) -> CString {
    CString::new(text).expect("a name for LLVM has no NUL byte")
}

/// The elements of an intrusive list, from `first` on.
pub fn collect_list(first: Ref, get_next: impl Fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let mut elements = Vec::new();
    let mut element = first;
    while !element.is_null() {
        elements.push(element);
        element = get_next(element);
    }
    elements.into_iter()
}
