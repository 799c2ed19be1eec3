//! Makes a worksharing loop with an `inscan` reduction right, and its prefix sum parallel.
//!
//! clang generates two worksharing loops. The first stores each iteration's value in a buffer, the
//! second reads it, and a prefix sum lies between them. The original variable's value is left out,
//! an empty loop reads outside the buffer, and under `for` each thread has a buffer of its own.
//!
//! Here a [`ScanVariable`] takes the buffer's place. Thread 0 allocates the elements when the first
//! loop starts, and the whole team computes the prefix sum, starting from the original variable.
//! The thread that finds the elements in its `ScanVariable` then assigns the result and frees them.

mod buffer;
mod element_loop;
mod lastprivate;
mod prefix_sum;

use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::Entry;
use crate::analysis::origin::{is_from_flang, is_optimized};
use crate::analysis::pointers::get_base;
use crate::analysis::static_loop::StaticLoop;
use crate::analysis::variables::find_frees;
use crate::collections::Set;
use crate::diagnostic::{describe_location, report_optimized};
use crate::rewrite::{call_runtime, create_entry_alloca, find_body_start};
use anyhow::{Result, anyhow, bail, ensure};
use buffer::{Buffer, FinalCopy, find_elements};
use prefix_sum::{Operands, PrefixSum, fix_array_stride, is_doubling, set_condition};
use std::mem::offset_of;
use warpomp_abi::layout::ScanVariable;
use warpomp_llvm::{Builder, Call, Function, Instruction, Module, Opcode, Predicate, Type, Value};

/// An element is aligned to the largest power of two that divides its size, up to this.
const MAX_ALIGNMENT: u64 = 256;

pub fn fix_team_scans(module: &Module) -> Result<()> {
    let barriers = Entry::Barrier.find_calls(module).into_iter();
    let functions: Set<_> = barriers.map(|barrier| barrier.function()).collect();
    for function in functions
        .into_iter()
        .filter(|&function| !is_from_flang(function))
    {
        if is_optimized(function) {
            if let Some(barrier) = find_barrier_between_loops(function) {
                bail!(report_optimized(
                    *barrier,
                    "consecutive worksharing loops, which may be a `reduction(inscan)`,"
                ));
            }
            continue;
        }
        let instructions = function.instructions();
        for doubling in Vec::from_iter(instructions.filter(|&shift| is_doubling(shift))) {
            fix_scan(doubling)?;
        }
    }
    Ok(())
}

fn fix_scan(doubling: Instruction) -> Result<()> {
    let report = |reason: &str| {
        anyhow!(
            "cannot fix up `reduction(inscan)` in {}: {reason}. Scan a local scalar or struct, \
             and copy it to and from the variable outside the loop",
            describe_location(doubling)
        )
    };
    let report_form = || report("the type or the form of a list item is unsupported");
    let prefix_sum = PrefixSum::from_doubling(doubling).ok_or_else(report_form)?;
    let operands = prefix_sum.find_operands().ok_or_else(report_form)?;
    let variables = operands
        .into_iter()
        .map(|operands| Variable::find(prefix_sum, operands));
    let variables: Vec<_> = variables.collect::<Option<_>>().ok_or_else(report_form)?;
    ensure!(
        !variables.iter().any(Variable::lacks_private_copy),
        report("clang gives no thread a private copy of a `declare target` variable here")
    );
    if let Some(variable) = variables.first()
        && let (Some(&input), Some(&output)) = (variable.inputs.first(), variable.outputs.first())
    {
        let inits = find_loop_init(input).zip(find_loop_init(output));
        lastprivate::join_private_copies(inits.ok_or_else(report_form)?)?;
    }
    rewrite_scan(prefix_sum, variables).ok_or_else(report_form)
}

fn rewrite_scan<'m>(prefix_sum: PrefixSum<'m>, variables: Vec<Variable<'m>>) -> Option<()> {
    let (module, function) = (prefix_sum.index.module(), prefix_sum.index.function());
    let first_buffer = &variables.first()?.buffer;
    if first_buffer.fork.is_some() {
        prefix_sum.remove_master_test()?;
    } else {
        // Prevents thread 0 from assigning the variable and freeing the elements while a slower
        // thread reads them.
        let builder = Builder::before(first_buffer.final_copy.source);
        let arguments = [module.pointer_type().const_null(), module.const_int(32, 0)];
        call_runtime(&builder, "__kmpc_barrier", module.void_type(), &arguments);
    }
    let int64 = module.int_type(64);
    let count_slot = create_entry_alloca(function, int64, 1);
    Builder::before(find_body_start(function)).store(int64.const_null(), count_slot);
    for variable in variables {
        variable.rewrite_loops(prefix_sum, count_slot)?;
        variable.replace_buffer()?;
    }
    prefix_sum.distribute(count_slot)
}

