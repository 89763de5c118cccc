//! Ops whose derivative the user writes.

use std::sync::Arc;

use super::{
    graph::{Edge, Gradients, Input, Inputs, Node, Rule},
    saved::{Meta, Role, Saved},
    view::ViewOrigin,
};
use crate::{Result, Tensor, is_grad_enabled, no_grad, sync::Shareable};

/// An op with a derivative of your own, like `torch.autograd.Function`. The value holds whatever is not a tensor.
///
/// ```
/// use cresset::{Result, Tensor, autograd::{BackwardContext, ForwardContext, Function}};
///
/// /// The identity, with its gradient scaled.
/// struct ScaleGradient(f64);
///
/// impl Function for ScaleGradient {
///     fn forward(&mut self, _: &mut ForwardContext, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
///         Ok(vec![inputs[0].clone()])
///     }
///
///     fn backward(&self, _: &BackwardContext, grads: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
///         Ok(vec![Some(grads[0].mul(self.0)?)])
///     }
/// }
///
/// let x = Tensor::ones(1)?.requires_grad_(true)?;
/// ScaleGradient(-2.0).apply(&[&x])?[0].backward()?;
/// assert_eq!(x.grad().unwrap().item_blocking::<f32>()?, -2.0);
/// # Ok::<(), cresset::Error>(())
/// ```
pub trait Function: Shareable + Sized + 'static {
    /// Computes the outputs. No gradients are recorded meanwhile.
    fn forward(&mut self, context: &mut ForwardContext, inputs: &[&Tensor]) -> Result<Vec<Tensor>>;

    /// Turns a gradient for each output, zeros if it got none, into one for each input.
    fn backward(&self, context: &BackwardContext, grads: &[Tensor]) -> Result<Vec<Option<Tensor>>>;

    /// The function's name. Its node has `Backward` added.
    fn name(&self) -> &str {
        let path = std::any::type_name::<Self>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or(path)
    }

    /// Runs [`Function::forward`], and records it as one node.
    fn apply(mut self, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let edge = |input: &&Tensor| if is_grad_enabled() { Input::of(input) } else { Ok(None) };
        let edges: Inputs = inputs.iter().map(edge).collect::<Result<_>>()?;
        let mut context = ForwardContext { needs: edges.iter().map(Option::is_some).collect(), ..Default::default() };
        let outputs = no_grad(|| self.forward(&mut context, inputs))?;
        if !context.needs.contains(&true) {
            return Ok(outputs);
        }
        let name = format!("{}Backward", self.name());
        context.record(name, Box::new(move |context, grads| self.backward(context, grads)), inputs, edges, outputs)
    }
}

/// What [`Function::forward`] tells autograd.
#[derive(Default)]
pub struct ForwardContext {
    needs: Vec<bool>,
    saved: Vec<Tensor>,
    dirty: Vec<Tensor>,
    constant: Vec<Tensor>,
}

impl ForwardContext {
    /// For each input, whether it requires a gradient.
    pub fn needs_input_grad(&self) -> &[bool] {
        &self.needs
    }

    /// Keeps `tensors` for [`BackwardContext::saved_tensors`].
    pub fn save_for_backward(&mut self, tensors: &[&Tensor]) {
        self.saved = tensors.iter().copied().cloned().collect();
    }

    /// Says that an input was written in place. It must be among the outputs.
    pub fn mark_dirty(&mut self, input: &Tensor) {
        self.dirty.push(input.clone());
    }

    /// Says that an output has no gradient.
    pub fn mark_non_differentiable(&mut self, output: &Tensor) {
        self.constant.push(output.clone());
    }

    fn record(
        self,
        name: String,
        backward: Box<dyn Backward>,
        inputs: &[&Tensor],
        edges: Inputs,
        outputs: Vec<Tensor>,
    ) -> Result<Vec<Tensor>> {
        let among = |list: &[Tensor], tensor: &Tensor| list.iter().position(|member| member.is(tensor));
        let is_differentiable = |output: &Tensor| output.is_floating_point() && among(&self.constant, output).is_none();
        for dirty in &self.dirty {
            ensure!(
                among(&outputs, dirty).is_some(),
                Autograd,
                "{name}: a tensor that is marked dirty must be returned"
            );
            dirty.check_writable()?;
        }
        let mut saved = Saved::new();
        for tensor in &self.saved {
            let output = among(&outputs, tensor).filter(|_| is_differentiable(tensor)).map(Role::Output);
            let input =
                inputs.iter().position(|input| input.is(tensor)).filter(|_| among(&self.dirty, tensor).is_none());
            saved.push(0, input.map(Role::Input).or(output).unwrap_or(Role::Constant), tensor);
        }
        let rule = Custom { backward, saved, outputs: outputs.iter().map(Meta::of).collect() };
        let node = Node::new(name, edges, Box::new(rule));
        let connect = |(output, tensor): (usize, &Tensor)| {
            let edge = Edge { node: node.clone(), output };
            if among(&self.dirty, tensor).is_some() {
                return tensor.record_write(edge).map(|()| tensor.clone());
            }
            // A new handle, since the tensor may be an input, or have a history from elsewhere.
            let fresh = tensor.alias(tensor.window());
            if is_differentiable(tensor) {
                if let Some(input) = inputs.iter().find(|input| input.shares_storage(tensor)) {
                    fresh.link_to_base(input, ViewOrigin::CustomFunction);
                }
                fresh.set_edge(edge);
            }
            Ok(fresh)
        };
        outputs.iter().enumerate().map(connect).collect()
    }
}

/// What [`Function::backward`] is told.
pub struct BackwardContext {
    needs: Vec<bool>,
    saved: Vec<Tensor>,
}

impl BackwardContext {
    /// For each input, whether this pass wants its gradient.
    pub fn needs_input_grad(&self) -> &[bool] {
        &self.needs
    }

    /// What [`ForwardContext::save_for_backward`] was given.
    pub fn saved_tensors(&self) -> &[Tensor] {
        &self.saved
    }
}

trait Backward: Fn(&BackwardContext, &[Tensor]) -> Result<Vec<Option<Tensor>>> + Shareable {}
impl<F: Fn(&BackwardContext, &[Tensor]) -> Result<Vec<Option<Tensor>>> + Shareable> Backward for F {}

struct Custom {
    backward: Box<dyn Backward>,
    saved: Saved,
    outputs: Vec<Meta>,
}

impl Rule for Custom {
    fn backward(&self, node: &Arc<Node>, grads: Gradients, wanted: &[bool]) -> Result<Gradients> {
        let saved = self.saved.load(node)?.into_iter().map(|(_, tensor)| tensor).collect();
        let or_zeros =
            |(at, output): (usize, &Meta)| grads.get(at).cloned().flatten().map_or_else(|| output.zeros(), Ok);
        let grads: Vec<Tensor> = self.outputs.iter().enumerate().map(or_zeros).collect::<Result<_>>()?;
        let results = (self.backward)(&BackwardContext { needs: wanted.to_vec(), saved }, &grads)?;
        let (name, count) = (&node.name, results.len());
        ensure!(count == wanted.len(), Autograd, "{name} gave {count} gradients for {} inputs", wanted.len());
        Ok(results.into())
    }

    fn release(&self) {
        self.saved.release();
    }
}
