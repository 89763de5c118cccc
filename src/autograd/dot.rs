//! The graph in Graphviz's DOT language.

use std::{collections::BTreeSet, fmt::Write};

use super::{
    GradFn,
    graph::{Input, Node},
};

impl GradFn {
    /// This node and all that its gradients reach, for Graphviz. An arrow is a tensor of the forward pass, labelled
    /// with its dtype and shape, so gradients flow against the arrows.
    ///
    /// ```
    /// let loss = cresset::Tensor::ones([2])?.requires_grad_(true)?.sum()?;
    /// assert!(loss.grad_fn().unwrap().to_dot().contains(r#"[label="float32 [2]"]"#));
    /// # Ok::<(), cresset::Error>(())
    /// ```
    #[cold]
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph {\n  node [shape=box]\n");
        let (mut seen, mut unvisited) = (BTreeSet::new(), vec![&*self.0]);
        while let Some(Node { name, sequence, inputs, .. }) = unvisited.pop() {
            if !seen.insert(*sequence) {
                continue;
            }
            // A custom function may have any name, and DOT escapes quotes and backslashes as Rust does.
            _ = writeln!(dot, "  {sequence} [label={name:?}]");
            for Input { edge, shape, dtype } in inputs.iter().flatten() {
                _ = writeln!(dot, "  {} -> {sequence} [label=\"{dtype} {shape}\"]", edge.node.sequence);
                unvisited.push(&edge.node);
            }
        }
        dot + "}\n"
    }
}
