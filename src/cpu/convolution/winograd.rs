//! Winograd's F(2×2, 3×3): a 2×2 *piece* of the output for 16 multiplications instead of 36.
//!
//! The 4×4 inputs of a piece, and each 3×3 filter, become 16 *points*, and each point is one matrix product over the
//! channels. Larger pieces would save more, but lose a digit; this loses nothing to speak of.

use super::{
    Sizes, padded,
    patch::{Patches, Tile, copy_row},
};
use crate::{
    Result,
    cpu::{
        fold::fold_run,
        gemm::{Base, Element, Lines, Matrix, Rows, even_size, gemm},
        parallel::{self, Disjoint},
        vector::MAX_LANES,
        workspace::Workspace,
    },
    kernel::{Convolution, Fold, Slide},
};

const POINTS: usize = 16;
/// The weights of one filter for one channel.
const TAPS: usize = 9;
/// With fewer channels or filters, or fewer outputs in a plane, the changes of basis cost more than they save.
const FEWEST_CHANNELS: usize = 32;
const FEWEST_OUTPUTS: usize = 120;
/// The most filters whose points are held at a time.
const BLOCK: usize = 60;
/// A tile has about this many pieces times channels, within these bounds on its pieces.
const TILE_BUDGET: usize = 1 << 15;
const FEWEST_PIECES: usize = 64;
const MOST_PIECES: usize = 256;

/// A convolution that the method suits, or its input's gradient, which is one too.
pub(super) struct Winograd {
    images: usize,
    groups: usize,
    channels: usize,
    filters: usize,
    inputs: usize,
    height: usize,
    width: usize,
    /// Whether each filter is turned half a turn, and filters and channels trade places.
    is_gradient: bool,
    /// Each piece's inputs, as the taps of a 4×4 filter at stride 2.
    patches: Patches,
}

/// The length of one *set*: a row of `count` columns for each point. The slack keeps successive sets from competing for
/// the same places in the cache.
fn set_len(count: usize) -> usize {
    POINTS * padded(count) + MAX_LANES
}

/// One point of each of `sets` sets of `count` columns.
fn point<T>(points: &[T], point: usize, sets: usize, count: usize) -> Matrix<'_, T> {
    Matrix::row_major(&points[point * padded(count)..], sets, count, set_len(count))
}

impl Winograd {
    /// `None` if the method does not suit. `from` and `to` are the shapes of what is read and what is written.
    pub fn new(
        geometry: &Convolution,
        sizes: &Sizes,
        [from, to]: [&[usize]; 2],
        is_gradient: bool,
    ) -> Result<Option<Self>> {
        let (&Sizes { images, groups, .. }, [depth, down, along]) = (sizes, geometry.axes);
        let (channels, filters, height, width) = (from[1] / groups, to[1] / groups, to[3], to[4]);
        let is_plain = |axis: Slide| matches!(axis, Slide { size: 3, stride: 1, dilation: 1, padding: ..=2 });
        let is_flat = depth == Slide::UNIT && from[2] == 1 && to[2] == 1;
        let is_large = channels.min(filters) >= FEWEST_CHANNELS && height * width >= FEWEST_OUTPUTS;
        let is_wanted = images > 0 && is_large && height.min(width) > 3;
        if !(is_wanted && is_flat && is_plain(down) && is_plain(along)) {
            return Ok(None);
        }
        let slide = |Slide { padding, .. }| Slide {
            size: 4,
            stride: 2,
            dilation: 1,
            padding: if is_gradient { 2 - padding } else { padding },
        };
        let (slides, pieces) = ([depth, slide(down), slide(along)], [1, height.div_ceil(2), width.div_ceil(2)]);
        let per_tile = (TILE_BUDGET / channels).clamp(FEWEST_PIECES, MOST_PIECES);
        let patches = Patches::new(slides, channels, per_tile, &from[2..], &pieces)?;
        Ok(Some(Self {
            images,
            groups,
            channels,
            filters,
            inputs: from[3] * from[4],
            height,
            width,
            is_gradient,
            patches,
        }))
    }

