//! Each schedule's hyperparameters and its rule, for Rust and JavaScript alike.
//!
//! As in PyTorch, most rules change the rate that a group has, so schedules combine with each other and with changes
//! made by hand.

use std::f64::consts::PI;

use super::Schedule;
use crate::{
    Result,
    io::Data,
    optim::settings::{Setting, Settings, read, write},
};

/// The epoch that a group is entering.
#[derive(Clone, Copy)]
pub(crate) struct Tick {
    pub epoch: usize,
    /// Whether the scheduler is just being made, which is not at epoch 0 if it resumes.
    pub is_first: bool,
}

/// A schedule, without its hyperparameters.
pub(crate) struct Kind {
    /// PyTorch's name for it.
    pub name: &'static str,
    /// The next learning rate of a group, whose other settings it may change.
    rule: fn(&Settings, Tick, &mut Settings) -> Result<f64>,
}

/// Declares each [`Kind`], from PyTorch's name for it, its rule and the builder that converts to it.
macro_rules! kinds {
    ($($constant:ident = $name:literal $rule:ident $(from $builder:ident)?,)+) => {
        $(
            pub(super) static $constant: Kind =
                Kind { name: $name, rule: |settings, tick, group| $rule::read(settings)?.rate(tick, group) };

            $(impl From<$builder> for Schedule {
                fn from($builder(settings): $builder) -> Self {
                    Self { kind: &$constant, settings, lambda: None }
                }
            })?
        )+

        #[cfg(all(target_family = "wasm", feature = "__js"))]
        pub(crate) static KINDS: &[&Kind] = &[$(&$constant),+];
    };
}

kinds! {
    LAMBDA = "LambdaLR" LambdaRule,
    STEP = "StepLR" StepRule from StepLr,
    MULTI_STEP = "MultiStepLR" MultiStepRule from MultiStepLr,
    EXPONENTIAL = "ExponentialLR" ExponentialRule from ExponentialLr,
    LINEAR = "LinearLR" LinearRule from LinearLr,
    COSINE = "CosineAnnealingLR" CosineRule from CosineAnnealingLr,
    ONE_CYCLE = "OneCycleLR" OneCycleRule from OneCycleLr,
}

/// The settings that may be lists, with a value for each group.
const PER_GROUP: [&str; 4] = ["factor", "max_lr", "base_momentum", "max_momentum"];

impl Kind {
    /// The settings of `groups` at `tick`.
    pub fn apply(&self, settings: &Settings, tick: Tick, mut groups: Vec<Settings>) -> Result<Vec<Settings>> {
        let count = groups.len();
        let change = |(at, group): (usize, &mut Settings)| {
            let mut own = settings.clone();
            for name in PER_GROUP {
                let Some(Data::List(each)) = settings.get(name) else { continue };
                ensure!(each.len() == count, Value, "{name} has {} values for {count} groups", each.len());
                own.insert(name, each[at].clone());
            }
            if tick.epoch == 0 && group.get("initial_lr").is_none() {
                write(group, "initial_lr", rate(group)?);
            }
            let rate = (self.rule)(&own, tick, group)?;
            write(group, "lr", rate);
            Ok(())
        };
        groups.iter_mut().enumerate().try_for_each(change).map_err(|error: crate::Error| error.in_op(self.name))?;
        Ok(groups)
    }
}

fn rate(group: &Settings) -> Result<f64> {
    read(group, "lr", None)
}

fn initial_rate(group: &Settings) -> Result<f64> {
    read(group, "initial_lr", None)
}

struct LambdaRule(f64);

impl LambdaRule {
    fn read(settings: &Settings) -> Result<Self> {
        read(settings, "factor", None).map(Self)
    }

    fn rate(self, _: Tick, group: &Settings) -> Result<f64> {
        Ok(initial_rate(group)? * self.0)
    }
}

settings! {
    /// Multiplies the learning rate by `gamma` every `step_size` epochs.
    pub struct StepLr(step_size: usize) as StepRule {
        /// The factor.
        gamma: f64 = 0.1,
    }
}

