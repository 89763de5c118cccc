//! Python's square brackets.

use super::{
    mask::first_true_positions,
    positions::{beside, counting, spliced},
    selection::{Picker, Selection},
    slices::write_reshaped,
};
use crate::ops::prelude::*;

ops! {
    /// Python's `input[index]`: a view, unless the index holds a mask, a list of positions, or a GPU tensor.
    [at(Op::METHOD)]
    pub fn get(input: Tensor, index: Indices) -> Tensor
    compute {
        let selection = Selection::new(input, index)?;
        if selection.pickers.is_empty() {
            return if selection.view.is(input) { input.whole_view() } else { Ok(selection.view) };
        }
        let (view, shape) = (&selection.view, selection.flat_shape());
        let flat = if shape == view.shape() { view } else { &view.reshape(shape)? };
        flat.pick_slices(selection.dim, selection.positions()?)
    }

    /// Python's `input[index] = value`. It need not wait for the GPU, even with a mask.
    [at(Op::METHOD), in_place_named("set")]
    pub fn set(input: Tensor, index: Indices, value: Operand) -> Tensor
    write {
        let selection = Selection::new(input, index)?;
        let (view, pickers) = (&selection.view, &*selection.pickers);
        match value {
            TensorOrScalar::Tensor(value)
                if pickers.is_empty() && (value.dim() > 0 || !view.layout().is_expanded()) =>
            {
                view.copy_(without_leading_ones(value, view.dim())?).map(drop)
            }
            _ if pickers.is_empty() => view.fill_(value).map(drop),
            TensorOrScalar::Scalar(number) => {
                let options = ScalarTensorOptions::new().dtype(view.dtype());
                selection.write(&Tensor::scalar_tensor_with(number, options)?, false)
            }
            // Integers in an index convert the value, also those that only the GPU knows.
            TensorOrScalar::Tensor(value) if pickers.iter().all(Picker::is_one_position) => {
                selection.write(&value.to_like(view)?, false)
            }
            TensorOrScalar::Tensor(value) => selection.write(value, false),
        }
    }

    /// `input[indices] = values`, or with `accumulate`, `+=` once for each time that a position comes.
    [autocast(Autocast::Widest)]
    pub fn index_put, index_put_(input: Tensor, indices: Tensors, values: Tensor; accumulate: bool = false) -> Tensor
    write { Selection::of_tensors(input, indices)?.write(values, accumulate) }
}

/// `index_put_` for an index that may also have slices.
pub(in crate::ops) fn put_at(input: &Tensor, index: &[Index], values: &Tensor, accumulate: bool) -> Result<()> {
    Selection::new(input, index)?.write(values, accumulate)
}

/// A value may have more dimensions than its place, if they are leading ones of size 1.
fn without_leading_ones(value: &Tensor, rank: usize) -> Result<Tensor> {
    let shape = value.shape();
    match shape.iter().take(shape.len().saturating_sub(rank)).take_while(|&&size| size == 1).count() {
        0 => Ok(value.clone()),
        extra => value.view(&shape[extra..]),
    }
}

impl Selection {
    fn write(&self, values: &Tensor, accumulate: bool) -> Result<()> {
        // The size that the values have where the selection has one element for each true one of a mask.
        let offered = values.shape().iter().rev().nth(self.trailing()).copied().unwrap_or(1);
        match &*self.pickers {
            [only] if only.is_mask() && offered == 1 && !accumulate => self.write_masked(&only.index, values),
            pickers if pickers.iter().any(|picker| picker.is_mask() && picker.index.device() != Device::Cpu) => {
                self.write_uncounted(values, offered, accumulate)
            }
            _ => {
                let positions = self.positions()?;
                write_reshaped(&self.view, &self.flat_shape(), &|flat| self.put(flat, &positions, values, accumulate))
            }
        }
    }

    fn put(&self, flat: &Tensor, positions: &Tensor, values: &Tensor, accumulate: bool) -> Result<Tensor> {
        let values = if values.dim() == 0 { &beside(values, flat)? } else { values };
        let values = without_leading_ones(values, flat.dim() - 1 + positions.dim())?;
        flat.put_slices_(self.dim, positions, values, accumulate)
    }

    /// Writes the same values wherever one mask is true, which needs no positions.
    fn write_masked(&self, mask: &Tensor, values: &Tensor) -> Result<()> {
        let view = &self.view;
        let spread = beside(mask, view)?.view([&*mask.shape(), &vec![1; self.trailing()]].concat())?;
        let one = spliced(&self.flat_shape(), self.dim, &[1]);
        let values = without_leading_ones(values, one.len())?;
        let slice = values.expand(&one)?;
        if values.numel() == 1 {
            return view.masked_fill_(spread, values.view(Dims::default())?).map(drop);
        }
        same_dtype([view, &values])?;
        let slice = slice.view(spliced(&one, self.dim, &Dims::filled(1, mask.dim())))?;
        view.copy_(Tensor::r#where(&spread, &slice, view)?).map(drop)
    }

    /// Writes through masks whose counts only the GPU knows. Each gives as many positions as it could have, and those
    /// that turn out to be too many lead to a spare slice, which is dropped.
    fn write_uncounted(&self, values: &Tensor, offered: usize, accumulate: bool) -> Result<()> {
        let (masks, lists): (Vec<_>, Vec<_>) = self.pickers.iter().partition(|picker| picker.is_mask());
        // The number of positions is known from a list or from the values. Failing both, the longest mask bounds it.
        let listed = lists.iter().filter_map(|list| list.index.shape().last().copied()).find(|&size| size != 1);
        let known = listed.or((offered != 1).then_some(offered));
        let longest = masks.iter().map(|mask| mask.index.numel()).max().filter(|_| self.flat_shape()[self.dim] > 0);
        let length = known.or(longest).unwrap_or(0);

        let counts = masks.iter().map(|mask| beside(&mask.index, &self.view)?.sum()).collect::<Result<Vec<_>>>()?;
        let counts = Tensor::stack(counts)?;
        // What the counts broadcast to, if they do: any one of them that is not 1.
        let count = match known {
            Some(known) => counts.new_full(Dims::default(), known)?,
            None => counts.take(counts.ne(1)?.byte()?.argmax()?)?,
        };
        let mut fits = counts.eq(1)?.logical_or(counts.eq(&count)?)?.all()?;
        if listed.is_none() {
            fits = fits.logical_and(counts.eq(&count)?.any()?)?;
        }
        require(&fits, || error!(Shape, "the masks do not fit the values"))?;

        // A mask with one true element repeats its position, as it would by broadcasting.
        let places = counting(length, self.view.device())?;
        let positions = self.positions_with(&|mask| {
            let mask = beside(mask, &self.view)?;
            first_true_positions(&mask, length)?.take(places.mul(mask.sum()?.ne(1)?)?)
        })?;
        let (shape, dim) = (self.flat_shape(), self.dim);
        let positions = positions.masked_fill(places.ge(count.mul(fits)?)?, shape[dim])?;
        let parts = [self.view.reshape(&shape)?, self.view.new_zeros(spliced(&shape, dim, &[1]))?];
        let written =
            self.put(&Tensor::cat_with(parts, CatOptions::new().dim(dim))?, &positions, values, accumulate)?;
        self.view.copy_(written.narrow(dim, 0, shape[dim])?.reshape(self.view.shape())?).map(drop)
    }
}
