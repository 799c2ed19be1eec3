//! Reads a kernel's list of pointers from its image.

use warpomp_abi::deferred_waits::{POINTER_PATHS_SUFFIX, PointerPath, Root};

use super::image::Image;

/// `None` if the kernel has no list, or if a variable in it cannot be found.
pub fn read_pointer_paths(image: &Image, kernel_name: &str) -> Option<Vec<PointerPath>> {
    let bytes = image
        .cubin
        .global(&format!("{kernel_name}{POINTER_PATHS_SUFFIX}"))?;
    let (words, _) = bytes.as_chunks();
    let read_count = |index| Some(u64::from_le_bytes(*words.get(index)?) as usize);
    let contents: &[_] = words.get(2..read_count(0)?)?;
    let (paths, names) = contents.split_at_checked(read_count(1)? * PointerPath::WORD_COUNT)?;
    let names = Vec::from_iter(str::from_utf8(names.as_flattened()).ok()?.split('\0'));
    let decode_path = |words: &[_; PointerPath::WORD_COUNT]| {
        let mut path = PointerPath::from_words(&words.map(u64::from_le_bytes));
        if let Root::Variable(value) = &mut path.root {
            *value = image.find_global(names.get(*value)?).ok()??;
        }
        Some(path)
    };
    paths.as_chunks().0.iter().map(decode_path).collect()
}
