//! Runs one seeded case on both devices, and compares all that it wrote, and all that it should have left alone.

use std::fmt::Debug;

use crate::{
    DType::{self, *},
    Device, Result,
    kernel::{Backend, Fold, backend},
    tensor::{Layout, Window},
};

pub const DTYPES: [DType; 9] = [Bool, UInt8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32];
pub const FOLDS: [Fold; 4] = [Fold::Sum, Fold::Product, Fold::Max, Fold::Min];

/// Makes the same windows on either device.
pub struct Rig {
    pub kernels: &'static dyn Backend,
    device: Device,
    state: u64,
}

impl Rig {
    pub fn on(device: Device) -> Self {
        Self::seeded(device, 0x5eed)
    }

    pub fn seeded(device: Device, seed: u64) -> Self {
        Self { kernels: backend(device).unwrap(), device, state: seed }
    }

    /// SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    /// In [-1, 1).
    pub fn real(&mut self) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63)
    }

    pub fn holding<T: bytemuck::Pod>(&self, values: &[T], shape: &[usize], dtype: DType) -> Window {
        Window::from_bytes(bytemuck::cast_slice(values), shape, dtype, self.device).unwrap()
    }

    /// A window whose storage, which goes on past it, holds what `draw` gives.
    pub fn drawn(&mut self, layout: Layout, dtype: DType, draw: impl Fn(&mut Self) -> f64) -> Window {
        self.filled(layout, dtype, &mut |rig| {
            let value = draw(rig);
            match dtype {
                Bool => u64::from(value != 0.0),
                Float16 => half::f16::from_f64(value).to_bits().into(),
                BFloat16 => half::bf16::from_f64(value).to_bits().into(),
                Float32 => (value as f32).to_bits().into(),
                _ => value as i64 as u64,
            }
        })
    }

    fn filled(&mut self, layout: Layout, dtype: DType, bits: &mut dyn FnMut(&mut Self) -> u64) -> Window {
        let count = layout.offset + layout.span() + 3;
        let mut bytes = Vec::new();
        for _ in 0..count {
            bytes.extend_from_slice(&bits(self).to_le_bytes()[..dtype.itemsize()]);
        }
        self.holding(&bytes, &[count], dtype).with_layout(layout)
    }

    /// Floats in [-1, 1), or integers of the dtype's whole range.
    pub fn random(&mut self, layout: Layout, dtype: DType) -> Window {
        if dtype.is_floating_point() {
            return self.drawn(layout, dtype, Self::real);
        }
        self.filled(layout, dtype, &mut |rig| rig.bits() & if dtype == Bool { 1 } else { u64::MAX })
    }

    /// Few distinct values, so that there are ties, with NaN, infinities and both zeros among the floats.
    pub fn tricky(&mut self, layout: Layout, dtype: DType) -> Window {
        let rarity = 2 * layout.shape.iter().max().map_or(1, |&size| size.max(4));
        self.drawn(layout, dtype, |rig| match rig.below(rarity) {
            rare @ 0..4 if dtype.is_floating_point() => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0][rare],
            _ => (rig.real() * 20.0).trunc() * if dtype == Int64 { 1e9 } else { 1.0 },
        })
    }

    /// Large values, which show where a kernel has failed to write.
    pub fn poisoned(&mut self, layout: Layout, dtype: DType) -> Window {
        self.filled(layout, dtype, &mut |rig| if dtype == Bool { rig.bits() & 1 } else { 0x7b7b_7b7b_7b7b_7b7b })
    }

    /// Random floats, with NaN all around and between them.
    pub fn island(&mut self, layout: Layout, dtype: DType) -> Window {
        self.island_of(layout, dtype, Self::real)
    }

    /// A sixteenth in (-1, 1). Sums of their products are exact in `float32`, whatever the order.
    pub fn sixteenth(&mut self) -> f64 {
        (self.real() * 16.0).trunc() / 16.0
    }

    /// What `draw` gives, with NaN all around and between.
    pub fn island_of(&mut self, layout: Layout, dtype: DType, draw: fn(&mut Self) -> f64) -> Window {
        let mut is_inside = vec![false; layout.offset + layout.span()];
        for element in 0..layout.numel() {
            let step = |(at, rest): (usize, usize), (size, stride)| (at + rest % size * stride, rest / size);
            is_inside[layout.dims().fold((layout.offset, element), step).0] = true;
        }
        let next = std::cell::Cell::new(0);
        self.drawn(layout, dtype, |rig| match is_inside.get(next.replace(next.get() + 1)) {
            Some(true) => draw(rig),
            _ => f64::NAN,
        })
    }

    pub fn input(&mut self, shape: &[usize], dtype: DType) -> Window {
        self.random(packed(shape), dtype)
    }

    pub fn strided_input(&mut self, shape: &[usize], dtype: DType) -> Window {
        self.random(scattered(shape), dtype)
    }

    pub fn output(&mut self, shape: &[usize], dtype: DType) -> Window {
        self.poisoned(packed(shape), dtype)
    }
}

