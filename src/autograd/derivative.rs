//! Turns the `backward` part of a row into a node.

use std::{cell::OnceCell, sync::Arc};

use super::{
    graph::{Gradients, Input, Inputs, Node, Rule},
    recall::Context,
    saved::{Meta, Role, Saved},
};
use crate::{
    Device, Result, Tensor, is_grad_enabled,
    mode::Modes,
    table::{Returns, Value},
};

/// What the `derivative!` macro makes. Its *slots* are the row's parameters, its results, and three extras: `grad`, the
/// first result's gradient; `grads`, those of all results; and `memo`, a [`Memo`](super::Memo).
pub(crate) struct Derivative {
    pub name: &'static str,
    pub gradients: &'static [Gradient],
    /// The gradients for the tensors of one parameter.
    pub compute: fn(&Context, usize) -> Result<Gradients>,
}

/// A differentiable parameter.
pub(crate) struct Gradient {
    pub param: usize,
    /// A bit for each slot whose values its gradient needs.
    pub uses: u32,
}

impl Derivative {
    pub fn reaches_a_gradient(&self, args: &[Value]) -> bool {
        self.gradients.iter().flat_map(|gradient| args[gradient.param].tensors()).any(Tensor::requires_grad)
    }
}

/// An argument, without the values of its tensors.
pub(super) enum Kept {
    Plain(Value),
    Tensor(Meta),
    Tensors(Vec<Meta>),
}

impl Kept {
    fn of(value: &Value) -> Self {
        match value {
            Value::Tensor(tensor) => Self::Tensor(Meta::of(tensor)),
            Value::Tensors(tensors) => Self::Tensors(tensors.iter().map(Meta::of).collect()),
            plain => Self::Plain(plain.clone()),
        }
    }

    /// How many of the node's inputs it takes. As in PyTorch, a number or a missing tensor takes one.
    fn width(&self) -> usize {
        if let Self::Tensors(list) = self { list.len() } else { 1 }
    }
}

/// The rule of a row's node.
pub(super) struct RowRule {
    derivative: &'static Derivative,
    pub args: Vec<Kept>,
    pub outputs: Vec<Meta>,
    /// `grads` and `memo` come after it.
    pub grad_slot: usize,
    /// By slot.
    saved: Saved,
}

/// A node in the making. What it needs of the arguments is taken before the op can overwrite them.
pub(crate) struct PendingNode {
    rule: Box<RowRule>,
    inputs: Inputs,
    uses: u32,
    on_cpu: bool,
}

impl PendingNode {
    pub fn before(derivative: &'static Derivative, args: &[Value], in_place: bool) -> Result<Self> {
        let (mut inputs, mut uses, mut on_cpu) = (Inputs::new(), 0, false);
        let mut first_inputs = [None; u32::BITS as usize];
        for gradient in derivative.gradients {
            first_inputs[gradient.param] = Some(inputs.len());
            let value = &args[gradient.param];
            if !matches!(value, Value::Tensor(_) | Value::Tensors(_)) {
                inputs.push(None);
            }
            for tensor in value.tensors() {
                let input = Input::of(tensor)?;
                if input.is_some() {
                    uses |= gradient.uses;
                    on_cpu |= tensor.device() == Device::Cpu;
                }
                inputs.push(input);
            }
        }
        if in_place {
            args[0].tensors().iter().try_for_each(|target| check_stays(on_cpu, target))?;
        }
        let mut saved = Saved::new();
        for (slot, value) in args.iter().enumerate().filter(|(slot, _)| uses & 1 << slot != 0) {
            for (item, tensor) in value.tensors().iter().enumerate() {
                let role = first_inputs[slot].map_or(Role::Constant, |first| Role::Input(first + item));
                match in_place && slot == 0 {
                    true => saved.push(slot, role, &tensor.detach()?.deep_clone()?),
                    false => saved.push(slot, role, tensor),
                }
            }
        }
        let args = args.iter().map(Kept::of).collect();
        Ok(Self {
            rule: Box::new(RowRule { derivative, args, outputs: Vec::new(), grad_slot: 0, saved }),
            inputs,
            uses,
            on_cpu,
        })
    }

    pub fn after(self, returns: Returns, outputs: &[Tensor]) -> Result<Arc<Node>> {
        let Self { mut rule, inputs, uses, on_cpu } = self;
        let fields = if let Returns::Fields(fields) = returns { fields.len() } else { 1 };
        rule.grad_slot = rule.args.len() + fields;
        for (output, tensor) in outputs.iter().enumerate() {
            check_stays(on_cpu, tensor)?;
            let slot = rule.args.len() + output.min(fields - 1);
            if uses & 1 << slot != 0 {
                rule.saved.push(slot, Role::Output(output), tensor);
            }
            rule.outputs.push(Meta::of(tensor));
        }
        Ok(Node::new(rule.derivative.name, inputs, rule))
    }
}

fn check_stays(needs_gradient_on_cpu: bool, output: &Tensor) -> Result<()> {
    ensure!(
        !needs_gradient_on_cpu || output.device() == Device::Cpu,
        Autograd,
        "gradients do not cross between devices, and a CPU tensor here requires one; detach it, \
         and have the tensor on the GPU require the gradient"
    );
    Ok(())
}

impl Rule for RowRule {
    fn backward(&self, node: &Arc<Node>, mut grads: Gradients, wanted: &[bool]) -> Result<Gradients> {
        let saved = self.saved.load(node)?;
        grads.resize(self.outputs.len(), None);
        let (has_first, has_any) = (matches!(grads.first(), Some(Some(_))), grads.iter().any(Option::is_some));
        let _mode = (!is_grad_enabled()).then(|| Modes::BARE.enter());
        let context = Context { rule: self, saved, grads, memo: OnceCell::new() };
        let mut results = Gradients::new();
        for gradient in self.derivative.gradients {
            let end = results.len() + self.args[gradient.param].width();
            let flows = if gradient.uses & 1 << self.grad_slot != 0 { has_first } else { has_any };
            if flows && wanted[results.len()..end].contains(&true) {
                results.extend((self.derivative.compute)(&context, gradient.param)?);
            }
            results.resize(end, None);
        }
        Ok(results)
    }

    fn release(&self) {
        self.saved.release();
    }
}
