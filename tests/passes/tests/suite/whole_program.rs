//! Properties of a complete link.

use crate::LLVM_MAJOR;
use std::fs;
use warpomp_pass_tests::get_source_path;
use warpomp_testkit::{Warpomp, create_temp_dir, run_command};

/// 0 + ... + 1199 plus two threads, and (1 + 2 + 3 + 4) * (0 + ... + 299).
const EXPECTED_OUTPUT: &str = "719402 448500\n";

/// Links and runs `team_sums.c` once for each of `settings` of `WARPOMP_DISABLE_OPTIMIZATION`.
pub fn assert_correct_without(settings: &[&str]) {
    let (warpomp, dir) = (Warpomp::locate().unwrap(), create_temp_dir().unwrap());
    let (object, program) = (dir.path().join("team_sums.o"), dir.path().join("team_sums"));
    let llvm = LLVM_MAJOR.to_string();
    warpomp
        .compile(
            &[get_source_path("team_sums.c")],
            &["--llvm", &llvm, "-O2", "-c"],
            &object,
        )
        .unwrap();
    for disabled in settings {
        let mut link = warpomp.create_command("cc");
        link.args(["--llvm", &llvm])
            .arg(&object)
            .arg("-o")
            .arg(&program);
        link.env("WARPOMP_DISABLE_OPTIMIZATION", disabled)
            .env("WARPOMP_VERIFY_EACH", "1");
        let output = run_command(&mut link).unwrap();
        assert!(output.status.success(), "without {disabled:?}: {output}");
        let output = warpomp.run(&["--sim", "--check"], &program, &[]).unwrap();
        assert!(
            output.status.success() && output.stdout == EXPECTED_OUTPUT,
            "without {disabled:?}: {output}"
        );
    }
}

#[test]
fn a_program_is_correct_with_all_optimizations_and_with_none() {
    assert_correct_without(&["", &warpomp_link::list_optimizations().join(",")]);
}

/// In two processes, since LLVM 19 numbers call sequences with a counter that is global to one.
#[test]
fn two_links_give_identical_ptx() {
    let (warpomp, dir) = (Warpomp::locate().unwrap(), create_temp_dir().unwrap());
    let program = dir.path().join("team_sums");
    let flags = ["--llvm", &LLVM_MAJOR.to_string(), "-O2"];
    let [first, second] = [(); 2].map(|()| {
        warpomp
            .compile(&[get_source_path("team_sums.c")], &flags, &program)
            .unwrap();
        fs::read(&program).unwrap()
    });
    // The device image holds its PTX, with an entry for each kernel beside any copies of that.
    let text = String::from_utf8_lossy(&first);
    let entries = text.split(".entry ").skip(1);
    let names = entries.filter_map(|entry| entry.split('(').next());
    assert_eq!(names.filter(|name| !name.contains("_warpomp_")).count(), 4);
    assert!(first == second, "the programs differ");
}
