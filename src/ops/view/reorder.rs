//! Views with the dimensions in another order.

use crate::ops::prelude::*;

ops! {
    /// Swaps two dimensions.
    pub fn transpose, transpose_(input: Tensor, dim0: i64, dim1: i64) -> Tensor
    view { swapped(input.layout(), dim0, dim1) }
    backward TransposeBackward0 { input: |grad| grad.transpose(dim0, dim1) }

    /// Another name for `transpose`.
    pub fn swapaxes, swapaxes_(input: Tensor, axis0: i64, axis1: i64) -> Tensor
    view { swapped(input.layout(), axis0, axis1) }
    backward TransposeBackward0 { input: |grad| grad.transpose(axis0, axis1) }

    /// Another name for `transpose`.
    pub fn swapdims, swapdims_(input: Tensor, dim0: i64, dim1: i64) -> Tensor
    view { swapped(input.layout(), dim0, dim1) }
    backward TransposeBackward0 { input: |grad| grad.transpose(dim0, dim1) }

    /// Transposes a matrix, and leaves a vector or a 0-d tensor as it is.
    pub fn t, t_(input: Tensor) -> Tensor
    view {
        let layout = input.layout();
        ensure!(layout.rank() <= 2, Shape, "it takes at most 2 dimensions, not shape {}; use transpose", layout.shape);
        Ok(if layout.rank() == 2 { layout.transposed(0, 1) } else { layout })
    }
    backward TBackward0 { input: |grad| grad.t() }

    /// Puts dimension `dims[i]` in place `i`.
    pub fn permute(input: Tensor, dims: Ints) -> Tensor
    view {
        let layout = input.layout();
        ensure!(dims.len() == layout.rank(), Shape, "{dims:?} is not an order for the dimensions of {}", layout.shape);
        Ok(layout.permuted(&wrap_dims(dims, layout.rank())?))
    }
    backward PermuteBackward0 {
        input: |grad| {
            let mut inverse = Dims::filled(0, dims.len());
            wrap_dims(dims, dims.len())?.iter().enumerate().for_each(|(place, &dim)| inverse[dim] = place);
            grad.permute(inverse)
        },
    }

    /// The dimensions in reverse order.
    [named("T"), at(Op::PROPERTY)]
    pub fn reverse_dims(input: Tensor) -> Tensor
    compute { input.permute((0..input.dim()).rev().collect::<Dims>()) }

    /// Transposes each matrix in the last two dimensions.
    [named("mT"), at(Op::PROPERTY)]
    pub fn mt(input: Tensor) -> Tensor
    compute {
        ensure!(input.dim() != 1, Shape, "it takes matrices, not a vector of shape {}", input.shape());
        if input.dim() == 0 { input.t() } else { input.transpose(-2, -1) }
    }

    /// Moves the dimensions `source` to the places `destination`. The others keep their order.
    pub fn movedim(input: Tensor, source: Ints, destination: Ints) -> Tensor
    compute {
        ensure!(source.len() == destination.len(), Value, "{source:?} and {destination:?} differ in length");
        let rank = input.dim();
        let (source, destination) = (wrap_dims(source, rank)?, wrap_dims(destination, rank)?);
        let mut staying = (0..rank).filter(|dim| !source.contains(dim));
        let moved_to = |place| destination.iter().position(|&to| to == place).map(|at| source[at]);
        input.permute((0..rank).filter_map(|place| moved_to(place).or_else(|| staying.next())).collect::<Dims>())
    }

    /// Another name for `movedim`.
    pub fn moveaxis(input: Tensor, source: Ints, destination: Ints) -> Tensor
    compute { input.movedim(source, destination) }
}

fn swapped(layout: Layout, dim0: i64, dim1: i64) -> Result<Layout> {
    let (a, b) = (wrap_dim(dim0, layout.rank())?, wrap_dim(dim1, layout.rank())?);
    Ok(if a == b { layout } else { layout.transposed(a, b) })
}
