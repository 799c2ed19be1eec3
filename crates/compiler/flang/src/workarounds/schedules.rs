//! Passes each loop's schedule to the link step, since flang 22 omits it from its call of the
//! runtime.
//!
//! A call of `__warpomp_schedule` goes before the loop. A loop gets none if the runtime's default,
//! single iterations round-robin, satisfies its clauses.

use anyhow::Result;
use warpomp_abi::schedule;

use crate::hlfir::{Builder, Group};
use crate::mlir::{Module, Op, Value};

/// How one level, of threads or of teams, distributes iterations.
#[derive(Clone, Copy)]
struct LevelSchedule {
    schedule_type: u32,
    chunk: Option<Value>,
}

const ABSENT: LevelSchedule = LevelSchedule {
    schedule_type: schedule::NONE,
    chunk: None,
};

impl LevelSchedule {
    fn is_default(self, module: &Module) -> bool {
        self.schedule_type == schedule::STATIC_CHUNKED
            && self
                .chunk
                .is_none_or(|chunk| module.get_constant(chunk) == Some(1))
    }

    fn create_operands(self, builder: &mut Builder) -> [Value; 2] {
        let chunk = match self.chunk {
            Some(chunk) => builder.convert(chunk, "i64"),
            None => builder.create_constant(0, "i64"),
        };
        [
            builder.create_constant(self.schedule_type.into(), "i32"),
            chunk,
        ]
    }
}

fn get_thread_schedule(module: &Module, worksharing: Op) -> LevelSchedule {
    let chunk = module.get_operand(worksharing, Group::Chunk);
    let kind = module[worksharing].get_attribute("schedule_kind");
    let schedule_type = match kind.and_then(|kind| kind.iter_keywords().last()) {
        Some("static") if chunk.is_none() => schedule::STATIC,
        Some("dynamic") => schedule::DYNAMIC_CHUNKED,
        Some("guided") => schedule::GUIDED_CHUNKED,
        Some("runtime") => schedule::RUNTIME,
        _ => schedule::STATIC_CHUNKED,
    };
    let ordered = module[worksharing]
        .get_attribute("ordered")
        .map_or(0, |_| schedule::ORDERED_OFFSET);
    LevelSchedule {
        schedule_type: schedule_type + ordered,
        chunk,
    }
}

fn get_team_schedule(module: &Module, distribute: Op) -> LevelSchedule {
    let chunk = module.get_operand(distribute, Group::Chunk);
    let schedule_type = match (
        chunk,
        module[distribute].get_attribute("dist_schedule_static"),
    ) {
        (None, Some(_)) => schedule::STATIC,
        _ => schedule::STATIC_CHUNKED,
    };
    LevelSchedule {
        schedule_type,
        chunk,
    }
}

/// The schedules of threads and of teams, if the loop that starts with `op` needs a marker.
fn get_schedules(module: &Module, op: Op) -> Option<[LevelSchedule; 2]> {
    if module[op].is("omp.wsloop") {
        let threads = get_thread_schedule(module, op);
        let is_combined = module
            .get_parent(op)
            .is_some_and(|parent| module[parent].is("omp.distribute"));
        return (!is_combined && !threads.is_default(module)).then_some([threads, ABSENT]);
    }
    let teams = get_team_schedule(module, op);
    let Some(worksharing) = module
        .iter_children(op)
        .find(|&child| module[child].is("omp.wsloop"))
    else {
        return (!teams.is_default(module)).then_some([ABSENT, teams]);
    };
    let mut threads = get_thread_schedule(module, worksharing);
    if teams.schedule_type == schedule::STATIC_CHUNKED && teams.chunk.is_none() {
        // A team then takes one chunk for each of its threads at a time, so all kinds are
        // equivalent.
        if threads.schedule_type != schedule::RUNTIME {
            threads.schedule_type = schedule::STATIC_CHUNKED;
        }
        if threads.is_default(module) {
            return None;
        }
    }
    Some([threads, teams])
}

pub fn insert_schedule_markers(module: &mut Module) -> Result<()> {
    for op in module.find_all(&["omp.distribute", "omp.wsloop"]) {
        if let Some(schedules) = get_schedules(module, op) {
            let mut builder = Builder::before(module, op);
            let operands = schedules.map(|level| level.create_operands(&mut builder));
            builder.call("__warpomp_schedule", operands.as_flattened(), &[]);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The schedule types of a loop with these properties, and with the operand `chunk` or none.
    fn get_types(distribute: Option<&str>, worksharing: &str, chunk: &str) -> Option<[u32; 2]> {
        let chunk_count = usize::from(!chunk.is_empty());
        let mut nest = format!(
            "\"omp.wsloop\"({chunk}) <{{{worksharing} operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, {chunk_count}>}}> : () -> ()"
        );
        if let Some(properties) = distribute {
            nest = format!(
                "\"omp.distribute\"() <{{{properties} operandSegmentSizes = array<i32: 0, 0, 0, 0>}}> ({{{nest}}}) : () -> ()"
            );
        }
        let one = "%one = \"arith.constant\"() <{value = 1 : i32}> : () -> i32";
        let text = format!("\"builtin.module\"() ({{^bb0(%n: i8): {one} {nest}}}) : () -> ()");
        let module = Module::parse_hlfir(&text).unwrap();
        let outermost = module.iter_children(Module::ROOT).last().unwrap();
        get_schedules(&module, outermost)
            .map(|schedules| schedules.map(|level| level.schedule_type))
    }

    #[test]
    fn only_a_schedule_that_differs_from_the_default_gets_a_marker() {
        let kind = |name: &str| format!("schedule_kind = #omp<schedulekind {name}>,");
        assert_eq!(get_types(None, &kind("static"), "%one"), None);
        assert_eq!(get_types(None, &kind("static"), ""), Some([34, 0]));
        assert_eq!(get_types(None, "ordered = 0 : i64,", ""), Some([65, 0]));
        assert_eq!(get_types(Some(""), &kind("dynamic"), ""), None);
        assert_eq!(get_types(Some(""), &kind("guided"), "%n"), Some([33, 33]));
        assert_eq!(
            get_types(Some("dist_schedule_static,"), "", ""),
            Some([33, 34])
        );
    }
}
