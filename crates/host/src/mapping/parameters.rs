//! A `target` construct: the kernel's parameters, its private copies and its lambdas' captures.

use smallvec::SmallVec;
use warpomp_abi::kernel_properties::KernelProperties;

use super::construct::{Construct, Target, has_parameter};
use super::entry::Storage;
use super::item::{Item, MapType, POINTER_BYTES};
use super::plan::{Role, Transfer, Variable};
use super::table::EntryId;
use crate::error::Result;
use crate::settings::SETTINGS;

/// The device copy of a `private` or `firstprivate` variable.
#[derive(Clone, Copy)]
struct PrivateCopy {
    host: usize,
    bytes: usize,
    device: usize,
    argument_offset: Option<usize>,
}

impl Construct<'_> {
    pub fn plan_launch(&mut self, kernel: KernelProperties) -> Result<()> {
        self.kernel = Some(kernel);
        self.enter_items()?;
        self.plan.parameters.push(0);
        self.targets.parameters.push(Target::Unknown);
        let mut private_copies = SmallVec::<[PrivateCopy; 4]>::new();
        for (index, item) in self.items.iter().enumerate() {
            if !item.has(MapType::PARAMETER) {
                if item.kind.contains(MapType::LAMBDA_CAPTURE) {
                    self.translate_capture(item, &private_copies);
                }
                continue;
            }
            let may_write = !has_parameter(kernel.read_only, self.plan.parameters.len());
            let (value, target) = if item.has(MapType::LITERAL) {
                (item.base, Target::Unknown)
            } else if item.has(MapType::PRIVATE) {
                let copy = self.create_private_copy(item)?;
                private_copies.push(copy);
                self.plan.may_write_arguments |= may_write && copy.argument_offset.is_some();
                let target = Target::Private {
                    device: copy.device..copy.device + copy.bytes,
                    argument_offset: copy.argument_offset,
                };
                (
                    copy.device.wrapping_add(item.base.wrapping_sub(copy.host)),
                    target,
                )
            } else {
                self.translate_parameter(item, self.item_entries[index], may_write)
            };
            if item.has(MapType::IMPLICIT) && self.plan.parameters.len() < 64 {
                self.plan.implicit_parameters |= 1 << self.plan.parameters.len();
            }
            self.plan.parameters.push(value);
            self.targets.parameters.push(target);
        }
        self.answer_queries();
        self.plan.foreign_pointers = self
            .pointer_paths
            .and_then(|paths| self.find_foreign_pointers(paths));
        self.release_item_entries();
        Ok(())
    }

    /// A pointer that matches nothing keeps its value.
    fn translate_parameter(
        &mut self,
        item: &Item,
        id: Option<EntryId>,
        may_write: bool,
    ) -> (usize, Target) {
        let base = match item.has(MapType::POINTER_AND_OBJECT) {
            true => self.read_host_pointer(item.base),
            false => item.base,
        };
        // A later item, or a mapper's component, may have created the entry.
        let Some(id) = id.or_else(|| self.table.find(item.range()).get_overlapping()) else {
            return (base, Target::Unknown);
        };
        self.visit(id);
        let entry = &mut self.table[id];
        if may_write {
            entry.disable_cache();
            self.plan.may_write_arguments |= matches!(entry.storage, Storage::Argument(_));
        }
        (entry.translate(base), Target::Entry(id))
    }

    /// Translates `address` by the entry that overlaps `bytes` at `begin`, for a kernel's use.
    fn translate_pointer(
        &mut self,
        begin: usize,
        bytes: usize,
        address: usize,
    ) -> Option<(usize, EntryId)> {
        let id = self
            .table
            .find(begin..begin.saturating_add(bytes))
            .get_overlapping()?;
        self.visit(id);
        self.table[id].disable_cache();
        Some((self.table[id].translate(address), id))
    }

    fn create_private_copy(&mut self, item: &Item) -> Result<PrivateCopy> {
        let (offset, device) = match self.reserve_argument(item.bytes)? {
            Some((offset, address)) => (Some(offset), address),
            None => {
                let block = self.allocate(item, item.bytes)?;
                self.plan.released.push(block);
                (None, block.address)
            }
        };
        let is_pointer = item.has(MapType::ATTACH);
        let copy = PrivateCopy {
            host: if is_pointer { item.base } else { item.begin },
            bytes: item.bytes,
            device,
            argument_offset: offset,
        };
        if SETTINGS.has_tool {
            self.plan.created.push(Variable {
                name: item.name,
                host: copy.host,
                device,
                bytes: item.bytes,
                role: Role::Private,
            });
        }
        if is_pointer {
            let base = self.read_host_pointer(item.base);
            let translation = self.translate_pointer(item.begin, 0, base);
            let address = translation.map_or(base, |(address, _)| address);
            (self.targets.private_pointers).extend(translation.map(|(_, id)| (device, id)));
            let value = self.create_pointer_value(item.base..item.base + item.bytes, address);
            self.write_private_copy(&copy, 0, &value, item);
        } else if item.has(MapType::TO) && item.bytes > 0 {
            self.write_private_copy(&copy, 0, self.read_host(item.begin, item.bytes), item);
        }
        Ok(copy)
    }

    /// Buffers `data`, as a deferred task's variables are freed before the operation completes.
    fn write_private_copy(&mut self, copy: &PrivateCopy, offset: usize, data: &[u8], item: &Item) {
        match copy.argument_offset {
            Some(start) => {
                self.plan.arguments[start + offset..][..data.len()].copy_from_slice(data)
            }
            None => {
                let upload = Transfer::from_data(copy.device + offset, data.to_vec(), item.name);
                self.plan.uploads.push(upload);
            }
        }
    }

    fn translate_capture(&mut self, item: &Item, private_copies: &[PrivateCopy]) {
        let Some((address, pointee)) = self.translate_pointer(item.begin, item.bytes, item.begin)
        else {
            return;
        };
        let field = item.base..item.base + POINTER_BYTES;
        let has_field =
            |copy: &&PrivateCopy| copy.host <= field.start && field.end <= copy.host + copy.bytes;
        if let Some(copy) = private_copies.iter().rfind(has_field) {
            self.write_private_copy(copy, field.start - copy.host, &address.to_ne_bytes(), item);
            let pointer = copy.device + (field.start - copy.host);
            self.targets.private_pointers.push((pointer, pointee));
        } else if let Some(lambda) = self.table.find(field.clone()).get_containing() {
            self.visit(lambda);
            self.attach(lambda, field, address, Some(pointee));
        }
    }
}
