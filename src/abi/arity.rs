//! Calling an outlined region, which takes each captured variable as a separate argument.

use crate::fatal_error::fatal;

/// The last index in the list that `call_outlined` expands.
const MAX_ARGUMENTS: usize = 128;

/// Expands to one call for each number of arguments from none to all of the listed indices.
macro_rules! call_by_count {
    ($body:ident, $thread:ident, $arguments:ident, $count:ident, [$($index:literal)*], $($arms:pat => $call:expr,)*; $next:literal $($rest:literal)*) => {
        call_by_count!(
            $body, $thread, $arguments, $count, [$($index)* $next],
            $($arms => $call,)*
            $next => core::mem::transmute::<
                *const (),
                unsafe extern "C" fn(*const u32, *const u32, $(call_by_count!(@slot $index)),*),
            >($body)($thread, $thread, $((*$arguments)[$index]),*),
            ; $($rest)*
        )
    };
    ($body:ident, $thread:ident, $arguments:ident, $count:ident, $index:tt, $($arms:pat => $call:expr,)*;) => {
        match $count {
            $($arms => $call,)*
            _ => fatal!(
                "__kmpc_parallel: nargs = %llu exceeds the limit of %llu captured variables; \
                 build with `warpomp cc`, which has no such limit",
                $count,
                MAX_ARGUMENTS,
            ),
        }
    };
    (@slot $index:literal) => { *mut u8 };
}

/// Calls `body` with two pointers to the thread's number, then the `count` values at `arguments`.
///
/// # Safety
/// `body` is a function with exactly those parameters.
#[inline(always)]
pub unsafe fn call_outlined(
    body: *const (),
    thread: *const u32,
    arguments: *const usize,
    count: usize,
) {
    let arguments = arguments.cast::<[*mut u8; MAX_ARGUMENTS]>();
    // SAFETY: the caller guarantees the signature of `body`, and each arm reads only `count`
    // arguments.
    unsafe {
        call_by_count!(body, thread, arguments, count, [], ;
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
            32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60
            61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89
            90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113
            114 115 116 117 118 119 120 121 122 123 124 125 126 127 128
        );
    }
}
