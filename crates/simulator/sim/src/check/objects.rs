//! The objects that the host has declared in device memory, with a state for each of their bytes.
//!
//! Unlike the race detector's shadow memory, this state lasts from one launch to the next. Memory
//! that holds no declared object is always defined.

use crate::lanes::iter_lanes;
use crate::program::Program;
use crate::{Diagnostic, DiagnosticKind, Location, ThreadSet};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ops::Range;

const DEFINED: u8 = 1;
/// The byte is undefined, because a kernel has copied an undefined byte to it.
const COPIED: u8 = 2;
/// The byte differs from its original on the host, which has changed.
const STALE: u8 = 4;
/// A kernel has written the byte, and neither a kernel nor a copy has read it since.
const UNREAD: u8 = 8;

/// The thread and instruction of an access.
#[derive(Clone, Copy)]
pub(crate) struct Accessor<'a> {
    pub kernel_name: &'a str,
    pub program: &'a Program,
    pub launch: u64,
    pub block: u64,
    pub thread: u32,
    pub pc: u32,
}

/// The first store to an object by the last launch that has written it.
struct Store {
    kernel_name: String,
    launch: u64,
    block: u64,
    thread: u32,
    location: Option<Location>,
    /// Whether a kernel has read an `UNREAD` byte since the last store.
    is_followed_by_read: bool,
}

/// Masks of the bytes of one access.
#[derive(Clone, Copy, Default)]
pub(crate) struct ByteMasks {
    pub undefined: u32,
    /// The undefined bytes that are copies of others.
    pub copied: u32,
    pub stale: u32,
}

/// The states of the bytes that a warp's access has read.
#[derive(Default)]
pub(crate) struct LoadedStates {
    /// Valid for the lanes in the two masks.
    pub by_lane: [ByteMasks; 32],
    pub undefined_lanes: u32,
    pub stale_lanes: u32,
}

/// Stale bytes that a lane has loaded, and may not use.
pub(crate) struct StaleLoad {
    /// The load's bit in the warp's taint map.
    pub bit: u32,
    pub lane: usize,
    pub address: u64,
}

#[derive(Default)]
pub(crate) struct Object {
    start: u64,
    label: String,
    /// Empty once the object is discarded.
    states: Vec<u8>,
    is_written: bool,
    /// Threads communicate through it, so its last value need not be a result.
    pub is_synchronization_variable: bool,
    last_store: Option<Store>,
    /// The label of the object from which undefined bytes were last copied to this one.
    copy_source: String,
    stale_message: String,
    last_stale_launch: u64,
}

impl Object {
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.states.len() as u64
    }

    /// The part of the range that is in the object, which must contain `address`.
    #[inline]
    fn get_states(&mut self, address: u64, bytes: u64) -> &mut [u8] {
        let states = &mut self.states[(address - self.start) as usize..];
        let length = states.len().min(bytes as usize);
        &mut states[..length]
    }

    #[inline]
    pub fn record_load(&mut self, address: u64, bytes: u64) -> ByteMasks {
        let (states, mut masks) = (self.get_states(address, bytes), ByteMasks::default());
        if states.iter().all(|&state| state == DEFINED) {
            return masks;
        }
        let mut all_states = 0;
        for (index, state) in states.iter_mut().enumerate() {
            masks.undefined |= u32::from(*state & DEFINED == 0) << index;
            masks.copied |= u32::from(*state & COPIED != 0) << index;
            masks.stale |= u32::from(*state & STALE != 0) << index;
            all_states |= *state;
            *state &= !UNREAD;
        }
        if let Some(store) = &mut self.last_store {
            store.is_followed_by_read |= all_states & UNREAD != 0;
        }
        masks
    }

    #[inline]
    pub fn record_store(&mut self, address: u64, bytes: u64, accessor: Accessor<'_>) {
        self.get_states(address, bytes).fill(DEFINED | UNREAD);
        self.is_written = true;
        match &mut self.last_store {
            Some(store) if store.launch == accessor.launch => store.is_followed_by_read = false,
            store => {
                *store = Some(Store {
                    kernel_name: accessor.kernel_name.into(),
                    launch: accessor.launch,
                    block: accessor.block,
                    thread: accessor.thread,
                    location: accessor.program.get_location(accessor.pc),
                    is_followed_by_read: false,
                })
            }
        }
    }

    /// Describes `address`, which may be out of bounds, by the label.
    pub fn describe_offset(&self, address: u64) -> String {
        let offset = address.wrapping_sub(self.start).cast_signed();
        format!("offset {offset} of {}", self.label)
    }

    fn diagnose_unread_store(&self, message: &str) -> Option<Diagnostic> {
        let store = self.last_store.as_ref()?;
        let is_lost = !store.is_followed_by_read
            && !self.is_synchronization_variable
            && self.states.iter().any(|state| state & UNREAD != 0);
        is_lost.then(|| Diagnostic {
            kind: DiagnosticKind::LostResult,
            kernel: store.kernel_name.clone(),
            message: message.into(),
            thread_sets: vec![ThreadSet {
                block: store.block,
                threads: vec![store.thread],
                action: "writes it".into(),
                stack: Vec::from_iter(store.location.clone()),
            }],
        })
    }
}

