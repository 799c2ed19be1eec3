//! An array that a mapping kernel moves between host and device, and where its latest values are.

use std::ops::Range;

use super::model::{Linkage, MATRIX_WIDTH, Type};

/// The elements of each buffer. The support files' structs have the same number.
pub(super) const LENGTH: u32 = 24;

/// The struct of the support files that has a default mapper.
pub(super) const MAPPER_STRUCT: &str = "mapped_vector";

/// Which copy of an element has its latest value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Location {
    Host,
    Device,
    Both,
}

pub(super) struct Buffer {
    pub name: String,
    pub data_type: Type,
    /// `None` for a local variable or a parameter.
    pub linkage: Option<Linkage>,
    /// The elements that are present on the device.
    pub mapped: Option<Range<u32>>,
    locations: [Location; LENGTH as usize],
}

impl Buffer {
    pub fn new(name: String, data_type: Type, linkage: Option<Linkage>) -> Self {
        Self {
            name,
            data_type,
            linkage,
            mapped: (linkage == Some(Linkage::DeclareTarget)).then_some(0..LENGTH),
            locations: [Location::Host; LENGTH as usize],
        }
    }

    /// The array, which may be a member of the variable.
    fn format_array(&self) -> String {
        match self.data_type {
            Type::Struct(_) => format!("{}.cells", self.name),
            Type::Container(..) => format!("{}.data", self.name),
            _ => self.name.clone(),
        }
    }

    pub fn format_element(&self, index: &str) -> String {
        let column = if let Type::Matrix(_) = self.data_type {
            "[1]"
        } else {
            ""
        };
        format!("{}[{index}]{column}", self.format_array())
    }

    pub fn format_section(&self, range: &Range<u32>) -> String {
        let section = format!("{}[{}:{}]", self.format_array(), range.start, range.len());
        match self.data_type {
            Type::Matrix(_) => format!("{section}[0:{MATRIX_WIDTH}]"),
            _ => section,
        }
    }

    pub fn has_mapper(&self) -> bool {
        matches!(self.data_type, Type::Container(MAPPER_STRUCT, _))
    }

    pub fn set_location(&mut self, range: &Range<u32>, location: Location) {
        self.locations[range.start as usize..range.end as usize].fill(location);
    }

    /// The maximal runs in `range` of elements whose latest value is only in `location`.
    pub fn find_runs(&self, range: &Range<u32>, location: Location) -> Vec<Range<u32>> {
        let is_selected = |index: &u32| self.locations[*index as usize] == location;
        let indices: Vec<_> = range.clone().filter(is_selected).collect();
        let runs = indices.chunk_by(|left, right| left + 1 == *right);
        runs.map(|run| run[0]..run[0] + run.len() as u32).collect()
    }
}
