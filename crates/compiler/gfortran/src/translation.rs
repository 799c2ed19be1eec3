//! Writes flang's module file for one of gfortran's: a checksum, then declarations in Fortran.

use std::collections::{BTreeMap, BTreeSet};

use crate::adapter;
use crate::constant::format_constant;
use crate::module::{Module, Symbol, SymbolId};
use crate::procedure::Procedure;
use crate::types::{Type, TypeNames, format_bounds};

/// One module, for flang.
pub struct Translation {
    /// The contents of its `.mod` file.
    pub module_file: String,
    /// The C source of its adapters, if it has any.
    pub adapter_source: Option<String>,
}

/// Translates `modules[name]`. What it has from another of `modules` is imported from that one's
/// translation, so that a program which uses both sees one entity.
pub fn translate_module(name: &str, modules: &BTreeMap<String, Module>) -> Translation {
    let module = &modules[name];
    let mut translator = Translator {
        name,
        module,
        modules,
        exported_names: module
            .exports
            .iter()
            .map(|(name, &id)| (id, name.as_str()))
            .collect(),
        local_names: BTreeMap::new(),
        private_names: BTreeSet::new(),
        type_names: TypeNames::new(),
        imports: BTreeSet::new(),
        declarations: String::new(),
        module_procedures: String::new(),
        adapters: String::new(),
    };
    let mut public_names = BTreeSet::new();
    for (name, &id) in &module.exports {
        public_names.insert(name);
        let is_declared = translator.declare_symbol(id).as_ref() == Some(name);
        if !is_declared && !module.generics.contains_key(name) {
            // A reference to an empty generic is an error. An undeclared name would be implicitly
            // typed, or called as an external procedure.
            translator.declarations += &format!("interface {name}\nend interface\n");
        }
    }
    for (specification, specifics) in &module.generics {
        public_names.insert(specification);
        translator.declare_generic(specification, specifics);
    }

    let mut text = format!("module {name}\n");
    text.extend(translator.imports);
    text += "private\n";
    text += &translator.declarations;
    text.extend(public_names.iter().map(|name| format!("public::{name}\n")));
    text += &format!("contains\n{}end\n", translator.module_procedures);
    Translation {
        module_file: format!(
            "\u{feff}!mod$ v1 sum:{:016x}\n{text}",
            compute_checksum(&text)
        ),
        adapter_source: (!translator.adapters.is_empty())
            .then(|| adapter::PROLOGUE.to_owned() + &translator.adapters),
    }
}

/// FNV-1a, which flang verifies.
fn compute_checksum(text: &str) -> u64 {
    let add_byte = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, add_byte)
}

struct Translator<'m> {
    name: &'m str,
    module: &'m Module,
    modules: &'m BTreeMap<String, Module>,
    exported_names: BTreeMap<SymbolId, &'m str>,
    /// For each symbol that has been visited, its name if it could be declared.
    local_names: BTreeMap<SymbolId, Option<String>>,
    private_names: BTreeSet<String>,
    type_names: TypeNames,
    imports: BTreeSet<String>,
    declarations: String,
    module_procedures: String,
    adapters: String,
}

