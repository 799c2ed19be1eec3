//! A racing load is a diagnostic only if its value is used.

use crate::harness::{BUILTIN_DECLARATIONS, TestKernel};
use warpomp_sim::DiagnosticKind::DataRace;

const DECLARATIONS: &str = ".shared .align 16 .u32 words[4]; .func ignore(.reg .b32 x) { ret; }
    .func keep(.reg .b64 at, .reg .b32 x, .reg .b32 enabled) { .reg .pred %p; setp.ne.u32 %p, enabled, 0; @%p st.u32 [at], x; }
    .func (.reg .b32 y) fetch(.reg .b64 at, .reg .b32 enabled) { .reg .pred %p; .reg .b32 %x;
      setp.ne.u32 %p, enabled, 0; ld.u32 %x, [at]; selp.u32 y, %x, 0, %p; }";

/// Warp `writer` has its first thread write the word at `%d1`, while the other warp runs `reader_code`.
/// In `PLACEHOLDER` goes the one thread for which `%p1` holds.
fn build_race_kernel(is_shared: bool, writer: u32, reader_code: &str) -> TestKernel {
    let setup = if is_shared {
        "@%first st.shared.v4.u32 [words], {0, 0, 0, 0}; bar.sync 0; cvta.shared.u64 %d1, words;"
    } else {
        "add.u64 %d1, %out, 1024;"
    };
    let body = format!(
        ".local .u32 spill; {setup} and.b32 %r9, %t, 31; setp.eq.u32 %p1, %r9, PLACEHOLDER;
        shr.u32 %r8, %t, 5; setp.ne.u32 %p0, %r8, {writer}; @%p0 bra reader; setp.eq.u32 %p0, %r9, 0;
        @%p0 st.u32 [%d1], 1;
        ret;
        reader: {reader_code}"
    );
    TestKernel::new(1, 64, &[BUILTIN_DECLARATIONS, DECLARATIONS].concat(), &body)
}

/// `reader_code` loads the word in every lane, and uses it only where `%p1` holds.
#[track_caller]
fn assert_races_only_if_used(reader_code: &str, load: &str) {
    for (is_shared, writer) in [(false, 0), (false, 1), (true, 0), (true, 1)] {
        let kernel = build_race_kernel(is_shared, writer, reader_code).with_check();
        let diagnostic = kernel.assert_fails_then_passes(DataRace, "13", "99");
        let mut thread_sets: Vec<_> = (diagnostic.thread_sets.iter())
            .map(|thread_set| (thread_set.threads[0], thread_set.stack[0].line))
            .collect();
        // Warp 0 runs first, except that the last to reach a barrier may continue immediately.
        assert!(
            diagnostic.thread_sets[1].action.contains("earlier"),
            "{diagnostic}"
        );
        assert!(is_shared || thread_sets[1].0 < 32, "{diagnostic}");
        thread_sets.sort_by_key(|&(thread, _)| thread % 32);
        let expected = [
            (writer * 32, kernel.find_line("st.u32 [%d1]")),
            ((1 - writer) * 32 + 13, kernel.find_line(load)),
        ];
        assert_eq!(thread_sets, expected, "{diagnostic}");
        (0..3).for_each(|seed| {
            drop(
                kernel
                    .substitute("13")
                    .with_seed(seed)
                    .assert_diagnostic(DataRace),
            )
        });
    }
}

const LOAD: &str = "ld.u32 %r1, [%d1];";

#[test]
fn discarded_value_does_not_race() {
    for discard_code in [
        "@!%p1 bra done; st.u32 [%element], %r1; done:",
        "@%p1 st.u32 [%element], %r1;",
        "selp.u32 %r2, %r1, 0, %p1; st.u32 [%element], %r2;",
        "@!%p1 mov.u32 %r1, 5; st.u32 [%element], %r1;",
        "mad.lo.u32 %r2, %r1, 3, %t; cvt.rn.f32.u32 %r2, %r2; selp.f32 %r2, 1.0, %r2, !%p1; st.u32 [%element], %r2;",
        "setp.eq.u32 %p2, %r1, 7; and.pred %p2, %p1, %p2; @%p2 trap;",
        "setp.eq.u32 %p2, %r1, 7; and.pred %p2, %p2, %p1; @%p2 trap;",
        "setp.ne.or.u32 %p2, %r1, 7, !%p1; @!%p2 trap;",
        "selp.u32 %r2, 3, 0, %p1; loop: setp.eq.u32 %p2, %r2, 0; @%p2 ret;
         add.u32 %r1, %r1, 1; st.u32 [%element], %r1; sub.u32 %r2, %r2, 1; bra loop;",
        "selp.u32 %r2, 1, 0, %p1; call keep, (%element, %r1, %r2);",
        "bar.warp.sync -1; membar.gl; call ignore, (%t); @%p1 st.u32 [%element], %r1;",
    ] {
        assert_races_only_if_used(&format!("{LOAD}\n{discard_code}"), LOAD);
    }
}