/// Contiguous, from an offset that is on no word or binding boundary.
pub fn packed(shape: &[usize]) -> Layout {
    Layout { offset: 67, ..Layout::contiguous(shape).unwrap() }
}

/// Column-major, and with a gap after each element.
pub fn scattered(shape: &[usize]) -> Layout {
    let dense = Layout::dense(shape, 0..shape.len()).unwrap();
    Layout { strides: dense.strides.iter().map(|stride| 2 * stride).collect(), offset: 5, ..dense }
}

/// The values of a contiguous window.
pub fn read<T: bytemuck::Pod>(window: &Window) -> Result<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(&pollster::block_on(window.backend()?.read(window))?))
}

/// The whole storage of `window`, as a vector.
pub fn whole(window: &Window) -> Window {
    window.with_layout(Layout::contiguous(&[window.storage.bytes / window.dtype.itemsize()]).unwrap())
}

/// A copy on the CPU of the whole storage of `window`.
fn storage_of(window: &Window) -> Window {
    let whole = whole(window);
    Window::from_bytes(&read(&whole).unwrap(), whole.shape(), window.dtype, Device::Cpu).unwrap()
}

/// Holds the storage of the window that `case` returns to the CPU's. Floats may differ by `tolerance × (1 + |x|)`, and
/// if that is not 0, 16-bit floats by a rounding too.
#[track_caller]
pub fn compare(label: impl Debug, tolerance: f64, case: impl Fn(&mut Rig) -> Result<Window>) {
    let [expected, actual] = [Device::Cpu, Device::Gpu].map(|device| match case(&mut Rig::on(device)) {
        Ok(window) => storage_of(&window),
        Err(error) => panic!("{label:?} on the {device}: {error}"),
    });
    if let Some(difference) = difference(&expected, &actual, tolerance) {
        panic!("{label:?} {difference}");
    }
}

/// The first place where two CPU windows differ by more than [`compare`] allows.
pub fn difference(expected: &Window, actual: &Window, tolerance: f64) -> Option<String> {
    if !expected.dtype.is_floating_point() {
        let [expected, actual] = [expected, actual].map(|window| read::<i64>(&window.copied(Int64).unwrap()).unwrap());
        let at = (0..expected.len()).find(|&at| actual[at] != expected[at])?;
        return Some(format!("at {at}: {}, not {}", actual[at], expected[at]));
    }
    let tolerance = match expected.dtype {
        Float16 if tolerance > 0.0 => tolerance + 2f64.powi(-10),
        BFloat16 if tolerance > 0.0 => tolerance + 2f64.powi(-7),
        _ => tolerance,
    };
    let [expected, actual] = [expected, actual].map(|window| read::<f64>(&window.copied(Float64).unwrap()).unwrap());
    expected.into_iter().zip(actual).enumerate().find_map(|(at, (expected, actual))| {
        let close = expected.is_finite() && (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
        let same = actual == expected || (actual.is_nan() && expected.is_nan());
        (!close && !same).then(|| format!("at {at}: {actual:e}, not {expected:e}"))
    })
}
