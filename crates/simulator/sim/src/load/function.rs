//! Lowers one function: its scopes, declarations and labels.

use super::{Linker, LoadError, Symbol, error_at, layout, registers};
use crate::alu::{Compute, Int, OpSemantics};
use crate::code::{Instr, Memory, Op, Reg, find_basic_blocks};
use crate::modifiers::{Decoded, Modifiers};
use crate::program::{Function, Signature};
use crate::{Class, MAX_STACK_BYTES, Param};
use rustc_hash::{FxHashMap, FxHashSet};
use warpomp_ptx::{self as ptx, Instruction, Operand, Space, Statement, Type, Variable};

/// The most that a kernel's parameters, or one argument of a call, can take. `ptxas` allows less.
const MAX_PARAM_BYTES: u64 = 1 << 16;
/// The most words of arguments and targets of indexed branches in one function. A short text
/// could otherwise name a long list over and over.
const MAX_LIST_ENTRIES: usize = 1 << 22;

/// The binding of a name inside a function.
#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    /// A register. One of 128 bits takes the next slot too.
    Register(Reg, Type),
    /// An argument or result of a call, kept in registers, eight bytes to each.
    Words {
        first: u32,
        bytes: u32,
    },
    /// A variable at this offset in the frame's local memory.
    Local(u32),
    KernelParam(u32),
    Symbol(Symbol),
    Label(u32),
    Targets(&'a [&'a str]),
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Binding<'a>>,
    /// Each `%r<N>`. Its registers get slots when they are first used.
    ranges: FxHashMap<&'a str, (u32, Type)>,
}

pub(super) struct Lowering<'a, 'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub function: Function,
    scopes: Vec<Scope<'a>>,
    pub code: Vec<Instr>,
    /// The index of each label in `code`.
    labels: Vec<u32>,
    list_entries: usize,
    /// The carry flag of `add.cc` and related instructions.
    pub carry: Reg,
}

/// Lowers `source`, and returns the function and its code, whose first pc is `entry`.
pub(super) fn lower<'a>(
    linker: &mut Linker<'_>,
    unit: usize,
    source: &'a ptx::Function<'a>,
    body: &'a [Statement<'a>],
    entry: u32,
) -> Result<(Function, Vec<Instr>), LoadError> {
    let function = Function {
        unit,
        slots: Reg::FIRST_FREE,
        local_align: 8,
        ..Function::default()
    };
    let (mut scopes, labels) = collect_scopes(body);
    let mut lowering = Lowering {
        linker,
        function,
        scopes: Vec::from_iter(scopes.next()),
        code: Vec::new(),
        labels: vec![0; labels],
        list_entries: 0,
        carry: Reg::SINK,
    };
    lowering
        .lower_signature(source, body)
        .map_err(error_at(unit, source.line))?;
    let fixed_slots = lowering.function.slots;
    lowering.carry = lowering.allocate_temporary();
    lowering.set_source_location(0, source.line, (0, 0));

    let (mut location, mut next_label) = ((0, 0), 0);
    for statement in body {
        match statement {
            Statement::Open => lowering.scopes.extend(scopes.next()),
            Statement::Close => drop(lowering.scopes.pop()),
            Statement::Variable(variable) => lowering
                .declare(variable)
                .map_err(error_at(unit, variable.line))?,
            Statement::Label(_) => {
                lowering.labels[next_label] = lowering.code.len() as u32;
                next_label += 1;
            }
            Statement::BranchTargets(..) => {}
            &Statement::Source { file, line } => location = (file, line),
            Statement::Instruction(instruction) => {
                let start = lowering.code.len();
                let explain = |reason| format!("cannot run `{:.80}`: {reason}", instruction.opcode);
                lowering
                    .lower_instruction(instruction)
                    .map_err(explain)
                    .map_err(error_at(unit, instruction.line))?;
                lowering.set_source_location(start, instruction.line, location);
            }
        }
    }
    // Control may run off the end of a body.
    lowering.emit_return();
    let last = lowering.code.len() - 1;
    lowering.set_source_location(last, source.line, location);

    let Lowering {
        mut function,
        mut code,
        labels,
        ..
    } = lowering;
    for target in code.iter_mut().flat_map(Instr::jump_targets_mut) {
        *target = labels[*target as usize];
    }
    let blocks = find_basic_blocks(&code, 0);
    function.slots = registers::share_slots(&mut code, &blocks, fixed_slots, function.slots);
    for instr in &mut code {
        if let Op::Call(site) = &mut instr.op {
            (site.caller_slots, site.caller_local_bytes) = (function.slots, function.local_bytes);
        }
    }
    Ok((function, layout::order_blocks(code, &blocks, entry)))
}

