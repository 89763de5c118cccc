//! Softmax and normalisation, with a team for each row. Very long rows use reductions and formulas instead.

use super::{map::evaluate, pieces::in_batches, reduce::reduce, scratch};
use crate::{
    DType::Float32,
    Result, Scalar,
    gpu::{
        binding::fits,
        launch::{Launch, Team},
        shader::Name,
    },
    kernel::{Fold, Input, Normalization},
    tensor::Window,
};

/// Past this, one workgroup is too little for a row. See Note [short loops].
const LONGEST_ROW: usize = 1 << 18;

pub fn softmax(input: &Window, log: bool, out: &Window) -> Result<()> {
    by_rows(input, out, &|input, out| {
        if is_long(input, out)? {
            return long_softmax(input, log, out);
        }
        run(Launch::new("kernel_softmax", Float32).flag("LOGARITHM", log), input, out, "merge_exponentials")
    })
}

pub fn normalize(normalization: &Normalization, input: &Window, out: &Window) -> Result<()> {
    by_rows(input, out, &|input, out| {
        if is_long(input, out)? {
            return long_normalize(normalization, input, out);
        }
        let mut launch = Launch::new("kernel_normalize", Float32);
        launch
            .input_or("weight", normalization.weight, Scalar::Int(1))
            .input_or("bias", normalization.bias, Scalar::Float(-0.0))
            .float("eps", normalization.eps)
            .flag("CENTERED", normalization.centered);
        run(&mut launch, input, out, "add_pairs")
    })
}

/// Whether the rows are too much for one workgroup each, or for one binding.
fn is_long(input: &Window, out: &Window) -> Result<bool> {
    Ok(input.shape()[1] > LONGEST_ROW || !fits(&[input, out])?)
}

/// Calls `body` with as many whole rows at a time as can be bound.
fn by_rows(input: &Window, out: &Window, body: &dyn Fn(&Window, &Window) -> Result<()>) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    in_batches(&[input, out], 1, &|rows| body(rows[0], rows[1]))
}

fn run<'a>(launch: &mut Launch<'a>, input: &'a Window, out: &'a Window, combine: Name) -> Result<()> {
    let (rows, length) = (out.shape()[0], out.shape()[1]);
    launch.input("input", input).output("out", out).count("length", length);
    launch.run_teams(rows, Team::along(length), "vec2f", combine)
}

/// `window` as an operand of a formula over the shape of `like`.
fn spread(window: &Window, like: &Window) -> Result<Input> {
    Ok(Input::Window(window.with_layout(window.layout.broadcast_to(like.shape())?)))
}

/// Each row's fold, divided by `divisor`, as an operand of a formula over `rows`.
fn folded(fold: Fold, rows: &Window, divisor: usize) -> Result<Input> {
    let results = scratch(&[rows.shape()[0], 1], Float32)?;
    reduce(fold, rows, divisor as f64, &results)?;
    spread(&results, rows)
}

fn long_softmax(input: &Window, log: bool, out: &Window) -> Result<()> {
    let (x, top) = (Input::Window(input.clone()), folded(Fold::Max, input, 1)?);
    let terms = scratch(input.shape(), Float32)?;
    let term = "choose(is_finite(top), exp(x - top), nan())";
    evaluate(&["x", "top"], term, Float32, &[x.clone(), top.clone()], &terms)?;
    let text = if log { "(x - top) - log(sum)" } else { "quotient(exp(x - top), sum)" };
    evaluate(&["x", "top", "sum"], text, Float32, &[x, top, folded(Fold::Sum, &terms, 1)?], out)
}

fn long_normalize(normalization: &Normalization, input: &Window, out: &Window) -> Result<()> {
    let length = input.shape()[1];
    let mut x = input.clone();
    // The second round removes what rounding left of the mean.
    for _ in 0..if normalization.centered { 2 } else { 0 } {
        let (mean, centered) = (folded(Fold::Sum, &x, length)?, scratch(x.shape(), Float32)?);
        evaluate(&["x", "mean"], "x - mean", Float32, &[Input::Window(x), mean], &centered)?;
        x = centered;
    }
    let (squares, x) = (scratch(x.shape(), Float32)?, Input::Window(x));
    evaluate(&["x"], "x * x", Float32, std::slice::from_ref(&x), &squares)?;
    let or = |window: Option<&Window>, absent| window.map_or(Ok(Input::Scalar(absent)), |window| spread(window, out));
    let inputs = [
        x,
        folded(Fold::Sum, &squares, length)?,
        Input::Scalar(Scalar::Float(normalization.eps)),
        or(normalization.weight, Scalar::Int(1))?,
        or(normalization.bias, Scalar::Float(-0.0))?,
    ];
    let text = "quotient(x, sqrt(variance + eps)) * weight + bias";
    evaluate(&["x", "variance", "eps", "weight", "bias"], text, Float32, &inputs, out)
}
