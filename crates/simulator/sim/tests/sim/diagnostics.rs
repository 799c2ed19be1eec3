//! The diagnostics that need no `check`. Each has a buggy program and a fixed variant.

use crate::harness::{BUILTIN_DECLARATIONS, TestKernel};
use warpomp_sim::DiagnosticKind::*;

#[test]
fn deadlock_reports_waiting_threads_and_locations() {
    let kernel = TestKernel::new(
        1,
        64,
        "",
        "setp.lt.u32 %p0, %t, 32; @%p0 bra low;\nbarrier.sync PLACEHOLDER; ret;\nlow: barrier.sync 1;",
    );
    let diagnostic = kernel.assert_fails_then_passes(Deadlock, "2", "1");
    let waits: Vec<_> = diagnostic
        .thread_sets
        .iter()
        .map(|thread_set| {
            (
                thread_set.threads[0],
                thread_set.threads.len(),
                thread_set.stack[0].line,
            )
        })
        .collect();
    assert_eq!(
        waits,
        [
            (0, 32, kernel.find_line("low:")),
            (32, 32, kernel.find_line("PLACEHOLDER"))
        ]
    );
}

#[test]
fn lanes_of_one_warp_deadlock_at_different_barriers() {
    TestKernel::new(
        1,
        32,
        "",
        "@%first bra main; barrier.sync PLACEHOLDER, 32; ret; main: barrier.sync 1, 32;",
    )
    .assert_fails_then_passes(Deadlock, "2", "1");
}

#[test]
fn a_counted_barrier_does_not_count_exited_warps() {
    TestKernel::new(
        1,
        64,
        "",
        "setp.ge.u32 %p0, %t, 32; @%p0 exit; barrier.sync 1 PLACEHOLDER;",
    )
    .assert_fails_then_passes(Deadlock, ", 64", "");
}

#[test]
fn a_shuffle_waits_for_lanes_that_are_at_a_barrier() {
    let body = "setp.lt.u32 %p0, %t, 16; @%p0 shfl.sync.bfly.b32 %r1, %t, 1, 31, PLACEHOLDER; barrier.sync 0;";
    TestKernel::new(1, 32, "", body).assert_fails_then_passes(Deadlock, "-1", "0xffff");
}

#[test]
fn an_aligned_barrier_is_one_instruction() {
    for split in [1, 32] {
        let body = format!(
            "setp.lt.u32 %p0, %t, {split}; @%p0 bra low; PLACEHOLDER 0; ret; low: PLACEHOLDER 0;"
        );
        TestKernel::new(1, 64, "", &body).assert_fails_then_passes(
            DivergentBarrier,
            "bar.sync",
            "barrier.sync",
        );
    }
    TestKernel::new(
        1,
        64,
        "",
        "setp.lt.u32 %p0, %t, 32; selp.u32 %r1, 64, PLACEHOLDER, %p0; barrier.sync 1, %r1;",
    )
    .assert_fails_then_passes(DivergentBarrier, "96", "64");
}

#[test]
fn masks_must_agree() {
    let same_instruction = "setp.lt.u32 %p0, %t, 16; selp.b32 %r1, PLACEHOLDER, 0xffff0000, %p0; vote.sync.any.pred %p1, %p0, %r1;";
    TestKernel::new(1, 32, "", same_instruction).assert_fails_then_passes(
        MaskMismatch,
        "-1",
        "0xffff",
    );
    TestKernel::new(1, 32, "", "bar.warp.sync PLACEHOLDER;").assert_fails_then_passes(
        MaskMismatch,
        "0xffff",
        "-1",
    );
    let two_instructions =
        "@%first bra main; shfl.sync.idx.b32 %r1, %t, 0, 31, -1; ret; main: shfl.sync.PLACEHOLDER;";
    TestKernel::new(1, 32, "", two_instructions).assert_fails_then_passes(
        MaskMismatch,
        "idx.b32 %r1, %t, 0, 31, 3",
        "idx.b32 %r1, %t, 0, 31, -1",
    );
    TestKernel::new(1, 32, "", two_instructions)
        .substitute("up.b32 %r1, %t, 0, 0, -1")
        .assert_diagnostic(MaskMismatch);
}

const LOCKED_COUNT: &str =
    "take: atom.acquire.gpu.cas.b32 %r1, [%out+4], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra take;
    ld.u32 %r2, [%out]; add.u32 %r2, %r2, 1; st.u32 [%out], %r2; PLACEHOLDER";

#[test]
fn unreleased_lock_is_a_livelock() {
    let kernel = TestKernel::new(3, 40, "", LOCKED_COUNT);
    kernel
        .substitute("st.release.gpu.u32 [%out+4], 0;")
        .assert_output([120]);
    for buggy in [
        kernel.substitute(""),
        kernel.substitute("bar.sync 0;").with_seed(1),
    ] {
        let diagnostic = buggy.assert_diagnostic(Livelock);
        assert!(
            diagnostic
                .thread_sets
                .iter()
                .any(|thread_set| thread_set.action.contains("polling")
                    && thread_set.stack[0].line == kernel.find_line("take:")),
            "{diagnostic}"
        );
    }
}

