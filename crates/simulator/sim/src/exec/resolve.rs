//! Address resolution: translates each lane's device address to a host pointer, and checks bounds,
//! alignment and state space.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use crate::check::WarpAccess;
use crate::code::{Memory, Reg};
use crate::lanes::{
    Lanes, MAX_SCALAR_LANES, broadcast_lane_bit, first_lane, iter_lanes, last_lane, reduce_or,
};
use crate::memory::Origin;
use crate::memory::address::{self, is_within};
use crate::{Diagnostic, DiagnosticKind};
use warpomp_ptx::Space;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    Write,
    Update,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AddressSpace {
    Global,
    Shared,
    Local,
    /// Constants and kernel parameters.
    Constant,
}

/// The resolved addresses of the latest access.
pub(super) struct ResolvedAccess {
    /// Each lane's pointer, as an integer so that the compiler can vectorise. A uniform load or
    /// store has only its first lane's.
    hosts: Lanes,
    /// Device addresses, or offsets into shared or local memory.
    pub addresses: Lanes,
    /// The bits that an atomic update changed.
    pub flipped: Lanes,
    /// The lanes in each [`AddressSpace`].
    space_lanes: [u32; 4],
    /// Whether all lanes have one address, or one offset into their local memory.
    pub is_uniform: bool,
}

impl Default for ResolvedAccess {
    fn default() -> Self {
        Self {
            hosts: Lanes::splat(0),
            addresses: Lanes::splat(0),
            flipped: Lanes::splat(0),
            space_lanes: [0; 4],
            is_uniform: false,
        }
    }
}

/// Local memory is interleaved: each lane has eight bytes of every row.
#[inline(always)]
fn interleave_offset(offset: u64) -> u64 {
    offset / 8 * size_of::<Lanes>() as u64 + offset % 8
}

impl ResolvedAccess {
    #[inline(always)]
    pub fn lanes_in(&self, address_space: AddressSpace) -> u32 {
        self.space_lanes[address_space as usize]
    }

    /// The access, as the race checker sees it.
    #[inline(always)]
    pub fn to_warp_access(
        &self,
        warp: u32,
        pc: u32,
        memory: &Memory,
        action: Action,
        changed: u32,
    ) -> WarpAccess<'_> {
        WarpAccess {
            warp,
            pc,
            addresses: &self.addresses,
            bytes: memory.bytes(),
            reads: action != Action::Write,
            writes: action != Action::Read,
            changed,
            flipped: &self.flipped,
            is_cas_initial_load: memory.is_cas_initial_load,
            is_uniform: self.is_uniform,
            order: memory.order,
            scope: memory.scope,
        }
    }

    /// If the access is uniform and local: the row and the bit of the element `offset` bytes into it.
    #[inline(always)]
    pub fn get_local_row(&self, offset: u64) -> Option<(usize, u64)> {
        let at = self.addresses.0[0].wrapping_add(offset);
        (self.is_uniform && self.lanes_in(AddressSpace::Local) != 0)
            .then_some((at as usize / 8, at % 8 * 8))
    }

    /// The host's address of the element that is `offset` bytes into a lane's access.
    #[inline(always)]
    pub fn get_host_address(&self, lane: usize, offset: u64) -> *mut u8 {
        let is_spread = offset >= 8 && self.lanes_in(AddressSpace::Local) >> lane & 1 != 0;
        std::ptr::with_exposed_provenance_mut(
            (self.hosts.0[lane]
                + if is_spread {
                    interleave_offset(offset)
                } else {
                    offset
                }) as usize,
        )
    }
}

/// An allocation, a variable or a thread's stack.
#[derive(Clone, Copy)]
struct ResolvedRange {
    address_space: AddressSpace,
    /// Its generic address; for local memory, that of lane 0.
    start: u64,
    bytes: u64,
    host: u64,
    /// The value of its first byte in [`ResolvedAccess::addresses`].
    reported_start: u64,
    origin: Option<Origin>,
    freed: bool,
}

impl ResolvedRange {
    #[inline(always)]
    fn offset(&self, address: u64, lane: usize) -> u64 {
        let stride = if self.address_space == AddressSpace::Local {
            address::LOCAL_STRIDE
        } else {
            0
        };
        address
            .wrapping_sub(self.start)
            .wrapping_sub(lane as u64 * stride)
    }

