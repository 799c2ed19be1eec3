//! Buffers a line for a single `vprintf`, so that other threads' output cannot interleave with it.

use crate::text::decimal::Decimal;
use crate::text::sink::Sink;
use core::mem::MaybeUninit;
use ptx_sys::driver;

const FORMAT_BYTES: usize = 1024;
/// The driver's limit for one call.
const MAX_ARGUMENTS: usize = 32;
/// The maximum size of a conversion with any width and precision, plus the NUL.
const MAX_FRAGMENT_BYTES: usize = 32;

/// A `printf` format under construction. A line that outgrows it is printed in parts.
pub struct PrintfBuffer {
    format: MaybeUninit<[u8; FORMAT_BYTES]>,
    format_length: usize,
    reals: MaybeUninit<[f64; MAX_ARGUMENTS]>,
    argument_count: usize,
}

/// Appends to the format without escaping `%`.
struct UnescapedSink<'a>(&'a mut PrintfBuffer);

impl Sink for UnescapedSink<'_> {
    #[inline(always)]
    fn put(&mut self, byte: u8) {
        let PrintfBuffer {
            format,
            format_length,
            ..
        } = self.0;
        // SAFETY: `PrintfBuffer::reserve_fragment` reserved the space.
        unsafe {
            format
                .as_mut_ptr()
                .cast::<u8>()
                .add(*format_length)
                .write(byte)
        }
        *format_length += 1;
    }
}

impl Sink for PrintfBuffer {
    #[inline(never)]
    fn put(&mut self, byte: u8) {
        match byte {
            b'%' => self.reserve_fragment().write(b"%%"),
            0 => self.reserve_fragment().put(b' '),
            _ => self.reserve_fragment().put(byte),
        }
    }
}

impl PrintfBuffer {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            format: MaybeUninit::uninit(),
            format_length: 0,
            reals: MaybeUninit::uninit(),
            argument_count: 0,
        }
    }

    /// Reserves `MAX_FRAGMENT_BYTES` bytes, flushing the buffer if necessary.
    #[inline(always)]
    fn reserve_fragment(&mut self) -> UnescapedSink<'_> {
        if self.format_length > FORMAT_BYTES - MAX_FRAGMENT_BYTES {
            self.flush();
        }
        UnescapedSink(self)
    }

    /// Appends `value` as `printf` converts it for `%#WIDTH.PRECISIONstyle`.
    #[inline(never)]
    pub fn write_real(&mut self, value: f64, width: usize, precision: usize, style: u8) {
        if self.argument_count == MAX_ARGUMENTS {
            self.flush();
        }
        let mut fragment = self.reserve_fragment();
        fragment.write(b"%#");
        Decimal::new((width as u32).into(), 0).write_to(&mut fragment);
        fragment.put(b'.');
        Decimal::new((precision as u32).into(), 1).write_to(&mut fragment);
        fragment.put(style);
        // SAFETY: the count is below the array's length.
        unsafe {
            self.reals
                .as_mut_ptr()
                .cast::<f64>()
                .add(self.argument_count)
                .write(value)
        }
        self.argument_count += 1;
    }

    /// Ends the line and prints it.
    #[inline(always)]
    pub fn finish_line(&mut self) {
        self.put(b'\n');
        self.flush();
    }

    #[inline(never)]
    fn flush(&mut self) {
        UnescapedSink(self).put(0);
        // SAFETY: the format has one conversion for each real.
        unsafe { driver::vprintf(self.format.as_ptr().cast(), self.reals.as_ptr().cast()) };
        (self.format_length, self.argument_count) = (0, 0);
    }
}
