//! The entry points that compilers call for images and for device constructs.

use std::ffi::c_char;

use warpomp_abi::layout::Ident;

use super::items::{Items, decode_items};
use crate::device::{Action, Batch, Chain, Device, KernelCall, Predecessor, Request};
use crate::error::{Error, Result, abort_with, print_message};
use crate::info::{self, Topic, log_info};
use crate::layout::{BinaryDescriptor, KernelArguments, MapArrays, Mapper};
use crate::mapping::{Item, MapType};
use crate::source::Location;
use crate::{cuda, loader, platform, registry, tasks, tools};

/// That of LLVM 19 to 22.
const KERNEL_ARGUMENTS_VERSION: u32 = 3;
/// That of LLVM 23, which has a last item for the launch environment.
const KERNEL_ARGUMENTS_VERSION_23: u32 = 5;

pub unsafe extern "C" fn register_binary(descriptor: &'static BinaryDescriptor) {
    // Tables and pending tasks refer to the library's code and strings, and other libraries may
    // forward to its copy of this runtime.
    loader::pin_library(std::ptr::from_ref(descriptor).cast());
    // SAFETY: the descriptor is the compiler's, and now stays loaded.
    tools::record_initial_values(unsafe { registry::register_binary(descriptor) });
}

/// Called only at exit, when a deferred task or a destructor may still need the image.
pub extern "C" fn unregister_binary(_descriptor: &'static BinaryDescriptor) {
    // No construct has noticed a libomptarget that was loaded after the last one.
    if platform::iter_started_devices().next().is_some() {
        loader::check_single_runtime().unwrap_or_else(|error| abort_with(error));
    }
}

fn describe_action(action: &Action) -> &'static str {
    match action {
        Action::Enter { .. } => "entry to a data environment",
        Action::Exit => "exit from a data environment",
        Action::Update => "target update",
        Action::Launch(_) => "target region",
    }
}

#[cold]
fn log_items(device: &Device, action: &Action, location: Location, items: &[Item]) {
    log_info!(
        Arguments,
        device.number(),
        "{} at {location}",
        describe_action(action)
    );
    for item in items {
        let flags = (item.kind - MapType::MEMBER_OF).iter_names();
        let flags: Vec<_> = flags.map(|(name, _)| name.to_lowercase()).collect();
        log_info!(Arguments, device.number(), "  {item}: {}", flags.join(", "));
    }
}

#[cold]
fn log_table(device: &'static Device) -> Result<()> {
    device.access_table(|table| {
        print_message(format_args!("device {}: mapping table:", device.number()));
        table
            .iter_entries()
            .for_each(|entry| log_info!(Table, device.number(), "  {entry}"));
    })
}

/// Returns false if the construct is to run on the host.
unsafe fn run_construct(
    ident: *const Ident,
    device_number: i64,
    action: Action,
    arrays: &MapArrays,
    count: usize,
) -> bool {
    // SAFETY: the arguments are the compiler's.
    let (location, is_deferrable) = unsafe { (Location::new(ident), Ident::is_deferrable(ident)) };
    let region = match &action {
        Action::Launch(call) => Some(call.region),
        _ => None,
    };
    let (name, names) = (describe_action(&action), (arrays.names, count));
    // SAFETY: as above.
    let scope = unsafe { tools::ConstructScope::enter(name, location, region, names) };
    let location = scope.as_ref().map_or(location, |scope| scope.location);
    let run = |chain: Option<&mut Chain>| -> Result<bool> {
        let Some(device) = platform::select_device(device_number)? else {
            Batch::take().finish();
            chain
                .iter()
                .flat_map(|chain| &chain.predecessors)
                .try_for_each(Predecessor::wait)?;
            return Ok(false);
        };
        let mut items = Items::new();
        // SAFETY: as above.
        unsafe { decode_items(arrays, count, &mut items) };
        if info::is_enabled(Topic::Arguments) {
            log_items(device, &action, location, &items);
        }
        // SAFETY: as above.
        let result = unsafe { device.run(location, &action, &items, chain, is_deferrable) };
        if info::is_enabled(Topic::Table) {
            let _ = log_table(device);
        }
        result.map(|()| true)
    };
    match tasks::with_current_chain(run) {
        Ok(is_offloaded) => is_offloaded,
        // A static object's destructor may unmap it after the driver has shut down.
        Err(error)
            if error.has_status(cuda::ERROR_DEINITIALIZED) && matches!(action, Action::Exit) =>
        {
            true
        }
        Err(error) => abort_with(
            error.add_context(format_args!("{} at {location}", describe_action(&action))),
        ),
    }
}

