//! Reads real programs, and compares with the output of NVIDIA's tools.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warpomp_cubin::{Cubin, Error, ImageKind, Occupancy, find_device_images};
use warpomp_testkit::{Warpomp, create_command, create_temp_dir, run_command};
use warpomp_toolchain::{Cuda, DEFAULT_LLVM, Llvm};

fn get_source_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(name)
}

fn build_sample(flags: &[&str]) -> Result<Vec<u8>> {
    let dir = create_temp_dir()?;
    let output = dir.path().join("sample");
    let flags = [flags, &["-O2", "-fno-math-errno", "-gline-tables-only"]].concat();
    Warpomp::locate()?.compile(&[get_source_path("sample.c")], &flags, &output)?;
    Ok(fs::read(output)?)
}

fn run_cuobjdump(option: &str, cubin: &[u8]) -> Result<String> {
    let dir = create_temp_dir()?;
    let file = dir.path().join("image.cubin");
    fs::write(&file, cubin)?;
    let tool = Cuda::find(None, DEFAULT_LLVM)?.find_tool("cuobjdump")?;
    Ok(run_command(create_command(tool).arg(option).arg(file))?
        .require_success()?
        .stdout)
}

fn check_sample(flags: &[&str], arch: u32) -> Result<()> {
    let host = build_sample(&[flags, &[&format!("--offload-arch=sm_{arch}")]].concat())?;
    let [image] = find_device_images(&host)?[..] else {
        panic!("one image was expected")
    };
    assert_eq!(
        (image.kind, image.arch),
        (ImageKind::Cubin, format!("sm_{arch}").as_str())
    );
    assert_eq!(Cubin::read_length(image.bytes)?, image.bytes.len());
    let cubin = Cubin::parse(image.bytes)?;
    assert_eq!(cubin.arch(), arch);
    assert_eq!(cubin.global("answer"), Some(&42_u32.to_le_bytes()[..]));
    assert_eq!(
        cubin.runtime_version(),
        Some(concat!("warpomp ", env!("CARGO_PKG_VERSION")))
    );

    let usage = run_cuobjdump("-res-usage", image.bytes)?;
    // Four target regions, and the two other entries that the link step gives them.
    assert_eq!(cubin.kernels().len(), 6);
    for kernel in cubin.kernels() {
        let stack = kernel
            .stack_bytes
            .map_or("UNKNOWN".into(), |bytes| bytes.to_string());
        let (name, registers, shared) = (&kernel.name, kernel.registers, kernel.shared_bytes);
        let line = format!("{name}:\n  REG:{registers} STACK:{stack} SHARED:{shared} ");
        assert!(usage.contains(&line), "{line}\nis not in\n{usage}");
    }
    let stacks: Vec<_> = cubin
        .kernels()
        .iter()
        .filter(|kernel| !kernel.name.contains("_warpomp_"))
        .map(|kernel| kernel.stack_bytes)
        .collect();
    assert!(
        matches!(stacks[..], [Some(_), Some(_), Some(80..), None]),
        "{stacks:?}"
    );

    let dump = run_cuobjdump("-elf", image.bytes)?;
    for (name, bytes) in cubin.frames() {
        let mut lines = dump
            .lines()
            .filter(|line| line.contains(&format!("function: {name}(")));
        let size = format!("frame size: {bytes:#x}");
        assert!(
            lines.any(|line| line.trim_end().ends_with(&size)),
            "{name} with {size}"
        );
    }

    let ptx = &cubin.read_ptx()?[0].text;
    let ptx_line = ptx
        .lines()
        .position(|line| line.contains("sqrt.rn"))
        .context("no square root")?;
    let text = fs::read_to_string(get_source_path("sample.c"))?;
    let line = text
        .lines()
        .position(|line| line.contains("square root"))
        .context("no marker")?;
    let location = cubin
        .read_source_map()?
        .locate(0, ptx_line as u32 + 1)
        .context("no source location")?
        .to_string();
    assert!(
        location.ends_with(&format!("sample.c:{}", line + 1)),
        "{location}"
    );
    Ok(())
}

