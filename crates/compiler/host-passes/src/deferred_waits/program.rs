//! The functions that can run while a kernel is unfinished, reduced to the steps that matter.

use indexmap::{IndexMap, IndexSet};
use warpomp_llvm::{Block, Call, Function, Instruction, Linkage, Module, Opcode, Value};

use super::effects::{CONSTRUCT_FUNCTIONS, Effect, PUSH_COMPONENT_FUNCTION, classify_instruction};

/// A function with one of these is not edited, or calls a profiler's timers once it is compiled.
const OPAQUE_ATTRIBUTES: [&str; 8] = [
    "optnone",
    "naked",
    "presplitcoroutine",
    "function-instrument",
    "xray-instruction-threshold",
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "fentry-call",
];

#[derive(Clone, Copy)]
pub enum Step<'m> {
    Observer,
    Abort,
    /// A construct, with whether its `ident_t` is a constant, which can be marked.
    Construct(Call<'m>, bool),
    /// A call of the routine with this index.
    Call(Call<'m>, usize),
    Return(Instruction<'m>),
}

/// A basic block.
pub struct Node<'m> {
    pub block: Block<'m>,
    pub steps: Vec<Step<'m>>,
    /// Indices of nodes. Only an observer throws an exception, so no edge leads to a landing pad.
    pub successors: Vec<usize>,
}

/// A function. Its first node is the entry.
pub struct Routine<'m> {
    pub function: Function<'m>,
    pub nodes: Vec<Node<'m>>,
    /// It can reach a construct by direct calls.
    pub has_constructs: bool,
    /// A call runs this body. Otherwise the linker may choose another file's, which has the same
    /// source but none of our edits.
    pub is_exact: bool,
    /// The runtime calls it during a construct.
    pub is_mapper: bool,
}

/// The calls and invokes of `function`.
pub fn find_call_sites(function: Function<'_>) -> impl Iterator<Item = Call<'_>> {
    let calls = function.users().filter_map(Value::as_call_or_invoke);
    calls.filter(move |call| call.called_value() == function.into())
}

/// The functions that can reach a construct, the mappers, and their callees.
pub fn collect_routines(module: &Module) -> Vec<Routine<'_>> {
    let allows_interposition = module
        .get_named_metadata("llvm.module.flags")
        .into_iter()
        .any(|flag| {
            let name = flag.get_metadata_elements().get(1).copied().flatten();
            name.and_then(Value::as_metadata_string)
                .is_some_and(|name| name == "SemanticInterposition")
        });
    let is_analyzable = |function: Function| is_analyzable(function, allows_interposition);
    let find_callers = |function| find_call_sites(function).map(|call| call.function());

    let constructs = CONSTRUCT_FUNCTIONS
        .iter()
        .filter_map(|name| module.get_function(name));
    let mut functions = IndexSet::<Function>::from_iter(constructs.flat_map(find_callers));
    let mut index = 0;
    while let Some(&function) = functions.get_index(index) {
        functions.extend(find_callers(function));
        index += 1;
    }
    functions.retain(|&function| is_analyzable(function));
    let construct_caller_count = functions.len();
    let mappers = module
        .get_function(PUSH_COMPONENT_FUNCTION)
        .into_iter()
        .flat_map(find_callers);
    let mappers = IndexSet::<Function>::from_iter(mappers);
    functions.extend(mappers.iter().copied());

    let mut routines = Vec::new();
    while let Some(&function) = functions.get_index(routines.len()) {
        let nodes = create_nodes(function, |callee| {
            let is_known = functions.contains(&callee) || is_analyzable(callee);
            is_known.then(|| functions.insert_full(callee).0)
        });
        routines.push(Routine {
            function,
            nodes,
            has_constructs: routines.len() < construct_caller_count,
            is_exact: function.has_local_linkage() || function.linkage() == Linkage::EXTERNAL,
            is_mapper: mappers.contains(&function),
        });
    }
    routines
}

fn is_analyzable(function: Function, allows_interposition: bool) -> bool {
    let has_known_source = match function.linkage() {
        Linkage::EXTERNAL => !allows_interposition,
        Linkage::LINK_ONCE_ODR | Linkage::WEAK_ODR | Linkage::AVAILABLE_EXTERNALLY => true,
        _ => function.has_local_linkage(),
    };
    has_known_source
        && !OPAQUE_ATTRIBUTES.iter().any(|name| function.attributes().has(name))
        // No wait can follow such a call.
        && !function.calls().any(Call::is_must_tail)
}

/// `get_routine_index` returns `None` for a callee that cannot be analyzed.
fn create_nodes<'m>(
    function: Function<'m>,
    mut get_routine_index: impl FnMut(Function<'m>) -> Option<usize>,
) -> Vec<Node<'m>> {
    let indices: IndexMap<Block, usize> = function.blocks().zip(0..).collect();
    let mut create_step = |instruction: Instruction<'m>| match classify_instruction(instruction) {
        Effect::None => (instruction.opcode() == Opcode::RET).then_some(Step::Return(instruction)),
        Effect::Observer => Some(Step::Observer),
        Effect::Abort => Some(Step::Abort),
        Effect::Construct(call) => {
            let ident = call.arguments().next().and_then(Value::as_variable);
            Some(Step::Construct(
                call,
                ident.is_some_and(|ident| ident.is_read_only() && !ident.is_declaration()),
            ))
        }
        Effect::Call(call, callee) => {
            Some(get_routine_index(callee).map_or(Step::Observer, |index| Step::Call(call, index)))
        }
    };
    let create_node = |block: Block<'m>| {
        let is_invoke = block.terminator().opcode() == Opcode::INVOKE;
        let successors = block
            .successors()
            .take(if is_invoke { 1 } else { usize::MAX });
        Node {
            block,
            steps: block.instructions().filter_map(&mut create_step).collect(),
            successors: successors.map(|successor| indices[&successor]).collect(),
        }
    };
    function.blocks().map(create_node).collect()
}
