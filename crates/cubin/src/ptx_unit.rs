//! The PTX that a cubin embeds.

/// The PTX of one input to the CUDA linker. A program linked with LTO has one.
#[derive(Clone, Debug)]
pub struct PtxUnit {
    /// The PTX, with its line numbers intact. `ptxas` blanks comments and `.loc` lines.
    pub text: String,
    /// The section that held it, which is how the line table refers to it.
    pub(crate) section: String,
}
