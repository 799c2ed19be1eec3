//! The code of team kernels, and of kernels that reach their arrays through descriptors and structs.

use crate::shell::Shell;

const THREAD_COUNT: u64 = 1 << 16;
const BLOCK_COUNT: u64 = THREAD_COUNT / 256;

/// A kernel's function, its most instructions a thread and registers, and its barriers in a block.
type Limits<'a> = (&'a str, u64, u64, u64);

fn assert_within_limits(compile: &str, limits: &[Limits]) {
    let shell = Shell::new();
    shell.run_successfully(&format!(
        "warpomp {compile} -O3 -o app; warpomp run --sim --stats stats.json ./app"
    ));
    let stats = shell.run_for_json("cat stats.json");
    let launches = stats["launches"].as_array().unwrap();
    assert_eq!(launches.len(), limits.len());
    for (launch, &(function, instructions, registers, barriers)) in launches.iter().zip(limits) {
        let get_count = |key: &str| launch[key].as_u64().unwrap();
        assert!(
            get_count("lane_instructions") <= instructions * THREAD_COUNT,
            "{launch}"
        );
        assert!(get_count("registers") <= registers, "{launch}");
        assert_eq!(get_count("barriers"), barriers * BLOCK_COUNT, "{launch}");

        // The entry that `inspect` shows is the one that ran.
        let report = shell.run_for_json(&format!("warpomp inspect --json --kernel {function} app"));
        assert_eq!(report["kernels"][0]["registers"], launch["registers"]);
        let ptx =
            shell.run_without_stderr(&format!("warpomp inspect --ptx --kernel {function} app"));
        let opcodes = || {
            ptx.lines()
                .filter_map(|line| line.split_whitespace().next())
        };
        let count_opcodes = |prefix| {
            opcodes()
                .filter(|opcode| opcode.starts_with(prefix))
                .count()
        };
        let [parameter, shared, read_only] =
            ["ld.param", "ld.shared", "ld.global.nc"].map(count_opcodes);
        assert_eq!(
            count_opcodes("ld."),
            parameter + shared + read_only,
            "{ptx}"
        );
        assert_eq!(count_opcodes("st.global"), 1, "{ptx}");
    }
}

#[test]
fn inputs_in_cxx_get_non_coherent_loads_and_team_code_has_only_its_own_barriers() {
    let limits = [
        ("triad", 24, 16, 0),
        ("Stream::triad", 24, 16, 0),
        ("convolve", 40, 20, 1),
        ("reverse_large_tile", 29, 16, 1),
    ];
    for version in [19, 22] {
        assert_within_limits(&format!("c++ --llvm {version} team_code.cpp"), &limits);
    }
}

#[test]
fn a_fortran_kernel_loads_no_descriptor() {
    assert_within_limits(
        "fc descriptors.f90",
        &[
            ("descriptors::triad", 25, 16, 0),
            ("descriptors::shaped_triad", 25, 16, 0),
            ("descriptors::five_point", 57, 24, 0),
        ],
    );
}
