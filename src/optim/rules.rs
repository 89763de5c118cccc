//! Each optimiser's hyperparameters and its rule, for Rust and JavaScript alike.

use super::{
    settings::Settings,
    update::{Divisor, Factor, STEP, State, Update, check_shape, store},
};
use crate::{Result, Tensor, kernel::on_behalf_of, mode::Modes};

/// An optimiser's hyperparameters, once they have been read.
trait Rule {
    /// Refuses values that do not go together.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Takes one parameter's step.
    fn apply(&self, update: &mut Update) -> Result<()>;
}

/// An optimiser, without parameters or state.
pub(crate) struct Algorithm {
    /// PyTorch's name for it.
    pub name: &'static str,
    /// The keys that its state may have.
    pub keys: &'static [&'static str],
    pub defaults: fn() -> Settings,
    read: fn(&Settings) -> Result<Box<dyn Rule>>,
}

/// Declares each [`Algorithm`], from PyTorch's name for it, its [`Rule`] and the keys of its state.
macro_rules! algorithms {
    ($($constant:ident = $name:literal $rule:ident $keys:tt,)+) => {
        $(pub(super) static $constant: Algorithm = Algorithm {
            name: $name,
            keys: &$keys,
            defaults: $rule::defaults,
            read: |settings| Ok(Box::new($rule::read(settings)?)),
        };)+

        #[cfg(all(target_family = "wasm", feature = "__js"))]
        pub(crate) static ALGORITHMS: &[&Algorithm] = &[$(&$constant),+];
    };
}

algorithms! {
    SGD = "SGD" SgdRule [STEP, "momentum_buffer"],
    ADAM = "Adam" AdamRule [STEP, "exp_avg", "exp_avg_sq", "max_exp_avg_sq"],
    ADAM_W = "AdamW" AdamWRule [STEP, "exp_avg", "exp_avg_sq", "max_exp_avg_sq"],
    RMS_PROP = "RMSprop" RmsPropRule [STEP, "square_avg", "momentum_buffer", "grad_avg"],
    ADAGRAD = "Adagrad" AdagradRule [STEP, "sum"],
}

impl Algorithm {
    /// Refuses settings that a step would refuse.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        self.step(settings, &[], &mut [], None)
    }

    /// Refuses an entry of a saved state that is not one of this algorithm's for `param`.
    pub fn check_state(&self, key: &str, state: &Tensor, param: &Tensor) -> Result<()> {
        ensure!(self.keys.contains(&key), Value, "{} has no state {key}: this is another optimiser's", self.name);
        check_shape(key, state, param)
    }

    /// Updates each of `params` that has a gradient, unless `skip` is a 0-d tensor that is not zero.
    pub fn step(
        &self,
        settings: &Settings,
        params: &[Tensor],
        states: &mut [State],
        skip: Option<&Tensor>,
    ) -> Result<()> {
        let _mode = Modes::BARE.enter();
        on_behalf_of(self.name, || {
            let rule = (self.read)(settings)?;
            rule.check()?;
            for (param, state) in params.iter().zip(states) {
                let Some(grad) = param.grad() else { continue };
                let skip = skip.cloned().map_or(Factor::Number(0.0), Factor::Tensor);
                rule.apply(&mut Update { param, grad, state, skip })?;
            }
            Ok(())
        })
    }
}

settings! {
    /// The hyperparameters of [`Sgd`](super::Sgd).
    pub struct SgdOptions() as SgdRule {
        /// The learning rate.
        lr: f64 = 1e-3,
        /// How much of the last step's direction is kept.
        momentum: f64 = 0.0,
        /// How much of the gradient is left out of the momentum.
        dampening: f64 = 0.0,
        /// The weight of the L2 penalty.
        weight_decay: f64 = 0.0,
        /// Whether to use Nesterov's momentum.
        nesterov: bool = false,
        /// Whether to climb instead.
        maximize: bool = false,
    }
}

