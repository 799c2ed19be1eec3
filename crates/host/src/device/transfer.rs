//! Executes planned transfers. Every copy for a construct passes through [`Route::start`].

use std::ptr::copy_nonoverlapping;

use super::copy::{Copier, Endpoint};
use super::staging::Direction;
use crate::cuda::{Context, Stream};
use crate::error::Result;
use crate::info::log_info;
use crate::mapping::{Method, Transfer, Variable};
use crate::settings::SETTINGS;
use crate::source::Location;
use crate::tools;

/// Where a construct's transfers go, and the construct.
pub struct Route<'a> {
    pub copier: &'a Copier,
    pub context: Context,
    pub device_number: usize,
    pub stream: Stream,
    pub location: Location,
    pub created: &'a [Variable],
}

impl Route<'_> {
    /// # Safety
    /// `transfer` and the memory that it names must be valid until the stream has run it.
    pub unsafe fn start(&self, direction: Direction, transfer: &mut Transfer) -> Result<()> {
        let Transfer {
            host,
            device,
            bytes,
            name,
            ..
        } = *transfer;
        let side = if direction == Direction::ToDevice {
            "device"
        } else {
            "host"
        };
        let description = format_args!(
            "{name} to the {side} ({bytes} bytes, host address {host:#x}, device address {device:#x})"
        );
        log_info!(
            Transfers,
            self.device_number,
            "copying {description} at {}",
            self.location
        );
        let host = match &mut transfer.method {
            Method::Buffered { data, .. } => data.as_mut_ptr() as usize,
            _ => host,
        };
        let mut source = Endpoint {
            address: host,
            context: None,
        };
        let mut destination = Endpoint {
            address: device,
            context: Some(self.context),
        };
        if direction == Direction::ToHost {
            (source, destination) = (destination, source);
        }
        // SAFETY: the caller guarantees that the memory is valid.
        let result = tools::time_transfer(self.stream, || unsafe {
            match &transfer.method {
                Method::Pinned => {
                    if direction == Direction::ToDevice {
                        copy_nonoverlapping(host as *const u8, device as *mut u8, bytes);
                    }
                    Ok(())
                }
                Method::Strided(shape) => self.copier.copy(source, destination, shape, self.stream),
                _ => self
                    .copier
                    .copy_run(source, destination, bytes, self.stream),
            }
        });
        transfer.time = result
            .map_err(|error| error.add_context(format_args!("while copying {description}")))?;
        if SETTINGS.host_log.is_some() && direction == Direction::ToDevice {
            // SAFETY: as above.
            unsafe {
                tools::log_upload((self.device_number, self.location), transfer, self.created)
            };
        }
        Ok(())
    }
}

/// Writes what the driver did not write to the host's variable.
///
/// # Safety
/// The stream must have run the download, and the host's variable must be valid.
pub unsafe fn finish_download(transfer: &Transfer) {
    // SAFETY: each call names a part of the transfer's range.
    let write = |source: usize, host: usize, bytes| unsafe {
        copy_nonoverlapping(source as *const u8, host as *mut u8, bytes);
    };
    match &transfer.method {
        Method::Pinned => write(transfer.device, transfer.host, transfer.bytes),
        Method::Buffered { data, preserved } => {
            let (mut next, end) = (transfer.host, transfer.host + transfer.bytes);
            for gap in preserved.iter().chain([&(end..end)]) {
                write(
                    data.as_ptr() as usize + (next - transfer.host),
                    next,
                    gap.start.saturating_sub(next),
                );
                next = next.max(gap.end);
            }
        }
        Method::Direct | Method::Strided(_) => {}
    }
}
