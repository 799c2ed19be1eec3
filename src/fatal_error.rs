//! Fatal errors: one thread prints a message, then traps.
//!
//! A message names the entry point, the parameter and its value. `vprintf` reads its arguments
//! from memory, and a local array would give a stack frame to every kernel that can fail. So the
//! values are passed in registers, and the thread that prints stores them in global memory.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::memory::Cell;
use ptx_sys::{driver, warp};

const MAX_ARGUMENTS: usize = 4;

/// One `vprintf` argument. It is left undefined if unused, so that it costs no instruction.
type Argument = MaybeUninit<u64>;

/// Prints a line with a `printf` format, then traps. Each argument is widened to 64 bits, so the
/// conversions are `%lld`, `%llu`, `%llx`, `%s` and `%.*s`.
macro_rules! print_and_trap {
    ($format:expr $(, $argument:expr)* $(,)?) => {
        $crate::fatal_error::report(
            const {
                let argument_count = <[&str]>::len(&[$(stringify!($argument)),*]);
                $crate::fatal_error::check_format(concat!($format, "\n\0"), argument_count)
            },
            [$($argument as u64),*],
        )
    };
}

/// [`print_and_trap!`] with the prefix `warpomp: `.
macro_rules! fatal {
    ($format:expr $(, $argument:expr)* $(,)?) => {
        $crate::fatal_error::print_and_trap!(concat!("warpomp: ", $format) $(, $argument)*)
    };
}
pub(crate) use {fatal, print_and_trap};

/// Converts `format` to a C string. Fails compilation unless it consumes `argument_count`
/// arguments.
pub const fn check_format(format: &'static str, argument_count: usize) -> &'static CStr {
    let (mut rest, mut consumed) = (format.as_bytes(), 0);
    while let [byte, tail @ ..] = rest {
        consumed += matches!(byte, b'%' | b'*') as usize;
        rest = tail;
    }
    assert!(consumed == argument_count && argument_count <= MAX_ARGUMENTS);
    match CStr::from_bytes_with_nul(format.as_bytes()) {
        Ok(format) => format,
        Err(_) => panic!("the format contains a NUL"),
    }
}

/// The implementation of [`print_and_trap!`].
#[inline(always)]
pub fn report<const COUNT: usize>(format: &CStr, arguments: [u64; COUNT]) -> ! {
    let get = |index: usize| match arguments.get(index) {
        Some(&value) => Argument::new(value),
        None => Argument::uninit(),
    };
    report_once(format.as_ptr(), get(0), get(1), get(2), get(3))
}

/// Thousands of threads usually fail together. The first prints and traps. The others wait for
/// that trap, since an earlier one would lose the message.
#[cold]
#[inline(never)]
fn report_once(
    format: *const c_char,
    first: Argument,
    second: Argument,
    third: Argument,
    fourth: Argument,
) -> ! {
    static FAILURE_COUNT: Cell<u32> = Cell::zeroed();
    static ARGUMENTS: Cell<[Argument; MAX_ARGUMENTS]> = Cell::uninit();
    // SAFETY: both are statics, and only the thread that increments the count from zero accesses
    // `ARGUMENTS`. `check_format` has matched `format` with the number of defined arguments.
    unsafe {
        if u32::add_relaxed(FAILURE_COUNT.as_ptr(), 1) == 0 {
            ARGUMENTS.as_ptr().write([first, second, third, fourth]);
            driver::vprintf(format, ARGUMENTS.as_ptr().cast());
            driver::trap();
        }
    }
    loop {
        warp::sleep(1_000_000);
    }
}
