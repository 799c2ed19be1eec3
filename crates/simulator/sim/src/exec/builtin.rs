//! The functions that NVIDIA's driver supplies to device code.

use super::interpreter::WarpExecutor;
use super::special::get_coordinate;
use super::{ExecResult, printf};
use crate::code::{Builtin, Instr};
use crate::lanes::iter_lanes;
use crate::memory::Origin;
use crate::{DiagnosticKind, MemoryError};

impl WarpExecutor<'_, '_> {
    /// Each of these takes so long on a GPU that other warps get well ahead, both before it has its
    /// effect and before it returns. So the time slice ends at the call, and again here.
    pub fn call_builtin(&mut self, builtin: Builtin, instr: &Instr, lanes: u32) -> ExecResult {
        for lane in iter_lanes(lanes) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| self.read(instr.src[index]).0[lane]);
            let result = match builtin {
                Builtin::Malloc => self.malloc(a),
                Builtin::Free => self.free(a, lane).map(|()| 0)?,
                Builtin::Printf => self.printf(a, b, lane)?,
                Builtin::AssertFail => return self.fail_assertion([a, b, d], c as u32, lane),
                Builtin::Missing => {
                    let name = &self.grid.program.get_function_at(self.path.pc).name;
                    let reason = format!("no PTX in the module defines {name}");
                    return Err(self.diagnose_lanes(
                        DiagnosticKind::IllegalInstruction,
                        lanes,
                        format!("calls {name}"),
                        reason,
                    ));
                }
            };
            self.register_mut(instr.dst[0]).0[lane] = result;
        }
        self.end_time_slice();
        Ok(())
    }

    /// Freed addresses are quarantined, so a new block has no history of accesses.
    fn malloc(&mut self, bytes: u64) -> u64 {
        self.worker.counters.heap_calls += 1;
        let Ok(address) = self.view.memory.allocate(bytes, Origin::Heap) else {
            return 0;
        };
        self.block.round.changed = true;
        address
    }

    fn free(&mut self, address: u64, lane: usize) -> ExecResult {
        self.worker.counters.heap_calls += 1;
        if address == 0 {
            return Ok(());
        }
        let bytes = self
            .view
            .find_region(address)
            .map_or(0, |region| region.bytes);
        if let Err(error) = self.view.memory.free(address, Origin::Heap) {
            let reason = if error == MemoryError::Freed {
                "the block has been freed before"
            } else {
                "malloc did not return this address"
            };
            return Err(self.diagnose_lanes(
                DiagnosticKind::InvalidFree,
                1 << lane,
                format!("frees {address:#x}"),
                reason,
            ));
        }
        if let Some(races) = &mut self.worker.races {
            races.discard_history(address, bytes);
        }
        self.block.round.changed = true;
        Ok(())
    }

    /// Returns the number of arguments used, or -1 for a null format.
    fn printf(&mut self, format: u64, arguments: u64, lane: usize) -> ExecResult<u64> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let (text, used) = printf::format(format, arguments, &mut |address, bytes| {
            self.read_scalar(lane, address, bytes)
        })?;
        (self.grid.print)(&text);
        self.block.round.changed = true;
        Ok(used)
    }

    fn fail_assertion(&mut self, strings: [u64; 3], line: u32, lane: usize) -> ExecResult {
        let mut text = |address| {
            let bytes = printf::read_c_string(address, usize::MAX, &mut |address, bytes| {
                self.read_scalar(lane, address, bytes)
            });
            bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let (condition, file, function) = (text(strings[0])?, text(strings[1])?, text(strings[2])?);
        let format_coordinates = |index: u64, size| {
            [0, 1, 2]
                .map(|axis| get_coordinate(index, size, axis).to_string())
                .join(",")
        };
        let block = format_coordinates(self.block.index, self.grid.size);
        let thread = format_coordinates(
            u64::from(self.warp.index) * 32 + lane as u64,
            self.grid.block_size,
        );
        let report = format!(
            "{file}:{line}: {function}: block: [{block}], thread: [{thread}] Assertion `{condition}` failed.\n"
        );
        (self.grid.print)(report.as_bytes());
        Err(self.diagnose_lanes(
            DiagnosticKind::Assertion,
            1 << lane,
            "fails an assertion",
            format!("`{condition}` does not hold at {file}:{line}"),
        ))
    }
}
