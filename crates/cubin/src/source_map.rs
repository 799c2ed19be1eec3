//! From a line of embedded PTX to a line of source.
//!
//! The embedded PTX has lost its `.loc` directives. But the cubin has two line tables over the
//! machine code, one to PTX lines and one to source lines, and they join on the address.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use warpomp_ptx::unescape;

use crate::{Elf, Error, PtxUnit, Result};

/// A location in the user's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file, as the compiler named it.
    pub file: Arc<Path>,
    /// The line, counted from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// The source line behind each line of a cubin's PTX.
#[derive(Debug, Default)]
pub struct SourceMap {
    /// By unit, then by PTX line less one.
    units: Vec<Vec<Option<SourceLine>>>,
}

impl SourceMap {
    /// Where line `ptx_line` (from 1) of PTX unit `unit` came from. `None` for code that was
    /// compiled without line information.
    pub fn locate(&self, unit: usize, ptx_line: u32) -> Option<&SourceLine> {
        self.units
            .get(unit)?
            .get(ptx_line.checked_sub(1)? as usize)?
            .as_ref()
    }

    pub(crate) fn read(elf: &Elf, units: &[PtxUnit]) -> Result<Self> {
        let source_rows: BTreeMap<_, _> = read_table(elf, ".debug_line")?.into_iter().collect();
        let mut lines: Vec<Vec<_>> = units
            .iter()
            .map(|u| vec![None; u.text.lines().count()])
            .collect();
        let unit_numbers: HashMap<_, usize> = units
            .iter()
            .map(|unit| Path::new(&unit.section))
            .zip(0..)
            .collect();
        // Unless `ptxas` compiles for linking, there is one unit and the table names no file.
        let only_unit = (units.len() == 1).then_some(0);

        for (address, ptx) in read_table(elf, ".nv_debug_line_sass")? {
            let function_start = CodeAddress {
                offset: 0,
                ..address
            };
            if let Some(ptx) = ptx
                && let Some(unit) = unit_numbers.get(&*ptx.file).copied().or(only_unit)
                && let Some(slot @ None) = lines[unit].get_mut(ptx.line as usize - 1)
                && let Some((_, source)) = source_rows.range(function_start..=address).next_back()
            {
                slot.clone_from(source);
            }
        }
        for (unit, lines) in units.iter().zip(&mut lines) {
            fill_gaps(&unit.text, lines);
        }
        Ok(Self { units: lines })
    }
}

/// Assigns a source location to the PTX lines that have no machine instruction of their own.
///
/// `ptxas` replaces each `.loc` with a blank line, so the lines between two blanks share a
/// location. A group with no location inherits that of the previous group in the same function.
fn fill_gaps(ptx: &str, locations: &mut [Option<SourceLine>]) {
    let text: Vec<&str> = ptx.lines().collect();
    let mut rest = locations;
    let mut previous = None;
    for group in text.chunk_by(|_, next| !next.is_empty()) {
        let locations;
        (locations, rest) = rest.split_at_mut(group.len());
        let starts_function = group
            .iter()
            .any(|l| l.contains(".entry ") || l.contains(".func "));
        let inherited = previous.take().filter(|_| !starts_function);
        previous = locations.iter().flatten().next().cloned().or(inherited);
        for location in locations.iter_mut().filter(|location| location.is_none()) {
            location.clone_from(&previous);
        }
    }
}

/// Every function has a section of its own, so an address needs both parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CodeAddress {
    section: usize,
    offset: u64,
}

/// The width of the offset field in the addresses that [`apply_relocations`] packs.
const OFFSET_BITS: u32 = 32;

/// The contents of a line table, with each address made unique by packing its section above it.
fn apply_relocations(elf: &Elf, name: &str) -> Result<Vec<u8>> {
    const MALFORMED: Error = Error::Malformed("line table");
    let Some(section) = elf.section_by_name(name) else {
        return Ok(Vec::new());
    };
    let mut table = section.data()?.to_vec();
    for (position, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else {
            continue;
        };
        let symbol = elf.symbol_by_index(symbol)?;
        let code = symbol.section_index().filter(|&index| {
            let section = elf.section_by_index(index);
            section.is_ok_and(|s| s.name().is_ok_and(|name| name.starts_with(".text")))
        });
        let Some(code) = code else { continue };
        let field = table
            .get_mut(position as usize..)
            .and_then(|rest| rest.first_chunk_mut());
        let field = field.ok_or(MALFORMED)?;
        let stored = if relocation.has_implicit_addend() {
            u64::from_le_bytes(*field)
        } else {
            0
        };
        let offset = stored
            .wrapping_add(symbol.address())
            .wrapping_add_signed(relocation.addend());
        *field = ((code.0 as u64) << OFFSET_BITS | u64::from(offset as u32)).to_le_bytes();
    }
    Ok(table)
}

/// The rows of all line programs in a section. Line 0, which means an unknown location, becomes
/// `None`.
fn read_table(elf: &Elf, name: &str) -> Result<Vec<(CodeAddress, Option<SourceLine>)>> {
    let table = apply_relocations(elf, name)?;
    let mut found = Vec::new();
    let mut position = 0;
    while position < table.len() {
        let section = DebugLine::new(&table, LittleEndian);
        let program = section.program(DebugLineOffset(position), 8, None, None)?;
        let header = program.header();
        position += header.unit_length() + usize::from(header.format().initial_length_size());

        let mut files = HashMap::new();
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            if row.end_sequence() {
                continue;
            }
            let file = files.entry(row.file_index()).or_insert_with(|| {
                let Some(file) = row.file(header) else {
                    return header.file_names().is_empty().then(|| Path::new("").into());
                };
                let directory = file.directory(header).map(read_string).unwrap_or_default();
                Some(Arc::<Path>::from(join_path(
                    &directory,
                    &read_string(file.path_name()),
                )))
            });
            let line = row.line().and_then(|line| u32::try_from(line.get()).ok());
            let address = CodeAddress {
                section: (row.address() >> OFFSET_BITS) as usize,
                offset: row.address() & ((1 << OFFSET_BITS) - 1),
            };
            found.push((
                address,
                file.clone()
                    .zip(line)
                    .map(|(file, line)| SourceLine { file, line }),
            ));
        }
    }
    Ok(found)
}

fn read_string(value: AttributeValue<EndianSlice<LittleEndian>>) -> String {
    match value {
        AttributeValue::String(text) => text.to_string_lossy().into_owned(),
        _ => String::new(),
    }
}

/// The path of a `.file` directive. `ptxas` leaves its escapes in, and cuts it in two at the last
/// slash or backslash: for an accented name, in the middle of a character.
fn join_path(directory: &str, name: &str) -> PathBuf {
    let start = unescape(directory);
    match start.ends_with(char::REPLACEMENT_CHARACTER) {
        true => unescape(&format!("{directory}\\{name}")).into(),
        false => Path::new(&start).join(unescape(name)),
    }
}
