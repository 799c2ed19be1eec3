//! Selecting, configuring and synchronizing a device.

use super::context::{get_current_device, get_gpu, initialize_driver, retain_primary_context};
use crate::api::devices::{DRIVER_VERSION, get_attribute};
use crate::api::{OutPointer, write_optional_output, write_output};
use crate::context::CURRENT;
use crate::driver::Driver;
use crate::handles::lock;

runtime_exports! {
    fn cudaDriverGetVersion | cudaRuntimeGetVersion(version: OutPointer<i32>) {
        Ok(write_output(version, DRIVER_VERSION)?)
    }

    fn cudaGetDeviceCount(count: OutPointer<i32>) {
        let initialized = initialize_driver();
        write_output(count, Driver::get()?.gpus.len() as i32)?;
        initialized
    }

    fn cudaGetDevice(device: OutPointer<i32>) {
        initialize_driver()?;
        Ok(write_output(device, get_current_device())?)
    }

    fn cudaSetDevice(device: i32) {
        CURRENT.set(retain_primary_context(device)?);
        Ok(())
    }

    fn cudaInitDevice(device: i32) {
        retain_primary_context(device).map(drop)
    }

    fn cudaSetDeviceFlags(flags: u32) {
        driver!(contexts::cuDevicePrimaryCtxSetFlags_v2(get_current_device(), flags))
    }

    fn cudaGetDeviceFlags(flags: OutPointer<u32>) {
        Ok(write_output(flags, lock(&get_gpu(get_current_device())?.primary).flags)?)
    }

    fn cudaDeviceGetAttribute(value: OutPointer<u32>, which: u32, device: i32) {
        Ok(write_output(value, get_attribute(get_gpu(device)?, which)?)?)
    }

    fn cudaDeviceSynchronize | cudaThreadSynchronize() {
        driver!(contexts::cuCtxSynchronize())
    }

    fn cudaDeviceReset | cudaThreadExit() {
        driver!(contexts::cuDevicePrimaryCtxReset_v2(get_current_device()))
    }

    fn cudaDeviceGetLimit(value: OutPointer<usize>, which: u32) {
        driver!(contexts::cuCtxGetLimit(value, which))
    }

    fn cudaDeviceSetLimit(which: u32, value: usize) {
        driver!(contexts::cuCtxSetLimit(which, value))
    }

    fn cudaDeviceCanAccessPeer(can_access: OutPointer<i32>, device: i32, peer: i32) {
        driver!(devices::cuDeviceCanAccessPeer(can_access, device, peer))
    }

    fn cudaDeviceEnablePeerAccess(peer: i32, flags: u32) {
        let peer = retain_primary_context(peer)?;
        driver!(contexts::cuCtxEnablePeerAccess(peer, flags))
    }

    fn cudaDeviceGetStreamPriorityRange(least: OutPointer<i32>, greatest: OutPointer<i32>) {
        // The documented answer of a device without priorities.
        write_optional_output(least, 0);
        write_optional_output(greatest, 0);
        Ok(())
    }

    // Hints about caches, page migration and profilers, none of which the simulator has.
    fn cudaDeviceSetCacheConfig | cudaDeviceSetSharedMemConfig | cudaFuncSetCacheConfig
        | cudaFuncSetSharedMemConfig | cudaMemAdvise | cudaMemAdvise_v2 | cudaMemPrefetchAsync
        | cudaMemPrefetchAsync_ptsz | cudaMemPrefetchAsync_v2 | cudaMemPrefetchAsync_v2_ptsz
        | cudaStreamAttachMemAsync | cudaStreamAttachMemAsync_ptsz | cudaProfilerStart
        | cudaProfilerStop() {
        initialize_driver()
    }
}
