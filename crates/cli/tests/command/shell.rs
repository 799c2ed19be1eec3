//! A shell in a temporary directory, with the command under test first on `PATH`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;
use warpomp_testkit::{
    CommandOutput, TempDir, create_command, create_temp_dir, get_repository_root, run_command,
};

pub struct Shell {
    _temp_dir: TempDir,
    /// Holds a copy of tests/sources. Its name has a space, a quote and a non-ASCII letter.
    pub dir: PathBuf,
}

impl Shell {
    pub fn new() -> Self {
        let temp_dir = create_temp_dir().unwrap();
        let dir = temp_dir.path().join("Zoë's work");
        fs::create_dir(&dir).unwrap();
        let shell = Self {
            _temp_dir: temp_dir,
            dir,
        };
        shell.run_successfully(r#"cp "$REPOSITORY"/crates/cli/tests/sources/* ."#);
        shell
    }

    pub fn get_warpomp_path() -> &'static Path {
        Path::new(env!("CARGO_BIN_EXE_warpomp"))
    }

    /// `script` under bash, stopping at the first failure.
    pub fn build_command(&self, script: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [Self::get_warpomp_path().with_file_name("")]
            .into_iter()
            .chain(env::split_paths(&inherited));
        let mut bash = create_command("bash");
        bash.args(["-e", "-o", "pipefail", "-c", script])
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .env("PATH", env::join_paths(path).unwrap())
            .env("REPOSITORY", get_repository_root())
            .env_remove("LIBOMPTARGET_STACK_SIZE");
        bash
    }

    pub fn run(&self, script: &str) -> CommandOutput {
        run_command(&mut self.build_command(script)).unwrap()
    }

    #[track_caller]
    pub fn run_successfully(&self, script: &str) -> CommandOutput {
        let output = self.run(script);
        assert!(output.status.success(), "{output}");
        output
    }

    /// Must succeed, and write nothing to standard error.
    #[track_caller]
    pub fn run_without_stderr(&self, script: &str) -> String {
        let output = self.run_successfully(script);
        assert!(output.stderr.is_empty(), "{output}");
        output.stdout
    }

    /// Must exit with status 1 or 2, with all of `expected_messages` on standard error.
    #[track_caller]
    pub fn assert_fails_with(&self, script: &str, expected_messages: &[&str]) {
        let output = self.run(script);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{output}");
        for expected in expected_messages {
            assert!(
                output.stderr.contains(expected),
                "no {expected:?} in {output}"
            );
        }
    }

    #[track_caller]
    pub fn run_for_json(&self, script: &str) -> Value {
        serde_json::from_str(&self.run_successfully(script).stdout).unwrap()
    }

    /// `source:LINE` for the line of `source` that ends with `comment`.
    #[track_caller]
    pub fn find_comment(&self, source: &str, comment: &str) -> String {
        let text = fs::read_to_string(self.dir.join(source)).unwrap();
        let index = (text.lines()).position(|line| line.ends_with(&format!(" {comment}")));
        format!("{source}:{}", index.unwrap() + 1)
    }

    /// Asserts that `program` is linked with our runtime, runs it, and returns its standard output.
    #[track_caller]
    pub fn run_on_simulator(&self, program: &str) -> String {
        let report = self.run_for_json(&format!("warpomp inspect --json {program}"));
        assert_eq!(
            report["runtime"],
            concat!("warpomp ", env!("CARGO_PKG_VERSION"))
        );
        self.run_successfully(&format!("warpomp run --sim ./{program}"))
            .stdout
    }
}
