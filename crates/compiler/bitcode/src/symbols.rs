//! Names, address spaces and visibility.

use crate::ir::{Module, text};
use std::collections::{HashMap, HashSet};
use warpomp_abi::kernel_properties::DATA_SHARING_POOL_SYMBOL;

const SHARED_SECTION: &str = ", section \".shared\"";
const GLOBAL_SECTION: &str = ", section \".global\"";
const DYNAMIC_SHARED: &str = "__ptx_dynamic_shared";
const DEVICE_ENVIRONMENT: &str = "__omp_rtl_device_environment";
/// Variables that the host looks up in an image, and that must therefore survive linking.
const HOST_VISIBLE_GLOBALS: [&str; 2] = [DEVICE_ENVIRONMENT, "__warpomp_version"];

pub fn prepare_symbols(module: &mut Module) {
    rename_by_rust_path(module);
    assign_address_spaces(module);
    // Hidden visibility lets LTO drop unused entry points, and then fold the state that they write.
    for function in &mut module.functions {
        if function.is_defined() && !function.is_internal() {
            function.prefix = format!("hidden {}", strip_linkage(&function.prefix));
        }
    }
    // rustc's module flags would clash with clang's.
    module.trailer.retain(|line| !line.starts_with("!llvm."));
    module
        .globals
        .retain(|line| !line.starts_with("source_filename"));
    module
        .globals
        .insert(0, "source_filename = \"warpomp\"".to_owned());
}

/// Gives every Rust-mangled symbol internal linkage, and renames it to its path. A mangled name
/// contains a hash that depends on the checkout's directory, and makes PTX hard to read.
fn rename_by_rust_path(module: &mut Module) {
    let defined = module
        .functions
        .iter()
        .filter(|function| function.is_defined());
    let names = module
        .variables()
        .map(|found| found.0)
        .chain(defined.map(|function| function.name.as_str()));
    let (mut renamed, mut used_names) = (HashMap::new(), HashSet::new());
    for name in names {
        let path = match rustc_demangle::try_demangle(name.trim_matches('"')) {
            Ok(path) => format!("{path:#}").replace("warpomp_runtime", "warpomp"),
            Err(_) if name.starts_with("anon.") => "warpomp constant".to_owned(),
            Err(_) => continue,
        };
        let words: Vec<_> = path
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut readable = words.join("_");
        for suffix in 2.. {
            if used_names.insert(readable.clone()) {
                break;
            }
            readable = format!("{}_{suffix}", words.join("_"));
        }
        renamed.insert(name.to_owned(), readable);
    }
    for line in module.lines_mut() {
        text::replace_symbols(line, |name| renamed.get(name).map(|new| format!("@{new}")));
    }
    for function in &mut module.functions {
        if let Some(new) = renamed.get(&function.name) {
            function.name.clone_from(new);
            function.prefix = format!("internal {}", strip_linkage(&function.prefix));
        }
    }
    for line in &mut module.globals {
        if let Some((name, definition)) = line.split_once(" = ")
            && name
                .strip_prefix('@')
                .is_some_and(|name| used_names.contains(name))
            && !definition.starts_with("external ")
        {
            *line = format!("{name} = internal {}", strip_linkage(definition));
        }
    }
}

fn strip_linkage(definition: &str) -> &str {
    let keywords = ["internal ", "private ", "dso_local ", "hidden "];
    keywords
        .iter()
        .fold(definition, |rest, keyword| rest.trim_start_matches(keyword))
}

/// Moves variables into their address spaces, and casts each use back to a generic pointer.
fn assign_address_spaces(module: &mut Module) {
    let spaces: HashMap<String, u8> = module
        .variables()
        .filter_map(|(name, line)| match name {
            DEVICE_ENVIRONMENT => Some((name.to_owned(), 4)),
            DATA_SHARING_POOL_SYMBOL => Some((name.to_owned(), 1)),
            _ if line.contains(GLOBAL_SECTION) => Some((name.to_owned(), 1)),
            _ => (name == DYNAMIC_SHARED || line.contains(SHARED_SECTION))
                .then(|| (name.to_owned(), 3)),
        })
        .collect();
    let generic = |name: &str| {
        spaces
            .get(name)
            .map(|space| format!("addrspacecast (ptr addrspace({space}) @{name} to ptr)"))
    };

    for line in &mut module.globals {
        let Some(name) = text::find_symbols(line).next().map(str::to_owned) else {
            continue;
        };
        let Some((_, contents)) = line
            .split_once(" global ")
            .or(line.split_once(" constant "))
        else {
            continue;
        };
        let contents = contents
            .replace(SHARED_SECTION, "")
            .replace(GLOBAL_SECTION, "");
        *line = match (name.as_str(), spaces.get(&name)) {
            (DYNAMIC_SHARED, _) => {
                format!("@{name} = external addrspace(3) global [0 x i8], align 16")
            }
            (DEVICE_ENVIRONMENT, _) => {
                format!(
                    "@{name} = weak protected addrspace(4) externally_initialized global {contents}"
                )
            }
            // The host looks it up too, but only an image that uses the pool may keep it.
            (DATA_SHARING_POOL_SYMBOL, _) => format!(
                "@{name} = linkonce protected addrspace(1) externally_initialized global {contents}"
            ),
            (_, Some(space)) => format!("@{name} = internal addrspace({space}) global {contents}"),
            _ if HOST_VISIBLE_GLOBALS.contains(&name.as_str()) => {
                format!("@{name} = weak protected constant {contents}")
            }
            _ => {
                text::replace_symbols(line, generic);
                continue;
            }
        };
    }
    for line in module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.body)
    {
        text::replace_symbols(line, generic);
    }
    let used = HOST_VISIBLE_GLOBALS
        .map(|name| format!("ptr {}", generic(name).unwrap_or(format!("@{name}"))));
    module.globals.push(format!(
        "@llvm.used = appending global [{} x ptr] [{}], section \"llvm.metadata\"",
        used.len(),
        used.join(", ")
    ));
}
