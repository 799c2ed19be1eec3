//! `warpomp run` changes nothing but the driver, whether it executes or supervises the program.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use warpomp_protocol::DIAGNOSTIC_EXIT_STATUS;

use crate::shell::Shell;

const RUN_OPTIONS: [&str; 2] = ["--sim", "--profile"];

fn create_shell_with_app() -> Shell {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 kernels.c -o app");
    shell
}

#[test]
fn forwards_arguments_stdin_and_exit_status() {
    let shell = create_shell_with_app();
    for option in RUN_OPTIONS {
        let output = shell.run(&format!(
            "echo text | warpomp run {option} ./app --check -- '' 'a b' --help"
        ));
        assert_eq!(output.stdout, "[--check][--][][a b][--help]text\n");
        assert_eq!(output.status.code(), Some(5));
        assert!(
            output.stderr.starts_with("warpomp: running on the "),
            "{output}"
        );
    }
    // Through a launcher, and on a node with no home directory.
    shell.run_successfully(
        "env -u HOME -u XDG_CACHE_HOME TMPDIR=\"$PWD\" warpomp run --sim env ./app",
    );
}

#[test]
fn forwards_signals_and_propagates_termination() {
    let shell = create_shell_with_app();
    for option in RUN_OPTIONS {
        let terminate_with = |signal| {
            let mut command = Command::new(Shell::get_warpomp_path());
            command
                .args(["run", option])
                .arg(shell.dir.join("app"))
                .arg("wait");
            let mut child = command
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            assert_eq!(lines.next().unwrap().unwrap(), "waiting");
            shell.run_successfully(&format!("kill -{signal} {}", child.id()));
            // The pipe closes only once the program itself has exited.
            assert!(lines.next().is_none());
            child.wait().unwrap()
        };
        assert_eq!(
            terminate_with(libc::SIGUSR1).code(),
            Some(100 + libc::SIGUSR1)
        );
        assert_eq!(terminate_with(libc::SIGTERM).signal(), Some(libc::SIGTERM));
        assert_eq!(terminate_with(libc::SIGKILL).signal(), Some(libc::SIGKILL));
    }
}

#[test]
fn reports_launches_in_order_and_kernels_by_cost() {
    let shell = create_shell_with_app();
    let profile = shell
        .run_successfully("warpomp run --sim --profile --stats stats.json app")
        .stderr;
    let stats = shell.run_for_json("cat stats.json");
    let launches = stats["launches"].as_array().unwrap();
    let names = launches
        .iter()
        .map(|launch| launch["kernel"].as_str().unwrap());
    assert_eq!(
        names
            .map(|name| name.ends_with("fill_l11"))
            .collect::<Vec<_>>(),
        [true, true, false]
    );

    let cycles = |launch: usize| launches[launch]["modelled_cycles"].as_u64().unwrap();
    let mut expected = [
        (cycles(0) + cycles(1), "fill:11", "2"),
        (cycles(2), "recurse:17", "1"),
    ];
    expected.sort();
    assert!(profile.contains("modelled"), "{profile}");
    for (line, (cycles, kernel, count)) in profile.lines().rev().zip(expected) {
        let cells: Vec<_> = line.split_whitespace().collect();
        assert_eq!((cells[0], cells[1]), (kernel, count), "{profile}");
        assert_eq!(cells[6].replace(',', ""), cycles.to_string(), "{profile}");
    }
}

/// The simulated driver, with another device name, mocks the GPU: this tests the code path, not
/// times.
#[test]
fn prefers_a_gpu_and_times_its_launches() {
    for host_runtime in ["warpomp", "llvm"] {
        assert_launches_are_timed(host_runtime);
    }
}

fn assert_launches_are_timed(host_runtime: &str) {
    let shell = Shell::new();
    shell.run_successfully(
        r#"mkdir gpu
           warpomp run --sim sh -c 'cp "${LD_LIBRARY_PATH%%:*}/libcuda.so.1" gpu/libinner.so'
           cc -shared -fPIC mock_driver.c -Wl,--no-as-needed -Lgpu -linner -Wl,-rpath,"$PWD/gpu" -o gpu/libcuda.so.1"#,
    );
    let output = shell.run_successfully(&format!(
        "export LD_LIBRARY_PATH=$PWD/gpu
         warpomp cc --host-runtime {host_runtime} -O2 kernels.c -o app
         warpomp doctor
         warpomp run ./app
         warpomp run --gpu --profile --stats stats.json ./app"
    ));
    assert!(output.stdout.contains("Test GPU (sm_86)"), "{output}");
    assert_eq!(
        output
            .stderr
            .matches("running on the GPU (Test GPU)")
            .count(),
        2
    );
    assert!(
        output.contains("timed on the GPU") && output.contains("recurse:17"),
        "{output}"
    );
    assert_eq!(
        shell.run_for_json("warpomp inspect --json app")["arch"],
        "sm_86"
    );

    let stats = shell.run_for_json("cat stats.json");
    let launches = stats["launches"].as_array().unwrap();
    let timed = launches
        .iter()
        .filter(|launch| launch["nanoseconds"].is_u64());
    assert_eq!(timed.count(), 3, "{stats}");
    let transfers = stats["transfers"].as_array().unwrap();
    assert_eq!(transfers.is_empty(), host_runtime == "llvm", "{stats}");
    assert!(
        transfers
            .iter()
            .all(|transfer| transfer["nanoseconds"].is_u64()),
        "{stats}"
    );
}

#[test]
fn kernels_access_host_memory_only_with_unified_shared_memory() {
    let shell = Shell::new();
    shell.run_without_stderr(
        r#"warpomp cc -O2 host_pointers.c -o separate
           warpomp cc -O2 -DUNIFIED host_pointers.c -o unified
           warpomp cc -O2 -DUNIFIED -DLIBRARY -shared -fPIC host_pointers.c -o libpage.so
           echo 'int update_page(const char *); int main(void) { return update_page(""); }' |
             cc -x c - -L. -lpage -Wl,-rpath,'$ORIGIN' -o through_library"#,
    );
    for program in ["unified", "through_library"] {
        let output = shell.run_successfully(&format!(
            "warpomp run --check --stats stats.json ./{program}"
        ));
        assert_eq!(output.stdout, "42\n");
        let stats = shell.run_for_json("cat stats.json");
        assert_eq!(stats["launches"].as_array().unwrap().len(), 2);
    }
    for (program, report) in [
        ("separate", "a host pointer that was not mapped"),
        ("unified unmapped", "nor in memory that the host can read"),
        ("unified no-access", "nor in memory that the host can read"),
        ("unified read-only", "which cannot be written"),
        ("unified race", "two threads touch host address"),
    ] {
        let output = shell.run(&format!("warpomp run --check ./{program}"));
        assert_eq!(
            output.status.code(),
            Some(DIAGNOSTIC_EXIT_STATUS),
            "{output}"
        );
        assert!(output.contains(report), "{output}");
    }
}
