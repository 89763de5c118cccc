//! An exported program as a module.

use std::sync::Arc;

use super::program::Program;
use crate::{
    Device, Result, Tensor,
    io::{Data, source::Source},
    nn::{Forward, Member, Members, Module},
};

/// A `.pt2` file that has been read.
#[derive(Clone)]
pub struct ExportedProgram(ExportedModule);

impl ExportedProgram {
    pub(super) fn read(source: Source, device: Device) -> Result<Self> {
        let (program, members) = Program::read(source, device)?;
        Ok(Self(ExportedModule { program: Arc::new(program), members }))
    }

    /// The program as a module. All its modules share their parameters and buffers.
    pub fn module(&self) -> ExportedModule {
        self.0.clone()
    }
}

/// An exported model, with PyTorch's names for its parameters and buffers. Clones share those.
#[derive(Clone)]
pub struct ExportedModule {
    program: Arc<Program>,
    members: Vec<Member>,
}

impl ExportedModule {
    /// Runs the model on its inputs, nested as they were exported. A last dict holds keywords, unless its position
    /// takes a dict. Tuples come back as lists, and dataclasses and Hugging Face's output classes as dicts.
    pub fn call(&self, args: &[Data]) -> Result<Data> {
        let state: Vec<_> = self.members.iter().map(|member| member.tensor.clone()).collect();
        self.program.call(&state, args)
    }
}

impl Module for ExportedModule {
    fn members(&self, members: &mut Members) {
        self.members.iter().for_each(|member| members.add(&member.name, member));
    }
}

impl Module for Member {
    fn members(&self, members: &mut Members) {
        members.add_tensor(self.role, &self.tensor);
        members.used_as(self.uses);
    }
}

/// For a model that takes one tensor and gives one.
impl Forward for ExportedModule {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let Data::Tensor(output) = self.call(&[input.clone().into()])? else {
            bail!(Value, "forward: this model gives more than a tensor; use call");
        };
        Ok(output)
    }
}
