//! The OpenMP version of `warpomp fc`.

use crate::shell::Shell;

#[test]
fn the_default_is_5_2_without_a_warning() {
    let stdout = Shell::new().run_without_stderr(
        "echo 'print *, _OPENMP; end' > version.F90
         warpomp fc -fsyntax-only version.F90
         warpomp fc -Werror -fcolor-diagnostics -c version.F90
         warpomp fc -E version.F90",
    );
    assert!(stdout.contains("202111"), "{stdout}");
}

#[test]
fn an_explicit_version_overrides_the_default() {
    let output = Shell::new().run_successfully(
        "echo 'print *, _OPENMP; end' > version.F90
         warpomp fc -fopenmp-version=45 -E version.F90",
    );
    assert!(output.stdout.contains("201511"), "{output}");
}

#[test]
fn warnings_about_the_source_are_printed() {
    let shell = Shell::new();
    shell.run_successfully("echo 'print *, 1 / 0; end' > warning.f90");
    let expected = shell.run_successfully("flang-22 -fsyntax-only warning.f90");
    let actual = shell.run_successfully("warpomp fc -fsyntax-only warning.f90");
    assert!(expected.stderr.contains("warning"), "{expected}");
    assert_eq!(actual.stderr, expected.stderr);
}
