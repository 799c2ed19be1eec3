//! Calls, returns and the stack.
//!
//! A callee's registers follow its caller's. Its first two hold, for each lane, the return state:
//!
//! ```text
//! slot 0   the caller's `local` : the call's pc
//! slot 1   the caller's `top`   : the stack charged so far, this frame included
//! ```

use super::ExecResult;
use super::interpreter::{Flow, WarpExecutor};
use super::warp::{Path, State, Warp};
use crate::code::{CallSite, Instr, Op, Reg};
use crate::lanes::{Lanes, broadcast_lane_bit, first_lane, iter_lanes, low_bit_mask};
use crate::memory::address;
use crate::program::{Function, Program};
use crate::{Class, DiagnosticKind, MAX_STACK_BYTES};

/// A warp's registers in all frames take at most 256 MiB. This ends a recursion that is charged
/// no stack.
const MAX_SLOTS: u32 = 1 << 20;

fn pack_link(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn unpack_link(link: u64) -> (u32, u32) {
    ((link >> 32) as u32, link as u32)
}

fn get_call_site(program: &Program, pc: u32) -> &CallSite {
    let Op::Call(site) = &program.code[pc as usize].op else {
        unreachable!("a frame is linked to a call")
    };
    site
}

impl Warp {
    pub fn enter_kernel(&mut self, kernel: &Function) {
        let path = Path {
            pc: kernel.entry,
            lanes: self.live,
            base: 0,
            local: 0,
            top: kernel.local_bytes,
            state: State::Ready,
        };
        self.reserve(kernel.slots, path.top);
        self.registers[1].blend(path.lanes, |_| kernel.frame_bytes.into());
        self.paths.clear();
        self.paths.push(path);
    }

    /// The instruction that `lane` is at, then the call sites of its frames.
    pub fn get_call_stack(
        &self,
        program: &Program,
        path: &Path,
        lane: usize,
    ) -> impl Iterator<Item = u32> {
        let caller = move |&(_, base): &(u32, u32)| {
            let (_, pc) = unpack_link(self.registers[base as usize].0[lane]);
            (base != 0).then(|| (pc, base - get_call_site(program, pc).caller_slots))
        };
        std::iter::successors(Some((path.pc, path.base)), caller).map(|(pc, _)| pc)
    }
}

impl WarpExecutor<'_, '_> {
    #[inline(always)]
    pub fn call(&mut self, instr: &Instr, site: &CallSite, lanes: u32) -> ExecResult<Flow> {
        let functions = &self.grid.program.functions;
        if let Some(callee) = site.callee {
            self.enter_function(&functions[callee as usize], site, lanes)?;
            return Ok(self.suspend_path(lanes));
        }
        for (pointer, matching_lanes) in self.group_by(instr.src[0], u64::MAX, lanes) {
            let offset = pointer.wrapping_sub(address::CODE);
            let Some(callee) = functions
                .get((offset / address::CODE_STRIDE) as usize)
                .filter(|_| offset % address::CODE_STRIDE == 0)
            else {
                return Err(self.diagnose_lanes(
                    DiagnosticKind::IllegalInstruction,
                    matching_lanes,
                    format!("calls {pointer:#x}"),
                    "no device function has this address",
                ));
            };
            self.enter_function(callee, site, matching_lanes)?;
        }
        Ok(self.suspend_path(lanes))
    }

    /// The stack that a lane uses, given the size of its function's `.local` variables.
    #[inline(always)]
    fn get_stack_usage(&self, lane: usize, local_bytes: u32) -> u32 {
        let from_alloca = (self.path.top - self.path.local).saturating_sub(local_bytes);
        unpack_link(self.warp.registers[self.path.base as usize + 1].0[lane])
            .1
            .saturating_add(from_alloca)
    }

    #[cold]
    fn diagnose_stack_overflow(&self, lanes: u32, action: String) -> Box<crate::Diagnostic> {
        let message = format!(
            "the thread needs more than its {} bytes of stack",
            self.grid.stack_bytes
        );
        self.diagnose_lanes(
            DiagnosticKind::StackOverflow,
            1 << first_lane(lanes),
            action,
            message,
        )
    }

    #[inline(always)]
    fn enter_function(&mut self, callee: &Function, site: &CallSite, lanes: u32) -> ExecResult {
        let caller = self.path;
        if callee.kernel.is_some() {
            return Err(self.diagnose_lanes(
                DiagnosticKind::IllegalInstruction,
                lanes,
                format!("calls {}", callee.name),
                "a kernel cannot be called",
            ));
        }
        let local = caller.top.next_multiple_of(callee.local_align);
        let path = Path {
            pc: callee.entry,
            lanes,
            base: caller.base + site.caller_slots,
            local,
            top: local + callee.local_bytes,
            ..caller
        };
        let charges = Lanes::from_fn(|lane| {
            u64::from(self.get_stack_usage(lane, site.caller_local_bytes))
                + u64::from(callee.frame_bytes)
        });
        let over = Lanes::from_fn(|lane| (charges.0[lane] > self.grid.stack_bytes.into()).into())
            .get_true_lanes()
            & lanes;
        if over != 0 || u64::from(path.top) > address::LOCAL_STRIDE || path.base > MAX_SLOTS {
            return Err(self.diagnose_stack_overflow(
                if over == 0 { lanes } else { over },
                format!("calls {}", callee.name),
            ));
        }
        self.warp.reserve(path.base + callee.slots, path.top);
        self.warp.registers[path.base as usize]
            .blend(lanes, |_| pack_link(caller.local, caller.pc));
        self.warp.registers[path.base as usize + 1]
            .blend(lanes, |lane| pack_link(caller.top, charges.0[lane] as u32));
        if let Some(taint) = &mut self.warp.taint {
            taint.clear_frame(
                path.base as usize..(path.base + callee.slots) as usize,
                local,
                lanes,
            );
        }
        // A call through a pointer may pass more arguments than the callee takes.
        let copies = site.arguments.iter().copied().zip(callee.params());
        self.copy_registers(
            &path,
            copies,
            Class::Call {
                indirect: site.callee.is_none(),
            },
        );
        self.warp.add_path(path);
        if matches!(self.grid.program.code[path.pc as usize].op, Op::Builtin(_)) {
            self.end_time_slice();
        }
        Ok(())
    }

    /// Copies registers of the running frame to those of `to`.
    #[inline(always)]
    fn copy_registers(
        &mut self,
        to: &Path,
        copies: impl Iterator<Item = (Reg, Reg)> + Clone,
        class: Class,
    ) {
        for (source, target) in copies.clone() {
            let value = *self.read(source);
            self.warp.registers[to.slot(target)].blend(to.lanes, |lane| value.0[lane]);
        }
        if self.is_instrumented {
            self.after_register_copy(to, copies, class);
        }
    }

    /// `ret` from a function.
    #[inline(always)]
    pub fn return_from_call(&mut self, lanes: u32) -> Flow {
        let (program, base) = (self.grid.program, self.path.base);
        for (return_link, matching_lanes) in self.group_by(Reg::slot(0), u64::MAX, lanes) {
            let (local, pc) = unpack_link(return_link);
            let site = get_call_site(program, pc);
            let tops = &self.warp.registers[base as usize + 1];
            let top = (0..32).fold(local, |top, lane| {
                top.max(unpack_link(tops.0[lane] & broadcast_lane_bit(matching_lanes, lane)).0)
            });
            let caller = Path {
                pc: pc + 1,
                lanes: matching_lanes,
                base: base - site.caller_slots,
                local,
                top,
                state: State::Ready,
            };
            let returned = if site.results.is_empty() {
                0
            } else {
                program.get_function_at(self.path.pc).result_slots
            };
            let copies = (Reg::FIRST_FREE..Reg::FIRST_FREE + returned)
                .map(Reg::slot)
                .zip(site.results.iter().copied());
            self.copy_registers(&caller, copies, Class::Return);
            self.warp.add_path(caller);
        }
        self.suspend_path(lanes)
    }

    /// Every lane gets the largest requested size, so that all lanes of the path keep one frame
    /// layout.
    pub fn execute_alloca(&mut self, instr: &Instr, align: u32, lanes: u32) -> ExecResult {
        let sizes = self.read(instr.src[0]);
        let largest_lane = iter_lanes(lanes)
            .max_by_key(|&lane| sizes.0[lane])
            .unwrap_or(0);
        let (bytes, start) = (sizes.0[largest_lane], self.path.top.next_multiple_of(align));
        let used = self.get_stack_usage(
            largest_lane,
            self.grid.program.get_function_at(self.path.pc).local_bytes,
        );
        let end = bytes.saturating_add(start.into());
        if bytes.saturating_add(used.into()) > self.grid.stack_bytes.min(MAX_STACK_BYTES).into()
            || end > address::LOCAL_STRIDE
        {
            return Err(
                self.diagnose_stack_overflow(1 << largest_lane, format!("allocates {bytes} bytes"))
            );
        }
        self.path.top = end as u32;
        self.warp.reserve(0, self.path.top);
        self.register_mut(instr.dst[0])
            .blend(lanes, |_| start.into());
        Ok(())
    }

    pub fn restore_stack(&mut self, instr: &Instr, lanes: u32) -> ExecResult {
        let saved = self.read(instr.src[0]);
        let top = iter_lanes(lanes)
            .map(|lane| saved.0[lane] & low_bit_mask(32))
            .max()
            .unwrap_or(0) as u32;
        if !(self.path.local..=self.path.top).contains(&top) {
            return Err(self.diagnose_lanes(
                DiagnosticKind::IllegalInstruction,
                lanes,
                "restores the stack",
                "`stacksave` did not return this value",
            ));
        }
        if lanes == self.path.lanes {
            self.path.top = top;
        }
        Ok(())
    }
}
