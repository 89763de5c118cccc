//! Checks a function's gradients against finite differences.

use super::{BackwardOptions, grad_with};
use crate::{Result, Tensor, enable_grad};

/// The optional arguments of [`gradcheck`].
#[derive(Clone, Copy)]
#[must_use]
pub struct GradcheckOptions {
    eps: f64,
    atol: f64,
    rtol: f64,
}

impl Default for GradcheckOptions {
    fn default() -> Self {
        Self { eps: 1e-6, atol: 1e-5, rtol: 1e-3 }
    }
}

impl GradcheckOptions {
    /// PyTorch's defaults, which suit `float64`.
    pub fn new() -> Self {
        Self::default()
    }

    /// The step of the finite differences.
    pub fn eps(self, eps: f64) -> Self {
        Self { eps, ..self }
    }

    /// The absolute tolerance.
    pub fn atol(self, atol: f64) -> Self {
        Self { atol, ..self }
    }

    /// The relative tolerance.
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol, ..self }
    }
}

/// Compares the Jacobian of `function` by autograd with that by central differences, for each of `inputs` that requires
/// a gradient. The first entry that differs is an `Autograd` error. Give it small `float64` inputs.
pub fn gradcheck(function: impl Fn(&[Tensor]) -> Result<Vec<Tensor>>, inputs: &[&Tensor]) -> Result<()> {
    gradcheck_with(function, inputs, GradcheckOptions::new())
}

/// [`gradcheck`] with its optional arguments.
pub fn gradcheck_with(
    function: impl Fn(&[Tensor]) -> Result<Vec<Tensor>>,
    inputs: &[&Tensor],
    options: GradcheckOptions,
) -> Result<()> {
    let inputs: Vec<Tensor> = inputs.iter().copied().cloned().collect();
    enable_grad(|| check(&function, &inputs, options)).map_err(|error| error.or_in_op("gradcheck"))
}

type Checked<'a> = &'a dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>;

fn check(function: Checked, inputs: &[Tensor], GradcheckOptions { eps, atol, rtol }: GradcheckOptions) -> Result<()> {
    ensure!(inputs.iter().any(Tensor::requires_grad), Value, "no input requires a gradient");
    let outputs = elements(function(inputs)?)?;
    for (which, input) in inputs.iter().enumerate().filter(|(_, input)| input.requires_grad()) {
        let analytic = outputs.iter().map(|output| gradient(output, input)).collect::<Result<Vec<_>>>()?;
        for at in 0..input.numel() {
            let (above, below) =
                (nudged(function, inputs, which, at, eps)?, nudged(function, inputs, which, at, -eps)?);
            for (output, ((above, below), row)) in above.iter().zip(below).zip(&analytic).enumerate() {
                let (numeric, analytic) = ((above - below) / (2.0 * eps), row[at]);
                ensure!(
                    (analytic - numeric).abs() <= atol + rtol * numeric.abs(),
                    Autograd,
                    "the derivative of output element {output} by element {at} of input {which} is {analytic} by \
                     autograd, but {numeric} by finite differences"
                );
            }
        }
    }
    Ok(())
}

/// Each element of the floating-point outputs, as a tensor.
fn elements(outputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let mut elements = Vec::new();
    for output in outputs.iter().filter(|output| output.is_floating_point()) {
        let flat = output.reshape(-1)?;
        for at in 0..flat.numel() {
            elements.push(flat.select(0, at)?);
        }
    }
    Ok(elements)
}

fn gradient(output: &Tensor, input: &Tensor) -> Result<Vec<f64>> {
    let grad = match output.requires_grad() {
        true => grad_with(&[output], &[input], BackwardOptions::new().retain_graph(true))?.pop().flatten(),
        false => None,
    };
    grad.map_or_else(|| Ok(vec![0.0; input.numel()]), |grad| grad.values_now())
}

/// The output elements after `step` is added to one element of one input.
fn nudged(function: Checked, inputs: &[Tensor], which: usize, at: usize, step: f64) -> Result<Vec<f64>> {
    let moved = inputs[which].detach()?.reshape(-1)?.deep_clone()?;
    moved.select(0, at)?.add_(step)?;
    let mut inputs = inputs.to_vec();
    inputs[which] = moved.view(inputs[which].shape())?.detach()?.requires_grad_(true)?;
    let outputs = function(&inputs)?;
    let values = outputs.iter().filter(|output| output.is_floating_point()).map(Tensor::values_now::<f64>);
    Ok(values.collect::<Result<Vec<_>>>()?.concat())
}
