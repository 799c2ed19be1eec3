//! Escape analysis: what is done with a variable's address, and by which threads.
//!
//! The analysis follows the address forward through use lists: through arithmetic, into callees and
//! parallel regions, and through any `alloca` that it is stored in. The last makes it as precise on
//! unoptimized code, which spills every parameter, and on closures and descriptors. An address that
//! is stored anywhere else is captured. The analysis is flow-insensitive.

use super::call_graph::CallGraph;
use super::entry_points::{
    Entry, accesses_no_memory, get_intrinsic_name, is_marker_intrinsic, is_mem_intrinsic,
    is_openmp_entry,
};
use super::fork::Fork;
use super::pointers::{decompose_address, find_loop_capture, get_gep_offset};
use crate::collections::{Map, Set};
use bitflags::bitflags;
use warpomp_llvm::{
    AttributeSite, Block, Call, Function, Instruction, Opcode, Type, TypeKind, Value,
};

bitflags! {
    /// What is done with a variable.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
        const ATOMIC = 1 << 2;
        /// The address goes where the analysis cannot follow it.
        const CAPTURE = 1 << 3;
        /// The address is compared, or converted to an integer.
        const COMPARE = 1 << 4;
        /// An access in one of the analysis's reduction blocks, in place of `READ` and `WRITE`.
        const REDUCE = 1 << 5;
        /// The other threads of a `copyprivate` clause read it.
        const COPYPRIVATE = 1 << 6;
        /// A parallel region receives the address.
        const FORK = 1 << 7;
    }
}

/// All accesses to a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// By the thread that owns it.
    pub local: Access,
    /// In parallel regions, and in the analysis's remote calls.
    pub remote: Access,
}

impl Usage {
    pub fn all(self) -> Access {
        self.local | self.remote
    }
}

/// How to get from a value to the variable's address: the byte offset of each load, `None` if it is
/// unknown. With an empty path the value is the address, or an integer or aggregate that holds it.
type Path = Vec<Option<i64>>;

/// Bounds that keep the number of paths finite. A longer path counts as a capture, and an offset
/// outside the range as unknown.
const MAX_PATH_LENGTH: usize = 5;
const MAX_OFFSET: i64 = 4096;
const POINTER_BYTES: i64 = 8;

/// What a function does with a value.
#[derive(Clone, Default, PartialEq)]
struct Summary {
    usage: Usage,
    /// The paths from the function's result to the address.
    returned: Set<Path>,
}

pub struct EscapeAnalysis<'a, 'm> {
    graph: &'a CallGraph<'m>,
    /// Calls that another thread executes on the owner's behalf.
    remote_calls: Set<Call<'m>>,
    reduction_blocks: Set<Block<'m>>,
    /// For each parameter and path. Those from index `final_count` on are still approximations.
    summaries: Map<(Value<'m>, Path), Summary>,
    final_count: usize,
    /// The summaries that this round of the fixpoint iteration has reached, and whether one grew.
    visited: Set<usize>,
    has_changed: bool,
    /// The instructions that access any variable analyzed so far.
    accesses: Set<Instruction<'m>>,
}

/// The traversal of one function from one value.
#[derive(Default)]
struct Walk<'m> {
    states: Set<(Value<'m>, Path)>,
    summary: Summary,
}

fn can_hold_pointer(ty: Type) -> bool {
    ty.is_pointer()
        || ty.is_aggregate()
        || ty.kind() == TypeKind::VECTOR
        || ty.int_width() >= Some(64)
}

/// `path` with `delta` added to its first offset.
fn shift_path(path: &Path, delta: Option<i64>) -> Path {
    let mut shifted = path.clone();
    if let Some(first) = shifted.first_mut() {
        *first = (first.zip(delta))
            .and_then(|(offset, delta)| offset.checked_add(delta))
            .filter(|offset| (-MAX_OFFSET..=MAX_OFFSET).contains(offset));
    }
    shifted
}

/// Whether an access of `byte_count` bytes covers part of the pointer at `offset`.
fn may_overlap(offset: Option<i64>, byte_count: Option<i64>) -> bool {
    offset.is_none_or(|offset| {
        offset > -POINTER_BYTES && byte_count.is_none_or(|byte_count| offset < byte_count)
    })
}

impl<'m> Walk<'m> {
    fn follow(&mut self, value: Value<'m>, path: Path) {
        if can_hold_pointer(value.ty()) {
            self.states.insert((value, path));
        }
    }

