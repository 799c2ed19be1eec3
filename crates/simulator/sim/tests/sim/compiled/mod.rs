//! Differential tests on compiled code. LLVM compiles the same IR for the simulator and for the
//! host, and the answers must agree; libdevice's routines must agree with the host's C library.

mod case;
mod targets;

use self::case::Case;
use self::targets::{Host, compile_for_device};
use crate::harness::create_device;
use anyhow::{Context, Result};
use warpomp_toolchain::Cuda;

const INTEGER_TYPES: [&str; 7] = [
    "i8",
    "i16",
    "i32",
    "i64",
    "<2 x i16>",
    "<4 x i8>",
    "<2 x i32>",
];
const FLOAT_TYPES: [&str; 4] = ["half", "float", "double", "<2 x half>"];

/// See [`Case::new`] for the capitals.
const INTEGER_CODE: &[&str] = &[
    "%r = add T %a, %b",
    "%r = sub T %a, %b",
    "%r = mul T %a, %b",
    "%m = mul T %a, %b \n %r = add T %m, %c",
    "%x = xor T %a, %b \n %y = and T %x, %c \n %r = or T %y, %b",
    "%n = call T @llvm.umax.S(T %b, T splat(1)) \n %q = udiv T %a, %n \n %m = urem T %c, %n \n %r = xor T %q, %m",
    "%h = ashr T %a, splat(1) \n %n = or T %b, splat(1) \n %q = sdiv T %h, %n \n %m = srem T %h, %n \n %r = xor T %q, %m",
    "%q = sdiv T %a, splat(7) \n %m = urem T %b, splat(10) \n %r = add T %q, %m",
    "%n = and T %b, splat(TOP) \n %r = shl T %a, %n",
    "%n = and T %b, splat(TOP) \n %r = lshr T %a, %n",
    "%n = and T %b, splat(TOP) \n %r = ashr T %a, %n",
    "%s = lshr T %a, splat(3) \n %r = and T %s, splat(15)",
    "%s = shl T %a, splat(2) \n %r = ashr T %s, splat(5)",
    "%p = icmp slt T %a, %b \n %q = icmp uge T %a, %c \n %x = xor P %p, %q \n %r = select P %x, T %b, T %c",
    "%p = icmp ule T %a, %b \n %r = sext P %p to T",
    "%p = icmp sgt T %a, %b \n %r = zext P %p to T",
    "%r = call T @llvm.abs.S(T %a, i1 0)",
    "%r = call T @llvm.ctlz.S(T %a, i1 0)",
    "%r = call T @llvm.cttz.S(T %a, i1 0)",
];
const INTEGER_INTRINSICS: &[(&str, usize)] = &[
    ("smin", 2),
    ("smax", 2),
    ("umin", 2),
    ("umax", 2),
    ("sadd.sat", 2),
    ("uadd.sat", 2),
    ("ssub.sat", 2),
    ("usub.sat", 2),
    ("ctpop", 1),
    ("bitreverse", 1),
    ("fshl", 3),
    ("fshr", 3),
];
const FLOAT_CODE: &[&str] = &[
    "%r = fadd T %a, %b",
    "%r = fsub T %a, %b",
    "%r = fmul T %a, %b",
    "%r = fdiv T %a, %b",
    "%r = fneg T %a",
];
const FLOAT_INTRINSICS: &[(&str, usize)] = &[
    ("sqrt", 1),
    ("fabs", 1),
    ("floor", 1),
    ("ceil", 1),
    ("trunc", 1),
    ("rint", 1),
    ("copysign", 2),
];
const FLOAT_COMPARISONS: [&str; 14] = [
    "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge",
    "uno",
];

fn build_instruction_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (types, code, intrinsics) in [
        (&INTEGER_TYPES[..], INTEGER_CODE, INTEGER_INTRINSICS),
        (&FLOAT_TYPES, FLOAT_CODE, FLOAT_INTRINSICS),
    ] {
        for ty in types {
            cases.extend(code.iter().map(|code| Case::new(ty, code)));
            cases.extend(
                intrinsics
                    .iter()
                    .map(|&(name, arity)| Case::from_call(ty, &format!("llvm.{name}.S"), arity)),
            );
        }
    }
    for ty in FLOAT_TYPES {
        cases.extend(FLOAT_COMPARISONS.map(|test| {
            Case::new(
                ty,
                &format!("%p = fcmp {test} T %a, %b \n %r = select P %p, T %a, T %c"),
            )
        }));
    }
    for ty in ["float", "double"] {
        cases.extend([
            Case::from_call(ty, "llvm.fma.S", 3),
            Case::from_call(ty, "llvm.round.S", 1),
        ]);
        for (sign, bits) in ["s", "u"]
            .into_iter()
            .flat_map(|sign| [8, 32, 64].map(|bits| (sign, bits)))
        {
            cases.push(Case::new(ty, &format!("%i = call i{bits} @llvm.fpto{sign}i.sat.i{bits}.S(T %a) \n %r = {sign}itofp i{bits} %i to T")));
        }
    }
    for (ty, wide) in [("i16", "i32"), ("i32", "i64"), ("i64", "i128")] {
        cases.push(Case::from_call(ty, "llvm.bswap.S", 1));
        for (extend, operation) in ["sext", "zext"]
            .into_iter()
            .flat_map(|extend| ["mul", "add", "sub"].map(|operation| (extend, operation)))
        {
            let widened = format!(
                "%x = {extend} T %a to {wide} \n %y = {extend} T %b to {wide} \n %z = {operation} {wide} %x, %y"
            );
            cases.push(Case::new(
                ty,
                &format!(
                    "{widened} \n %h = lshr {wide} %z, {} \n %r = trunc {wide} %h to T",
                    &ty[1..]
                ),
            ));
        }
    }
    cases.push(Case::new(
        "<4 x i8>",
        "%r = shufflevector T %a, T %b, <4 x i32> <i32 7, i32 0, i32 5, i32 2>",
    ));
    cases
}

