//! The host's side of `--profile`, `--stats` and `--trace`, and NVTX ranges.

use serde_json::{Value, json};

use crate::shell::Shell;

const SOURCE: &str = "transfers.c";

fn create_shell_with_app() -> Shell {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 transfers.c -o app");
    shell
}

#[test]
fn profile_names_the_region_that_avoids_repeated_transfers() {
    let shell = create_shell_with_app();
    let [step, lookup, update] =
        ["step", "lookup", "update"].map(|comment| shell.find_comment(SOURCE, comment));
    let profile = shell
        .run_successfully("warpomp run --sim --profile ./app")
        .stderr;
    let words = Vec::from_iter(profile.split_whitespace()).join(" ");
    for expected in [
        "transfers (120,044 bytes to the device, 48,004 to the host)".into(),
        format!("target region {lookup} 1 1"),
        format!("weights {step} to device 5 4 40,000"),
        format!("values[0:COUNT] {step} to device 5 4 40,000"),
        format!("values[0:COUNT] {step} to host 5 0 40,000"),
        format!("samples {update} to device 4 2 32,000"),
        "'values[0:COUNT]', 'weights' moved again unchanged: 64,000 bytes in 8 copies".into(),
        format!("executions of {step} in one region"),
        "#pragma omp target data map(to: weights) map(tofrom: values[0:COUNT])".into(),
        format!("`map(to:)` at {lookup} would not copy it back"),
        format!("`always` at {update} is needed only after a change"),
    ] {
        assert!(words.contains(&expected), "no {expected:?} in {profile}");
    }

    shell.run_without_stderr("warpomp cc -O2 -DFIXED transfers.c -o app");
    let output = shell.run_successfully("warpomp run --sim --profile ./app");
    assert!(
        output.contains("(16,000 bytes to the device, 8,000 to the host)")
            && !output.contains("moved again"),
        "{output}"
    );
}

#[test]
fn stats_trace_and_nvtx_list_each_event() {
    let shell = create_shell_with_app();
    let [step, lookup] = ["step", "lookup"].map(|comment| shell.find_comment(SOURCE, comment));
    let output = shell.run_successfully(
        "cc -shared -fPIC nvtx_injection.c -o libinjection.so
         warpomp run --sim --stats stats.json --trace trace.json ./app
         NVTX_INJECTION64_PATH=$PWD/libinjection.so warpomp run --sim ./app",
    );
    let first_ranges = format!("push target region at {step}\npop\n").repeat(5);
    assert!(output.stdout.starts_with(&first_ranges), "{output}");
    assert_eq!(output.stdout.matches("\npop").count(), 12, "{output}");

    let stats = shell.run_for_json("cat stats.json");
    let transfers = stats["transfers"].as_array().unwrap();
    assert_eq!(transfers.len(), 25, "{stats}");
    for (direction, bytes, variable, location) in [
        ("to_host", 8000, "values[0:COUNT]", Some(&step)),
        ("to_device", 16, "factors", Some(&lookup)),
        ("to_device", 24, "omp_target_memcpy", None),
    ] {
        let expected = json!({
            "direction": direction, "bytes": bytes, "variable": variable, "location": location,
        });
        assert!(transfers.contains(&expected), "no {expected} in {stats}");
    }

    let trace = shell.run_for_json("cat trace.json");
    let events = trace["traceEvents"].as_array().unwrap();
    let list_intervals = |category: &str| {
        let slices = events.iter().filter(|event| event["cat"] == category);
        let read_time = |time: &Value| (time.as_f64().unwrap() * 1e3).round() as u64;
        Vec::from_iter(slices.map(|slice| {
            let start = read_time(&slice["ts"]);
            start..start + read_time(&slice["dur"])
        }))
    };
    let constructs = list_intervals("construct");
    assert_eq!(constructs.len(), 12, "{trace}");
    // All but the copy by `omp_target_memcpy` are inside a construct.
    for (category, expected_count) in [("kernel", 6), ("transfer", 24)] {
        let enclosed = list_intervals(category).into_iter().filter(|inner| {
            (constructs.iter()).any(|outer| outer.start <= inner.start && inner.end <= outer.end)
        });
        assert_eq!(enclosed.count(), expected_count, "{category} in {trace}");
    }
    shell.assert_fails_with(
        "warpomp run --sim --trace missing/trace.json ./app",
        &["cannot write missing/trace.json"],
    );
}
