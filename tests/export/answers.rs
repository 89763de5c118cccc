//! Holds an exported model to the answers that `record.py` wrote beside it.

use std::path::Path;

use cresset::{
    Device, ModeGuard, Tensor, export,
    io::{self, Data, LoadOptions},
    nn::Module,
    optim::{AdamW, AdamWOptions, Optimizer},
};

type Checked<T> = Result<T, Box<dyn std::error::Error>>;

const TOLERANCE: f32 = 1e-3;
/// A gradient this far below a model's largest is rounding noise, such as that of the bias of attention's keys.
const NOISE: f32 = 1e-3;
const LEARNING_RATE: f64 = 1e-4;

/// The worst error of an output, as a share of that output's largest value.
pub fn agrees(path: &Path, device: Device) -> Checked<f32> {
    let options = LoadOptions::new().device(device);
    let (model, answers) =
        (export::load_with(path, options)?.module(), io::load_with(path.with_extension("pt"), options)?);
    let (runs, grads) = (answers.get("runs")?.as_list()?, answers.get("grads")?.to_tensors()?);
    let mut worst = 0f32;
    for (at, run) in runs.iter().enumerate() {
        let is_tracked = at == 0 && !grads.is_empty();
        let _mode = ModeGuard::grad(is_tracked);
        let outputs = model.call(&inputs_of(run))?;
        worst = worst.max(compare(&format!("run {at}"), &outputs, run.get("outputs")?)?);
        if is_tracked {
            objective(&outputs)?.backward()?;
        }
    }
    let floor = NOISE * grads.values().map(|grad| largest(&values(grad))).fold(0.0, f32::max);
    let (parameters, state) = (model.named_parameters(), model.state_dict()?);
    for (name, expected) in grads.iter() {
        let parameter = parameters.get(name).ok_or_else(|| format!("there is no parameter {name}"))?;
        let grad = parameter.grad().map_or_else(|| expected.zeros_like(), Ok)?;
        compare_tensors(&format!("{name}.grad"), &grad, expected, floor)?;
    }
    for (name, expected) in answers.get("buffers")?.as_dict()?.iter() {
        compare(name, &state.get(name).cloned().into(), expected)?;
    }

    let expected = answers.get("losses")?.as_tensor()?;
    if expected.numel() > 0 {
        let mut optimizer = AdamW::new(model.parameters(), AdamWOptions::new().lr(LEARNING_RATE))?;
        let step = |_| -> Checked<Tensor> {
            optimizer.zero_grad();
            let loss = objective(&model.call(&inputs_of(&runs[0]))?)?;
            loss.backward()?;
            optimizer.step()?;
            Ok(loss.detach()?)
        };
        let losses = Tensor::stack((0..expected.numel()).map(step).collect::<Checked<Vec<_>>>()?)?;
        println!("losses {:?}, and PyTorch's {:?}", values(&losses), values(expected));
        compare_tensors("the losses", &losses, expected, 0.0)?;
        compare_tensors("their changes", &losses.diff()?, &expected.diff()?, largest(&values(expected)) / 100.0)?;
    }
    Ok(worst)
}

pub fn inputs_of(run: &Data) -> Vec<Data> {
    [run.get("args").unwrap().as_list().unwrap(), &[run.get("kwargs").unwrap().clone()]].concat()
}

fn objective(outputs: &Data) -> cresset::Result<Tensor> {
    let terms = leaves(outputs).into_iter().filter(Tensor::requires_grad).map(|leaf| leaf.float()?.sin()?.mean());
    Tensor::stack(terms.collect::<cresset::Result<Vec<_>>>()?)?.sum()
}

fn parts(data: &Data) -> Vec<(String, &Data)> {
    match data {
        Data::List(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Data::Dict(dict) => dict.iter().map(|(key, item)| (format!("{key:?}"), item)).collect(),
        _ => Vec::new(),
    }
}

fn leaves(data: &Data) -> Vec<Tensor> {
    let below = || parts(data).into_iter().flat_map(|(_, part)| leaves(part)).collect();
    data.as_tensor().map_or_else(|_| below(), |tensor| vec![tensor.clone()])
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec_blocking().unwrap()
}

fn largest(values: &[f32]) -> f32 {
    values.iter().filter(|value| value.is_finite()).fold(0.0, |most, value| most.max(value.abs()))
}

fn compare(path: &str, actual: &Data, expected: &Data) -> Checked<f32> {
    if let (Data::Tensor(actual), Data::Tensor(expected)) = (actual, expected) {
        return compare_tensors(path, actual, expected, 0.0);
    }
    let outline = |data: &Data| match data {
        Data::List(_) | Data::Dict(_) => format!("{:?}", parts(data).iter().map(|(key, _)| key).collect::<Vec<_>>()),
        _ => format!("{data:?}"),
    };
    if outline(actual) != outline(expected) {
        return Err(format!("{path} is {}, not {}", outline(actual), outline(expected)).into());
    }
    let mut pairs = parts(actual).into_iter().zip(parts(expected));
    pairs.try_fold(0f32, |worst, ((key, ours), (_, theirs))| {
        Ok(worst.max(compare(&format!("{path}[{key}]"), ours, theirs)?))
    })
}

fn compare_tensors(path: &str, actual: &Tensor, expected: &Tensor, floor: f32) -> Checked<f32> {
    let outline = |tensor: &Tensor| format!("{}{} on the {}", tensor.dtype(), tensor.shape(), tensor.device());
    if outline(actual) != outline(expected) {
        return Err(format!("{path} is {}, not {}", outline(actual), outline(expected)).into());
    }
    let (ours, theirs) = (values(actual), values(expected));
    let distance =
        |(a, b): (&f32, &f32)| if a == b || a.is_nan() && b.is_nan() { 0.0 } else { (a - b).abs().min(f32::MAX) };
    let error = ours.iter().zip(&theirs).map(distance).fold(0.0, f32::max) / largest(&theirs).max(floor).max(1e-30);
    if error > TOLERANCE { Err(format!("{path} is off by {error:.1e} of its largest value").into()) } else { Ok(error) }
}
