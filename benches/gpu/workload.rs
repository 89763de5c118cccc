//! What a workload is, and its inputs, which are those of `../web/workload.js`.

use cresset::{DType, Device, Result, Tensor};
use serde::{Deserialize, Serialize};

use crate::seeded::{Elements, InputSpec};

/// With `--quick`, no dimension is longer. It is a multiple of GPT-2's 12 heads.
const QUICK_SIZE: usize = 48;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Matmul,
    Copy,
    Add,
    Softmax,
    Attention,
    AttentionTrain,
    Conv,
    Decode,
    Train,
}

#[derive(Deserialize, Serialize)]
pub struct Workload {
    pub name: String,
    pub kind: Kind,
    /// Whether its floats are `float16`.
    #[serde(default)]
    pub half: bool,
    pub inputs: Vec<InputSpec>,
}

impl Workload {
    pub fn all(quick: bool) -> Vec<Self> {
        let mut all: Vec<Self> = serde_json::from_str(include_str!("workloads.json")).expect("the list is valid");
        let sizes = all.iter_mut().flat_map(|workload| &mut workload.inputs).flat_map(|input| &mut input.shape);
        sizes.filter(|_| quick).for_each(|size| *size = QUICK_SIZE.min(*size));
        all
    }

    pub fn tensors(&self, device: Device) -> Result<Vec<Tensor>> {
        let tensor = |(input, seed): (&InputSpec, u32)| {
            let values = match input.elements(seed) {
                Elements::Ints(values) => return Tensor::from_slice(&values, &input.shape)?.to(device),
                Elements::Floats(values) => values,
            };
            let dtype = if self.half { DType::Float16 } else { DType::Float32 };
            let made = Tensor::from_slice(&values, &input.shape)?.to_dtype(dtype)?.to(device)?;
            if input.transposed { made.mt() } else { Ok(made) }
        };
        self.inputs.iter().zip(1..).map(tensor).collect()
    }

    /// How far a result may be from another device's, relative to its size.
    pub fn tolerance(&self) -> f64 {
        if self.half { 2e-3 } else { 1e-4 }
    }

    /// The bytes or the operations that bound one call's time, and the unit of their rate.
    pub fn work(&self) -> Option<(f64, &'static str)> {
        let count = |input: usize| self.inputs[input].shape.iter().product::<usize>() as f64;
        let size = |input: usize, dim: usize| self.inputs[input].shape[dim] as f64;
        let bytes = |elements: f64| (elements * if self.half { 2.0 } else { 4.0 }, "GB/s");
        let multiply_adds = |count: f64| (2.0 * count, "GFLOP/s");
        Some(match self.kind {
            Kind::Matmul if size(0, 0) == 1.0 => bytes(count(1)),
            Kind::Matmul => multiply_adds(size(0, 0) * count(1)),
            Kind::Copy | Kind::Softmax => bytes(2.0 * count(0)),
            Kind::Add => bytes(3.0 * count(0)),
            Kind::Attention => multiply_adds(2.0 * count(0) * size(1, 1)),
            Kind::Conv => multiply_adds(count(0) / size(0, 1) * count(1)),
            Kind::Decode => bytes((0..self.inputs.len()).map(count).sum()),
            Kind::AttentionTrain | Kind::Train => return None,
        })
    }
}
