//! Sampling at positions that a tensor holds: one gather of all the taps, and a weighted sum.

use super::taps::CUBIC_SLOPE;
use crate::ops::prelude::*;

choice! {
    /// How `grid_sample` finds the values between those that it has.
    pub enum GridSampleMode {
        /// Linear along each axis.
        Bilinear = "bilinear",
        /// The nearest value.
        Nearest = "nearest",
        /// Cubic along both axes of images.
        Bicubic = "bicubic",
    }
}

choice! {
    /// What `grid_sample` finds outside its input.
    pub enum GridPadding {
        /// Zeros.
        Zeros = "zeros",
        /// The nearest value inside.
        Border = "border",
        /// The input's mirror image.
        Reflection = "reflection",
    }
}

ops! {
    /// Samples images `[n, c, h, w]` at the points `[n, oh, ow, 2]` of `grid`, or volumes likewise. A point is x, y
    /// (and z), from -1 at the first edge to 1 at the last, or with `align_corners` at the outermost values' centres.
    [at(Op::FUNCTIONAL), autocast(Autocast::Widest)]
    pub fn grid_sample(
        input: Tensor, grid: Tensor;
        mode: GridSampleMode = "bilinear", padding_mode: GridPadding = "zeros", align_corners: Option<bool>
    ) -> Tensor
    compute { Sampler { mode, padding: padding_mode, align_corners: align_corners == Some(true) }.sample(input, grid) }

    /// The grid with which `grid_sample` gives an output of `size` under the affine maps `theta`, which is `[n, 2, 3]`
    /// or `[n, 3, 4]`.
    [at(Op::FUNCTIONAL)]
    pub fn affine_grid(theta: Tensor, size: Ints; align_corners: Option<bool>) -> Tensor
    compute { affine_grid(theta, &to_shape(size)?, align_corners == Some(true)) }
}

struct Sampler {
    mode: GridSampleMode,
    padding: GridPadding,
    align_corners: bool,
}

/// The taps of each point along some axes, as `[n, taps, points]`.
struct Taps {
    /// Within the flattened axes, or negative if outside.
    offsets: Tensor,
    weights: Tensor,
}

impl Sampler {
    fn sample(&self, input: &Tensor, grid: &Tensor) -> Result<Tensor> {
        same_device([input, grid])?;
        let (dtype, shape, points) = (same_dtype([input, grid])?, input.shape(), grid.shape());
        check_float(dtype)?;
        let (rank, most) = (shape.len(), if self.mode == GridSampleMode::Bicubic { 4 } else { 5 });
        ensure!(
            (4..=most).contains(&rank) && points.len() == rank && [points[0], points[rank - 1]] == [shape[0], rank - 2],
            Shape,
            "the input {shape} and grid {points} must be [n, c, h, w] and [n, oh, ow, 2], or unless bicubic, volumes"
        );
        ensure!(!shape[2..].contains(&0), Shape, "the input has an empty axis, in shape {shape}");

        let flat = |tensor: &Tensor, start: i64, end: i64| {
            tensor.flatten_with(FlattenOptions::new().start_dim(start).end_dim(end))
        };
        let grid = flat(&grid.to_dtype(dtype.widened())?, 1, -2)?.unsqueeze(1)?;
        let along = |dim: usize| self.taps(&grid.select(-1, rank - 1 - dim)?, shape[dim]);
        let taps = (3..rank).try_fold(along(2)?, |outer, dim| outer.crossed(&along(dim)?, shape[dim]))?;

        let offsets = taps.offsets.unsqueeze(1)?;
        let index = flat(&offsets.clamp_min(0)?, 2, 3)?.expand([-1, shape[1] as i64, -1])?;
        let mut values = flat(input, 2, -1)?.gather(2, index)?.unflatten(2, &offsets.shape()[2..])?;
        if self.padding == GridPadding::Zeros {
            values = values.masked_fill(offsets.lt(0)?, 0)?;
        }
        let sums = values.mul(taps.weights.unsqueeze(1)?)?.sum_with(SumOptions::new().dim(2))?;
        sums.unflatten(2, &points[1..rank - 1])?.to_dtype(dtype)
    }

