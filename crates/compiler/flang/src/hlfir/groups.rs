//! Names the groups into which flang's operations divide their operands.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::mlir::{Attribute, Module, Op, Value};

pub const SEGMENT_SIZES: &str = "operandSegmentSizes";

/// The operands of one clause or role.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Bounds,
    Chunk,
    Depend,
    Device,
    Extent,
    HasDeviceAddr,
    HostEval,
    If,
    InReduction,
    /// The dependences that have an `iterator` modifier.
    IteratedDepend,
    Lower,
    Map,
    Members,
    NumThreads,
    Private,
    Reduction,
    Shape,
    Storage,
    Stride,
    ThreadLimit,
    TypeParameters,
    Upper,
    UseDeviceAddr,
    UseDevicePtr,
    VarPtr,
    VarPtrPtr,
    /// A group that no workaround reads.
    Other,
}

/// The layouts in which flang 23 differs from flang 22.
#[rustfmt::skip]
fn get_layout_23(name: &str) -> &'static [Group] {
    use Group::*;
    match name {
        "omp.declare_mapper.info" => &[Map, Other],
        "omp.target" => &[
            Other, Other, Depend, IteratedDepend, Device, Other, HasDeviceAddr, HostEval, If,
            InReduction, Other, Map, Other, Private, ThreadLimit,
        ],
        "omp.target_data" => &[Device, If, Map, Other, UseDeviceAddr, UseDevicePtr],
        "omp.target_enter_data" | "omp.target_exit_data" | "omp.target_update" => {
            &[Depend, IteratedDepend, Device, If, Map, Other]
        }
        "omp.task" => &[
            Other, Other, Other, Other, Depend, IteratedDepend, Other, If, InReduction, Other,
            Private, Other,
        ],
        "omp.taskloop.context" => get_layout_22("omp.taskloop"),
        "omp.teams" => &[Other, Other, Other, If, Other, Other, Private, Reduction, ThreadLimit],
        _ => get_layout_22(name),
    }
}

#[rustfmt::skip]
fn get_layout_22(name: &str) -> &'static [Group] {
    use Group::*;
    match name {
        "fir.do_concurrent.loop" => &[Lower, Upper, Stride, Private, Reduction],
        "hlfir.declare" => &[VarPtr, Shape, TypeParameters, Other, Storage],
        "omp.distribute" => &[Other, Other, Chunk, Private],
        "omp.map.bounds" => &[Lower, Upper, Extent, Stride, Other],
        "omp.map.info" => &[VarPtr, VarPtrPtr, Members, Bounds],
        "omp.parallel" => &[Other, Other, If, NumThreads, Private, Reduction],
        "omp.sections" => &[Other, Other, Private, Reduction],
        "omp.simd" => &[Other, If, Other, Other, Other, Private, Reduction],
        "omp.single" => &[Other, Other, Other, Private],
        "omp.target" => &[
            Other, Other, Depend, Device, HasDeviceAddr, HostEval, If, InReduction, Other, Map,
            Private, ThreadLimit,
        ],
        "omp.target_data" => &[Device, If, Map, UseDeviceAddr, UseDevicePtr],
        "omp.target_enter_data" | "omp.target_exit_data" | "omp.target_update" => {
            &[Depend, Device, If, Map]
        }
        "omp.task" => &[Other, Other, Depend, Other, If, InReduction, Other, Private, Other],
        "omp.taskloop" => {
            &[Other, Other, Other, Other, If, InReduction, Other, Other, Private, Reduction]
        }
        "omp.teams" => &[Other, Other, If, Other, Other, Private, Reduction, ThreadLimit],
        "omp.wsloop" => &[Other, Other, Other, Other, Private, Reduction, Chunk],
        _ => &[],
    }
}

/// The groups whose operands have arguments in the entry block, in the order of those.
fn get_argument_layout(name: &str) -> &'static [Group] {
    use Group::*;
    match name {
        "fir.do_concurrent.loop" => &[Lower, Private, Reduction],
        "omp.target_data" => &[UseDeviceAddr, UseDevicePtr],
        "omp.target_enter_data" | "omp.target_exit_data" | "omp.target_update" => &[],
        _ => &[
            HasDeviceAddr,
            HostEval,
            InReduction,
            Map,
            Private,
            Reduction,
        ],
    }
}

impl Module {
    /// Whether flang 23, and not flang 22, generated the module.
    pub fn is_from_flang_23(&self) -> bool {
        self[Self::ROOT]
            .get_text("llvm.ident")
            .contains("flang version 23")
    }

