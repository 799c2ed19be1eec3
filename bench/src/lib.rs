//! The benchmark: each kernel built against warpomp, against LLVM's own runtimes and as
//! CUDA.
//!
//! A run builds the programs, verifies which runtime each holds, measures them and reports.
//! `docs/performance.md` has the method.

mod build;
mod cases;
mod chart;
mod digest;
mod format;
mod generated;
mod goals;
mod host_overhead;
mod image;
mod measure;
mod options;
mod region;
mod report;
mod results;

mod latency;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpomp_testkit::{Warpomp, get_repository_root};

use build::{Builder, Manifest, Program};
use cases::{Case, Size};
use measure::{Failure, Runner};
pub use options::Options;
use results::{Cell, Results, Row};

/// Runs the benchmark. A missed goal is only reported; an incorrect result from warpomp is an
/// error.
pub fn run_benchmark(options: Options) -> Result<()> {
    let warpomp = Warpomp::locate()?;
    let (out_dir, cache) = (options.get_out_dir()?, options.get_cache_dir()?);
    let programs = options
        .prebuilt
        .clone()
        .unwrap_or_else(|| cache.join("programs"));
    let builder = || Builder::new(&warpomp, options.arch.as_deref(), &programs, options.stale);
    let manifest = match &options.prebuilt {
        Some(dir) => Manifest::read(dir)?,
        None => build_all(&builder()?, &options)?,
    };
    if let Some(dir) = &options.export {
        return manifest.export(&programs, dir);
    }

    let runner = Runner::new(
        &warpomp,
        options.sim,
        cache.join("measurements"),
        options.stale,
    )?;
    let results = measure_all(&warpomp, &runner, manifest, &programs, &options)?;
    let mut sections = report::render_sections(&results);
    if options.selects_latency() {
        eprintln!("measuring build and start-up latency");
        sections.push(latency::measure_latency(&builder()?)?);
    }
    if options.selects_host_overhead() {
        eprintln!("measuring the host runtimes' CPU time");
        sections.push(host_overhead::measure_host_overhead(&warpomp)?);
    }
    let kernel_counts = options.get_scaling_kernel_counts()?;
    if !kernel_counts.is_empty() {
        sections.push(latency::measure_build_scaling(
            &builder()?,
            &kernel_counts,
            &options,
        )?);
    }
    ensure!(
        !sections.is_empty(),
        "nothing matches {:?}",
        options.filters
    );

    let text = sections
        .iter()
        .map(|section| section.text.as_str())
        .collect::<Vec<_>>()
        .join("\n");
    println!("\n{text}");
    save_results(&results, &text, &out_dir)?;
    let warpomp_failure_count = results
        .iter_failures()
        .filter(|(_, variant, _)| variant.is_ours())
        .count();
    ensure!(
        warpomp_failure_count == 0,
        "{warpomp_failure_count} runs with warpomp's runtime failed: see {}",
        out_dir.join("failures.txt").display()
    );
    if options.docs {
        report::update_page(
            &get_repository_root().join("docs/performance.md"),
            &sections,
        )?;
        fs::write(
            get_repository_root().join("docs/performance.svg"),
            chart::render_svg(&results),
        )?;
    }
    Ok(())
}

fn build_all(builder: &Builder, options: &Options) -> Result<Manifest> {
    let cases: Vec<Case> = Case::list_all()?
        .into_iter()
        .filter(|case| options.selects(case))
        .collect();
    eprintln!(
        "building {} kernels with {}",
        cases.len(),
        builder.toolchain
    );
    let build_case = |case: Case| {
        let variants = options
            .variants
            .par_iter()
            .filter(|&&variant| case.has_variant(variant));
        let programs = variants
            .map(|&variant| builder.build(&case, variant))
            .collect::<Result<_>>()?;
        Ok((case, programs))
    };
    let cases = cases
        .into_par_iter()
        .map(build_case)
        .collect::<Result<_>>()?;
    Ok(Manifest {
        toolchain: builder.toolchain.clone(),
        cases,
    })
}

fn measure_all(
    warpomp: &Warpomp,
    runner: &Runner,
    manifest: Manifest,
    dir: &Path,
    options: &Options,
) -> Result<Results> {
    let measure = |(case, built): &(Case, Vec<Program>)| {
        eprintln!("measuring {case}");
        let built: Vec<&Program> = built
            .iter()
            .filter(|program| options.variants.contains(&program.variant))
            .collect();
        measure_case(warpomp, runner, case, &built, dir, &options.get_sizes(case))
    };
    let mut cases = manifest.cases;
    cases.retain(|(case, _)| options.selects(case));
    let gpu = runner.get_gpu_name();
    // Programs that share a GPU would disturb each other's times. The model is deterministic.
    let rows: Result<Vec<Vec<Row>>> = match gpu {
        Some(_) => cases.iter().map(measure).collect(),
        None => cases.par_iter().with_max_len(1).map(measure).collect(),
    };
    Ok(Results {
        gpu,
        toolchain: manifest.toolchain,
        rows: rows?.into_iter().flatten().collect(),
    })
}

fn measure_case(
    warpomp: &Warpomp,
    runner: &Runner,
    case: &Case,
    built: &[&Program],
    dir: &Path,
    sizes: &[Size],
) -> Result<Vec<Row>> {
    let (mut programs, mut build_failures) = (Vec::new(), Vec::new());
    for &&Program { variant, ref file } in built {
        match file {
            Ok(file) => {
                let path = dir.join(file);
                programs.push((
                    variant,
                    image::verify_runtime(warpomp, &path, variant)?,
                    path,
                ));
            }
            Err(message) => build_failures.push(Cell {
                variant,
                resources: None,
                measurement: Err(Failure::NoBuild(message.clone())),
            }),
        }
    }
    let row = |&size: &Size| {
        let selected = || {
            programs
                .iter()
                .filter(|(variant, ..)| variant.has_size(size))
        };
        let paths: Vec<&Path> = selected().map(|(.., path)| path.as_path()).collect();
        let measured = selected().zip(runner.measure_variants(&paths, size)?);
        let cells = measured.map(|((variant, resources, _), measurement)| Cell {
            variant: *variant,
            resources: resources.clone(),
            measurement,
        });
        Ok(Row {
            case: case.clone(),
            size,
            cells: cells.chain(build_failures.iter().cloned()).collect(),
        })
    };
    sizes.iter().map(row).collect()
}

fn save_results(results: &Results, report: &str, dir: &Path) -> Result<()> {
    let failures = results.iter_failures().map(|(row, variant, failure)| {
        format!(
            "== {}, {}: {}\n{}\n",
            row.name(),
            variant.title(),
            failure.label(),
            failure.details()
        )
    });
    fs::create_dir_all(dir)?;
    fs::write(dir.join("results.md"), report)?;
    fs::write(
        dir.join("results.json"),
        serde_json::to_vec_pretty(results)?,
    )?;
    fs::write(dir.join("results.svg"), chart::render_svg(results))?;
    fs::write(dir.join("failures.txt"), failures.collect::<String>())?;
    println!(
        "The tables, the chart and all results are in {}",
        dir.display()
    );
    Ok(())
}
