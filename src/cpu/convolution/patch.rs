//! Lays out a piece of an image so that a convolution is a matrix product, without copying it once for each tap.
//!
//! Take a padded image as one long row. At stride 1, what a tap reads for successive outputs is then one dense run, and
//! the taps' runs differ only in where they start. Such a run also passes over the padding between rows, so it computes
//! a few *gap* outputs, which are dropped. A larger stride becomes stride 1 by splitting the image into its *phases*.

use std::ops::Range;

use crate::{
    Result,
    cpu::{allocator::try_with_capacity, gemm::even_size, number::Float},
    kernel::Slide,
};

/// The elements that a patch, or its outputs, should stay under, to fit in the second-level cache.
const BUDGET: usize = 1 << 16;
/// The bounds on the outputs in a tile, whatever the budget says: enough to pay for packing the weights, and no more.
const POSITIONS: Range<usize> = 512..2048;

/// Writes `source + addend` to a row. Images have short rows, for which a call or a general loop is mostly set-up.
#[inline(always)]
pub fn copy_row<T: Float>(row: &mut [T], source: &[T], addend: T) {
    let source = &source[..row.len()];
    let (Some(last), Some(from)) = (row.last_chunk_mut::<4>(), source.last_chunk::<4>()) else {
        return row.iter_mut().zip(source).for_each(|(to, &value)| *to = value + addend);
    };
    *last = from.map(|value| value + addend);
    for (to, from) in row.as_chunks_mut::<4>().0.iter_mut().zip(source.as_chunks::<4>().0) {
        *to = from.map(|value| value + addend);
    }
}

/// Writes every other element of `source` to a row.
#[inline(always)]
fn copy_evens<T: Float>(row: &mut [T], source: &[T]) {
    let ((fours, _), (eights, _)) = (row.as_chunks_mut::<4>(), source.as_chunks::<8>());
    let done = 4 * fours.len().min(eights.len());
    for (to, from) in fours.iter_mut().zip(eights) {
        *to = [from[0], from[2], from[4], from[6]];
    }
    for at in done..row.len() {
        row[at] = source[2 * at];
    }
}

/// How one axis of the image is laid out in a patch.
struct Unfolding {
    slide: Slide,
    inputs: usize,
    outputs: usize,
    /// The outputs in a tile.
    tile: usize,
    /// Each phase's first input, in the padded image, for output 0. Its others follow at the stride.
    phases: Vec<usize>,
    /// Each tap's phase, and how far along it the tap starts.
    taps: Vec<(usize, usize)>,
    /// The length of a phase.
    extent: usize,
}

impl Unfolding {
    /// Taps share phases if that lengthens them by at most `slack`. Otherwise each has its own, as in im2col.
    fn new(slide: Slide, inputs: usize, outputs: usize, tile: usize, slack: usize) -> Result<Self> {
        let reach = (slide.size - 1) * slide.dilation / slide.stride;
        let (mut phases, mut taps) = (try_with_capacity(slide.size)?, try_with_capacity(slide.size)?);
        for start in (0..slide.size).map(|tap| tap * slide.dilation) {
            let mut shared = phases.iter().take(if reach <= slack { slide.stride } else { 0 });
            let phase = shared.position(|first| first % slide.stride == start % slide.stride).unwrap_or_else(|| {
                phases.push(start);
                phases.len() - 1
            });
            taps.push((phase, (start - phases[phase]) / slide.stride));
        }
        let extent = tile + taps.iter().map(|&(_, shift)| shift).max().unwrap_or(0);
        Ok(Self { slide, inputs, outputs, tile, phases, taps, extent })
    }

    fn tiles(&self) -> usize {
        self.outputs.div_ceil(self.tile)
    }

    /// The places along a phase that lie inside the image, and the input at the first of them.
    fn inside(&self, phase: usize, first_output: usize) -> (Range<usize>, usize) {
        let Slide { stride, padding, .. } = self.slide;
        let start = first_output * stride + self.phases[phase];
        let place = |input: usize| input.saturating_sub(start).div_ceil(stride).min(self.extent);
        let places = place(padding)..place(padding + self.inputs);
        (places.clone(), (start + places.start * stride).saturating_sub(padding))
    }
}

/// A box of outputs, one deep.
pub struct Tile {
    /// The place of its first output along each axis.
    pub first: [usize; 3],
    rows: usize,
    pub columns: usize,
    /// The length of the run that covers them, gaps included.
    pub run: usize,
}

/// The layout `[channel, phases of d, h and w, extent of h, extent of w]`, and the tiles that cover an output plane.
pub struct Patches {
    axes: [Unfolding; 3],
    channels: usize,
    /// Where each run starts, in the order of the weights: by channel, then by tap.
    pub runs: Vec<usize>,
}

