//! The files of a program: its sources and the headers that they include with quotes.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::program::{Program, get_programs_directory};

pub struct SourceFile {
    /// Relative to `tests/programs`.
    pub relative_path: PathBuf,
    pub text: String,
}

impl SourceFile {
    /// Returns the names of the headers that the file includes between `open` and `close`.
    pub fn find_includes(&self, open: char, close: char) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(move |line| {
            let operand = line.strip_prefix("#include ")?.strip_prefix(open)?;
            Some(operand.split_once(close)?.0)
        })
    }
}

/// Reads the sources of `program` and, transitively, their user headers.
pub fn read_source_files(program: &Program) -> Result<Vec<SourceFile>> {
    let root = get_programs_directory().canonicalize()?;
    let mut worklist = program.sources.clone();
    let mut files = Vec::<SourceFile>::new();
    while let Some(path) = worklist.pop() {
        let path = (path.canonicalize()).with_context(|| path.display().to_string())?;
        let relative_path = path.strip_prefix(&root)?.to_owned();
        if files.iter().all(|file| file.relative_path != relative_path) {
            let text = fs::read_to_string(&path)?;
            let file = SourceFile {
                relative_path,
                text,
            };
            let headers = file.find_includes('"', '"');
            worklist.extend(headers.map(|header| path.with_file_name(header)));
            files.push(file);
        }
    }
    Ok(files)
}
