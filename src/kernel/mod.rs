//! The contract between ops and devices: a few kernel families, which every back end implements.
//!
//! Note [what kernels may assume]. The op has checked devices, dtypes and shapes, and allocated the outputs. Unless a
//! method says otherwise, a window may have any strides (0 too, on inputs), any offset, any rank from 0 up and no
//! elements at all. No output shares an element with an input, though it may share a storage. Fresh outputs hold
//! garbage, so a kernel writes every element.
//! 16-bit floats are computed in `float32` and rounded once, to nearest even.

#[macro_use]
mod formula;
mod attention;
mod blame;
mod packing;
mod spatial;

use std::{future::Future, pin::Pin};

pub(crate) use attention::*;
pub(crate) use blame::*;
pub(crate) use formula::*;
pub(crate) use packing::*;
pub(crate) use spatial::*;

use crate::{
    DType, Device, MemoryStats, Result, Scalar,
    tensor::{Buffer, Storage, Window},
};

/// Bytes on their way back from a device.
#[cfg(not(target_family = "wasm"))]
pub(crate) type Readback = Pin<Box<dyn Future<Output = Result<Vec<u8>>> + Send>>;
#[cfg(target_family = "wasm")]
pub(crate) type Readback = Pin<Box<dyn Future<Output = Result<Vec<u8>>>>>;

/// One operand of a pointwise kernel.
#[derive(Clone)]
pub(crate) enum Input {
    Window(Window),
    Scalar(Scalar),
}

/// How many values fold into one. `Max` and `Min` give NaN if any value is NaN. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    Sum,
    Product,
    Max,
    Min,
}

/// Which end of an order is wanted. NaN beats every number at either end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extreme {
    Max,
    Min,
}

/// Whether an index may count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Negatives {
    Wrap,
    Refuse,
}

/// The index by which an op makes a gather fail, when it finds on the device that its arguments do not fit together.
pub(crate) const FAILED_CHECK: i64 = i64::MIN + 1;

/// What [`Backend::random`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Distribution {
    /// `float32` or `float64` in [0, 1).
    Uniform,
    /// `float32` or `float64`, with mean 0 and variance 1.
    Normal,
    /// `int64` in [0, 2^63).
    Bits,
}

/// A place in the Philox4x32-10 stream of one seed. Drawing `n` elements uses at most `n` counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Philox {
    pub seed: u64,
    pub counter: u64,
}

/// A normalisation of the last dimension: `(x - mean) / sqrt(variance + eps) * weight + bias`.
pub(crate) struct Normalization<'a> {
    /// If false, the mean is taken to be 0, which gives RMS normalisation.
    pub centered: bool,
    pub eps: f64,
    pub weight: Option<&'a Window>,
    pub bias: Option<&'a Window>,
}

/// A device's memory and kernels. See Note [what kernels may assume].
pub(crate) trait Backend {
    /// A block of at least `bytes`, which may be 0.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    fn memory_stats(&self) -> MemoryStats;

    fn empty_cache(&self);

    /// Fills part of a storage that no kernel has used yet. `byte_offset` is a multiple of 8.
    fn write(&self, storage: &Storage, byte_offset: usize, bytes: &[u8]) -> Result<()>;

    /// The bytes of a contiguous window as they are now, whatever is written before the future is awaited.
    fn read(&self, input: &Window) -> Readback;

    /// Converts `input` to the dtype of `out`, which has its shape, as C does; to `bool`, all but zero is true.
    /// Within one dtype the bits are kept.
    fn copy(&self, input: &Window, out: &Window) -> Result<()>;

