//! What the kernels' tests share: seeded windows in awkward layouts, and a plain way to read them.

use bytemuck::{cast_slice, pod_collect_to_vec};

use crate::{
    DType, Device,
    cpu::access::buffer,
    kernel::Fold,
    tensor::{Layout, Window},
};

pub fn empty(shape: &[usize], dtype: DType) -> Window {
    let window = Window::empty(shape, dtype, Device::Cpu).unwrap();
    // NaN as any float, so that an element that is never written shows.
    buffer(&window.storage).with_bytes_mut(|bytes| bytes.fill(0xff));
    window
}

pub fn window(values: &[f64], shape: &[usize], dtype: DType) -> Window {
    Window::from_bytes(cast_slice(values), shape, DType::Float64, Device::Cpu).unwrap().packed(dtype).unwrap()
}

/// Whole numbers from -4 to 4, whose sums and products are exact, so that results can be compared exactly.
pub fn seeded(seed: u64, shape: &[usize], dtype: DType) -> Window {
    let mut state = seed;
    let mut next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state >> 33) % 9) as f64 - 4.0
    };
    window(&(0..shape.iter().product()).map(&mut next).collect::<Vec<_>>(), shape, dtype)
}

/// Windows of one shape: row-major, column-major, and with an offset and gaps.
pub fn layouts(seed: u64, shape: &[usize], dtype: DType) -> [Window; 3] {
    let dense = seeded(seed, shape, dtype);
    let reversed = dense.with_layout(Layout::dense(shape, 0..shape.len()).unwrap());
    let pairs = seeded(seed, &[shape, &[2]].concat(), dtype);
    [dense, reversed, pairs.with_layout(pairs.layout.clone().selected(shape.len(), 1))]
}

pub fn expanded(window: &Window, shape: &[usize]) -> Window {
    window.with_layout(window.layout.broadcast_to(shape).unwrap())
}

/// Every index of `shape`, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        let mut index = vec![0; shape.len()];
        for dim in (0..shape.len()).rev() {
            (index[dim], rest) = (rest % shape[dim], rest / shape[dim]);
        }
        index
    })
}

/// The place of `index` in row-major order.
pub fn flat(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (index, size)| flat * size + index)
}

/// The elements in row-major order, read without any kernel.
pub fn values(window: &Window) -> Vec<f64> {
    macro_rules! decode {
        ($type:ty, $convert:expr) => {
            buffer(&window.storage).with_bytes(pod_collect_to_vec::<u8, $type>).into_iter().map($convert).collect()
        };
    }
    let all: Vec<f64> = match window.dtype {
        DType::Bool | DType::UInt8 => decode!(u8, f64::from),
        DType::Int8 => decode!(i8, f64::from),
        DType::Int16 => decode!(i16, f64::from),
        DType::Int32 => decode!(i32, f64::from),
        DType::Int64 => decode!(i64, |value| value as f64),
        DType::Float16 => decode!(half::f16, f64::from),
        DType::BFloat16 => decode!(half::bf16, f64::from),
        DType::Float32 => decode!(f32, f64::from),
        DType::Float64 => decode!(f64, f64::from),
    };
    let Layout { shape, strides, offset } = &window.layout;
    indices(shape)
        .map(|index| all[offset + index.iter().zip(&**strides).map(|(i, step)| i * step).sum::<usize>()])
        .collect()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (&a, &e)) in actual.iter().zip(expected).enumerate() {
        let close =
            a == e || (a.is_nan() && e.is_nan()) || (e.is_finite() && (a - e).abs() <= tolerance * (1.0 + e.abs()));
        assert!(close, "element {index} is {a}, not {e}");
    }
}

pub fn folded(fold: Fold, a: f64, b: f64) -> f64 {
    match fold {
        Fold::Sum => a + b,
        Fold::Product => a * b,
        Fold::Max => a.max(b),
        Fold::Min => a.min(b),
    }
}
