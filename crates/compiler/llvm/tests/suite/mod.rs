//! The tests that run under each LLVM version.

use crate::LLVM_MAJOR;
use std::path::Path;
use std::sync::LazyLock;
use warpomp_llvm::{AttributeSite, Block, Builder, Function, Instruction, Library, Module, Opcode};
use warpomp_toolchain::Llvm;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let path = Llvm::find(LLVM_MAJOR)
        .unwrap()
        .find_shared_library()
        .unwrap();
    Library::load(&path, &[]).unwrap()
});

/// A loop of one block, which two cases of a `switch` enter.
const SELF_LOOP: &str = r#"
    define i32 @count(i32 %limit, ptr align 8 %out) noinline "key"="value" {
    entry:
      switch i32 %limit, label %exit [ i32 3, label %loop
                                       i32 5, label %loop
                                       i32 7, label %exit ]
    loop:
      %index = phi i32 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
      %next = add i32 %index, 1
      store i32 %next, ptr %out
      %is_done = icmp eq i32 %next, %limit
      br i1 %is_done, label %exit, label %loop
    exit:
      %result = phi i32 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
      ret i32 %result
    }"#;

fn parse_module(ir: &str) -> Module {
    let mut module = Module::new(*LIBRARY);
    module.link(ir.as_bytes(), |_| {}).unwrap();
    module.verify().unwrap();
    module
}

fn find_instruction(function: Function<'_>, opcode: Opcode) -> Instruction<'_> {
    function
        .instructions()
        .find(|instruction| instruction.opcode() == opcode)
        .unwrap()
}

fn list_opcodes(block: Block) -> Vec<Opcode> {
    block.instructions().map(Instruction::opcode).collect()
}

#[test]
fn the_library_reports_its_version() {
    assert_eq!(LIBRARY.get_major_version(), LLVM_MAJOR);
}

#[test]
fn split_head_moves_phis_and_redirects_a_self_loop() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let store = find_instruction(function, Opcode::STORE);
    let head = store.split_head();
    let tail = store.block();
    Builder::at_end(head).branch(tail);

    module.verify().unwrap();
    assert_eq!(list_opcodes(head), [Opcode::PHI, Opcode::ADD, Opcode::BR]);
    assert_eq!(
        list_opcodes(tail),
        [Opcode::STORE, Opcode::ICMP, Opcode::BR]
    );
    assert!(tail.predecessors().eq([head]));
    assert!(tail.successors().last() == Some(head));
}

#[test]
fn split_head_of_the_entry_block_returns_the_new_entry_block() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let switch = find_instruction(function, Opcode::SWITCH);
    let head = switch.split_head();
    Builder::at_end(head).branch(switch.block());

    module.verify().unwrap();
    assert!(function.entry_block() == head);
}

#[test]
fn erase_removes_an_instruction_from_use_lists() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let [add, store] =
        [Opcode::ADD, Opcode::STORE].map(|opcode| find_instruction(function, opcode));
    let index = add.operand(0);
    add.erase();

    module.verify().unwrap();
    assert_eq!(index.users().count(), 0);
    assert!(store.operand(0) == index.ty().const_poison());
    assert!(store.previous() == index.as_instruction());
}

#[test]
fn instructions_can_be_erased_during_iteration() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let erasable = function
        .instructions()
        .filter(|instruction| instruction.next().is_some());
    erasable.for_each(Instruction::erase);

    module.verify().unwrap();
    let opcodes: Vec<_> = function.blocks().flat_map(list_opcodes).collect();
    assert_eq!(opcodes, [Opcode::SWITCH, Opcode::BR, Opcode::RET]);
}

#[test]
fn find_case_returns_the_target_of_a_case_but_not_the_default() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let (switch, blocks) = (
        find_instruction(function, Opcode::SWITCH),
        Vec::from_iter(function.blocks()),
    );
    for (value, expected_index) in [(3, Some(1)), (5, Some(1)), (7, Some(2)), (4, None)] {
        let target = switch.find_case(module.const_int(32, value));
        assert!(
            target == expected_index.map(|index| blocks[index]),
            "case {value}"
        );
    }
}