    /// Evaluates `formula` for each element. Every window has the shape of `out`, and may be `out` itself.
    ///
    /// Operands are converted to `compute`, which is never a 16-bit float, and the result to the dtype of `out`.
    /// `compute` picks the expression. Integer expressions may be evaluated in a wider type, and wrap when stored.
    fn map(&self, formula: &'static Formula, compute: DType, inputs: &[Input], out: &Window) -> Result<()>;

    /// Writes 0, 1, 2, … to a contiguous `int64` window.
    fn iota(&self, out: &Window) -> Result<()>;

    /// Fills a contiguous window, alike on every device and for every number of threads.
    fn random(&self, distribution: Distribution, stream: Philox, out: &Window) -> Result<()>;

    /// Folds the dimensions in which `out`, which is contiguous and of the same rank, has size 1.
    ///
    /// Values are converted to, and accumulated in, the dtype of `out`. A float result is divided by `divisor` before
    /// it is rounded. Long sums keep their accuracy. `Max` and `Min` are never asked to fold nothing.
    fn reduce(&self, fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()>;

    /// The first index of the extreme along `dim`, which is not empty.
    /// `indices` is contiguous `int64`, of size 1 there.
    fn arg_reduce(&self, extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()>;

    /// The inclusive running fold along `dim`. `out` is contiguous, with the shape and dtype of `input`.
    fn scan(&self, fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()>;

    /// The stable order along the last dimension, in which NaN is the greatest value and -0 equals 0.
    /// `indices` is contiguous `int64`, of the same shape.
    fn argsort(&self, input: &Window, descending: bool, indices: &Window) -> Result<()>;

    /// `out[i, j, k] = input[i, index[i, j, k], k]`, here for `dim` 1.
    ///
    /// `index` is `int64` or `int32`, has the shape of the contiguous `out`, and is nowhere larger than `input` but
    /// along `dim`. It often has strides of 0: that is how whole rows are picked. An index out of range is an `Index`
    /// error, which a device with its own clock reports at the next read, blaming [`current_op`].
    fn gather(&self, input: &Window, dim: usize, index: &Window, negatives: Negatives, out: &Window) -> Result<()>;

    /// `out[i, index[i, j, k], k] = source[i, j, k]`, here for `dim` 1, or with `fold`, folded into what is there.
    ///
    /// `source` has the shape of `index` and the dtype of `out`. Indices are as for [`Backend::gather`]. Without
    /// `fold`, one of the values for a repeated index stays, whole.
    fn scatter(
        &self,
        fold: Option<Fold>,
        source: &Window,
        dim: usize,
        index: &Window,
        negatives: Negatives,
        out: &Window,
    ) -> Result<()>;

    /// `[…, m, k] × […, k, n] + bias` into a contiguous `[…, m, n]`, all of one float dtype.
    /// Batch dimensions are equal, having been broadcast, and so is `bias` to the shape of `out`. `k` may be 0.
    fn matmul(&self, a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()>;

    /// Fills the blocks of `out` from a `float32` matrix.
    /// Here and in the next two kernels, all windows are contiguous and not empty.
    fn quantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()>;

    /// The `float32` matrix that a quantised `weight` stands for.
    fn dequantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()>;

    /// `[m, k] × [n, k]ᵀ + [n]` into `[m, n]`, for a small `m` and a quantised `weight`.
    /// The rest are of one float dtype.
    fn quantized_linear(
        &self,
        packing: Packing,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()>;

    /// Cross-correlates `input` with `weight`, and adds `bias` to each channel. All are contiguous, of one float dtype.
    fn convolve(
        &self,
        geometry: &Convolution,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()>;

    /// The gradient of [`Backend::convolve`] for its input, which is also transposed convolution.
    fn convolve_input_grad(&self, geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()>;

    /// The gradient of [`Backend::convolve`] for its weight.
    fn convolve_weight_grad(&self, geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()>;

    /// Each pool's maximum, of any dtype, and its `int64` index within the plane: the first, or the last NaN, as in
    /// PyTorch. All are contiguous.
    fn max_pool(&self, pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()>;

    /// Each pool's sum. Both are contiguous, of one float dtype.
    fn sum_pool(&self, pooling: &Pooling, input: &Window, out: &Window) -> Result<()>;

    /// The gradient of [`Backend::sum_pool`]: each element of `out` sums `grad` over the pools that hold it.
    fn sum_pool_grad(&self, pooling: &Pooling, grad: &Window, out: &Window) -> Result<()>;

    /// Softmax, or its logarithm, of each row of a contiguous float `[rows, n]`. A row of -∞ gives NaN.
    fn softmax(&self, input: &Window, log: bool, out: &Window) -> Result<()>;

    /// Normalises each row of `[rows, n]`, by a weight and bias of `[n]`. All are contiguous, of one float dtype.
    /// The variance stays accurate when the mean is far from 0.
    fn normalize(&self, normalization: &Normalization, input: &Window, out: &Window) -> Result<()>;

    /// Attends into `[…, targets, ev]`, whose rows are dense. `statistics` is contiguous `float32` `[…, targets, 2]`:
    /// each query's greatest score, but at least `f32::MIN`, and the sum of `exp(score - greatest)`. Each has its own
    /// storage.
    fn attend(&self, attention: &Attention, out: &Window, statistics: &Window) -> Result<()>;

    /// The gradients of [`Backend::attend`] for the query, key and value: contiguous `float32`, each on its own
    /// storage.
    fn attend_grad(&self, attention: &Attention, upstream: &Upstream, grads: [&Window; 3]) -> Result<()>;
}

/// The back end of `device`.
pub(crate) fn backend(device: Device) -> Result<&'static dyn Backend> {
    match device {
        Device::Cpu => Ok(&crate::cpu::Cpu),
        #[cfg(feature = "gpu")]
        Device::Gpu => Ok(&crate::gpu::Gpu),
        #[cfg(not(feature = "gpu"))]
        Device::Gpu => bail!(Device, "this build of cresset has no GPU: turn on the crate's \"gpu\" feature"),
    }
}

impl Device {
    /// What this device's allocator holds. A device that is not there holds nothing.
    pub fn memory_stats(self) -> MemoryStats {
        backend(self).map(Backend::memory_stats).unwrap_or_default()
    }

    /// Gives the memory that no tensor uses back to the system.
    pub fn empty_cache(self) {
        if let Ok(backend) = backend(self) {
            backend.empty_cache();
        }
    }
}
