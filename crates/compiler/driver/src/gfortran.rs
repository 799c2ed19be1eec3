//! Lets flang build against a library that gfortran compiled, and stand in for gfortran under that
//! library's compiler wrapper, such as `mpif90`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::Result;
use warpomp_gfortran::{Module, is_gfortran_module, translate_module};
use warpomp_process::{join_argument, run_checked};
use warpomp_toolchain::{Llvm, get_file_version};

use crate::arguments::{Invocation, Stage};
use crate::{cache, open_mpi};

/// The prefixes of gfortran's options that MPI wrappers add and flang rejects or warns of. None
/// changes the meaning of a program that flang accepts.
const IGNORED_OPTIONS: [&str; 9] = [
    "-fallow-argument-mismatch",
    "-fallow-invalid-boz",
    "-fcf-protection",
    "-fdebug-prefix-map=",
    "-fexceptions",
    "-ffile-prefix-map=",
    "-ffree-line-length-none",
    "-fstack-clash-protection",
    "-fstack-protector",
];

const ADAPTER_ARCHIVE: &str = "libadapters.a";

/// Module files, by the name of their module.
type ModuleFiles = BTreeMap<String, PathBuf>;

/// `arguments` without the ignored options, and with translations of the gfortran modules in the
/// include directories.
pub fn adapt_arguments(
    llvm: &Llvm,
    invocation: &Invocation,
    mut arguments: Vec<OsString>,
) -> Result<Vec<OsString>> {
    arguments.retain(|argument| {
        let text = argument.to_string_lossy();
        // flang always links the thread library, and warns of this option when it only compiles.
        text != "-pthread"
            && !IGNORED_OPTIONS
                .iter()
                .any(|prefix| text.starts_with(prefix))
    });
    if let Some(dir) = open_mpi::create_header_overlay(&invocation.include_dirs)? {
        arguments.insert(0, join_argument("-I", dir));
    }
    let files = find_module_files(invocation)?;
    if files.is_empty() || invocation.stage == Stage::Query {
        return Ok(arguments);
    }
    let dir = create_translation_dir(llvm, &files)?;
    arguments.insert(0, join_argument("-I", &dir));
    if invocation.stage == Stage::Link {
        arguments.extend(["-Xlinker".into(), dir.join(ADAPTER_ARCHIVE).into()]);
    }
    Ok(arguments)
}

/// The gfortran modules that flang would find first. Those in the directories that it writes its
/// own modules to are left from another build of the program, which this one replaces.
fn find_module_files(invocation: &Invocation) -> Result<ModuleFiles> {
    let output_dir = invocation
        .module_dir
        .as_deref()
        .unwrap_or(".".as_ref())
        .canonicalize()
        .ok();
    let mut files = ModuleFiles::new();
    for dir in &invocation.include_dirs {
        // As for the compiler, a missing include directory is no error.
        let Ok(entries) = fs::read_dir(dir) else {
            continue;
        };
        let is_output_dir = dir.canonicalize().ok() == output_dir;
        for entry in entries {
            let file = path::absolute(entry?.path())?;
            let name = file
                .file_name()
                .and_then(|name| name.to_str()?.strip_suffix(".mod"));
            if let Some(name) = name.filter(|_| !is_output_dir || !is_gfortran_module(&file)) {
                files.entry(name.to_owned()).or_insert(file);
            }
        }
    }
    files.retain(|_, file| is_gfortran_module(file));
    Ok(files)
}

/// A cached directory with a module file for each of `files`, and the archive of their adapters.
fn create_translation_dir(llvm: &Llvm, files: &ModuleFiles) -> Result<PathBuf> {
    let executable = env::current_exe()?;
    let inputs = iter::once(&executable).chain(files.values());
    let versions: Vec<_> = inputs
        .map(|file| get_file_version(file))
        .collect::<Result<_>>()?;
    let module_file_names = Vec::from_iter(files.keys().map(|name| format!("{name}.mod")));
    let file_names = Vec::from_iter(
        module_file_names
            .iter()
            .map(String::as_str)
            .chain([ADAPTER_ARCHIVE]),
    );
    cache::get_or_create_dir("gfortran", versions, &file_names, |dir| {
        translate_modules(llvm, files, dir)
    })
}

fn translate_modules(llvm: &Llvm, files: &ModuleFiles, dir: &Path) -> Result<()> {
    let mut modules = BTreeMap::new();
    for (name, file) in files {
        match Module::read(file) {
            Ok(module) => _ = modules.insert(name.clone(), module),
            // The program may not use it. If it does, flang rejects the copy.
            Err(error) => {
                eprintln!(
                    "warpomp: warning: cannot translate {}: {error:#}",
                    file.display()
                );
                fs::copy(file, dir.join(format!("{name}.mod")))?;
            }
        }
    }
    let mut archiver = Command::new("ar");
    archiver.current_dir(dir).args(["rcsD", ADAPTER_ARCHIVE]);
    for name in modules.keys() {
        let translation = translate_module(name, &modules);
        fs::write(dir.join(format!("{name}.mod")), translation.module_file)?;
        if let Some(source) = translation.adapter_source {
            let source_name = format!("{name}.c");
            fs::write(dir.join(&source_name), source)?;
            let mut clang = Command::new(llvm.find_tool("clang")?);
            run_checked(clang.current_dir(dir).args(["-c", "-fPIC", &source_name]))?;
            archiver.arg(format!("{name}.o"));
        }
    }
    run_checked(&mut archiver)
}
