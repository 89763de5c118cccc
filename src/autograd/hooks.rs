//! Ways to see a gradient on its way through the graph.

use std::sync::{Arc, Weak};

use super::graph::{Edge, Gradients, Node};
use crate::{Result, Tensor, sync::Shareable, tensor::WeakTensor};

trait Hook: Fn(&Tensor) -> Result<Option<Tensor>> + Shareable {}
impl<F: Fn(&Tensor) -> Result<Option<Tensor>> + Shareable> Hook for F {}

/// Who wants the gradient of which output of a node.
#[derive(Clone, Default)]
pub(super) struct Observers {
    hooks: Vec<(usize, Arc<dyn Hook>)>,
    retainers: Vec<(usize, WeakTensor)>,
}

/// Removes a hook. Dropping the handle leaves the hook in place.
pub struct HookHandle {
    node: Weak<Node>,
    hook: Weak<dyn Hook>,
}

impl HookHandle {
    /// Stops the hook from being called.
    pub fn remove(&self) {
        if let (Some(node), Some(removed)) = (self.node.upgrade(), self.hook.upgrade()) {
            node.observers.lock().hooks.retain(|(_, hook)| !Arc::ptr_eq(hook, &removed));
        }
    }
}

impl Tensor {
    /// Calls `hook` with each gradient that is computed for this tensor's present values. What it returns, if anything,
    /// takes the gradient's place.
    pub fn register_hook(
        &self,
        hook: impl Fn(&Tensor) -> Result<Option<Tensor>> + Shareable + 'static,
    ) -> Result<HookHandle> {
        let edge =
            self.edge()?.ok_or_else(|| error!(Autograd, "register_hook: the tensor does not require a gradient"))?;
        let hook: Arc<dyn Hook> = Arc::new(hook);
        let handle = HookHandle { node: Arc::downgrade(&edge.node), hook: Arc::downgrade(&hook) };
        edge.node.observers.lock().hooks.push((edge.output, hook));
        Ok(handle)
    }

    /// Has backward passes fill [`Tensor::grad`] of this tensor although it is no leaf.
    pub fn retain_grad(&self) -> Result<()> {
        let edge =
            self.edge()?.ok_or_else(|| error!(Autograd, "retain_grad: the tensor does not require a gradient"))?;
        if !self.is_leaf() && !self.retains_grad() {
            self.history_or_new().lock().retains_grad = true;
            edge.retain_for(self);
        }
        Ok(())
    }

    /// Whether [`Tensor::retain_grad`] has taken effect.
    pub fn retains_grad(&self) -> bool {
        self.history().is_some_and(|history| history.lock().retains_grad)
    }
}

impl Edge {
    pub(super) fn retain_for(&self, tensor: &Tensor) {
        self.node.observers.lock().retainers.push((self.output, tensor.downgrade()));
    }
}

impl Node {
    pub(super) fn show_to_observers(self: &Arc<Self>, grads: &mut Gradients) -> Result<()> {
        // A copy, since a hook may add or remove hooks.
        let Observers { hooks, retainers } = self.observers.lock().clone();
        for (output, hook) in hooks {
            if let Some(Some(grad)) = grads.get_mut(output)
                && let Some(replacement) = hook(grad)?
            {
                grad.check_gradient(&replacement).map_err(|error| error.in_op("hook"))?;
                *grad = replacement;
            }
        }
        for (output, tensor) in retainers {
            // After an in-place write the tensor retains the gradient of its new values instead.
            if let (Some(Some(grad)), Some(tensor)) = (grads.get(output), tensor.upgrade())
                && tensor.grad_fn().is_some_and(|node| Arc::ptr_eq(&node.0, self))
            {
                tensor.accumulate_grad(grad.clone())?;
            }
        }
        Ok(())
    }
}
