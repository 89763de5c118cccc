//! Lets a kernel that is written for one arithmetic type take windows of other dtypes, by converting them whole.

use std::borrow::Cow;

use bytemuck::cast_slice_mut;

use super::{
    access::{ByteKernel, MAX_INPUTS, typed, with_bytes},
    axes::distinct,
    copy::copy,
    number::Float,
};
use crate::{DType, Device, Result, tensor::Window};

/// Lets `kernel` fill `out` as `dtype`: directly, or through a contiguous window that is then converted.
#[inline(never)]
pub(super) fn fill_as(dtype: DType, out: &Window, kernel: &dyn Fn(&Window) -> Result<()>) -> Result<()> {
    if out.dtype == dtype {
        return kernel(out);
    }
    let wide = Window::empty(out.shape(), dtype, Device::Cpu)?;
    kernel(&wide)?;
    copy(&wide, out)
}

/// Runs a float kernel on contiguous windows as `T`. 16-bit floats are widened on the way in, and rounded on the way
/// out.
pub(super) fn with_floats<T: Float, const I: usize>(
    inputs: [Option<&Window>; I],
    out: &Window,
    kernel: impl Fn([&[T]; I], &mut [T]) -> Result<()>,
) -> Result<()> {
    with_packed(T::DTYPE, &inputs, out, &|inputs, [out, _]| kernel(typed(inputs), cast_slice_mut(out)))
}

#[inline(never)]
fn with_packed(dtype: DType, inputs: &[Option<&Window>], out: &Window, kernel: &ByteKernel) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    let mut packed = [const { None }; MAX_INPUTS];
    for (packed, input) in packed.iter_mut().zip(inputs) {
        *packed = input.map(|input| input.packed(dtype)).transpose()?;
    }
    fill_as(dtype, out, &|out| with_bytes(&packed.each_ref().map(Option::as_ref), &[out], kernel))
}

/// `window` as `dtype`, with any strides. What it only repeats is converted once.
#[inline(never)]
pub(super) fn converted(window: &Window, dtype: DType) -> Result<Cow<'_, Window>> {
    if window.dtype == dtype {
        return Ok(Cow::Borrowed(window));
    }
    let copy = window.with_layout(distinct(&window.layout)).copied(dtype)?;
    Ok(Cow::Owned(copy.with_layout(copy.layout.broadcast_to(window.shape())?)))
}
