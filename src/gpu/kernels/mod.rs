//! The host's side of each kernel family: which shader runs, on what, in how many passes.
//!
//! Note [short loops]. No thread loops for long, however the work is shaped. That keeps a GPU busy, and some drivers
//! silently end a thread's loops after 65,535 turns in all.

pub(super) mod attention;
pub(super) mod convolution;
pub(super) mod generate;
pub(super) mod index;
pub(super) mod map;
pub(super) mod matmul;
mod pieces;
pub(super) mod pool;
pub(super) mod quantized;
pub(super) mod reduce;
pub(super) mod rows;
pub(super) mod scan;
pub(super) mod sort;

use super::shader::Name;
use crate::{
    DType, Device, Dims, Result, Scalar,
    kernel::Fold,
    tensor::{Layout, Window},
};

/// A window for what one pass leaves for the next.
fn scratch(shape: &[usize], dtype: DType) -> Result<Window> {
    Window::empty(shape, dtype, Device::Gpu)
}

/// The same elements as integers, which move without a change to any bit.
fn as_bits(window: &Window) -> Window {
    let dtype = [DType::UInt8, DType::Int16, DType::Int32, DType::Int64][window.dtype.itemsize().ilog2() as usize];
    Window { dtype, ..window.clone() }
}

fn reshaped(window: &Window, change: impl FnOnce(Layout) -> Layout) -> Window {
    window.with_layout(change(window.layout.clone()))
}

/// The dimensions from the slowest to the fastest. In that order, a dense window is contiguous.
fn memory_order(layout: &Layout) -> Dims {
    let mut order: Dims = (0..layout.rank()).collect();
    order.sort_unstable_by_key(|&dim| std::cmp::Reverse((layout.strides[dim], layout.rank() - dim)));
    order
}

/// The lines of a window along one dimension. A 0-d window is one line.
struct Lines {
    length: usize,
    stride: usize,
    /// The shape with that dimension at 1.
    others: Dims,
}

impl Lines {
    fn new(window: &Window, dim: usize) -> Self {
        let (length, stride) = window.layout.dims().nth(dim).unwrap_or((1, 0));
        let others = window.shape().iter().enumerate().map(|(at, &size)| if at == dim { 1 } else { size });
        Self { length, stride, others: others.collect() }
    }
}

/// Its name in the shaders' prelude.
fn fold_function(fold: Fold) -> Name {
    match fold {
        Fold::Sum => "T_add",
        Fold::Product => "T_mul",
        Fold::Max => "T_max",
        Fold::Min => "T_min",
    }
}

/// The value of `dtype` that leaves any other as it is.
fn neutral(fold: Fold, dtype: DType) -> Scalar {
    match (fold, dtype.integer_range()) {
        (Fold::Sum, _) => Scalar::Int(0),
        (Fold::Product, _) => Scalar::Int(1),
        (Fold::Max, Some((least, _))) => Scalar::Int(least),
        (Fold::Min, Some((_, greatest))) => Scalar::Int(greatest),
        (Fold::Max, None) => Scalar::Float(f64::NEG_INFINITY),
        (Fold::Min, None) => Scalar::Float(f64::INFINITY),
    }
}
