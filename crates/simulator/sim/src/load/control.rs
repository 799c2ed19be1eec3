//! Lowers branches, calls, barriers and warp collectives.

use super::Symbol;
use super::function::{Binding, Lowering};
use super::operand::{WORD, operand_count_error};
use crate::Class;
use crate::alu::Int;
use crate::code::{
    Barrier, BarrierReduction, CallSite, Collective, Op, Reduce, Reg, Shuffle, Vote,
};
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Operand;

impl<'a> Lowering<'a, '_, '_> {
    fn resolve_label(&mut self, name: &'a str) -> Decoded<u32> {
        match self.lookup(name)? {
            Binding::Label(label) => Ok(label),
            _ => Err(format!("`{name}` is not a label")),
        }
    }

    pub fn lower_control_flow(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        modifiers.take_flag("uni");
        match (name, operands) {
            ("bra", &[Operand::Name(target, 0)]) => {
                let label = self.resolve_label(target)?;
                self.emit(Op::Branch(label), Class::Branch, &[], &[]);
            }
            ("brx", [index, Operand::Name(table, 0)]) if modifiers.take_flag("idx") => {
                let Binding::Targets(names) = self.lookup(table)? else {
                    return Err(format!("`{table}` is not a list of targets"));
                };
                self.count_list_entries(names.len())?;
                let labels = names
                    .iter()
                    .map(|name| self.resolve_label(name))
                    .collect::<Decoded<_>>()?;
                let index = self.resolve_source(index, WORD)?;
                self.emit(Op::Switch(labels), Class::Branch, &[], &[index]);
            }
            ("call", [Operand::List(results), Operand::Name(callee, 0), rest @ ..]) => {
                self.lower_call(results, callee, rest)?
            }
            ("call", [Operand::Name(callee, 0), rest @ ..]) => {
                self.lower_call(&[], callee, rest)?
            }
            ("ret", []) => self.emit_return(),
            ("exit", []) => self.emit(Op::Exit, Class::Exit, &[], &[]),
            ("trap" | "brkpt", []) => self.emit(Op::Trap, Class::Exit, &[], &[]),
            ("nanosleep", [time]) => {
                let time = self.resolve_source(time, modifiers.take_type()?)?;
                self.emit(Op::Sleep, Class::Sleep { nanoseconds: 0 }, &[], &[time]);
            }
            _ => return Err("invalid operands".into()),
        }
        Ok(())
    }

