//! Kernels without inputs: counting, and random numbers.

use crate::{
    Result,
    gpu::{binding::BINDING_ALIGNMENT, context::Limits, launch::Launch},
    kernel::{Distribution, Philox},
    tensor::{Layout, Window},
};

/// Calls `fill` with each run of the contiguous `out` that fits a binding, and its place there, a multiple of 4.
fn in_runs(out: &Window, fill: &dyn Fn(usize, &Window) -> Result<()>) -> Result<()> {
    let longest = ((Limits::of(out)?.binding_bytes - BINDING_ALIGNMENT) as usize / out.dtype.itemsize()) & !3;
    let count = out.layout.numel();
    (0..count).step_by(longest).try_for_each(|first| {
        let run = Layout::contiguous(&[longest.min(count - first)])?;
        fill(first, &out.with_layout(Layout { offset: out.layout.offset + first, ..run }))
    })
}

pub fn iota(out: &Window) -> Result<()> {
    in_runs(out, &|first, run| {
        Launch::new("kernel_iota", run.dtype).output("out", run).count("first", first).run(run.layout.numel())
    })
}

pub fn random(distribution: Distribution, stream: Philox, out: &Window) -> Result<()> {
    let (kernel, per_counter) = match distribution {
        Distribution::Uniform => ("kernel_uniform", 4),
        Distribution::Normal => ("kernel_normal", 4),
        Distribution::Bits => ("kernel_bits", 2),
    };
    let words = |value: u64| [value as u32, (value >> 32) as u32];
    in_runs(out, &|first, run| {
        let count = run.layout.numel();
        Launch::new(kernel, run.dtype)
            .output("out", run)
            .words("seed", &words(stream.seed))
            .words("counter", &words(stream.counter.wrapping_add((first / per_counter) as u64)))
            .count("count", count)
            .run(count.div_ceil(per_counter))
    })
}
