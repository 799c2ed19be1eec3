//! Selects the build configurations and `--check` seeds of a program.
//!
//! The selection depends only on the program itself, so adding a program changes no other test.

use crate::build_config::BuildConfig;
use crate::build_config::LinkMode::{self, BitcodeOnly, Llvm19, Llvm22, Llvm23};
use crate::program::Program;
use crate::stable_hash::create_rng;

/// The configuration that most users build with.
pub const DEFAULT_CONFIG: BuildConfig = BuildConfig::new(Llvm22, 2);

/// Every program is tested in each of these that supports it.
const REQUIRED_CONFIGS: [BuildConfig; 4] = [
    DEFAULT_CONFIG,
    BuildConfig::new(Llvm22, 0),
    BuildConfig::new(Llvm19, 2),
    BuildConfig::new(Llvm23, 2),
];

/// Its device image is that of [`DEFAULT_CONFIG`], so it needs no run with `--check`. A program's
/// renamed test uses it, which saves a build.
pub const LIBOMPTARGET_CONFIG: BuildConfig = DEFAULT_CONFIG.with_libomptarget();

/// Tested only with [`Coverage::Full`].
const FULL_VARIATIONS: [BuildConfig; 5] = [
    LIBOMPTARGET_CONFIG,
    BuildConfig::new(Llvm23, 0),
    BuildConfig::new(Llvm23, 3).with_debug_info().with_sm(80),
    BuildConfig::new(Llvm22, 0).with_libomptarget(),
    BuildConfig::new(Llvm19, 2).with_libomptarget(),
];

/// Required of the small programs, and a variation for the others.
const LLVM_19_UNOPTIMIZED: BuildConfig = BuildConfig::new(Llvm19, 0);

const VARIATIONS: [BuildConfig; 10] = [
    LLVM_19_UNOPTIMIZED,
    BuildConfig::new(BitcodeOnly, 2),
    BuildConfig::new(Llvm22, 3).with_debug_info().with_sm(80),
    BuildConfig::new(Llvm19, 1).with_sm(86),
    BuildConfig::new(BitcodeOnly, 0),
    BuildConfig::new(Llvm22, 1).with_sm(75),
    BuildConfig::new(Llvm19, 3).with_debug_info().with_sm(75),
    BuildConfig::new(Llvm22, 0).with_debug_info().with_sm(89),
    BuildConfig::new(Llvm22, 2).with_sm(100),
    BuildConfig::new(Llvm22, 3).with_sm(120),
];

/// How much of the matrix to test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The required configurations, and for each program one variation or its renamed test.
    Sampled,
    /// Every configuration for every program.
    Full,
    /// One compiler at `-O2`, for a version that the others leave out.
    Only(LinkMode),
}

/// One build of a program, and the seeds to check it with.
#[derive(Debug, PartialEq, Eq)]
pub struct TestCase {
    /// How to build the program.
    pub config: BuildConfig,
    /// One run with `--check` for each.
    pub seeds: Vec<u32>,
}

/// Whether `program` gets its renamed test in place of a variation. Both would make CI too slow.
pub fn is_renamed_in_sample(program: &Program) -> bool {
    create_rng(&format!("renamed/{}", program.name)).bool()
}

