//! Creates operations.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::groups::{Group, SEGMENT_SIZES};
use super::mappings::MapKind;
use super::types::{format_function_type, format_reference, get_pointee};
use crate::mlir::{Attribute, Block, Module, Op, Operation, Value};

/// The predicates of `arith.cmpi`, with its encoding.
#[derive(Clone, Copy)]
pub enum Predicate {
    Equal = 0,
    NotEqual = 1,
    Less = 2,
    Greater = 4,
}

/// Inserts operations in sequence, at one position and with one location.
pub struct Builder<'a> {
    module: &'a mut Module,
    block: Block,
    /// The operation that follows the new ones; none at the end of the block.
    successor: Option<Op>,
    location: Option<Rc<str>>,
}

impl Deref for Builder<'_> {
    type Target = Module;
    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

impl<'a> Builder<'a> {
    fn new(module: &'a mut Module, (block, index): (Block, usize), origin: Op) -> Self {
        let (successor, location) = (
            module[block].operations.get(index).copied(),
            module[origin].location.clone(),
        );
        Self {
            module,
            block,
            successor,
            location,
        }
    }

    pub fn before(module: &'a mut Module, op: Op) -> Self {
        let position = module.get_position(op);
        Self::new(module, position, op)
    }

    pub fn after(module: &'a mut Module, op: Op) -> Self {
        let (block, index) = module.get_position(op);
        Self::new(module, (block, index + 1), op)
    }

    /// Inserts at the start of the first region of `op`.
    pub fn at_start(module: &'a mut Module, op: Op) -> Self {
        let block = module.get_entry_block(op);
        Self::new(module, (block, 0), op)
    }

    /// Replaces the region at `index` of `op`, or adds it, and inserts in its only block.
    pub fn in_new_region(
        module: &'a mut Module,
        op: Op,
        index: usize,
        argument_types: &[&str],
    ) -> (Self, Vec<Value>) {
        let block = module.create_block(op);
        let arguments: Vec<_> = argument_types
            .iter()
            .map(|ty| module.create_value(ty, None))
            .collect();
        module[block].arguments.clone_from(&arguments);
        let region_count = module[op].regions.len().max(index + 1);
        module[op].regions.resize(region_count, Vec::new());
        module[op].regions[index] = vec![block];
        (Self::new(module, (block, 0), op), arguments)
    }

    pub fn create(
        &mut self,
        name: &str,
        operands: &[Value],
        result_types: &[&str],
        attributes: &[(&str, Attribute)],
    ) -> Op {
        let op = self.module.create_operation(Operation {
            name: name.to_owned(),
            operands: operands.to_vec(),
            location: self.location.clone(),
            ..Operation::default()
        });
        self.module[op].results = result_types
            .iter()
            .map(|ty| self.module.create_value(ty, Some(op)))
            .collect();
        for (name, value) in attributes {
            self.module[op].set_attribute(name, value.clone());
        }
        let (block, index) = match self.successor {
            Some(successor) => self.get_position(successor),
            None => (self.block, self[self.block].operations.len()),
        };
        self.module.insert(op, block, index);
        op
    }

    /// Creates an operation that has one result, and returns that.
    pub fn compute(
        &mut self,
        name: &str,
        operands: &[Value],
        ty: &str,
        attributes: &[(&str, Attribute)],
    ) -> Value {
        let op = self.create(name, operands, &[ty], attributes);
        self[op].results[0]
    }

    /// Creates an operation whose operands have [`Group`]s.
    pub fn create_grouped(
        &mut self,
        name: &str,
        groups: &[(Group, &[Value])],
        result_types: &[&str],
        attributes: &[(&str, Attribute)],
    ) -> Op {
        let op = self.create(name, &[], result_types, attributes);
        self.initialize_groups(op);
        for (group, operands) in groups {
            self.set_group(op, *group, operands);
        }
        op
    }

