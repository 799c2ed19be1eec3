//! Records the pointers of each kernel that cannot print. If all point into device memory, the host
//! cannot see that the kernel is still running, and its runtime need not wait after the launch.

use crate::analysis::pointer_paths::find_pointer_paths;
use crate::analysis::pointers::is_kernel_entry;
use crate::collections::Set;
use crate::rewrite::create_exported_record;
use warpomp_abi::deferred_waits::{POINTER_PATHS_SUFFIX, PointerPath, Root};
use warpomp_abi::layout::KERNEL_ENVIRONMENT_SUFFIX;
use warpomp_llvm::Module;

pub fn emit_pointer_paths(module: &Module) {
    for kernel in module.definitions().filter(|&entry| is_kernel_entry(entry)) {
        // Only a region's own entry has an environment. Its specialized entries access the same memory.
        let environment = module.get_variable(&(kernel.name() + KERNEL_ENVIRONMENT_SUFFIX));
        if let Some(paths) = environment.and_then(|_| find_pointer_paths(kernel)) {
            let words = encode_paths(module, paths);
            create_exported_record(module, &(kernel.name() + POINTER_PATHS_SUFFIX), &words);
        }
    }
}

fn encode_paths(module: &Module, paths: Vec<PointerPath>) -> Vec<u64> {
    let variables = Vec::from_iter(module.variables());
    let mut names = Set::default();
    let mut words = vec![0, paths.len() as u64];
    for mut path in paths {
        if let Root::Variable(index) = &mut path.root {
            *index = names.insert_full(variables[*index].name() + "\0").0;
        }
        words.extend(path.to_words());
    }
    let mut text = String::from_iter(names).into_bytes();
    text.resize(text.len().next_multiple_of(size_of::<u64>()), 0);
    words.extend(
        text.as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word)),
    );
    words[0] = words.len() as u64;
    words
}
