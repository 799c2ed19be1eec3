//! Declarations of variables, parameters and registers.

use crate::lexer::{Cursor, Token};
use crate::{Linkage, Literal, Relocation, Result, Space, Type, Variable};

impl<'a> Cursor<'a> {
    /// `.space .type a, b[4] = {..};`
    pub(crate) fn parse_variables(&mut self, linkage: Linkage) -> Result<Vec<Variable<'a>>> {
        let unnamed = self.parse_qualifiers(linkage)?;
        self.parse_list(b';', |cursor| cursor.parse_declarator(unnamed.clone()))
    }

    /// `(.param .type a, ..)`, or nothing.
    pub(crate) fn parse_parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if !self.eat(b'(')? {
            return Ok(Vec::new());
        }
        self.parse_list(b')', |cursor| {
            let unnamed = cursor.parse_qualifiers(Linkage::Internal)?;
            cursor.parse_declarator(unnamed)
        })
    }

    fn parse_qualifiers(&mut self, linkage: Linkage) -> Result<Variable<'a>> {
        let line = self.line;
        let (mut space, mut ty, mut align, mut elements) = (None, None, None, 1);
        // What follows `.ptr` describes the pointer's target, not the parameter.
        let mut is_pointee_qualifier = false;
        while let Token::Directive(name) = self.token {
            self.advance()?;
            match (name, Space::parse(name), Type::parse(name)) {
                (_, Some(named), _) => space = space.or(Some(named)),
                (_, _, Some(named)) => ty = Some(named),
                ("align", ..) => match self.parse_integer::<u32>()? {
                    bytes if !bytes.is_power_of_two() => {
                        return self.error(format!("alignment {bytes} is not a power of two"));
                    }
                    _ if is_pointee_qualifier => {}
                    bytes => align = Some(bytes),
                },
                ("ptr", ..) => is_pointee_qualifier = true,
                ("v2", ..) => elements = 2,
                ("v4", ..) => elements = 4,
                ("attribute", ..) => self.skip_past(b')')?,
                _ => return self.error(format!("unknown directive `.{name:.60}`")),
            }
        }
        let (Some(space), Some(ty)) = (space, ty) else {
            return self.error_expected("a state space and a type");
        };
        let bytes = ty.bytes() * elements;
        Ok(Variable {
            line,
            name: "",
            linkage,
            space,
            ty,
            align: align.unwrap_or(bytes),
            bytes: bytes.into(),
            range: None,
            initial: Vec::new(),
            relocations: Vec::new(),
        })
    }

    fn parse_declarator(&mut self, mut variable: Variable<'a>) -> Result<Variable<'a>> {
        variable.name = self.parse_word()?;
        if self.eat(b'<')? {
            variable.range = Some(self.parse_integer()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[')? {
            let length = if self.token == Token::Punct(b']') {
                0
            } else {
                self.parse_integer()?
            };
            let Some(bytes) = variable.bytes.checked_mul(length) else {
                return self.error(format!("array `{}` is too large", variable.name));
            };
            variable.bytes = bytes;
            self.expect(b']')?;
        }
        if self.eat(b'=')? {
            self.parse_initialiser(&mut variable)?;
        }
        Ok(variable)
    }

    fn parse_initialiser(&mut self, variable: &mut Variable<'a>) -> Result<()> {
        let (mut depth, mut nested) = (0usize, false);
        loop {
            while self.eat(b'{')? {
                depth += 1;
            }
            nested |= depth > 1;
            if self.token != Token::Punct(b'}') {
                self.parse_element(variable)?;
            }
            while depth > 0 && self.eat(b'}')? {
                depth -= 1;
            }
            if depth == 0 {
                break;
            }
            self.expect(b',')?;
        }
        let given = variable.initial.len() as u64;
        if variable.bytes == 0 {
            variable.bytes = given;
        }
        if given > variable.bytes || (nested && given != variable.bytes) {
            return self.error(format!("the initialiser does not fit `{}`", variable.name));
        }
        Ok(())
    }

    fn parse_element(&mut self, variable: &mut Variable<'a>) -> Result<()> {
        let width = variable.ty.bytes() as usize;
        if width > 8 {
            return self.error("a 128-bit variable cannot have an initialiser");
        }
        let at = variable.initial.len()..variable.initial.len() + width;
        let mut bits = 0;
        if let Token::Word(_) = self.token {
            variable.relocations.push(self.parse_relocation(at, 0)?);
        } else {
            match self.parse_literal()? {
                Literal::Integer(mask @ 1..) if self.eat(b'(')? => {
                    variable
                        .relocations
                        .push(self.parse_relocation(at, mask.trailing_zeros())?);
                    self.expect(b')')?;
                }
                literal => bits = literal.bits(variable.ty),
            }
        }
        variable.initial.extend(&bits.to_le_bytes()[..width]);
        Ok(())
    }

    fn parse_relocation(
        &mut self,
        at: std::ops::Range<usize>,
        shift: u32,
    ) -> Result<Relocation<'a>> {
        let mut symbol = self.parse_word()?;
        let generic = symbol == "generic" && self.eat(b'(')?;
        if generic {
            symbol = self.parse_word()?;
            self.expect(b')')?;
        }
        Ok(Relocation {
            at,
            symbol,
            addend: self.parse_offset()?,
            generic,
            shift,
        })
    }
}
