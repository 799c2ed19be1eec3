//! Describes the table's entries to tools.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::entry::{Entry, Storage};
use super::plan::{Role, Transfer, Variable};
use super::table::{EntryId, Table};
use crate::ticket::Ticket;

impl Entry {
    pub(super) fn to_variable(&self) -> Variable {
        Variable {
            name: self.name,
            host: self.host.start,
            device: self.device,
            bytes: self.host.len(),
            role: match self.storage {
                Storage::Global => Role::Global,
                _ => Role::Mapped,
            },
        }
    }
}

impl Table {
    /// The variable that `transfer` copies, if it is still mapped.
    pub fn find_variable(&self, transfer: &Transfer) -> Option<Variable> {
        let id = self
            .find_byte(transfer.host)
            .filter(|_| transfer.is_mapped)?;
        Some(self[id].to_variable())
    }

    /// The variables that the kernel of `ticket` may access, each with the host addresses of its
    /// attached pointers: those of its list items, those whose addresses it need not be passed, and
    /// those to which their pointers are attached.
    pub fn list_reachable_variables(&self, ticket: Ticket) -> Vec<(Variable, Vec<Range<usize>>)> {
        // A pointer's target may lie before its section, so the section that follows it counts too.
        let by_device_end: BTreeMap<_, _> = (self.iter_ids())
            .map(|id| (self[id].device + self[id].host.len(), id))
            .collect();
        let is_root = |&id: &EntryId| {
            self[id].visit.ticket == Some(ticket) || self[id].is_permanent() || self[id].is_shared
        };
        let mut pending = Vec::from_iter(self.iter_ids().filter(is_root));
        let (mut visited, mut variables) = (FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            let entry = &self[id];
            if !visited.insert(entry.host.start) {
                continue;
            }
            let mut pointers = Vec::new();
            for (attached, value) in entry.iter_attachments(entry.host.clone()) {
                let target = value.first_chunk().copied().map_or(0, usize::from_ne_bytes);
                let mut pointees = by_device_end.range(target.saturating_add(1)..);
                pending.extend(pointees.next().map(|(_, &id)| id));
                pointers.push(attached);
            }
            variables.push((entry.to_variable(), pointers));
        }
        variables
    }
}