#[test]
fn attributes_are_read_set_and_removed_at_one_site() {
    let module = parse_module(SELF_LOOP);
    let function = module.get_function("count").unwrap();
    let attributes = function.attributes();
    let [limit, out] =
        [0, 1].map(|index| function.get_attributes_at(AttributeSite::Parameter(index)));
    assert!(attributes.has("noinline") && !attributes.has("convergent") && !limit.has("align"));
    assert_eq!(attributes.get("key").unwrap().to_text(), "value");
    assert_eq!(out.get("align").unwrap().to_integer(), 8);

    attributes.remove("noinline");
    attributes.remove("key");
    attributes.add("convergent");
    attributes.set_string("other", "text");
    out.set_integer("align", 4);

    module.verify().unwrap();
    assert!(!attributes.has("noinline") && !attributes.has("key") && attributes.has("convergent"));
    assert_eq!(attributes.get("other").unwrap().to_text(), "text");
    assert_eq!(out.get("align").unwrap().to_integer(), 4);
}

#[test]
fn the_verifier_reports_a_block_without_a_terminator() {
    let module = parse_module(SELF_LOOP);
    find_instruction(module.get_function("count").unwrap(), Opcode::RET).erase();
    let error = module.verify().unwrap_err().to_string();
    assert!(error.contains("terminator"), "{error}");
}

#[test]
fn input_that_is_not_ir_is_an_error_and_leaves_the_module_valid() {
    let mut module = parse_module(SELF_LOOP);
    for contents in [
        &b"not IR"[..],
        b"\x7fELF\x02\x01\x01\0",
        b"BC\xc0\xde\x35\x14\0\0",
    ] {
        let errors =
            [module.link(contents, |_| {}), module.link_needed(contents)].map(Result::unwrap_err);
        assert!(
            errors.iter().all(|error| !error.to_string().is_empty()),
            "{contents:?}"
        );
    }
    module.verify().unwrap();
    assert!(module.get_function("count").is_some());
}

#[test]
fn a_duplicate_definition_is_an_error() {
    let error = parse_module(SELF_LOOP)
        .link(SELF_LOOP.as_bytes(), |_| {})
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("'count'") && error.contains("multiply defined"),
        "{error}"
    );
}

#[test]
fn a_file_that_is_not_libllvm_is_an_error() {
    for (path, expected_cause) in [
        ("libm.so.6", "undefined symbol: LLVMGetVersion"),
        (
            concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"),
            "invalid ELF header",
        ),
    ] {
        let error = format!("{:#}", Library::load(Path::new(path), &[]).err().unwrap());
        assert!(
            error.contains(path) && error.contains(expected_cause),
            "{error}"
        );
    }
}

#[test]
fn inline_asm_is_told_from_other_callees() {
    let module = parse_module(
        r#"define void @run(ptr %callback) {
             call void asm sideeffect "exit;", ""()
             call void %callback()
             ret void
           }"#,
    );
    let calls = module.get_function("run").unwrap().calls();
    let actual: Vec<_> = calls
        .map(|call| (call.called_value().is_inline_asm(), call.is_indirect()))
        .collect();
    assert_eq!(actual, [(true, false), (false, true)]);
}

#[test]
fn move_parameter_moves_uses_attributes_and_arguments() {
    let mut module = parse_module(&format!(
        "{SELF_LOOP}
         define i32 @caller(ptr %out) {{
           %result = call i32 @count(i32 noundef 5, ptr %out)
           ret i32 %result
         }}"
    ));
    module.move_parameter("count", 1, 0);
    module.verify().unwrap();
    let function = module.get_function("count").unwrap();
    let store = find_instruction(function, Opcode::STORE);
    assert!(store.get_address() == function.get_parameter(0));
    assert!(
        function
            .get_attributes_at(AttributeSite::Parameter(0))
            .has("align")
    );
    assert_eq!(function.attributes().get("key").unwrap().to_text(), "value");
    let call = function.call_sites().next().unwrap();
    assert_eq!(call.operand(1).as_integer(), Some(5));
    assert!(
        call.get_attributes_at(AttributeSite::Parameter(1))
            .has("noundef")
    );
}

#[test]
fn retype_variable_keeps_the_name_the_linkage_and_the_uses() {
    let mut module =
        parse_module("@table = weak_odr protected constant i32 7\n@address = global ptr @table");
    module.retype_variable("table", |value| {
        value.module().const_struct(&[value, value])
    });
    module.verify().unwrap();
    let table = module.get_variable("table").unwrap();
    assert_eq!(
        table.to_string(),
        "@table = weak_odr protected constant { i32, i32 } { i32 7, i32 7 }"
    );
    assert!(module.get_variable("address").unwrap().initializer() == Some(*table));
}
