//! Plans the copies that change an entry's contents. They never change an attached pointer, on
//! either side, and are omitted where they would change nothing.

use std::ops::Range;

use smallvec::SmallVec;

use super::construct::Construct;
use super::entry::{Attachment, Entry, SMALL_BYTES, Storage};
use super::item::{POINTER_BYTES, intersect};
use super::plan::{Method, Transfer};
use super::table::EntryId;
use crate::source::Name;

impl Construct<'_> {
    /// Copies the part of `range` that lies in the entry to the device.
    pub(super) fn upload(&mut self, id: EntryId, range: Range<usize>, name: Name) {
        let entry = &mut self.table[id];
        let range = intersect(&range, &entry.host);
        if range.is_empty() {
            return;
        }
        entry.visit.is_fully_uploaded |= range == entry.host;
        let has_attachments = entry.iter_attachments(range.clone()).next().is_some();
        let method = match entry.storage {
            Storage::ReductionResult => Method::Pinned,
            Storage::Argument(_) => return self.upload_buffered(id, range, name),
            _ if has_attachments || entry.cache.is_some() || range.len() <= SMALL_BYTES => {
                return self.upload_buffered(id, range, name);
            }
            _ => Method::Direct,
        };
        self.push_upload(id, create_transfer(&self.table[id], range, name, method));
    }

    fn upload_buffered(&mut self, id: EntryId, range: Range<usize>, name: Name) {
        let data = self.merge_attachments(id, range.clone());
        self.write(id, range.start, &data, name);
    }

    /// The host's bytes, with each attached pointer's device value.
    fn merge_attachments(&self, id: EntryId, range: Range<usize>) -> SmallVec<[u8; SMALL_BYTES]> {
        let mut data = SmallVec::from_slice(self.read_host(range.start, range.len()));
        for (attached, value) in self.table[id].iter_attachments(range.clone()) {
            let common = intersect(&attached, &range);
            data[common.start - range.start..][..common.len()]
                .copy_from_slice(&value[common.start - attached.start..][..common.len()]);
        }
        data
    }

    pub(super) fn push_upload(&mut self, id: EntryId, transfer: Transfer) {
        let entry = &mut self.table[id];
        entry.visit.last_upload_index = Some(self.plan.uploads.len());
        entry.last_upload = Some(self.ticket);
        self.plan.uploads.push(transfer);
    }

    /// Stores `data` at the counterpart of `host_address`.
    fn write(&mut self, id: EntryId, host_address: usize, data: &[u8], name: Name) {
        let entry = &mut self.table[id];
        if let Storage::Argument(offset) = entry.storage {
            let offset = offset + (host_address - entry.host.start);
            return self.plan.arguments[offset..][..data.len()].copy_from_slice(data);
        }
        if entry.is_cached(host_address, data) {
            return;
        }
        entry.update_cache(host_address, data);
        let last_upload = entry.visit.last_upload_index;
        if last_upload.is_some_and(|index| merge(&mut self.plan.uploads[index], host_address, data))
        {
            return;
        }
        let transfer = Transfer {
            host: host_address,
            is_mapped: true,
            ..Transfer::from_data(entry.translate(host_address), data.to_vec(), name)
        };
        self.push_upload(id, transfer);
    }

    /// Makes the device copy of the pointer or descriptor at `pointer` point to `device_address`, which
    /// was translated by `pointee`.
    pub(super) fn attach(
        &mut self,
        id: EntryId,
        pointer: Range<usize>,
        device_address: usize,
        pointee: Option<EntryId>,
    ) {
        let entry = &self.table[id];
        // An implicit map may match an entry that holds only part of its structure.
        if intersect(&pointer, &entry.host) != pointer {
            return;
        }
        let value = self.create_pointer_value(pointer.clone(), device_address);
        if entry.attachments.get(&pointer.start) != Some(&value) {
            self.write(id, pointer.start, &value, entry.name);
            self.table[id].attachments.insert(pointer.start, value);
        }
        let range = pointee.and_then(|pointee| self.table[pointee].get_exclusive_range());
        self.table[id].pointees.insert(pointer.start, range);
    }

    /// A descriptor has the address first, and keeps the host's bounds.
    pub(super) fn create_pointer_value(&self, pointer: Range<usize>, address: usize) -> Attachment {
        let mut value = Attachment::from_slice(self.read_host(pointer.start, pointer.len()));
        value[..POINTER_BYTES].copy_from_slice(&address.to_ne_bytes());
        value
    }

    /// Copies the part of `range` that lies in the entry to the host.
    pub(super) fn download(&mut self, id: EntryId, range: Range<usize>, name: Name) {
        let entry = &self.table[id];
        let range = intersect(&range, &entry.host);
        // The kernel does not write an argument that is mapped `from`.
        if range.is_empty()
            || entry.visit.is_fully_downloaded
            || matches!(entry.storage, Storage::Argument(_))
            || entry.cache.is_some()
                && entry.is_cached(range.start, &self.merge_attachments(id, range.clone()))
        {
            return;
        }
        let preserved: Vec<_> = entry
            .iter_attachments(range.clone())
            .map(|(attached, _)| intersect(&attached, &range))
            .collect();
        let method = match entry.storage {
            _ if preserved.contains(&range) => return,
            Storage::ReductionResult => Method::Pinned,
            _ if preserved.is_empty() => Method::Direct,
            _ => Method::Buffered {
                data: vec![0; range.len()],
                preserved,
            },
        };
        let entry = &mut self.table[id];
        entry.visit.has_download = true;
        entry.visit.is_fully_downloaded = range == entry.host;
        self.plan
            .downloads
            .push(create_transfer(entry, range, name, method));
    }
}

fn create_transfer(entry: &Entry, range: Range<usize>, name: Name, method: Method) -> Transfer {
    Transfer {
        host: range.start,
        device: entry.translate(range.start),
        bytes: range.len(),
        name,
        method,
        is_mapped: true,
        time: 0..0,
    }
}

/// Adds `new_data` to a buffered upload that it overlaps or adjoins. False if it does neither.
fn merge(upload: &mut Transfer, host_address: usize, new_data: &[u8]) -> bool {
    let Method::Buffered { data, .. } = &mut upload.method else {
        return false;
    };
    if host_address > upload.host + data.len() || host_address + new_data.len() < upload.host {
        return false;
    }
    let prefix_bytes = upload.host.saturating_sub(host_address);
    data.splice(..0, std::iter::repeat_n(0, prefix_bytes));
    upload.host -= prefix_bytes;
    upload.device -= prefix_bytes;
    let offset = host_address - upload.host;
    data.resize(data.len().max(offset + new_data.len()), 0);
    data[offset..][..new_data.len()].copy_from_slice(new_data);
    upload.bytes = data.len();
    true
}
