//! The parser on what compilers write, on generated programs, and on malformed input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpomp_ptx::{Instruction, Linkage, Literal, Operand, Relocation, Space, Statement, parse};

/// PTX with the unusual syntax that clang emits.
const SAMPLE_PTX: &str = r#"//
.version 8.8
.target sm_90, debug
.address_size 64
.extern .func (.param .b32 func_retval0) vprintf(.param .b64 a, .param .b64 b);
.func stop() .noreturn;
.global .align 1 .b8 _$_str[4] = {104, 105};
.weak .global .align 8 .u64 table[3] = {18446744073709551615, generic(_$_str)+1, stop};
.global .align 1 .u8 packed[2] = {0xFF(generic(table)), 0xFF00(generic(table))};
.extern .shared .align 16 .b8 dynamic[];
/* two
   lines */
.weak .entry kernel(.param .u64 .ptr .global .align 1 kernel_param_0) .maxntid 128, 2, 1 .minnctapersm 2
{
	.reg .pred %p<3>; .reg.b64 %SP, %SPL;
	.loc 1 8 3, function_name $L__info_string0+4, inlined_at 1 20 5
	@!%p1 atom.acquire.sys.shared::cta.cas.b32 %r1, [%rd1+-8], 0, -1;
	{ // callseq 0
	prototype_0 : .callprototype ()_ (.param .b64 _);
	call %rd2,
	(param0), prototype_0;
	}
$L_brx_0: .branchtargets
	$L__BB0_1, $L__BB0_1;
	brx.idx %r1, $L_brx_0;
$L__BB0_1:
	.pragma "nounroll";
	ret;
}
	.section .debug_str { $L__info_string0: .b8 102, 0 }
	.file 1 "/caf\303\251/a \"b\".c"
"#;

fn collect_instructions<'a>(body: &[Statement<'a>]) -> Vec<Instruction<'a>> {
    let instruction = |statement: &Statement<'a>| match statement {
        Statement::Instruction(instruction) => Some(instruction.clone()),
        _ => None,
    };
    body.iter().filter_map(instruction).collect()
}

#[test]
fn parses_clang_output() {
    let module = parse(SAMPLE_PTX).unwrap();
    assert_eq!((module.version, module.target), ("8.8", "sm_90"));
    assert_eq!(module.files, [(1, "/café/a \"b\".c".into())]);

    let [text, table, packed, dynamic] = &module.variables[..] else {
        panic!("{module:?}")
    };
    assert_eq!(
        (text.name, text.bytes, &text.initial[..]),
        ("_$_str", 4, &b"hi"[..])
    );
    assert_eq!(
        (table.linkage, &table.initial[..8]),
        (Linkage::Weak, &[0xff; 8][..])
    );
    assert_eq!(
        table.relocations[0],
        Relocation {
            at: 8..16,
            symbol: "_$_str",
            addend: 1,
            generic: true,
            shift: 0
        }
    );
    assert_eq!(
        (
            packed.relocations[1].at.clone(),
            packed.relocations[1].shift
        ),
        (1..2, 8)
    );
    assert_eq!(
        (dynamic.space, dynamic.bytes, dynamic.align),
        (Space::Shared, 0, 16)
    );

    let kernel = &module.functions[2];
    assert_eq!(
        (
            kernel.max_threads,
            kernel.params[0].space,
            kernel.params[0].align
        ),
        (Some(256), Space::Param, 8)
    );
    assert!(
        SAMPLE_PTX[kernel.span.clone()].starts_with(".weak .entry")
            && SAMPLE_PTX[kernel.span.clone()].ends_with("ret;\n}")
    );
    let body = kernel.body.as_deref().unwrap();
    assert!(body.contains(&Statement::Source { file: 1, line: 8 }));
    assert!(body.contains(&Statement::BranchTargets("$L_brx_0", vec!["$L__BB0_1"; 2])));
    let code = collect_instructions(body);
    assert_eq!(
        code.iter()
            .map(|instruction| instruction.line)
            .collect::<Vec<_>>(),
        [17, 20, 25, 28]
    );
    assert_eq!(
        (code[0].guard, code[0].opcode),
        (Some(("%p1", true)), "atom.acquire.sys.shared::cta.cas.b32")
    );
    assert_eq!(code[0].operands[1], Operand::Address(Some("%rd1"), -8));
}

