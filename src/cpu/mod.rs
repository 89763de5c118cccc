//! The CPU back end. `docs/cpu.md` says how its kernels work.
//!
//! The modules are listed from the bottom up. Each that has `unsafe` code says here what for.

// Arithmetic, and the instructions that do it.
#[macro_use]
mod isa;
#[macro_use]
mod number;
mod convert;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[expect(unsafe_code, reason = "wasm's vector loads and stores")]
mod exponential;
mod fold;
pub(crate) mod math;
#[expect(unsafe_code, reason = "a read that the optimiser cannot see through")]
mod opaque;
#[expect(unsafe_code, reason = "SIMD intrinsics")]
mod vector;

// Memory and threads.
#[expect(unsafe_code, reason = "lends the memory of locked buffers")]
mod access;
mod allocator;
#[allow(unsafe_code, reason = "helpers, in builds that have them, borrow a job from its caller's stack")]
pub(crate) mod helpers;
#[expect(unsafe_code, reason = "lends each thread its own part of one slice")]
mod parallel;
mod workspace;

// Pointwise kernels, and the walk over strided windows that they share with the rest.
#[macro_use]
#[expect(unsafe_code, reason = "a formula's loop checks no bounds")]
pub(crate) mod loops;
mod axes;
#[expect(unsafe_code, reason = "threads write their own tiles")]
mod copy;
mod driver;
#[expect(unsafe_code, reason = "calls a formula's loop, and threads write their own tiles")]
mod map;
#[expect(unsafe_code, reason = "calls a formula's loop")]
pub(crate) mod small;
#[expect(unsafe_code, reason = "strided copies, and room that is not initialised")]
mod tile;

// What the other kernels are built on.
mod adapt;
#[expect(unsafe_code, reason = "SIMD kernels on raw pointers")]
mod gemm;
#[expect(unsafe_code, reason = "threads write their own blocks")]
mod widening;

// The other kernels.
#[expect(unsafe_code, reason = "locks more windows than `access` lends, and threads write their own rows")]
mod attention;
#[expect(unsafe_code, reason = "calls SIMD kernels, and threads write their own tiles")]
mod convolution;
#[expect(unsafe_code, reason = "threads write their own rows")]
mod index;
mod matmul;
mod order;
#[expect(unsafe_code, reason = "threads write their own planes of a second output")]
mod pooling;
#[expect(unsafe_code, reason = "SIMD kernels on raw pointers, and threads write their own columns")]
mod quantized;
mod random;
#[expect(unsafe_code, reason = "reads tiles, and threads write their own totals")]
mod reduce;
mod rows;

#[cfg(test)]
mod tests;

pub use self::parallel::{num_threads, set_num_threads};
pub(crate) use self::{allocator::Buffer, isa::Isa, loops::Loops};
use self::{
    convolution::{convolve, input_grad, weight_grad},
    index::Indexing,
    matmul::matmul,
    order::arg_reduce,
    pooling::{max_pool, sum_pool, sum_pool_grad},
    reduce::reduce,
    rows::{normalize, softmax},
};
use crate::{
    DType, MemoryStats, Result,
    kernel::{
        Attention, Backend, Convolution, Distribution, Extreme, Fold, Formula, Input, Negatives, Normalization,
        Packing, Philox, Pooling, Readback, Upstream,
    },
    profiler::recorder::cpu_kernel,
    tensor::{self, Storage, Window},
};

pub(crate) struct Cpu;

impl Backend for Cpu {
    fn allocate(&self, bytes: usize) -> Result<tensor::Buffer> {
        Buffer::allocate(bytes).map(tensor::Buffer::Cpu)
    }

    fn memory_stats(&self) -> MemoryStats {
        allocator::stats()
    }

    fn empty_cache(&self) {
        allocator::empty_cache();
    }

    fn write(&self, storage: &Storage, byte_offset: usize, bytes: &[u8]) -> Result<()> {
        access::buffer(storage).with_bytes_mut(|block| block[byte_offset..][..bytes.len()].copy_from_slice(bytes));
        Ok(())
    }

    fn read(&self, input: &Window) -> Readback {
        let extent = access::extent(input);
        let bytes = allocator::try_with_capacity(extent.len()).map(|mut bytes| {
            access::buffer(&input.storage).with_bytes(|block| bytes.extend_from_slice(&block[extent]));
            bytes
        });
        Box::pin(std::future::ready(bytes))
    }

