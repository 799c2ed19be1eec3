//! Reads and edits the `omp.map.info` operations of a construct.

use super::groups::Group;
use super::types::get_pointee;
use crate::mlir::{Attribute, Module, Op, Value};

/// The flags of a mapping, and whether the kernel receives the value instead of an address.
#[derive(Clone, Copy)]
pub struct MapKind {
    pub flags: &'static [&'static str],
    pub is_by_value: bool,
}

pub const BY_VALUE: MapKind = MapKind {
    flags: &["implicit"],
    is_by_value: true,
};
pub const TO_BY_REFERENCE: MapKind = MapKind {
    flags: &["implicit", "to"],
    is_by_value: false,
};
pub const TOFROM_BY_REFERENCE: MapKind = MapKind {
    flags: &["implicit", "to", "from"],
    is_by_value: false,
};

/// A mapping, and the block argument that stands for it in the body of its construct.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub op: Op,
    pub argument: Value,
}

impl Module {
    /// The operations that compute the operands of `group`.
    pub fn list_definitions(&self, op: Op, group: Group) -> Vec<Op> {
        let operands = self.get_group(op, group).iter();
        operands
            .filter_map(|&operand| self[operand].definition)
            .collect()
    }

    /// The mappings in a clause of `construct` that has block arguments.
    pub fn list_mappings(&self, construct: Op, group: Group) -> Vec<Mapping> {
        let pairs = self
            .list_definitions(construct, group)
            .into_iter()
            .zip(self.get_arguments(construct, group));
        pairs
            .map(|(op, &argument)| Mapping { op, argument })
            .collect()
    }

    /// The address of the variable or descriptor that `mapping` maps.
    pub fn get_mapped_address(&self, mapping: Op) -> Value {
        self[mapping].operands[0]
    }

    /// The type of the data that `mapping` maps, or of its elements.
    pub fn get_mapped_type(&self, mapping: Op) -> &str {
        self[mapping].get_text(self.get_type_attribute_name(mapping))
    }

    /// Sets that type, once `mapping` has its addresses.
    pub fn set_mapped_type(&mut self, mapping: Op, ty: &str) {
        if self.is_from_flang_23() && self[mapping].get_attribute("var_ptr_type").is_none() {
            let variable = get_pointee(&self[self.get_mapped_address(mapping)].ty).to_owned();
            self[mapping].set_attribute("var_ptr_type", Attribute::Opaque(variable));
        }
        let name = self.get_type_attribute_name(mapping);
        self[mapping].set_attribute(name, Attribute::Opaque(ty.into()));
    }

    fn get_type_attribute_name(&self, mapping: Op) -> &'static str {
        match (
            self.is_from_flang_23(),
            self.get_operand(mapping, Group::VarPtrPtr),
        ) {
            (false, _) => "var_type",
            (true, None) => "var_ptr_type",
            (true, Some(_)) => "var_ptr_ptr_type",
        }
    }

    /// Whether `mapping` only stores a device address in a pointer. Under flang 22 the mapping of
    /// the data does that too.
    pub fn is_attachment(&self, mapping: Op) -> bool {
        self.has_map_flag(mapping, "attach")
    }

    /// Whether `mapping` is of an array section or element. flang names it after the analyzed
    /// designator.
    pub fn has_subscripts(&self, mapping: Op) -> bool {
        self[mapping].get_text("name").ends_with(')')
    }

    pub fn list_map_flags(&self, mapping: Op) -> Vec<String> {
        // The flags follow the names of the dialect and of the enumeration.
        let keywords = self[mapping]
            .get_attribute("map_type")
            .into_iter()
            .flat_map(|flags| flags.iter_keywords().skip(2));
        keywords
            .filter(|&flag| flag != "none")
            .map(str::to_owned)
            .collect()
    }

    pub fn has_map_flag(&self, mapping: Op, flag: &str) -> bool {
        self[mapping].has_keyword("map_type", flag)
    }

    pub fn set_map_flags(&mut self, mapping: Op, flags: &[impl std::borrow::Borrow<str>]) {
        let text = format!("#omp<clause_map_flags {}>", flags.join("|"));
        self[mapping].set_attribute("map_type", Attribute::Opaque(text));
    }

    pub fn add_map_flag(&mut self, mapping: Op, flag: &str) {
        if !self.has_map_flag(mapping, flag) {
            let mut flags = self.list_map_flags(mapping);
            flags.retain(|own| own != "storage");
            flags.push(flag.to_owned());
            self.set_map_flags(mapping, &flags);
        }
    }

    pub fn is_by_value(&self, mapping: Op) -> bool {
        self[mapping].has_keyword("map_capture_type", "ByCopy")
    }

    pub fn set_by_value(&mut self, mapping: Op, is_by_value: bool) {
        let kind = if is_by_value { "ByCopy" } else { "ByRef" };
        let text = format!("#omp<variable_capture_kind({kind})>");
        self[mapping].set_attribute("map_capture_type", Attribute::Opaque(text));
    }

    pub fn has_map_kind(&self, mapping: Op, kind: MapKind) -> bool {
        self.is_by_value(mapping) == kind.is_by_value
            && self.list_map_flags(mapping).len() == kind.flags.len()
            && kind
                .flags
                .iter()
                .all(|flag| self.has_map_flag(mapping, flag))
    }

    pub fn set_map_kind(&mut self, mapping: Op, kind: MapKind) {
        if !self.has_map_kind(mapping, kind) {
            self.set_map_flags(mapping, kind.flags);
            self.set_by_value(mapping, kind.is_by_value);
        }
    }

    /// Whether flang generated `target` for `do concurrent`. The mappings of such a region have the
    /// variables' unique names, and no Fortran name starts with an underscore.
    pub fn is_do_concurrent(&self, target: Op) -> bool {
        self.list_definitions(target, Group::Map)
            .into_iter()
            .any(|mapping| {
                let name = self[mapping].get_text("name");
                name.starts_with("_Q") && !name.contains('.')
            })
    }
}
