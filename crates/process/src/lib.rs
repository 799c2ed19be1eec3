//! Runs other programs and captures their output. Every error names the program.

mod arguments;
mod temp_dir;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Output};

use anyhow::{Context, Error, Result, ensure};

pub use arguments::{build_command, join_argument, quote_for_shell};
pub use temp_dir::TempDir;

/// Replaces this process with `command`, so that signals, streams and the exit status are its own.
/// Returns only on failure.
pub fn exec_command(command: &mut Command) -> Error {
    Error::new(command.exec()).context(describe_spawn_failure(command))
}

/// Runs `command` with this process's streams. Only a failure to start it is an error.
pub fn run_unchecked(command: &mut Command) -> Result<ExitStatus> {
    command
        .status()
        .with_context(|| describe_spawn_failure(command))
}

/// Runs `command` with this process's streams, and fails unless it exits with status 0.
pub fn run_checked(command: &mut Command) -> Result<()> {
    let status = run_unchecked(command)?;
    ensure!(status.success(), "{}", describe_exit(command, status));
    Ok(())
}

/// Runs `command` and captures both output streams. Only a failure to start it is an error.
pub fn capture_output(command: &mut Command) -> Result<Output> {
    command
        .output()
        .with_context(|| describe_spawn_failure(command))
}

/// Runs `command` and returns its standard output. If it fails, the error holds its standard error.
pub fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = capture_output(command)?;
    ensure!(
        output.status.success(),
        "{}:\n{}",
        describe_exit(command, output.status),
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    let program = command.get_program().display();
    String::from_utf8(output.stdout)
        .with_context(|| format!("the output of {program} is not UTF-8"))
}

/// The context for an error from starting `command`.
pub fn describe_spawn_failure(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

fn describe_exit(command: &Command, status: ExitStatus) -> String {
    format!("{} failed ({status})", command.get_program().display())
}

/// Returns the `child`'s exit code, or raises the signal that terminated it.
pub fn propagate_exit_status(child: ExitStatus) -> ExitCode {
    if let Some(signal) = child.signal() {
        let no_core = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: plain system calls with valid arguments. Our core dump must not replace the
        // child's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
            // It stays pending while it is blocked, as it is after a supervised run.
            let mut signal_set = std::mem::zeroed();
            libc::sigaddset(&mut signal_set, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &signal_set, std::ptr::null_mut());
        }
    }
    child
        .code()
        .map_or(ExitCode::FAILURE, |code| (code as u8).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_shell_command(script: &str) -> Command {
        build_command(&["sh", "-c", script])
    }

    #[test]
    fn captures_stdout_without_stderr() -> Result<()> {
        let stdout = capture_stdout(&mut build_shell_command("echo out; echo warning >&2"))?;
        assert_eq!(stdout, "out\n");
        Ok(())
    }

    #[test]
    fn errors_name_the_program_its_status_and_its_stderr() {
        let get_error = |mut command| capture_stdout(&mut command).unwrap_err().to_string();
        assert_eq!(
            get_error(build_shell_command("echo reason >&2; exit 3")),
            "sh failed (exit status: 3):\nreason"
        );
        assert_eq!(
            get_error(build_shell_command(r"printf '\377'")),
            "the output of sh is not UTF-8"
        );
        assert_eq!(get_error(Command::new("./missing")), "cannot run ./missing");
    }

    #[test]
    fn only_the_checked_run_fails_on_a_nonzero_status() -> Result<()> {
        let mut command = build_shell_command("exit 3");
        assert_eq!(run_unchecked(&mut command)?.code(), Some(3));
        assert!(run_checked(&mut command).is_err());
        Ok(())
    }
}
