//! Runs a graph's steps through the dispatcher.

use super::{
    graph::{Action, Expr, Graph, Step},
    host::is_true,
    products::with_quantized,
};
use crate::{
    Device, Error, Index, ModeGuard, Result, Scalar, Tensor,
    dispatch::dispatch,
    mode::Modes,
    table::{Args, Kind, Param, Value},
};

/// The values of one run.
pub(super) struct Frame {
    pub slots: Vec<Value>,
    pub device: Device,
}

impl Frame {
    /// Gives the outputs.
    pub fn run(mut self, graph: &Graph) -> Result<Vec<Value>> {
        let mut modes = Vec::new();
        // Last to be dropped, so that it restores the caller's modes however many an error leaves entered.
        let outer = Modes::current().enter();
        let mut steps = graph.steps.iter();
        let outcome = loop {
            let Some(step) = steps.next() else { break self.values(&graph.outputs) };
            match self.step(step, &mut modes) {
                Ok(skipped) => steps.by_ref().take(skipped).for_each(|step| self.free(step)),
                Err(error) => break Err(Error::new(error.kind(), format_args!("{}: {}", step.label, error.message()))),
            }
            self.free(step);
        };
        drop((modes, outer));
        outcome
    }

    /// Gives how many steps to skip.
    fn step(&mut self, step: &Step, modes: &mut Vec<ModeGuard>) -> Result<usize> {
        match step.action {
            Action::Call { op, .. } | Action::OnWeight { op, .. } => {
                let args = step.args.iter().zip(op.params).map(|(arg, param)| self.argument(arg, param));
                let mut args = args.collect::<Result<Args>>()?;
                let result = match step.action {
                    Action::OnWeight { at, .. } if let Some(result) = with_quantized(&args, at) => result?,
                    action => dispatch(op, matches!(action, Action::Call { in_place: true, .. }), &mut args)?,
                };
                for (&slot, tensor) in step.results.iter().zip(result.tensors()) {
                    self.slots[slot] = Value::Tensor(tensor.clone());
                }
            }
            Action::Assign => {
                for (&slot, value) in step.results.iter().zip(self.values(&step.args)?) {
                    self.slots[slot] = value;
                }
            }
            Action::Grad(enabled) => modes.push(ModeGuard::grad(enabled)),
            Action::Autocast(dtype) => modes.push(ModeGuard::autocast(dtype)?),
            Action::Leave => drop(modes.pop()),
            Action::SkipUnless(count) => return Ok(if is_true(&self.value(&step.args[0])?)? { 0 } else { count }),
        }
        Ok(0)
    }

    fn free(&mut self, step: &Step) {
        step.frees.iter().for_each(|&slot| self.slots[slot] = Value::None);
    }

    /// The value of `expr` as `param` takes it. Rows trust their kinds, and a damaged file can put anything in a slot.
    fn argument(&self, expr: &Expr, param: &Param) -> Result<Value> {
        let value = match expr {
            Expr::List(items) if param.kind.has(Kind::INDICES) => {
                let part = |item| if let Value::Tensor(tensor) = item { Index::Tensor(tensor) } else { (..).into() };
                Value::Indices(self.values(items)?.into_iter().map(part).collect())
            }
            _ => self.value(expr)?,
        };
        match value {
            _ if param.kind.admits(&value) => Ok(value),
            Value::Scalar(number) if param.kind.has(Kind::TENSOR) => {
                Tensor::from_scalar(number, number.dtype())?.to(self.device).map(Value::Tensor)
            }
            _ => bail!(Value, "{} cannot be {value}", param.name),
        }
    }

    pub fn value(&self, expr: &Expr) -> Result<Value> {
        Ok(match expr {
            Expr::Constant(value) => value.clone(),
            Expr::Slot(slot, _) => self.slots[*slot].clone(),
            Expr::Host(function, args) => Value::Scalar(function.apply(&self.values(args)?)?),
            Expr::Device => Value::Word(self.device.name().into()),
            Expr::List(items) => {
                let mut list = Value::Ints(Default::default());
                for item in items {
                    list = appended(list, self.value(item)?)?;
                }
                list
            }
        })
    }

    fn values(&self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }
}

/// A list is one of integers until an item shows otherwise.
fn appended(mut list: Value, item: Value) -> Result<Value> {
    match (&mut list, item) {
        (Value::Ints(ints), Value::Scalar(Scalar::Int(int))) => ints.push(int),
        (Value::Ints(ints), Value::Scalar(float)) => {
            list = Value::Floats(ints.iter().map(|&int| int as f64).chain([float.to_f64()]).collect());
        }
        (Value::Floats(floats), Value::Scalar(float)) => floats.push(float.to_f64()),
        (Value::Ints(ints), Value::Tensor(tensor)) if ints.is_empty() => list = Value::Tensors(vec![tensor]),
        (Value::Tensors(tensors), Value::Tensor(tensor)) => tensors.push(tensor),
        (list, item) => bail!(Value, "{item} cannot be added to {list}"),
    }
    Ok(list)
}
