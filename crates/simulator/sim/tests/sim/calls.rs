//! Calls, the stack, and the functions that the driver supplies.

use crate::harness::{BUILTIN_DECLARATIONS, TestKernel};

#[test]
fn recursion_keeps_separate_frames_per_lane() {
    let fibonacci = ".func (.reg .b32 sum) fib(.reg .b32 n) {
        .local .u32 kept; .reg .b32 x; .reg .pred p;
        mov.u32 sum, n; setp.lt.u32 p, n, 2; @p ret;
        sub.u32 x, n, 1; call (x), fib, (x); st.local.u32 [kept], x;
        sub.u32 x, n, 2; call (sum), fib, (x); ld.local.u32 x, [kept]; add.u32 sum, sum, x;
    }";
    let body = "rem.u32 %r1, %t, 11; call (%r1), fib, (%r1); st.u32 [%element], %r1;";
    TestKernel::new(1, 40, fibonacci, body).assert_output(
        [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55]
            .into_iter()
            .cycle()
            .take(40),
    );
}

#[test]
fn lanes_call_different_functions_through_a_table() {
    let declarations = "
        .func (.param .b32 r) twice(.param .b32 a) { .reg .b32 x; ld.param.b32 x, [a]; shl.b32 x, x, 1; st.param.b32 [r], x; ret; }
        .func (.param .b32 r) seven() { st.param.b32 [r], 7; ret; }
        .global .u64 table[2] = {twice, seven};";
    let body = "and.b32 %r1, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r1, 8, %d1; ld.global.u64 %d1, [%d1];
        { .param .b32 a; .param .b32 r; st.param.b32 [a], %t;
          shape: .callprototype (.param .b32 _) _ (.param .b32 _);
          call (r), %d1, (a), shape; ld.param.b32 %r1, [r]; }
        st.u32 [%element], %r1;";
    TestKernel::new(1, 32, declarations, body)
        .assert_output((0..32).map(|t| if t % 2 == 0 { 2 * t } else { 7 }));
}

#[test]
fn structures_pass_by_value_even_if_their_address_is_taken() {
    let declarations = ".func (.param .align 4 .b8 r[12]) pick(.param .align 4 .b8 s[12], .param .b32 i) {
        .reg .b32 x, y; .reg .b64 p; mov.b64 p, s; cvta.local.u64 p, p; ld.param.u32 x, [i]; mad.wide.u32 p, x, 4, p;
        ld.u32 x, [p]; ld.param.s8 y, [s+9]; st.param.v2.b32 [r], {0, x}; st.param.b32 [r+8], y; }";
    let body = "{ .param .align 4 .b8 s[12]; .param .align 4 .b8 r[12];
        st.param.b32 [s], 10; st.param.b32 [s+4], 20; st.param.v2.b16 [s+8], {0xfe00, 0};
        call (r), pick, (s, %t); ld.param.b32 %r1, [r+4]; ld.param.b32 %r2, [r+8]; }
        add.u32 %r1, %r1, %r2; st.u32 [%element], %r1;";
    TestKernel::new(1, 3, declarations, body).assert_output([8, 18, 0xfdfe]);
}

#[test]
fn alloca_is_released_and_survives_calls() {
    let clobber = ".func clobber() { .local .u64 x; st.local.u64 [x], -1; }";
    let body = "mov.u32 %r1, 0; mov.u32 %r3, 0; mad.wide.u32 %d3, %t, 16, 16;
        again: stacksave.u64 %d1; alloca.u64 %d2, %d3, 16; add.u64 %d2, %d2, %d3;
          st.local.v4.u32 [%d2+-16], {0, 0, 0, %t}; call clobber; ld.local.u32 %r2, [%d2+-4]; add.u32 %r3, %r3, %r2;
          stackrestore.u64 %d1;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 100; @%p0 bra again; st.u32 [%element], %r3;";
    TestKernel::new(1, 32, clobber, body).assert_output((0..32).map(|t| 100 * t));
}

#[test]
fn an_indexed_branch_splits_the_warp() {
    let body = "rem.u32 %r1, %t, 3; targets: .branchtargets a, b, a; brx.idx %r1, targets;
        a: add.u32 %r1, %r1, 10; b: st.u32 [%element], %r1;";
    TestKernel::new(1, 6, "", body).assert_output([10, 1, 12, 10, 1, 12]);
}

fn declare_string(name: &str, text: &str) -> String {
    let bytes: Vec<_> = text
        .bytes()
        .chain([0])
        .map(|byte| byte.to_string())
        .collect();
    format!(".global .b8 {name}[] = {{{}}};", bytes.join(","))
}

#[test]
fn printf_formats_as_c_does() {
    let strings = declare_string("format", "%d|%5.2f|%-4s|%hhu|%lx|%*c|%.2s|%%|%e|%y\n")
        + &declare_string("word", "naïf");
    let body = ".local .align 8 .b8 list[64]; mov.u64 %d2, word;
        st.local.u32 [list], -3; st.local.f64 [list+8], 2.5; st.local.u64 [list+16], %d2; st.local.u32 [list+24], 257;
        st.local.u64 [list+32], -1; st.local.v2.u32 [list+40], {3, 65}; st.local.u64 [list+48], %d2; st.local.f64 [list+56], -1e-3;
        cvta.local.u64 %d1, list; call (%r1), vprintf, (format, %d1); st.u32 [%element], %r1;";
    let result = TestKernel::new(1, 1, &format!("{BUILTIN_DECLARATIONS}{strings}"), body)
        .with_check()
        .run();
    assert_eq!(
        result.printed,
        "-3| 2.50|naïf|1|ffffffffffffffff|  A|na|%|-1.000000e-03|%y\n"
    );
    assert_eq!(result.words[0], 9);
}

#[test]
fn failed_assertion_reports_its_condition() {
    let strings = declare_string("what", "x > 0")
        + &declare_string("file", "a.c")
        + &declare_string("function", "f");
    let body =
        "setp.eq.u32 %p0, %t, PLACEHOLDER; @%p0 call __assertfail, (what, file, 12, function, 1);";
    let diagnostic = TestKernel::new(1, 8, &format!("{BUILTIN_DECLARATIONS}{strings}"), body)
        .assert_fails_then_passes(warpomp_sim::DiagnosticKind::Assertion, "5", "8");
    assert_eq!(
        (
            &diagnostic.message[..],
            &diagnostic.thread_sets[0].threads[..]
        ),
        ("`x > 0` does not hold at a.c:12", &[5][..])
    );
}

#[test]
fn malloc_fails_when_the_heap_is_full_and_recovers_after_free() {
    let body = "call (%d1), malloc, (5000000); call (%d2), malloc, (5000000); call free, (%d1); call free, (%d2);
        call (%d3), malloc, (5000000); call (%d4), malloc, (-1);
        set.ne.u32.u64 %r1, %d1, 0; set.ne.u32.u64 %r2, %d2, 0; set.ne.u32.u64 %r3, %d3, 0; set.ne.u32.u64 %r4, %d4, 0;
        st.v4.u32 [%out], {%r1, %r2, %r3, %r4};";
    let result = TestKernel::new(1, 1, BUILTIN_DECLARATIONS, body).run();
    assert_eq!(
        (&result.words[..4], result.counters.heap_calls),
        (&[u32::MAX, 0, u32::MAX, 0][..], 6)
    );
}
