//! Ops that pick or write where a mask is true.

use crate::ops::prelude::*;

ops! {
    /// The indices of the elements that are not zero, one in each row.
    pub fn argwhere(input: Tensor) -> Tensor
    compute { coordinates(&true_positions(input)?, &input.shape()) }

    /// The coordinates in `shape` of positions in a flattened tensor: one tensor for each dimension.
    pub fn unravel_index(indices: Tensor, shape: Ints) -> [Tensor]
    compute {
        let dtype = indices.dtype();
        ensure!(!dtype.is_floating_point() && dtype != DType::Bool, DType, "the indices must be integers, not {dtype}");
        let shape = to_shape(shape)?;
        ensure!(!shape.contains(&0) || indices.numel() == 0, Value, "the shape {shape} has no positions");
        coordinates(indices, &shape)?.unbind_with(UnbindOptions::new().dim(-1))
    }
}

/// The coordinates in `shape` of each position, along a new last dimension. Positions wrap around.
fn coordinates(positions: &Tensor, shape: &Dims) -> Result<Tensor> {
    let vector = |values: &Dims| {
        let values: Vec<i64> = values.iter().map(|&value| value as i64).collect();
        Tensor::from_slice(&values, [values.len()])?.to(positions.device())
    };
    let (size, step) = (vector(shape)?, vector(&Layout::contiguous(shape)?.strides)?);
    let (position, total) = (positions.unsqueeze(-1)?, shape.iter().product::<usize>() as i64);
    map!(Common, |position, total, step, size| int: {
        let left = rem(position, total);
        rem(div(choose(lt(left, int(0)), add(left, total), left), step), size)
    })?
    .evaluate()
}

/// Where the flattened `input` is not zero. This waits for its values.
pub(super) fn true_positions(input: &Tensor) -> Result<Tensor> {
    let mask = input.values_now::<bool>()?;
    let positions: Vec<i64> = (0..).zip(mask).filter_map(|(position, is_set)| is_set.then_some(position)).collect();
    Tensor::from_slice(&positions, [positions.len()])?.to(input.device())
}
