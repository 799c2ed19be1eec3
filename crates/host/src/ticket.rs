//! Tickets: references to operations that other threads may still be running.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use smallvec::SmallVec;

/// The state of a sequence of operations, of which one at a time is in flight.
#[derive(Debug, Default)]
pub struct Timeline {
    issued: AtomicU64,
    recorded: AtomicU64,
    completed: AtomicU64,
    stream: AtomicUsize,
    event: AtomicUsize,
}

impl Timeline {
    /// Starts the next operation. The previous one must be complete.
    pub fn issue_ticket(&'static self) -> Ticket {
        let serial = self.issued.load(Relaxed) + 1;
        self.issued.store(serial, Relaxed);
        Ticket {
            timeline: self,
            serial,
        }
    }
}

/// One operation on a [`Timeline`].
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    timeline: &'static Timeline,
    serial: u64,
}

/// The stream that an operation was submitted to, and the event that follows it there.
#[derive(Clone, Copy)]
pub struct Recording {
    pub stream: usize,
    /// Zero for a deferred construct, which saves that call: another thread waits for the stream.
    pub event: usize,
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.timeline, other.timeline) && self.serial == other.serial
    }
}

impl Ticket {
    pub fn is_complete(self) -> bool {
        self.timeline.completed.load(Acquire) >= self.serial
    }

    pub fn mark_complete(self) {
        self.timeline.completed.store(self.serial, Release);
    }

    /// Declares that all of the operation is submitted, and has no effect on the host.
    pub fn mark_recorded(self, recording: Recording) {
        self.timeline.stream.store(recording.stream, Relaxed);
        self.timeline.event.store(recording.event, Relaxed);
        self.timeline.recorded.store(self.serial, Release);
    }

    /// Whether the operation is submitted, and precedes whatever is put on `stream` now.
    pub fn is_recorded_on(self, stream: usize) -> bool {
        self.timeline.recorded.load(Acquire) == self.serial
            && self.timeline.stream.load(Relaxed) == stream
    }

    /// Waits until the operation is complete (`None`) or recorded. If it completes during the call,
    /// the result may describe a later operation that is already submitted; waiting for that one
    /// is harmless.
    pub fn wait_until_submitted(self) -> Option<Recording> {
        while !self.is_complete() {
            if self.timeline.recorded.load(Acquire) == self.serial {
                return Some(Recording {
                    stream: self.timeline.stream.load(Relaxed),
                    event: self.timeline.event.load(Relaxed),
                });
            }
            std::thread::yield_now();
        }
        None
    }
}

/// Operations that may be in flight. Complete ones are dropped in amortised constant time.
#[derive(Debug, Default)]
pub struct TicketSet(SmallVec<[Ticket; 1]>);

impl TicketSet {
    pub fn insert(&mut self, ticket: Ticket) {
        if let [only] = &mut self.0[..]
            && only.is_complete()
        {
            *only = ticket;
            return;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|ticket| !ticket.is_complete());
            self.0.reserve(self.0.len());
        }
        self.0.push(ticket);
    }

    pub fn iter_in_flight(&self) -> impl Iterator<Item = Ticket> {
        self.0
            .iter()
            .copied()
            .filter(|ticket| !ticket.is_complete())
    }
}