    /// The registers that hold a call's arguments or results.
    fn resolve_call_operands(
        &mut self,
        operands: &[Operand<'a>],
        are_results: bool,
    ) -> Decoded<Vec<Reg>> {
        let mut words = Vec::new();
        for operand in operands {
            match *operand {
                Operand::Name(name, 0)
                    if let Ok(Binding::Words { first, bytes }) = self.lookup(name) =>
                {
                    self.count_list_entries(bytes.div_ceil(8) as usize)?;
                    words.extend((first..first + bytes.div_ceil(8)).map(Reg::slot));
                }
                _ if are_results => words.push(self.resolve_destination(operand)?),
                _ => words.push(self.resolve_source(operand, WORD)?),
            }
        }
        Ok(words)
    }

    fn lower_call(
        &mut self,
        results: &[Operand<'a>],
        callee: &'a str,
        rest: &[Operand<'a>],
    ) -> Decoded<()> {
        let arguments = match rest {
            [Operand::List(arguments), ..] => self.resolve_call_operands(arguments, false)?,
            _ => Vec::new(),
        };
        let results = self.resolve_call_operands(results, true)?;
        let (callee, pointer) = match self.lookup(callee)? {
            Binding::Symbol(Symbol::Function(index)) => (Some(index), Reg::ZERO),
            Binding::Register(pointer, _) => (None, pointer),
            _ => return Err(format!("`{callee}` is not a function")),
        };
        self.function.callees.extend(callee);
        self.function.calls_indirectly |= callee.is_none();
        let site = CallSite {
            callee,
            arguments,
            results,
            caller_slots: 0,
            caller_local_bytes: 0,
        };
        self.emit(
            Op::Call(Box::new(site)),
            Class::Call {
                indirect: callee.is_none(),
            },
            &[],
            &[pointer],
        );
        Ok(())
    }

    /// `bar` or `barrier`.
    pub fn lower_barrier(
        &mut self,
        is_bar: bool,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        modifiers.take_flag("cta");
        let aligned = modifiers.take_flag("aligned") || is_bar;
        let form = modifiers.take_required(&["sync", "arrive", "red"].map(|form| (form, form)))?;
        let (reduction, result, operands, predicate) = match operands {
            [result, middle @ .., predicate] if form == "red" => {
                modifiers.take_type()?;
                let reduction = modifiers.take_required(&[
                    ("popc", BarrierReduction::Count),
                    ("and", BarrierReduction::All),
                    ("or", BarrierReduction::Any),
                ])?;
                (
                    Some(reduction),
                    self.resolve_destination(result)?,
                    middle,
                    self.resolve_source(predicate, WORD)?,
                )
            }
            _ => (None, Reg::SINK, operands, Reg::ZERO),
        };
        let (id, count) = match self.resolve_sources(operands, WORD)?[..] {
            [id] if form != "arrive" => (id, None),
            [id, count] => (id, Some(count)),
            _ => return Err("invalid operands".into()),
        };
        let barrier = Barrier {
            aligned,
            has_count: count.is_some(),
            waits: form != "arrive",
            reduction,
        };
        self.emit(
            Op::Barrier(barrier),
            Class::Barrier,
            &[result],
            &[id, count.unwrap_or(Reg::ZERO), predicate],
        );
        Ok(())
    }

    pub fn lower_collective(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        modifiers.take_required(&[("sync", ())])?;
        let ty = if matches!(name, "bar" | "elect") {
            WORD
        } else {
            modifiers.take_type()?
        };
        let (collective, class, count) = match name {
            "bar" => (Collective::Barrier, Class::WarpBarrier, 1),
            "elect" => (Collective::Elect, Class::Vote, 2),
            "shfl" => {
                let modes = [
                    ("up", Shuffle::Up),
                    ("down", Shuffle::Down),
                    ("bfly", Shuffle::Butterfly),
                    ("idx", Shuffle::Index),
                ];
                (
                    Collective::Shuffle(modifiers.take_required(&modes)?),
                    Class::Shuffle,
                    5,
                )
            }
            "vote" => {
                let modes = [
                    ("all", Vote::All),
                    ("any", Vote::Any),
                    ("uni", Vote::Uniform),
                    ("ballot", Vote::Ballot),
                ];
                (
                    Collective::Vote(modifiers.take_required(&modes)?),
                    Class::Vote,
                    3,
                )
            }
            "match" => (
                Collective::Match {
                    all: modifiers.take_required(&[("all", true), ("any", false)])?,
                    bits: ty.bits,
                },
                Class::Vote,
                3,
            ),
            _ if ty.is_float() => return Err("expected an integer type".into()),
            _ => {
                let operations = [
                    ("add", Reduce::Add),
                    ("min", Reduce::Min),
                    ("max", Reduce::Max),
                    ("and", Reduce::And),
                    ("or", Reduce::Or),
                    ("xor", Reduce::Xor),
                ];
                (
                    Collective::Reduce(modifiers.take_required(&operations)?, Int::of(ty)),
                    Class::Vote,
                    3,
                )
            }
        };
        let (results, values, mask) = match operands {
            _ if operands.len() != count => return Err(operand_count_error(count)),
            [result, values @ .., mask] => (self.resolve_destination_pair(result)?, values, mask),
            _ => ([Reg::SINK; 2], &[][..], &operands[0]),
        };
        let mut sources = self.resolve_sources(values, ty)?;
        sources.insert(0, self.resolve_source(mask, WORD)?);
        self.emit(Op::Collective(collective), class, &results, &sources);
        Ok(())
    }
}
