//! The graph, and what can be done with it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use cresset::{
    DType, Device, ErrorKind, Result, Tensor, autocast,
    autograd::{self, BackwardContext, BackwardOptions, ForwardContext, Function, GradFn},
    enable_grad, inference_mode, is_grad_enabled, no_grad,
    options::LinearOptions,
};

use crate::{DEVICES, assert_fails, gradient, leaf, values, vector};

fn node_name(tensor: &Tensor) -> Option<String> {
    tensor.grad_fn().map(|node| node.name().to_owned())
}

fn first_input(node: &GradFn) -> Option<GradFn> {
    node.next_functions().into_iter().flatten().next().map(|(next, _)| next)
}

#[test]
fn nodes_have_pytorchs_names() -> Result<()> {
    let a = leaf(&[1.0, 2.0], Device::Cpu)?;
    let y = a.mul(2)?;
    assert_eq!(node_name(&y).as_deref(), Some("MulBackward0"));
    y.add_(1)?;
    assert_eq!(node_name(&y).as_deref(), Some("AddBackward0"));
    assert_eq!(node_name(&no_grad(|| a.mul(2))?), None);

    let w = Tensor::ones([2, 3])?.requires_grad_(true)?;
    let loss = Tensor::ones([4, 3])?.linear_with(&w, LinearOptions::new().bias(&a))?.sum()?;
    let names: Vec<_> = std::iter::successors(loss.grad_fn(), first_input).map(|node| node.name().to_owned()).collect();
    assert_eq!(names, ["SumBackward0", "AddmmBackward0", "AccumulateGrad"]);
    Ok(())
}

#[test]
fn modes_nest_and_end() -> Result<()> {
    let x = leaf(&[1.0], Device::Cpu)?;
    assert!(no_grad(|| enable_grad(|| x.exp()))?.requires_grad());
    assert!(!inference_mode(|| x.exp())?.requires_grad());
    assert!(is_grad_enabled());
    Ok(())
}

#[test]
fn a_write_through_a_view_rewrites_the_history_of_its_siblings() -> Result<()> {
    for device in DEVICES {
        let (x, scale) = (leaf(&[1.0, 2.0, 3.0], device)?, leaf(&[10.0], device)?);
        let base = x.mul(1)?;
        let sibling = base.get(1..)?;
        base.get(..2)?.mul_(&scale)?;
        sibling.sum()?.backward()?;
        assert_eq!((gradient(&x), gradient(&scale)), (vec![0.0, 10.0, 1.0], vec![2.0]));
    }
    Ok(())
}

#[test]
fn broken_rules_are_errors() -> Result<()> {
    let x = leaf(&[1.0, 2.0], Device::Cpu)?;
    assert_fails(x.add_(1), ErrorKind::Autograd, "leaf");
    assert_fails(x.get(0)?.add_(1), ErrorKind::Autograd, "leaf");
    assert_fails(x.exp()?.add_(1)?.sum()?.backward(), ErrorKind::Autograd, "version");
    assert_fails(x.exp()?.backward(), ErrorKind::Autograd, "[2]");

    let loss = x.exp()?.sum()?;
    loss.backward_with(BackwardOptions::new().retain_graph(true))?;
    loss.backward()?;
    assert_fails(loss.backward(), ErrorKind::Autograd, "retain");
    Ok(())
}

#[test]
fn gradients_have_gradients() -> Result<()> {
    for device in DEVICES {
        let x = leaf(&[2.0, -3.0], device)?;
        let first = autograd::grad_with(&[&x.pow(3)?.sum()?], &[&x], BackwardOptions::new().create_graph(true))?;
        let second = autograd::grad(&[&first[0].as_ref().unwrap().sum()?], &[&x])?;
        assert_eq!(values(&second[0]), [12.0, -18.0]);
        assert!(x.grad().is_none());
    }
    Ok(())
}

