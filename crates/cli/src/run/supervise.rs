//! Waits for the program, for runs that print a report afterwards, and forwards signals to it.

use std::mem;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::ptr;

use anyhow::{Context, Result};
use warpomp_process::describe_spawn_failure;

/// These stop a whole job, so they must stop this process too.
const JOB_CONTROL_SIGNALS: [libc::c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

pub fn run_supervised(command: &mut Command) -> Result<ExitStatus> {
    // SAFETY: system calls on signal sets that live on this frame. Those in `pre_exec` are safe
    // after a fork.
    unsafe {
        let (mut awaited_signals, mut inherited_mask) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut awaited_signals);
        for signal in JOB_CONTROL_SIGNALS {
            libc::sigdelset(&mut awaited_signals, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &awaited_signals, &mut inherited_mask);
        // If SIGCHLD were ignored, the child's exit status would be discarded.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL cannot be forwarded.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::sigprocmask(libc::SIG_SETMASK, &inherited_mask, ptr::null_mut());
            Ok(())
        });

        let mut child = command
            .spawn()
            .with_context(|| describe_spawn_failure(command))?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let mut signal_info: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited_signals, &mut signal_info);
            // A signal from the terminal has reached the child already, through the process group.
            if signal > 0 && signal_info.si_code <= libc::SI_USER {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        };
        Ok(status)
    }
}
