//! Convergence, forward progress, seeds, residency and counters.

use crate::harness::{
    BUILTIN_DECLARATIONS, TestKernel, build_module, create_device, load_kernel, read_words,
};
use std::collections::HashSet;
use warpomp_sim::{Class, Launch, Observer, Progress, Step};

/// Checks that all lanes run together again after `code`.
#[track_caller]
fn assert_reconverges(declarations: &str, code: &str) {
    let body = format!(
        "and.b32 %r1, %t, 3; setp.eq.u32 %p0, %r1, 0; {}",
        code.replace("JOIN", "activemask.b32 %r9; red.min.u32 [%element], %r9;")
    );
    let result = TestKernel::new(
        1,
        32,
        declarations,
        &format!("st.u32 [%element], -1; {body}"),
    )
    .run();
    assert_eq!(result.words[..32], [u32::MAX; 32], "{code}");
}

#[test]
fn lanes_reconverge_for_any_block_layout() {
    assert_reconverges(
        "",
        "@%p0 bra cold; back: JOIN ret; cold: add.u32 %r1, %r1, 1; bra back;",
    );
    assert_reconverges(
        "",
        "bra test; done: JOIN ret; body: sub.u32 %r1, %r1, 1; test: setp.eq.u32 %p0, %r1, 0; @%p0 bra done; bra body;",
    );
    assert_reconverges(
        "",
        "mov.u32 %r2, 0; top: JOIN add.u32 %r2, %r2, 1; setp.eq.u32 %p1, %r2, 5; @%p1 ret; @%p0 bra top; add.u32 %r3, %r3, 1; bra top;",
    );
    assert_reconverges("", "mov.u32 %r2, 0; outer: JOIN mov.u32 %r3, %r1; add.u32 %r2, %r2, 1; setp.eq.u32 %p1, %r2, 5; @%p1 ret;
        inner: setp.eq.u32 %p0, %r3, 0; @%p0 bra outer; sub.u32 %r3, %r3, 1; bra inner;");
    assert_reconverges(
        ".func f(.reg .b32 n) { .reg .pred p; setp.eq.u32 p, n, 0; @p ret; sub.u32 n, n, 1; call f, (n); }",
        "@!%p0 call f, (%r1); JOIN",
    );
    assert_reconverges(
        "",
        "mul.lo.u32 %r1, %r1, 20000; long: sub.u32 %r1, %r1, 1; setp.gt.s32 %p0, %r1, 0; @%p0 bra long; JOIN",
    );
}

#[test]
fn a_loop_with_two_entries_runs() {
    let body = "mov.u32 %r1, 0; @%first bra b; a: add.u32 %r1, %r1, 1; b: add.u32 %r1, %r1, 10; setp.lt.u32 %p0, %r1, 30; @%p0 bra a; st.u32 [%element], %r1;";
    TestKernel::new(1, 2, "", body).assert_output([32, 33]);
}

#[test]
fn a_lane_can_wait_for_a_later_lane_of_its_warp() {
    let body = "xor.b32 %r2, %t, 31; mov.u32 %r3, 0; wait: PLACEHOLDER setp.ne.u32 %p0, %r1, %r2; @%p0 bra wait; red.add.u32 [%out], 1;";
    let kernel = TestKernel::new(
        1,
        32,
        ".func (.reg .b32 v) get(.reg .b64 p) { ld.acquire.cta.u32 v, [p]; }",
        body,
    );
    kernel
        .substitute("ld.volatile.u32 %r1, [%out];")
        .assert_output([32]);
    kernel
        .substitute("call (%r1), get, (%out); add.u32 %r3, %r3, 1; nanosleep.u32 %r3;")
        .assert_output([32]);
    kernel
        .substitute("atom.add.u32 %r1, [%out], 0; red.add.u32 [%out+4], 1;")
        .assert_output([32]);
    kernel.substitute("ld.volatile.u32 %r1, [%out]; add.u32 %r3, %r3, 1; setp.eq.u32 %p0, %r3, 1000000; @%p0 trap;").assert_output([32]);
    // This one is a race, but hardware terminates.
    assert_eq!(kernel.substitute("ld.u32 %r1, [%out];").run().words[0], 32);
}

#[test]
fn a_block_can_wait_for_a_later_one() {
    let body = "xor.b32 %r2, %b, 15; wait: PLACEHOLDER ld.acquire.gpu.u32 %r1, [%out]; setp.lt.u32 %p0, %r1, %r2; @%p0 bra wait; bar.sync 0; @%first red.release.gpu.add.u32 [%out], 1;";
    TestKernel::new(16, 64, "", body)
        .substitute("")
        .assert_output([16]);
    assert_eq!(
        TestKernel::new(16, 1, "", body)
            .substitute("red.add.u32 [%out+4], 1;")
            .run()
            .words[0],
        16
    );
}

#[test]
fn long_read_only_loop_is_not_a_livelock() {
    let body = "mov.u32 %r2, 0; again: ld.volatile.u32 %r1, [%out+4]; add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 6000000; @%p0 bra again; st.u32 [%out], %r2;";
    assert_eq!(TestKernel::new(1, 1, "", body).run().words[0], 6_000_000);
}

#[test]
fn globaltimer_advances_while_polled() {
    let body = "mov.u64 %d1, %globaltimer; again: mov.u64 %d2, %globaltimer; sub.u64 %d2, %d2, %d1; setp.lt.u64 %p0, %d2, 10000000; @%p0 bra again; st.u32 [%out], 1;";
    TestKernel::new(1, 1, "", body).assert_output([1]);
}

/// Each thread records its position in the order in which threads reach one of two atomics.
const ORDER: &str = "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra even;
    atom.add.u32 %r1, [%out+4000], 1; bra done; even: atom.add.u32 %r1, [%out+4000], 1; done: st.u32 [%element], %r1;";

#[test]
fn a_seed_replays_exactly_and_seeds_vary_blocks_warps_and_lanes() {
    let kernel = TestKernel::new(4, 64, "", ORDER);
    let runs: Vec<_> = (0..40)
        .map(|seed| kernel.with_seed(seed).run().words)
        .collect();
    assert_eq!(kernel.with_seed(7).run().words, runs[7]);
    for (one, other) in [(0, 64), (0, 32), (0, 1)] {
        let outcomes: HashSet<_> = runs.iter().map(|words| words[one] < words[other]).collect();
        assert_eq!(
            outcomes.len(),
            2,
            "threads {one} and {other} always come in one order"
        );
    }
}

#[test]
fn no_more_blocks_are_resident_than_allowed() {
    let body = "atom.add.u32 %r1, [%out+4], 1; add.u32 %r1, %r1, 1; red.max.u32 [%out], %r1;
        mov.u32 %r2, 0; work: add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 3000; @%p0 bra work; red.add.u32 [%out+4], -1;";
    let kernel = TestKernel {
        resident_blocks: 2,
        ..TestKernel::new(50, 1, "", body)
    };
    assert_eq!(kernel.with_seed(1).run().words[0], 2);
    assert!(kernel.run().words[0] <= 2);
}

#[test]
fn workers_share_the_grid_and_lose_no_update() {
    let body = "red.add.u32 [%out], 1; red.add.f32 [%out+4], 1.0; bar.sync 0;";
    let result = TestKernel::new(5000, 40, "", body).run();
    assert_eq!(result.words[..2], [200_000, 200_000f32.to_bits()]);
    let counters = result.counters;
    // The harness adds seven instructions to these three.
    assert_eq!(
        (counters.warp_instructions, counters.lane_instructions),
        (10 * 10_000, 10 * 200_000)
    );
    assert_eq!(
        (counters.barriers, counters.global_atomics),
        (5000, 400_000)
    );
}

#[test]
fn launches_overlap_and_the_host_can_release_one() {
    let device = create_device();
    let body = "st.volatile.u32 [%out+4], 1; wait: ld.volatile.u32 %r1, [%out]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait;";
    let waiter = load_kernel(&device, &build_module("", body)).unwrap();
    let releaser = load_kernel(&device, &build_module("", "st.volatile.u32 [%out], 1;")).unwrap();
    let flags = device.alloc(8).unwrap();
    let params = flags.to_le_bytes();
    for by_host in [false, true] {
        device.write(flags, &[0; 8]).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| device.launch(&waiter, Launch::new(1, 1, &params)).unwrap());
            while read_words(&device, flags, 2)[1] == 0 {
                std::thread::yield_now();
            }
            if by_host {
                device.write(flags, &[1]).unwrap()
            } else {
                _ = device
                    .launch(&releaser, Launch::new(1, 1, &params))
                    .unwrap()
            }
        });
    }
}

