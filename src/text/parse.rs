//! Parsing primitives that advance a byte slice.

/// Consumes `byte` from the start of `text`, and returns whether it was there.
#[inline(always)]
pub fn consume_byte(text: &mut &[u8], byte: u8) -> bool {
    match *text {
        [first, rest @ ..] if *first == byte => *text = rest,
        _ => return false,
    }
    true
}

/// Consumes a decimal number from the start of `text`, if there is one.
#[inline(always)]
pub fn consume_number(text: &mut &[u8]) -> Option<usize> {
    let mut number = None;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        let before: u32 = number.unwrap_or(0);
        number = Some(
            before
                .saturating_mul(10)
                .saturating_add((digit - b'0').into()),
        );
        *text = rest;
    }
    number.map(|number| number as usize)
}
