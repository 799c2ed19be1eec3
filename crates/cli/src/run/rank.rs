//! This process's rank in an MPI job, from the launcher's environment variables.

use std::env;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct Rank(pub u32);

impl Rank {
    /// `None` outside a job.
    pub fn from_env() -> Option<Self> {
        // A batch script has SLURM_PROCID too, though it is no rank.
        let is_srun_step =
            read_first_env_number(&["SLURM_STEP_NUM_TASKS"]).is_some_and(|tasks| tasks > 1);
        read_first_env_number(&[
            "OMPI_COMM_WORLD_RANK",
            "PMIX_RANK",
            "PMI_RANK",
            "PALS_RANKID",
        ])
        .or(read_first_env_number(&["SLURM_PROCID"]).filter(|_| is_srun_step))
        .map(Self)
    }

    /// `stats.rank1.json` for `stats.json`.
    pub fn get_rank_path(self, path: &Path) -> PathBuf {
        let rank_path = path.with_extension(format!("rank{}", self.0));
        rank_path.with_added_extension(path.extension().unwrap_or_default())
    }
}

pub fn get_local_rank_count() -> Option<u32> {
    read_first_env_number(&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"])
}

fn read_first_env_number(variables: &[&str]) -> Option<u32> {
    variables
        .iter()
        .find_map(|name| env::var(name).ok()?.parse().ok())
}
