//! A run that is saved resumes, and a state that does not fit is refused.

use super::*;
use crate::{
    amp::{GradScaler, GradScalerOptions},
    io::{self, Data, Dict},
    no_grad,
    optim::lr_scheduler::{CosineAnnealingLr, LrScheduler},
};

/// As `checkpoint` in `tests/training/optimizer_cases.py`.
struct Run {
    problem: Problem,
    optimizer: Box<dyn Optimizer>,
    scheduler: LrScheduler,
    scaler: GradScaler,
}

impl Run {
    fn new(name: &str, options: Dict, device: Device) -> Result<Self> {
        let problem = Problem::new(device)?;
        let mut optimizer = problem.optimizer(name, options)?;
        let scheduler = LrScheduler::new(&mut *optimizer, CosineAnnealingLr::new(10))?;
        Ok(Self {
            problem,
            optimizer,
            scheduler,
            scaler: GradScaler::with(GradScalerOptions::new().growth_interval(2))?,
        })
    }

    fn train(&mut self) -> Result<Vec<f64>> {
        for _ in 0..3 {
            self.optimizer.zero_grad();
            self.scaler.scale(&self.problem.loss()?)?.backward()?;
            self.scaler.step(&mut *self.optimizer)?;
            self.scaler.update()?;
            self.scheduler.step(&mut *self.optimizer)?;
        }
        Ok([self.problem.values()?, self.scaler.get_scale()?.to_vec_blocking()?].concat())
    }

    fn save(&self) -> Result<Data> {
        let checkpoint = Data::from_iter([
            ("optimizer", self.optimizer.state_dict()),
            ("scheduler", self.scheduler.state_dict()),
            ("scaler", self.scaler.state_dict()),
            ("weight", self.problem.weight.detach()?.into()),
            ("gain", self.problem.gain.detach()?.into()),
        ]);
        io::from_bytes(&io::to_bytes_blocking(&checkpoint)?)
    }

    fn load(&mut self, saved: &Data) -> Result<()> {
        no_grad(|| self.problem.weight.copy_(saved.get("weight")?.as_tensor()?))?;
        no_grad(|| self.problem.gain.copy_(saved.get("gain")?.as_tensor()?))?;
        self.optimizer.load_state_dict(saved.get("optimizer")?)?;
        self.scheduler.load_state_dict(saved.get("scheduler")?)?;
        self.scaler.load_state_dict(saved.get("scaler")?)
    }
}

#[test]
fn a_saved_run_resumes_to_the_same_bits() {
    on_each_device(|device| {
        for (name, options) in [
            ("SGD", SgdOptions::new().momentum(0.9).dampening(0.2).0),
            ("Adam", AdamOptions::new().amsgrad(true).0),
            ("RMSprop", RmsPropOptions::new().momentum(0.5).centered(true).0),
            ("Adagrad", AdagradOptions::new().lr_decay(0.5).0),
        ] {
            let (mut first, mut second) = (Run::new(name, options, device)?, Run::new(name, Dict::new(), device)?);
            first.train()?;
            let saved = first.save()?;
            let expected = first.train()?;
            // Twice, since training must not write to what was loaded.
            for _ in 0..2 {
                second.load(&saved)?;
                assert_eq!(second.train()?, expected, "{name}");
            }
        }
        Ok(())
    });
}

#[test]
fn pytorchs_checkpoint_and_a_released_one_resume_as_pytorch_does() {
    on_each_device(|device| {
        let pytorch = io::load(path("answers/pytorch-checkpoint.pt"))?;
        let later = pytorch.get("later")?.as_list()?.iter().chain([pytorch.get("later_scale")?]);
        let expected: Vec<_> = later.map(Data::as_float).collect::<Result<_>>()?;
        for saved in [&pytorch, &io::load(path("checkpoint-v1.safetensors"))?] {
            let mut run = Run::new("AdamW", Dict::new(), device)?;
            run.load(saved)?;
            assert_close(&run.train()?, &expected, 1e-5, "the parameters and the scale");
        }
        Ok(())
    });
}

#[test]
fn the_saved_layout_is_the_released_one() -> Result<()> {
    fn paths(data: &Data) -> Vec<String> {
        let below = |key: String, item| paths(item).into_iter().map(move |path| format!("{key}.{path}"));
        let mut paths: Vec<_> = match data {
            Data::Dict(dict) => dict.iter().flat_map(|(key, item)| below(key.into(), item)).collect(),
            Data::List(list) => list.iter().enumerate().flat_map(|(at, item)| below(at.to_string(), item)).collect(),
            _ => vec![String::new()],
        };
        paths.sort();
        paths
    }
    let mut run = Run::new("AdamW", Dict::new(), Device::Cpu)?;
    run.train()?;
    assert_eq!(paths(&run.save()?), paths(&io::load(path("checkpoint-v1.safetensors"))?));
    Ok(())
}

#[test]
fn a_state_that_does_not_fit_is_refused_and_changes_nothing() -> Result<()> {
    let (mut run, mut twin) =
        (Run::new("Adam", Dict::new(), Device::Cpu)?, Run::new("Adam", Dict::new(), Device::Cpu)?);
    let mut other = Run::new("RMSprop", Dict::new(), Device::Cpu)?;
    for each in [&mut run, &mut twin, &mut other] {
        each.train()?;
    }
    let mut swapped = Problem::new(Device::Cpu)?;
    std::mem::swap(&mut swapped.weight, &mut swapped.gain);
    let lone = Adam::new([swapped.gain.clone()], AdamOptions::new())?;
    let future = Data::from_iter([("version", 2)]);

    assert_fails(run.optimizer.load_state_dict(&other.optimizer.state_dict()), ErrorKind::Value, "no state square_avg");
    assert_fails(run.optimizer.load_state_dict(&lone.state_dict()), ErrorKind::Value, "[1] parameters");
    assert_fails(run.optimizer.load_state_dict(&future), ErrorKind::Format, "version 2");
    assert_fails(run.optimizer.load_state_dict(&Data::Null), ErrorKind::Format, "load_state_dict: expected a dict");
    assert_fails(run.scheduler.load_state_dict(&future), ErrorKind::Format, "version 2");
    assert_fails(run.scaler.load_state_dict(&run.scheduler.state_dict()), ErrorKind::Format, "scale");
    let mut misshapen = swapped.optimizer("Adam", Dict::new())?;
    assert_fails(misshapen.load_state_dict(&run.optimizer.state_dict()), ErrorKind::Shape, "[2, 3], not [3]");
    assert_eq!(run.train()?, twin.train()?);
    Ok(())
}
