//! Ops that put the same elements in another order.

use crate::{
    kernel::Negatives,
    ops::{
        indexing::{spliced, take_slices},
        prelude::*,
    },
};

ops! {
    /// A copy in reverse order along each of `dims`.
    pub fn flip(input: Tensor, dims: Ints) -> Tensor
    compute {
        let (shape, mut flipped) = (input.shape(), input.clone());
        for &dim in wrap_dims(dims, shape.len())?.iter().filter(|&&dim| shape.get(dim) > Some(&1)) {
            let downwards = ArangeFromOptions::new().step(-1).device(input.device());
            let positions = Tensor::arange_from_with(shape[dim] - 1, -1, downwards)?;
            flipped = Tensor::from_window(take_slices(&flipped, dim, &positions, Negatives::Refuse)?);
        }
        Ok(flipped)
    }
    backward FlipBackward0 { input: |grad| grad.flip(dims) }

    /// `flip` along dimension 1.
    pub fn fliplr(input: Tensor) -> Tensor
    compute { input.flip(existing_dim(1, input.dim())?) }

    /// `flip` along dimension 0.
    pub fn flipud(input: Tensor) -> Tensor
    compute { input.flip(existing_dim(0, input.dim())?) }

    /// Turns the plane of `dims`, by default `[0, 1]`, by `k` right angles, from the first towards the second.
    pub fn rot90(input: Tensor; k: i64 = 1, dims: Option<Ints>) -> Tensor
    compute {
        let dims = dims.unwrap_or(&[0, 1]);
        let [a, b] = *wrap_dims(dims, input.dim())? else { bail!(Value, "it takes two dimensions, not {dims:?}") };
        match k.rem_euclid(4) {
            0 => input.row_major_copy(),
            1 => input.flip(b)?.transpose(a, b),
            2 => input.flip([a, b]),
            _ => input.flip(a)?.transpose(a, b),
        }
    }

    /// Shifts the elements along each of `dims`, or of the flattened tensor. What leaves one end enters the other.
    pub fn roll(input: Tensor, shifts: Ints; dims: Option<Ints>) -> Tensor
    compute {
        match (shifts, dims.unwrap_or_default()) {
            (&[shift], []) => rolled(&input.reshape(-1)?, shift, 0)?.view(input.shape()),
            ([_, ..], dims) if dims.len() == shifts.len() => {
                shifts.iter().zip(dims).try_fold(input.clone(), |tensor, (&shift, &dim)| rolled(&tensor, shift, dim))
            }
            (_, dims) => bail!(Value, "there must be one shift for each dimension, not {shifts:?} for {dims:?}"),
        }
    }

    /// Trades channels for pixels: `[…, c × r², h, w]` becomes `[…, c, h × r, w × r]`.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn pixel_shuffle(input: Tensor, upscale_factor: i64) -> Tensor
    compute {
        let (shape, r) = (input.shape(), factor(upscale_factor)?);
        let [ref batch @ .., c, h, w] = *shape else {
            bail!(Shape, "it takes images with channels, not shape {shape}");
        };
        ensure!(c % r == 0 && c / r % r == 0, Shape, "{c} channels are not a multiple of {r} squared");
        let size = [c / r / r, h.saturating_mul(r), w.saturating_mul(r)];
        regrouped(input, batch, &[size[0], r, r, h, w], &[0, 3, 1, 4, 2], &size)
    }

    /// Trades pixels for channels: `[…, c, h × r, w × r]` becomes `[…, c × r², h, w]`.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn pixel_unshuffle(input: Tensor, downscale_factor: i64) -> Tensor
    compute {
        let (shape, r) = (input.shape(), factor(downscale_factor)?);
        let [ref batch @ .., c, h, w] = *shape else {
            bail!(Shape, "it takes images with channels, not shape {shape}");
        };
        ensure!(h % r == 0 && w % r == 0, Shape, "a height of {h} and a width of {w} are not both multiples of {r}");
        let size = [c.saturating_mul(r).saturating_mul(r), h / r, w / r];
        regrouped(input, batch, &[c, h / r, r, w / r, r], &[0, 2, 4, 1, 3], &size)
    }

    /// Cuts the channels of `[n, c, …]` into `groups`, and takes one from each group in turn.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn channel_shuffle(input: Tensor, groups: i64) -> Tensor
    compute {
        let (shape, groups) = (input.shape(), factor(groups)?);
        let [_, c, _, ..] = *shape else { bail!(Shape, "it takes at least 3 dimensions, not shape {shape}") };
        ensure!(c % groups == 0, Shape, "{c} channels do not make {groups} groups");
        input.view(spliced(&shape, 1, &[groups, c / groups]))?.transpose(1, 2)?.row_major_copy()?.view(shape)
    }
}

fn rolled(input: &Tensor, shift: i64, dim: i64) -> Result<Tensor> {
    let size = input.shape()[existing_dim(dim, input.dim())?] as i64;
    let leaving = shift.checked_rem_euclid(size).unwrap_or(0);
    let parts = [input.narrow(dim, size - leaving, leaving)?, input.narrow(dim, 0, size - leaving)?];
    Tensor::cat_with(parts, CatOptions::new().dim(dim))
}

fn factor(value: i64) -> Result<usize> {
    ensure!(value > 0, Value, "it takes a positive factor, not {value}");
    to_size(value, "a factor")
}

/// Splits what follows `batch` into `parts`, puts those in `order`, and joins them into `size`.
fn regrouped(input: &Tensor, batch: &[usize], parts: &[usize], order: &[usize], size: &[usize]) -> Result<Tensor> {
    let order: Dims = (0..batch.len()).chain(order.iter().map(|dim| batch.len() + dim)).collect();
    input.view([batch, parts].concat())?.permute(order)?.row_major_copy()?.view([batch, size].concat())
}
