//! A tensor's place in the graph, and its gradient.

use std::sync::Arc;

use super::{
    graph::{Edge, GradFn, Gradients, Inputs, Node, Rule},
    view::View,
};
use crate::{
    Result, Tensor, is_grad_enabled,
    sync::Lock,
    tensor::{WeakTensor, Window},
};

#[derive(Default)]
pub(crate) struct History {
    /// What the user set, on a leaf.
    pub(super) requires_grad: bool,
    /// The op that made the values. A leaf has none.
    pub(super) edge: Option<Edge>,
    /// Where a leaf's gradients go. It is made once, so that its hooks last.
    accumulator: Option<Arc<Node>>,
    grad: Option<Tensor>,
    pub(super) retains_grad: bool,
    pub(super) view: Option<View>,
}

impl Tensor {
    /// Whether gradients are computed for it.
    pub fn requires_grad(&self) -> bool {
        self.history().is_some_and(|history| {
            let history = history.lock();
            history.requires_grad
                || history.edge.is_some()
                || history.view.as_ref().is_some_and(|view| view.base.requires_grad())
        })
    }

    /// Says whether gradients are computed for this leaf.
    pub fn set_requires_grad(&self, requires_grad: bool) -> Result<()> {
        let dtype = self.dtype();
        ensure!(
            !requires_grad || dtype.is_floating_point(),
            DType,
            "only a floating-point tensor can require a gradient, and this one is {dtype}"
        );
        match self.grad_fn() {
            None => self.history_or_new().lock().requires_grad = requires_grad,
            Some(_) if requires_grad => {}
            Some(node) => bail!(
                Autograd,
                "only a leaf can stop requiring a gradient, and this is a result of {node:?}; detach it"
            ),
        }
        Ok(())
    }

    /// [`Tensor::set_requires_grad`], returning the tensor.
    pub fn requires_grad_(&self, requires_grad: bool) -> Result<Tensor> {
        self.set_requires_grad(requires_grad).map(|()| self.clone())
    }

    /// The node of the op that made its values, if that was recorded.
    pub fn grad_fn(&self) -> Option<GradFn> {
        // A view that cannot catch up keeps its node, and the next op on it says why.
        let _ = self.catch_up_with_base();
        self.history()?.lock().edge.as_ref().map(|edge| GradFn(edge.node.clone()))
    }

    /// Whether no recorded op made it.
    pub fn is_leaf(&self) -> bool {
        self.grad_fn().is_none()
    }

    /// The sum of the gradients that [`Tensor::backward`] has found for it.
    pub fn grad(&self) -> Option<Tensor> {
        self.history()?.lock().grad.clone()
    }

    /// Replaces the gradient, or with `None` frees it.
    pub fn set_grad(&self, grad: Option<&Tensor>) -> Result<()> {
        if let Some(grad) = grad {
            ensure!(!grad.is(self), Value, "grad: a tensor cannot be its own gradient");
            self.check_gradient(grad).map_err(|error| error.in_op("grad"))?;
        }
        self.history_or_new().lock().grad = grad.cloned();
        Ok(())
    }

    pub(crate) fn clear_grad(&self) {
        self.history_or_new().lock().grad = None;
    }

    /// The same memory, with writes that autograd does not notice. [`Tensor::detach`] is the safer choice.
    pub fn data(&self) -> Tensor {
        self.uncounted_alias()
    }

    /// Makes this tensor a window on the memory of `data`, of any shape, dtype and device, while it stays the same
    /// tensor to those who hold it. Its gradient is left as it is.
    pub fn set_data(&self, data: &Tensor) -> Result<()> {
        let dtype = data.dtype();
        ensure!(
            dtype.is_floating_point() || !self.requires_grad(),
            DType,
            "data: a tensor that requires a gradient must hold floats, not {dtype}"
        );
        self.history_or_new().lock().view = None;
        self.set_window(data.window());
        Ok(())
    }

    /// Makes it a leaf that requires no gradient. A view cannot leave its base's history.
    pub fn detach_(&self) -> Result<Tensor> {
        ensure!(self.base().is_none(), Autograd, "detach_: a view cannot be detached in place; use detach");
        let mut history = self.history_or_new().lock();
        (history.requires_grad, history.retains_grad, history.edge) = (false, false, None);
        Ok(self.clone())
    }
}

impl Tensor {
    /// Where its gradient goes, if it requires one.
    pub(super) fn edge(&self) -> Result<Option<Edge>> {
        let Some(history) = self.history() else { return Ok(None) };
        self.catch_up_with_base()?;
        let mut history = history.lock();
        if history.edge.is_some() || !history.requires_grad {
            return Ok(history.edge.clone());
        }
        let new = || Node::new("AccumulateGrad", Inputs::new(), Box::new(Accumulator(self.downgrade())));
        Ok(Some(Edge { node: history.accumulator.get_or_insert_with(new).clone(), output: 0 }))
    }

    /// The id of the node that its gradient goes to. Unlike [`Tensor::edge`], it makes none.
    pub(crate) fn node_so_far(&self) -> Option<u64> {
        let history = self.history()?.lock();
        let accumulator = history.accumulator.as_ref().filter(|_| history.requires_grad);
        history.edge.as_ref().map(|edge| &edge.node).or(accumulator).map(|node| node.sequence)
    }

    pub(crate) fn set_edge(&self, edge: Edge) {
        let mut history = self.history_or_new().lock();
        if history.retains_grad {
            edge.retain_for(self);
        }
        history.edge = Some(edge);
    }

    pub(super) fn check_gradient(&self, grad: &Tensor) -> Result<()> {
        let (shape, dtype, device) = (self.shape(), self.dtype(), self.device());
        ensure!(
            grad.shape() == shape,
            Shape,
            "a gradient of shape {} does not fit a tensor of shape {shape}",
            grad.shape()
        );
        ensure!(grad.dtype() == dtype, DType, "a {} gradient does not fit a {dtype} tensor", grad.dtype());
        ensure!(
            grad.device() == device,
            Device,
            "a gradient on the {} does not fit a tensor on the {device}",
            grad.device()
        );
        Ok(())
    }

    /// Adds to [`Tensor::grad`], which is laid out like the tensor and shares its memory with nothing.
    pub(super) fn accumulate_grad(&self, grad: Tensor) -> Result<()> {
        self.check_gradient(&grad)?;
        let layout = self.layout().compacted()?;
        let can_be_adopted = grad.owns_its_memory() && grad.layout().same_elements(&layout) && !grad.requires_grad();
        // Held throughout, so that threads that share a parameter lose none of each other's gradients.
        static ACCUMULATING: Lock<()> = Lock::new(());
        let _turn = ACCUMULATING.lock();
        let sum = match self.grad() {
            Some(sum) if is_grad_enabled() => sum.add(&grad)?,
            Some(sum) => sum.add_(&grad)?,
            None if can_be_adopted => grad,
            None => Tensor::from_window(Window::allocate(layout, self.dtype(), self.device())?).copy_(&grad)?,
        };
        self.history_or_new().lock().grad = Some(sum);
        Ok(())
    }
}

/// The end of the graph at a leaf.
/// It does not keep the leaf alive, so a gradient with a graph of its own makes no cycle.
struct Accumulator(WeakTensor);

impl Rule for Accumulator {
    fn backward(&self, _: &Arc<Node>, mut grads: Gradients, _: &[bool]) -> Result<Gradients> {
        if let (Some(leaf), Some(grad)) = (self.0.upgrade(), grads.pop().flatten())
            && leaf.requires_grad()
        {
            leaf.accumulate_grad(grad)?;
        }
        Ok(Gradients::new())
    }
}