/// The body's scopes in the order in which they open, each with its labels, since a branch may name
/// a label before it is reached. Also returns the number of labels.
fn collect_scopes<'a>(body: &'a [Statement<'a>]) -> (impl Iterator<Item = Scope<'a>>, usize) {
    let mut scopes = vec![Scope::default()];
    let mut open = vec![0];
    let mut labels = 0;
    for statement in body {
        let innermost = &mut scopes[open[open.len() - 1]].names;
        match statement {
            Statement::Open => {
                open.push(scopes.len());
                scopes.push(Scope::default());
            }
            Statement::Close => _ = open.pop(),
            Statement::Label(name) => {
                innermost.insert(name, Binding::Label(labels));
                labels += 1;
            }
            Statement::BranchTargets(name, targets) => {
                _ = innermost.insert(name, Binding::Targets(targets))
            }
            _ => {}
        }
    }
    (scopes.into_iter(), labels as usize)
}

impl<'a> Lowering<'a, '_, '_> {
    fn lower_signature(
        &mut self,
        source: &'a ptx::Function<'a>,
        body: &[Statement<'a>],
    ) -> Decoded<()> {
        if source.is_kernel {
            let mut signature = Signature {
                params: Vec::new(),
                max_threads: source.max_threads,
            };
            let mut end = 0u64;
            for param in &source.params {
                let offset = end.next_multiple_of(param.align.into());
                end = offset.saturating_add(param.bytes);
                if end > MAX_PARAM_BYTES {
                    return Err(format!(
                        "the kernel's parameters exceed {MAX_PARAM_BYTES} bytes"
                    ));
                }
                signature.params.push(Param {
                    offset: offset as u32,
                    bytes: param.bytes as u32,
                });
                self.bind(param.name, Binding::KernelParam(offset as u32));
            }
            self.function.kernel = Some(signature);
            return Ok(());
        }
        source
            .results
            .iter()
            .try_for_each(|result| self.declare(result))?;
        self.function.result_slots = self.function.slots - Reg::FIRST_FREE;
        source
            .params
            .iter()
            .try_for_each(|param| self.declare(param))?;
        self.function.param_slots =
            self.function.slots - Reg::FIRST_FREE - self.function.result_slots;

        // A parameter whose address is taken moves to local memory, as the ISA prescribes.
        let moved = body.iter().filter_map(|statement| match statement {
            Statement::Instruction(Instruction {
                opcode: "mov.b64" | "mov.u64",
                operands,
                ..
            }) => match operands[..] {
                [_, Operand::Name(name, _)] => Some(name),
                _ => None,
            },
            _ => None,
        });
        let moved: FxHashSet<_> = moved.collect();
        for param in source
            .params
            .iter()
            .filter(|param| moved.contains(param.name))
        {
            let Binding::Words { first, bytes } = self.lookup(param.name)? else {
                continue;
            };
            let offset =
                self.reserve_local(bytes.next_multiple_of(8).into(), param.align.max(8))?;
            self.bind(param.name, Binding::Local(offset));
            let base = self.emit_local_address(offset);
            for word in 0..bytes.div_ceil(8) {
                let memory =
                    Memory::plain(Some(Space::Local), (word * 8).into(), Int::unsigned(64));
                self.emit(
                    Op::Store(memory),
                    Class::Store,
                    &[],
                    &[base, Reg::slot(first + word)],
                );
            }
        }
        Ok(())
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.names.insert(name, binding);
        }
    }

