//! Fortran's output, and the statements that end a program.
#![allow(non_snake_case, reason = "flang's names")]

use crate::bytes::slice_from_raw;
use crate::fatal_error::{fatal, print_and_trap};
use crate::fortran::descriptor::Descriptor;
use crate::fortran::output::{Precision, Statement};
use core::ffi::{CStr, c_char};
use warpomp_abi::limits::{OUTPUT_STATEMENT_ALIGNMENT, OUTPUT_STATEMENT_BYTES};

// The link step allocates the memory of a statement with this size and alignment.
const _: () = assert!(size_of::<Statement>() <= OUTPUT_STATEMENT_BYTES);
const _: () = assert!(align_of::<Statement>() <= OUTPUT_STATEMENT_ALIGNMENT);

/// Starts an output statement in `memory`, which the link step put in the caller's frame.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_begin_output(
    memory: *mut Statement,
    format: *const u8,
    length: usize,
    format_array: Option<Descriptor>,
    unit: i32,
) -> *mut Statement {
    if let Some(format_array) = format_array {
        fatal!(
            "_FortranAioBeginExternalFormattedOutput: unsupported format of rank %llu; pass a scalar character string",
            format_array.rank()
        );
    }
    // SAFETY: the memory and the format last as long as the statement.
    unsafe {
        let format = (!format.is_null()).then(|| slice_from_raw(format, length));
        memory.write(Statement::new(unit, format));
    }
    memory
}

/// Declares entry points that add an item to a statement. They return true for success.
macro_rules! output_entry_points {
    ($($name:ident($statement:ident $(, $value:ident: $type:ty)*) => $action:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($statement: &mut Statement $(, $value: $type)*) -> bool {
            $action;
            true
        }
    )*};
}
output_entry_points! {
    // SAFETY: the compiler guarantees that `text` has `length` bytes.
    _FortranAioOutputAscii(statement, text: *const u8, length: usize) => statement.write_text(unsafe { slice_from_raw(text, length) });
    _FortranAioOutputLogical(statement, value: bool) => statement.write_logical(value);
    _FortranAioOutputInteger8(statement, value: i8) => statement.write_integer(value.into());
    _FortranAioOutputInteger16(statement, value: i16) => statement.write_integer(value.into());
    _FortranAioOutputInteger32(statement, value: i32) => statement.write_integer(value.into());
    _FortranAioOutputInteger64(statement, value: i64) => statement.write_integer(value);
    _FortranAioOutputReal32(statement, value: f32) => statement.write_real(value.into(), Precision::Single);
    _FortranAioOutputReal64(statement, value: f64) => statement.write_real(value, Precision::Double);
    _FortranAioOutputComplex32(statement, x: f32, y: f32) => statement.write_complex(x.into(), y.into(), Precision::Single);
    _FortranAioOutputComplex64(statement, x: f64, y: f64) => statement.write_complex(x, y, Precision::Double);
    _FortranAioOutputDescriptor(statement, array: Descriptor) => statement.write_array(array);
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAioEndIoStatement(statement: &mut Statement) -> i32 {
    statement.finish_line();
    0
}

/// A kernel cannot exit the host process, so every `stop` is a failure, and prints its message even
/// with `quiet=.true.`.
#[inline(always)]
fn get_stop_keyword(is_error: bool) -> *const c_char {
    CStr::as_ptr(if is_error { c"ERROR STOP" } else { c"STOP" })
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAStopStatement(code: i32, is_error: bool, _is_quiet: bool) -> ! {
    print_and_trap!(
        "Fortran %s on the device: code %lld",
        get_stop_keyword(is_error),
        code
    )
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAStopStatementText(
    text: *const u8,
    length: usize,
    is_error: bool,
    _is_quiet: bool,
) -> ! {
    print_and_trap!(
        "Fortran %s on the device: %.*s",
        get_stop_keyword(is_error),
        length,
        text
    )
}

/// Reports the failure of a run-time check that flang generated.
#[unsafe(no_mangle)]
extern "C" fn _FortranAReportFatalUserError(
    message: *const c_char,
    file: *const c_char,
    line: u32,
) -> ! {
    print_and_trap!(
        "%s:%llu: Fortran error on the device: %s",
        file,
        line,
        message
    )
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAAbort() -> ! {
    super::libc::abort()
}

#[unsafe(no_mangle)]
extern "C" fn _FortranAExit(status: i32) -> ! {
    super::libc::exit(status)
}
