//! The programs of docs/debugging.md, through the `warpomp` command.

use anyhow::Result;
use warpomp_testkit::{Warpomp, create_temp_dir, get_repository_root};

/// The program's report contains `words`; built with `-DFIXED` it prints `reference`.
fn assert_reported_and_fixed(
    name: &str,
    options: &[&str],
    words: &[&str],
    reference: &str,
) -> Result<()> {
    let (warpomp, dir) = (Warpomp::locate()?, create_temp_dir()?);
    let (source, program) = (
        get_repository_root().join("examples/debugging").join(name),
        dir.path().join("program"),
    );
    for level in ["-O0", "-O2"] {
        warpomp.compile(&[&source], &[level, "-g"], &program)?;
        let outcome = warpomp.run(options, &program, &[])?;
        assert!(
            !outcome.status.success() && words.iter().all(|word| outcome.contains(word)),
            "{outcome}"
        );
    }
    warpomp.compile(&[&source], &["-O2", "-DFIXED"], &program)?;
    warpomp.inspect(&program)?.require_warpomp_runtime()?;
    assert_eq!(
        warpomp
            .run(&["--sim", "--check", "--seed", "1"], &program, &[])?
            .require_success()?
            .stdout,
        reference
    );
    Ok(())
}

#[test]
fn race_example_is_diagnosed() -> Result<()> {
    assert_reported_and_fixed(
        "race.c",
        &["--sim", "--check"],
        &["data race", "race.c:19", "race.c:22"],
        "smooth[3][10] = 27\n",
    )
}

#[test]
fn hang_example_is_diagnosed() -> Result<()> {
    assert_reported_and_fixed(
        "hang.c",
        &["--sim"],
        &["livelock", "polling", "hang.c:8"],
        "40 entries\n",
    )
}