    /// Creates an operation like `original`, which has no regions, with these `operands`.
    pub fn create_copy(
        &mut self,
        original: &Operation,
        operands: &[Value],
        result_types: &[&str],
    ) -> Op {
        let op = self.create(&original.name, operands, result_types, &[]);
        self[op].properties.clone_from(&original.properties);
        self[op].attributes.clone_from(&original.attributes);
        op
    }

    fn compute_segmented(
        &mut self,
        name: &str,
        segments: &[&[Value]],
        ty: &str,
        attributes: &[(&str, Attribute)],
    ) -> Value {
        let sizes = segments
            .iter()
            .map(|segment| segment.len() as i64)
            .collect();
        let sizes = [(SEGMENT_SIZES, Attribute::DenseArray("i32".into(), sizes))];
        self.compute(name, &segments.concat(), ty, &[attributes, &sizes].concat())
    }

    pub fn create_constant(&mut self, value: i64, ty: &str) -> Value {
        self.compute(
            "arith.constant",
            &[],
            ty,
            &[("value", Attribute::Integer(value, ty.into()))],
        )
    }

    pub fn create_index(&mut self, value: usize) -> Value {
        self.create_constant(value as i64, "index")
    }

    pub fn create_zero(&mut self, ty: &str) -> Value {
        self.compute("fir.zero_bits", &[], ty, &[])
    }

    /// Applies an operation whose result has the type of its first operand.
    pub fn apply(&mut self, name: &str, operands: &[Value]) -> Value {
        self.compute(name, operands, &self.get_type(operands[0]), &[])
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        let predicate = (
            "predicate",
            Attribute::Integer(predicate as i64, "i64".into()),
        );
        self.compute("arith.cmpi", &[left, right], "i1", &[predicate])
    }

    /// Whether the integer or address `value` is not zero.
    pub fn test_nonzero(&mut self, value: Value) -> Value {
        let (integer, zero) = (self.convert(value, "i64"), self.create_constant(0, "i64"));
        self.compare(Predicate::NotEqual, integer, zero)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.compute(
            "arith.select",
            &[condition, if_true, if_false],
            &self.get_type(if_true),
            &[],
        )
    }

    pub fn convert(&mut self, value: Value, ty: &str) -> Value {
        match *self[value].ty == *ty {
            true => value,
            false => self.compute("fir.convert", &[value], ty, &[]),
        }
    }

    pub fn load(&mut self, address: Value) -> Value {
        self.compute(
            "fir.load",
            &[address],
            get_pointee(&self.get_type(address)),
            &[],
        )
    }

    pub fn store(&mut self, value: Value, address: Value) {
        self.create("fir.store", &[value, address], &[], &[]);
    }

    /// Stores the integer `value` at `address`, in the kind of that variable.
    pub fn assign_integer(&mut self, value: Value, address: Value) {
        let converted = self.convert(value, get_pointee(&self.get_type(address)));
        self.store(converted, address);
    }

    /// The number of the device that `construct` selects, as an `i32`.
    pub fn get_device_number(&mut self, construct: Op) -> Value {
        match self.get_operand(construct, Group::Device) {
            Some(device) => self.convert(device, "i32"),
            None => self.call("omp_get_default_device", &[], &["i32"])[0],
        }
    }

    /// A variable that flang leaves in the enclosing OpenMP construct, so each thread has its own.
    pub fn allocate_on_stack(&mut self, ty: &str) -> Value {
        let attributes = [
            ("in_type", Attribute::Opaque(ty.into())),
            ("pinned", Attribute::Unit),
        ];
        self.compute_segmented(
            "fir.alloca",
            &[&[], &[]],
            &format_reference(ty),
            &attributes,
        )
    }

    /// A stack variable that holds `value`.
    pub fn spill(&mut self, value: Value) -> Value {
        let address = self.allocate_on_stack(&self.get_type(value));
        self.store(value, address);
        address
    }

    /// A copy of `address` whose origin flang's translation to LLVM IR cannot see.
    pub fn create_opaque_copy(&mut self, address: Value) -> Value {
        let integer = self.convert(address, "i64");
        let variable = self.spill(integer);
        let copy = self.load(variable);
        self.convert(copy, &self.get_type(address))
    }

