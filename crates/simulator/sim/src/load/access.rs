//! Lowers the instructions that concern memory and addresses.

use super::function::{Binding, Lowering};
use super::operand::{WORD, expect_operands, get_elements, operand_count_error};
use crate::alu::{Int, OpSemantics, atomic, bits, build_scalar_op, integer};
use crate::code::{Memory, Op, Reg};
use crate::memory::address::{self, is_within};
use crate::modifiers::{Decoded, Modifiers};
use crate::{AtomicKind, Class, MAX_STACK_BYTES, Order, Scope};
use warpomp_ptx::{Literal, Operand, Space, Type};

/// How many instructions before a compare-and-swap its initial load may be.
const MAX_CAS_LOAD_DISTANCE: usize = 256;

/// The modifiers of a load, store or atomic operation.
struct AccessShape {
    memory: Memory,
    ty: Type,
    /// Whether its value is one 128-bit register.
    wide: bool,
}

impl AccessShape {
    fn take(modifiers: &mut Modifiers<'_>, order: Order, scope: Scope) -> Decoded<Self> {
        modifiers.drop_hints();
        let wide = modifiers.take_flag("b128");
        let ty = if wide { WORD } else { modifiers.take_type()? };
        let is_volatile = modifiers.take_flag("volatile");
        let order = modifiers.take_order().unwrap_or(order);
        let memory = Memory {
            is_atomic: order != Order::Weak,
            count: if wide {
                2
            } else {
                modifiers.take_choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1)
            },
            order: if is_volatile { Order::Relaxed } else { order },
            scope: modifiers.take_scope().unwrap_or(scope),
            ..Memory::plain(modifiers.take_space(), 0, Int::whole(ty))
        };
        Ok(Self { memory, ty, wide })
    }
}

/// The destination and the source of a load or store, which may also have a cache policy.
fn get_transfer_operands<'o, 'a>(
    operands: &'o [Operand<'a>],
) -> Decoded<(&'o Operand<'a>, &'o Operand<'a>)> {
    match operands {
        [to, from] | [to, from, _] => Ok((to, from)),
        _ => Err(operand_count_error(2)),
    }
}

impl<'a> Lowering<'a, '_, '_> {
    /// Completes `memory` with an address operand, and returns the base register.
    pub fn resolve_memory_operand(
        &mut self,
        memory: &mut Memory,
        operand: &Operand<'a>,
    ) -> Decoded<Reg> {
        let base;
        (base, memory.offset, memory.space) = self.resolve_address(operand, memory.space)?;
        Ok(base)
    }

    fn resolve_results(&mut self, shape: &AccessShape, operand: &Operand<'a>) -> Decoded<Vec<Reg>> {
        if shape.wide {
            self.resolve_destination_halves(operand)
        } else {
            self.resolve_destinations(operand, shape.memory.count.into())
        }
    }

    fn resolve_values(&mut self, shape: &AccessShape, operand: &Operand<'a>) -> Decoded<Vec<Reg>> {
        if shape.wide {
            self.resolve_halves(operand)
        } else {
            self.resolve_sources(get_elements(operand, shape.memory.count.into())?, shape.ty)
        }
    }

    /// What `[name+offset]` names, and the offset of each element of the access.
    fn resolve_named_address(
        &mut self,
        memory: &Memory,
        operand: &Operand<'a>,
    ) -> Decoded<Option<(Binding<'a>, Vec<u32>)>> {
        let &Operand::Address(Some(name), offset) = operand else {
            return Ok(None);
        };
        let binding = self.lookup(name)?;
        let (start, end) = match (binding, &self.function.kernel) {
            (Binding::Words { bytes, .. }, _) => (0, bytes),
            (Binding::KernelParam(start), Some(kernel)) => (
                start,
                kernel
                    .params
                    .last()
                    .map_or(0, |last| last.offset + last.bytes),
            ),
            _ => return Ok(None),
        };
        let (start, step) = (
            u64::from(start).wrapping_add_signed(offset),
            memory.element.bytes(),
        );
        if start.saturating_add(memory.bytes()) > u64::from(end).next_multiple_of(8)
            || start % step != 0
        {
            return Err(format!(
                "the access at offset {offset} of `{name}` is out of bounds or misaligned"
            ));
        }
        Ok(Some((
            binding,
            (0..memory.count)
                .map(|index| (start + u64::from(index) * step) as u32)
                .collect(),
        )))
    }

    pub fn lower_load(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let shape = AccessShape::take(modifiers, Order::Weak, Scope::System)?;
        let (to, from) = get_transfer_operands(operands)?;
        let (mut memory, results) = (shape.memory, self.resolve_results(&shape, to)?);
        let element = memory.element;
        let Some((binding, offsets)) = self.resolve_named_address(&memory, from)? else {
            let base = self.resolve_memory_operand(&mut memory, from)?;
            self.emit(Op::Load(memory), Class::Load, &results, &[base]);
            return Ok(());
        };
        for (result, offset) in results.into_iter().zip(offsets) {
            match binding {
                Binding::Words { first, .. } => self.emit_move(
                    bits::extract(element, offset % 8 * 8),
                    result,
                    &[Reg::slot(first + offset / 8)],
                ),
                _ => self.emit(Op::Param { offset, element }, Class::Param, &[result], &[]),
            }
        }
        Ok(())
    }

