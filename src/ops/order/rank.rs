//! The value that holds a given place in the order.

use crate::{
    kernel::Fold,
    ops::{
        prelude::*,
        reduction::{Reduced, neighbours, pick, picked_gradient, positions, scan, shared_among_ties},
    },
};

ops! {
    /// The `k`th least value along `dim`, counting from 1, and its index.
    pub fn kthvalue(input: Tensor, k: i64; dim: i64 = -1, keepdim: bool = false) -> (values, indices)
    compute {
        pick(input, dim, keepdim, |reduced| {
            let size = reduced.count() as i64;
            let is_there = (1..=size).contains(&k);
            ensure!(is_there, Index, "there is no value number {k} among the {size} along dimension {dim}");
            let (_, order) = input.topk_with(k, TopkOptions::new().dim(dim).largest(false))?;
            order.gather(dim, order.new_full(reduced.kept_shape(), k - 1)?)
        })
    }
    backward KthvalueBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// The median of all elements: of two middle ones, the lesser. Any NaN makes it NaN.
    pub fn median(input: Tensor) -> Tensor
    compute { middle_of_all(input, false) }
    backward MedianBackward0 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, None) }

    /// The median along `dim`, and its index: of two middle values the lesser, and the first NaN if there is any.
    [named("median")]
    pub fn median_dim(input: Tensor, dim: i64; keepdim: bool = false) -> (values, indices)
    compute { pick(input, dim, keepdim, |reduced| middle(input, reduced, false)) }
    backward MedianBackward1 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// The `median` of all elements that are not NaN.
    pub fn nanmedian(input: Tensor) -> Tensor
    compute { middle_of_all(input, true) }
    backward NanmedianBackward0 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, None) }

    /// The `median` of the values along `dim` that are not NaN, and its index.
    [named("nanmedian")]
    pub fn nanmedian_dim(input: Tensor, dim: i64; keepdim: bool = false) -> (values, indices)
    compute { pick(input, dim, keepdim, |reduced| middle(input, reduced, true)) }
    backward NanmedianBackward1 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// The most frequent value along `dim`, and its last index. A tie goes to the least value.
    pub fn mode(input: Tensor; dim: i64 = -1, keepdim: bool = false) -> (values, indices)
    compute {
        pick(input, dim, keepdim, |_| {
            let (sorted, order) = input.sort_with(SortOptions::new().dim(dim))?;
            if input.dim() == 0 {
                return Ok(order);
            }
            let places = positions(input, dim)?;
            let run_starts = scan(Fold::Max, &(changes(&sorted, dim)? * &places)?, dim)?;
            order.gather(dim, (places - run_starts)?.argmax_with(ArgmaxOptions::new().dim(dim).keepdim(true))?)
        })
    }
    backward ModeBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }
}

/// Marks each value that differs from the one before it along `dim`, and so never the first.
pub(super) fn changes(values: &Tensor, dim: i64) -> Result<Tensor> {
    let (before, after) = neighbours(values, dim)?;
    let marks = values.new_zeros_with(values.shape(), NewZerosOptions::new().dtype(DType::Bool))?;
    marks.slice(dim, 1, None, 1)?.copy_(after.ne(before)?).map(|_| marks)
}

fn middle(input: &Tensor, reduced: &Reduced, skips_nan: bool) -> Result<Tensor> {
    check_not_bool(input.dtype())?;
    let (numbers, size) = (reduced.kept_sum(&input.eq(input)?)?, reduced.count() as i64);
    // NaNs come last, so the first one's place is the count of numbers.
    let place = map!(Common, |numbers, size, skips_nan| int: {
        let is_number = eq(numbers, size) || (nonzero(skips_nan) && nonzero(numbers));
        choose(is_number, shr(sub(numbers, int(1)), int(1)), numbers)
    })?
    .evaluate()?;
    input.argsort_with(ArgsortOptions::new().dim(reduced.dim()))?.gather(reduced.dim(), place)
}

fn middle_of_all(input: &Tensor, skips_nan: bool) -> Result<Tensor> {
    if input.numel() == 0 && input.is_floating_point() {
        return input.new_full(Dims::default(), f64::NAN);
    }
    let flat = input.flatten()?;
    Ok(pick(&flat, 0, false, |reduced| middle(&flat, reduced, skips_nan))?.0)
}
