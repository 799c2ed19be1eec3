//! Parses the compiler options that our flags depend on. The arguments themselves are not modified.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

/// Only a recursive response file exceeds this.
const MAX_RESPONSE_FILE_DEPTH: u32 = 16;

/// The argument after one of these is for another tool: the linker's `-E` does not preprocess.
pub const TOOL_OPTIONS: [&str; 5] = [
    "-Xlinker",
    "-Xoffload-linker",
    "-Xassembler",
    "-Xcuda-ptxas",
    "-Xarch_host",
];

/// The last stage that the compiler runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Stage {
    /// No input: `--version` and the like.
    Query,
    /// No code is generated: `-E`, `-M`, `-fsyntax-only`.
    Parse,
    Compile,
    /// Objects are merged into one: `-r`.
    PartialLink,
    #[default]
    Link,
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub stage: Stage,
    pub archs: Vec<String>,
    pub cuda_path: Option<PathBuf>,
    /// The last `-O` option.
    pub opt_level_flag: Option<String>,
    pub has_input: bool,
    pub include_dirs: Vec<PathBuf>,
    /// Where flang writes module files.
    pub module_dir: Option<PathBuf>,
    /// The names after `-l`.
    pub libraries: Vec<String>,
}

impl Invocation {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut invocation = Self::default();
        invocation.parse_arguments(arguments.iter().map(|argument| argument.as_bytes()), 0)?;
        if !invocation.has_input {
            invocation.stage = Stage::Query;
        }
        Ok(invocation)
    }

    fn parse_arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a [u8]>,
        depth: u32,
    ) -> Result<()> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            if let Some(name) = argument.strip_prefix(b"@").map(OsStr::from_bytes)
                && let Ok(mut text) = fs::read(name)
            {
                ensure!(
                    depth < MAX_RESPONSE_FILE_DEPTH,
                    "the response file {} includes itself",
                    name.display()
                );
                text.retain(|&byte| byte != b'\r');
                let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
                let words: Vec<_> = shlex::bytes::Shlex::new(text).collect();
                self.parse_arguments(
                    words.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                    depth + 1,
                )?;
            } else if let Some(path) = argument.strip_prefix(b"--cuda-path=") {
                self.cuda_path = Some(OsStr::from_bytes(path).into());
            } else if let Some(dir) = take_value("-I", argument, &mut arguments) {
                self.include_dirs.push(dir.into());
            } else if let Some(dir) = take_value("-J", argument, &mut arguments)
                .or_else(|| take_value("-module-dir", argument, &mut arguments))
            {
                self.module_dir = Some(dir.into());
            } else if let Some(name) = take_value("-l", argument, &mut arguments) {
                self.libraries.push(name.to_string_lossy().into_owned());
                self.has_input = true;
            } else if TOOL_OPTIONS
                .iter()
                .any(|option| option.as_bytes() == argument)
            {
                arguments.next();
            } else {
                self.parse_option(&String::from_utf8_lossy(argument))?;
            }
        }
        Ok(())
    }

    fn parse_option(&mut self, argument: &str) -> Result<()> {
        match argument.split_once('=').unwrap_or((argument, "")) {
            ("-E" | "-M" | "-MM" | "-fsyntax-only", _) => self.stage = Stage::Parse,
            // How Meson and CMake identify the linker. clang-linker-wrapper would print its own
            // version instead.
            ("-Wl,--version", _) => self.stage = Stage::Query,
            ("-c" | "-S", _) if self.stage > Stage::Compile => self.stage = Stage::Compile,
            ("-r", _) if self.stage == Stage::Link => self.stage = Stage::PartialLink,
            ("--offload-arch" | "--cuda-gpu-arch", list) => {
                self.archs.extend(list.split(',').map(str::to_owned));
            }
            // The older spelling, after -Xopenmp-target.
            ("-march", arch) if arch.starts_with("sm_") => self.archs.push(arch.to_owned()),
            ("-fno-offload-lto", _) => bail!(
                "-fno-offload-lto cannot be used: without link-time optimisation each file \
                 would get its own copy of the device runtime's state"
            ),
            _ if argument.starts_with("-O") => self.opt_level_flag = Some(argument.to_owned()),
            _ if argument == "-" || argument.starts_with("-Wl,") => self.has_input = true,
            _ => self.has_input |= !argument.starts_with('-'),
        }
        Ok(())
    }
}

/// If `argument` is `option`, its value: the rest of `argument`, or else the next of `remaining`.
fn take_value<'a>(
    option: &str,
    argument: &'a [u8],
    remaining: &mut impl Iterator<Item = &'a [u8]>,
) -> Option<&'a OsStr> {
    let value = match argument.strip_prefix(option.as_bytes())? {
        [] => remaining.next()?,
        joined => joined,
    };
    Some(OsStr::from_bytes(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> Result<Invocation> {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn detects_the_last_stage() -> Result<()> {
        for (line, stage) in [
            ("--version", Stage::Query),
            ("-Wl,--version -lm", Stage::Query),
            ("-v -O2", Stage::Query),
            ("-E -c a.c", Stage::Parse),
            ("-dM -E -", Stage::Parse),
            ("-MD -c a.c", Stage::Compile),
            ("-r -c a.c", Stage::Compile),
            ("-r a.o b.o", Stage::PartialLink),
            ("a.o -Xlinker -E -Xlinker -S", Stage::Link),
        ] {
            assert_eq!(parse_line(line)?.stage, stage, "{line}");
        }
        Ok(())
    }

    #[test]
    fn expands_response_files() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let file = dir.path().join("flags");
        fs::write(
            &file,
            "-c\r\n--offload-arch=sm_80,sm_86\r\n\"--cuda-path=/a b\" a.c\r\n",
        )?;
        let invocation = parse_line(&format!("@{}", file.display()))?;
        assert_eq!(invocation.stage, Stage::Compile);
        assert_eq!(invocation.archs, ["sm_80", "sm_86"]);
        assert_eq!(invocation.cuda_path, Some("/a b".into()));

        fs::write(&file, format!("@{}", file.display()))?;
        assert!(parse_line(&format!("@{}", file.display())).is_err());
        Ok(())
    }
}
