//! What all optimisers have in common: groups of parameters with their settings and state.

use std::pin::Pin;

use super::{
    rules::Algorithm,
    settings::{self, Settings},
    state,
    update::State,
};
use crate::{Read, Result, Tensor, io::Data};

/// Parameters that share their hyperparameters.
///
/// ```
/// use cresset::{nn::{Linear, Module}, optim::{Adam, AdamOptions, Optimizer, ParamGroup}};
///
/// let (body, head) = (Linear::new(8, 8)?, Linear::new(8, 2)?);
/// let mut optimizer = Adam::new(body.parameters(), AdamOptions::new().lr(1e-5))?;
/// optimizer.add_param_group(head.parameters(), AdamOptions::new().lr(1e-3))?;
/// assert!(optimizer.param_groups().iter().map(ParamGroup::lr).eq([1e-5, 1e-3]));
/// # Ok::<(), cresset::Error>(())
/// ```
pub struct ParamGroup {
    pub(super) params: Vec<Tensor>,
    pub(super) states: Vec<State>,
    pub(super) settings: Settings,
}

impl ParamGroup {
    /// The tensors that are optimised.
    pub fn params(&self) -> &[Tensor] {
        &self.params
    }

    /// The learning rate.
    pub fn lr(&self) -> f64 {
        self.settings.get("lr").and_then(|lr| lr.as_float().ok()).unwrap_or(f64::NAN)
    }

    /// Changes the learning rate. The next step refuses one that is negative or not finite.
    pub fn set_lr(&mut self, lr: f64) {
        settings::write(&mut self.settings, "lr", lr);
    }
}

/// What can be done with any optimiser. The trait is sealed.
pub trait Optimizer: Sealed {
    /// Updates every parameter that has a gradient. On the GPU it returns at once.
    fn step(&mut self) -> Result<()> {
        self.engine_mut().step(None)
    }

    /// Frees every parameter's gradient.
    fn zero_grad(&mut self) {
        self.engine().params().for_each(Tensor::clear_grad);
    }

    /// The groups, in the order in which they were added.
    fn param_groups(&self) -> &[ParamGroup] {
        &self.engine().groups
    }

    /// The groups, for changing their learning rates.
    fn param_groups_mut(&mut self) -> &mut [ParamGroup] {
        &mut self.engine_mut().groups
    }

    /// The groups and the state, laid out as PyTorch's are, for [`io::save`](crate::io). Its tensors are not copies.
    fn state_dict(&self) -> Data {
        state::save(&self.engine().groups)
    }

    /// Takes a copy of what `state_dict` gave, here or in JavaScript or PyTorch. If it fails, nothing has changed.
    fn load_state_dict(&mut self, saved: &Data) -> Result<()> {
        let engine = self.engine_mut();
        engine.groups = state::restore(engine, saved).map_err(|error| error.in_op("load_state_dict"))?;
        Ok(())
    }

    /// Brings the state back from the GPU, as a module's `cpu` does the parameters. It follows them there by itself.
    fn cpu(&self) -> Pin<Box<dyn Read<()>>> {
        let states = self.engine().groups.iter().flat_map(|group| &group.states).flat_map(State::values);
        let reads: Vec<_> = states.map(|state| (state.clone(), state.cpu())).collect();
        Box::pin(async move {
            for (state, read) in reads {
                state.set_data(&read.await?)?;
            }
            Ok(())
        })
    }

    /// [`Optimizer::cpu`], waiting for the device.
    #[cfg(not(target_family = "wasm"))]
    fn cpu_blocking(&self) -> Result<()> {
        pollster::block_on(self.cpu())
    }
}

/// Users cannot name it, so only this crate implements [`Optimizer`], or reaches an [`Engine`].
pub trait Sealed {
    fn engine(&self) -> &Engine;
    fn engine_mut(&mut self) -> &mut Engine;
}

/// An optimiser of any kind: what `Sgd`, `Adam` and the others wrap.
pub struct Engine {
    pub(super) algorithm: &'static Algorithm,
    /// What a group has unless it says otherwise.
    defaults: Settings,
    pub(super) groups: Vec<ParamGroup>,
}

impl Engine {
    pub(super) fn new(algorithm: &'static Algorithm, params: Vec<Tensor>, options: Settings) -> Result<Self> {
        ensure!(!params.is_empty(), Value, "{}: there are no parameters to optimise", algorithm.name);
        let defaults = settings::overlaid(&(algorithm.defaults)(), &options);
        let mut engine = Self { algorithm, defaults, groups: Vec::new() };
        engine.add_group(params, Settings::new()).map(|()| engine)
    }

    pub(super) fn add_group(&mut self, params: Vec<Tensor>, options: Settings) -> Result<()> {
        let name = self.algorithm.name;
        for (at, param) in params.iter().enumerate() {
            let is_repeated = self.params().chain(&params[..at]).any(|other| other.is(param));
            ensure!(!is_repeated, Value, "{name}: parameter {at}, of shape {}, is given twice", param.shape());
            ensure!(param.is_leaf(), Autograd, "{name}: parameter {at}, of shape {}, is not a leaf", param.shape());
        }
        let settings = settings::overlaid(&self.defaults, &options);
        self.algorithm.check(&settings)?;
        self.groups.push(ParamGroup { states: vec![State::default(); params.len()], params, settings });
        Ok(())
    }

    pub(crate) fn params(&self) -> impl Iterator<Item = &Tensor> {
        self.groups.iter().flat_map(|group| &group.params)
    }

    /// Steps every group, unless `skip` is a 0-d tensor that is not zero.
    pub(crate) fn step(&mut self, skip: Option<&Tensor>) -> Result<()> {
        let algorithm = self.algorithm;
        self.groups
            .iter_mut()
            .try_for_each(|group| algorithm.step(&group.settings, &group.params, &mut group.states, skip))
    }
}
