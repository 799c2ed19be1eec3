//! Merges the program's device bitcode, and links the libraries that it needs.

use crate::analysis::origin::{FLANG_ATTRIBUTE, SOURCE_ATTRIBUTE};
use anyhow::{Context, Result};
use object::read::archive::ArchiveFile;
use std::fs;
use std::path::{Path, PathBuf};
use warpomp_llvm::Module;

fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Links each of `inputs`, a bitcode file or an archive of such files, into `module`.
pub fn merge_inputs(module: &mut Module, inputs: &[PathBuf]) -> Result<()> {
    for input in inputs {
        let contents = read_file(input)?;
        let mut link_members = || -> Result<()> {
            if !contents.starts_with(&object::archive::MAGIC) {
                return module.link(&contents, record_origin);
            }
            for member in ArchiveFile::parse(&*contents)?.members() {
                module.link(member?.data(&*contents)?, record_origin)?;
            }
            Ok(())
        };
        link_members()
            .with_context(|| format!("cannot link the device code in {}", input.display()))?;
    }
    module
        .verify()
        .context("the compiler generated invalid IR for the device")
}

/// Copies to each function what the merged module no longer tells: its compiler and source file.
fn record_origin(source: &Module) {
    let producers = source.get_named_metadata("llvm.ident").into_iter();
    let mut producers =
        producers.filter_map(|node| (*node.get_metadata_elements().first()?)?.as_metadata_string());
    let is_from_flang = producers.any(|producer| producer.contains("flang version"));
    let file_name = source.get_source_file_name();
    for function in source.definitions() {
        match is_from_flang {
            true => function.attributes().set_string(FLANG_ATTRIBUTE, ""),
            // flang's modules do not record their source file.
            false => function
                .attributes()
                .set_string(SOURCE_ATTRIBUTE, &file_name),
        }
    }
}

/// Links what `module` needs of the bitcode file `library`.
pub fn link_library(module: &mut Module, library: &Path) -> Result<()> {
    let bitcode = read_file(library)?;
    module
        .link_needed(&bitcode)
        .with_context(|| format!("cannot link {}", library.display()))
}
