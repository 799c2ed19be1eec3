//! From PTX texts to decoded code and initialised variables.

mod access;
mod control;
mod function;
mod layout;
mod mbarrier;
mod operand;
mod registers;
mod special;
mod value;

use crate::code::{Builtin, Instr, Op, Reg};
use crate::device_state::DeviceState;
use crate::lanes::Lanes;
use crate::memory::{GlobalMemory, Origin, address};
use crate::modifiers::Decoded;
use crate::program::{Function, Program};
use crate::{Class, MemoryRange};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use warpomp_ptx::{self as ptx, Linkage, Space, Variable};

/// Why PTX cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    /// The index of the PTX unit that has the error.
    pub unit: usize,
    /// The line, from 1.
    pub line: u32,
    /// The description of the error.
    pub message: String,
}

impl std::fmt::Display for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PTX line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for LoadError {}

fn error_at(unit: usize, line: u32) -> impl Fn(String) -> LoadError {
    move |message| LoadError {
        unit,
        line,
        message,
    }
}

/// A linked module.
pub(crate) struct Image {
    pub program: Program,
    pub kernels: FxHashMap<String, u32>,
    pub globals: FxHashMap<String, MemoryRange>,
    memory: Arc<GlobalMemory>,
    allocations: Vec<(u64, Origin)>,
}

impl Drop for Image {
    fn drop(&mut self) {
        for &(address, origin) in &self.allocations {
            // Only the module can free an allocation of these origins.
            _ = self.memory.free(address, origin);
        }
        self.memory.release_freed();
    }
}

/// The definition of a module-level name.
#[derive(Clone, Copy)]
enum Symbol {
    Function(u32),
    /// A `.global` or `.const` variable's address: null if it is undefined.
    Global(u64),
    Shared(u32),
}

impl Symbol {
    /// Its address in its own space.
    fn address(self) -> u64 {
        match self {
            Self::Function(index) => address::CODE + u64::from(index) * address::CODE_STRIDE,
            Self::Global(address) => address,
            Self::Shared(number) => address::get_shared_variable(number),
        }
    }
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Function(&'a ptx::Function<'a>),
    Variable(&'a Variable<'a>),
}

impl<'a> Item<'a> {
    fn name_and_linkage(self) -> (&'a str, Linkage) {
        match self {
            Self::Function(function) => (function.name, function.linkage),
            Self::Variable(variable) => (variable.name, variable.linkage),
        }
    }

    /// Of several items with one name, the strongest is linked.
    fn get_link_priority(self) -> u8 {
        match (self, self.name_and_linkage().1) {
            (Self::Function(ptx::Function { body: None, .. }), _) | (_, Linkage::Extern) => 0,
            (_, Linkage::Weak) => 1,
            _ => 2,
        }
    }
}

/// A name, with its unit if no other unit can see it.
type Key<'a> = (Option<usize>, &'a str);

struct Linker<'a> {
    device: &'a DeviceState,
    image: Image,
    symbols: FxHashMap<Key<'a>, Symbol>,
    constants: FxHashMap<u64, Reg>,
}

/// The items that are linked, in the order of the texts.
fn choose_items<'a>(modules: &'a [ptx::Module<'a>]) -> Vec<(Key<'a>, usize, Item<'a>)> {
    let mut chosen: Vec<(Key<'a>, usize, Item<'a>)> = Vec::new();
    let mut indices = FxHashMap::default();
    for (unit, module) in modules.iter().enumerate() {
        for item in module
            .variables
            .iter()
            .map(Item::Variable)
            .chain(module.functions.iter().map(Item::Function))
        {
            let (name, linkage) = item.name_and_linkage();
            // A mere declaration must not hide a definition, whatever its linkage.
            let key = (
                (linkage == Linkage::Internal && item.get_link_priority() > 0).then_some(unit),
                name,
            );
            match indices.entry(key) {
                Entry::Vacant(entry) => {
                    entry.insert(chosen.len());
                    chosen.push((key, unit, item));
                }
                Entry::Occupied(entry)
                    if item.get_link_priority() > chosen[*entry.get()].2.get_link_priority() =>
                {
                    chosen[*entry.get()] = (key, unit, item)
                }
                Entry::Occupied(_) => {}
            }
        }
    }
    chosen
}

