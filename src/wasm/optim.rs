//! The rules of optimisers, schedules, clipping and loss scaling. Hyperparameters cross as trees; see `tree.rs`.

use wasm_bindgen::prelude::*;

use super::{
    slots,
    tree::{from_js, to_js},
};
use crate::{
    Result, Tensor,
    amp::{GradScaler, GradScalerOptions},
    io::Data,
    optim::{
        self, ClipGradNormOptions,
        lr_scheduler::rules::{KINDS, Tick},
        rules::{ALGORITHMS, Algorithm},
        settings::Settings,
        update::State,
    },
};

fn algorithm(name: &str) -> &'static Algorithm {
    ALGORITHMS.iter().find(|algorithm| algorithm.name == name).expect("TypeScript names only optimisers that exist")
}

fn settings(tree: &JsValue) -> Settings {
    if let Data::Dict(settings) = from_js(tree) { settings } else { Settings::new() }
}

fn tensors(slots: &[u32]) -> Vec<Tensor> {
    slots.iter().copied().map(slots::tensor).collect()
}

#[wasm_bindgen(js_name = optimizerDefaults)]
pub fn optimizer_defaults(name: &str) -> JsValue {
    to_js(&Data::Dict((algorithm(name).defaults)()))
}

#[wasm_bindgen(js_name = optimizerStateKeys)]
pub fn optimizer_state_keys(name: &str) -> JsValue {
    to_js(&algorithm(name).keys.to_vec().into())
}

#[wasm_bindgen(js_name = checkOptimizerState)]
pub fn check_optimizer_state(name: &str, key: &str, state: u32, param: u32) -> Result<()> {
    let outcome = algorithm(name).check_state(key, &slots::tensor(state), &slots::tensor(param));
    outcome.map_err(|error| error.in_op("load_state_dict"))
}

/// `held` has a slot or 0 for each key of each parameter. State that the step makes is put there, even if it fails.
#[wasm_bindgen(js_name = optimizerStep)]
pub fn optimizer_step(name: &str, group: &JsValue, params: &[u32], held: &mut [u32], skip: u32) -> Result<()> {
    let (algorithm, skip) = (algorithm(name), slots::optional_tensor(skip));
    let keys = algorithm.keys;
    let state = |held: &[u32]| -> State {
        keys.iter().zip(held).filter_map(|(&key, &slot)| Some((key, slots::optional_tensor(slot)?))).collect()
    };
    let mut states: Vec<_> = held.chunks(keys.len()).map(state).collect();
    let outcome = algorithm.step(&settings(group), &tensors(params), &mut states, skip.as_ref());
    for (at, slot) in held.iter_mut().enumerate().filter(|(_, slot)| **slot == 0) {
        *slot = slots::insert_optional(states[at / keys.len()].get(keys[at % keys.len()]).cloned());
    }
    outcome
}

/// The settings of `groups` at `epoch`.
#[wasm_bindgen(js_name = applySchedule)]
pub fn apply_schedule(
    name: &str,
    own: &JsValue,
    epoch: usize,
    is_first: bool,
    groups: Vec<JsValue>,
) -> Result<JsValue> {
    let kind = KINDS.iter().find(|kind| kind.name == name).expect("TypeScript names only schedules that exist");
    let groups = kind.apply(&settings(own), Tick { epoch, is_first }, groups.iter().map(settings).collect())?;
    Ok(to_js(&Data::List(groups.into_iter().map(Data::Dict).collect())))
}

#[wasm_bindgen(js_name = clipGradNorm)]
pub fn clip_grad_norm(params: &[u32], max_norm: f64, norm_type: f64, error_if_nonfinite: bool) -> Result<u32> {
    let options = ClipGradNormOptions::new().norm_type(norm_type).error_if_nonfinite(error_if_nonfinite);
    optim::clip_grad_norm__with(&tensors(params), max_norm, options).map(slots::insert_tensor)
}

#[wasm_bindgen(js_name = clipGradValue)]
pub fn clip_grad_value(params: &[u32], clip_value: f64) -> Result<()> {
    optim::clip_grad_value_(&tensors(params), clip_value)
}

#[wasm_bindgen]
pub struct Scaler(GradScaler);

#[wasm_bindgen]
impl Scaler {
    #[wasm_bindgen(constructor)]
    pub fn new(options: &JsValue) -> Result<Scaler> {
        GradScaler::with(GradScalerOptions(settings(options))).map(Scaler)
    }

    #[wasm_bindgen(js_name = getScale)]
    pub fn get_scale(&self) -> Result<u32> {
        self.0.get_scale().map(slots::insert_tensor)
    }

    pub fn scale(&self, loss: u32) -> Result<u32> {
        self.0.scale(&slots::tensor(loss)).map(slots::insert_tensor)
    }

    pub fn unscale(&mut self, params: &[u32]) -> Result<()> {
        self.0.unscale_params(&tensors(params))
    }

    #[wasm_bindgen(js_name = beginStep)]
    pub fn begin_step(&mut self, params: &[u32]) -> Result<u32> {
        self.0.begin_step(&tensors(params)).map(slots::insert_optional)
    }

    pub fn update(&mut self, scale: Option<f64>) -> Result<()> {
        match scale {
            Some(scale) => self.0.update_to(scale),
            None => self.0.update(),
        }
    }

    #[wasm_bindgen(js_name = stateDict)]
    pub fn state_dict(&self) -> JsValue {
        to_js(&self.0.state_dict())
    }

    #[wasm_bindgen(js_name = loadStateDict)]
    pub fn load_state_dict(&mut self, saved: &JsValue) -> Result<()> {
        self.0.load_state_dict(&from_js(saved))
    }
}
