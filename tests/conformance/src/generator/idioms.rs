//! Sequential code that only one language can express.

use warpomp_testkit::Language;

use super::model::{Block, Statement, Type, assign, block, declare_variable, define};
use super::state::{Context, Generator};

impl Generator {
    /// A use of the C++ library, or of Fortran's array syntax, that updates `value`.
    pub(super) fn emit_leaf_idiom(&mut self, value: &str) -> Block {
        let [other, array] = self.create_names(["other", "array"]);
        let statement = match self.language {
            Language::C => return Block::new(),
            Language::Cxx => match self.rng.u32(..7) {
                0 => format!("{value} += std::min({value}, {other}) / 2;"),
                1 => format!("{value} += std::max({value} / 2, {other} / 2);"),
                2 => format!("{value} += std::clamp<u64>({value}, {other} / 2, {other});"),
                3 => format!("std::swap({value}, {array}[zero + 1]);"),
                4 => format!("{value} += *std::max_element({array}, {array} + 3);"),
                5 => format!("{value} = std::min({{{value}, {other}, {array}[1] / 2}});"),
                _ => format!(
                    "{{ auto [low, high] = std::minmax({value}, {other}); {value} = high - low / 2; }}"
                ),
            },
            Language::Fortran => match self.rng.u32(..5) {
                0 => format!("{value} = {value} + sum({array})"),
                1 => format!("{value} = {value} + maxval({array}) - minval({array})"),
                2 => format!("{value} = {value} + count({array} > {value})"),
                3 => format!("where ({array} == 0) {array} = {value}"),
                _ => format!("{array} = [{value}, {other}, 5_8] + {array}"),
            },
        };
        block![
            define!(other, "hash_combine({value}, 9)"),
            define!(array, Type::Array(3), "0"),
            assign!("{array}[zero + 1] = {other}"),
            vec![Statement::Native(statement, Block::new(), String::new())],
            assign!("{value} = hash_combine({value}, {array}[zero])"),
        ]
    }

    /// Code that updates `value` in a lambda, during an object's lifetime, or through an associate name.
    pub(super) fn emit_compound_idiom(&mut self, value: &str, context: Context) -> Block {
        let [local_value, name] = self.create_names(["value", "inner"]);
        let code = self.emit_sequential_block(&local_value, context);
        // Inner constructs name their variable in data-sharing clauses, so it must be a local.
        let create_body = |source: &str, destination: &str| {
            block![
                define!(local_value, "{source}"),
                code,
                assign!("{destination} = {local_value}"),
            ]
        };
        let (opening, body, closing) = match (self.language, self.rng.u32(..4)) {
            (Language::C, _) => return create_body(value, value),
            (Language::Fortran, _) => (
                format!("associate ({name} => {value})"),
                create_body(&name, &name),
                "end associate".into(),
            ),
            (_, 0) => ("[&] {".into(), create_body(value, value), "}();".into()),
            (_, 1) => (
                format!("apply_to({value}, [=](auto &{name}) {{"),
                create_body(&name, &name),
                "});".into(),
            ),
            (_, 2) => (
                format!("auto {name} = [=]() mutable {{"),
                create_body(value, value),
                format!("return {value}; }}; {value} = {name}();"),
            ),
            _ => {
                let word = format!("{name}.words[3]");
                return block![
                    declare_variable(&name, Type::Struct("object")),
                    create_body(value, &word),
                    assign!("{value} = {word}"),
                ];
            }
        };
        vec![Statement::Native(opening, body, closing)]
    }
}
