//! The ways to ask for gradients.

use super::{engine::Pass, graph::Edge};
use crate::{ModeGuard, Result, Tensor, kernel::on_behalf_of, profiler::recorder};

/// The optional arguments of a backward pass.
#[derive(Clone, Default)]
#[must_use]
pub struct BackwardOptions {
    gradients: Option<Vec<Option<Tensor>>>,
    retain_graph: Option<bool>,
    create_graph: bool,
    inputs: Option<Vec<Tensor>>,
}

impl BackwardOptions {
    /// PyTorch's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The gradient of the only output, which need then not be a single number.
    pub fn gradient(self, gradient: &Tensor) -> Self {
        self.gradients([Some(gradient.clone())])
    }

    /// The gradient of each output. `None` stands for 1, beside an output with one element.
    pub fn gradients(self, gradients: impl IntoIterator<Item = Option<Tensor>>) -> Self {
        Self { gradients: Some(gradients.into_iter().collect()), ..self }
    }

    /// Keeps the saved tensors for another pass. By default they are kept only with `create_graph`.
    pub fn retain_graph(self, retain_graph: bool) -> Self {
        Self { retain_graph: Some(retain_graph), ..self }
    }

    /// Records the pass itself, so that the gradients have gradients.
    pub fn create_graph(self, create_graph: bool) -> Self {
        Self { create_graph, ..self }
    }

    /// Has [`backward`] accumulate gradients in these tensors only. [`grad_with`] takes its inputs as an argument.
    pub fn inputs(self, inputs: &[&Tensor]) -> Self {
        Self { inputs: Some(inputs.iter().copied().cloned().collect()), ..self }
    }

    fn run(&self, outputs: &[&Tensor], inputs: Option<&[&Tensor]>) -> Result<Vec<Option<Tensor>>> {
        let _span = recorder::scope("backward");
        ensure!(inputs.is_none_or(|inputs| !inputs.is_empty()), Value, "the list of inputs is empty");
        let given = self.gradients.clone().unwrap_or_else(|| vec![None; outputs.len()]);
        ensure!(given.len() == outputs.len(), Value, "{} gradients came for {} outputs", given.len(), outputs.len());
        let root = |(output, given): (&&Tensor, _)| Ok((edge_of(output, "output")?, seed(output, given)?));
        let roots = outputs.iter().zip(given).map(root).collect::<Result<_>>()?;
        let edges = |inputs: &[&Tensor]| inputs.iter().map(|input| edge_of(input, "input")).collect::<Result<Vec<_>>>();
        let targets = inputs.map(edges).transpose()?;
        let retain_graph = self.retain_graph.unwrap_or(self.create_graph);
        Pass { targets: targets.as_deref(), retain_graph, create_graph: self.create_graph }.run(roots)
    }
}

fn edge_of(tensor: &Tensor, role: &str) -> Result<Edge> {
    let refusal = || error!(Autograd, "an {role} of shape {} does not require a gradient", tensor.shape());
    tensor.edge()?.ok_or_else(refusal)
}

/// The gradient that a pass starts from.
fn seed(output: &Tensor, given: Option<Tensor>) -> Result<Tensor> {
    let Some(given) = given else {
        let shape = output.shape();
        ensure!(output.numel() == 1, Autograd, "an output of shape {shape} is not one number, so it needs a gradient");
        return output.ones_like();
    };
    let given = given.to_dtype(output.dtype())?;
    output.check_gradient(&given).map(|()| given)
}

/// Adds the gradients of the sum of `outputs` to [`Tensor::grad`] of the leaves that they were computed from.
pub fn backward(outputs: &[&Tensor], options: BackwardOptions) -> Result<()> {
    let inputs: Option<Vec<&Tensor>> = options.inputs.as_ref().map(|inputs| inputs.iter().collect());
    let found = blaming("backward", options.run(outputs, inputs.as_deref()))?;
    let _mode = ModeGuard::grad(options.create_graph);
    let inputs = inputs.unwrap_or_default();
    for (at, (input, grad)) in inputs.iter().zip(found).enumerate() {
        let is_done = input.retains_grad() || inputs[..at].iter().any(|earlier| earlier.is(input));
        if let Some(grad) = grad.filter(|_| !is_done) {
            on_behalf_of("backward", || input.accumulate_grad(grad))?;
        }
    }
    Ok(())
}

/// The gradients of the sum of `outputs` for each of `inputs`, all of which must have been used.
pub fn grad(outputs: &[&Tensor], inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
    let used = |(at, grad): (usize, Option<Tensor>)| {
        grad.ok_or_else(|| error!(Autograd, "grad: input {at} was not used to compute the outputs"))
    };
    grad_with(outputs, inputs, BackwardOptions::new())?.into_iter().enumerate().map(used).collect()
}

/// [`grad`] with options. An input that was not used gets `None`, as with PyTorch's `allow_unused`.
pub fn grad_with(outputs: &[&Tensor], inputs: &[&Tensor], options: BackwardOptions) -> Result<Vec<Option<Tensor>>> {
    blaming("grad", options.run(outputs, Some(inputs)))
}

/// An error from a node keeps the node's name.
fn blaming<T>(name: &'static str, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.or_in_op(name))
}

/// Runs `body` so that the first op to make a NaN, forward or backward, fails with its name. It waits for the device
/// after every op, so it is slow, and in a browser it works on the CPU only.
pub fn detect_anomaly<T>(body: impl FnOnce() -> T) -> T {
    let _mode = ModeGuard::detect_anomaly();
    body()
}

impl Tensor {
    /// Adds the gradient of this number to [`Tensor::grad`] of the leaves that it was computed from.
    pub fn backward(&self) -> Result<()> {
        self.backward_with(BackwardOptions::new())
    }

    /// [`Tensor::backward`] with its optional arguments.
    pub fn backward_with(&self, options: BackwardOptions) -> Result<()> {
        backward(&[self], options)
    }
}
