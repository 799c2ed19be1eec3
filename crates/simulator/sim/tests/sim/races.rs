//! The diagnostics of `check`. Each has a buggy program and a fixed variant.

use crate::harness::{BUILTIN_DECLARATIONS, TestKernel};
use warpomp_sim::DiagnosticKind::{DataRace, UndefinedValue};

/// Asserts that `buggy` races under each seed, and that `fixed` does not.
#[track_caller]
fn assert_race(kernel: &TestKernel, buggy: &str, fixed: &str) {
    kernel
        .with_check()
        .assert_fails_then_passes(DataRace, buggy, fixed);
    (0..4).for_each(|seed| {
        drop(
            kernel
                .substitute(buggy)
                .with_check()
                .with_seed(seed)
                .assert_diagnostic(DataRace),
        )
    });
}

#[test]
fn a_race_names_both_accesses() {
    let kernel = TestKernel::new(
        1,
        64,
        ".shared .u32 word;",
        "@%first st.shared.u32 [word], 1;\nPLACEHOLDER\nld.shared.u32 %r1, [word];",
    );
    assert_race(&kernel, "", "bar.sync 0;");
    let diagnostic = kernel
        .substitute("")
        .with_check()
        .assert_diagnostic(DataRace);
    let thread_sets: Vec<_> = diagnostic
        .thread_sets
        .iter()
        .map(|thread_set| (thread_set.threads[0], thread_set.stack[0].line))
        .collect();
    assert_eq!(
        thread_sets,
        [
            (31, kernel.find_line("ld.shared")),
            (0, kernel.find_line("st.shared"))
        ]
    );
    assert!(
        diagnostic.message.contains("shared variable word"),
        "{diagnostic}"
    );
}

#[test]
fn each_barrier_orders_only_its_participants() {
    let read_then_write =
        "ld.u32 %r1, [%out]; PLACEHOLDER setp.eq.u32 %p0, %r0, 0; @%p0 st.u32 [%out], 1;";
    assert_race(
        &TestKernel::new(1, 32, "", read_then_write),
        "shfl.sync.idx.b32 %r1, %r1, 0, 31, -1;",
        "bar.warp.sync -1;",
    );
    assert_race(
        &TestKernel::new(1, 64, "", read_then_write),
        "bar.warp.sync -1;",
        "bar.sync 0;",
    );
    assert_race(
        &TestKernel::new(1, 96, "", read_then_write),
        "setp.lt.u32 %p0, %t, 64; @%p0 bar.sync 1, 64;",
        "bar.sync 1, 96;",
    );
    assert_race(
        &TestKernel::new(2, 64, "", read_then_write),
        "bar.sync 0;",
        "ret;",
    );
}

#[test]
fn lanes_race_within_one_instruction_even_with_equal_values() {
    assert_race(
        &TestKernel::new(1, 2, "", "st.PLACEHOLDER [%out], 1;"),
        "u32",
        "relaxed.cta.u32",
    );
}

#[test]
fn neighbouring_bytes_do_not_race() {
    assert_race(
        &TestKernel::new(
            1,
            8,
            "",
            "cvt.u64.u32 %d1, %t; add.u64 %d1, %d1, %out; st.u8 [%d1], 1; @%first ld.PLACEHOLDER %r1, [%out];",
        ),
        "u16",
        "u8",
    );
}

#[test]
fn atomics_need_a_scope_that_holds_both_threads() {
    assert_race(
        &TestKernel::new(2, 32, "", "atom.PLACEHOLDER.add.u32 %r1, [%out], 1;"),
        "cta",
        "gpu",
    );
    assert_race(
        &TestKernel::new(
            1,
            64,
            "",
            "atom.add.u32 %r1, [%out], 1; ld.PLACEHOLDER %r1, [%out];",
        ),
        "u32",
        "volatile.u32",
    );
}

/// Block 0 writes a value and raises a flag; block 1 waits for the flag and reads the value.
fn build_message_passing_kernel(raise: &str, poll: &str, after: &str) -> TestKernel {
    let body = format!(
        "setp.eq.u32 %p0, %b, 0; @%p0 bra send;
        wait: {poll} %r1, [%out+4]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait; {after} ld.u32 %r1, [%out]; ret;
        send: st.u32 [%out], 7; {raise} [%out+4], 1;"
    );
    TestKernel::new(2, 1, "", &body)
}