    pub fn allocate_on_heap(&mut self, ty: &str, extents: &[Value]) -> Value {
        let attributes = [("in_type", Attribute::Opaque(ty.into()))];
        self.compute_segmented(
            "fir.allocmem",
            &[&[], extents],
            &format!("!fir.heap<{ty}>"),
            &attributes,
        )
    }

    /// The address of the global variable or function `symbol`, as a value of type `ty`.
    pub fn get_address(&mut self, symbol: &str, ty: &str) -> Value {
        self.compute(
            "fir.address_of",
            &[],
            ty,
            &[("symbol", Attribute::Symbol(symbol.into()))],
        )
    }

    /// The address of the component at `index` of `record`, which has the type `ty`.
    pub fn get_component(&mut self, record: Value, index: usize, ty: &str) -> Value {
        let attributes = [
            ("baseType", Attribute::Opaque(self[record].ty.to_string())),
            (
                "field_indices",
                Attribute::DenseArray("i32".into(), vec![index as i64]),
            ),
        ];
        self.compute(
            "fir.coordinate_of",
            &[record],
            &format_reference(ty),
            &attributes,
        )
    }

    /// The address of the element at `index` of the elements of type `ty` that start at `first`.
    pub fn get_element(&mut self, first: Value, index: Value, ty: &str) -> Value {
        let array_type = format!("!fir.ref<!fir.array<?x{ty}>>");
        let array = self.convert(first, &array_type);
        let base_type = ("baseType", Attribute::Opaque(array_type));
        self.compute(
            "fir.coordinate_of",
            &[array, index],
            &format_reference(ty),
            &[base_type],
        )
    }

    /// The lower bound, the extent and the byte stride of a dimension of `descriptor`.
    pub fn get_dimension(&mut self, descriptor: Value, dimension: usize) -> [Value; 3] {
        let index = self.create_index(dimension);
        let op = self.create("fir.box_dims", &[descriptor, index], &["index"; 3], &[]);
        [0, 1, 2].map(|index| self[op].results[index])
    }

    /// The shape of an array with these `extents`; none for a scalar.
    pub fn create_shape(&mut self, extents: &[Value]) -> Option<Value> {
        (!extents.is_empty()).then(|| {
            self.compute(
                "fir.shape",
                extents,
                &format!("!fir.shape<{}>", extents.len()),
                &[],
            )
        })
    }

    /// The same from the lower bound and the extent of each dimension.
    pub fn create_shape_with_bounds(&mut self, bounds: &[Value]) -> Option<Value> {
        let ty = format!("!fir.shapeshift<{}>", bounds.len() / 2);
        (!bounds.is_empty()).then(|| self.compute("fir.shape_shift", bounds, &ty, &[]))
    }

    pub fn create_descriptor(
        &mut self,
        address: Value,
        shape: Option<Value>,
        length: Option<Value>,
        ty: &str,
    ) -> Value {
        self.compute_segmented(
            "fir.embox",
            &[&[address], shape.as_slice(), &[], length.as_slice(), &[]],
            ty,
            &[],
        )
    }

    /// Declares a variable at `address`, and returns its two results, which have the same type.
    pub fn declare_variable(
        &mut self,
        address: Value,
        shape: Option<Value>,
        attributes: &[(&str, Attribute)],
    ) -> Vec<Value> {
        let (ty, groups) = (
            self.get_type(address),
            [
                (Group::VarPtr, &[address][..]),
                (Group::Shape, shape.as_slice()),
            ],
        );
        let op = self.create_grouped("hlfir.declare", &groups, &[&ty, &ty], attributes);
        self[op].results.clone()
    }

    /// The bounds of one dimension of a mapping, with the operands of `groups`.
    pub fn create_bounds(&mut self, groups: &[(Group, &[Value])]) -> Value {
        let op = self.create_grouped("omp.map.bounds", groups, &["!omp.map_bounds_ty"], &[]);
        self[op].results[0]
    }

