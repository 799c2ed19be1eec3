//! Barriers, shuffles and votes.

use crate::harness::TestKernel;

/// Runs `code` in one warp, and compares each lane's `%r1`.
#[track_caller]
fn assert_warp_results(code: &str, reference: impl Fn(u32) -> u32) {
    TestKernel::new(1, 32, "", &format!("{code}; st.u32 [%element], %r1;"))
        .assert_output((0..32).map(reference));
}

#[test]
fn shuffles_follow_cudas_definitions_at_every_width() {
    for (width, delta) in [2, 8, 32]
        .into_iter()
        .flat_map(|width| [0, 1, 5].map(|delta| (width, delta)))
    {
        let segment = (32 - width) << 8;
        let shuffle = |mode: &str, clamp: u32| {
            format!(
                "shfl.sync.{mode}.b32 %r1|%p0, %t, {delta}, {}, -1; @!%p0 add.u32 %r1, %r1, 100",
                segment | clamp
            )
        };
        assert_warp_results(&shuffle("up", 0), |lane| {
            if lane % width >= delta {
                lane - delta
            } else {
                lane + 100
            }
        });
        assert_warp_results(&shuffle("down", 31), |lane| {
            if lane % width + delta < width {
                lane + delta
            } else {
                lane + 100
            }
        });
        assert_warp_results(&shuffle("idx", 31), |lane| {
            lane / width * width + delta % width
        });
        assert_warp_results(&shuffle("bfly", 31), |lane| {
            if (lane ^ delta) / width <= lane / width {
                lane ^ delta
            } else {
                lane + 100
            }
        });
    }
}

#[test]
fn lanes_shuffle_from_different_instructions() {
    let code = "and.b32 %r2, %t, 1; setp.eq.u32 %p0, %r2, 0; @%p0 bra even;
        add.u32 %r3, %t, 100; shfl.sync.bfly.b32 %r1, %r3, 1, 31, -1; bra done;
        even: shfl.sync.bfly.b32 %r1, %t, 1, 31, -1; done:";
    assert_warp_results(
        code,
        |lane| if lane % 2 == 0 { lane + 101 } else { lane - 1 },
    );
}

#[test]
fn disjoint_masks_share_an_instruction() {
    let mask = "setp.lt.u32 %p0, %t, 8; selp.b32 %r2, 0xff, 0xffffff00, %p0";
    assert_warp_results(
        &format!("{mask}; redux.sync.add.u32 %r1, %t, %r2"),
        |lane| if lane < 8 { 28 } else { 468 },
    );
}

#[test]
fn votes_matches_and_reductions() {
    let some = "setp.lt.u32 %p0, %t, 5";
    assert_warp_results(
        &format!("{some}; vote.sync.ballot.b32 %r1, !%p0, -1"),
        |_| !31,
    );
    for (mode, result) in [("all", 0), ("any", 1), ("uni", 0)] {
        assert_warp_results(
            &format!("{some}; vote.sync.{mode}.pred %p1, %p0, -1; selp.u32 %r1, 1, 0, %p1"),
            |_| result,
        );
    }
    assert_warp_results(
        "shr.u32 %r2, %t, 3; match.any.sync.b32 %r1, %r2, -1",
        |lane| 0xff << (lane / 8 * 8),
    );
    assert_warp_results("match.all.sync.b32 %r1, %t, -1", |_| 0);
    assert_warp_results("match.all.sync.b64 %r1|%p0, %out, -1; @!%p0 trap", |_| {
        u32::MAX
    });
    assert_warp_results(
        "sub.s32 %r2, %t, 9; redux.sync.min.s32 %r1, %r2, -1",
        |_| 9u32.wrapping_neg(),
    );
    assert_warp_results(
        "sub.s32 %r2, %t, 9; redux.sync.max.u32 %r1, %r2, -1",
        |_| u32::MAX,
    );
    assert_warp_results("elect.sync %r2|%p0, -1; selp.u32 %r1, 1, 0, %p0", |lane| {
        (lane == 0).into()
    });
    assert_warp_results("mov.u32 %r1, %lanemask_gt", |lane| !1 << lane);
}