    /// Follows the memory at `address`, from which `path` now leads to the variable.
    fn follow_memory(&mut self, address: Value<'m>, path: &Path) -> Access {
        let (base, offset) = decompose_address(address);
        let base = find_loop_capture(base).unwrap_or(base);
        if base.match_opcode(Opcode::ALLOCA).is_none() || path.len() > MAX_PATH_LENGTH {
            return Access::CAPTURE;
        }
        self.follow(base, shift_path(path, offset));
        Access::empty()
    }
}

impl<'a, 'm> EscapeAnalysis<'a, 'm> {
    pub fn new(graph: &'a CallGraph<'m>) -> Self {
        Self {
            graph,
            remote_calls: Set::default(),
            reduction_blocks: Set::default(),
            summaries: Map::default(),
            final_count: 0,
            visited: Set::default(),
            has_changed: false,
            accesses: Set::default(),
        }
    }

    /// Counts the accesses in `remote_calls` as remote.
    pub fn with_remote_calls(self, remote_calls: Set<Call<'m>>) -> Self {
        Self {
            remote_calls,
            ..self
        }
    }

    /// Counts the accesses in `reduction_blocks` as [`Access::REDUCE`].
    pub fn with_reduction_blocks(self, reduction_blocks: Set<Block<'m>>) -> Self {
        Self {
            reduction_blocks,
            ..self
        }
    }

    /// What is done with the memory that `variable` points to.
    pub fn analyze(&mut self, variable: Value<'m>) -> Usage {
        // A recursive call sees the summary of the round before.
        loop {
            self.visited.clear();
            self.has_changed = false;
            let Summary {
                mut usage,
                returned,
            } = self.walk(variable, Path::new());
            if !self.has_changed {
                self.final_count = self.summaries.len();
                if !returned.is_empty() {
                    usage.local |= Access::CAPTURE;
                }
                return usage;
            }
        }
    }

    /// The instructions that read or write the analyzed variables, or call what does.
    pub fn into_accesses(self) -> Set<Instruction<'m>> {
        self.accesses
    }

    fn summarize(&mut self, parameter: Value<'m>, path: &Path) -> Summary {
        let entry = self.summaries.entry((parameter, path.clone()));
        let index = entry.index();
        entry.or_default();
        if index >= self.final_count && self.visited.insert(index) {
            let found = self.walk(parameter, path.clone());
            let summary = &mut self.summaries[index];
            let before = summary.clone();
            summary.usage.local |= found.usage.local;
            summary.usage.remote |= found.usage.remote;
            summary.returned.extend(found.returned);
            self.has_changed |= *summary != before;
        }
        self.summaries[index].clone()
    }

    fn walk(&mut self, root: Value<'m>, path: Path) -> Summary {
        let mut walk = Walk::default();
        walk.follow(root, path);
        let mut position = 0;
        while let Some((value, path)) = walk.states.get_index(position).cloned() {
            for user in value.users().filter_map(Value::as_instruction) {
                for index in (0..user.operand_count()).filter(|&index| user.operand(index) == value)
                {
                    let mut access = match user.as_call() {
                        Some(call) => self.visit_call(&mut walk, call, index, &path),
                        None => visit_instruction(&mut walk, user, index, &path),
                    };
                    let plain = Access::READ | Access::WRITE;
                    if access.intersects(plain) {
                        self.accesses.insert(user);
                    }
                    if access.intersects(plain) && self.reduction_blocks.contains(&user.block()) {
                        access = (access - plain) | Access::REDUCE;
                    }
                    match user
                        .as_call()
                        .is_some_and(|call| self.remote_calls.contains(&call))
                    {
                        true => walk.summary.usage.remote |= access,
                        false => walk.summary.usage.local |= access,
                    }
                }
            }
            position += 1;
        }
        walk.summary
    }

