//! `critical`, and the lock routines. Hints are ignored: there is one kind of lock.

use super::parameters::{Gtid, Location};
use crate::omp::lock::Lock;

#[unsafe(no_mangle)]
extern "C" fn __kmpc_critical(_: Location, _: Gtid, name: Lock) {
    name.set();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_critical_with_hint(_: Location, _: Gtid, name: Lock, _hint: u32) {
    name.set();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_critical(_: Location, _: Gtid, name: Lock) {
    name.unset();
}

#[unsafe(no_mangle)]
extern "C" fn omp_init_lock(lock: Lock) {
    lock.init();
}

#[unsafe(no_mangle)]
extern "C" fn omp_init_lock_with_hint(lock: Lock, _hint: u32) {
    lock.init();
}

#[unsafe(no_mangle)]
extern "C" fn omp_destroy_lock(_: Lock) {}

#[unsafe(no_mangle)]
extern "C" fn omp_set_lock(lock: Lock) {
    lock.set();
}

#[unsafe(no_mangle)]
extern "C" fn omp_test_lock(lock: Lock) -> i32 {
    lock.test().into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_unset_lock(lock: Lock) {
    lock.unset();
}

#[unsafe(no_mangle)]
extern "C" fn omp_init_nest_lock(lock: Lock) {
    lock.init();
}

#[unsafe(no_mangle)]
extern "C" fn omp_init_nest_lock_with_hint(lock: Lock, _hint: u32) {
    lock.init();
}

#[unsafe(no_mangle)]
extern "C" fn omp_destroy_nest_lock(_: Lock) {}

#[unsafe(no_mangle)]
extern "C" fn omp_set_nest_lock(lock: Lock) {
    lock.set_nested();
}

#[unsafe(no_mangle)]
extern "C" fn omp_test_nest_lock(lock: Lock) -> u32 {
    lock.test_nested()
}

#[unsafe(no_mangle)]
extern "C" fn omp_unset_nest_lock(lock: Lock) {
    lock.unset_nested();
}
