//! Ops that put tensors side by side.

use crate::ops::prelude::*;

ops! {
    /// Joins tensors along a dimension that they have.
    pub fn cat(tensors: Tensors; dim: i64 = 0) -> Tensor
    compute {
        let dtype = tensors.iter().map(Tensor::dtype).reduce(DType::promote);
        let dtype = dtype.ok_or_else(|| error!(Value, "the list of tensors is empty"))?;
        let device = same_device(tensors)?;
        let parts: Vec<_> = tensors.iter().map(Tensor::window).filter(|part| !is_placeholder(part.shape())).collect();
        let Some(first) = parts.first() else { return Window::empty(&[0], dtype, device) };
        let (mut shape, dim) = (first.shape().clone(), existing_dim(dim, first.layout.rank())?);
        shape[dim] = 0;
        for part in parts.iter().map(Window::shape) {
            let fits = part.len() == shape.len() && (0..part.len()).all(|at| at == dim || part[at] == shape[at]);
            ensure!(fits, Shape, "cannot join {} and {part} along dimension {dim}", first.shape());
            shape[dim] = shape[dim].saturating_add(part[dim]);
        }
        let (out, mut start) = (Window::empty(&shape, dtype, device)?, 0);
        for part in &parts {
            let length = part.shape()[dim];
            out.backend()?.copy(part, &out.with_layout(out.layout.clone().narrowed(dim, start, length)))?;
            start += length;
        }
        Ok(out)
    }
    backward CatBackward0 {
        tensors: |grad| {
            let mut end = 0;
            let share = |part: &Meta| {
                if is_placeholder(part.shape()) {
                    return grad.new_zeros(0);
                }
                let length = part.shape()[wrap_dim(dim, part.dim())?];
                end += length;
                grad.narrow(dim, end - length, length)
            };
            tensors.iter().map(share).collect::<Result<Vec<_>>>()
        },
    }

    /// Joins tensors of one shape along a new dimension.
    pub fn stack(tensors: Tensors; dim: i64 = 0) -> Tensor
    compute {
        if let Some([a, b]) = tensors.array_windows().find(|[a, b]| a.shape() != b.shape()) {
            bail!(Shape, "the tensors must have one shape, but one has {} and another {}", a.shape(), b.shape());
        }
        let slices = tensors.iter().map(|tensor| tensor.unsqueeze(dim)).collect::<Result<Vec<_>>>()?;
        Tensor::cat_with(slices, CatOptions::new().dim(dim))
    }

    /// Another name for `cat`.
    pub fn concat(tensors: Tensors; dim: i64 = 0) -> Tensor
    compute { Tensor::cat_with(tensors, CatOptions::new().dim(dim)) }

    /// Another name for `cat`.
    pub fn concatenate(tensors: Tensors; axis: i64 = 0) -> Tensor
    compute { Tensor::cat_with(tensors, CatOptions::new().dim(axis)) }

    /// Joins vectors end to end, and other tensors along dimension 1.
    pub fn hstack(tensors: Tensors) -> Tensor
    compute { joined(tensors, Tensor::atleast_1d, usize::from(tensors.first().is_some_and(|first| first.dim() > 1))) }

    /// Joins tensors along dimension 0, with vectors as rows.
    pub fn vstack(tensors: Tensors) -> Tensor
    compute { joined(tensors, Tensor::atleast_2d, 0) }

    /// Joins tensors along dimension 2, after `atleast_3d`.
    pub fn dstack(tensors: Tensors) -> Tensor
    compute { joined(tensors, Tensor::atleast_3d, 2) }

    /// Joins tensors along dimension 1, with vectors as columns.
    pub fn column_stack(tensors: Tensors) -> Tensor
    compute {
        joined(tensors, |part| if part.dim() < 2 { part.reshape([part.numel(), 1]) } else { Ok(part.clone()) }, 1)
    }

    /// A matrix with the given ones along its diagonal, and zeros elsewhere. A vector is a row.
    pub fn block_diag(tensors: Tensors) -> Tensor
    compute {
        let Some(first) = tensors.first() else { return Tensor::empty([1, 0]) };
        if let Some(block) = tensors.iter().find(|block| block.dim() > 2) {
            bail!(Shape, "a block has at most 2 dimensions, not shape {}", block.shape());
        }
        let blocks = Tensor::atleast_2d_each(tensors)?;
        let size = [0, 1].map(|dim| blocks.iter().fold(0usize, |size, block| size.saturating_add(block.shape()[dim])));
        let dtype = tensors.iter().map(Tensor::dtype).fold(first.dtype(), DType::promote);
        let out = Tensor::zeros_with(size, ZerosOptions::new().dtype(dtype).device(same_device(tensors)?))?;
        let (mut top, mut left) = (0, 0);
        for block in &blocks {
            let (bottom, right) = (top + block.shape()[0], left + block.shape()[1]);
            out.set((top..bottom, left..right), block)?;
            (top, left) = (bottom, right);
        }
        Ok(out)
    }
}

fn joined(tensors: &[Tensor], shaped: fn(&Tensor) -> Result<Tensor>, dim: usize) -> Result<Tensor> {
    Tensor::cat_with(tensors.iter().map(shaped).collect::<Result<Vec<_>>>()?, CatOptions::new().dim(dim))
}

/// PyTorch lets an empty vector join tensors of any shape, so that a loop can start from one.
fn is_placeholder(shape: &Dims) -> bool {
    *shape == [0]
}
