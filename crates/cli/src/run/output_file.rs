//! A JSON file that is created before the run and written after it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::rank::Rank;

pub struct OutputFile {
    path: PathBuf,
    file: File,
}

impl OutputFile {
    pub fn create(path: &Path, rank: Option<Rank>) -> Result<Self> {
        let path = rank.map_or(path.to_owned(), |rank| rank.get_rank_path(path));
        let file =
            File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, file })
    }

    pub fn write(self, document: &impl Serialize) -> Result<()> {
        let mut writer = BufWriter::new(self.file);
        let written = serde_json::to_writer_pretty(&mut writer, document)
            .map_err(Into::into)
            .and_then(|()| writeln!(writer))
            .and_then(|()| writer.flush());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
