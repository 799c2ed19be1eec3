//! Prints the program model as C or C++.

use fastrand::Rng;

use super::line::{Line, PrintLines, make_conditional};
use crate::generator::model::{
    Function, FunctionKind, Linkage, LoopLevel, MATRIX_WIDTH, Module, Statement, Type, Variable,
    omp,
};

const COMMON_PARAMETERS: &str = "struct result *out, int zero";

struct Printer<'a> {
    lines: Vec<Line>,
    rng: &'a mut Rng,
    is_cxx: bool,
    /// The spelling of [`Type::Word`] in the current function.
    word_type: &'static str,
    /// Whether an untied task encloses the current line. clang generates invalid IR for a reference there.
    is_untied: bool,
}

pub(super) fn print_module(module: &Module, is_cxx: bool, rng: &mut Rng) -> Vec<Line> {
    let mut printer = Printer {
        lines: Vec::new(),
        rng,
        is_cxx,
        word_type: "u64",
        is_untied: false,
    };
    printer.print_code("#include \"generated.h\"");
    for (variable, linkage) in &module.globals {
        printer.print_code(printer.format_declaration(variable) + ";");
        let name = &variable.name;
        printer.lines.extend(match linkage {
            Linkage::Host | Linkage::Common => None,
            Linkage::DeclareTarget => Some(Line::Directive(omp!("declare target", "to({name})"))),
            Linkage::DeclareTargetLink => {
                Some(Line::Directive(omp!("declare target", "link({name})")))
            }
        });
    }
    for function in &module.functions {
        printer.print_function(function);
    }
    printer.print_code("int main(int argc, char **argv) {");
    for kernel in &module.kernels {
        printer.print_code(format!("run_kernel({kernel}, argc - 1);"));
    }
    printer.print_code("}");
    printer.lines
}

impl Printer<'_> {
    fn format_declaration(&self, variable: &Variable) -> String {
        let (name, word) = (&variable.name, self.word_type);
        let declaration = match variable.data_type {
            Type::Word => format!("{word} {name}"),
            Type::Array(length) => format!("{word} {name}[{length}]"),
            Type::Matrix(length) => format!("{word} {name}[{length}][{MATRIX_WIDTH}]"),
            Type::HeapArray(length) => format!("{word} *{name} = allocate_words({length})"),
            Type::PointerArray(length) => {
                format!("{word} *{name} = allocate_words({length} + 3) + 3")
            }
            Type::ArrayParameter(length) if self.is_cxx => format!("{word} (&{name})[{length}]"),
            Type::ArrayParameter(_) => format!("{word} *{name}"),
            Type::Struct(tag) => format!("struct {tag} {name}"),
            Type::Container(tag, length) => {
                format!("struct {tag} {name} = {{{length}, allocate_words({length})}}")
            }
            Type::Native(native) => format!("{native} {name}"),
        };
        match (&variable.initializer, variable.data_type) {
            (None, _) => declaration,
            (Some(value), Type::Array(_)) => format!("{declaration} = {{{value}}}"),
            (Some(value), _) => format!("{declaration} = {value}"),
        }
    }

    fn print_function(&mut self, function: &Function) {
        let Function { name, kind, .. } = function;
        if *kind == FunctionKind::Member {
            return self.print_member_function(function);
        }
        let prefix = match kind {
            FunctionKind::NoInline => "__attribute__((noinline)) ",
            FunctionKind::Template => "template <typename Word = u64> ",
            _ => "",
        };
        let result_type = function
            .result
            .as_ref()
            .map_or("void ".into(), |(data_type, _)| {
                self.format_declaration(&Variable::new("", *data_type))
            });
        let parameters = function.parameters.iter();
        let parameters: String = parameters
            .map(|parameter| self.format_declaration(parameter) + ", ")
            .collect();
        self.print_code(format!(
            "{prefix}static {result_type}{name}({parameters}{COMMON_PARAMETERS}) {{"
        ));
        if *kind == FunctionKind::Template {
            self.word_type = "Word";
        }
        self.print_block(&function.body);
        if let Some((_, value)) = &function.result {
            self.print_code(format!("return {value};"));
        }
        self.print_code("}");
        self.word_type = "u64";
    }

    /// Prints a class, and a kernel that calls its member function.
    fn print_member_function(&mut self, Function { name, body, .. }: &Function) {
        self.print_code(format!("struct {name}_class {{ int zero;"));
        let mut statements = Vec::new();
        for statement in body {
            match statement {
                Statement::Declaration(member) => {
                    self.print_code(self.format_declaration(member) + ";")
                }
                _ => statements.push(statement),
            }
        }
        self.print_code("void run(struct result *out) {");
        for statement in statements {
            self.print_statement(statement);
        }
        self.print_code("}};");
        self.print_code(format!(
            "static void {name}({COMMON_PARAMETERS}) {{ {name}_class{{zero}}.run(out); }}"
        ));
    }

    /// In C++, some variables are references.
    fn print_declaration(&mut self, variable: &Variable) {
        let name = &variable.name;
        let is_reference = self.is_cxx && !self.is_untied && self.rng.u32(..6) == 0;
        let text = match (variable.data_type, &variable.initializer) {
            // Bound to a temporary: clang rejects the reduction of a reference to a named local.
            (Type::Word, Some(value)) if is_reference => {
                format!("auto &&{name} = {}(); {name} = {value}", self.word_type)
            }
            (Type::Array(length), _) if is_reference => {
                format!("{} (&&{name})[{length}] = {{}}", self.word_type)
            }
            (Type::Struct(_), Some(value)) if is_reference => format!("auto &&{name} = {value}"),
            _ => self.format_declaration(variable),
        };
        self.print_code(text + ";");
    }
}

fn format_loop_header(level: &LoopLevel) -> String {
    let LoopLevel {
        counter,
        counter_type,
        first,
        limit,
        step,
    } = level;
    let (comparison, increment) = match step {
        1 => ('<', "++".into()),
        _ => ('>', format!(" -= {}", -step)),
    };
    format!(
        "for ({counter_type} {counter} = {first}; {counter} {comparison} {limit}; {counter}{increment}) "
    )
}

impl PrintLines for Printer<'_> {
    fn print_code(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Code(text.into()));
    }

    fn print_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declaration(variable) => self.print_declaration(variable),
            Statement::Assignment(text) | Statement::Call(text) => {
                self.print_code(format!("{text};"))
            }
            Statement::Deallocation(name) => self.print_code(format!("free_words({name});")),
            Statement::If(condition, body) => {
                self.print_enclosed(format!("if ({condition}) {{"), body, "}")
            }
            Statement::While(condition, body) => {
                self.print_enclosed(format!("while ({condition}) {{"), body, "}")
            }
            Statement::Loop(directive, levels, body) => {
                self.lines.extend(directive.clone().map(Line::Directive));
                let headers: String = levels.iter().map(format_loop_header).collect();
                self.print_enclosed(headers + "{", body, "}");
            }
            Statement::Directive(directive) => self.lines.push(Line::Directive(directive.clone())),
            Statement::Construct(directive, body) => {
                self.lines.push(Line::Directive(directive.clone()));
                let was_untied = self.is_untied;
                self.is_untied |= directive.clauses.iter().any(|clause| clause == "untied");
                self.print_enclosed("{", body, "}");
                self.is_untied = was_untied;
            }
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
