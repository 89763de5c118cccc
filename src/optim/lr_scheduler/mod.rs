//! Learning-rate schedules, as in `torch.optim.lr_scheduler`.
//!
//! ```
//! use cresset::{Tensor, optim::{Optimizer, Sgd, SgdOptions, lr_scheduler::{LrScheduler, StepLr}}};
//!
//! let mut optimizer = Sgd::new([Tensor::ones([2])?.requires_grad_(true)?], SgdOptions::new().lr(1.0))?;
//! let mut scheduler = LrScheduler::new(&mut optimizer, StepLr::new(2).gamma(0.5))?;
//! for _epoch in 0..4 {
//!     optimizer.step()?;
//!     scheduler.step(&mut optimizer)?;
//! }
//! assert_eq!(scheduler.last_lr(), [0.25]);
//! # Ok::<(), cresset::Error>(())
//! ```

pub(crate) mod rules;

use std::sync::Arc;

pub use rules::{AnnealStrategy, CosineAnnealingLr, ExponentialLr, LinearLr, MultiStepLr, OneCycleLr, StepLr};

use self::rules::{Kind, Tick};
use super::{
    Optimizer, ParamGroup,
    settings::{self, Setting, Settings},
    state,
};
use crate::{Result, io::Data};

type Lambda = Arc<dyn Fn(usize, usize) -> f64 + Send + Sync>;

/// Any of this module's schedules, each of which converts to it.
#[derive(Clone)]
pub struct Schedule {
    kind: &'static Kind,
    settings: Settings,
    lambda: Option<Lambda>,
}

/// The initial learning rate, times a function of the epoch.
#[derive(Clone)]
#[must_use]
pub struct LambdaLr(Lambda);

impl LambdaLr {
    /// With one function of the epoch for all groups.
    pub fn new(factor: impl Fn(usize) -> f64 + Send + Sync + 'static) -> Self {
        Self::per_group(move |_, epoch| factor(epoch))
    }

    /// With a function of the group's position and the epoch.
    pub fn per_group(factor: impl Fn(usize, usize) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(factor))
    }
}

impl From<LambdaLr> for Schedule {
    fn from(LambdaLr(lambda): LambdaLr) -> Self {
        Self { kind: &rules::LAMBDA, settings: Settings::new(), lambda: Some(lambda) }
    }
}

/// A schedule under way. An *epoch* is a call of [`step`](Self::step), however often that is made.
pub struct LrScheduler {
    schedule: Schedule,
    last_epoch: usize,
    last_lr: Vec<f64>,
}

impl LrScheduler {
    /// Gives `optimizer` the learning rates of epoch 0.
    pub fn new(optimizer: &mut (impl Optimizer + ?Sized), schedule: impl Into<Schedule>) -> Result<Self> {
        let mut scheduler = Self { schedule: schedule.into(), last_epoch: 0, last_lr: Vec::new() };
        scheduler.enter(optimizer.param_groups_mut(), Tick { epoch: 0, is_first: true }).map(|()| scheduler)
    }

    /// Gives `optimizer` the learning rates of the next epoch.
    pub fn step(&mut self, optimizer: &mut (impl Optimizer + ?Sized)) -> Result<()> {
        self.enter(optimizer.param_groups_mut(), Tick { epoch: self.last_epoch.saturating_add(1), is_first: false })
    }

    /// The number of steps so far.
    pub fn last_epoch(&self) -> usize {
        self.last_epoch
    }

    /// The learning rate that it last gave each group.
    pub fn last_lr(&self) -> &[f64] {
        &self.last_lr
    }

    /// How far it has come. The learning rates are in the optimiser's state, and the schedule is not saved.
    pub fn state_dict(&self) -> Data {
        state::versioned(vec![("last_epoch", self.last_epoch.into_data()), ("_last_lr", self.last_lr.clone().into())])
    }

    /// Goes on from what `state_dict` gave, here or in JavaScript or PyTorch.
    pub fn load_state_dict(&mut self, saved: &Data) -> Result<()> {
        (self.last_epoch, self.last_lr) = progress(saved)?;
        Ok(())
    }

    fn enter(&mut self, groups: &mut [ParamGroup], tick: Tick) -> Result<()> {
        let Schedule { kind, settings, lambda } = &mut self.schedule;
        // The rules take only data, so a function's values go in as a setting.
        if let Some(lambda) = lambda {
            let factors: Vec<_> = (0..groups.len()).map(|group| lambda(group, tick.epoch)).collect();
            settings.insert("factor", factors.into());
        }
        let changed = kind.apply(settings, tick, groups.iter().map(|group| group.settings.clone()).collect())?;
        groups.iter_mut().zip(changed).for_each(|(group, changed)| group.settings = changed);
        (self.last_epoch, self.last_lr) = (tick.epoch, groups.iter().map(ParamGroup::lr).collect());
        Ok(())
    }
}

/// The epoch and the learning rates of a saved state.
fn progress(saved: &Data) -> Result<(usize, Vec<f64>)> {
    let read = || {
        let epoch = settings::read(state::readable(saved)?, "last_epoch", None)?;
        Ok((epoch, saved.get("_last_lr")?.as_list()?.iter().map(Data::as_float).collect::<Result<_>>()?))
    };
    read().map_err(|error: crate::Error| error.in_op("load_state_dict"))
}
