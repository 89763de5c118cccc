//! What modules are made of: parameters, buffers and training flags, each under a dotted name.

use std::{
    ops::{BitOrAssign, Deref},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::Module;
use crate::{
    Result, Tensor,
    io::Dict,
    table::{Operand, Value},
};

/// A tensor that is trained. Clones are the same parameter, which is how weights are tied.
///
/// ```
/// use cresset::nn::{Embedding, Linear, Module};
///
/// struct Tied {
///     embed: Embedding,
///     head: Linear,
/// }
/// cresset::module!(Tied { embed, head });
///
/// let mut model = Tied { embed: Embedding::new(100, 16)?, head: Linear::new(16, 100)? };
/// model.head.weight = model.embed.weight.clone();
/// assert!(model.named_parameters().keys().eq(["embed.weight", "head.bias"]));
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Parameter(Tensor);

impl Parameter {
    /// A leaf that requires a gradient, on the memory of `values`.
    pub fn new(values: &Tensor) -> Result<Self> {
        values.detach()?.requires_grad_(true).map(Self)
    }
}

/// A tensor that is part of a module's state but is not trained, such as a running mean.
#[derive(Clone, Debug)]
pub struct Buffer {
    tensor: Tensor,
    is_saved: bool,
}

impl Buffer {
    /// A buffer that is in the state dict.
    pub fn new(tensor: Tensor) -> Self {
        Self { tensor, is_saved: true }
    }

    /// A buffer that moves with its module, but is not in the state dict.
    pub fn non_persistent(tensor: Tensor) -> Self {
        Self { tensor, is_saved: false }
    }
}

/// Whether a module is in training mode, as it is at first. [`Module::train`] and [`Module::eval`] set it.
#[derive(Clone, Debug, Default)]
pub struct Training {
    is_evaluating: Arc<AtomicBool>,
}

impl Training {
    /// Whether the module is in training mode.
    pub fn is_on(&self) -> bool {
        !self.is_evaluating.load(Ordering::Relaxed)
    }

    pub(super) fn set(&self, is_on: bool) {
        self.is_evaluating.store(!is_on, Ordering::Relaxed);
    }
}

impl Deref for Parameter {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.0
    }
}

impl Deref for Buffer {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}

into_arg!(Tensor: |x: &Parameter| Value::Tensor(x.0.clone()), |x: &Buffer| Value::Tensor(x.tensor.clone()));
into_arg!(Operand: |x: &Parameter| Value::Tensor(x.0.clone()), |x: &Buffer| Value::Tensor(x.tensor.clone()));

/// What a tensor is to its module. `pkg/src/export/module.ts` has the same numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Parameter,
    Buffer,
    UnsavedBuffer,
}

/// The set of things that a module does with a parameter, which decides whether and how it can be quantised.
/// `pkg/src/quantization.ts` has the same bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Uses(pub u8);

impl Uses {
    pub const NONE: Self = Self(0);
    /// It is the weight of a linear layer.
    pub const LINEAR: Self = Self(1);
    /// It is the table of an embedding.
    pub const LOOKUP: Self = Self(2);
    /// It is both.
    pub const TIED: Self = Self(Self::LINEAR.0 | Self::LOOKUP.0);
    /// Its transpose is the weight of a linear layer.
    pub const TRANSPOSED: Self = Self(4);
    pub const OTHER: Self = Self(8);
}

impl BitOrAssign for Uses {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A parameter or a buffer, under its dotted name. Tied ones are the same tensor.
#[derive(Clone)]
pub(crate) struct Member {
    pub name: String,
    pub role: Role,
    pub uses: Uses,
    pub tensor: Tensor,
}

/// Collects the members of a module, and those of the modules in it.
pub struct Members {
    path: String,
    pub(super) tensors: Vec<Member>,
    pub(super) flags: Vec<Training>,
}

impl Members {
    pub(crate) fn of(module: &(impl Module + ?Sized)) -> Self {
        let mut members = Self { path: String::new(), tensors: Vec::new(), flags: Vec::new() };
        module.members(&mut members);
        members
    }

    /// Adds a parameter, a buffer, a training flag or a module, under `name`.
    pub fn add(&mut self, name: &str, member: &(impl Module + ?Sized)) {
        let outer = self.path.len();
        self.path.extend([if outer == 0 { "" } else { "." }, name.trim_start_matches("r#")]);
        member.members(self);
        self.path.truncate(outer);
    }

    pub(crate) fn add_tensor(&mut self, role: Role, tensor: &Tensor) {
        self.tensors.push(Member { name: self.path.clone(), role, uses: Uses::OTHER, tensor: tensor.clone() });
    }

    /// Says what is done with the tensor that was added last.
    pub(crate) fn used_as(&mut self, uses: Uses) {
        if let Some(last) = self.tensors.last_mut() {
            last.uses = uses;
        }
    }

    /// What is done with `tensor`, under all its names.
    pub(crate) fn uses_of(&self, tensor: &Tensor) -> Uses {
        let mut all = Uses::NONE;
        self.tensors.iter().filter(|member| member.tensor.is(tensor)).for_each(|member| all |= member.uses);
        all
    }
}

impl Module for Parameter {
    fn members(&self, members: &mut Members) {
        members.add_tensor(Role::Parameter, self);
    }
}

impl Module for Buffer {
    fn members(&self, members: &mut Members) {
        members.add_tensor(if self.is_saved { Role::Buffer } else { Role::UnsavedBuffer }, self);
    }
}

impl Module for Training {
    fn members(&self, members: &mut Members) {
        members.flags.push(self.clone());
    }
}

impl<M: Module> Module for Option<M> {
    fn members(&self, members: &mut Members) {
        self.iter().for_each(|module| module.members(members));
    }
}

impl<M: Module + ?Sized> Module for Box<M> {
    fn members(&self, members: &mut Members) {
        M::members(self, members);
    }
}

/// Like `ModuleList`: the items are named by their positions.
impl<M: Module> Module for Vec<M> {
    fn members(&self, members: &mut Members) {
        self.iter().enumerate().for_each(|(at, module)| members.add(&at.to_string(), module));
    }
}

/// Like `ModuleDict`.
impl<M: Module> Module for Dict<M> {
    fn members(&self, members: &mut Members) {
        self.iter().for_each(|(name, module)| members.add(name, module));
    }
}