#[test]
fn heap_call_yields_to_other_warps() {
    let body = "@%first call (%d1), malloc, (4); @%first st.volatile.u64 [%out+512], %d1; ld.volatile.u32 %r1, [%out+512]; st.u32 [%element], %r1;
        bar.sync 0; ld.u64 %d1, [%out+512]; ld.u32 %r1, [%d1]; @%first call free, (%d1);";
    let words = TestKernel::new(1, 64, BUILTIN_DECLARATIONS, body)
        .run()
        .words;
    assert!(words[0] != 0 && words[32] == 0);
}

#[test]
fn a_long_launch_reports_progress() {
    let device = create_device();
    let body = "mov.u32 %r2, 0; wait: add.u32 %r2, %r2, 1; st.u32 [%out+4], %r2; ld.volatile.u32 %r1, [%out]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait;";
    let (kernel, flag) = (
        load_kernel(&device, &build_module("", body)).unwrap(),
        device.alloc(8).unwrap(),
    );
    device.write(flag, &[0; 8]).unwrap();
    // The kernel runs until the first report.
    let release = |progress: Progress| {
        assert_eq!((progress.blocks_done, progress.blocks), (0, 1));
        device.write(flag, &[1]).unwrap();
    };
    device
        .launch(
            &kernel,
            Launch {
                progress: Some(&release),
                ..Launch::new(1, 1, &flag.to_le_bytes())
            },
        )
        .unwrap();
}

