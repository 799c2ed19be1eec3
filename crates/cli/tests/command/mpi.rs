//! MPI programs, under Debian's MPICH and Open MPI.

use crate::shell::Shell;

/// The suffixes of their commands.
const IMPLEMENTATIONS: [&str; 2] = ["mpich", "openmpi"];

/// Selects our compilers, and shared memory and loopback as the only transports, for root too.
const PRELUDE: &str = "export {MPICH,OMPI}_CC=warpomp-cc {MPICH,OMPI}_FC=warpomp-fc \
    HYDRA_LAUNCHER=fork HYDRA_IFACE=lo UCX_TLS=self,sm FI_PROVIDER=tcp FI_TCP_IFACE=lo \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo \
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1";

#[test]
fn two_ranks_agree_with_one_and_keep_their_own_statistics() {
    for mpi in IMPLEMENTATIONS {
        let shell = Shell::new();
        shell.run_successfully(&format!(
            r#"{PRELUDE}; mpicc.{mpi} -O2 "$REPOSITORY/examples/mpi/halo.c" -o halo"#
        ));
        for rank_count in [1, 2] {
            let output = shell.run_successfully(&format!(
                "{PRELUDE}; mpirun.{mpi} -n {rank_count} warpomp run --sim --stats stats.json ./halo"
            ));
            // From the same sweeps, run serially on the host.
            assert_eq!(
                output.stdout,
                "squared residual after 60 sweeps: 85.948961\n"
            );
        }
        for rank in [0, 1] {
            let stats = shell.run_for_json(&format!("cat stats.rank{rank}.json"));
            let launches = stats["launches"].as_array().unwrap();
            assert_eq!(launches.len(), 60);
            assert!(launches.iter().all(|launch| launch["device"] == rank));
        }
    }
}

#[test]
fn the_fortran_example_runs_on_two_ranks() {
    for mpi in IMPLEMENTATIONS {
        let shell = Shell::new();
        shell.run_without_stderr(&format!(
            r#"{PRELUDE}; mpif90.{mpi} -O2 -c "$REPOSITORY/examples/mpi/ring.f90"; mpif90.{mpi} ring.o -o ring"#
        ));
        let output = shell.run_successfully(&format!(
            "{PRELUDE}; mpirun.{mpi} -n 2 warpomp run --sim ./ring"
        ));
        // From the same steps, computed serially.
        assert_eq!(output.stdout, "energy after 20 steps: 331068.051\n");
    }
}

#[test]
fn all_three_fortran_bindings_work_in_one_program() {
    for mpi in IMPLEMENTATIONS {
        let output = Shell::new().run_successfully(&format!(
            "{PRELUDE}; mpif90.{mpi} -O2 mpi_bindings.f90 -o bindings; mpirun.{mpi} -n 2 ./bindings"
        ));
        assert_eq!(output.stdout, "passed\n");
    }
}

#[test]
fn a_call_that_cannot_work_does_not_compile() {
    for (statements, expected_message) in [
        ("use mpi_f08; call mpi_barrier(1.5)", "mpi_barrier"),
        // This one takes a C descriptor, so it has no translation.
        (
            "use mpi_c_interface; i = mpir_send_cdesc(i)",
            "mpir_send_cdesc",
        ),
    ] {
        Shell::new().assert_fails_with(
            &format!("{PRELUDE}; echo '{statements}; end' > bad.f90; mpif90.mpich -c bad.f90"),
            &["No specific", expected_message],
        );
    }
}

#[test]
fn an_unreadable_module_fails_only_the_file_that_uses_it() {
    let shell = Shell::new();
    let output = shell.run_successfully(
        r#"mkdir old; echo "GFORTRAN module version '14'" | gzip > old/library.mod
           echo end > empty.f90; warpomp fc -I old -fsyntax-only empty.f90"#,
    );
    assert!(output.stderr.contains("version 14"), "{output}");
    shell.assert_fails_with(
        "echo 'use library; end' > user.f90; warpomp fc -I old -fsyntax-only user.f90",
        &["library"],
    );
}
