//! Tensors that hold one value, or none yet.

use crate::ops::{copy::fill, memory_format::layout_like, prelude::*};

/// Declares a row that takes a size, one that is like another tensor, and one that has only its dtype and device.
macro_rules! fillers {
    ($(
        #[doc = $plain_doc:literal] $plain:ident
        #[doc = $like_doc:literal] $like:ident
        #[doc = $new_doc:literal] $new:ident
        ($($value:ident)?) => $fill:expr, $default_dtype:expr;
    )+) => { ops! {$(
        #[doc = $plain_doc]
        pub fn $plain(
            size: Ints $(, $value: Scalar)?;; dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
        ) -> Tensor
        compute {
            let layout = Layout::contiguous(&to_shape(size)?)?;
            filled(layout, $fill, dtype.unwrap_or($default_dtype), device.unwrap_or_default(), requires_grad)
        }

        #[doc = $like_doc]
        [at(Op::TORCH)]
        pub fn $like(
            input: Tensor $(, $value: Scalar)?;;
            dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false,
            memory_format: Option<MemoryFormat>
        ) -> Tensor
        compute {
            let layout = layout_like(&input.layout(), memory_format)?;
            filled(layout, $fill, dtype.unwrap_or(input.dtype()), device.unwrap_or(input.device()), requires_grad)
        }

        #[doc = $new_doc]
        [at(Op::METHOD)]
        pub fn $new(
            input: Tensor, size: Ints $(, $value: Scalar)?;;
            dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
        ) -> Tensor
        compute {
            let layout = Layout::contiguous(&to_shape(size)?)?;
            filled(layout, $fill, dtype.unwrap_or(input.dtype()), device.unwrap_or(input.device()), requires_grad)
        }
    )+}};
}

fillers! {
    /// A tensor whose elements hold anything until they are written.
    empty
    /// `empty` with the shape, dtype and device of `input`.
    empty_like
    /// `empty` with this tensor's dtype and device.
    new_empty
    () => None, DType::Float32;

    /// A tensor of zeros.
    zeros
    /// Zeros with the shape, dtype and device of `input`.
    zeros_like
    /// Zeros with this tensor's dtype and device.
    new_zeros
    () => Some(Scalar::Int(0)), DType::Float32;

    /// A tensor of ones.
    ones
    /// Ones with the shape, dtype and device of `input`.
    ones_like
    /// Ones with this tensor's dtype and device.
    new_ones
    () => Some(Scalar::Int(1)), DType::Float32;

    /// A tensor that holds `fill_value` everywhere.
    full
    /// `fill_value` with the shape, dtype and device of `input`.
    full_like
    /// `fill_value` with this tensor's dtype and device.
    new_full
    (fill_value) => Some(fill_value), fill_value.dtype();
}

pub(super) fn filled(
    layout: Layout,
    value: Option<Scalar>,
    dtype: DType,
    device: Device,
    requires_grad: bool,
) -> Result<Tensor> {
    let window = Window::allocate(layout, dtype, device)?;
    // A `bool` may hold nothing but 0 or 1.
    if let Some(value) = value.or((dtype == DType::Bool).then_some(Scalar::Int(0))) {
        fill(&window, value)?;
    }
    leaf(Tensor::from_window(window), requires_grad)
}

/// What a creation op does with its `requires_grad` argument.
pub(in crate::ops) fn leaf(tensor: Tensor, requires_grad: bool) -> Result<Tensor> {
    if requires_grad { tensor.requires_grad_(true) } else { Ok(tensor) }
}