#[test]
fn each_kind_of_use_counts() {
    for usage in [
        "st.local.u32 [spill], %r1;",
        "red.add.u32 [%element], %r1;",
        "setp.eq.u32 %p2, %r1, 7; @%p2 trap;",
        "setp.eq.u32 %p2, %r1, 7; selp.u32 %r2, 1, 1, %p2; st.u32 [%element], %r2;",
        "mad.wide.u32 %d2, %r1, 4, %out; ld.volatile.u32 %r2, [%d2+2048];",
        "call ignore, (%r1);",
        "call keep, (%element, %r1, 1);",
        "cvt.u64.u32 %d2, %r1; call (%d2), malloc, (%d2);",
        "shfl.sync.idx.b32 %r2, %r1, 13, 31, 8192;",
    ] {
        assert_races_only_if_used(&format!("{LOAD}\n@!%p1 ret; {usage}"), LOAD);
    }
    assert_races_only_if_used(
        &format!("{LOAD}\nsetp.eq.and.u32 %p2, %r1, 7, %p1; bar.red.or.pred %p2, 1, 32, %p2;"),
        LOAD,
    );
    assert_races_only_if_used(
        "selp.u32 %r2, 1, 0, %p1; call (%r1), fetch, (%d1, %r2);",
        "ld.u32 %x",
    );
}

#[test]
fn guard_of_a_speculated_load_may_itself_be_loaded() {
    let reader_code = format!(
        "selp.u32 %r2, 1, 0, %p1; st.u32 [%element], %r2; ld.u32 %r2, [%element]; setp.ne.u32 %p3, %r2, 0;
        {LOAD}
        setp.eq.u32 %p2, %r1, 7; and.pred %p2, %p3, %p2; @%p2 trap;"
    );
    assert_races_only_if_used(&reader_code, LOAD);
}

#[test]
fn vector_elements_are_tracked_individually() {
    let load = "ld.v2.u32 {%r1, %r2}, [%d1];";
    assert_races_only_if_used(
        &format!("{load}\nst.u32 [%element], %r2; @%p1 st.u32 [%element], %r1;"),
        load,
    );
}

/// A thread writes one byte of sixteen, while those of the other warp run `reader_code` on all.
fn build_byte_race_kernel(writer: u32, reader_code: &str) -> TestKernel {
    let kernel = build_race_kernel(false, writer, reader_code)
        .substitute("13")
        .with_check();
    TestKernel {
        ptx: kernel
            .ptx
            .replace("st.u32 [%d1], 1", "st.u8 [%d1+PLACEHOLDER], 1"),
        ..kernel
    }
}

#[test]
fn bytes_of_a_word_are_tracked_individually() {
    let sum = "mov.u32 %r5, 0; mov.u32 %r6, 0; trip: ld.v2.u32 {%r1, %r2}, [%d1]; bfe.u32 %r3, %r1, 8, 8; add.u32 %r5, %r5, %r3;
        add.u32 %r6, %r6, 1; setp.lt.u32 %p2, %r6, 100; @%p2 bra trip; @%p1 st.u32 [%element], %r5;";
    for (reader_code, used, unused) in [
        ("ld.u32 %r1, [%d1]; prmt.b32 %r2, %r1, 0, 0x7772; st.u32 [%element], %r2;", "2", "3"),
        ("ld.u32 %r1, [%d1]; mov.b32 %r3, %r1; shr.u32 %r2, %r3, 8; st.u16 [%element], %r2;", "1", "3"),
        ("ld.u32 %r1, [%d1]; st.u8 [%element], %r1;", "0", "1"),
        ("ld.s16 %r1, [%d1]; shr.u32 %r2, %r1, 24; @%p1 st.u32 [%element], %r2;", "1", "0"),
        ("ld.u32 %r1, [%d1]; add.u32 %r2, %r1, 1; st.u8 [%element], %r2;", "3", "4"),
        (
            "ld.v4.u32 {%r1, %r2, %r3, %r4}, [%d1]; mov.b32 {%h0, %h1}, %r3; setp.eq.u32 %p2, %t, 99;
            selp.u16 %h2, %h0, %h1, %p2; st.u16 [%element], %h2;",
            "11",
            "9",
        ),
        (sum, "1", "0"),
        (sum, "1", "4"),
    ] {
        for writer in [0, 1] {
            build_byte_race_kernel(writer, reader_code).assert_fails_then_passes(DataRace, used, unused);
        }
    }
}

