//! What PyTorch's numbers cannot show: refusals, dtypes, devices and the cost of a step.

use super::*;
use crate::{
    DType,
    amp::{GradScaler, GradScalerOptions},
    io::Dict,
    optim::lr_scheduler::*,
};

#[test]
fn bad_hyperparameters_and_parameters_are_named() -> Result<()> {
    let problem = Problem::new(Device::Cpu)?;
    let params = || [problem.weight.clone()];
    assert_fails(Adam::new(params(), AdamOptions::new().lr(f64::NAN)), ErrorKind::Value, "Adam: lr must be");
    assert_fails(Adam::new(params(), AdamOptions::new().betas([0.9, 1.0])), ErrorKind::Value, "not [0.9, 1.0]");
    assert_fails(Sgd::new(params(), SgdOptions::new().nesterov(true)), ErrorKind::Value, "nesterov needs momentum");
    assert_fails(Sgd::new([], SgdOptions::new()), ErrorKind::Value, "no parameters");
    assert_fails(Sgd::new([params(), params()].concat(), SgdOptions::new()), ErrorKind::Value, "given twice");
    assert_fails(Sgd::new([problem.loss()?], SgdOptions::new()), ErrorKind::Autograd, "not a leaf");
    assert_fails(GradScaler::with(GradScalerOptions::new().growth_factor(1.0)), ErrorKind::Value, "growth_factor");

    let mut optimizer = Adagrad::new(params(), AdagradOptions::new())?;
    assert_fails(LrScheduler::new(&mut optimizer, StepLr::new(0)), ErrorKind::Value, "StepLR: step_size");
    assert_fails(LrScheduler::new(&mut optimizer, OneCycleLr::new(0.1, 5)), ErrorKind::Value, "no momentum");
    let uneven = OneCycleLr::new(0.1, 5).max_lr_per_group(&[0.1, 0.2]);
    assert_fails(LrScheduler::new(&mut optimizer, uneven), ErrorKind::Value, "2 values for 1 groups");
    let mut scheduler = LrScheduler::new(&mut optimizer, OneCycleLr::new(0.1, 1).cycle_momentum(false))?;
    scheduler.step(&mut optimizer)?;
    assert_fails(scheduler.step(&mut optimizer), ErrorKind::Value, "step 2 is not within 1");
    optimizer.param_groups_mut()[0].set_lr(-1.0);
    assert_fails(optimizer.step(), ErrorKind::Value, "not -1.0");
    Ok(())
}

#[test]
fn a_step_counts_as_a_write_and_passes_over_what_has_no_gradient() -> Result<()> {
    let problem = Problem::new(Device::Cpu)?;
    let mut optimizer = problem.optimizer("AdamW", Dict::new())?;
    let stale = problem.loss()?;
    problem.weight.sum()?.backward()?;
    optimizer.step()?;
    assert_eq!(problem.values()?[6..], [1.0, 0.5, -0.75]);
    assert_fails(stale.backward(), ErrorKind::Autograd, "version");
    Ok(())
}

#[test]
fn parameters_of_any_float_dtype_and_layout_take_the_same_step() -> Result<()> {
    let values = Tensor::from_slice(&[0.5f32, -1.0, 1.5, 2.0], [2, 2])?;
    for (dtype, tolerance) in [(DType::Float64, 1e-9), (DType::Float16, 1e-3), (DType::BFloat16, 1e-2)] {
        let param = values.to_dtype(dtype)?.t()?.detach()?.requires_grad_(true)?;
        let mut optimizer = Adam::new([param.clone()], AdamOptions::new().lr(0.25).eps(0.0))?;
        param.square()?.sum()?.backward()?;
        optimizer.step()?;
        assert_close(&param.to_vec_blocking()?, &[0.25, 1.25, -0.75, 1.75], tolerance, dtype);
    }
    Ok(())
}

#[test]
fn a_lambda_scales_each_groups_first_rate() -> Result<()> {
    let mut optimizer = Problem::new(Device::Cpu)?.optimizer("SGD", Dict::new())?;
    let mut scheduler =
        LrScheduler::new(&mut *optimizer, LambdaLr::per_group(|group, epoch| (2 * group + epoch) as f64))?;
    assert_eq!(scheduler.last_lr(), [0.0, 0.04]);
    scheduler.step(&mut *optimizer)?;
    scheduler.step(&mut *optimizer)?;
    assert_eq!((scheduler.last_epoch(), scheduler.last_lr()), (2, &[0.1, 0.08][..]));
    Ok(())
}

