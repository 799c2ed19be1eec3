//! What reductions and allocations execute. These are exact counts, not timings.

use std::path::PathBuf;

use anyhow::Result;
use warpomp_testkit::{Launch, TempDir, Warpomp, create_temp_dir, get_repository_root};

struct Program {
    warpomp: Warpomp,
    path: PathBuf,
    _directory: TempDir,
}

impl Program {
    fn build(name: &str) -> Result<Self> {
        let (warpomp, directory) = (Warpomp::locate()?, create_temp_dir()?);
        let source = get_repository_root().join("tests/codegen/tests").join(name);
        let path = directory.path().join("program");
        warpomp.compile(&[source], &["-O3", "--offload-arch=sm_90"], &path)?;
        Ok(Self {
            warpomp,
            path,
            _directory: directory,
        })
    }

    fn run(&self, options: &[&str]) -> Result<(String, Vec<Launch>)> {
        let (output, launches) = self.warpomp.run_with_stats(options, &self.path, &[])?;
        Ok((output.require_success()?.stdout, launches))
    }
}

#[test]
fn reductions_keep_their_counts_and_give_the_same_result_in_any_interleaving() -> Result<()> {
    // The function and its elements; the most instructions for an element, barriers and registers.
    let limits = [
        ("three_variables", 65_536, 17, 8, 36),
        ("rows", 16_384, 33, 32, 32),
        ("few_counts", 65_536, 11, 16, 32),
        ("many_counts", 65_536, 19, 16, 32),
        ("few_weights", 65_536, 40, 65, 32),
        ("more_weights", 65_536, 63, 41, 32),
        ("many_weights", 65_536, 160, 2153, 48),
    ];
    let program = Program::build("reduction_costs.c")?;
    let (expected, launches) = program.run(&[])?;
    let kernels = program.warpomp.inspect(&program.path)?.kernels;
    assert_eq!(launches.len(), limits.len());
    for (launch, (function, element_count, instructions, barriers, registers)) in
        launches.iter().zip(limits)
    {
        let kernel = kernels.iter().find(|kernel| kernel.name == launch.kernel);
        assert!(launch.kernel.contains(function), "{launch:?}");
        assert!(
            launch.lane_instructions <= instructions * element_count,
            "{launch:?}"
        );
        assert!(launch.barriers <= barriers, "{launch:?}");
        assert!(
            kernel.is_some_and(|kernel| kernel.registers <= registers),
            "{kernel:?}"
        );
    }
    for seed in ["1", "2"] {
        assert_eq!(program.run(&["--seed", seed])?.0, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn omp_alloc_and_detached_tasks_do_not_call_the_heap() -> Result<()> {
    let (_, launches) = Program::build("allocation_costs.c")?.run(&[])?;
    let heap_calls = Vec::from_iter(launches.iter().map(|launch| launch.heap_calls));
    assert_eq!(heap_calls, [0, 0]);
    Ok(())
}
