//! Evaluates the pointers that a kernel dereferences, to tell whether the host can see its accesses.

use warpomp_abi::deferred_waits::{PointerPath, Root};

use super::construct::Construct;
use super::entry::{Entry, Storage};
use super::item::POINTER_BYTES;

impl Construct<'_> {
    /// The values of `paths` that do not point into storage which this runtime has allocated on the
    /// device. `None` if a value is unknown, or points into the pinned result block.
    ///
    /// The plan must have the kernel's parameters, and the items must not be released yet.
    pub(super) fn find_foreign_pointers(&mut self, paths: &[PointerPath]) -> Option<Vec<usize>> {
        let argument_block = match self.plan.arguments.is_empty() {
            true => 0,
            false => self.backend.get_argument_block().ok()?,
        };
        let arguments = argument_block..argument_block + self.plan.arguments.len();
        let mut foreign_pointers = Vec::new();
        for path in paths {
            let mut pointer = match path.root {
                Root::Parameter(index) => *self.plan.parameters.get(index)?,
                Root::Variable(address) => address,
            };
            for &offset in path.offsets() {
                // An absent argument, or the launch environment, which is the device's.
                if pointer != 0 {
                    pointer = self.load_pointer(
                        pointer.wrapping_add_signed(offset as isize),
                        argument_block,
                    )?;
                }
            }
            let is_private_copy = |address| {
                self.plan
                    .released
                    .iter()
                    .any(|block| block.address == address)
            };
            if pointer == 0 || arguments.contains(&pointer) || is_private_copy(pointer) {
                continue;
            }
            // The base of an array section precedes its storage.
            let is_target = |entry: &Entry| {
                let base = entry.host_base.min(entry.host.start);
                pointer.wrapping_sub(entry.translate(base)) < entry.host.end - base
            };
            match self.find_entry(is_target).map(|entry| entry.storage) {
                Some(Storage::ReductionResult) => return None,
                Some(Storage::Associated) | None => foreign_pointers.push(pointer),
                Some(_) => {}
            }
        }
        Some(foreign_pointers)
    }

    /// Searches the items' entries first, as the table has no index by device address.
    fn find_entry(&self, is_match: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        let item_entries = self
            .item_entries
            .iter()
            .flatten()
            .map(|&id| &self.table[id]);
        item_entries
            .chain(self.table.iter_unordered())
            .find(|entry| is_match(entry))
    }

    /// The pointer that the device holds at `address` throughout the launch, if it is known.
    fn load_pointer(&self, address: usize, argument_block: usize) -> Option<usize> {
        let decode = |bytes: &[u8]| Some(usize::from_ne_bytes(*bytes.first_chunk()?));
        if let Some(bytes) = self
            .plan
            .arguments
            .get(address.wrapping_sub(argument_block)..)
            && !self.plan.may_write_arguments
            && let Some(pointer) = decode(bytes)
        {
            return Some(pointer);
        }
        let entry =
            self.find_entry(|entry| address.wrapping_sub(entry.device) < entry.host.len())?;
        let offset = address - entry.device;
        // OpenMP forbids a region to modify an attached pointer.
        if let Some(attachment) = entry.attachments.get(&(entry.host.start + offset)) {
            return decode(attachment);
        }
        let cached = entry.cache.as_ref()?.get(offset..offset + POINTER_BYTES)?;
        decode(&cached.iter().copied().collect::<Option<Vec<u8>>>()?)
    }
}
