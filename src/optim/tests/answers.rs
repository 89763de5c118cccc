//! Optimisers, clipping, loss scaling and schedules give PyTorch's numbers.

use serde_json::Value as Json;

use super::*;
use crate::{
    amp::{GradScaler, GradScalerOptions},
    io::Data,
    optim::{lr_scheduler::*, settings::Settings},
};

fn cases(file: &str) -> Vec<Json> {
    let cases: Vec<_> = serde_json::from_slice(&std::fs::read(path(file)).unwrap()).unwrap();
    assert!(!cases.is_empty());
    cases
}

fn data(json: &Json) -> Data {
    match json {
        Json::Array(items) => Data::List(items.iter().map(data).collect()),
        Json::Bool(flag) => (*flag).into(),
        Json::String(text) => text.as_str().into(),
        number => number.as_i64().map_or(number.as_f64().into(), Data::Int),
    }
}

fn options(case: &Json) -> Settings {
    case["options"].as_object().unwrap().iter().map(|(name, value)| (name.to_lowercase(), data(value))).collect()
}

fn numbers(json: &Json) -> Vec<f64> {
    serde_json::from_value(json.clone()).unwrap()
}

/// Clips as the case says, and gives the norm if there is one.
fn clip(problem: &Problem, how: &Json) -> Result<Option<f64>> {
    let params = [&problem.weight, &problem.gain];
    let Some(max_norm) = how["max_norm"].as_f64() else {
        return clip_grad_value_(params, how["clip_value"].as_f64().unwrap()).map(|()| None);
    };
    let options = ClipGradNormOptions::new().norm_type(how["norm_type"].as_f64().unwrap_or(f64::INFINITY));
    clip_grad_norm__with(params, max_norm, options)?.item_blocking().map(Some)
}

#[test]
fn optimisers_clipping_and_loss_scaling_follow_pytorch() {
    on_each_device(|device| {
        for case in cases("answers/optimizers.json") {
            let (problem, overflows) = (Problem::new(device)?, case["overflows"].as_array());
            let mut optimizer = problem.optimizer(case["name"].as_str().unwrap(), options(&case))?;
            let mut scaler =
                GradScaler::with(GradScalerOptions::new().growth_interval(2).enabled(overflows.is_some()))?;
            let mut norms = Vec::new();
            for (step, scale) in numbers(&case["scales"]).into_iter().enumerate() {
                let factor =
                    if overflows.is_some_and(|steps| steps.contains(&step.into())) { f64::INFINITY } else { 1.0 };
                optimizer.zero_grad();
                scaler.scale(&problem.loss()?.mul(factor)?)?.backward()?;
                if !case["clip"].is_null() {
                    scaler.unscale_(&*optimizer)?;
                    norms.extend(clip(&problem, &case["clip"])?.filter(|norm| norm.is_finite()));
                }
                scaler.step(&mut *optimizer)?;
                scaler.update()?;
                assert_eq!(scaler.get_scale()?.item_blocking::<f64>()?, scale, "{case}");
            }
            assert_close(&norms, &numbers(&case["norms"]), 1e-5, &case);
            assert_close(&problem.values()?, &numbers(&case["values"]), 1e-5, &case);
        }
        Ok(())
    });
}

#[test]
fn schedules_follow_pytorch() -> Result<()> {
    for case in cases("answers/schedules.json") {
        let mut optimizer =
            Problem::new(Device::Cpu)?.optimizer(case["optimizer"].as_str().unwrap(), Settings::new())?;
        let schedule: Schedule = match case["name"].as_str().unwrap() {
            "StepLR" => StepLr(options(&case)).into(),
            "MultiStepLR" => MultiStepLr(options(&case)).into(),
            "ExponentialLR" => ExponentialLr(options(&case)).into(),
            "LinearLR" => LinearLr(options(&case)).into(),
            "CosineAnnealingLR" => CosineAnnealingLr(options(&case)).into(),
            _ => OneCycleLr(options(&case)).into(),
        };
        let mut scheduler = LrScheduler::new(&mut *optimizer, schedule)?;
        for expected in case["epochs"].as_array().unwrap() {
            let mut actual = scheduler.last_lr().to_vec();
            for ParamGroup { settings, .. } in optimizer.param_groups() {
                actual.push(
                    settings.get("momentum").unwrap_or_else(|| &settings["betas"].as_list().unwrap()[0]).as_float()?,
                );
            }
            assert_close(&actual, &numbers(expected), 1e-12, &case);
            scheduler.step(&mut *optimizer)?;
        }
    }
    Ok(())
}
