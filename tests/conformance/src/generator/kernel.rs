//! The `target` construct of a compute kernel, and the loops that its teams share.

use warpomp_testkit::Language;

use super::model::{
    Block, Directive, Function, FunctionKind, Type, assign, block, call, create_construct,
    create_openmp_only, declare_variable, define, omp,
};
use super::state::{Context, Generator};

/// The compound statements of one kernel.
const STATEMENT_BUDGET: u32 = 7;

impl Generator {
    /// Adds a function with one target region, of nested constructs.
    pub(super) fn add_compute_kernel(&mut self) {
        self.statement_budget = STATEMENT_BUDGET;
        self.target_region_count += 1;
        let (context, size) = (Context::OUTERMOST, self.choose_team_size());
        let section = if self.is_fortran() { "" } else { "[:1]" };
        let clauses = vec![
            format!("map(tofrom: out{section})"),
            self.emit_randomly(2, format!("thread_limit({size})")),
        ];
        let kind = match self.language {
            Language::Cxx => self.choose(&[
                FunctionKind::Plain,
                FunctionKind::Template,
                FunctionKind::Member,
            ]),
            _ => FunctionKind::Plain,
        };
        let value = self.create_name("value");
        let (start, finish) = (define!(value, "1"), assign!("out->total = {value}"));
        let body = match self.rng.u32(..8) {
            0 => {
                let code = self.emit_sequential_block(&value, context);
                let directive = Directive::new("target", &clauses);
                create_construct(directive, block![start, code, finish])
            }
            1 => {
                let directive = Directive::new("target parallel", &clauses);
                let region = self.emit_parallel_region(&value, context, directive);
                block![start, region, finish]
            }
            _ => self.emit_distribute_loop(clauses, kind, context),
        };
        self.add_kernel_function(kind, body);
    }

    /// Adds a function that the main program calls.
    pub(super) fn add_kernel_function(&mut self, kind: FunctionKind, body: Block) {
        let name = self.create_name("kernel");
        self.module.kernels.push(name.clone());
        self.module.functions.push(Function {
            name,
            kind,
            parameters: Vec::new(),
            body,
            result: None,
        });
    }

    /// A loop over rows that the teams share: one combined construct, or one inside `target teams`.
    fn emit_distribute_loop(
        &mut self,
        mut teams_clauses: Vec<String>,
        kind: FunctionKind,
        context: Context,
    ) -> Block {
        let [value, row, start, total, last, bins, range, table, scratch] = self.create_names([
            "value", "row", "start", "total", "last", "bins", "range", "table", "scratch",
        ]);
        let trip_count = self.choose_trip_count(context);
        let (team_count, chunk) = (self.rng.u32(1..40), self.rng.u32(1..50));
        let (is_parallel, is_combined) = (self.rng.bool(), self.rng.u32(..3) > 0);
        teams_clauses.push(self.emit_randomly(2, format!("num_teams({team_count})")));
        let mut loop_clauses =
            vec![self.emit_randomly(3, format!("dist_schedule(static, {chunk})"))];
        let (mut context, mut effects) = (context.enter_construct(trip_count), Block::new());
        if is_parallel {
            let size = self.choose_team_size();
            loop_clauses.push(self.emit_schedule_clause());
            loop_clauses.push(self.emit_randomly(4, format!("num_threads({size})")));
            context = context.enter_region();
        }

        let bin = format!("{bins}[mod({value}, 3)]");
        let reductions = [
            (
                format!("+: {total}"),
                assign!("{total} = {total} + {value}"),
            ),
            (
                format!("widen: {range}"),
                call!("extend_range(&{range}, {value})"),
            ),
            (
                format!("^: {bins}"),
                assign!("{bin} = ieor({bin}, {value})"),
            ),
        ];
        for (reduction, mut effect) in reductions {
            if self.rng.u32(..3) > 0 {
                continue;
            }
            teams_clauses.push(format!("reduction({reduction})"));
            if is_parallel && !is_combined {
                // The threads of a team reduce into its copy, or else update it in a critical section.
                match self.rng.bool() {
                    true => effect = create_construct(omp!("critical"), effect),
                    false => loop_clauses.push(format!("reduction({reduction})")),
                }
            }
            effects.extend(effect);
        }
        // flang rejects `lastprivate` with `distribute`, and the link step a data member's on `target`.
        let rejects_last = self.is_fortran() || (is_combined && kind == FunctionKind::Member);
        if !rejects_last && self.rng.u32(..4) == 0 {
            teams_clauses.push(format!("map(tofrom: {last})"));
            loop_clauses.push(format!("lastprivate({last})"));
            effects.extend(assign!("{last} = {value}"));
        }
        if self.rng.u32(..3) == 0 {
            // A write to a copy must not reach the original.
            teams_clauses.push(format!("firstprivate({table})"));
            if is_combined || !is_parallel {
                effects.extend(create_openmp_only(assign!("{table}[1] = {value}")));
            }
        }
        let scratch_type = self.choose_record_type();
        if self.rng.u32(..3) == 0 {
            loop_clauses.push(format!("private({scratch})"));
            effects.extend(block![
                assign!("{scratch}.words[zero + 2] = {value}"),
                assign!("out->rows[{row}] = hash_combine(out->rows[{row}], {scratch}.words[2])"),
            ]);
        }

        // Code before the loop makes the kernel generic. flang crashes on it beside a reduction.
        let has_reduction = teams_clauses
            .iter()
            .any(|clause| clause.starts_with("reduction"));
        let allows_prologue = !(is_combined || (self.is_fortran() && has_reduction));
        let (offset, prologue) = match self.rng.u32(..4) {
            0 if allows_prologue => {
                let offset = self.create_name("offset");
                let prologue = define!(offset, "{start} * 3");
                (offset, prologue)
            }
            // flang crashes on a call here.
            1 if !is_combined && !self.is_fortran() => {
                (start.clone(), call!("prevent_spmdization()"))
            }
            _ => (start.clone(), Block::new()),
        };
        let body = block![
            define!(value, "{row} + {offset} + {table}[zero]"),
            self.emit_sequential_block(&value, context),
            assign!("out->rows[{row}] = out->rows[{row}] + {value}"),
            effects,
        ];
        let name = match is_parallel {
            true => "distribute parallel for",
            false => "distribute",
        };
        let construct = if is_combined {
            let clauses = [teams_clauses, loop_clauses].concat();
            let directive = Directive::new(&format!("target teams {name}"), &clauses);
            self.emit_loop_construct(directive, &row, trip_count, body)
        } else {
            let directive = Directive::new(name, &loop_clauses);
            let inner = self.emit_loop_construct(directive, &row, trip_count, body);
            let directive = Directive::new("target teams", &teams_clauses);
            create_construct(directive, block![prologue, inner])
        };
        block![
            define!(total, "3"),
            define!(last, "0"),
            define!(start, "zero + 2"),
            define!(bins, Type::Array(3), "0"),
            define!(table, Type::Array(2), "0"),
            define!(range, Type::Struct("range"), "create_range()"),
            declare_variable(&scratch, Type::Struct(scratch_type)),
            assign!("{table}[0] = 11"),
            construct,
            assign!("out->total = hash_combine({total}, {last}) + hash_array({bins}, 3)"),
            assign!("out->total = out->total + get_range_width({range}) + {table}[1]"),
        ]
    }
}
