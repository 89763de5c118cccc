//! Convolution and its two gradients, each as matrix products over the tiles of [`patch`].
//!
//! A pointwise convolution multiplies the image itself. A depthwise one is a product with one row, which `gemm` does
//! by scaling and adding the taps' runs where they lie. Large 3×3 ones go to [`winograd`].

mod patch;
mod winograd;

use self::{
    patch::{Patches, Tile, copy_row},
    winograd::Winograd,
};
use super::{
    adapt::with_floats,
    fold::fold_into,
    gemm::{Base, Element, Lines, Matrix, blocks, gemm},
    parallel::{self, Disjoint},
    workspace::Workspace,
};
use crate::{
    Result,
    kernel::{Convolution, Fold, Slide},
    tensor::Window,
};

/// The sizes of one *image*: one group of one sample.
struct Sizes {
    images: usize,
    groups: usize,
    channels: usize,
    filters: usize,
    /// The weights in a filter.
    terms: usize,
    /// The elements in one channel, and in one filter's output.
    inputs: usize,
    outputs: usize,
    /// `None` if the convolution is pointwise, or there is nothing to sum.
    patches: Option<Patches>,
}

impl Sizes {
    fn new(geometry: &Convolution, input: &Window, weight: &Window, output: &Window) -> Result<Self> {
        let (groups, [inputs, outputs]) = (geometry.groups, [input, output].map(|window| &window.shape()[2..]));
        let (channels, filters) = (weight.shape()[1], weight.shape()[0] / groups);
        let pointwise =
            inputs == outputs && geometry.axes.iter().all(|&axis| Slide { dilation: 1, ..axis } == Slide::UNIT);
        let needs_no_patches = pointwise || weight.layout.numel() == 0 || output.layout.numel() == 0;
        let positions = || Patches::positions(geometry.axes, channels, filters);
        Ok(Self {
            images: input.shape()[0] * groups,
            groups,
            channels,
            filters,
            terms: weight.shape()[1..].iter().product(),
            inputs: inputs.iter().product(),
            outputs: outputs.iter().product(),
            patches: (!needs_no_patches)
                .then(|| Patches::new(geometry.axes, channels, positions(), inputs, outputs))
                .transpose()?,
        })
    }

    /// The work in one image.
    fn cost(&self) -> usize {
        (self.outputs * self.filters).saturating_mul(self.terms / 8 + 1)
    }

    /// The filters of an image's group, as rows.
    fn weights<'a, T>(&self, weight: &'a [T], image: usize) -> Matrix<'a, T> {
        Matrix::row_major(
            &weight[image % self.groups * self.filters * self.terms..],
            self.filters,
            self.terms,
            self.terms,
        )
    }

    fn input<'a, T>(&self, input: &'a [T], image: usize) -> &'a [T] {
        &input[image * self.channels * self.inputs..]
    }

    /// An image as the right operand of a pointwise convolution.
    fn pixels<'a, T>(&self, input: &'a [T], image: usize) -> Matrix<'a, T> {
        Matrix::row_major(self.input(input, image), self.terms, self.outputs, self.inputs)
    }

    /// An image's gradient, with a row for each filter.
    fn grads<'a, T>(&self, grad: &'a [T], image: usize) -> Matrix<'a, T> {
        Matrix::row_major(&grad[image * self.filters * self.outputs..], self.filters, self.outputs, self.outputs)
    }

    /// One tile of an image's gradient as a run for each filter, with zeros in the gaps.
    fn spread<'a, T: Element>(
        &self,
        patches: &Patches,
        tile: &Tile,
        grad: &[T],
        image: usize,
        room: &'a mut [T],
    ) -> Matrix<'a, T> {
        let stride = padded(tile.run);
        room[..self.filters * stride].fill(T::ZERO);
        for (filter, run) in room.chunks_mut(stride).take(self.filters).enumerate() {
            let plane = &grad[(image * self.filters + filter) * self.outputs..];
            patches.rows(tile).for_each(|(to, from)| copy_row(&mut run[to..][..tile.columns], &plane[from..], T::ZERO));
        }
        Matrix::row_major(room, self.filters, tile.run, stride)
    }
}

