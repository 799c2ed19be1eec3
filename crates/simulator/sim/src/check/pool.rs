//! Storage for the records of all pages.
//!
//! Taking each page's records from the allocator costs a third of a checked run in system calls and
//! page faults. One large vector avoids the first, and huge pages the second.

use super::access_record::AccessRecord;

const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Pool {
    pub records: Vec<AccessRecord>,
    /// The starts of free ranges, by the logarithm of their length.
    unused: [Vec<usize>; 16],
}

impl Pool {
    /// The start of `count` empty records. `count` is a power of two.
    pub fn allocate(&mut self, count: usize) -> usize {
        if let Some(start) = self.unused[count.ilog2() as usize].pop() {
            self.records[start..start + count].fill(AccessRecord::default());
            return start;
        }
        let start = self.records.len();
        if start + count > self.records.capacity() {
            self.records.reserve(count);
            self.request_huge_pages();
        }
        self.records.resize(start + count, AccessRecord::default());
        start
    }

    pub fn release(&mut self, start: usize, count: usize) {
        self.unused[count.ilog2() as usize].push(start);
    }

    fn request_huge_pages(&mut self) {
        const HOST_PAGE_BYTES: usize = 4096;
        let (start, bytes) = (
            self.records.as_mut_ptr(),
            self.records.capacity() * size_of::<AccessRecord>(),
        );
        if bytes > HUGE_PAGE_BYTES {
            let lead = start.addr() % HOST_PAGE_BYTES;
            // SAFETY: the advice changes no contents, and nothing depends on whether it is taken.
            unsafe {
                libc::madvise(
                    start.wrapping_byte_sub(lead).cast(),
                    lead + bytes,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
}
