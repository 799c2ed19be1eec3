//! The exact driver calls of each kind of region in the steady state.

use std::fs;

use crate::shell::Shell;

const LAUNCH: &str = "cuLaunchKernel";
const WAIT: &str = "cuStreamSynchronize";
const COPY_TO_DEVICE: &str = "cuMemcpyHtoDAsync_v2";
const COPY_TO_HOST: &str = "cuMemcpyDtoHAsync_v2";

/// The calls after the marker `region`, except those that only access the thread's current context.
fn list_calls<'a>(call_log: &'a str, region: &str) -> Vec<&'a str> {
    let (_, calls) = call_log.split_once(&format!("# {region}\n")).unwrap();
    let calls = calls.lines().take_while(|line| *line != "# end");
    calls
        .filter(|name| !matches!(*name, "cuCtxSetCurrent" | "cuCtxGetCurrent"))
        .collect()
}

#[test]
fn regions_make_the_minimum_of_driver_calls() {
    let shell = Shell::new();
    shell.run_successfully(
        "warpomp c++ -O2 -c steady_state.cpp
         warpomp fc -O2 steady_state.o steady_state.f90 -lstdc++ -o app
         warpomp run --call-log calls.txt ./app",
    );
    let call_log = fs::read_to_string(shell.dir.join("calls.txt")).unwrap();
    let expected: [(&str, &[&str]); 6] = [
        ("present arrays", &[LAUNCH, WAIT]),
        ("present allocatables", &[LAUNCH, WAIT]),
        ("reduction", &[LAUNCH, WAIT]),
        (
            "absent array",
            &[COPY_TO_DEVICE, LAUNCH, COPY_TO_HOST, WAIT],
        ),
        ("aggregates", &[COPY_TO_DEVICE, LAUNCH, WAIT]),
        ("strided update", &["cuMemcpy3DAsync_v2", WAIT]),
    ];
    let expected = expected.map(|(region, calls)| (region, calls.to_vec()));
    let actual = expected
        .clone()
        .map(|(region, _)| (region, list_calls(&call_log, region)));
    assert_eq!(actual, expected);

    // Other threads wait for the events meanwhile, so the order of the calls varies.
    let mut chain = list_calls(&call_log, "chain");
    chain.retain(|name| {
        !matches!(
            *name,
            "cuEventSynchronize" | "cuEventQuery" | "cuEventCreate"
        )
    });
    assert_eq!(chain, [LAUNCH, "cuEventRecord"].repeat(5));
}
