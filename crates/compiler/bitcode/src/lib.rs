//! Turns rustc's unoptimised IR for the runtime into bitcode that clang can link.
//!
//! It adds only what rustc cannot express, optimises, and then verifies the result.

mod attributes;
mod downgrade;
mod ir;
mod symbols;
mod verify;

use crate::ir::Module;
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use warpomp_process::capture_stdout;

/// Inlines the internal functions and simplifies. A default pipeline would also lower
/// `llvm.is.constant`, which the runtime's feature flags need until the program is linked.
const PASSES: &str = "function(sroa,lower-expect),always-inline,globaldce,\
    function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>),always-inline,globaldce,\
    function(sroa,lower-expect,sccp,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    correlated-propagation,adce,simplifycfg),globaldce,constmerge,strip-dead-prototypes";

/// Writes `warpomp.bc`, `libompdevice.a` and `warpomp-19.ll` to `out_dir`. `llvm_bin` is the
/// directory of LLVM 22's tools.
pub fn build_bitcode(rustc_ir: &str, llvm_bin: &Path, out_dir: &Path) -> Result<()> {
    let tool = |name: &str| {
        let mut command = Command::new(llvm_bin.join(name));
        command.current_dir(out_dir);
        command
    };

    let mut module = Module::parse(rustc_ir)?;
    symbols::prepare_symbols(&mut module);
    attributes::add_before_optimisation(&mut module);
    fs::write(out_dir.join("unoptimised.ll"), module.to_string())?;
    let optimised = capture_stdout(tool("opt").args(["-S", "-passes", PASSES, "unoptimised.ll"]))?;
    let mut module = Module::parse(&optimised)?;
    attributes::add_after_optimisation(&mut module);

    fs::write(
        out_dir.join("probe.c"),
        verify::generate_probe_source(&module),
    )?;
    let declared = capture_stdout(tool("clang").args(verify::PROBE_FLAGS).arg("probe.c"))?;
    verify::verify_runtime(&module, &Module::parse(&declared)?)?;

    fs::write(out_dir.join("warpomp.ll"), module.to_string())?;
    fs::write(
        out_dir.join("warpomp-19.ll"),
        downgrade::convert_to_llvm_19(module),
    )?;
    capture_stdout(tool("llvm-as").args(["warpomp.ll", "-o", "warpomp.bc"]))?;
    capture_stdout(tool("llvm-ar").args(["rcsD", "libompdevice.a", "warpomp.bc"]))?;
    Ok(())
}
