//! Checks the conditions of a kernel's noalias entry, and computes its additional parameters.
//!
//! A pointer may access only the storage that it was translated by. So two pointers cannot alias if the
//! device ranges of their entries are disjoint.

use std::ops::Range;

use smallvec::SmallVec;
use warpomp_abi::noalias::{Condition, Kind};

use super::construct::{Construct, Target};
use super::entry::Storage;
use super::item::{POINTER_BYTES, intersect};

impl Construct<'_> {
    /// Answers the kernel's queries in the plan, which must have its parameters.
    pub(super) fn answer_queries(&mut self) {
        let mut values = std::mem::take(&mut self.plan.loop_fields);
        if self
            .check_conditions(self.queries.loop_fields, &mut values)
            .is_none()
        {
            values.clear();
        }
        self.plan.loop_fields = values;
        values = std::mem::take(&mut self.plan.noalias_parameters);
        self.plan.is_noalias = self
            .check_conditions(self.queries.noalias, &mut values)
            .is_some();
        self.plan.noalias_parameters = values;
    }

    /// Appends to `values` what an entry takes for `conditions`. `None` if one may not hold.
    fn check_conditions(&self, conditions: &[Condition], values: &mut Vec<usize>) -> Option<()> {
        let mut ranges = SmallVec::<[(Range<usize>, bool); 16]>::new();
        for &Condition {
            parameter,
            offset,
            kind,
        } in conditions
        {
            let parameter = usize::from(parameter);
            let read_word = |offset| self.read_field(parameter, offset, size_of::<u64>());
            match kind {
                Kind::Parameter { is_written } => {
                    ranges.push((self.find_range(parameter)?, is_written))
                }
                Kind::Pointer { is_written } => {
                    let address = self.read_field(parameter, offset, POINTER_BYTES)?;
                    if address != 0 {
                        ranges.push((self.find_pointee_range(parameter, offset)?, is_written));
                    }
                    values.push(address);
                }
                Kind::Value { byte_count } => {
                    let value = self.read_field(parameter, offset, byte_count.into())?;
                    values.push(value);
                }
                Kind::Constant(expected) => (read_word(offset)? as u64 == expected).then_some(())?,
                Kind::Bias { scale, factors } => {
                    let mut bias = (scale as usize).wrapping_mul(read_word(offset)?);
                    for factor in factors.into_iter().filter(|&factor| factor != 0) {
                        bias = bias.wrapping_mul(read_word(factor)?);
                    }
                    let address = values.last_mut()?;
                    *address = address.wrapping_add(bias);
                }
            }
        }
        let is_exclusive = |(index, (range, is_written)): (usize, &(Range<usize>, bool))| {
            (ranges[..index].iter()).all(|(other, is_other_written)| {
                !(is_written | is_other_written) || intersect(range, other).is_empty()
            })
        };
        ranges.iter().enumerate().all(is_exclusive).then_some(())
    }

    fn find_range(&self, parameter: usize) -> Option<Range<usize>> {
        match self.targets.parameters.get(parameter)? {
            Target::Entry(id) => self.table[*id].get_exclusive_range(),
            Target::Private { device, .. } => Some(device.clone()),
            Target::Unknown => (self.plan.parameters[parameter] == 0).then_some(0..0),
        }
    }

    fn get_field_address(&self, parameter: usize, offset: u16) -> Option<usize> {
        Some(
            self.plan
                .parameters
                .get(parameter)?
                .wrapping_add(offset.into()),
        )
    }

    /// The value that the kernel would load, if it is known.
    fn read_field(&self, parameter: usize, offset: u16, byte_count: usize) -> Option<usize> {
        let range = self.find_range(parameter)?;
        let start = self
            .get_field_address(parameter, offset)?
            .checked_sub(range.start)?;
        let field =
            Some(start..start.checked_add(byte_count)?).filter(|field| field.end <= range.len())?;
        let (argument_offset, cache) = match self.targets.parameters[parameter] {
            Target::Entry(id) => match self.table[id].storage {
                Storage::Argument(offset) => (Some(offset), None),
                _ => (None, self.table[id].cache.as_ref()),
            },
            Target::Private {
                argument_offset, ..
            } => (argument_offset, None),
            Target::Unknown => return None,
        };
        let mut bytes = [0; size_of::<usize>()];
        for (byte, index) in bytes.iter_mut().zip(field) {
            *byte = match argument_offset {
                Some(offset) => self.plan.arguments[offset + index],
                None => (*cache?.get(index)?)?,
            };
        }
        Some(usize::from_le_bytes(bytes))
    }

    /// The storage that the pointer in a field was attached to.
    fn find_pointee_range(&self, parameter: usize, offset: u16) -> Option<Range<usize>> {
        let address = self.get_field_address(parameter, offset)?;
        if let Target::Entry(id) = self.targets.parameters[parameter] {
            let entry = &self.table[id];
            let host_address = address
                .wrapping_sub(entry.device)
                .wrapping_add(entry.host.start);
            return entry.pointees.get(&host_address)?.clone();
        }
        let mut pointers = self.targets.private_pointers.iter();
        let &(_, id) = pointers.rfind(|(pointer, _)| *pointer == address)?;
        self.table[id].get_exclusive_range()
    }
}