#[test]
fn a_spin_that_counts_its_attempts_is_a_livelock() {
    let body = "mov.u32 %r2, 0; again: add.u32 %r2, %r2, 1; ld.volatile.u32 %r1, [%out]; setp.ne.u32 %p0, %r1, PLACEHOLDER; @%p0 bra again; st.u32 [%element+4], %r2;";
    TestKernel::new(2, 64, "", body).assert_fails_then_passes(Livelock, "1", "0");
}

#[test]
fn an_endless_loop_is_a_livelock() {
    TestKernel::new(1, 64, "", "mov.u32 %r1, 0; again: add.u32 %r1, %r1, PLACEHOLDER; and.b32 %r1, %r1, 15; setp.ne.u32 %p0, %r1, 7; @%p0 bra again;").assert_fails_then_passes(Livelock, "2", "1");
}

#[test]
fn a_spin_through_a_barrier_is_a_livelock() {
    let body =
        "again: @%first ld.volatile.u32 %r1, [%out]; @%first st.shared.u32 [seen], %r1; bar.sync 0;
        ld.shared.u32 %r2, [seen]; bar.sync 0; setp.ne.u32 %p0, %r2, PLACEHOLDER; @%p0 bra again;";
    TestKernel::new(2, 64, ".shared .u32 seen;", body).assert_fails_then_passes(Livelock, "1", "0");
}

#[test]
fn a_grid_barrier_needs_every_block_to_be_resident() {
    let body = "@%first red.add.u32 [%out], 1; wait: ld.relaxed.gpu.u32 %r1, [%out]; setp.lt.u32 %p0, %r1, %nctaid.x; @%p0 bra wait;";
    TestKernel::new(64, 32, "", body).assert_output([64]);
    assert!(
        TestKernel::new(65, 32, "", body)
            .assert_diagnostic(Livelock)
            .message
            .contains("1 more teams")
    );
}

#[test]
fn accesses_stay_inside_their_allocation_or_variable() {
    let declarations = ".global .u32 a[4]; .global .u32 b[4]; .shared .u32 s[4]; .shared .u32 t[4]; .extern .shared .b8 dynamic[]; .const .u32 c[4];";
    for (access, buggy, fixed) in [
        ("st.u32 [%element+PLACEHOLDER], 1", "32644", "32640"),
        ("ld.global.u32 %r1, [%element+PLACEHOLDER]", "-4", "0"),
        ("ld.global.u32 %r1, [a+PLACEHOLDER]", "16", "12"),
        (
            "ld.shared.u32 %r1, [t]; ld.shared.v2.u32 {%r1, %r2}, [s+PLACEHOLDER]",
            "16",
            "8",
        ),
        ("ld.shared.u8 %r1, [dynamic+PLACEHOLDER]", "64", "63"),
        (
            ".local .u32 l[4]; st.local.u32 [l+PLACEHOLDER], 1",
            "16",
            "12",
        ),
        ("PLACEHOLDER", "st.u32 [c], 1", "ld.const.u32 %r1, [c]"),
        (
            "cvta.shared.u64 %d1, s; ld.PLACEHOLDER %r1, [%d1]",
            "global.u32",
            "u32",
        ),
        ("ld.u32 %r1, [PLACEHOLDER]", "0", "%out"),
    ] {
        TestKernel::new(1, 32, declarations, &format!("{access};")).assert_fails_then_passes(
            OutOfBounds,
            buggy,
            fixed,
        );
    }
    let diagnostic =
        TestKernel::new(1, 32, "", "st.u32 [%element+32644], 1;").assert_diagnostic(OutOfBounds);
    assert_eq!(diagnostic.thread_sets[0].threads, [31]);
}

#[test]
fn a_host_pointer_faults() {
    let on_host = Box::new(0u32);
    let diagnostic = TestKernel::new(
        1,
        1,
        "",
        &format!("ld.u32 %r1, [{}];", &raw const *on_host as u64),
    )
    .assert_diagnostic(OutOfBounds);
    assert!(diagnostic.message.contains("not mapped"), "{diagnostic}");
}

#[test]
fn accesses_are_aligned_to_their_whole_size() {
    TestKernel::new(1, 32, "", "ld.u32 %r1, [%element+PLACEHOLDER];")
        .assert_fails_then_passes(Misaligned, "2", "4");
    TestKernel::new(
        1,
        1,
        "",
        "ld.v4.u32 {%r1, %r2, %r3, %r4}, [%out+PLACEHOLDER];",
    )
    .assert_fails_then_passes(Misaligned, "8", "16");
}

