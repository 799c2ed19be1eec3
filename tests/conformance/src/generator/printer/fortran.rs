//! Prints the program model as Fortran.

use std::mem;

use fastrand::Rng;

use super::fortran_expression::{
    format_bounds, get_lower_bound, translate_clause, translate_expression,
};
use super::line::{Line, PrintLines, make_conditional};
use crate::generator::model::{
    Directive, Function, Linkage, LoopLevel, MATRIX_WIDTH, Module, Statement, Type, Variable, omp,
};

/// The first words of the directives that give their body's variables a copy in each task.
const PRIVATIZING_DIRECTIVES: [&str; 6] = [
    "target",
    "distribute",
    "parallel",
    "for",
    "task",
    "taskloop",
];

struct Printer<'a> {
    lines: Vec<Line>,
    rng: &'a mut Rng,
    /// The variables of the innermost privatizing construct, or else of the procedure.
    locals: Vec<Variable>,
    /// Variables that the procedure declares for its constructs: loop counters, and `private` items.
    hoisted: Vec<Variable>,
}

pub(super) fn print_module(module: &Module, rng: &mut Rng) -> Vec<Line> {
    let mut printer = Printer {
        lines: Vec::new(),
        rng,
        locals: Vec::new(),
        hoisted: Vec::new(),
    };
    printer.print_lines(&[
        "include 'generated.inc'",
        "module kernels",
        "use support",
        "implicit none",
    ]);
    // Unlike the rest of the support code, this needs continuation lines, which depend on the form.
    printer.print_directive(&omp!(
        "declare reduction",
        "(widen : range_type : omp_out = merge_ranges(omp_out, omp_in))",
        "initializer(omp_priv = range_type(huge(0_8), 0))",
    ));
    for (variable, linkage) in &module.globals {
        let name = &variable.name;
        printer.lines.push(create_declaration(variable));
        match linkage {
            Linkage::Host => {}
            Linkage::Common => printer.print_lines(&[
                &format!("integer(8) :: before_{name}"),
                &format!("common /common_{name}/ before_{name}, {name}"),
            ]),
            Linkage::DeclareTarget => printer.print_directive(&omp!("declare target", "({name})")),
            Linkage::DeclareTargetLink => {
                printer.print_directive(&omp!("declare target", "link({name})"))
            }
        }
    }
    printer.print_code("contains");
    for function in &module.functions {
        printer.print_function(function);
    }
    printer.print_lines(&["end module", "program main", "use kernels"]);
    for kernel in &module.kernels {
        printer.print_code(format!("call run_kernel({kernel})"));
    }
    printer.print_code("end program");
    printer.lines
}

fn format_type(data_type: Type) -> String {
    match data_type {
        Type::Struct(tag) | Type::Container(tag, _) => format!("type({tag}_type)"),
        Type::Native(native) => native.into(),
        Type::HeapArray(_) => "integer(8), allocatable".into(),
        Type::PointerArray(_) => "integer(8), pointer".into(),
        _ => "integer(8)".into(),
    }
}

fn create_declaration(
    Variable {
        name, data_type, ..
    }: &Variable,
) -> Line {
    let lower_bound = get_lower_bound(name);
    let shape = match *data_type {
        Type::Array(length) => format!("({})", format_bounds(lower_bound, length)),
        Type::Matrix(length) => format!("({MATRIX_WIDTH}, {})", format_bounds(lower_bound, length)),
        Type::HeapArray(_) | Type::PointerArray(_) => "(:)".into(),
        Type::ArrayParameter(_) => format!("({lower_bound}:)"),
        _ => String::new(),
    };
    Line::Code(format!("{} :: {name}{shape}", format_type(*data_type)))
}

fn translate_directive(Directive { name, clauses }: &Directive) -> Directive {
    let words = name
        .split(' ')
        .map(|word| if word == "for" { "do" } else { word });
    Directive {
        name: Vec::from_iter(words).join(" "),
        clauses: clauses
            .iter()
            .map(|clause| translate_clause(clause))
            .collect(),
    }
}