pub(crate) fn link(
    device: &DeviceState,
    units: &[&str],
    frame_bytes: &dyn Fn(usize, &str) -> Option<u32>,
) -> Result<Image, LoadError> {
    let parse =
        |(unit, text)| ptx::parse(text).map_err(|error| error_at(unit, error.line)(error.message));
    let modules = units
        .iter()
        .copied()
        .enumerate()
        .map(parse)
        .collect::<Result<Vec<_>, _>>()?;
    let files = modules.iter().map(|module| module.files.clone()).collect();
    let image = Image {
        program: Program {
            shared: vec![("dynamic shared memory".into(), 0)],
            files,
            ..Program::default()
        },
        kernels: FxHashMap::default(),
        globals: FxHashMap::default(),
        memory: device.memory.clone(),
        allocations: Vec::new(),
    };
    let mut linker = Linker {
        device,
        image,
        symbols: FxHashMap::default(),
        constants: FxHashMap::default(),
    };
    linker.intern_constant(0);

    let items = choose_items(&modules);
    for &(key, unit, item) in &items {
        let symbol = match item {
            Item::Variable(variable) => linker
                .allocate_variable(variable)
                .map_err(error_at(unit, variable.line))?,
            Item::Function(function) => {
                let functions = &mut linker.image.program.functions;
                functions.push(Function {
                    name: function.name.into(),
                    unit,
                    ..Function::default()
                });
                Symbol::Function(functions.len() as u32 - 1)
            }
        };
        linker.symbols.insert(key, symbol);
    }
    let symbols: Vec<_> = items.iter().map(|item| linker.symbols[&item.0]).collect();
    for (unit, module) in modules.iter().enumerate() {
        for &(alias, target) in &module.aliases {
            let symbol = linker
                .lookup_symbol(unit, target)
                .map_err(error_at(unit, 1))?;
            linker
                .symbols
                .extend([((Some(unit), alias), symbol), ((None, alias), symbol)]);
        }
    }
    for (&(_, unit, item), symbol) in items.iter().zip(symbols) {
        match (item, symbol) {
            (Item::Variable(variable), _) => linker
                .initialise_variable(unit, variable, symbol)
                .map_err(error_at(unit, variable.line))?,
            (Item::Function(function), Symbol::Function(index)) => {
                linker.define_function(unit, index, function, frame_bytes(unit, function.name))?
            }
            (Item::Function(_), _) => unreachable!("a function's symbol is a function"),
        }
    }
    Ok(linker.image)
}

