//! The flags for flang. `warpomp_flang` runs its jobs.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use warpomp_process::{capture_output, join_argument, propagate_exit_status};
use warpomp_toolchain::get_file_version;

use crate::arguments::Stage;
use crate::cache::{self, Entry};
use crate::flags::{BuildConfig, LinkMode};
use crate::host_passes;

/// flang's own default is 3.1, which rejects clauses such as `use_device_addr`. These precede the
/// user's arguments, and the last version takes effect.
const OPENMP_FLAGS: [&str; 2] = ["-fopenmp", "-fopenmp-version=52"];

/// Lists the workarounds for flang's bugs to skip, separated by commas.
const DISABLE_VARIABLE: &str = "WARPOMP_DISABLE_WORKAROUND";

pub fn run_flang(
    mut flang: Command,
    config: &BuildConfig,
    stage: Stage,
    arguments: &[OsString],
) -> Result<ExitCode> {
    flang.args(OPENMP_FLAGS);
    let include_flag = get_include_flag(config)?;
    if stage > Stage::Parse {
        flang.args(config.get_arch_flag());
        // flang 23 takes no --cuda-path, and otherwise fails unless it finds a toolkit by itself.
        flang.args((config.llvm.major >= 23).then_some("-nogpulib"));
    }
    flang.args(config.get_link_flags(stage)?);
    if stage == Stage::Link {
        // clang's driver passes these to clang-linker-wrapper, and flang's does not.
        for option in [
            join_argument("--device-compiler=--cuda-path=", &config.cuda_overlay),
            "--device-compiler=-flto=full".into(),
        ] {
            flang.arg("-Xlinker").arg(option);
        }
    }
    flang.args(arguments).args(include_flag);

    let disabled = env::var(DISABLE_VARIABLE).unwrap_or_default();
    let disabled = Vec::from_iter(disabled.split_terminator(','));
    let known = warpomp_flang::list_workarounds(config.llvm.major);
    if let Some(name) = disabled.iter().find(|name| !known.contains(name)) {
        bail!(
            "{DISABLE_VARIABLE}: unknown workaround `{name}`; expected one of {}",
            known.join(", ")
        );
    }
    let options = warpomp_flang::Options {
        llvm: &config.llvm,
        ptx_feature: &config.cuda.select_ptx_feature(config.llvm.major),
        uses_link_step: matches!(config.link_mode, LinkMode::LinkStep),
        disabled_workarounds: &disabled,
        prepare_host_job: &|job| host_passes::prepare_flang_job(&config.llvm, job),
        default_flag_diagnostics: &probe_default_flag_diagnostics(&flang)?,
    };
    Ok(propagate_exit_status(warpomp_flang::run_jobs(
        &flang, &options,
    )?))
}

/// What `flang` prints for an empty source file under [`OPENMP_FLAGS`], without and with colours.
/// flang warns of any version after 3.1 in each job, and flang 22 has no option that disables this.
fn probe_default_flag_diagnostics(flang: &Command) -> Result<Vec<Vec<u8>>> {
    const COLOR_FLAGS: [&str; 2] = ["-fno-color-diagnostics", "-fcolor-diagnostics"];
    let file_names = COLOR_FLAGS.map(|flag| flag.trim_start_matches('-'));
    let flang = flang.get_program();
    let inputs = (get_file_version(flang.as_ref())?, OPENMP_FLAGS);
    let dir = cache::get_or_create_dir("flang", inputs, &file_names, |dir| {
        let source = dir.join("empty.f90");
        fs::write(&source, "")?;
        for (color_flag, file_name) in COLOR_FLAGS.into_iter().zip(file_names) {
            let mut probe = Command::new(flang);
            probe.args(OPENMP_FLAGS).args([color_flag, "-E"]);
            let output = capture_output(probe.arg(&source))?;
            ensure!(
                output.status.success(),
                "{} fails on an empty source file:\n{}",
                flang.display(),
                String::from_utf8_lossy(&output.stderr).trim_end()
            );
            fs::write(dir.join(file_name), output.stderr)?;
        }
        Ok(())
    })?;
    let read_file = |name| Ok(fs::read(dir.join(name))?);
    file_names.into_iter().map(read_file).collect()
}

/// Debian's flang keeps `omp_lib.h` among its intrinsic modules, where `include` does not look.
fn get_include_flag(config: &BuildConfig) -> Result<Option<OsString>> {
    let major = config.llvm.major;
    let module_dirs = [
        "include/flang".into(),
        format!("lib/clang/{major}/finclude/flang/{ARCH}-pc-linux-gnu"),
    ];
    let headers = module_dirs.map(|dir: String| config.llvm.prefix.join(dir).join("omp_lib.h"));
    let Some(header) = headers.into_iter().find(|header| header.is_file()) else {
        return Ok(None);
    };
    let dir = cache::unpack_entries("include", &[("omp_lib.h", Entry::Link(header))])?;
    Ok(Some(join_argument("-I", dir)))
}