/// A distance between runs that keeps each on a cache line's edge.
fn padded(run: usize) -> usize {
    run.next_multiple_of(16)
}

/// Room for a patch, and for `rows` runs.
fn workspaces<T: Element>(patches: &Patches, rows: usize) -> Result<(Workspace<T>, Workspace<T>)> {
    Ok((Workspace::new(patches.len())?, Workspace::new(rows.saturating_mul(padded(patches.longest_run())))?))
}

/// What each weight of a filter is multiplied by, for each output of a tile.
fn taps<'a, T>(patches: &'a Patches, tile: &Tile, patch: &'a [T]) -> Matrix<'a, T> {
    Matrix::new(patch, Lines::Listed(&patches.runs), Lines::dense(tile.run))
}

pub(super) fn convolve<T: Element>(
    geometry: &Convolution,
    input: &Window,
    weight: &Window,
    bias: Option<&Window>,
    out: &Window,
) -> Result<()> {
    let sizes = Sizes::new(geometry, input, weight, out)?;
    let Sizes { filters, outputs, .. } = sizes;
    let winograd = Winograd::new(geometry, &sizes, [input.shape(), out.shape()], false)?;
    with_floats::<T, 3>([Some(input), Some(weight), bias], out, |[input, weight, bias], out| {
        if let Some(winograd) = &winograd
            && winograd.run(input, weight, bias, out)?
        {
            return Ok(());
        }
        let bias =
            |image: usize, filter: usize| bias.get(image % sizes.groups * filters + filter).copied().unwrap_or(T::ZERO);
        let Some(patches) = &sizes.patches else {
            return parallel::for_rows(out, filters * outputs, sizes.cost(), &|image, out| {
                out.chunks_mut(outputs).enumerate().for_each(|(filter, plane)| plane.fill(bias(image, filter)));
                gemm(sizes.weights(weight, image), sizes.pixels(input, image), Base::Output, out, outputs)
            });
        };
        let (out, tiles) = (Disjoint::new(out), patches.tiles());
        parallel::for_ranges(sizes.images * tiles, sizes.cost() / tiles, &|jobs| {
            let (mut patch, mut runs) = workspaces(patches, filters)?;
            for job in jobs {
                let (image, tile) = (job / tiles, patches.tile(job % tiles));
                patches.gather(&tile, sizes.input(input, image), &mut patch);
                gemm(
                    sizes.weights(weight, image),
                    taps(patches, &tile, &patch),
                    Base::Zero,
                    &mut runs,
                    padded(tile.run),
                )?;
                for (filter, run) in runs.chunks(padded(tile.run)).take(filters).enumerate() {
                    let (plane, bias) = ((image * filters + filter) * outputs, bias(image, filter));
                    for (from, to) in patches.rows(&tile) {
                        // SAFETY: each output is in one tile of one image.
                        let row = unsafe { out.part(plane + to..plane + to + tile.columns) };
                        copy_row(row, &run[from..], bias);
                    }
                }
            }
            Ok(())
        })
    })
}

vectorized! {
    fn add_scaled<T: Element>(sums: &mut [T], scale: T, values: &[T]) {
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum += scale * value;
        }
    }
}