    #[inline(always)]
    fn get_host_address(&self, offset: u64, lane: usize) -> u64 {
        self.host
            .wrapping_add(if self.address_space == AddressSpace::Local {
                interleave_offset(offset & u64::from(u32::MAX)) + lane as u64 * 8
            } else {
                offset
            })
    }

    #[inline(always)]
    fn permits(&self, space: Option<Space>, action: Action) -> bool {
        let in_space = match space {
            None => true,
            Some(Space::Shared) => self.address_space == AddressSpace::Shared,
            Some(Space::Local) => self.address_space == AddressSpace::Local,
            Some(_) => matches!(
                self.address_space,
                AddressSpace::Global | AddressSpace::Constant
            ),
        };
        let is_read_only = self.address_space == AddressSpace::Constant
            || self.origin == Some(Origin::ReadOnlyPageable);
        in_space && !self.freed && (action == Action::Read || !is_read_only)
    }

    #[inline(always)]
    fn supports_order(&self, memory: &Memory) -> bool {
        !memory.is_atomic || self.address_space != AddressSpace::Local
    }

    /// Zero if `bytes` bytes at `offset` are inside and aligned. Every range starts aligned.
    #[inline(always)]
    fn check_bounds(&self, offset: u64, bytes: u64) -> u64 {
        (offset | self.bytes.wrapping_sub(bytes).wrapping_sub(offset)) >> 63
            | offset.wrapping_add(self.start) & (bytes - 1)
    }
}

/// The shared variable at or near a generic address.
fn get_shared_index(at: u64) -> usize {
    ((at - address::SHARED) / address::SHARED_STRIDE) as usize
}

impl WarpExecutor<'_, '_> {
    /// The range at or near a generic address.
    #[inline(always)]
    fn find_range(&mut self, at: u64) -> Option<ResolvedRange> {
        let range = |address_space, start, bytes, host: *const u8, reported_start| ResolvedRange {
            address_space,
            start,
            bytes,
            host: host.expose_provenance() as u64,
            reported_start,
            origin: None,
            freed: false,
        };
        if is_within(
            at,
            address::LOCAL - address::LOCAL_STRIDE,
            address::LOCAL_BYTES + address::LOCAL_STRIDE,
        ) {
            Some(range(
                AddressSpace::Local,
                self.local_base(),
                self.path.top.into(),
                self.warp.local.as_mut_ptr().cast(),
                0,
            ))
        } else if is_within(at, address::SHARED, address::WINDOW_BYTES) {
            let number = get_shared_index(at);
            let (offset, bytes) = self.grid.get_shared_variable(number)?;
            let host = self
                .block
                .shared
                .as_mut_ptr()
                .cast::<u8>()
                .wrapping_add(offset as usize);
            Some(range(
                AddressSpace::Shared,
                address::SHARED + address::get_shared_variable(number as u32),
                bytes.into(),
                host,
                offset.into(),
            ))
        } else if is_within(at, address::PARAM, address::WINDOW_BYTES) {
            Some(range(
                AddressSpace::Constant,
                address::PARAM,
                self.grid.kernel.param_bytes().into(),
                self.grid.params.as_ptr().cast(),
                address::PARAM,
            ))
        } else {
            let region = match self.view.find_region(at) {
                None if self.grid.can_access_pageable_memory => {
                    self.worker.pageable.find_region(at)
                }
                found => found,
            }?;
            let address_space = if region.origin == Origin::Constant {
                AddressSpace::Constant
            } else {
                AddressSpace::Global
            };
            Some(ResolvedRange {
                origin: Some(region.origin),
                freed: region.freed,
                ..range(
                    address_space,
                    region.start,
                    region.bytes,
                    region.host,
                    region.start,
                )
            })
        }
    }