pub extern "C" fn finish_deferred_constructs() {
    Batch::take().finish();
}

/// Returns non-zero if the caller is to run the region on the host. `team_count` is -1 without a
/// `teams` construct.
pub unsafe extern "C" fn run_target_region(
    location: *const Ident,
    device_number: i64,
    team_count: i32,
    _thread_limit: i32,
    region: usize,
    arguments: &KernelArguments,
) -> i32 {
    let has_llvm_23_abi = arguments.version == KERNEL_ARGUMENTS_VERSION_23;
    if arguments.version != KERNEL_ARGUMENTS_VERSION && !has_llvm_23_abi {
        abort_with(Error::new(format_args!(
            "kernel arguments of version {} are not supported; compile with LLVM 19 to 23, or link \
             with --host-runtime llvm",
            arguments.version
        )));
    }
    let action = Action::Launch(KernelCall {
        region,
        request: Request {
            teams: if team_count == -1 {
                [1; 3]
            } else {
                arguments.teams
            },
            threads: arguments.threads,
            trip_count: arguments.trip_count,
        },
        dynamic_shared_bytes: arguments.dynamic_shared_bytes,
        has_llvm_23_abi,
    });
    // SAFETY: the arguments are the compiler's.
    i32::from(!unsafe {
        run_construct(
            location,
            device_number,
            action,
            &arguments.arrays,
            arguments.item_count as usize - usize::from(has_llvm_23_abi),
        )
    })
}

/// The `nowait` forms have further parameters, which they do not need: the enclosing task has the
/// dependences.
macro_rules! define_data_construct {
    ($name:ident, $create_action:expr) => {
        pub unsafe extern "C" fn $name(
            location: *const Ident,
            device_number: i64,
            count: u32,
            bases: *mut usize,
            begins: *const usize,
            sizes: *const usize,
            types: *const u64,
            names: *const *const c_char,
            mappers: *const Option<Mapper>,
        ) {
            let arrays = MapArrays {
                bases,
                begins,
                sizes,
                types,
                names,
                mappers,
            };
            // SAFETY: the arguments are the compiler's.
            unsafe {
                run_construct(
                    location,
                    device_number,
                    $create_action(bases),
                    &arrays,
                    count as usize,
                )
            };
        }
    };
}

define_data_construct!(enter_data, |bases| Action::Enter { bases });
define_data_construct!(exit_data, |_| Action::Exit);
define_data_construct!(update_data, |_| Action::Update);

/// `target update` in code that LLVM 23 has compiled. The compiler driver has the linker redirect it here.
pub unsafe extern "C" fn update_data_23(
    location: *const Ident,
    device_number: i64,
    count: u32,
    bases: *mut usize,
    begins: *const usize,
    sizes: *const usize,
    types: *const u64,
    names: *const *const c_char,
    mappers: *const Option<Mapper>,
) {
    // SAFETY: the arguments are the compiler's.
    unsafe {
        let types = (0..count as usize).map(|index| match *types.add(index) {
            bits if bits & MapType::STRIDED.bits() != 0 => bits | MapType::BYTE_OFFSETS.bits(),
            bits => bits,
        });
        let types = smallvec::SmallVec::<[u64; 16]>::from_iter(types);
        update_data(
            location,
            device_number,
            count,
            bases,
            begins,
            sizes,
            types.as_ptr(),
            names,
            mappers,
        )
    }
}
