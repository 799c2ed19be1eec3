//! The link step's diagnostics and settings.

use crate::shell::Shell;

/// Compiles to an object whose device code LLVM has already optimized.
const COMPILE_OPTIMIZED: &str = "clang-22 $(warpomp flags --link-step=false) -O2 -c constructs.c";
const EXPECTED_SUM: &str = "4950\n";

#[test]
fn an_optimized_object_that_needs_a_fixup_is_rejected() {
    let shell = Shell::new();
    for (selector, construct) in [
        ("SCAN", "`reduction(inscan)`"),
        ("UNTIED", "`untied` task"),
        ("CONDITIONAL", "`lastprivate(conditional:)`"),
    ] {
        shell.run_successfully(&format!("{COMPILE_OPTIMIZED} -D{selector}"));
        shell.assert_fails_with(
            "warpomp cc constructs.o -o app",
            &[construct, "constructs.c", "optimized before the link"],
        );
    }
}

#[test]
fn an_optimized_object_that_needs_no_fixup_links() {
    let shell = Shell::new();
    shell.run_without_stderr(&format!(
        "{COMPILE_OPTIMIZED}; warpomp cc constructs.o -o app"
    ));
    assert_eq!(shell.run_on_simulator("app"), EXPECTED_SUM);
}

#[test]
fn disabling_spmdization_leaves_a_kernel_generic() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 -DGENERIC -c constructs.c");
    for (disabled, expected_mode) in [("", "generic-spmd"), ("spmdization", "generic")] {
        shell.run_without_stderr(&format!(
            "WARPOMP_DISABLE_OPTIMIZATION={disabled} warpomp cc constructs.o -o app"
        ));
        let report = shell.run_for_json("warpomp inspect --json app");
        assert_eq!(report["kernels"][0]["mode"], expected_mode, "{report}");
        assert_eq!(shell.run_on_simulator("app"), EXPECTED_SUM);
    }
}

#[test]
fn an_unknown_optimization_is_an_error_that_lists_the_valid_ones() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 -c constructs.c");
    // `guards` is a pass, but not an optimization.
    for name in ["spmdisation", "guards"] {
        let quoted_name = format!("`{name}`");
        let mut expected_messages = warpomp_link::list_optimizations();
        expected_messages.push(&quoted_name);
        shell.assert_fails_with(
            &format!("WARPOMP_DISABLE_OPTIMIZATION=inlining,{name} warpomp cc constructs.o"),
            &expected_messages,
        );
    }
}

#[test]
fn save_temps_keeps_the_ir_after_each_pass() {
    let shell = Shell::new();
    let listing =
        shell.run_successfully("warpomp cc -O2 -save-temps constructs.c -o app; ls *.link");
    let files: Vec<_> = listing
        .stdout
        .lines()
        .filter(|file| file.ends_with(".ll"))
        .collect();
    for (index, file) in files.iter().enumerate() {
        assert!(file.starts_with(&format!("{index:02}-")), "{listing}");
    }
    for pass in warpomp_link::list_optimizations() {
        assert!(
            listing.contains(&format!("-{pass}.ll")),
            "no {pass} in {listing}"
        );
    }
    // The files are valid IR, from before and after the runtime is linked.
    let functions = shell.run_successfully(
        "for pass in merge optimize; do
             llvm-as-22 *.link/*-$pass.ll -o $pass.bc
         done
         llvm-nm-22 --undefined-only --print-file-name merge.bc optimize.bc | grep __kmpc_",
    );
    assert!(
        functions.contains("merge.bc") && !functions.contains("optimize.bc"),
        "{functions}"
    );
}