impl Rule for SgdRule {
    fn check(&self) -> Result<()> {
        let Self { momentum, dampening, .. } = *self;
        ensure!(
            !self.nesterov || (momentum > 0.0 && dampening == 0.0),
            Value,
            "nesterov needs momentum and no dampening, but they are {momentum} and {dampening}"
        );
        Ok(())
    }

    fn apply(&self, update: &mut Update) -> Result<()> {
        if self.momentum == 0.0 {
            let take = if self.maximize { self.lr } else { -self.lr };
            return update.blend(update.param, 1.0 - self.lr * self.weight_decay, take, &update.grad);
        }
        let grad = update.gradient(self.maximize, self.weight_decay)?;
        let take = self.share_of_gradient(update)?;
        let velocity = update.buffer("momentum_buffer", 0.0)?;
        update.blend(&velocity, self.momentum, take, &grad)?;
        if !self.nesterov {
            return update.blend(update.param, 1.0, -self.lr, &velocity);
        }
        update.look_ahead(self.lr, &grad, self.momentum, &velocity)
    }
}

impl SgdRule {
    /// The first gradient is not dampened. Since a step may be skipped, only a count can tell which is the first.
    fn share_of_gradient(&self, update: &mut Update) -> Result<Factor> {
        let (dampening, state) = (self.dampening, &update.state);
        // PyTorch's state has no count, and a buffer only once the first step is past.
        let began_uncounted = state.get("momentum_buffer").is_some() && state.get(STEP).is_none();
        if dampening == 0.0 || began_uncounted {
            return Ok(Factor::Number(1.0 - dampening));
        }
        let count = update.count()?;
        map!(Float, |count, dampening| float: 1.0 - truth(count > 1.0) * dampening)?.evaluate().map(Factor::Tensor)
    }
}

