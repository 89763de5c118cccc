//! Counts of values in bins.

use crate::ops::prelude::*;

ops! {
    /// How many values fall in each of `bins` equal bins from `min` to `max`. If those are equal, the bins span the
    /// values.
    pub fn histc(input: Tensor; bins: i64 = 100, min: f64 = 0, max: f64 = 0) -> Tensor
    compute {
        check_not_bool(input.dtype())?;
        ensure!(bins > 0, Value, "the number of bins must be positive, not {bins}");
        ensure!(min <= max && (max - min).is_finite(), Value, "{min} to {max} is not a finite range");
        let values = widened(&input.detach()?)?.flatten()?;
        let bound = |number: f64| Tensor::from_scalar(number.into(), values.dtype());
        let (low, high) = match min == max && input.numel() > 0 {
            true => span(&values)?,
            false => (bound(min)?, bound(max)?),
        };
        // One more bin takes what is outside. A GPU's quotient may fall just short of a whole number.
        let places = map!(Common, |values, low, high, bins| float: {
            let scaled = (values - low) * bins;
            let rough = floor(scaled / (high - low));
            let place = rough + truth((rough + 1.0) * (high - low) <= scaled);
            choose(ge(values, low) && le(values, high) && is_finite(place), min(place, bins - 1.0), bins)
        })?
        .evaluate_as(DType::Int64)?;
        let counts = tally(&places, to_size(bins, "the number of bins")? + 1)?;
        counts.narrow(0, 0, bins)?.to_copy(input.dtype(), input.device())
    }

    /// How often each integer from 0 up occurs in a vector, or the sum of its `weights`, in at least `minlength` bins.
    pub fn bincount(input: Tensor; weights: Option<Tensor>, minlength: i64 = 0) -> Tensor
    compute {
        let (shape, dtype, least_length) = (input.shape(), input.dtype(), to_size(minlength, "minlength")?);
        ensure!(shape.len() == 1, Shape, "it takes a vector, not shape {shape}");
        if input.numel() == 0 {
            return tally(&input.long()?, least_length);
        }
        ensure!(!dtype.is_floating_point() && dtype != DType::Bool, DType, "it takes integers, not {dtype}");
        let places = input.long()?;
        let ends = Tensor::stack([places.min()?, places.max()?])?.values_now::<i64>()?;
        ensure!(ends[0] >= 0, Value, "the integers cannot be negative, but one is {}", ends[0]);
        let length = least_length.max(to_size(ends[1], "an integer")? + 1);
        let Some(weights) = weights else { return tally(&places, length) };
        ensure!(weights.shape() == shape, Shape, "weights of shape {} do not fit {shape}", weights.shape());
        // As in PyTorch, all other weights add up in `float64`, which the GPU lacks.
        let is_single = weights.dtype() == DType::Float32 || same_device([input, weights])? != Device::Cpu;
        let weights = weights.detach()?.to_dtype(if is_single { DType::Float32 } else { DType::Float64 })?;
        weights.new_zeros(length)?.scatter_add_(0, places, weights)
    }
}

/// How often each of `0..length` occurs in an `int64` vector.
pub(super) fn tally(places: &Tensor, length: usize) -> Result<Tensor> {
    // The GPU has atomic sums of 32 bits only.
    let dtype = if i32::try_from(places.numel()).is_ok() { DType::Int32 } else { DType::Int64 };
    let counts = places.new_zeros_with(length, NewZerosOptions::new().dtype(dtype))?;
    counts.scatter_add_(0, places, counts.new_ones(1)?.expand(places.numel())?)?.long()
}

/// The least and the greatest value, moved apart by 1 each if they are equal.
fn span(values: &Tensor) -> Result<(Tensor, Tensor)> {
    let (low, high) = values.aminmax()?;
    require(&(&high - &low)?.isfinite()?, || error!(Value, "the values have no finite range: give min and max"))?;
    let is_point = low.eq(&high)?.type_as(values)?;
    Ok(((low - &is_point)?, (high + &is_point)?))
}
