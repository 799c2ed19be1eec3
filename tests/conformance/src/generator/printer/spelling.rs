//! The spellings of a program: source form, continuation lines, case, macros, includes, line endings.

use fastrand::Rng;
use warpomp_testkit::Language;

use super::line::Line;
use crate::generator::model::Directive;

/// The characters of a statement on one line, which leaves fixed form's column 72 unreached.
const MAX_LINE_LENGTH: usize = 62;

pub(in crate::generator) struct SourceFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    C,
    Free,
    Fixed,
}

struct Speller<'a> {
    rng: &'a mut Rng,
    form: Form,
    is_upper_case: bool,
    uses_preprocessor: bool,
    /// The definitions that start the main file.
    macros: Vec<String>,
    includes: Vec<SourceFile>,
}

/// The main file, then the files that it includes.
pub(super) fn spell_lines(lines: &[Line], language: Language, rng: &mut Rng) -> Vec<SourceFile> {
    let (uses_preprocessor, uses_crlf) = (rng.bool(), rng.u32(..5) == 0);
    let (form, extension) = match (language, rng.u32(..3) == 0, uses_preprocessor) {
        (Language::C, ..) => (Form::C, "c"),
        (Language::Cxx, ..) => (Form::C, "cpp"),
        (_, true, true) => (Form::Fixed, "F"),
        (_, true, false) => (Form::Fixed, "f"),
        (_, false, true) => (Form::Free, "F90"),
        (_, false, false) => (Form::Free, "f90"),
    };
    let mut speller = Speller {
        is_upper_case: form != Form::C && rng.u32(..3) == 0,
        rng,
        form,
        uses_preprocessor,
        macros: Vec::new(),
        includes: Vec::new(),
    };
    let text: String = lines.iter().map(|line| speller.spell_line(line)).collect();
    let mut files = vec![SourceFile {
        name: format!("main.{extension}"),
        text: speller.macros.concat() + &text,
    }];
    files.extend(speller.includes);
    if uses_crlf {
        for file in &mut files {
            file.text = file.text.replace('\n', "\r\n");
        }
    }
    files
}

impl Speller<'_> {
    fn choose(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// A file name keeps its case.
    fn apply_case(&self, text: &str) -> String {
        match self.is_upper_case && !text.contains('\'') {
            true => text.to_uppercase(),
            false => text.into(),
        }
    }

    fn spell_line(&mut self, line: &Line) -> String {
        match (line, self.form) {
            (Line::Directive(directive), _) => self.spell_directive(directive),
            (Line::Code(text), _) if text.is_empty() => String::new(),
            (Line::Code(text), Form::C) => format!("{text}\n"),
            (Line::Code(text), Form::Free) => self.wrap_line(text, "", " &\n  ", 0),
            (Line::Code(text), Form::Fixed) => self.wrap_line(text, "      ", "\n     & ", 0),
            (Line::Conditional(text), Form::C) => format!("#ifdef _OPENMP\n{text}\n#endif\n"),
            (Line::Conditional(text), Form::Free) => self.wrap_line(text, "!$ ", " &\n!$ & ", 0),
            (Line::Conditional(text), Form::Fixed) => {
                self.wrap_line(text, "C$    ", "\nC$   & ", 0)
            }
        }
    }

    /// Breaks `text` where a line is full, and at each other space with probability `break_percent`.
    fn wrap_line(
        &mut self,
        text: &str,
        prefix: &str,
        continuation: &str,
        break_percent: u32,
    ) -> String {
        let (mut wrapped, mut length) = (prefix.to_owned(), 0);
        for word in self.apply_case(text).split(' ') {
            if length > 0 {
                let is_break =
                    length + word.len() > MAX_LINE_LENGTH || self.rng.u32(..100) < break_percent;
                wrapped += if is_break { continuation } else { " " };
                length *= usize::from(!is_break);
            }
            wrapped += word;
            length += word.len() + 1;
        }
        wrapped + "\n"
    }

    fn spell_directive(&mut self, directive: &Directive) -> String {
        let mut text = directive.name.clone();
        for clause in &directive.clauses {
            text += " ";
            if self.uses_preprocessor && self.rng.u32(..4) == 0 {
                let name = format!("CLAUSE_{}", self.macros.len());
                self.macros
                    .push(format!("#define {name} {}\n", self.apply_case(clause)));
                text += &name;
            } else {
                text += clause;
            }
        }
        let (prefix, continuation) = match self.form {
            Form::C if self.uses_preprocessor && self.rng.u32(..4) == 0 => {
                return format!("PRAGMA(omp {text})\n");
            }
            Form::C => (
                self.choose(&["#pragma omp ", "  #  pragma  omp "]),
                self.choose(&[" \\\n  ", " /* nowait */ \\\n"]),
            ),
            Form::Free => (
                self.choose(&["!$omp ", "  !$OMP "]),
                self.choose(&[
                    " &\n!$omp ",
                    " &\n  !$OMP& ",
                    " & ! nowait\n!$omp & ",
                    " &\n! comment\n!$omp ",
                ]),
            ),
            Form::Fixed => (
                self.choose(&["!$omp ", "C$OMP ", "c$omp ", "*$OMP "]),
                self.choose(&["\nC$OMP+ ", "\n!$omp& ", "\nC comment\nc$omp1 "]),
            ),
        };
        let text = self.wrap_line(&text, prefix, continuation, 10);
        if !self.uses_preprocessor || self.rng.u32(..12) > 0 {
            return text;
        }
        let name = format!("directive_{}.h", self.includes.len());
        // Macros are not expanded in a file that Fortran's own `include` names.
        let line = match self.form != Form::C && !text.contains("CLAUSE_") {
            true => format!("      include '{name}'\n"),
            false => format!("#include \"{name}\"\n"),
        };
        self.includes.push(SourceFile { name, text });
        line
    }
}
