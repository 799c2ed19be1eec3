//! Host code that maps buffers, and updates them on both sides.
//!
//! The generator tracks where each element's latest value is, and emits the transfers that a read
//! needs and no others. So a missing transfer leaves a stale value, and a needless or oversized one
//! overwrites a new value with a stale one. The host finally hashes every element of every buffer.

use std::ops::Range;

use warpomp_testkit::Language;

use super::buffer::{Buffer, LENGTH, Location, MAPPER_STRUCT};
use super::model::{
    Block, Directive, Function, FunctionKind, Linkage, Statement, Type, Variable, assign, block,
    call, create_construct, create_directive, declare_variable, define, omp,
};
use super::state::Generator;

/// The target regions of one mapping kernel.
const TARGET_REGION_BUDGET: u32 = 3;

const WHOLE: Range<u32> = 0..LENGTH;

struct MappingKernel<'a> {
    generator: &'a mut Generator,
    buffers: Vec<Buffer>,
    /// The variable in every `depend` clause, if the kernel uses `nowait`.
    token: Option<String>,
    /// Whether a target task may still be running.
    is_task_pending: bool,
}

impl Generator {
    /// Adds a function with several small target regions, and the data directives around them.
    pub(super) fn add_mapping_kernel(&mut self) {
        self.statement_budget = TARGET_REGION_BUDGET;
        let [function, token, index, final_index] =
            self.create_names(["update_buffers", "token", "index", "index"]);
        let buffers: Vec<_> = (0..3).map(|_| self.choose_buffer()).collect();
        let (mut body, mut caller, mut parameters) =
            (define!(token, "0"), Block::new(), Vec::new());
        let (mut initialization, mut hashing) = (Block::new(), Block::new());
        for (buffer, offset) in buffers.iter().zip((1000..).step_by(1000)) {
            let variable = Variable::new(&buffer.name, buffer.data_type);
            match (buffer.linkage, buffer.data_type) {
                (Some(linkage), _) => self.module.globals.push((variable, linkage)),
                (_, Type::ArrayParameter(_)) => {
                    caller.extend(declare_variable(&buffer.name, Type::Array(LENGTH)));
                    parameters.push(variable);
                }
                _ => body.push(Statement::Declaration(variable)),
            }
            let element = buffer.format_element(&index);
            initialization.extend(assign!("{element} = {index} + {offset}"));
            let element = buffer.format_element(&final_index);
            hashing.extend(assign!("out->total = hash_combine(out->total, {element})"));
        }
        body.extend(self.emit_simple_loop(None, &index, WHOLE, initialization));

        let mut kernel = MappingKernel {
            token: self.emit_randomly(2, Some(token)),
            generator: self,
            buffers,
            is_task_pending: false,
        };
        while kernel.generator.statement_budget > 0 {
            body.extend(kernel.emit_step(2));
        }
        for buffer_index in 0..kernel.buffers.len() {
            body.extend(kernel.emit_transfers(buffer_index, &WHOLE, Location::Device));
        }
        body.extend(kernel.emit_taskwait());
        body.extend(self.emit_simple_loop(None, &final_index, WHOLE, hashing));

        let arguments = parameters
            .iter()
            .map(|parameter| parameter.name.clone() + ", ");
        caller.extend(call!(
            "{function}({}out, zero)",
            String::from_iter(arguments)
        ));
        self.module.functions.push(Function {
            name: function,
            kind: FunctionKind::Plain,
            parameters,
            body,
            result: None,
        });
        self.add_kernel_function(FunctionKind::Plain, caller);
    }

    fn choose_buffer(&mut self) -> Buffer {
        let array = Type::Array(LENGTH);
        let (data_type, linkage) = self.choose(&[
            (array, None),
            (Type::Matrix(LENGTH), None),
            (Type::HeapArray(LENGTH), None),
            (Type::PointerArray(LENGTH), None),
            (Type::ArrayParameter(LENGTH), None),
            (Type::Struct("grid"), None),
            (Type::Container("vector", LENGTH), None),
            (Type::Container(MAPPER_STRUCT, LENGTH), None),
            (array, Some(Linkage::Host)),
            (array, Some(Linkage::Common)),
            (array, Some(Linkage::DeclareTarget)),
            (array, Some(Linkage::DeclareTargetLink)),
        ]);
        Buffer::new(self.create_name("buffer"), data_type, linkage)
    }

    /// A non-empty part of `range`: often all of it.
    fn choose_subrange(&mut self, range: Range<u32>) -> Range<u32> {
        if self.rng.u32(..3) == 0 {
            return range;
        }
        let (first, second) = (self.rng.u32(range.clone()), self.rng.u32(range));
        first.min(second)..first.max(second) + 1
    }
}

