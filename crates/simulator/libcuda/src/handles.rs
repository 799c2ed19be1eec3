//! Opaque handles. They are numbers that are never reused, so that a stale or invalid one is an
//! error and not a crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::status::{Error, Result};

/// What C sees as a pointer to an incomplete type.
pub type Handle = usize;

/// A handle that has not been used before.
pub fn allocate_handle() -> Handle {
    // The first few values name the default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(8, Ordering::Relaxed)
}

/// Locks a mutex. A panic anywhere in the driver ends the process, so poison is never seen.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The live objects of one type.
pub struct HandleTable<T>(Mutex<BTreeMap<Handle, Arc<T>>>);

impl<T> HandleTable<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, object: T) -> Handle {
        let handle = allocate_handle();
        self.insert_as(handle, object);
        handle
    }

    pub fn insert_as(&self, handle: Handle, object: T) {
        lock(&self.0).insert(handle, Arc::new(object));
    }

    pub fn get(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0)
            .get(&handle)
            .cloned()
            .ok_or(Error::InvalidHandle)
    }

    pub fn remove(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0).remove(&handle).ok_or(Error::InvalidHandle)
    }

    pub fn remove_if(&self, predicate: impl Fn(&T) -> bool) {
        lock(&self.0).retain(|_, object| !predicate(object));
    }

    pub fn list_all(&self) -> Vec<Arc<T>> {
        lock(&self.0).values().cloned().collect()
    }
}
