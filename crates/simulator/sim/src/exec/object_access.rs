//! Applies each access to the byte states of the objects that the host has declared.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use super::resolve::{Action, AddressSpace, describe_access};
use super::warp::Path;
use crate::check::{
    Accessor, ByteMasks, Derivation, GlobalSource, LoadPart, LoadSource, StaleLoad, Taint,
};
use crate::code::{Memory, Op};
use crate::lanes::{filter_lanes, first_lane, iter_lanes, low_bit_mask};
use crate::{AtomicKind, Class, Diagnostic, DiagnosticKind, Order, ThreadSet};

impl WarpExecutor<'_, '_> {
    /// Updates the states of the bytes of the latest access, and fills in the worker's
    /// `loaded_states`.
    pub fn access_objects(&mut self, memory: &Memory, action: Action) {
        let (resolved, loaded) = (&*self.worker.resolved, &mut self.worker.loaded_states);
        (loaded.undefined_lanes, loaded.stale_lanes) = (0, 0);
        let mut lanes = resolved.lanes_in(AddressSpace::Global);
        if lanes == 0 {
            return;
        }
        let mut objects = self.grid.device.lock_objects();
        if objects.is_empty() {
            return;
        }
        let (pc, bytes, kernel_name) = (self.path.pc, memory.bytes(), self.grid.kernel.name());
        let instr = &self.grid.program.code[pc as usize];
        // A compare-and-swap loop also serves to store a part of a word.
        let is_cas = memory.is_cas_initial_load
            || instr.class == Class::Atomic(AtomicKind::CompareAndSwap)
            || matches!(instr.op, Op::WideAtomic { .. });
        let is_synchronization = action != Action::Write
            && memory.order != Order::Weak
            && self.grid.program.get_use_info(pc).1.is_read;
        while lanes != 0 {
            let address_of = |lane: usize| resolved.addresses.0[lane];
            let Some(object) = objects.find_mut(address_of(first_lane(lanes))) else {
                lanes &= if resolved.is_uniform { 0 } else { lanes - 1 };
                continue;
            };
            object.is_synchronization_variable |= is_synchronization;
            let run = filter_lanes(lanes, |lane| object.contains(address_of(lane)));
            lanes &= !run;
            let mut masks = ByteMasks::default();
            for lane in iter_lanes(run) {
                if !resolved.is_uniform || lane == first_lane(run) {
                    if action != Action::Write {
                        masks = object.record_load(address_of(lane), bytes);
                    }
                    if action != Action::Read {
                        let accessor = Accessor {
                            kernel_name,
                            program: self.grid.program,
                            launch: self.grid.number,
                            block: self.block.index,
                            thread: self.warp.index * 32 + lane as u32,
                            pc,
                        };
                        object.record_store(address_of(lane), bytes, accessor);
                    }
                }
                // An atomic operation on a byte or two works on the word around them.
                let is_partial_update = action == Action::Update
                    && u64::from(masks.undefined) != low_bit_mask(bytes as u32);
                let is_undefined = masks.undefined != 0 && !is_cas && !is_partial_update;
                let is_stale =
                    masks.stale != 0 && instr.class != Class::Atomic(AtomicKind::Exchange);
                loaded.by_lane[lane] = masks;
                loaded.undefined_lanes |= u32::from(is_undefined) << lane;
                loaded.stale_lanes |= u32::from(is_stale) << lane;
            }
        }
    }

    /// What is undefined in an element of the latest access, for one of the `undefined_lanes`.
    pub fn load_object_taint(&self, memory: &Memory, lane: usize, index: usize) -> Option<Taint> {
        let bytes = memory.element.bytes() as usize;
        let masks = self.worker.loaded_states.by_lane[lane];
        let undefined = masks.undefined >> (index * bytes) & low_bit_mask(bytes as u32) as u32;
        let offset = index * bytes + iter_lanes(undefined).next()?;
        Some(Taint {
            bits: iter_lanes(undefined).fold(0, |bits, byte| bits | 0xFF << (byte * 8)),
            origin: self.path.pc,
            source: Some(GlobalSource {
                address: self.worker.resolved.addresses.0[lane] + offset as u64,
                is_copy: masks.copied >> offset & 1 != 0,
                derivation: Derivation::Copied,
            }),
        })
    }

