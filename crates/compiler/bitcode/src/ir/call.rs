//! A `call` instruction.

use super::text;
use std::fmt;

/// An argument or a parameter: a type, any attributes, and a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand(pub String);

impl Operand {
    /// The list between a call's or a function's parentheses.
    pub(super) fn parse_list(text: &str) -> Vec<Self> {
        text::split(text, b',')
            .into_iter()
            .map(|operand| Self(operand.to_owned()))
            .collect()
    }

    /// The type, without an address space.
    pub fn ty(&self) -> &str {
        text::split(&self.0, b' ')
            .first()
            .copied()
            .unwrap_or_default()
    }

    /// The operands, with commas between them.
    pub fn join(operands: &[Self]) -> String {
        operands
            .iter()
            .map(|operand| operand.0.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// The parts of a `call` line. Printing it gives an equivalent line, never marked `tail`: an edit
/// may pass the callee an address in the caller's frame.
#[derive(Clone, Debug)]
pub struct Call {
    /// The value that it defines, with its `%`.
    pub result: Option<String>,
    /// Flags, attributes and the type of the result.
    pub prefix: String,
    /// `@function`, `%pointer`, or inline assembly.
    pub callee: String,
    /// The arguments.
    pub arguments: Vec<Operand>,
    /// Attributes and metadata.
    pub suffix: String,
}

impl Call {
    /// The call on `line`, if it holds one.
    pub fn parse(line: &str) -> Option<Self> {
        let (result, instruction) = text::split_result(line);
        let markers = ["call ", "tail call ", "musttail call ", "notail call "];
        let call = markers
            .iter()
            .find_map(|marker| instruction.strip_prefix(marker))?;
        // The arguments are the first parentheses that follow neither a space nor an attribute's name.
        let (open, start) = text::find_top_level(call, b'(').find_map(|open| {
            let token = *text::split(&call[..open], b' ').last()?;
            let is_callee = call[..open].ends_with(token)
                && (token.starts_with(['@', '%', '"', '('])
                    || ["null", "undef", "poison"].contains(&token));
            is_callee.then_some((open, open - token.len()))
        })?;
        let assembly = text::find_top_level(&call[..start], b' ')
            .find(|&index| call[index..].starts_with(" asm "));
        let start = assembly.map_or(start, |space| space + 1);
        let (arguments, rest) = text::split_parenthesized(&call[open..])?;
        Some(Self {
            result: result.map(str::to_owned),
            prefix: call[..start].trim().to_owned(),
            callee: call[start..open].to_owned(),
            arguments: Operand::parse_list(arguments),
            suffix: rest.to_owned(),
        })
    }

    /// The function that it calls directly, without its `@`.
    pub fn get_callee_name(&self) -> Option<&str> {
        self.callee.strip_prefix('@')
    }

    /// Whether it runs inline assembly.
    pub fn is_inline_asm(&self) -> bool {
        self.callee.starts_with("asm ")
    }

    /// Whether it calls through a pointer.
    pub fn is_indirect(&self) -> bool {
        self.get_callee_name().is_none() && !self.is_inline_asm()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self
            .result
            .as_ref()
            .map(|value| format!("{value} = "))
            .unwrap_or_default();
        let arguments = Operand::join(&self.arguments);
        write!(
            out,
            "  {result}call {} {}({arguments}){}",
            self.prefix, self.callee, self.suffix
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn finds_the_callee_behind_attributes_and_function_types() {
        let line =
            "  %r = call range(i32 0, 4) i32 (ptr, ...) @f(ptr align(8) @s, i32 -1) #2, !dbg !7";
        let call = Call::parse(line).unwrap();
        assert_eq!(call.get_callee_name(), Some("f"));
        assert_eq!(call.arguments[0].0, "ptr align(8) @s");
        assert_eq!(call.arguments[1].ty(), "i32");
        assert_eq!(call.to_string(), line);
    }

    #[test]
    fn distinguishes_inline_asm_from_an_indirect_call() {
        let assembly =
            Call::parse(r#"  tail call void asm sideeffect "a(b);", "r"(i32 1)"#).unwrap();
        assert!(assembly.is_inline_asm() && assembly.prefix == "void");
        assert!(
            Call::parse("  %5 = call %pair %4(i32 1)")
                .unwrap()
                .is_indirect()
        );
        assert!(Call::parse("  %call = add i32 1, 2").is_none());
    }

    proptest! {
            #![proptest_config(ProptestConfig {
                rng_seed: proptest::test_runner::RngSeed::Fixed(1),
                failure_persistence: None,
                ..ProptestConfig::with_cases(3000)
            })]

            #[test]
            fn malformed_input_never_panics(rest in r#"[ a@%"()\[\],é]{0,24}"#) {
                Call::parse(&format!("call {rest}"));
                let _ = text::find_symbols(&rest).count();
            }

            #[test]
            fn arguments_round_trip(values in prop::collection::vec(r#"@"[a,() ]{1,6}"|%[0-9]|-?[0-9]"#, 0..6)) {
                let arguments: Vec<_> = values.iter().map(|value| Operand(format!("ptr nonnull {value}"))).collect();
                let call = Call::parse(&format!("call void @f({})", Operand::join(&arguments))).unwrap();
    prop_assert_eq!(call.arguments, arguments);
            }
        }
}