impl StepRule {
    fn rate(self, Tick { epoch, .. }: Tick, group: &Settings) -> Result<f64> {
        ensure!(self.step_size > 0, Value, "step_size cannot be 0");
        Ok(rate(group)? * if epoch > 0 && epoch.is_multiple_of(self.step_size) { self.gamma } else { 1.0 })
    }
}

settings! {
    /// Multiplies the learning rate by `gamma` at each of the epochs `milestones`.
    pub struct MultiStepLr(milestones: Vec<usize>) as MultiStepRule {
        /// The factor.
        gamma: f64 = 0.1,
    }
}

impl MultiStepRule {
    fn rate(self, Tick { epoch, .. }: Tick, group: &Settings) -> Result<f64> {
        let reached = self.milestones.iter().filter(|&&milestone| milestone == epoch);
        Ok(reached.fold(rate(group)?, |rate, _| rate * self.gamma))
    }
}

settings! {
    /// Multiplies the learning rate by `gamma` every epoch.
    pub struct ExponentialLr(gamma: f64) as ExponentialRule {}
}

impl ExponentialRule {
    fn rate(self, tick: Tick, group: &Settings) -> Result<f64> {
        Ok(rate(group)? * if tick.is_first { 1.0 } else { self.gamma })
    }
}

settings! {
    /// Multiplies the learning rate by a factor that changes linearly, and then stays: a warm-up or a decay.
    pub struct LinearLr() as LinearRule {
        /// The factor at epoch 0, in (0, 1].
        start_factor: f64 = 1.0 / 3.0,
        /// The last factor, in [0, 1].
        end_factor: f64 = 1.0,
        /// The epoch at which the last factor is reached.
        total_iters: usize = 5,
    }
}

impl LinearRule {
    fn rate(self, Tick { epoch, is_first }: Tick, group: &Settings) -> Result<f64> {
        let Self { start_factor: start, end_factor: end, total_iters: total } = self;
        ensure!(
            start > 0.0 && start <= 1.0 && end <= 1.0,
            Value,
            "the factors must be at most 1, and the first above 0, but they are {start} and {end}"
        );
        let factor = |epoch: usize| start * (total - epoch) as f64 + end * epoch as f64;
        let change = match epoch {
            0 => start,
            _ if is_first || epoch > total => 1.0,
            _ => factor(epoch) / factor(epoch - 1),
        };
        Ok(rate(group)? * change)
    }
}

settings! {
    /// Lowers the learning rate along half a cosine, which takes `t_max` epochs, and then raises it likewise.
    pub struct CosineAnnealingLr(t_max: usize) as CosineRule {
        /// The lowest rate.
        eta_min: f64 = 0.0,
    }
}

impl CosineRule {
    fn rate(self, Tick { epoch, is_first }: Tick, group: &Settings) -> Result<f64> {
        let Self { t_max, eta_min } = self;
        ensure!(t_max > 0, Value, "t_max cannot be 0");
        if is_first {
            return rate(group);
        }
        let height = |epoch: usize| cosine_descent(epoch as f64 / t_max as f64);
        let last = epoch - 1;
        // At the bottom, the rate no longer tells how high the curve is.
        if last.is_multiple_of(t_max) && last / t_max % 2 == 1 {
            return Ok(rate(group)? + (initial_rate(group)? - eta_min) * height(epoch));
        }
        Ok(eta_min + (rate(group)? - eta_min) * height(epoch) / height(last))
    }
}

/// Falls from 1 to 0 as `progress` goes from 0 to 1. It is `libm`'s cosine, so that every target gives the same rates.
fn cosine_descent(progress: f64) -> f64 {
    (1.0 + libm::cos(PI * progress)) / 2.0
}

/// The curve of each phase of a [`OneCycleLr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnnealStrategy {
    /// Half a cosine.
    Cos,
    /// A straight line.
    Linear,
}

impl Setting for AnnealStrategy {
    const WANTED: &str = r#""cos" or "linear""#;

