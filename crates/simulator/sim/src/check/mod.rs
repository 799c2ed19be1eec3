//! The state of `--check`: the happens-before order, shadow memory, pending loads, undefined bits
//! and declared objects.

mod access_record;
mod clock;
mod load_taint;
mod objects;
mod ordering;
mod pending_load;
mod pool;
mod race;
mod shadow;
mod taint;

pub(crate) use load_taint::{LoadSource, LoadTaint, RegisterTaintMap};
pub(crate) use objects::{Accessor, ByteMasks, LoadedStates, Objects, StaleLoad};
pub(crate) use ordering::{Race, WarpAccess};
pub(crate) use pending_load::{LoadPart, PendingRace};
pub(crate) use race::{BlockRaceState, RaceDetector};
pub(crate) use taint::{Derivation, GlobalSource, Taint, WarpTaint};
