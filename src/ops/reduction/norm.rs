//! Vector norms, and scaling by them.

use super::{extreme::shared_among_ties, reduced::Reduced};
use crate::{kernel::Fold, ops::prelude::*};

choice! {
    /// A norm that has a name and no number.
    pub enum NamedNorm {
        /// The root of the sum of squares.
        Frobenius = "fro",
    }
}

ops! {
    /// `sum(abs(x) ** ord) ** (1 / ord)` along `dim`, or of all elements. An `ord` of 0 counts what is not 0, and an
    /// infinite one gives the greatest or least magnitude.
    [at(Op::LINALG), autocast(Autocast::Float32)]
    pub fn vector_norm(
        input: Tensor; ord: f64 = 2, dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>
    ) -> Tensor
    compute {
        let (given, reduced) = (float_dtype(input)?, Reduced::new(&input.shape(), dim, keepdim)?);
        let dtype = dtype.unwrap_or(given);
        ensure!(given.promote(dtype) == dtype, DType, "{given} values do not fit in the dtype {dtype}");
        norm(&input.to_dtype(dtype.widened())?, ord, reduced)?.to_dtype(dtype)
    }
    backward LinalgVectorNormBackward0 { input: |grad, input, result| norm_gradient(&grad, &input, &result, ord, dim) }

    /// `linalg.vector_norm` with `p` as its `ord`, by default 2.
    pub fn norm(input: Tensor; p: Option<f64>, dim: Option<Ints>, keepdim: bool = false, dtype: Option<DType>) -> Tensor
    compute {
        input.vector_norm_with(VectorNormOptions::new().ord(p.unwrap_or(2.0)).dim(dim).keepdim(keepdim).dtype(dtype))
    }

    /// The Frobenius norm along one or two dimensions, or of all elements.
    [named("norm"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn named_norm(
        input: Tensor, p: NamedNorm; dim: Option<Ints>, keepdim: bool = false, dtype: Option<DType>
    ) -> Tensor
    compute {
        let NamedNorm::Frobenius = p;
        let dims = dim.unwrap_or_default();
        ensure!(dims.len() <= 2, Value, "the Frobenius norm takes at most 2 dimensions, not {dims:?}");
        input.norm_with(NormOptions::new().dim(dim).keepdim(keepdim).dtype(dtype))
    }

    /// `input`, divided by its `p`-norm along `dim`, or by `eps` where that is greater.
    [at(Op::FUNCTIONAL)]
    pub fn normalize(input: Tensor; p: f64 = 2, dim: Option<Ints>, eps: f64 = 1e-12) -> Tensor
    compute { input / kept_norm(input, p, dim.unwrap_or(&[1]))?.clamp_min(eps) }

    /// Scales down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that norm.
    [autocast(Autocast::Float32)]
    pub fn renorm, renorm_(input: Tensor, p: f64, dim: i64, maxnorm: f64) -> Tensor
    write {
        ensure!(input.dim() >= 2, Shape, "it takes at least 2 dimensions, not shape {}", input.shape());
        ensure!(p > 0.0 && maxnorm >= 0.0, Value, "p must be positive and maxnorm at least 0, not {p} and {maxnorm}");
        let (kept, wide) = (wrap_dim(dim, input.dim())?, float_dtype(input)?.widened());
        let others: Vec<i64> = (0..input.dim()).filter(|&dim| dim != kept).map(|dim| dim as i64).collect();
        // The norm's gradient needs the values that are about to be overwritten.
        let norms = kept_norm(&input.to_copy(wide, input.device())?, p, &others)?;
        input.mul_((maxnorm / (&norms + 1e-7)?)?.masked_fill(norms.le(maxnorm)?, 1)?).map(drop)
    }
}

/// The `ord`-norm in the shape that broadcasts to the input's.
pub(super) fn kept_norm(input: &Tensor, ord: f64, dim: &[i64]) -> Result<Tensor> {
    input.vector_norm_with(VectorNormOptions::new().ord(ord).dim(dim).keepdim(true))
}

fn norm(input: &Tensor, ord: f64, reduced: Reduced) -> Result<Tensor> {
    let reduced = if ord < 0.0 || ord.is_infinite() { reduced.nonempty()? } else { reduced };
    let fold = |fold, terms: Tensor| reduced.fold(fold, &terms, input.dtype(), 1.0);
    match ord {
        0.0 => fold(Fold::Sum, input.bool()?),
        f64::INFINITY => fold(Fold::Max, input.abs()?),
        f64::NEG_INFINITY => fold(Fold::Min, input.abs()?),
        // A lone value needs no power, which could overflow.
        _ if ord == 1.0 || reduced.count() == 1 => fold(Fold::Sum, input.abs()?),
        2.0 => fold(Fold::Sum, input.square()?)?.sqrt(),
        _ => fold(Fold::Sum, input.abs()?.pow(ord)?)?.pow(ord.recip()),
    }
}

/// Where a norm has no derivative, at a value or a norm of 0, this gives 0.
fn norm_gradient(grad: &Tensor, input: &Tensor, norm: &Tensor, ord: f64, dim: Option<&[i64]>) -> Result<Tensor> {
    let reduced = Reduced::new(&input.shape(), dim, true)?;
    let (grad, norm) = (reduced.kept(grad)?, widened(&reduced.kept(norm)?)?);
    let ratios = || input / norm.masked_fill(norm.eq(0)?, f64::INFINITY);
    match ord {
        0.0 => input.zeros_like(),
        1.0 => grad * input.sign(),
        2.0 => grad * ratios(),
        _ if ord.is_infinite() => shared_among_ties(&grad, &input.abs()?, &norm, dim)? * input.sign(),
        _ => {
            let ratios = ratios()?;
            grad * ratios.sign()? * ratios.abs()?.masked_fill(ratios.eq(0)?, 1)?.pow(ord - 1.0)?
        }
    }
}