    fn from_data(data: &Data) -> Option<Self> {
        [Self::Cos, Self::Linear]
            .into_iter()
            .find(|strategy| strategy.into_data().as_text().ok() == data.as_text().ok())
    }

    fn into_data(self) -> Data {
        if self == Self::Cos { "cos" } else { "linear" }.into()
    }
}

settings! {
    /// Raises the learning rate to `max_lr` and lowers it again within `total_steps`, and the momentum the other way.
    /// It is meant to step after every batch.
    pub struct OneCycleLr(max_lr: f64, total_steps: usize) as OneCycleRule {
        /// The share of the steps in which the rate rises.
        pct_start: f64 = 0.3,
        /// The curve of each phase.
        anneal_strategy: AnnealStrategy = AnnealStrategy::Cos,
        /// Whether to change `momentum`, or the first of `betas`.
        cycle_momentum: bool = true,
        /// The momentum where the rate is highest.
        base_momentum: f64 = 0.85,
        /// The momentum at both ends.
        max_momentum: f64 = 0.95,
        /// The first rate is `max_lr` divided by this.
        div_factor: f64 = 25.0,
        /// The last rate is the first divided by this.
        final_div_factor: f64 = 1e4,
        /// Whether the rate falls to the first as quickly as it rose, and only then to the last.
        three_phase: bool = false,
    }
}

impl OneCycleLr {
    /// Gives each group its own highest rate.
    pub fn max_lr_per_group(mut self, rates: &[f64]) -> Self {
        self.0.insert("max_lr", rates.to_vec().into());
        self
    }
}

/// A corner of a [`OneCycleLr`].
#[derive(Clone, Copy)]
struct Knot {
    step: f64,
    rate: f64,
    momentum: f64,
}

impl OneCycleRule {
    fn rate(self, Tick { epoch, .. }: Tick, group: &mut Settings) -> Result<f64> {
        let Self { total_steps, pct_start, div_factor, final_div_factor, .. } = self;
        ensure!(total_steps > 0 && epoch <= total_steps, Value, "step {epoch} is not within {total_steps} total steps");
        ensure!(pct_start <= 1.0, Value, "pct_start must be at most 1, not {pct_start}");
        ensure!(
            div_factor > 0.0 && final_div_factor > 0.0,
            Value,
            "cannot divide by {div_factor} and {final_div_factor}"
        );

        let (knots, step) = (self.knots(), epoch as f64);
        let phase = (1..knots.len() - 1).find(|&end| step <= knots[end].step).unwrap_or(knots.len() - 1);
        let (from, to) = (knots[phase - 1], knots[phase]);
        let progress = if to.step == from.step { 1.0 } else { (step - from.step) / (to.step - from.step) };
        let left = if self.anneal_strategy == AnnealStrategy::Cos { cosine_descent(progress) } else { 1.0 - progress };
        if self.cycle_momentum {
            set_momentum(group, to.momentum + (from.momentum - to.momentum) * left)?;
        }
        write(group, "initial_lr", knots[0].rate);
        Ok(to.rate + (from.rate - to.rate) * left)
    }

    fn knots(&self) -> Vec<Knot> {
        let first = Knot { step: 0.0, rate: self.max_lr / self.div_factor, momentum: self.max_momentum };
        let (total, rise) = (self.total_steps as f64, self.pct_start * self.total_steps as f64 - 1.0);
        let top = Knot { step: rise, rate: self.max_lr, momentum: self.base_momentum };
        let last = Knot { step: total - 1.0, rate: first.rate / self.final_div_factor, ..first };
        if self.three_phase {
            vec![first, top, Knot { step: 2.0 * rise, ..first }, last]
        } else {
            vec![first, top, last]
        }
    }
}

fn set_momentum(group: &mut Settings, momentum: f64) -> Result<()> {
    if group.get("betas").is_some() {
        let [_, second] = read(group, "betas", None)?;
        write(group, "betas", [momentum, second]);
    } else {
        ensure!(
            group.get("momentum").is_some(),
            Value,
            "the optimiser has no momentum to cycle; turn cycle_momentum off"
        );
        write(group, "momentum", momentum);
    }
    Ok(())
}
