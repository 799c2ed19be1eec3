//! The record of one access in shadow memory.

/// The scope within which an access is atomic.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Atomicity {
    #[default]
    Weak,
    Block,
    Device,
}

/// One access. The default is none.
#[derive(Clone, Copy, Default)]
pub(super) struct AccessRecord {
    pub block: u32,
    pub time: u32,
    pub pc: u32,
    pub thread: u16,
    pub atomicity: Atomicity,
    /// The bytes of its word that it concerns, `WRITES` and `EVICTED_OBSERVER`.
    pub flags: u8,
}

impl AccessRecord {
    pub const WHOLE_WORD: u8 = 0xF;
    pub const WRITES: u8 = 1 << 4;
    const EVICTED_OBSERVER: u8 = 1 << 5;

    /// The greatest [`get_similarity`](Self::get_similarity).
    pub const SAME_WARP: u8 = 3;

    /// The flags for the bytes of an aligned access.
    #[inline(always)]
    pub fn get_byte_mask(address: u64, bytes: u64) -> u8 {
        match bytes {
            1 | 2 => ((1 << bytes) - 1) << (address % 4),
            _ => Self::WHOLE_WORD,
        }
    }

    pub fn is_none(&self) -> bool {
        self.time == 0
    }

    pub fn writes(&self) -> bool {
        self.flags & Self::WRITES != 0
    }

    pub fn is_strong_read(&self) -> bool {
        !self.writes() && self.atomicity != Atomicity::Weak
    }

    /// Whether each lies within the other's scope: PTX's "morally strong".
    fn is_atomic_with(&self, other: &Self) -> bool {
        self.atomicity.min(other.atomicity)
            >= if self.block == other.block {
                Atomicity::Block
            } else {
                Atomicity::Device
            }
    }

    /// Whether the two race unless one happens before the other.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes() || other.writes())
            && self.flags & other.flags & Self::WHOLE_WORD != 0
            && !self.is_atomic_with(other)
    }

    /// Whether `earlier`, which happened before this, is redundant: what conflicts with it
    /// conflicts with this. A strong read is also the evidence that its thread observed a write.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        if self.writes() {
            self.atomicity <= earlier.atomicity
        } else {
            !earlier.writes()
                && self.atomicity == earlier.atomicity
                && earlier.flags & !self.flags == 0
        }
    }

    /// Whether this is a strong read by the thread that made the strong read `earlier`.
    pub fn is_reread_of(&self, earlier: &Self) -> bool {
        self.is_strong_read() && (self.block, self.thread) == (earlier.block, earlier.thread)
    }

    pub fn can_observe(&self, write: &Self) -> bool {
        !self.writes() && write.writes() && self.is_atomic_with(write)
    }

    pub fn has_evicted_observer(&self) -> bool {
        self.flags & Self::EVICTED_OBSERVER != 0
    }

    pub fn mark_observer_evicted(&mut self) {
        self.flags |= Self::EVICTED_OBSERVER;
    }

    /// 0 for accesses of different kinds; else more the nearer their threads are.
    pub fn get_similarity(&self, other: &Self) -> u8 {
        if (self.flags, self.atomicity) != (other.flags, other.atomicity) {
            0
        } else if self.block != other.block {
            1
        } else if self.thread / 32 != other.thread / 32 {
            2
        } else {
            Self::SAME_WARP
        }
    }
}
