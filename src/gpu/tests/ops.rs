//! The public ops over seeded random shapes, strides and dtypes, with their gradients, held to the CPU's.

use super::{
    cramped_device, device,
    draw::{Draw, Program, Verdict, trial},
    rig::DTYPES,
};
use crate::{
    DType::{self, *},
    Result, Scalar, Tensor,
    dispatch::dispatch,
    ops,
    options::*,
    table::{Body, Kind, Op, Param, Value},
};

/// Enough `float32`s to be past a cramped device's binding.
const OVERSIZED: usize = 1500;

/// An argument that suits most parameters of this name and kind. The rest keep their defaults.
fn argument(param: &Param, draw: &mut Draw) -> Result<Value> {
    let int = |value: usize| Value::Scalar(Scalar::Int(value as i64));
    Ok(match param.name {
        "dim" | "dims" | "dim0" => int(draw.dim),
        "keepdim" | "descending" => Value::Scalar(Scalar::Bool(draw.size(2) == 1)),
        "mask" | "condition" => Value::Tensor(draw.mask()),
        "min" | "max" if param.kind.has(Kind::TENSOR) => Value::Tensor(draw.tensor()?),
        _ if param.default.is_some() => param.default_value(),
        _ if param.kind.has(Kind::TENSOR) => Value::Tensor(draw.tensor()?),
        _ if param.kind.has(Kind::TENSORS) => Value::Tensors(vec![draw.tensor()?, draw.tensor()?]),
        _ => int(draw.size(3)),
    })
}

fn call(op: &'static Op, draw: &mut Draw) -> Result<Vec<Tensor>> {
    // PyTorch leaves an `lcm` that overflows undefined, and its sign depends on the width that it is computed in.
    draw.wide = is_pointwise(op) && op.name != "lcm";
    let mut args = op.params.iter().map(|param| argument(param, draw)).collect::<Result<Vec<_>>>()?;
    let suits = |(param, arg): (&Param, &Value)| matches!(arg, Value::None) || param.kind.admits(arg);
    ensure!(op.params.iter().zip(&args).all(suits), Value, "the row needs arguments made for it");
    Ok(dispatch(op, false, &mut args)?.tensors().to_vec())
}

fn is_pointwise(op: &Op) -> bool {
    matches!(op.body, Body::Pointwise(_))
}

fn is_in(op: &Op, families: &[&str]) -> bool {
    op.about.module.split("::").any(|module| families.contains(&module))
}

/// The public rows that launch kernels, but for those that draw numbers, or that indices at random leave undefined.
fn rows() -> impl Iterator<Item = &'static Op> {
    ops::table().filter(|op| {
        let is_view = matches!(op.body, Body::View(_) | Body::Views(_));
        let is_special = is_in(op, &["random", "creation", "indexing", "copy"]) || op.always_in_place();
        op.places != 0 && !is_view && !is_special
    })
}

/// Fails with every disagreement, or if fewer than `least` trials had anything to compare.
fn judge(verdicts: impl Iterator<Item = Verdict>, least: usize) {
    let (agreements, mut rest): (Vec<_>, Vec<_>) = verdicts.partition(|verdict| *verdict == Verdict::Agrees);
    rest.retain(|verdict| *verdict != Verdict::Refused);
    assert!(rest.is_empty(), "{rest:#?}");
    assert!(agreements.len() >= least, "only {} trials ran", agreements.len());
}

fn try_row(op: &'static Op, round: usize, dtype: DType, least: usize) -> Verdict {
    trial(op.about.rust_name, round, dtype, least, &|draw| call(op, draw))
}

/// So naga sees each formula in each of the three types that shaders compute in.
#[test]
fn pointwise_rows() {
    let _device = device();
    let verdicts = rows().filter(|op| is_pointwise(op)).flat_map(|op| {
        let packed = [Bool, UInt8, Int8, Int16, Float16, BFloat16][op.name.len() % 6];
        [Float32, Int64, Int32, packed].into_iter().enumerate().map(move |(round, dtype)| try_row(op, round, dtype, 1))
    });
    judge(verdicts, 300);
}

#[test]
fn other_rows() {
    let _device = device();
    let verdicts = rows().filter(|op| !is_pointwise(op)).flat_map(|op| {
        let whole = [Bool, UInt8, Int16, Int32, Int64][op.name.len() % 5];
        [Float32, whole].into_iter().enumerate().map(move |(round, dtype)| try_row(op, round, dtype, 1))
    });
    judge(verdicts, 150);
}

