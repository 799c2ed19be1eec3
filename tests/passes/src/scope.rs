//! The part of a module that belongs to one test.

use warpomp_llvm::{Call, Function, Instruction, Module, Opcode, Value};

/// A function, and all functions that it references directly or transitively.
pub struct Scope<'m> {
    /// The whole module.
    pub module: &'m Module,
    /// The function that the scope starts from.
    pub root: Function<'m>,
    /// Declarations and definitions, with `root` first.
    pub functions: Vec<Function<'m>>,
}

/// Whether `name` is that of a kernel in the C function or Fortran subroutine `parent`.
fn is_kernel_of(name: &str, parent: &str) -> bool {
    let without_line = name.trim_end_matches(|character: char| character.is_ascii_digit());
    // The prefix is followed by a device ID and a file ID.
    let suffix = without_line
        .strip_prefix("__omp_offloading_")
        .and_then(|rest| rest.splitn(3, '_').nth(2));
    suffix
        .and_then(|suffix| suffix.strip_prefix(parent))
        .is_some_and(|rest| ["_l", "__l"].contains(&rest))
}

impl<'m> Scope<'m> {
    /// The scope of the function `root`, or of the kernel in the source function `root`.
    pub fn new(module: &'m Module, root: &str) -> Self {
        let root = (module.definitions())
            .find(|function| function.name() == root || is_kernel_of(&function.name(), root))
            .unwrap_or_else(|| panic!("the module has no function or kernel `{root}`"));
        let (mut functions, mut index) = (vec![root], 0);
        while let Some(&function) = functions.get(index) {
            let operands = function
                .instructions()
                .flat_map(|instruction| instruction.operands());
            for referenced in operands.filter_map(Value::as_function) {
                if !functions.contains(&referenced) {
                    functions.push(referenced);
                }
            }
            index += 1;
        }
        Self {
            module,
            root,
            functions,
        }
    }

    /// The instructions of all its functions.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.functions
            .iter()
            .flat_map(|function| function.instructions())
    }

    /// The calls of functions whose names start with `prefix`.
    pub fn find_calls(&self, prefix: &str) -> Vec<Call<'m>> {
        let calls = self.functions.iter().flat_map(|function| function.calls());
        calls
            .filter(|call| {
                call.callee()
                    .is_some_and(|callee| callee.name().starts_with(prefix))
            })
            .collect()
    }

    /// The first of [`Scope::find_calls`], which must exist.
    #[track_caller]
    pub fn get_call(&self, prefix: &str) -> Call<'m> {
        *self
            .find_calls(prefix)
            .first()
            .unwrap_or_else(|| panic!("no call of `{prefix}`"))
    }
}

/// Counts the calls of functions whose names start with `prefix`.
pub fn count_calls(prefix: &str) -> impl Fn(&Scope) -> usize {
    move |scope| scope.find_calls(prefix).len()
}

/// Counts the instructions that satisfy `predicate`.
pub fn count_instructions(predicate: impl Fn(Instruction) -> bool) -> impl Fn(&Scope) -> usize {
    move |scope| {
        scope
            .instructions()
            .filter(|&instruction| predicate(instruction))
            .count()
    }
}

/// Counts the instructions with `opcode`.
pub fn count_opcode(opcode: Opcode) -> impl Fn(&Scope) -> usize {
    count_instructions(move |instruction| instruction.opcode() == opcode)
}

/// Counts the functions that satisfy `predicate`.
pub fn count_functions(predicate: impl Fn(Function) -> bool) -> impl Fn(&Scope) -> usize {
    move |scope| {
        scope
            .functions
            .iter()
            .filter(|&&function| predicate(function))
            .count()
    }
}
