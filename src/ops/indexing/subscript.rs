//! Python's square brackets.
//!
//! Positions, slices and new axes give a view. The dimensions that tensors index are then moved side by side and
//! flattened into one, and the tensors are merged into one tensor of positions along it.

use super::{
    mask::true_positions,
    positions::{beside, counting},
    slices::write_reshaped,
};
use crate::ops::prelude::*;

ops! {
    /// Python's `input[index]`: a view, unless a part of the index is a tensor with dimensions, or a mask.
    [at(Op::METHOD)]
    pub fn get(input: Tensor, index: Indices) -> Tensor
    compute {
        let Selection { view, pickers, dim } = Selection::new(input, index)?;
        if pickers.is_empty() {
            return if view.is(input) { input.whole_view() } else { Ok(view) };
        }
        let shape = flat_shape(&view, dim, &pickers);
        let flat = if shape == view.shape() { view } else { view.reshape(shape)? };
        flat.pick_slices(dim, merged(&pickers, &Picker::positions)?)
    }

    /// Python's `input[index] = value`.
    [at(Op::METHOD), in_place_named("set")]
    pub fn set(input: Tensor, index: Indices, value: Operand) -> Tensor
    write {
        let selection = Selection::new(input, index)?;
        let view = &selection.view;
        match (value, selection.pickers.iter().all(Picker::is_one_position)) {
            (TensorOrScalar::Scalar(number), _) if selection.pickers.is_empty() => view.fill_(number).map(drop),
            (TensorOrScalar::Tensor(value), _) if selection.pickers.is_empty() => match value.dim() {
                0 if view.layout().is_expanded() => view.fill_(value).map(drop),
                _ => view.copy_(without_leading_ones(value, view.dim())?).map(drop),
            },
            (TensorOrScalar::Scalar(number), _) => selection.write(&view.new_full(Dims::default(), number)?, false),
            (TensorOrScalar::Tensor(value), true) => selection.write(&value.to_like(view)?, false),
            (TensorOrScalar::Tensor(value), false) => selection.write(value, false),
        }
    }

    /// `input[indices] = values`, or with `accumulate`, `+=` once for each time that a position comes.
    [autocast(Autocast::Widest)]
    pub fn index_put, index_put_(input: Tensor, indices: Tensors, values: Tensor; accumulate: bool = false) -> Tensor
    write {
        ensure!(!indices.is_empty(), Index, "the list of indices is empty");
        let as_part = |index: &Tensor| Ok(Index::Tensor(if index.dim() == 0 { index.to(input.device())? } else { index.clone() }));
        let index = indices.iter().map(as_part).collect::<Result<Vec<_>>>()?;
        Selection::with(input, &index, false)?.write(values, accumulate)
    }
}

/// A tensor in an index, and the sizes of the dimensions that it picks from.
struct Picker {
    index: Tensor,
    sizes: Dims,
}

impl Picker {
    fn is_mask(&self) -> bool {
        is_mask(&self.index)
    }

    /// Whether it stands for an integer, which only its device knows.
    fn is_one_position(&self) -> bool {
        self.index.dim() == 0
    }

    fn size(&self) -> usize {
        self.sizes.iter().product()
    }

    /// What it picks among its flattened dimensions.
    fn positions(&self) -> Result<Tensor> {
        if self.is_mask() { true_positions(&self.index) } else { Ok(self.index.clone()) }
    }
}

fn is_mask(index: &Tensor) -> bool {
    matches!(index.dtype(), DType::Bool | DType::UInt8)
}

/// What an index says about a tensor.
struct Selection {
    /// What the parts that are not tensors leave, with the pickers' dimensions side by side from `dim` on.
    view: Tensor,
    pickers: Vec<Picker>,
    dim: usize,
}

impl Selection {
    fn new(input: &Tensor, index: &[Index]) -> Result<Self> {
        Self::with(input, index, true)
    }

    fn with(input: &Tensor, index: &[Index], reads_scalars: bool) -> Result<Self> {
        let shape = input.shape();
        let used: usize = index.iter().map(dims_used).sum();
        ensure!(used <= shape.len(), Index, "an index for {used} dimensions is too long for the shape {shape}");
        let (mut view, mut pickers, mut picked) = (input.clone(), Vec::new(), Dims::default());
        // The next dimension of the view and of the input, and how many unpicked ones precede each picker.
        let (mut dim, mut original, mut places) = (0, 0, Dims::default());
        let mut skipped = shape.len() - used;
        for part in index {
            match part {
                Index::At(position) => view = view.select(dim, wrap_index(*position, shape[original], original)?)?,
                Index::Slice { start: None, stop: None, step: 1 } if index.len() > 1 => dim += 1,
                Index::Slice { start, stop, step } => (view, dim) = (view.slice(dim, *start, *stop, *step)?, dim + 1),
                Index::NewAxis => (view, dim) = (view.unsqueeze(dim)?, dim + 1),
                Index::Ellipsis => (dim, original, skipped) = (dim + skipped, original + skipped, 0),
                Index::Tensor(tensor) if reads_scalars && is_known_position(tensor) => {
                    view = view.select(dim, wrap_index(tensor.values_now()?[0], shape[original], original)?)?;
                }
                Index::Tensor(tensor) => {
                    let picker = picker(tensor, input, &shape[original..][..dims_used(part)])?;
                    if dims_used(part) == 0 {
                        view = view.unsqueeze(dim)?;
                    }
                    if !picker.is_one_position() {
                        places.push(dim - picked.len());
                    }
                    for _ in picker.sizes.iter() {
                        picked.push(dim);
                        dim += 1;
                    }
                    pickers.push(picker);
                }
            }
            original += dims_used(part);
        }
        // The picked dimensions stay where they are if nothing parts them, and otherwise come first.
        let dim = places.first().copied().filter(|first| places.last() == Some(first)).unwrap_or(0);
        if !picked.iter().copied().eq(dim..dim + picked.len()) {
            view = view.movedim(&picked, (dim..dim + picked.len()).collect::<Dims>())?;
        }
        Ok(Self { view, pickers, dim })
    }