settings! {
    /// The hyperparameters of [`Adam`](super::Adam).
    pub struct AdamOptions() as AdamRule {
        /// The learning rate.
        lr: f64 = 1e-3,
        /// How much each step keeps of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// What is added to the denominator.
        eps: f64 = 1e-8,
        /// The weight of the L2 penalty.
        weight_decay: f64 = 0.0,
        /// Whether to divide by the greatest average square so far.
        amsgrad: bool = false,
        /// Whether to climb instead.
        maximize: bool = false,
        /// Whether weight decay shrinks the parameter itself, as in [`AdamW`](super::AdamW).
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for AdamRule {
    fn apply(&self, update: &mut Update) -> Result<()> {
        let Self { lr, betas: [beta1, beta2], eps, weight_decay, .. } = *self;
        let (penalty, keep) =
            if self.decoupled_weight_decay { (0.0, 1.0 - lr * weight_decay) } else { (weight_decay, 1.0) };
        let grad = update.gradient(self.maximize, penalty)?;
        let (average, mut square) = (update.buffer("exp_avg", 0.0)?, update.buffer("exp_avg_sq", 0.0)?);
        let count = update.count()?;
        update.blend(&average, beta1, 1.0 - beta1, &grad)?;
        update.blend_square(&square, beta2, 1.0 - beta2, &grad)?;
        if self.amsgrad {
            let greatest = update.buffer("max_exp_avg_sq", 0.0)?;
            store(&greatest, map!(Float, |greatest, square| float: max(greatest, square))?)?;
            square = greatest;
        }
        let divisor = Divisor { square: &square, unbias: unbiased(1.0, beta2, &count)?, eps };
        update.descend(update.param, keep, unbiased(lr, beta1, &count)?, &average, divisor)
    }
}

/// `value / (1 - beta ^ count)`, in a form that loses no digits in `float32` when `beta` is near 1.
fn unbiased(value: f64, beta: f64, count: &Tensor) -> Result<Factor> {
    let log_beta = beta.max(f64::MIN_POSITIVE).ln();
    map!(Float, |value, log_beta, count| float: -value / expm1(count * log_beta))?.evaluate().map(Factor::Tensor)
}

settings! {
    /// The hyperparameters of [`AdamW`](super::AdamW).
    pub struct AdamWOptions() as AdamWRule {
        /// The learning rate.
        lr: f64 = 1e-3,
        /// How much each step keeps of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// What is added to the denominator.
        eps: f64 = 1e-8,
        /// Each step shrinks the parameter by this times the learning rate.
        weight_decay: f64 = 1e-2,
        /// Whether to divide by the greatest average square so far.
        amsgrad: bool = false,
        /// Whether to climb instead.
        maximize: bool = false,
    }
}

impl Rule for AdamWRule {
    fn apply(&self, update: &mut Update) -> Result<()> {
        let Self { lr, betas, eps, weight_decay, amsgrad, maximize } = *self;
        AdamRule { lr, betas, eps, weight_decay, amsgrad, maximize, decoupled_weight_decay: true }.apply(update)
    }
}

settings! {
    /// The hyperparameters of [`RmsProp`](super::RmsProp).
    pub struct RmsPropOptions() as RmsPropRule {
        /// The learning rate.
        lr: f64 = 1e-2,
        /// How much each step keeps of the average square of the gradient.
        alpha: f64 = 0.99,
        /// What is added to the denominator.
        eps: f64 = 1e-8,
        /// The weight of the L2 penalty.
        weight_decay: f64 = 0.0,
        /// How much of the last step's direction is kept.
        momentum: f64 = 0.0,
        /// Whether to divide by the gradient's deviation from its average, instead of from zero.
        centered: bool = false,
        /// Whether to climb instead.
        maximize: bool = false,
    }
}

impl Rule for RmsPropRule {
    fn apply(&self, update: &mut Update) -> Result<()> {
        let Self { lr, alpha, eps, momentum, .. } = *self;
        let grad = update.gradient(self.maximize, self.weight_decay)?;
        let mut square = update.buffer("square_avg", 0.0)?;
        update.blend_square(&square, alpha, 1.0 - alpha, &grad)?;
        if self.centered {
            let average = update.buffer("grad_avg", 0.0)?;
            update.blend(&average, alpha, 1.0 - alpha, &grad)?;
            square = map!(Float, |square, average| float: square - average * average)?.evaluate()?;
        }
        let divisor = Divisor { square: &square, unbias: 1.0.into(), eps };
        if momentum == 0.0 {
            return update.descend(update.param, 1.0, lr.into(), &grad, divisor);
        }
        let velocity = update.buffer("momentum_buffer", 0.0)?;
        // A rate of -1 adds the divided gradient to the velocity.
        update.descend(&velocity, momentum, (-1.0).into(), &grad, divisor)?;
        update.blend(update.param, 1.0, -lr, &velocity)
    }
}

settings! {
    /// The hyperparameters of [`Adagrad`](super::Adagrad).
    pub struct AdagradOptions() as AdagradRule {
        /// The learning rate.
        lr: f64 = 1e-2,
        /// After `n` steps, the learning rate is divided by `1 + n * lr_decay`.
        lr_decay: f64 = 0.0,
        /// The weight of the L2 penalty.
        weight_decay: f64 = 0.0,
        /// Where the sum of squared gradients starts.
        initial_accumulator_value: f64 = 0.0,
        /// What is added to the denominator.
        eps: f64 = 1e-10,
        /// Whether to climb instead.
        maximize: bool = false,
    }
}

impl Rule for AdagradRule {
    fn apply(&self, update: &mut Update) -> Result<()> {
        let Self { lr, lr_decay, eps, .. } = *self;
        let grad = update.gradient(self.maximize, self.weight_decay)?;
        let sum = update.buffer("sum", self.initial_accumulator_value)?;
        let count = update.count()?;
        update.blend_square(&sum, 1.0, 1.0, &grad)?;
        let rate = map!(Float, |lr, count, lr_decay| float: lr / (1.0 + (count - 1.0) * lr_decay))?.evaluate()?;
        update.descend(
            update.param,
            1.0,
            Factor::Tensor(rate),
            &grad,
            Divisor { square: &sum, unbias: 1.0.into(), eps },
        )
    }
}
