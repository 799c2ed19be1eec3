//! What the driver writes: kernels' output, reports and progress.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicBool, Ordering};

use warpomp_sim::Progress;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Whether the cursor stands at the end of a progress line.
static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);
const ERASE_LINE: &str = "\r\x1b[K";

/// Writes a kernel's output through C's `stdout`, which keeps it in order with the host's.
pub fn print(text: &[u8]) {
    clear_progress();
    // SAFETY: `text` is valid for its length, and C's streams lock themselves.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

/// Writes out what [`print()`] and the host have buffered.
pub fn flush() {
    // SAFETY: C's streams lock themselves.
    unsafe { libc::fflush(stdout) };
}

/// Writes a message to standard error, in one piece.
pub fn report(message: impl Display) {
    clear_progress();
    flush();
    let message = message.to_string();
    write_error(&format!("warpomp: {}\n", message.trim_end()));
}

/// Reports and ends the process.
pub fn exit_with_error(status: i32, message: impl Display) -> ! {
    report(message);
    // SAFETY: always sound. Exit handlers are skipped because they would call back into the
    // driver and wait for the launch that failed.
    unsafe { libc::_exit(status) }
}

/// Shows how far a long launch has come, on a terminal only.
pub fn show_progress(kernel: &str, progress: Progress) {
    /// Enough of a name to tell kernels apart, and short enough that the line does not wrap.
    const NAME_TAIL: usize = 24;
    if stderr().is_terminal() {
        let Progress {
            blocks_done,
            blocks,
            warp_instructions,
        } = progress;
        let cut = kernel.ceil_char_boundary(kernel.len().saturating_sub(NAME_TAIL));
        let name = format!("{}{}", if cut == 0 { "" } else { "..." }, &kernel[cut..]);
        let millions = warp_instructions / 1_000_000;
        PROGRESS_SHOWN.store(true, Ordering::Relaxed);
        write_error(&format!(
            "{ERASE_LINE}{name}: {blocks_done}/{blocks} teams, {millions}M instructions"
        ));
    }
}

/// Removes the progress line, if there is one.
pub fn clear_progress() {
    if PROGRESS_SHOWN.swap(false, Ordering::Relaxed) {
        write_error(ERASE_LINE);
    }
}

fn write_error(text: &str) {
    // With standard error closed the failure cannot be reported.
    _ = stderr().write_all(text.as_bytes());
}
