//! Wraps snippets of PTX in a kernel, and runs them.

use std::sync::Mutex;
use warpomp_sim::{Counters, Device, Diagnostic, DiagnosticKind, Kernel, Launch, LoadError};

/// The size of the buffer at `%out`, in 32-bit words.
pub const OUTPUT_WORDS: usize = 8192;

pub const HEADER: &str = ".version 8.3\n.target sm_90\n.address_size 64\n";

/// Declares the functions that the driver supplies.
pub const BUILTIN_DECLARATIONS: &str = "
.extern .func (.param .b64 block) malloc(.param .b64 bytes);
.extern .func free(.param .b64 block);
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
";

/// A module whose kernel `k` runs `body`. `%t` and `%b` are the thread and block, `%first` holds in
/// thread 0, `%out` points to zeroed words, and `%element` to the one for this thread of the grid.
pub fn build_module(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
.visible .entry k(.param .u64 out) {{
  .reg .b16 %h<8>; .reg .b32 %t, %b, %r<16>; .reg .b64 %out, %element, %d<16>; .reg .pred %first, %p<8>;
  ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; setp.eq.u32 %first, %t, 0;
  mad.lo.u32 %r0, %b, %ntid.x, %t; mad.wide.u32 %element, %r0, 4, %out;
{body}
  ret;
}}"
    )
}

pub fn create_device() -> Device {
    Device::new(0, 1 << 30)
}

pub fn load_kernel(device: &Device, ptx: &str) -> Result<Kernel, LoadError> {
    Ok(device
        .load(&[ptx], &|_, _| None)?
        .find_kernel("k")
        .expect("the module has a kernel k"))
}

/// The output, counters and printed text of a launch.
#[derive(Debug)]
pub struct LaunchResult {
    pub words: Vec<u32>,
    pub counters: Counters,
    pub printed: String,
}

/// A PTX module and its launch configuration.
#[derive(Clone)]
pub struct TestKernel {
    pub ptx: String,
    pub blocks: u32,
    pub threads: u32,
    pub seed: Option<u64>,
    pub check: bool,
    pub resident_blocks: u32,
}

impl TestKernel {
    pub fn new(blocks: u32, threads: u32, declarations: &str, body: &str) -> Self {
        Self {
            ptx: build_module(declarations, body),
            blocks,
            threads,
            seed: None,
            check: false,
            resident_blocks: 64,
        }
    }

    /// The same, with `replacement` in place of each `PLACEHOLDER`.
    pub fn substitute(&self, replacement: &str) -> Self {
        assert!(self.ptx.contains("PLACEHOLDER"));
        Self {
            ptx: self.ptx.replace("PLACEHOLDER", replacement),
            ..self.clone()
        }
    }

    pub fn with_check(&self) -> Self {
        Self {
            check: true,
            ..self.clone()
        }
    }

    pub fn with_seed(&self, seed: u64) -> Self {
        Self {
            seed: Some(seed),
            ..self.clone()
        }
    }

    pub fn try_run(&self) -> Result<LaunchResult, Box<Diagnostic>> {
        let device = create_device();
        let kernel =
            load_kernel(&device, &self.ptx).unwrap_or_else(|error| panic!("{error}\n{}", self.ptx));
        let out = device.alloc(OUTPUT_WORDS as u64 * 4).unwrap();
        device.fill(out, &[0; 4], OUTPUT_WORDS as u64).unwrap();
        let (params, printed) = (out.to_le_bytes(), Mutex::new(Vec::new()));
        let launch = Launch {
            seed: self.seed,
            check: self.check,
            resident_blocks: self.resident_blocks,
            stack_bytes: 4096,
            dynamic_shared_bytes: 64,
            workers: 3,
            print: &|text| printed.lock().unwrap().extend(text),
            ..Launch::new(self.blocks, self.threads, &params)
        };
        let counters = device.launch(&kernel, launch)?;
        let printed = String::from_utf8(printed.into_inner().unwrap()).unwrap();
        Ok(LaunchResult {
            words: read_words(&device, out, OUTPUT_WORDS),
            counters,
            printed,
        })
    }