    /// A copy of the `omp.map.bounds` operation `original` with other bounds.
    pub fn copy_bounds(&mut self, original: Op, lower: Value, upper: Value) -> Value {
        let original = self[original].clone();
        let op = self.create_copy(&original, &original.operands, &["!omp.map_bounds_ty"]);
        self.set_group(op, Group::Lower, &[lower]);
        self.set_group(op, Group::Upper, &[upper]);
        self[op].results[0]
    }

    /// A mapping of elements of type `ty`. `groups` starts with its address, and may have its
    /// pointer's address next.
    pub fn create_mapping(&mut self, groups: &[(Group, &[Value])], ty: &str, kind: MapKind) -> Op {
        let mut addresses = groups
            .iter()
            .filter(|(group, _)| matches!(group, Group::VarPtr | Group::VarPtrPtr));
        let (_, address) = addresses.next_back().expect("a mapping has an address");
        let attributes = [("name", Attribute::String(String::new()))];
        let op = self.create_grouped(
            "omp.map.info",
            groups,
            &[&self.get_type(address[0])],
            &attributes,
        );
        self.set_mapped_type(op, ty);
        self.set_map_kind(op, kind);
        op
    }

    /// flang 23's mapping that attaches the pointer or descriptor at `address` to the elements of type
    /// `ty` within `bounds`. `field` holds the address of their array.
    pub fn create_attachment(
        &mut self,
        address: Value,
        field: Value,
        bounds: &[Value],
        ty: &str,
    ) -> Value {
        const ATTACHMENT: MapKind = MapKind {
            flags: &["attach", "ref_ptr", "ref_ptee"],
            is_by_value: false,
        };
        let groups = [
            (Group::VarPtr, &[address][..]),
            (Group::VarPtrPtr, &[field]),
            (Group::Bounds, bounds),
        ];
        let op = self.create_mapping(&groups, ty, ATTACHMENT);
        self[op].results[0]
    }

    /// Runs what `build_body` creates if `condition` holds.
    pub fn create_if<T>(
        &mut self,
        condition: Value,
        build_body: impl FnOnce(&mut Builder) -> T,
    ) -> T {
        let op = self.create("fir.if", &[condition], &[], &[]);
        self[op].regions.resize(2, Vec::new());
        let (mut body, _) = Builder::in_new_region(self, op, 0, &[]);
        let result = build_body(&mut body);
        body.create("fir.result", &[], &[], &[]);
        result
    }

    /// Runs what `build_body` creates for each of the `count` elements of type `ty` at `first`.
    pub fn create_element_loop<T>(
        &mut self,
        first: Value,
        count: Value,
        ty: &str,
        build_body: impl FnOnce(&mut Builder, Value) -> T,
    ) -> T {
        let [zero, one] = [0, 1].map(|value| self.create_index(value));
        let last = self.apply("arith.subi", &[count, one]);
        let sizes = (
            SEGMENT_SIZES,
            Attribute::DenseArray("i32".into(), vec![1, 1, 1, 0, 0]),
        );
        let op = self.create("fir.do_loop", &[zero, last, one], &[], &[sizes]);
        let (mut body, arguments) = Builder::in_new_region(self, op, 0, &["index"]);
        let element = body.get_element(first, arguments[0], ty);
        let result = build_body(&mut body, element);
        body.create("fir.result", &[], &[], &[]);
        result
    }

    /// Whether `loop_nest` is in its last iteration, and the next value of each of its indices.
    pub fn test_last_iteration(&mut self, loop_nest: Op) -> (Value, Vec<Value>) {
        let (indices, operands) = (
            self[self.get_entry_block(loop_nest)].arguments.clone(),
            self[loop_nest].operands.clone(),
        );
        let (mut is_last, mut next_values) = (self.create_constant(1, "i1"), Vec::new());
        for (dimension, &index) in indices.iter().enumerate() {
            let [upper, step] = [1, 2].map(|group| operands[group * indices.len() + dimension]);
            let (next, zero) = (
                self.apply("arith.addi", &[index, step]),
                self.create_constant(0, &self.get_type(step)),
            );
            let is_descending = self.compare(Predicate::Less, step, zero);
            let (is_below, is_above) = (
                self.compare(Predicate::Less, next, upper),
                self.compare(Predicate::Greater, next, upper),
            );
            let is_past_end = self.select(is_descending, is_below, is_above);
            is_last = self.apply("arith.andi", &[is_last, is_past_end]);
            next_values.push(next);
        }
        (is_last, next_values)
    }

