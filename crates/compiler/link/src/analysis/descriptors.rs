//! How an optimized kernel computes addresses from a Fortran descriptor.

use crate::collections::{Map, Set};
use warpomp_abi::noalias::{Kind, MAX_FACTOR_COUNT};
use warpomp_llvm::{Instruction, Opcode, Value};

/// The loads from the memory that one parameter points to, by offset.
pub type Fields<'m> = Map<u16, Vec<Instruction<'m>>>;

/// The offsets in a descriptor, which starts with the array's address, of the first dimension's lower
/// bound and stride, and the distance to those of the next dimension.
const LOWER_BOUND_OFFSET: u16 = 24;
const STRIDE_OFFSET: u16 = 40;
const DIMENSION_BYTES: u16 = 24;

/// A constant times the fields at some offsets, which are sorted.
#[derive(Clone, Default, PartialEq, Eq)]
struct Product {
    scale: i64,
    factors: Vec<u16>,
}

impl Product {
    fn from_constant(scale: i64) -> Self {
        Self {
            scale,
            factors: Vec::new(),
        }
    }

    fn multiply(mut self, other: Self) -> Option<Self> {
        self.scale = self.scale.checked_mul(other.scale)?;
        self.factors.extend(other.factors);
        self.factors.sort_unstable();
        Some(if self.scale == 0 {
            Self::default()
        } else {
            self
        })
    }

    /// `None` if neither is zero.
    fn add(self, other: Self) -> Option<Self> {
        match (self.scale, other.scale) {
            (0, _) => Some(other),
            (_, 0) => Some(self),
            _ => None,
        }
    }
}

/// The values that are computed from `loads` by instructions with one of `opcodes`, and the accesses
/// that have one as their address. `None` if one has any other use.
fn follow_to_accesses<'m>(
    loads: &[Instruction<'m>],
    opcodes: &[Opcode],
) -> Option<(Set<Value<'m>>, Set<Instruction<'m>>)> {
    let mut values: Set<_> = loads.iter().map(|&load| *load).collect();
    let (mut accesses, mut position) = (Set::default(), 0);
    while let Some(&value) = values.get_index(position) {
        for user in value.users().filter_map(Value::as_instruction) {
            if opcodes.contains(&user.opcode()) && !user.has_no_unsigned_wrap() {
                values.insert(*user);
            } else {
                let use_count = user.operands().filter(|&operand| operand == value).count();
                (user.get_address() == Some(value) && use_count == 1).then_some(())?;
                accesses.insert(user);
            }
        }
        position += 1;
    }
    Some((values, accesses))
}

fn find_words<'a, 'm>(fields: &'a Fields<'m>, offset: u16) -> Option<&'a [Instruction<'m>]> {
    let is_word = |load: &Instruction| load.ty().int_width() == Some(64);
    Some(
        fields
            .get(&offset)
            .filter(|loads| loads.iter().all(is_word))?,
    )
}

/// The first stride of the descriptor at `descriptor`, with the value that it has if the array is
/// contiguous. That is a guess from the sizes of the accesses, which the host checks.
pub fn find_unit_stride(fields: &Fields, descriptor: u16) -> Option<(u16, Kind)> {
    let offset = descriptor.checked_add(STRIDE_OFFSET)?;
    find_words(fields, offset)?;
    let (addresses, accesses) =
        follow_to_accesses(&fields[&descriptor], &[Opcode::GEP, Opcode::PHI])?;
    let get_size = |access: &Instruction| match access.opcode() {
        Opcode::STORE => access.operand(0).ty().size(),
        _ => access.ty().size(),
    };
    let sizes: Set<_> = accesses.iter().map(get_size).collect();
    // A constant offset selects a component, of an element whose size is unknown.
    let mut geps = addresses
        .iter()
        .filter_map(|address| address.match_opcode(Opcode::GEP));
    let has_components = geps.any(|gep| gep.operands().skip(1).any(Value::is_constant));
    (sizes.len() == 1 && !has_components).then(|| (offset, Kind::Constant(sizes[0])))
}

