//! Ops that put tensors side by side.

use crate::ops::prelude::*;

ops! {
    /// Joins tensors along a dimension that they have.
    pub fn cat(tensors: Tensors; dim: i64 = 0) -> Tensor
    compute {
        let dtype = tensors.iter().map(Tensor::dtype).reduce(DType::promote);
        let (dtype, device) = (dtype.ok_or_else(|| error!(Value, "the list of tensors is empty"))?, same_device(tensors)?);
        let parts: Vec<Window> = tensors.iter().map(Tensor::window).filter(|part| !is_placeholder(part.shape())).collect();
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
}

/// PyTorch lets an empty vector join tensors of any shape, so that a loop can start from one.
fn is_placeholder(shape: &Dims) -> bool {
    *shape == [0]
}
