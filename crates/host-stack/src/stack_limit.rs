//! Sizes the stack of kernels whose call chains have no bound. The host runtime includes this file.

/// The allowance for chains of ordinary frames. The image's two largest frames are added to it.
const BASE_STACK_BYTES: usize = 16 * 1024;

const SECTION_IS_FUNCTION_ATTRIBUTES: u32 = 0x7000_0000;
const RECORD_HAS_PAYLOAD: u8 = 4;
const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const UNBOUNDED: u32 = u32::MAX;

/// The stack limit that `cubin` needs; `None` if the driver can size every kernel's stack itself.
pub fn compute_stack_limit(cubin: &[u8]) -> Option<usize> {
    if u32::from_be_bytes(read_field(cubin, 0)?) != u32::from_be_bytes(*b"\x7fELF") {
        return None;
    }
    let headers = cubin.get(usize::from_le_bytes(read_field(cubin, 0x28)?)..)?;
    let count = u16::from_le_bytes(read_field(cubin, 0x3c)?);
    let (mut unbounded, mut largest, mut second_largest) = (false, 0, 0);
    for header in headers.as_chunks::<64>().0.iter().take(count.into()) {
        if u32::from_le_bytes(read_field(header, 4)?) != SECTION_IS_FUNCTION_ATTRIBUTES {
            continue;
        }
        let start = usize::from_le_bytes(read_field(header, 24)?);
        let size = usize::from_le_bytes(read_field(header, 32)?);
        let mut records = cubin.get(start..)?.get(..size)?;
        while let Some([format, kind, length @ ..]) = read_field::<4>(records, 0) {
            // The payload is a symbol index followed by the value.
            match (kind, read_field(records, 8).map(u32::from_le_bytes)) {
                (MIN_STACK_SIZE, Some(UNBOUNDED)) => unbounded = true,
                (FRAME_SIZE, Some(frame)) => {
                    second_largest = second_largest.max(frame.min(largest));
                    largest = largest.max(frame);
                }
                _ => {}
            }
            let payload = match format {
                RECORD_HAS_PAYLOAD => u16::from_le_bytes(length).into(),
                _ => 0usize,
            };
            records = records.get(4 + payload..)?;
        }
    }
    unbounded.then_some(BASE_STACK_BYTES + largest as usize + second_largest as usize)
}

fn read_field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
