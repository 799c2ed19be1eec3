//! Reading and editing an instruction.

use crate::ffi::copy_bytes;
use crate::handles::{Block, Function, Instruction, Type, Value};
use crate::opcode::{AtomicOperation, AtomicOrdering, Opcode, Predicate, TypeKind};

impl<'m> Instruction<'m> {
    /// The opcode.
    pub fn opcode(self) -> Opcode {
        Opcode::decode(ffi!(self, LLVMGetInstructionOpcode(self.raw)))
    }

    /// The block that holds it.
    pub fn block(self) -> Block<'m> {
        self.module
            .wrap_block(ffi!(self, LLVMGetInstructionParent(self.raw)))
    }

    /// The function that holds it.
    pub fn function(self) -> Function<'m> {
        self.block().function()
    }

    /// The next instruction in its block.
    pub fn next(self) -> Option<Self> {
        self.block();
        self.module
            .wrap_nullable(ffi!(self, LLVMGetNextInstruction(self.raw)))
            .map(Self)
    }

    /// The previous instruction in its block.
    pub fn previous(self) -> Option<Self> {
        self.block();
        self.module
            .wrap_nullable(ffi!(self, LLVMGetPreviousInstruction(self.raw)))
            .map(Self)
    }

    /// The instructions after it in its block.
    pub fn following(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.next(), |current| current.next())
    }

    /// The instructions before it in its block, nearest first.
    pub fn preceding(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.previous(), |current| current.previous())
    }

    /// Sets operand `index`.
    pub fn set_operand(self, index: usize, value: impl Into<Value<'m>>) {
        assert!(
            index < self.operand_count(),
            "{} has no operand {index}",
            *self
        );
        ffi!(
            self,
            LLVMSetOperand(self.raw, index as u32, value.into().raw)
        );
    }

    /// Sets each operand that is `old` to `new`.
    pub fn replace_operand(self, old: Value<'m>, new: Value<'m>) {
        for (index, _) in self
            .operands()
            .enumerate()
            .filter(|&(_, operand)| operand == old)
        {
            self.set_operand(index, new);
        }
    }

    /// Removes the instruction. Any remaining use of it becomes `poison`.
    pub fn erase(self) {
        self.block();
        if self.ty().kind() != TypeKind::VOID {
            self.replace_all_uses(self.ty().const_poison());
        }
        ffi!(self, LLVMInstructionRemoveFromParent(self.raw));
        // It stays allocated for now, but must leave its operands' use lists.
        let placeholder = self.module.pointer_type().const_poison();
        (0..self.operand_count()).for_each(|index| self.set_operand(index, placeholder));
        self.module.erased.borrow_mut().push(self.raw);
    }

    /// Replaces every use with `replacement`, and removes the instruction.
    pub fn replace_with(self, replacement: impl Into<Value<'m>>) {
        if self.ty().kind() != TypeKind::VOID {
            self.replace_all_uses(replacement);
        }
        self.erase();
    }

    /// The address that a load, store, `atomicrmw` or `cmpxchg` accesses.
    pub fn get_address(self) -> Option<Value<'m>> {
        match self.opcode() {
            Opcode::LOAD | Opcode::ATOMIC_RMW | Opcode::CMPXCHG => Some(self.operand(0)),
            Opcode::STORE => Some(self.operand(1)),
            _ => None,
        }
    }

    /// The condition of a conditional branch.
    pub fn get_condition(self) -> Option<Value<'m>> {
        (self.opcode() == Opcode::BR && self.operand_count() == 3).then(|| self.operand(0))
    }

    /// The target of a `switch` for the case `value`, other than its default.
    pub fn find_case(self, value: Value<'m>) -> Option<Block<'m>> {
        assert_eq!(self.opcode(), Opcode::SWITCH);
        let get_case = |index: u32| match self.api().LLVMGetSwitchCaseValue {
            // SAFETY: the instruction is a `switch`, and `index` is that of one of its cases.
            Some(get_value) => unsafe { get_value(self.raw, index) },
            None => self.operand(2 * index as usize).raw,
        };
        let mut cases = (0..).zip(self.block().successors()).skip(1);
        cases
            .find(|&(index, _)| get_case(index) == value.raw)
            .map(|(_, target)| target)
    }

    /// The predicate of an `icmp`.
    pub fn get_predicate(self) -> Option<Predicate> {
        (self.opcode() == Opcode::ICMP)
            .then(|| Predicate(ffi!(self, LLVMGetICmpPredicate(self.raw))))
    }

    /// For a test of whether the first operand is greater or less than the second, or equal: the
    /// intrinsic that returns the first operand where the test is true, and the one that returns
    /// the second.
    pub fn get_extremum_intrinsics(self) -> Option<[&'static str; 2]> {
        const FCMP: Opcode = Opcode(43);
        let predicate = match self.opcode() {
            FCMP => ffi!(self, LLVMGetFCmpPredicate(self.raw)),
            _ => self.get_predicate()?.0,
        };
        Some(match predicate {
            2 | 3 | 10 | 11 => ["maxnum", "minnum"],
            4 | 5 | 12 | 13 => ["minnum", "maxnum"],
            34 | 35 => ["umax", "umin"],
            36 | 37 => ["umin", "umax"],
            38 | 39 => ["smax", "smin"],
            40 | 41 => ["smin", "smax"],
            _ => return None,
        })
    }

    /// Whether it is an `add`, `sub`, `mul` or `shl` with the flag `nuw`.
    pub fn has_no_unsigned_wrap(self) -> bool {
        matches!(
            self.opcode(),
            Opcode::ADD | Opcode::SUB | Opcode::MUL | Opcode::SHL
        ) && ffi!(self, LLVMGetNUW(self.raw)) != 0
    }

    /// Removes `inbounds`, `nusw` and `nuw` from a `getelementptr`.
    pub fn clear_gep_flags(self) {
        assert_eq!(self.opcode(), Opcode::GEP);
        ffi!(self, LLVMGEPSetNoWrapFlags(self.raw, 0));
    }

    /// The element type of an `alloca`. Its operand is the number of elements.
    pub fn get_allocated_type(self) -> Option<Type<'m>> {
        (self.opcode() == Opcode::ALLOCA).then(|| {
            self.module
                .wrap_type(ffi!(self, LLVMGetAllocatedType(self.raw)))
        })
    }

    fn has_alignment(self) -> bool {
        self.opcode() == Opcode::ALLOCA || self.get_address().is_some()
    }

    /// The alignment in bytes of an `alloca` or a memory access.
    pub fn alignment(self) -> u32 {
        assert!(self.has_alignment());
        ffi!(self, LLVMGetAlignment(self.raw))
    }

    /// Sets the alignment in bytes of an `alloca` or a memory access.
    pub fn set_alignment(self, alignment: u32) {
        assert!(self.has_alignment() && alignment.is_power_of_two());
        ffi!(self, LLVMSetAlignment(self.raw, alignment));
    }

    /// Whether it is a load or store that is neither atomic nor volatile.
    pub fn is_simple_access(self) -> bool {
        matches!(self.opcode(), Opcode::LOAD | Opcode::STORE)
            && ffi!(self, LLVMGetVolatile(self.raw)) == 0
            && !self.is_atomic()
    }

    /// Whether it is an atomic memory access.
    pub fn is_atomic(self) -> bool {
        !self.get_orderings().is_empty()
    }

    /// The orderings of an atomic access: two for a `cmpxchg`, else one. None if it is not atomic.
    pub fn get_orderings(self) -> Vec<AtomicOrdering> {
        let orderings = match self.opcode() {
            Opcode::CMPXCHG => vec![
                ffi!(self, LLVMGetCmpXchgSuccessOrdering(self.raw)),
                ffi!(self, LLVMGetCmpXchgFailureOrdering(self.raw)),
            ],
            _ if self.get_address().is_some() => vec![ffi!(self, LLVMGetOrdering(self.raw))],
            _ => Vec::new(),
        };
        let orderings = orderings.into_iter().map(AtomicOrdering);
        orderings
            .filter(|&ordering| ordering != AtomicOrdering::NOT_ATOMIC)
            .collect()
    }

    /// The operation of an `atomicrmw`.
    pub fn get_atomic_operation(self) -> Option<AtomicOperation> {
        (self.opcode() == Opcode::ATOMIC_RMW)
            .then(|| AtomicOperation(ffi!(self, LLVMGetAtomicRMWBinOp(self.raw))))
    }

    /// Sets all orderings of an atomic access.
    pub fn set_ordering(self, ordering: AtomicOrdering) {
        assert!(self.is_atomic());
        if self.opcode() == Opcode::CMPXCHG {
            ffi!(self, LLVMSetCmpXchgSuccessOrdering(self.raw, ordering.0));
            ffi!(self, LLVMSetCmpXchgFailureOrdering(self.raw, ordering.0));
        } else {
            ffi!(self, LLVMSetOrdering(self.raw, ordering.0));
        }
    }

    /// The incoming values of a `phi`, each with its predecessor.
    pub fn list_incoming(self) -> Vec<(Value<'m>, Block<'m>)> {
        assert_eq!(self.opcode(), Opcode::PHI);
        let get_block = |index| {
            self.module
                .wrap_block(ffi!(self, LLVMGetIncomingBlock(self.raw, index)))
        };
        self.operands()
            .zip((0..self.operand_count() as u32).map(get_block))
            .collect()
    }

    /// Adds an incoming value to a `phi`.
    pub fn add_incoming(self, value: Value<'m>, predecessor: Block<'m>) {
        assert_eq!(self.opcode(), Opcode::PHI);
        ffi!(
            self,
            LLVMAddIncoming(self.raw, &value.raw, &predecessor.raw, 1)
        );
    }

    /// Removes its debug location.
    pub fn clear_source_location(self) {
        ffi!(
            self,
            LLVMInstructionSetDebugLoc(self.raw, std::ptr::null_mut())
        );
    }

    /// The source file and line, if the instruction has a debug location.
    pub fn get_source_location(self) -> Option<(String, u32)> {
        let line = ffi!(self, LLVMGetDebugLocLine(self.raw));
        (line != 0).then(|| {
            let mut length = 0;
            let start = ffi!(self, LLVMGetDebugLocFilename(self.raw, &mut length));
            (copy_bytes(start, length as usize), line)
        })
    }
}
