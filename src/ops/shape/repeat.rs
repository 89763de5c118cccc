//! Ops that repeat elements.

use crate::ops::prelude::*;

ops! {
    /// Copies of the tensor side by side: `repeats[i]` of them along dimension `i`. Extra counts add leading dimensions.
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
