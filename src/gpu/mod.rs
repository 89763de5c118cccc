#![allow(unused)]
use crate::{*, kernel::*, tensor::{Storage, Window}};
pub(crate) struct Gpu;
pub(crate) struct Buffer;
impl Backend for Gpu {
    fn allocate(&self, bytes: usize) -> Result<crate::tensor::Buffer> { todo!() }
    fn memory_stats(&self) -> MemoryStats { todo!() }
    fn write(&self, storage: &Storage, byte_offset: usize, bytes: &[u8]) -> Result<()> { todo!() }
    fn read(&self, input: &Window) -> Readback { todo!() }
    fn copy(&self, input: &Window, out: &Window) -> Result<()> { todo!() }
    fn map(&self, formula: &'static Formula, compute: DType, inputs: &[Input], out: &Window) -> Result<()> { todo!() }
    fn iota(&self, out: &Window) -> Result<()> { todo!() }
    fn random(&self, distribution: Distribution, stream: Philox, out: &Window) -> Result<()> { todo!() }
    fn reduce(&self, fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> { todo!() }
    fn arg_reduce(&self, extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> { todo!() }
    fn scan(&self, fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> { todo!() }
    fn argsort(&self, input: &Window, descending: bool, indices: &Window) -> Result<()> { todo!() }
    fn gather(&self, input: &Window, dim: usize, index: &Window, negatives: Negatives, out: &Window) -> Result<()> { todo!() }
    fn scatter(
        &self,
        fold: Option<Fold>,
        source: &Window,
        dim: usize,
        index: &Window,
        negatives: Negatives,
        out: &Window,
    ) -> Result<()> { todo!() }
    fn matmul(&self, a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> { todo!() }
    fn convolve(
        &self,
        geometry: &Convolution,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()> { todo!() }
    fn convolve_input_grad(&self, geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()> { todo!() }
    fn convolve_weight_grad(&self, geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()> { todo!() }
    fn max_pool(&self, pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> { todo!() }
    fn sum_pool(&self, pooling: &Pooling, input: &Window, out: &Window) -> Result<()> { todo!() }
    fn sum_pool_grad(&self, pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> { todo!() }
    fn softmax(&self, input: &Window, log: bool, out: &Window) -> Result<()> { todo!() }
    fn normalize(&self, normalization: &Normalization, input: &Window, out: &Window) -> Result<()> { todo!() }
}