    /// Checks a store of `taint`, which comes from `source`, to global memory at `address`.
    pub fn store_object_taint(
        &self,
        (taint, source): (Taint, GlobalSource),
        lane: usize,
        address: u64,
        memory: &Memory,
    ) -> ExecResult {
        let bits = taint.bits & memory.element.mask;
        let diagnose = |action| self.diagnose_uninitialized_read(taint, source, lane, action);
        if bits != 0 && source.derivation == Derivation::Computed {
            return Err(diagnose("stores a result that depends on it"));
        }
        // A byte with some defined bits holds a bit-field.
        let undefined = filter_lanes(0xFF, |byte| bits >> (byte * 8) & 0xFF == 0xFF);
        let device = self.grid.device;
        if undefined != 0
            && (device.lock_objects()).record_undefined_copy(address, undefined, source.address)
        {
            let diagnostic = diagnose("stores it");
            (device.lock_objects()).defer_copy_error(self.grid.number, source.address, diagnostic);
        }
        Ok(())
    }

    #[cold]
    pub fn diagnose_uninitialized_read(
        &self,
        taint: Taint,
        source: GlobalSource,
        lane: usize,
        action: &str,
    ) -> Box<Diagnostic> {
        let message =
            (self.grid.device.lock_objects()).explain_undefined(source.address, source.is_copy);
        let kind = DiagnosticKind::UninitializedRead;
        let mut diagnostic = self.diagnose_lanes(kind, 1 << lane, action, message);
        let read = ThreadSet {
            block: self.block.index,
            threads: Vec::new(),
            action: "reads it".into(),
            stack: Vec::from_iter(self.grid.program.get_location(taint.origin)),
        };
        diagnostic.thread_sets.insert(0, read);
        diagnostic
    }

    /// Warns if the latest access, whose value is certain to be used, has read stale bytes.
    pub fn check_stale_read(&self) {
        for lane in iter_lanes(self.worker.loaded_states.stale_lanes) {
            let address = self.worker.resolved.addresses.0[lane];
            self.warn_of_stale_read(self.path, lane, address);
        }
    }

    /// Remembers the lanes for which `source`, a `part` of the latest load, has stale bytes. If it
    /// has no `bit`, it counts as used immediately.
    pub fn track_stale_load(&mut self, source: LoadSource, part: LoadPart, bit: Option<u32>) {
        self.warp.stale_loads.retain(|load| Some(load.bit) != bit);
        let loaded = &self.worker.loaded_states;
        let is_stale = |lane: usize| loaded.by_lane[lane].stale & source.bytes != 0;
        for lane in iter_lanes(filter_lanes(loaded.stale_lanes, is_stale)) {
            let address = self.worker.resolved.addresses.0[lane] + part.offset;
            match bit {
                Some(bit) => self.warp.stale_loads.push(StaleLoad { bit, lane, address }),
                None => self.warn_of_stale_read(self.path, lane, address),
            }
        }
    }

    /// `lanes` use the value of the pending load `source`, which has `bit`.
    pub fn use_stale_load(&self, LoadSource { pc, base, .. }: LoadSource, bit: u32, lanes: u32) {
        for load in &self.warp.stale_loads {
            if load.bit == bit && lanes >> load.lane & 1 != 0 {
                let path = Path {
                    pc,
                    base,
                    ..self.path
                };
                self.warn_of_stale_read(path, load.lane, load.address);
            }
        }
    }

    #[cold]
    fn warn_of_stale_read(&self, path: Path, lane: usize, address: u64) {
        let (grid, mut objects) = (self.grid, self.grid.device.lock_objects());
        let Some(message) = objects.take_stale_message(address, grid.number) else {
            return;
        };
        let action = match &grid.program.code[path.pc as usize].op {
            Op::Load(memory) => describe_access(Action::Read, memory.bytes()),
            _ => "reads it".into(),
        };
        let path = Path {
            lanes: 1 << lane,
            ..path
        };
        let reader = (self.warp).describe_lanes(grid.program, self.block.index, &path, action);
        let kind = DiagnosticKind::StaleRead;
        objects.add_warning(*grid.create_diagnostic(kind, message, vec![reader]));
    }
}
