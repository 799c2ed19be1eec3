//! Streams, events and host callbacks.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::{OutPointer, to_result_code, write_output};
use crate::context::Context;
use crate::handles::{Handle, lock};
use crate::queue::SyncPoint;
use crate::status::{Error, Result, require};
use crate::stream::{EVENTS, Event, STREAMS, Stream};

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;
const EVENT_FLAGS: u32 = 7;

exports! {
    fn cuStreamCreate(stream: OutPointer<Handle>, flags: u32) {
        create_stream(stream, flags)
    }

    fn cuStreamCreateWithPriority(stream: OutPointer<Handle>, flags: u32, _priority: i32) {
        create_stream(stream, flags)
    }

    fn cuStreamDestroy | cuStreamDestroy_v2(stream: Handle) {
        STREAMS.remove(stream).map(drop)
    }

    fn cuStreamSynchronize(stream: Handle) {
        Stream::get(stream)?.synchronize()
    }

    fn cuStreamQuery(stream: Handle) {
        let stream = Stream::get(stream)?;
        query_completion(&stream.get_pending_work(), &stream.context)
    }

    fn cuStreamIsCapturing(stream: Handle, status: OutPointer<u32>) {
        Stream::get(stream).and_then(|_| write_output(status, 0))
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) {
        let stream = Stream::get(stream)?;
        if let Some(sync_point) = EVENTS.get(event)?.sync_point().filter(|sync_point| !sync_point.is_complete()) {
            stream.submit_even_if_poisoned(move || sync_point.wait());
        }
        Ok(())
    }

    fn cuLaunchHostFunc(stream: Handle, function: Option<unsafe extern "C" fn(usize)>, data: usize) {
        let function = function.ok_or(Error::InvalidValue)?;
        Stream::get(stream)?.submit(move || {
            // SAFETY: the API requires a function that takes this data.
            unsafe { function(data) };
            Ok(())
        });
        Ok(())
    }

    fn cuStreamAddCallback(
        handle: Handle, callback: Option<unsafe extern "C" fn(Handle, u32, usize)>, data: usize,
        flags: u32
    ) {
        require(flags == 0)?;
        let callback = callback.ok_or(Error::InvalidValue)?;
        let stream = Stream::get(handle)?;
        let context = stream.context.clone();
        // SAFETY: the API requires a function that takes this data.
        stream.submit_even_if_poisoned(move || unsafe {
            callback(handle, to_result_code(|| context.check()), data);
        });
        Ok(())
    }

    fn cuEventCreate(event: OutPointer<Handle>, flags: u32) {
        let context = Context::current()?;
        require(event.is_some() && flags & !EVENT_FLAGS == 0)?;
        let is_timed = flags & EVENT_DISABLE_TIMING == 0;
        write_output(event, EVENTS.insert(Event { context, is_timed, recording: Mutex::default() }))
    }

    fn cuEventDestroy | cuEventDestroy_v2(event: Handle) {
        EVENTS.remove(event).map(drop)
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        let (event, stream) = (EVENTS.get(event)?, Stream::get(stream)?);
        if !Arc::ptr_eq(&event.context, &stream.context) {
            return Err(Error::InvalidHandle);
        }
        event.record(&stream);
        Ok(())
    }

    fn cuEventQuery(event: Handle) {
        let event = EVENTS.get(event)?;
        query_completion(event.sync_point().as_slice(), &event.context)
    }

    fn cuEventSynchronize(event: Handle) {
        let event = EVENTS.get(event)?;
        if let Some(sync_point) = event.sync_point() {
            sync_point.wait();
        }
        event.context.check()
    }

    fn cuEventElapsedTime | cuEventElapsedTime_v2(milliseconds: OutPointer<f32>, start: Handle, end: Handle) {
        let (start, end) = (get_completion_time(start)?, get_completion_time(end)?);
        let seconds = (end - start).as_secs_f32() - (start - end).as_secs_f32();
        write_output(milliseconds, seconds * 1000.0)
    }
}

fn create_stream(stream: OutPointer<Handle>, flags: u32) -> Result {
    let context = Context::current()?;
    require(stream.is_some() && flags <= STREAM_NON_BLOCKING)?;
    let queue = context.add_queue(flags != STREAM_NON_BLOCKING);
    write_output(stream, STREAMS.insert(Stream { context, queue }))
}

fn query_completion(sync_points: &[SyncPoint], context: &Context) -> Result {
    if sync_points.iter().all(SyncPoint::is_complete) {
        return context.check();
    }
    sync_points.iter().for_each(SyncPoint::demand);
    // The caller is likely to ask again at once, on a core that the simulator needs.
    std::thread::yield_now();
    Err(Error::NotReady)
}

fn get_completion_time(event: Handle) -> Result<Instant> {
    let event = EVENTS.get(event)?;
    let recording = lock(&event.recording).clone().filter(|_| event.is_timed);
    recording
        .ok_or(Error::InvalidHandle)?
        .completed_at
        .get()
        .copied()
        .ok_or(Error::NotReady)
}