pub(super) fn input_grad<T: Element>(
    geometry: &Convolution,
    grad: &Window,
    weight: &Window,
    out: &Window,
) -> Result<()> {
    /// The taps whose gradients are held at a time.
    const TERMS: usize = 192;
    let sizes = Sizes::new(geometry, out, weight, grad)?;
    let winograd = Winograd::new(geometry, &sizes, [grad.shape(), out.shape()], true)?;
    with_floats::<T, 2>([Some(grad), Some(weight)], out, |[grad, weight], out| {
        if grad.is_empty() {
            out.fill(T::ZERO);
            return Ok(());
        }
        if let Some(winograd) = &winograd
            && winograd.run(grad, weight, &[], out)?
        {
            return Ok(());
        }
        parallel::for_rows(out, sizes.channels * sizes.inputs, sizes.cost(), &|image, out| {
            out.fill(T::ZERO);
            let weights = sizes.weights(weight, image).transposed();
            let Some(patches) = &sizes.patches else {
                return gemm(weights, sizes.grads(grad, image), Base::Output, out, sizes.inputs);
            };
            let (mut patch, mut room) = workspaces(patches, sizes.filters + TERMS.min(sizes.terms))?;
            let (room, runs) = room.split_at_mut(sizes.filters * padded(patches.longest_run()));
            for tile in (0..patches.tiles()).map(|index| patches.tile(index)) {
                sizes.spread(patches, &tile, grad, image, room);
                let grads = Matrix::row_major(room, sizes.filters, tile.run, padded(tile.run));
                patch.fill(T::ZERO);
                for terms in blocks(0..sizes.terms, TERMS) {
                    if sizes.filters == 1 {
                        // As in a depthwise convolution: each tap's gradient is the one run, scaled.
                        let weights = &weight[image % sizes.groups * sizes.terms..];
                        terms.for_each(|term| {
                            add_scaled(&mut patch[patches.runs[term]..], weights[term], &room[..tile.run])
                        });
                        continue;
                    }
                    gemm(weights.block(terms.clone(), 0..sizes.filters), grads, Base::Zero, runs, padded(tile.run))?;
                    for (&start, run) in patches.runs[terms].iter().zip(runs.chunks(padded(tile.run))) {
                        fold_into(Fold::Sum, &mut patch[start..start + tile.run], run);
                    }
                }
                patches.scatter(&tile, &patch, out);
            }
            Ok(())
        })
    })
}

pub(super) fn weight_grad<T: Element>(
    geometry: &Convolution,
    grad: &Window,
    input: &Window,
    out: &Window,
) -> Result<()> {
    /// A small weight's gradient is summed in up to this many parts of the batch, for threads to share.
    const PARTS: usize = 16;
    /// The most elements in all those parts together.
    const PARTIAL_SUMS: usize = 1 << 19;
    let sizes = Sizes::new(geometry, input, out, grad)?;
    let Sizes { groups, filters, terms, .. } = sizes;
    with_floats::<T, 2>([Some(grad), Some(input)], out, |[grad, input], out| {
        if grad.is_empty() {
            out.fill(T::ZERO);
            return Ok(());
        }
        let samples = sizes.images / groups;
        let part = samples.div_ceil((PARTIAL_SUMS / out.len()).clamp(1, PARTS));
        let sum_parts = |sums: &mut [T]| {
            parallel::for_rows(sums, filters * terms, sizes.cost().saturating_mul(part), &|index, sums| {
                let first = index / groups * part;
                let mut images = (first..samples.min(first + part)).map(|sample| sample * groups + index % groups);
                sums.fill(T::ZERO);
                let mut add =
                    |grads: Matrix<T>, taps: Matrix<T>| gemm(grads, taps.transposed(), Base::Output, sums, terms);
                let Some(patches) = &sizes.patches else {
                    return images.try_for_each(|image| add(sizes.grads(grad, image), sizes.pixels(input, image)));
                };
                let (mut patch, mut room) = workspaces(patches, filters)?;
                for image in images {
                    for tile in (0..patches.tiles()).map(|index| patches.tile(index)) {
                        patches.gather(&tile, sizes.input(input, image), &mut patch);
                        add(sizes.spread(patches, &tile, grad, image, &mut room), taps(patches, &tile, &patch))?;
                    }
                }
                Ok(())
            })
        };
        if part == samples {
            return sum_parts(out);
        }
        let mut partials = Workspace::new(samples.div_ceil(part) * out.len())?;
        sum_parts(&mut partials)?;
        out.fill(T::ZERO);
        partials.chunks(out.len()).for_each(|partial| fold_into(Fold::Sum, out, partial));
        Ok(())
    })
}
