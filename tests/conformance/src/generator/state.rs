//! The generator's state, and the random choices that all constructs share.

use fastrand::Rng;
use warpomp_testkit::Language;

use super::model::Module;

/// Team sizes around multiples of the warp size.
const TEAM_SIZES: [u32; 12] = [1, 2, 3, 7, 31, 32, 33, 45, 64, 65, 96, 128];

/// The constructs that enclose a piece of code.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// How many more constructs may nest inside it.
    pub depth: u32,
    /// How many iterations its loops may still execute.
    pub iteration_budget: u32,
    /// What `omp_get_level` must return.
    pub level: u32,
    /// Whether an untied task encloses it. clang generates invalid IR for a `taskgroup` there.
    pub is_untied: bool,
}

impl Context {
    /// The context of a `target` construct.
    pub const OUTERMOST: Self = Self {
        depth: 4,
        iteration_budget: 1500,
        level: 0,
        is_untied: false,
    };

    /// The context inside a construct that runs its body `trip_count` times.
    pub fn enter_construct(self, trip_count: u32) -> Self {
        Self {
            depth: self.depth.saturating_sub(1),
            iteration_budget: self.iteration_budget / trip_count.max(1),
            ..self
        }
    }

    pub fn enter_region(self) -> Self {
        Self {
            level: self.level + 1,
            ..self
        }
    }
}

pub(super) struct Generator {
    pub rng: Rng,
    pub language: Language,
    pub module: Module,
    /// How many more compound statements the current kernel may have. Build time grows with them.
    pub statement_budget: u32,
    /// The target regions so far. The program runs each once.
    pub target_region_count: usize,
    name_count: u32,
}

impl Generator {
    pub fn new(language: Language, seed: u64) -> Self {
        Self {
            // The languages get unrelated programs for one seed.
            rng: Rng::with_seed(seed * 3 + language as u64),
            language,
            module: Module::default(),
            statement_budget: 0,
            target_region_count: 0,
            // The number in a name selects a Fortran array's lower bound.
            name_count: (seed % 7) as u32,
        }
    }

    pub fn is_fortran(&self) -> bool {
        self.language == Language::Fortran
    }

    /// Takes one statement from the budget, and returns whether there was one.
    pub fn reserve_statement(&mut self) -> bool {
        let is_available = self.statement_budget > 0;
        self.statement_budget -= u32::from(is_available);
        is_available
    }

    pub fn create_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    pub fn create_names<const N: usize>(&mut self, prefixes: [&str; N]) -> [String; N] {
        prefixes.map(|prefix| self.create_name(prefix))
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Returns `code` with probability `1 / one_in`, else an empty string or block.
    pub fn emit_randomly<T: Default>(&mut self, one_in: u32, code: T) -> T {
        let is_selected = self.rng.u32(..one_in) == 0;
        if is_selected { code } else { T::default() }
    }

    /// A trip count within the iteration budget of `context`.
    pub fn choose_trip_count(&mut self, context: Context) -> u32 {
        let maximum = self.choose(&[3, 40, 140]);
        self.rng
            .u32(1..=maximum.min(context.iteration_budget).max(1))
    }

    /// `value`, as a constant or as a run-time expression.
    pub fn emit_integer(&mut self, value: u32) -> String {
        value.to_string() + self.emit_randomly(2, " + zero")
    }

    pub fn choose_team_size(&mut self) -> String {
        let size = self.choose(&TEAM_SIZES);
        self.emit_integer(size)
    }
}