#[test]
fn reads_program_from_llvm_22_and_cuda_13() -> Result<()> {
    check_sample(&[], 90)
}

#[test]
fn reads_program_from_llvm_23() -> Result<()> {
    check_sample(&["--llvm", "23"], 90)
}

#[test]
fn reads_program_from_llvm_19_and_cuda_12() -> Result<()> {
    check_sample(&["--llvm", "19"], 80)
}

#[test]
fn reads_shared_library_for_sm_100() -> Result<()> {
    check_sample(&["-shared", "-fPIC"], 100)
}

#[test]
fn an_object_holds_bitcode() -> Result<()> {
    let object = build_sample(&["-c"])?;
    let kinds: Vec<_> = find_device_images(&object)?
        .iter()
        .map(|image| image.kind)
        .collect();
    assert_eq!(kinds, [ImageKind::Bitcode]);
    Ok(())
}

#[test]
fn host_only_and_non_elf_files_are_distinguished() -> Result<()> {
    let host_only = fs::read(std::env::current_exe()?)?;
    assert!(find_device_images(&host_only)?.is_empty());
    assert!(matches!(Cubin::parse(&host_only), Err(Error::NotCubin)));
    assert!(matches!(find_device_images(b"text"), Err(Error::NotElf)));
    Ok(())
}

/// Parses every device image of `host`, including its line tables.
fn read_all(host: &[u8]) -> warpomp_cubin::Result<()> {
    find_device_images(host)?.iter().try_for_each(|image| {
        Cubin::read_length(image.bytes)?;
        let cubin = Cubin::parse(image.bytes)?;
        cubin.runtime_version();
        cubin.read_source_map().map(drop)
    })
}

#[test]
fn corrupt_files_return_errors_without_panicking() -> Result<()> {
    // Without the static host runtime, most of the file is data that the readers parse.
    let host = build_sample(&["--host-runtime=llvm"])?;
    let cubin = find_device_images(&host)?[0].bytes;
    for length in (0..cubin.len()).step_by(97) {
        assert!(Cubin::parse(&cubin[..length.min(cubin.len() / 2)]).is_err());
        assert!(read_all(&host[..length]).is_err());
    }

    // Lengths and offsets are most likely to go wrong at their extremes.
    let word = prop_oneof![
        Just(0),
        Just(u32::MAX),
        Just(1 << 31),
        0..256_u32,
        any::<u32>()
    ];
    let corruptions = prop::collection::vec((any::<Index>(), word), 1..40);
    let config = Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let rejected_count = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&corruptions, |corruptions| {
        let mut file = host.clone();
        let words = file.as_chunks_mut().0;
        for (index, word) in corruptions {
            *index.get_mut(words) = word.to_le_bytes();
        }
        rejected_count.set(rejected_count.get() + u32::from(read_all(&file).is_err()));
        Ok(())
    });
    outcome.map_err(|error| anyhow::anyhow!("{error}"))?;
    assert!(
        rejected_count.get() > 300,
        "too few corrupted files were rejected: {rejected_count:?}"
    );
    Ok(())
}

#[test]
fn occupancy_matches_the_toolkits_calculator() -> Result<()> {
    let dir = create_temp_dir()?;
    let calculator = dir.path().join("calculator");
    let mut compiler = create_command(Llvm::find(DEFAULT_LLVM)?.find_tool("clang++")?);
    compiler
        .arg("-I")
        .arg(Cuda::find(None, DEFAULT_LLVM)?.root.join("include"));
    run_command(
        compiler
            .arg(get_source_path("occupancy.cpp"))
            .arg("-o")
            .arg(&calculator),
    )?
    .require_success()?;
    let table = run_command(&mut create_command(calculator))?
        .require_success()?
        .stdout;
    assert!(table.lines().count() > 10_000);
    for line in table.lines() {
        let row = line
            .split(' ')
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()?;
        assert_eq!(
            Occupancy::on_h100(row[0], row[1], row[2]).blocks_per_sm,
            row[3],
            "{line}"
        );
    }
    Ok(())
}
