//! Streams, events and host callbacks. Their handles and flags are the driver's.

use crate::api::OutPointer;
use crate::handles::Handle;

runtime_exports! {
    fn cudaStreamCreate(stream: OutPointer<Handle>) {
        driver!(streams::cuStreamCreate(stream, 0))
    }

    // All streams have one priority.
    fn cudaStreamCreateWithFlags | cudaStreamCreateWithPriority(stream: OutPointer<Handle>, flags: u32) {
        driver!(streams::cuStreamCreate(stream, flags))
    }

    fn cudaStreamDestroy(stream: Handle) {
        driver!(streams::cuStreamDestroy_v2(stream))
    }

    fn cudaStreamSynchronize | cudaStreamSynchronize_ptsz(stream: Handle) {
        driver!(streams::cuStreamSynchronize(stream))
    }

    fn cudaStreamQuery | cudaStreamQuery_ptsz(stream: Handle) {
        driver!(streams::cuStreamQuery(stream))
    }

    fn cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz(stream: Handle, status: OutPointer<u32>) {
        driver!(streams::cuStreamIsCapturing(stream, status))
    }

    fn cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz(stream: Handle, event: Handle, flags: u32) {
        driver!(streams::cuStreamWaitEvent(stream, event, flags))
    }

    fn cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz(stream: Handle, function: Option<unsafe extern "C" fn(usize)>, data: usize) {
        driver!(streams::cuLaunchHostFunc(stream, function, data))
    }

    fn cudaStreamAddCallback | cudaStreamAddCallback_ptsz(
        stream: Handle, callback: Option<unsafe extern "C" fn(Handle, u32, usize)>, data: usize, flags: u32
    ) {
        driver!(streams::cuStreamAddCallback(stream, callback, data, flags))
    }

    fn cudaEventCreate(event: OutPointer<Handle>) {
        driver!(streams::cuEventCreate(event, 0))
    }

    fn cudaEventCreateWithFlags(event: OutPointer<Handle>, flags: u32) {
        driver!(streams::cuEventCreate(event, flags))
    }

    fn cudaEventDestroy(event: Handle) {
        driver!(streams::cuEventDestroy_v2(event))
    }

    // The flags matter only while a graph is captured.
    fn cudaEventRecord | cudaEventRecord_ptsz | cudaEventRecordWithFlags | cudaEventRecordWithFlags_ptsz(
        event: Handle, stream: Handle
    ) {
        driver!(streams::cuEventRecord(event, stream))
    }

    fn cudaEventQuery(event: Handle) {
        driver!(streams::cuEventQuery(event))
    }

    fn cudaEventSynchronize(event: Handle) {
        driver!(streams::cuEventSynchronize(event))
    }

    fn cudaEventElapsedTime | cudaEventElapsedTime_v2(milliseconds: OutPointer<f32>, start: Handle, end: Handle) {
        driver!(streams::cuEventElapsedTime_v2(milliseconds, start, end))
    }
}
