//! Sums, means, products and counts.

use super::{
    reduced::{Reduced, total_dtype},
    scan::products_before,
};
use crate::{kernel::Fold, ops::prelude::*};

ops! {
    /// The sum along `dim`, or of all elements. Integers add up in `int64`.
    [autocast(Autocast::Float32)]
    pub fn sum(input: Tensor; dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute { Reduced::new(&input.shape(), dim, keepdim)?.fold(Fold::Sum, input, total_dtype(input, dtype), 1.0) }
    backward SumBackward0 { input: |grad| Reduced::new(input.shape(), dim, keepdim)?.spread(&grad) }

    /// Sums the dimensions along which `size` would broadcast to this tensor's shape.
    [at(Op::METHOD)]
    pub fn sum_to_size(input: Tensor, size: Ints) -> Tensor
    compute {
        let (shape, size) = (input.shape(), to_shape(size)?);
        let strides = Layout::contiguous(&size)?.broadcast_to(&shape)?.strides;
        let dims: Dims = (0..shape.len()).filter(|&dim| strides[dim] == 0).collect();
        if dims.is_empty() && !size.is_empty() {
            return Ok(input.clone());
        }
        input.sum_with(SumOptions::new().dim(dims))?.view(size)
    }

    /// The mean along `dim`, or of all elements. Integers need a floating-point `dtype`.
    pub fn mean(input: Tensor; dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute {
        let reduced = Reduced::new(&input.shape(), dim, keepdim)?;
        reduced.fold(Fold::Sum, input, mean_dtype(input, dtype)?, reduced.count() as f64)
    }
    backward MeanBackward0 {
        input: |grad| {
            let reduced = Reduced::new(input.shape(), dim, keepdim)?;
            reduced.spread(&(grad / reduced.count().max(1))?)
        },
    }

    /// `sum`, in which NaN counts as 0.
    pub fn nansum(input: Tensor; dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute { input.masked_fill(input.isnan()?, 0)?.sum_with(SumOptions::new().dim(dim).keepdim(keepdim).dtype(dtype)) }

    /// The mean of the values that are not NaN.
    pub fn nanmean(input: Tensor; dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute {
        let dtype = mean_dtype(input, None).and(mean_dtype(input, dtype))?;
        let total = widened(&input.to_dtype(dtype)?)?.nansum_with(NansumOptions::new().dim(dim).keepdim(keepdim))?;
        (total / input.eq(input)?.sum_with(SumOptions::new().dim(dim).keepdim(keepdim)))?.to_dtype(dtype)
    }

    /// The product along `dim`, or of all elements. Integers multiply in `int64`.
    [autocast(Autocast::Float32)]
    pub fn prod(input: Tensor; dim: Option<i64>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute {
        let reduced = Reduced::new(&input.shape(), Some(dim.as_slice()), keepdim)?;
        reduced.fold(Fold::Product, input, total_dtype(input, dtype), 1.0)
    }
    backward ProdBackward0 {
        input: |grad, input| {
            let others = match dim {
                Some(dim) if input.dim() > 0 => product_of_others(&input, dim)?,
                _ => product_of_others(&input.flatten()?, 0)?.reshape(input.shape())?,
            };
            Reduced::new(&input.shape(), Some(dim.as_slice()), keepdim)?.kept(&grad)? * others
        },
    }

    /// Whether every element along `dim`, or every element at all, is not 0.
    pub fn all(input: Tensor; dim: Option<Ints>, keepdim: bool = false) -> Tensor
    compute { fold_truths(Fold::Min, Fold::Product, input, dim, keepdim) }

    /// Whether any element along `dim`, or any element at all, is not 0.
    pub fn any(input: Tensor; dim: Option<Ints>, keepdim: bool = false) -> Tensor
    compute { fold_truths(Fold::Max, Fold::Sum, input, dim, keepdim) }

    /// How many elements along `dim`, or in all, are not 0.
    pub fn count_nonzero(input: Tensor; dim: Option<Ints>) -> Tensor
    compute { input.bool()?.sum_with(SumOptions::new().dim(dim)) }

    /// The sum of a matrix's diagonal.
    pub fn trace(input: Tensor) -> Tensor
    compute {
        ensure!(input.dim() == 2, Shape, "it takes a matrix, not shape {}", input.shape());
        input.diagonal()?.sum()
    }
}

fn mean_dtype(input: &Tensor, asked: Option<DType>) -> Result<DType> {
    let dtype = asked.unwrap_or(input.dtype());
    ensure!(dtype.is_floating_point(), DType, "a mean is of floating-point values, not {dtype}");
    Ok(dtype)
}

/// For each element, the product of all others along `dim`. It does not divide, and so holds at zeros.
fn product_of_others(input: &Tensor, dim: i64) -> Result<Tensor> {
    let (input, dim) = (widened(input)?, wrap_dim(dim, input.dim())?);
    let before = |values: &Tensor| products_before(&values.cumprod(dim)?, dim);
    before(&input)? * before(&input.flip(dim)?)?.flip(dim)
}

/// `of_nothing` is a fold with the identity that `fold` lacks.
fn fold_truths(fold: Fold, of_nothing: Fold, input: &Tensor, dim: Option<&[i64]>, keepdim: bool) -> Result<Tensor> {
    let mut reduced = Reduced::new(&input.shape(), dim, keepdim)?;
    // For these two ops alone, PyTorch takes an empty list at its word.
    if let Some([]) = dim {
        reduced.dims = Dims::default();
    }
    let truths = reduced.fold(if reduced.count() == 0 { of_nothing } else { fold }, input, DType::Bool, 1.0)?;
    if input.dtype() == DType::UInt8 { truths.byte() } else { Ok(truths) }
}
