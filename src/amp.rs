//! Loss scaling for mixed precision, as in `torch.amp`. See also [`autocast`](crate::autocast).
//!
//! ```
//! use cresset::{Tensor, amp::GradScaler, optim::{Optimizer, Sgd, SgdOptions}};
//!
//! let weight = Tensor::ones([2])?.requires_grad_(true)?;
//! let mut optimizer = Sgd::new([weight.clone()], SgdOptions::new().lr(0.25))?;
//! let mut scaler = GradScaler::new()?;
//! scaler.scale(&weight.square()?.sum()?)?.backward()?;
//! scaler.step(&mut optimizer)?;
//! scaler.update()?;
//! assert_eq!(weight.to_vec_blocking::<f32>()?, [0.5, 0.5]);
//! # Ok::<(), cresset::Error>(())
//! ```

use crate::{
    DType, Device, Result, Tensor,
    io::Data,
    kernel::{Fold, on_behalf_of},
    mode::Modes,
    optim::{
        Optimizer,
        clip::{fold_all, gradients, scale_each},
        settings::{Setting, Settings, overlaid},
        state::{copied_scalar, readable, versioned},
    },
};

settings! {
    /// The optional arguments of a [`GradScaler`].
    pub struct GradScalerOptions() as Policy {
        /// The first scale.
        init_scale: f64 = 65536.0,
        /// What the scale is multiplied by after `growth_interval` good steps in a row.
        growth_factor: f64 = 2.0,
        /// What the scale is multiplied by after a step that is skipped.
        backoff_factor: f64 = 0.5,
        /// How many good steps in a row make the scale grow.
        growth_interval: usize = 2000,
        /// If false, nothing is scaled and no step is skipped.
        enabled: bool = true,
    }
}

impl Policy {
    fn checked(settings: &Settings) -> Result<Self> {
        let policy @ Self { growth_factor, backoff_factor, .. } = Self::read(settings)?;
        ensure!(
            growth_factor > 1.0 && backoff_factor < 1.0,
            Value,
            "growth_factor must be above 1 and backoff_factor below, but they are {growth_factor} and {backoff_factor}"
        );
        Ok(policy)
    }
}

/// An optimiser whose gradients have been unscaled since the last update.
struct Unscaled {
    /// What the optimiser is known by.
    first_param: Tensor,
    /// Whether any gradient is not finite, as a 0-d tensor.
    overflow: Tensor,
    has_stepped: bool,
}

/// Multiplies the loss, so that small `float16` gradients do not vanish, and skips a step whose gradients overflow.
///
/// The device decides what to skip and what the next scale is: nothing is read back.
pub struct GradScaler {
    policy: Policy,
    // These two are 0-d, and are replaced and never written to, so graphs and saved states may hold them.
    scale: Tensor,
    good_steps: Tensor,
    unscaled: Vec<Unscaled>,
}

impl GradScaler {
    /// A scaler with PyTorch's defaults.
    pub fn new() -> Result<Self> {
        Self::with(GradScalerOptions::new())
    }

    /// [`GradScaler::new`] with its optional arguments.
    pub fn with(options: GradScalerOptions) -> Result<Self> {
        let policy = Policy::checked(&options.0).map_err(|error| error.in_op("GradScaler"))?;
        let scale = scalar(if policy.enabled { policy.init_scale } else { 1.0 })?;
        Ok(Self { policy, scale, good_steps: scalar(0.0)?, unscaled: Vec::new() })
    }

    /// Whether it does anything.
    pub fn is_enabled(&self) -> bool {
        self.policy.enabled
    }

    /// A copy of the scale, as a 0-d tensor.
    pub fn get_scale(&self) -> Result<Tensor> {
        self.scale.to_copy(DType::Float32, self.scale.device())
    }

    /// `loss` times the scale.
    pub fn scale(&self, loss: &Tensor) -> Result<Tensor> {
        if !self.is_enabled() {
            return Ok(loss.clone());
        }
        on_behalf_of("scale", || {
            let is_reachable = loss.device() != Device::Cpu || self.scale.device() == Device::Cpu;
            ensure!(is_reachable, Device, "the loss is on the CPU but the scale is on the GPU; make a new scaler");
            loss.mul(&self.scale)
        })
    }

    /// Divides the gradients by the scale. [`step`](Self::step) does so too, but clipping must come in between.
    pub fn unscale_(&mut self, optimizer: &(impl Optimizer + ?Sized)) -> Result<()> {
        self.unscale_params(&Vec::from_iter(optimizer.engine().params().cloned()))
    }

    /// Unscales the gradients if need be, and steps unless any is infinite or NaN.
    pub fn step(&mut self, optimizer: &mut (impl Optimizer + ?Sized)) -> Result<()> {
        let skip = self.begin_step(&Vec::from_iter(optimizer.engine().params().cloned()))?;
        optimizer.engine_mut().step(skip.as_ref())
    }