#[test]
fn each_launch_has_its_own_number() {
    let device = create_device();
    let body = "mov.u32 %r1, %gridid; mov.u64 %d1, %gridid; mad.lo.u64 %d1, %d1, 4, %out; red.add.u32 [%d1], %r1;";
    let kernel = load_kernel(&device, &build_module("", body)).unwrap();
    let out = device.alloc(16).unwrap();
    device.fill(out, &[0; 4], 4).unwrap();
    for _ in 0..3 {
        let params = out.to_le_bytes();
        device.launch(&kernel, Launch::new(2, 5, &params)).unwrap();
    }
    assert_eq!(read_words(&device, out, 4), [0, 10, 20, 30]);
}

#[test]
fn three_dimensional_launch() {
    let device = create_device();
    let index = |of: &str, size: &str| {
        format!(
            "mad.lo.u32 %r1, %r1, {size}.z, {of}.z; mad.lo.u32 %r1, %r1, {size}.y, {of}.y; mad.lo.u32 %r1, %r1, {size}.x, {of}.x;"
        )
    };
    let body = format!(
        "mov.u32 %r1, 0; {} {} mad.wide.u32 %d1, %r1, 4, %out; mad.lo.u32 %r2, %warpid, 32, %laneid; st.u32 [%d1], %r2;",
        index("%ctaid", "%nctaid"),
        index("%tid", "%ntid")
    );
    let (kernel, out) = (
        load_kernel(&device, &build_module("", &body)).unwrap(),
        device.alloc(24 * 105 * 4).unwrap(),
    );
    device
        .launch(
            &kernel,
            Launch {
                grid: [2, 3, 4],
                block: [3, 5, 7],
                ..Launch::new(1, 1, &out.to_le_bytes())
            },
        )
        .unwrap();
    assert!(
        read_words(&device, out, 24 * 105)
            .into_iter()
            .eq((0..105).cycle().take(24 * 105))
    );
}

#[test]
fn an_observer_can_follow_a_value_from_load_to_store() {
    #[derive(Default)]
    struct TaintObserver {
        loaded: HashSet<u32>,
        stored: Vec<(u32, u64)>,
    }
    impl Observer for TaintObserver {
        fn on_step(&mut self, step: &Step<'_>) {
            let depends = step.class == Class::Load
                || step
                    .reads
                    .iter()
                    .any(|register| self.loaded.contains(register));
            self.loaded
                .retain(|register| !step.writes.contains(register));
            self.loaded.extend(step.writes.iter().filter(|_| depends));
            self.stored.extend(
                step.access
                    .filter(|_| depends && step.class == Class::Store)
                    .map(|access| (access.global, access.addresses[1])),
            );
        }
    }
    let device = create_device();
    let body = "ld.u32 %r1, [%element]; call (%r2), same, (%r1); st.u32 [%element], 0; @!%first st.u32 [%element], %r2;";
    let kernel = load_kernel(
        &device,
        &build_module(
            ".func (.reg .b32 y) same(.reg .b32 x) { mov.u32 y, x; }",
            body,
        ),
    )
    .unwrap();
    let (out, mut observer) = (device.alloc(16).unwrap(), TaintObserver::default());
    device
        .launch(
            &kernel,
            Launch {
                observer: Some(&mut observer),
                ..Launch::new(1, 4, &out.to_le_bytes())
            },
        )
        .unwrap();
    assert_eq!(observer.stored, [(0b1110, out + 4)]);
}
