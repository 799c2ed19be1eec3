//! The output interface of the formatters.

/// A destination for formatted text.
pub trait Sink {
    /// Appends a byte.
    fn put(&mut self, byte: u8);

    /// Appends bytes.
    #[inline(always)]
    fn write(&mut self, text: &[u8]) {
        for &byte in text {
            self.put(byte);
        }
    }

    /// Appends `byte`, `count` times.
    #[inline(always)]
    fn repeat(&mut self, byte: u8, count: usize) {
        for _ in 0..count {
            self.put(byte);
        }
    }
}

#[cfg(test)]
impl Sink for String {
    fn put(&mut self, byte: u8) {
        self.push(byte.into());
    }
}
