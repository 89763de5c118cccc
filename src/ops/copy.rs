//! Copies, conversions and fills.

use crate::ops::{memory_format::layout_like, prelude::*};

ops! {
    /// A copy in new memory, through which gradients flow.
    [named("clone")]
    pub fn deep_clone(input: Tensor;; memory_format: Option<MemoryFormat>) -> Tensor
    compute { converted(&input.window(), input.dtype(), memory_format) }
    backward CloneBackward0 { input: |grad| grad }

    /// The tensor itself if its elements lie without gaps, in row-major order or in `memory_format`, else such a copy.
    [at(Op::METHOD)]
    pub fn contiguous(input: Tensor;; memory_format: Option<MemoryFormat>) -> Tensor
    compute {
        let format = memory_format.unwrap_or(MemoryFormat::Contiguous);
        let is_there = match format {
            MemoryFormat::Contiguous | MemoryFormat::Preserve => input.is_contiguous(),
            _ => {
                let layout = Layout { offset: 0, ..input.layout() };
                layout.same_elements(&layout_like(&layout, memory_format)?)
            }
        };
        if is_there {
            return Ok(input.clone());
        }
        ensure!(format != MemoryFormat::Preserve, Value, "\"preserve_format\" names no order for the copy");
        input.deep_clone_with(DeepCloneOptions::new().memory_format(format))
    }

    /// A row-major copy.
    pub(crate) fn row_major_copy(input: Tensor) -> Tensor
    compute { input.window().copied(input.dtype()) }
    backward CloneBackward0 { input: |grad| grad }

    /// The same memory without history. Autograd still notices a write through it to a value that it has saved.
    pub fn detach(input: Tensor) -> Tensor
    compute { Ok(input.alias(input.window())) }

    /// The values as `dtype`: the tensor itself if it already is that, unless `copy` is set.
    [named("to"), at(Op::METHOD)]
    pub fn to_dtype(
        input: Tensor, dtype: DType; non_blocking: bool = false, copy: bool = false; memory_format: Option<MemoryFormat>
    ) -> Tensor
    compute { to_target(input, dtype, input.device(), (non_blocking, copy), memory_format) }

    /// The values on `device`: the tensor itself if it is there, unless `copy` is set. From the GPU, use `cpu`.
    [at(Op::METHOD)]
    pub fn to(
        input: Tensor, device: Device; dtype: Option<DType>, non_blocking: bool = false, copy: bool = false;
        memory_format: Option<MemoryFormat>
    ) -> Tensor
    compute { to_target(input, dtype.unwrap_or(input.dtype()), device, (non_blocking, copy), memory_format) }

    /// The values with the dtype and device of `other`.
    [named("to"), at(Op::METHOD)]
    pub fn to_like(
        input: Tensor, other: Tensor; non_blocking: bool = false, copy: bool = false;
        memory_format: Option<MemoryFormat>
    ) -> Tensor
    compute { to_target(input, other.dtype(), other.device(), (non_blocking, copy), memory_format) }

    /// The values in `memory_format`: the tensor itself if they already are.
    [named("to"), at(Op::METHOD)]
    pub fn to_memory_format(input: Tensor, memory_format: MemoryFormat) -> Tensor
    compute { to_target(input, input.dtype(), input.device(), (false, false), Some(memory_format)) }

    /// The values with the dtype and device of `other`.
    [at(Op::METHOD)]
    pub fn type_as(input: Tensor, other: Tensor) -> Tensor
    compute { input.to_like(other) }

    /// A converted copy.
    pub(crate) fn to_copy(input: Tensor, dtype: DType, device: Device) -> Tensor
    compute {
        let source = input.window();
        if source.device() == device { converted(&source, dtype, None) } else { uploaded(&source, dtype, device) }
    }
    backward ToCopyBackward0 { input: |grad| grad }

    /// Overwrites the elements with those of `src`, broadcast and converted. `src` may be on the CPU.
    [at(Op::METHOD)]
    pub fn copy_(input: Tensor, src: Tensor; non_blocking: bool = false) -> Tensor
    write {
        let _ = non_blocking;
        let (target, mut source) = (input.window(), src.window());
        if source.device() != target.device() {
            source = uploaded(&source, target.dtype, target.device())?;
        }
        source.layout = source.layout.broadcast_to(target.shape())?;
        target.backend()?.copy(&source, &target)
    }
    backward CopyBackwards { input: |grad| grad.zeros_like(), src: |grad| grad }

    /// Sets every element to `value`, a number or a 0-d tensor.
    pub fn fill_(input: Tensor, value: Operand) -> Tensor
    write {
        // Unlike other writes, a fill has one answer for elements that share memory.
        let mut distinct = input.clone();
        for (dim, _) in input.layout().dims().enumerate().filter(|&(_, (size, stride))| size > 1 && stride == 0) {
            distinct = distinct.narrow(dim, 0, 1)?;
        }
        distinct.fill_distinct_(value).map(drop)
    }

    /// `fill_` where no elements share memory.
    pub(crate) fn fill_distinct_(input: Tensor, value: Operand) -> Tensor
    write {
        match value {
            TensorOrScalar::Scalar(number) => fill(&input.window(), number),
            TensorOrScalar::Tensor(value) => {
                ensure!(value.dim() == 0, Shape, "the value must be a 0-d tensor, not one of shape {}", value.shape());
                input.copy_(value).map(drop)
            }
        }
    }
    backward FillBackward2 { input: |grad| grad.zeros_like(), value: |grad| grad }

    /// Sets every element to 0.
    pub fn zero_(input: Tensor) -> Tensor
    write { input.fill_(0).map(drop) }

    /// The values as `bool`.
    [at(Op::METHOD)]
    pub fn bool(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Bool) }

    /// The values as `uint8`.
    [at(Op::METHOD)]
    pub fn byte(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::UInt8) }

    /// The values as `int8`.
    [at(Op::METHOD)]
    pub fn char(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Int8) }

    /// The values as `int16`.
    [at(Op::METHOD)]
    pub fn short(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Int16) }

    /// The values as `int32`.
    [at(Op::METHOD)]
    pub fn int(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Int32) }

    /// The values as `int64`.
    [at(Op::METHOD)]
    pub fn long(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Int64) }

    /// The values as `float16`.
    [at(Op::METHOD)]
    pub fn half(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Float16) }

    /// The values as `bfloat16`.
    [at(Op::METHOD)]
    pub fn bfloat16(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::BFloat16) }

    /// The values as `float32`.
    [at(Op::METHOD)]
    pub fn float(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Float32) }

    /// The values as `float64`.
    [at(Op::METHOD)]
    pub fn double(input: Tensor) -> Tensor
    compute { input.to_dtype(DType::Float64) }
}

