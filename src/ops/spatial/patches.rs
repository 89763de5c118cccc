//! The patches that a sliding kernel sees, laid out one by one, and added back up.

use super::geometry::{output_size, per_axis, slides, spatial_size};
use crate::{autograd::as_strided_backward, kernel::Slide, ops::prelude::*};

ops! {
    /// The patches of images `[batch, c, h, w]` as columns, `[batch, c * kh * kw, patches]`. The batch may be left out.
    [named("unfold"), at(Op::FUNCTIONAL)]
    pub fn unfold_patches(
        input: Tensor, kernel_size: Ints; dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
    ) -> Tensor
    compute {
        let kernel = per_axis(kernel_size, 2, 1, "the kernel size")?;
        let slides = slides(&kernel, stride, padding, dilation)?;
        let (size, shape) = (spatial_size(input, 2)?, input.shape());
        let (batch, image) = shape.split_at(shape.len() - 3);
        ensure!(!image.contains(&0), Shape, "only the batch may be empty, in shape {shape}");
        let places = output_size(&slides, &size, false)?;
        let columns = patches(input, &slides, &places)?.row_major_copy()?;
        columns.view([batch, &[image[0] * kernel[0] * kernel[1], places[0] * places[1]]].concat())
    }

    /// Adds columns, as `unfold` makes them, into images of `output_size`.
    [named("fold"), at(Op::FUNCTIONAL)]
    pub fn fold_patches(
        input: Tensor, output_size: Ints, kernel_size: Ints; dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
    ) -> Tensor
    compute {
        let slides = slides(&per_axis(kernel_size, 2, 1, "the kernel size")?, stride, padding, dilation)?;
        fold(input, &slides, &per_axis(output_size, 2, 0, "the output size")?)
    }
}

fn fold(input: &Tensor, slides: &[Slide], size: &[usize]) -> Result<Tensor> {
    spatial_size(input, 1)?;
    let (shape, places) = (input.shape(), output_size(slides, size, false)?);
    let (batch, columns) = shape.split_at(shape.len() - 2);
    let (taps, count) = (slides[0].size.saturating_mul(slides[1].size), places[0].saturating_mul(places[1]));
    ensure!(
        columns[0] > 0 && columns[0].is_multiple_of(taps) && columns[1] == count,
        Shape,
        "an output of size {size:?} takes {count} columns, each a multiple of {taps} long, not shape {shape}"
    );
    sum_patches(input, slides, &places, &[batch, &[columns[0] / taps], size].concat())
}

/// What the kernel sees at each of `places`, as `[…, taps along each axis, places along each axis]`.
pub(super) fn patches(input: &Tensor, slides: &[Slide], places: &[usize]) -> Result<Tensor> {
    let (padded, layout) = layouts(&input.shape(), slides, places)?;
    let canvas = input.new_zeros(&padded.shape)?;
    without_padding(&canvas, slides, &input.shape())?.copy_(input)?;
    canvas.as_strided(layout.shape, layout.strides)
}

/// The reverse of [`patches`]: a tensor of `shape`, each of whose elements sums the taps that fall on it.
pub(super) fn sum_patches(columns: &Tensor, slides: &[Slide], places: &[usize], shape: &[usize]) -> Result<Tensor> {
    let (padded, layout) = layouts(shape, slides, places)?;
    let canvas = as_strided_backward(&columns.reshape(&layout.shape)?, &padded, &layout)?;
    without_padding(&canvas, slides, shape)?.row_major_copy()
}

/// A padded image that holds every tap, and the patches within it.
fn layouts(shape: &[usize], slides: &[Slide], places: &[usize]) -> Result<(Layout, Layout)> {
    let first = shape.len() - slides.len();
    let mut padded = Dims::from(shape);
    for (axis, slide) in slides.iter().enumerate() {
        let length = slide.padded(shape[first + axis]).max(slide.reach(places[axis]));
        padded[first + axis] = to_size(length, "a padded size")?;
    }
    let padded = Layout::contiguous(&padded)?;
    let mut patches = padded.clone();
    for (axis, slide) in slides.iter().enumerate() {
        // A step can overflow only where it is never taken.
        let step = |by: usize| padded.strides[first + axis].checked_mul(by).unwrap_or(0);
        (patches.shape[first + axis], patches.strides[first + axis]) = (slide.size, step(slide.dilation));
        patches.shape.push(places[axis]);
        patches.strides.push(step(slide.stride));
    }
    Layout::check_shape(&patches.shape).map(|()| (padded, patches))
}

fn without_padding(canvas: &Tensor, slides: &[Slide], shape: &[usize]) -> Result<Tensor> {
    let mut axes = slides.iter().zip(shape.len() - slides.len()..);
    axes.try_fold(canvas.clone(), |inner, (slide, dim)| inner.narrow(dim, slide.padding, shape[dim]))
}
