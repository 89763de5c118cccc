//! What every module can do, given the names of its members.

use std::pin::Pin;

use super::member::{Member, Members, Role};
use crate::{DType, Device, Read, Result, Tensor, io::Dict, no_grad};

/// Implements [`Module`](crate::nn::Module) for a struct: `module!(Net { conv, norm, blocks })`.
///
/// Each field that is listed is a parameter, a buffer, a training flag, a module, or an `Option`, `Box`, `Vec` or
/// `Dict` of those, and its name is its key in the state dict. Generic parameters go first:
/// `module!([M: Module] Net<M> { body })`.
#[macro_export]
macro_rules! module {
    ([$($generics:tt)*] $type:ty { $($field:ident),* $(,)? }) => {
        impl<$($generics)*> $crate::nn::Module for $type {
            fn members(&self, #[allow(unused_variables)] members: &mut $crate::nn::Members) {
                $(members.add(stringify!($field), &self.$field);)*
            }
        }
    };
    ($type:ty { $($field:ident),* $(,)? }) => {
        $crate::module!([] $type { $($field),* });
    };
}

/// Something with named parameters and buffers. [`module!`](crate::module) implements it.
pub trait Module {
    /// Names each parameter, buffer, training flag and inner module.
    fn members(&self, members: &mut Members);

    /// Each parameter once, under its first name.
    fn named_parameters(&self) -> Dict<Tensor> {
        distinct(Members::of(self), |role| role == Role::Parameter)
    }

    /// Each parameter once.
    fn parameters(&self) -> Vec<Tensor> {
        self.named_parameters().values().cloned().collect()
    }

    /// Each buffer once, under its first name.
    fn named_buffers(&self) -> Dict<Tensor> {
        distinct(Members::of(self), |role| role != Role::Parameter)
    }

    /// The parameters and persistent buffers under PyTorch's keys, detached but not copied.
    fn state_dict(&self) -> Result<Dict<Tensor>> {
        saved(Members::of(self)).into_iter().map(|(name, tensor)| Ok((name, tensor.detach()?))).collect()
    }

    /// Copies `state` in. If a key is missing or unexpected, or a shape differs, the error lists them and nothing
    /// changes. Only a norm's `num_batches_tracked` may be missing, as in PyTorch.
    ///
    /// ```
    /// use cresset::{io, nn::{Linear, Module}};
    ///
    /// let bytes = io::to_bytes_blocking(&Linear::new(4, 2)?.state_dict()?.into())?;
    /// let state = io::from_bytes(&bytes)?.to_tensors()?;
    /// Linear::new(4, 2)?.load_state_dict(&state)?;
    /// assert!(Linear::new(4, 3)?.load_state_dict(&state).is_err());
    /// # Ok::<(), cresset::Error>(())
    /// ```
    fn load_state_dict(&self, state: &Dict<Tensor>) -> Result<()> {
        load(saved(Members::of(self)), state, true).map(drop)
    }

    /// Like [`Module::load_state_dict`] with PyTorch's `strict=False`: it copies the keys that both have.
    fn load_partial_state_dict(&self, state: &Dict<Tensor>) -> Result<IncompatibleKeys> {
        load(saved(Members::of(self)), state, false)
    }

    /// Moves the parameters, their gradients and the buffers in place, so that an optimiser made earlier still works.
    /// [`Module::cpu`] leads back from the GPU.
    fn to(&self, device: Device) -> Result<()> {
        convert(Members::of(self), &|tensor| tensor.to(device))
    }

    /// Converts the floating-point parameters, gradients and buffers in place.
    fn to_dtype(&self, dtype: DType) -> Result<()> {
        ensure!(dtype.is_floating_point(), DType, "to: a module's dtype must be a floating-point type, not {dtype}");
        convert(Members::of(self), &|tensor| {
            if tensor.is_floating_point() { tensor.to_dtype(dtype) } else { Ok(tensor.clone()) }
        })
    }

    /// Brings the parameters, their gradients and the buffers to the CPU, in place.
    fn cpu(&self) -> Pin<Box<dyn Read<()>>> {
        let tensors = with_gradients(Members::of(self));
        let reads: Vec<_> = tensors.iter().map(Tensor::cpu).collect();
        Box::pin(async move {
            let mut arrived = Vec::new();
            for read in reads {
                arrived.push(read.await?);
            }
            replace(&tensors, &arrived)
        })
    }

    /// [`Module::cpu`], waiting for the device.
    #[cfg(not(target_family = "wasm"))]
    fn cpu_blocking(&self) -> Result<()> {
        pollster::block_on(self.cpu())
    }

