//! Runs the state machine against a device that is a byte array.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpomp_abi::kernel_properties::KernelProperties;

use super::{
    ARGUMENT_BLOCK_BYTES, Backend, Block, Construct, Item, MapType, Method, Plan,
    RESULT_BLOCK_BYTES, Table,
};
use crate::error::Result;
use crate::source::Name;
use crate::ticket::{Ticket, Timeline};

const TO_FROM: MapType = MapType::TO.union(MapType::FROM);
const FIRST_MEMBER: MapType = MapType::from_bits_retain(1 << 48);
const ARGUMENT_BLOCK: usize = 256;
const RESULT_BLOCK: usize = ARGUMENT_BLOCK + ARGUMENT_BLOCK_BYTES;

/// A device address is an index into `bytes`. Memory is never reused.
struct FakeMemory {
    bytes: Vec<u8>,
    live_blocks: Vec<Block>,
}

impl Backend for FakeMemory {
    fn get_device_number(&self) -> usize {
        0
    }

    fn is_unified(&self) -> bool {
        false
    }

    fn allocate(&mut self, bytes: usize) -> Result<Block> {
        let address = self.bytes.len().next_multiple_of(256);
        self.bytes.resize(address + bytes, 0);
        self.live_blocks.push(Block { address, bytes });
        Ok(Block { address, bytes })
    }

    fn get_argument_block(&mut self) -> Result<usize> {
        Ok(ARGUMENT_BLOCK)
    }

