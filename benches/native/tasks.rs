//! Each kind of workload, in the public API.

use cresset::{
    Device, Result, Tensor, export,
    io::Data,
    nn::Module,
    no_grad,
    optim::{Adam, AdamOptions, Optimizer},
    options::{Conv2dOptions, LinearOptions, SumOptions},
};

use crate::{
    measure::{Outcome, Task, Values},
    workload::{Elements, InputSpec, Job, Kind},
};

impl Values for Tensor {
    fn values(&self) -> Outcome<Vec<f32>> {
        Ok(self.to_vec_blocking()?)
    }
}

pub fn prepare(job: &Job) -> Result<Task<Tensor>> {
    let inputs = job.inputs().map(tensor).collect::<Result<Vec<_>>>()?;
    Ok(match job.kind {
        Kind::Add => chained(|y, b| y.add(b), inputs, job.chain()),
        Kind::Matmul => Task::new(move || inputs[0].matmul(&inputs[1])),
        Kind::Softmax => Task::new(move || inputs[0].softmax(-1)),
        Kind::Sum => Task::new(move || inputs[0].sum_with(SumOptions::new().dim(-1))),
        Kind::Conv => Task::new(move || inputs[0].conv2d_with(&inputs[1], Conv2dOptions::new().padding(1))),
        Kind::Mlp => classifier(mlp, inputs, job)?,
        Kind::Cnn => classifier(cnn, inputs, job)?,
        Kind::Model => exported(inputs, job)?,
        Kind::Queue => {
            let on_gpu = inputs.iter().map(|input| input.to(Device::Gpu)).collect::<Result<_>>()?;
            chained(|y, b| y.matmul(b), on_gpu, job.chain())
        }
    })
}

fn tensor((spec, data): (&InputSpec, Elements)) -> Result<Tensor> {
    let made = match data {
        Elements::Floats(values) => Tensor::from_slice(&values, &spec.shape),
        Elements::Ints(values) => Tensor::from_slice(&values, &spec.shape),
    };
    if spec.transposed { made?.t() } else { made }
}

fn chained(op: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + 'static, inputs: Vec<Tensor>, count: u32) -> Task<Tensor> {
    Task::new(move || (0..count).try_fold(inputs[0].clone(), |y, _| op(&y, &inputs[1])))
}

fn training(params: Vec<Tensor>, job: &Job, loss_of: impl Fn() -> Result<Tensor> + 'static) -> Result<Task<Tensor>> {
    let mut optimizer = Adam::new(params, AdamOptions::new().lr(job.lr.unwrap_or_default()))?;
    Ok(Task::new(move || -> Result<Tensor> {
        optimizer.zero_grad();
        let loss = loss_of()?;
        loss.backward()?;
        optimizer.step()?;
        Ok(loss)
    }))
}

fn classifier(net: fn(&Tensor, &[Tensor]) -> Result<Tensor>, inputs: Vec<Tensor>, job: &Job) -> Result<Task<Tensor>> {
    let params = inputs[2..].to_vec();
    params.iter().try_for_each(|param| param.set_requires_grad(true))?;
    let biases = params.iter().filter(|param| param.dim() == 1).cloned().collect();
    let mut task = training(params, job, move || net(&inputs[0], &inputs[2..])?.cross_entropy(&inputs[1]))?;
    task.biases = biases;
    Ok(task)
}

fn exported(inputs: Vec<Tensor>, job: &Job) -> Result<Task<Tensor>> {
    let model = export::load(format!("{}.pt2", job.files))?.module();
    let (params, args) = (model.parameters(), inputs.into_iter().map(Data::from).collect::<Vec<_>>());
    let forward = move || model.call(&args)?.as_tensor().cloned();
    if job.lr.is_some() { training(params, job, forward) } else { Ok(Task::new(move || no_grad(&forward))) }
}

fn mlp(x: &Tensor, params: &[Tensor]) -> Result<Tensor> {
    linear(&linear(x, &params[..2])?.relu()?, &params[2..])
}

fn cnn(x: &Tensor, params: &[Tensor]) -> Result<Tensor> {
    let features = block(&block(x, &params[..2])?, &params[2..4])?;
    linear(&features.view([x.size(0)? as i64, -1])?, &params[4..])
}

/// A layer's parameters are its weight and its bias.
fn linear(x: &Tensor, layer: &[Tensor]) -> Result<Tensor> {
    x.linear_with(&layer[0], LinearOptions::new().bias(&layer[1]))
}

fn block(x: &Tensor, layer: &[Tensor]) -> Result<Tensor> {
    x.conv2d_with(&layer[0], Conv2dOptions::new().bias(&layer[1]).padding(1))?.relu()?.max_pool2d(2)
}
