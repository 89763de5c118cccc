//! Maximum and sum pooling, over sliding or adaptive windows.

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    access::with_bytes,
    adapt::{fill_as, with_floats},
    allocator::try_with_capacity,
    number::{Float, Number},
    parallel::{self, Disjoint},
};
use crate::{
    Result,
    kernel::{Pooling, Slide, adaptive_range},
    tensor::Window,
};

/// The inputs that one output pools along one axis, as offsets in a plane.
#[derive(Clone, Copy)]
struct Taps {
    first: usize,
    end: usize,
}

/// Which inputs of a plane each output pools.
struct Pools {
    axes: [Vec<Taps>; 3],
    /// The distance between taps along each axis.
    steps: [usize; 3],
    /// The elements in a plane of the input, and in one of the output.
    inputs: usize,
    outputs: usize,
}

impl Pools {
    fn new(pooling: &Pooling, input: &Window, output: &Window) -> Result<Self> {
        let (mut axes, mut steps, mut unit) = ([const { Vec::new() }; 3], [0; 3], 1);
        let plane: usize = input.shape()[1..].iter().product();
        for axis in (0..3).rev() {
            // A dilation may reach far outside the plane. Offsets stop at its end, so that they never wrap in 32 bits.
            let offset = move |steps: usize| steps.saturating_mul(unit).min(plane);
            let (inputs, outputs) = (input.shape()[axis + 1], output.shape()[axis + 1]);
            let slide = if let Pooling::Sliding(slides) = pooling { Some(slides[axis]) } else { None };
            axes[axis] = try_with_capacity(outputs)?;
            axes[axis].extend((0..outputs).map(|index| {
                let range =
                    slide.map_or_else(|| adaptive_range(index, inputs, outputs), |slide| inside(slide, index, inputs));
                Taps { first: offset(range.start), end: offset(range.end) }
            }));
            steps[axis] = offset(slide.map_or(1, |slide| slide.dilation));
            unit *= inputs;
        }
        Ok(Self { outputs: axes.iter().map(Vec::len).product(), axes, steps, inputs: plane })
    }

    fn cost(&self) -> usize {
        (self.inputs + self.outputs).saturating_mul(4)
    }

    /// Visits each output of a plane, in order.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, [Taps; 3])) {
        let mut output = 0;
        for &depth in &self.axes[0] {
            for &row in &self.axes[1] {
                for &column in &self.axes[2] {
                    visit(output, [depth, row, column]);
                    output += 1;
                }
            }
        }
    }

    /// Visits each input of a pool, in order.
    #[inline(always)]
    fn for_taps(&self, [depths, rows, columns]: [Taps; 3], mut visit: impl FnMut(usize)) {
        let mut depth = depths.first;
        while depth < depths.end {
            let mut row = rows.first;
            while row < rows.end {
                let (mut at, end) = (depth + row + columns.first, depth + row + columns.end);
                while at < end {
                    visit(at);
                    at += self.steps[2];
                }
                row += self.steps[1];
            }
            depth += self.steps[0];
        }
    }
}

/// From the first tap of output `index` that is not padding to just past the last.
fn inside(Slide { size, stride, padding, dilation }: Slide, index: usize, inputs: usize) -> std::ops::Range<usize> {
    let start = index * stride;
    let first = start + padding.saturating_sub(start).next_multiple_of(dilation);
    first - padding..(start + (size - 1) * dilation + 1).saturating_sub(padding).min(inputs)
}

pub(super) fn max_pool<T: Number>(pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> {
    let (pools, input) = (Pools::new(pooling, input, out)?, input.packed(T::DTYPE)?);
    fill_as(T::DTYPE, out, &|out| {
        with_bytes(&[Some(&input)], &[out, indices], &|[input, ..], [out, indices]| {
            let (input, indices): (&[T], _) = (cast_slice(input), Disjoint::<i64>::new(cast_slice_mut(indices)));
            let group = PLANES * pools.outputs;
            parallel::for_rows(cast_slice_mut(out), group, pools.cost().saturating_mul(PLANES), &|index, out| {
                // SAFETY: each group of planes is visited once.
                let indices = unsafe { indices.part(index * group..index * group + out.len()) };
                max_pool_planes(&pools, &input[index * PLANES * pools.inputs..], out, indices);
                Ok(())
            })
        })
    })
}

/// Planes that are pooled side by side: one walk over the taps serves all, and their comparisons overlap.
const PLANES: usize = 4;

fn max_pool_planes<T: Number>(pools: &Pools, input: &[T], out: &mut [T], indices: &mut [i64]) {
    let planes = out.len() / pools.outputs;
    let values: [&[T]; PLANES] =
        std::array::from_fn(|plane| &input[plane.min(planes - 1) * pools.inputs..][..pools.inputs]);
    pools.for_each(|output, taps| {
        // A pool of nothing but padding keeps an index that is still inside the plane.
        let first = (taps[0].first + taps[1].first + taps[2].first).min(pools.inputs.saturating_sub(1));
        let mut bests = [first; PLANES];
        // Only places are tracked: processors choose between integers without a branch, but not always between floats.
        pools.for_taps(taps, |at| {
            for (best, values) in bests.iter_mut().zip(values) {
                *best = select_unpredictable((values[at] > values[*best]) | values[at].is_nan(), at, *best);
            }
        });
        let padding = taps.iter().any(|taps| taps.first >= taps.end);
        for (plane, best) in bests.into_iter().enumerate().take(planes) {
            let at = plane * pools.outputs + output;
            (out[at], indices[at]) = (if padding { T::LEAST } else { values[plane][best] }, best as i64);
        }
    });
}

pub(super) fn sum_pool<T: Float>(pooling: &Pooling, input: &Window, out: &Window) -> Result<()> {
    let pools = Pools::new(pooling, input, out)?;
    with_floats::<T, 1>([Some(input)], out, |[input], out| {
        parallel::for_rows(out, pools.outputs, pools.cost(), &|plane, out| {
            let values = &input[plane * pools.inputs..][..pools.inputs];
            pools.for_each(|output, taps| {
                // A pool may be a whole large plane, too long for an `f32` sum.
                let mut sum = 0.0;
                pools.for_taps(taps, |at| sum += values[at].into());
                out[output] = T::from_f64(sum);
            });
            Ok(())
        })
    })
}

pub(super) fn sum_pool_grad<T: Float>(pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> {
    let pools = Pools::new(pooling, out, grad)?;
    with_floats::<T, 1>([Some(grad)], out, |[grad], out| {
        parallel::for_rows(out, pools.inputs, pools.cost(), &|plane, out| {
            out.fill(T::ZERO);
            pools.for_each(|output, taps| pools.for_taps(taps, |at| out[at] += grad[plane * pools.outputs + output]));
            Ok(())
        })
    })
}
