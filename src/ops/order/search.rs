//! Binary searches, all of which take each step together.

use crate::ops::prelude::*;

choice! {
    /// Where a value belongs among those that equal it.
    pub enum Side {
        /// Before them.
        Left = "left",
        /// After them.
        Right = "right",
    }
}

ops! {
    /// The index at which each of `input` belongs in the last dimension of `sorted_sequence`, which is a vector or
    /// has the leading dimensions of `input`. `sorter` holds the indices that sort a sequence that is not in order.
    pub fn searchsorted(
        sorted_sequence: Tensor, input: Operand;;
        out_int32: bool = false, right: bool = false, side: Option<Side>, sorter: Option<Tensor>
    ) -> Tensor
    compute {
        ensure!(!right || side != Some(Side::Left), Value, "right is set, but side is \"left\"");
        let (values, shape) = (as_tensor(input, sorted_sequence)?, sorted_sequence.shape());
        let rank = shape.len();
        let fits = rank == 1 || (rank > 1 && values.dim() == rank && values.shape()[..rank - 1] == shape[..rank - 1]);
        ensure!(fits, Shape, "values of shape {} cannot be sought in a sequence of shape {shape}", values.shape());
        let mut sequence = sorted_sequence.detach()?;
        if let Some(sorter) = sorter {
            ensure!(sorter.shape() == shape, Shape, "a sorter of shape {} does not fit {shape}", sorter.shape());
            ensure!(sorter.dtype() == DType::Int64, DType, "a sorter must be int64, not {}", sorter.dtype());
            sequence = sequence.gather(-1, sorter)?;
        }
        let lines = if rank == 1 { values.flatten()? } else { values.clone() };
        let places = search(&sequence, &lines, right || side == Some(Side::Right))?;
        places.view(values.shape())?.to_dtype(if out_int32 { DType::Int32 } else { DType::Int64 })
    }

    /// How many of the sorted `boundaries` lie below each of `input`, or with `right`, not above it.
    [at(Op::TORCH)]
    pub fn bucketize(input: Tensor, boundaries: Tensor;; out_int32: bool = false, right: bool = false) -> Tensor
    compute { buckets(TensorOrScalar::Tensor(input), boundaries, out_int32, right) }

    /// `bucketize` of one number.
    [named("bucketize"), at(Op::TORCH)]
    pub(crate) fn bucket_of(number: Scalar, boundaries: Tensor;; out_int32: bool = false, right: bool = false) -> Tensor
    compute { buckets(TensorOrScalar::Scalar(number), boundaries, out_int32, right) }

    /// Whether each of `elements` is among `test_elements`, or with `invert`, is not. Either may be a number.
    pub fn isin(elements: Operand, test_elements: Operand;; assume_unique: bool = false, invert: bool = false) -> Tensor
    compute {
        let _ = assume_unique;
        let Some(tensor) = elements.tensor().or(test_elements.tensor()) else {
            bail!(Value, "the elements and the test elements cannot both be numbers");
        };
        let (elements, known) = (as_tensor(elements, tensor)?, as_tensor(test_elements, tensor)?);
        check_not_bool(elements.dtype())?;
        check_not_bool(known.dtype())?;
        if known.numel() == 0 {
            return elements.full_like_with(invert, FullLikeOptions::new().dtype(DType::Bool));
        }
        let (known, flat) = (known.flatten()?.sort()?.0, elements.flatten()?);
        let nearest = known.gather(0, search(&known, &flat, false)?.clamp_max(known.numel() - 1)?)?;
        (if invert { nearest.ne(flat) } else { nearest.eq(flat) })?.view(elements.shape())
    }
}

/// An operand as a tensor without history. A number is rounded to the dtype of a floating-point `other`.
fn as_tensor(operand: TensorOrScalar, other: &Tensor) -> Result<Tensor> {
    match operand {
        TensorOrScalar::Tensor(tensor) => same_device([tensor, other]).and(tensor.detach()),
        TensorOrScalar::Scalar(number) => {
            let dtype = if other.is_floating_point() { other.dtype() } else { number.dtype() };
            Tensor::from_scalar(number, dtype)?.to(other.device())
        }
    }
}

fn buckets(values: TensorOrScalar, boundaries: &Tensor, out_int32: bool, right: bool) -> Result<Tensor> {
    ensure!(boundaries.dim() == 1, Shape, "the boundaries must be a vector, not of shape {}", boundaries.shape());
    Tensor::searchsorted_with(boundaries, values, SearchsortedOptions::new().out_int32(out_int32).right(right))
}

/// How many of each line of `sorted` come before each of the same line of `values`.
fn search(sorted: &Tensor, values: &Tensor, after_equals: bool) -> Result<Tensor> {
    let starts = values.new_zeros_with(values.shape(), NewZerosOptions::new().dtype(DType::Int64))?;
    // Each answer is one of the `choices` from its start on.
    let mut choices = sorted.size(-1)? + 1;
    while choices > 1 {
        let step = choices / 2;
        let probe = sorted.slice(-1, step - 1, None, 1)?.gather(-1, &starts)?;
        let is_later = map!(Predicate, |probe, values, after_equals|
            float: truth(lt(probe, values) || (nonzero(after_equals) && eq(probe, values)) || is_nan(values)),
            int: truth(lt(probe, values) || (nonzero(after_equals) && eq(probe, values)))
        )?
        .evaluate()?;
        starts.add__with(is_later, AddOptions::new().alpha(step))?;
        choices -= step;
    }
    Ok(starts)
}
