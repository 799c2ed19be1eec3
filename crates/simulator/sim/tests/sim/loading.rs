//! Linking, and input that is not PTX.

use crate::harness::{
    BUILTIN_DECLARATIONS, HEADER, build_module, create_device, load_kernel, read_words,
};
use warpomp_sim::{DiagnosticKind, Launch, Param};

#[test]
fn units_link_by_their_linkage() {
    let first = build_module(
        ".extern .global .u32 theirs; .weak .global .u32 contested = 1; .global .u32 private = 2; .extern .func (.reg .b32 r) get();
        .global .b8 split[8] = {0xff(generic(private)+4), 0xff00(generic(private)+4)};",
        "ld.global.u32 %r1, [theirs]; ld.global.u32 %r2, [contested]; ld.global.u32 %r3, [private]; call (%r4), get;
        st.v4.u32 [%out], {%r1, %r2, %r3, %r4}; ld.global.u16 %r1, [split]; mov.u64 %d1, private; cvt.u32.u16 %r2, %d1; sub.u32 %r1, %r1, %r2; st.u32 [%out+16], %r1;",
    );
    let second = format!(
        "{HEADER}.visible .global .u32 theirs = 3; .visible .global .u32 contested = 4; .global .u32 private = 5;
        .func (.reg .b32 r) real() {{ ld.global.u32 r, [private]; }} .visible .func (.reg .b32 r) get(); .alias get, real;"
    );
    let device = create_device();
    let linked = device
        .load(&[&first, &second.replace('\n', "\0")], &|_, _| None)
        .unwrap();
    let out = device.alloc(20).unwrap();
    device
        .launch(
            &linked.find_kernel("k").unwrap(),
            Launch::new(1, 1, &out.to_le_bytes()),
        )
        .unwrap();
    assert_eq!(read_words(&device, out, 5), [3, 4, 2, 5, 4]);
    assert_eq!(
        read_words(&device, linked.find_global("contested").unwrap().address, 1),
        [4]
    );
    drop(linked);
    assert_eq!(device.allocated_bytes(), 20);
}

#[test]
fn a_kernel_has_only_the_shared_memory_that_it_reaches() {
    let ptx = format!(
        "{HEADER}.shared .b8 near[32]; .shared .b8 far[64]; .shared .b8 unused[128];
        .func f() {{ st.shared.u8 [far], 0; }}
        .entry k(.param .u8 a, .param .u64 .ptr .align 1 b, .param .align 16 .b8 c[20]) .maxntid 16, 4, 1 {{ st.shared.u8 [near], 0; call f; }}"
    );
    let kernel = load_kernel(&create_device(), &ptx).unwrap();
    assert_eq!(
        (
            kernel.shared_bytes(),
            kernel.max_threads(),
            kernel.param_bytes()
        ),
        (96, Some(64), 36)
    );
    assert_eq!(
        kernel.params(),
        [(0, 1), (8, 8), (16, 20)].map(|(offset, bytes)| Param { offset, bytes })
    );
}

#[test]
fn calls_use_the_frame_sizes_given_at_load() {
    let (device, ptx) = (create_device(), build_module(".func f() {}", "call f;"));
    for (frame, outcome) in [(924, Ok(())), (925, Err(DiagnosticKind::StackOverflow))] {
        let linked = device
            .load(&[&ptx], &|_, name| {
                Some(if name == "f" { frame } else { 100 })
            })
            .unwrap();
        let result = device.launch(
            &linked.find_kernel("k").unwrap(),
            Launch {
                stack_bytes: 1024,
                ..Launch::new(1, 1, &[0; 8])
            },
        );
        assert_eq!(
            result.map(drop).map_err(|diagnostic| diagnostic.kind),
            outcome
        );
    }
}

#[test]
fn unsupported_instruction_is_an_error_with_its_line() {
    for (instruction, words) in [
        ("wgmma.fence.sync.aligned;", "wgmma"),
        ("add.fast.u32 %r1, %r1, 1;", ".fast"),
        ("add.u32 %r1, %r99, 1;", "%r99"),
        ("add.u32 %r1, 1;", "3 operands"),
        ("ld.b128 {1, 2}, [%out];", "not a register"),
        ("bra nowhere;", "nowhere"),
        ("shfl.down.b32 %r1, %r1, 1, 31;", "sync"),
    ] {
        let ptx = build_module("", instruction);
        let error = load_kernel(&create_device(), &ptx)
            .err()
            .expect(instruction);
        assert!(
            ptx.lines().nth(error.line as usize - 1) == Some(instruction)
                && error.message.contains(words),
            "{error}"
        );
    }
}

#[test]
fn oversized_declarations_are_rejected() {
    let calls = format!(".param .b8 p[65536]; call f, (p{});", ", p".repeat(100_000));
    for (declarations, body) in [
        (".func f();", &calls[..]),
        (".global .b8 g[1099511627776];", ""),
        (".shared .b8 s[16777216];", ""),
        ("", ".local .b8 l[16777216];"),
    ] {
        assert!(
            load_kernel(&create_device(), &build_module(declarations, body)).is_err(),
            "{declarations}"
        );
    }
    assert!(
        load_kernel(
            &create_device(),
            &build_module(
                "",
                ".reg .b32 %many<4000000000>; mov.u32 %many3999999999, 0;"
            )
        )
        .is_ok()
    );
}

