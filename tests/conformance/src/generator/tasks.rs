//! Explicit tasks, as sequential code that waits for them.
//!
//! Each task shares `out` explicitly: in Fortran, an orphaned task would copy a dummy argument.

use super::model::{
    Block, Type, assign, block, call, create_atomic_add, create_construct, create_directive,
    create_openmp_only, declare_variable, define, omp,
};
use super::state::{Context, Generator};

impl Generator {
    pub(super) fn emit_tasks(&mut self, value: &str, context: Context) -> Block {
        // flang implements neither task reductions nor `detach`.
        let is_c = !self.is_fortran();
        match self.rng.u32(..7) {
            2 | 3 if !context.is_untied => self.emit_taskloop(value, context),
            4 if is_c && !context.is_untied => {
                self.emit_task_reduction(value, context.enter_construct(2))
            }
            5 => self.emit_untied_task(value, context.enter_construct(2)),
            6 if is_c => self.emit_detached_task(value, context.enter_construct(1)),
            _ => self.emit_dependent_tasks(value, context.enter_construct(1)),
        }
    }

    fn emit_dependent_tasks(&mut self, value: &str, context: Context) -> Block {
        let kind = self.choose(&["", "if(1 < 0)", "final(1 > 0)", "if(zero > 0)"]);
        block![
            create_construct(
                omp!(
                    "task",
                    "shared({value}, out)",
                    "depend(out: {value})",
                    "{kind}"
                ),
                self.emit_update(value, context),
            ),
            create_construct(
                omp!(
                    "task",
                    "shared({value})",
                    "depend(inout: {value})",
                    "untied"
                ),
                assign!("{value} = hash_combine({value}, 1)"),
            ),
            create_directive(omp!("taskwait")),
        ]
    }

    /// A task whose locals live through scheduling points.
    fn emit_untied_task(&mut self, value: &str, context: Context) -> Block {
        let [local_value, round] = self.create_names(["value", "round"]);
        let context = Context {
            is_untied: true,
            ..context
        };
        let iteration = block![
            create_directive(omp!("taskyield")),
            self.emit_sequential_block(&local_value, context),
        ];
        let body = block![
            define!(local_value, "{value}"),
            self.emit_simple_loop(None, &round, 0..2, iteration),
            assign!("{value} = {local_value}"),
        ];
        block![
            create_construct(omp!("task", "shared({value}, out)", "untied"), body),
            create_directive(omp!("taskwait")),
        ]
    }

    /// A task that has to wait for an event, which its parent fulfills after creating it.
    fn emit_detached_task(&mut self, value: &str, context: Context) -> Block {
        let [local_value, event] = self.create_names(["value", "event"]);
        let successor = block![
            self.emit_sequential_block(&local_value, context),
            assign!("{value} = ieor({value}, {local_value})"),
        ];
        block![
            declare_variable(&event, Type::Native("omp_event_handle_t")),
            define!(local_value, "{value} + 2"),
            create_construct(
                omp!(
                    "task",
                    "shared({value})",
                    "depend(out: {value})",
                    "detach({event})"
                ),
                assign!("{value} = hash_combine({value}, 2)"),
            ),
            create_construct(
                omp!(
                    "task",
                    "shared({value})",
                    "firstprivate({local_value})",
                    "depend(inout: {value})"
                ),
                successor,
            ),
            create_openmp_only(call!("omp_fulfill_event({event})")),
            create_directive(omp!("taskwait")),
        ]
    }

    fn emit_task_reduction(&mut self, value: &str, context: Context) -> Block {
        let [local_value, sum, index] = self.create_names(["value", "sum", "index"]);
        let body = block![
            define!(local_value, "hash_combine({value}, {index})"),
            self.emit_sequential_block(&local_value, context),
            assign!("{sum} = {sum} + {local_value}"),
        ];
        let task = create_construct(omp!("task", "in_reduction(+: {sum})"), body);
        block![
            define!(sum, "5"),
            create_construct(
                omp!("taskgroup", "task_reduction(+: {sum})"),
                self.emit_simple_loop(None, &index, 0..2, task),
            ),
            assign!("{value} = hash_combine({value}, {sum})"),
        ]
    }

    fn emit_taskloop(&mut self, value: &str, context: Context) -> Block {
        let [local_value, sum, index] = self.create_names(["value", "sum", "index"]);
        let (trip_count, task_size) = (self.choose_trip_count(context).min(9), self.rng.u32(1..6));
        let size_clause = self.choose(&["grainsize", "num_tasks"]);
        let (sum_clause, addition) = match self.is_fortran() {
            true => (
                format!("shared({sum})"),
                create_atomic_add(&sum, &local_value),
            ),
            false => (
                format!("reduction(+: {sum})"),
                assign!("{sum} = {sum} + {local_value}"),
            ),
        };
        let body = block![
            define!(local_value, "hash_combine({value}, {index})"),
            self.emit_sequential_block(&local_value, context.enter_construct(trip_count)),
            addition,
        ];
        let directive = omp!(
            "taskloop",
            "shared(out)",
            "{sum_clause}",
            "{size_clause}({task_size})"
        );
        block![
            define!(sum, "0"),
            self.emit_simple_loop(Some(directive), &index, 0..trip_count, body),
            assign!("{value} = hash_combine({value}, {sum})"),
        ]
    }
}
