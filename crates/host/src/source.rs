//! The variable names and source locations that compilers pass, which are decoded only for messages.

use std::ffi::{CStr, c_char};
use std::fmt::{self, Display};

use warpomp_abi::layout::Ident;

/// A string of the program's, or null. Libraries that register an image are never unloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct StaticString(usize);

impl StaticString {
    fn get_text(self) -> Option<&'static str> {
        // SAFETY: the constructors' callers guarantee a static C string.
        let text = (self.0 != 0).then(|| unsafe { CStr::from_ptr(self.0 as *const c_char) })?;
        text.to_str().ok()
    }

    /// The field at `index` of `;a;b;c;;`, if the compiler knew it.
    fn get_field(self, index: usize) -> Option<&'static str> {
        let field = self.get_text()?.strip_prefix(';')?.split(';').nth(index)?;
        (!matches!(field, "" | "unknown" | "0")).then_some(field)
    }
}

/// The name of a list item, and one to show if it has none: that of its parent or first member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name([StaticString; 2]);

impl Name {
    pub fn from_static(text: &'static CStr) -> Self {
        // SAFETY: the string is static.
        unsafe { Self::new(text.as_ptr()) }
    }

    /// # Safety
    /// `text` must be null or a static C string.
    pub unsafe fn new(text: *const c_char) -> Self {
        Self([StaticString(text as usize), StaticString::default()])
    }

    pub fn with_fallback(self, fallback: Self) -> Self {
        Self([self.0[0], fallback.0[0]])
    }

    pub fn decode(self) -> Option<&'static str> {
        self.0.into_iter().find_map(decode_name)
    }

    pub fn get_fortran_file(self) -> Option<&'static str> {
        decode_fortran_file(self.0[0])
    }
}

/// The file in flang's `;file;name;line;column;;`. clang has `;name;file;line;column;;`.
fn decode_fortran_file(text: StaticString) -> Option<&'static str> {
    const FORTRAN_EXTENSIONS: [&str; 9] =
        ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];
    let get_extension = |index| Some(text.get_field(index)?.rsplit_once('.')?.1.to_lowercase());
    // A member may be called `s.f`, but the second field is then a file.
    let is_from_flang = get_extension(1).is_none()
        && get_extension(0).is_some_and(|extension| FORTRAN_EXTENSIONS.contains(&&*extension));
    text.get_field(0).filter(|_| is_from_flang)
}

/// Decodes either compiler's name, or a symbol.
fn decode_name(text: StaticString) -> Option<&'static str> {
    let symbol = text.get_text().filter(|text| !text.starts_with(';'));
    // flang's symbols have each name in lower case, after a capital that gives its kind.
    let variable = symbol.and_then(|symbol| symbol.strip_prefix("_Q")?.rsplit_once('E'));
    let field = text.get_field(decode_fortran_file(text).is_some().into());
    field.or(variable.map(|(_, name)| name)).or(symbol)
}

impl Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.decode() {
            Some(name) => write!(formatter, "'{name}'"),
            None => formatter.write_str("an unnamed variable"),
        }
    }
}

/// A construct's source location: `;file;function;line;column;;`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location(StaticString);

impl Location {
    /// # Safety
    /// `ident` must be null or a compiler's `ident_t`.
    pub unsafe fn new(ident: *const Ident) -> Self {
        // SAFETY: the caller guarantees that `ident` is null or valid.
        let ident = unsafe { ident.as_ref() };
        Self(StaticString(ident.map_or(0, |ident| ident.source as usize)))
    }

    pub fn leak(file: &str, line: u32) -> Self {
        let text = format!(";{file};;{line};;\0").leak();
        Self(StaticString(text.as_ptr() as usize))
    }

    pub fn get_file(self) -> Option<&'static str> {
        self.0.get_field(0)
    }

    pub fn get_line(self) -> Option<u32> {
        self.0.get_field(2)?.parse().ok()
    }

    pub fn format_if_known(self) -> Option<String> {
        Some(format!("{}:{}", self.get_file()?, self.get_line()?))
    }
}

impl Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = self.format_if_known();
        formatter.write_str(
            text.as_deref()
                .unwrap_or("an unknown line (compile with -g)"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_locations_are_decoded() {
        let wrap = |text: &'static CStr| StaticString(text.as_ptr() as usize);
        let format_name = |text| Name::from_static(text).to_string();
        assert_eq!(format_name(c";a[0:n];x.c;3;9;;"), "'a[0:n]'");
        assert_eq!(format_name(c";s.f;x.c;3;9;;"), "'s.f'");
        assert_eq!(format_name(c";/tmp/x.F90;grid%u;3;9;;"), "'grid%u'");
        assert_eq!(format_name(c"table"), "'table'");
        assert_eq!(format_name(c"_QMgridEspacing"), "'spacing'");
        assert_eq!(
            format_name(c";unknown;unknown;0;0;;"),
            "an unnamed variable"
        );
        assert_eq!(Name::default().to_string(), "an unnamed variable");
        assert_eq!(Location(wrap(c";x.c;main;12;1;;")).to_string(), "x.c:12");
        let unknown = Location(wrap(c";unknown;unknown;0;0;;"));
        assert!(unknown.to_string().contains("-g"));
    }
}