    pub fn lower_store(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let shape = AccessShape::take(modifiers, Order::Weak, Scope::System)?;
        let (to, from) = get_transfer_operands(operands)?;
        let (mut memory, mut values) = (shape.memory, self.resolve_values(&shape, from)?);
        let element = memory.element;
        let Some((Binding::Words { first, bytes }, offsets)) =
            self.resolve_named_address(&memory, to)?
        else {
            values.insert(0, self.resolve_memory_operand(&mut memory, to)?);
            self.emit(Op::Store(memory), Class::Store, &[], &values);
            return Ok(());
        };
        for (value, offset) in values.into_iter().zip(offsets) {
            let word = Reg::slot(first + offset / 8);
            if offset % 8 == 0 && element.bytes() >= u64::from(bytes.saturating_sub(offset).min(8))
            {
                self.emit_move(bits::copy(), word, &[value]);
            } else {
                self.emit_move(bits::insert(element, offset % 8 * 8), word, &[word, value]);
            }
        }
        Ok(())
    }

    /// `atom`, or `red`, which returns nothing.
    pub fn lower_atomic(
        &mut self,
        returns: bool,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let shape = AccessShape::take(modifiers, Order::Relaxed, Scope::Device)?;
        let mut memory = shape.memory;
        let (results, pointer, values) = match operands {
            [to, pointer, values @ ..] if returns => {
                (self.resolve_results(&shape, to)?, pointer, values)
            }
            [pointer, values @ ..] if !returns => (Vec::new(), pointer, values),
            _ => return Err(operand_count_error(3)),
        };
        let mut sources = vec![self.resolve_memory_operand(&mut memory, pointer)?];
        let (op, kind) = if shape.wide {
            let compare = modifiers.take_required(&[("cas", true), ("exch", false)])?;
            let values = values
                .get(..1 + usize::from(compare))
                .ok_or("missing value operand")?;
            for value in values.iter().rev() {
                sources.extend(self.resolve_halves(value)?);
            }
            (
                Op::WideAtomic { memory, compare },
                if compare {
                    AtomicKind::CompareAndSwap
                } else {
                    AtomicKind::Exchange
                },
            )
        } else {
            let (function, kind) = atomic::decode(shape.ty, memory.space, modifiers)?;
            let arity = 1 + usize::from(kind == AtomicKind::CompareAndSwap);
            if values.len() < arity || (arity > 1 && memory.count > 1) {
                return Err("invalid operands for this atomic operation".into());
            }
            for value in &values[..arity] {
                sources.extend(self.resolve_values(&shape, value)?);
            }
            (Op::Atomic(memory, function), kind)
        };
        if kind == AtomicKind::CompareAndSwap {
            self.mark_cas_initial_load(&memory, sources[0]);
        }
        self.emit(op, Class::Atomic(kind), &results, &sources);
        Ok(())
    }

    /// Finds the load that starts the loop around a compare-and-swap at `base`.
    fn mark_cas_initial_load(&mut self, swap: &Memory, base: Reg) {
        for instr in self.code.iter_mut().rev().take(MAX_CAS_LOAD_DISTANCE) {
            match &mut instr.op {
                Op::Load(load)
                    if instr.src[0] == base
                        && (load.offset, load.bytes()) == (swap.offset, swap.bytes()) =>
                {
                    load.is_cas_initial_load = true;
                    return;
                }
                _ if instr.dst.contains(&base) => return,
                _ => {}
            }
        }
    }

    pub fn lower_fence(&mut self, is_membar: bool, modifiers: &mut Modifiers<'_>) -> Decoded<()> {
        let order = modifiers.take_order().unwrap_or(if is_membar {
            Order::SeqCst
        } else {
            Order::AcqRel
        });
        let scope = modifiers.take_scope().ok_or("missing scope modifier")?;
        self.emit(
            Op::Fence(order, scope),
            Class::Fence(order, scope),
            &[],
            &[],
        );
        Ok(())
    }

