//! One operation in LLVM IR, and the values to try it on.

use crate::harness::{generate_rows, get_edge_floats, get_edge_integers};
use std::fmt::Write;

/// IR that computes `%r` from `%a`, `%b` and `%c`, all of type `ty`.
pub struct Case {
    pub ty: &'static str,
    pub code: String,
    pub declarations: String,
}

fn parse_vector_type(ty: &str) -> (usize, &str) {
    match ty.trim_matches(['<', '>']).split_once(" x ") {
        Some((count, element)) => (count.parse().unwrap(), element),
        None => (1, ty),
    }
}

fn element_bits(ty: &str) -> usize {
    match parse_vector_type(ty).1 {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        integer => integer[1..].parse().unwrap(),
    }
}

fn is_float(ty: &str) -> bool {
    !parse_vector_type(ty).1.starts_with('i')
}

impl Case {
    /// In `code`, `T` stands for the type, `P` for that of its comparisons, and `S` for its name
    /// in an intrinsic's.
    pub fn new(ty: &'static str, code: &str) -> Self {
        let ((count, scalar), bits) = (parse_vector_type(ty), element_bits(ty));
        let kind = match scalar {
            "bfloat" => "bf",
            _ if is_float(ty) => "f",
            _ => "i",
        };
        let name = format!("{kind}{bits}");
        let (predicate, name) = if count == 1 {
            ("i1".into(), name)
        } else {
            (format!("<{count} x i1>"), format!("v{count}{name}"))
        };
        let splat = if count == 1 {
            "splat(".into()
        } else {
            format!("splat ({scalar} ")
        };
        let mut code = code
            .replace("TOP", &(bits - 1).to_string())
            .replace("splat(", &splat)
            .replace('S', &name)
            .replace('P', &predicate)
            .replace('T', ty);
        while let Some((before, rest)) = code.split_once("splat(") {
            code = format!("{before}{}", rest.replacen(')', "", 1));
        }
        Self {
            ty,
            code,
            declarations: String::new(),
        }
    }

    pub fn from_call(ty: &'static str, function: &str, arity: usize) -> Self {
        Self::new(
            ty,
            &format!(
                "%r = call T @{function}({})",
                ["T %a", "T %b", "T %c"][..arity].join(", ")
            ),
        )
    }

    /// A function of three `i64`. A NaN result becomes all ones.
    pub fn emit_function(&self, index: usize) -> String {
        let (ty, count) = (self.ty, parse_vector_type(self.ty).0);
        let whole = format!("i{}", count * element_bits(ty));
        let resize = |how| if whole == "i64" { "bitcast" } else { how };
        let mut text = format!(
            "{}\ndefine i64 @f{index}(i64 %a0, i64 %b0, i64 %c0) {{\n",
            self.declarations
        );
        for x in ["%a", "%b", "%c"] {
            _ = writeln!(
                text,
                "{x}1 = {} i64 {x}0 to {whole}\n{x} = bitcast {whole} {x}1 to {ty}",
                resize("trunc")
            );
        }
        let lanes = format!("<{count} x i{}>", element_bits(ty));
        _ = writeln!(text, "{}\n%r0 = bitcast {ty} %r to {lanes}", self.code);
        if is_float(ty) {
            let floats = format!("<{count} x {}>", parse_vector_type(ty).1);
            _ = writeln!(
                text,
                "%v = bitcast {ty} %r to {floats}\n%nan = fcmp uno {floats} %v, %v\n%all = sext <{count} x i1> %nan to {lanes}\n%r1 = or {lanes} %r0, %all"
            );
        }
        let result = if is_float(ty) { "%r1" } else { "%r0" };
        text + &format!(
            "%r2 = bitcast {lanes} {result} to {whole}\n%r3 = {} {whole} %r2 to i64\nret i64 %r3\n}}\n",
            resize("zext")
        )
    }

    pub fn generate_rows(&self) -> Vec<[u64; 4]> {
        let bits = element_bits(self.ty) as u32;
        let edges = if is_float(self.ty) {
            get_edge_floats(bits, [10, 23, 0, 52][bits as usize / 16 - 1])
        } else {
            get_edge_integers()
        };
        generate_rows(&edges, bits * parse_vector_type(self.ty).0 as u32)
    }
}
