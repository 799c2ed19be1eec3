//! Waits for the device. The driver's own wait spins, so it is used only while CPUs are free.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::cuda::{self, Event, Stream};
use crate::error::Result;
use crate::ticket::Ticket;
use crate::tools::WaitScope;

/// The CPUs on which the calling thread may run.
pub fn count_cpus() -> usize {
    // SAFETY: a zeroed set is valid, and the size is its own.
    unsafe {
        let mut cpus = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut cpus);
        libc::CPU_COUNT(&cpus).max(1) as usize
    }
}

fn wait_with(query: impl Fn() -> Result<()>, synchronize: impl Fn() -> Result<()>) -> Result<()> {
    static CPU_COUNT: LazyLock<usize> = LazyLock::new(count_cpus);
    static WAITER_COUNT: AtomicUsize = AtomicUsize::new(0);
    let _scope = WaitScope::enter();
    if WAITER_COUNT.fetch_add(1, Relaxed) >= *CPU_COUNT {
        while query().is_err_and(|error| error.has_status(cuda::ERROR_NOT_READY)) {
            std::thread::yield_now();
        }
    }
    // Also after polling, as only synchronization flushes the kernel's printf output.
    let result = synchronize();
    WAITER_COUNT.fetch_sub(1, Relaxed);
    result
}

pub fn wait_for_stream(stream: Stream) -> Result<()> {
    wait_with(
        || cuda::cuStreamQuery(stream),
        || cuda::cuStreamSynchronize(stream),
    )
}

pub fn wait_for_event(event: Event) -> Result<()> {
    wait_with(
        || cuda::cuEventQuery(event),
        || cuda::cuEventSynchronize(event),
    )
}

/// Needs no lock, and no progress of a thread that waits for one.
pub fn wait_for_ticket(ticket: Ticket) -> Result<()> {
    match ticket.wait_until_submitted() {
        Some(recording) if recording.event == 0 => wait_for_stream(Stream(recording.stream)),
        Some(recording) => wait_for_event(Event(recording.event)),
        None => Ok(()),
    }
}
