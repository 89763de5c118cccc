//! Ops that repeat elements.

use crate::ops::{indexing::spliced, prelude::*};

ops! {
    /// Copies of the tensor side by side: `repeats[i]` along dimension `i`. Extra counts add leading dimensions.
    [at(Op::METHOD)]
    pub fn repeat(input: Tensor, repeats: Ints) -> Tensor
    compute {
        let Tiling { one, all, joined } = Tiling::new(&input.shape(), repeats)?;
        Ok(input.view(one)?.expand(all)?.window().copied(input.dtype())?.with_layout(Layout::contiguous(&joined)?))
    }
    backward RepeatBackward0 {
        input: |grad| {
            let Tiling { one, all, .. } = Tiling::new(input.shape(), repeats)?;
            grad.reshape(all)?.sum_to_size(one)?.reshape(input.shape())
        },
    }

    /// `repeat`, with 1 for the leading counts that `dims` leaves out.
    pub fn tile(input: Tensor, dims: Ints) -> Tensor
    compute { input.repeat([&vec![1; input.dim().saturating_sub(dims.len())], dims].concat()) }

    /// Repeats each slice along `dim`, or each element of the flattened tensor, `repeats` times in a row.
    pub fn repeat_interleave(input: Tensor, repeats: i64; dim: Option<i64>; output_size: Option<i64>) -> Tensor
    compute {
        let ((input, dim), count) = (sliced(input, dim)?, to_size(repeats, "the number of repeats")?);
        let shape = input.shape();
        let copies = input.unsqueeze(dim + 1)?.expand(spliced(&shape, dim, &[shape[dim], count]))?;
        let total = shape[dim] * count;
        let claimed = output_size.unwrap_or(total as i64);
        ensure!(claimed == total as i64, Value, "the output size is {total}, not {claimed}");
        copies.row_major_copy()?.view(spliced(&shape, dim, &[total]))
    }

    /// `repeat_interleave` with a count for each slice. Given their sum as `output_size`, the GPU is not read.
    [named("repeat_interleave")]
    pub fn repeat_interleave_by(input: Tensor, repeats: Tensor; dim: Option<i64>; output_size: Option<i64>) -> Tensor
    compute {
        let (input, dim) = sliced(input, dim)?;
        let (size, counts) = (input.shape()[dim], repeats.shape());
        let fits = counts.is_empty() || counts == [1] || counts == [size];
        ensure!(fits, Shape, "counts of shape {counts} do not fit dimension {dim} of {}", input.shape());
        input.index_select(dim, repeated_positions(&repeats.expand(size)?, output_size)?)
    }

    /// A vector that holds each position of `repeats` as many times as it says.
    [named("repeat_interleave")]
    pub fn repeat_positions(repeats: Tensor;; output_size: Option<i64>) -> Tensor
    compute {
        ensure!(repeats.dim() == 1, Shape, "the counts must be a vector, not of shape {}", repeats.shape());
        repeated_positions(repeats, output_size)?.to_dtype(repeats.dtype())
    }
}

/// The tensor and the dimension whose slices are repeated.
fn sliced(input: &Tensor, dim: Option<i64>) -> Result<(Tensor, usize)> {
    match dim {
        Some(dim) => Ok((input.clone(), existing_dim(dim, input.dim())?)),
        None => Ok((input.reshape(-1)?, 0)),
    }
}

fn repeated_positions(repeats: &Tensor, output_size: Option<i64>) -> Result<Tensor> {
    let dtype = repeats.dtype();
    ensure!(matches!(dtype, DType::Int64 | DType::Int32), DType, "the counts must be int64 or int32, not {dtype}");
    require(&repeats.ge(0)?.all()?, || error!(Value, "a count is negative"))?;
    let sum = repeats.sum()?;
    let total = output_size.map_or_else(|| Ok(sum.values_now()?[0]), Ok)?;
    require(&sum.eq(total)?, || error!(Value, "the counts do not add up to an output size of {total}"))?;
    // The position goes up by one wherever a run ends.
    let (total, ends) = (to_size(total, "the output size")?, repeats.cumsum(0)?);
    let steps = repeats.new_zeros(total + 1)?.scatter_add_(0, &ends, repeats.ones_like()?)?;
    steps.narrow(0, 0, total)?.cumsum(0)
}

/// The shapes of a repetition. The first two have a dimension that counts the copies before each of the tensor's own.
struct Tiling {
    one: Dims,
    all: Dims,
    joined: Dims,
}

impl Tiling {
    fn new(shape: &Dims, repeats: &[i64]) -> Result<Self> {
        ensure!(repeats.len() >= shape.len(), Shape, "the counts {repeats:?} are fewer than the dimensions of {shape}");
        let counts = to_shape(repeats)?;
        let sizes = std::iter::repeat_n(&1, counts.len() - shape.len()).chain(shape.iter());
        let pairs = counts.iter().zip(sizes);
        Ok(Self {
            one: pairs.clone().flat_map(|(_, &size)| [1, size]).collect(),
            all: pairs.clone().flat_map(|(&count, &size)| [count, size]).collect(),
            joined: pairs.map(|(count, &size)| count.saturating_mul(size)).collect(),
        })
    }
}
