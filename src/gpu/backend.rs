//! The GPU as a [`Backend`].

use super::{
    kernels::{attention, convolution, generate, index, map, matmul, pool, quantized, reduce, rows, scan, sort},
    memory::Memory,
    platform, readback,
};
use crate::{
    DType, MemoryStats, Result,
    kernel::{
        Attention, Backend, Convolution, Distribution, Extreme, Fold, Formula, Input, Negatives, Normalization,
        Packing, Philox, Pooling, Readback, Upstream,
    },
    tensor::{self, Storage, Window},
};

pub(crate) struct Gpu;

impl Backend for Gpu {
    fn allocate(&self, bytes: usize) -> Result<tensor::Buffer> {
        let context = platform::context()?;
        context.fuser.lock().release_orphans(&context)?;
        Memory::new(context, bytes as u64).map(tensor::Buffer::Gpu)
    }

    fn memory_stats(&self) -> MemoryStats {
        super::flushed_context().map(|context| context.allocator.lock().stats()).unwrap_or_default()
    }

    fn empty_cache(&self) {
        if let Some(context) = platform::existing_context() {
            // Recipes hold on to their inputs. One that there is no room to store stays as it is.
            _ = context.settle();
            context.empty_cache();
        }
    }

    fn write(&self, storage: &Storage, byte_offset: usize, bytes: &[u8]) -> Result<()> {
        let memory = Memory::of(storage)?;
        let (context, block) = (memory.context(), memory.block()?);
        context.queue.lock().write(context, &block, byte_offset as u64, bytes);
        context.health.check()
    }

    fn read(&self, input: &Window) -> Readback {
        let size = input.dtype.itemsize() as u64;
        let start = input.layout.offset as u64 * size;
        let bytes = start..start + input.layout.numel() as u64 * size;
        let started = Memory::of(&input.storage).and_then(|memory| {
            let context = memory.context();
            context.health.check()?;
            let mut fuser = context.fuser.lock();
            fuser.ensure_stored(context, memory)?;
            fuser.flush(context)?;
            Ok(readback::read(context, (!bytes.is_empty()).then_some((&memory.block()?.buffer, bytes))))
        });
        started.unwrap_or_else(|error| Box::pin(async { Err(error) }))
    }

    fn copy(&self, input: &Window, out: &Window) -> Result<()> {
        map::copy(input, out)
    }

    fn map(&self, formula: &'static Formula, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
        let source = &formula.source;
        let Some(text) = (if compute.is_floating_point() { source.float } else { source.int }) else {
            bail!(DType, "it is not defined for {compute}");
        };
        map::evaluate(source.operands, text, compute, inputs, out)
    }

    fn iota(&self, out: &Window) -> Result<()> {
        generate::iota(out)
    }

    fn random(&self, distribution: Distribution, stream: Philox, out: &Window) -> Result<()> {
        generate::random(distribution, stream, out)
    }

    fn reduce(&self, fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> {
        reduce::reduce(fold, input, divisor, out)
    }

    fn arg_reduce(&self, extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> {
        reduce::arg_reduce(extreme, input, dim, indices)
    }

    fn scan(&self, fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
        scan::scan(fold, input, dim, out)
    }

    fn argsort(&self, input: &Window, descending: bool, indices: &Window) -> Result<()> {
        sort::argsort(input, descending, indices)
    }

    fn gather(&self, input: &Window, dim: usize, index: &Window, negatives: Negatives, out: &Window) -> Result<()> {
        index::transfer(index::Direction::Gather, input, dim, index, negatives, out)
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
        index::transfer(index::Direction::Scatter(fold), out, dim, index, negatives, source)
    }

    fn matmul(&self, a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
        matmul::matmul(a, b, bias, out)
    }

    fn quantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()> {
        quantized::quantize(packing, weight, out)
    }

    fn dequantize(&self, packing: Packing, weight: &Window, out: &Window) -> Result<()> {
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
        convolution::forward(geometry, input, weight, bias, out)
    }

    fn convolve_input_grad(&self, geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()> {
        convolution::input_grad(geometry, grad, weight, out)
    }

    fn convolve_weight_grad(&self, geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()> {
        convolution::weight_grad(geometry, grad, input, out)
    }

    fn max_pool(&self, pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> {
        pool::max_pool(pooling, input, out, indices)
    }

    fn sum_pool(&self, pooling: &Pooling, input: &Window, out: &Window) -> Result<()> {
        pool::sum_pool(pooling, input, out)
    }

    fn sum_pool_grad(&self, pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> {
        pool::sum_pool_grad(pooling, grad, out)
    }

    fn softmax(&self, input: &Window, log: bool, out: &Window) -> Result<()> {
        rows::softmax(input, log, out)
    }

    fn normalize(&self, normalization: &Normalization, input: &Window, out: &Window) -> Result<()> {
        rows::normalize(normalization, input, out)
    }

    fn attend(&self, attention: &Attention, out: &Window, statistics: &Window) -> Result<()> {
        attention::attend(attention, out, statistics)
    }

    fn attend_grad(&self, attention: &Attention, upstream: &Upstream, grads: [&Window; 3]) -> Result<()> {
        attention::attend_grad(attention, upstream, grads)
    }
}
