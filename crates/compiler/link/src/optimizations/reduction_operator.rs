//! What the passes that replace a reduction share: how the runtime gets an item's type and operator.

use crate::analysis::reduction_items::Item;
use crate::collections::Map;
use crate::rewrite::create_inline_helper;
use warpomp_llvm::{Builder, Instruction, Opcode, Type, Value};

/// The `i64` whose low bits are `value`.
pub fn encode_element<'m>(builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let integer = module.int_type(8 * value.ty().size() as u32);
    let bits = builder.cast(Opcode::BITCAST, value, integer);
    builder.resize(bits, module.int_type(64))
}

/// The `element` in the low bits of the `i64` `word`.
pub fn decode_element<'m>(builder: &Builder<'m>, word: Value<'m>, element: Type<'m>) -> Value<'m> {
    let integer = builder.module().int_type(8 * element.size() as u32);
    builder.cast(Opcode::BITCAST, builder.resize(word, integer), element)
}

/// Inserts a copy of `instruction` whose operands are replaced as `copies` says, and adds it there.
pub fn copy_instruction<'m>(
    builder: &Builder<'m>,
    instruction: Instruction<'m>,
    copies: &mut Map<Value<'m>, Value<'m>>,
) {
    let copy = builder.insert_copy(instruction);
    for (index, operand) in instruction.operands().enumerate() {
        copy.set_operand(index, *copies.get(&operand).unwrap_or(&operand));
    }
    copies.insert(*instruction, *copy);
}

/// The size of an element of `item`, and `i64 (i64 left, i64 right)` that combines two.
pub fn create_element_type<'m>(item: &Item<'m>) -> [Value<'m>; 2] {
    let module = item.element.module();
    let int64 = module.int_type(64);
    let (combine, builder) = create_inline_helper("warpomp.combine", int64, &[int64; 2]);
    let mut copies: Map<_, _> = (item.operands.iter().zip(combine.parameters()))
        .map(|(&load, word)| (*load, decode_element(&builder, word, item.element)))
        .collect();
    for &instruction in &item.combiner {
        copy_instruction(&builder, instruction, &mut copies);
    }
    let result = copies[&item.store.operand(0)];
    builder.ret(Some(encode_element(&builder, result)));
    [module.const_int(32, item.element.size()), combine.into()]
}