#[test]
fn llvm_output_matches_the_host() -> Result<()> {
    let cases = build_instruction_cases();
    let host = Host::compile(&cases)?;
    for (major, arch) in [(22, "sm_90"), (22, "sm_75"), (19, "sm_80")] {
        let mismatches =
            host.find_mismatches(&cases, &compile_for_device(&cases, major, arch, None)?, 0)?;
        assert!(
            mismatches.is_empty(),
            "LLVM {major}, {arch}:\n{}",
            mismatches.join("\n")
        );
    }
    Ok(())
}

/// The host has no reference for these, but each instruction that they become must be known.
#[test]
fn llvm_output_for_atomics_and_bfloat_loads() -> Result<()> {
    let mut cases = Vec::new();
    let mut on_memory = |ty, code: String| {
        cases.push(Case::new(
            ty,
            &format!("%p = inttoptr i64 %c0 to ptr \n {code}"),
        ))
    };
    let orders = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
    for (ty, order) in ["i8", "i16", "i32", "i64"]
        .into_iter()
        .flat_map(|ty| orders.map(|order| (ty, order)))
    {
        for operation in
            "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap".split(' ')
        {
            on_memory(
                ty,
                format!("%r = atomicrmw {operation} ptr %p, T %a {order}"),
            );
        }
        on_memory(
            ty,
            format!(
                "%x = cmpxchg ptr %p, T %a, T %b {order} monotonic \n %r = extractvalue {{T, i1}} %x, 0"
            ),
        );
        on_memory(ty, "store atomic T %a, ptr %p monotonic, align 8 \n %r = load atomic T, ptr %p monotonic, align 8".into());
    }
    for ty in ["half", "bfloat", "float", "double"] {
        for operation in ["fadd", "fsub", "fmax", "fmin"] {
            on_memory(
                ty,
                format!("%r = atomicrmw {operation} ptr %p, T %a seq_cst"),
            );
        }
        on_memory(ty, "%u = load volatile <8 x T>, ptr %p \n %w = fadd <8 x T> %u, %u \n store <8 x T> %w, ptr %p \n %r = fneg T %a".into());
        for other in ["i16", "i32", "i64"] {
            on_memory(
                ty,
                format!("%i = fptosi T %a to {other} \n %r = uitofp {other} %i to T"),
            );
        }
    }
    for ty in ["bfloat", "<2 x bfloat>", "<2 x half>"] {
        cases.extend(FLOAT_CODE.iter().map(|code| Case::new(ty, code)));
        cases.extend(FLOAT_COMPARISONS.map(|test| {
            Case::new(
                ty,
                &format!("%p = fcmp {test} T %a, %b \n %r = select P %p, T %a, T %c"),
            )
        }));
        let intrinsics =
            FLOAT_INTRINSICS
                .iter()
                .copied()
                .chain([("minnum", 2), ("maxnum", 2), ("fma", 3)]);
        cases.extend(
            intrinsics.map(|(name, arity)| Case::from_call(ty, &format!("llvm.{name}.S"), arity)),
        );
    }
    for (major, arch) in [(22, "sm_90"), (22, "sm_80"), (22, "sm_75"), (19, "sm_90")] {
        create_device()
            .load(
                &[&compile_for_device(&cases, major, arch, None)?],
                &|_, _| None,
            )
            .with_context(|| format!("LLVM {major}, {arch}"))?;
    }
    Ok(())
}

/// The whole of libdevice is loaded, so each instruction in it must be known.
#[test]
fn libdevice_agrees_with_the_c_library() -> Result<()> {
    /// CUDA's documentation allows these functions at most 10, and the host's have errors too.
    const ULPS: u64 = 12;
    let unary = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p cbrt erf erfc logb";
    let binary = "pow atan2 hypot fmod remainder fdim";
    let mut cases = Vec::new();
    for (name, arity) in unary
        .split(' ')
        .map(|name| (name, 1))
        .chain(binary.split(' ').map(|name| (name, 2)))
    {
        for (ty, suffix) in [("float", "f"), ("double", "")] {
            let declarations = format!(
                "declare {ty} @LIB{name}{suffix}({})",
                vec![ty; arity].join(", ")
            );
            cases.push(Case {
                declarations,
                ..Case::from_call(ty, &format!("LIB{name}{suffix}"), arity)
            });
        }
    }
    let ptx = compile_for_device(
        &cases,
        22,
        "sm_90",
        Some(&Cuda::find(None, 22)?.libdevice()),
    )?;
    assert!(
        ptx.contains("__nv_cyl_bessel_i0"),
        "unused routines are kept"
    );
    let mismatches = Host::compile(&cases)?.find_mismatches(&cases, &ptx, ULPS)?;
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    Ok(())
}
