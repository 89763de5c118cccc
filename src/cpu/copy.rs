//! Copies and casts.

use super::{
    access::Locks,
    driver::Tiling,
    tile::{Operand, Stage, convert},
};
use crate::{Result, tensor::Window};

pub(super) fn copy(input: &Window, out: &Window) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    let windows = [Some(out), Some(input)];
    let mut locks = Locks::default();
    locks.acquire(&windows, 1);
    let [source, target] = [input, out].map(|window| Operand { region: locks.region(window), dtype: window.dtype });
    let tiling = Tiling::new(out.shape(), &windows, input.dtype == out.dtype);
    tiling.share(&windows, &|tiles| {
        tiling.visit(tiles, &mut |place| {
            let (to, from) = (place.tile(0), place.tile(1));
            // SAFETY: tiles are on several threads only if they are independent.
            unsafe {
                if source.dtype == target.dtype {
                    return target.copy(&to, &source, &from);
                }
                let mut stage = Stage::new();
                let values = source.gather(&from, &mut stage);
                target.write(&to, target.dtype, &mut |out| convert(values, source.dtype, out, target.dtype));
            }
        })
    })
}
