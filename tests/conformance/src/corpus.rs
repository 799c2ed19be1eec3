//! Every runtime symbol that a compiler can reference is defined.
//!
//! The corpus is only linked, and at `-O0`, so that no reference is optimized away: the CUDA linker
//! then names each symbol that the runtime lacks.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use warpomp_testkit::{Language, Warpomp, create_temp_dir, run_command};

use crate::build_config::{BuildConfig, LinkMode};
use crate::program::{Program, get_programs_directory};

/// Routines whose names contain one of these manage devices, tools or the host's settings from the
/// host. OpenMP 5.2 leaves a call from a target region unspecified, or does not have them.
const HOST_ONLY_SUBSTRINGS: [&str; 11] = [
    "omp_target_",
    "omp_get_mapped_ptr",
    "omp_get_gprivate_limit",
    "interop",
    "omp_pause_",
    "omp_control_tool",
    "omp_display_env",
    "memspace",
    "omp_get_device_a",
    "omp_get_devices_",
    "ompx_dump_mapping_tables",
];

/// Links `file` of `tests/programs/corpus`.
pub fn link_constructs(warpomp: &Warpomp, link_mode: LinkMode, file: &str) -> Result<()> {
    let program = Program::read(&get_programs_directory().join("corpus").join(file))?;
    BuildConfig::new(link_mode, 0)
        .build(warpomp, &program)
        .map(drop)
}

/// Links a kernel that refers to every device routine that the compiler's own headers declare.
pub fn link_headers(warpomp: &Warpomp, link_mode: LinkMode) -> Result<()> {
    const INCLUDES: &str = "#include <omp.h>\n#include <ompx.h>\n";
    let (config, directory) = (BuildConfig::new(link_mode, 0), create_temp_dir()?);
    let source = directory.path().join("routines.c");
    fs::write(&source, INCLUDES)?;
    let mut preprocess = config.create_compiler_command(warpomp, Language::C);
    preprocess.args(["-E", "--offload-host-only"]).arg(&source);
    let declarations = run_command(&mut preprocess)?.require_success()?.stdout;

    let routines = find_device_routines(&declarations);
    ensure!(routines.len() > 80, "the headers declare only {routines:?}");
    let references: String = routines
        .iter()
        .map(|routine| format!("    sink = (void *){routine};\n"))
        .collect();
    let main = format!(
        "int main(void) {{\n#pragma omp target\n  {{\n    void *volatile sink;\n\
         #ifdef __NVPTX__\n{references}#endif\n  }}\n}}\n"
    );
    fs::write(&source, INCLUDES.to_owned() + &main)?;
    config.build(warpomp, &Program::read(&source)?).map(drop)
}

/// Returns the OpenMP names in `declarations` that precede an opening parenthesis.
fn find_device_routines(declarations: &str) -> BTreeSet<&str> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    declarations
        .split('(')
        .filter_map(|before| before.trim_end().rsplit(is_separator).next())
        .filter(|name| {
            let prefixes = ["omp_", "ompc_", "ompx_"];
            prefixes.iter().any(|prefix| name.starts_with(prefix))
        })
        .filter(|name| !HOST_ONLY_SUBSTRINGS.iter().any(|part| name.contains(part)))
        .collect()
}
