//! What an index in Python's square brackets says about a tensor.
//!
//! Integers, slices and new axes give a view. The dimensions that tensors pick from are then moved side by side, so
//! that they can be flattened into one, and the tensors can be merged into one tensor of positions along it.

use super::{
    mask::true_positions,
    positions::{beside, counting},
};
use crate::ops::prelude::*;

pub(super) struct Selection {
    /// What the other parts of the index leave, with the pickers' dimensions side by side from `dim` on.
    pub view: Tensor,
    pub pickers: Vec<Picker>,
    pub dim: usize,
}

/// A tensor in an index, and the sizes of the dimensions that it picks from.
pub(super) struct Picker {
    pub index: Tensor,
    sizes: Dims,
}

impl Selection {
    pub fn new(input: &Tensor, index: &[Index]) -> Result<Self> {
        let (shape, used) = (input.shape(), index.iter().map(dims_used).sum::<usize>());
        ensure!(used <= shape.len(), Index, "an index for {used} dimensions is too long for the shape {shape}");
        let (mut view, mut pickers, mut skipped) = (input.clone(), Vec::new(), shape.len() - used);
        // The next dimension of the view, and of the input.
        let (mut dim, mut original) = (0, 0);
        // The view's dimensions that are picked from, and how many others come before each picker.
        let (mut picked, mut places) = (Dims::default(), Dims::default());
        for part in index {
            let position = |position| wrap_index(position, shape[original], original);
            match part {
                Index::At(at) => view = view.select(dim, position(*at)?)?,
                Index::Tensor(at) if is_known_position(at) => {
                    view = view.select(dim, position(at.values_now()?[0])?)?
                }
                Index::Slice { start: None, stop: None, step: 1 } if index.len() > 1 => dim += 1,
                Index::Slice { start, stop, step } => (view, dim) = (view.slice(dim, *start, *stop, *step)?, dim + 1),
                Index::NewAxis => (view, dim) = (view.unsqueeze(dim)?, dim + 1),
                Index::Ellipsis => (dim, original, skipped) = (dim + skipped, original + skipped, 0),
                Index::Tensor(tensor) => {
                    let picker = Picker::new(tensor, input, &shape[original..][..dims_used(part)])?;
                    if dims_used(part) == 0 {
                        view = view.unsqueeze(dim)?;
                    }
                    if !picker.is_one_position() {
                        places.push(dim - picked.len());
                    }
                    (dim..dim + picker.sizes.len()).for_each(|at| picked.push(at));
                    dim += picker.sizes.len();
                    pickers.push(picker);
                }
            }
            original += dims_used(part);
        }
        // The picked dimensions stay where they are if nothing parts them, and otherwise come first.
        let dim = places.first().copied().filter(|first| places.last() == Some(first)).unwrap_or(0);
        let together: Dims = (dim..dim + picked.len()).collect();
        Ok(Self { view: if picked == together { view } else { view.movedim(picked, together)? }, pickers, dim })
    }

    /// How many dimensions of the view follow the picked ones.
    pub fn trailing(&self) -> usize {
        self.view.dim() - self.dim - self.pickers.iter().map(|picker| picker.sizes.len()).sum::<usize>()
    }

    /// The shape of the view with the picked dimensions as one.
    pub fn flat_shape(&self) -> Dims {
        let (shape, flat) = (self.view.shape(), self.pickers.iter().map(Picker::size).product());
        shape[..self.dim].iter().chain([&flat]).chain(&shape[shape.len() - self.trailing()..]).copied().collect()
    }

    /// The positions along that one dimension, given a way to turn each flattened mask into positions.
    pub fn positions_with(&self, of_mask: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let part = |picker: &Picker| if picker.is_mask() { of_mask(&picker.index) } else { Ok(picker.index.clone()) };
        let parts = self.pickers.iter().map(part).collect::<Result<Vec<_>>>()?;
        if let [only] = &*parts {
            return Ok(only.clone());
        }
        let shapes: Vec<Dims> = parts.iter().map(Tensor::shape).collect();
        let common = shapes.iter().try_fold(Dims::default(), |common, shape| Dims::broadcast(&common, shape));
        let common = common.map_err(|_| error!(Index, "indices of shapes {shapes:?} do not broadcast together"))?;
        let device = self.view.device();
        if common.contains(&0) {
            return counting(0, device)?.view(common);
        }
        let mut total: Option<Tensor> = None;
        for (picker, part) in self.pickers.iter().zip(parts) {
            // Looking a position up checks it against its own dimension, and counts it from the start.
            let part = counting(picker.size(), device)?.pick_slices(0, part)?;
            total = Some(match total {
                Some(outer) => part.add_with(outer, AddOptions::new().alpha(picker.size()))?,
                None => part,
            });
        }
        total.ok_or_else(|| error!(Index, "the list of indices is empty"))
    }

    /// [`Selection::positions_with`], waiting for the values of masks.
    pub fn positions(&self) -> Result<Tensor> {
        self.positions_with(&true_positions)
    }

    /// The selection of `index_put`, in which a 0-d tensor is not first turned into an integer.
    pub fn of_tensors(input: &Tensor, indices: &[Tensor]) -> Result<Self> {
        let listed = |index: &Tensor| if is_known_position(index) { index.view(1) } else { Ok(index.clone()) };
        let index = indices.iter().map(|index| listed(index).map(Index::Tensor)).collect::<Result<Vec<_>>>()?;
        Self::new(input, &index)
    }
}

impl Picker {
    fn new(index: &Tensor, input: &Tensor, sizes: &[usize]) -> Result<Self> {
        let (dtype, shape) = (index.dtype(), index.shape());
        if is_mask(index) {
            ensure!(*shape == *sizes, Index, "a mask of shape {shape} does not fit the sizes {sizes:?}");
            // A lone truth value is a mask for a new dimension.
            let sizes = if shape.is_empty() { Dims::filled(1, 1) } else { shape };
            return Ok(Self { index: index.bool()?.view(&sizes)?, sizes });
        }
        let is_wide = matches!(dtype, DType::Int64 | DType::Int32);
        ensure!(
            is_wide || (shape.is_empty() && !dtype.is_floating_point()),
            Index,
            "a tensor in an index must be int64, int32 or bool, not {dtype}"
        );
        Ok(Self { index: beside(&if is_wide { index.clone() } else { index.long()? }, input)?, sizes: sizes.into() })
    }

    pub fn is_mask(&self) -> bool {
        is_mask(&self.index)
    }

    /// Whether it stands for an integer, which only the GPU knows.
    pub fn is_one_position(&self) -> bool {
        self.index.dim() == 0
    }

    fn size(&self) -> usize {
        self.sizes.iter().product()
    }
}

fn is_mask(index: &Tensor) -> bool {
    matches!(index.dtype(), DType::Bool | DType::UInt8)
}

/// Whether a tensor is an integer that can be had without waiting.
fn is_known_position(index: &Tensor) -> bool {
    index.dim() == 0 && index.device() == Device::Cpu && !is_mask(index) && !index.is_floating_point()
}

/// How many of the tensor's dimensions a part of an index stands for.
fn dims_used(part: &Index) -> usize {
    match part {
        Index::NewAxis | Index::Ellipsis => 0,
        Index::Tensor(mask) if is_mask(mask) => mask.dim(),
        _ => 1,
    }
}
