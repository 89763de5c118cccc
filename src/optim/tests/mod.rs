//! Holds training to PyTorch's answers in `tests/training`, on each device.

mod answers;
mod behaviour;
mod saving;

use std::path::PathBuf;

use super::*;
use crate::{Device, Error, ErrorKind, Result, Tensor};

fn path(file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/training", file].iter().collect()
}

fn on_each_device(test: impl Fn(Device) -> Result<()>) {
    test(Device::Cpu).unwrap();
    #[cfg(feature = "gpu")]
    {
        let _device = crate::gpu::tests::plain_device();
        test(Device::Gpu).unwrap();
    }
}

/// As `Problem` in `tests/training/optimizer_cases.py`.
struct Problem {
    weight: Tensor,
    gain: Tensor,
}

impl Problem {
    fn new(device: Device) -> Result<Self> {
        let leaf =
            |values: &[f32], shape: &[usize]| Tensor::from_slice(values, shape)?.to(device)?.requires_grad_(true);
        Ok(Self { weight: leaf(&[0.5, -1.0, 1.5, -0.25, 0.75, 2.0], &[2, 3])?, gain: leaf(&[1.0, 0.5, -0.75], &[3])? })
    }

    fn loss(&self) -> Result<Tensor> {
        self.weight.mul(&self.gain)?.tanh()?.sub(0.5)?.square()?.sum()
    }

    fn values(&self) -> Result<Vec<f64>> {
        Ok([self.weight.to_vec_blocking()?, self.gain.to_vec_blocking()?].concat())
    }

    /// PyTorch's optimiser `name`, with the problem's two groups.
    fn optimizer(&self, name: &str, options: settings::Settings) -> Result<Box<dyn Optimizer>> {
        macro_rules! made {
            ($optimizer:ident, $options:ident) => {{
                let mut optimizer = $optimizer::new([self.weight.clone()], $options(options).lr(0.05))?;
                optimizer.add_param_group([self.gain.clone()], $options::new().lr(0.02))?;
                Box::new(optimizer)
            }};
        }
        Ok(match name {
            "SGD" => made!(Sgd, SgdOptions),
            "Adam" => made!(Adam, AdamOptions),
            "AdamW" => made!(AdamW, AdamWOptions),
            "RMSprop" => made!(RmsProp, RmsPropOptions),
            "Adagrad" => made!(Adagrad, AdagradOptions),
            _ => panic!("there is no optimiser {name}"),
        })
    }
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, what: impl std::fmt::Display) {
    let is_close = |(actual, expected): (&f64, &f64)| (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
    let fits = actual.len() == expected.len() && actual.iter().zip(expected).all(is_close);
    assert!(fits, "{what}:\n     got {actual:?}\nexpected {expected:?}");
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error: Error = outcome.err().expect("it should fail");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} is not {kind:?} with {words:?}");
}
