//! Code that one thread runs. It hashes all that it computes into the variable `value`.

use warpomp_testkit::Language;

use super::model::{
    Block, Function, FunctionKind, Statement, Type, Variable, assign, block, call,
    create_atomic_add, create_construct, create_if, create_openmp_only, declare_variable, define,
    omp,
};
use super::state::{Context, Generator};

impl Generator {
    pub(super) fn emit_sequential_block(&mut self, value: &str, context: Context) -> Block {
        // Blocks get shorter with depth.
        let statement_count = self.rng.u32(1..=1 + context.depth / 2);
        (0..statement_count)
            .flat_map(|_| self.emit_sequential_statement(value, context))
            .collect()
    }

    fn emit_sequential_statement(&mut self, value: &str, context: Context) -> Block {
        if context.depth == 0 || self.rng.u32(..4) == 0 || !self.reserve_statement() {
            return self.emit_leaf(value, context);
        }
        let inner = context.enter_construct(1);
        // A region is the likeliest choice only where it would be active.
        let region_weight = if context.level == 0 { 12 } else { 2 };
        match self.rng.u32(..15 + region_weight) {
            0 => {
                let condition = format!("btest({value}, {})", self.rng.u32(..6));
                create_if(condition, self.emit_sequential_block(value, inner))
            }
            1 => self.emit_countdown_loop(value, context),
            2 => self.emit_call(value, inner),
            3..6 => self.emit_tasks(value, context),
            6 => self.emit_recursion(value, context),
            7 => self.emit_by_value_call(value, inner),
            8 => self.emit_memory_update(value, inner),
            9..12 => self.emit_compound_idiom(value, inner),
            12..15 => self.emit_parallel_loop(value, context),
            _ => self.emit_parallel_region(value, context, omp!("parallel")),
        }
    }

    pub(super) fn emit_leaf(&mut self, value: &str, context: Context) -> Block {
        let (constant, level) = (self.rng.u32(..1000), context.level);
        let effect = match self.rng.u32(..9) {
            0 => call!("prevent_spmdization()"),
            1 => create_atomic_add("out->atomic_sum", value),
            2 => {
                let size = self.choose_team_size();
                create_openmp_only(call!("omp_set_num_threads(to_int({size}))"))
            }
            3 => create_openmp_only(create_if(
                format!("omp_get_level() != {level}"),
                assign!("{value} = {value} + 1"),
            )),
            4 => {
                let local = self.create_name("local");
                block![
                    define!(local, "{value}"),
                    call!("hash_in_place(&{local})"),
                    assign!("{value} = ieor({value}, {local} / 2)"),
                ]
            }
            5..7 => self.emit_leaf_idiom(value),
            _ => Block::new(),
        };
        block![
            effect,
            assign!("{value} = hash_combine({value}, {constant})")
        ]
    }

    /// A loop that tests and then changes a variable which other threads can reach.
    fn emit_countdown_loop(&mut self, value: &str, context: Context) -> Block {
        let (remaining, trip_count) = (self.create_name("remaining"), self.rng.u32(1..=3));
        let body = block![
            assign!("{remaining}[zero] = {remaining}[zero] - 1"),
            self.emit_sequential_block(value, context.enter_construct(trip_count)),
        ];
        block![
            define!(remaining, Type::Array(2), "0"),
            assign!("{remaining}[0] = {trip_count}"),
            vec![Statement::While(format!("{remaining}[zero] > 0"), body)],
        ]
    }

    /// The name of a struct with the array `words`. An `object` has constructors and a destructor in
    /// C++, and default initialization in Fortran.
    pub(super) fn choose_record_type(&mut self) -> &'static str {
        match self.language {
            Language::C => "record",
            _ => self.choose(&["record", "object", "object"]),
        }
    }

    /// Adds a function that returns its first parameter, after `body` has updated it.
    fn add_device_function(&mut self, name: &str, parameters: Vec<Variable>, body: Block) {
        let kind = match self.rng.u32(..4) {
            0 | 1 => FunctionKind::NoInline,
            2 if self.language == Language::Cxx => FunctionKind::Template,
            _ => FunctionKind::Plain,
        };
        self.module.functions.push(Function {
            name: name.into(),
            kind,
            result: Some((parameters[0].data_type, parameters[0].name.clone())),
            parameters,
            body,
        });
    }

    fn emit_call(&mut self, value: &str, context: Context) -> Block {
        let [function, parameter] = self.create_names(["compute", "value"]);
        let body = self.emit_sequential_block(&parameter, context);
        self.add_device_function(&function, vec![Variable::new(&parameter, Type::Word)], body);
        assign!("{value} = {function}({value}, out, zero)")
    }

    /// A routine that calls itself, with a local that each call's regions can reach.
    fn emit_recursion(&mut self, value: &str, context: Context) -> Block {
        let [function, seed, remaining, local_value] =
            self.create_names(["recurse", "seed", "remaining", "value"]);
        let call_count = self.rng.u32(1..=3);
        let body = block![
            define!(local_value, "{seed} + {remaining}"),
            self.emit_sequential_block(&local_value, context.enter_construct(call_count)),
            assign!("{seed} = {function}({local_value}, {remaining} - 1, out, zero)"),
            assign!("{seed} = hash_combine({local_value}, {seed})"),
        ];
        let parameters = [&seed, &remaining].map(|name| Variable::new(name, Type::Word));
        let body = create_if(format!("{remaining} > 0"), body);
        self.add_device_function(&function, parameters.into(), body);
        assign!("{value} = {function}({value}, {call_count} + zero, out, zero)")
    }

    /// A struct that is copied and passed by value, around code that updates a member.
    fn emit_by_value_call(&mut self, value: &str, context: Context) -> Block {
        let [function, argument, parameter, local_value, index] =
            self.create_names(["transform", "record", "record", "value", "index"]);
        let record = self.choose_record_type();
        let word = format!("{parameter}.words[{index}]");
        let update = assign!("{word} = {word} + {local_value} * {index}");
        let body = block![
            define!(local_value, "{parameter}.words[1]"),
            self.emit_sequential_block(&local_value, context),
            self.emit_simple_loop(Some(omp!("parallel for")), &index, 0..9, update),
        ];
        let parameters = vec![Variable::new(&parameter, Type::Struct(record))];
        self.add_device_function(&function, parameters, body);
        block![
            define!(argument, Type::Struct(record), "create_{record}({value})"),
            assign!("{argument} = {function}({argument}, out, zero)"),
            assign!("{value} = hash_array({argument}.words, 9)"),
        ]
    }

    /// Code that updates memory from an allocator, or the last word of a large local array.
    fn emit_memory_update(&mut self, value: &str, context: Context) -> Block {
        let [array, local_value] = self.create_names(["array", "value"]);
        let is_on_heap = self.rng.bool();
        let length = self.choose(match context.level {
            0 if !is_on_heap => &[1, 70, 700, 4000],
            _ => &[1, 9],
        });
        let (array_type, deallocation) = match is_on_heap {
            true => (
                Type::HeapArray(length),
                vec![Statement::Deallocation(array.clone())],
            ),
            false => (Type::Array(length), Block::new()),
        };
        let word = format!("{array}[{} + zero]", length - 1);
        let update = assign!("{word} = hash_combine({word}, {local_value})");
        block![
            declare_variable(&array, array_type),
            define!(local_value, "{value} + 1"),
            assign!("{word} = {value}"),
            self.emit_sequential_block(&local_value, context),
            create_construct(omp!("parallel"), create_construct(omp!("single"), update)),
            assign!("{value} = {word}"),
            deallocation,
        ]
    }
}
