//! A build that a signal terminates leaves no temporary directory.
//!
//! A mock tool sends the signal, so it arrives at a fixed point of the build. The test reads the
//! build's standard error to its end, which waits for every process of the build.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use warpomp_toolchain::{Cuda, Llvm};

use crate::shell::Shell;

/// Records the temporary directories, then signals the build's process or its process group. In
/// the first case, this tool outlives the build's main process.
const INTERRUPT_SCRIPT: &str = r#"find "$TMPDIR" -mindepth 1 -type d > directories
kill -"$SIGNAL" "$TARGET"
exit 1"#;

/// `tool` is replaced by a script that runs `mock_script`, in mirrors of LLVM and the CUDA toolkit.
fn assert_no_directory_remains(tool: &str, mock_script: &str, build_command: &str) {
    let shell = Shell::new();
    let llvm = Llvm::find(22).unwrap().prefix;
    let cuda = Cuda::find(None, 22).unwrap().root;
    shell.run_successfully(&format!(
        "mkdir -p temporary llvm/bin cuda/bin
         ln -s {llvm:?}/{{lib,include}} llvm; ln -s {llvm:?}/bin/* llvm/bin
         ln -s {cuda:?}/{{nvvm,include}} cuda; ln -s {cuda:?}/bin/* cuda/bin
         rm llvm/bin/clang {tool}; touch llvm/bin/clang
         echo end > empty.f90"
    ));
    let mock = shell.dir.join(tool);
    let prologue =
        format!("#!/bin/sh\nreal_flang={llvm:?}/bin/flang real_ptxas={cuda:?}/bin/ptxas");
    fs::write(&mock, format!("{prologue}\n{mock_script}\n")).unwrap();
    fs::set_permissions(&mock, fs::Permissions::from_mode(0o755)).unwrap();

    for (signal, target) in [
        (libc::SIGINT, "-$$"),
        (libc::SIGTERM, "-$$"),
        (libc::SIGKILL, "-$$"),
        (libc::SIGTERM, "$$"),
    ] {
        let script = format!(
            r#"export TMPDIR="$PWD/temporary" XDG_CACHE_HOME="$PWD/cache" SIGNAL={signal} TARGET={target}
               rm -f directories
               exec setsid env --default-signal {build_command}"#
        );
        let output = shell.run(&script);
        assert_eq!(output.status.signal(), Some(signal), "{output}");
        assert_ne!(shell.run_without_stderr("cat directories"), "");
        assert_eq!(
            shell.run_without_stderr("find temporary -mindepth 1 -type d"),
            "",
            "signal {signal} to {target}"
        );
    }
}

#[test]
fn interrupted_links_leave_no_directory() {
    let mock_script =
        format!(r#"[ "$1" = --version ] && exec "$real_ptxas" "$1"; {INTERRUPT_SCRIPT}"#);
    for compiler in ["cc kernels.c", "fc $REPOSITORY/examples/fortran/wave.f90"] {
        let command = format!(r#"CUDA_HOME="$PWD/cuda" warpomp {compiler}"#);
        assert_no_directory_remains("cuda/bin/ptxas", &mock_script, &command);
    }
}

#[test]
fn an_interrupted_fortran_compilation_leaves_no_directory() {
    // The planned jobs name the mock, which interrupts the device's job.
    let mock_script = format!(
        r#"case " $* " in
           *" -### "*) "$real_flang" "$@" 2>&1 | sed 's|^ "[^"]*/flang"| "llvm/bin/flang"|' >&2; exit ;;
           *" -fopenmp-is-target-device "*) ;;
           *) exec "$real_flang" "$@" ;;
           esac
           {INTERRUPT_SCRIPT}"#
    );
    let command = "warpomp fc --llvm llvm -c empty.f90";
    assert_no_directory_remains("llvm/bin/flang", &mock_script, command);
}
