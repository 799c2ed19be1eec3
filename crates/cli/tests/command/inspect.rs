//! `warpomp inspect`.

use std::io;
use std::process::Command;

use warpomp_cubin::Occupancy;

use crate::shell::Shell;

#[test]
fn describes_each_kernel_as_json_table_and_ptx() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 -g0 kernels.c -o app");

    let report = shell.run_for_json("warpomp inspect --json app");
    let [fill, recurse] = &report["kernels"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    let summarize = |kernel: &serde_json::Value| {
        let keys = ["function", "line", "stack_bytes", "heap"];
        keys.map(|key| kernel[key].to_string()).join(" ")
    };
    assert_eq!(summarize(fill), "\"fill\" 11 0 false");
    assert_eq!(summarize(recurse), "\"recurse\" 17 null true");
    let get_number = |key: &str| fill[key].as_u64().unwrap() as u32;
    let occupancy =
        Occupancy::on_h100(get_number("registers"), get_number("own_shared_bytes"), 128);
    assert_eq!(fill["occupancy"], occupancy.fraction());
    assert_eq!(fill["mode"], "spmd");
    assert_eq!(recurse["mode"], "generic");

    let table = shell.run_without_stderr("warpomp inspect app");
    let row = table
        .lines()
        .find(|line| line.starts_with("fill "))
        .unwrap();
    let cells: Vec<_> = row.split_whitespace().collect();
    assert_eq!(cells[3], fill["registers"].to_string(), "{table}");
    assert!(
        table.contains("\ngeneric: ") && table.contains("\nunbounded: "),
        "{table}"
    );
    assert!(!table.contains('\x1b'), "{table}");
    assert!(
        !shell
            .run_without_stderr("warpomp inspect --kernel fill app")
            .contains("unbounded")
    );

    for (options, entries, has_callee) in [
        // The whole image also has the specialized entry of `fill`.
        ("", 3, true),
        ("--kernel fill", 1, false),
        ("--kernel recurse:17", 1, true),
    ] {
        let ptx = shell.run_without_stderr(&format!("warpomp inspect --ptx {options} app"));
        assert_eq!(
            (ptx.matches(".entry ").count(), ptx.contains("fibonacci")),
            (entries, has_callee)
        );
    }
    shell.assert_fails_with(
        "warpomp inspect --kernel absent app",
        &["no kernel called absent"],
    );
    shell.assert_fails_with(
        "warpomp inspect --offload-arch sm_61 app",
        &["no image for sm_61"],
    );

    let (reader, closed_pipe) = io::pipe().unwrap();
    drop(reader);
    let mut inspect = Command::new(Shell::get_warpomp_path());
    inspect
        .args(["inspect", "--ptx"])
        .arg(shell.dir.join("app"));
    assert_eq!(inspect.stdout(closed_pipe).output().unwrap().stderr, b"");
}
