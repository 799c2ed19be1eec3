//! The state that the steps of planning one construct share.

use std::ops::Range;
use std::slice;

use smallvec::SmallVec;
use warpomp_abi::deferred_waits::PointerPath;
use warpomp_abi::kernel_properties::KernelProperties;
use warpomp_abi::noalias::Condition;

use super::entry::Visit;
use super::item::{Item, MapType};
use super::plan::{ARGUMENT_BLOCK_BYTES, Block, Plan, RESULT_BLOCK_BYTES};
use super::table::{EntryId, Table};
use crate::error::{Error, Result};
use crate::settings::SETTINGS;
use crate::ticket::Ticket;

/// The alignment of a [`Block`].
pub const MAX_ALIGNMENT: usize = 256;
/// The largest alignment of a scalar.
pub const SCALAR_ALIGNMENT: usize = 16;

/// The source of device memory.
pub trait Backend {
    fn get_device_number(&self) -> usize;
    /// Whether the program requires unified shared memory.
    fn is_unified(&self) -> bool;
    fn allocate(&mut self, bytes: usize) -> Result<Block>;
    /// The address of this operation's [`ARGUMENT_BLOCK_BYTES`].
    fn get_argument_block(&mut self) -> Result<usize>;
    /// The address of this operation's [`RESULT_BLOCK_BYTES`].
    fn get_result_block(&mut self) -> Result<usize>;
}

/// What a kernel's additional entries need to know about the memory behind its parameters.
#[derive(Clone, Copy, Default)]
pub struct Queries {
    pub noalias: &'static [Condition],
    /// The values that the specialized entry's conditions use.
    pub loop_fields: &'static [Condition],
}

/// The storage that a kernel's parameter points into.
#[derive(Clone)]
pub(super) enum Target {
    /// The program has computed the address, or it matches no entry.
    Unknown,
    Entry(EntryId),
    Private {
        device: Range<usize>,
        argument_offset: Option<usize>,
    },
}

/// What the pointers of one launch were translated by.
#[derive(Default)]
pub(super) struct Targets {
    /// By parameter index.
    pub parameters: SmallVec<[Target; 32]>,
    /// The entry of each pointer in a private copy, by the pointer's device address.
    pub private_pointers: SmallVec<[(usize, EntryId); 8]>,
}

pub struct Construct<'a> {
    pub(super) table: &'a mut Table,
    pub(super) plan: &'a mut Plan,
    pub(super) backend: &'a mut dyn Backend,
    pub(super) ticket: Ticket,
    pub(super) items: &'a [Item],
    /// The entry that each item has entered or is to exit.
    pub(super) item_entries: SmallVec<[Option<EntryId>; 32]>,
    /// `None` unless this is a `target` construct.
    pub(super) kernel: Option<KernelProperties>,
    pub queries: Queries,
    pub(super) targets: Targets,
    /// The kernel's, if its wait may be deferred.
    pub pointer_paths: Option<&'a [PointerPath]>,
    used_result_bytes: usize,
}

impl<'a> Construct<'a> {
    /// # Safety
    /// The host memory that `items` describe must be readable for `'a`.
    pub unsafe fn new(
        table: &'a mut Table,
        plan: &'a mut Plan,
        backend: &'a mut dyn Backend,
        ticket: Ticket,
        items: &'a [Item],
    ) -> Self {
        Self {
            table,
            plan,
            backend,
            ticket,
            items,
            item_entries: SmallVec::new(),
            kernel: None,
            queries: Queries::default(),
            targets: Targets::default(),
            pointer_paths: None,
            used_result_bytes: 0,
        }
    }

    /// `address` must come from an item.
    pub(super) fn read_host(&self, address: usize, bytes: usize) -> &'a [u8] {
        // SAFETY: the caller of `new` guarantees that the items' memory is readable.
        unsafe { slice::from_raw_parts(address as *const u8, bytes) }
    }

    /// `address` must come from an item.
    pub(super) fn read_host_pointer(&self, address: usize) -> usize {
        // SAFETY: as in `read_host`.
        unsafe { (address as *const usize).read_unaligned() }
    }

    /// Orders this operation after the entry's uploads, and before its removal.
    pub(super) fn visit(&mut self, id: EntryId) {
        let entry = &mut self.table[id];
        if entry.visit.ticket != Some(self.ticket) {
            entry.visit = Visit {
                ticket: Some(self.ticket),
                ..Visit::default()
            };
            entry.users.insert(self.ticket);
            if let Some(upload) = entry.last_upload {
                self.plan.add_dependency(upload);
            }
        }
    }

    pub(super) fn allocate(&mut self, item: &Item, bytes: usize) -> Result<Block> {
        let block = self.backend.allocate(bytes);
        block.map_err(|error| error.add_context(format_args!("cannot allocate {item}")))
    }

    /// The offset and device address of `bytes` in the argument block, if they fit.
    pub(super) fn reserve_argument(&mut self, bytes: usize) -> Result<Option<(usize, usize)>> {
        // A type's alignment divides its size.
        let alignment = get_alignment(bytes, MAX_ALIGNMENT).max(SCALAR_ALIGNMENT);
        let offset = self.plan.arguments.len().next_multiple_of(alignment);
        if bytes > ARGUMENT_BLOCK_BYTES / 4 || offset + bytes > ARGUMENT_BLOCK_BYTES || !can_pack()
        {
            return Ok(None);
        }
        self.plan.arguments.resize(offset + bytes, 0);
        Ok(Some((offset, self.backend.get_argument_block()? + offset)))
    }

    /// The address of `bytes` in the result block, if they fit.
    pub(super) fn reserve_result(&mut self, bytes: usize) -> Result<Option<usize>> {
        // One thread accesses a result, and each access crosses the bus.
        const MAX_RESULT_BYTES: usize = 64;
        let offset = self.used_result_bytes;
        if bytes > MAX_RESULT_BYTES || offset == RESULT_BLOCK_BYTES || !can_pack() {
            return Ok(None);
        }
        self.used_result_bytes += MAX_RESULT_BYTES;
        Ok(Some(self.backend.get_result_block()? + offset))
    }

    /// Fails if `item`, which is not in the table, must be.
    pub(super) fn check_absent(&self, item: &Item) -> Result<()> {
        if item.has(MapType::PRESENT) && !self.backend.is_unified() {
            return Err(Error::new(format_args!(
                "{item} has the 'present' modifier, but is not present on the device"
            )));
        }
        Ok(())
    }
}

/// A memory checker needs each variable in an allocation of its own.
fn can_pack() -> bool {
    SETTINGS.memory_checker.is_none()
}

/// The largest power of two that divides `value`, up to `limit`.
pub fn get_alignment(value: usize, limit: usize) -> usize {
    1 << (value | limit).trailing_zeros()
}

/// Whether a mask of [`KernelProperties`] includes a parameter.
pub fn has_parameter(mask: u64, parameter_index: usize) -> bool {
    parameter_index < 64 && mask >> parameter_index & 1 != 0
}
