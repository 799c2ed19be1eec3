//! Integer instructions that LLVM has no portable counterpart for, against the ISA's definitions.

use crate::harness::{assert_results, evaluate, generate_rows, get_edge_integers};

const ONES: u64 = 0xffff_ffff;
const MIN: u64 = 0x8000_0000;
const MAX: u64 = 0x7fff_ffff;

#[test]
fn saturating_arithmetic() {
    assert_results(
        "add.sat.s32 d32, a32, b32",
        &[&[MAX, 1, MAX], &[MIN, ONES, MIN], &[5, ONES, 4]],
    );
    assert_results(
        "sub.sat.s32 d32, a32, b32",
        &[&[MIN, 1, MIN], &[0, MIN, MAX]],
    );
    assert_results(
        "mad.hi.sat.s32 d32, a32, b32, c32",
        &[&[MAX, MAX, MAX, MAX], &[MIN, MAX, MIN, MIN]],
    );
    assert_results(
        "cvt.sat.u8.s32 d32, a32",
        &[&[ONES, 0], &[256, 255], &[7, 7]],
    );
    assert_results("cvt.sat.s16.u64 d16, a64", &[&[u64::MAX, 0x7fff]]);
    assert_results("cvt.sat.s8.s32 d32, a32", &[&[MIN, 0xffff_ff80]]);
    assert_results("max.relu.s32 d32, a32, b32", &[&[ONES, MIN, 0], &[3, 4, 4]]);
    assert_results(
        "min.s16x2 d32, a32, b32",
        &[&[0x8000_0001, 0x0001_0002, 0x8000_0001]],
    );
    assert_results(
        "add.u16x2 d32, a32, b32",
        &[&[0x0001_ffff, 0x0001_0001, 0x0002_0000]],
    );
}

#[test]
fn division_never_traps() {
    assert_results("div.s32 d32, a32, b32", &[&[MIN, ONES, MIN], &[7, 0, ONES]]);
    assert_results(
        "rem.s64 d64, a64, b64",
        &[&[1 << 63, u64::MAX, 0], &[7, 0, u64::MAX]],
    );
}

#[test]
fn shifts_clamp_their_counts() {
    assert_results(
        "shl.b32 d32, a32, b32",
        &[&[1, 31, MIN], &[1, 32, 0], &[1, 64, 0], &[1, ONES, 0]],
    );
    assert_results(
        "shr.u16 d16, a16, b32",
        &[&[0x8000, 15, 1], &[0x8000, 16, 0]],
    );
    assert_results(
        "shr.s32 d32, a32, b32",
        &[&[MIN, 32, ONES], &[MIN, 300, ONES], &[MAX, 32, 0]],
    );
    assert_results("shr.u64 d64, a64, b32", &[&[u64::MAX, 64, 0]]);
    assert_results(
        "shf.l.clamp.b32 d32, a32, b32, c32",
        &[&[0xa000_0000, 1, 4, 0x1a], &[5, 6, 40, 5]],
    );
    assert_results(
        "shf.r.wrap.b32 d32, a32, b32, c32",
        &[&[0x10, 0xb, 36, 0xb000_0001], &[5, 6, 32, 5]],
    );
}

#[test]
fn bit_fields_follow_the_pseudocode() {
    let mut random = fastrand::Rng::with_seed(2);
    let counts = [0, 1, 7, 31, 32, 33, 63, 64, 65, 255, 256, 260];
    let rows: Vec<_> = (0..2000)
        .map(|_| {
            [
                random.u64(..),
                random.u64(..),
                counts[random.usize(..12)],
                counts[random.usize(..12)],
            ]
        })
        .collect();
    for bits in [32, 64] {
        let (top, from_bits) = (bits - 1, |bit: &dyn Fn(u64) -> u64| {
            (0..bits).fold(0, |value, i| value | (bit(i) & 1) << i)
        });
        for kind in ['u', 's'] {
            let results = evaluate(
                &format!("bfe.{kind}{bits} d{bits}, a{bits}, c32, e32"),
                &rows,
            );
            for (&[a, _, start, length], result) in rows.iter().zip(results) {
                let (start, length) = (start & 255, length & 255);
                let sign = if kind == 'u' || length == 0 {
                    0
                } else {
                    a >> (start + length - 1).min(top)
                };
                assert_eq!(
                    result,
                    from_bits(&|i| if i < length && start + i <= top {
                        a >> (start + i)
                    } else {
                        sign
                    }),
                    "{a:#x} {start} {length}"
                );
            }
        }
        let results = evaluate(
            &format!("bfi.b{bits} d{bits}, a{bits}, b{bits}, c32, e32"),
            &rows,
        );
        for (&[a, b, start, length], result) in rows.iter().zip(results) {
            let field = (start & 255)..(start & 255) + (length & 255);
            assert_eq!(
                result,
                from_bits(&|i| if field.contains(&i) {
                    a >> (i - field.start)
                } else {
                    b >> i
                })
            );
        }
    }
}

