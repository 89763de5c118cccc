//! Where autograd calls JavaScript: hooks, custom functions, checkpoints and gradcheck.
//! `pkg/src/autograd/callback.ts` is the other side.

use js_sys::{Function, Uint8Array, Uint32Array};
use wasm_bindgen::prelude::*;

use super::{
    error::from_callback,
    slots::{self, with_tensors},
};
use crate::{
    Result, Tensor,
    autograd::{self, BackwardContext, ForwardContext, GradcheckOptions, HookHandle},
};

/// An exception comes back as an error, so that Rust unwinds in the ordinary way and leaves no state behind.
fn invoke(callback: &Function, tensors: &[Tensor], detail: &JsValue) -> Result<Vec<Option<Tensor>>> {
    let given: Vec<_> = tensors.iter().cloned().map(slots::insert_tensor).collect();
    let returned = callback.call2(&JsValue::UNDEFINED, &Uint32Array::from(&*given), detail).map_err(from_callback)?;
    Ok(returned.unchecked_into::<Uint32Array>().to_vec().into_iter().map(slots::take_optional).collect())
}

/// A callback as a function of tensors.
fn segment(callback: Function) -> impl Fn(&[Tensor]) -> Result<Vec<Tensor>> {
    move |inputs| Ok(invoke(&callback, inputs, &JsValue::UNDEFINED)?.into_iter().flatten().collect())
}

#[wasm_bindgen]
pub struct Hook(HookHandle);

#[wasm_bindgen]
impl Hook {
    #[wasm_bindgen(constructor)]
    pub fn register(slot: u32, hook: Function) -> Result<Hook> {
        let hook = segment(hook);
        slots::tensor(slot).register_hook(move |grad| Ok(hook(std::slice::from_ref(grad))?.pop())).map(Hook)
    }

    pub fn remove(&self) {
        self.0.remove();
    }
}

/// The function keeps its results on JavaScript's side.
#[wasm_bindgen]
pub fn checkpoint(function: Function, inputs: &[u32]) -> Result<()> {
    with_tensors(inputs, |inputs| autograd::checkpoint(segment(function), inputs)).map(drop)
}

#[wasm_bindgen]
pub fn gradcheck(function: Function, inputs: &[u32], eps: f64, atol: f64, rtol: f64) -> Result<()> {
    let options = GradcheckOptions::new().eps(eps).atol(atol).rtol(rtol);
    with_tensors(inputs, |inputs| autograd::gradcheck_with(segment(function), inputs, options))
}

#[wasm_bindgen(js_name = applyFunction)]
pub fn apply_function(name: String, forward: Function, backward: Function, inputs: &[u32]) -> Result<Vec<u32>> {
    let custom = Custom { name, forward: Some(forward), backward, fields: Vec::new() };
    let outputs = with_tensors(inputs, |inputs| autograd::Function::apply(custom, inputs))?;
    Ok(outputs.into_iter().map(slots::insert_tensor).collect())
}

/// A subclass of `torch.autograd.Function`; see `pkg/src/autograd/function.ts`.
struct Custom {
    name: String,
    /// Dropped once it has run, since it holds the handles of the arguments.
    forward: Option<Function>,
    backward: Function,
    /// The tensors in the context's own fields, held here so that no scope frees them.
    fields: Vec<Tensor>,
}

impl autograd::Function for Custom {
    /// The callback gives five lists, each ended by a gap.
    fn forward(&mut self, context: &mut ForwardContext, _: &[&Tensor]) -> Result<Vec<Tensor>> {
        let forward = self.forward.take().unwrap_throw();
        let mut returned = invoke(&forward, &[], &flags(context.needs_input_grad()))?.into_iter();
        let [outputs, saved, dirty, constant, fields] =
            std::array::from_fn(|_| returned.by_ref().map_while(|tensor| tensor).collect::<Vec<_>>());
        context.save_for_backward(&saved.iter().collect::<Vec<_>>());
        dirty.iter().for_each(|input| context.mark_dirty(input));
        constant.iter().for_each(|output| context.mark_non_differentiable(output));
        self.fields = fields;
        Ok(outputs)
    }

    fn backward(&self, context: &BackwardContext, grads: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
        invoke(
            &self.backward,
            &[grads, context.saved_tensors(), &self.fields].concat(),
            &flags(context.needs_input_grad()),
        )
    }

    fn name(&self) -> &str {
        &self.name
    }
}

fn flags(flags: &[bool]) -> JsValue {
    Uint8Array::from(bytemuck::cast_slice::<bool, u8>(flags)).into()
}