#[test]
fn a_hook_replaces_a_gradient_until_it_is_removed() -> Result<()> {
    let x = leaf(&[1.0], Device::Cpu)?;
    let y = x.mul(3)?;
    y.retain_grad()?;
    let hook = y.register_hook(|grad| grad.mul(10).map(Some))?;
    y.backward_with(BackwardOptions::new().retain_graph(true))?;
    assert_eq!((gradient(&x), gradient(&y)), (vec![30.0], vec![10.0]));
    hook.remove();
    y.backward()?;
    assert_eq!((gradient(&x), gradient(&y)), (vec![33.0], vec![11.0]));
    Ok(())
}

/// `x²`, with `slope * x` as its derivative.
struct Square {
    slope: f64,
}

impl Function for Square {
    fn forward(&mut self, context: &mut ForwardContext, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        context.save_for_backward(inputs);
        Ok(vec![inputs[0].square()?])
    }

    fn backward(&self, context: &BackwardContext, grads: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
        Ok(vec![Some((&grads[0] * self.slope * &context.saved_tensors()[0])?)])
    }
}

#[test]
fn gradcheck_tells_a_right_derivative_from_a_wrong_one() -> Result<()> {
    let x = Tensor::from_slice(&[0.5f64, -1.5], [2])?.requires_grad_(true)?;
    let check = |slope| autograd::gradcheck(|inputs| Square { slope }.apply(&[&inputs[0]]), &[&x]);
    check(2.0)?;
    assert_fails(check(2.1), ErrorKind::Autograd, "gradcheck");
    assert_eq!(node_name(&Square { slope: 2.0 }.apply(&[&x])?[0]).as_deref(), Some("SquareBackward"));
    Ok(())
}

#[test]
fn a_checkpoint_runs_again_in_the_backward_pass() -> Result<()> {
    for device in DEVICES {
        let (x, runs) = (leaf(&[1.0, 2.0], device)?, Arc::new(AtomicUsize::new(0)));
        let counter = runs.clone();
        let segment = move |inputs: &[Tensor]| {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(vec![inputs[0].square()?.square()?])
        };
        autograd::checkpoint(segment, &[&x])?[0].sum()?.backward()?;
        assert_eq!((gradient(&x), runs.load(Ordering::Relaxed)), (vec![4.0, 32.0], 2));
    }
    Ok(())
}

#[test]
fn anomaly_mode_names_the_op_that_made_the_first_nan() -> Result<()> {
    for device in DEVICES {
        let x = leaf(&[0.0], device)?;
        assert_fails(autograd::detect_anomaly(|| x.sub(1)?.log()?.exp()), ErrorKind::Autograd, "log");
        assert_fails(autograd::detect_anomaly(|| x.sqrt()?.mul(0)?.backward()), ErrorKind::Autograd, "SqrtBackward0");
    }
    Ok(())
}

#[test]
fn autocast_lowers_products_and_keeps_float32_gradients() -> Result<()> {
    for device in DEVICES {
        let weight = vector(&[1.0, 2.0, 3.0, 4.0], device)?.view([2, 2])?.requires_grad_(true)?;
        let (product, total) = autocast(DType::BFloat16, || {
            let product = weight.matmul(&weight)?;
            Ok((product.clone(), product.sum()?))
        })?;
        total.backward()?;
        assert_eq!((product.dtype(), total.dtype()), (DType::BFloat16, DType::Float32));
        assert_eq!((weight.grad().unwrap().dtype(), gradient(&weight)), (DType::Float32, vec![7.0, 11.0, 9.0, 13.0]));
    }
    Ok(())
}

#[test]
fn a_long_graph_runs_and_drops_without_recursion() -> Result<()> {
    let x = leaf(&[1.0], Device::Cpu)?;
    (0..100_000).try_fold(x.clone(), |y, _| y.neg())?.backward()?;
    assert_eq!(gradient(&x), [1.0]);
    Ok(())
}
