//! The model's rules, each shown on a few lines of PTX. The calibration's probes check the
//! constants one by one.

use warpomp_cost::constants::*;
use warpomp_cost::{Estimate, LaunchShape, Model, Resource};
use warpomp_cubin::{Occupancy, h100};
use warpomp_sim::{Device, Launch};

/// `%base` points at zeroed memory, `%element` at the thread's own 16 bytes of it.
const KERNEL_TEMPLATE: &str = "
.version 8.0
.target sm_90
.address_size 64
.visible .entry kernel(.param .u64 memory) {
    .shared .align 4 .u32 words[1024];
    .reg .pred %c;
    .reg .u32 %r, %s, %a<8>, %thread, %block, %index, %shared;
    .reg .u64 %base, %element, %p;
    ld.param.u64 %base, [memory];
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
    mov.u32 %index, %ntid.x;
    mad.lo.u32 %index, %index, %block, %thread;
    mad.wide.u32 %element, %index, 16, %base;
    mov.u32 %shared, words;
    mov.u32 %r, 0;
    mov.u32 %s, 0;
    BODY
    ret;
}";

#[derive(Clone, Copy)]
struct TestLaunch {
    shape: LaunchShape,
    seed: Option<u64>,
    /// Moves the data to other addresses.
    padding: u64,
}

fn create_launch(blocks: u64, threads: u32) -> TestLaunch {
    TestLaunch {
        shape: LaunchShape {
            blocks,
            threads,
            registers: 32,
            shared_bytes: 0,
        },
        seed: None,
        padding: 1,
    }
}

impl TestLaunch {
    fn estimate(self, body: &str) -> Estimate {
        let LaunchShape {
            blocks,
            threads,
            registers,
            shared_bytes,
        } = self.shape;
        let device = Device::new(0, 1 << 30);
        let module = device
            .load(&[&KERNEL_TEMPLATE.replace("BODY", body)], &|_, _| None)
            .unwrap();
        device.alloc(self.padding).unwrap();
        let bytes = (16 * blocks * u64::from(threads)).max(1 << 20);
        let memory = device.alloc(bytes).unwrap();
        device.fill(memory, &[0], bytes).unwrap();

        let (mut model, params) = (Model::new(self.shape), memory.to_le_bytes());
        let occupancy = Occupancy::on_h100(registers, shared_bytes, threads);
        let launch = Launch {
            resident_blocks: occupancy.blocks_per_sm * h100::SM_COUNT,
            seed: self.seed,
            observer: Some(&mut model),
            ..Launch::new(blocks as u32, threads, &params)
        };
        device
            .launch(&module.find_kernel("kernel").unwrap(), launch)
            .unwrap();
        model.estimate()
    }

    /// Without the cost of the launch.
    fn cycles(self, body: &str) -> u64 {
        self.estimate(body).cycles - LAUNCH
    }
}

fn emit_loop(iterations: u32, body: &str) -> String {
    format!(
        "{{ .reg .u32 %i; mov.u32 %i, 0; again: {body} \
         add.u32 %i, %i, 1; setp.lt.u32 %c, %i, {iterations}; @%c bra again; }}"
    )
}

/// Dependent work of about `cycles`, on `%s`.
fn emit_dependent_chain(cycles: u64) -> String {
    emit_loop(
        (cycles / 400) as u32,
        &"add.u32 %s, %s, 1;".repeat((400 / ALU) as usize),
    )
}

#[track_caller]
fn assert_near(cycles: u64, expected: u64) {
    assert!(
        cycles.abs_diff(expected) <= expected / 8,
        "{cycles} is not near {expected}"
    );
}

#[test]
fn independent_loads_overlap_and_dependent_ones_do_not() {
    let load = |n| {
        format!(
            "ld.global.u32 %a{n}, [%base+{}]; add.u32 %r, %r, %a{n};",
            n * 512
        )
    };
    let independent: String = (0..8).map(load).collect();
    let dependent: String = (0..8)
        .map(|n| load(n) + "mad.wide.u32 %base, %r, 1, %base;")
        .collect();
    let finish = "st.global.u32 [%element], %r;";
    assert_near(
        create_launch(1, 32).cycles(&(independent + finish)),
        DRAM + 8 * ALU,
    );
    assert_near(create_launch(1, 32).cycles(&(dependent + finish)), 8 * DRAM);
}

