//! The checks that the runtime's bitcode must pass for the build to succeed.

use crate::attributes::{find_convergent_functions, is_indirect_or_asm};
use crate::ir::{Function, Module, text};
use anyhow::{Result, ensure};

/// The symbols that the CUDA driver or the launch defines.
const EXTERNAL_SYMBOLS: [&str; 4] = ["malloc", "free", "vprintf", "__ptx_dynamic_shared"];

/// Makes clang print the device IR of the probe.
pub const PROBE_FLAGS: [&str; 11] = [
    "-fopenmp",
    "-fopenmp-version=60",
    "--offload-arch=sm_90",
    "--offload-device-only",
    "--cuda-feature=+ptx80",
    "-nogpulib",
    "-nogpuinc",
    "-w",
    "-S",
    "-emit-llvm",
    "-o-",
];

/// A C program that makes clang declare the runtime's entry points: one that uses each construct,
/// and takes the address of each `omp.h` routine that the runtime has.
pub fn generate_probe_source(runtime: &Module) -> String {
    let is_routine = |function: &&Function| {
        function.is_defined() && function.name.starts_with("omp_") && !function.name.ends_with('_')
    };
    let routines: Vec<_> = runtime
        .functions
        .iter()
        .filter(is_routine)
        .map(|function| function.name.as_str())
        .collect();
    format!(
        "#define ROUTINES {}\n{}",
        routines.join(", "),
        include_str!("probe.c")
    )
}

/// Fails with a list of all errors in `runtime`. `declared` is clang's IR for the probe.
pub fn verify_runtime(runtime: &Module, declared: &Module) -> Result<()> {
    let errors = [
        find_undefined_symbols(runtime),
        find_missing_convergent(runtime),
        find_signature_mismatches(runtime, declared),
    ]
    .concat();
    ensure!(
        errors.is_empty(),
        "the runtime fails verification:\n  {}",
        errors.join("\n  ")
    );
    Ok(())
}

fn find_undefined_symbols(runtime: &Module) -> Vec<String> {
    let functions = runtime
        .functions
        .iter()
        .filter(|function| !function.is_defined());
    let variables = runtime
        .variables()
        .filter(|(_, line)| line.contains(" = external "));
    let names = functions
        .map(|function| function.name.as_str())
        .chain(variables.map(|found| found.0));
    names
        .filter(|name| !name.starts_with("llvm.") && !EXTERNAL_SYMBOLS.contains(name))
        .map(|name| {
            let references_symbol = |function: &&Function| {
                function
                    .body
                    .iter()
                    .any(|line| text::find_symbols(line).any(|symbol| symbol == name))
            };
            let user = runtime
                .functions
                .iter()
                .find(references_symbol)
                .map_or("a variable", |user| &user.name);
            let path = format!("{:#}", rustc_demangle::demangle(name.trim_matches('"')));
            let kind = if path.contains("core::") {
                "references core:"
            } else {
                "uses the undefined"
            };
            format!("{user} {kind} {path}")
        })
        .collect()
}

fn find_missing_convergent(runtime: &Module) -> Vec<String> {
    let is_convergent_group = |group: &str| {
        let start = format!("attributes {group} = ");
        runtime
            .trailer
            .iter()
            .any(|line| line.starts_with(&start) && line.contains(" convergent "))
    };
    let reaching = find_convergent_functions(runtime);
    let lacks_convergent = |function: &&Function| {
        let mut opaque = function
            .calls()
            .filter(|(_, call)| is_indirect_or_asm(call));
        !function.has_attribute("convergent")
            || opaque.any(|(_, call)| !call.suffix.split([' ', ',']).any(is_convergent_group))
    };
    (runtime
        .functions
        .iter()
        .filter(|function| reaching.contains(&function.name))
        .filter(lacks_convergent))
    .map(|function| format!("{} reaches a barrier without `convergent`", function.name))
    .collect()
}

fn format_signature(function: &Function) -> String {
    let parameters: Vec<_> = function
        .parameters
        .iter()
        .map(|parameter| parameter.ty())
        .collect();
    format!("{}({})", function.get_return_type(), parameters.join(", "))
}

fn find_signature_mismatches(runtime: &Module, declared: &Module) -> Vec<String> {
    let declaration = declared
        .functions
        .iter()
        .filter(|function| !function.is_defined());
    declaration
        .filter(|declaration| {
            !declaration.name.starts_with("llvm.")
                && !EXTERNAL_SYMBOLS.contains(&declaration.name.as_str())
        })
        .filter_map(|declaration| {
            let actual = runtime
                .get_function(&declaration.name)
                .map_or("missing".to_owned(), format_signature);
            let expected = format_signature(declaration);
            (actual != expected).then(|| {
                format!(
                    "{} is {actual}, but clang declares {expected}",
                    declaration.name
                )
            })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID_RUNTIME: &str = "define hidden void @__kmpc_barrier(ptr %0, i32 %1) #0 {\n  call void @llvm.nvvm.barrier0()\n  \
        call void %0() #0\n  call void @free(ptr %0)\n}\ndeclare void @llvm.nvvm.barrier0() #0\n\
        declare void @free(ptr)\nattributes #0 = { convergent }\n";
    const DECLARED: &str = "declare void @__kmpc_barrier(ptr noundef, i32)\n";

    fn verify_to_string(runtime: &str, declared: &str) -> String {
        let result = verify_runtime(
            &Module::parse(runtime).unwrap(),
            &Module::parse(declared).unwrap(),
        );
        result.map_or_else(|error| error.to_string(), |()| "passes".to_owned())
    }

    #[test]
    fn each_defect_fails_verification() {
        assert_eq!(verify_to_string(VALID_RUNTIME, DECLARED), "passes");
        for (valid, invalid, expected_error) in [
            (
                "@free",
                "@strtod",
                "__kmpc_barrier uses the undefined strtod",
            ),
            (
                "@free",
                "@_ZN4core9panicking5panic17h0123456789abcdefE",
                "references core: core::panicking::panic",
            ),
            ("i32 %1) #0", "i32 %1)", "without `convergent`"),
            ("%0() #0", "%0()", "without `convergent`"),
            (
                "i32 %1",
                "i64 %1",
                "is void(ptr, i64), but clang declares void(ptr, i32)",
            ),
            ("@__kmpc_barrier", "@other", "__kmpc_barrier is missing"),
        ] {
            let actual = verify_to_string(&VALID_RUNTIME.replace(valid, invalid), DECLARED);
            assert!(actual.contains(expected_error), "{invalid}: {actual}");
        }
    }
}
