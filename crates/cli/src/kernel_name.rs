//! The source location that a kernel's symbol encodes.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};
use warpomp_abi::grid_loop::SPECIALIZED_ENTRY_SUFFIX;
use warpomp_abi::noalias::NOALIAS_ENTRY_SUFFIX;
use warpomp_abi::tools::split_kernel_symbol;

/// What the link step appends to a kernel's symbol for its other entries, in that order.
const ENTRY_SUFFIXES: [&str; 2] = [SPECIALIZED_ENTRY_SUFFIX, NOALIAS_ENTRY_SUFFIX];

/// The symbol of the kernel that has the entry `symbol`.
pub fn strip_entry_suffixes(symbol: &str) -> &str {
    ENTRY_SUFFIXES.iter().rev().fold(symbol, |rest, suffix| {
        rest.strip_suffix(suffix).unwrap_or(rest)
    })
}

/// The source location of a target region.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelName {
    /// The enclosing function; the whole symbol if that is not a target region's.
    pub function: String,
    pub line: Option<u32>,
}

impl KernelName {
    pub fn from_symbol(symbol: &str) -> Self {
        match split_kernel_symbol(symbol) {
            Some((function, line)) => Self {
                function: demangle_function(function).unwrap_or_else(|| function.to_owned()),
                line: Some(line),
            },
            None => Self {
                function: symbol.to_owned(),
                line: None,
            },
        }
    }
}

impl fmt::Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.function)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

fn demangle_function(function: &str) -> Option<String> {
    if let Some(scopes) = function.strip_prefix("_Q") {
        // flang writes names in lower case, each after a capital that gives its kind.
        let names = scopes
            .split(char::is_uppercase)
            .filter(|name| !name.is_empty());
        return Some(names.collect::<Vec<_>>().join("::"));
    }
    // Without this test a C function called `f` would be demangled as the type `float`.
    let symbol = Symbol::new(function)
        .ok()
        .filter(|_| function.starts_with("_Z"))?;
    symbol
        .demangle(&DemangleOptions::new().no_params().no_return_type())
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_function_and_line_in_each_language() {
        for (symbol, expected) in [
            ("__omp_offloading_fe00_98e2d7_main_l11", "main:11"),
            ("__omp_offloading_10_2a_f_l3_1", "f:3"),
            ("__omp_offloading_10_2a_step_l2_l40", "step_l2:40"),
            (
                "__omp_offloading_10_2a__ZN4Grid5relaxEd_l7",
                "Grid::relax:7",
            ),
            (
                "__omp_offloading_10_2a__Z3sumIdET_PS0_i_l9",
                "sum<double>:9",
            ),
            ("__omp_offloading_10_2a__QMheatPstep_l21", "heat::step:21"),
            ("__omp_offloading_10_2a__QQmain_l5", "main:5"),
            ("saxpy", "saxpy"),
        ] {
            assert_eq!(KernelName::from_symbol(symbol).to_string(), expected);
        }
    }
}