impl Patches {
    /// The outputs that a tile of a direct convolution should have.
    pub fn positions(slides: [Slide; 3], channels: usize, filters: usize) -> usize {
        let phases: usize = slides.iter().map(|slide| slide.size.min(slide.stride)).product();
        (BUDGET / filters.max(channels * phases)).clamp(POSITIONS.start, POSITIONS.end)
    }

    /// A tile has up to `positions` outputs. No size is 0, but those of `inputs` may be.
    pub fn new(
        slides: [Slide; 3],
        channels: usize,
        positions: usize,
        inputs: &[usize],
        outputs: &[usize],
    ) -> Result<Self> {
        let columns = even_size(outputs[2], positions);
        let rows = even_size(outputs[1], positions / columns);
        let unfold = |axis: usize, tile, slack| Unfolding::new(slides[axis], inputs[axis], outputs[axis], tile, slack);
        // Longer rows cost arithmetic on gaps. More rows cost only copying, which sharing saves more of.
        let axes = [unfold(0, 1, 0)?, unfold(1, rows, rows * (slides[1].size - 1))?, unfold(2, columns, columns / 2)?];

        let [d, h, w] = &axes;
        let mut runs = try_with_capacity(channels * d.taps.len() * h.taps.len() * w.taps.len())?;
        for plane in 0..channels * d.phases.len() {
            for &(h_phase, down) in &h.taps {
                runs.extend(w.taps.iter().map(|&(w_phase, along)| {
                    let phase = (plane * h.phases.len() + h_phase) * w.phases.len() + w_phase;
                    (phase * h.extent + down) * w.extent + along
                }));
            }
        }
        Ok(Self { axes, channels, runs })
    }

    /// The elements in a patch.
    pub fn len(&self) -> usize {
        self.axes.iter().fold(self.channels, |len, axis| len.saturating_mul(axis.phases.len() * axis.extent))
    }

    pub fn longest_run(&self) -> usize {
        self.tile(0).run
    }

    pub fn tiles(&self) -> usize {
        self.axes.iter().map(Unfolding::tiles).product()
    }

    pub fn tile(&self, index: usize) -> Tile {
        let [_, h, w] = &self.axes;
        let band = index / w.tiles();
        let first = [band / h.tiles(), band % h.tiles() * h.tile, index % w.tiles() * w.tile];
        let (rows, columns) = (h.tile.min(h.outputs - first[1]), w.tile.min(w.outputs - first[2]));
        Tile { first, rows, columns, run: (rows - 1) * w.extent + columns }
    }

    /// Where each of a tile's rows starts, in its run and in an output plane.
    pub fn rows(&self, tile: &Tile) -> impl Iterator<Item = (usize, usize)> {
        let ([_, h, w], [depth, top, left]) = (&self.axes, tile.first);
        (0..tile.rows).map(move |row| (row * w.extent, (depth * h.outputs + top + row) * w.outputs + left))
    }

    /// Visits each stretch of a patch that lies inside the image, with the place of its first element there.
    fn stretches(&self, tile: &Tile, mut visit: impl FnMut(Range<usize>, usize)) {
        let [d, h, w] = &self.axes;
        let phases = d.phases.len() * h.phases.len() * w.phases.len();
        for phase in 0..phases {
            let outer = phase / w.phases.len();
            let (depths, depth) = d.inside(outer / h.phases.len(), tile.first[0]);
            let (rows, top) = h.inside(outer % h.phases.len(), tile.first[1]);
            let (columns, left) = w.inside(phase % w.phases.len(), tile.first[2]);
            if depths.is_empty() || columns.is_empty() {
                continue;
            }
            for channel in 0..self.channels {
                for (step, row) in rows.clone().enumerate() {
                    let start = ((channel * phases + phase) * h.extent + row) * w.extent;
                    let input_row = (channel * d.inputs + depth) * h.inputs + top + step * h.slide.stride;
                    visit(start + columns.start..start + columns.end, input_row * w.inputs + left);
                }
            }
        }
    }

    /// Fills a tile's patch from the channels of one group.
    pub fn gather<T: Float>(&self, tile: &Tile, image: &[T], patch: &mut [T]) {
        patch.fill(T::ZERO);
        self.stretches(tile, |stretch, at| match self.axes[2].slide.stride {
            1 => copy_row(&mut patch[stretch], &image[at..], T::ZERO),
            2 => copy_evens(&mut patch[stretch], &image[at..]),
            stride => patch[stretch].iter_mut().enumerate().for_each(|(i, value)| *value = image[at + i * stride]),
        });
    }

    /// The transpose of [`Patches::gather`]: adds a patch to the image.
    pub fn scatter<T: Float>(&self, tile: &Tile, patch: &[T], image: &mut [T]) {
        self.stretches(tile, |stretch, at| match self.axes[2].slide.stride {
            1 => image[at..].iter_mut().zip(&patch[stretch]).for_each(|(sum, &value)| *sum += value),
            stride => patch[stretch].iter().enumerate().for_each(|(i, &value)| image[at + i * stride] += value),
        });
    }
}