    /// `cp.async` and its waits. The copy is done at once, so a wait has nothing to do.
    pub fn lower_async_copy(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        if !modifiers.take_flag("async") || modifiers.take_flag("bulk") {
            return Err("bulk copies are not supported: compile for sm_80, which has none".into());
        }
        if ["commit_group", "wait_group", "wait_all"]
            .into_iter()
            .any(|name| modifiers.take_flag(name))
        {
            self.emit_move(bits::copy(), Reg::SINK, &[]);
            return Ok(());
        }
        modifiers.drop_hints();
        modifiers.take_required(&[("shared", ()), ("shared::cta", ())])?;
        modifiers.take_required(&[("global", ())])?;
        let (to, from, bytes) = match operands {
            [
                to,
                from,
                Operand::Literal(Literal::Integer(bytes @ (4 | 8 | 16))),
                source_size @ ..,
            ] if source_size.iter().all(
                |size| matches!(size, Operand::Literal(Literal::Integer(size)) if size == bytes),
            ) =>
            {
                (to, from, *bytes)
            }
            _ => return Err("expected a size of 4, 8 or 16, and no other source size".into()),
        };
        let create_access = |space| Memory {
            count: (bytes / 4) as _,
            ..Memory::plain(Some(space), 0, Int::unsigned(32))
        };
        let (mut load, mut store) = (create_access(Space::Global), create_access(Space::Shared));
        let mut words: Vec<Reg> = (0..load.count).map(|_| self.allocate_temporary()).collect();
        let base = self.resolve_memory_operand(&mut load, from)?;
        self.emit(Op::Load(load), Class::Load, &words, &[base]);
        words.insert(0, self.resolve_memory_operand(&mut store, to)?);
        self.emit(Op::Store(store), Class::Store, &[], &words);
        Ok(())
    }

    pub fn lower_prefetch(&mut self, modifiers: &mut Modifiers<'_>) -> Decoded<()> {
        modifiers.drop_hints();
        modifiers.take_space();
        self.emit_move(bits::copy(), Reg::SINK, &[]);
        Ok(())
    }

    pub fn lower_cvta(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let to_generic = !modifiers.take_flag("to");
        let (space, ty) = (
            modifiers
                .take_space()
                .ok_or("missing state space modifier")?,
            modifiers.take_type()?,
        );
        let [to, from] = expect_operands(operands)?;
        let (to, from) = (
            self.resolve_destination(to)?,
            self.resolve_source(from, ty)?,
        );
        let window = match space {
            Space::Shared => address::SHARED,
            Space::Param if self.function.kernel.is_some() => address::PARAM,
            Space::Local | Space::Param => {
                self.emit(Op::LocalWindow { to_generic }, Class::Move, &[to], &[from]);
                return Ok(());
            }
            _ => 0,
        };
        let shift = self.linker.intern_constant(if to_generic {
            window
        } else {
            window.wrapping_neg()
        });
        self.emit_move(integer::add(Int::of(ty)), to, &[from, shift]);
        Ok(())
    }

    /// `isspacep`.
    pub fn lower_isspacep(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let is_shared = |at| is_within(at, address::SHARED, address::WINDOW_BYTES);
        let is_local = |at| is_within(at, address::LOCAL, address::LOCAL_BYTES);
        let function = match modifiers.take_space() {
            Some(Space::Shared) => build_scalar_op(move |[at, ..]| is_shared(at).into()),
            Some(Space::Local) => build_scalar_op(move |[at, ..]| is_local(at).into()),
            Some(Space::Param) => build_scalar_op(|[at, ..]| {
                is_within(at, address::PARAM, address::WINDOW_BYTES).into()
            }),
            Some(Space::Global) => {
                build_scalar_op(move |[at, ..]| (!is_shared(at) && !is_local(at)).into())
            }
            _ => return Err("expected .global, .shared, .local or .param".into()),
        };
        let [to, from] = expect_operands(operands)?;
        let (to, from) = (
            self.resolve_destination(to)?,
            self.resolve_source(from, WORD)?,
        );
        self.emit(
            Op::Compute {
                function,
                semantics: OpSemantics::Arithmetic,
            },
            Class::Integer { bits: 64 },
            &[to],
            &[from],
        );
        Ok(())
    }

    /// `alloca`, `stacksave` and `stackrestore`.
    pub fn lower_stack_op(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let ty = modifiers.take_type()?;
        let (op, to, from) = match (name, operands) {
            ("stacksave", [to]) => (Op::StackSave, self.resolve_destination(to)?, Reg::ZERO),
            ("stackrestore", [from]) => {
                (Op::StackRestore, Reg::SINK, self.resolve_source(from, ty)?)
            }
            ("alloca", [to, bytes, align @ ..]) => {
                let align = match *align {
                    [] | [Operand::Literal(Literal::Integer(0))] => 8,
                    [Operand::Literal(Literal::Integer(align))]
                        if align.is_power_of_two() && align <= MAX_STACK_BYTES.into() =>
                    {
                        align as u32
                    }
                    _ => {
                        return Err(format!(
                            "the alignment must be a power of two, at most {MAX_STACK_BYTES}"
                        ));
                    }
                };
                (
                    Op::Alloca(align),
                    self.resolve_destination(to)?,
                    self.resolve_source(bytes, ty)?,
                )
            }
            _ => return Err("invalid operands".into()),
        };
        let from = self.emit_move_to_temporary(bits::extract(Int::of(ty), 0), &[from]);
        self.emit(op, Class::Integer { bits: 32 }, &[to], &[from]);
        Ok(())
    }
}