    pub fn count_list_entries(&mut self, count: usize) -> Decoded<()> {
        self.list_entries += count;
        if self.list_entries > MAX_LIST_ENTRIES {
            return Err(format!(
                "a function can have at most {MAX_LIST_ENTRIES} words of arguments and branch targets"
            ));
        }
        Ok(())
    }

    fn reserve_slots(&mut self, count: u32) -> u32 {
        self.function.slots += count;
        self.function.slots - count
    }

    fn reserve_local(&mut self, bytes: u64, align: u32) -> Decoded<u32> {
        let offset = u64::from(self.function.local_bytes).next_multiple_of(align.into());
        if offset.saturating_add(bytes) > MAX_STACK_BYTES.into() || align > MAX_STACK_BYTES {
            return Err(format!(
                "a thread can have at most {MAX_STACK_BYTES} bytes of local memory"
            ));
        }
        self.function.local_bytes = (offset + bytes) as u32;
        self.function.local_align = self.function.local_align.max(align);
        Ok(offset as u32)
    }

    pub fn allocate_temporary(&mut self) -> Reg {
        Reg::slot(self.reserve_slots(1))
    }

    fn allocate_register(&mut self, ty: Type) -> Binding<'a> {
        Binding::Register(Reg::slot(self.reserve_slots(ty.bytes().div_ceil(8))), ty)
    }

    fn declare(&mut self, variable: &'a Variable<'a>) -> Decoded<()> {
        let binding = match (variable.space, variable.range) {
            (Space::Reg, _) if variable.bytes != variable.ty.bytes().into() => {
                return Err("vector registers are not supported".into());
            }
            (Space::Reg, None) => self.allocate_register(variable.ty),
            (Space::Reg, Some(count)) => {
                if let Some(scope) = self.scopes.last_mut() {
                    scope.ranges.insert(variable.name, (count, variable.ty));
                }
                return Ok(());
            }
            (Space::Param, _) if variable.bytes > MAX_PARAM_BYTES => {
                return Err(format!(
                    "`{}` has {} bytes; a parameter can have at most {MAX_PARAM_BYTES}",
                    variable.name, variable.bytes
                ));
            }
            (Space::Param, _) => {
                let bytes = variable.bytes as u32;
                self.count_list_entries(bytes.div_ceil(8) as usize)?;
                Binding::Words {
                    first: self.reserve_slots(bytes.div_ceil(8)),
                    bytes,
                }
            }
            (Space::Local, _) => {
                Binding::Local(self.reserve_local(variable.bytes, variable.align)?)
            }
            _ => {
                let symbol = self.linker.allocate_variable(variable)?;
                self.linker
                    .initialise_variable(self.function.unit, variable, symbol)?;
                Binding::Symbol(symbol)
            }
        };
        self.bind(variable.name, binding);
        Ok(())
    }

    pub fn lookup(&mut self, name: &'a str) -> Decoded<Binding<'a>> {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if let Some(&binding) = scope.names.get(name) {
                return Ok(binding);
            }
            if let Some(&(count, ty)) = scope.ranges.get(prefix)
                && name[prefix.len()..]
                    .parse::<u32>()
                    .is_ok_and(|index| index < count)
            {
                let binding = self.allocate_register(ty);
                self.scopes[depth].names.insert(name, binding);
                return Ok(binding);
            }
        }
        self.linker
            .lookup_symbol(self.function.unit, name)
            .map(Binding::Symbol)
    }

    pub fn emit(&mut self, op: Op, class: Class, dst: &[Reg], src: &[Reg]) {
        self.code.push(Instr::new(op, class, dst, src));
    }

    /// Emits a step that only moves bits.
    pub fn emit_move(&mut self, function: Box<dyn Compute>, dst: Reg, src: &[Reg]) {
        self.emit(
            Op::Compute {
                function,
                semantics: OpSemantics::Bitwise,
            },
            Class::Move,
            &[dst],
            src,
        );
    }

    /// As [`emit_move`](Self::emit_move), into a new register.
    pub fn emit_move_to_temporary(&mut self, function: Box<dyn Compute>, src: &[Reg]) -> Reg {
        let dst = self.allocate_temporary();
        self.emit_move(function, dst, src);
        dst
    }

    pub fn emit_local_address(&mut self, offset: u32) -> Reg {
        let dst = self.allocate_temporary();
        self.emit(Op::LocalAddress(offset), Class::Move, &[dst], &[]);
        dst
    }

    /// Emits `ret`.
    pub fn emit_return(&mut self) {
        match self.function.kernel {
            Some(_) => self.emit(Op::Exit, Class::Exit, &[], &[]),
            None => self.emit(Op::Return, Class::Return, &[], &[]),
        }
    }

    fn set_source_location(&mut self, from: usize, line: u32, source: (u32, u32)) {
        for instr in &mut self.code[from..] {
            (instr.line, instr.source) = (line, source);
        }
    }

    fn lower_instruction(&mut self, instruction: &'a Instruction<'a>) -> Decoded<()> {
        let (name, mut modifiers) = Modifiers::split(instruction.opcode);
        let operands = &instruction.operands[..];
        let mut guard = match instruction.guard {
            Some((predicate, negated)) => Some((self.resolve_register(predicate)?, negated)),
            None => None,
        };
        // With two results, the first must not change whether the second is written.
        if let (Some((predicate, _)), [Operand::Pair(..), ..]) = (&mut guard, operands) {
            *predicate = self.emit_move_to_temporary(crate::alu::bits::copy(), &[*predicate]);
        }
        let start = self.code.len();
        let m = &mut modifiers;
        match name {
            "ld" | "ldu" => self.lower_load(m, operands),
            "st" => self.lower_store(m, operands),
            "atom" | "red" => self.lower_atomic(name == "atom", m, operands),
            "mbarrier" => self.lower_mbarrier(m, operands),
            "fence" | "membar" => self.lower_fence(name == "membar", m),
            "cp" => self.lower_async_copy(m, operands),
            "cvta" => self.lower_cvta(m, operands),
            "isspacep" => self.lower_isspacep(m, operands),
            "alloca" | "stacksave" | "stackrestore" => self.lower_stack_op(name, m, operands),
            "prefetch" | "prefetchu" => self.lower_prefetch(m),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => {
                self.lower_control_flow(name, m, operands)
            }
            "bar" | "barrier" if !m.take_flag("warp") => {
                self.lower_barrier(name == "bar", m, operands)
            }
            "bar" | "shfl" | "vote" | "match" | "redux" | "elect" => {
                self.lower_collective(name, m, operands)
            }
            "activemask" => self.lower_activemask(m, operands),
            "mov" => self.lower_mov(m, operands),
            "setp" | "set" => self.lower_comparison(name == "set", m, operands),
            "addc" | "subc" | "madc" => self.lower_carry_op(name, m.take_flag("cc"), m, operands),
            "add" | "sub" | "mad" if m.take_flag("cc") => {
                self.lower_carry_op(name, true, m, operands)
            }
            _ => self.lower_arithmetic(name, m, operands),
        }?;
        modifiers.finish()?;
        let steps = &mut self.code[start..];
        steps.iter_mut().for_each(|step| step.guard = guard);
        if let Some(last) = steps.last_mut() {
            last.counted = true;
        }
        Ok(())
    }
}
