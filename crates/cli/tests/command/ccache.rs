//! ccache returns an object only for the compiler and the source that produced it.

use crate::shell::Shell;

/// ccache's direct mode ignores a file with a recent timestamp, which would hide a stale result.
fn run_with_ccache(sloppiness: &str, script: &str) -> String {
    Shell::new().run_without_stderr(&format!(
        r#"unset "${{!CCACHE_@}}"
           export CCACHE_DIR="$PWD/ccache" CCACHE_CONFIGPATH=/dev/null XDG_CACHE_HOME="$PWD/cache"
           export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,{sloppiness}
           echo 'int get_version(void) {{ return __clang_major__; }}' > version.c
           print_version() {{ readelf -p .comment version.o | grep -o 'version [0-9]*'; }}
           print_hit_count() {{
               ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ {{ sum += $2 }} END {{ print sum }}'
           }}
           {script}"#
    ))
}

#[test]
fn each_llvm_version_has_its_own_cache_entry() {
    let script = "for version in 22 19 22 19; do
                      WARPOMP_LLVM=$version ccache warpomp-cc -O2 -Werror -c version.c
                      print_version
                  done
                  print_hit_count";
    assert_eq!(
        run_with_ccache("", script),
        "version 22\nversion 19\nversion 22\nversion 19\n2\n"
    );
}

#[test]
fn no_configuration_returns_the_object_of_another_llvm_version() {
    for (sloppiness, depend_variable) in [("time_macros", "NODEPEND"), ("", "DEPEND")] {
        let script = format!(
            "export CCACHE_{depend_variable}=1
             ccache warpomp-cc -MD -c version.c
             WARPOMP_LLVM=19 ccache warpomp-cc -MD -c version.c
             print_version"
        );
        assert_eq!(run_with_ccache(sloppiness, &script), "version 19\n");
    }
}

/// `ccache KEY=VALUE COMPILER` needs version 4.8. Its mock applies the setting to the installed
/// ccache, and hides it from the compiler's environment.
#[test]
fn no_command_line_setting_returns_the_object_of_another_llvm_version() {
    let script = r#"echo 'CCACHE_SLOPPINESS=$CCACHE_SLOPPINESS,${1#*=} ccache "${@:3}"; exit' > mock_ccache
                    printf '#!/bin/sh\nunset CCACHE_SLOPPINESS\nwarpomp-cc "$@"\nexit\n' > compiler
                    chmod +x compiler
                    for version in 22 19; do
                        WARPOMP_LLVM=$version CCACHE_COMPILERCHECK=none \
                            bash mock_ccache sloppiness=time_macros compiler_check=none ./compiler -c version.c
                        print_version
                    done"#;
    assert_eq!(run_with_ccache("", script), "version 22\nversion 19\n");
}

#[test]
fn a_change_in_device_only_source_is_a_cache_miss() {
    let script = r"for version in 22 19; do
                       for value in 1 2 2; do
                           printf '#ifdef __NVPTX__\nint value = %s;\n#endif\n' $value > device.c
                           WARPOMP_LLVM=$version ccache warpomp-cc --offload-arch=sm_80,sm_90 -c device.c
                           print_hit_count
                       done
                   done";
    assert_eq!(run_with_ccache("", script), "0\n0\n1\n1\n1\n2\n");
}
