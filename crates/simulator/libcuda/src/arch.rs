//! Which architecture the simulated devices report.
//!
//! `libomptarget` asks for the compute capability before it passes any image to the driver, and
//! then skips the images that do not match. So the driver inspects the loaded files itself.

use std::collections::BTreeSet;

use warpomp_cubin::{Cubin, ImageKind, find_device_images};

use crate::{fat_binary, loaded};

/// The H100's, which the cost model describes.
pub const DEFAULT: u32 = 90;

/// Whether code for `image` runs on `device`: only within a major version, and only forwards.
pub fn is_compatible(image: u32, device: u32) -> bool {
    image / 10 == device / 10 && image <= device
}

/// The architecture that suits most of the loaded files; `None` if none has a device image.
pub fn detect_from_loaded_images() -> Option<u32> {
    // A fat binary usually has PTX too, which runs on a later architecture than its cubins do.
    select_architecture(read_architectures)
        .or_else(|| select_architecture(fat_binary::list_cubin_architectures))
}

fn select_architecture(read_file: fn(&[u8]) -> Option<Vec<u32>>) -> Option<u32> {
    let files: Vec<Vec<u32>> = loaded::map_files()
        .filter_map(|file| read_file(&file))
        .collect();
    let candidates: BTreeSet<u32> = files.iter().flatten().copied().collect();
    candidates.into_iter().max_by_key(|&device| {
        let runs = |images: &&Vec<u32>| images.iter().any(|&image| is_compatible(image, device));
        (files.iter().filter(runs).count(), device == DEFAULT)
    })
}

fn read_architectures(file: &[u8]) -> Option<Vec<u32>> {
    let images = find_device_images(file).ok()?;
    let cubins = images.iter().filter(|image| image.kind == ImageKind::Cubin);
    Some(
        cubins
            .filter_map(|image| Some(Cubin::parse(image.bytes).ok()?.arch()))
            .collect(),
    )
}
