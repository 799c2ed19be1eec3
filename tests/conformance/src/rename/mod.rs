//! Renames a program's identifiers to resemble compiler-generated names.
//!
//! The results must not change. A difference shows that the link step, the runtime or a tool
//! recognizes something by a name that a user can choose.

mod declarations;
mod keywords;
mod lexer;
mod names;
mod sources;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use warpomp_testkit::Warpomp;

use self::names::NameStyle;
use self::sources::SourceFile;
use crate::matrix::{DEFAULT_CONFIG, LIBOMPTARGET_CONFIG};
use crate::program::Program;
use crate::stable_hash::create_rng;

/// Tests `program` with the names that `seed` selects. The sources stay in `output_directory`.
///
/// After a failure the test repeats with neutral names, to tell a dependence on names from a bug
/// in the renaming or a failure of the original program.
pub fn test_renamed_program(
    warpomp: &Warpomp,
    program: &Program,
    seed: u64,
    output_directory: &Path,
) -> Result<()> {
    let files = sources::read_source_files(program)?;
    let identifiers = declarations::find_user_identifiers(warpomp, program, &files)?;
    let check_seed = create_rng(&format!("{seed}/{}", program.name)).u32(1..);
    let test_style = |style, directory: &Path| {
        let renamed = write_renamed_program(program, &files, &identifiers, style, directory)?;
        match LIBOMPTARGET_CONFIG.supports(program) {
            true => LIBOMPTARGET_CONFIG.test_program(warpomp, &renamed, &[]),
            false => DEFAULT_CONFIG.test_program(warpomp, &renamed, &[check_seed]),
        }
    };
    test_style(NameStyle::CompilerGenerated { seed }, output_directory).map_err(|error| {
        match test_style(NameStyle::Neutral, &output_directory.join("neutral")) {
            Ok(()) => error.context(format!(
                "the result depends on the identifiers in {}: neutral names pass",
                output_directory.display()
            )),
            Err(neutral_error) => anyhow!("neutral names fail too: {neutral_error:#}"),
        }
    })
}

/// Writes `files` to `directory` with each of `identifiers` renamed, and reads the result.
fn write_renamed_program(
    program: &Program,
    files: &[SourceFile],
    identifiers: &BTreeSet<String>,
    style: NameStyle,
    directory: &Path,
) -> Result<Program> {
    let new_names = names::create_names(program, identifiers, style);
    for file in files {
        let path = directory.join(&file.relative_path);
        fs::create_dir_all(path.parent().context("a source file has no directory")?)?;
        let text = lexer::replace_identifiers(&file.text, program.language, &new_names);
        fs::write(path, text)?;
    }
    Program::read(&directory.join(&program.name))
}