    /// The accesses that `call` makes through its operand `index`.
    fn visit_call(
        &mut self,
        walk: &mut Walk<'m>,
        call: Call<'m>,
        index: usize,
        path: &Path,
    ) -> Access {
        if index >= call.argument_count() || is_marker_intrinsic(call) {
            return Access::empty();
        }
        if is_mem_intrinsic(call) {
            return visit_mem_intrinsic(walk, call, index, path);
        }
        if path.is_empty()
            && call
                .get_attributes_at(AttributeSite::Parameter(index))
                .has("byval")
        {
            return Access::READ;
        }
        let entry = Entry::of(call);
        if entry == Some(Entry::Fork) {
            if let Some(receiver) = (Fork { call }).get_receiver(index) {
                walk.summary.usage.remote |=
                    Access::FORK | self.summarize(receiver, path).usage.all();
            }
            return Access::empty();
        }
        if let Some(body_index) = entry
            .and_then(Entry::get_loop_body_index)
            .filter(|body| body + 1 == index)
        {
            let body = call.operand(body_index).as_function();
            return self.visit_parameter(
                walk,
                call,
                body.and_then(|body| body.get_parameter(1)),
                path,
            );
        }
        if entry == Some(Entry::FreeShared) {
            return Access::empty();
        }
        if call.called_value().is_inline_asm() {
            return Access::CAPTURE;
        }
        let mut access = Access::empty();
        let mut is_returned = false;
        for target in self.graph.find_targets(call) {
            if target.is_declaration() {
                access |= get_declared_access(target, path.is_empty());
                is_returned |= call.ty().is_pointer();
            } else {
                access |= self.visit_parameter(walk, call, target.get_parameter(index), path);
            }
        }
        if is_returned {
            access |= self.follow_result(walk, call, shift_path(path, None));
        }
        access
    }

    fn visit_parameter(
        &mut self,
        walk: &mut Walk<'m>,
        call: Call<'m>,
        parameter: Option<Value<'m>>,
        path: &Path,
    ) -> Access {
        let Some(parameter) = parameter else {
            return Access::CAPTURE;
        };
        let Summary {
            mut usage,
            returned,
        } = self.summarize(parameter, path);
        walk.summary.usage.remote |= usage.remote;
        for path in returned {
            usage.local |= self.follow_result(walk, call, path);
        }
        usage.local
    }

    fn follow_result(&self, walk: &mut Walk<'m>, call: Call<'m>, path: Path) -> Access {
        walk.follow(call.into(), path);
        // A remote call's result is the address of the other thread's variable.
        match self.remote_calls.contains(&call) {
            true => Access::CAPTURE,
            false => Access::empty(),
        }
    }
}