    /// Fills in the worker's [`ResolvedAccess`] for an access by `lanes` at `base`.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        base: Reg,
        memory: &Memory,
        action: Action,
        lanes: u32,
    ) -> ExecResult {
        let (window_start, stride) = match memory.space {
            Some(Space::Shared) => (address::SHARED, 0),
            Some(Space::Local) => (self.local_base(), address::LOCAL_STRIDE),
            Some(Space::Param) => (address::PARAM, 0),
            _ => (0, 0),
        };
        let shift = window_start.wrapping_add_signed(memory.offset);
        let generic = |base: &Lanes, lane: usize| {
            base.0[lane]
                .wrapping_add(shift)
                .wrapping_add(lane as u64 * stride)
        };
        let bytes = memory.bytes();
        self.clear_resolved_access();

        // Nearly always, all lanes are in the first one's range.
        if lanes.count_ones() > MAX_SCALAR_LANES
            && let Some(range) = self.find_range(generic(self.read(base), first_lane(lanes)))
            && range.permits(memory.space, action)
            && range.supports_order(memory)
        {
            let (base, resolved) = (
                self.warp.read(self.grid.program, &self.path, base),
                &mut *self.worker.resolved,
            );
            let offset = |lane: usize| range.offset(generic(base, lane), lane);
            let lead = offset(first_lane(lanes));
            if action != Action::Update
                && offset(last_lane(lanes)) == lead
                && range.check_bounds(lead, bytes) == 0
                && reduce_or(|lane| (offset(lane) ^ lead) & broadcast_lane_bit(lanes, lane)) == 0
            {
                resolved.hosts.0[first_lane(lanes)] =
                    range.get_host_address(lead, first_lane(lanes));
                resolved.addresses = Lanes::splat(range.reported_start + lead);
                (
                    resolved.space_lanes[range.address_space as usize],
                    resolved.is_uniform,
                ) = (lanes, true);
                return Ok(());
            }
            let mut violations = 0;
            for lane in 0..32 {
                let offset = offset(lane);
                violations |= range.check_bounds(offset, bytes) & broadcast_lane_bit(lanes, lane);
                resolved.hosts.0[lane] = range.get_host_address(offset, lane);
                resolved.addresses.0[lane] = range.reported_start.wrapping_add(offset);
            }
            if violations == 0 {
                resolved.space_lanes[range.address_space as usize] = lanes;
                return Ok(());
            }
        }
        iter_lanes(lanes).try_for_each(|lane| {
            self.resolve_lane(generic(self.read(base), lane), memory, action, lane)
        })
    }

    /// Adds one lane's access at a generic address to the worker's [`ResolvedAccess`].
    #[inline]
    pub fn resolve_lane(
        &mut self,
        at: u64,
        memory: &Memory,
        action: Action,
        lane: usize,
    ) -> ExecResult {
        let found = self.find_range(at);
        // An atomic operation on a byte or two works on the word around them.
        let granule = if memory.is_cas_initial_load || action == Action::Update {
            4
        } else {
            1
        };
        let is_valid = |range: &ResolvedRange| {
            range.permits(memory.space, action)
                && range.supports_order(memory)
                && ResolvedRange {
                    bytes: range.bytes.next_multiple_of(granule),
                    ..*range
                }
                .check_bounds(range.offset(at, lane), memory.bytes())
                    == 0
        };
        let Some(range) = found.filter(is_valid) else {
            return Err(self.diagnose_invalid_access(at, found, memory, action, lane));
        };
        let (resolved, offset) = (&mut *self.worker.resolved, range.offset(at, lane));
        resolved.hosts.0[lane] = range.get_host_address(offset, lane);
        resolved.addresses.0[lane] = range.reported_start + offset;
        resolved.space_lanes[range.address_space as usize] |= 1 << lane;
        Ok(())
    }

    /// Clears the worker's [`ResolvedAccess`].
    #[inline(always)]
    pub fn clear_resolved_access(&mut self) {
        (
            self.worker.resolved.space_lanes,
            self.worker.resolved.is_uniform,
        ) = ([0; 4], false);
    }

    /// Describes `at`, one of [`ResolvedAccess::addresses`] in shared or global memory, for a
    /// diagnostic.
    #[cold]
    pub fn describe_address(&mut self, mut at: u64, is_shared: bool) -> String {
        if is_shared {
            let starts = (0..)
                .zip(self.grid.kernel.shared_offsets.iter())
                .filter_map(|(number, offset)| Some((u64::from((*offset)?), number)));
            if let Some((start, number)) = starts.filter(|&(start, _)| start <= at).max() {
                at += address::SHARED + address::get_shared_variable(number) - start;
            }
        }
        self.find_range(at).map_or_else(
            || format!("{at:#x}"),
            |range| self.describe_offset(&range, range.offset(at, 0)),
        )
    }

    fn describe_offset(&self, range: &ResolvedRange, offset: u64) -> String {
        let objects = self.grid.device.lock_objects();
        if matches!(range.origin, Some(Origin::Host | Origin::Variable))
            && let Some(object) = objects.find_in(range.start..range.start + range.bytes)
        {
            return object.describe_offset(range.start.wrapping_add(offset));
        }
        let variable = || {
            self.grid
                .kernel
                .find_variable_at(range.start)
                .unwrap_or_default()
        };
        let description = match (range.address_space, range.origin) {
            (AddressSpace::Shared, _) => self.grid.program.shared[get_shared_index(range.start)]
                .0
                .clone(),
            (AddressSpace::Local, _) => "the thread's live stack".into(),
            (_, None) => "the kernel's parameters".into(),
            (_, Some(Origin::Host)) => format!("the device allocation at {:#x}", range.start),
            (_, Some(Origin::Heap)) => format!("the block from malloc at {:#x}", range.start),
            (_, Some(Origin::Variable)) => format!("global variable {}", variable()),
            (_, Some(Origin::Constant)) => format!("constant {}", variable()),
            (_, Some(Origin::Mapped)) => "mapped host memory".into(),
            (_, Some(Origin::Pageable | Origin::ReadOnlyPageable)) => {
                return format!("host address {:#x}", range.start + offset);
            }
        };
        format!(
            "offset {} of {description} ({} bytes)",
            offset.cast_signed(),
            range.bytes
        )
    }

    fn explain_violation(
        &self,
        range: &ResolvedRange,
        at: u64,
        memory: &Memory,
        action: Action,
        lane: usize,
    ) -> (DiagnosticKind, String) {
        let (offset, bytes) = (range.offset(at, lane), memory.bytes());
        let below_own_stack = offset.wrapping_neg() < address::LOCAL_STRIDE / 2;
        if range.address_space == AddressSpace::Local
            && offset >= address::LOCAL_STRIDE
            && !below_own_stack
        {
            let owner = address::get_local_owner(at.max(address::LOCAL));
            return (
                DiagnosticKind::ForeignLocal,
                format!(
                    "the address is on the stack of thread {owner}, which no other thread can reach"
                ),
            );
        }
        let (kind, remark) = if range.freed {
            (
                DiagnosticKind::UseAfterFree,
                ", which has been freed".into(),
            )
        } else if !range.permits(None, action) {
            (
                DiagnosticKind::OutOfBounds,
                ", which cannot be written".into(),
            )
        } else if !range.permits(memory.space, action) {
            (
                DiagnosticKind::OutOfBounds,
                ", but the instruction is for another state space".into(),
            )
        } else if !range.supports_order(memory) {
            (
                DiagnosticKind::LocalAtomic,
                ", but PTX defines atomic accesses only in global and shared memory".into(),
            )
        } else if offset.saturating_add(bytes) > range.bytes {
            (DiagnosticKind::OutOfBounds, String::new())
        } else {
            (
                DiagnosticKind::Misaligned,
                format!(", and its address is not a multiple of {bytes}"),
            )
        };
        (
            kind,
            format!(
                "the access is at {}{remark}",
                self.describe_offset(range, offset)
            ),
        )
    }

    #[cold]
    fn diagnose_invalid_access(
        &self,
        at: u64,
        range: Option<ResolvedRange>,
        memory: &Memory,
        action: Action,
        lane: usize,
    ) -> Box<Diagnostic> {
        let bytes = memory.bytes();
        let (kind, message) = match range {
            None if at < 1 << 16 => (DiagnosticKind::OutOfBounds, "the pointer is null".into()),
            None if is_within(at, address::SHARED, address::WINDOW_BYTES) => (DiagnosticKind::OutOfBounds, "the address is in no shared variable of this kernel".into()),
            None if self.grid.can_access_pageable_memory => (DiagnosticKind::OutOfBounds, "the address is in no allocation of this device, nor in memory that the host can read".into()),
            None => (DiagnosticKind::OutOfBounds, "the address is in no allocation of this device; is it a host pointer that was not mapped?".into()),
            Some(range) => self.explain_violation(&range, at, memory, action, lane),
        };
        self.diagnose_lanes(
            kind,
            1 << lane,
            format!("{} at {at:#x}", describe_access(action, bytes)),
            message,
        )
    }
}

/// Describes an access, such as "reads 4 bytes".
pub(super) fn describe_access(action: Action, bytes: u64) -> String {
    let verb = match action {
        Action::Read => "reads",
        Action::Write => "writes",
        Action::Update => "atomically updates",
    };
    format!("{verb} {bytes} byte{}", if bytes == 1 { "" } else { "s" })
}
