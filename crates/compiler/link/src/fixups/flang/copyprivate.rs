//! Adapts flang's `copyprivate`, which passes one variable where the runtime takes a list.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_from_flang;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::{create_entry_alloca, create_inline_helper};
use anyhow::Result;
use warpomp_llvm::{Builder, Module};

/// Operands of `__kmpc_copyprivate`.
const LIST_SIZE_OPERAND: usize = 2;
const LIST_OPERAND: usize = 3;
const ASSIGN_OPERAND: usize = 4;

pub fn create_copyprivate_lists(module: &Module) -> Result<()> {
    let pointer = module.pointer_type();
    for call in Entry::CopyPrivate.find_calls(module) {
        if !is_from_flang(call.function()) {
            continue;
        }
        let assign = (call.operand(ASSIGN_OPERAND).as_function())
            .filter(|_| call.operand(LIST_SIZE_OPERAND).is_null())
            .ok_or_else(|| report_unrecognized(*call, "`copyprivate`"))?;
        let (adapter, builder) =
            create_inline_helper("warpomp.copyprivate", module.void_type(), &[pointer; 2]);
        let variables: Vec<_> = adapter
            .parameters()
            .map(|list| builder.load(pointer, list))
            .collect();
        builder.call(assign, &variables);
        builder.ret(None);

        let list = create_entry_alloca(call.function(), pointer, 1);
        Builder::before(*call).store(call.operand(LIST_OPERAND), list);
        call.set_operand(LIST_SIZE_OPERAND, module.const_int(64, pointer.size()));
        call.set_operand(LIST_OPERAND, list);
        call.set_operand(ASSIGN_OPERAND, adapter);
    }
    Ok(())
}