#[test]
fn accumulating_loop_has_no_false_negative_or_positive() {
    let accumulation = "mov.u32 %r2, 0; mov.u32 %r3, 0; pile: ld.u32 %r4, [%element]; add.u32 %r3, %r3, %r4;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 200; @%p2 bra pile; add.u32 %r3, %r3, %r1; @%p1 st.u32 [%element], %r3;";
    assert_races_only_if_used(&format!("{LOAD}\n{accumulation}"), LOAD);
    // Only the first of the accumulated loads races.
    let reader_code = "mov.u32 %r2, 0; mov.u32 %r3, 0; pile: ld.u32 %r4, [%d1]; add.u32 %r3, %r3, %r4; add.u64 %d1, %d1, 4;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 200; @%p2 bra pile; @%p1 st.u32 [%element], %r3;";
    for writer in [0, 1] {
        let kernel = build_race_kernel(false, writer, reader_code);
        kernel
            .substitute("13")
            .with_check()
            .assert_diagnostic(DataRace);
    }
}

#[test]
fn load_may_be_discarded_in_every_iteration() {
    let reader_code = format!(
        "mov.u32 %r2, 0; mov.u32 %r3, 0; trip:
        {LOAD}
        add.u32 %r4, %r3, %r1; selp.u32 %r3, %r4, %r3, %p1; add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, 200; @%p2 bra trip;
        st.u32 [%element], %r3;"
    );
    assert_races_only_if_used(&reader_code, LOAD);
}

#[test]
fn exceeding_the_pending_load_limit_loses_no_race() {
    let loads = |count| "ld.u32 %r4, [%element]; add.u32 %r3, %r3, %r4; ".repeat(count);
    let usage = "add.u32 %r3, %r3, %r1; @%p1 st.u32 [%element], %r3;";
    assert_races_only_if_used(&format!("{LOAD}\n{} {usage}", loads(100)), LOAD);
    for writer in [0, 1] {
        let reader_code = format!("{} {LOAD} {} {usage}", loads(40), loads(100));
        let kernel = build_race_kernel(false, writer, &reader_code);
        kernel
            .substitute("13")
            .with_check()
            .assert_diagnostic(DataRace);
    }
}

#[test]
fn load_is_ordered_at_its_issue_not_its_use() {
    let usage = "bar.sync 0; setp.eq.u32 %p1, %t, 45; @%p1 st.u32 [%element], %r1;";
    for writer in [0, 63] {
        let write = format!("setp.eq.u32 %p0, %t, {writer}; @%p0 st.u32 [%out], 1;");
        for (one, other) in [
            (&*write, "ld.u32 %r1, [%out];"),
            ("ld.u32 %r1, [%out];", &write),
        ] {
            let kernel = TestKernel::new(1, 64, "", &format!("{one} PLACEHOLDER {other} {usage}"));
            kernel
                .with_check()
                .assert_fails_then_passes(DataRace, "", "bar.sync 0;");
        }
    }
}

#[test]
fn many_unused_loads_do_not_hide_a_used_one() {
    let body = "ld.u32 %r1, [%out]; setp.eq.u32 %p1, %r0, PLACEHOLDER; @%p1 st.u32 [%element], %r1;
        setp.eq.u32 %p0, %r0, 1023; @%p0 st.u32 [%out], 1;";
    TestKernel::new(8, 128, "", body)
        .with_check()
        .assert_fails_then_passes(DataRace, "333", "1023");
}