#[test]
fn deeply_nested_loops_load_and_run() {
    let depth = 20_000;
    let opening: String = (0..depth)
        .map(|level| format!("l{level}: add.u32 %r1, %r1, 1;"))
        .collect();
    let closing: String = (0..depth)
        .rev()
        .map(|level| format!("@!%first bra l{level};"))
        .collect();
    let kernel = crate::harness::TestKernel::new(
        1,
        1,
        "",
        &format!("mov.u32 %r1, 0; {opening} {closing} st.u32 [%out], %r1;"),
    );
    assert_eq!(kernel.run().words[0], depth);
}

/// Straight-line code with every kind of operand. It has no branch, so no mutant of it can loop.
const SAMPLE_PTX: &str = "
    .local .align 8 .b8 own[32] ; .reg .b128 wide ; mov.u64 %d1 , own ; cvta.local.u64 %d2 , %d1 ; st.v2.u64 [ %d2 + 16 ] , { %d1 , -1 } ;
    ld.shared.v4.u8 { %h0 , %h1 , %h2 , _ } , [ common + 4 ] ; mov.b32 { %h0 , %h1 } , %r0 ; mov.b64 %d3 , { %r0 , %t } ;
    setp.lt.and.s32 %p0 | %p1 , %t , 9 , ! %first ; @ %p0 cvt.rzi.s16.f32 %h2 , 0f3F800000 ; fma.rm.f64 %d4 , %d3 , 1.5 , %d3 ;
    atom.acq_rel.gpu.cas.b32 %r2 , [ %out ] , 0 , %t ; red.add.f32 [ table ] , %r2 ; mov.b128 wide , { %d1 , %d2 } ; atom.exch.b128 wide , [ %out + 16 ] , wide ;
    shfl.sync.down.b32 %r3 | %p2 , %r2 , 1 , 31 , -1 ; redux.sync.min.s32 %r3 , %t , -1 ; barrier.red.popc.u32 %r4 , 1 , 64 , %p0 ; bar.sync 0 ;
    add.cc.u32 %r5 , %r4 , 1 ; bfi.b32 %r6 , %r5 , %r4 , 3 , 200 ; dp2a.hi.u32.s32 %r6 , %r6 , %r6 , 0 ; set.gt.u32.f32 %r6 , %r6 , %r5 ; mul24.hi.s32 %r6 , %r6 , 3 ;
    stacksave.u64 %d5 ; alloca.u64 %d6 , 24 , 8 ; stackrestore.u64 %d5 ; mbarrier.arrive.shared.b64 %d7 , [ common ] ; fence.sc.gpu ; szext.wrap.s32 %r6 , %r6 , 5 ;
    { .param .b8 p[12] ; st.param.b32 [ p + 8 ] , %t ; call ( %d7 ) , malloc , ( p ) ; } call free , ( %d7 ) ; call ( %r1 ) , vprintf , ( table , %d2 ) ;";

/// Set `WARPOMP_FUZZ_CASES` for a longer run.
#[test]
fn mutated_ptx_is_rejected_or_runs_without_a_panic() {
    let cases = std::env::var("WARPOMP_FUZZ_CASES").map_or(6000, |cases| cases.parse().unwrap());
    let declarations = format!(
        "{BUILTIN_DECLARATIONS} .shared .align 8 .b8 common[16] ; .global .u64 table[2] = {{ 25637 , generic(table) }} ;"
    );
    let original = build_module(&declarations, SAMPLE_PTX);
    let words: Vec<_> = original
        .split([' ', '\n'])
        .filter(|word| !word.is_empty())
        .collect();
    let extras = [
        "0",
        "4294967295",
        "18446744073709551615",
        "9223372036854775808",
        "pred",
        "b8",
        "s8",
        "u64",
        "f16x2",
        "bf16",
        "f64",
        "v4",
        "wide",
        "local",
        "param",
        "é",
    ];
    let pieces: Vec<_> = words
        .iter()
        .flat_map(|word| word.split('.'))
        .chain(extras.into_iter().cycle().take(400))
        .collect();
    let (device, mut random) = (create_device(), fastrand::Rng::with_seed(4));
    let (out, mut result) = (device.alloc(4096).unwrap(), 0);
    for case in 0..cases {
        let mut mutant: Vec<String> = words.iter().map(|&word| word.into()).collect();
        for _ in 0..case.min(random.usize(1..3)) {
            let word = &mut mutant[random.usize(..words.len())];
            let mut parts: Vec<_> = word.split('.').collect();
            let (part, piece) = (
                random.usize(..parts.len()),
                pieces[random.usize(..pieces.len())],
            );
            match random.u8(..8) {
                0 => _ = parts.remove(part),
                1 => parts.push(piece),
                _ => parts[part] = piece,
            }
            *word = parts.join(".");
        }
        let text = mutant.join(" ");
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let kernel = device.load(&[&text], &|_, _| None).ok()?.find_kernel("k")?;
            let params = out.to_le_bytes().repeat(1 << 13);
            Some(device.launch(
                &kernel,
                Launch {
                    check: case % 2 == 1,
                    workers: 1,
                    ..Launch::new(1, 64, &params)
                },
            ))
        }));
        let outcome = outcome.unwrap_or_else(|_| panic!("case {case}:\n{text}"));
        assert!(
            case > 0 || matches!(outcome, Some(Ok(_))),
            "the specimen itself gives {outcome:?}"
        );
        result += usize::from(outcome.is_some());
    }
    assert!(result > cases / 50, "only {result} mutants ran");
}