/// Returns the test cases of `program`. Their seeds differ, so each tests new interleavings.
pub fn select_test_cases(program: &Program, coverage: Coverage) -> Vec<TestCase> {
    // The programs in `cases/` are small, and each represents a class of runtime bugs.
    let is_small = program.name.starts_with("cases/");
    let create_test_case = |config| {
        let seed_count = match (is_small, coverage) {
            _ if config == LIBOMPTARGET_CONFIG => 0,
            (true, Coverage::Full) => 3,
            (true, _) => 2,
            (false, _) => usize::from(coverage == Coverage::Full || config == DEFAULT_CONFIG),
        };
        let mut rng = create_rng(&format!("{}::{config}", program.name));
        let seeds = (0..seed_count).map(|_| rng.u32(1..)).collect();
        TestCase { config, seeds }
    };
    let is_supported = |config: &BuildConfig| config.supports(program);
    if let Coverage::Only(link_mode) = coverage {
        let config = Some(BuildConfig::new(link_mode, 2)).filter(is_supported);
        return Vec::from_iter(config.map(create_test_case));
    }
    let mut required = REQUIRED_CONFIGS.to_vec();
    required.extend(is_small.then_some(LLVM_19_UNOPTIMIZED));
    required.retain(is_supported);
    let mut variations = VARIATIONS.to_vec();
    variations.retain(|config| is_supported(config) && !required.contains(config));
    if coverage == Coverage::Sampled {
        let variation = create_rng(&program.name).choice(variations);
        variations = Vec::from_iter(variation.filter(|_| !is_renamed_in_sample(program)));
    } else {
        variations.extend(FULL_VARIATIONS.into_iter().filter(is_supported));
    }
    required
        .into_iter()
        .chain(variations)
        .map(create_test_case)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::sample;
    use warpomp_testkit::Language;

    use super::*;
    use crate::expectations::Expectations;

    fn select_configs(program: &Program) -> Vec<String> {
        let cases = select_test_cases(program, Coverage::Sampled);
        cases.iter().map(|case| case.config.to_string()).collect()
    }

    fn create_program(name: &str, language: Language, expectations: Expectations) -> Program {
        Program {
            name: name.into(),
            language,
            sources: Vec::new(),
            expectations,
        }
    }

    proptest! {
        #[test]
        fn every_program_gets_the_required_configs_and_a_variation_or_renaming(
            name in "(cases|sync)/[a-z]{1,12}",
            language in sample::select(vec![Language::C, Language::Cxx, Language::Fortran]),
            (needs_link_step, excludes_llvm_19, excludes_libomptarget) in any::<(bool, bool, bool)>(),
        ) {
            let expectations = Expectations {
                needs_link_step, excludes_libomptarget,
                excluded_llvm_versions: Vec::from_iter(excludes_llvm_19.then_some(19)),
                ..Expectations::default()
            };
            let program = create_program(&name, language, expectations);
            let is_clang = language != Language::Fortran;
            let mut expected = vec!["llvm22-O2", "llvm22-O0"];
            let supports_llvm_19 = is_clang && !excludes_llvm_19;
            expected.extend(supports_llvm_19.then_some("llvm19-O2"));
            expected.push("llvm23-O2");
            expected.extend((supports_llvm_19 && name.starts_with("cases/")).then_some("llvm19-O0"));

            let mut actual = select_configs(&program);
            let variation = match is_renamed_in_sample(&program) {
                true => String::new(),
                false => actual.pop().unwrap(),
            };
            prop_assert!(!actual.contains(&variation));
            prop_assert_eq!(actual, expected);
            prop_assert!(!variation.starts_with("llvm19") || supports_llvm_19);
            prop_assert!(!variation.starts_with("alone") || (is_clang && !needs_link_step && !excludes_libomptarget));
            prop_assert!(!select_test_cases(&program, Coverage::Sampled)[0].seeds.is_empty());
        }
    }

    /// Fixed values fail on any dependence on the process, the Rust release or other programs.
    #[test]
    fn selection_depends_only_on_the_program() {
        let program = create_program("sync/locks.c", Language::C, Expectations::default());
        let cases = select_test_cases(&program, Coverage::Sampled);
        let actual = (cases[0].seeds[0], cases[4].config.to_string());
        assert_eq!(actual, (2_082_337_667, "alone-O2".into()));
    }

    #[test]
    fn every_config_is_selected_for_some_program() {
        let programs = Program::read_all().unwrap();
        let actual: BTreeSet<_> = programs.iter().flat_map(select_configs).collect();
        let configs = REQUIRED_CONFIGS.iter().chain(&VARIATIONS);
        assert_eq!(actual, configs.map(ToString::to_string).collect());
    }
}