    #[track_caller]
    pub fn run(&self) -> LaunchResult {
        self.try_run()
            .unwrap_or_else(|diagnostic| panic!("seed {:?}: {diagnostic}\n{}", self.seed, self.ptx))
    }

    /// Runs without the checks, and with them under several seeds. The output of each run must
    /// start with `words`.
    #[track_caller]
    pub fn assert_output(&self, words: impl IntoIterator<Item = u32>) {
        let words: Vec<_> = words.into_iter().collect();
        let checked = self.with_check();
        for kernel in [self.clone(), checked.clone()]
            .into_iter()
            .chain((0..6).map(|seed| checked.with_seed(seed)))
        {
            assert_eq!(
                kernel.run().words[..words.len()],
                words,
                "seed {:?}\n{}",
                kernel.seed,
                kernel.ptx
            );
        }
    }

    #[track_caller]
    pub fn assert_diagnostic(&self, kind: DiagnosticKind) -> Box<Diagnostic> {
        let Err(diagnostic) = self.try_run() else {
            panic!("no {kind} with seed {:?} in\n{}", self.seed, self.ptx)
        };
        assert_eq!(diagnostic.kind, kind, "{diagnostic}");
        diagnostic
    }

    /// With `buggy` as the placeholder there is a diagnostic, and with `fixed` there is none.
    #[track_caller]
    pub fn assert_fails_then_passes(
        &self,
        kind: DiagnosticKind,
        buggy: &str,
        fixed: &str,
    ) -> Box<Diagnostic> {
        self.substitute(fixed).assert_output([]);
        self.substitute(buggy).assert_diagnostic(kind)
    }

    /// The number of the first line that contains `text`.
    pub fn find_line(&self, text: &str) -> u32 {
        self.ptx
            .lines()
            .position(|line| line.contains(text))
            .expect("the text is in the module") as u32
            + 1
    }
}

