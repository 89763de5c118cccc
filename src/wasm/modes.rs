//! The modes, which JavaScript enters and leaves around a function of its own.

use std::{cell::RefCell, mem};

use wasm_bindgen::prelude::*;

use crate::{DType, ModeGuard, Result, mode::Modes};

thread_local! {
    /// The innermost is last.
    static ENTERED: RefCell<Vec<ModeGuard>> = const { RefCell::new(Vec::new()) };
}

fn enter(mode: ModeGuard) {
    ENTERED.with_borrow_mut(|entered| entered.push(mode));
}

#[wasm_bindgen(js_name = leaveMode)]
pub fn leave_mode() {
    ENTERED.with_borrow_mut(Vec::pop);
}

#[wasm_bindgen(js_name = enterGrad)]
pub fn enter_grad(enabled: bool) {
    enter(ModeGuard::grad(enabled));
}

#[wasm_bindgen(js_name = enterInference)]
pub fn enter_inference() {
    enter(ModeGuard::inference());
}

#[wasm_bindgen(js_name = enterAutocast)]
pub fn enter_autocast(dtype: Option<usize>) -> Result<()> {
    ModeGuard::autocast(dtype.map(|dtype| DType::ALL[dtype])).map(enter)
}

#[wasm_bindgen(js_name = enterAnomaly)]
pub fn enter_anomaly() {
    enter(ModeGuard::detect_anomaly());
}

/// Lasts until the mode that it is called in ends, or else for good.
#[wasm_bindgen(js_name = setGradEnabled)]
pub fn set_grad_enabled(enabled: bool) {
    mem::forget(ModeGuard::grad(enabled));
}

#[wasm_bindgen(js_name = isGradEnabled)]
pub fn is_grad_enabled() -> bool {
    Modes::current().grad
}

#[wasm_bindgen(js_name = isInferenceModeEnabled)]
pub fn is_inference_mode_enabled() -> bool {
    Modes::current().inference
}

#[wasm_bindgen(js_name = isAutocastEnabled)]
pub fn is_autocast_enabled() -> bool {
    Modes::current().autocast.is_some()
}
