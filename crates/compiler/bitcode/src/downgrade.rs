//! Rewrites LLVM 22's IR so that LLVM 19 to 21 can parse it. Only optimisation hints are dropped.

use crate::ir::Module;

const LAYOUT_19: &str = "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"";

const REPLACEMENTS: [(&str, &str); 11] = [
    (
        "llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
        "llvm.nvvm.barrier0()",
    ),
    (
        "llvm.nvvm.barrier.cta.sync.aligned.all(i32)",
        "llvm.nvvm.barrier0()",
    ),
    ("llvm.nvvm.barrier.cta.sync.all(", "llvm.nvvm.barrier.sync("),
    (
        "llvm.nvvm.barrier.cta.sync.count(",
        "llvm.nvvm.barrier.sync.cnt(",
    ),
    (" = ptrtoaddr ", " = ptrtoint "),
    ("ptrtoaddr (", "ptrtoint ("),
    (" samesign", ""),
    (" dead_on_return", ""),
    (" nocreateundeforpoison", ""),
    (", errnomem: none", ""),
    (", target_mem0: none, target_mem1: none", ""),
];

pub fn convert_to_llvm_19(module: Module) -> String {
    let mut text = String::new();
    for line in module
        .to_string()
        .lines()
        .filter(|line| !line.contains("@llvm.lifetime."))
    {
        let mut line = if line.starts_with("target datalayout") {
            LAYOUT_19
        } else {
            line
        }
        .to_owned();
        for (new, old) in REPLACEMENTS {
            line = line.replace(new, old);
        }
        while let Some((before, rest)) = line.split_once(" captures(") {
            line = format!(
                "{before}{}",
                rest.split_once(')').map_or("", |parts| parts.1)
            );
        }
        text.extend([&line, "\n"]);
    }
    text
}
