//! The workloads in Candle.

#[allow(dead_code, reason = "only cresset races on the GPU")]
#[path = "../../native/measure.rs"]
mod measure;
#[allow(dead_code, reason = "only cresset loads models")]
#[path = "../../native/workload.rs"]
mod workload;

use candle_core::{D, Device, Module, Result, Tensor, Var};
use candle_nn::{AdamW, Linear, Optimizer, ParamsAdamW, loss::cross_entropy, ops::softmax_last_dim};

use measure::{Outcome, Task, Values};
use workload::{Elements, InputSpec, Job, Kind};

impl Values for Tensor {
    fn values(&self) -> Outcome<Vec<f32>> {
        Ok(self.flatten_all()?.to_vec1()?)
    }
}

fn main() -> Outcome<()> {
    measure::answer_job(|job| {
        let inputs = job.inputs().map(tensor).collect::<Result<Vec<_>>>()?;
        let chain = job.chain();
        let task = match job.kind {
            Kind::Add => Task::new(move || (0..chain).try_fold(inputs[0].clone(), |y, _| y.broadcast_add(&inputs[1]))),
            Kind::Matmul => Task::new(move || inputs[0].matmul(&inputs[1])),
            Kind::Softmax => Task::new(move || softmax_last_dim(&inputs[0])),
            Kind::Sum => Task::new(move || inputs[0].sum(D::Minus1)),
            Kind::Conv => Task::new(move || inputs[0].conv2d(&inputs[1], 1, 1, 1, 1)),
            Kind::Mlp => classifier(mlp, inputs, job)?,
            Kind::Cnn => classifier(cnn, inputs, job)?,
            Kind::Model => return Ok(measure::skip("it loads no .pt2")),
            Kind::Queue => return Ok(measure::skip("it has no WebGPU back end")),
        };
        measure::calls(task, job, "0.11.1, its own kernels, compiled for this CPU")
    })
}

fn tensor((spec, data): (&InputSpec, Elements)) -> Result<Tensor> {
    let made = match data {
        Elements::Floats(values) => Tensor::from_vec(values, &spec.shape[..], &Device::Cpu),
        Elements::Ints(values) => Tensor::from_vec(values, &spec.shape[..], &Device::Cpu),
    };
    if spec.transposed { made?.t() } else { made }
}

fn classifier(net: fn(&Tensor, &[Tensor]) -> Result<Tensor>, inputs: Vec<Tensor>, job: &Job) -> Result<Task<Tensor>> {
    let variables = inputs[2..].iter().map(Var::from_tensor).collect::<Result<Vec<_>>>()?;
    let params: Vec<_> = variables.iter().map(|variable| variable.as_tensor().clone()).collect();
    let biases = params.iter().filter(|param| param.rank() == 1).cloned().collect();
    // Without decay, AdamW is Adam.
    let settings = ParamsAdamW { lr: job.lr.unwrap_or_default(), weight_decay: 0.0, ..Default::default() };
    let mut optimizer = AdamW::new(variables, settings)?;
    let mut task = Task::new(move || {
        let loss = cross_entropy(&net(&inputs[0], &params)?, &inputs[1])?;
        optimizer.backward_step(&loss).map(|()| loss)
    });
    task.biases = biases;
    Ok(task)
}

fn mlp(x: &Tensor, params: &[Tensor]) -> Result<Tensor> {
    linear(&linear(x, &params[..2])?.relu()?, &params[2..])
}

fn cnn(x: &Tensor, params: &[Tensor]) -> Result<Tensor> {
    linear(&block(&block(x, &params[..2])?, &params[2..4])?.flatten_from(1)?, &params[4..])
}

/// A layer's parameters are its weight and its bias.
fn linear(x: &Tensor, layer: &[Tensor]) -> Result<Tensor> {
    Linear::new(layer[0].clone(), Some(layer[1].clone())).forward(x)
}

fn block(x: &Tensor, layer: &[Tensor]) -> Result<Tensor> {
    x.conv2d(&layer[0], 1, 1, 1, 1)?.broadcast_add(&layer[1].reshape(((), 1, 1))?)?.relu()?.max_pool2d(2)
}
