//! A cubin: the ELF file that `ptxas` and `nvlink` write.

use std::collections::HashMap;
use std::ffi::CStr;

use object::elf::FileHeader64;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, ReadRef, SymbolKind};

use crate::{Elf, Error, PtxUnit, Result, SourceMap, attributes, h100, parse_elf};

const MACHINE_CUDA: u16 = 190;
/// The bit of a symbol's `st_other` that marks a kernel.
const SYMBOL_IS_KERNEL: u8 = 0x10;
const UNBOUNDED_STACK: u32 = u32::MAX;
const PTX_SECTION_PREFIX: &str = ".nv_debug_ptx_txt";
const VERSION_MARKER: &str = "__warpomp_version";

/// What the CUDA linker recorded about a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The symbol's name.
    pub name: String,
    /// Registers per thread.
    pub registers: u32,
    /// Static shared memory per block, as the linker reports it. From sm_90 on, a non-zero value
    /// includes 1,024 bytes that CUDA reserves.
    pub shared_bytes: u32,
    /// `shared_bytes` without the reserved part: the size of the kernel's variables.
    pub own_shared_bytes: u32,
    /// Stack per thread over the deepest call chain; `None` if that has no bound.
    pub stack_bytes: Option<u32>,
    /// The largest block that the kernel's `.maxntid` or `.reqntid` allows.
    pub max_threads: Option<u32>,
}

/// A parsed cubin.
pub struct Cubin<'data> {
    elf: Elf<'data>,
    kernels: Vec<Kernel>,
    frames: HashMap<&'data str, u32>,
    globals: HashMap<&'data str, &'data [u8]>,
}

impl<'data> Cubin<'data> {
    /// How many bytes [`Cubin::read_length`] needs.
    pub const HEADER_BYTES: usize = size_of::<FileHeader64<LE>>();

    /// The length of the cubin that begins with `header`, for callers that are given only a
    /// pointer. NVIDIA's tools write the two header tables last.
    pub fn read_length(header: &[u8]) -> Result<usize> {
        let header: &FileHeader64<LE> = header.read_at(0).map_err(|()| Error::NotCubin)?;
        if header.e_machine.get(LE) != MACHINE_CUDA {
            return Err(Error::NotCubin);
        }
        let end = |offset: u64, count: u16, size: u16| {
            offset.saturating_add(u64::from(count) * u64::from(size))
        };
        let h = header;
        let sections = end(h.e_shoff.get(LE), h.e_shnum.get(LE), h.e_shentsize.get(LE));
        let segments = end(h.e_phoff.get(LE), h.e_phnum.get(LE), h.e_phentsize.get(LE));
        u32::try_from(sections.max(segments))
            .map(|length| length as usize)
            .map_err(|_| Error::Malformed("ELF header"))
    }

    /// Reads the symbols and resource usage. The PTX and line tables are read on request.
    pub fn parse(bytes: &'data [u8]) -> Result<Self> {
        let elf = parse_elf(bytes)?;
        if elf.elf_header().e_machine.get(LE) != MACHINE_CUDA {
            return Err(Error::NotCubin);
        }
        let globals = read_initialised_globals(&elf)?;
        let mut cubin = Self {
            elf,
            kernels: Vec::new(),
            frames: HashMap::new(),
            globals,
        };
        cubin.read_functions()?;
        Ok(cubin)
    }

    /// The architecture that the code is for: 90 for sm_90.
    pub fn arch(&self) -> u32 {
        let header = self.elf.elf_header();
        // Version 8 of the format, which CUDA 13 always writes, moved the field up a byte.
        let shift = if header.e_ident.abi_version >= 8 {
            8
        } else {
            0
        };
        (header.e_flags.get(LE) >> shift) & 0xff
    }

