//! Device memory from both sides.

use crate::harness::{
    TestKernel, assert_results, build_module, create_device, load_kernel, read_words,
};
use warpomp_sim::{Device, DiagnosticKind, Launch, MemoryError, MemoryRange};

#[test]
fn allocations_keep_their_contents_and_their_bounds() {
    let (device, mut random) = (create_device(), fastrand::Rng::with_seed(3));
    let mut live: Vec<(u64, Vec<u8>)> = Vec::new();
    for _ in 0..2000 {
        if random.bool() || live.is_empty() {
            let bytes = 1 + random.usize(..1 << random.clone().u32(..21));
            let (address, data) = (
                device.alloc(bytes as u64).unwrap(),
                vec![random.u8(..); bytes],
            );
            assert_eq!(address % 256, 0);
            device.write(address, &data).unwrap();
            live.push((address, data));
            continue;
        }
        let (address, data) = live.swap_remove(random.usize(..live.len()));
        let (bytes, mut back) = (data.len() as u64, vec![0; data.len()]);
        device.read(address, &mut back).unwrap();
        assert!(back == data);
        assert_eq!(
            device.find_allocation(address + bytes - 1),
            Some(MemoryRange { address, bytes })
        );
        assert_eq!(
            device.read(address + 1, &mut back),
            Err(MemoryError::InvalidAddress)
        );
        device.free(address).unwrap();
        assert_eq!(
            (device.read(address, &mut back), device.free(address)),
            (Err(MemoryError::Freed), Err(MemoryError::Freed))
        );
    }
    assert_eq!(
        device.allocated_bytes(),
        live.iter().map(|(_, data)| data.len() as u64).sum::<u64>()
    );
    assert_eq!(device.alloc(1 << 30), Err(MemoryError::OutOfMemory));
}

#[test]
fn addresses_are_reused_after_quarantine() {
    let device = create_device();
    let highest = (0..200_000)
        .map(|_| {
            device
                .alloc(8)
                .and_then(|address| device.free(address).map(|()| address))
                .unwrap()
        })
        .max();
    assert!(device.alloc(8).unwrap() < highest.unwrap());
}

#[test]
fn kernel_accesses_only_live_memory_of_its_own_device() {
    let (device, other) = (create_device(), Device::new(1, 1 << 20));
    let kernel = load_kernel(&device, &build_module("", "st.u32 [%out], 7;")).unwrap();
    let run = |address: u64| {
        device
            .launch(&kernel, Launch::new(1, 1, &address.to_le_bytes()))
            .map(drop)
            .map_err(|diagnostic| diagnostic.kind)
    };
    let (own, mut on_host) = (device.alloc(4).unwrap(), 0u32);
    assert_eq!((run(own), read_words(&device, own, 1)[0]), (Ok(()), 7));
    assert_eq!(
        run(other.alloc(4).unwrap()),
        Err(DiagnosticKind::OutOfBounds)
    );
    device.free(own).unwrap();
    assert_eq!(run(own), Err(DiagnosticKind::UseAfterFree));

    let pointer = &raw mut on_host;
    // SAFETY: it is unmapped below, while it still lives.
    unsafe { device.map_host(pointer.cast(), 4) }.unwrap();
    assert_eq!(run(pointer as u64), Ok(()));
    device.unmap_host(pointer as u64).unwrap();
    assert_eq!(
        (run(pointer as u64), on_host),
        (Err(DiagnosticKind::OutOfBounds), 7)
    );
}

#[test]
fn shared_memory_is_poisoned_in_every_block() {
    let result = TestKernel::new(
        2,
        1,
        ".shared .u32 word;",
        "ld.shared.u32 %r1, [word]; st.u32 [%element], %r1; st.shared.u32 [word], 0;",
    )
    .run();
    assert!(result.words[0] != 0 && result.words[1] != 0);
}

#[test]
fn one_generic_access_can_span_spaces() {
    let body = ".local .align 16 .b8 own[16]; cvta.local.u64 %d1, own; cvta.shared.u64 %d2, common;
        setp.eq.u32 %p0, %t, 1; selp.u64 %d1, %d2, %d1, %p0; add.u64 %d3, %out, 64; selp.u64 %d1, %d3, %d1, %first;
        st.v4.u32 [%d1], {1, 2, 3, %t}; ld.v2.u64 {%d4, %d5}, [%d1]; mov.b64 {%r1, %r2}, %d5; add.u32 %r1, %r1, %r2;
        isspacep.shared %p0, %d1; @%p0 add.u32 %r1, %r1, 100; isspacep.local %p0, %d1; @%p0 add.u32 %r1, %r1, 200;
        st.u32 [%element], %r1;";
    TestKernel::new(1, 6, ".shared .align 16 .b8 common[16];", body)
        .assert_output([3, 104, 205, 206, 207, 208]);
}

#[test]
fn atomic_operations() {
    let on = |bits: u32, operation: &str| {
        format!("st.b{bits} [%d0], a{bits}; atom.{operation}; ld.b{bits} d{bits}, [%d0]")
    };
    assert_results(
        &on(32, "inc.u32 %r1, [%d0], b32"),
        &[&[4, 5, 5], &[5, 5, 0], &[9, 5, 0]],
    );
    assert_results(
        &on(32, "dec.u32 %r1, [%d0], b32"),
        &[&[4, 5, 3], &[0, 5, 5], &[9, 5, 5]],
    );
    assert_results(
        &on(32, "min.s32 %r1, [%d0], b32"),
        &[&[1, 0xffff_ffff, 0xffff_ffff]],
    );
    assert_results(
        &on(64, "max.u64 %d1, [%d0], b64"),
        &[&[1, 1 << 63, 1 << 63]],
    );
    assert_results(
        &on(32, "acquire.sys.cas.b32 %r1, [%d0], b32, c32"),
        &[&[0x8000_0000, 0x8000_0000, 3, 3], &[1, 2, 3, 1]],
    );
    assert_results(
        &on(16, "cas.b16 %h1, [%d0], b16, c16"),
        &[&[0x8000, 0x8000, 3, 3]],
    );
    assert_results(&on(32, "global.add.f32 %r1, [%d0], b32"), &[&[1, 1, 0]]);
    assert_results(&on(64, "add.f64 %d1, [%d0], b64"), &[&[1, 1, 2]]);
    assert_results(
        &on(32, "add.noftz.f16x2 %r1, [%d0], b32"),
        &[&[0x3c00_0001, 0x3c00_0001, 0x4000_0002]],
    );
    assert_results(
        &on(64, "global.add.v2.f32 {%r1, %r2}, [%d0], {b32, c32}"),
        &[&[0x3f80_0000, 0x3f80_0000, 0x4040_0000, 0x4040_0000_4000_0000]],
    );
    let wide = ".reg .b128 old, expected, new; mov.b128 expected, {a64, c64}; mov.b128 new, {7, 9};
        atom.cas.b128 old, [%d0], expected, new; mov.b128 {%d1, %d2}, old; ld.u64 %d3, [%d0+8]; add.u64 d64, %d2, %d3";
    assert_results(wide, &[&[1, 2, 2, 11], &[1, 2, 3, 4]]);
}