#[test]
fn a_scaler_refuses_calls_out_of_turn() -> Result<()> {
    let (problem, mut scaler) = (Problem::new(Device::Cpu)?, GradScaler::new()?);
    let mut optimizer = problem.optimizer("SGD", Dict::new())?;
    assert_fails(scaler.update(), ErrorKind::Value, "no optimiser has stepped");
    assert_fails(scaler.step(&mut *optimizer), ErrorKind::Value, "step: no parameter has a gradient");
    scaler.scale(&problem.loss()?)?.backward()?;
    scaler.step(&mut *optimizer)?;
    assert_fails(scaler.unscale_(&*optimizer), ErrorKind::Value, "already unscaled");
    assert_fails(scaler.step(&mut *optimizer), ErrorKind::Value, "already stepped");
    scaler.update_to(8.0)?;
    assert_eq!(scaler.get_scale()?.item_blocking::<f32>()?, 8.0);
    Ok(())
}

#[test]
fn clipping_can_refuse_a_norm_that_is_not_finite() -> Result<()> {
    let problem = Problem::new(Device::Cpu)?;
    assert_eq!(clip_grad_norm_([&problem.weight], 1.0)?.item_blocking::<f32>()?, 0.0);
    problem.loss()?.mul(f64::NAN)?.backward()?;
    let options = ClipGradNormOptions::new().error_if_nonfinite(true);
    assert_fails(clip_grad_norm__with([&problem.weight], 1.0, options), ErrorKind::Value, "norm is NaN");
    Ok(())
}

#[cfg(feature = "gpu")]
#[test]
fn a_steady_step_takes_few_dispatches_and_no_new_buffer() -> Result<()> {
    let _device = crate::gpu::tests::plain_device();
    for (name, options, most_each) in [
        ("SGD", SgdOptions::new().weight_decay(0.1).0, 1),
        ("SGD", SgdOptions::new().momentum(0.9).nesterov(true).0, 2),
        ("AdamW", Dict::new(), 3),
        ("RMSprop", Dict::new(), 2),
        ("Adagrad", Dict::new(), 2),
    ] {
        let problem = Problem::new(Device::Gpu)?;
        let mut optimizer = problem.optimizer(name, options)?;
        let mut step = || -> Result<_> {
            optimizer.zero_grad();
            problem.loss()?.backward()?;
            crate::gpu::synchronize_blocking()?;
            let before = crate::gpu::stats().dispatches;
            optimizer.step()?;
            crate::gpu::synchronize_blocking()?;
            Ok((crate::gpu::stats().dispatches - before, Device::Gpu.memory_stats().driver_allocations))
        };
        let [_, (_, buffers), (dispatches, later_buffers)] = [step()?, step()?, step()?];
        assert!((1..=2 * most_each).contains(&dispatches), "{name} took {dispatches}");
        assert_eq!(later_buffers, buffers, "{name}");
    }
    Ok(())
}

#[cfg(feature = "gpu")]
#[test]
fn the_state_follows_its_parameters_to_the_gpu_and_back() -> Result<()> {
    let _device = crate::gpu::tests::plain_device();
    let (moved, still) = (Problem::new(Device::Cpu)?, Problem::new(Device::Cpu)?);
    let mut optimizers = [moved.optimizer("Adam", Dict::new())?, still.optimizer("Adam", Dict::new())?];
    for device in [Device::Cpu, Device::Gpu, Device::Cpu] {
        for param in [&moved.weight, &moved.gain] {
            param.set_data(&param.cpu_blocking()?.to(device)?)?;
        }
        if device == Device::Cpu {
            optimizers[0].cpu_blocking()?;
        }
        for (optimizer, problem) in optimizers.iter_mut().zip([&moved, &still]) {
            optimizer.zero_grad();
            problem.loss()?.backward()?;
            optimizer.step()?;
        }
    }
    assert_close(&moved.values()?, &still.values()?, 1e-6, "the parameters");
    Ok(())
}
