//! Walks the graph from its roots to its leaves, without recursion.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use smallvec::SmallVec;

use super::graph::{Edge, Gradients, Input, Node};
use crate::{
    Result, Tensor,
    dispatch::has_nan,
    kernel::blamed_on,
    mode::Modes,
    profiler::{EventKind, recorder},
};

/// One backward pass.
pub(super) struct Pass<'a> {
    /// The edges whose gradients are asked for. Without any, gradients accumulate in every leaf.
    pub targets: Option<&'a [Edge]>,
    pub retain_graph: bool,
    pub create_graph: bool,
}

/// The nodes that a gradient has reached, by sequence number. The last has all the gradients that it will get.
#[derive(Default)]
struct Frontier(BTreeMap<u64, (Arc<Node>, Gradients)>);

impl Frontier {
    fn add(&mut self, edge: &Edge, grad: Option<Tensor>) -> Result<()> {
        let (_, sums) = self.0.entry(edge.node.sequence).or_insert_with(|| (edge.node.clone(), Gradients::new()));
        sums.resize(sums.len().max(edge.output + 1), None);
        sums[edge.output] = match (sums[edge.output].take(), grad) {
            (Some(sum), Some(grad)) => Some(sum.add(grad)?),
            (sum, grad) => sum.or(grad),
        };
        Ok(())
    }
}

impl Pass<'_> {
    /// Gives the gradient at each target.
    pub fn run(&self, roots: Vec<(Edge, Tensor)>) -> Result<Vec<Option<Tensor>>> {
        let outer = Modes::current();
        let _mode = Modes { grad: self.create_graph, untracked: false, ..Modes::BARE }.enter();
        let relevant = self.targets.map(|targets| leading_to(targets, &roots));
        let is_relevant = |edge: &Edge| relevant.as_ref().is_none_or(|nodes| nodes.contains(&edge.node.sequence));
        let targets = self.targets.unwrap_or_default();
        let mut found = vec![None; targets.len()];

        let mut frontier = Frontier::default();
        for (edge, grad) in roots.into_iter().filter(|(edge, _)| is_relevant(edge)) {
            frontier.add(&edge, Some(grad))?;
        }
        while let Some((_, (node, mut grads))) = frontier.0.pop_last() {
            node.show_to_observers(&mut grads)?;
            for (target, found) in targets.iter().zip(&mut found).filter(|(target, _)| Arc::ptr_eq(&target.node, &node))
            {
                *found = grads.get(target.output).cloned().flatten();
            }
            let is_wanted = |input: &Option<Input>| input.as_ref().is_some_and(|input| is_relevant(&input.edge));
            let wanted: SmallVec<[bool; 8]> = node.inputs.iter().map(is_wanted).collect();
            if self.targets.is_some() && !wanted.contains(&true) {
                continue;
            }
            let name = if let Cow::Borrowed(name) = node.name { name } else { "backward" };
            let _span = recorder::span(|| (node.name.clone(), EventKind::Backward { node: node.sequence }));
            blamed_on(name, || {
                let may_find_nan = outer.anomaly && !has_nan(grads.iter().flatten())?;
                let results = node.rule.backward(&node, grads, &wanted)?;
                ensure!(
                    !may_find_nan || !has_nan(results.iter().flatten())?,
                    Autograd,
                    "{} made NaN from a gradient that had none",
                    node.name
                );
                if !self.retain_graph {
                    node.rule.release();
                }
                for ((input, grad), _) in node.inputs.iter().zip(results).zip(&wanted).filter(|(_, wanted)| **wanted) {
                    let Some(input) = input else { continue };
                    frontier.add(&input.edge, grad.map(|grad| fit(grad, input)).transpose()?)?;
                }
                Ok(())
            })?;
        }
        Ok(found)
    }
}

/// The sequence numbers of the targets, and of the nodes on the way from a root to one.
fn leading_to(targets: &[Edge], roots: &[(Edge, Tensor)]) -> BTreeSet<u64> {
    let mut relevant: BTreeSet<u64> = targets.iter().map(|target| target.node.sequence).collect();
    let oldest = relevant.first().copied().unwrap_or(u64::MAX);
    let mut reached = BTreeMap::new();
    let mut unvisited: Vec<&Node> = roots.iter().map(|(edge, _)| &*edge.node).collect();
    while let Some(node) = unvisited.pop() {
        if node.sequence > oldest && reached.insert(node.sequence, node).is_none() {
            unvisited.extend(node.edges().map(|edge| &*edge.node));
        }
    }
    for (sequence, node) in reached {
        if node.edges().any(|edge| relevant.contains(&edge.node.sequence)) {
            relevant.insert(sequence);
        }
    }
    relevant
}

/// Undoes the broadcasting and promotion that the op gave its input.
fn fit(mut grad: Tensor, input: &Input) -> Result<Tensor> {
    if grad.shape() != input.shape {
        grad = grad.sum_to_size(&input.shape)?;
    }
    if grad.dtype() == input.dtype { Ok(grad) } else { grad.to_dtype(input.dtype) }
}
