//! Tests of the criterion for a killed mutant: only the expected failure counts, and never a panic.
//!
//! Each runs a case that ends in a known way, in a child process as for a mutant.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, bail};
use cudarc::driver::sys::cuLaunchHostFunc;

use crate::failure::{Failure, check_result};
use crate::{Case, Fixture, case};

pub const INVALID_ACCESS: Failure = Failure::Diagnostic("out-of-bounds access");

/// A case on the `driver` kernels, and how it must be classified.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub case: Case,
    /// Part of its standard error, which shows that it ended in the intended way.
    pub stderr: &'static str,
    /// Whether it kills a mutant that expects [`Failure::WrongResult`].
    pub is_wrong_result: bool,
    /// Whether it kills a mutant that expects [`INVALID_ACCESS`].
    pub is_invalid_access: bool,
}

impl Scenario {
    const fn never_kills(case: Case, stderr: &'static str) -> Self {
        Self {
            case,
            stderr,
            is_wrong_result: false,
            is_invalid_access: false,
        }
    }
}

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        is_wrong_result: true,
        ..Scenario::never_kills(case!(wrong_result_kills), "expected [2], actual [1]")
    },
    Scenario {
        is_invalid_access: true,
        ..Scenario::never_kills(case!(expected_diagnostic_kills), "the pointer is null")
    },
    Scenario::never_kills(case!(other_diagnostic_does_not_kill), "misaligned access"),
    Scenario::never_kills(case!(success_does_not_kill), "running on the simulator"),
    Scenario::never_kills(case!(other_error_does_not_kill), "injected error"),
    Scenario::never_kills(case!(panic_in_the_test_does_not_kill), "injected panic"),
    Scenario::never_kills(case!(panic_in_the_driver_does_not_kill), "injected panic"),
    Scenario::never_kills(
        case!(diagnostic_after_a_panic_does_not_kill),
        "the pointer is null",
    ),
];

fn check_thread_count(fixture: &Fixture, expected: u32) -> Result<()> {
    let count = fixture.gpu.allocate_zeroed(1)?;
    fixture.run("count_threads", (1, 1), &[count.address()])?;
    check_result(count.read()?, [expected], "thread count")
}

fn wrong_result_kills(fixture: &Fixture) -> Result<()> {
    check_thread_count(fixture, 2)
}

fn expected_diagnostic_kills(fixture: &Fixture) -> Result<()> {
    fixture.run("count_threads", (1, 1), &[0])
}

fn other_diagnostic_does_not_kill(fixture: &Fixture) -> Result<()> {
    let words = fixture.gpu.allocate_zeroed(2)?;
    fixture.run("count_threads", (1, 1), &[words.address() + 1])
}

fn success_does_not_kill(fixture: &Fixture) -> Result<()> {
    check_thread_count(fixture, 1)
}

fn other_error_does_not_kill(_: &Fixture) -> Result<()> {
    bail!("injected error that mentions a wrong result")
}

fn panic_in_the_test_does_not_kill(_: &Fixture) -> Result<()> {
    panic!("injected panic that mentions a wrong result and an out-of-bounds access")
}

/// Panics on the stream's thread, where the simulator runs. That aborts the process, as a panic of
/// the simulator does.
fn panic_in_the_driver_does_not_kill(fixture: &Fixture) -> Result<()> {
    extern "C" fn inject_panic(_: *mut c_void) {
        panic!("injected panic");
    }
    // SAFETY: the default stream always exists, and `inject_panic` ignores its argument.
    unsafe { cuLaunchHostFunc(null_mut(), Some(inject_panic), null_mut()) }.result()?;
    Ok(fixture.gpu.context.synchronize()?)
}

fn diagnostic_after_a_panic_does_not_kill(fixture: &Fixture) -> Result<()> {
    _ = std::thread::spawn(|| panic!("injected panic")).join();
    expected_diagnostic_kills(fixture)
}