#[test]
fn bit_searches() {
    assert_results("bfind.u32 d32, a32", &[&[0, ONES], &[1, 0], &[MIN, 31]]);
    assert_results(
        "bfind.s64 d32, a64",
        &[&[u64::MAX, ONES], &[u64::MAX - 4, 2], &[1 << 40, 40]],
    );
    assert_results("bfind.shiftamt.u32 d32, a32", &[&[0, ONES], &[1, 31]]);
    let set = 0xaaaa_aaaa;
    assert_results(
        "fns.b32 d32, a32, b32, c32",
        &[
            &[set, 3, 1, 3],
            &[set, 3, ONES, 3],
            &[set, 2, 1, 3],
            &[set, 2, ONES, 1],
            &[set, 2, 0, ONES],
            &[set, 30, 2, ONES],
        ],
    );
    assert_results(
        "bmsk.clamp.b32 d32, a32, b32",
        &[&[1, 2, 6], &[30, 40, 0xc000_0000], &[32, 1, 0]],
    );
    assert_results("bmsk.wrap.b32 d32, a32, b32", &[&[33, 34, 6], &[1, 32, 0]]);
    assert_results(
        "szext.clamp.s32 d32, a32, b32",
        &[&[0x80, 8, 0xffff_ff80], &[0x80, 0, 0], &[MIN, 40, MIN]],
    );
    assert_results(
        "szext.wrap.u32 d32, a32, b32",
        &[&[ONES, 36, 15], &[ONES, 32, 0]],
    );
}

#[test]
fn byte_permutations() {
    let (low, high) = (0x3322_1100, 0x7766_5584);
    assert_results(
        "prmt.b32 d32, a32, b32, c32",
        &[
            &[low, high, 0x7531, 0x7755_3311],
            &[low, high, 0x9c40, 0x00ff_8400],
        ],
    );
    for (mode, result) in [
        ("f4e", 0x8433_2211),
        ("b4e", 0x6677_0011),
        ("rc8", 0x1111_1111),
        ("ecl", 0x3322_1111),
        ("ecr", 0x1111_1100),
        ("rc16", 0x3322_3322),
    ] {
        assert_results(
            &format!("prmt.b32.{mode} d32, a32, b32, c32"),
            &[&[low, high, 1, result]],
        );
    }
    assert_results(
        "lop3.b32 d32, a32, b32, c32, 0xca",
        &[&[0xff00, 0x1234, 0x5678, 0x1278]],
    );
    assert_results(
        "mov.b32 {%h0, %h1}, a32; mov.b64 d64, {%h1, %h0, b16, %h1}",
        &[&[0x1111_8222, 0x8333, 0x1111_8333_8222_1111]],
    );
}

#[test]
fn narrow_products() {
    assert_results(
        "mul24.lo.s32 d32, a32, b32",
        &[&[0x00ff_ffff, 0x7700_0002, 0xffff_fffe]],
    );
    assert_results(
        "mad24.hi.u32 d32, a32, b32, c32",
        &[&[0xff_ffff, 0xff_ffff, 1, 0xffff_fe01]],
    );
    assert_results(
        "dp4a.s32.u32 d32, a32, b32, c32",
        &[&[0xff01_0203, 0xff01_0101, 1, 0xffff_ff08]],
    );
    assert_results(
        "dp2a.hi.u32.s32 d32, a32, b32, c32",
        &[&[0x0002_0003, 0xff04_7f7f, 0, 10]],
    );
    assert_results("sad.s32 d32, a32, b32, c32", &[&[ONES, 4, 10, 15]]);
    assert_results(
        "mad.wide.s16 d32, a16, b16, c32",
        &[&[0x8000, 2, 1, 0xffff_0001]],
    );
}

#[test]
fn carries_chain() {
    let rows = generate_rows(&get_edge_integers(), 64);
    let split = "mov.b64 {%r1, %r2}, a64; mov.b64 {%r3, %r4}, b64;";
    let check = |code: &str, reference: fn(u64, u64) -> u64| {
        for (&[a, b, ..], result) in rows.iter().zip(evaluate(
            &format!("{split} {code}; mov.b64 d64, {{%r1, %r2}}"),
            &rows,
        )) {
            assert_eq!(result, reference(a, b), "{code} on {a:#x} {b:#x}");
        }
    };
    check(
        "add.cc.u32 %r1, %r1, %r3; addc.cc.u32 %r2, %r2, %r4",
        u64::wrapping_add,
    );
    check(
        "sub.cc.u32 %r1, %r1, %r3; subc.u32 %r2, %r2, %r4",
        u64::wrapping_sub,
    );
    check(
        "mad.lo.cc.u32 %r1, %r3, %r4, %r1; madc.hi.u32 %r2, %r3, %r4, %r2",
        |a, b| a.wrapping_add((b & ONES) * (b >> 32)),
    );
}

#[test]
fn comparisons_combine() {
    assert_results(
        "setp.lt.and.s32 %p0|d1, a32, b32, !c1",
        &[&[1, 2, 0, 0], &[2, 1, 0, 1], &[2, 1, 1, 0]],
    );
    assert_results(
        "setp.hs.xor.u32 d1, a32, b32, c1",
        &[&[ONES, 1, 0, 1], &[ONES, 1, 1, 0]],
    );
    assert_results(
        "set.gt.u32.s32 d32, a32, b32",
        &[&[1, ONES, ONES], &[ONES, 1, 0]],
    );
    assert_results("set.eq.f32.u32 d32, a32, b32", &[&[3, 3, 0x3f80_0000]]);
    assert_results(
        "slct.u32.s32 d32, a32, b32, c32",
        &[&[1, 2, 0, 1], &[1, 2, MIN, 2]],
    );
    assert_results(
        "slct.u32.f32 d32, a32, b32, c32",
        &[&[1, 2, MIN, 1], &[1, 2, MAX, 2]],
    );
    assert_results("cnot.b16 d16, a16", &[&[0, 1], &[0x8000, 0]]);
}