pub fn read_words(device: &Device, address: u64, count: usize) -> Vec<u32> {
    let mut bytes = vec![0; count * 4];
    device.read(address, &mut bytes).unwrap();
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

/// Runs a kernel that takes rows of four values and replaces the first of each with a result.
pub fn map_rows(device: &Device, kernel: &Kernel, rows: &[[u64; 4]]) -> Vec<u64> {
    let mut bytes: Vec<_> = rows
        .as_flattened()
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect();
    let buffer = device.alloc(bytes.len() as u64).unwrap();
    device.write(buffer, &bytes).unwrap();
    // Whole warps, then partial ones of both kinds: each takes another code path through the
    // executor.
    let mut done = 0;
    for threads in [32, 11, 1] {
        let reserved = if threads == 1 { 0 } else { threads / 2 };
        let blocks = (rows.len() - done).saturating_sub(reserved) / threads;
        let params = (buffer + done as u64 * 32).to_le_bytes();
        let launch = Launch {
            workers: 1,
            ..Launch::new(blocks as u32, threads as u32, &params)
        };
        device
            .launch(kernel, launch)
            .unwrap_or_else(|diagnostic| panic!("{diagnostic}"));
        done += blocks * threads;
    }
    device.read(buffer, &mut bytes).unwrap();
    device.free(buffer).unwrap();
    bytes
        .as_chunks()
        .0
        .iter()
        .step_by(4)
        .copied()
        .map(u64::from_le_bytes)
        .collect()
}

/// Runs `code` on each row. Its operands are `a`, `b`, `c` and `e`, and its result is `d`, each
/// followed by a width: `add.u32 d32, a32, b32`. Width 1 is a predicate.
pub fn evaluate(code: &str, rows: &[[u64; 4]]) -> Vec<u64> {
    let mut body = String::from("mad.wide.u32 %d0, %r0, 32, %out;");
    for name in ["a", "b", "c", "e", "d"] {
        body += &format!(
            ".reg .pred {name}1; .reg .b16 {name}16; .reg .b32 {name}32; .reg .b64 {name}64;"
        );
    }
    for (name, offset) in ["a", "b", "c", "e"].iter().zip((0..).step_by(8)) {
        // Narrow operands are copied with their upper bits, which no instruction may look at.
        body += &format!(
            "ld.u64 {name}64, [%d0+{offset}]; ld.s32 {name}32, [%d0+{offset}]; ld.s16 {name}16, [%d0+{offset}]; setp.ne.u64 {name}1, {name}64, 0;"
        );
    }
    let widen = [
        ("d64", ""),
        ("d32", "cvt.u64.u32 d64, d32;"),
        ("d16", "cvt.u64.u16 d64, d16;"),
        ("d1", "selp.u64 d64, 1, 0, d1;"),
    ];
    let (_, widen) = widen
        .into_iter()
        .find(|(name, _)| code.contains(name))
        .expect("the code has a result");
    let device = create_device();
    let kernel = load_kernel(
        &device,
        &build_module("", &format!("{body}\n{code};\n{widen} st.u64 [%d0], d64;")),
    );
    map_rows(
        &device,
        &kernel.unwrap_or_else(|error| panic!("{code}: {error}")),
        rows,
    )
}

/// Checks `code` against answers worked out from the PTX ISA. Each case is operands, then the result.
#[track_caller]
pub fn assert_results(code: &str, cases: &[&[u64]]) {
    let rows: Vec<_> = cases
        .iter()
        .map(|case| {
            std::array::from_fn(|index| case[..case.len() - 1].get(index).copied().unwrap_or(0))
        })
        .collect();
    for (case, result) in cases.iter().zip(evaluate(code, &rows)) {
        assert_eq!(
            Some(&result),
            case.last(),
            "{code} on {case:x?} gives {result:#x}"
        );
    }
}

/// Integers near every power of two that matters.
pub fn get_edge_integers() -> Vec<u64> {
    let near = |bit: u32| [-1, 0, 1].map(|step| (1u64 << bit).wrapping_add_signed(step));
    let positive: Vec<_> = [0, 3, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63]
        .into_iter()
        .flat_map(near)
        .collect();
    positive
        .iter()
        .flat_map(|&value| [value, value.wrapping_neg()])
        .collect()
}

/// The bits of zeros, subnormals, ties, limits, infinities and a NaN of a format.
pub fn get_edge_floats(bits: u32, fraction_bits: u32) -> Vec<u64> {
    let (top, full) = (
        (1u64 << (bits - 1 - fraction_bits)) - 1,
        (1u64 << fraction_bits) - 1,
    );
    let (bias, precision) = (top / 2, u64::from(fraction_bits));
    let exponents = [
        0,
        1,
        bias - precision - 1,
        bias - 1,
        bias,
        bias + 1,
        bias + precision,
        bias + 31,
        bias + 63,
        top - 1,
    ];
    let finite = exponents
        .into_iter()
        .filter(|&exponent| exponent < top)
        .flat_map(|exponent| {
            [0, 1, full / 2 + 1, full].map(|fraction| exponent << fraction_bits | fraction)
        });
    finite
        .chain([top << fraction_bits, top << fraction_bits | full])
        .flat_map(|value| [value, value | 1 << (bits - 1)])
        .collect()
}

/// All pairs of `edges` with some third, then random bits.
pub fn generate_rows(edges: &[u64], bits: u32) -> Vec<[u64; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rows = Vec::new();
    for &a in edges {
        rows.extend(
            edges
                .iter()
                .map(|&b| [a, b, edges[random.usize(..edges.len())], 0]),
        );
    }
    for _ in 0..1000 {
        // Operands of like size make sums that round.
        let first = random.u64(..);
        rows.push(
            [0, 0, 0, 0].map(|_| (first ^ random.u64(..) >> random.u32(..16)) >> (64 - bits)),
        );
    }
    rows
}
