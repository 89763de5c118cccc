//! Reads Python's pickles as data. Nothing is ever run: [`machine`] only notes which calls a pickle asks for, and
//! [`meaning`] knows the few that stand for tensors and containers.

mod machine;
mod meaning;
mod opcode;

pub(crate) use machine::Pickle;
pub(crate) use meaning::StorageRef;