/// One list item of the clause.
struct Variable<'m> {
    buffer: Buffer<'m>,
    /// The buffer's address in the function that has the loops.
    address: Value<'m>,
    element_type: Type<'m>,
    /// The addresses of the elements that the first loop writes, and that the second reads. A `simd`
    /// loop with an `if` clause has two of each, and a loop that is known to be empty has none.
    inputs: Vec<Instruction<'m>>,
    outputs: Vec<Instruction<'m>>,
    operands: Operands<'m>,
}

impl<'m> Variable<'m> {
    fn find(prefix_sum: PrefixSum<'m>, operands: Operands<'m>) -> Option<Self> {
        let address = operands.0.operand(0);
        let buffer = Buffer::find(address)?;
        let mut elements = find_elements(address)?;
        elements.retain(|&element| element != buffer.final_copy.source);
        let is_operand = |element: &Instruction| element.block() == prefix_sum.index.block();
        let input_count = elements.iter().position(is_operand)?;
        Some(Self {
            buffer,
            address,
            element_type: operands.0.get_source_element_type()?,
            inputs: elements[..input_count].to_vec(),
            outputs: elements.get(input_count + 2..)?.to_vec(),
            operands,
        })
    }

    /// Whether the first loop works on a global original variable itself.
    fn lacks_private_copy(&self) -> bool {
        let original = get_base(self.buffer.final_copy.original);
        let copies = self.inputs.iter().flat_map(|input| input.following());
        let mut operands = copies.flat_map(|instruction| instruction.operands());
        original.is_constant() && operands.any(|operand| get_base(operand) == original)
    }

    fn get_alignment(&self) -> u64 {
        1 << (self.element_type.size() | MAX_ALIGNMENT).trailing_zeros()
    }

    /// Makes the loops use the team's elements, given that `address` points to a [`ScanVariable`].
    fn rewrite_loops(&self, prefix_sum: PrefixSum<'m>, count_slot: Value<'m>) -> Option<()> {
        let (module, function) = (prefix_sum.index.module(), prefix_sum.index.function());
        let (pointer, int64) = (module.pointer_type(), module.int_type(64));
        let elements_slot = create_entry_alloca(function, pointer, 1);
        let inits = self.inputs.iter().map(|&input| find_loop_init(input));
        for init in inits.collect::<Option<Set<_>>>()? {
            let builder = Builder::before(*init);
            let last = match Entry::of(init) {
                Some(Entry::DispatchInit) => init.operand(4),
                _ => {
                    let bounds = StaticLoop { init };
                    builder.load(bounds.chunk_size().ty(), bounds.upper_bound_address())
                }
            };
            let count =
                builder.binary(Opcode::ADD, builder.resize(last, int64), int64.const_int(1));
            let sizes = [self.element_type.size(), self.get_alignment()];
            let [bytes, alignment] = sizes.map(|size| int64.const_int(size));
            let arguments = [self.address, count, bytes, alignment];
            let elements = call_runtime(&builder, "__warpomp_begin_scan", pointer, &arguments);
            builder.store(elements.into(), elements_slot);
            builder.store(count, count_slot);
        }
        let (target, source) = self.operands;
        for &element in self
            .inputs
            .iter()
            .chain(&self.outputs)
            .chain([&target, &source])
        {
            element.set_operand(0, Builder::before(element).load(pointer, elements_slot));
        }
        if let Some(constructor) = &self.buffer.constructor {
            for &input in &self.inputs {
                constructor.copy_body(input.next()?, *input)?;
            }
        }
        fix_array_stride(source)?;
        self.substitute_original(source, *prefix_sum.index);
        for &output in &self.outputs {
            // An exclusive scan reads the element before, and clang skips that in iteration 0.
            if let Some(decrement) = output.operand(1).match_opcode(Opcode::SUB) {
                let test = decrement.block().predecessors().next()?.terminator();
                set_condition(test, module.const_int(1, 0))?;
                self.substitute_original(output, decrement.operand(0));
            }
        }
        Some(())
    }

    /// Makes the users of `element` read the original variable instead where `index` is zero.
    fn substitute_original(&self, element: Instruction<'m>, index: Value<'m>) {
        let users = Vec::from_iter(element.users().filter_map(Value::as_instruction));
        let builder = Builder::after(element);
        let field = builder.add_offset(self.address, offset_of!(ScanVariable, original) as u64);
        let original = builder.load(element.ty(), field);
        let is_first = builder.compare(Predicate::EQ, index, index.ty().const_null());
        let address = builder.select(is_first, original, *element);
        for user in users {
            user.replace_operand(*element, address);
        }
    }

