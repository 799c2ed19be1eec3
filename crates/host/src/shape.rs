//! The shape of a strided or rectangular copy.

use std::ops::Range;

/// One loop of a copy. Strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub count: usize,
    pub source_stride: usize,
    pub destination_stride: usize,
}

/// Contiguous runs of bytes, repeated along each dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub run_bytes: usize,
    /// Innermost first. Each has a count of at least two.
    pub dimensions: Vec<Dimension>,
}

impl Shape {
    pub fn contiguous(run_bytes: usize) -> Self {
        Self {
            run_bytes,
            dimensions: Vec::new(),
        }
    }

    /// Merges `dimensions`, innermost first, into as few as possible.
    pub fn new(element_bytes: usize, dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        let mut shape = Self::contiguous(element_bytes);
        for outer in dimensions {
            let strides = (outer.source_stride, outer.destination_stride);
            match shape.dimensions.last_mut() {
                _ if outer.count == 0 => return Self::contiguous(0),
                _ if outer.count == 1 => {}
                None if strides == (shape.run_bytes, shape.run_bytes) => {
                    shape.run_bytes *= outer.count;
                }
                Some(inner)
                    if strides.0 == inner.source_stride.wrapping_mul(inner.count)
                        && strides.1 == inner.destination_stride.wrapping_mul(inner.count) =>
                {
                    inner.count *= outer.count;
                }
                _ => shape.dimensions.push(outer),
            }
        }
        shape
    }

    pub fn count_bytes(&self) -> usize {
        let counts = self.dimensions.iter().map(|dimension| dimension.count);
        counts.product::<usize>() * self.run_bytes
    }

    /// From the first byte of the source, at `begin`, to its last; `None` if a stride is negative.
    pub fn get_source_range(&self, begin: usize) -> Option<Range<usize>> {
        let mut end = begin.checked_add(self.run_bytes)?;
        for dimension in &self.dimensions {
            end = end.checked_add(dimension.source_stride.checked_mul(dimension.count - 1)?)?;
        }
        Some(begin..end)
    }
}

/// The source and destination addresses of each iteration of the loop nest `dimensions`.
pub fn iter_addresses(
    dimensions: &[Dimension],
    source: usize,
    destination: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let counts = dimensions.iter().map(|dimension| dimension.count);
    (0..counts.product()).map(move |mut rest: usize| {
        let (mut source, mut destination) = (source, destination);
        for dimension in dimensions {
            let index = rest % dimension.count;
            rest /= dimension.count;
            source = source.wrapping_add(index.wrapping_mul(dimension.source_stride));
            destination =
                destination.wrapping_add(index.wrapping_mul(dimension.destination_stride));
        }
        (source, destination)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn list_bytes(run_bytes: usize, dimensions: &[Dimension]) -> Vec<(usize, usize)> {
        iter_addresses(dimensions, 0, 0)
            .flat_map(|(from, to)| (0..run_bytes).map(move |byte| (from + byte, to + byte)))
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]
        #[test]
        fn merging_dimensions_copies_the_same_bytes(
            element_bytes in 1..3usize,
            loops in prop::collection::vec((0..4usize, 1..5usize, 1..5usize), 0..4),
        ) {
            let dimensions: Vec<_> = loops
                .into_iter()
                .map(|(count, source_stride, destination_stride)| Dimension { count, source_stride, destination_stride })
                .collect();
            let shape = Shape::new(element_bytes, dimensions.clone());
            let expected = list_bytes(element_bytes, &dimensions);
            prop_assert_eq!(&list_bytes(shape.run_bytes, &shape.dimensions), &expected);
            prop_assert_eq!(shape.count_bytes(), expected.len());
            let end = expected.iter().map(|(source, _)| source + 1).max().unwrap_or(0);
            prop_assert_eq!(shape.get_source_range(0), Some(0..end));
        }
    }
}
