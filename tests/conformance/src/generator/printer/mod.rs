//! Turns the program model into source files.

mod c;
mod fortran;
mod fortran_expression;
mod line;
mod spelling;

use fastrand::Rng;
use warpomp_testkit::Language;

use super::model::Module;

pub(super) use spelling::SourceFile;

/// The main file of `module` in `language`, then the files that it includes.
pub(super) fn print_module(module: &Module, language: Language, rng: &mut Rng) -> Vec<SourceFile> {
    let lines = match language {
        Language::Fortran => fortran::print_module(module, rng),
        _ => c::print_module(module, language == Language::Cxx, rng),
    };
    spelling::spell_lines(&lines, language, rng)
}
