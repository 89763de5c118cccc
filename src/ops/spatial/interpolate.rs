//! Resizing, one axis at a time: each output is a weighted sum of a few inputs, which `taps` lists.

use super::{
    average_pool::adaptive_average,
    taps::{Filter, Resizing, Taps},
};
use crate::ops::prelude::*;

choice! {
    /// How `interpolate` finds the values between those that it has.
    pub enum InterpolateMode {
        /// The value at or before each output's start.
        Nearest = "nearest",
        /// The value nearest each output's centre.
        NearestExact = "nearest-exact",
        /// Linear, for signals.
        Linear = "linear",
        /// Linear along both axes of images.
        Bilinear = "bilinear",
        /// Cubic along both axes of images.
        Bicubic = "bicubic",
        /// Linear along all three axes of volumes.
        Trilinear = "trilinear",
        /// The mean of the values that each output covers.
        Area = "area",
    }
}

ops! {
    /// Resizes the axes of `[batch, channels, …]` to `size`, or by `scale_factor`.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn interpolate(
        input: Tensor;
        size: Option<Ints>, scale_factor: Option<Floats>, mode: InterpolateMode = "nearest",
        align_corners: Option<bool>, recompute_scale_factor: Option<bool>, antialias: bool = false
    ) -> Tensor
    compute {
        let filter = filter_for(input, mode, align_corners.is_some(), antialias)?;
        let recomputes = recompute_scale_factor == Some(true);
        ensure!(!recomputes || size.is_none(), Value, "the scale factor cannot be recomputed when a size is given");
        let mut axes = resizings(input, size, scale_factor)?;
        for axis in &mut axes {
            // For images only, PyTorch overlooks a factor that keeps or doubles an axis.
            let is_plain = filter == Some(Filter::Nearest) && input.dim() == 4 && axis.keeps_or_doubles();
            axis.factor = axis.factor.filter(|_| !recomputes && !is_plain);
            axis.align_corners = align_corners == Some(true);
        }
        let size: Dims = axes.iter().map(|axis| axis.outputs).collect();
        let Some(filter) = filter else { return adaptive_average(input, &size) };
        ensure!(!size.contains(&0), Shape, "an input of shape {} cannot be resized to {size}", input.shape());
        Layout::check_shape(&[&input.shape()[..2], &size].concat())?;
        match filter {
            Filter::Nearest | Filter::NearestExact => nearest(input, &axes, filter),
            _ => blend(input, &axes, filter, antialias),
        }
    }
}

/// Checks that `mode` goes with the other arguments. The mode `area` is a pool, and has no filter.
fn filter_for(input: &Tensor, mode: InterpolateMode, has_corners: bool, antialias: bool) -> Result<Option<Filter>> {
    let (filter, axes) = match mode {
        InterpolateMode::Nearest => (Some(Filter::Nearest), None),
        InterpolateMode::NearestExact => (Some(Filter::NearestExact), None),
        InterpolateMode::Area => (None, None),
        InterpolateMode::Linear => (Some(Filter::Linear), Some(1)),
        InterpolateMode::Bilinear => (Some(Filter::Linear), Some(2)),
        InterpolateMode::Bicubic => (Some(Filter::Cubic), Some(2)),
        InterpolateMode::Trilinear => (Some(Filter::Linear), Some(3)),
    };
    let (name, shape, dtype) = (InterpolateMode::NAMES[mode as usize], input.shape(), input.dtype());
    ensure!((3..=5).contains(&shape.len()), Shape, "the input must have 3 to 5 dimensions, not shape {shape}");
    ensure!(!shape[1..].contains(&0), Shape, "only the batch may be empty, in shape {shape}");
    if let Some(axes) = axes {
        ensure!(shape.len() == axes + 2, Shape, "the mode \"{name}\" takes {} dimensions, not shape {shape}", axes + 2);
    }
    ensure!(!has_corners || axes.is_some(), Value, "the mode \"{name}\" has no corners to align");
    ensure!(!antialias || axes == Some(2), Value, "the mode \"{name}\" has no antialiasing");
    let takes_bytes = axes.is_none_or(|axes| axes == 2);
    ensure!(
        dtype.is_floating_point() || (dtype == DType::UInt8 && takes_bytes),
        DType,
        "the mode \"{name}\" is not defined for {dtype}"
    );
    Ok(filter)
}

