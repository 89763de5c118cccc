//! Sliding and adaptive pools, with a team for each output that grows with the pool.

use super::{neutral, pieces::in_batches};
use crate::{
    DType, Result,
    gpu::{
        launch::{Launch, Team},
        shader::{Access, Name},
    },
    kernel::{Fold, Pooling, Slide},
    tensor::Window,
};

/// The most elements that one team goes through. See Note [short loops].
const LARGEST_POOL: usize = 1 << 23;

/// A launch that makes each element of `out` from a box of `input`, and a team to suit the largest box.
fn prepare<'a>(
    kernel: Name,
    pooling: &Pooling,
    backward: bool,
    input: &'a Window,
    out: &'a Window,
) -> Result<(Launch<'a>, Team)> {
    let (inputs, outputs) = (&input.shape()[1..], &out.shape()[1..]);
    let (slides, function) = match *pooling {
        Pooling::Sliding(slides) => (slides, if backward { "sliding_pools" } else { "sliding_box" }),
        Pooling::Adaptive => ([Slide::UNIT; 3], "adaptive_box"),
    };
    let side = |axis: usize| match (pooling, slides[axis]) {
        (Pooling::Adaptive, _) => inputs[axis].div_ceil(outputs[axis].max(1)) + 1,
        (_, Slide { size, stride, dilation, .. }) if backward => (size - 1) * dilation / stride + 1,
        (_, slide) => slide.size,
    };
    let volume: usize = (0..3).map(|axis| side(axis).min(inputs[axis])).product();
    ensure!(
        volume <= LARGEST_POOL,
        Unsupported,
        "a pool of {volume} elements is over the GPU's limit of {LARGEST_POOL}"
    );
    let mut launch = Launch::new(kernel, input.dtype.widened());
    launch
        .input("input", input)
        .output("out", out)
        .counts("in_size", inputs)
        .counts("out_size", outputs)
        .counts("taps", &slides.map(|slide| slide.size))
        .counts("stride", &slides.map(|slide| slide.stride))
        .counts("padding", &slides.map(|slide| slide.padding))
        .counts("dilation", &slides.map(|slide| slide.dilation))
        .define("BOX", function)
        .flag("GAPS", backward && slides.iter().any(|slide| slide.dilation > 1));
    Ok((launch, Team::along(volume)))
}

pub fn max_pool(pooling: &Pooling, input: &Window, out: &Window, indices: &Window) -> Result<()> {
    in_batches(&[input, out, indices], 1, &|planes| {
        let (mut launch, team) = prepare("kernel_max_pool", pooling, false, planes[0], planes[1])?;
        launch
            .operand("indices", planes[2], DType::Int32, Access::Write)
            .constant("neutral", neutral(Fold::Max, input.dtype))
            .define("BEATS", "T_above")
            .flag("LAST_NAN", true)
            .run_teams(planes[1].layout.numel(), team, "Candidate", "better_candidate")
    })
}

fn sum_boxes(pooling: &Pooling, backward: bool, input: &Window, out: &Window) -> Result<()> {
    in_batches(&[input, out], 1, &|planes| {
        let (mut launch, team) = prepare("kernel_sum_pool", pooling, backward, planes[0], planes[1])?;
        launch.run_teams(planes[1].layout.numel(), team, "T", "T_add")
    })
}

pub fn sum_pool(pooling: &Pooling, input: &Window, out: &Window) -> Result<()> {
    sum_boxes(pooling, false, input, out)
}

pub fn sum_pool_grad(pooling: &Pooling, grad: &Window, out: &Window) -> Result<()> {
    sum_boxes(pooling, true, grad, out)
}