#[test]
fn past_the_binding_limit_a_row_works_or_names_it() {
    let _device = cramped_device();
    // A scan needs whole lines at once, and the gradient of a product is a scan.
    let must_work = |op| {
        is_in(op, &["pointwise", "activation", "reduction", "linalg"]) && !is_in(op, &["scan"]) && op.name != "prod"
    };
    let verdicts = rows().map(|op| match try_row(op, 0, Float32, OVERSIZED) {
        Verdict::OverLimit(_) if !must_work(op) => Verdict::Refused,
        verdict => verdict,
    });
    judge(verdicts, 200);
}

type Written = fn(&mut Draw) -> Result<Vec<Tensor>>;

/// Calls whose arguments must suit each other. All of them work in pieces.
const PROGRAMS: [(&str, &[DType], Written); 10] = [
    ("linear", FLOATS, |draw| {
        let (inputs, outputs) = (draw.shape[draw.shape.len() - 1], draw.size(90));
        let (weight, bias) = (draw.shaped(&[outputs, inputs])?, draw.shaped(&[outputs])?);
        Ok(vec![draw.tensor()?.linear_with(weight, LinearOptions::new().bias(bias))?])
    }),
    ("matmul", FLOATS, |draw| {
        let [batches, m, k, n] = [4, 70, 70, 70].map(|most| draw.size(most));
        Ok(vec![draw.shaped(&[batches, 1, m, k])?.matmul(draw.shaped(&[2, k, n])?)?])
    }),
    ("convolution", FLOATS, |draw| {
        let [samples, groups, inputs, outputs, taps, stride] = [30, 2, 3, 3, 3, 2].map(|most| draw.size(most));
        let weight = draw.shaped(&[groups * outputs, inputs, taps, 2])?;
        let options = Conv2dOptions::new().groups(groups).stride(stride).padding(taps / 2);
        Ok(vec![draw.shaped(&[samples, groups * inputs, 9, 8])?.conv2d_with(weight, options)?])
    }),
    ("pool", FLOATS, |draw| {
        let [planes, height, width, taps] = [60, 9, 9, 3].map(|most| draw.size(most));
        Ok(vec![draw.shaped(&[planes, height + 2, width + 2])?.max_pool2d(taps)?])
    }),
    ("layer_norm", FLOATS, |draw| Ok(vec![draw.tensor()?.layer_norm(draw.shape[draw.shape.len() - 1])?])),
    ("cross_entropy", &[Float32], |draw| {
        let [samples, classes] = [90, 200].map(|most| draw.size(most));
        Ok(vec![draw.shaped(&[samples, classes])?.cross_entropy(draw.indices(&[samples], classes))?])
    }),
    ("embedding", FLOATS, |draw| {
        let [rows, width, ids] = [400, 40, 30].map(|most| draw.size(most));
        Ok(vec![draw.indices(&[2, ids], rows).embedding(draw.shaped(&[rows, width])?)?])
    }),
    ("gather", &DTYPES, |draw| {
        let index = draw.indices(&draw.shape.clone(), draw.shape[draw.dim]);
        Ok(vec![draw.tensor()?.gather(draw.dim, index)?])
    }),
    ("scatter_add", &DTYPES, |draw| {
        let index = draw.indices(&draw.shape.clone(), draw.shape[draw.dim]);
        Ok(vec![draw.tensor()?.scatter_add(draw.dim, index, draw.tensor()?)?])
    }),
    ("writes", &DTYPES, |draw| {
        let [target, storage] = draw.target();
        target.copy_(draw.tensor()?.detach()?)?.masked_fill_(draw.mask(), 1)?.add_(&target)?;
        target.select(draw.dim, 0)?.zero_()?;
        Ok(vec![storage])
    }),
];
const FLOATS: &[DType] = &[Float32, Float16, Float32, BFloat16, Float32];

fn run_programs(least: usize) {
    let trials = PROGRAMS.iter().flat_map(|(name, dtypes, program)| {
        (0..DTYPES.len()).map(move |round| trial(name, round, dtypes[round % dtypes.len()], least, program as Program))
    });
    judge(trials, PROGRAMS.len() * DTYPES.len());
}

#[test]
fn programs() {
    let _device = device();
    run_programs(1);
}

#[test]
fn programs_in_pieces() {
    let _device = cramped_device();
    run_programs(OVERSIZED);
}