#[test]
fn a_warp_never_waits_for_a_fetch_that_another_has_yet_to_start() {
    let chase = emit_loop(
        10,
        "ld.global.u32 %r, [%base]; add.u32 %r, %r, 512; mad.wide.u32 %base, %r, 1, %base;",
    );
    let late = format!(
        "setp.ge.u32 %c, %thread, 32; @%c bra early; {} {chase} ret;",
        emit_dependent_chain(20_000)
    );
    let both = format!("{late} early: {chase} {}", emit_dependent_chain(20_000));
    assert_near(create_launch(1, 64).cycles(&both), 20_000 + 10 * DRAM);
}

#[test]
fn copies_are_free() {
    let copies = "mov.u32 %a0, %s; mov.u32 %s, %a0;".repeat(100);
    assert_eq!(
        create_launch(1, 32).cycles(&(copies + &emit_dependent_chain(400))),
        create_launch(1, 32).cycles(&emit_dependent_chain(400))
    );
}

#[test]
fn diverged_paths_add_up_within_a_warp_but_not_across_warps() {
    let work = emit_dependent_chain(8000);
    let split = |at| {
        format!(
            "setp.lt.u32 %c, %thread, {at}; @%c bra other; {work} bra done; other: {work} done:"
        )
    };
    assert_near(create_launch(1, 64).cycles(&split(32)), 8000);
    assert_near(create_launch(1, 64).cycles(&split(16)), 16_000);
}

#[test]
fn a_barrier_waits_for_the_slowest_warp() {
    let only = |test: &str| {
        format!(
            "{{ setp.{test}.u32 %c, %thread, 32; @%c bra skip; {} skip: }}",
            emit_dependent_chain(8000)
        )
    };
    assert_near(
        create_launch(1, 64).cycles(&format!("{} {}", only("lt"), only("ge"))),
        8000,
    );
    assert_near(
        create_launch(1, 64).cycles(&format!("{} bar.sync 0; {}", only("lt"), only("ge"))),
        16_000,
    );
}

#[test]
fn streaming_is_bound_by_dram_and_pays_for_whole_sectors() {
    const BLOCKS: u64 = 20_000;
    let sectors = create_launch(BLOCKS, 128).estimate("ld.global.u32 %r, [%element];");
    assert_eq!(sectors.bottleneck, Some(Resource::Dram));
    assert_near(
        sectors.cycles - LAUNCH,
        BLOCKS * 128 * 16 / DRAM_BYTES_PER_CYCLE,
    );
}

#[test]
fn bank_conflicts_take_a_pass_each() {
    let strided = |bytes| {
        let store = emit_loop(100, &"st.shared.u32 [%r], %s;".repeat(10));
        let body = format!("and.b32 %r, %thread, 31; mad.lo.u32 %r, %r, {bytes}, %shared; {store}");
        create_launch(1, 256).cycles(&body)
    };
    assert_near(strided(4), 8000);
    assert_near(strided(128), 32 * 8000);
}

#[test]
fn fewer_resident_blocks_mean_more_waves() {
    let chain = emit_loop(
        20,
        "ld.relaxed.gpu.global.u32 %r, [%base]; mad.wide.u32 %base, %r, 1, %base;",
    );
    let with = |registers| {
        let run = create_launch(8 * u64::from(h100::SM_COUNT), 256);
        TestLaunch {
            shape: LaunchShape {
                registers,
                ..run.shape
            },
            ..run
        }
        .cycles(&chain)
    };
    let one_wave = create_launch(1, 32).cycles(&chain);
    assert_near(
        with(32),
        one_wave + 8 * u64::from(h100::SM_COUNT) * BLOCK_DISPATCH,
    );
    assert_near(with(128), 4 * one_wave);
}

#[test]
fn many_warps_are_bound_by_issue() {
    let estimate = create_launch(1, 1024).estimate(&emit_dependent_chain(8000));
    assert_eq!(estimate.bottleneck, Some(Resource::Issue));
    assert_near(estimate.cycles - LAUNCH, 8000 / ALU * 32 / 4);
}