/// The objects of a device. An allocation holds at most one.
#[derive(Default)]
pub(crate) struct Objects {
    by_start: BTreeMap<u64, Object>,
    /// Copies from objects that nothing had written: the launch, the object's start and the error.
    unwritten_copies: Vec<(u64, u64, Box<Diagnostic>)>,
    pub warnings: Vec<Diagnostic>,
    /// The kernel and message of every warning so far.
    issued_warnings: FxHashSet<(String, String)>,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        self.by_start.is_empty()
    }

    pub fn declare(&mut self, start: u64, bytes: u64, is_initialized: bool, label: &str) {
        let object = Object {
            start,
            label: label.into(),
            states: vec![if is_initialized { DEFINED } else { 0 }; bytes as usize],
            is_written: is_initialized,
            ..Object::default()
        };
        self.by_start.insert(start, object);
    }

    pub fn remove_from(&mut self, allocation: Range<u64>) {
        (self.by_start.extract_if(allocation, |_, _| true)).for_each(drop);
    }

    /// Keeps only the label, for the report of a use after free.
    pub fn discard(&mut self, address: u64, warning: &str) {
        let Some(object) = self.find_mut(address) else {
            return;
        };
        let diagnostic = object.diagnose_unread_store(warning);
        (object.states, object.last_store) = (Vec::new(), None);
        if let Some(diagnostic) = diagnostic.filter(|_| !warning.is_empty()) {
            self.add_warning(diagnostic);
        }
    }

    /// Also finds an object that has been discarded.
    pub fn find_in(&self, allocation: Range<u64>) -> Option<&Object> {
        Some(self.by_start.range(allocation).next()?.1)
    }

    #[inline]
    pub fn find_mut(&mut self, address: u64) -> Option<&mut Object> {
        let (_, object) = self.by_start.range_mut(..=address).next_back()?;
        object.contains(address).then_some(object)
    }

    pub fn record_host_write(&mut self, address: u64, bytes: u64) {
        if let Some(object) = self.find_mut(address) {
            object.get_states(address, bytes).fill(DEFINED);
            object.is_written = true;
        }
    }

    pub fn record_host_read(&mut self, address: u64, bytes: u64) {
        if let Some(object) = self.find_mut(address) {
            let states = object.get_states(address, bytes);
            states.iter_mut().for_each(|state| *state &= !UNREAD);
        }
    }

    pub fn record_copy(&mut self, to: u64, from: u64, bytes: u64) {
        self.record_host_read(from, bytes);
        let source = self.find_mut(from);
        let source = source.map(|source| {
            let states = source.get_states(from, bytes).to_vec();
            (states, source.label.clone())
        });
        self.record_host_write(to, bytes);
        if let (Some((states, label)), Some(target)) = (source, self.find_mut(to))
            && states.iter().any(|state| state & DEFINED == 0)
        {
            for (target, source) in target.get_states(to, bytes).iter_mut().zip(states) {
                *target = if source & DEFINED == 0 {
                    COPIED
                } else {
                    DEFINED
                };
            }
            target.copy_source = label;
        }
    }

    /// A kernel has copied undefined bytes from `from` to the bytes `mask` of an access at `to`.
    /// Returns whether the copy is to an object, from one that nothing has written so far, and is
    /// the first such copy from that object.
    pub fn record_undefined_copy(&mut self, to: u64, mask: u32, from: u64) -> bool {
        let Some(target) = self.find_mut(to) else {
            return false;
        };
        let states = target.get_states(to, u32::BITS.into());
        for index in iter_lanes(mask) {
            states
                .get_mut(index)
                .into_iter()
                .for_each(|state| *state = COPIED);
        }
        let Some(source) = self.find_mut(from) else {
            return false;
        };
        let (start, is_written, label) = (source.start, source.is_written, source.label.clone());
        if let Some(target) = self.find_mut(to) {
            target.copy_source = label;
        }
        !is_written && self.unwritten_copies.iter().all(|copy| copy.1 != start)
    }

    /// `diagnostic` ends `launch`, unless something writes to the object at `from` by then.
    pub fn defer_copy_error(&mut self, launch: u64, from: u64, diagnostic: Box<Diagnostic>) {
        if let Some(&mut Object { start, .. }) = self.find_mut(from) {
            self.unwritten_copies.push((launch, start, diagnostic));
        }
    }

    pub fn take_copy_error(&mut self, launch: u64) -> Option<Box<Diagnostic>> {
        let copies = Vec::from_iter(
            self.unwritten_copies
                .extract_if(.., |copy| copy.0 == launch),
        );
        copies.into_iter().find_map(|(_, start, diagnostic)| {
            (!self.find_mut(start)?.is_written).then_some(diagnostic)
        })
    }

    /// Why the byte at `address` was undefined.
    pub fn explain_undefined(&mut self, address: u64, is_copy: bool) -> String {
        let Some(object) = self.find_mut(address) else {
            return format!("nothing has written {address:#x}");
        };
        let position = object.describe_offset(address);
        match is_copy {
            false => format!("nothing has written {position}"),
            true => format!(
                "{position} is a copy of a part of {} that nothing has written",
                object.copy_source
            ),
        }
    }

    /// `changes` has, for each byte from `address` on whose original has changed, whether the two
    /// now differ.
    pub fn mark_stale(
        &mut self,
        address: u64,
        changes: impl ExactSizeIterator<Item = Option<bool>>,
        message: &str,
    ) {
        let Some(object) = self.find_mut(address) else {
            return;
        };
        let states = object.get_states(address, changes.len() as u64);
        for (state, change) in states.iter_mut().zip(changes) {
            match change {
                Some(true) if *state & DEFINED != 0 => *state |= STALE,
                Some(_) => *state &= !STALE,
                None => {}
            }
        }
        message.clone_into(&mut object.stale_message);
    }

    /// The warning for a use of stale bytes at `address`, if it is the first of `launch`.
    pub fn take_stale_message(&mut self, address: u64, launch: u64) -> Option<String> {
        let object = self.find_mut(address)?;
        (std::mem::replace(&mut object.last_stale_launch, launch) != launch)
            .then(|| object.stale_message.clone())
    }

    /// Drops a repetition.
    pub fn add_warning(&mut self, warning: Diagnostic) {
        let key = (warning.kernel.clone(), warning.message.clone());
        if self.issued_warnings.insert(key) {
            self.warnings.push(warning);
        }
    }
}
