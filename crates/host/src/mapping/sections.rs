//! The reference counts inside an entry that holds Fortran arrays with gaps between their elements.
//!
//! Such an entry spans its gaps, which belong to other variables. They are not present: an item in a
//! gap uses the entry's storage, but is copied and counted as if it had an entry of its own.

use std::ops::Range;

use crate::ticket::Ticket;

/// The elements of one list item.
#[derive(Debug)]
pub struct Section {
    /// The bytes of the run with the lowest address.
    first_run: Range<usize>,
    /// The stride in bytes and the count of each dimension, by decreasing stride.
    dimensions: Vec<(usize, usize)>,
    pub reference_count: usize,
    /// The operation that must copy the section to the device.
    pub creator: Option<Ticket>,
}

impl Section {
    /// `dimensions` gives each stride, of either sign, and count by which `run` is repeated.
    pub fn new(run: Range<usize>, dimensions: impl IntoIterator<Item = (isize, usize)>) -> Self {
        let mut start = run.start;
        let mut dimensions: Vec<_> = (dimensions.into_iter())
            .map(|(stride, count)| {
                start = start.wrapping_add_signed(stride.min(0) * (count as isize - 1));
                (stride.unsigned_abs(), count)
            })
            .collect();
        dimensions.sort_unstable_by(|left, right| right.cmp(left));
        Self {
            first_run: start..start + run.len(),
            dimensions,
            reference_count: 0,
            creator: None,
        }
    }

    /// Each dimension of a Fortran array lies within one stride of the next, so division finds the
    /// only run that can hold `address`.
    fn contains(&self, address: usize) -> bool {
        let Some(offset) = address.checked_sub(self.first_run.start) else {
            return false;
        };
        let remainder = (self.dimensions.iter()).fold(offset, |offset, &(stride, count)| {
            offset - stride * offset.checked_div(stride).unwrap_or(0).min(count - 1)
        });
        remainder < self.first_run.len()
    }
}

/// Empty for an entry without gaps.
#[derive(Debug, Default)]
pub struct Sections(Vec<Section>);

impl Sections {
    pub fn is_gap(&self, address: usize) -> bool {
        !self.0.is_empty() && !self.0.iter().any(|section| section.contains(address))
    }

    pub fn find(&mut self, address: usize) -> Option<&mut Section> {
        self.0.iter_mut().find(|section| section.contains(address))
    }

    pub fn insert(&mut self, section: Section) {
        self.0.push(section);
    }

    pub fn remove_unreferenced(&mut self) {
        self.0.retain(|section| section.reference_count > 0);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn section_contains_exactly_its_elements() {
        const BASE: isize = 1000;
        // Every section of a 5 x 4 array of 2-byte elements that starts at (1, 1) or (4, 3).
        for (first_row, first_column, sign) in [(1, 1, 1), (4, 3, -1)] {
            for (row_step, column_step) in [(1, 1), (2, 1), (3, 2), (1, 2)] {
                let counts = [3 / row_step + 1, 2 / column_step + 1];
                let strides = [2 * sign * row_step, 10 * sign * column_step];
                let first = BASE + 2 * first_row + 10 * first_column;
                let expected: HashSet<_> = (0..counts[0] * counts[1] * 2)
                    .map(|index| {
                        let (element, byte) = (index / 2, index % 2);
                        let (row, column) = (element % counts[0], element / counts[0]);
                        first + row * strides[0] + column * strides[1] + byte
                    })
                    .collect();
                let section = Section::new(
                    first as usize..first as usize + 2,
                    strides.into_iter().zip(counts.map(|count| count as usize)),
                );
                for address in BASE - 4..BASE + 60 {
                    assert_eq!(
                        section.contains(address as usize),
                        expected.contains(&address),
                        "{address} in {section:?}"
                    );
                }
            }
        }
    }
}