impl<'m> Translator<'m> {
    /// Declares the symbol once, after the types that it needs, and returns its local name.
    fn declare_symbol(&mut self, id: SymbolId) -> Option<String> {
        if let Some(name) = self.local_names.get(&id) {
            return name.clone();
        }
        self.local_names.insert(id, None);
        let symbol = self.module.symbols.get(&id)?;
        let name = self.select_name(id, symbol);
        let is_imported = self.is_imported(symbol);
        let intrinsic_module = match symbol.origin.as_str() {
            "__iso_c_binding" => Some("iso_c_binding"),
            "iso_fortran_env" => Some("iso_fortran_env"),
            _ => None,
        };
        if let Some(origin) = intrinsic_module {
            self.imports.insert(format!(
                "use,intrinsic::{origin},only:{name}=>{}\n",
                symbol.name
            ));
        } else if is_imported && symbol.flavor() != "DERIVED" {
            self.imports.insert(format!(
                "use {},only:{name}=>{}\n",
                symbol.origin, symbol.name
            ));
        } else {
            let declaration = match symbol.flavor() {
                "DERIVED" => self.format_derived_type(symbol, &name)?,
                "PARAMETER" => self.format_data(symbol, &name, ",parameter")?,
                "VARIABLE" if symbol.has("IN_COMMON") => return self.declare_common_block(id),
                "VARIABLE" => self.format_variable(symbol, &name)?,
                "PROCEDURE" => self.format_procedure(symbol, &name)?,
                _ => return None,
            };
            // A type is imported only now that it is known to have a translation.
            match is_imported {
                true => {
                    _ = self.imports.insert(format!(
                        "use {},only:{name}=>{}\n",
                        symbol.origin, symbol.name
                    ))
                }
                false => self.declarations += &declaration,
            }
        }
        if symbol.flavor() == "DERIVED" {
            self.type_names.insert(id, name.clone());
        }
        self.local_names.insert(id, Some(name.clone()));
        Some(name)
    }

