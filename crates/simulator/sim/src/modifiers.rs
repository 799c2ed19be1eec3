//! The dotted words after an opcode. Decoding takes each one that it understands, and any that
//! is left over is an error.

use crate::{Order, Scope};
use warpomp_ptx::{Space, Type};

/// Why an instruction cannot be decoded.
pub(crate) type Decoded<T> = Result<T, String>;

pub(crate) struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    /// Splits `ld.global.u32` into `ld` and the rest.
    pub fn split(opcode: &'a str) -> (&'a str, Self) {
        let mut words = opcode.split('.');
        (words.next().unwrap_or_default(), Self(words.collect()))
    }

    fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, value) = self
            .0
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, read(word)?)))?;
        self.0.remove(at);
        Some(value)
    }

    pub fn take_flag(&mut self, name: &str) -> bool {
        self.take_choice(&[(name, ())]).is_some()
    }

    pub fn take_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|word| {
            choices
                .iter()
                .find(|choice| choice.0 == word)
                .map(|choice| choice.1)
        })
    }

    pub fn take_required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.take_choice(choices).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            format!("expected one of .{}", names.join(", ."))
        })
    }

    /// The first type that is left, which must fit a register.
    pub fn take_type(&mut self) -> Decoded<Type> {
        self.take(|word| Type::parse(word).filter(|ty| ty.bits <= 64))
            .ok_or_else(|| "missing or unsupported type".into())
    }

    pub fn take_space(&mut self) -> Option<Space> {
        self.take(|word| Space::parse(word).filter(|&space| space != Space::Reg))
    }

    pub fn take_order(&mut self) -> Option<Order> {
        self.take_choice(&[
            ("weak", Order::Weak),
            ("relaxed", Order::Relaxed),
            ("acquire", Order::Acquire),
            ("release", Order::Release),
            ("acq_rel", Order::AcqRel),
            ("sc", Order::SeqCst),
        ])
    }

    pub fn take_scope(&mut self) -> Option<Scope> {
        self.take_choice(&[
            ("cta", Scope::Block),
            ("cluster", Scope::Block),
            ("gpu", Scope::Device),
            ("gl", Scope::Device),
            ("sys", Scope::System),
        ])
    }

    /// Drops cache hints, which change no result.
    pub fn drop_hints(&mut self) {
        const HINTS: [&str; 9] = ["ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "mmio"];
        self.0.retain(|word| {
            !(HINTS.contains(word) || word.starts_with("L1") || word.starts_with("L2"))
        });
    }

    pub fn finish(&self) -> Decoded<()> {
        self.0.first().map_or(Ok(()), |word| {
            Err(format!("the modifier .{word} is not supported here"))
        })
    }
}
