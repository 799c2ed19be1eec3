//! Proves what each kernel does with its pointer parameters, so that the host runtime can save copies.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::kernel::{Kernel, READ_ONLY_ATTRIBUTE, REDUCTION_RESULTS_ATTRIBUTE};
use crate::analysis::reduction::Reduction;
use crate::collections::Set;
use warpomp_llvm::Module;

pub fn infer_parameter_properties(module: &Module) {
    let graph = CallGraph::new(module);
    let result_blocks: Set<_> = Reduction::find_all(module)
        .flat_map(Reduction::find_result_blocks)
        .collect();
    let mut escape = EscapeAnalysis::new(&graph).with_reduction_blocks(result_blocks);
    for kernel in Kernel::find_all(module) {
        let entry = kernel.get_entry();
        let (mut reduction_results, mut read_only) = (0_u64, 0_u64);
        // Parameter 0 is the launch environment, which only the runtime accesses.
        let parameters = (0..u64::BITS).zip(entry.parameters()).skip(1);
        for (index, parameter) in parameters.filter(|(_, parameter)| parameter.ty().is_pointer()) {
            let accesses = escape.analyze(parameter).all() - Access::FORK - Access::COMPARE;
            reduction_results |= u64::from(accesses == Access::REDUCE) << index;
            read_only |= u64::from(Access::READ.contains(accesses)) << index;
        }
        for (name, mask) in [
            (REDUCTION_RESULTS_ATTRIBUTE, reduction_results),
            (READ_ONLY_ATTRIBUTE, read_only),
        ] {
            entry.attributes().set_string(name, &mask.to_string());
        }
    }
}
