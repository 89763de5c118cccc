//! The loop driver of pointwise kernels: cuts windows of one shape into tiles, and shares those among threads.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{
    access::MAX_WINDOWS,
    axes::{Axes, Axis},
    parallel,
    tile::{STAGE, Tile},
};
use crate::{Result, tensor::Window};

/// The most elements in a tile that needs no stage.
const UNSTAGED: usize = 1 << 14;
/// Operands of more elements than this do not stay in the last-level cache together.
pub(super) const CACHED: usize = 1 << 20;
/// A kernel that goes backward does so by laps of this many elements, each read forward, as prefetchers like.
const LAP: usize = 1 << 17;
/// Rows this long are worth a call each. Shorter ones are gathered several to a tile.
const LONG_ROW: usize = 96;
/// The width of a tile where a window is transposed: then a tile takes whole cache lines both ways.
const TRANSPOSED_ROW: usize = 32;

/// Large kernels take turns to go backward. Each then begins where the last one ended, which is still in the cache.
static GOES_BACKWARD: AtomicBool = AtomicBool::new(true);

/// An output, then its inputs. Those that are `None` have no memory.
pub(super) type Windows<'a> = [Option<&'a Window>];

/// Most small ops are one dense tile in every window, and need no [`Tiling`]. Each window has `len` elements.
#[inline]
pub(super) fn only_tile(len: usize, windows: &Windows) -> Option<Tile> {
    let dense = len == 1 || (len <= STAGE && windows.iter().flatten().all(|window| window.layout.is_contiguous()));
    dense.then(|| Tile::run(0, len, 1))
}

/// The windows as a stack of planes, each of rows along which the output is densest.
pub(super) struct Tiling {
    columns: Axis<MAX_WINDOWS>,
    rows: Axis<MAX_WINDOWS>,
    planes: Axes<MAX_WINDOWS>,
    tile_rows: usize,
    tile_columns: usize,
}

/// One tile's place in all the windows.
pub(super) struct Place<'a> {
    tiling: &'a Tiling,
    plane: &'a [usize; MAX_WINDOWS],
    row: usize,
    column: usize,
}

impl Place<'_> {
    pub fn tile(&self, window: usize) -> Tile {
        let Tiling { rows, columns, tile_rows, tile_columns, .. } = self.tiling;
        let (row_stride, column_stride) = (rows.strides[window], columns.strides[window]);
        Tile {
            offset: self.plane[window] + self.row * row_stride + self.column * column_stride,
            rows: (rows.size - self.row).min(*tile_rows),
            row_stride,
            columns: (columns.size - self.column).min(*tile_columns),
            column_stride,
        }
    }
}

impl Tiling {
    /// `shape` is not empty. `unstaged` says that dense runs need no stage.
    pub fn new(shape: &[usize], windows: &Windows, unstaged: bool) -> Self {
        let mut planes = Axes::new(shape.iter().enumerate().map(|(dim, &size)| {
            let mut axis = Axis { size, ..Axis::UNIT };
            for (stride, window) in axis.strides.iter_mut().zip(windows) {
                *stride = window.map_or(0, |window| window.layout.strides[dim]);
            }
            axis
        }));
        let columns = planes.take(0);
        // If an input is transposed, the rows go along the axis in which it is dense.
        let strided = (1..windows.len()).find(|&window| columns.strides[window] > 1);
        let across = strided.and_then(|window| planes.as_slice().iter().position(|axis| axis.strides[window] == 1));
        let rows = planes.take(across.unwrap_or(0));

        let (tile_rows, tile_columns) = if across.is_some() {
            let width = columns.size.min(TRANSPOSED_ROW.max(STAGE / rows.size));
            (STAGE / width, width)
        } else if columns.size < LONG_ROW {
            (STAGE / columns.size, columns.size)
        } else {
            let dense = columns.strides[..windows.len()].iter().all(|&stride| stride == 1);
            (1, if unstaged && dense { UNSTAGED } else { STAGE })
        };
        Self { columns, rows, planes, tile_rows, tile_columns }
    }

    /// The most elements in a tile.
    pub fn tile_len(&self) -> usize {
        self.tile_rows.min(self.rows.size) * self.tile_columns.min(self.columns.size)
    }

    /// How many tiles a plane has, down and along.
    fn grid(&self) -> (usize, usize) {
        (self.rows.size.div_ceil(self.tile_rows), self.columns.size.div_ceil(self.tile_columns))
    }

    /// Runs `task` on ranges of tiles. It reorders them, or uses threads, only if no tile's output is another tile's
    /// input or output.
    pub fn share(&self, windows: &Windows, task: &(dyn Fn(Range<usize>) + Sync)) -> Result<()> {
        let (down, along) = self.grid();
        let count = self.planes.count() * down * along;
        let len = count.saturating_mul(self.tile_len());
        if (len <= CACHED && parallel::threads_for(len) == 1) || !tiles_are_independent(windows) {
            task(0..count);
            return Ok(());
        }
        let (backward, lap) = (len > CACHED && GOES_BACKWARD.fetch_not(Ordering::Relaxed), LAP / self.tile_len());
        parallel::for_ranges(count, self.tile_len(), &|tiles| {
            match backward {
                true => (tiles.start..tiles.end)
                    .step_by(lap)
                    .for_each(|done| task(count - tiles.end.min(done + lap)..count - done)),
                false => task(tiles),
            }
            Ok(())
        })
    }

    /// Visits a range of tiles, which are numbered along, then down, then by plane.
    pub fn visit(&self, tiles: Range<usize>, visit: &mut dyn FnMut(&Place)) {
        let (down, along) = self.grid();
        let (band, mut column) = (tiles.start / along, tiles.start % along);
        let (plane, mut row) = (band / down, band % down);
        let mut left = tiles.len();
        for plane in self.planes.walk(plane..self.planes.count()) {
            while row < down {
                while column < along {
                    if left == 0 {
                        return;
                    }
                    visit(&Place {
                        tiling: self,
                        plane: &plane,
                        row: row * self.tile_rows,
                        column: column * self.tile_columns,
                    });
                    (column, left) = (column + 1, left - 1);
                }
                (row, column) = (row + 1, 0);
            }
            row = 0;
        }
    }
}

fn tiles_are_independent(windows: &Windows) -> bool {
    let Some(out) = windows[0] else { return true };
    let in_step = |input: &Window| input.dtype == out.dtype && input.layout.same_elements(&out.layout);
    !out.layout.may_overlap_itself()
        && windows.iter().flatten().all(|input| !input.shares_storage(out) || in_step(input))
}
