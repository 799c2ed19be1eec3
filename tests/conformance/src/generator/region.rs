//! Parallel regions, as seen from the encountering thread.

use super::model::{
    Block, Directive, Type, assign, block, call, create_atomic_add, create_construct, create_if,
    create_openmp_only, declare_variable, define, omp,
};
use super::state::{Context, Generator};
use super::team::SharedVariables;

impl Generator {
    /// A parallel region started by `directive`, whose results are then hashed into `value`.
    pub(super) fn emit_parallel_region(
        &mut self,
        value: &str,
        context: Context,
        mut directive: Directive,
    ) -> Block {
        let shared = SharedVariables {
            tiles: self.create_names(["tile", "tile"]),
            length: self.choose_trip_count(context),
            chain: self.create_name("chain"),
            sum: self.create_name("sum"),
            bins: self.create_name("bins"),
            range: self.create_name("range"),
            lock: self.create_name("lock"),
        };
        let SharedVariables {
            tiles: [first_tile, second_tile],
            length,
            chain,
            sum,
            bins,
            range,
            lock,
        } = &shared;
        let check = self.add_team_size_clauses(&mut directive, value, context);
        if directive.name.starts_with("target") {
            let clause = format!("map(tofrom: {chain}, {sum}, {lock}, nest_{lock})");
            directive.clauses.push(clause);
        }
        let (kind, chunk) = (self.rng.u32(1..=4), self.rng.u32(..5));
        let set_schedule = call!("omp_set_schedule(to_schedule_kind({kind}), to_int({chunk}))");
        let index = self.create_name("index");
        let initialization = block![
            assign!("{first_tile}[{index}] = {index}"),
            assign!("{second_tile}[{index}] = {chain}"),
        ];
        let mut body = block![
            check,
            self.emit_randomly(4, create_openmp_only(set_schedule)),
            self.emit_simple_loop(Some(omp!("for")), &index, 0..*length, initialization),
            self.emit_team_statement(&shared, context.enter_region()),
        ];
        for _ in 0..self.rng.u32(..context.depth.clamp(1, 3)) {
            if self.reserve_statement() {
                body.extend(self.emit_team_statement(&shared, context.enter_region()));
            }
        }
        let [lock_type, nest_lock_type] = match self.is_fortran() {
            true => ["integer(omp_lock_kind)", "integer(omp_nest_lock_kind)"],
            false => ["omp_lock_t", "omp_nest_lock_t"],
        };
        block![
            declare_variable(first_tile, Type::Array(*length)),
            declare_variable(second_tile, Type::Array(*length)),
            define!(chain, "{value}"),
            define!(sum, "0"),
            define!(bins, Type::Array(5), "0"),
            define!(range, Type::Struct("range"), "create_range()"),
            declare_variable(lock, Type::Native(lock_type)),
            declare_variable(&format!("nest_{lock}"), Type::Native(nest_lock_type)),
            create_construct(directive, body),
            assign!("{value} = hash_combine({chain}, {sum}) + hash_array({bins}, 5)"),
            assign!("{value} = hash_combine({value}, hash_array({first_tile}, {length}))"),
            assign!("{value} = hash_combine({value}, hash_array({second_tile}, {length}))"),
            assign!("{value} = hash_combine({value}, get_range_width({range}))"),
        ]
    }

    /// A combined `parallel for` that privatizes scalars, arrays or objects. Its results are then
    /// hashed into `value`.
    pub(super) fn emit_parallel_loop(&mut self, value: &str, context: Context) -> Block {
        let [local_value, index, sum, last, copy, scratch] =
            self.create_names(["value", "index", "sum", "last", "copy", "scratch"]);
        let (trip_count, schedule) = (self.choose_trip_count(context), self.emit_schedule_clause());
        let mut directive = omp!(
            "parallel for",
            "{schedule}",
            "reduction(+: {sum})",
            "lastprivate({last})",
            "firstprivate({copy})",
            "private({scratch})",
        );
        let check = self.add_team_size_clauses(&mut directive, value, context);
        // Fortran has no type whose sums wrap.
        let sum_type = match self.is_fortran() {
            true => Type::Word,
            false => Type::Native(self.choose(&["u64", "unsigned", "unsigned char"])),
        };
        let (last_declaration, last) = self.emit_private_candidate(&last);
        let (scratch_declaration, scratch) = self.emit_private_candidate(&scratch);
        let (copy_declaration, copy) = match self.rng.bool() {
            true => (define!(copy, Type::Array(2), "0"), copy),
            false => {
                let name = self.choose_record_type();
                let declaration = define!(copy, Type::Struct(name), "create_{name}(7)");
                (declaration, format!("{copy}.words"))
            }
        };
        let inner = context.enter_construct(trip_count).enter_region();
        let body = block![
            define!(local_value, "{copy}[zero] + {index}"),
            assign!("{scratch} = {index}"),
            check,
            self.emit_sequential_block(&local_value, inner),
            assign!("{sum} = {sum} + {local_value} + {scratch}"),
            assign!("{last} = {local_value}"),
            // A write to a copy must not reach the original.
            create_openmp_only(assign!("{copy}[1] = {local_value}")),
        ];
        block![
            define!(sum, sum_type, "1"),
            last_declaration,
            scratch_declaration,
            copy_declaration,
            assign!("{copy}[0] = {value}"),
            self.emit_loop_construct(directive, &index, trip_count, body),
            assign!("{value} = hash_combine({last} + {copy}[1], {sum})"),
        ]
    }

    /// Declares `name` as a scalar, an array or a struct. Also returns a word in it.
    fn emit_private_candidate(&mut self, name: &str) -> (Block, String) {
        match self.rng.u32(..4) {
            0 => (define!(name, Type::Array(3), "0"), format!("{name}[2]")),
            1 => {
                let record = self.choose_record_type();
                let declaration = define!(name, Type::Struct(record), "create_{record}(0)");
                (declaration, format!("{name}.words[4]"))
            }
            _ => (define!(name, "0"), name.into()),
        }
    }

    /// Adds clauses that size a region's team. Returns code for the region's start that changes the
    /// result unless the team has exactly that size.
    fn add_team_size_clauses(
        &mut self,
        directive: &mut Directive,
        value: &str,
        context: Context,
    ) -> Block {
        let size = self.choose_team_size();
        let mut expected = format!("min({size}, omp_get_thread_limit() + 0)");
        if self.rng.u32(..5) == 0 {
            let condition = format!("btest({value}, 2)");
            directive.clauses.push(format!("if(parallel: {condition})"));
            expected = format!("merge({expected}, 1, {condition})");
        }
        if self.rng.bool() {
            return Block::new();
        }
        directive.clauses.push(format!("num_threads({size})"));
        // A region inside an active one has one thread.
        if context.level > 0 {
            let own_level = "merge(1, 0, omp_get_num_threads() > 1)";
            expected = format!("merge(1, {expected}, omp_get_active_level() > {own_level})");
        }
        let check = create_if(
            format!("omp_get_num_threads() != {expected}"),
            create_atomic_add("out->atomic_sum", "1"),
        );
        self.emit_randomly(2, create_openmp_only(check))
    }
}