/// What every overload of `to` does. An upload never blocks, so of the two flags only `copy` matters.
fn to_target(
    input: &Tensor,
    dtype: DType,
    device: Device,
    (_non_blocking, copy): (bool, bool),
    format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let is_there = input.dtype() == dtype && input.device() == device;
    let moved = if is_there && !copy { input.clone() } else { input.to_copy(dtype, device)? };
    match format {
        None | Some(MemoryFormat::Preserve) => Ok(moved),
        Some(format) => moved.contiguous_with(ContiguousOptions::new().memory_format(format)),
    }
}

/// A copy on the same device.
fn converted(source: &Window, dtype: DType, format: Option<MemoryFormat>) -> Result<Window> {
    let copy = Window::allocate(layout_like(&source.layout, format)?, dtype, source.device())?;
    copy.backend()?.copy(source, &copy).map(|()| copy)
}

/// A copy on another device, which no op can make from the GPU.
fn uploaded(source: &Window, dtype: DType, device: Device) -> Result<Window> {
    ensure!(
        source.device() == Device::Cpu,
        Device,
        "values come back from the GPU only by a read: await x.cpu(), or model.cpu() for a module"
    );
    source.uploaded(dtype, device)
}

/// Writes `value` to each element of `target`.
pub(super) fn fill(target: &Window, value: Scalar) -> Result<()> {
    value.check_fits(target.dtype)?;
    let value = [crate::kernel::Input::Scalar(value)];
    target.backend()?.map(formula!(|x| float: x, int: x), target.dtype.widened(), &value, target)
}
