//! One parameter's step: its state, and the few pointwise kernels that every optimiser's rule is written in.
//!
//! Each kernel writes in place, and leaves its target as it was where a gradient scaler says to skip the step. So
//! nothing is ever read back from the device.

use crate::{
    DType, Device, Dims, Result, Tensor,
    dispatch::{Map, Term, Unpromoted},
    io::Dict,
};

/// What an optimiser remembers about a parameter, by PyTorch's keys.
pub(crate) type State = Dict<Tensor>;

/// The key of the count of steps. Every other tensor of a [`State`] has its parameter's shape.
pub(super) const STEP: &str = "step";

/// A number, or a 0-d tensor where it depends on a count that only the device knows.
#[derive(Clone)]
pub(super) enum Factor {
    Number(f64),
    Tensor(Tensor),
}

impl Term for Factor {
    fn join(&self, map: &mut Map) {
        match self {
            Self::Number(number) => number.join(map),
            Self::Tensor(tensor) => Unpromoted(tensor).join(map),
        }
    }
}

impl From<f64> for Factor {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

/// What [`Update::descend`] divides by: `sqrt(square * unbias) + eps`.
pub(super) struct Divisor<'a> {
    pub square: &'a Tensor,
    pub unbias: Factor,
    pub eps: f64,
}

/// A parameter in the middle of its step.
pub(super) struct Update<'a> {
    pub param: &'a Tensor,
    pub grad: Tensor,
    pub state: &'a mut State,
    /// Not zero if the step must change nothing.
    pub skip: Factor,
}

impl Update<'_> {
    /// The gradient to descend along, with the L2 penalty.
    pub fn gradient(&self, maximize: bool, weight_decay: f64) -> Result<Tensor> {
        let (grad, param) = (&self.grad, self.param);
        if !maximize && weight_decay == 0.0 {
            return Ok(grad.clone());
        }
        let sign = if maximize { -1.0 } else { 1.0 };
        map!(Float, |grad, sign, param, weight_decay| float: sign * grad + weight_decay * param)?.evaluate()
    }

    /// The tensor under `key`, which starts out as `initial` everywhere, and follows its parameter's dtype and device.
    pub fn buffer(&mut self, key: &str, initial: f64) -> Result<Tensor> {
        let param = self.param;
        let buffer = self.get_or_insert(key, &|| param.full_like(initial))?;
        follow(&buffer, param.dtype(), param.device()).map(|()| buffer)
    }

    fn get_or_insert(&mut self, key: &str, first: &dyn Fn() -> Result<Tensor>) -> Result<Tensor> {
        if self.state.get(key).is_none() {
            self.state.insert(key, first()?);
        }
        check_shape(key, &self.state[key], self.param).map(|()| self.state[key].clone())
    }

    /// Counts this step unless it is skipped, and gives the count, which is `float64` on the CPU.
    pub fn count(&mut self) -> Result<Tensor> {
        let step = self.get_or_insert(STEP, &|| Tensor::from_scalar(0.into(), DType::Float32))?;
        // The count stays on the CPU, where it costs no dispatch, until only the device knows which steps were taken.
        match &self.skip {
            Factor::Tensor(skip) if skip.device() != Device::Cpu => follow(&step, DType::Float32, skip.device())?,
            _ if self.param.device() == Device::Cpu => follow(&step, DType::Float32, Device::Cpu)?,
            _ => {}
        }
        let (count, skip) = (&step, &self.skip);
        store(count, map!(Float, |count, skip| float: count + truth(!nonzero(skip)))?)?;
        if step.device() == Device::Cpu { step.double() } else { Ok(step) }
    }

    /// `old = keep * old + take * value`.
    pub fn blend(&self, old: &Tensor, keep: f64, take: impl Into<Factor>, value: &Tensor) -> Result<()> {
        let (take, skip) = (take.into(), &self.skip);
        let map =
            map!(Float, |old, keep, take, value, skip| float: choose(nonzero(skip), old, keep * old + take * value));
        store(old, map?)
    }

    /// `old = keep * old + take * value²`.
    pub fn blend_square(&self, old: &Tensor, keep: f64, take: f64, value: &Tensor) -> Result<()> {
        let skip = &self.skip;
        let map = map!(Float, |old, keep, take, value, skip| float: {
            let blended = keep * old + take * value * value;
            choose(nonzero(skip), old, blended)
        });
        store(old, map?)
    }

    /// `param -= rate * (direction + lead * velocity)`.
    pub fn look_ahead(&self, rate: f64, direction: &Tensor, lead: f64, velocity: &Tensor) -> Result<()> {
        let (old, skip) = (self.param, &self.skip);
        let map = map!(Float, |old, rate, direction, lead, velocity, skip| float: {
            let moved = old - rate * (direction + lead * velocity);
            choose(nonzero(skip), old, moved)
        });
        store(old, map?)
    }

    /// `old = keep * old - rate * direction / divisor`.
    pub fn descend(&self, old: &Tensor, keep: f64, rate: Factor, direction: &Tensor, divisor: Divisor) -> Result<()> {
        let (Divisor { square, unbias, eps }, skip) = (divisor, &self.skip);
        let map = map!(Float, |old, keep, rate, direction, square, unbias, eps, skip| float: {
            let moved = keep * old - rate * (direction / (sqrt(square * unbias) + eps));
            choose(nonzero(skip), old, moved)
        });
        store(old, map?)
    }
}

pub(super) fn check_shape(key: &str, state: &Tensor, param: &Tensor) -> Result<()> {
    let held = state.shape();
    let wanted = if key == STEP { Dims::default() } else { param.shape() };
    ensure!(held == wanted, Shape, "the state {key} has shape {held}, not {wanted}");
    Ok(())
}

/// Evaluates `map` into `target`, as an in-place op under `no_grad` would.
pub(super) fn store(target: &Tensor, mut map: Map) -> Result<()> {
    map.evaluate_into(&target.window())?;
    target.bump_version();
    Ok(())
}

/// Converts state in place, so that JavaScript's handles to it stay good.
fn follow(state: &Tensor, dtype: DType, device: Device) -> Result<()> {
    if (state.dtype(), state.device()) == (dtype, device) {
        return Ok(());
    }
    ensure!(
        state.device() == Device::Cpu || device != Device::Cpu,
        Device,
        "the parameters are on the CPU but the state is still on the GPU; await the optimiser's cpu() too"
    );
    state.set_data(&state.to_copy(dtype, device)?)
}
