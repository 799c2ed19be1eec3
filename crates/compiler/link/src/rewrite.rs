//! Edits that several passes share.

use crate::analysis::entry_points::{FORK_PLACEHOLDER, get_intrinsic_name};
use crate::analysis::fork::{FIRST_CAPTURE, Fork, THREAD_PARAMETER_COUNT};
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::{FLANG_ATTRIBUTE, SOURCE_ATTRIBUTE};
use crate::analysis::pointers::{GLOBAL_ADDRESS_SPACE, SHARED_ADDRESS_SPACE};
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::{
    Builder, Call, Function, Global, Instruction, Linkage, Module, Opcode, Type, Value,
};

/// The external function `name`. An internal function of the program gives up that name.
pub fn declare_function<'m>(module: &'m Module, name: &str, signature: Type<'m>) -> Function<'m> {
    match module.get_function(name) {
        Some(function) if !function.has_local_linkage() => return function,
        Some(function) => function.set_name(&format!("{name}.internal")),
        None => module
            .get_variable(name)
            .into_iter()
            .for_each(|variable| variable.set_name(&format!("{name}.internal"))),
    }
    let function = module.add_function(name, signature);
    function.attributes().add("nounwind");
    function
}

/// Calls the external function `name`, whose parameters have the types of `arguments`.
pub fn call_external<'m>(
    builder: &Builder<'m>,
    name: &str,
    result: Type<'m>,
    arguments: &[Value<'m>],
) -> Call<'m> {
    let parameters: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let callee = declare_function(
        builder.module(),
        name,
        result.to_signature(&parameters, false),
    );
    builder.call(callee, arguments)
}

/// Calls LLVM's intrinsic `name`, such as `umin`, on two integers of the result's type.
pub fn call_integer_intrinsic<'m>(
    builder: &Builder<'m>,
    name: &str,
    arguments: [Value<'m>; 2],
) -> Value<'m> {
    let ty = arguments[0].ty();
    call_external(
        builder,
        &format!("llvm.{name}.i{}", 8 * ty.size()),
        ty,
        &arguments,
    )
    .into()
}

/// Calls the runtime's entry point `name`, which may hold a barrier.
pub fn call_runtime<'m>(
    builder: &Builder<'m>,
    name: &str,
    result: Type<'m>,
    arguments: &[Value<'m>],
) -> Call<'m> {
    let call = call_external(builder, name, result, arguments);
    call.callee()
        .into_iter()
        .for_each(|callee| callee.attributes().add("convergent"));
    call
}

/// Replaces `call` by a call of the entry point `name`, which has the same result type.
pub fn redirect_call<'m>(call: Call<'m>, name: &str, arguments: &[Value<'m>]) {
    call.replace_with(call_runtime(
        &Builder::before(*call),
        name,
        call.ty(),
        arguments,
    ));
}

/// Adds an internal function with the attribute `inlining`, and a builder for its entry block.
pub fn create_helper<'m>(
    name: &str,
    result: Type<'m>,
    parameters: &[Type<'m>],
    inlining: &str,
) -> (Function<'m>, Builder<'m>) {
    let function = result
        .module()
        .add_function(name, result.to_signature(parameters, false));
    let builder = Builder::at_end(function.append_block());
    function.internalize();
    for attribute in [inlining, "convergent", "nounwind"] {
        function.attributes().add(attribute);
    }
    (function, builder)
}

/// Adds an internal function that is inlined into its callers.
pub fn create_inline_helper<'m>(
    name: &str,
    result: Type<'m>,
    parameters: &[Type<'m>],
) -> (Function<'m>, Builder<'m>) {
    create_helper(name, result, parameters, "alwaysinline")
}

/// Has `function` inlined into its callers, unless it is marked `noinline`.
pub fn request_inlining(function: Function) {
    if !function.attributes().has("noinline") {
        function.attributes().add("alwaysinline");
    }
}

/// Adds a variable to the stack frame of `function`.
pub fn create_entry_alloca<'m>(function: Function<'m>, ty: Type<'m>, alignment: u32) -> Value<'m> {
    *Builder::before(function.entry_block().first_instruction()).alloca(ty, alignment)
}

fn is_fixed_size_alloca(instruction: Instruction) -> bool {
    instruction.opcode() == Opcode::ALLOCA && instruction.operand(0).is_constant()
}

/// The first instruction of `function` after the leading variables of its frame.
pub fn find_body_start(function: Function<'_>) -> Instruction<'_> {
    let first = function.entry_block().first_instruction();
    let mut instructions = std::iter::once(first).chain(first.following());
    instructions
        .find(|&instruction| !is_fixed_size_alloca(instruction))
        .expect("a block has a terminator")
}

/// Moves the `alloca` instructions of a fixed size among `instructions` to the start of their
/// function. Only in the entry block does LLVM count them as part of the frame.
pub fn hoist_allocas<'m>(instructions: impl Iterator<Item = Instruction<'m>>) {
    for alloca in instructions.filter(|&instruction| is_fixed_size_alloca(instruction)) {
        alloca.move_before(alloca.function().entry_block().first_instruction());
    }
}

