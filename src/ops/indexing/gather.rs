//! Reads and writes at the positions that a tensor of the same rank holds.

use crate::{
    kernel::{Fold, Negatives},
    ops::prelude::*,
};

ops! {
    /// `out[i, j, k] = input[i, index[i, j, k], k]`, here for `dim` 1.
    pub fn gather(input: Tensor, dim: i64, index: Tensor) -> Tensor
    compute {
        let (source, dim, positions) = indexed(input, dim, index)?;
        let out = Window::empty(&index.shape(), source.dtype, source.device())?;
        if index.numel() > 0 {
            out.backend()?.gather(&source, dim, &positions, Negatives::Refuse, &at_least_1d(out.clone()))?;
        }
        Ok(out)
    }
    backward GatherBackward0 { input: |grad, index| input.zeros()?.scatter_add_(dim, index, grad) }

    /// `input[i, index[i, j, k], k] += src[i, j, k]`, here for `dim` 1.
    pub fn scatter_add, scatter_add_(input: Tensor, dim: i64, index: Tensor, src: Tensor) -> Tensor
    write { scatter(Some(Fold::Sum), input, dim, index, src) }
    backward ScatterAddBackward0 { input: |grad| grad, src: |grad, index| grad.gather(dim, index) }
}

fn at_least_1d(mut window: Window) -> Window {
    if window.layout.rank() == 0 {
        window.layout = window.layout.unsqueezed(0);
    }
    window
}

/// Checks `index` against `input`, and gives both as the kernels take them, with `dim` between.
fn indexed(input: &Tensor, dim: i64, index: &Tensor) -> Result<(Window, usize, Window)> {
    let dim = wrap_dim(dim, input.dim())?;
    let (values, positions) = (at_least_1d(input.window()), at_least_1d(index.to(input.device())?.window()));
    if index.numel() > 0 {
        let dtype = positions.dtype;
        ensure!(matches!(dtype, DType::Int64 | DType::Int32), DType, "an index must be int64 or int32, not {dtype}");
        let (shape, wanted) = (values.shape(), positions.shape());
        ensure!(
            shape.len() == wanted.len() && (0..shape.len()).all(|at| at == dim || wanted[at] <= shape[at]),
            Shape,
            "an index of shape {wanted} must have the rank of {shape}, and be no larger but along dimension {dim}"
        );
    }
    Ok((values, dim, positions))
}

fn scatter(fold: Option<Fold>, input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<()> {
    same_device([input, src])?;
    same_dtype([input, src])?;
    let (target, dim, positions) = indexed(input, dim, index)?;
    if index.numel() == 0 {
        return Ok(());
    }
    let mut source = at_least_1d(src.window());
    let (offered, wanted) = (source.shape(), positions.shape());
    ensure!(
        offered.len() == wanted.len() && offered.iter().zip(wanted.iter()).all(|(offered, wanted)| wanted <= offered),
        Shape,
        "an index of shape {wanted} must have the rank of the source, {offered}, and be no larger"
    );
    source.layout.shape = wanted.clone();
    target.backend()?.scatter(fold, &source, dim, &positions, Negatives::Refuse, &target)
}
