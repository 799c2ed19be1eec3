//! Code that every thread of a team runs. Each statement ends with a barrier.

use super::model::{
    Block, Directive, Statement, assign, block, call, create_atomic_add, create_construct,
    create_directive, create_openmp_only, define, omp,
};
use super::state::{Context, Generator};

/// The names of a region's shared variables.
pub(super) struct SharedVariables {
    /// Two arrays: loops read one and update the other.
    pub tiles: [String; 2],
    pub length: u32,
    /// A scalar that is updated in order.
    pub chain: String,
    /// A scalar, an array and a struct that are updated in any order.
    pub sum: String,
    pub bins: String,
    pub range: String,
    /// A simple lock; the nestable one has `nest_` before this name.
    pub lock: String,
}

impl Generator {
    pub(super) fn emit_team_statement(
        &mut self,
        shared: &SharedVariables,
        context: Context,
    ) -> Block {
        let SharedVariables {
            chain, sum, lock, ..
        } = shared;
        let item = self.create_name("item");
        let add_item = || assign!("{sum} = {sum} + {item}");
        let barrier = || create_directive(omp!("barrier"));
        let call_lock = |routine: &str| create_openmp_only(call!("omp_{routine}_lock(&{lock})"));
        let call_nest_lock =
            |routine: &str| create_openmp_only(call!("omp_{routine}_nest_lock(&nest_{lock})"));
        let (mut before, mut after) = (Block::new(), Block::new());
        let (directive, effect) = match self.rng.u32(..19) {
            0 => {
                before = block![
                    create_construct(omp!("masked"), call_lock("init")),
                    barrier()
                ];
                (
                    omp!("for"),
                    block![call_lock("set"), add_item(), call_lock("unset")],
                )
            }
            1 => {
                before = create_construct(omp!("single"), call_nest_lock("init"));
                let effect = block![
                    call_nest_lock("set"),
                    call_nest_lock("set"),
                    add_item(),
                    call_nest_lock("unset"),
                    add_item(),
                    call_nest_lock("unset"),
                ];
                (omp!("for"), effect)
            }
            // Threads may be in both loops at once, which touch different variables.
            2 => {
                let (schedule, trip_count) = (self.emit_schedule_clause(), self.rng.u32(..50));
                let (index, directive) = (
                    self.create_name("index"),
                    omp!("for", "{schedule}", "nowait"),
                );
                let body = create_atomic_add(sum, &index);
                after = block![
                    self.emit_simple_loop(Some(directive), &index, 0..trip_count, body),
                    barrier()
                ];
                (omp!("for", "nowait"), Block::new())
            }
            3 => {
                let token = self.create_name("token");
                let single = omp!("single", "copyprivate({token})");
                before = block![
                    define!(token, "0"),
                    create_construct(single, assign!("{token} = {chain}"))
                ];
                (
                    omp!("for"),
                    create_atomic_add(sum, &format!("ieor({item}, {token})")),
                )
            }
            4 => {
                let update = self.emit_update(chain, context.enter_construct(1));
                return create_construct(omp!("single"), update);
            }
            5 => {
                let update = self.emit_update(chain, context.enter_construct(1));
                return block![create_construct(omp!("masked"), update), barrier()];
            }
            6 => {
                let sections = [chain, sum].into_iter().flat_map(|variable| {
                    let update = self.emit_update(variable, context.enter_construct(1));
                    create_construct(omp!("section"), update)
                });
                return create_construct(omp!("sections"), sections.collect());
            }
            // flang does not implement doacross loops.
            7 if !self.is_fortran() => return self.emit_doacross_loop(shared),
            _ => self.choose_loop_effect(shared, &item),
        };
        let main = self.emit_worksharing_loop(shared, context, directive, &item, effect);
        block![before, main, after]
    }

