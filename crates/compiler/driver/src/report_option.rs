//! The option `--report`, which no compiler knows.

use std::ffi::OsString;

use crate::arguments::Stage;
use crate::compile::Language;

/// Requests the optimization report.
pub const REPORT_OPTION: &str = "--report";

/// If 1, the device link prints the report. A variable reaches it through the compiler's jobs, and
/// under plain clang.
pub const REPORT_VARIABLE: &str = "WARPOMP_REPORT";

/// Replaces the option in `arguments` by flags that keep what the report refers to, and change no
/// instruction. Returns whether the option was there.
pub fn replace_report_option(
    language: Language,
    stage: Stage,
    arguments: &mut Vec<OsString>,
) -> bool {
    let argument_count = arguments.len();
    arguments.retain(|argument| argument != REPORT_OPTION);
    if arguments.len() == argument_count {
        return false;
    }
    let flags = match language {
        // Requesting remarks, here of no pass, gives the IR source locations.
        Language::Fortran => &["-Rpass=warpomp"][..],
        Language::C | Language::Cxx => &[
            "--start-no-unused-arguments",
            "-Xarch_device",
            "-fno-discard-value-names",
            "--end-no-unused-arguments",
        ],
    };
    if stage > Stage::Parse {
        arguments.splice(..0, flags.iter().map(OsString::from));
    }
    if stage == Stage::Compile {
        eprintln!(
            "warpomp: note: the optimization report is printed by the link, if that has {REPORT_OPTION} or -Minfo too"
        );
    }
    true
}
