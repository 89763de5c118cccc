//! Views with another shape, in the same order.

use crate::ops::prelude::*;

ops! {
    /// The same elements under another shape, in which one size may be -1. Fails where strides cannot express it.
    [at(Op::METHOD)]
    pub fn view(input: Tensor, size: Ints) -> Tensor
    view {
        let layout = input.layout();
        let shape = infer_shape(size, layout.numel())?;
        layout.viewed(&shape).ok_or_else(|| {
            let Layout { shape: old, strides, .. } = &layout;
            error!(Shape, "a tensor of shape {old} and strides {strides} cannot be viewed as {shape}; use reshape")
        })
    }
    backward ViewBackward0 { input: |grad| grad.reshape(input.shape()) }

    /// The same bytes as another dtype, without a gradient. Another element size rescales the last dimension.
    [named("view"), at(Op::METHOD)]
    pub fn view_dtype(input: Tensor, dtype: DType) -> Tensor
    compute {
        let window = input.window();
        Window::empty(&[0], dtype, window.device())?; // Fails if the device lacks the dtype.
        let layout = reinterpreted(window.layout.clone(), window.dtype, dtype)?;
        Ok(input.alias(Window { layout, dtype, ..window }))
    }

    /// `view` with the shape of `other`.
    [at(Op::METHOD)]
    pub fn view_as(input: Tensor, other: Tensor) -> Tensor
    compute { input.view(other.shape()) }

    /// The same elements under another shape, in which one size may be -1: a view if it can be, else a copy.
    pub fn reshape(input: Tensor, shape: Ints) -> Tensor
    compute {
        let layout = input.layout();
        let shape = infer_shape(shape, layout.numel())?;
        if layout.viewed(&shape).is_some() { input.view(shape) } else { input.contiguous()?.view(shape) }
    }

    /// `reshape` to the shape of `other`.
    [at(Op::METHOD)]
    pub fn reshape_as(input: Tensor, other: Tensor) -> Tensor
    compute { input.reshape(other.shape()) }

    /// Joins the dimensions from `start_dim` to `end_dim` into one.
    pub fn flatten(input: Tensor; start_dim: i64 = 0, end_dim: i64 = -1) -> Tensor
    compute {
        let shape = input.shape();
        let (start, end) = (wrap_dim(start_dim, shape.len())?, wrap_dim(end_dim, shape.len())?);
        ensure!(start <= end, Value, "the first dimension, {start_dim}, comes after the last, {end_dim}");
        match shape.len() {
            0 => input.reshape(1),
            _ if start == end => Ok(input.clone()),
            _ => input.reshape([&shape[..start], &[shape[start..=end].iter().product()], &shape[end + 1..]].concat()),
        }
    }

    /// The elements in one contiguous dimension.
    pub fn ravel(input: Tensor) -> Tensor
    compute { input.contiguous()?.view(-1) }

    /// Splits a dimension into several, one of whose sizes may be -1.
    pub fn unflatten(input: Tensor, dim: i64, sizes: Ints) -> Tensor
    compute {
        let shape = input.shape();
        let dim = existing_dim(dim, shape.len())?;
        ensure!(!sizes.is_empty(), Value, "the list of sizes is empty");
        input.view([&shape[..dim], &infer_shape(sizes, shape[dim])?, &shape[dim + 1..]].concat())
    }

    /// Drops the dimensions of size 1: all of them, or those among `dim`.
    pub fn squeeze, squeeze_(input: Tensor; dim: Option<Ints>) -> Tensor
    view {
        let mut layout = input.layout();
        let chosen = dim.map(|dims| wrap_dims(dims, layout.rank())).transpose()?;
        for dim in (0..layout.rank()).rev() {
            if layout.shape[dim] == 1 && chosen.as_ref().is_none_or(|chosen| chosen.contains(&dim)) {
                layout = layout.selected(dim, 0);
            }
        }
        Ok(layout)
    }
    backward SqueezeBackward0 { input: |grad| grad.reshape(input.shape()) }

    /// Adds a dimension of size 1, which becomes dimension `dim`.
    pub fn unsqueeze, unsqueeze_(input: Tensor, dim: i64) -> Tensor
    view {
        let layout = input.layout().unsqueezed(wrap_dim(dim, input.dim() + 1)?);
        Layout::check_shape(&layout.shape).map(|()| layout)
    }
    backward UnsqueezeBackward0 { input: |grad| grad.reshape(input.shape()) }

    /// Repeats dimensions of size 1, and adds leading ones, without copying. A size of -1 keeps the dimension as it is.
    [at(Op::METHOD)]
    pub fn expand(input: Tensor, size: Ints) -> Tensor
    view {
        let layout = input.layout();
        let added = size.len().saturating_sub(layout.rank());
        let resolve = |(dim, &size): (usize, &i64)| match dim.checked_sub(added) {
            Some(old) if size == -1 => layout.shape[old] as i64,
            _ => size,
        };
        let shape = to_shape(&size.iter().enumerate().map(resolve).collect::<Vec<_>>())?;
        Layout::check_shape(&shape)?;
        let mut expanded = layout.broadcast_to(&shape)?;
        // PyTorch's strides, which show in whether two tensors count as overlapping.
        for dim in (0..added).rev().filter(|&dim| shape[dim] == 1 && layout.rank() > 0) {
            expanded.strides[dim] = shape[dim + 1] * expanded.strides[dim + 1];
        }
        Ok(expanded)
    }
    backward ExpandBackward0 { input: |grad| grad.sum_to_size(input.shape()) }

    /// `expand` to the shape of `other`.
    [at(Op::METHOD)]
    pub fn expand_as(input: Tensor, other: Tensor) -> Tensor
    compute { input.expand(other.shape()) }

    /// Another name for `expand`.
    pub fn broadcast_to(input: Tensor, size: Ints) -> Tensor
    compute { input.expand(size) }
}

/// The layout of the same bytes, counted in elements of `to`.
fn reinterpreted(mut layout: Layout, from: DType, to: DType) -> Result<Layout> {
    let (old, new) = (from.itemsize(), to.itemsize());
    if old == new {
        return Ok(layout);
    }
    let Layout { shape, strides, offset } = layout.clone();
    let refusal =
        || error!(Shape, "{from} of shape {shape}, strides {strides} and offset {offset} cannot be viewed as {to}");
    let (Some(size), Some((1, outer))) = (layout.shape.last_mut(), layout.strides.split_last_mut()) else {
        return Err(refusal());
    };
    for count in outer.iter_mut().chain([size, &mut layout.offset]) {
        *count = count.checked_mul(old).filter(|bytes| bytes % new == 0).ok_or_else(refusal)? / new;
    }
    Layout::check_shape(&layout.shape).map(|()| layout)
}

/// The shape with `count` elements that `sizes` gives, of which one may be -1.
fn infer_shape(sizes: &[i64], count: usize) -> Result<Dims> {
    let refusal = || error!(Shape, "{count} elements do not make the shape {sizes:?}");
    let unknown = sizes.iter().position(|&size| size == -1);
    let known =
        |(dim, &size): (usize, &i64)| if unknown == Some(dim) { Ok(1) } else { size.try_into().map_err(|_| refusal()) };
    let mut shape = sizes.iter().enumerate().map(known).collect::<Result<Dims>>()?;
    Layout::check_shape(&shape)?;
    if let Some(dim) = unknown {
        shape[dim] = count.checked_div(shape.iter().product()).ok_or_else(refusal)?;
    }
    if shape.iter().product::<usize>() == count { Ok(shape) } else { Err(refusal()) }
}