    /// A loop directive, and code that accumulates each iteration's `item` under it.
    fn choose_loop_effect(&mut self, shared: &SharedVariables, item: &str) -> (Directive, Block) {
        let SharedVariables {
            chain,
            sum,
            bins,
            range,
            ..
        } = shared;
        let add_item = assign!("{sum} = {sum} + {item}");
        match self.rng.u32(..11) {
            0 | 1 => (omp!("for", "reduction(+: {sum})"), add_item),
            2 => (
                omp!("for", "reduction(max: {sum})", "reduction(^: {chain})"),
                block![
                    assign!("{sum} = max({sum}, {item})"),
                    assign!("{chain} = ieor({chain}, {item})")
                ],
            ),
            3 => {
                let update = assign!("{chain} = hash_combine({chain}, {item})");
                (
                    omp!("for", "ordered"),
                    create_construct(omp!("ordered"), update),
                )
            }
            4 => (
                omp!("for", "lastprivate({chain})"),
                assign!("{chain} = {item}"),
            ),
            5 => {
                let critical = match self.rng.u32(..3) {
                    0 => omp!("critical"),
                    1 => omp!("critical(first)"),
                    _ => omp!("critical(second)", "hint(omp_sync_hint_contended)"),
                };
                (omp!("for"), create_construct(critical, add_item))
            }
            6 => {
                // flang rejects a section of one element.
                let min_length = 1 + u32::from(self.is_fortran());
                let (first, length) = (self.rng.u32(..3), self.rng.u32(min_length..=3));
                let bin = format!("{bins}[{first} + mod({item}, {length})]");
                (
                    omp!("for", "reduction(+: {bins}[{first}:{length}])"),
                    assign!("{bin} = {bin} + {item}"),
                )
            }
            7 => (
                omp!("for", "reduction(widen: {range})"),
                call!("extend_range(&{range}, {item})"),
            ),
            // Each thread's tasks are complete at the loop's barrier.
            8 => {
                let task = omp!("task", "firstprivate({item})");
                (
                    omp!("for"),
                    create_construct(task, create_atomic_add(sum, item)),
                )
            }
            9 if !self.is_fortran() => {
                let task = omp!("task", "in_reduction(+: {sum})", "firstprivate({item})");
                (
                    omp!("for", "reduction(task, +: {sum})"),
                    create_construct(task, add_item),
                )
            }
            _ => (omp!("for"), Block::new()),
        }
    }

    /// A loop in which each iteration waits for an earlier one.
    fn emit_doacross_loop(&mut self, shared: &SharedVariables) -> Block {
        let SharedVariables {
            tiles: [tile, _],
            length,
            ..
        } = shared;
        let (distance, schedule) = (self.rng.u32(1..4), self.emit_schedule_clause());
        let level = self.emit_loop_level(distance, format!("{length} + zero"));
        let index = &level.counter;
        let body = block![
            create_directive(omp!("ordered", "depend(sink: {index} - {distance})")),
            assign!(
                "{tile}[{index}] = hash_combine({tile}[{index}], {tile}[{index} - {distance}])"
            ),
            create_directive(omp!("ordered", "depend(source)")),
        ];
        let directive = omp!("for", "ordered(1)", "{schedule}");
        vec![Statement::Loop(Some(directive), vec![level], body)]
    }

    /// A block of sequential code that updates a shared variable.
    pub(super) fn emit_update(&mut self, variable: &str, context: Context) -> Block {
        let local_value = self.create_name("value");
        block![
            define!(local_value, "{variable}"),
            self.emit_sequential_block(&local_value, context),
            assign!("{variable} = {local_value}"),
        ]
    }

    /// A loop that updates one tile from the other. `effect` sees each iteration's result as `item`.
    fn emit_worksharing_loop(
        &mut self,
        shared: &SharedVariables,
        context: Context,
        mut directive: Directive,
        item: &str,
        effect: Block,
    ) -> Block {
        let SharedVariables { tiles, length, .. } = shared;
        let [local_value, index] = self.create_names(["value", "index"]);
        let schedule = self.emit_schedule_clause();
        directive.clauses.extend(omp!("for", "{schedule}").clauses);
        let (destination_index, shift) = (self.rng.usize(..2), self.rng.u32(..100));
        let (destination, source) = (&tiles[destination_index], &tiles[1 - destination_index]);
        let body = block![
            define!(
                local_value,
                "{source}[mod({index} + {shift}, {length})] + {index}"
            ),
            self.emit_sequential_block(&local_value, context.enter_construct(*length)),
            define!(item, "hash_combine({destination}[{index}], {local_value})"),
            assign!("{destination}[{index}] = {item}"),
            effect,
        ];
        self.emit_loop_construct(directive, &index, *length, body)
    }
}
