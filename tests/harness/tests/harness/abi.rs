//! The runtime's ABI, called directly, in blocks with full and partial warps.
//!
//! Mutation tests run these cases, so they report a wrong result as [`WrongResult`] and do not
//! assert.

use anyhow::{Result, ensure};
use warpomp_abi::schedule;

use crate::failure::{WrongResult, check_result};
use crate::{Case, Fixture, case};

/// Each also runs under `--check`.
pub const CASES: &[Case] = &[
    case!(threads_report_their_level_and_number),
    case!(barriers_synchronize_any_team_size),
    case!(generic_kernels_dispatch_regions_to_workers),
    case!(loops_visit_every_iteration_once),
    case!(locks_exclude_lanes),
    case!(reductions_sum_any_team),
    case!(each_lane_gets_its_own_frame),
    case!(a_warp_shares_a_coalesced_frame),
    case!(diverged_lanes_free_in_any_order),
    case!(chunks_are_reused_across_teams),
];

/// Too long to repeat under `--check`.
pub const LONG_CASES: &[Case] = &[case!(repeated_launches_do_not_leak_heap)];

const BLOCK_SIZES: [u32; 7] = [1, 7, 32, 33, 65, 128, 1024];
const BLOCKS: u32 = 2;
/// As in `sharing.c`.
const DEPTH: u32 = 4;
const ALLOCATIONS: u32 = 6;

/// Each block size with the whole block, and with the smaller teams that fit it.
fn iter_team_sizes() -> impl Iterator<Item = (u32, u32)> {
    BLOCK_SIZES.into_iter().flat_map(|block| {
        let smaller = [1, 7, 32, 45, 64]
            .into_iter()
            .filter(move |&team| team < block);
        smaller.chain([block]).map(move |team| (block, team))
    })
}

fn threads_report_their_level_and_number(fixture: &Fixture) -> Result<()> {
    for (block, team) in iter_team_sizes() {
        let positions = fixture
            .gpu
            .allocate_zeroed((BLOCKS * block * 16) as usize)?;
        fixture.run(
            "record_positions",
            (BLOCKS, block),
            &[positions.address(), team.into()],
        )?;
        let threads = (0..block).cycle();
        for (actual, thread) in positions.read()?.as_chunks::<4>().0.chunks(4).zip(threads) {
            let context = format!("thread {thread} in a team of {team} in a block of {block}");
            let (inside, nested) = if thread < team {
                ([1, 1, thread, team], [2, 2, 0, 1])
            } else {
                ([0; 4], [0; 4])
            };
            check_result(
                [actual[0], actual[1], actual[3]],
                [inside, nested, [0, 0, 0, 1]],
                &context,
            )?;
            if thread == 0 {
                check_result(actual[2], [1, 1, 0, 1], &format!("if(0), {context}"))?;
            }
        }
    }
    Ok(())
}

fn barriers_synchronize_any_team_size(fixture: &Fixture) -> Result<()> {
    const ROUNDS: u32 = 3;
    for (block, team) in iter_team_sizes() {
        let mut expected = Vec::from_iter(0..BLOCKS * block);
        let rings = fixture.gpu.upload(&expected)?;
        fixture.run(
            "rotate_spmd",
            (BLOCKS, block),
            &[rings.address(), team.into(), ROUNDS.into()],
        )?;
        for ring in expected.chunks_mut(block as usize) {
            ring[..team as usize].rotate_left((ROUNDS % team) as usize);
        }
        check_result(
            rings.read()?,
            expected,
            &format!("a team of {team} in a block of {block}"),
        )?;
    }
    Ok(())
}

fn generic_kernels_dispatch_regions_to_workers(fixture: &Fixture) -> Result<()> {
    for (block, team) in iter_team_sizes() {
        let marks = fixture.gpu.allocate_zeroed((BLOCKS * block) as usize)?;
        let sizes = fixture.gpu.allocate_zeroed(3 * BLOCKS as usize)?;
        let arguments = [marks.address(), sizes.address(), team.into()];
        fixture.run("generic_regions", (BLOCKS, block), &arguments)?;

        let context = format!("a team of {team} in a block of {block}");
        let sizes = sizes.read()?;
        // The ABI gives the last 32 threads to the main thread, and the rest are workers.
        let limit = sizes[0];
        ensure!(
            (block.saturating_sub(32).max(1)..=block).contains(&limit),
            WrongResult(format!("thread limit {limit} for {context}"))
        );
        check_result(
            &sizes,
            &[limit, team.min(limit), limit].repeat(BLOCKS as usize),
            &context,
        )?;
        let mark = |member| {
            (0..3)
                .filter(|&r| member < sizes[r])
                .map(|r| 1 << r)
                .sum::<u32>()
        };
        let expected = Vec::from_iter((0..block).map(mark)).repeat(BLOCKS as usize);
        check_result(marks.read()?, expected, &context)?;
    }
    Ok(())
}

fn loops_visit_every_iteration_once(fixture: &Fixture) -> Result<()> {
    const STATIC_CHUNKED_TO_GUIDED: [u64; 4] = [
        schedule::STATIC_CHUNKED as u64,
        schedule::STATIC as u64,
        schedule::DYNAMIC_CHUNKED as u64,
        schedule::GUIDED_CHUNKED as u64,
    ];
    for block in BLOCK_SIZES {
        for (schedule, count) in STATIC_CHUNKED_TO_GUIDED
            .iter()
            .flat_map(|&s| [(s, 5), (s, 1001)])
        {
            let visits = fixture.gpu.allocate_zeroed(count + 1)?;
            fixture.run(
                "loops",
                (BLOCKS, block),
                &[visits.address(), count as u64, schedule],
            )?;
            let expected = [vec![1; count], vec![0]].concat();
            check_result(
                visits.read()?,
                expected,
                &format!("schedule {schedule} in a block of {block}"),
            )?;
        }
    }
    Ok(())
}