/// The `ret` instructions of `function`.
pub fn find_returns(function: Function<'_>) -> Vec<Instruction<'_>> {
    let terminators = function.blocks().map(|block| block.terminator());
    terminators
        .filter(|terminator| terminator.opcode() == Opcode::RET)
        .collect()
}

/// Removes the lifetime markers of `variable`.
pub fn erase_lifetime_markers(variable: Value) {
    for call in variable.users().filter_map(Value::as_call) {
        if get_intrinsic_name(call).is_some_and(|name| name == "lifetime") {
            call.erase();
        }
    }
}

/// Adds an uninitialized variable in shared memory, and returns its generic address.
pub fn create_shared_variable<'m>(
    module: &'m Module,
    name: &str,
    byte_count: u64,
    alignment: u32,
) -> Value<'m> {
    let ty = module.bytes_type(byte_count);
    let variable = module.add_variable(name, ty, SHARED_ADDRESS_SPACE);
    variable.set_initializer(ty.const_undef());
    variable.set_alignment(alignment);
    variable.to_generic_pointer()
}

/// Adds a variable of 64-bit `fields` in global memory, which the host can look up as `name`.
pub fn create_exported_record<'m>(module: &'m Module, name: &str, fields: &[u64]) -> Global<'m> {
    let int64 = module.int_type(64);
    let ty = module.struct_type(&vec![int64; fields.len()]);
    let record = (0..)
        .zip(fields)
        .fold(ty.const_null(), |record, (index, &field)| {
            record.with_field(index, int64.const_int(field))
        });
    let variable = module.add_variable(name, ty, GLOBAL_ADDRESS_SPACE);
    variable.set_initializer(record);
    variable.set_linkage(Linkage::EXTERNAL);
    variable
}

/// Sets a field in the kernel environment of `kernel`.
pub fn set_kernel_field(kernel: Kernel, field: ConfigurationField, value: i64) {
    let environment = kernel
        .environment
        .initializer()
        .expect("a kernel's environment is defined");
    let configuration = environment
        .get_element(0)
        .expect("the environment starts with the configuration");
    let ty = configuration
        .ty()
        .fields()
        .nth(field as usize)
        .expect("the configuration has each field");
    let configuration = configuration.with_field(field as u32, ty.const_int(value));
    kernel
        .environment
        .set_initializer(environment.with_field(0, configuration));
}

/// Creates a fork in canonical form.
pub fn create_fork<'m>(
    builder: &Builder<'m>,
    clauses: &[Value<'m>],
    region: Function<'m>,
    captures: &[Value<'m>],
) {
    let module = builder.module();
    let operands = [clauses, &[region.into()], captures].concat();
    let parameters: Vec<_> = operands[..FIRST_CAPTURE]
        .iter()
        .map(|operand| operand.ty())
        .collect();
    let placeholder = declare_function(
        module,
        FORK_PLACEHOLDER,
        module.void_type().to_signature(&parameters, true),
    );
    placeholder.attributes().add("convergent");
    builder.call(placeholder, &operands);
}

/// Makes `fork` pass `captures` to a new region, into which the old one is inlined.
/// `restore_captures` computes the old captures from the new region's parameters.
pub fn replace_captures<'m>(
    fork: Fork<'m>,
    captures: &[Value<'m>],
    restore_captures: impl FnOnce(&Builder<'m>, &[Value<'m>]) -> Vec<Value<'m>>,
) {
    let (module, region) = (fork.call.module(), fork.region());
    let mut types = vec![module.pointer_type(); THREAD_PARAMETER_COUNT];
    types.extend(captures.iter().map(|capture| capture.ty()));
    let (adapter, builder) = create_inline_helper(&region.name(), module.void_type(), &types);
    for name in [FLANG_ATTRIBUTE, SOURCE_ATTRIBUTE] {
        if let Some(origin) = region.attributes().get(name) {
            adapter.attributes().set_string(name, &origin.to_text());
        }
    }
    let parameters: Vec<_> = adapter.parameters().collect();
    let (thread_numbers, received) = parameters.split_at(THREAD_PARAMETER_COUNT);
    builder.call(
        region,
        &[thread_numbers, &restore_captures(&builder, received)].concat(),
    );
    builder.ret(None);
    request_inlining(region);
    create_fork(
        &Builder::before(*fork.call),
        &fork.clauses(),
        adapter,
        captures,
    );
    fork.call.erase();
}