    fn get_result_block(&mut self) -> Result<usize> {
        Ok(RESULT_BLOCK)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Directive {
    Enter,
    Exit,
    Update,
    Target(KernelProperties),
}

const TARGET: Directive = create_target(0, 0);

const fn create_target(read_only: u64, reduction_results: u64) -> Directive {
    Directive::Target(KernelProperties {
        reduction_results,
        read_only,
        uses_data_sharing_pool: 0,
        team_size_parameter: 0,
    })
}

struct Machine {
    table: Table,
    memory: FakeMemory,
    /// Whole words, so that pointers in it are aligned.
    host: Vec<u64>,
}

impl Machine {
    fn new(host_bytes: usize) -> Self {
        Self {
            table: Table::default(),
            memory: FakeMemory {
                bytes: vec![0; RESULT_BLOCK + RESULT_BLOCK_BYTES],
                live_blocks: Vec::new(),
            },
            host: vec![0; host_bytes / 8],
        }
    }

    fn get_address(&self, offset: usize) -> usize {
        self.host.as_ptr() as usize + offset
    }

    fn get_host_bytes(&mut self) -> &mut [u8] {
        // SAFETY: this is the vector's memory.
        unsafe {
            std::slice::from_raw_parts_mut(self.host.as_mut_ptr().cast(), self.host.len() * 8)
        }
    }

    fn read_device_word(&self, address: usize) -> usize {
        usize::from_ne_bytes(self.memory.bytes[address..][..8].try_into().unwrap())
    }

    fn create_item(&self, offset: usize, bytes: usize, kind: MapType) -> Item {
        let begin = self.get_address(offset);
        Item {
            base: begin,
            begin,
            bytes,
            kind,
            name: Name::default(),
            argument_index: 0,
            has_members: false,
            has_mapper: false,
        }
    }

    /// Leaves the operation in flight.
    fn plan(&mut self, directive: Directive, items: &[Item]) -> Result<(Plan, Ticket)> {
        let (mut plan, ticket) = (
            Plan::default(),
            Box::leak(Box::<Timeline>::default()).issue_ticket(),
        );
        // SAFETY: the items describe `self.host`.
        let mut construct =
            unsafe { Construct::new(&mut self.table, &mut plan, &mut self.memory, ticket, items) };
        match directive {
            Directive::Enter => construct.enter_items()?,
            Directive::Exit => construct.exit_items()?,
            Directive::Update => construct.update_items()?,
            Directive::Target(properties) => construct.plan_launch(properties)?,
        }
        drop(construct);
        Ok((plan, ticket))
    }

    fn run_with_kernel(
        &mut self,
        directive: Directive,
        items: &[Item],
        kernel: impl FnOnce(&mut [u8], &[usize]),
    ) -> Plan {
        let (plan, ticket) = self.plan(directive, items).unwrap();
        let origin = self.get_address(0);
        for upload in &plan.uploads {
            let data = match &upload.method {
                Method::Buffered { data, .. } => data.clone(),
                _ => self.get_host_bytes()[upload.host - origin..][..upload.bytes].to_vec(),
            };
            self.memory.bytes[upload.device..][..upload.bytes].copy_from_slice(&data);
        }
        self.memory.bytes[ARGUMENT_BLOCK..][..plan.arguments.len()]
            .copy_from_slice(&plan.arguments);
        kernel(&mut self.memory.bytes, &plan.parameters);
        for download in &plan.downloads {
            for index in 0..download.bytes {
                let host = download.host + index;
                if !matches!(&download.method, Method::Buffered { preserved, .. } if preserved.iter().any(|range| range.contains(&host)))
                {
                    self.get_host_bytes()[host - origin] =
                        self.memory.bytes[download.device + index];
                }
            }
        }
        for block in plan.released.iter().chain(&plan.released_shared) {
            let index = self
                .memory
                .live_blocks
                .iter()
                .position(|live| live == block);
            self.memory
                .live_blocks
                .remove(index.expect("a block is released once"));
        }
        ticket.mark_complete();
        plan
    }

    fn run(&mut self, directive: Directive, items: &[Item]) -> Plan {
        self.run_with_kernel(directive, items, |_, _| {})
    }

    /// What flang emits for an allocatable whose 48-byte descriptor is at offset 0.
    fn describe_allocatable(&mut self, flags: MapType) -> [Item; 4] {
        self.host[0] = self.get_address(512) as u64;
        let data = self.create_item(
            512,
            512,
            FIRST_MEMBER | MapType::POINTER_AND_OBJECT | TO_FROM,
        );
        [
            Item {
                has_members: true,
                ..self.create_item(0, 48, flags)
            },
            self.create_item(8, 40, FIRST_MEMBER | MapType::TO | MapType::ALWAYS),
            self.create_item(0, 8, FIRST_MEMBER | TO_FROM),
            Item {
                base: self.get_address(0),
                ..data
            },
        ]
    }
}

/// The specification's rules for one list item, on plain arrays.
#[derive(Default)]
struct Model {
    /// The host offset, device contents, and dynamic and hold counts.
    entries: Vec<(usize, Vec<u8>, [usize; 2])>,
    host: Vec<u8>,
}

impl Model {
    fn find_containing(&self, start: usize, end: usize) -> Option<usize> {
        self.entries
            .iter()
            .position(|(offset, data, _)| *offset <= start && end <= offset + data.len())
    }

    fn has_partial_overlap(&self, start: usize, end: usize) -> bool {
        self.find_containing(start, end).is_none()
            && self
                .entries
                .iter()
                .any(|(offset, data, _)| *offset < end && start < offset + data.len())
    }

    fn get_device_bytes(&mut self, start: usize, end: usize) -> &mut [u8] {
        let index = self.find_containing(start, end).unwrap();
        let (offset, data, _) = &mut self.entries[index];
        &mut data[start - *offset..end - *offset]
    }

    fn copy(&mut self, start: usize, end: usize, direction: MapType) {
        if direction == MapType::TO {
            let data = self.host[start..end].to_vec();
            self.get_device_bytes(start, end).copy_from_slice(&data);
        } else if direction == MapType::FROM {
            let data = self.get_device_bytes(start, end).to_vec();
            self.host[start..end].copy_from_slice(&data);
        }
    }

    fn enter(&mut self, start: usize, end: usize, kind: MapType) {
        let found = self.find_containing(start, end);
        let index = found.unwrap_or_else(|| {
            self.entries.push((start, vec![0; end - start], [0; 2]));
            self.entries.len() - 1
        });
        self.entries[index].2[usize::from(kind.contains(MapType::HOLD))] += 1;
        if found.is_none() || kind.contains(MapType::ALWAYS) {
            self.copy(start, end, kind & MapType::TO);
        }
    }

    fn exit(&mut self, start: usize, end: usize, kind: MapType) {
        let Some(index) = self.find_containing(start, end) else {
            return;
        };
        let count = &mut self.entries[index].2[usize::from(kind.contains(MapType::HOLD))];
        *count = if kind.contains(MapType::DELETE) {
            0
        } else {
            count.saturating_sub(1)
        };
        let is_last = self.entries[index].2 == [0; 2];
        if is_last || kind.contains(MapType::ALWAYS) {
            self.copy(start, end, kind & MapType::FROM);
        }
        if is_last {
            self.entries.remove(index);
        }
    }
}

/// A few units fit in the cache of an entry's contents, and more do not.
const UNIT_BYTES: usize = 96;
const UNIT_COUNT: usize = 10;

fn generate_step() -> impl Strategy<Value = (Directive, usize, usize, MapType, Option<u8>)> {
    let directives = vec![
        Directive::Enter,
        Directive::Exit,
        Directive::Update,
        TARGET,
        create_target(2, 0),
    ];
    let flags = vec![
        MapType::TO,
        MapType::FROM,
        MapType::ALWAYS,
        MapType::DELETE,
        MapType::HOLD,
    ];
    let kind = prop::sample::subsequence(flags, 0..=4).prop_map(MapType::from_iter);
    (
        prop::sample::select(directives),
        0..UNIT_COUNT - 4,
        1..5usize,
        kind,
        prop::option::of(0..3u8),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]
    #[test]
    fn constructs_match_the_specification(steps in prop::collection::vec(generate_step(), 1..60)) {
        let mut machine = Machine::new(UNIT_COUNT * UNIT_BYTES);
        let mut model = Model { host: vec![0; UNIT_COUNT * UNIT_BYTES], ..Model::default() };
        for (directive, first_unit, unit_count, mut kind, host_value) in steps {
            let (start, end) = (first_unit * UNIT_BYTES, (first_unit + unit_count) * UNIT_BYTES);
            if let Some(value) = host_value {
                model.host[start + 1] = value;
                machine.get_host_bytes()[start + 1] = value;
            }
            if directive != Directive::Exit {
                kind -= MapType::DELETE;
            }
            if directive == Directive::Update && kind.contains(TO_FROM) {
                kind -= MapType::FROM;
            }
            let items = [machine.create_item(start, end - start, kind | MapType::PARAMETER)];
            match directive {
                Directive::Enter | Directive::Target(_) if model.has_partial_overlap(start, end) => {
                    let error = machine.plan(directive, &items).unwrap_err().to_string();
                    prop_assert!(error.contains("partly overlaps"));
                }
                Directive::Target(_) => {
                    model.enter(start, end, kind);
                    machine.run_with_kernel(directive, &items, |memory, parameters| {
                        let actual = &mut memory[parameters[1]..][..end - start];
                        let expected = model.get_device_bytes(start, end);
                        assert_eq!(actual, expected);
                        if directive == TARGET {
                            actual[1] += 1;
                            expected[1] += 1;
                        }
                    });
                    model.exit(start, end, kind);
                }
                _ => {
                    machine.run(directive, &items);
                    match directive {
                        Directive::Enter => model.enter(start, end, kind),
                        Directive::Exit => model.exit(start, end, kind),
                        _ if model.find_containing(start, end).is_some() => model.copy(start, end, kind & TO_FROM),
                        _ => {}
                    }
                }
            }
            prop_assert_eq!(&*machine.get_host_bytes(), &model.host[..]);
            prop_assert_eq!(machine.memory.live_blocks.len(), model.entries.len());
            for offset in (0..UNIT_COUNT).map(|unit| unit * UNIT_BYTES) {
                let is_present = machine.table.is_present(machine.get_address(offset));
                prop_assert_eq!(is_present, model.find_containing(offset, offset + 1).is_some());
            }
        }
    }
}

#[test]
fn descriptor_is_copied_only_if_either_side_may_have_changed() {
    let mut machine = Machine::new(1024);
    let items = machine.describe_allocatable(MapType::PARAMETER);
    // One copy for the descriptor with its attached pointer, and one for the data.
    assert_eq!(machine.run(Directive::Enter, &items).uploads.len(), 2);
    let mut count_uploads = |directive, extent| {
        machine.host[4] = extent;
        let plan = machine.run(directive, &items);
        assert!(plan.downloads.is_empty());
        assert_eq!(
            machine.read_device_word(plan.parameters[1] + 32),
            extent as usize
        );
        plan.uploads.len()
    };
    let read_only = create_target(2, 0);
    assert_eq!(count_uploads(read_only, 0), 0);
    assert_eq!(count_uploads(read_only, 7), 1);
    assert_eq!(count_uploads(read_only, 7), 0);
    assert_eq!(count_uploads(TARGET, 7), 0);
    assert_eq!(count_uploads(read_only, 7), 1);
}

#[test]
fn temporary_descriptor_is_packed_with_the_arguments() {
    let mut machine = Machine::new(1024);
    let items = machine.describe_allocatable(MapType::PARAMETER);
    machine.run(
        Directive::Enter,
        &[machine.create_item(512, 512, MapType::TO)],
    );
    let plan = machine.run(create_target(2, 0), &items);
    assert!(plan.uploads.is_empty() && plan.downloads.is_empty() && !plan.may_write_arguments);
    assert_eq!(
        machine.read_device_word(plan.parameters[1]),
        machine.memory.live_blocks[0].address
    );
    assert!(!machine.table.is_present(machine.get_address(0)));
}

#[test]
fn copies_keep_an_attached_pointer_on_both_sides() {
    let mut machine = Machine::new(1024);
    let items = machine.describe_allocatable(MapType::empty());
    machine.run(Directive::Enter, &items);
    let [descriptor, data] = [0, 1].map(|index| machine.memory.live_blocks[index].address);
    machine.host[1] = 5;
    let whole = machine.create_item(0, 48, TO_FROM | MapType::ALWAYS | MapType::PARAMETER);
    machine.run_with_kernel(TARGET, &[whole], |memory, _| memory[descriptor + 8] += 1);
    assert_eq!(machine.read_device_word(descriptor), data);
    assert_eq!(machine.host[..2], [machine.get_address(512) as u64, 6]);
}

#[test]
fn reduction_result_is_pinned_unless_another_item_refers_to_it() {
    let mut machine = Machine::new(64);
    let result = machine.create_item(0, 8, TO_FROM | MapType::PARAMETER);
    let pointer = machine.create_item(0, 0, MapType::PARAMETER | MapType::IMPLICIT);
    let add = |memory: &mut [u8], parameters: &[usize]| memory[parameters[1]] += 3;
    let plan = machine.run_with_kernel(create_target(0, 2), &[result], add);
    assert_eq!((plan.parameters[1], machine.host[0]), (RESULT_BLOCK, 3));
    let plan = machine.run_with_kernel(create_target(0, 2), &[result, pointer], add);
    assert_ne!(plan.parameters[1], RESULT_BLOCK);
    assert_eq!(
        (plan.parameters[2], machine.host[0]),
        (plan.parameters[1], 6)
    );
}

#[test]
fn every_item_of_the_construct_that_creates_an_entry_is_copied() {
    let mut machine = Machine::new(64);
    machine.host[1] = 4;
    let items = [(0, 24, MapType::empty()), (8, 8, TO_FROM)]
        .map(|(offset, bytes, kind)| machine.create_item(offset, bytes, kind | MapType::PARAMETER));
    machine.run_with_kernel(TARGET, &items, |memory, parameters| {
        memory[parameters[2]] += 1
    });
    assert_eq!(machine.host[1], 5);
    assert!(machine.memory.live_blocks.is_empty());
}

#[test]
fn concurrent_constructs_follow_creation_use_and_copy_back() {
    let mut machine = Machine::new(512);
    let items = [machine.create_item(0, 512, TO_FROM | MapType::PARAMETER)];
    let (_, creation) = machine.plan(Directive::Enter, &items).unwrap();
    let (plan, launch) = machine.plan(TARGET, &items).unwrap();
    assert_eq!(plan.dependencies, [creation]);
    creation.mark_complete();
    let (plan, removal) = machine.plan(Directive::Exit, &items).unwrap();
    assert_eq!(plan.dependencies, [launch]);
    assert_eq!(machine.table.find_conflict(&items), Some(removal));
    removal.mark_complete();
    assert_eq!(machine.table.find_conflict(&items), None);
}
