//! What a node keeps of the forward pass.

use std::sync::Arc;

use super::{
    checkpoint::{self, Deferred},
    graph::{Edge, Node},
};
use crate::{
    DType, Device, Dims, Result, Tensor, is_grad_enabled,
    options::ZerosOptions,
    sync::Lock,
    tensor::{Layout, Window},
};

/// All of a tensor but its values. A derivative has this of every tensor, whether it saves it or not.
#[derive(Clone)]
pub(crate) struct Meta {
    layout: Layout,
    dtype: DType,
    device: Device,
}

impl Meta {
    pub fn of(tensor: &Tensor) -> Self {
        let window = tensor.window();
        let (device, Window { layout, dtype, .. }) = (window.device(), window);
        Self { layout, dtype, device }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn shape(&self) -> &Dims {
        &self.layout.shape
    }

    pub fn dim(&self) -> usize {
        self.layout.rank()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn zeros(&self) -> Result<Tensor> {
        Tensor::zeros_with(self.shape(), ZerosOptions::new().dtype(self.dtype).device(self.device))
    }
}

/// What a saved tensor is to its node. It is saved without its history, which could lead back to the node, and gets it
/// again from here when a second gradient is wanted.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Input(usize),
    Output(usize),
    Constant,
}

/// Values, and the version at which they were right.
#[derive(Clone)]
pub(super) struct Snapshot {
    tensor: Tensor,
    version: u32,
}

impl Snapshot {
    pub fn of(tensor: &Tensor) -> Self {
        Self { tensor: tensor.alias(tensor.window()), version: tensor.version() }
    }

    pub fn get(&self) -> Result<&Tensor> {
        let (tensor, now) = (&self.tensor, self.tensor.version());
        ensure!(
            now == self.version,
            Autograd,
            "a {} tensor of shape {} that is needed for a gradient was modified by an in-place op: \
             it is at version {now}, but was saved at version {}",
            tensor.dtype(),
            tensor.shape(),
            self.version
        );
        Ok(tensor)
    }
}

enum Stored {
    Here(Snapshot),
    ToBeRecomputed(Deferred),
}

/// The tensors that one node has saved, each under a key of the node's choosing.
pub(super) struct Saved(Lock<Option<Vec<(usize, Role, Stored)>>>);

impl Saved {
    pub fn new() -> Self {
        Self(Lock::new(Some(Vec::new())))
    }

    pub fn push(&mut self, key: usize, role: Role, tensor: &Tensor) {
        let stored = match checkpoint::intercept(tensor) {
            Some(deferred) => Stored::ToBeRecomputed(deferred),
            None => Stored::Here(Snapshot::of(tensor)),
        };
        self.0.get_mut().get_or_insert_default().push((key, role, stored));
    }

    /// Every tensor with its key, in the order of saving.
    pub fn load(&self, node: &Arc<Node>) -> Result<Vec<(usize, Tensor)>> {
        let saved = self.0.lock();
        let Some(saved) = &*saved else {
            bail!(Autograd, "the saved tensors were freed by an earlier backward pass; have that one retain the graph");
        };
        let load = |(key, role, stored): &(usize, Role, Stored)| {
            let values = match stored {
                Stored::Here(snapshot) => snapshot.get()?.clone(),
                Stored::ToBeRecomputed(deferred) => deferred.get()?,
            };
            Ok((*key, if is_grad_enabled() { with_history(&values, *role, node) } else { values }))
        };
        saved.iter().map(load).collect()
    }

    /// A node that saved nothing can run again, as in PyTorch.
    pub fn release(&self) {
        let _dropped_after_the_lock = self.0.lock().take_if(|saved| !saved.is_empty());
    }
}

fn with_history(values: &Tensor, role: Role, node: &Arc<Node>) -> Tensor {
    let edge = match role {
        Role::Input(input) => node.inputs[input].as_ref().map(|input| input.edge.clone()),
        Role::Output(output) => values.is_floating_point().then(|| Edge { node: node.clone(), output }),
        Role::Constant => None,
    };
    let tensor = values.alias(values.window());
    if let Some(edge) = edge {
        tensor.set_edge(edge);
    }
    tensor
}
