//! Views, copies and layouts.

use crate::ops::{indexing::put_at, prelude::*};

ops! {
    /// A view of the whole.
    pub(crate) fn aten_alias(input: Tensor) -> Tensor
    compute { input.whole_view() }

    /// `input[start:end:step]` along `dim`.
    pub(crate) fn aten_slice(input: Tensor; dim: i64 = 0, start: Option<i64>, end: Option<i64>, step: i64 = 1) -> Tensor
    compute { input.slice(dim, start, end, step) }

    /// `input[indices]`.
    pub(crate) fn aten_index(input: Tensor, indices: Indices) -> Tensor
    compute { input.get(indices) }

    /// `index_put`, where some dimensions may be taken whole.
    [autocast(Autocast::Widest)]
    pub(crate) fn aten_index_put, aten_index_put_(
        input: Tensor, indices: Indices, values: Tensor; accumulate: bool = false
    ) -> Tensor
    write { put_at(input, indices, values, accumulate) }

    /// Every overload of `to` that names no other tensor. `float64`, which the GPU lacks, does not move.
    pub(crate) fn aten_to(
        input: Tensor, device: Device; dtype: Option<DType>, copy: bool = false, memory_format: Option<MemoryFormat>
    ) -> Tensor
    compute {
        let dtype = dtype.unwrap_or(input.dtype());
        let device = if dtype == DType::Float64 { input.device() } else { device };
        let options = ToOptions::new().dtype(dtype).copy(copy);
        input.to_with(device, if let Some(format) = memory_format { options.memory_format(format) } else { options })
    }

    /// The first elements under another shape, with zeros after them if there are too few.
    pub(crate) fn aten_resize(input: Tensor, size: Ints) -> Tensor
    compute {
        let (flat, count) = (input.ravel()?, Layout::contiguous(&to_shape(size)?)?.numel());
        let lacking = count.saturating_sub(flat.numel());
        (if lacking == 0 { flat.narrow(0, 0, count)? } else { flat.pad([0, lacking])? }).view(size)
    }

    /// Sets the main diagonal of a matrix.
    pub(crate) fn aten_fill_diagonal_(input: Tensor, fill_value: Scalar) -> Tensor
    write {
        ensure!(input.dim() == 2, Unsupported, "only a matrix can be filled, not shape {}", input.shape());
        input.diagonal()?.fill_(fill_value).map(drop)
    }

    /// `empty` with the given strides.
    pub(crate) fn aten_empty_strided(size: Ints, stride: Ints, device: Device; dtype: DType = "float32") -> Tensor
    compute { strided(size, stride, 0, dtype, device) }

    /// The same values with the given strides and offset: the tensor itself if it has them.
    pub(crate) fn aten_laid_out(input: Tensor, stride: Ints, offset: i64) -> Tensor
    compute {
        let (actual, strides) = (input.layout(), to_shape(stride)?);
        ensure!(strides.len() == actual.rank(), Shape, "the strides {strides} do not fit the shape {}", actual.shape);
        let wanted = Layout { shape: actual.shape.clone(), strides, offset: to_size(offset, "an offset")? };
        if actual.same_elements(&wanted) {
            return Ok(input.clone());
        }
        let size: Vec<_> = actual.shape.iter().map(|&size| size as i64).collect();
        let copy = strided(&size, stride, offset, input.dtype(), input.device())?;
        let (mut target, mut source) = (copy.clone(), input.clone());
        // A write cannot go to elements that share memory.
        for dim in (0..size.len()).filter(|&dim| stride[dim] == 0 && size[dim] > 1) {
            (target, source) = (target.narrow(dim, 0, 1)?, source.narrow(dim, 0, 1)?);
        }
        target.copy_(source).map(|_| copy)
    }
}

/// A view of as many zeros as it needs.
fn strided(size: &[i64], stride: &[i64], offset: i64, dtype: DType, device: Device) -> Result<Tensor> {
    let reach = |(&size, &stride): (&i64, &i64)| size.saturating_sub(1).max(0).saturating_mul(stride);
    let count = size.iter().zip(stride).map(reach).fold(offset.saturating_add(1), i64::saturating_add);
    let zeros = Tensor::zeros_with(count, ZerosOptions::new().dtype(dtype).device(device))?;
    zeros.as_strided_with(size, stride, AsStridedOptions::new().storage_offset(offset))
}