impl Linker<'_> {
    fn lookup_symbol(&self, unit: usize, name: &str) -> Decoded<Symbol> {
        let symbol = self
            .symbols
            .get(&(Some(unit), name))
            .or_else(|| self.symbols.get(&(None, name)));
        symbol
            .copied()
            .ok_or_else(|| format!("`{name}` is not declared"))
    }

    fn intern_constant(&mut self, value: u64) -> Reg {
        let constants = &mut self.image.program.constants;
        *self.constants.entry(value).or_insert_with(|| {
            constants.push(Lanes::splat(value));
            Reg::constant(constants.len() as u32 - 1)
        })
    }

    /// Allocates a `.global`, `.const` or `.shared` variable, and returns its symbol.
    fn allocate_variable(&mut self, variable: &Variable<'_>) -> Decoded<Symbol> {
        let is_extern = variable.linkage == Linkage::Extern;
        let origin = match variable.space {
            Space::Shared if is_extern => return Ok(Symbol::Shared(0)),
            Space::Shared => return self.allocate_shared_variable(variable),
            Space::Global | Space::Const if is_extern => return Ok(Symbol::Global(0)),
            Space::Global => Origin::Variable,
            Space::Const => Origin::Constant,
            _ => {
                return Err(format!(
                    "`{}` must be declared inside a function",
                    variable.name
                ));
            }
        };
        let address = self
            .device
            .memory
            .allocate(variable.bytes, origin)
            .map_err(|error| format!("`{}`: {error}", variable.name))?;
        self.image.allocations.push((address, origin));
        if variable.linkage != Linkage::Internal || !self.image.globals.contains_key(variable.name)
        {
            self.image.globals.insert(
                variable.name.into(),
                MemoryRange {
                    address,
                    bytes: variable.bytes,
                },
            );
        }
        Ok(Symbol::Global(address))
    }

    fn allocate_shared_variable(&mut self, variable: &Variable<'_>) -> Decoded<Symbol> {
        let variables = &mut self.image.program.shared;
        if variable.bytes > address::SHARED_STRIDE - address::SHARED_GUARD_BYTES {
            return Err(format!(
                "`{}` is larger than any GPU's shared memory",
                variable.name
            ));
        }
        if address::get_shared_variable(variables.len() as u32) >= address::WINDOW_BYTES {
            return Err(format!(
                "a module can have at most {} shared variables",
                variables.len() - 1
            ));
        }
        variables.push((
            format!("shared variable {}", variable.name),
            variable.bytes as u32,
        ));
        Ok(Symbol::Shared(variables.len() as u32 - 1))
    }

    fn initialise_variable(
        &mut self,
        unit: usize,
        variable: &Variable<'_>,
        symbol: Symbol,
    ) -> Decoded<()> {
        if variable.initial.is_empty() {
            return Ok(());
        }
        let mut bytes = variable.initial.clone();
        for relocation in &variable.relocations {
            let target = self.lookup_symbol(unit, relocation.symbol)?;
            let window = match target {
                Symbol::Shared(_) if relocation.generic => address::SHARED,
                Symbol::Function(index) => {
                    self.image.program.functions[index as usize].address_taken = true;
                    0
                }
                _ => 0,
            };
            let value = (window + target.address()).wrapping_add_signed(relocation.addend)
                >> relocation.shift;
            bytes[relocation.at.clone()]
                .copy_from_slice(&value.to_le_bytes()[..relocation.at.len()]);
        }
        self.device
            .fill(symbol.address(), &bytes, 1)
            .map_err(|_| format!("`{}` cannot have an initialiser", variable.name))
    }

    fn define_function(
        &mut self,
        unit: usize,
        index: u32,
        source: &ptx::Function<'_>,
        frame_bytes: Option<u32>,
    ) -> Result<(), LoadError> {
        let entry = self.image.program.code.len() as u32;
        let (mut function, code) = match &source.body {
            Some(body) => function::lower(self, unit, source, body, entry)?,
            None => create_builtin_function(source.name),
        };
        let program = &mut self.image.program;
        let declared = &mut program.functions[index as usize];
        function.frame_bytes = frame_bytes.unwrap_or(function.local_bytes);
        if function.kernel.is_some() {
            self.image.kernels.insert(source.name.into(), index);
        }
        *declared = Function {
            name: std::mem::take(&mut declared.name),
            unit,
            entry,
            address_taken: declared.address_taken,
            ..function
        };
        program.code.extend(code);
        Ok(())
    }
}

/// The body of the driver built-in `name`, or a stub that reports an undefined function.
fn create_builtin_function(name: &str) -> (Function, Vec<Instr>) {
    let (builtin, class, result_slots, param_slots) = match name {
        "malloc" => (Builtin::Malloc, Class::Malloc, 1, 1),
        "free" => (Builtin::Free, Class::Free, 0, 1),
        "vprintf" => (Builtin::Printf, Class::Print, 1, 2),
        "__assertfail" => (Builtin::AssertFail, Class::Exit, 0, 4),
        _ => (Builtin::Missing, Class::Exit, 0, 0),
    };
    let slots = Reg::FIRST_FREE + result_slots + param_slots;
    let registers: Vec<_> = (Reg::FIRST_FREE..slots).map(Reg::slot).collect();
    let (results, params) = registers.split_at(result_slots as usize);
    let code = vec![
        Instr::new(Op::Builtin(builtin), class, results, params),
        Instr::new(Op::Return, Class::Return, &[], &[]),
    ];
    (
        Function {
            slots,
            result_slots,
            param_slots,
            local_align: 1,
            ..Function::default()
        },
        code,
    )
}
