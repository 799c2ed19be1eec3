//! The cache after a cleaner has deleted its files and kept its directories.

use crate::shell::Shell;

const SELECT_CACHE: &str = r#"export XDG_CACHE_HOME="$PWD/cache""#;

#[test]
fn builds_and_runs_restore_deleted_files() {
    let shell = Shell::new();
    shell.run_successfully(&format!(
        r#"{SELECT_CACHE}
           echo end > empty.f90
           use_cache() {{
               for version in 22 19; do
                   warpomp cc --llvm $version -O2 kernels.c -o app
                   warpomp run --sim ./app
               done
               warpomp fc -c empty.f90
               warpomp cmake-dir
           }}
           list_files() {{ find cache ! -type d | sort; }}
           use_cache
           list_files > expected
           for step in 1 2; do
               sed -n "1~${{step}}p" expected | xargs rm
               use_cache
               list_files | diff expected -
           done"#
    ));
}

#[test]
fn doctor_reports_and_restores_deleted_files() {
    let shell = Shell::new();
    let get_cache_status = |preparation: &str| {
        let report = shell.run_without_stderr(&format!(
            "{SELECT_CACHE}; {preparation}; warpomp doctor | grep '^[a-z]* *cache '"
        ));
        Vec::from_iter(report.split_whitespace()).join(" ")
    };
    assert_eq!(get_cache_status("true"), "ok cache complete");
    assert_eq!(
        get_cache_status("rm cache/warpomp/{runtime-*/libompdevice.a,driver-*/libcuda.so.1}"),
        "repaired cache deleted files restored: 2"
    );
    assert_eq!(get_cache_status("true"), "ok cache complete");
}
