//! What a profile is made of. `pkg/src/profiler.ts` has the same types.

use std::{borrow::Cow, ops::Range};

use super::recorder;
use crate::{DType, Device, Dims, Tensor};

/// Something that happened on one floor. Times are in microseconds since the profiler started.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The name of the op, kernel, node or scope.
    pub name: Cow<'static, str>,
    /// The index of the event that it is part of.
    pub parent: Option<usize>,
    /// When it began, on the host's clock.
    pub start: f64,
    /// How long the host took over it.
    pub duration: f64,
    /// Which floor it is from, and what that floor knows.
    pub kind: EventKind,
}

/// The kinds of [`Event`], from the top floor down.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// A [`record_function`](super::record_function), a backward pass, an optimiser's update or the like.
    Scope,
    /// A [`mark`](super::mark).
    #[non_exhaustive]
    Mark {
        /// The tensors that it was given.
        tensors: Vec<TensorInfo>,
    },
    /// A call of an op.
    #[non_exhaustive]
    Op {
        /// The dispatcher's layers that acted, in order: `anomaly`, `autocast`, `autograd`, and `view` or `version`.
        layers: Vec<&'static str>,
        /// Its tensor arguments, as they came.
        inputs: Vec<TensorInfo>,
        /// Its results. An op that failed has none.
        outputs: Vec<TensorInfo>,
    },
    /// A node joined the autograd graph.
    #[non_exhaustive]
    Node {
        /// Its [`id`](crate::autograd::GradFn::id).
        node: u64,
        /// The nodes that its gradients go to.
        next: Vec<u64>,
    },
    /// A backward pass ran a node.
    #[non_exhaustive]
    Backward {
        /// The node's id.
        node: u64,
    },
    /// A kernel ran on the CPU.
    Kernel,
    /// A kernel joined the GPU's queue.
    #[non_exhaustive]
    Dispatch {
        /// An index into [`Profile::shaders`](super::Profile::shaders).
        shader: usize,
        /// The indices of the events whose work it does. With fusion, it may be queued during a later op than those.
        fused: Vec<usize>,
        /// When the GPU ran it, if the adapter has timestamp queries.
        gpu: Option<Range<f64>>,
    },
    /// The queue went to the driver.
    Submit,
    /// A read from the GPU, from the call to the answer. The host may do other things meanwhile.
    Read,
    /// An allocator took a block from the system (`reserve`), lent one (`allocate`) or got one back (`free`).
    #[non_exhaustive]
    Memory {
        /// Whose allocator it is.
        device: Device,
        /// Tells the device's blocks apart.
        block: u64,
        /// The block's size.
        bytes: u64,
        /// The bytes that the device's tensors hold afterwards.
        allocated_bytes: u64,
    },
}

/// A tensor as it was at one moment, without its values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorInfo {
    /// The type of the elements.
    pub dtype: DType,
    /// Where they live.
    pub device: Device,
    /// The size of each dimension.
    pub shape: Dims,
    /// The step in the storage for each dimension, in elements.
    pub stride: Dims,
    /// Where the first element lies in the storage.
    pub storage_offset: usize,
    /// Within one profile, tensors have the same number here if they share their storage.
    pub storage: usize,
    /// The storage's size.
    pub storage_bytes: usize,
    /// How many in-place writes it has had.
    pub version: u32,
    /// Whether gradients are computed for it.
    pub requires_grad: bool,
    /// The id of the node that its gradient goes to, if it has one yet.
    pub node: Option<u64>,
}

impl TensorInfo {
    #[cold]
    pub(crate) fn of_each(tensors: &mut dyn Iterator<Item = &Tensor>) -> Vec<Self> {
        let mut all = Vec::new();
        for tensor in tensors {
            let window = tensor.window();
            all.push(Self {
                dtype: window.dtype,
                device: window.device(),
                storage: recorder::identify(&window.storage),
                storage_bytes: window.storage.bytes,
                storage_offset: window.layout.offset,
                shape: window.layout.shape,
                stride: window.layout.strides,
                version: tensor.version(),
                requires_grad: tensor.requires_grad(),
                node: tensor.node_so_far(),
            });
        }
        all
    }
}
