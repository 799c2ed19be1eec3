//! The top level of a PTX text.

use crate::lexer::{Cursor, Token};
use crate::{Function, Linkage, Module, Result};

/// Parses one PTX text. Its lines end in LF, CRLF or, as in a cubin, NUL.
pub fn parse(text: &str) -> Result<Module<'_>> {
    let mut cursor = Cursor::new(text)?;
    let mut module = Module::default();
    if cursor.token != Token::Directive("version") {
        return cursor.error_expected("`.version`");
    }
    while cursor.token != Token::End {
        cursor.parse_item(&mut module)?;
    }
    Ok(module)
}

impl<'a> Cursor<'a> {
    fn parse_item(&mut self, module: &mut Module<'a>) -> Result<()> {
        let Token::Directive(directive) = self.token else {
            return self.error_expected("a directive");
        };
        let start = self.start;
        let linkage = match directive {
            "extern" => Linkage::Extern,
            "visible" => Linkage::Visible,
            "weak" | "common" => Linkage::Weak,
            "version" | "target" | "address_size" | "file" | "section" | "alias" | "pragma" => {
                self.advance()?;
                return self.parse_directive(directive, module);
            }
            _ => Linkage::Internal,
        };
        if linkage != Linkage::Internal {
            self.advance()?;
        }
        match self.token {
            Token::Directive("entry" | "func") => {
                module.functions.push(self.parse_function(linkage, start)?)
            }
            _ => module.variables.extend(self.parse_variables(linkage)?),
        }
        Ok(())
    }

    fn parse_directive(&mut self, name: &str, module: &mut Module<'a>) -> Result<()> {
        match name {
            "version" => {
                let Token::Number(version) = self.token else {
                    return self.error_expected("a version");
                };
                module.version = version;
                self.advance()?;
            }
            "target" => {
                module.target = self.parse_word()?;
                while self.eat(b',')? {
                    self.parse_word()?;
                }
            }
            "address_size" if self.parse_integer::<u32>()? == 64 => {}
            "address_size" => return self.error("only 64-bit addresses are supported"),
            "file" => module.files.push(self.parse_file()?),
            "alias" => {
                let alias = self.parse_word()?;
                self.expect(b',')?;
                module.aliases.push((alias, self.parse_word()?));
                self.expect(b';')?;
            }
            "section" => self.skip_past(b'}')?,
            _ => self.skip_past(b';')?,
        }
        Ok(())
    }

    /// The operands of `.file`: a number, a path in one or two parts, and perhaps a time and size.
    fn parse_file(&mut self) -> Result<(u32, String)> {
        let number = self.parse_integer()?;
        let mut path = std::path::PathBuf::new();
        while let Token::StringLiteral(part) = self.token {
            path.push(unescape(part));
            self.advance()?;
        }
        while self.eat(b',')? {
            self.parse_literal()?;
        }
        Ok((number, path.to_string_lossy().into_owned()))
    }

    fn parse_function(&mut self, linkage: Linkage, start: usize) -> Result<Function<'a>> {
        let line = self.line;
        let is_kernel = self.token == Token::Directive("entry");
        self.advance()?;
        let results = self.parse_parameters()?;
        let name = self.parse_word()?;
        let params = self.parse_parameters()?;
        let max_threads = self.parse_tuning_directives()?;
        let body = if self.eat(b';')? {
            None
        } else {
            Some(self.parse_body()?)
        };
        let span = start..self.previous_end;
        Ok(Function {
            line,
            span,
            name,
            linkage,
            is_kernel,
            results,
            params,
            max_threads,
            body,
        })
    }

    /// The directives between a function's parameters and its body. Returns the thread limit.
    fn parse_tuning_directives(&mut self) -> Result<Option<u32>> {
        let mut max_threads = None;
        while let Token::Directive(name) = self.token {
            self.advance()?;
            let mut product = 1u32;
            while let Token::Number(_) = self.token {
                product = product.saturating_mul(self.parse_integer()?);
                self.eat(b',')?;
            }
            match name {
                "maxntid" | "reqntid" => max_threads = Some(product),
                "pragma" => self.skip_past(b';')?,
                "noreturn" | "minnctapersm" | "maxnctapersm" | "maxnreg" | "maxclusterrank" => {}
                _ => return self.error(format!("unsupported directive `.{name:.60}`")),
            }
        }
        Ok(max_threads)
    }
}

/// Undoes the escapes in a path. LLVM writes each byte outside ASCII in octal.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, after) = match rest {
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                after @ ..,
            ] => ((a & 7) << 6 | (b & 7) << 3 | (c & 7), after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = after;
    }
}
