//! Floating point in every format and rounding mode.
//!
//! The simulator rounds narrow formats by itself and leaves `f64` to LLVM's APFloat. So APFloat is
//! the reference for the narrow formats, and the host's processor for `f64`.

use crate::harness::{assert_results, evaluate, generate_rows, get_edge_floats, get_edge_integers};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
    ("rz", Round::TowardZero),
];
const NAN: u64 = 0x7fff_ffff;
const ONE: u64 = 0x3f80_0000;
const SIGN: u64 = 0x8000_0000;

fn generate_edge_rows<F: Float>() -> Vec<[u64; 4]> {
    generate_rows(
        &get_edge_floats(F::BITS as u32, F::PRECISION as u32 - 1),
        F::BITS as u32,
    )
}

fn float_from_bits<F: Float>(bits: u64) -> F {
    F::from_bits(bits.into())
}

/// Narrow formats have one NaN; for `f64` any will do.
#[track_caller]
fn assert_matches_reference<F: Float>(
    code: &str,
    rows: &[[u64; 4]],
    reference: impl Fn([u64; 4]) -> F,
) {
    for (&row, result) in rows.iter().zip(evaluate(code, rows)) {
        let expected = reference(row);
        let agrees = match (expected.is_nan(), F::BITS) {
            (true, 64) => float_from_bits::<F>(result).is_nan(),
            (true, bits) => result == (1 << (bits - 1)) - 1,
            _ => u128::from(result) == expected.to_bits(),
        };
        assert!(
            agrees,
            "{code} on {row:x?} gives {result:#x}, not {:#x}",
            expected.to_bits()
        );
    }
}

fn check_arithmetic<F: Float>(ty: &str, modes: &[(&str, Round)]) {
    let (rows, n) = (generate_edge_rows::<F>(), F::BITS);
    for &(mode, round) in modes {
        let code = |name: &str| format!("{name}.{mode}.{ty} d{n}, a{n}, b{n}");
        assert_matches_reference(&code("add"), &rows, |[a, b, ..]| {
            float_from_bits::<F>(a)
                .add_r(float_from_bits(b), round)
                .value
        });
        assert_matches_reference(&code("sub"), &rows, |[a, b, ..]| {
            float_from_bits::<F>(a)
                .sub_r(float_from_bits(b), round)
                .value
        });
        assert_matches_reference(&code("mul"), &rows, |[a, b, ..]| {
            float_from_bits::<F>(a)
                .mul_r(float_from_bits(b), round)
                .value
        });
        assert_matches_reference(&format!("{}, c{n}", code("fma")), &rows, |[a, b, c, _]| {
            float_from_bits::<F>(a)
                .mul_add_r(float_from_bits(b), float_from_bits(c), round)
                .value
        });
        if n == 32 {
            assert_matches_reference(&code("div"), &rows, |[a, b, ..]| {
                float_from_bits::<F>(a)
                    .div_r(float_from_bits(b), round)
                    .value
            });
            assert_matches_reference(&format!("rcp.{mode}.f32 d32, a32"), &rows, |[a, ..]| {
                float_from_bits::<F>(ONE)
                    .div_r(float_from_bits(a), round)
                    .value
            });
        }
    }
}

