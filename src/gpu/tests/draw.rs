//! Runs a program of public ops on random arguments on both devices, and compares its results and their gradients.

use super::{
    layouts::{readable, shape, writable},
    rig::{Rig, difference, whole},
};
use crate::{
    DType::{self, *},
    Device, ErrorKind, Result, Tensor,
    autograd::{BackwardOptions, grad_with},
};

pub type Program<'a> = &'a dyn Fn(&mut Draw) -> Result<Vec<Tensor>>;

/// Makes the same arguments on either device, each with strides and an offset of its own.
pub struct Draw {
    pub rig: Rig,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// One of the dimensions of `shape`.
    pub dim: usize,
    /// Whether integers span their dtype's range, instead of staying where sums of them are exact as floats.
    pub wide: bool,
    leaves: Vec<Tensor>,
}

impl Draw {
    /// A size from 1 to `most`.
    pub fn size(&mut self, most: usize) -> usize {
        1 + self.rig.below(most)
    }

    pub fn tensor(&mut self) -> Result<Tensor> {
        self.shaped(&self.shape.clone())
    }

    /// In `float32`, gradients are taken for it.
    pub fn shaped(&mut self, shape: &[usize]) -> Result<Tensor> {
        let layout = readable(&mut self.rig, shape);
        let tensor = Tensor::from_window(match self.wide || self.dtype.is_floating_point() {
            true => self.rig.random(layout, self.dtype),
            false => self.rig.drawn(layout, self.dtype, |rig| rig.below(9) as f64 - 3.0),
        });
        if self.dtype == Float32 {
            tensor.requires_grad_(true)?;
            self.leaves.push(tensor.clone());
        }
        Ok(tensor)
    }

    /// A tensor that may be written to, and the whole of its storage.
    pub fn target(&mut self) -> [Tensor; 2] {
        let layout = writable(&mut self.rig, &self.shape);
        let window = self.rig.random(layout, self.dtype);
        [window.clone(), whole(&window)].map(Tensor::from_window)
    }

    pub fn mask(&mut self) -> Tensor {
        let layout = readable(&mut self.rig, &self.shape);
        Tensor::from_window(self.rig.random(layout, Bool))
    }

    /// Indices below `bound`, which may repeat.
    pub fn indices(&mut self, shape: &[usize], bound: usize) -> Tensor {
        let layout = readable(&mut self.rig, shape);
        Tensor::from_window(self.rig.drawn(layout, Int64, |rig| rig.below(bound) as f64))
    }

    /// The results of `program`, and then the gradients of a random weighting of them, all on the CPU.
    fn answers(&mut self, program: Program) -> Result<Vec<Tensor>> {
        let results = program(self)?;
        let tracked: Vec<_> = results.iter().filter(|result| result.requires_grad()).collect();
        let mut gradients = Vec::new();
        if !tracked.is_empty() {
            let weights = tracked.iter().map(|result| self.rig.input(&result.shape(), result.dtype()));
            let options = BackwardOptions::new().gradients(weights.map(|weight| Some(Tensor::from_window(weight))));
            gradients = grad_with(&tracked, &self.leaves.iter().collect::<Vec<_>>(), options)?;
        }
        results.iter().chain(gradients.iter().flatten()).map(Tensor::cpu_blocking).collect()
    }
}

/// What one seed showed.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Agrees,
    /// The CPU refuses these arguments, so there is nothing to compare.
    Refused,
    /// The GPU gave the error that names its binding limit.
    OverLimit(String),
    Differs(String),
}

/// Tries `program` with a shape of at least `least` elements. The seed comes from `name`, so programs are independent.
pub fn trial(name: &str, round: usize, dtype: DType, least: usize, program: Program) -> Verdict {
    let seed =
        name.bytes().fold(round as u64, |seed, byte| Rig::seeded(Device::Cpu, seed + u64::from(byte)).bits() >> 1);
    let draw = |device| {
        let mut rig = Rig::seeded(device, seed);
        let shape =
            std::iter::repeat_with(|| shape(&mut rig)).find(|shape| shape.iter().product::<usize>() >= least).unwrap();
        Draw { dim: rig.below(shape.len()), rig, dtype, shape, wide: false, leaves: Vec::new() }
    };
    let Ok(expected) = draw(Device::Cpu).answers(program) else { return Verdict::Refused };
    let mut draw = draw(Device::Gpu);
    let label = format!("{name}, round {round}, {dtype} {:?} at dim {}", draw.shape, draw.dim);
    let actual = match draw.answers(program) {
        Ok(actual) => actual,
        Err(error) if error.kind() == ErrorKind::Unsupported && error.to_string().contains("BufferBindingSize of") => {
            return Verdict::OverLimit(format!("{label}: {error}"));
        }
        Err(error) => return Verdict::Differs(format!("{label}: {error}")),
    };
    let kinds = |answers: &[Tensor]| answers.iter().map(|answer| (answer.dtype(), answer.shape())).collect::<Vec<_>>();
    assert_eq!(kinds(&actual), kinds(&expected), "{label}");
    let differences =
        expected.iter().zip(&actual).map(|(expected, actual)| difference(&expected.window(), &actual.window(), 1e-4));
    match differences.enumerate().find_map(|(number, difference)| Some((number, difference?))) {
        Some((number, difference)) => Verdict::Differs(format!("{label}: answer {number} {difference}")),
        None => Verdict::Agrees,
    }
}
