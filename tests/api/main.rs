//! The crate as its users see it. `answers.py` writes the `answers.pt` that some of these tests compare with.

mod autograd;
mod data;
mod modules;
mod ops;
mod printing;
mod profiler;
mod quantization;
mod threads;
mod views;

use std::sync::LazyLock;

use cresset::{Device, ErrorKind, Result, Tensor, io};

#[cfg(feature = "gpu")]
const DEVICES: [Device; 2] = [Device::Cpu, Device::Gpu];
#[cfg(not(feature = "gpu"))]
const DEVICES: [Device; 1] = [Device::Cpu];

static ANSWERS: LazyLock<io::Data> = LazyLock::new(|| io::from_bytes(include_bytes!("answers.pt")).unwrap());

fn vector(values: &[f32], device: Device) -> Result<Tensor> {
    Tensor::from_slice(values, [values.len()])?.to(device)
}

fn leaf(values: &[f32], device: Device) -> Result<Tensor> {
    vector(values, device)?.requires_grad_(true)
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec_blocking().unwrap()
}

fn gradient(tensor: &Tensor) -> Vec<f32> {
    values(&tensor.grad().expect("a gradient"))
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}