impl Printer<'_> {
    fn print_lines(&mut self, lines: &[&str]) {
        self.lines
            .extend(lines.iter().map(|text| Line::Code((*text).into())));
    }

    fn print_directive(&mut self, directive: &Directive) {
        self.lines
            .push(Line::Directive(translate_directive(directive)));
    }

    fn print_function(&mut self, function: &Function) {
        let Function {
            name,
            parameters,
            result,
            ..
        } = function;
        let names: String = parameters
            .iter()
            .map(|parameter| parameter.name.clone() + ", ")
            .collect();
        if let Some((data_type, _)) = result {
            self.print_code(format!(
                "recursive function {name}({names}out, zero) result(returned)"
            ));
            // A procedure that a target region calls is also implicitly `declare target`.
            if self.rng.bool() {
                self.print_directive(&omp!("declare target"));
            }
            self.lines
                .push(create_declaration(&Variable::new("returned", *data_type)));
        } else {
            self.print_code(format!("subroutine {name}({names}out, zero)"));
        }
        self.print_lines(&["type(result_type) :: out", "integer :: zero"]);
        for parameter in parameters {
            self.lines.push(create_declaration(parameter));
            if !matches!(parameter.data_type, Type::ArrayParameter(_)) {
                self.print_code(format!("value :: {}", parameter.name));
            }
        }
        let start = self.lines.len();
        self.print_block(&function.body);
        let variables = [mem::take(&mut self.locals), mem::take(&mut self.hoisted)].concat();
        self.lines
            .splice(start..start, variables.iter().map(create_declaration));
        match result {
            Some((_, value)) => self.print_lines(&[&format!("returned = {value}"), "end function"]),
            None => self.print_code("end subroutine"),
        }
    }

    fn print_definition(&mut self, variable: &Variable) {
        self.locals.push(variable.clone());
        let name = &variable.name;
        match variable.data_type {
            Type::HeapArray(length) | Type::PointerArray(length) => {
                let bounds = format_bounds(get_lower_bound(name), length);
                self.print_code(format!("allocate({name}({bounds}))"));
            }
            Type::Container(_, length) => {
                let bounds = format_bounds(get_lower_bound("data"), length);
                self.print_code(format!("allocate({name}%data({bounds}))"));
            }
            _ => {}
        }
        if let Some(value) = &variable.initializer {
            self.print_code(format!("{name} = {}", translate_expression(value)));
        }
    }

    fn print_loop(&mut self, levels: &[LoopLevel], print_body: impl FnOnce(&mut Self)) {
        for LoopLevel {
            counter,
            counter_type,
            first,
            limit,
            step,
        } in levels
        {
            self.hoisted
                .push(Variable::new(counter, Type::Native(counter_type)));
            self.print_code(match step {
                1 => format!("do {counter} = {first}, {limit} - 1"),
                _ => format!("do {counter} = {first}, {limit} + 1, {step}"),
            });
        }
        print_body(self);
        self.print_lines(&vec!["end do"; levels.len()]);
    }

    /// Prints a block construct if `levels` is empty, else a loop construct.
    fn print_construct(&mut self, directive: &Directive, levels: &[LoopLevel], body: &[Statement]) {
        let name = directive.name.as_str();
        let is_on_end = |clause: &String| {
            clause.starts_with("copyprivate") || (name == "for" && clause == "nowait")
        };
        let (end_clauses, mut clauses): (Vec<_>, Vec<_>) =
            directive.clauses.iter().cloned().partition(is_on_end);
        let first_word = name.split(' ').next().unwrap_or(name);
        let is_privatizing = PRIVATIZING_DIRECTIVES.contains(&first_word) && name != "target data";
        let start = self.lines.len();
        self.print_loop(levels, |printer| match is_privatizing {
            true => clauses.extend(printer.print_private_block(body)),
            false => printer.print_block(body),
        });
        let begin = translate_directive(&Directive::new(name, &clauses));
        self.lines.insert(start, Line::Directive(begin));
        let is_end_optional = !levels.is_empty() && end_clauses.is_empty();
        if name != "section" && !(is_end_optional && self.rng.bool()) {
            self.print_directive(&Directive::new(&format!("end {name}"), &end_clauses));
        }
    }

    /// Prints `body` with its variables in a `block` construct, or returns a `private` clause for them.
    fn print_private_block(&mut self, body: &[Statement]) -> Option<String> {
        let (start, outer_locals) = (self.lines.len(), mem::take(&mut self.locals));
        self.print_block(body);
        let locals = mem::replace(&mut self.locals, outer_locals);
        if locals.is_empty() {
            return None;
        }
        // flang crashes if a construct in the `block` uses an outer scalar.
        let has_directive = self.lines[start..]
            .iter()
            .any(|line| matches!(line, Line::Directive(_)));
        if !has_directive && self.rng.bool() {
            let declarations = locals.iter().map(create_declaration);
            self.lines.splice(
                start..start,
                [Line::Code("block".into())].into_iter().chain(declarations),
            );
            self.print_code("end block");
            return None;
        }
        let names = Vec::from_iter(locals.iter().map(|local| local.name.as_str())).join(", ");
        self.hoisted.extend(locals);
        Some(format!("private({names})"))
    }
}

impl PrintLines for Printer<'_> {
    fn print_code(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Code(text.into()));
    }

    fn print_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declaration(variable) => self.print_definition(variable),
            Statement::Assignment(text) => self.print_code(translate_expression(text)),
            Statement::Call(text) => {
                self.print_code(format!("call {}", translate_expression(text)))
            }
            Statement::Deallocation(name) => self.print_code(format!("deallocate({name})")),
            Statement::If(condition, body) => {
                let opening = format!("if ({}) then", translate_expression(condition));
                self.print_enclosed(opening, body, "end if");
            }
            Statement::While(condition, body) => {
                let opening = format!("do while ({})", translate_expression(condition));
                self.print_enclosed(opening, body, "end do");
            }
            Statement::Loop(None, levels, body) => {
                self.print_loop(levels, |printer| printer.print_block(body))
            }
            Statement::Loop(Some(directive), levels, body) => {
                self.print_construct(directive, levels, body)
            }
            Statement::Directive(directive) => self.print_directive(directive),
            Statement::Construct(directive, body) => self.print_construct(directive, &[], body),
            Statement::OpenMpOnly(body) => {
                let start = self.lines.len();
                self.print_block(body);
                make_conditional(&mut self.lines[start..]);
            }
            Statement::Native(opening, body, closing) => {
                self.print_enclosed(opening, body, closing)
            }
        }
    }
}
