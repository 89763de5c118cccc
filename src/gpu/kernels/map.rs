//! Pointwise kernels: formulas, copies and casts.

use smallvec::SmallVec;

use super::{as_bits, memory_order, pieces::Cut};
use crate::{
    DType, Result,
    gpu::{
        fusion::{Recipe, Term, View},
        launch::{check_count, constant_bits, context_of},
        shader::{Name, Text},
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
    let count = out.layout.numel();
    if count == 0 {
        return Ok(());
    }
    let windows = inputs.iter().filter_map(|input| if let Input::Window(window) = input { Some(window) } else { None });
    let windows: SmallVec<[_; 4]> = windows.chain([out]).collect();
    if let Some(cut) = Cut::needed(&windows)? {
        return (0..2).try_for_each(|half| {
            let inputs = inputs.iter().map(|input| match input {
                Input::Window(window) => Input::Window(cut.half(window, half)),
                scalar => scalar.clone(),
            });
            evaluate(operands, text, compute, &inputs.collect::<Vec<_>>(), &cut.half(out, half))
        });
    }

    check_count(count)?;
    let (context, order) = (context_of(windows.into_iter())?, memory_order(&out.layout));
    let terms = inputs.iter().map(|input| match input {
        Input::Window(window) => View::new(window, &order).map(Term::View),
        Input::Scalar(scalar) => Ok(Term::Constant(constant_bits(*scalar, compute))),
    });
    let recipe =
        Recipe::new(Text { operands, expression: text }, compute, out.dtype, count, terms.collect::<Result<_>>()?);
    context.fuser.lock().assign(&context, recipe, &View::new(out, &order)?, out.layout.may_overlap_itself())
}
