//! The rules of the CUDA driver API. On a GPU these check the tests against NVIDIA's driver.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use cudarc::driver::DriverError;
use cudarc::driver::result::{self, event, stream};
use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{self, CUevent_flags, CUlimit, CUresult, CUstream};
use warpomp_harness::Gpu;

use crate::{Case, Fixture, case};

pub const CASES: &[Case] = &[
    case!(kernels_see_copies_and_variables),
    case!(invalid_handles_and_names_are_rejected),
    case!(malformed_images_are_rejected),
    case!(copies_stay_inside_an_allocation),
    case!(launch_shapes_are_checked),
    case!(registers_limit_the_block),
    case!(large_shared_memory_requires_opt_in),
    case!(kernels_on_different_streams_overlap),
    case!(events_order_streams),
    case!(the_default_stream_waits_for_blocking_streams),
    case!(asynchronous_copies_need_a_wait),
    case!(work_completes_without_a_wait),
    case!(strided_copies_follow_their_descriptor),
    case!(pointer_attributes_give_the_memory_type),
    Case {
        options: &["--device-memory", "67108864"],
        ..case!(device_memory_can_be_limited)
    },
    case!(a_trap_poisons_the_context),
    case!(stack_limit_grows_to_a_known_bound),
    case!(the_stack_limit_can_be_raised),
    case!(the_heap_limit_can_be_raised_before_use),
    case!(the_heap_limit_is_fixed_by_use),
    case!(host_rounding_mode_does_not_affect_kernels),
    Case {
        expected_stdout: "hello from 42\n",
        ..case!(kernels_print)
    },
    Case {
        options: &["--devices", "3"],
        ..case!(devices_have_their_own_memory)
    },
    Case {
        options: &["--sim"],
        expected_diagnostic: Some("stack overflow"),
        ..case!(the_default_stack_overflows)
    },
    Case {
        options: &["--sim"],
        expected_diagnostic: Some("driver.c:6"),
        ..case!(a_host_pointer_faults)
    },
    Case {
        options: &["--sim"],
        expected_diagnostic: Some("use after free"),
        ..case!(freed_memory_faults)
    },
];

const ONE: [u32; 3] = [1, 1, 1];
/// What the kernel `add` adds by itself.
const OFFSET: u32 = 5;

fn to_result_code<T>(result: Result<T, DriverError>) -> CUresult {
    result.map_or_else(|error| error.0, |_| CUDA_SUCCESS)
}

impl Fixture {
    /// Launches one thread of `kernel` on `stream`, without waiting.
    fn launch_one_thread(&self, stream: CUstream, kernel: &str, arguments: &[u64]) -> Result<()> {
        Ok(Gpu::launch(
            self.module.get_kernel(kernel)?,
            ONE,
            ONE,
            0,
            stream,
            arguments,
        )?)
    }

    /// Runs one thread of a kernel that writes a word through its first parameter, and returns that
    /// word.
    fn run_for_result(&self, kernel: &str, argument: u64) -> Result<u32> {
        let word = self.gpu.allocate_zeroed(1)?;
        self.run(kernel, (1, 1), &[word.address(), argument])?;
        Ok(word.read()?[0])
    }

    /// A word of host memory that kernels can access, and its address.
    fn allocate_host_flag(&self) -> Result<(&'static AtomicU32, u64)> {
        // SAFETY: it is never freed, and the host uses it only atomically.
        let flag = unsafe { AtomicU32::from_ptr(result::malloc_host(4, 0)?.cast()) };
        flag.store(0, Ordering::SeqCst);
        Ok((flag, flag.as_ptr() as u64))
    }

    /// NVIDIA's driver loads a kernel on first use, and waits for running ones to do so.
    fn preload(&self, kernels: &[&str]) -> Result<()> {
        kernels
            .iter()
            .try_for_each(|name| self.module.get_kernel(name).map(drop))
    }
}

fn create_non_blocking_stream() -> Result<CUstream> {
    Ok(stream::create(stream::StreamKind::NonBlocking)?)
}

