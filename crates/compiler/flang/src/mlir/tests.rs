use fastrand::Rng;

use super::*;

const TYPES: [&str; 6] = [
    "i32",
    "complex<f64>",
    "!fir.dscope",
    "!fir.ref<!fir.type<_QMmTt{a:!fir.array<?x3xf32>,b:!fir.boxproc<(i32, i8) -> ()>}>>",
    "(i32, !fir.char<1,?>) -> i64",
    "() -> (() -> (), f32)",
];
const STRINGS: [&str; 5] = ["", "a(:,2)", "})>, %0 // ^bb1", "\\22\\\\", "café -> \\0A"];
const LOCATIONS: [Option<&str>; 4] = [
    None,
    Some("#loc1"),
    Some("unknown"),
    Some("\"a)\"(\"b\":1:2)"),
];

fn choose<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn generate_attribute(rng: &mut Rng) -> Attribute {
    match rng.u8(..8) {
        0 => Attribute::Bool(rng.bool()),
        1 => Attribute::Integer(rng.i64(..), "index".into()),
        2 => Attribute::String(choose(rng, &STRINGS).into()),
        3 => Attribute::Symbol(choose(rng, &STRINGS).into()),
        4 => Attribute::Array((0..rng.u8(..3)).map(|_| generate_attribute(rng)).collect()),
        5 => Attribute::DenseArray(
            "i64".into(),
            (0..rng.u8(1..4)).map(|_| rng.i64(..)).collect(),
        ),
        6 => Attribute::Opaque("#omp<data_sharing_type{type = private, b = \">\"}>".into()),
        _ => Attribute::Opaque(choose(rng, &TYPES).into()),
    }
}

/// Adds random regions to `parent`. An operand is any value of its region or of `outer_values`, so
/// some uses precede their definitions.
fn generate_regions(
    module: &mut Module,
    rng: &mut Rng,
    parent: Op,
    outer_values: &[Value],
    depth: u8,
) {
    for _ in 0..rng.u8(..=depth) {
        let blocks: Vec<_> = (0..rng.u8(..3))
            .map(|_| module.create_block(parent))
            .collect();
        let (mut values, mut ops) = (outer_values.to_vec(), Vec::new());
        for &block in &blocks {
            for _ in 0..rng.u8(..3) {
                let argument = module.create_value(choose(rng, &TYPES), None);
                module[argument].location = choose(rng, &LOCATIONS).map(Into::into);
                module[block].arguments.push(argument);
                values.push(argument);
            }
            for index in 0..rng.usize(..4) {
                let op = module.create_operation(Operation {
                    name: format!("test.op{}", rng.u8(..)),
                    successors: (0..rng.u8(..3)).map(|_| choose(rng, &blocks)).collect(),
                    location: choose(rng, &LOCATIONS).map(Into::into),
                    ..Operation::default()
                });
                for name in ["value", "omp.composite", "other"]
                    .into_iter()
                    .skip(rng.usize(..4))
                {
                    let value = if rng.bool() {
                        generate_attribute(rng)
                    } else {
                        Attribute::Unit
                    };
                    module[op].set_attribute(name, value);
                }
                module[op].results = (0..rng.u8(..3))
                    .map(|_| module.create_value(choose(rng, &TYPES), Some(op)))
                    .collect();
                values.extend(&module[op].results);
                module.insert(op, block, index);
                ops.push(op);
            }
        }
        for op in ops {
            let operand_count = rng.usize(..=values.len().min(3));
            module[op].operands = (0..operand_count).map(|_| choose(rng, &values)).collect();
            generate_regions(module, rng, op, &values, depth - 1);
        }
        module[parent].regions.push(blocks);
    }
}

fn generate_module(seed: u64) -> Module {
    let mut module = Module::default();
    module
        .aliases
        .push(("#loc1".into(), "loc(\"a.f90\":1:2)".into()));
    let root = module.create_operation(Operation {
        name: "builtin.module".into(),
        ..Operation::default()
    });
    generate_regions(&mut module, &mut Rng::with_seed(seed), root, &[], 3);
    module
}