fn locks_exclude_lanes(fixture: &Fixture) -> Result<()> {
    for block in BLOCK_SIZES {
        let (count, lock) = (
            fixture.gpu.allocate_zeroed(1)?,
            fixture.gpu.allocate_zeroed(2)?,
        );
        fixture.run("locks", (BLOCKS, block), &[count.address(), lock.address()])?;
        check_result(
            count.read()?,
            [BLOCKS * block],
            &format!("count under a lock, in a block of {block}"),
        )?;
    }
    Ok(())
}

fn reductions_sum_any_team(fixture: &Fixture) -> Result<()> {
    for (block, team) in iter_team_sizes() {
        // One team, fewer teams than records, and more.
        for blocks in if team == block { &[1, 3, 9][..] } else { &[3] } {
            let (total, records) = (
                fixture.gpu.upload(&[100])?,
                fixture.gpu.upload(&[u32::MAX; 4])?,
            );
            let at = records.address();
            let environment = fixture.gpu.upload(&[0, 0, at as u32, (at >> 32) as u32])?;
            let arguments = [environment.address(), total.address(), team.into()];
            fixture.run("reduce", (*blocks, block), &arguments)?;
            let sum: u32 = (0..*blocks)
                .flat_map(|b| (1..=team).map(move |t| b * 1000 + t))
                .sum();
            check_result(
                total.read()?,
                [100 + sum],
                &format!("{blocks} teams of {team} in blocks of {block}"),
            )?;
        }
    }
    Ok(())
}

/// The sizes range from what fits in shared memory to what only the heap can hold.
fn push_and_pop(fixture: &Fixture, kernel: &str) -> Result<()> {
    for block in BLOCK_SIZES {
        for (bytes, by_one_thread) in [(4, false), (8, true), (40, false), (200, true)] {
            let threads = (BLOCKS * block) as usize;
            let intact = fixture.gpu.allocate_zeroed(threads)?;
            let frames = fixture.gpu.allocate_zeroed(2 * DEPTH as usize * threads)?;
            let arguments = [
                intact.address(),
                frames.address(),
                bytes,
                by_one_thread.into(),
            ];
            fixture.run(kernel, (BLOCKS, block), &arguments)?;
            check_result(
                intact.read()?,
                vec![DEPTH; threads],
                &format!("{bytes} bytes in a block of {block}"),
            )?;
        }
    }
    Ok(())
}

fn each_lane_gets_its_own_frame(fixture: &Fixture) -> Result<()> {
    push_and_pop(fixture, "push_per_lane")
}

fn a_warp_shares_a_coalesced_frame(fixture: &Fixture) -> Result<()> {
    push_and_pop(fixture, "push_per_warp")
}

fn diverged_lanes_free_in_any_order(fixture: &Fixture) -> Result<()> {
    for block in BLOCK_SIZES {
        for max_bytes in [16, 100, 600] {
            let threads = (BLOCKS * block) as usize;
            let intact = fixture.gpu.allocate_zeroed(threads)?;
            fixture.run(
                "diverged_frames",
                (BLOCKS, block),
                &[intact.address(), max_bytes],
            )?;
            let context = format!("up to {max_bytes} bytes in a block of {block}");
            check_result(intact.read()?, vec![ALLOCATIONS; threads], &context)?;
        }
    }
    Ok(())
}

fn chunks_are_reused_across_teams(fixture: &Fixture) -> Result<()> {
    // More warps than chunks, so that later teams get the chunks of earlier ones.
    const SHAPE: (u32, u32) = (5200, 33);
    let threads = (SHAPE.0 * SHAPE.1) as usize;
    let intact = fixture.gpu.allocate_zeroed(threads)?;
    fixture.run("overflow_shared_stack", SHAPE, &[intact.address()])?;
    check_result(intact.read()?, vec![1; threads], "intact frames")?;
    Ok(())
}

fn repeated_launches_do_not_leak_heap(fixture: &Fixture) -> Result<()> {
    const LAUNCHES: u32 = 100;
    const SHAPE: (u32, u32) = (3200, 4);
    let free_pages = || {
        let pages = fixture.gpu.allocate_zeroed(1)?;
        fixture.run("measure_heap", (1, 1), &[pages.address()])?;
        anyhow::Ok(pages.read()?[0])
    };
    let intact = fixture.gpu.allocate_zeroed((SHAPE.0 * SHAPE.1) as usize)?;
    let launch = || fixture.run("overflow_shared_stack", SHAPE, &[intact.address()]);

    launch()?;
    let after_one = free_pages()?;
    (1..LAUNCHES).try_for_each(|_| launch())?;
    ensure!(
        after_one > 1024,
        WrongResult(format!(
            "one launch kept half of the heap: {after_one} pages are left"
        ))
    );
    check_result(
        free_pages()?,
        after_one,
        "free heap pages after all launches",
    )?;
    check_result(
        intact.read()?,
        vec![LAUNCHES; (SHAPE.0 * SHAPE.1) as usize],
        "intact frames",
    )?;
    Ok(())
}
