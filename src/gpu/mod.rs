#![allow(unused)]
use crate::{
    kernel::*,
    tensor::{Storage, Window},
    *,
};
pub(crate) struct Gpu;
pub(crate) struct Buffer;
impl Backend for Gpu {
    fn allocate(&self, bytes: usize) -> Result<crate::tensor::Buffer> {
        todo!()
    }
    fn memory_stats(&self) -> MemoryStats {
        todo!()
    }
    fn write(&self, storage: &Storage, byte_offset: usize, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    fn read(&self, input: &Window) -> Readback {
        todo!()
    }
    fn copy(&self, input: &Window, out: &Window) -> Result<()> {
        todo!()
    }
    fn map(&self, formula: &'static Formula, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
        todo!()
    }
    fn iota(&self, out: &Window) -> Result<()> {
        todo!()
    }
    fn random(&self, distribution: Distribution, stream: Philox, out: &Window) -> Result<()> {
        todo!()
    }
    fn reduce(&self, fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> {
        todo!()
    }
    fn arg_reduce(&self, extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> {
        todo!()
    }
    fn scan(&self, fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
        todo!()
    }
    fn argsort(&self, input: &Window, descending: bool, indices: &Window) -> Result<()> {
        todo!()
    }
    fn gather(&self, input: &Window, dim: usize, index: &Window, negatives: Negatives, out: &Window) -> Result<()> {
        todo!()
    }
    fn scatter(
        &self,
        fold: Option<Fold>,
        source: &Window,
        dim: usize,
        index: &Window,
        negatives: Negatives,
        out: &Window,
    ) -> Result<()> {
        todo!()
    }
    fn matmul(&self, a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
        todo!()
    }
    fn convolve(
        &self,
        geometry: &Convolution,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()> {
        todo!()
    }
    fn convolve_input_grad(&self, geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()> {
        todo!()
    }
    fn convolve_weight_grad(&self, geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()> {
        todo!()
    }
    fn max_pool(&self, pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> {
        todo!()
    }
    fn sum_pool(&self, pooling: &Pooling, input: &Window, out: &Window) -> Result<()> {
        todo!()
    }
    fn sum_pool_grad(&self, pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> {
        todo!()
    }
    fn softmax(&self, input: &Window, log: bool, out: &Window) -> Result<()> {
        todo!()
    }
    fn normalize(&self, normalization: &Normalization, input: &Window, out: &Window) -> Result<()> {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    default_limits: bool,
}
impl Options {
    pub fn new() -> Self {
        Self::default()
    }
    pub fn default_limits(mut self, default_limits: bool) -> Self {
        self.default_limits = default_limits;
        self
    }
}
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Info {
    pub name: String,
    pub software: bool,
    pub limits: Vec<(&'static str, u64)>,
    pub unavailable_reason: Option<String>,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    pub dispatches: u64,
    pub submits: u64,
    pub pipelines: u64,
}
/// Fails with a `Device` error when there is no GPU; `info().unavailable_reason` then keeps the reason.
pub async fn init(options: Options) -> Result<()> {
    bail!(Device, "the GPU back end is not built yet")
}
#[cfg(not(target_family = "wasm"))]
pub fn init_blocking(options: Options) -> Result<()> {
    pollster::block_on(init(options))
}
pub fn is_available() -> bool {
    false
}
pub fn info() -> Info {
    Info::default()
}
pub fn stats() -> Stats {
    Stats::default()
}
pub fn synchronize() -> impl Future<Output = Result<()>> {
    async { Ok(()) }
}
#[cfg(not(target_family = "wasm"))]
pub fn synchronize_blocking() -> Result<()> {
    pollster::block_on(synchronize())
}
pub fn empty_cache() {}
