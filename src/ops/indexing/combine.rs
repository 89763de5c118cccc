//! Scatters that combine the values which meet at one position.

use super::{
    gather::{covered, padded_to, repeated, scatter},
    slices::index_for_each,
};
use crate::{kernel::Fold, ops::prelude::*};

choice! {
    /// How [`Tensor::scatter_reduce`] and [`Tensor::index_reduce`] combine values.
    pub enum ScatterReduction {
        /// Their sum.
        Sum = "sum",
        /// Their product.
        Prod = "prod",
        /// Their mean, rounded down for integers.
        Mean = "mean",
        /// The greatest.
        Amax = "amax",
        /// The least.
        Amin = "amin",
    }
}

choice! {
    /// How [`Tensor::scatter_combined`] combines a value with the one that is there.
    pub enum ScatterOperation {
        /// `+=`.
        Add = "add",
        /// `*=`.
        Multiply = "multiply",
    }
}

ops! {
    /// `scatter` that combines the values for each position, and with `include_self` the one that was there.
    pub fn scatter_reduce, scatter_reduce_(
        input: Tensor, dim: i64, index: Tensor, src: Tensor, reduce: ScatterReduction;; include_self: bool = true
    ) -> Tensor
    write {
        if !include_self {
            input.scatter_value_(dim, index, identity(reduce, input.dtype()))?;
        }
        match reduce {
            ScatterReduction::Sum => input.scatter_add_(dim, index, src),
            ScatterReduction::Prod => input.scatter_product_(dim, index, src),
            ScatterReduction::Mean => divide_by_counts(&input.scatter_add_(dim, index, src)?, dim, index, include_self),
            _ => input.scatter_extreme_(dim, index, src, reduce == ScatterReduction::Amax),
        }
        .map(drop)
    }

    /// `scatter_reduce` of whole slices along `dim`, at the positions in the vector `index`. For sums use `index_add`.
    pub fn index_reduce, index_reduce_(
        input: Tensor, dim: i64, index: Tensor, source: Tensor, reduce: ScatterReduction;; include_self: bool = true
    ) -> Tensor
    write {
        ensure!(reduce != ScatterReduction::Sum, Value, "reduce cannot be \"sum\"; use index_add");
        let options = ScatterReduceOptions::new().include_self(include_self);
        input.scatter_reduce__with(dim, index_for_each(input, dim, index, source)?, source, reduce, options).map(drop)
    }

    /// `scatter` that adds or multiplies `src`, a tensor or a number, into what is there.
    [named("scatter"), in_place_named("scatter_")]
    pub fn scatter_combined, scatter_combined_(
        input: Tensor, dim: i64, index: Tensor, src: Operand, reduce: ScatterOperation
    ) -> Tensor
    write {
        let src = match src {
            TensorOrScalar::Tensor(src) => src,
            TensorOrScalar::Scalar(value) => &repeated(value, input, index)?,
        };
        match reduce {
            ScatterOperation::Add => input.scatter_add_(dim, index, src).map(drop),
            ScatterOperation::Multiply => input.scatter_product_(dim, index, src).map(drop),
        }
    }

    /// `input[i, index[i, j, k], k] *= src[i, j, k]`, here for `dim` 1.
    pub(crate) fn scatter_product_(input: Tensor, dim: i64, index: Tensor, src: Tensor) -> Tensor
    write { scatter(Some(Fold::Product), input, dim, index, src) }
    backward ScatterReduceBackward0 {
        input: |grad, index, src| grad.deep_clone()?.scatter_product_(dim, index, src),
        src: |grad, input, index, src| {
            // The product of the other factors, without dividing by a zero.
            let factors = covered(&src, &index)?;
            let (is_zero, at_index) = (factors.eq(0)?, |values: Tensor| values.gather(dim, &index));
            let zeros = input.zeros_like()?.scatter_add_(dim, &index, is_zero.type_as(&input)?)?;
            let is_only_zero = at_index(zeros)?.eq(1)?.logical_and(&is_zero)?;
            let without_only_zeros = factors.masked_fill(&is_only_zero, 1)?;
            let product = |factors: &Tensor| at_index((&grad * &input)?.scatter_product_(dim, &index, factors)?);
            let divided = (product(&factors)? / factors.masked_fill(&is_zero, 1)?)?;
            padded_to(&Meta::of(&src), &Tensor::r#where(&is_only_zero, &product(&without_only_zeros)?, &divided)?)
        },
    }

    /// Keeps the greatest or the least value for each position. Equal ones share its gradient.
    pub(crate) fn scatter_extreme_(input: Tensor, dim: i64, index: Tensor, src: Tensor, greatest: bool) -> Tensor
    write { scatter(Some(if greatest { Fold::Max } else { Fold::Min }), input, dim, index, src) }
    backward ScatterReduceBackward0 {
        input: |grad, input, index, src, result| {
            let (share, _) = shares(&grad, &input, dim, &index, &src, &result)?;
            share * input.eq(result)?
        },
        src: |grad, input, index, src, result| {
            let (share, wins) = shares(&grad, &input, dim, &index, &src, &result)?;
            padded_to(&Meta::of(&src), &(share.gather(dim, index)? * wins)?)
        },
    }
}

/// The value that changes no other when it is combined with it.
fn identity(reduce: ScatterReduction, dtype: DType) -> Scalar {
    let range = dtype.integer_range();
    match reduce {
        ScatterReduction::Sum | ScatterReduction::Mean => Scalar::Int(0),
        ScatterReduction::Prod => Scalar::Int(1),
        ScatterReduction::Amax => range.map_or(f64::NEG_INFINITY.into(), |(least, _)| least.into()),
        ScatterReduction::Amin => range.map_or(f64::INFINITY.into(), |(_, greatest)| greatest.into()),
    }
}

fn divide_by_counts(sums: &Tensor, dim: i64, index: &Tensor, include_self: bool) -> Result<Tensor> {
    ensure!(sums.dtype() != DType::Bool, DType, "a mean is not defined for bool");
    let counts = sums.full_like_with(i64::from(include_self), FullLikeOptions::new().dtype(DType::Int32))?;
    let counts = counts.scatter_combined_(dim, index, 1, ScatterOperation::Add)?.clamp_min(1)?;
    if sums.is_floating_point() { sums.div_(counts) } else { sums.floor_divide_(counts) }
}

/// The gradient for each value that equals the extreme of its position, and whether each value of `src` does.
fn shares(
    grad: &Tensor,
    input: &Tensor,
    dim: i64,
    index: &Tensor,
    src: &Tensor,
    result: &Tensor,
) -> Result<(Tensor, Tensor)> {
    let wins = covered(src, index)?.eq(result.gather(dim, index)?)?;
    let winners = input.eq(result)?.int()?.scatter_add_(dim, index, wins.int()?)?;
    Ok(((grad / winners)?, wins))
}
