//! `warpomp cc`, `c++` and `fc` behave as compilers do.

use crate::shell::Shell;

#[test]
fn supports_queries_preprocessing_and_dependency_files() {
    let shell = Shell::new();
    assert!(
        shell
            .run_without_stderr("warpomp-cc --version")
            .contains("clang version 22.")
    );
    assert!(
        shell
            .run_without_stderr("warpomp c++ --llvm=19 -dumpversion")
            .starts_with("19.")
    );
    assert!(
        shell
            .run_without_stderr("warpomp fc --version")
            .contains("flang version 22.")
    );
    assert!(
        shell
            .run_without_stderr("warpomp cc -Werror -E sum.c")
            .contains("int sum_below")
    );
    assert!(
        shell
            .run_without_stderr("warpomp cc -dM -E -x c -")
            .contains("#define _OPENMP")
    );
    assert!(
        shell
            .run_without_stderr("warpomp fc -cpp -E mixed.f90")
            .contains("sum_of_triples")
    );
    let rule = shell.run_without_stderr("warpomp cc -Werror -MD -c sum.c && cat sum.d");
    assert!(
        rule.starts_with("sum.o: sum.c") && rule.contains("omp.h"),
        "{rule}"
    );
    shell.run_successfully("warpomp cc -v && test ! -e a.out");
}

#[test]
fn diagnostics_and_exit_status_are_the_compilers() {
    let shell = Shell::new();
    shell.run_successfully(
        "echo 'int main(void) { return missing; }' > bad.c; echo 'x = = 1; end' > bad.f90",
    );
    for (subcommand, compiler, file) in [("cc", "clang-22", "bad.c"), ("fc", "flang-22", "bad.f90")]
    {
        let actual = shell.run(&format!("warpomp {subcommand} -c {file}"));
        let expected = shell.run(&format!("{compiler} -c {file}"));
        assert!(!expected.status.success());
        assert_eq!(
            (actual.status, actual.stderr),
            (expected.status, expected.stderr)
        );
    }
    shell.assert_fails_with("warpomp fc absent.f90", &["absent.f90"]);
}

#[test]
fn a_crlf_source_with_a_non_ascii_name_builds_with_debug_information() {
    let shell = Shell::new();
    let output = shell.run(
        r#"sed 's/$/\r/' "$REPOSITORY/examples/debugging/race.c" > 'é "race".c'
           warpomp cc -O2 -g 'é "race".c' -o 'é app'
           warpomp run --check './é app'"#,
    );
    assert!(output.contains("Zoë's work/é ?race?.c:22"), "{output}");

    shell.run_without_stderr(
        r#"sed 's/$/\r/' "$REPOSITORY/examples/fortran/wave.f90" > 'é wave.f90'
           warpomp fc -O2 -g 'é wave.f90' -o wave"#,
    );
    assert!(shell.run_on_simulator("wave").starts_with("largest error"));
}

#[test]
fn reads_response_files_and_standard_input() {
    let shell = Shell::new();
    shell.run_without_stderr(
        r#"printf -- '-O2\r\n--offload-arch=sm_80\r\n-o "my app"\r\n' > options
           cat kernels.c | warpomp cc @options -x c -"#,
    );
    assert_eq!(
        shell.run_for_json("warpomp inspect --json 'my app'")["archs"],
        serde_json::json!(["sm_80"])
    );
    assert_eq!(shell.run_on_simulator("'my app'"), "");
}

#[test]
fn builds_for_several_architectures_and_accepts_march() {
    let shell = Shell::new();
    shell.run_without_stderr(
        "warpomp cc -O2 --offload-arch=sm_75,sm_100 kernels.c -o both
         warpomp cc -O2 -Werror -fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_86 kernels.c -o old",
    );
    for (options, arch) in [
        ("both --offload-arch sm_75", "sm_75"),
        ("both --offload-arch sm_100", "sm_100"),
        ("old", "sm_86"),
    ] {
        assert_eq!(
            shell.run_for_json(&format!("warpomp inspect --json {options}"))["arch"],
            arch
        );
    }
    assert_eq!(shell.run_on_simulator("old"), "");
}

