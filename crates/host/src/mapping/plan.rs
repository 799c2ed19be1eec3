//! What a construct requires of the device.

use std::ops::Range;

use crate::shape::{Shape, iter_addresses};
use crate::source::Name;
use crate::ticket::Ticket;

/// The device memory into which one launch's small arguments are packed, to be copied at once.
pub const ARGUMENT_BLOCK_BYTES: usize = 8192;
/// The pinned host memory for one launch's reduction results.
pub const RESULT_BLOCK_BYTES: usize = 4096;

/// An allocation of device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub address: usize,
    pub bytes: usize,
}

/// A copy between host and device. The list that holds it gives the direction.
#[derive(Debug)]
pub struct Transfer {
    pub host: usize,
    pub device: usize,
    pub bytes: usize,
    pub name: Name,
    pub method: Method,
    /// Whether `host` is in an entry of the table.
    pub is_mapped: bool,
    /// When it began and ended, if there is a log.
    pub time: Range<u64>,
}

/// The device copy of a variable, as tools see it.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub name: Name,
    pub host: usize,
    pub device: usize,
    pub bytes: usize,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Mapped,
    /// The compiler has mapped it without a copy back, as for `firstprivate`.
    ImplicitInput,
    Private,
    /// A variable of an image.
    Global,
}

impl Variable {
    pub fn get_host_range(&self) -> Range<usize> {
        self.host..self.host + self.bytes
    }

    pub fn contains_device_address(&self, address: usize) -> bool {
        address.wrapping_sub(self.device) < self.bytes
    }
}

#[derive(Debug)]
pub enum Method {
    /// The driver accesses the host's variable.
    Direct,
    /// The same, in the given shape.
    Strided(Shape),
    /// The driver accesses `data` instead. A download then writes it to the host's variable, except
    /// for the `preserved` host addresses, which are sorted.
    Buffered {
        data: Vec<u8>,
        preserved: Vec<Range<usize>>,
    },
    /// The device address is pinned host memory, so the CPU copies.
    Pinned,
}

impl Transfer {
    /// An upload of `data`, which has no host variable.
    pub fn from_data(device: usize, data: Vec<u8>, name: Name) -> Self {
        Self {
            host: data.as_ptr() as usize,
            device,
            bytes: data.len(),
            name,
            method: Method::Buffered {
                data,
                preserved: Vec::new(),
            },
            is_mapped: false,
            time: 0..0,
        }
    }

    pub fn list_host_ranges(&self) -> Vec<Range<usize>> {
        let contiguous = Shape::contiguous(self.bytes);
        let shape = match &self.method {
            Method::Strided(shape) => shape,
            _ => &contiguous,
        };
        let starts = iter_addresses(&shape.dimensions, self.host, self.host);
        starts
            .map(|(start, _)| start..start + shape.run_bytes)
            .collect()
    }
}

/// The steps of one operation, in the order of the fields.
#[derive(Debug, Default)]
pub struct Plan {
    pub dependencies: Vec<Ticket>,
    pub uploads: Vec<Transfer>,
    /// The contents of the argument block.
    pub arguments: Vec<u8>,
    /// The kernel may write to the argument block.
    pub may_write_arguments: bool,
    /// The kernel's parameters. The first is left for the launch environment.
    pub parameters: Vec<usize>,
    /// A mask of the parameters that no clause names.
    pub implicit_parameters: u64,
    /// The fields that the conditions of the kernel's specialized entry use. Empty if one is unknown.
    pub loop_fields: Vec<usize>,
    /// Whether the conditions of its noalias entry hold, and what that entry then takes in addition.
    pub is_noalias: bool,
    pub noalias_parameters: Vec<usize>,
    /// The kernel's pointers that may be to the host's memory, if they are all known.
    pub foreign_pointers: Option<Vec<usize>>,
    pub downloads: Vec<Transfer>,
    /// Memory that is unused once the operation is complete.
    pub released: Vec<Block>,
    /// The same, but the program knows its address, and may have passed it to a CUDA library.
    pub released_shared: Vec<Block>,
    /// The results of `use_device_ptr` and `use_device_addr`, by argument index.
    pub returned_addresses: Vec<(u32, usize)>,
    /// The variables that the operation creates and removes, if a tool is attached.
    pub created: Vec<Variable>,
    pub removed: Vec<Variable>,
}

impl Plan {
    /// Keeps the capacity.
    pub fn clear(&mut self) {
        self.dependencies.clear();
        self.uploads.clear();
        self.arguments.clear();
        self.may_write_arguments = false;
        self.parameters.clear();
        self.implicit_parameters = 0;
        self.loop_fields.clear();
        self.noalias_parameters.clear();
        self.foreign_pointers = None;
        self.downloads.clear();
        self.released.clear();
        self.released_shared.clear();
        self.returned_addresses.clear();
        self.created.clear();
        self.removed.clear();
    }

    pub fn add_dependency(&mut self, ticket: Ticket) {
        if !ticket.is_complete() && self.dependencies.last() != Some(&ticket) {
            self.dependencies.push(ticket);
        }
    }
}