#[test]
fn every_line_ending_gives_the_same_lines() {
    let lines = |text: &str| {
        collect_instructions(parse(text).unwrap().functions[2].body.as_ref().unwrap())
            .iter()
            .map(|i| i.line)
            .collect::<Vec<_>>()
    };
    for ending in ["\r\n", "\0"] {
        assert_eq!(lines(&SAMPLE_PTX.replace('\n', ending)), lines(SAMPLE_PTX));
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, line, expected_message) in [
        ("", 1, "`.version`"),
        ("\u{7f}ELF", 1, "byte 0x7f"),
        (".version 8.0\n.address_size 32", 2, "64-bit"),
        (
            ".version 8.0\n\n.global .u32 x[2] = {1, 2, 3};",
            3,
            "does not fit",
        ),
        (
            ".version 8.0\n.global .u64 x[4294967296][4294967296];",
            2,
            "too large",
        ),
        (".version 8.0\n.global .align 3 .u8 x;", 2, "power of two"),
        (
            ".version 8.0\n.func f() {\nmov.u64 x, 18446744073709551616;}",
            3,
            "a number",
        ),
        (".version 8.0\n.func f() {\nret;", 3, "end of input"),
        (".version 8.0\n/* open", 2, "unterminated comment"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(
            error.line == line && error.message.contains(expected_message),
            "{text:?}: {error}"
        );
    }
}

#[test]
fn excessive_nesting_is_rejected() {
    for opening in [
        ".func f() ",
        ".func f() { mov.b32 a, ",
        ".global .u8 x[1] = ",
        ".func ",
    ] {
        for bracket in ["{", "(", "[", "-", "!"] {
            assert!(
                parse(&format!(
                    ".version 8.0 {opening}{}",
                    bracket.repeat(1 << 20)
                ))
                .is_err()
            );
        }
    }
}

#[test]
fn truncated_function_is_rejected() {
    let span = parse(SAMPLE_PTX).unwrap().functions[2].span.clone();
    for end in 0..SAMPLE_PTX.len() {
        let outcome = parse(&SAMPLE_PTX[..end]);
        assert!(
            outcome.is_err() || end <= span.start || end >= span.end,
            "{}",
            &SAMPLE_PTX[..end]
        );
    }
}

fn arb_name() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "%r1",
        "%tid.x",
        "$L__BB0_2",
        "_",
        "_$_str",
        "e5",
        "generic",
    ])
}

/// An operand that is no list, and its text.
fn arb_scalar() -> impl Strategy<Value = (Operand<'static>, String)> {
    let literal = |literal, text| (Operand::Literal(literal), text);
    prop_oneof![
        arb_name().prop_map(|name| (Operand::Name(name, 0), name.into())),
        (arb_name(), any::<i64>())
            .prop_map(|(name, offset)| (Operand::Name(name, offset), format!("{name}+{offset}"))),
        arb_name().prop_map(|name| (Operand::Not(name), format!("!{name}"))),
        (arb_name(), arb_name()).prop_map(|(a, b)| (Operand::Pair(a, b), format!("{a}|{b}"))),
        (any::<u64>(), 0..5usize).prop_map(move |(value, base)| {
            let texts = [
                format!("{value}U"),
                format!("{value:#x}"),
                format!("0{value:o}"),
                format!("{value:#b}"),
                value.cast_signed().to_string(),
            ];
            literal(Literal::Integer(value), texts[base].clone())
        }),
        any::<u32>().prop_map(move |bits| literal(Literal::Single(bits), format!("0f{bits:08X}"))),
        any::<u64>().prop_map(move |bits| literal(Literal::Double(bits), format!("0d{bits:016x}"))),
        any::<f64>()
            .prop_map(move |value| literal(Literal::Double(value.to_bits()), format!("{value:e}"))),
    ]
}

fn arb_operand() -> impl Strategy<Value = (Operand<'static>, String)> {
    prop_oneof![
        arb_scalar(),
        (arb_name(), any::<i32>()).prop_map(|(base, offset)| (
            Operand::Address(Some(base), offset.into()),
            format!("[{base}{offset:+}]")
        )),
        prop::collection::vec(arb_scalar(), 0..5).prop_map(|items| {
            let (items, texts): (_, Vec<_>) = items.into_iter().unzip();
            (Operand::List(items), format!("{{{}}}", texts.join(",")))
        }),
    ]
}

proptest! {
    // Set PROPTEST_CASES for a longer run.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn operands_round_trip(
        operands in prop::collection::vec(arb_operand(), 0..6),
        gap in prop::sample::select(vec!["", " ", "\t\r\n", "/* ; */", "// }\n"]),
    ) {
        let (operands, texts): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        let text = format!(".version 8.0 .func f() {{ op.x {}{gap}; }}", texts.join(&format!("{gap},{gap}")));
        let module = parse(&text)?;
        prop_assert_eq!(&collect_instructions(module.functions[0].body.as_ref().unwrap())[0].operands, &operands);
    }

    #[test]
    fn initialisers_round_trip(values in prop::collection::vec(any::<i16>(), 1..40)) {
        let text = format!(".version 8.0 .global .s16 x[] = {{{}}};", values.iter().map(i16::to_string).collect::<Vec<_>>().join(", "));
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        prop_assert_eq!(&parse(&text)?.variables[0].initial, &bytes);
    }

    #[test]
    fn mutated_text_never_panics(edits in prop::collection::vec((0..SAMPLE_PTX.len(), 0..8usize, "[\\\\\"{}()\\[\\].:0-9ex/*é\0-]{0,4}"), 1..20)) {
        for count in 1..=edits.len() {
            let mut bytes = SAMPLE_PTX.as_bytes().to_vec();
            for (at, removed, inserted) in &edits[count.saturating_sub(3)..count] {
                let at = (*at).min(bytes.len());
                bytes.splice(at..(at + removed).min(bytes.len()), inserted.bytes());
            }
            let text = String::from_utf8_lossy(&bytes);
            if let Err(error) = parse(&text) {
                prop_assert!(error.line as usize <= text.split(['\n', '\0']).count());
            }
        }
    }
}
