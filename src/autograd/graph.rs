//! The graph: nodes that turn the gradients of an op's outputs into those of its inputs.

use std::{
    borrow::Cow,
    fmt, mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use smallvec::SmallVec;

use super::hooks::Observers;
use crate::{
    DType, Dims, Result, Tensor,
    profiler::{EventKind, recorder},
    sync::{Lock, Shareable},
};

/// A gradient for each output or each input of a node. `None` stands for zeros.
pub(crate) type Gradients = SmallVec<[Option<Tensor>; 3]>;

/// One for each input of a node; `None` where it requires no gradient.
pub(super) type Inputs = SmallVec<[Option<Input>; 2]>;

/// A node never changes its inputs, which were made before it. So the graph has no cycle, and falling `sequence` is an
/// order in which every node comes before its inputs.
pub(crate) struct Node {
    pub name: Cow<'static, str>,
    pub(super) sequence: u64,
    pub(super) inputs: Inputs,
    pub(super) rule: Box<dyn Rule>,
    pub(super) observers: Lock<Observers>,
}

/// Where a tensor's gradient goes: to one output of a node.
#[derive(Clone)]
pub(crate) struct Edge {
    pub node: Arc<Node>,
    pub output: usize,
}

/// An edge, with what its gradient must look like.
pub(super) struct Input {
    pub edge: Edge,
    pub shape: Dims,
    pub dtype: DType,
}

/// What a node does.
pub(super) trait Rule: Shareable {
    /// A gradient for each input that is `wanted`.
    /// It may be of a shape or dtype that the input was broadcast or promoted to.
    fn backward(&self, node: &Arc<Node>, grads: Gradients, wanted: &[bool]) -> Result<Gradients>;

    /// Frees the saved tensors.
    fn release(&self) {}
}

impl Node {
    pub(super) fn new(name: impl Into<Cow<'static, str>>, inputs: Inputs, rule: Box<dyn Rule>) -> Arc<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let sequence = MADE.fetch_add(1, Ordering::Relaxed);
        let node = Arc::new(Self { name: name.into(), sequence, inputs, rule, observers: Lock::default() });
        recorder::note(|| node.report());
        node
    }

    #[cold]
    fn report(&self) -> (Cow<'static, str>, EventKind) {
        let mut next = Vec::new();
        self.edges().for_each(|edge| next.push(edge.node.sequence));
        (self.name.clone(), EventKind::Node { node: self.sequence, next })
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().flatten().map(|input| &input.edge)
    }
}

/// Without recursion, since a graph may be far deeper than the stack.
impl Drop for Node {
    fn drop(&mut self) {
        // A rule or a hook may hold a tensor whose node is an input.
        // They let go first, so that the loop is the last owner.
        self.rule = Box::new(Dropped);
        *self.observers.get_mut() = Observers::default();
        let mut orphans: SmallVec<[Arc<Node>; 8]> = SmallVec::new();
        let mut inputs = mem::take(&mut self.inputs);
        loop {
            orphans.extend(inputs.drain(..).flatten().map(|input| input.edge.node));
            let Some(node) = orphans.pop() else { return };
            if let Some(mut node) = Arc::into_inner(node) {
                inputs = mem::take(&mut node.inputs);
            }
        }
    }
}

/// Stands in for the rule of a node that is being dropped.
struct Dropped;

impl Rule for Dropped {
    fn backward(&self, _: &Arc<Node>, grads: Gradients, _: &[bool]) -> Result<Gradients> {
        Ok(grads)
    }
}

impl Input {
    pub fn of(tensor: &Tensor) -> Result<Option<Self>> {
        Ok(tensor.edge()?.map(|edge| Self { edge, shape: tensor.shape(), dtype: tensor.dtype() }))
    }
}

/// A node of the graph, as [`Tensor::grad_fn`] gives it. Two are equal if they are the same node.
#[derive(Clone)]
pub struct GradFn(pub(super) Arc<Node>);

impl GradFn {
    /// PyTorch's name for the node, such as `"AddBackward0"`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// For each input of the op that requires a gradient, the node that takes it and the number of that node's output.
    pub fn next_functions(&self) -> Vec<Option<(GradFn, usize)>> {
        let next = |input: &Input| (GradFn(input.edge.node.clone()), input.edge.output);
        self.0.inputs.iter().map(|input| input.as_ref().map(next)).collect()
    }

    /// A number that no other node has.
    pub fn id(&self) -> u64 {
        self.0.sequence
    }
}

impl PartialEq for GradFn {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for GradFn {}

impl fmt::Debug for GradFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.name())
    }
}
