//! Reads and edits the `private` clause of a construct.

use super::groups::Group;
use super::mappings::Mapping;
use crate::mlir::{Attribute, Module, Op, Value};

const PRIVATIZERS: &str = "private_syms";
/// For each entry of a `target`, the index of its mapping, or -1.
const MAPPING_INDICES: &str = "private_maps";

pub struct PrivateEntry {
    /// The symbol of the `omp.private` operation that creates the copy.
    pub privatizer: String,
    pub original: Value,
    pub argument: Value,
    pub mapping: Option<Mapping>,
}

impl Module {
    pub fn list_private_entries(&self, construct: Op) -> Vec<PrivateEntry> {
        let mappings = self.list_mappings(construct, Group::Map);
        let mapping_indices = self[construct].get_integers(MAPPING_INDICES);
        let operands = self
            .get_group(construct, Group::Private)
            .iter()
            .zip(self.get_arguments(construct, Group::Private));
        (operands
            .zip(self[construct].get_array(PRIVATIZERS))
            .enumerate())
        .map(|(index, ((&original, &argument), symbol))| PrivateEntry {
            privatizer: symbol.as_str().unwrap_or_default().to_owned(),
            original,
            argument,
            mapping: (mapping_indices.get(index))
                .and_then(|&index| mappings.get(usize::try_from(index).ok()?).copied()),
        })
        .collect()
    }

    /// The unique name of the variable of `entry`, if it is firstprivate and `construct` uses it.
    pub fn find_firstprivate_variable(
        &self,
        construct: Op,
        entry: &PrivateEntry,
    ) -> Option<String> {
        (self.find_symbol("omp.private", &entry.privatizer)).filter(|&privatizer| {
            self[privatizer].has_keyword("data_sharing_type", "firstprivate")
        })?;
        let declaration = self.find_argument_declaration(construct, entry.argument)?;
        Some(self.get_unique_name(declaration).to_owned())
    }

    /// Removes `entry` from `construct`, whose body then uses `replacement` instead.
    pub fn remove_private_entry(
        &mut self,
        construct: Op,
        entry: &PrivateEntry,
        replacement: Value,
    ) {
        let index = self
            .get_arguments(construct, Group::Private)
            .iter()
            .position(|&own| own == entry.argument);
        let index = index.expect("the construct has the entry");
        self.replace_operand(
            &self.list_users(construct, entry.argument),
            entry.argument,
            replacement,
        );
        self.remove_operand(construct, Group::Private, index);
        let is_empty = self.get_group(construct, Group::Private).is_empty();
        self[construct].properties.retain_mut(|(name, value)| {
            match (name.as_str(), value) {
                (PRIVATIZERS, Attribute::Array(items)) => drop(items.remove(index)),
                (MAPPING_INDICES, Attribute::DenseArray(_, items)) => drop(items.remove(index)),
                _ => return true,
            }
            !is_empty
        });
    }

    /// Removes `mapping` from `target`, whose body must not use it.
    pub fn remove_mapping(&mut self, target: Op, mapping: Op) {
        let Some(index) = self
            .list_definitions(target, Group::Map)
            .iter()
            .position(|&own| own == mapping)
        else {
            return;
        };
        self.remove_operand(target, Group::Map, index);
        let old = self[target].get_integers(MAPPING_INDICES);
        if !old.is_empty() {
            let new = old
                .iter()
                .map(|&own| own - i64::from(own > index as i64))
                .collect();
            self[target].set_attribute(MAPPING_INDICES, Attribute::DenseArray("i64".into(), new));
        }
    }
}
