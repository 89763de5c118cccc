//! Distinct values and slices. Only their number is read back from the device.

use super::{histogram::tally, rank::changes, sort::order};
use crate::{
    ops::{prelude::*, reduction::positions},
    table::{Returned, Value},
};

ops! {
    /// The distinct values, or slices along `dim`. They are in order, whatever `sorted` says.
    pub fn unique(input: Tensor; sorted: bool = true; dim: Option<i64>) -> Tensor
    compute {
        let _ = sorted;
        Groups::find(input, dim, true)?.distinct()
    }

    /// `unique`, then if asked for, the index in it of each value of `input`, and how often each distinct one occurs.
    [named("unique")]
    pub fn unique_tallied(
        input: Tensor; sorted: bool = true, return_inverse: bool = false, return_counts: bool = false, dim: Option<i64>
    ) -> [Tensor]
    compute {
        let _ = sorted;
        Groups::find(input, dim, true)?.report(return_inverse, return_counts)
    }

    /// The values, or slices along `dim`, without those that repeat the one before.
    pub fn unique_consecutive(input: Tensor;; dim: Option<i64>) -> Tensor
    compute { Groups::find(input, dim, false)?.distinct() }

    /// `unique_consecutive`, then if asked for, the index in it of each value of `input`, and the length of each run.
    [named("unique_consecutive")]
    pub fn unique_consecutive_tallied(
        input: Tensor; return_inverse: bool = false, return_counts: bool = false, dim: Option<i64>
    ) -> [Tensor]
    compute { Groups::find(input, dim, false)?.report(return_inverse, return_counts) }
}

/// Slices along one dimension, sorted into groups of equal ones.
struct Groups {
    slices: Tensor,
    dim: usize,
    /// The number of each slice's group, from 0 up, in the shape that the caller gets.
    numbers: Tensor,
    count: usize,
}

impl Groups {
    /// Without `dim`, the slices are the elements. Without `sorts`, only neighbours are grouped.
    fn find(input: &Tensor, dim: Option<i64>, sorts: bool) -> Result<Self> {
        let (slices, along) = match dim {
            Some(dim) => (input.detach()?, existing_dim(dim, input.dim())?),
            None => (input.detach()?.flatten()?, 0),
        };
        let (shape, length) = (slices.shape(), slices.shape()[along]);
        let is_defined = shape.iter().filter(|&&size| size == 0).count() == usize::from(length == 0);
        ensure!(is_defined, Shape, "the slices of {shape} along dimension {along} are empty");
        // A column for each slice.
        let keys = slices.movedim(along, -1)?.reshape([(slices.numel() / length.max(1)).max(1), length])?;
        let numbers = match sorts {
            true => column_ranks(&keys)?,
            false => changes(&keys, 1)?.any_with(AnyOptions::new().dim(0))?.cumsum(0)?,
        };
        let count = if length == 0 { 0 } else { numbers.max()?.values_now::<i64>()?[0] as usize + 1 };
        let numbers = if dim.is_some() { numbers } else { numbers.view(input.shape())? };
        Ok(Self { slices, dim: along, numbers, count })
    }

    /// One slice of each group.
    fn distinct(&self) -> Result<Tensor> {
        let numbers = self.numbers.flatten()?;
        let members = numbers.new_zeros(self.count)?.scatter_(0, &numbers, positions(&numbers, 0)?)?;
        self.slices.index_select(self.dim, members)
    }

    /// As in PyTorch, the values come bare if nothing else is asked for.
    fn report(&self, with_inverse: bool, with_counts: bool) -> Result<Value> {
        let mut results = vec![self.distinct()?];
        results.extend(with_inverse.then(|| self.numbers.clone()));
        if with_counts {
            results.push(tally(&self.numbers.flatten()?, self.count)?);
        }
        Ok(if results.len() == 1 { results.remove(0).into_value() } else { results.into_value() })
    }
}

/// For each value of a matrix, how many distinct ones in its row come before it.
fn ranks(keys: &Tensor) -> Result<Tensor> {
    let order = order(keys, false)?;
    let ranks = changes(&keys.gather(1, &order)?, 1)?.cumsum(1)?;
    ranks.empty_like()?.scatter_(1, order, ranks)
}

/// For each column, how many distinct ones come before it in dictionary order. Each round merges the rows in pairs.
fn column_ranks(keys: &Tensor) -> Result<Tensor> {
    let mut rows = ranks(keys)?;
    while rows.size(0)? > 1 {
        let (major, minor) = (rows.slice(0, 0, None, 2)?, rows.slice(0, 1, None, 2)?);
        let merged = (major * keys.size(1)?)?;
        merged.narrow(0, 0, minor.size(0)?)?.add_(minor)?;
        rows = ranks(&merged)?;
    }
    rows.select(0, 0)
}
