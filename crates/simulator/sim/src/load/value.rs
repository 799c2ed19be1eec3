//! Lowers the instructions that compute a value in each lane.

use super::function::Lowering;
use super::operand::{WORD, expect_operands, operand_count_error};
use super::special;
use crate::Class;
use crate::alu::{self, Alu, Int, bits, compare, integer};
use crate::code::{Op, Reg, Special};
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Operand;

impl<'a> Lowering<'a, '_, '_> {
    /// The destination and sources of `alu`.
    fn resolve_alu_operands(
        &mut self,
        alu: &Alu,
        operands: &[Operand<'a>],
    ) -> Decoded<(Reg, Vec<Reg>)> {
        match operands {
            [dst, sources @ ..] if sources.len() == alu.arity => Ok((
                self.resolve_destination(dst)?,
                self.resolve_sources(sources, alu.ty)?,
            )),
            _ => Err(operand_count_error(alu.arity + 1)),
        }
    }

    fn emit_alu(
        &mut self,
        Alu {
            function,
            class,
            semantics,
            ..
        }: Alu,
        dst: Reg,
        sources: &[Reg],
    ) {
        self.emit(
            Op::Compute {
                function,
                semantics,
            },
            class,
            &[dst],
            sources,
        );
    }

    pub fn lower_arithmetic(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let alu = alu::decode(name, modifiers)?;
        let (dst, sources) = self.resolve_alu_operands(&alu, operands)?;
        self.emit_alu(alu, dst, &sources);
        Ok(())
    }

    /// An addition that reads or writes the carry flag.
    pub fn lower_carry_op(
        &mut self,
        name: &str,
        writes_carry: bool,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let (alu, carry_out) = integer::decode_with_carry(name, modifiers)?;
        let (dst, mut sources) = self.resolve_alu_operands(&alu, operands)?;
        sources.resize(3, Reg::ZERO);
        sources.push(if name.ends_with('c') {
            self.carry
        } else {
            Reg::ZERO
        });
        // Both results need the old operands, and either may overwrite one.
        let carry = writes_carry.then(|| self.emit_move_to_temporary(carry_out, &sources));
        self.emit_alu(alu, dst, &sources);
        if let Some(carry) = carry {
            self.emit_move(bits::copy(), self.carry, &[carry]);
        }
        Ok(())
    }

    pub fn lower_mov(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let [to, from] = expect_operands(operands)?;
        if modifiers.take_flag("b128") {
            let to = self.resolve_destination_halves(to)?;
            for (to, from) in to.into_iter().zip(self.resolve_halves(from)?) {
                self.emit_move(bits::copy(), to, &[from]);
            }
            return Ok(());
        }
        let ty = modifiers.take_type()?;
        let part_bits = |parts: &[Operand<'_>]| match (ty.bytes(), parts.len()) {
            (2.., 2) | (4.., 4) => Ok(ty.bytes() * 8 / parts.len() as u32),
            _ => Err(format!(
                "cannot split {} bytes into {} elements",
                ty.bytes(),
                parts.len()
            )),
        };
        match (to, from) {
            (Operand::List(parts), _) => {
                let (bits, whole) = (part_bits(parts)?, self.resolve_source(from, ty)?);
                for (index, part) in (0..).zip(self.resolve_destinations(to, parts.len())?) {
                    self.emit_move(
                        bits::extract(Int::unsigned(bits), index * bits),
                        part,
                        &[whole],
                    );
                }
            }
            (_, Operand::List(parts)) => {
                let function = bits::pack(part_bits(parts)?, parts.len());
                let part_type = warpomp_ptx::Type::new(ty.kind, part_bits(parts)? as u8);
                let (to, parts) = (
                    self.resolve_destination(to)?,
                    self.resolve_sources(parts, part_type)?,
                );
                self.emit_move(function, to, &parts);
            }
            (_, &Operand::Name(name, 0))
                if let Some(special) = special::parse(name)
                    && self.lookup(name).is_err() =>
            {
                let to = self.resolve_destination(to)?;
                self.emit(Op::Special(special), Class::Special, &[to], &[]);
            }
            _ => {
                let (to, from) = (
                    self.resolve_destination(to)?,
                    self.resolve_source(from, ty)?,
                );
                self.emit_move(bits::copy(), to, &[from]);
            }
        }
        Ok(())
    }

    pub fn lower_activemask(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        modifiers.take_type()?;
        let [to] = expect_operands(operands)?;
        let to = self.resolve_destination(to)?;
        self.emit(Op::Special(Special::ActiveMask), Class::Special, &[to], &[]);
        Ok(())
    }

    /// `setp`, or `set`, whose result is a number.
    pub fn lower_comparison(
        &mut self,
        is_set: bool,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let result_type = if is_set {
            Some(modifiers.take_type()?)
        } else {
            None
        };
        let ty = modifiers.take_type()?;
        let alu = compare::decode(ty, modifiers)?;
        let logic = modifiers.take_choice(&["and", "or", "xor"].map(|name| (name, name)));
        let ([to, a, b], other) = match (operands.split_first_chunk(), logic) {
            (Some((three, [])), None) => (three, Reg::ZERO),
            (Some((three, [other])), Some(_)) => (three, self.resolve_source(other, WORD)?),
            _ => return Err(operand_count_error(3 + usize::from(logic.is_some()))),
        };
        let ([first, second], sources) = (
            self.resolve_destination_pair(to)?,
            [self.resolve_source(a, ty)?, self.resolve_source(b, ty)?],
        );
        if !is_set && logic.is_none() && second == Reg::SINK {
            self.emit_alu(alu, first, &sources);
            return Ok(());
        }
        let (outcome, bit) = (self.allocate_temporary(), Int::unsigned(1));
        self.emit_alu(alu, outcome, &sources);
        // The second result is that of the upper halves, or else the complement.
        let opposite = self.emit_move_to_temporary(
            if ty.paired {
                bits::extract(bit, 1)
            } else {
                bits::not(bit)
            },
            &[outcome],
        );
        let results = [outcome, opposite].map(|result| {
            let (name, to) = (logic.unwrap_or("or"), self.allocate_temporary());
            let (function, semantics) =
                (bits::build_logic_op(name, bit), bits::get_semantics(name));
            self.emit(
                Op::Compute {
                    function,
                    semantics,
                },
                Class::Move,
                &[to],
                &[result, other],
            );
            to
        });
        let Some(result_type) = result_type else {
            self.emit_move(bits::copy(), first, &[results[0]]);
            self.emit_move(bits::copy(), second, &[results[1]]);
            return Ok(());
        };
        let truth = self
            .linker
            .intern_constant(compare::get_true_value(result_type));
        let numbers = results
            .map(|result| self.emit_move_to_temporary(bits::select(), &[truth, Reg::ZERO, result]));
        self.emit_move(
            if ty.paired {
                bits::pack(16, 2)
            } else {
                bits::copy()
            },
            first,
            &numbers[..1 + usize::from(ty.paired)],
        );
        Ok(())
    }
}
