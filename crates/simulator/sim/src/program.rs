//! The functions and code of a linked module.

use crate::code::{Instr, Reg};
use crate::lanes::Lanes;
use crate::use_analysis::{UseInfo, analyze_uses};
use std::sync::OnceLock;

/// A kernel or function. Its frame holds the links, the sink, its results, its parameters, and
/// then its other registers.
#[derive(Default)]
pub(crate) struct Function {
    pub name: String,
    pub unit: usize,
    pub entry: u32,
    pub slots: u32,
    pub result_slots: u32,
    pub param_slots: u32,
    /// The size and alignment of its `.local` variables.
    pub local_bytes: u32,
    pub local_align: u32,
    /// The bytes that a call counts against the stack limit.
    pub frame_bytes: u32,
    /// The functions that it calls or names.
    pub callees: Vec<u32>,
    /// The shared variables that it names.
    pub shared: Vec<u32>,
    pub calls_indirectly: bool,
    pub address_taken: bool,
    pub kernel: Option<Signature>,
    /// The use analysis of each instruction. It is computed on demand, for the checks.
    pub use_infos: OnceLock<Vec<UseInfo>>,
}

impl Function {
    pub fn params(&self) -> impl Iterator<Item = Reg> + Clone + use<> {
        let first = Reg::FIRST_FREE + self.result_slots;
        (first..first + self.param_slots).map(Reg::slot)
    }
}

/// A kernel parameter's byte range in [`Launch::params`](crate::Launch::params).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Where it starts.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

/// How a kernel is launched.
#[derive(Default)]
pub(crate) struct Signature {
    pub params: Vec<Param>,
    pub max_threads: Option<u32>,
}

/// The code of a linked module.
#[derive(Default)]
pub(crate) struct Program {
    pub code: Vec<Instr>,
    pub constants: Vec<Lanes>,
    /// In the order of their entries.
    pub functions: Vec<Function>,
    /// The name of each shared variable in reports, and its size. Number 0 is the dynamic array.
    pub shared: Vec<(String, u32)>,
    /// The `.file` table of each unit.
    pub files: Vec<Vec<(u32, String)>>,
}

impl Program {
    pub fn get_function_at(&self, pc: u32) -> &Function {
        &self.functions[self
            .functions
            .partition_point(|function| function.entry <= pc)
            - 1]
    }

    /// The function at `pc`, and the use analysis of that instruction.
    #[inline]
    pub fn get_use_info(&self, pc: u32) -> (&Function, &UseInfo) {
        let function = self.get_function_at(pc);
        let use_infos = function.use_infos.get_or_init(|| {
            let mut entries = self.functions.iter().map(|other| other.entry);
            let end = entries.find(|&entry| entry > pc);
            let end = end.map_or(self.code.len(), |end| end as usize);
            analyze_uses(
                &self.code[function.entry as usize..end],
                function.entry,
                function.result_slots,
                &self.constants,
            )
        });
        (function, &use_infos[(pc - function.entry) as usize])
    }

    /// The location of `pc`, unless it is inside a function that the driver supplies.
    pub fn get_location(&self, pc: u32) -> Option<crate::Location> {
        let (instr, function) = (&self.code[pc as usize], self.get_function_at(pc));
        let (file, line) = instr.source;
        let path = self.files[function.unit]
            .iter()
            .find(|entry| entry.0 == file && line != 0);
        (instr.line != 0).then(|| crate::Location {
            unit: function.unit,
            line: instr.line,
            function: function.name.clone(),
            source: path.map(|(_, path)| format!("{path}:{line}")),
        })
    }
}