    fn copy(&self, input: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("copy");
        copy::copy(input, out)
    }

    fn map(&self, formula: &'static Formula, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
        let _span = cpu_kernel("map");
        map::map(&formula.cpu, compute, inputs, out)
    }

    fn iota(&self, out: &Window) -> Result<()> {
        let _span = cpu_kernel("iota");
        access::with_slices::<i64, i64, 0>([], out, |[], out| {
            out.iter_mut().zip(0..).for_each(|(out, index)| *out = index);
            Ok(())
        })
    }

    fn random(&self, distribution: Distribution, stream: Philox, out: &Window) -> Result<()> {
        let _span = cpu_kernel("random");
        random::random(distribution, stream, out)
    }

    fn reduce(&self, fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> {
        let _span = cpu_kernel("reduce");
        for_number!(out.dtype, reduce(fold, input, divisor, out))
    }

    fn arg_reduce(&self, extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> {
        let _span = cpu_kernel("arg_reduce");
        for_number!(input.dtype, arg_reduce(extreme, input, dim, indices))
    }

    fn scan(&self, fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
        let _span = cpu_kernel("scan");
        order::scan(fold, input, dim, out)
    }

    fn argsort(&self, input: &Window, descending: bool, indices: &Window) -> Result<()> {
        let _span = cpu_kernel("argsort");
        order::argsort(input, descending, indices)
    }

    fn gather(&self, input: &Window, dim: usize, index: &Window, negatives: Negatives, out: &Window) -> Result<()> {
        let _span = cpu_kernel("gather");
        Indexing { dim, index, negatives }.gather(input, out)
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
        let _span = cpu_kernel("scatter");
        Indexing { dim, index, negatives }.scatter(fold, source, out)
    }

    fn matmul(&self, a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
        let _span = cpu_kernel("matmul");
        for_float!(out.dtype, matmul(a, b, bias, out))
    }

    fn quantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("quantize");
        quantized::quantize(packing, weight, out)
    }

    fn dequantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("dequantize");
        quantized::dequantize(packing, weight, out)
    }

    fn quantized_linear(
        &self,
        packing: Packing,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()> {
        let _span = cpu_kernel("quantized_linear");
        quantized::linear(packing, input, weight, bias, out)
    }

    fn convolve(
        &self,
        geometry: &Convolution,
        input: &Window,
        weight: &Window,
        bias: Option<&Window>,
        out: &Window,
    ) -> Result<()> {
        let _span = cpu_kernel("convolve");
        for_float!(out.dtype, convolve(geometry, input, weight, bias, out))
    }

    fn convolve_input_grad(&self, geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("convolve_input_grad");
        for_float!(out.dtype, input_grad(geometry, grad, weight, out))
    }

    fn convolve_weight_grad(&self, geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("convolve_weight_grad");
        for_float!(out.dtype, weight_grad(geometry, grad, input, out))
    }

    fn max_pool(&self, pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> {
        let _span = cpu_kernel("max_pool");
        for_number!(out.dtype, max_pool(pooling, input, out, indices))
    }

    fn sum_pool(&self, pooling: &Pooling, input: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("sum_pool");
        for_float!(out.dtype, sum_pool(pooling, input, out))
    }

    fn sum_pool_grad(&self, pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("sum_pool_grad");
        for_float!(out.dtype, sum_pool_grad(pooling, grad, out))
    }

    fn softmax(&self, input: &Window, log: bool, out: &Window) -> Result<()> {
        let _span = cpu_kernel("softmax");
        for_float!(out.dtype, softmax(input, log, out))
    }

    fn normalize(&self, normalization: &Normalization, input: &Window, out: &Window) -> Result<()> {
        let _span = cpu_kernel("normalize");
        for_float!(out.dtype, normalize(normalization, input, out))
    }

    fn attend(&self, attention: &Attention, out: &Window, statistics: &Window) -> Result<()> {
        let _span = cpu_kernel("attend");
        attention::attend(attention, out, statistics)
    }

    fn attend_grad(&self, attention: &Attention, upstream: &Upstream, grads: [&Window; 3]) -> Result<()> {
        let _span = cpu_kernel("attend_grad");
        attention::attend_grad(attention, upstream, grads)
    }
}