    /// Creates a top-level operation called `name` that defines `symbol`, and has an empty region.
    pub fn create_symbol(
        &mut self,
        name: &str,
        symbol: &str,
        attributes: &[(&str, Attribute)],
    ) -> Op {
        let mut top_level = Builder::at_start(self, Module::ROOT);
        top_level.location = None;
        let op = top_level.create(name, &[], &[], attributes);
        self[op].set_attribute("sym_name", Attribute::String(symbol.into()));
        self[op].regions.push(Vec::new());
        op
    }

    /// Defines the global variable `symbol` of type `ty`, with the value that `initialize` creates.
    pub fn create_global(
        &mut self,
        symbol: &str,
        ty: &str,
        linkage: &str,
        initialize: impl FnOnce(&mut Builder) -> Value,
    ) {
        if self.find_symbol("fir.global", symbol).is_some() {
            return;
        }
        let attributes = [
            ("linkName", Attribute::String(linkage.into())),
            ("symref", Attribute::Symbol(symbol.into())),
            ("type", Attribute::Opaque(ty.into())),
        ];
        let global = self.create_symbol("fir.global", symbol, &attributes);
        let (mut body, _) = Builder::in_new_region(self, global, 0, &[]);
        let value = initialize(&mut body);
        body.create("fir.has_value", &[value], &[], &[]);
    }

    /// The address of a C string that holds `text`.
    pub fn create_c_string(&mut self, text: &str) -> Value {
        let bytes: Vec<_> = text
            .bytes()
            .chain([0])
            .map(|byte| format!("{byte:02X}"))
            .collect();
        let (symbol, ty) = (
            format!("warpomp.string.{}", bytes.concat()),
            format!("!fir.char<1,{}>", bytes.len()),
        );
        self.create_global(&symbol, &ty, "internal", |body| {
            let size = Attribute::Integer(bytes.len() as i64, "i64".into());
            let op = body.create("fir.string_lit", &[], &[&ty], &[]);
            // This operation declares no properties.
            body[op].attributes = vec![
                ("size".into(), size),
                (
                    "value".into(),
                    Attribute::String(format!("\\{}", bytes.join("\\"))),
                ),
            ];
            body[op].results[0]
        });
        self.get_address(&symbol, &format_reference(&ty))
    }

    /// Calls the external function `symbol`, and returns its results. The program may have declared
    /// it already, with Fortran's types.
    pub fn call(&mut self, symbol: &str, arguments: &[Value], result_types: &[&str]) -> Vec<Value> {
        let argument_types: Vec<_> = arguments
            .iter()
            .map(|&argument| &*self[argument].ty)
            .collect();
        let signature = format_function_type(&argument_types, result_types);
        let function = self.find_symbol("func.func", symbol).unwrap_or_else(|| {
            let attributes = [
                ("function_type", Attribute::Opaque(signature.clone())),
                ("sym_visibility", Attribute::String("private".into())),
            ];
            self.create_symbol("func.func", symbol, &attributes)
        });
        let declared = self[function].get_text("function_type").to_owned();
        let op = if declared == signature {
            self.create(
                "fir.call",
                arguments,
                result_types,
                &[("callee", Attribute::Symbol(symbol.into()))],
            )
        } else {
            let address = self.get_address(symbol, &declared);
            let callee = self.convert(address, &signature);
            self.create(
                "fir.call",
                &[&[callee], arguments].concat(),
                result_types,
                &[],
            )
        };
        self[op].results.clone()
    }
}