#[test]
fn a_collective_does_not_wait_for_lanes_that_exit() {
    let body = "setp.ge.u32 %p0, %t, 3; @%p0 bra leave; redux.sync.add.u32 %r1, 1, -1; st.u32 [%element], %r1; leave:";
    TestKernel::new(1, 7, "", body).assert_output([3, 3, 3, 0]);
}

#[test]
fn barriers_reduce_over_any_block() {
    for threads in [1, 7, 32, 33, 65, 1024] {
        let body = "and.b32 %r2, %t, 1; setp.eq.u32 %p0, %r2, 0;
            bar.red.popc.u32 %r1, 0, %p0; barrier.red.and.pred %p1, 1, %p0; barrier.red.or.pred %p2, 2, !%p0;
            @%p1 add.u32 %r1, %r1, 1000; @%p2 add.u32 %r1, %r1, 2000; st.u32 [%element], %r1;";
        let reference = threads / 2 + threads % 2 + if threads == 1 { 1000 } else { 2000 };
        TestKernel::new(2, threads, "", body).assert_output(vec![reference; 2 * threads as usize]);
    }
}

#[test]
fn lanes_reach_a_non_aligned_barrier_at_different_instructions() {
    let body =
        "@%first bra main; barrier.sync 8; ld.shared.u32 %r1, [word]; st.u32 [%element], %r1; ret;
        main: st.shared.u32 [word], 7; barrier.sync 8;";
    TestKernel::new(1, 40, ".shared .u32 word;", body)
        .assert_output([0].into_iter().chain([7; 39]));
}

#[test]
fn exited_thread_counts_as_arrived() {
    let body = "setp.eq.u32 %p0, %t, 64; @%p0 st.shared.u32 [word], 7; @%p0 exit;
        barrier.sync 0; ld.shared.u32 %r1, [word]; st.u32 [%element], %r1;";
    TestKernel::new(1, 65, ".shared .u32 word;", body).assert_output([7; 64]);
}

#[test]
fn a_counted_barrier_counts_a_partial_warp_as_whole() {
    let body = "setp.lt.u32 %p0, %t, 32; @%p0 bra skip; barrier.red.popc.u32 %r1, 3, 64, !%p0; st.u32 [%element], %r1; skip: bar.sync 0;";
    TestKernel::new(1, 70, "", body).assert_output([0; 32].into_iter().chain([38; 38]));
}

#[test]
fn a_producer_arrives_without_waiting() {
    let body = "setp.ge.u32 %p0, %t, 32; @%p0 bra consume;
        st.u32 [%element], %t; bar.arrive 1, 64; bar.sync 2, 64; ret;
        consume: bar.sync 1, 64; ld.u32 %r1, [%element+-128]; st.u32 [%element], %r1; bar.arrive 2, 64;";
    TestKernel::new(1, 64, "", body).assert_output((0..32).chain(0..32));
}

#[test]
fn mbarrier_supports_any_thread_count_over_many_phases() {
    let body = "@%first mbarrier.init.shared.b64 [gate], 45; bar.sync 0; setp.ge.u32 %p0, %t, 45; @%p0 ret; mov.u32 %r2, 0;
        phase: setp.eq.u32 %p0, %t, %r2; @%p0 st.u32 [%out+400], %r2;
          mbarrier.arrive.shared.b64 %d1, [gate];
          one: mbarrier.test_wait.shared.b64 %p1, [gate], %d1; @!%p1 bra one;
          ld.u32 %r3, [%out+400]; red.add.u32 [%element], %r3;
          mbarrier.arrive.release.cta.shared::cta.b64 _, [gate];
          two: mbarrier.try_wait.parity.shared.b64 %p1, [gate], 1; @!%p1 bra two;
        add.u32 %r2, %r2, 11; setp.lt.u32 %p0, %r2, 45; @%p0 bra phase;";
    TestKernel::new(1, 96, ".shared .b64 gate;", body).assert_output([110; 45]);
}