#[test]
fn narrow_arithmetic() {
    check_arithmetic::<Single>("f32", &MODES);
    check_arithmetic::<Half>("f16", &MODES[..1]);
    check_arithmetic::<BFloat>("bf16", &MODES[..1]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn arithmetic_in_the_hosts_rounding_modes() {
    macro_rules! on_host {
        ($instruction:literal, $mode:expr, $row:expr) => {{
            let [mut a, b, c, _]: [u64; 4] = $row;
            let control: [u32; 2] = [0x1f80 | $mode << 13, 0x1f80];
            // SAFETY: the rounding mode is back to its default before any Rust code runs.
            unsafe {
                std::arch::asm!(
                    "/* {b} {c} */ ldmxcsr [{control}]", $instruction, "ldmxcsr [{control} + 4]",
                    control = in(reg) &control, a = inout(xmm_reg) a, b = in(xmm_reg) b, c = in(xmm_reg) c,
                );
            }
            a
        }};
    }
    let rows = generate_edge_rows::<Double>();
    for (number, (mode, _)) in (0..).zip(MODES) {
        let code = |name: &str| format!("{name}.{mode}.f64 d64, a64, b64");
        assert_matches_reference::<Double>(&code("add"), &rows, |row| {
            float_from_bits(on_host!("addsd {a}, {b}", number, row))
        });
        assert_matches_reference::<Double>(&code("sub"), &rows, |row| {
            float_from_bits(on_host!("subsd {a}, {b}", number, row))
        });
        assert_matches_reference::<Double>(&code("mul"), &rows, |row| {
            float_from_bits(on_host!("mulsd {a}, {b}", number, row))
        });
        assert_matches_reference::<Double>(&code("div"), &rows, |row| {
            float_from_bits(on_host!("divsd {a}, {b}", number, row))
        });
        assert_matches_reference::<Double>(&format!("sqrt.{mode}.f64 d64, a64"), &rows, |row| {
            float_from_bits(on_host!("sqrtsd {a}, {a}", number, row))
        });
        assert_matches_reference::<Single>(
            &format!("sqrt.{mode}.f32 d32, a32"),
            &generate_edge_rows::<Single>(),
            |row| float_from_bits(on_host!("sqrtss {a}, {a}", number, row)),
        );
        if is_x86_feature_detected!("fma") {
            assert_matches_reference::<Double>(&(code("fma") + ", c64"), &rows, |row| {
                float_from_bits(on_host!("vfmadd213sd {a}, {b}, {c}", number, row))
            });
        }
    }
}

fn check_narrowing<From: FloatConvert<To>, To: Float>(to: &str, from: &str) {
    let mut rows = generate_edge_rows::<From>();
    // The narrow format's own edges, and the values just beside them and half-way to the next.
    for edge in get_edge_floats(To::BITS as u32, To::PRECISION as u32 - 1) {
        let shift = From::PRECISION - To::PRECISION;
        let exponent = float_from_bits::<To>(edge)
            .ilogb()
            .clamp(To::MIN_EXP - To::PRECISION as i32, To::MAX_EXP);
        let near = (From::from_u128(1).value.scalbn(exponent).to_bits() as u64)
            | (edge & ((1 << (To::PRECISION - 1)) - 1)) << shift;
        rows.extend([0, 1 << (shift - 1)].into_iter().flat_map(|half| {
            [-1, 0, 1].map(|step| [(near + half).wrapping_add_signed(step), 0, 0, 0])
        }));
    }
    for (mode, round) in MODES {
        assert_matches_reference::<To>(
            &format!("cvt.{mode}.{to}.{from} d{}, a{}", To::BITS, From::BITS),
            &rows,
            |[a, ..]| {
                float_from_bits::<From>(a)
                    .convert_r(round, &mut false)
                    .value
            },
        );
    }
}

#[test]
fn conversions_between_formats() {
    check_narrowing::<Double, Single>("f32", "f64");
    check_narrowing::<Double, Half>("f16", "f64");
    check_narrowing::<Double, BFloat>("bf16", "f64");
    check_narrowing::<Single, Half>("f16", "f32");
    check_narrowing::<Single, BFloat>("bf16", "f32");
    let all: Vec<_> = (0..=0xffff).map(|bits| [bits, 0, 0, 0]).collect();
    assert_matches_reference::<Single>("cvt.f32.f16 d32, a16", &all, |[a, ..]| {
        float_from_bits::<Half>(a).convert(&mut false).value
    });
    assert_matches_reference::<Double>("cvt.f64.bf16 d64, a16", &all, |[a, ..]| {
        float_from_bits::<BFloat>(a).convert(&mut false).value
    });
}

fn check_integer_conversions<F: Float>(ty: &str) {
    let single_operands = |rows: Vec<[u64; 4]>| {
        rows.into_iter()
            .rev()
            .take(1100)
            .map(|row| [row[1], 0, 0, 0])
            .collect::<Vec<_>>()
    };
    let (integers, floats, n) = (
        single_operands(generate_rows(&get_edge_integers(), 64)),
        single_operands(generate_edge_rows::<F>()),
        F::BITS,
    );
    for (mode, round) in MODES {
        assert_matches_reference(
            &format!("cvt.{mode}i.{ty}.{ty} d{n}, a{n}"),
            &floats,
            |[a, ..]| float_from_bits::<F>(a).round_to_integral(round).value,
        );
        for bits in [16, 32, 64] {
            let unused = 64 - bits;
            assert_matches_reference(
                &format!("cvt.{mode}.{ty}.u{bits} d{n}, a{bits}"),
                &integers,
                |[a, ..]| F::from_u128_r((a << unused >> unused).into(), round).value,
            );
            assert_matches_reference(
                &format!("cvt.{mode}.{ty}.s{bits} d{n}, a{bits}"),
                &integers,
                |[a, ..]| F::from_i128_r(((a << unused) as i64 >> unused).into(), round).value,
            );
            for kind in ['u', 's'] {
                let code = format!("cvt.{mode}i.{kind}{bits}.{ty} d{bits}, a{n}");
                for (row, result) in floats.iter().zip(evaluate(&code, &floats)) {
                    let value = float_from_bits::<F>(row[0]);
                    let expected = match kind {
                        _ if value.is_nan() => u64::from(n == 64 || bits == 64) << (bits - 1),
                        'u' => value.to_u128_r(bits, round, &mut false).value as u64,
                        _ => value.to_i128_r(bits, round, &mut false).value as u64,
                    };
                    assert_eq!(
                        result,
                        expected << unused >> unused,
                        "{code} on {:#x}",
                        row[0]
                    );
                }
            }
        }
    }
}

#[test]
fn conversions_to_and_from_integers() {
    check_integer_conversions::<Double>("f64");
    check_integer_conversions::<Single>("f32");
    check_integer_conversions::<Half>("f16");
    check_integer_conversions::<BFloat>("bf16");
}

#[test]
fn flushing_and_clamping() {
    assert_results(
        "add.ftz.f32 d32, a32, b32",
        &[&[1, 1, 0], &[SIGN | 1, SIGN | 1, SIGN]],
    );
    assert_results(
        "mul.ftz.f32 d32, a32, b32",
        &[&[0x0080_0000, 0xbf00_0000, SIGN]],
    );
    assert_results("setp.eq.ftz.f32 d1, a32, b32", &[&[1, SIGN, 1]]);
    assert_results("abs.ftz.f32 d32, a32", &[&[SIGN | 5, 0]]);
    assert_results("cvt.ftz.f64.f32 d64, a32", &[&[SIGN | 1, 1 << 63]]);
    assert_results("cvt.rpi.ftz.s32.f32 d32, a32", &[&[1, 0]]);
    assert_results(
        "cvt.sat.f32.f32 d32, a32",
        &[
            &[NAN, 0],
            &[0x4000_0000, ONE],
            &[SIGN | ONE, 0],
            &[0x3f00_0000, 0x3f00_0000],
        ],
    );
    assert_results(
        "fma.rn.relu.f16 d16, a16, b16, c16",
        &[&[0xbc00, 0x3c00, 0, 0], &[0x7e00, 0, 0, 0x7fff]],
    );
    assert_results(
        "cvt.rn.satfinite.f16.f32 d16, a32",
        &[&[0x7f80_0000, 0x7bff], &[0xff00_0000, 0xfbff]],
    );
}

#[test]
fn min_max_and_sign_operations() {
    assert_results(
        "min.f32 d32, a32, b32",
        &[
            &[0, SIGN, SIGN],
            &[SIGN, 0, SIGN],
            &[NAN, ONE, ONE],
            &[ONE, NAN, ONE],
            &[0xffc0_0000, 0x7fc0_0000, NAN],
        ],
    );
    assert_results(
        "max.f32 d32, a32, b32",
        &[&[SIGN, 0, 0], &[SIGN | 2, SIGN | 1, SIGN | 1]],
    );
    assert_results("max.NaN.f32 d32, a32, b32", &[&[0x7fc0_0000, ONE, NAN]]);
    assert_results(
        "max.xorsign.abs.f32 d32, a32, b32",
        &[&[SIGN | ONE, 5, SIGN | ONE], &[SIGN | ONE, SIGN, ONE]],
    );
    assert_results("copysign.f32 d32, a32, b32", &[&[SIGN, ONE, SIGN | ONE]]);
    assert_results(
        "testp.normal.f32 d1, a32",
        &[&[0, 1], &[1, 0], &[ONE, 1], &[0x7f80_0000, 0]],
    );
    assert_results("testp.finite.f64 d1, a64", &[&[1, 1], &[0xfff0 << 48, 0]]);
    assert_results(
        "testp.notanumber.f32 d1, a32",
        &[&[0x7f80_0001, 1], &[0x7f80_0000, 0]],
    );
}

#[test]
fn packed_half_operations() {
    assert_results(
        "add.f16x2 d32, a32, b32",
        &[&[0x3c00_4000, 0x3c00_c400, 0x4000_c000]],
    );
    assert_results("neg.bf16x2 d32, a32", &[&[0x3f80_8000, 0xbf80_0000]]);
    assert_results(
        "cvt.rn.bf16x2.f32 d32, a32, b32",
        &[&[ONE, 0xc000_0000, 0x3f80_c000]],
    );
    assert_results(
        "setp.lt.f16x2 %p0|d1, a32, b32",
        &[
            &[0x0001_0002, 0x0002_0001, 1],
            &[0x0002_0001, 0x0001_0002, 0],
        ],
    );
    assert_results(
        "set.gt.f16x2.f16x2 d32, a32, b32",
        &[&[0x0002_0001, 0x0001_0002, 0x3c00_0000]],
    );
}

#[test]
fn approximations_at_their_special_values() {
    let infinity = 0x7f80_0000;
    assert_results(
        "ex2.approx.f32 d32, a32",
        &[
            &[SIGN | infinity, 0],
            &[0x4040_0000, 0x4100_0000],
            &[0xc315_0000, 1],
        ],
    );
    assert_results("ex2.approx.ftz.f32 d32, a32", &[&[0xc315_0000, 0]]);
    assert_results(
        "lg2.approx.f32 d32, a32",
        &[&[0, SIGN | infinity], &[SIGN | ONE, NAN]],
    );
    assert_results(
        "rsqrt.approx.f32 d32, a32",
        &[&[SIGN, SIGN | infinity], &[0x4080_0000, 0x3f00_0000]],
    );
    assert_results(
        "div.approx.f32 d32, a32, b32",
        &[
            &[0x7f00_0000, 0x7f00_0000, 0],
            &[infinity, 0x7f00_0000, NAN],
        ],
    );
    assert_results(
        "div.full.f32 d32, a32, b32",
        &[&[0x7f00_0000, 0x7f00_0000, ONE]],
    );
    assert_results(
        "rcp.approx.ftz.f64 d64, a64",
        &[
            &[0x4008_0000_1234_5678, 0x3fd5_5555 << 32],
            &[1, 0x7ff0 << 48],
        ],
    );
}