impl MappingKernel<'_> {
    fn emit_step(&mut self, depth: u32) -> Block {
        let index = self.generator.rng.usize(..self.buffers.len());
        match self.generator.rng.u32(..7) {
            0..3 if depth > 0 && self.generator.statement_budget > 0 => {
                self.emit_data_region(index, depth - 1)
            }
            3..6 if self.generator.reserve_statement() => self.emit_device_update(index),
            _ => self.emit_host_update(index),
        }
    }

    fn emit_taskwait(&mut self) -> Block {
        match std::mem::take(&mut self.is_task_pending) {
            true => create_directive(omp!("taskwait")),
            false => Block::new(),
        }
    }

    /// Orders `directive` after all earlier target tasks, and may defer it.
    fn add_task_clauses(&mut self, mut directive: Directive) -> Directive {
        if let Some(token) = &self.token {
            let is_deferred = self.generator.rng.bool();
            if is_deferred || self.is_task_pending {
                directive.clauses.push(format!("depend(inout: {token})"));
            }
            directive
                .clauses
                .extend(is_deferred.then(|| "nowait".into()));
            self.is_task_pending = is_deferred;
        }
        directive
    }

    fn emit_data_directive(&mut self, directive: Directive) -> Block {
        create_directive(self.add_task_clauses(directive))
    }

    /// Copies the elements of `range` whose latest value is only in `source` to the other side.
    fn emit_transfers(&mut self, index: usize, range: &Range<u32>, source: Location) -> Block {
        let direction = if source == Location::Host {
            "to"
        } else {
            "from"
        };
        let mut code = Block::new();
        for run in self.buffers[index].find_runs(range, source) {
            self.buffers[index].set_location(&run, Location::Both);
            let modifier = self.generator.emit_randomly(4, "present: ");
            let section = self.buffers[index].format_section(&run);
            let directive = omp!("target update", "{direction}({modifier}{section})");
            code.extend(self.emit_data_directive(directive));
        }
        code
    }

    /// Elements for a map clause: among those that are present, if any are.
    fn choose_map_range(&mut self, index: usize) -> Range<u32> {
        let buffer = &self.buffers[index];
        match buffer.has_mapper() {
            true => WHOLE,
            false => self
                .generator
                .choose_subrange(buffer.mapped.clone().unwrap_or(WHOLE)),
        }
    }

    /// Whether naming the variable, or using it without a clause, maps all its elements.
    fn is_mapped_by_name(&self, buffer: &Buffer) -> bool {
        match (buffer.data_type, self.generator.language) {
            (_, Language::Fortran) | (Type::ArrayParameter(_), Language::Cxx) => true,
            (Type::Array(_) | Type::Matrix(_) | Type::Struct(_), _) => true,
            _ => buffer.has_mapper(),
        }
    }

    /// The list item that maps `range`.
    fn choose_list_item(&mut self, index: usize, range: &Range<u32>) -> String {
        let is_name_preferred = self.generator.rng.bool();
        let buffer = &self.buffers[index];
        // A struct may not be mapped while only a member of it is present.
        let is_struct = matches!(buffer.data_type, Type::Struct(_) | Type::Container(..));
        let is_whole_array = *range == WHOLE && !is_struct && self.is_mapped_by_name(buffer);
        match buffer.has_mapper() || (is_whole_array && is_name_preferred) {
            true => buffer.name.clone(),
            false => buffer.format_section(range),
        }
    }

    /// Steps inside `target data`, or between `target enter data` and `target exit data`.
    fn emit_data_region(&mut self, index: usize, depth: u32) -> Block {
        let range = self.choose_map_range(index);
        let item = self.choose_list_item(index, &range);
        let is_outermost = self.buffers[index].mapped.is_none();
        let (is_structured, copies_in, copies_out) = (
            self.generator.rng.bool(),
            self.generator.rng.bool(),
            self.generator.rng.bool(),
        );
        // The mapper also maps the length, which must not be copied back uninitialized.
        let copies_in = copies_in || (is_outermost && self.buffers[index].has_mapper());
        let entry = match (is_structured, copies_in) {
            (true, _) => self.emit_taskwait(),
            (_, true) => self.emit_data_directive(omp!("target enter data", "map(to: {item})")),
            _ => self.emit_data_directive(omp!("target enter data", "map(alloc: {item})")),
        };
        // An inner region only changes the reference count.
        if is_outermost {
            self.buffers[index].mapped = Some(range.clone());
            if copies_in {
                self.buffers[index].set_location(&range, Location::Both);
            }
        }
        let mut body = Block::new();
        if self.generator.rng.bool() && self.generator.reserve_statement() {
            body.extend(self.emit_device_update(index));
        }
        for _ in 0..self.generator.rng.u32(1..=3) {
            body.extend(self.emit_step(depth));
        }
        if is_outermost {
            let overwritten = if copies_out {
                Location::Host
            } else {
                Location::Device
            };
            body.extend(self.emit_transfers(index, &range, overwritten));
            self.buffers[index].mapped = None;
            self.buffers[index].set_location(&range, Location::Host);
        }
        if is_structured {
            body.extend(self.emit_taskwait());
            let map_type = get_map_type(copies_in, copies_out);
            let directive = omp!("target data", "map({map_type}: {item})");
            return block![entry, create_construct(directive, body)];
        }
        let map_type = match copies_out {
            true => "from",
            false if is_outermost => self.generator.choose(&["release", "delete"]),
            false => "release",
        };
        let exit = self.emit_data_directive(omp!("target exit data", "map({map_type}: {item})"));
        block![entry, body, exit]
    }

    fn emit_host_update(&mut self, index: usize) -> Block {
        let range = self.generator.choose_subrange(WHOLE);
        let transfers = self.emit_transfers(index, &range, Location::Device);
        self.buffers[index].set_location(&range, Location::Host);
        let (counter, constant) = (
            self.generator.create_name("index"),
            self.generator.rng.u32(..1000),
        );
        let element = self.buffers[index].format_element(&counter);
        let body = assign!("{element} = hash_combine({element}, {constant})");
        block![
            transfers,
            self.emit_taskwait(),
            self.generator.emit_simple_loop(None, &counter, range, body)
        ]
    }

    /// Whether a region can access the buffer without a map clause.
    fn can_map_implicitly(&self, buffer: &Buffer) -> bool {
        let is_struct = matches!(buffer.data_type, Type::Struct(_) | Type::Container(..));
        match &buffer.mapped {
            None => self.is_mapped_by_name(buffer),
            Some(mapped) => *mapped == WHOLE && (!is_struct || buffer.has_mapper()),
        }
    }

    /// Makes `range` available to a target region. Returns the transfers before the region, and the
    /// region's map clause, which is empty if `is_implicit`.
    fn prepare_access(
        &mut self,
        index: usize,
        range: &Range<u32>,
        is_written: bool,
        is_implicit: bool,
    ) -> (Block, String) {
        let item = self.choose_list_item(index, range);
        let (mut transfers, mut modifiers) = (Block::new(), String::new());
        let (mut copies_in, mut copies_out) = (true, is_written || self.generator.rng.bool());
        if self.buffers[index].mapped.is_some() {
            let is_host_current = self.buffers[index]
                .find_runs(range, Location::Device)
                .is_empty();
            copies_out = self.generator.rng.bool();
            let is_always = !is_implicit && self.generator.rng.u32(..3) == 0;
            copies_in = self.generator.rng.bool() && (is_host_current || !is_always);
            if is_always && copies_in {
                self.buffers[index].set_location(range, Location::Both);
            }
            transfers = self.emit_transfers(index, range, Location::Host);
            if is_always && copies_out {
                self.buffers[index].set_location(range, Location::Both);
            } else if is_written {
                self.buffers[index].set_location(range, Location::Device);
            }
            modifiers += if is_always { "always, " } else { "" };
            modifiers += self.generator.emit_randomly(3, "present, ");
        }
        let clause = match is_implicit {
            true => String::new(),
            false => format!(
                "map({modifiers}{}: {item})",
                get_map_type(copies_in, copies_out)
            ),
        };
        (transfers, clause)
    }

    /// A target region that updates one buffer from another.
    fn emit_device_update(&mut self, destination: usize) -> Block {
        self.generator.target_region_count += 1;
        let source =
            (destination + self.generator.rng.usize(1..self.buffers.len())) % self.buffers.len();
        let can_be_implicit =
            [destination, source].map(|index| self.can_map_implicitly(&self.buffers[index]));
        let is_concurrent = self.generator.is_fortran()
            && can_be_implicit == [true; 2]
            && self.generator.rng.u32(..3) == 0;
        let [is_destination_implicit, is_source_implicit] = can_be_implicit
            .map(|is_possible| is_concurrent || (is_possible && self.generator.rng.u32(..3) == 0));
        let (range, source_range) = (
            self.choose_map_range(destination),
            self.choose_map_range(source),
        );
        let (destination_transfers, destination_clause) =
            self.prepare_access(destination, &range, true, is_destination_implicit);
        let (source_transfers, source_clause) =
            self.prepare_access(source, &source_range, false, is_source_implicit);

        let index = self.generator.create_name("index");
        let element = self.buffers[destination].format_element(&index);
        let source_index = format!(
            "{} + mod({index}, {})",
            source_range.start,
            source_range.len()
        );
        let operand = self.buffers[source].format_element(&source_index);
        let body = assign!("{element} = hash_combine({element}, {operand})");
        let region = if is_concurrent {
            let header = format!(
                "do concurrent (integer(8) :: {index} = {}:{})",
                range.start,
                range.end - 1
            );
            block![
                self.emit_taskwait(),
                vec![Statement::Native(header, body, "end do".into())]
            ]
        } else {
            let name = self.generator.choose(&[
                "target",
                "target parallel for",
                "target teams distribute",
                "target teams distribute parallel for",
                "target teams distribute parallel for simd",
                "target teams loop",
            ]);
            let directive =
                self.add_task_clauses(omp!(name, "{destination_clause}", "{source_clause}"));
            match name {
                "target" => create_construct(
                    directive,
                    self.generator.emit_simple_loop(None, &index, range, body),
                ),
                _ => self
                    .generator
                    .emit_simple_loop(Some(directive), &index, range, body),
            }
        };
        block![destination_transfers, source_transfers, region]
    }
}

fn get_map_type(copies_in: bool, copies_out: bool) -> &'static str {
    match (copies_in, copies_out) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        (false, false) => "alloc",
    }
}
