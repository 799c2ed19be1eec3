//! Loop nests and their schedules.

use std::ops::Range;

use super::model::{Block, Directive, LoopLevel, Statement, block, define};
use super::state::Generator;

impl Generator {
    pub(super) fn emit_schedule_clause(&mut self) -> String {
        let chunk = self.choose(&[1, 2, 5, 33, 1000]);
        match self.rng.u32(..9) {
            0 => "schedule(static)".into(),
            1 => format!("schedule(static, {chunk})"),
            2 => format!("schedule(dynamic, {chunk})"),
            3 => format!("schedule(monotonic: dynamic, {chunk})"),
            4 => format!("schedule(guided, {chunk})"),
            5 => "schedule(runtime)".into(),
            6 => "schedule(auto)".into(),
            _ => String::new(),
        }
    }

    /// A loop level that counts up from `first`, with a counter of a random type.
    pub(super) fn emit_loop_level(&mut self, first: u32, limit: String) -> LoopLevel {
        let counter_types: &[_] = match self.is_fortran() {
            true => &["integer", "integer", "integer(8)"],
            false => &["int", "unsigned", "long", "u64"],
        };
        LoopLevel {
            counter: self.create_name("i"),
            counter_type: self.choose(counter_types),
            first: first.to_string(),
            limit,
            step: 1,
        }
    }

    /// A loop of one level, in which the word `index` ascends through `range`.
    pub(super) fn emit_simple_loop(
        &mut self,
        directive: Option<Directive>,
        index: &str,
        range: Range<u32>,
        body: Block,
    ) -> Block {
        let limit = self.emit_integer(range.end);
        let level = self.emit_loop_level(range.start, limit);
        let counter = &level.counter;
        let body = block![define!(index, "{counter}"), body];
        vec![Statement::Loop(directive, vec![level], body)]
    }

    /// A loop construct in which the word `index` takes each value below `trip_count`.
    pub(super) fn emit_loop_construct(
        &mut self,
        mut directive: Directive,
        index: &str,
        trip_count: u32,
        body: Block,
    ) -> Block {
        let column_count = (2..8).rfind(|count| trip_count.is_multiple_of(*count));
        let (levels, definition) = match (self.rng.u32(..6), column_count) {
            (0 | 1, Some(column_count)) => {
                directive.clauses.push("collapse(2)".into());
                let row_count = self.emit_integer(trip_count / column_count);
                let levels = vec![
                    self.emit_loop_level(0, row_count),
                    self.emit_loop_level(0, column_count.to_string()),
                ];
                let (major, minor) = (&levels[0].counter, &levels[1].counter);
                let definition = define!(index, "{major} * {column_count} + {minor}");
                (levels, definition)
            }
            (2, _) => {
                let level = LoopLevel {
                    first: self.emit_integer(3 * trip_count),
                    step: -3,
                    ..self.emit_loop_level(0, "2".into())
                };
                let counter = &level.counter;
                let definition = define!(index, "{counter} / 3 - 1");
                (vec![level], definition)
            }
            _ => return self.emit_simple_loop(Some(directive), index, 0..trip_count, body),
        };
        let body = block![definition, body];
        vec![Statement::Loop(Some(directive), levels, body)]
    }
}
