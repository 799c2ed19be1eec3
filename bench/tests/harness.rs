//! The benchmark, end to end on its smallest problem, and its validation of the programs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use serde_json::Value;
use warpomp_bench::Options;
use warpomp_testkit::create_temp_dir;

/// Runs the benchmark on the small dot product, with `option` naming the directory of programs.
fn run_dot_benchmark(dir: &Path, option: &str) -> Result<()> {
    let to_string = |path: &Path| path.to_string_lossy().into_owned();
    let dir_options = [
        "--out".into(),
        to_string(dir),
        option.into(),
        to_string(&dir.join("exported")),
    ];
    let arguments = ["compare", "dot", "--sim", "--size=small", "--language=c"].map(String::from);
    warpomp_bench::run_benchmark(Options::try_parse_from(
        arguments.into_iter().chain(dir_options),
    )?)
}

fn find_program(dir: &Path, variant: &str) -> Result<PathBuf> {
    let prefix = dir
        .join(format!("exported/dot-{variant}-"))
        .to_string_lossy()
        .into_owned();
    let mut paths = fs::read_dir(dir.join("exported"))?
        .flatten()
        .map(|entry| entry.path());
    paths
        .find(|path| path.to_string_lossy().starts_with(&prefix))
        .context("not exported")
}

fn read_measurements(dir: &Path) -> Result<Vec<Value>> {
    let results: Value = serde_json::from_slice(&fs::read(dir.join("results.json"))?)?;
    let cells = results["rows"][0]["cells"].as_array().context("no row")?;
    Ok(cells
        .iter()
        .map(|cell| cell["measurement"].clone())
        .collect())
}

#[test]
fn measures_every_variant_and_rejects_invalid_programs() -> Result<()> {
    let dir = create_temp_dir()?;
    let dir = dir.path();
    run_dot_benchmark(dir, "--export")?;
    run_dot_benchmark(dir, "--prebuilt")?;
    let all = read_measurements(dir)?;
    assert_eq!(all.len(), 6);
    // The CUDA version copies the sum in, launches, and copies it out.
    let cuda = &all[5]["Ok"]["Simulated"];
    let host_counts = [
        "launch_count",
        "driver_call_count",
        "wait_count",
        "copied_bytes",
    ];
    assert_eq!(
        host_counts.map(|key| cuda[key].as_u64()),
        [1, 3, 1, 16].map(Some)
    );
    for measurement in all {
        assert!(
            measurement["Ok"]["Simulated"]["modelled_cycles"].as_u64() > Some(0),
            "{measurement}"
        );
    }
    assert!(fs::read_to_string(dir.join("results.md"))?.contains("Modelled"));

    // A program that reports mismatches, or launches nothing, has no result.
    for (mismatch_count, failure) in [(1, "WrongAnswer"), (0, "NoAnswer")] {
        let cuda = find_program(dir, "cuda")?;
        fs::write(
            &cuda,
            format!(
                "#!/bin/sh\necho 'region: 1 0'\necho 'region: 1 0'\necho 'size 5000: {mismatch_count} wrong'\n"
            ),
        )?;
        run_dot_benchmark(dir, "--prebuilt")?;
        assert!(read_measurements(dir)?[5]["Err"][failure].is_string());
    }

    for (actual_variant, labelled_variant) in
        [("llvm22", "llvm19"), ("ours", "llvm22"), ("llvm19", "ours")]
    {
        fs::copy(
            find_program(dir, actual_variant)?,
            find_program(dir, labelled_variant)?,
        )?;
        let error = run_dot_benchmark(dir, "--prebuilt")
            .expect_err(actual_variant)
            .to_string();
        assert!(
            error.contains(&format!("dot-{labelled_variant}-")) && error.contains("does not hold"),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn plain_loops_match_their_cuda_versions() -> Result<()> {
    let dir = create_temp_dir()?;
    let arguments =
        "compare triad stencil2d solver --sim --size=small --language=c --variant=ours,cuda --out";
    let out_dir = dir.path().to_string_lossy();
    warpomp_bench::run_benchmark(Options::try_parse_from(
        arguments.split(' ').chain([&*out_dir]),
    )?)?;
    let results: Value = serde_json::from_slice(&fs::read(dir.path().join("results.json"))?)?;
    let rows = results["rows"].as_array().context("no rows")?;
    assert_eq!(rows.len(), 3);
    let max_ratios = [
        ("modelled_cycles", 1.1),
        ("lane_instructions", 1.3),
        ("barrier_arrivals", 1.0),
        ("wait_count", 1.0),
    ];
    for row in rows {
        for (key, max_ratio) in max_ratios {
            let get_count = |index: usize| {
                row["cells"][index]["measurement"]["Ok"]["Simulated"][key]
                    .as_f64()
                    .context(key)
            };
            assert!(get_count(0)? <= max_ratio * get_count(1)?, "{key} in {row}");
        }
    }
    Ok(())
}

#[test]
fn build_scaling_times_both_compilers_on_the_requested_kernel_count() -> Result<()> {
    let dir = create_temp_dir()?;
    let out_dir = dir.path().to_string_lossy();
    let run_filter = |filter| {
        warpomp_bench::run_benchmark(Options::try_parse_from([
            "compare", filter, "--out", &out_dir,
        ])?)
    };
    run_filter("build-scaling/3")?;
    let report = fs::read_to_string(dir.path().join("results.md"))?;
    let row = report.lines().last().context("the report is empty")?;
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    assert_eq!(cells[1], "Build 3 mixed kernels", "{report}");
    for cell in &cells[2..4] {
        assert!(cell.parse::<f64>()? > 0.0, "{report}");
    }

    let error = run_filter("build-scaling/0").unwrap_err().to_string();
    assert!(error.contains("not a positive integer"), "{error}");
    Ok(())
}

#[test]
fn build_scaling_reports_a_lower_bound_if_clang_exceeds_its_cpu_limit() -> Result<()> {
    let dir = create_temp_dir()?;
    let arguments = [
        "compare",
        "build-scaling/100",
        "--variant=llvm22",
        "--clang-cpu-limit=1",
        "--out",
        &dir.path().to_string_lossy(),
    ];
    warpomp_bench::run_benchmark(Options::try_parse_from(arguments)?)?;
    let report = fs::read_to_string(dir.path().join("results.md"))?;
    let row = report.lines().last().context("the report is empty")?;
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    assert!(cells[2] == "-" && cells[3].starts_with("> "), "{report}");
    Ok(())
}
