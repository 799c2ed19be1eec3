//! One line of the report.

/// A source file and a line.
pub type SourceLocation = (String, u32);

/// A statement about one construct or variable of a target region.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remark {
    /// `None` if the compiler recorded none.
    pub location: Option<SourceLocation>,
    /// A phrase without the location.
    pub text: String,
}
