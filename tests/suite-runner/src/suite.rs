//! Finds the tests in a directory, and the settings that each needs.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpomp_testkit::Language;

/// The directories of OpenMP_VV that are run, and the flag for each. For 4.5 the compiler's default
/// version applies.
const OPENMP_VV_VERSIONS: [(&str, Option<&str>); 4] = [
    ("4.5", None),
    ("5.0", Some("-fopenmp-version=50")),
    ("5.1", Some("-fopenmp-version=51")),
    ("5.2", Some("-fopenmp-version=52")),
];

/// The host's team sizes, on which some of OpenMP_VV's tests depend. Idle threads do not spin.
const OPENMP_VV_ENVIRONMENT: [(&str, &str); 3] = [
    ("OMP_NUM_THREADS", "8"),
    ("KMP_TEAMS_THREAD_LIMIT", "256"),
    ("KMP_BLOCKTIME", "0"),
];

pub struct Test {
    /// The path of its source from the suite's directory, or in OpenMP_VV from `tests`.
    pub name: String,
    pub language: Language,
    /// With its sources.
    pub compiler_arguments: Vec<OsString>,
    pub environment: Vec<(String, String)>,
}

/// The tests below `suite_dir`, in the order of their names. A checkout of OpenMP_VV, or any
/// directory of one, is recognized by its `ompvv/ompvv.h`.
pub fn find_tests(suite_dir: &Path) -> Result<Vec<Test>> {
    let suite_dir = suite_dir
        .canonicalize()
        .with_context(|| format!("cannot read {}", suite_dir.display()))?;
    let openmp_vv_root = suite_dir
        .ancestors()
        .find(|dir| dir.join("ompvv/ompvv.h").is_file());
    let mut tests = Vec::new();
    for source in list_files(&suite_dir)? {
        let Ok(language) = Language::from_path(&source) else {
            continue;
        };
        let test = Test {
            name: source.strip_prefix(&suite_dir)?.display().to_string(),
            language,
            compiler_arguments: vec![source.clone().into()],
            environment: Vec::new(),
        };
        tests.extend(match openmp_vv_root {
            Some(root) => configure_for_openmp_vv(test, &source, root),
            None => Some(test),
        });
    }
    ensure!(!tests.is_empty(), "{} holds no test", suite_dir.display());
    tests.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(tests)
}

fn list_files(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => files.extend(list_files(&entry.path())?),
            false => files.push(entry.path()),
        }
    }
    Ok(files)
}

/// Applies the conventions of the suite's Makefile. `None` if `source` is not a test that is run.
fn configure_for_openmp_vv(mut test: Test, source: &Path, root: &Path) -> Option<Test> {
    let name = source.strip_prefix(root.join("tests")).ok()?;
    let (_, version_flag) = OPENMP_VV_VERSIONS
        .iter()
        .find(|(version, _)| name.starts_with(version))?;
    test.name = name.display().to_string();
    test.compiler_arguments
        .extend(version_flag.map(OsString::from));
    test.compiler_arguments
        .extend(["-I".into(), root.join("ompvv").into()]);
    if test.name.contains("static_lib") {
        test.compiler_arguments
            .push(root.join("ompvv/libompvv.c").into());
    }
    test.environment = OPENMP_VV_ENVIRONMENT
        .map(|(name, value)| (name.into(), value.into()))
        .into();
    // test_omp_num_teams_env_2.c runs with OMP_NUM_TEAMS=2.
    let stem = source.file_stem()?.to_string_lossy();
    if let Some((variable, value)) = stem
        .strip_prefix("test_")
        .and_then(|rest| rest.rsplit_once("_env_"))
    {
        test.environment
            .push((variable.to_uppercase(), value.into()));
    }
    Some(test)
}
