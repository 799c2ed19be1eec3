//! Copies of host memory, to find the bytes that the host changes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use warpomp_abi::tools::MEMORY_CHECKER_VARIABLE;

use crate::registry::{Binary, SymbolKind};

/// Memory is read and compared in pieces of this size.
const CHUNK_BYTES: usize = 1 << 16;

/// The `declare target` variables as they were before the program ran, by host address.
static INITIAL_VALUES: Mutex<BTreeMap<usize, Snapshot>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub struct Snapshot {
    start: usize,
    contents: Vec<u8>,
}

/// False if the memory is not readable: a program may free a variable that is still mapped.
fn read_host_memory(address: usize, buffer: &mut [u8]) -> bool {
    let [local, remote] = [buffer.as_mut_ptr() as usize, address].map(|base| libc::iovec {
        iov_base: base as _,
        iov_len: buffer.len(),
    });
    // SAFETY: the kernel writes only to `buffer`, and checks `address`.
    let count = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    count == buffer.len() as isize
}

impl Snapshot {
    pub fn take(range: Range<usize>) -> Self {
        let mut snapshot = Self {
            start: range.start,
            contents: vec![0; range.len()],
        };
        snapshot.refresh(range);
        snapshot
    }

    pub fn find_initial_value(address: usize) -> Option<Self> {
        INITIAL_VALUES.lock().unwrap().get(&address).cloned()
    }

    pub fn get_range(&self) -> Range<usize> {
        self.start..self.start + self.contents.len()
    }

    /// Reads the part of `range` that is in the snapshot again.
    pub fn refresh(&mut self, range: Range<usize>) {
        let [start, end] = [range.start, range.end]
            .map(|address| address.saturating_sub(self.start).min(self.contents.len()));
        for (index, chunk) in self.contents[start..end]
            .chunks_mut(CHUNK_BYTES)
            .enumerate()
        {
            read_host_memory(self.start + start + index * CHUNK_BYTES, chunk);
        }
    }

    /// Refreshes the snapshot, and passes the offset and the old and new contents of each changed
    /// chunk to `visit`. Changes at the `ignored` addresses do not count.
    pub fn visit_changes(
        &mut self,
        ignored: &[Range<usize>],
        mut visit: impl FnMut(usize, &[u8], &[u8]),
    ) {
        ignored.iter().for_each(|range| self.refresh(range.clone()));
        let mut buffer = vec![0; self.contents.len().min(CHUNK_BYTES)];
        for (index, old) in self.contents.chunks_mut(CHUNK_BYTES).enumerate() {
            let (offset, new) = (index * CHUNK_BYTES, &mut buffer[..old.len()]);
            if read_host_memory(self.start + offset, new) && old != new {
                visit(offset, old, new);
                old.copy_from_slice(new);
            }
        }
    }
}

/// Records the `declare target` variables of `binary`, whose device copies start with the same values.
pub fn record_initial_values(binary: &Binary) {
    // Not `SETTINGS`, as the program may yet set the other variables that it holds.
    if std::env::var_os(MEMORY_CHECKER_VARIABLE).is_some() {
        let mut values = INITIAL_VALUES.lock().unwrap();
        for symbol in (binary.symbols.iter()).filter(|symbol| symbol.kind == SymbolKind::Variable) {
            let range = symbol.host_address..symbol.host_address + symbol.bytes;
            (values.entry(range.start)).or_insert_with(|| Snapshot::take(range));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn each_change_is_visited_once(
            changed in prop::collection::btree_set(0..3 * CHUNK_BYTES - 5, 0..8),
            ignored_offset in 0..3 * CHUNK_BYTES - 5,
        ) {
            let mut memory = vec![0u8; 3 * CHUNK_BYTES - 5];
            let start = memory.as_mut_ptr() as usize;
            let mut snapshot = Snapshot::take(start..start + memory.len());
            for &offset in changed.iter().chain([&ignored_offset]) {
                memory[offset] = 1;
            }
            std::hint::black_box(&mut memory);
            let ignored = start + ignored_offset..start + ignored_offset + 1;
            let mut actual = Vec::new();
            for _ in 0..2 {
                snapshot.visit_changes(std::slice::from_ref(&ignored), |offset, old, new| {
                    let indices = (0..old.len()).filter(|&index| old[index] != new[index]);
                    actual.extend(indices.map(|index| offset + index));
                });
            }
            let expected = changed.into_iter().filter(|&offset| offset != ignored_offset);
            prop_assert_eq!(actual, Vec::from_iter(expected));
        }
    }

    #[test]
    fn unreadable_memory_has_no_changes() {
        let mut snapshot = Snapshot::take(8..4096);
        snapshot.contents.fill(1);
        snapshot.visit_changes(&[], |offset, _, _| panic!("a change at offset {offset}"));
    }
}
