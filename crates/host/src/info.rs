//! The messages that `LIBOMPTARGET_INFO` selects.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::settings::SETTINGS;

/// The bits of `LIBOMPTARGET_INFO`.
#[derive(Clone, Copy)]
pub enum Topic {
    Arguments = 0x1,
    ExistingMappings = 0x2,
    Table = 0x4,
    ChangedMappings = 0x8,
    Launches = 0x10,
    Transfers = 0x20,
    MissingMappings = 0x40,
}

static FLAGS: LazyLock<AtomicU32> = LazyLock::new(|| SETTINGS.info_flags.into());

#[inline]
pub fn is_enabled(topic: Topic) -> bool {
    FLAGS.load(Relaxed) & topic as u32 != 0
}

pub fn set_flags(flags: u32) {
    FLAGS.store(flags, Relaxed);
}

/// Prints a line about a device if its topic is enabled.
macro_rules! log_info {
    ($topic:ident, $device:expr, $($format:tt)*) => {
        if $crate::info::is_enabled($crate::info::Topic::$topic) {
            $crate::error::print_message(format_args!(
                "device {}: {}", $device, format_args!($($format)*)
            ));
        }
    };
}
pub(crate) use log_info;
