//! The replacement names.

use std::collections::{BTreeMap, BTreeSet};

use warpomp_testkit::Language;

use crate::program::Program;
use crate::stable_hash::create_rng;

/// Names that clang, flang, LLVM's passes and the runtimes use. `@` is the unique part.
const TEMPLATES: [&str; 26] = [
    "pl_cond_@",
    "@$iv",
    "@$ref",
    "@_omp_outlined",
    "@_omp_outlined_wrapper",
    "@_omp_par",
    "@_debug__",
    "_omp_reduction_shuffle_and_reduce_func_@",
    "_omp_reduction_list_to_global_copy_func_@",
    "@_omp_reduction_func",
    "_omp_task_destructor_@",
    "_omp_task_entry_@",
    "omp_taskloop_dup_@",
    "@_kernel_environment",
    "@_static_loop_4u",
    "@_reduce_nowait",
    "@_barrier",
    "region_check_tid_@",
    "_globalized_locals_ty_@",
    "kmp_privates_t_@",
    "kmp_task_t_with_privates_@",
    "warpomp_@",
    "omp_@",
    "omp_set_@",
    "ompx_@",
    "_ZGVZ@",
];

/// A name nests this many templates, so that it matches a prefix, a suffix and substrings.
const TEMPLATES_PER_NAME: usize = 3;

const MAX_FORTRAN_NAME_LENGTH: usize = 63;

/// The part of the original identifier that a name keeps, for readability.
const MAX_STEM_LENGTH: usize = 16;

/// What the replacement names look like.
#[derive(Clone, Copy)]
pub enum NameStyle {
    /// From the templates that `seed` selects.
    CompilerGenerated { seed: u64 },
    /// Unlike any generated name.
    Neutral,
}

/// Maps each of `identifiers` to a new name. The name contains `_u` and the identifier's index, so
/// it differs from the other new names and from every real symbol.
pub fn create_names<'a>(
    program: &Program,
    identifiers: &'a BTreeSet<String>,
    style: NameStyle,
) -> BTreeMap<&'a str, String> {
    let create_entry = |(index, identifier): (usize, &'a String)| {
        let name = match style {
            NameStyle::Neutral => format!("name_u{index}"),
            NameStyle::CompilerGenerated { seed } => {
                let mut rng = create_rng(&format!("{seed}/{}/{identifier}", program.name));
                let stem = format!("{identifier:.MAX_STEM_LENGTH$}_u{index}");
                (0..TEMPLATES_PER_NAME).fold(stem, |name, _| {
                    let template = TEMPLATES[rng.usize(..TEMPLATES.len())];
                    apply_template(template, name, program.language)
                })
            }
        };
        (identifier.as_str(), name)
    };
    identifiers.iter().enumerate().map(create_entry).collect()
}

/// Substitutes `name` into `template`. Returns `name` if the result is too long for `language`.
fn apply_template(template: &str, name: String, language: Language) -> String {
    let result = template.replace('@', &name);
    if language != Language::Fortran {
        return result;
    }
    // A Fortran name starts with a letter and has no `$`.
    let prefix = if result.starts_with('_') { "x" } else { "" };
    let result = prefix.to_owned() + &result.replace('$', "_");
    if result.len() <= MAX_FORTRAN_NAME_LENGTH {
        result
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection;
    use proptest::prelude::*;
    use regex_lite::Regex;

    use super::*;
    use crate::expectations::Expectations;

    proptest! {
        #[test]
        fn fortran_names_are_valid_unique_and_from_a_template(
            identifiers in collection::btree_set("a{20}[a-z]{0,43}|[ab][01]?", 1..30),
            seed: u64,
        ) {
            let program = Program {
                name: "fortran/program.F90".into(),
                language: Language::Fortran,
                sources: Vec::new(),
                expectations: Expectations::default(),
            };
            let names = create_names(&program, &identifiers, NameStyle::CompilerGenerated { seed });
            let valid_name = Regex::new(r"^[A-Za-z]\w{0,62}$").unwrap();
            for name in names.values() {
                prop_assert!(valid_name.is_match(name), "{}", name);
                let mut affixes = TEMPLATES.iter().map(|template| template.replace('@', ""));
                prop_assert!(affixes.any(|affix| name.contains(&affix.replace('$', "_"))));
            }
            prop_assert_eq!(BTreeSet::from_iter(names.values()).len(), identifiers.len());
        }
    }
}
