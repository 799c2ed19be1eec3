//! Finds mapping mistakes, together with a memory checker.
//!
//! The checker sees what kernels and copies do to device memory. This side tells it which variable
//! that memory holds, which bytes the host has changed in its own copy, and when it is unmapped.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use super::checker::{declare_object, discard_object, report_change};
use super::snapshot::Snapshot;
use crate::cuda::Stream;
use crate::mapping::{Plan, Role, Table, Transfer, Variable};
use crate::settings::SETTINGS;
use crate::source::Location;
use crate::ticket::Ticket;

/// The host's copy of a mapped variable, as of the last transfer or launch.
struct HostCopy {
    snapshot: Snapshot,
    /// `None` for a `declare target` variable that no construct has copied.
    last_transfer: Option<Location>,
    /// The host has changed it since then.
    has_changed: bool,
}

/// By device address, which is unique among all devices. A variable that has never been copied has
/// none, as the device's contents do not derive from the host's.
static HOST_COPIES: Mutex<BTreeMap<usize, HostCopy>> = Mutex::new(BTreeMap::new());

/// Follows the mapping of an operation, and precedes the choice of its kernel's entry.
#[inline]
pub fn check_planned(table: &Table, plan: &mut Plan, operation: (Ticket, Stream, Location)) {
    if SETTINGS.memory_checker.is_some() {
        declare_changes(table, plan, operation);
    }
}

/// Follows the operation's downloads, and precedes the release of its memory.
#[inline]
pub fn check_completed(plan: &Plan, location: Location) {
    if SETTINGS.memory_checker.is_some() {
        declare_removals(plan, location);
    }
}

#[cold]
fn declare_changes(table: &Table, plan: &mut Plan, operation: (Ticket, Stream, Location)) {
    let (ticket, stream, location) = operation;
    let copies = &mut *HOST_COPIES.lock().unwrap();
    for variable in &plan.created {
        let Variable { name, bytes, .. } = variable;
        let is_private = variable.role == Role::Private;
        let verb = if is_private { "privatized" } else { "mapped" };
        let label = format_args!("{name} ({bytes} bytes, {verb} at {location})");
        declare_object(variable.device, *bytes, is_private, label);
    }
    for variable in &plan.removed {
        copies.remove(&variable.device);
    }
    for transfer in plan.uploads.iter().chain(&plan.downloads) {
        let Some(variable) = table.find_variable(transfer) else {
            continue;
        };
        load_initial_value(copies, &variable);
        let copy = copies.entry(variable.device).or_insert_with(|| HostCopy {
            snapshot: Snapshot::take(variable.get_host_range()),
            last_transfer: None,
            has_changed: false,
        });
        // The program has associated the same device memory with another variable.
        if copy.snapshot.get_range() != variable.get_host_range() {
            copy.snapshot = Snapshot::take(variable.get_host_range());
        }
        (copy.last_transfer, copy.has_changed) = (Some(location), false);
    }
    refresh_snapshots(copies, &plan.uploads);
    if plan.parameters.is_empty() {
        return;
    }
    for (variable, pointers) in table.list_reachable_variables(ticket) {
        load_initial_value(copies, &variable);
        let copy = copies.get_mut(&variable.device);
        let Some(copy) = copy.filter(|copy| copy.snapshot.get_range() == variable.get_host_range())
        else {
            continue;
        };
        let since = match copy.last_transfer {
            Some(location) => format!("it was last copied at {location}"),
            None => "the program started".into(),
        };
        let message = format!(
            "the host has changed {} since {since}; is a `target update to` missing?",
            variable.name
        );
        copy.snapshot.visit_changes(&pointers, |offset, old, new| {
            report_change(stream, variable.device + offset, [old, new], &message);
            copy.has_changed = true;
        });
        // The noalias entry gets a structure's fields as parameters, and would not read them.
        plan.is_noalias &= !copy.has_changed;
    }
}

/// Starts to track a `declare target` variable at its first use.
fn load_initial_value(copies: &mut BTreeMap<usize, HostCopy>, variable: &Variable) {
    if variable.role == Role::Global
        && let Entry::Vacant(entry) = copies.entry(variable.device)
        && let Some(snapshot) = Snapshot::find_initial_value(variable.host)
    {
        let Variable { name, bytes, .. } = variable;
        let label = format_args!("global variable {name} ({bytes} bytes)");
        declare_object(variable.device, *bytes, true, label);
        entry.insert(HostCopy {
            snapshot,
            last_transfer: None,
            has_changed: false,
        });
    }
}

fn refresh_snapshots(copies: &mut BTreeMap<usize, HostCopy>, transfers: &[Transfer]) {
    for transfer in transfers.iter().filter(|transfer| transfer.is_mapped) {
        if let Some((_, copy)) = copies.range_mut(..=transfer.device).next_back() {
            let runs = transfer.list_host_ranges().into_iter();
            runs.for_each(|run| copy.snapshot.refresh(run));
        }
    }
}

#[cold]
fn declare_removals(plan: &Plan, location: Location) {
    refresh_snapshots(&mut HOST_COPIES.lock().unwrap(), &plan.downloads);
    for variable in &plan.removed {
        let is_input =
            |other: &Variable| other.device == variable.device && other.role == Role::ImplicitInput;
        let message = match plan.created.iter().any(is_input) {
            true => String::new(),
            false => format!(
                "{} is unmapped at {location}, and values that this kernel wrote were neither read \
                 nor copied to the host; is a `from` missing?",
                variable.name
            ),
        };
        discard_object(variable.device, &message);
    }
}