    fn write(&self, values: &Tensor, accumulate: bool) -> Result<()> {
        let Self { view, pickers, dim } = self;
        let values = if values.dim() == 0 { &beside(values, view)? } else { values };
        let (shape, positions) = (flat_shape(view, *dim, pickers), merged(pickers, &Picker::positions)?);
        let values = without_leading_ones(values, shape.len() - 1 + positions.dim())?;
        write_reshaped(view, &shape, &|flat| flat.put_slices_(*dim, &positions, &values, accumulate))
    }
}

/// How many of the tensor's dimensions a part of an index stands for.
fn dims_used(part: &Index) -> usize {
    match part {
        Index::NewAxis | Index::Ellipsis => 0,
        Index::Tensor(mask) if is_mask(mask) => mask.dim(),
        _ => 1,
    }
}

/// Whether a tensor is an integer that can be had without waiting.
fn is_known_position(index: &Tensor) -> bool {
    index.dim() == 0 && index.device() == Device::Cpu && !is_mask(index) && !index.is_floating_point()
}

fn picker(index: &Tensor, input: &Tensor, sizes: &[usize]) -> Result<Picker> {
    if !is_mask(index) {
        let dtype = index.dtype();
        let is_allowed = matches!(dtype, DType::Int64 | DType::Int32) || (index.dim() == 0 && !dtype.is_floating_point());
        ensure!(is_allowed, Index, "a tensor in an index must be int64, int32 or bool, not {dtype}");
        let index = if dtype.itemsize() < 4 { &index.long()? } else { index };
        return Ok(Picker { index: beside(index, input)?, sizes: sizes.into() });
    }
    ensure!(*index.shape() == *sizes, Index, "a mask of shape {} does not fit the sizes {sizes:?}", index.shape());
    // A lone truth value is a mask for a new dimension.
    let index = if index.dim() == 0 { index.view(1)? } else { index.clone() };
    Ok(Picker { sizes: index.shape(), index })
}

/// The shape of `view` with the pickers' dimensions as one.
fn flat_shape(view: &Tensor, dim: usize, pickers: &[Picker]) -> Dims {
    let (shape, count) = (view.shape(), pickers.iter().map(|picker| picker.sizes.len()).sum::<usize>());
    let flat = pickers.iter().map(Picker::size).product();
    shape[..dim].iter().chain([&flat]).chain(&shape[dim + count..]).copied().collect()
}

/// The positions in that one dimension, in the shape that the pickers' own positions broadcast to.
fn merged(pickers: &[Picker], positions_of: &dyn Fn(&Picker) -> Result<Tensor>) -> Result<Tensor> {
    let parts = pickers.iter().map(positions_of).collect::<Result<Vec<_>>>()?;
    if let [only] = &*parts {
        return Ok(only.clone());
    }
    let shapes: Vec<Dims> = parts.iter().map(Tensor::shape).collect();
    let common = shapes.iter().try_fold(Dims::default(), |common, shape| Dims::broadcast(&common, shape));
    common.map_err(|_| error!(Index, "index tensors of shapes {shapes:?} do not broadcast together"))?;
    let device = parts.iter().map(Tensor::device).find(|&device| device != Device::Cpu).unwrap_or_default();
    let mut total = Tensor::from_scalar(Scalar::Int(0), DType::Int64)?;
    for (picker, part) in pickers.iter().zip(parts) {
        // Looking a position up checks it against its own dimension, and counts it from the start.
        let checked = if picker.is_mask() { part.to(device)? } else { counting(picker.size(), device)?.pick_slices(0, part)? };
        total = checked.add_with(total, AddOptions::new().alpha(picker.size()))?;
    }
    Ok(total)
}

/// A value may have more dimensions than its place, if they are leading ones of size 1.
fn without_leading_ones(value: &Tensor, rank: usize) -> Result<Tensor> {
    let shape = value.shape();
    match shape.iter().take(shape.len().saturating_sub(rank)).take_while(|&&size| size == 1).count() {
        0 => Ok(value.clone()),
        extra => value.view(&shape[extra..]),
    }
}
