//! Ops that pick or write where a mask is true.

use super::positions::{beside, counting};
use crate::{ops::prelude::*, table::Flag, tensor::room::ensure_room};

ops! {
    /// The indices of the elements that are not zero, one in each row.
    pub fn nonzero(input: Tensor;; as_tuple: Flag<false> = false) -> Tensor
    compute { let () = as_tuple; input.argwhere() }

    /// The indices of the elements that are not zero: one vector for each dimension.
    [named("nonzero")]
    pub fn nonzero_as_tuple(input: Tensor;; as_tuple: Flag<true> = true) -> [Tensor]
    compute { let () = as_tuple; input.atleast_1d()?.argwhere()?.unbind_with(UnbindOptions::new().dim(1)) }

    /// `nonzero` as a tuple. It gives no promise, so for a GPU tensor in a browser, await `nonzero` instead.
    [named("where")]
    pub fn where_true(condition: Tensor) -> [Tensor]
    compute { condition.nonzero_as_tuple() }

    /// The indices of the elements that are not zero, one in each row.
    pub fn argwhere(input: Tensor) -> Tensor
    compute { coordinates(&true_positions(input)?, input.shape().iter().map(|&size| size as i64).collect()) }

    /// The elements where `mask` is true, in a vector. The two broadcast together.
    pub fn masked_select(input: Tensor, mask: Tensor) -> Tensor
    compute {
        let shape = masked_shape(input, mask)?;
        input.expand(&shape)?.take(true_positions(&mask.expand(shape)?)?)
    }

    /// Replaces the elements where `mask` is true with the first elements of `source`, in order.
    pub fn masked_scatter, masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor
    compute {
        same_device([input, source])?;
        same_dtype([input, source])?;
        let (shape, offered) = (masked_shape(input, mask)?, source.numel());
        let mask = beside(mask, input)?.expand(&shape)?;
        let refusal = || error!(Shape, "the mask is true in more places than the source has elements: {offered}");
        require(&mask.sum()?.le(offered)?, refusal)?;
        // The elements that stay read a spare one after the source.
        let supply = Tensor::cat([source.reshape(-1)?, source.new_zeros(1)?])?;
        Tensor::r#where(&mask, &supply.take(true_before(&mask, offered)?.view(shape)?)?, input)
    }

    /// The coordinates in `shape` of positions in a flattened tensor: one tensor for each dimension.
    pub fn unravel_index(indices: Tensor, shape: Ints) -> [Tensor]
    compute {
        let dtype = indices.dtype();
        ensure!(!dtype.is_floating_point() && dtype != DType::Bool, DType, "the indices must be integers, not {dtype}");
        ensure!(shape.iter().all(|&size| size >= 0), Shape, "the shape {shape:?} has a negative size");
        ensure!(!shape.contains(&0) || indices.numel() == 0, Value, "the shape {shape:?} has no positions");
        coordinates(indices, shape.to_vec())?.unbind_with(UnbindOptions::new().dim(-1))
    }
}

/// The coordinates in `shape`, which may be larger than any tensor, of each position, along a new last dimension.
/// Positions wrap around.
fn coordinates(positions: &Tensor, shape: Vec<i64>) -> Result<Tensor> {
    let (mut steps, mut total) = (shape.clone(), 1i64);
    for (step, &size) in steps.iter_mut().zip(&shape).rev() {
        *step = total;
        total = total.checked_mul(size).ok_or_else(|| error!(Shape, "the size of {shape:?} overflows"))?;
    }
    let vector = |values: &[i64]| Tensor::from_slice(values, [values.len()])?.to(positions.device());
    let (size, step, position) = (vector(&shape)?, vector(&steps)?, positions.unsqueeze(-1)?);
    map!(Common, |position, total, step, size| int: {
        let left = rem(position, total);
        rem(div(choose(lt(left, int(0)), add(left, total), left), step), size)
    })?
    .evaluate()
}

fn masked_shape(input: &Tensor, mask: &Tensor) -> Result<Dims> {
    ensure!(mask.dtype() == DType::Bool, DType, "the mask must be bool, not {}", mask.dtype());
    Dims::broadcast(&input.shape(), &mask.shape())
}

/// How many true elements precede each true one of the flattened `mask`, up to `limit`, which the false ones get.
fn true_before(mask: &Tensor, limit: usize) -> Result<Tensor> {
    let (mask, limit) = (mask.reshape(-1)?, limit as i64);
    let seen = mask.cumsum(0)?;
    map!(Common, |mask, seen, limit| int: choose(nonzero(mask), min(sub(seen, int(1)), limit), limit))?.evaluate()
}

/// The first `length` of [`true_positions`], and zeros if there are fewer. This does not wait.
pub(super) fn first_true_positions(mask: &Tensor, length: usize) -> Result<Tensor> {
    let everywhere = counting(mask.numel(), mask.device())?;
    everywhere.new_zeros(length + 1)?.scatter_(0, true_before(mask, length)?, everywhere)?.narrow(0, 0, length)
}

/// Where the flattened `input` is not zero. This waits for its values.
pub(super) fn true_positions(input: &Tensor) -> Result<Tensor> {
    // The mask is held twice while it is read.
    ensure_room(input.numel(), 2)?;
    let mask = input.values_now::<bool>()?;
    let count = mask.iter().filter(|&&is_set| is_set).count();
    ensure_room(count, size_of::<i64>())?;
    let mut positions = Vec::<i64>::with_capacity(count);
    positions.extend((0..).zip(mask).filter_map(|(position, is_set)| is_set.then_some(position)));
    Tensor::from_slice(&positions, [positions.len()])?.to(input.device())
}