#[test]
fn concurrent_builds_populate_a_cache_whose_path_needs_quoting() {
    let shell = Shell::new();
    shell.run_without_stderr(
        r#"export XDG_CACHE_HOME="$PWD/a \"cache\", new"
           echo 22 22 19 19 | xargs -n 1 -P 4 sh -c 'warpomp cc --llvm $0 -O2 kernels.c -o app-$0-$$'
           eval "clang-22 $(warpomp flags) -O2 kernels.c -o app-plain"
           warpomp fc -c mixed.f90
           ls app-* | xargs -n 1 -P 5 warpomp run --sim 2>/dev/null"#,
    );
}

#[test]
fn works_with_a_toolkit_that_has_only_ptxas() {
    let cuda = warpomp_toolchain::Cuda::find(None, 19).unwrap().root;
    let shell = Shell::new();
    shell.run_without_stderr(&format!(
        r#"mkdir -p cuda/bin; ln -s {cuda:?}/nvvm cuda; ln -s {cuda:?}/bin/ptxas cuda/bin
           warpomp cc --llvm 19 --cuda-path="$PWD/cuda" -O2 kernels.c -o app"#
    ));
    assert_eq!(shell.run_on_simulator("app"), "");
}

#[test]
fn doctor_names_the_command_that_installs_a_missing_tool() {
    let shell = Shell::new();
    let report = shell.run_without_stderr("warpomp doctor");
    assert!(
        report.contains("LLVM 22 in ") && !report.contains(['\x1b']),
        "{report}"
    );

    let output = shell.run(
        "mkdir -p llvm/{bin,lib/clang/22}; touch llvm/bin/clang
         warpomp doctor --llvm llvm",
    );
    assert_eq!(output.status.code(), Some(1), "{output}");
    assert!(output.contains("run `warpomp setup clang`"), "{output}");
    assert_eq!(shell.run_without_stderr("warpomp setup"), "");
}

#[test]
fn doctor_requires_only_the_tools_that_a_build_runs() {
    let llvm = warpomp_toolchain::Llvm::find(22).unwrap();
    let openmp_dir = llvm
        .find_host_openmp(warpomp_toolchain::LIBOMP)
        .unwrap()
        .library_dir;
    let output = Shell::new().run(&format!(
        "mkdir -p llvm/{{bin,include,lib/clang/22}}
         touch llvm/bin/{{clang,clang++,clang-linker-wrapper}} llvm/include/omp.h
         ln -s {openmp_dir:?}/libomp.so llvm/lib
         warpomp doctor --llvm llvm"
    ));
    assert!(
        output.contains("ok        clang         LLVM 22"),
        "{output}"
    );
}

#[test]
fn doctor_finds_and_loads_the_shared_library_that_setup_installs() {
    let library = warpomp_toolchain::Llvm::find(22)
        .and_then(|llvm| llvm.find_shared_library())
        .unwrap();
    let shell = Shell::new();
    shell.run_successfully(
        "mkdir -p llvm/{bin,lib/clang/22} data/warpomp/libllvm-22/lib; touch llvm/bin/clang",
    );
    let installed = "data/warpomp/libllvm-22/lib/libLLVM.so.22.1";
    for (preparation, status, detail) in [
        ("true".into(), "missing", "run `warpomp setup libllvm22`"),
        (format!("echo text > {installed}"), "missing", "cannot load"),
        (
            format!("cc -shared -x c /dev/null -o {installed}"),
            "missing",
            "undefined symbol: LLVMGetVersion",
        ),
        (format!("ln -sf {library:?} {installed}"), "ok", installed),
    ] {
        let output = shell.run(&format!(
            r#"{preparation}; XDG_DATA_HOME="$PWD/data" warpomp doctor --llvm llvm"#
        ));
        let prefix = format!("{status:<8}  libLLVM  ");
        let is_expected = |line: &str| line.starts_with(&prefix) && line.contains(detail);
        assert!(output.stdout.lines().any(is_expected), "{output}");
    }
}

#[test]
fn completions_load_into_bash() {
    let script = "source <(warpomp completions bash)
                  COMP_WORDS=(warpomp run --pro) COMP_CWORD=2
                  _warpomp warpomp --pro run; echo ${COMPREPLY[@]}";
    assert_eq!(Shell::new().run_without_stderr(script), "--profile\n");
}
