//! Quantiles.

use crate::ops::{prelude::*, reduction::Reduced};

/// `float32` cannot tell later places apart.
const MAX_FLOAT32_LENGTH: usize = 1 << 24;

choice! {
    /// What a quantile is when it falls between two values.
    pub enum Interpolation {
        /// The point that far between them.
        Linear = "linear",
        /// The lesser.
        Lower = "lower",
        /// The greater.
        Higher = "higher",
        /// Their mean.
        Midpoint = "midpoint",
        /// The nearer.
        Nearest = "nearest",
    }
}

ops! {
    /// The `q`th quantile along `dim`, or of all elements, for `q` from 0 to 1. Any NaN makes it NaN. A vector `q`
    /// adds a first dimension.
    pub fn quantile(
        input: Tensor, q: Operand; dim: Option<i64>, keepdim: bool = false; interpolation: Interpolation = "linear"
    ) -> Tensor
    compute { quantiles(input, q, dim, keepdim, interpolation, false) }

    /// The `quantile` of the values that are not NaN.
    pub fn nanquantile(
        input: Tensor, q: Operand; dim: Option<i64>, keepdim: bool = false; interpolation: Interpolation = "linear"
    ) -> Tensor
    compute { quantiles(input, q, dim, keepdim, interpolation, true) }
}

fn quantiles(
    input: &Tensor,
    q: TensorOrScalar,
    dim: Option<i64>,
    keepdim: bool,
    interpolation: Interpolation,
    skips_nan: bool,
) -> Result<Tensor> {
    let dtype = input.dtype();
    ensure!(matches!(dtype, DType::Float32 | DType::Float64), DType, "it takes float32 or float64, not {dtype}");
    ensure!(input.numel() > 0, Value, "a tensor of shape {} has no values", input.shape());
    let (shares, reduced) = (checked_shares(q, input)?, Reduced::new(&input.shape(), Some(dim.as_slice()), keepdim)?);
    let size = reduced.count();
    ensure!(size <= MAX_FLOAT32_LENGTH || dtype == DType::Float64, Value, "{size} values are too many for float32");

    let (sorted, _) = input.movedim(dim.unwrap_or(-1), -1)?.reshape([input.numel() / size, size])?.sort()?;
    let numbers = sorted.eq(&sorted)?.sum_with(SumOptions::new().dim(1).keepdim(true))?;
    let places = (&shares * (&numbers - 1)?.clamp_min(0))?;
    // NaNs come last.
    let places = if skips_nan { places } else { places.masked_fill(numbers.lt(size)?, size - 1)? };
    let at = |places: Tensor| sorted.gather(1, places.long()?);
    let values = match interpolation {
        Interpolation::Lower => at(places.floor()?)?,
        Interpolation::Higher => at(places.ceil()?)?,
        Interpolation::Nearest => at(places.round()?)?,
        Interpolation::Midpoint => at(places.floor()?)?.lerp(at(places.ceil()?)?, 0.5)?,
        Interpolation::Linear => at(places.floor()?)?.lerp(at(places.ceil()?)?, places.frac()?)?,
    };
    values.t()?.reshape([&shares.shape()[..], &reduced.result_shape()].concat())
}

/// `q` as a tensor like `input`.
fn checked_shares(q: TensorOrScalar, input: &Tensor) -> Result<Tensor> {
    let shares = match q {
        TensorOrScalar::Tensor(shares) => shares.clone(),
        TensorOrScalar::Scalar(share) => Tensor::from_scalar(share, input.dtype())?,
    };
    same_dtype([input, &shares])?;
    ensure!(shares.dim() <= 1, Shape, "q must be a number or a vector, not of shape {}", shares.shape());
    require(&shares.detach()?.clamp(0, 1)?.eq(&shares)?.all()?, || error!(Value, "q must be in [0, 1], not {shares}"))?;
    shares.to(input.device())
}
