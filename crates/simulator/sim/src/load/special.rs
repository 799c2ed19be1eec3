//! The names of special registers.

use crate::MULTIPROCESSORS;
use crate::code::Special;

/// The most warps that a multiprocessor holds.
const WARPS_PER_MULTIPROCESSOR: u32 = 64;

/// A cluster is one block, as in any launch that asks for no clusters.
pub(super) fn parse(name: &str) -> Option<Special> {
    let name = name.strip_prefix('%')?;
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)? as u8;
        return Some(match vector {
            "tid" => Special::Thread(axis),
            "ntid" => Special::BlockSize(axis),
            "ctaid" | "clusterid" => Special::Block(axis),
            "nctaid" | "nclusterid" => Special::GridSize(axis),
            "cluster_ctaid" => Special::Constant(0),
            "cluster_nctaid" => Special::Constant(1),
            _ => return None,
        });
    }
    Some(match name {
        "gridid" => Special::Grid,
        "laneid" => Special::Lane,
        "warpid" => Special::Warp,
        "nwarpid" => Special::Constant(WARPS_PER_MULTIPROCESSOR),
        "smid" => Special::Multiprocessor,
        "nsmid" => Special::Constant(MULTIPROCESSORS),
        "lanemask_lt" => Special::LaneMask(0b001),
        "lanemask_le" => Special::LaneMask(0b011),
        "lanemask_eq" => Special::LaneMask(0b010),
        "lanemask_ge" => Special::LaneMask(0b110),
        "lanemask_gt" => Special::LaneMask(0b100),
        "dynamic_smem_size" => Special::DynamicSharedBytes,
        "total_smem_size" => Special::TotalSharedBytes,
        "clock" | "clock64" => Special::Clock { shift: 0 },
        "clock_hi" => Special::Clock { shift: 32 },
        "globaltimer" | "globaltimer_lo" => Special::GlobalTimer { shift: 0 },
        "globaltimer_hi" => Special::GlobalTimer { shift: 32 },
        "cluster_ctarank" | "is_explicit_cluster" => Special::Constant(0),
        "cluster_nctarank" => Special::Constant(1),
        _ => return None,
    })
}
