//! Turns operands into registers and constants.

use super::function::{Binding, Lowering};
use super::{Symbol, special};
use crate::Class;
use crate::alu::{Int, bits, integer};
use crate::code::{Op, Reg};
use crate::modifiers::Decoded;
use warpomp_ptx::{Kind, Operand, Space, Type};

/// The type of operands that are plain integers whatever the instruction's type.
pub(super) const WORD: Type = Type::new(Kind::Bits, 64);

/// The operands, which must number `N`.
pub(super) fn expect_operands<'o, 'a, const N: usize>(
    operands: &'o [Operand<'a>],
) -> Decoded<&'o [Operand<'a>; N]> {
    operands.try_into().map_err(|_| operand_count_error(N))
}

pub(super) fn operand_count_error(expected: usize) -> String {
    format!("expected {expected} operands")
}

/// The elements of a vector operand, or the operand itself.
pub(super) fn get_elements<'o, 'a>(
    operand: &'o Operand<'a>,
    count: usize,
) -> Decoded<&'o [Operand<'a>]> {
    let elements = match operand {
        Operand::List(elements) => elements,
        single => std::slice::from_ref(single),
    };
    if elements.len() == count {
        Ok(elements)
    } else {
        Err(format!("expected a vector of {count} elements"))
    }
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn resolve_register(&mut self, name: &'a str) -> Decoded<Reg> {
        if name == "_" {
            return Ok(Reg::SINK);
        }
        match self.lookup(name)? {
            Binding::Register(register, _) => Ok(register),
            _ => Err(format!("`{name}` is not a register")),
        }
    }

    pub fn resolve_destination(&mut self, operand: &Operand<'a>) -> Decoded<Reg> {
        match *operand {
            Operand::Name(name, 0) => self.resolve_register(name),
            _ => Err("the destination is not a register".into()),
        }
    }

    /// `d|p`, or `d` and the sink.
    pub fn resolve_destination_pair(&mut self, operand: &Operand<'a>) -> Decoded<[Reg; 2]> {
        match *operand {
            Operand::Pair(first, second) => Ok([
                self.resolve_register(first)?,
                self.resolve_register(second)?,
            ]),
            _ => Ok([self.resolve_destination(operand)?, Reg::SINK]),
        }
    }

    pub fn resolve_destinations(
        &mut self,
        operand: &Operand<'a>,
        count: usize,
    ) -> Decoded<Vec<Reg>> {
        get_elements(operand, count)?
            .iter()
            .map(|element| self.resolve_destination(element))
            .collect()
    }

    /// Like [`resolve_halves`](Self::resolve_halves), for an operand that is written.
    pub fn resolve_destination_halves(&mut self, operand: &Operand<'a>) -> Decoded<Vec<Reg>> {
        if let Operand::List(_) = operand {
            self.resolve_destinations(operand, 2)
        } else {
            self.resolve_halves(operand)
        }
    }

    /// The halves of a 128-bit operand, low first.
    pub fn resolve_halves(&mut self, operand: &Operand<'a>) -> Decoded<Vec<Reg>> {
        match *operand {
            Operand::Name("_", 0) => Ok(vec![Reg::SINK; 2]),
            Operand::Name(name, 0) => match self.lookup(name)? {
                Binding::Register(low, Type { bits: 128, .. }) => {
                    Ok(vec![low, Reg::slot(low.index() as u32 + 1)])
                }
                _ => Err(format!("`{name}` is not a 128-bit register")),
            },
            _ => self.resolve_sources(get_elements(operand, 2)?, WORD),
        }
    }

    pub fn resolve_sources(&mut self, operands: &[Operand<'a>], ty: Type) -> Decoded<Vec<Reg>> {
        operands
            .iter()
            .map(|operand| self.resolve_source(operand, ty))
            .collect()
    }

    pub fn resolve_source(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Reg> {
        match *operand {
            Operand::Literal(literal) => Ok(self.linker.intern_constant(literal.bits(ty))),
            Operand::Not(name) => {
                let predicate = self.resolve_register(name)?;
                Ok(self.emit_move_to_temporary(bits::not(Int::unsigned(1)), &[predicate]))
            }
            Operand::Name(name, offset) => match (self.lookup(name), special::parse(name)) {
                (Err(_), Some(special)) => {
                    let value = self.allocate_temporary();
                    self.emit(Op::Special(special), Class::Special, &[value], &[]);
                    Ok(value)
                }
                (binding, _) => self.resolve_binding(name, binding?, offset),
            },
            _ => Err("an operand is neither a register nor a constant".into()),
        }
    }

    /// A register's value or a variable's address, plus `offset`.
    fn resolve_binding(&mut self, name: &str, binding: Binding<'a>, offset: i64) -> Decoded<Reg> {
        let base = match binding {
            Binding::Register(register, _) => register,
            Binding::Local(start) => self.emit_local_address(start),
            Binding::KernelParam(start) => {
                return Ok(self
                    .linker
                    .intern_constant(u64::from(start).wrapping_add_signed(offset)));
            }
            Binding::Symbol(symbol) => {
                match symbol {
                    Symbol::Function(index) => {
                        self.linker.image.program.functions[index as usize].address_taken = true
                    }
                    Symbol::Shared(number) => self.function.shared.push(number),
                    Symbol::Global(_) => {}
                }
                return Ok(self
                    .linker
                    .intern_constant(symbol.address().wrapping_add_signed(offset)));
            }
            _ => return Err(format!("`{name}` has no address")),
        };
        if offset == 0 {
            return Ok(base);
        }
        let offset = self.linker.intern_constant(offset.cast_unsigned());
        Ok(self.emit_move_to_temporary(integer::add(Int::of(WORD)), &[base, offset]))
    }

    /// The base, offset and space of `[base+offset]` in an instruction on `space`.
    pub fn resolve_address(
        &mut self,
        operand: &Operand<'a>,
        space: Option<Space>,
    ) -> Decoded<(Reg, i64, Option<Space>)> {
        let &Operand::Address(base, offset) = operand else {
            return Err("expected an address in brackets".into());
        };
        let Some(name) = base else {
            return Ok((Reg::ZERO, offset, space));
        };
        let binding = self.lookup(name)?;
        let mut base = self.resolve_binding(name, binding, 0)?;
        let space = match binding {
            Binding::Local(_) => Some(Space::Local),
            Binding::KernelParam(_) => Some(Space::Param),
            Binding::Symbol(Symbol::Shared(_)) => space.or(Some(Space::Shared)),
            // The address of a function's parameter is a local one.
            _ if space == Some(Space::Param) && self.function.kernel.is_none() => {
                Some(Space::Local)
            }
            _ => space,
        };
        if let Binding::Register(_, ty @ Type { bits: ..64, .. }) = binding {
            base = self
                .emit_move_to_temporary(bits::extract(Int::unsigned(ty.bits.into()), 0), &[base]);
        }
        Ok((base, offset, space))
    }
}
