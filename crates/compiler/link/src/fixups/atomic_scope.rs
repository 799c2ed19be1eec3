//! Restores the system scope of read-modify-write instructions.
//!
//! The compilers give every atomic that scope, but LLVM's code generator writes an `atom` without
//! any, which means the device's. The pass edits the PTX, since inline assembly in the IR would hide
//! the address space from LLVM, and miss the loops into which it expands narrow atomics.

const ORDERS: [&str; 4] = ["relaxed", "acquire", "release", "acq_rel"];
/// A scope, or the state space that no thread outside the block can access.
const FINAL_MODIFIERS: [&str; 5] = ["cta", "cluster", "gpu", "sys", "shared"];

/// `ptx` with `.sys` on each `atom` that LLVM generated without a scope.
pub fn add_system_scope(ptx: &str) -> String {
    let (mut output, mut is_inline_asm) = (String::with_capacity(ptx.len()), false);
    for line in ptx.split_inclusive('\n') {
        is_inline_asm = match line.trim() {
            "// begin inline asm" => true,
            "// end inline asm" => false,
            _ => is_inline_asm,
        };
        match find_unscoped_prefix(line).filter(|_| !is_inline_asm) {
            Some(prefix) => output += &line.replacen(&prefix, &format!("{prefix}.sys"), 1),
            None => output += line,
        }
    }
    output
}

/// If `line` is an `atom` that needs a scope: the part of its opcode that the scope follows.
fn find_unscoped_prefix(line: &str) -> Option<String> {
    let opcode = line.split_whitespace().next()?;
    let modifiers: Vec<_> = opcode.strip_prefix("atom.")?.split(['.', ':']).collect();
    if modifiers.iter().any(|word| FINAL_MODIFIERS.contains(word)) {
        return None;
    }
    Some(match modifiers[0] {
        order if ORDERS.contains(&order) => format!("atom.{order}"),
        _ => "atom".into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unscoped_atom_outside_shared_memory_gets_the_scope() {
        for (line, expected) in [
            ("atom.global.add.u32", "atom.sys.global.add.u32"),
            ("atom.relaxed.cas.b64", "atom.relaxed.sys.cas.b64"),
        ] {
            let indent = |opcode| format!("\t{opcode} \t%r1, [atom], 1;\n");
            assert_eq!(add_system_scope(&indent(line)), indent(expected));
        }
        for ptx in [
            "\tatom.shared.add.u32 %r1, [a], 1;\n",
            "\tatom.acquire.gpu.add.u32 %r1, [a], 1;\n",
            "\t// begin inline asm\n\tatom.add.u32 %r1, [a], 1;\n\t// end inline asm\n",
        ] {
            assert_eq!(add_system_scope(ptx), ptx);
        }
    }
}
