//! Every layout, flag, limit and schedule type that two parts of warpomp share, stated once.
//!
//! The device runtime's bitcode is built from one crate's IR, so a function here reaches it only
//! if it is `#[inline(always)]`.
#![no_std]

pub mod deferred_waits;
pub mod flags;
pub mod grid_loop;
pub mod kernel_properties;
pub mod layout;
pub mod limits;
pub mod noalias;
pub mod reduction;
pub mod schedule;
pub mod tools;
