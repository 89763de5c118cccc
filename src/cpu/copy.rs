//! Copies and casts.

use super::{
    access::Locks,
    driver::{Tiling, only_tile},
    tile::{Operand, Stage, Tile, convert},
};
use crate::{Result, tensor::Window};

pub(super) fn copy(input: &Window, out: &Window) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    let windows = [Some(out), Some(input)];
    let mut locks = Locks::<2>::new();
    locks.acquire(&windows, 1);
    let (target, source) = (Operand::new(&locks, 0, out), Operand::new(&locks, 1, input));
    let copy_tile = |to: Tile, from: Tile| {
        // SAFETY: tiles are on several threads only if they are independent.
        unsafe {
            if source.dtype == target.dtype {
                return target.copy(&to, &source, &from);
            }
            let mut stage = Stage::new();
            let values = source.gather(&from, &mut stage);
            target.write(&to, target.dtype, |out| convert(values, source.dtype, out, target.dtype));
        }
    };
    if let Some(tile) = only_tile(out.layout.numel(), &windows) {
        copy_tile(tile, tile);
        return Ok(());
    }
    let tiling = Tiling::new(out.shape(), &windows, input.dtype == out.dtype);
    tiling.share(&windows, &|tiles| tiling.visit(tiles, &mut |place| copy_tile(place.tile(0), place.tile(1))))
}
