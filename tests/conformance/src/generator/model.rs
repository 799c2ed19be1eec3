//! The program model, which each language's printer turns into source text.
//!
//! Expressions and clauses are strings in C's notation, restricted to what has a counterpart in
//! Fortran: `+ - * /`, comparisons, members, zero-based subscripts, `[first:length]` sections, and
//! calls. The support files in `tests/programs/support` define the same routines for each language.

/// The size of the second dimension of a [`Type::Matrix`].
pub(super) const MATRIX_WIDTH: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    /// A 64-bit integer. Arrays have elements of this type.
    Word,
    Array(u32),
    Matrix(u32),
    /// A pointer to the heap in C, an allocatable array in Fortran.
    HeapArray(u32),
    /// A pointer to the interior of an allocation in C, a pointer array in Fortran.
    PointerArray(u32),
    /// An array parameter: a pointer in C, a reference in C++, of assumed shape in Fortran.
    ArrayParameter(u32),
    /// A struct of the support files.
    Struct(&'static str),
    /// A struct of the support files whose member `data` is a heap array of this length.
    Container(&'static str, u32),
    /// A type that the generator has spelt for the program's language.
    Native(&'static str),
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub data_type: Type,
    /// For an array, only `0`.
    pub initializer: Option<String>,
}

impl Variable {
    pub fn new(name: &str, data_type: Type) -> Self {
        Self {
            name: name.into(),
            data_type,
            initializer: None,
        }
    }
}

/// How a global variable is declared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Linkage {
    Host,
    /// A member of a common block in Fortran.
    Common,
    DeclareTarget,
    DeclareTargetLink,
}

/// An OpenMP directive, with C's name for it.
#[derive(Clone)]
pub(super) struct Directive {
    pub name: String,
    pub clauses: Vec<String>,
}

impl Directive {
    /// Empty strings in `clauses` are dropped.
    pub fn new(name: &str, clauses: &[impl AsRef<str>]) -> Self {
        let clauses = clauses.iter().map(|clause| clause.as_ref().to_owned());
        Self {
            name: name.into(),
            clauses: clauses.filter(|clause| !clause.is_empty()).collect(),
        }
    }
}

/// One level of a loop nest. `counter` goes from `first` to `limit`, which it does not reach.
pub(super) struct LoopLevel {
    pub counter: String,
    pub counter_type: &'static str,
    pub first: String,
    pub limit: String,
    pub step: i32,
}

pub(super) type Block = Vec<Statement>;

pub(super) enum Statement {
    Declaration(Variable),
    Assignment(String),
    Call(String),
    /// Frees a [`Type::HeapArray`].
    Deallocation(String),
    If(String, Block),
    While(String, Block),
    Loop(Option<Directive>, Vec<LoopLevel>, Block),
    /// A stand-alone directive, or an `atomic` that applies to the next statement.
    Directive(Directive),
    Construct(Directive, Block),
    /// Statements that the serial build omits.
    OpenMpOnly(Block),
    /// A block between two lines in the program's own language.
    Native(String, Block, String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FunctionKind {
    Plain,
    NoInline,
    /// A C++ template over the word type.
    Template,
    /// A C++ member function, whose outermost variables are data members.
    Member,
}

/// A function. After `parameters` it takes `out`, the kernel's result, and `zero`, an opaque 0.
pub(super) struct Function {
    pub name: String,
    pub kind: FunctionKind,
    /// Scalars and structs are passed by value.
    pub parameters: Vec<Variable>,
    pub body: Block,
    /// The type and expression of its result. Only device functions have one.
    pub result: Option<(Type, String)>,
}

#[derive(Default)]
pub(super) struct Module {
    pub globals: Vec<(Variable, Linkage)>,
    /// Callees first.
    pub functions: Vec<Function>,
    /// The functions that the main program calls, printing `out` after each.
    pub kernels: Vec<String>,
}

/// Concatenates blocks.
macro_rules! block {
    ($($part:expr),* $(,)?) => { [$($part),*].into_iter().flatten().collect::<Vec<_>>() };
}

/// A block of one assignment, from a format string.
macro_rules! assign {
    ($($text:tt)*) => { vec![$crate::generator::model::Statement::Assignment(format!($($text)*))] };
}

/// A block of one call, from a format string.
macro_rules! call {
    ($($text:tt)*) => { vec![$crate::generator::model::Statement::Call(format!($($text)*))] };
}

/// A block of one declaration, with a format string for its initializer. The default type is a word.
macro_rules! define {
    ($name:expr, $text:literal) => {
        define!($name, $crate::generator::model::Type::Word, $text)
    };
    ($name:expr, $data_type:expr, $text:literal) => {
        vec![$crate::generator::model::Statement::Declaration(
            $crate::generator::model::Variable {
                name: $name.to_string(),
                data_type: $data_type,
                initializer: Some(format!($text)),
            },
        )]
    };
}

/// A directive, with a format string for each clause.
macro_rules! omp {
    ($name:expr $(, $clause:literal)* $(,)?) => {
        $crate::generator::model::Directive::new($name, &[$(format!($clause)),*] as &[String])
    };
}

pub(super) use {assign, block, call, define, omp};

pub(super) fn declare_variable(name: &str, data_type: Type) -> Block {
    vec![Statement::Declaration(Variable::new(name, data_type))]
}

pub(super) fn create_if(condition: String, body: Block) -> Block {
    vec![Statement::If(condition, body)]
}

pub(super) fn create_directive(directive: Directive) -> Block {
    vec![Statement::Directive(directive)]
}

pub(super) fn create_construct(directive: Directive, body: Block) -> Block {
    vec![Statement::Construct(directive, body)]
}

pub(super) fn create_openmp_only(body: Block) -> Block {
    vec![Statement::OpenMpOnly(body)]
}

pub(super) fn create_atomic_add(variable: &str, operand: &str) -> Block {
    block![
        create_directive(omp!("atomic")),
        assign!("{variable} = {variable} + ({operand})")
    ]
}
