//! The code and the geometry of combined loops.

use serde_json::Value;

use crate::shell::Shell;

const ITERATION_COUNT: u64 = 1 << 16;

fn list_launches(shell: &Shell, program: &str) -> Vec<Value> {
    shell.run_successfully(&format!("warpomp run --sim --stats stats.json ./{program}"));
    let stats = shell.run_for_json("cat stats.json");
    stats["launches"].as_array().unwrap().clone()
}

/// `limits` has each kernel's function, and its most instructions an iteration and registers.
fn assert_thread_per_iteration(compile: &str, limits: &[(&str, u64, u64)]) {
    let shell = Shell::new();
    shell.run_successfully(&format!("warpomp {compile} -O3 -o app"));
    let (launches, report) = (
        list_launches(&shell, "app"),
        shell.run_for_json("warpomp inspect --json app"),
    );
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(
        (launches.len(), kernels.len()),
        (limits.len(), limits.len())
    );
    for (launch, &(function, max_instructions, max_registers)) in launches.iter().zip(limits) {
        let get_count = |key: &str| launch[key].as_u64().unwrap();
        let kernel = kernels
            .iter()
            .find(|kernel| kernel["name"] == launch["kernel"])
            .unwrap();
        assert_eq!(
            (&kernel["function"], &kernel["registers"]),
            (&function.into(), &launch["registers"])
        );
        assert_eq!(
            get_count("grid") * get_count("block"),
            ITERATION_COUNT,
            "{launch}"
        );
        assert!(
            get_count("lane_instructions") <= max_instructions * ITERATION_COUNT,
            "{launch}"
        );
        assert!(get_count("registers") <= max_registers, "{launch}");
        assert_eq!(get_count("barriers"), 0, "{launch}");
        let ptx =
            shell.run_without_stderr(&format!("warpomp inspect --ptx --kernel {function} app"));
        assert!(
            !ptx.contains("\tdiv.") && !ptx.contains("\trem.") && !ptx.contains("%nctaid"),
            "{ptx}"
        );
    }
}

#[test]
fn a_combined_loop_in_c_has_no_loop_division_or_barrier() {
    let limits = [
        ("triad", 22, 16),
        ("five_point", 47, 20),
        ("seven_point", 70, 28),
        ("transpose", 33, 16),
    ];
    for version in [19, 22] {
        assert_thread_per_iteration(&format!("cc --llvm {version} loop_shapes.c"), &limits);
    }
}

#[test]
fn a_combined_loop_in_fortran_has_no_loop_division_or_barrier() {
    assert_thread_per_iteration(
        "fc -fdo-concurrent-to-openmp=device loop_shapes.f90",
        &[
            ("loop_shapes::five_point", 57, 24),
            ("loop_shapes::concurrent", 70, 24),
        ],
    );
}