/// The accesses that `user`, which is not a call, makes through its operand `index`.
fn visit_instruction<'m>(
    walk: &mut Walk<'m>,
    user: Instruction<'m>,
    index: usize,
    path: &Path,
) -> Access {
    let if_direct = |access| {
        if path.is_empty() {
            access
        } else {
            Access::empty()
        }
    };
    let atomic = || match user.is_atomic() {
        true => Access::ATOMIC,
        false => Access::empty(),
    };
    match (user.opcode(), index) {
        (Opcode::LOAD, _) => {
            if let [offset, rest @ ..] = &path[..]
                && may_overlap(*offset, Some(user.ty().size() as i64))
            {
                walk.follow(*user, rest.to_vec());
            }
            if_direct(Access::READ | atomic())
        }
        (Opcode::STORE, 0) => {
            let is_whole = user.operand(0).ty().size() as i64 == POINTER_BYTES;
            walk.follow_memory(
                user.operand(1),
                &[&[is_whole.then_some(0)], &path[..]].concat(),
            )
        }
        (Opcode::STORE, _) => if_direct(Access::WRITE | atomic()),
        (Opcode::ATOMIC_RMW | Opcode::CMPXCHG, 0) if path.is_empty() => {
            Access::READ | Access::WRITE | Access::ATOMIC
        }
        (Opcode::ATOMIC_RMW | Opcode::CMPXCHG | Opcode::VA_ARG, _) => Access::CAPTURE,
        (Opcode::ICMP, _) if user.operand(1).is_null() => Access::empty(),
        (Opcode::ICMP, _) => if_direct(Access::COMPARE),
        (Opcode::RET, _) => {
            walk.summary.returned.insert(path.clone());
            Access::empty()
        }
        // The difference of two addresses leads to neither.
        (Opcode::SUB, _)
            if user
                .operands()
                .all(|operand| operand.get_opcode() == Some(Opcode::PTR_TO_INT)) =>
        {
            Access::empty()
        }
        (opcode, _) => {
            let delta = match (opcode, index) {
                (Opcode::GEP, 0) => get_gep_offset(*user).and_then(i64::checked_neg),
                (Opcode::ADDRSPACE_CAST | Opcode::PTR_TO_INT | Opcode::INT_TO_PTR, _) => Some(0),
                _ => None,
            };
            walk.follow(*user, shift_path(path, delta));
            if opcode == Opcode::PTR_TO_INT {
                if_direct(Access::COMPARE)
            } else {
                Access::empty()
            }
        }
    }
}

fn visit_mem_intrinsic<'m>(
    walk: &mut Walk<'m>,
    call: Call<'m>,
    index: usize,
    path: &Path,
) -> Access {
    let is_source = index == 1 && get_intrinsic_name(call).is_some_and(|name| name != "memset");
    match path.first() {
        None if index == 0 => Access::WRITE,
        None if is_source => Access::READ,
        Some(&offset) if is_source && may_overlap(offset, call.operand(2).as_integer()) => {
            walk.follow_memory(call.operand(0), path)
        }
        _ => Access::empty(),
    }
}

/// What the intrinsic or runtime function `callee` does with a variable whose address it gets,
/// directly or in memory.
fn get_declared_access(callee: Function, is_direct: bool) -> Access {
    const READERS: [&str; 9] = [
        "__assert_fail",
        "__llvm_omp_vprintf",
        "memcmp",
        "printf",
        "puts",
        "strcmp",
        "strlen",
        "strncmp",
        "vprintf",
    ];
    let name = callee.name();
    let update = Access::READ | Access::WRITE;
    match Entry::classify(callee) {
        _ if accesses_no_memory(callee) => Access::empty(),
        Some(Entry::ParallelReduce | Entry::TeamsReduce) if is_direct => Access::READ,
        Some(Entry::CopyPrivate) if !is_direct => update | Access::COPYPRIVATE,
        Some(Entry::TaskWithDependences | Entry::WaitDependences) => Access::READ | Access::COMPARE,
        _ if READERS.contains(&name.as_str()) || name.starts_with("_FortranAioOutput") => {
            Access::READ
        }
        // The program calls these on objects that other threads use too.
        _ if name.starts_with("__atomic_")
            || name.contains("_lock")
            || name.starts_with("llvm.nvvm.") =>
        {
            update | Access::ATOMIC
        }
        // flang's library copies descriptors, and `memcpy` whatever it is given.
        _ if !is_direct && !is_openmp_entry(callee) => update | Access::CAPTURE,
        _ if name.starts_with("_Fortran") && name.contains("Associate") => update | Access::CAPTURE,
        _ => update,
    }
}