#[test]
fn a_message_needs_release_and_acquire_at_device_scope() {
    assert_race(
        &build_message_passing_kernel("st.PLACEHOLDER.u32", "ld.acquire.gpu.u32", ""),
        "relaxed.gpu",
        "release.gpu",
    );
    assert_race(
        &build_message_passing_kernel("st.release.gpu.u32", "ld.PLACEHOLDER.u32", ""),
        "relaxed.gpu",
        "acquire.sys",
    );
    assert_race(
        &build_message_passing_kernel(
            "PLACEHOLDER st.volatile.u32",
            "ld.volatile.u32",
            "membar.gl;",
        ),
        "membar.cta;",
        "membar.gl;",
    );
    assert_race(
        &build_message_passing_kernel(
            "fence.release.gpu; red.add.u32",
            "ld.relaxed.gpu.u32",
            "PLACEHOLDER",
        ),
        "fence.acq_rel.cta;",
        "fence.acquire.gpu;",
    );
    assert_race(
        &build_message_passing_kernel(
            "fence.sc.gpu; PLACEHOLDER st.volatile.u32",
            "ld.acquire.gpu.u32",
            "",
        ),
        "st.u32 [%out], 8;",
        "",
    );
}

#[test]
fn a_plain_store_ends_a_release_sequence_and_an_update_does_not() {
    let body = "setp.eq.u32 %p0, %b, 0; @%p0 bra send;
        wait: ld.relaxed.gpu.u32 %r1, [%out+4]; setp.lt.u32 %p0, %r1, %b; @%p0 bra wait;
        setp.eq.u32 %p0, %b, 1; @%p0 PLACEHOLDER; @%p0 ret;
        ld.acquire.gpu.u32 %r1, [%out+4]; ld.u32 %r1, [%out]; ret;
        send: st.u32 [%out], 7; st.release.gpu.u32 [%out+4], 1;";
    let kernel = TestKernel::new(3, 1, "", body);
    kernel.with_check().assert_fails_then_passes(
        DataRace,
        "st.relaxed.gpu.u32 [%out+4], 2",
        "red.add.u32 [%out+4], 1",
    );
}

#[test]
fn the_last_block_sees_what_all_threads_of_all_blocks_wrote() {
    let body = "st.u32 [%element+16], 1; PLACEHOLDER
        @%first atom.acq_rel.gpu.add.u32 %r1, [%out+4], 1; setp.eq.and.u32 %p0, %r1, 39, %first;
        bar.red.or.pred %p0, 0, %p0; @!%p0 ret;
        mad.wide.u32 %d1, %t, 4, %out; mov.u32 %r2, 0;
        fold: ld.u32 %r3, [%d1+16]; red.add.u32 [%out], %r3; add.u64 %d1, %d1, 256; add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 40; @%p0 bra fold;
        @%first st.u32 [%out+4], 0;";
    let kernel = TestKernel::new(40, 64, "", body);
    assert_race(&kernel, "", "bar.sync 0;");
    kernel.substitute("bar.sync 0;").assert_output([2560, 0]);
}

#[test]
fn a_write_precedes_whatever_follows_the_read_that_observed_it() {
    let reset =
        "atom.add.u32 %r1, [%out], 1; setp.eq.u32 %p0, %r1, PLACEHOLDER; @%p0 st.u32 [%out], 0;";
    assert_race(&TestKernel::new(4, 32, "", reset), "5", "127");
    let poll = "@%first st.relaxed.gpu.u32 [%out], 1; wait: ld.relaxed.gpu.u32 %r1, [%out]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait; ld.u32 %r1, [%out]; ld.u32 %r1, [%out];";
    TestKernel::new(1, 128, "", poll).assert_output([1]);
}

#[test]
fn a_lock_orders_only_if_it_acquires_and_releases() {
    let body = "take: atom.PLACEHOLDER.gpu.exch.b32 %r1, [%out+4], 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra take;
        ld.u32 %r2, [%out]; add.u32 %r2, %r2, 1; st.u32 [%out], %r2; atom.release.gpu.exch.b32 %r1, [%out+4], 0;";
    assert_race(&TestKernel::new(3, 33, "", body), "relaxed", "acquire");
}

#[test]
fn byte_atomic_neither_races_with_adjacent_bytes_nor_overruns() {
    let body = "@%first bra neighbour;
        ld.global.u32 %r1, [bytes];
        retry: add.u32 %r2, %r1, 1; atom.global.cas.b32 %r3, [bytes], %r1, %r2; setp.ne.u32 %p0, %r3, %r1; mov.u32 %r1, %r3; @%p0 bra retry; ret;
        neighbour: st.global.u8 [bytes+PLACEHOLDER], 1;";
    assert_race(
        &TestKernel::new(1, 40, ".global .align 4 .b8 bytes[2];", body),
        "0",
        "1",
    );
}

#[test]
fn a_new_block_from_malloc_has_no_history() {
    TestKernel::new(
        4,
        32,
        BUILTIN_DECLARATIONS,
        "call (%d1), malloc, (8); st.u64 [%d1], 1; call free, (%d1);",
    )
    .assert_output([]);
}

