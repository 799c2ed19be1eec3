//! What the host pass and the link step tell the host runtime, so that a construct can return before
//! its kernel has finished.

use crate::layout::Ident;

/// The host runtime's `void()` function that finishes the calling thread's deferred constructs.
/// Objects refer to it weakly, as libomptarget does not define it.
pub const WAIT_SYMBOL: &str = "__warpomp_host_wait";

/// The first field of the `ident_t` of a [`DeferrableIdent`]. Compilers leave that field zero.
pub const DEFERRABLE_MARKER: u32 = u32::from_be_bytes(*b"wait");

/// The `ident_t` of a construct after which its thread runs another construct, or calls
/// [`WAIT_SYMBOL`], before anything that could observe the device.
#[repr(C)]
pub struct DeferrableIdent {
    /// A copy of the compiler's, with [`DEFERRABLE_MARKER`].
    pub ident: Ident,
    /// The address of [`WAIT_SYMBOL`]. If the reference is unresolved, the caller does not wait.
    pub wait_function: usize,
}

/// The suffix that turns a kernel's name into the name of its list of pointers. That has 64-bit words:
/// their count, the count of paths, each [`PointerPath`], and then variables' names as C strings.
///
/// Only a kernel that cannot print has the list. It accesses nothing but the device's own variables,
/// heap and stacks, and the memory that those pointers point into.
pub const POINTER_PATHS_SUFFIX: &str = "_warpomp_pointer_paths";

/// The most loads on the way from a root to a pointer.
pub const MAX_LOAD_COUNT: usize = 4;

/// Where a [`PointerPath`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// The parameter with this index, counting the launch environment as 0.
    Parameter(usize),
    /// The address of a variable. In an image the value is the index of its name, which the host
    /// runtime replaces by that address.
    Variable(usize),
}

/// A pointer that a kernel dereferences: a root, or the result of loads that start at one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerPath {
    /// The first pointer.
    pub root: Root,
    load_count: usize,
    offsets: [i64; MAX_LOAD_COUNT],
}

impl PointerPath {
    /// The number of 64-bit words in an image.
    pub const WORD_COUNT: usize = 3 + MAX_LOAD_COUNT;

    /// The path without loads.
    pub fn new(root: Root) -> Self {
        Self {
            root,
            load_count: 0,
            offsets: [0; MAX_LOAD_COUNT],
        }
    }

    /// The pointer that is stored `offset` bytes after this one's target, unless the path is full.
    pub fn append_load(mut self, offset: i64) -> Option<Self> {
        *self.offsets.get_mut(self.load_count)? = offset;
        self.load_count += 1;
        Some(self)
    }

    /// The byte offset of each load from the previous pointer.
    pub fn offsets(&self) -> &[i64] {
        &self.offsets[..self.load_count]
    }

    /// The form in an image.
    pub fn to_words(self) -> [u64; Self::WORD_COUNT] {
        let (Root::Parameter(value) | Root::Variable(value)) = self.root;
        core::array::from_fn(|index| match index {
            0 => matches!(self.root, Root::Variable(_)).into(),
            1 => value as u64,
            2 => self.load_count as u64,
            _ => self.offsets[index - 3] as u64,
        })
    }

    /// The inverse of [`Self::to_words`].
    pub fn from_words(
        &[is_variable, value, load_count, offsets @ ..]: &[u64; Self::WORD_COUNT],
    ) -> Self {
        Self {
            root: match is_variable {
                0 => Root::Parameter(value as usize),
                _ => Root::Variable(value as usize),
            },
            load_count: load_count as usize,
            offsets: offsets.map(|offset| offset as i64),
        }
    }
}

impl Ident {
    /// Whether the construct at `ident` may return before the device has run it.
    ///
    /// # Safety
    /// `ident` must be null, or a construct's `ident_t`.
    pub unsafe fn is_deferrable(ident: *const Self) -> bool {
        // SAFETY: the caller guarantees `ident`, and only a `DeferrableIdent` has the marker.
        unsafe {
            !ident.is_null()
                && ident.cast::<u32>().read() == DEFERRABLE_MARKER
                && (*ident.cast::<DeferrableIdent>()).wait_function != 0
        }
    }
}
