//! Pointwise kernels: formulas, copies and casts.

use smallvec::SmallVec;

use super::{as_bits, memory_order, pieces::Cut};
use crate::{
    DType, Result,
    gpu::{
        launch::Launch,
        shader::{INPUTS, Name},
    },
    kernel::Input,
    tensor::Window,
};

pub fn copy(input: &Window, out: &Window) -> Result<()> {
    let same = input.dtype == out.dtype;
    let (input, out) = if same { (as_bits(input), as_bits(out)) } else { (input.clone(), out.clone()) };
    evaluate(&["x"], "x", input.dtype.widened(), &[Input::Window(input)], &out)
}

/// Evaluates `text`, which is written as a [`Formula`](crate::kernel::Formula) is, for each element of `out`.
pub fn evaluate(operands: &'static [Name], text: Name, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
    ensure!(compute != DType::Float64, Unsupported, "the GPU has no float64; convert to float32 first");
    ensure!(inputs.len() <= INPUTS.len(), Unsupported, "a GPU formula has at most 8 operands, not {}", inputs.len());
    let count = out.layout.numel();
    if count == 0 {
        return Ok(());
    }
    let named = inputs.iter().zip(INPUTS).map(|(input, name)| match input {
        Input::Window(window) => (name, Some(window)),
        Input::Scalar(_) => (name, None),
    });
    let named: SmallVec<[_; 4]> = named.chain([("out", Some(out))]).collect();
    if let Some(cut) = Cut::needed(&named.iter().filter_map(|&(_, window)| window).collect::<SmallVec<[_; 4]>>())? {
        return (0..2).try_for_each(|half| {
            let inputs = inputs.iter().map(|input| match input {
                Input::Window(window) => Input::Window(cut.half(window, half)),
                scalar => scalar.clone(),
            });
            evaluate(operands, text, compute, &inputs.collect::<Vec<_>>(), &cut.half(out, half))
        });
    }

    let order = memory_order(&out.layout);
    let ordered = out.layout.permuted(&order);
    let per_word = 4 / out.dtype.itemsize();
    let by_words = per_word > 1 && ordered.is_contiguous() && ordered.offset.is_multiple_of(per_word);
    let mut launch = Launch::new(if by_words { "kernel_map_words" } else { "kernel_map" }, compute);
    for (input, name) in inputs.iter().zip(INPUTS) {
        match input {
            Input::Window(window) => launch.input(name, window),
            Input::Scalar(scalar) => launch.constant(name, *scalar),
        };
    }
    let strides = |window: Option<&Window>| window.map(|window| window.layout.permuted(&order).strides);
    let strides: Vec<_> = named.iter().map(|&(name, window)| (name, strides(window).unwrap_or_default())).collect();
    let strides: Vec<_> = strides.iter().map(|(name, strides)| (*name, &**strides)).collect();
    launch.output("out", out).walk("each", &ordered.shape, &strides).formula(operands, text);
    if by_words {
        return launch.count("count", count).count("per_word", per_word).run(count.div_ceil(per_word));
    }
    launch.run(count)
}
