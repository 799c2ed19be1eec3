//! Finds the identifiers that a program declares, from the compiler's own symbol listing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use warpomp_testkit::{Language, Warpomp, create_command, create_temp_dir, run_command};
use warpomp_toolchain::{DEFAULT_LLVM, Llvm};

use super::keywords::is_contextual_keyword;
use super::lexer::{find_identifiers, normalize_case};
use super::sources::SourceFile;
use crate::matrix::DEFAULT_CONFIG;
use crate::program::Program;

/// A program that declares a name with one of these refers to a symbol of the implementation.
const RESERVED_PREFIXES: [&str; 5] = ["_", "omp_", "ompx_", "kmp_", "llvm_"];

/// Returns the identifiers that `program` declares and that can be renamed in all of `files`.
pub fn find_user_identifiers(
    warpomp: &Warpomp,
    program: &Program,
    files: &[SourceFile],
) -> Result<BTreeSet<String>> {
    let mut identifiers = if program.language == Language::Fortran {
        find_fortran_declarations(&dump_fortran_symbols(program)?)
    } else {
        // A translation unit of the system headers alone shows which declarations are theirs.
        let directory = create_temp_dir()?;
        let system_source = write_system_includes(program, files, directory.path())?;
        let system = list_c_declarations(warpomp, program, &[system_source])?;
        let all = list_c_declarations(warpomp, program, &program.sources)?;
        find_c_declarations(&all, &system, files)
    };

    let tokens: BTreeSet<_> = (files.iter())
        .flat_map(|file| find_identifiers(&file.text, program.language))
        .map(|token| normalize_case(token.as_str(), program.language))
        .collect();
    identifiers.retain(|name| {
        // The message of a failed `assert` quotes its condition.
        let mut failures = program.expectations.failures.iter();
        let is_quoted = failures.any(|failure| {
            find_identifiers(&failure.message, program.language).any(|word| word.as_str() == name)
        });
        tokens.contains(name.as_str())
            && !is_quoted
            && !is_contextual_keyword(name, program.language)
            && !RESERVED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
    });
    ensure!(
        !identifiers.is_empty(),
        "found no identifier to rename in {}",
        program.name
    );
    Ok(identifiers)
}

/// Writes a source file to `directory` that only includes the system headers of `files`.
fn write_system_includes(
    program: &Program,
    files: &[SourceFile],
    directory: &Path,
) -> Result<PathBuf> {
    let includes: String = (files.iter())
        .flat_map(|file| file.find_includes('<', '>'))
        .flat_map(|header| ["#include <", header, ">\n"])
        .collect();
    let extension = program.sources[0].extension().unwrap_or_default();
    let path = directory.join("system").with_extension(extension);
    fs::write(&path, includes)?;
    Ok(path)
}

/// Returns the qualified name of each declaration in `sources`, one per line.
fn list_c_declarations(
    warpomp: &Warpomp,
    program: &Program,
    sources: &[PathBuf],
) -> Result<String> {
    let mut compiler = DEFAULT_CONFIG.create_compiler_command(warpomp, program.language);
    compiler.args([
        "--offload-host-only",
        "-fsyntax-only",
        "-Xclang",
        "-ast-list",
    ]);
    compiler.args(&program.expectations.flags).args(sources);
    Ok(run_command(&mut compiler)?.require_success()?.stdout)
}

/// `all` lists the declarations of the program, and `system` those of its system headers.
fn find_c_declarations(all: &str, system: &str, files: &[SourceFile]) -> BTreeSet<String> {
    let (mut member_uses, mut paste_prefixes) = (BTreeSet::new(), BTreeSet::new());
    for SourceFile { text, .. } in files {
        for token in find_identifiers(text, Language::C) {
            let before = text[..token.start()].trim_end();
            if [".", "->", "::"]
                .iter()
                .any(|access| before.ends_with(access))
            {
                member_uses.insert(token.as_str());
            }
            if text[token.end()..].trim_start().starts_with("##") {
                paste_prefixes.insert(token.as_str());
            }
        }
    }
    let strip_scope = |name| str::rsplit(name, "::").next().unwrap_or(name);
    // A system declaration is in scope if it is unqualified, or if an operator selects it.
    let visible_system_names: BTreeSet<_> = (system.lines())
        .filter(|name| !name.contains("::") || member_uses.contains(strip_scope(name)))
        .map(strip_scope)
        .collect();
    let mut excess_counts = BTreeMap::<_, isize>::new();
    for (listing, increment) in [(all, 1), (system, -1)] {
        for name in listing.lines() {
            *excess_counts.entry(name).or_default() += increment;
        }
    }
    (excess_counts.into_iter())
        .filter(|&(_, count)| count > 0)
        .map(|(name, _)| strip_scope(name))
        .filter(|name| !visible_system_names.contains(name))
        // The preprocessor may declare the name by token pasting, which renaming cannot follow.
        .filter(|name| !paste_prefixes.iter().any(|prefix| name.starts_with(prefix)))
        .map(String::from)
        .collect()
}

/// Returns flang's symbol table for `program`. Only its frontend, not its driver, prints that.
fn dump_fortran_symbols(program: &Program) -> Result<String> {
    let (llvm, module_directory) = (Llvm::find(DEFAULT_LLVM)?, create_temp_dir()?);
    let mut frontend = create_command(llvm.find_tool("flang")?);
    frontend
        .args(["-fc1", "-fdebug-dump-symbols"])
        .args(&program.sources);
    // For `include 'omp_lib.h'`.
    frontend
        .arg("-I")
        .arg(llvm.bin_dir().join("../include/flang"));
    Ok(run_command(frontend.current_dir(&module_directory))?
        .require_success()?
        .stdout)
}

/// `dump` is flang's `-fdebug-dump-symbols`: a line `NAME[, ATTRIBUTE]...: DETAILS` per symbol,
/// indented by scope.
fn find_fortran_declarations(dump: &str) -> BTreeSet<String> {
    let (mut declared, mut foreign) = (BTreeSet::new(), BTreeSet::new());
    let mut is_in_intrinsic_modules = false;
    for line in dump.lines() {
        if !line.starts_with("   ") {
            is_in_intrinsic_modules = line.starts_with("  IntrinsicModules scope:");
        }
        let Some((symbol, details)) = line.trim_start().split_once(": ") else {
            continue;
        };
        if is_in_intrinsic_modules || symbol.ends_with(" scope") {
            continue;
        }
        let name = symbol.split([',', ' ']).next().unwrap_or(symbol);
        let name = name.to_ascii_lowercase();
        if symbol.contains("INTRINSIC") || symbol.contains("BIND(C)") {
            foreign.insert(name);
        } else if !details.starts_with("Use ") && !details.starts_with("HostAssoc") {
            declared.insert(name);
        }
    }
    &declared - &foreign
}