/// Each operation's fields, with the values and blocks replaced by their indices in pre-order.
fn describe_operations(module: &Module) -> Vec<String> {
    let ops: Vec<_> = [Module::ROOT]
        .into_iter()
        .chain(module.iter_descendants(Module::ROOT))
        .collect();
    let blocks: Vec<_> = ops
        .iter()
        .flat_map(|&op| module[op].regions.concat())
        .collect();
    let arguments = blocks.iter().flat_map(|&block| &module[block].arguments);
    let values: Vec<_> = arguments
        .chain(ops.iter().flat_map(|&op| &module[op].results))
        .collect();
    let describe_values = |list: &[Value]| -> Vec<_> {
        let describe_value = |value: &Value| {
            let index = values.iter().position(|own| *own == value);
            (
                index,
                module.get_type(*value),
                module[*value].location.clone(),
            )
        };
        list.iter().map(describe_value).collect()
    };
    let describe_blocks = |list: &Vec<Block>| -> Vec<_> {
        let describe_block = |block: &Block| {
            let index = blocks.iter().position(|own| own == block);
            (
                index,
                describe_values(&module[*block].arguments),
                module[*block].operations.len(),
            )
        };
        list.iter().map(describe_block).collect()
    };
    let describe_operation = |&op: &Op| {
        let own = &module[op];
        let regions: Vec<_> = own.regions.iter().map(describe_blocks).collect();
        let edges = (
            describe_values(&own.operands),
            describe_values(&own.results),
            describe_blocks(&own.successors),
        );
        format!(
            "{:?}",
            (
                &own.name,
                edges,
                regions,
                &own.properties,
                &own.attributes,
                &own.location
            )
        )
    };
    ops.iter().map(describe_operation).collect()
}

#[test]
fn a_printed_module_parses_to_the_same_tree() {
    for seed in 0..200 {
        let module = generate_module(seed);
        let parsed = Module::parse(&module.to_string())
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
        assert_eq!(
            describe_operations(&parsed),
            describe_operations(&module),
            "seed {seed}"
        );
        assert_eq!(parsed.aliases, module.aliases, "seed {seed}");
        assert!(!parsed.is_changed);
    }
}

#[test]
fn a_truncated_module_is_an_error() {
    for seed in 0..200 {
        let text = generate_module(seed).to_string();
        let prefix: String = text
            .chars()
            .take(Rng::with_seed(seed).usize(..text.chars().count() - 1))
            .collect();
        assert!(Module::parse(&prefix).is_err(), "seed {seed}");
    }
}

const SIBLING_REGIONS: &str = r#"// IR dump
#loc1 = loc("/caf\C3\A9 \\/a.f90":12:7)
"builtin.module"() ({
  "a"() ({
    %0:2 = "first"() : () -> (i1, i8)
  }, {
    "use"(%0#1) : (i64) -> () loc(#loc3)
  ^bb1:  // no predecessors
    %0:2 = "second"() : () -> (i32, i64) loc("name"(#loc1))
  }) : () -> ()
}) : () -> ()
#loc2 = loc("main.f90":3:1)
#loc3 = loc(fused<#fir<loc_kind_array[ base,  inclusion]>>[#loc1, #loc2])
"#;

#[test]
fn a_name_resolves_in_its_own_region() {
    let module = Module::parse(SIBLING_REGIONS).unwrap();
    let [user, second] = module.find_all(&["use", "second"])[..] else {
        panic!("the module has both operations");
    };
    assert_eq!(module[user].operands, [module[second].results[1]]);
    for op in [user, second] {
        assert_eq!(module.format_location(op), "/café \\/a.f90:12");
    }
    let error = Module::parse(&SIBLING_REGIONS.replace("%0#1", "%7"))
        .err()
        .unwrap();
    assert!(format!("{error:#}").ends_with("the value %7#0 is not defined"));
}
