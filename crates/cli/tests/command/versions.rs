//! Selecting an LLVM version, and what only LLVM 23 has.

use warpomp_toolchain::Llvm;

use crate::shell::Shell;

#[test]
fn llvm_23_has_dyn_groupprivate_and_strided_updates_of_bytes() {
    let shell = Shell::new();
    shell.run_successfully("warpomp cc --llvm 23 -fopenmp-version=61 -O2 -g llvm_23.c -o app");
    assert_eq!(
        shell.run_on_simulator("app"),
        "sum 192, size 256, limit 49152\nabc dEF ghi jkl mNO pqr\n"
    );
}

#[test]
fn the_runtime_links_under_clang_23_without_the_link_step() {
    let (shell, clang) = (
        Shell::new(),
        Llvm::find(23).unwrap().find_tool("clang").unwrap(),
    );
    shell.run_successfully(&format!(
        "'{}' $(warpomp flags --llvm 23 --link-step=false --host-runtime warpomp) -O2 caller.c orphan.c sum.c -o app",
        clang.display()
    ));
    assert_eq!(shell.run_on_simulator("app"), "0 wrong, sum 4950\n");
}

#[test]
fn a_newer_llvm_is_rejected_with_the_supported_versions() {
    let shell = Shell::new();
    shell.run_successfully("mkdir -p new/{bin,lib/clang/24}; touch new/bin/clang");
    for selection in ["24", "new"] {
        shell.assert_fails_with(
            &format!("warpomp cc --llvm {selection} -c sum.c"),
            &["LLVM 24", "newer than", "19 to 23", "warpomp setup llvm23"],
        );
    }
}

#[test]
fn doctor_reports_llvm_23_beside_the_default() {
    let report = Shell::new().run_successfully("warpomp doctor").stdout;
    for expected in [
        "ok        clang         LLVM 22",
        "ok        clang 23      LLVM 23",
        "ok        flang 23",
    ] {
        assert!(report.contains(expected), "{report}");
    }
}
