//! Words that a program may use both as a keyword and as an identifier.
//!
//! Tokens are renamed by spelling, and macro arguments hide which role a token has, so an
//! identifier with such a spelling keeps it. A word that is missing here causes a compile error with
//! neutral names too.

use warpomp_testkit::Language;

/// OpenMP's directive names, clause names and modifiers.
const OPENMP: &str = "
    acq_rel acquire affinity align aligned alloc allocate allocator always at atomic auto barrier
    begin bind cancel cancellation capture close collapse compare concurrent conditional copyin
    copyprivate critical declare default defaultmap delete depend depobj destroy detach device
    dist_schedule distribute dynamic end enter error execution exclusive exit fatal filter final
    firstprivate flush from grainsize guided hint in in_reduction inclusive indirect initializer
    inout inscan iterator lastprivate linear link loop map mapper masked master max mergeable message
    min monotonic nogroup none nonmonotonic nowait num_tasks num_teams num_threads omp order ordered
    out parallel point present priority private read reduction relaxed release runtime scan schedule
    section sections seq_cst severity shared simd single sink source static strict target task
    task_reduction taskgroup taskloop taskwait taskyield teams thread thread_limit to tofrom untied
    update warning write data";

/// Attributes, loop pragmas and identifiers with a special meaning.
const C: &str = "clang defined disable main noinline optnone override unroll";

/// Statement keywords, specifiers and the argument keywords of intrinsic procedures.
const FORTRAN: &str = "
    advance allocatable associate back block boundary c call case character class common complex
    contains contiguous cycle dim dimension do else equivalence errmsg external fmt format function if integer
    intent interface iostat kind len local logical mask module mold name only operator optional pad
    parameter pointer print procedure program pure real reduce result return save select shape shift
    stat stop subroutine then type unit use value where while";

/// Whether `identifier` is also a keyword in OpenMP or in `language`.
pub fn is_contextual_keyword(identifier: &str, language: Language) -> bool {
    let base_language = match language {
        Language::Fortran => FORTRAN,
        Language::C | Language::Cxx => C,
    };
    [OPENMP, base_language]
        .iter()
        .flat_map(|list| list.split_whitespace())
        .any(|keyword| keyword == identifier)
}
