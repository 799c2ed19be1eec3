//! A logical line of source, before its spelling is chosen.

use crate::generator::model::{Directive, Statement};

pub(super) enum Line {
    Code(String),
    /// Code that only an OpenMP compiler sees.
    Conditional(String),
    Directive(Directive),
}

/// Makes the code in `lines` conditional.
pub(super) fn make_conditional(lines: &mut [Line]) {
    for line in lines {
        if let Line::Code(text) = line {
            *line = Line::Conditional(std::mem::take(text));
        }
    }
}

/// What the printers of all languages share.
pub(super) trait PrintLines {
    fn print_code(&mut self, text: impl Into<String>);

    fn print_statement(&mut self, statement: &Statement);

    fn print_block(&mut self, block: &[Statement]) {
        for statement in block {
            self.print_statement(statement);
        }
    }

    fn print_enclosed(&mut self, opening: impl Into<String>, body: &[Statement], closing: &str) {
        self.print_code(opening);
        self.print_block(body);
        self.print_code(closing);
    }
}