#[test]
fn heap_errors_are_diagnosed() {
    let kernel = TestKernel::new(
        1,
        32,
        BUILTIN_DECLARATIONS,
        "call (%d1), malloc, (10); PLACEHOLDER",
    );
    kernel.assert_fails_then_passes(OutOfBounds, "st.u8 [%d1+10], 0;", "st.u8 [%d1+9], 0;");
    kernel.assert_fails_then_passes(
        UseAfterFree,
        "call free, (%d1); call (%d2), malloc, (10); st.u8 [%d1], 0;",
        "st.u8 [%d1], 0; call free, (%d1);",
    );
    kernel.assert_fails_then_passes(
        InvalidFree,
        "call free, (%d1); call free, (%d1);",
        "call free, (%d1); call free, (0);",
    );
    kernel
        .substitute("call free, (%out);")
        .assert_diagnostic(InvalidFree);
}

#[test]
fn local_memory_is_private() {
    let body = ".local .u32 own; st.local.u32 [own], 1; cvta.local.u64 %d1, own;
        @%first st.shared.u64 [pointer], %d1; bar.sync 0; ld.shared.u64 %d2, [pointer]; PLACEHOLDER";
    let kernel = TestKernel::new(1, 2, ".shared .u64 pointer;", body);
    kernel.assert_fails_then_passes(ForeignLocal, "ld.u32 %r1, [%d2];", "ld.u32 %r1, [%d1];");
    kernel
        .substitute("cvta.to.local.u64 %d2, %d2; ld.local.u32 %r1, [%d2];")
        .assert_diagnostic(ForeignLocal);
}

#[test]
fn local_memory_has_no_atomics() {
    let body = ".local .u32 own; st.local.u32 [own], 1; cvta.local.u64 %d1, own; PLACEHOLDER";
    for thread_count in [1, 32] {
        let kernel = TestKernel::new(1, thread_count, "", body);
        for access in [
            "atom.add.u32 %r1, [%d1], 1;",
            "atom.cas.b32 %r1, [%d1], 1, 2;",
            "red.add.u32 [%d1], 1;",
            "ld.relaxed.sys.u32 %r1, [%d1];",
            "ld.acquire.gpu.u32 %r1, [%d1];",
            "st.release.cta.u32 [%d1], 2;",
        ] {
            kernel.assert_fails_then_passes(LocalAtomic, access, "ld.volatile.u32 %r1, [%d1];");
        }
    }
}

#[test]
fn a_dead_frame_is_out_of_bounds() {
    let leak = ".func (.reg .b64 p) leak() { .local .u32 x; cvta.local.u64 p, x; }";
    TestKernel::new(1, 1, leak, "call (%d1), leak; ld.u32 %r1, [PLACEHOLDER];")
        .assert_fails_then_passes(OutOfBounds, "%d1", "%out");
}

#[test]
fn the_stack_is_bounded() {
    let descend = ".func descend(.reg .b32 n) { .local .b8 frame[64]; .reg .pred p;\nsetp.ne.u32 p, n, 1; sub.u32 n, n, 1; @p call descend, (n); }";
    let diagnostic = TestKernel::new(1, 1, descend, "call descend, (PLACEHOLDER);")
        .assert_fails_then_passes(StackOverflow, "65", "64");
    assert_eq!(diagnostic.thread_sets[0].stack.len(), 65);
    TestKernel::new(1, 1, "", "alloca.u64 %d1, PLACEHOLDER;").assert_fails_then_passes(
        StackOverflow,
        "4097",
        "4096",
    );
    TestKernel::new(1, 1, "", ".local .b8 frame[PLACEHOLDER];").assert_fails_then_passes(
        StackOverflow,
        "4097",
        "4096",
    );
}

#[test]
fn undefined_operands_are_rejected() {
    TestKernel::new(1, 64, "", "barrier.sync 1, PLACEHOLDER;").assert_fails_then_passes(
        IllegalInstruction,
        "45",
        "64",
    );
    TestKernel::new(
        1,
        3,
        "",
        "list: .branchtargets PLACEHOLDER; brx.idx %t, list; a:",
    )
    .assert_fails_then_passes(IllegalInstruction, "a, a", "a, a, a");
    TestKernel::new(1, 1, ".func f() {}", "mov.u64 %d1, PLACEHOLDER; call %d1;")
        .assert_fails_then_passes(IllegalInstruction, "%out", "f");
    TestKernel::new(1, 1, ".extern .func absent();", "PLACEHOLDER call absent;")
        .assert_fails_then_passes(IllegalInstruction, "", "@!%first");
}

#[test]
fn a_report_names_the_kernel_team_thread_and_source() {
    let declarations = ".file 1 \"/caf\\303\\251\" \"a b.c\"\n.func stop() {\ntrap;\n}";
    let body = ".loc 1 40 2\nsetp.eq.u32 %p0, %r0, PLACEHOLDER; @%p0 call stop;";
    let kernel = TestKernel::new(3, 10, declarations, body);
    let line = kernel.find_line("trap;");
    assert_eq!(
        kernel
            .assert_fails_then_passes(Trap, "27", "30")
            .to_string(),
        format!(
            "trap in kernel k\n  the kernel aborted\n  team 2, thread 7: executes `trap`\n    at PTX line {line} in stop\n    at /café/a b.c:40\n"
        )
    );
}