#[test]
fn uninitialised_shared_memory_may_be_copied_but_not_used() {
    let prelude = ".local .u32 spill; @%first st.shared.u32 [words], 0; bar.sync 0; ld.shared.u32 %r1, [words+PLACEHOLDER];
        st.local.u32 [spill], %r1; ld.local.u32 %r1, [spill]; call (%r1), triple, (%r1);";
    let declarations =
        ".shared .u32 words[2]; .func (.reg .b32 y) triple(.reg .b32 x) { mul.lo.u32 y, x, 3; }";
    TestKernel::new(1, 32, declarations, prelude)
        .substitute("4")
        .assert_output([]);
    for usage in [
        "setp.eq.u32 %p0, %r1, 5; @%p0 ret;",
        "and.b32 %r1, %r1, 4; cvt.u64.u32 %d1, %r1; or.b64 %d1, %d1, %out; ld.u32 %r2, [%d1];",
        "st.u32 [%element], %r1;",
        "red.add.u32 [%out], %r1;",
    ] {
        let kernel =
            TestKernel::new(1, 32, declarations, &format!("{prelude}\n{usage}")).with_check();
        let diagnostic = kernel.assert_fails_then_passes(UndefinedValue, "4", "0");
        assert_eq!(
            diagnostic.thread_sets[1].stack[0].line,
            kernel.find_line("PLACEHOLDER")
        );
    }
}

#[test]
fn undefined_bits_are_tracked_individually() {
    let body = "@%first st.shared.u32 [pair], 5; bar.sync 0; ld.shared.u64 %d1, [pair];
        mad.wide.u32 %d2, %t, 8, %out; st.u64 [%d2], %d1; mov.b64 {%r1, %r2}, %d1; PLACEHOLDER setp.eq.u32 %p0, %r3, 9; @%p0 trap;";
    let kernel = TestKernel::new(1, 32, ".shared .u64 pair;", body).with_check();
    kernel.assert_fails_then_passes(UndefinedValue, "mov.u32 %r3, %r2;", "mov.u32 %r3, %r1;");
    kernel.assert_fails_then_passes(
        UndefinedValue,
        "and.b32 %r3, %r2, 16;",
        "and.b32 %r3, %r2, 0;",
    );
    kernel.assert_fails_then_passes(
        UndefinedValue,
        "selp.u32 %r3, %r1, %r2, %first;",
        "selp.u32 %r3, %r1, %r2, 1;",
    );
}

#[test]
fn padding_may_be_copied_to_global_memory_but_an_element_may_not() {
    let body = "@%first st.shared.u32 [pair], 5; bar.sync 0; ld.shared.v2.u32 {%r1, %r2}, [pair]; mad.wide.u32 %d2, %t, 16, %out; PLACEHOLDER";
    let kernel = TestKernel::new(1, 2, ".shared .u64 pair;", body).with_check();
    kernel.assert_fails_then_passes(
        UndefinedValue,
        "st.u32 [%d2+8], %r2;",
        "st.u32 [%d2+4], %r2; st.u32 [%d2], %r1; st.v2.u32 [%d2+8], {%r1, %r2};",
    );
    kernel
        .substitute("selp.u32 %r3, %r1, %r2, %first; st.u32 [%element], %r3;")
        .assert_diagnostic(UndefinedValue);
    kernel
        .substitute("add.u32 %r2, %r2, 1; st.u32 [%d2+4], %r2;")
        .assert_diagnostic(UndefinedValue);
}

#[test]
fn shared_counter_must_be_initialised() {
    let body = "PLACEHOLDER bar.sync 0; red.shared.add.u32 [count], 1; bar.sync 0; ld.shared.u32 %r1, [count]; st.u32 [%element], %r1;";
    let kernel = TestKernel::new(2, 32, ".shared .u32 count;", body).with_check();
    kernel.assert_fails_then_passes(UndefinedValue, "", "@%first st.shared.u32 [count], 0;");
    kernel
        .substitute("atom.shared.exch.b32 %r1, [count], 0;")
        .assert_output([32]);
}

#[test]
fn value_shuffled_from_an_inactive_lane_is_undefined() {
    let body = "shfl.sync.down.b32 %r1, %t, 4, 31, -1; setp.lt.u32 %p0, %t, PLACEHOLDER; selp.u32 %r1, %r1, 0, %p0; st.u32 [%element], %r1;";
    let diagnostic = TestKernel::new(1, 7, "", body)
        .with_check()
        .assert_fails_then_passes(UndefinedValue, "4", "3");
    assert!(
        diagnostic.message.contains("shuffled") && diagnostic.thread_sets[0].threads == [3],
        "{diagnostic}"
    );
}