    /// Replaces the buffer by a [`ScanVariable`].
    fn replace_buffer(self) -> Option<()> {
        let allocation = self.buffer.allocation;
        let module = allocation.module();
        // A region's parameter promises the size and the alignment of an element.
        let byte_count = self
            .element_type
            .size()
            .max(size_of::<ScanVariable>() as u64);
        let alignment = self.get_alignment().max(align_of::<ScanVariable>() as u64);
        let ty = module.bytes_type(byte_count);
        let variable = create_entry_alloca(allocation.function(), ty, alignment as u32);

        let start = self.buffer.fork.map_or(allocation, |fork| *fork.call);
        let instructions = allocation.function().instructions();
        let available = instructions.take_while(|&other| other != start).collect();
        let builder = Builder::before(start);
        let original = recompute(&builder, self.buffer.final_copy.original, &available)?;
        let field = builder.add_offset(variable, offset_of!(ScanVariable, original) as u64);
        builder.store(original, field);
        builder.store(module.pointer_type().const_null(), variable);
        self.finish_scan(variable)?;

        for element_loop in [self.buffer.constructor, self.buffer.destructor] {
            element_loop.map_or(Some(()), |element_loop| element_loop.erase())?;
        }
        for end_pointer in self.buffer.end_pointers {
            end_pointer.replace_with(variable);
        }
        let frees = allocation.as_call().into_iter().flat_map(find_frees);
        frees.for_each(|free| free.erase());
        allocation.replace_with(variable);
        Some(())
    }

    /// Has the thread whose `variable` has elements make the final copy, and destroy and free them.
    fn finish_scan(&self, variable: Value<'m>) -> Option<()> {
        let FinalCopy { source, last, .. } = self.buffer.final_copy;
        let module = source.module();
        let (pointer, int64) = (module.pointer_type(), module.int_type(64));
        let rest = last.next()?;
        let head = source.split_head();
        Builder::at_end(head).branch(source.block());
        let (copy, join) = (rest.split_head(), rest.block());
        let release = join.insert_block_before();
        head.terminator().erase();
        let builder = Builder::at_end(head);
        let elements = builder.load(pointer, variable);
        let has_elements = builder.compare(Predicate::NE, elements, pointer.const_null());
        builder.branch_if(has_elements, copy, join);

        let builder = Builder::before(source);
        let field = builder.add_offset(variable, offset_of!(ScanVariable, count) as u64);
        let count = builder.load(int64, field);
        source.set_operand(0, elements);
        source.set_operand(1, builder.binary(Opcode::SUB, count, int64.const_int(1)));
        if let Some(destructor) = &self.buffer.destructor {
            let body = release.insert_block_before();
            Builder::at_end(copy).branch(body);
            let builder = Builder::at_end(body);
            let element = builder.phi(pointer);
            let next = builder.add_offset(*element, self.element_type.size());
            let is_last = builder.compare(Predicate::EQ, *element, *source);
            builder.branch_if(is_last, release, body);
            element.add_incoming(elements, copy);
            element.add_incoming(next, body);
            destructor.copy_body(body.terminator(), *element)?;
        } else {
            Builder::at_end(copy).branch(release);
        }
        let builder = Builder::at_end(release);
        call_runtime(
            &builder,
            "__warpomp_free_block",
            module.void_type(),
            &[variable],
        );
        builder.branch(join);
        Some(())
    }
}

fn is_loop_init(call: Call) -> bool {
    matches!(
        Entry::of(call),
        Some(Entry::ForStaticInit | Entry::DispatchInit)
    )
}

/// The call that starts the worksharing loop around `instruction`. clang emits blocks in the
/// source's order, and such loops do not nest within a function.
fn find_loop_init(instruction: Instruction<'_>) -> Option<Call<'_>> {
    let instructions = instruction.function().instructions();
    let earlier = instructions.take_while(|&other| other != instruction);
    let calls = earlier.filter_map(|other| other.as_call());
    calls.filter(|&call| is_loop_init(call)).last()
}

/// Computes `address` again from the `available` instructions.
fn recompute<'m>(
    builder: &Builder<'m>,
    address: Value<'m>,
    available: &Set<Instruction<'m>>,
) -> Option<Value<'m>> {
    let instruction = address.as_instruction();
    let Some(instruction) = instruction.filter(|found| !available.contains(found)) else {
        return Some(address);
    };
    if matches!(instruction.opcode(), Opcode::PHI | Opcode::CALL) {
        return None;
    }
    let operands = instruction.operands();
    let operands = operands.map(|operand| recompute(builder, operand, available));
    let operands: Vec<_> = operands.collect::<Option<_>>()?;
    let copy = builder.insert_copy(instruction);
    for (index, operand) in operands.into_iter().enumerate() {
        copy.set_operand(index, operand);
    }
    Some(*copy)
}

/// What optimization leaves of a scan for certain: a barrier with a loop before and one after it.
fn find_barrier_between_loops(function: Function<'_>) -> Option<Call<'_>> {
    let calls = function.calls();
    let loops: Vec<_> = calls.filter(|&call| is_loop_init(call)).collect();
    let reaches = |from: Call<'_>, to: Call<'_>| {
        find_reachable_blocks(from.block(), |_, _| false).contains(&to.block())
    };
    Entry::Barrier
        .find_calls_in(function)
        .into_iter()
        .find(|&barrier| {
            let second = loops.iter().filter(|&&init| reaches(barrier, init));
            second.into_iter().any(|&second| {
                loops
                    .iter()
                    .any(|&first| first != second && reaches(first, barrier))
            })
        })
}