    /// Puts it in training mode, in which dropout drops and batch normalisation learns its statistics.
    fn train(&self) {
        Members::of(self).flags.iter().for_each(|flag| flag.set(true));
    }

    /// Puts it in evaluation mode.
    ///
    /// ```
    /// use cresset::{Tensor, nn::{Dropout, Forward, Module}};
    ///
    /// let dropout = Dropout::new(0.5)?;
    /// dropout.eval();
    /// assert_eq!(dropout.forward(&Tensor::ones([3])?)?.to_vec_blocking::<f32>()?, [1.0; 3]);
    /// # Ok::<(), cresset::Error>(())
    /// ```
    fn eval(&self) {
        Members::of(self).flags.iter().for_each(|flag| flag.set(false));
    }

    /// Frees the parameters' gradients.
    fn zero_grad(&self) -> Result<()> {
        self.parameters().iter().try_for_each(|parameter| parameter.set_grad(None))
    }

    /// Freezes or thaws the parameters.
    fn set_requires_grad(&self, requires_grad: bool) -> Result<()> {
        self.parameters().iter().try_for_each(|parameter| parameter.set_requires_grad(requires_grad))
    }
}

/// A module that turns one tensor into another, and so can be part of a [`Sequential`](super::Sequential).
pub trait Forward: Module {
    /// Runs the module.
    fn forward(&self, input: &Tensor) -> Result<Tensor>;
}

/// The keys that only one of a module and a state dict has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncompatibleKeys {
    /// Those that the state dict lacks.
    pub missing: Vec<String>,
    /// Those that the module lacks.
    pub unexpected: Vec<String>,
}

/// Each tensor once, under its first name.
fn distinct(members: Members, is_wanted: fn(Role) -> bool) -> Dict<Tensor> {
    let mut found = Dict::new();
    for Member { name, role, tensor, .. } in members.tensors {
        if is_wanted(role) && !found.values().any(|known| tensor.is(known)) {
            found.insert(name, tensor);
        }
    }
    found
}

/// The tensors of the state dict, under all their names.
fn saved(members: Members) -> Dict<Tensor> {
    let saved = members.tensors.into_iter().filter(|member| member.role != Role::UnsavedBuffer);
    saved.map(|member| (member.name, member.tensor)).collect()
}

/// Makes every check before the first copy.
fn load(own: Dict<Tensor>, state: &Dict<Tensor>, is_strict: bool) -> Result<IncompatibleKeys> {
    let only_in =
        |a: &Dict<Tensor>, b: &Dict<Tensor>| a.keys().filter(|key| b.get(key).is_none()).map(String::from).collect();
    let mut keys = IncompatibleKeys { missing: only_in(&own, state), unexpected: only_in(state, &own) };
    // Checkpoints older than this count lack it, and PyTorch loads them all the same.
    keys.missing.retain(|key| key.rsplit('.').next() != Some("num_batches_tracked"));
    ensure!(
        !is_strict || keys == IncompatibleKeys::default(),
        Value,
        "load_state_dict: the missing keys are {:?}, and the unexpected ones {:?}",
        keys.missing,
        keys.unexpected
    );
    let pairs: Vec<_> = own.iter().filter_map(|(key, target)| Some((key, target, state.get(key)?))).collect();
    let misfits = pairs.iter().filter(|(_, target, source)| target.shape() != source.shape());
    let misfits: Vec<_> =
        misfits.map(|(key, target, source)| format!("{key} is {}, not {}", source.shape(), target.shape())).collect();
    ensure!(misfits.is_empty(), Shape, "load_state_dict: {}", misfits.join("; "));
    if let Some((key, ..)) =
        pairs.iter().find(|(_, target, source)| target.device() == Device::Cpu && source.device() != Device::Cpu)
    {
        bail!(Device, "load_state_dict: {key} is on the GPU and the module on the CPU; move the module first");
    }
    no_grad(|| pairs.iter().try_for_each(|&(_, target, source)| target.copy_(source).map(drop)))?;
    Ok(keys)
}

fn with_gradients(members: Members) -> Vec<Tensor> {
    distinct(members, |_| true).into_iter().flat_map(|(_, tensor)| [tensor.grad(), Some(tensor)]).flatten().collect()
}

/// All are converted before any is replaced, so that a failure leaves the module whole.
fn convert(members: Members, conversion: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<()> {
    let tensors = with_gradients(members);
    replace(&tensors, &no_grad(|| tensors.iter().map(conversion).collect::<Result<Vec<_>>>())?)
}

fn replace(tensors: &[Tensor], values: &[Tensor]) -> Result<()> {
    tensors
        .iter()
        .zip(values)
        .filter(|(tensor, values)| !tensor.is(values))
        .try_for_each(|(tensor, values)| tensor.set_data(values))
}
