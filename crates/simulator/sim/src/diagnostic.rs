//! Diagnostics, as data and as a report.

use std::fmt::{self, Write};

/// An error in the program that was launched, or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The kind of error.
    pub kind: DiagnosticKind,
    /// The kernel's name.
    pub kernel: String,
    /// One sentence with the details.
    pub message: String,
    /// The threads involved, starting with those that triggered the diagnostic.
    pub thread_sets: Vec<ThreadSet>,
}

/// The kinds of diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    /// Every live thread of a block waits at a barrier or warp operation.
    Deadlock,
    /// Threads run, but nothing that they wait for can change.
    Livelock,
    /// Live threads reached an aligned barrier at different instructions.
    DivergentBarrier,
    /// Lanes disagree on the mask of a shuffle, vote or warp barrier.
    MaskMismatch,
    /// An access outside any allocation or variable, or a write to constant memory.
    OutOfBounds,
    /// An address that is no multiple of the access's size.
    Misaligned,
    /// An access to freed memory.
    UseAfterFree,
    /// `free` of something that `malloc` did not return, or a second `free`.
    InvalidFree,
    /// An access to another thread's local memory.
    ForeignLocal,
    /// An atomic operation, or a load or store with a memory order, on local memory.
    LocalAtomic,
    /// A thread needs more stack than the launch allows.
    StackOverflow,
    /// An operand that PTX leaves undefined: a bad callee, branch index or barrier count.
    IllegalInstruction,
    /// `trap`.
    Trap,
    /// `__assertfail`.
    Assertion,
    /// Two conflicting accesses, neither of which happens before the other.
    DataRace,
    /// An undefined value reached a branch, an address or a result.
    UndefinedValue,
    /// The same, for a value from a declared object that nothing has written.
    UninitializedRead,
    /// A warning: a kernel used bytes whose original on the host has changed.
    StaleRead,
    /// A warning: an object was discarded before anything read what a kernel last wrote to it.
    LostResult,
}

/// Threads of one block that have the same action and call stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadSet {
    /// The block's linear index.
    pub block: u64,
    /// Linear thread indices, ascending. Empty if they are not known.
    pub threads: Vec<u32>,
    /// What they did, such as "writes 4 bytes".
    pub action: String,
    /// Their call stack, innermost call first.
    pub stack: Vec<Location>,
}

/// An instruction of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Which of the module's PTX texts holds it.
    pub unit: usize,
    /// Its line in that text, from 1.
    pub line: u32,
    /// The function that holds it.
    pub function: String,
    /// `file:line`, if the text has `.loc` directives.
    pub source: Option<String>,
}

impl fmt::Display for DiagnosticKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::DivergentBarrier => "divergent barrier",
            Self::MaskMismatch => "mask mismatch",
            Self::OutOfBounds => "out-of-bounds access",
            Self::Misaligned => "misaligned access",
            Self::UseAfterFree => "use after free",
            Self::InvalidFree => "invalid free",
            Self::LocalAtomic => "atomic access to local memory",
            Self::ForeignLocal => "access to another thread's local memory",
            Self::StackOverflow => "stack overflow",
            Self::IllegalInstruction => "illegal instruction",
            Self::Trap => "trap",
            Self::Assertion => "failed assertion",
            Self::DataRace => "data race",
            Self::UndefinedValue => "use of an undefined value",
            Self::UninitializedRead => "read of uninitialized device memory",
            Self::StaleRead => "read of stale data",
            Self::LostResult => "lost result",
        })
    }
}

const MAX_REPORTED_THREAD_SETS: usize = 8;
const MAX_REPORTED_FRAMES: usize = 8;
const MAX_REPORTED_RANGES: usize = 6;

impl Diagnostic {
    /// Formats the report. `source` returns a location's `file:line`, where the caller knows it.
    pub fn format_report(&self, source: &dyn Fn(&Location) -> Option<String>) -> String {
        let mut text = format!(
            "{} in kernel {}\n  {}\n",
            self.kind, self.kernel, self.message
        );
        for thread_set in self.thread_sets.iter().take(MAX_REPORTED_THREAD_SETS) {
            let threads = format_thread_list(&thread_set.threads);
            _ = writeln!(
                text,
                "  team {}{threads}: {}",
                thread_set.block, thread_set.action
            );
            let frames = self.format_frames(&thread_set.stack, source);
            for frame in frames.iter().take(MAX_REPORTED_FRAMES) {
                _ = writeln!(text, "    at {frame}");
            }
            if frames.len() > MAX_REPORTED_FRAMES {
                _ = writeln!(
                    text,
                    "    and {} more calls",
                    frames.len() - MAX_REPORTED_FRAMES
                );
            }
        }
        if self.thread_sets.len() > MAX_REPORTED_THREAD_SETS {
            _ = writeln!(
                text,
                "  and {} more groups of threads",
                self.thread_sets.len() - MAX_REPORTED_THREAD_SETS
            );
        }
        text
    }

    /// Formats a call stack, omitting callers that have no source when others have, repeats, and
    /// the names of the kernel and of the functions named after it.
    fn format_frames(
        &self,
        stack: &[Location],
        source: &dyn Fn(&Location) -> Option<String>,
    ) -> Vec<String> {
        let sources: Vec<_> = stack
            .iter()
            .map(|frame| source(frame).or_else(|| frame.source.clone()))
            .collect();
        let has_source = sources.iter().any(Option::is_some);
        let mut frames = Vec::new();
        for (frame, location) in stack.iter().zip(sources) {
            let is_kernel_function = location.is_some() && frame.function.starts_with(&self.kernel);
            let location = match location {
                Some(location) => location,
                None if has_source && !frames.is_empty() => continue,
                None => format!("PTX line {}", frame.line),
            };
            frames.push(if is_kernel_function {
                location
            } else {
                format!("{location} in {}", frame.function)
            });
        }
        frames.dedup();
        frames
    }
}

fn format_thread_list(threads: &[u32]) -> String {
    let mut ranges: Vec<String> = threads
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    if ranges.len() > MAX_REPORTED_RANGES {
        ranges.truncate(MAX_REPORTED_RANGES);
        ranges.push(format!("... ({} in all)", threads.len()));
    }
    match threads {
        [] => String::new(),
        [only] => format!(", thread {only}"),
        _ => format!(", threads {}", ranges.join(", ")),
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format_report(&|_| None))
    }
}

impl std::error::Error for Diagnostic {}