    fn get_layout(&self, name: &str) -> &'static [Group] {
        match self.is_from_flang_23() {
            true => get_layout_23(name),
            false => get_layout_22(name),
        }
    }

    /// Gives `op`, which has no operands yet, its empty groups.
    pub fn initialize_groups(&mut self, op: Op) {
        let sizes = vec![0; self.get_layout(&self[op].name).len()];
        self[op].set_attribute(SEGMENT_SIZES, Attribute::DenseArray("i32".into(), sizes));
    }

    /// Parses HLFIR, and fails if an operation has other groups than its version of flang gives it.
    pub fn parse_hlfir(text: &str) -> Result<Self> {
        let module = Self::parse(text)?;
        for op in module.iter_descendants(Self::ROOT) {
            let (name, sizes) = (&module[op].name, module[op].get_integers(SEGMENT_SIZES));
            let expected = module.get_layout(name).len();
            ensure!(
                expected == 0 || expected == sizes.len(),
                "{}: this flang's `{name}` has {} groups of operands, where {expected} are \
                 expected; use a release of flang 22 or 23",
                module.format_location(op),
                sizes.len()
            );
        }
        Ok(module)
    }

    /// The index of `group` in the layout of `op`, and the indices of its operands.
    fn find_group(&self, op: Op, group: Group) -> Option<(usize, Range<usize>)> {
        let index = self
            .get_layout(&self[op].name)
            .iter()
            .position(|&own| own == group)?;
        let sizes = self[op].get_integers(SEGMENT_SIZES);
        let start = sizes[..index].iter().sum::<i64>() as usize;
        Some((index, start..start + sizes[index] as usize))
    }

    pub fn get_group(&self, op: Op, group: Group) -> &[Value] {
        (self.find_group(op, group)).map_or(&[], |(_, range)| &self[op].operands[range])
    }

    /// The operand of a group that has at most one.
    pub fn get_operand(&self, op: Op, group: Group) -> Option<Value> {
        self.get_group(op, group).first().copied()
    }

    /// Replaces the operands of `group`, which `op` must have.
    pub fn set_group(&mut self, op: Op, group: Group, operands: &[Value]) {
        if self.get_group(op, group) == operands {
            return;
        }
        let (index, range) = self
            .find_group(op, group)
            .expect("the operation has the group");
        let mut sizes = self[op].get_integers(SEGMENT_SIZES).to_vec();
        sizes[index] = operands.len() as i64;
        self[op].operands.splice(range, operands.iter().copied());
        self[op].set_attribute(SEGMENT_SIZES, Attribute::DenseArray("i32".into(), sizes));
    }

    /// The block arguments that stand for the operands of `group` in the body of `op`.
    pub fn get_arguments(&self, op: Op, group: Group) -> &[Value] {
        let (layout, count) = (
            get_argument_layout(&self[op].name),
            self.get_group(op, group).len(),
        );
        if count == 0 || !layout.contains(&group) {
            return &[];
        }
        let earlier = layout.iter().take_while(|&&own| own != group);
        let start: usize = earlier.map(|&own| self.get_group(op, own).len()).sum();
        &self[self.get_entry_block(op)].arguments[start..start + count]
    }

    /// The operand of `group` that `argument` stands for in the body of `op`.
    pub fn find_argument_operand(&self, op: Op, group: Group, argument: Value) -> Option<Value> {
        let index = self
            .get_arguments(op, group)
            .iter()
            .position(|&own| own == argument)?;
        Some(self.get_group(op, group)[index])
    }

    /// Appends `operand` to `group`, which must have some, with a block argument if the others have one.
    pub fn append_operand(&mut self, op: Op, group: Group, operand: Value) {
        if let Some(&last) = self.get_arguments(op, group).last() {
            let block = self.get_entry_block(op);
            let index = self[block].arguments.iter().position(|&own| own == last);
            let argument = self.create_value(&self.get_type(operand), None);
            self[block]
                .arguments
                .insert(index.expect("the argument is the block's") + 1, argument);
        }
        self.set_group(op, group, &[self.get_group(op, group), &[operand]].concat());
    }

    /// Removes the operand at `index` of `group`, and its block argument, which must be unused.
    pub fn remove_operand(&mut self, op: Op, group: Group, index: usize) {
        let (argument, block) = (
            self.get_arguments(op, group)[index],
            self.get_entry_block(op),
        );
        self[block].arguments.retain(|&own| own != argument);
        let mut operands = self.get_group(op, group).to_vec();
        operands.remove(index);
        self.set_group(op, group, &operands);
    }
}