    /// Shrinks the scale if a step was skipped, and grows it after enough that were not. Call it after all the steps.
    pub fn update(&mut self) -> Result<()> {
        let Policy { growth_factor, backoff_factor, growth_interval, enabled: true, .. } = self.policy else {
            return Ok(());
        };
        let _mode = Modes::BARE.enter();
        let interval = growth_interval as f64;
        on_behalf_of("update", || {
            let overflows = self.unscaled.drain(..).map(|unscaled| Ok(unscaled.overflow));
            let Some(overflow) = overflows.reduce(|first: Result<Tensor>, next| first + next?).transpose()? else {
                bail!(Value, "no optimiser has stepped since the last update");
            };
            let (scale, good) = (&self.scale, &self.good_steps);
            let mut next = map!(Float, |scale, good, overflow, growth_factor, backoff_factor, interval| float: {
                let grown = scale * growth_factor;
                let kept = choose(ge(good + 1.0, interval) && is_finite(grown), grown, scale);
                choose(nonzero(overflow), scale * backoff_factor, kept)
            })?;
            let mut count = map!(Float, |good, overflow, interval| float: {
                choose(nonzero(overflow) || ge(good + 1.0, interval), 0.0, good + 1.0)
            })?;
            (self.scale, self.good_steps) = (next.evaluate()?, count.evaluate()?);
            Ok(())
        })
    }

    /// Like [`update`](Self::update), with a scale of your choice.
    pub fn update_to(&mut self, scale: f64) -> Result<()> {
        ensure!(scale.is_finite() && scale > 0.0, Value, "update: the scale must be positive and finite, not {scale}");
        if self.is_enabled() {
            (self.scale, self.unscaled) = (scalar(scale)?, Vec::new());
        }
        Ok(())
    }

    /// Its state by PyTorch's keys, with the scale and the count of good steps as 0-d tensors.
    pub fn state_dict(&self) -> Data {
        let Policy { growth_factor, backoff_factor, growth_interval, enabled: true, .. } = self.policy else {
            return versioned(Vec::new());
        };
        versioned(vec![
            ("scale", self.scale.clone().into()),
            ("growth_factor", growth_factor.into()),
            ("backoff_factor", backoff_factor.into()),
            ("growth_interval", growth_interval.into_data()),
            ("_growth_tracker", self.good_steps.clone().into()),
        ])
    }

    /// Goes on from what `state_dict` gave, here or in JavaScript or PyTorch. If it fails, nothing has changed.
    pub fn load_state_dict(&mut self, saved: &Data) -> Result<()> {
        if !self.is_enabled() {
            return Ok(());
        }
        on_behalf_of("load_state_dict", || {
            let policy = Policy::checked(&overlaid(readable(saved)?, &GradScalerOptions::new().enabled(true).0))?;
            let [scale, good_steps] =
                ["scale", "_growth_tracker"].map(|key| copied_scalar(saved.get(key)?)?.view([0; 0]));
            *self = Self { policy, scale: scale?, good_steps: good_steps?, unscaled: Vec::new() };
            Ok(())
        })
    }

    /// Where the optimiser of `params` is in `unscaled`.
    fn position(&self, params: &[Tensor]) -> Option<usize> {
        self.unscaled.iter().position(|unscaled| params.first().is_some_and(|first| first.is(&unscaled.first_param)))
    }

    pub(crate) fn unscale_params(&mut self, params: &[Tensor]) -> Result<()> {
        if !self.is_enabled() {
            return Ok(());
        }
        let _mode = Modes::BARE.enter();
        let grads = gradients(params);
        on_behalf_of("unscale_", || {
            ensure!(
                self.position(params).is_none(),
                Value,
                "this optimiser was already unscaled since the last update"
            );
            ensure!(!grads.is_empty(), Value, "no parameter has a gradient");
            ensure!(
                grads.iter().all(|grad| grad.dtype() != DType::Float16),
                DType,
                "float16 gradients would vanish again; keep the parameters in float32, and use autocast"
            );
            scale_each(&grads, &self.scale.reciprocal()?)?;
            // An infinity or a NaN shows in the sum. Finite gradients whose sum overflows are of no use either.
            let sum = fold_all(&grads, Fold::Sum, &|grad| Ok(grad.clone()))?;
            let overflow = map!(Float, |sum| float: truth(!is_finite(sum)))?.evaluate_as(DType::Float32)?;
            self.unscaled.push(Unscaled { first_param: params[0].clone(), overflow, has_stepped: false });
            Ok(())
        })
    }

    /// Readies the optimiser of `params` for its step, and gives what is not zero if that must be skipped.
    pub(crate) fn begin_step(&mut self, params: &[Tensor]) -> Result<Option<Tensor>> {
        if self.position(params).is_none() {
            self.unscale_params(params).map_err(|error| error.in_op("step"))?;
        }
        let Some(unscaled) = self.position(params).map(|at| &mut self.unscaled[at]) else { return Ok(None) };
        ensure!(!unscaled.has_stepped, Value, "step: this optimiser has already stepped since the last update");
        unscaled.has_stepped = true;
        Ok(Some(unscaled.overflow.clone()))
    }
}

fn scalar(value: f64) -> Result<Tensor> {
    Tensor::from_scalar(value.into(), DType::Float32)
}