/// The lower bounds of the descriptor at `descriptor` whose only effect is to add the same multiple
/// of themselves to the address of each access to its array.
pub fn find_biases(fields: &Fields, descriptor: u16) -> Vec<(u16, Kind)> {
    let Some((_, accesses)) = follow_to_accesses(&fields[&descriptor], &[Opcode::GEP]) else {
        return Vec::new();
    };
    let find_bias = |dimension: u16| {
        let offset = descriptor.checked_add(LOWER_BOUND_OFFSET + dimension * DIMENSION_BYTES)?;
        let arithmetic = [
            Opcode::GEP,
            Opcode::ADD,
            Opcode::SUB,
            Opcode::MUL,
            Opcode::SHL,
        ];
        let (dependents, users) = follow_to_accesses(find_words(fields, offset)?, &arithmetic)?;
        // A set's equality ignores the order.
        (users == accesses).then_some(())?;
        let mut derivative = Derivative {
            fields,
            descriptor,
            dependents,
            known: Map::default(),
        };
        let mut products = accesses
            .iter()
            .map(|access| derivative.compute(access.get_address()?));
        let product = products.next()??;
        products
            .all(|other| other.as_ref() == Some(&product))
            .then_some(())?;
        let mut factors = [0; MAX_FACTOR_COUNT];
        factors
            .get_mut(..product.factors.len())?
            .copy_from_slice(&product.factors);
        Some((
            offset,
            Kind::Bias {
                scale: product.scale,
                factors,
            },
        ))
    };
    (0..=MAX_FACTOR_COUNT as u16)
        .filter_map(find_bias)
        .collect()
}

/// The derivative of values by one lower bound.
struct Derivative<'a, 'm> {
    fields: &'a Fields<'m>,
    descriptor: u16,
    /// The loads of the lower bound, and what is computed from them.
    dependents: Set<Value<'m>>,
    known: Map<Value<'m>, Product>,
}

impl<'m> Derivative<'_, 'm> {
    /// `None` if the derivative of `value` is no product of extents and strides.
    fn compute(&mut self, value: Value<'m>) -> Option<Product> {
        if !self.dependents.contains(&value) {
            return Some(Product::default());
        }
        if let Some(product) = self.known.get(&value) {
            return Some(product.clone());
        }
        let operands = Vec::from_iter(value.operands());
        let product = match (value.get_opcode()?, &operands[..]) {
            (Opcode::LOAD, _) => Product::from_constant(1),
            (opcode @ (Opcode::ADD | Opcode::SUB | Opcode::GEP), &[left, right]) => {
                let scale = match opcode {
                    Opcode::GEP => value.get_source_element_type()?.size() as i64,
                    _ => {
                        if opcode == Opcode::ADD {
                            1
                        } else {
                            -1
                        }
                    }
                };
                let term = self
                    .compute(right)?
                    .multiply(Product::from_constant(scale))?;
                self.compute(left)?.add(term)?
            }
            (Opcode::MUL, &[left, right]) if self.dependents.contains(&left) => {
                self.compute(left)?.multiply(self.to_product(right)?)?
            }
            (Opcode::MUL, &[left, right]) => {
                self.compute(right)?.multiply(self.to_product(left)?)?
            }
            (Opcode::SHL, &[left, right]) => {
                self.compute(left)?.multiply(to_power_of_two(right)?)?
            }
            _ => return None,
        };
        self.known.insert(value, product.clone());
        Some(product)
    }

    /// `value` as a product of extents and strides.
    fn to_product(&self, value: Value<'m>) -> Option<Product> {
        if let Some(constant) = value.as_integer() {
            return Some(Product::from_constant(constant));
        }
        let instruction = value.as_instruction()?;
        let get_left = || self.to_product(value.operand(0));
        match instruction.opcode() {
            Opcode::MUL => get_left()?.multiply(self.to_product(value.operand(1))?),
            Opcode::SHL => get_left()?.multiply(to_power_of_two(value.operand(1))?),
            _ => {
                let (&offset, _) = self
                    .fields
                    .iter()
                    .find(|(_, loads)| loads.contains(&instruction))?;
                let position = offset
                    .checked_sub(self.descriptor)?
                    .checked_sub(LOWER_BOUND_OFFSET)?;
                (position % DIMENSION_BYTES != 0).then(|| Product {
                    scale: 1,
                    factors: vec![offset],
                })
            }
        }
    }
}

fn to_power_of_two(exponent: Value) -> Option<Product> {
    let exponent = exponent
        .as_integer()
        .filter(|exponent| (0..32).contains(exponent))?;
    Some(Product::from_constant(1 << exponent))
}
