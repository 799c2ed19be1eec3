//! The runner, on small suites.

use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use warpomp_testkit::{CommandOutput, create_command, create_temp_dir, run_command};

const PASSING_SOURCE: &str = "int main(void) {\n  int status = 1;\n#pragma omp target map(status)\n  status = 0;\n  return status;\n}\n";

fn write_files(dir: &Path, files: &[(&str, &str)]) -> Result<()> {
    for (name, contents) in files {
        let file = dir.join(name);
        fs::create_dir_all(file.parent().unwrap())?;
        fs::write(file, contents)?;
    }
    Ok(())
}

fn run_suite(dir: &Path, suite_name: &str, expected_failures: &str) -> Result<CommandOutput> {
    fs::write(dir.join("failures.txt"), expected_failures)?;
    // `cargo test` builds the package's examples, beside the `deps` directory of its tests.
    let mut runner = create_command(env::current_exe()?.with_file_name("../examples/run-suite"));
    run_command(
        runner
            .current_dir(dir)
            .args([suite_name, "--expected-failures", "failures.txt"]),
    )
}

#[test]
fn outcomes_are_compared_with_the_list() -> Result<()> {
    let dir = create_temp_dir()?;
    let failing_source = PASSING_SOURCE.replace("= 0", "= 3");
    let files = [
        ("suite/good.c", PASSING_SOURCE),
        ("suite/a b/wrong.c", &failing_source),
        ("suite/invalid.f90", "?"),
    ];
    write_files(dir.path(), &files)?;

    let output = run_suite(
        dir.path(),
        "suite",
        "# Comment\ninvalid.f90 build\na b/wrong.c  run # reason\n",
    )?
    .require_success()?;
    assert!(
        output.contains("C and C++: 2 files, 2 build, 1 pass\nFortran: 1 files, 0 build, 0 pass\n"),
        "{output}"
    );

    let output = run_suite(dir.path(), "suite", "good.c run\ninvalid.f90 run\n")?;
    assert_eq!(output.status.code(), Some(1), "{output}");
    assert!(
        output.contains("good.c: UNEXPECTED: passed, expected: run failed"),
        "{output}"
    );
    assert!(output.contains("unexpected outcomes: 3"), "{output}");

    assert!(run_suite(dir.path(), "suite", "good.c\n")?.contains("line 1 is `good.c`"));
    assert!(run_suite(dir.path(), "absent", "")?.contains("cannot read absent"));
    Ok(())
}

#[test]
fn a_directory_of_openmp_vv_gets_the_suite_s_settings() -> Result<()> {
    let dir = create_temp_dir()?;
    let source = "#include <ompvv.h>\n".to_owned()
        + &PASSING_SOURCE.replace(
            "return status",
            "return status || _OPENMP != 201811 || *getenv(\"MY_LEVEL\") != '7'",
        );
    let files = [
        ("ompvv/ompvv.h", "#include <stdlib.h>"),
        ("tests/5.0/topic/test_my_level_env_7.c", &source),
        ("tests/6.0/a.c", "?"),
    ];
    write_files(dir.path(), &files)?;
    let output = run_suite(dir.path(), "tests", "")?.require_success()?;
    assert!(
        output
            .stdout
            .starts_with("5.0/topic/test_my_level_env_7.c: passed\nC and C++: 1 files"),
        "{output}"
    );
    Ok(())
}