    /// Fills `out`, and tells whether it can be trusted: differences of infinities make NaN, unlike a plain sum.
    pub fn run<T: Element>(&self, input: &[T], weight: &[T], bias: &[T], out: &mut [T]) -> Result<bool> {
        let Self { images, groups, channels, filters, height, width, ref patches, .. } = *self;
        let (block, tiles, longest) = (even_size(filters, BLOCK), patches.tiles(), patches.longest_run());
        let (blocks, target) = (filters.div_ceil(block), Disjoint::new(out));
        parallel::for_ranges(images * tiles * blocks, block * channels * longest, &|jobs| {
            let mut image_points = Workspace::new(channels * set_len(longest))?;
            let mut filter_points = Workspace::new(block * set_len(channels))?;
            let mut products = Workspace::new(block * set_len(longest))?;
            for job in jobs.clone() {
                let (image, tile) = (job / blocks / tiles, patches.tile(job / blocks % tiles));
                if job == jobs.start || job % blocks == 0 {
                    self.image_points(&tile, &input[image * channels * self.inputs..], &mut image_points)?;
                }
                let (group, first) = (image % groups, job % blocks * block);
                let count = block.min(filters - first);
                self.filter_points(&weight[group * filters * channels * TAPS..], first, count, &mut filter_points)?;
                for at in 0..POINTS {
                    let (a, b) =
                        (point(&filter_points, at, count, channels), point(&image_points, at, channels, tile.run));
                    gemm(a, b, Base::Zero, &mut products[at * padded(tile.run)..], set_len(tile.run))?;
                }
                // A filter's pieces make two rows, each twice as long as the run.
                let mut rows = Workspace::new(4 * padded(longest))?;
                for (filter, points) in (first..first + count).zip(products.chunks(set_len(tile.run))) {
                    let points = Matrix::row_major(points, POINTS, tile.run, padded(tile.run));
                    let stride = 2 * padded(tile.run);
                    // SAFETY: both are padded to whole vectors.
                    unsafe { (T::kernels().from_points)(&points, Rows { start: rows.as_mut_ptr(), stride }) };
                    let bias = bias.get(group * filters + filter).copied().unwrap_or(T::ZERO);
                    let [_, top, left] = tile.first.map(|piece| 2 * piece);
                    let columns = (2 * tile.columns).min(width - left);
                    for (step, (from, _)) in patches.rows(&tile).enumerate() {
                        for row in top + 2 * step..height.min(top + 2 * step + 2) {
                            let to = ((image * filters + filter) * height + row) * width + left;
                            // SAFETY: each output is in one tile of one filter of one image.
                            let line = unsafe { target.part(to..to + columns) };
                            copy_row(line, &rows[row % 2 * stride + 2 * from..], bias);
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(fold_run(Fold::Sum, out).into().is_finite())
    }

    /// Writes a set of points for each channel, with a column for each piece of the tile.
    fn image_points<T: Element>(&self, tile: &Tile, image: &[T], points: &mut [T]) -> Result<()> {
        let mut patch = Workspace::new(self.patches.len() + MAX_LANES)?;
        self.patches.gather(tile, image, &mut patch);
        for (runs, points) in self.patches.runs.chunks(POINTS).zip(points.chunks_exact_mut(set_len(tile.run))) {
            let squares = Matrix::new(&patch, Lines::Listed(runs), Lines::dense(tile.run));
            // SAFETY: the patch has a vector to spare, and the points are padded.
            unsafe {
                (T::kernels().image_points)(&squares, Rows { start: points.as_mut_ptr(), stride: padded(tile.run) })
            };
        }
        Ok(())
    }

    /// Writes a set of points for each of `count` filters, with a column for each channel. `weight` begins with the
    /// group's.
    fn filter_points<T: Element>(&self, weight: &[T], first: usize, count: usize, points: &mut [T]) -> Result<()> {
        let (channels, stride) = (self.channels, padded(self.channels));
        let (to_filter, to_channel) =
            if self.is_gradient { (TAPS, TAPS * self.filters) } else { (TAPS * channels, TAPS) };
        let width = stride.next_power_of_two();
        let mut taps = Workspace::new(TAPS * width)?;
        let places: [usize; TAPS] =
            std::array::from_fn(|tap| width * if self.is_gradient { TAPS - 1 - tap } else { tap });
        for (filter, points) in (first..first + count).zip(points.chunks_exact_mut(set_len(channels))) {
            let by_channel = Lines::Even { count: channels, stride: to_channel };
            let square = Matrix::new(&weight[filter * to_filter..], Lines::dense(TAPS), by_channel);
            // SAFETY: `taps` holds one panel of `TAPS` rows, and the points are padded.
            unsafe {
                (T::kernels().pack)(&square, width, taps.as_mut_ptr());
                let squares = Matrix::new(&taps, Lines::Listed(&places), Lines::dense(channels));
                (T::kernels().filter_points)(&squares, Rows { start: points.as_mut_ptr(), stride });
            }
        }
        Ok(())
    }
}