    /// The other module that declares `symbol`, if it is translated too.
    fn get_origin(&self, symbol: &Symbol) -> Option<&'m Module> {
        self.modules
            .get(&symbol.origin)
            .filter(|_| symbol.origin != self.name)
    }

    fn is_imported(&self, symbol: &Symbol) -> bool {
        self.get_origin(symbol)
            .is_some_and(|origin| origin.exports.contains_key(&symbol.name))
    }

    fn select_name(&mut self, id: SymbolId, symbol: &Symbol) -> String {
        if let Some(&name) = self.exported_names.get(&id) {
            return name.to_owned();
        }
        // gfortran records an imported entity again for each interface that imports it.
        let namesake = self
            .module
            .exports
            .get(&symbol.name)
            .and_then(|id| self.module.symbols.get(id));
        if self.is_imported(symbol)
            && namesake
                .is_some_and(|other| (&other.origin, &other.name) == (&symbol.origin, &symbol.name))
        {
            return symbol.name.clone();
        }
        let is_public_name = self.module.exports.contains_key(&symbol.name)
            || (self.module.generics.get(&symbol.name))
                .is_some_and(|specifics| !specifics.contains(&id));
        match !is_public_name && self.private_names.insert(symbol.name.clone()) {
            true => symbol.name.clone(),
            false => format!("warpomp_symbol_{id}"),
        }
    }

    /// The declaration of a constant, variable or component, with the further `attributes`.
    fn format_data(&mut self, symbol: &Symbol, name: &str, attributes: &str) -> Option<String> {
        let data_type = Type::parse(&symbol.type_spec).filter(|_| symbol.is_compatible())?;
        if let Type::Derived(id) = data_type {
            self.declare_symbol(id)?;
        }
        let mut text = format!(
            "{}{attributes}::{name}{}",
            data_type.format(&self.type_names)?,
            format_bounds(symbol)?
        );
        if !symbol.value.elements().is_empty() {
            text += &format!("={}", format_constant(&symbol.value, &self.type_names)?);
        }
        Some(text + "\n")
    }

    fn format_derived_type(&mut self, symbol: &Symbol, name: &str) -> Option<String> {
        let is_extension = symbol.attributes.get_number(6)? != 0;
        (symbol.is_compatible() && !symbol.has_bindings && !is_extension).then_some(())?;
        let binding = if symbol.has("IS_BIND_C") {
            ",bind(c)"
        } else {
            ""
        };
        let mut text = format!("type{binding}::{name}\n");
        if symbol.has("SEQUENCE") {
            text += "sequence\n";
        }
        for component in &symbol.components {
            text += &self.format_data(component, &component.name, "")?;
        }
        Some(text + "end type\n")
    }

    /// Only `bind(c)` can give a variable gfortran's symbol, so its type must be interoperable.
    fn format_variable(&mut self, symbol: &Symbol, name: &str) -> Option<String> {
        let is_interoperable = match Type::parse(&symbol.type_spec)? {
            Type::Derived(id) => self.module.symbols.get(&id)?.has("IS_BIND_C"),
            Type::Character { length } => length == Some(1),
            _ => true,
        };
        let mut attributes = format!(",bind(c,name='{}')", symbol.get_link_name());
        for attribute in ["TARGET", "PROTECTED", "VOLATILE"]
            .into_iter()
            .filter(|attribute| symbol.has(attribute))
        {
            attributes += &format!(",{}", attribute.to_lowercase());
        }
        is_interoperable.then(|| self.format_data(symbol, name, &attributes))?
    }

    /// Declares the whole block that holds `member`, and returns the member's name.
    fn declare_common_block(&mut self, member: SymbolId) -> Option<String> {
        let block = self
            .module
            .common_blocks
            .iter()
            .find(|block| block.members.contains(&member))?;
        let (mut text, mut names) = (String::new(), Vec::new());
        for &id in &block.members {
            let symbol = &self.module.symbols[&id];
            let name = self.select_name(id, symbol);
            text += &self.format_data(symbol, &name, "")?;
            names.push(name);
        }
        text += &format!("common/{}/{}\n", block.name, names.join(","));
        if !block.binding_label.is_empty() {
            text += &format!("bind(c,name='{}')::/{}/\n", block.binding_label, block.name);
        }
        self.declarations += &text;
        self.local_names.extend(
            block
                .members
                .iter()
                .copied()
                .zip(names.into_iter().map(Some)),
        );
        self.local_names[&member].clone()
    }

    /// The text for the specification part. A procedure with an adapter becomes a module
    /// procedure, and has none.
    fn format_procedure(&mut self, symbol: &'m Symbol, name: &str) -> Option<String> {
        let named_interface =
            (symbol.type_spec.get_number(2)).and_then(|id| self.module.symbols.get(&id));
        (named_interface.is_none() && !symbol.has("INTRINSIC")).then_some(())?;
        if symbol.attributes.get_str(3)? == "UNKNOWN" {
            // It has an implicit interface, and a type only if it is known to be a function.
            let result = Type::parse(&symbol.type_spec).map_or(Some(String::new()), |result| {
                result.format(&self.type_names)
            })?;
            let is_callable =
                symbol.has("EXTERNAL") && symbol.is_compatible() && name == symbol.name;
            return is_callable.then(|| format!("procedure({result})::{name}\n"));
        }
        let procedure = Procedure::from_symbol(self.module, symbol)?;
        for id in procedure.list_derived_types() {
            self.declare_symbol(id)?;
        }
        let has_same_symbol =
            symbol.has("IS_BIND_C") || (symbol.has("EXTERNAL") && name == symbol.name);
        if symbol.has("ABSTRACT") || (has_same_symbol && !procedure.takes_descriptor()) {
            let prefix = if symbol.has("ABSTRACT") {
                "abstract "
            } else {
                ""
            };
            let body = procedure.format(name, "import\n", &self.type_names)?;
            return Some(format!("{prefix}interface\n{body}end interface\n"));
        }
        self.module_procedures += &procedure.format(name, "", &self.type_names)?;
        self.adapters += &adapter::format_adapter(&format!("_QM{}P{name}", self.name), &procedure);
        Some(String::new())
    }

    fn declare_generic(&mut self, specification: &str, specifics: &[SymbolId]) {
        let (mut names, mut is_imported) = (BTreeSet::new(), false);
        for id in specifics {
            let symbol = &self.module.symbols[id];
            if self
                .get_origin(symbol)
                .is_some_and(|origin| origin.generics.contains_key(specification))
            {
                self.imports
                    .insert(format!("use {},only:{specification}\n", symbol.origin));
                is_imported = true;
            } else {
                names.extend(self.declare_symbol(*id));
            }
        }
        if !is_imported || !names.is_empty() {
            let statements =
                String::from_iter(names.iter().map(|name| format!("procedure::{name}\n")));
            self.declarations += &format!("interface {specification}\n{statements}end interface\n");
        }
    }
}