    /// The kernels, sorted by name.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The stack bytes of each function's own frame, spills included, by name. A function that
    /// `ptxas` inlined everywhere is absent: its frame is part of its callers'.
    pub fn frames(&self) -> &HashMap<&'data str, u32> {
        &self.frames
    }

    /// The initial bytes of a device variable, if it exists and has an initialiser.
    /// Pointers in it read as zero.
    pub fn global(&self, name: &str) -> Option<&'data [u8]> {
        self.globals.get(name).copied()
    }

    /// `warpomp VERSION` if warpomp's runtime is linked into this image.
    pub fn runtime_version(&self) -> Option<&'data str> {
        CStr::from_bytes_until_nul(self.global(VERSION_MARKER)?)
            .ok()?
            .to_str()
            .ok()
    }

    /// The PTX that `ptxas` embeds under `-lineinfo` or `-g`; empty without those.
    pub fn read_ptx(&self) -> Result<Vec<PtxUnit>> {
        let mut units = Vec::new();
        // Sections that overlap could otherwise make a small file expand without bound.
        let mut remaining_bytes = self.elf.data().len();
        for section in self.elf.sections() {
            let name = section.name()?;
            if name.starts_with(PTX_SECTION_PREFIX) {
                let data = section.data()?;
                remaining_bytes = remaining_bytes
                    .checked_sub(data.len())
                    .ok_or(Error::Malformed("PTX"))?;
                let text = String::from_utf8_lossy(data).replace('\0', "\n");
                units.push(PtxUnit {
                    text,
                    section: name.to_owned(),
                });
            }
        }
        Ok(units)
    }

    /// The map from lines of [`Cubin::read_ptx`] to lines of the user's source.
    pub fn read_source_map(&self) -> Result<SourceMap> {
        SourceMap::read(&self.elf, &self.read_ptx()?)
    }

    fn read_functions(&mut self) -> Result<()> {
        let sections = self
            .elf
            .sections()
            .map(|section| Ok((section.name()?, section)));
        let sections = sections.collect::<Result<HashMap<_, _>>>()?;
        let attributes_in = |name: &str| match sections.get(name) {
            Some(section) => attributes::parse(section.data()?),
            None => Ok(Vec::new()),
        };

        let mut values = HashMap::new();
        for attribute in attributes_in(".nv.info")? {
            use attributes::{FRAME_SIZE, MIN_STACK_SIZE, REGISTER_COUNT};
            if matches!(attribute.kind, FRAME_SIZE | MIN_STACK_SIZE | REGISTER_COUNT) {
                let [symbol, value] = attribute.words()?;
                values.insert((symbol as usize, attribute.kind), value);
            }
        }

        let reserved = if self.arch() >= 90 {
            h100::RESERVED_SHARED_BYTES
        } else {
            0
        };
        for symbol in self.elf.symbols() {
            if symbol.kind() != SymbolKind::Text || symbol.is_undefined() {
                continue;
            }
            let name = symbol.name()?;
            let get_value = |kind| values.get(&(symbol.index().0, kind)).copied().unwrap_or(0);
            // Private functions of different inputs may share a name.
            let frame = self.frames.entry(name).or_default();
            *frame = get_value(attributes::FRAME_SIZE).max(*frame);
            if symbol.elf_symbol().st_other & SYMBOL_IS_KERNEL == 0 {
                continue;
            }

            let shared = sections.get(format!(".nv.shared.{name}").as_str());
            let shared_bytes = u32::try_from(shared.map_or(0, ObjectSection::size))
                .map_err(|_| Error::Malformed("shared memory section"))?;
            let stack = get_value(attributes::MIN_STACK_SIZE);
            self.kernels.push(Kernel {
                name: name.to_owned(),
                registers: get_value(attributes::REGISTER_COUNT),
                shared_bytes,
                own_shared_bytes: shared_bytes.saturating_sub(reserved),
                stack_bytes: (stack != UNBOUNDED_STACK).then_some(stack),
                max_threads: read_max_threads(&attributes_in(&format!(".nv.info.{name}"))?)?,
            });
        }
        self.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }
}

fn read_max_threads(records: &[attributes::Attribute]) -> Result<Option<u32>> {
    records
        .iter()
        .find(|record| {
            matches!(
                record.kind,
                attributes::MAX_THREADS | attributes::REQUIRED_THREADS
            )
        })
        .map(|record| {
            Ok(record
                .words::<3>()?
                .into_iter()
                .fold(1, u32::saturating_mul))
        })
        .transpose()
}

fn read_initialised_globals<'data>(elf: &Elf<'data>) -> Result<HashMap<&'data str, &'data [u8]>> {
    let mut globals = HashMap::new();
    for symbol in elf.symbols() {
        let Some(section) = symbol.section_index() else {
            continue;
        };
        if matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Section) {
            continue;
        }
        let section = elf.section_by_index(section)?;
        // An unlinked object gives zeroed sections a type of its own, and no bytes in the file.
        let name = section.name()?;
        if (name == ".nv.global.init" || name.starts_with(".nv.constant"))
            && let Some(bytes) = section.data_range(symbol.address(), symbol.size())?
        {
            globals.insert(symbol.name()?, bytes);
        }
    }
    Ok(globals)
}
