//! Random sequences of mapping operations leave the same memory under both host runtimes.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{collection, sample};

use crate::shell::Shell;

/// The names that `mapping_interpreter.c` accepts.
const OPERATIONS: [&str; 19] = [
    "enter_to",
    "enter_always",
    "enter_alloc",
    "enter_nowait",
    "exit_from",
    "exit_always",
    "exit_release",
    "exit_delete",
    "exit_nowait",
    "update_to",
    "update_from",
    "kernel_to",
    "kernel_tofrom",
    "kernel_always",
    "kernel_nowait",
    "host_write",
    "held_delete",
    "reduction",
    "attachment",
];

#[test]
fn both_host_runtimes_leave_the_same_host_and_device_memory() {
    let shell = Shell::new();
    shell.run_without_stderr(
        "warpomp cc -O1 -fopenmp-extensions -c mapping_interpreter.c
         for runtime in warpomp llvm; do
             warpomp cc --host-runtime $runtime mapping_interpreter.o -o $runtime.out
         done",
    );
    let any_operation = (sample::select(&OPERATIONS[..]), 0..2, 0..12, 1..6)
        .prop_map(|(name, device, start, length)| format!("{name} {device} {start} {length}\n"));
    let mut runner = TestRunner::new(Config {
        cases: 16,
        max_shrink_iters: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let result = runner.run(&collection::vec(any_operation, 1..200), |operations| {
        fs::write(shell.dir.join("operations.txt"), operations.concat())?;
        let [actual, expected] = ["warpomp", "llvm"].map(|runtime| {
            let script = format!("warpomp run --devices 2 ./{runtime}.out < operations.txt");
            shell.run_successfully(&script).stdout
        });
        prop_assert!(expected.lines().count() >= 2 * operations.len());
        prop_assert!(
            actual == expected,
            "warpomp:\n{actual}\nlibomptarget:\n{expected}"
        );
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
}
