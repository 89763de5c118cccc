//! A tensor's place in the graph, the graph's nodes, and the backward pass.

use wasm_bindgen::prelude::*;

use super::slots::{self, Object, Slot, insert_optional, insert_tensor, optional_tensor, tensor, with_tensors};
use crate::{
    Result,
    autograd::{self, BackwardOptions, GradFn},
};

#[wasm_bindgen(js_name = requiresGrad)]
pub fn requires_grad(slot: u32) -> bool {
    tensor(slot).requires_grad()
}

#[wasm_bindgen(js_name = setRequiresGrad)]
pub fn set_requires_grad(slot: u32, requires_grad: bool) -> Result<()> {
    tensor(slot).set_requires_grad(requires_grad).map_err(|error| error.in_op("requires_grad"))
}

#[wasm_bindgen(js_name = isLeaf)]
pub fn is_leaf(slot: u32) -> bool {
    tensor(slot).is_leaf()
}

#[wasm_bindgen]
pub fn base(slot: u32) -> u32 {
    insert_optional(tensor(slot).base())
}

/// The slot of the gradient: `known` if that still holds it, and otherwise a new one.
#[wasm_bindgen]
pub fn grad(slot: u32, known: u32) -> u32 {
    match (tensor(slot).grad(), optional_tensor(known)) {
        (Some(grad), Some(held)) if grad.is(&held) => known,
        (grad, _) => insert_optional(grad),
    }
}

#[wasm_bindgen(js_name = setGrad)]
pub fn set_grad(slot: u32, grad: u32) -> Result<()> {
    tensor(slot).set_grad(optional_tensor(grad).as_ref())
}

#[wasm_bindgen]
pub fn data(slot: u32) -> u32 {
    insert_tensor(tensor(slot).data())
}

#[wasm_bindgen(js_name = setData)]
pub fn set_data(slot: u32, data: u32) -> Result<()> {
    tensor(slot).set_data(&tensor(data))
}

#[wasm_bindgen(js_name = detachInPlace)]
pub fn detach_in_place(slot: u32) -> Result<()> {
    tensor(slot).detach_().map(drop)
}

#[wasm_bindgen(js_name = retainGrad)]
pub fn retain_grad(slot: u32) -> Result<()> {
    tensor(slot).retain_grad()
}

#[wasm_bindgen(js_name = retainsGrad)]
pub fn retains_grad(slot: u32) -> bool {
    tensor(slot).retains_grad()
}

#[wasm_bindgen(js_name = gradFn)]
pub fn grad_fn(slot: u32) -> u32 {
    tensor(slot).grad_fn().map_or(0, insert_node)
}

#[wasm_bindgen(js_name = nodeName)]
pub fn node_name(slot: u32) -> String {
    node(slot).name().into()
}

#[wasm_bindgen(js_name = nodeId)]
pub fn node_id(slot: u32) -> f64 {
    node(slot).id() as f64
}

#[wasm_bindgen(js_name = nodeDot)]
pub fn node_dot(slot: u32) -> String {
    node(slot).to_dot()
}

/// For each input of the node, a slot and the number of an output.
#[wasm_bindgen(js_name = nextFunctions)]
pub fn next_functions(slot: u32) -> Vec<u32> {
    let pair = |next: Option<(GradFn, usize)>| next.map_or([0, 0], |(node, output)| [insert_node(node), output as u32]);
    node(slot).next_functions().into_iter().flat_map(pair).collect()
}

fn insert_node(node: GradFn) -> Slot {
    slots::insert(Object::Node(node))
}

fn node(slot: Slot) -> GradFn {
    let Object::Node(node) = slots::get(slot) else { slots::wrong_class() };
    node
}

#[wasm_bindgen]
pub fn backward(outputs: &[u32], seeds: &[u32], retain: bool, create: bool, inputs: Option<Vec<u32>>) -> Result<()> {
    let mut options = pass_options(seeds, retain, create);
    if let Some(inputs) = inputs {
        options = with_tensors(&inputs, |inputs| options.inputs(inputs));
    }
    with_tensors(outputs, |outputs| autograd::backward(outputs, options))
}

/// The slot of each input's gradient, or 0 for an input that was not used.
#[wasm_bindgen]
pub fn gradients(outputs: &[u32], seeds: &[u32], retain: bool, create: bool, inputs: &[u32]) -> Result<Vec<u32>> {
    let options = pass_options(seeds, retain, create);
    let found =
        with_tensors(outputs, |outputs| with_tensors(inputs, |inputs| autograd::grad_with(outputs, inputs, options)));
    Ok(found?.into_iter().map(insert_optional).collect())
}

fn pass_options(seeds: &[Slot], retain_graph: bool, create_graph: bool) -> BackwardOptions {
    let seeds = seeds.iter().copied().map(optional_tensor);
    BackwardOptions::new().gradients(seeds).retain_graph(retain_graph).create_graph(create_graph)
}
