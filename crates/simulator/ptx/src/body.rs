//! The statements of a function.

use crate::lexer::{Cursor, Token};
use crate::{Instruction, Linkage, Operand, Result, Statement};

/// How deep blocks may nest. Compilers reach three.
const MAX_DEPTH: usize = 64;

impl<'a> Cursor<'a> {
    pub(crate) fn parse_body(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect(b'{')?;
        let mut body = Vec::new();
        let mut depth = 0;
        loop {
            if self.eat(b'{')? {
                depth += 1;
                if depth > MAX_DEPTH {
                    return self.error(format!("blocks nest more than {MAX_DEPTH} deep"));
                }
                body.push(Statement::Open);
            } else if self.eat(b'}')? {
                if depth == 0 {
                    return Ok(body);
                }
                depth -= 1;
                body.push(Statement::Close);
            } else if !self.eat(b';')? {
                self.parse_statement(&mut body)?;
            }
        }
    }

    fn parse_statement(&mut self, body: &mut Vec<Statement<'a>>) -> Result<()> {
        match self.token {
            Token::Directive("loc") => body.push(self.parse_loc()?),
            Token::Directive("pragma") => self.skip_past(b';')?,
            Token::Directive(_) => {
                let variables = self.parse_variables(Linkage::Internal)?;
                body.extend(
                    variables
                        .into_iter()
                        .map(|variable| Statement::Variable(variable.into())),
                );
            }
            Token::Word(_) | Token::Punct(b'@') => body.extend(self.parse_label_or_instruction()?),
            _ => return self.error_expected("a statement"),
        }
        Ok(())
    }

    /// `.loc file line column`, then perhaps `, function_name label, inlined_at file line column`.
    fn parse_loc(&mut self) -> Result<Statement<'a>> {
        self.advance()?;
        let (file, line) = (self.parse_integer()?, self.parse_integer()?);
        self.parse_literal()?;
        while self.eat(b',')? {
            if self.parse_word()? == "function_name" {
                self.parse_word()?;
                self.parse_offset()?;
            }
            while let Token::Number(_) = self.token {
                self.advance()?;
            }
        }
        Ok(Statement::Source { file, line })
    }

    fn parse_label_or_instruction(&mut self) -> Result<Option<Statement<'a>>> {
        let mut guard = None;
        if self.eat(b'@')? {
            let negated = self.eat(b'!')?;
            guard = Some((self.parse_word()?, negated));
        }
        let line = self.line;
        let word = self.parse_word()?;
        if guard.is_some() || !self.eat(b':')? {
            let operands = self.parse_list(b';', Self::parse_operand)?;
            return Ok(Some(Statement::Instruction(Instruction {
                line,
                guard,
                opcode: word,
                operands,
            })));
        }
        match self.token {
            Token::Directive("branchtargets") => {
                self.advance()?;
                Ok(Some(Statement::BranchTargets(
                    word,
                    self.parse_list(b';', Self::parse_word)?,
                )))
            }
            Token::Directive("callprototype" | "calltargets") => {
                self.skip_past(b';').map(|()| None)
            }
            _ => Ok(Some(Statement::Label(word))),
        }
    }

    fn parse_operand(&mut self) -> Result<Operand<'a>> {
        if self.eat(b'{')? {
            self.parse_list(b'}', Self::parse_scalar).map(Operand::List)
        } else if self.eat(b'(')? {
            self.parse_list(b')', Self::parse_scalar).map(Operand::List)
        } else if self.eat(b'[')? {
            let address = match self.token {
                Token::Word(_) => Operand::Address(Some(self.parse_word()?), self.parse_offset()?),
                _ => Operand::Address(
                    None,
                    self.parse_integer::<u64>()?
                        .cast_signed()
                        .wrapping_add(self.parse_offset()?),
                ),
            };
            self.expect(b']')?;
            Ok(address)
        } else {
            self.parse_scalar()
        }
    }

    fn parse_scalar(&mut self) -> Result<Operand<'a>> {
        match self.token {
            Token::Punct(b'!') => {
                self.advance()?;
                self.parse_word().map(Operand::Not)
            }
            Token::Word(name) if name != "WARP_SZ" => {
                self.advance()?;
                if self.eat(b'|')? {
                    Ok(Operand::Pair(name, self.parse_word()?))
                } else {
                    Ok(Operand::Name(name, self.parse_offset()?))
                }
            }
            Token::Word(_) | Token::Number(_) | Token::Punct(b'-') => {
                self.parse_literal().map(Operand::Literal)
            }
            _ => self.error_expected("an operand"),
        }
    }
}