/// Appends an atomic counter to `body`. The block that increments it last then runs an epilogue.
fn append_last_block_epilogue(body: &str, blocks: u64, epilogue_cycles: u64) -> String {
    let epilogue_cycles = emit_dependent_chain(epilogue_cycles);
    format!(
        "{body} setp.ne.u32 %c, %thread, 0; @%c ret; atom.global.add.u32 %r, [%base], 1; \
         setp.ne.u32 %c, %r, {}; @%c ret; {epilogue_cycles}",
        blocks - 1
    )
}

#[test]
fn last_block_epilogue_starts_after_slowest_block() {
    let slow_first = format!(
        "setp.ne.u32 %c, %block, 0; @%c bra skip; {} skip:",
        emit_dependent_chain(20_000)
    );
    assert_near(
        create_launch(10, 32).cycles(&append_last_block_epilogue(&slow_first, 10, 20_000)),
        40_000,
    );
}

#[test]
fn last_block_epilogue_adds_to_resource_bound_time() {
    let run = create_launch(2 * u64::from(h100::SM_COUNT), 1024);
    let body = emit_dependent_chain(4000);
    assert_near(
        run.cycles(&append_last_block_epilogue(&body, run.shape.blocks, 16_000)),
        run.cycles(&body) + 16_000,
    );
}

#[test]
fn blocks_that_reuse_a_word_are_not_serialized() {
    let borrow = "atom.acquire.gpu.global.exch.b32 %s, [%base], 1;";
    let body = format!(
        "{borrow} {} st.release.gpu.global.u32 [%base], 0;",
        emit_dependent_chain(20_000)
    );
    assert_near(
        create_launch(100, 1).cycles(&body),
        20_000 + DRAM + FENCE_DEVICE,
    );
}

#[test]
fn spin_loop_costs_only_the_wait_time() {
    let wait_for = |condition: &str, flag: &str| {
        format!(
            "setp.ge.u32 %c, {condition}; @%c bra producer; \
             spin: ld.volatile.{flag}; setp.eq.u32 %c, %r, 0; @%c bra spin; {} ret; \
             producer: {} st.volatile.{}, %s;",
            emit_dependent_chain(8000),
            emit_dependent_chain(40_000),
            flag.replace(" %r,", "")
        )
    };
    let clear = "st.shared.u32 [%shared], 0; bar.sync 0;".to_owned();
    assert_near(
        create_launch(1, 64)
            .cycles(&(clear + &wait_for("%thread, 32", "shared.u32 %r, [%shared]"))),
        48_000,
    );
    assert_near(
        create_launch(2, 32).cycles(&wait_for("%block, 1", "global.u32 %r, [%base]")),
        48_000,
    );
}

#[test]
fn warps_execute_atomics_in_clock_order() {
    let body = format!(
        "st.shared.u32 [%shared], 0; bar.sync 0; and.b32 %r, %thread, 31; setp.ne.u32 %c, %r, 0; @%c ret; \
         next: atom.shared.add.u32 %r, [%shared], 1; setp.ge.u32 %c, %r, 16; @%c ret; {} bra next;",
        emit_dependent_chain(4000)
    );
    assert_near(create_launch(1, 128).cycles(&body), 4 * 4000);
}

#[test]
fn neither_seeds_nor_addresses_change_a_kernel_that_only_uses_barriers() {
    let iteration = "ld.global.u32 %r, [%element]; and.b32 %a0, %thread, 3; setp.eq.u32 %c, %a0, 0; \
                @%c add.u32 %r, %r, 1; st.global.u32 [%element], %r; bar.sync 0;";
    let body = emit_loop(5, iteration);
    let run = create_launch(300, 96);
    assert_eq!(
        TestLaunch {
            padding: 12_345,
            ..run
        }
        .estimate(&body),
        run.estimate(&body)
    );
    assert_eq!(
        TestLaunch {
            seed: Some(7),
            ..run
        }
        .estimate(&body),
        run.estimate(&body)
    );
}