fn resizings(input: &Tensor, size: Option<&[i64]>, factors: Option<Vec<f64>>) -> Result<Vec<Resizing>> {
    let (shape, is_double) = (input.shape(), input.dtype().widened() != DType::Float32);
    let count = match (size, &factors) {
        (Some(size), None) => size.len(),
        (None, Some(factors)) => factors.len(),
        _ => bail!(Value, "either a size or a scale factor must be given, and not both"),
    };
    ensure!(count == 1 || count == shape.len() - 2, Value, "{count} sizes or factors do not fit the axes of {shape}");
    let resizing = |(axis, &inputs): (usize, &usize)| {
        let factor = factors.as_ref().map(|factors| factors[axis % count]);
        let scaled = factor.map(|factor| (inputs as f64 * factor).floor() as i64);
        let outputs = to_size(scaled.or(size.map(|size| size[axis % count])).unwrap_or_default(), "a size")?;
        Ok(Resizing { inputs, outputs, factor, align_corners: false, is_double })
    };
    shape[2..].iter().enumerate().map(resizing).collect()
}

/// The slices at `positions` along `dim`.
fn slices_at(input: &Tensor, dim: usize, positions: &[i64]) -> Result<Tensor> {
    input.index_select(dim, Tensor::from_slice(positions, [positions.len()])?.to(input.device())?)
}

fn nearest(input: &Tensor, axes: &[Resizing], filter: Filter) -> Result<Tensor> {
    let all = axes.iter().map(|axis| axis.taps(filter, false)).collect::<Result<Vec<_>>>()?;
    let repeats = |(axis, taps): (&Resizing, &Taps)| {
        let times = axis.outputs / axis.inputs;
        times * axis.inputs == axis.outputs
            && taps.positions.iter().enumerate().all(|(at, &from)| (at / times) as i64 == from)
    };
    if !axes.iter().zip(&all).all(repeats) {
        return all
            .iter()
            .enumerate()
            .try_fold(input.clone(), |resized, (axis, taps)| slices_at(&resized, axis + 2, &taps.positions));
    }
    // Whole factors, as in most networks, take one copy, and their gradient one sum.
    let shape = |sizes: &dyn Fn(&Resizing) -> Vec<usize>| {
        input.shape()[..2].iter().copied().chain(axes.iter().flat_map(sizes)).collect::<Dims>()
    };
    let spaced = input.view(shape(&|axis| vec![axis.inputs, 1]))?;
    let repeated = spaced.expand(shape(&|axis| vec![axis.inputs, axis.outputs / axis.inputs]))?;
    repeated.row_major_copy()?.view(shape(&|axis| vec![axis.outputs]))
}

/// The last axis goes first, which shows in the rounding of `uint8`.
fn blend(input: &Tensor, axes: &[Resizing], filter: Filter, antialias: bool) -> Result<Tensor> {
    let dtype = input.dtype();
    // As in PyTorch, only a plain cubic filter heeds a scale factor that leaves the size as it is.
    let heeds_factor = filter == Filter::Cubic && !antialias && dtype != DType::UInt8;
    let changes = |axis: &Resizing| axis.inputs != axis.outputs || (heeds_factor && axis.factor.is_some());
    let mut resized = input.to_dtype(dtype.widened())?;
    for (at, axis) in axes.iter().enumerate().rev().filter(|(_, axis)| changes(axis)) {
        let (dim, mut taps) = (at + 2, axis.taps(filter, antialias)?);
        let mut shape = Dims::filled(1, axes.len() - at + 1);
        (shape[0], shape[1]) = (taps.positions.len() / axis.outputs, axis.outputs);
        let values = slices_at(&resized, dim, &taps.positions)?.unflatten(dim, &shape[..2])?;
        let weighted_sum = |weights: &[f64], dtype: DType| {
            let weights =
                Tensor::from_slice(weights, &shape)?.to_with(input.device(), ToOptions::new().dtype(dtype))?;
            values.mul(weights)?.sum_with(SumOptions::new().dim(dim).dtype(dtype))
        };
        resized = if dtype == DType::UInt8 {
            let bits = taps.quantize(axis.outputs);
            let (total, midpoint) = (weighted_sum(&taps.weights, DType::Int32)?, 1i64 << bits >> 1);
            map!(Common, |total, midpoint, bits| int: min(max(shr(add(total, midpoint), bits), int(0)), int(255)))?
                .evaluate_as(dtype)?
        } else {
            weighted_sum(&taps.weights, dtype.widened())?
        };
    }
    resized.to_dtype_with(dtype, ToDtypeOptions::new().copy(resized.is(input)))
}
