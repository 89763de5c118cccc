//! What a job is, its inputs, and the fingerprint of its result, as in `../web/`.
//!
//! Candle's program and the GPU's share this file.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub kind: Kind,
    inputs: Vec<InputSpec>,
    chain: Option<u32>,
    pub lr: Option<f64>,
    #[serde(default)]
    pub files: String,
    #[serde(default)]
    pub hardware_only: bool,
    pub threads: usize,
    pub timing: Timing,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Add,
    Matmul,
    Softmax,
    Sum,
    Conv,
    Mlp,
    Cnn,
    Model,
    Queue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    pub warm_up_ms: f64,
    pub sample_ms: f64,
    pub enough_ms: f64,
    pub fewest_samples: usize,
    pub most_samples: usize,
}

/// Seeded uniform values: floats within `scale` of 0, or integers in the range `ints`.
#[derive(Default, Deserialize, Serialize)]
pub struct InputSpec {
    pub shape: Vec<usize>,
    #[serde(default)]
    pub transposed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ints: Option<(i64, i64)>,
}

pub enum Elements {
    Floats(Vec<f32>),
    Ints(Vec<i64>),
}

impl Job {
    /// How many dependent ops one call makes.
    pub fn chain(&self) -> u32 {
        self.chain.unwrap_or(1)
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&InputSpec, Elements)> {
        self.inputs.iter().zip(1..).map(|(spec, seed)| (spec, spec.elements(seed)))
    }
}

impl InputSpec {
    pub fn elements(&self, seed: u32) -> Elements {
        let draws = uniform(seed).take(self.shape.iter().product());
        match self.ints {
            Some((low, high)) => Elements::Ints(draws.map(|u| low + (u * (high - low) as f64) as i64).collect()),
            None => Elements::Floats(draws.map(|u| ((2.0 * u - 1.0) * self.scale.unwrap_or(1.0)) as f32).collect()),
        }
    }
}

/// Numbers in [0, 1), by MurmurHash3's finaliser.
fn uniform(seed: u32) -> impl Iterator<Item = f64> {
    (0u32..).map(move |position| {
        let bits = position.wrapping_add(seed.wrapping_mul(0x9e37_79b9));
        let bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
        let bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
        f64::from(bits ^ bits >> 16) / 2f64.powi(32)
    })
}

/// The norm and four random projections, which unlike a plain sum change when elements are misplaced.
pub fn fingerprint(result: &[f32]) -> Value {
    let values = || result.iter().copied().map(f64::from);
    let sums =
        [100, 101, 102, 103].map(|seed| values().zip(uniform(seed)).map(|(x, u)| x * (2.0 * u - 1.0)).sum::<f64>());
    json!({ "length": result.len(), "norm": values().map(|x| x * x).sum::<f64>().sqrt(), "sums": sums })
}