fn kernels_see_copies_and_variables(fixture: &Fixture) -> Result<()> {
    let words = fixture.gpu.upload(&Vec::from_iter(0..300))?;
    fixture.run("add", (3, 100), &[words.address(), 10])?;
    assert_eq!(words.read()?, Vec::from_iter(10 + OFFSET..310 + OFFSET));

    let (mut address, mut bytes) = (0, 0);
    // SAFETY: the variable is one word, as the assertion checks before the copy.
    unsafe {
        sys::cuModuleGetGlobal_v2(
            &mut address,
            &mut bytes,
            fixture.module.0,
            c"offset".as_ptr(),
        )
        .result()?;
        assert_eq!(bytes, 4);
        result::memcpy_htod_sync(address, &[1000_u32])?;
    }
    assert_eq!(fixture.run_for_result("add", 1)?, 1001);
    Ok(())
}

fn invalid_handles_and_names_are_rejected(fixture: &Fixture) -> Result<()> {
    let count = result::device::get_count()?;
    assert_eq!(
        to_result_code(result::device::get(count)),
        CUDA_ERROR_INVALID_DEVICE
    );
    let missing = fixture
        .module
        .get_kernel("missing")
        .expect_err("there is no such kernel");
    assert_eq!(missing.downcast::<DriverError>()?.0, CUDA_ERROR_NOT_FOUND);
    // SAFETY: each call fails, and touches nothing.
    unsafe {
        assert_eq!(sys::cuInit(1), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(sys::cuDeviceGetCount(null_mut()), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(
            to_result_code(result::malloc_sync(0)),
            CUDA_ERROR_INVALID_VALUE
        );
        assert_eq!(
            to_result_code(result::malloc_sync(1 << 50)),
            CUDA_ERROR_OUT_OF_MEMORY
        );
    }
    // SAFETY: as above. A new thread has no context.
    let on_new_thread =
        std::thread::spawn(|| to_result_code(unsafe { result::malloc_sync(4) })).join();
    assert_eq!(on_new_thread.ok(), Some(CUDA_ERROR_INVALID_CONTEXT));
    Ok(())
}

fn malformed_images_are_rejected(fixture: &Fixture) -> Result<()> {
    let header = ".version 7.0\n.target sm_75\n.address_size 64\n";
    let kernel = |body: &str| format!("{header}.visible .entry k() {{ {body} }}");
    assert_eq!(
        to_result_code(fixture.gpu.load(kernel("ret;").as_bytes())),
        CUDA_SUCCESS
    );
    assert_eq!(
        to_result_code(fixture.gpu.load(kernel("frobnicate;").as_bytes())),
        CUDA_ERROR_INVALID_PTX
    );
    assert_eq!(
        to_result_code(fixture.gpu.load(b"\xff\xfe\xfd")),
        CUDA_ERROR_INVALID_IMAGE
    );
    Ok(())
}

fn copies_stay_inside_an_allocation(_: &Fixture) -> Result<()> {
    const BYTES: usize = 4 << 20;
    // SAFETY: the driver checks each range, and the host's side of each copy is a slice.
    unsafe {
        let address = result::malloc_sync(BYTES)?;
        let last = address + BYTES as u64 - 4;
        sys::cuMemsetD16_v2(address, 0x1234, BYTES / 2).result()?;
        let mut word = [0_u32];
        result::memcpy_dtoh_sync(&mut word, last)?;
        assert_eq!(word, [0x1234_1234]);

        assert_eq!(
            to_result_code(result::memcpy_htod_sync(last, &[0_u32; 2])),
            CUDA_ERROR_INVALID_VALUE
        );
        assert_eq!(
            to_result_code(result::memset_d8_sync(last, 0, 5)),
            CUDA_ERROR_INVALID_VALUE
        );
        assert_eq!(
            to_result_code(result::free_sync(last)),
            CUDA_ERROR_INVALID_VALUE
        );
        result::free_sync(address)?;
        assert_eq!(
            to_result_code(result::free_sync(address)),
            CUDA_ERROR_INVALID_VALUE
        );
        assert_eq!(
            to_result_code(result::memcpy_dtoh_sync(&mut word, last)),
            CUDA_ERROR_INVALID_VALUE
        );
    }
    Ok(())
}

fn launch_shapes_are_checked(fixture: &Fixture) -> Result<()> {
    let (kernel, count) = (
        fixture.module.get_kernel("count_threads")?,
        fixture.gpu.allocate_zeroed(1)?,
    );
    let launch = |grid, block| {
        to_result_code(Gpu::launch(
            kernel,
            grid,
            block,
            0,
            null_mut(),
            &[count.address()],
        ))
    };
    for block in [[0, 1, 1], [1025, 1, 1], [1, 1, 65], [64, 17, 1]] {
        assert_eq!(launch(ONE, block), CUDA_ERROR_INVALID_VALUE, "{block:?}");
    }
    for grid in [[1, 0, 1], [1 << 31, 1, 1], [1, 65_536, 1]] {
        assert_eq!(launch(grid, ONE), CUDA_ERROR_INVALID_VALUE, "{grid:?}");
    }
    assert_eq!(launch([2, 3, 5], [4, 4, 64]), CUDA_SUCCESS);
    assert_eq!(count.read()?, [30 * 1024]);
    Ok(())
}

fn registers_limit_the_block(fixture: &Fixture) -> Result<()> {
    use sys::CUfunction_attribute::*;
    let (kernel, words) = (
        fixture.module.get_kernel("many_registers")?,
        fixture.gpu.allocate_zeroed(100)?,
    );
    // SAFETY: the kernel is loaded.
    let attribute = |which| unsafe { result::function::get_function_attribute(kernel, which) };
    let registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)? as u32;
    let limit = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32;
    ensure!(
        registers >= 100 && limit >= 256 && registers * limit <= 65_536,
        "{registers}, {limit}"
    );
    let launch = |x| {
        to_result_code(Gpu::launch(
            kernel,
            ONE,
            [x, 1, 1],
            0,
            null_mut(),
            &[words.address()],
        ))
    };
    assert_eq!(launch(limit + 1), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    assert_eq!(launch(limit), CUDA_SUCCESS);
    Ok(fixture.gpu.context.synchronize()?)
}

fn large_shared_memory_requires_opt_in(fixture: &Fixture) -> Result<()> {
    const COUNT: u32 = 15_000;
    let kernel = fixture.module.get_kernel("reverse_in_dynamic_shared")?;
    let words = fixture.gpu.upload(&Vec::from_iter(0..COUNT))?;
    let arguments = [words.address(), COUNT.into()];
    let launch = || {
        to_result_code(Gpu::launch(
            kernel,
            ONE,
            [128, 1, 1],
            4 * COUNT,
            null_mut(),
            &arguments,
        ))
    };
    let which = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    // SAFETY: the kernel is loaded.
    let allow = |bytes| unsafe { sys::cuFuncSetAttribute(kernel, which, bytes) };

    assert_eq!(launch(), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(allow(1 << 20), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(allow(4 * COUNT as i32), CUDA_SUCCESS);
    assert_eq!(launch(), CUDA_SUCCESS);
    assert_eq!(words.read()?, Vec::from_iter((0..COUNT).rev()));
    Ok(())
}

fn kernels_on_different_streams_overlap(fixture: &Fixture) -> Result<()> {
    fixture.preload(&["wait_for_flag", "set_flag"])?;
    let (flag, done) = (
        fixture.gpu.allocate_zeroed(1)?,
        fixture.gpu.allocate_zeroed(1)?,
    );
    fixture.gpu.context.synchronize()?;
    fixture.launch_one_thread(
        create_non_blocking_stream()?,
        "wait_for_flag",
        &[flag.address(), done.address()],
    )?;
    fixture.launch_one_thread(create_non_blocking_stream()?, "set_flag", &[flag.address()])?;
    fixture.gpu.context.synchronize()?;
    assert_eq!(done.read()?, [1]);
    Ok(())
}

fn events_order_streams(fixture: &Fixture) -> Result<()> {
    fixture.preload(&["wait_for_flag", "add"])?;
    let ((flag, flag_address), word) = (
        fixture.allocate_host_flag()?,
        fixture.gpu.allocate_zeroed(1)?,
    );
    fixture.gpu.context.synchronize()?;
    let (first, second) = (create_non_blocking_stream()?, create_non_blocking_stream()?);
    let new_event = || event::create(CUevent_flags::CU_EVENT_DEFAULT);
    let (before, after) = (new_event()?, new_event()?);
    // SAFETY: the streams and events are live, and a pageable source is read at once.
    unsafe {
        assert_eq!(
            to_result_code(event::elapsed(before, after)),
            CUDA_ERROR_INVALID_HANDLE
        );
        event::record(before, first)?;
        fixture.launch_one_thread(first, "wait_for_flag", &[flag_address, word.address()])?;
        event::record(after, first)?;
        stream::wait_event(
            second,
            after,
            sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
        )?;
        fixture.launch_one_thread(second, "add", &[word.address(), 10])?;

        assert_eq!(sys::cuEventQuery(after), CUDA_ERROR_NOT_READY);
        assert_eq!(sys::cuStreamQuery(second), CUDA_ERROR_NOT_READY);
        assert_eq!(
            to_result_code(event::elapsed(before, after)),
            CUDA_ERROR_NOT_READY
        );
        flag.store(1, Ordering::SeqCst);
        stream::synchronize(second)?;
        assert_eq!(sys::cuEventQuery(after), CUDA_SUCCESS);
        assert!(event::elapsed(before, after)? > 0.0);
    }
    assert_eq!(word.read()?, [1 + 10 + OFFSET]);
    Ok(())
}

fn the_default_stream_waits_for_blocking_streams(fixture: &Fixture) -> Result<()> {
    fixture.preload(&["wait_for_flag", "add"])?;
    let ((flag, flag_address), word) = (
        fixture.allocate_host_flag()?,
        fixture.gpu.allocate_zeroed(1)?,
    );
    let blocking = stream::create(stream::StreamKind::Default)?;
    fixture.launch_one_thread(blocking, "wait_for_flag", &[flag_address, word.address()])?;
    fixture.launch_one_thread(null_mut(), "add", &[word.address(), 10])?;
    // SAFETY: the default stream always exists.
    let state = unsafe { sys::cuStreamQuery(null_mut()) };
    assert_eq!(state, CUDA_ERROR_NOT_READY);
    flag.store(1, Ordering::SeqCst);
    assert_eq!(word.read()?, [1 + 10 + OFFSET]);
    Ok(())
}

/// One attempt may find the copy complete, if this thread is descheduled after the call.
fn asynchronous_copies_need_a_wait(fixture: &Fixture) -> Result<()> {
    let (stream, word) = (create_non_blocking_stream()?, fixture.gpu.upload(&[7])?);
    let (pinned, _) = fixture.allocate_host_flag()?;
    fixture.gpu.context.synchronize()?;
    let mut stale_count = 0;
    for _ in 0..20 {
        pinned.store(0, Ordering::SeqCst);
        // SAFETY: both sides hold a word, and outlive the wait.
        unsafe {
            sys::cuMemcpyDtoHAsync_v2(pinned.as_ptr().cast(), word.address(), 4, stream)
                .result()?;
            stale_count += u32::from(pinned.load(Ordering::SeqCst) == 0);
            stream::synchronize(stream)?;
        }
        assert_eq!(pinned.load(Ordering::SeqCst), 7);
    }
    assert_ne!(stale_count, 0);
    Ok(())
}

fn work_completes_without_a_wait(fixture: &Fixture) -> Result<()> {
    let (flag, flag_address) = fixture.allocate_host_flag()?;
    fixture.launch_one_thread(create_non_blocking_stream()?, "set_flag", &[flag_address])?;
    while flag.load(Ordering::SeqCst) == 0 {
        std::thread::yield_now();
    }
    fixture.gpu.context.synchronize()?;
    assert_eq!(flag.load(Ordering::SeqCst), 1);
    Ok(())
}

fn strided_copies_follow_their_descriptor(fixture: &Fixture) -> Result<()> {
    use sys::CUmemorytype::{CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
    // Three layers of four rows of five words.
    let source = fixture.gpu.upload(&Vec::from_iter(0..60))?;
    let mut actual = [0_u32; 12];
    let valid = sys::CUDA_MEMCPY3D {
        srcXInBytes: 12,
        srcY: 2,
        srcZ: 1,
        srcLOD: 0,
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcHost: null_mut(),
        srcDevice: source.address(),
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 20,
        srcHeight: 4,
        dstXInBytes: 4,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CU_MEMORYTYPE_HOST,
        dstHost: actual.as_mut_ptr().cast(),
        dstDevice: 0,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 12,
        dstHeight: 2,
        WidthInBytes: 8,
        Height: 2,
        Depth: 2,
    };
    // SAFETY: the host's side of every descriptor is within `actual`.
    let copy = |descriptor| unsafe { sys::cuMemcpy3D_v2(&descriptor) };
    for invalid in [
        sys::CUDA_MEMCPY3D {
            srcPitch: 16,
            ..valid
        },
        sys::CUDA_MEMCPY3D {
            srcHeight: 3,
            ..valid
        },
        sys::CUDA_MEMCPY3D {
            srcZ: 1 << 20,
            ..valid
        },
    ] {
        assert_eq!(copy(invalid), CUDA_ERROR_INVALID_VALUE);
    }
    assert_eq!(copy(valid), CUDA_SUCCESS);
    assert_eq!(actual, [0, 33, 34, 0, 38, 39, 0, 53, 54, 0, 58, 59]);
    Ok(())
}

fn pointer_attributes_give_the_memory_type(fixture: &Fixture) -> Result<()> {
    let get_memory_type = |address| {
        let which = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        let mut value = 0_u32;
        // SAFETY: the attribute is one word.
        let code = unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), which, address) };
        code.result().map(|()| value)
    };
    let (words, pageable) = (fixture.gpu.allocate_zeroed(2)?, 0_u32);
    assert_eq!(get_memory_type(fixture.allocate_host_flag()?.1)?, 1);
    assert_eq!(get_memory_type(words.address() + 4)?, 2);
    assert_eq!(
        to_result_code(get_memory_type(&raw const pageable as u64)),
        CUDA_ERROR_INVALID_VALUE
    );
    Ok(())
}

fn device_memory_can_be_limited(_: &Fixture) -> Result<()> {
    const BYTES: usize = 40 << 20;
    assert_eq!(result::mem_get_info()?.1, 64 << 20);
    // SAFETY: the memory is not accessed.
    unsafe {
        let address = result::malloc_sync(BYTES)?;
        assert_eq!(
            to_result_code(result::malloc_sync(BYTES)),
            CUDA_ERROR_OUT_OF_MEMORY
        );
        result::free_sync(address)?;
        assert_eq!(to_result_code(result::malloc_sync(BYTES)), CUDA_SUCCESS);
    }
    Ok(())
}

fn a_trap_poisons_the_context(fixture: &Fixture) -> Result<()> {
    fixture.launch_one_thread(null_mut(), "trap", &[])?;
    let error = to_result_code(result::ctx::synchronize());
    // NVIDIA's driver has given both.
    assert!(
        matches!(
            error,
            CUDA_ERROR_LAUNCH_FAILED | CUDA_ERROR_ILLEGAL_INSTRUCTION
        ),
        "{error:?}"
    );
    // SAFETY: the call fails.
    assert_eq!(to_result_code(unsafe { result::malloc_sync(4) }), error);
    Ok(())
}

fn stack_limit_grows_to_a_known_bound(fixture: &Fixture) -> Result<()> {
    let limit = || result::ctx::get_limit(CUlimit::CU_LIMIT_STACK_SIZE);
    assert_eq!(limit()?, 1024);
    assert_eq!(fixture.run_for_result("large_frame", 0)?, 7);
    assert!(limit()? >= 8192);
    Ok(())
}

fn the_default_stack_overflows(fixture: &Fixture) -> Result<()> {
    assert_eq!(fixture.run_for_result("recurse", 2)?, 3);
    fixture.run_for_result("recurse", 4).map(drop)
}

fn the_stack_limit_can_be_raised(fixture: &Fixture) -> Result<()> {
    let set = |bytes| to_result_code(result::ctx::set_limit(CUlimit::CU_LIMIT_STACK_SIZE, bytes));
    assert_eq!(set(1 << 20), CUDA_ERROR_INVALID_VALUE);
    assert_eq!(set(16 << 10), CUDA_SUCCESS);
    assert_eq!(fixture.run_for_result("recurse", 40)?, 820);
    Ok(())
}

fn set_heap_limit(bytes: usize) -> CUresult {
    to_result_code(result::ctx::set_limit(
        CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
        bytes,
    ))
}

fn the_heap_limit_can_be_raised_before_use(fixture: &Fixture) -> Result<()> {
    assert_eq!(set_heap_limit(64 << 20), CUDA_SUCCESS);
    assert_eq!(fixture.run_for_result("try_malloc", 16 << 20)?, 1);
    Ok(())
}

fn the_heap_limit_is_fixed_by_use(fixture: &Fixture) -> Result<()> {
    assert_eq!(
        result::ctx::get_limit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE)?,
        8 << 20
    );
    assert_eq!(fixture.run_for_result("try_malloc", 1 << 20)?, 1);
    assert_eq!(fixture.run_for_result("try_malloc", 16 << 20)?, 0);
    assert_eq!(set_heap_limit(64 << 20), CUDA_ERROR_INVALID_VALUE);
    Ok(())
}

fn host_rounding_mode_does_not_affect_kernels(fixture: &Fixture) -> Result<()> {
    unsafe extern "C" {
        fn fesetround(mode: i32) -> i32;
    }
    const TOWARD_ZERO: i32 = if cfg!(target_arch = "x86_64") {
        0xc00
    } else {
        0xc0_0000
    };
    const THIRD_TO_NEAREST: u32 = 0x3eaa_aaab;
    // SAFETY: this thread does no floating-point arithmetic from here on.
    assert_eq!(unsafe { fesetround(TOWARD_ZERO) }, 0);
    assert_eq!(fixture.run_for_result("divide", 3)?, THIRD_TO_NEAREST);
    Ok(())
}

fn kernels_print(fixture: &Fixture) -> Result<()> {
    fixture.run("print_number", (1, 1), &[42])
}

fn devices_have_their_own_memory(fixture: &Fixture) -> Result<()> {
    assert_eq!(result::device::get_count()?, 3);
    let source = fixture.gpu.upload(&[7])?;
    // No stream of the other device waits for this one's upload.
    fixture.gpu.context.synchronize()?;
    let other = Gpu::open(2)?;
    let destination = other.allocate_zeroed(1)?;
    // SAFETY: both buffers hold a word.
    unsafe { result::memcpy_dtod_sync(destination.address(), source.address(), 4) }?;
    other.run(
        &other.load(&fixture.image)?,
        "add",
        (1, 1),
        &[destination.address(), 1],
    )?;
    assert_eq!(
        (source.read()?, destination.read()?),
        (vec![7], vec![8 + OFFSET])
    );
    Ok(())
}

fn a_host_pointer_faults(fixture: &Fixture) -> Result<()> {
    let mut word = 0_u32;
    fixture.run("add", (1, 1), &[&raw mut word as u64, 1])
}

fn freed_memory_faults(fixture: &Fixture) -> Result<()> {
    let address = fixture.gpu.allocate_zeroed(1)?.address();
    fixture.run("add", (1, 1), &[address, 1])
}
