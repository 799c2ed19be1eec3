//! Translates the options of nvc, nvc++ and nvfortran, or rejects them and names the alternative.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};

use crate::arguments::TOOL_OPTIONS;
use crate::compile::Language;
use crate::report_option::REPORT_OPTION;

const UNIFIED_MEMORY_FLAG: &str = "-fopenmp-force-usm";

/// The prefixes of the values of `-gpu` that have no equivalent, and no effect on a result.
const TUNING_VALUES: [&str; 5] = ["loadcache:", "maxregcount:", "pinned", "ptxinfo", "unroll"];

/// `arguments`, with each option of NVHPC's replaced by its equivalents.
pub fn translate_arguments(language: Language, arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut translated = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        let equivalents =
            translate_option(language, &text).with_context(|| format!("NVHPC's option {text}"))?;
        match equivalents {
            Some(equivalents) => translated.extend(equivalents.into_iter().map(OsString::from)),
            None => translated.push(argument.clone()),
        }
        if TOOL_OPTIONS.contains(&&*text) {
            translated.extend(arguments.next().cloned());
        }
    }
    Ok(translated)
}

/// `None` if `option` is not one of NVHPC's.
fn translate_option(language: Language, option: &str) -> Result<Option<Vec<String>>> {
    let (name, list) = option.split_once('=').unwrap_or((option, ""));
    let values = list.split_terminator(',');
    let is_fortran = language == Language::Fortran;
    let equivalent = match (name, list) {
        ("-gpu", _) => {
            return values
                .filter_map(|value| translate_gpu_value(value).transpose())
                .collect::<Result<_>>()
                .map(Some);
        }
        ("-cudalib", "") => bail!("name the libraries, as in -cudalib=cublas"),
        ("-cudalib", _) => return Ok(Some(values.map(|library| format!("-l{library}")).collect())),
        ("-mp" | "-target", "multicore") => bail!(
            "warpomp always offloads; run with OMP_TARGET_OFFLOAD=disabled to keep target regions on the host"
        ),
        ("-mp", _) | ("-target", "gpu") => return Ok(Some(Vec::new())),
        ("-stdpar", _) if !is_fortran => bail!(
            "C++ parallel algorithms are not offloaded; write the loop under `#pragma omp target teams distribute parallel for`"
        ),
        ("-stdpar", "" | "gpu") => "-fdo-concurrent-to-openmp=device",
        ("-stdpar", "multicore") => "-fdo-concurrent-to-openmp=host",
        ("-stdpar", _) => bail!("expected -stdpar=gpu or -stdpar=multicore"),
        ("-acc", _) => bail!("OpenACC is not supported; use OpenMP's target directives"),
        ("-cuda", "") => "-lcudart",
        ("-Minfo", _) => REPORT_OPTION,
        ("-fast", "") => "-O3",
        ("-Mpreprocess", "") if is_fortran => "-cpp",
        ("-module", "") if is_fortran => "-J",
        _ => return Ok(None),
    };
    Ok(Some(vec![equivalent.to_owned()]))
}

/// The equivalent of one value of `-gpu`. `None` if it needs none.
fn translate_gpu_value(value: &str) -> Result<Option<String>> {
    let capability = value.strip_prefix("cc").or(value.strip_prefix("sm_"));
    Ok(Some(match (value, capability) {
        (_, Some("native")) => "--offload-arch=native".into(),
        (_, Some(number)) if number.starts_with(|first: char| first.is_ascii_digit()) => {
            format!("--offload-arch=sm_{number}")
        }
        (_, Some(_)) => bail!("list the architectures, as in --offload-arch=sm_80,sm_90"),
        ("unified" | "mem:unified", _) => UNIFIED_MEMORY_FLAG.into(),
        ("managed" | "mem:managed", _) => {
            eprintln!(
                "warpomp: warning: -gpu={value} is taken as {UNIFIED_MEMORY_FLAG}, which needs a GPU that can access host memory (HMM or ATS)"
            );
            UNIFIED_MEMORY_FLAG.into()
        }
        ("lineinfo" | "debug", _) => "-g".into(),
        ("mem:separate" | "nomanaged" | "nounified" | "rdc" | "nordc" | "lto" | "fma", _) => {
            return Ok(None);
        }
        ("fastmath", _) => {
            eprintln!(
                "warpomp: warning: -gpu={value} is ignored; -ffast-math applies to host and device"
            );
            return Ok(None);
        }
        _ if TUNING_VALUES.iter().any(|prefix| value.starts_with(prefix)) => {
            eprintln!("warpomp: warning: -gpu={value} is ignored");
            return Ok(None);
        }
        _ if value.starts_with("cuda") => {
            bail!("select the toolkit with --cuda-path=DIR or CUDA_HOME")
        }
        _ => bail!("`{value}` has no equivalent; docs/nvhpc.md lists the values that have one"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate_line(language: Language, line: &str) -> Result<String> {
        let arguments = Vec::from_iter(line.split(' ').map(OsString::from));
        Ok(translate_arguments(language, &arguments)?
            .join(" ".as_ref())
            .display()
            .to_string())
    }

    #[test]
    fn options_become_their_equivalents() -> Result<()> {
        for (line, expected) in [
            (
                "-mp=gpu -gpu=cc80,cc90a,rdc a.f90",
                "--offload-arch=sm_80 --offload-arch=sm_90a a.f90",
            ),
            (
                "-gpu=mem:unified -Minfo=mp,accel",
                "-fopenmp-force-usm --report",
            ),
            (
                "-stdpar -module out",
                "-fdo-concurrent-to-openmp=device -J out",
            ),
            ("-cuda -cudalib=cublas,cufft", "-lcudart -lcublas -lcufft"),
            (
                "-MP -mpopcnt -target x86_64 -Xlinker -fast",
                "-MP -mpopcnt -target x86_64 -Xlinker -fast",
            ),
        ] {
            assert_eq!(translate_line(Language::Fortran, line)?, expected);
        }
        Ok(())
    }

    #[test]
    fn an_option_without_an_equivalent_names_the_alternative() {
        for (option, expected_message) in [
            ("-stdpar=gpu", "omp target teams"),
            ("-acc", "OpenMP"),
            ("-mp=multicore", "OMP_TARGET_OFFLOAD"),
            ("-gpu=cc90,cuda12.4", "--cuda-path"),
            ("-gpu=ccall", "--offload-arch"),
            ("-gpu=flushz", "`flushz` has no equivalent"),
        ] {
            let message = format!("{:#}", translate_line(Language::Cxx, option).unwrap_err());
            assert!(
                message.contains(option) && message.contains(expected_message),
                "{message}"
            );
        }
    }
}
