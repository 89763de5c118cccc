//! Copies, conversions and fills.

use crate::ops::prelude::*;

ops! {
    /// A copy in new memory, through which gradients flow.
    [named("clone")]
    pub fn deep_clone(input: Tensor) -> Tensor
    compute { converted(input, input.dtype(), input.device()) }
    backward CloneBackward0 { input: |grad| grad }

    /// The tensor itself if its elements lie in row-major order without gaps, else such a copy.
    [at(Op::METHOD)]
    pub fn contiguous(input: Tensor) -> Tensor
    compute { if input.is_contiguous() { Ok(input.clone()) } else { input.row_major_copy() } }

    /// A row-major copy.
    pub(crate) fn row_major_copy(input: Tensor) -> Tensor
    compute { input.window().copied(input.dtype()) }
    backward CloneBackward0 { input: |grad| grad }

    /// The same memory without history. Writes to it still count against what autograd has saved.
    pub fn detach(input: Tensor) -> Tensor
    compute { Ok(input.alias(input.window())) }

    /// The values as `dtype`: the tensor itself if it already is that, unless `copy` is set.
    [named("to"), at(Op::METHOD)]
    pub fn to_dtype(input: Tensor, dtype: DType; non_blocking: bool = false, copy: bool = false) -> Tensor
    compute { moved(input, dtype, input.device(), (non_blocking, copy)) }

    /// The values on `device`: the tensor itself if it is there, unless `copy` is set. `cpu` leads back from the GPU.
    [at(Op::METHOD)]
    pub fn to(input: Tensor, device: Device; dtype: Option<DType>, non_blocking: bool = false, copy: bool = false) -> Tensor
    compute { moved(input, dtype.unwrap_or(input.dtype()), device, (non_blocking, copy)) }

    /// The values with the dtype and device of `other`.
    [named("to"), at(Op::METHOD)]
    pub fn to_like(input: Tensor, other: Tensor; non_blocking: bool = false, copy: bool = false) -> Tensor
    compute { moved(input, other.dtype(), other.device(), (non_blocking, copy)) }

    /// The values with the dtype and device of `other`.
    [at(Op::METHOD)]
    pub fn type_as(input: Tensor, other: Tensor) -> Tensor
    compute { input.to_like(other) }

    /// A converted copy.
    pub(crate) fn to_copy(input: Tensor, dtype: DType, device: Device) -> Tensor
    compute { converted(input, dtype, device) }
    backward ToCopyBackward0 { input: |grad| grad }

    /// Overwrites the elements with those of `src`, broadcast and converted. `src` may be on the CPU.
    [at(Op::METHOD)]
    pub fn copy_(input: Tensor, src: Tensor; non_blocking: bool = false) -> Tensor
    write {
        let (target, mut source, _) = (input.window(), src.window(), non_blocking);
        if source.device() != target.device() {
            source = crossed(&source, target.dtype, target.device())?;
        }
        source.layout = source.layout.broadcast_to(target.shape())?;
        target.backend()?.copy(&source, &target)
    }
    backward CopyBackwards { input: |grad| grad.zeros_like(), src: |grad| grad }

    /// Sets every element to `value`, a number or a 0-d tensor.
    [at(Op::METHOD)]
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
    [at(Op::METHOD)]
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

/// An upload never blocks, so of the two flags only `copy` matters.
fn moved(input: &Tensor, dtype: DType, device: Device, (_non_blocking, copy): (bool, bool)) -> Result<Tensor> {
    let is_there = input.dtype() == dtype && input.device() == device;
    if is_there && !copy { Ok(input.clone()) } else { input.to_copy(dtype, device) }
}

fn converted(input: &Tensor, dtype: DType, device: Device) -> Result<Window> {
    let source = input.window();
    if source.device() != device {
        return crossed(&source, dtype, device);
    }
    let copy = Window::allocate(source.layout.compacted()?, dtype, device)?;
    copy.backend()?.copy(&source, &copy).map(|()| copy)
}

fn crossed(source: &Window, dtype: DType, device: Device) -> Result<Window> {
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