    /// The taps of `[n, 1, points]` coordinates along an axis of `size`.
    fn taps(&self, coordinates: &Tensor, size: usize) -> Result<Taps> {
        let source = match self.align_corners {
            true => coordinates.add(1)?.mul((size - 1) as f64 / 2.0)?,
            false => coordinates.add(1)?.mul(size as f64 / 2.0)?.sub(0.5)?,
        };
        // A cubic filter stays where it is, and each of its taps is brought inside instead.
        let source = if self.mode == GridSampleMode::Bicubic { source } else { self.inside(&source, size)? };
        let floor = source.detach()?.floor()?;
        let past = source.sub(&floor)?;
        let (first, weights) = match self.mode {
            // The weight is 1. Making it from `past` gives the grid its gradient of zeros.
            GridSampleMode::Nearest => (source.detach()?.round()?, vec![past.nan_to_num()?.mul(0)?.add(1)?]),
            GridSampleMode::Bilinear => (floor, vec![(1 - &past)?, past]),
            GridSampleMode::Bicubic => (floor.sub(1)?, cubic_weights(&past)?),
        };
        let steps = Tensor::arange_with(weights.len(), ArangeOptions::new().device(first.device()))?;
        let (position, last) = (self.inside(&first.add(steps.unsqueeze(1)?)?, size)?, size as f64 - 1.0);
        let offsets =
            map!(Common, |position, last| float: choose(ge(position, 0.0) && le(position, last), position, -1.0))?
                .evaluate_as(DType::Int64)?;
        Ok(Taps { offsets, weights: Tensor::cat_with(weights, CatOptions::new().dim(1))? })
    }

    /// Brings positions into the axis, unless it is padded with zeros. NaN goes to its start, and on its ends
    /// they get no gradient.
    fn inside(&self, positions: &Tensor, size: usize) -> Result<Tensor> {
        let last = size as f64 - 1.0;
        let (mirror, span) = if self.align_corners { (0.0, last) } else { (-0.5, last + 1.0) };
        let positions = match self.padding {
            GridPadding::Zeros => return Ok(positions.clone()),
            GridPadding::Reflection if size > 1 => {
                ((span + mirror) - positions.sub(mirror)?.remainder(2.0 * span)?.sub(span)?.abs()?)?
            }
            _ => positions.clone(),
        };
        positions.nan_to_num()?.hardtanh_with(HardtanhOptions::new().min_val(0.0).max_val(last))
    }
}

impl Taps {
    /// Each of these taps with each of those along the next axis, which is of `size`.
    fn crossed(&self, next: &Taps, size: usize) -> Result<Taps> {
        let (outer, inner, size) = (self.offsets.unsqueeze(2)?, next.offsets.unsqueeze(1)?, size as i64);
        let offsets =
            map!(Common, |outer, inner, size| int: choose(lt(inner, int(0)), inner, add(mul(outer, size), inner)))?
                .evaluate()?;
        let weights = self.weights.unsqueeze(2)?.mul(next.weights.unsqueeze(1)?)?;
        let merged = |pairs: Tensor| pairs.flatten_with(FlattenOptions::new().start_dim(1).end_dim(2));
        Ok(Taps { offsets: merged(offsets)?, weights: merged(weights)? })
    }
}

/// The weights of the four taps around a point that lies `past` the second.
fn cubic_weights(past: &Tensor) -> Result<Vec<Tensor>> {
    let before = (1 - past)?;
    let near = |x: &Tensor| x.mul(CUBIC_SLOPE + 2.0)?.sub(CUBIC_SLOPE + 3.0)?.mul(x)?.mul(x)?.add(1);
    let both = past.mul(&before)?.mul(CUBIC_SLOPE)?;
    Ok(vec![both.mul(&before)?, near(past)?, near(&before)?, both.mul(past)?])
}

fn affine_grid(theta: &Tensor, size: &[usize], align_corners: bool) -> Result<Tensor> {
    let (dtype, shape, axes) = (theta.dtype(), theta.shape(), size.len().saturating_sub(2));
    check_float(dtype)?;
    ensure!(
        matches!(axes, 2 | 3) && shape == [size[0], axes, axes + 1] && !size.contains(&0),
        Shape,
        "the matrices {shape} and the size {size:?} must be [n, 2, 3] and [n, c, h, w], or likewise for volumes"
    );
    let mut columns = Vec::new();
    for (later, &length) in size[2..].iter().rev().enumerate() {
        let extent = (length - usize::from(align_corners)).max(1) as f64;
        let steps = Tensor::arange_with(length, ArangeOptions::new().dtype(dtype.widened()).device(theta.device()))?;
        let coordinates = steps.mul(2)?.sub(length - 1)?.div(extent)?;
        columns.push(coordinates.view([&[length], &[1; 2][..later]].concat())?.expand(&size[2..])?);
    }
    columns.push(columns[0].ones_like()?);
    let points = Tensor::stack_with(columns, StackOptions::new().dim(-1))?.view([-1, axes as i64 + 1])?;
    points.to_dtype(dtype)?.matmul(theta.mt()?)?.unflatten(1, &size[2..])
}
