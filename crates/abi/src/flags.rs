//! The flag words that compilers pass to the device runtime and the host runtime.

use bitflags::bitflags;

bitflags! {
    /// A kernel's execution mode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct ExecMode: u8 {
        /// An `ompx_bare` kernel, which has no flag set.
        const BARE = 0;
        /// One main thread executes the sequential part, and workers execute parallel regions.
        const GENERIC = 1;
        /// All threads execute the kernel's code.
        const SPMD = 2;
        /// Compiled as generic, then SPMDized.
        const GENERIC_SPMD = Self::GENERIC.bits() | Self::SPMD.bits();
        /// The grid has one thread for each iteration.
        const NO_LOOP = 4;
        /// An SPMD kernel with one thread for each iteration.
        const SPMD_NO_LOOP = Self::SPMD.bits() | Self::NO_LOOP.bits();
    }

    /// The kind of construct at a source location.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct IdentFlags: u32 {
        /// Always set.
        const KMPC = 0x2;
        /// A `barrier` directive.
        const EXPLICIT_BARRIER = 0x20;
        /// The barrier that ends a construct.
        const IMPLICIT_BARRIER = 0x40;
        /// A worksharing loop.
        const LOOP = 0x200;
        /// `sections`.
        const SECTIONS = 0x400;
        /// `distribute`.
        const DISTRIBUTE = 0x800;
    }

    /// Properties of an explicit task.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct TaskFlags: u32 {
        /// Runs to completion in one call. An untied task resubmits itself for each part.
        const TIED = 0x1;
        /// The task and its descendants are final.
        const FINAL = 0x2;
        /// The task's private objects have destructors.
        const DESTRUCTORS = 0x8;
        /// The task has a `priority` clause.
        const PRIORITY = 0x20;
        /// The task completes only when its event is fulfilled.
        const DETACHABLE = 0x40;
    }
}

/// The bit of a list item's map type that marks a section with strides.
pub const STRIDED_MAP_TYPE: u64 = 1 << 44;
