//! What `pkg/src/threads.ts` and its workers call.

use std::sync::atomic::Ordering;

use wasm_bindgen::prelude::*;

use crate::{Result, cpu::helpers};

#[wasm_bindgen(js_name = numThreads)]
pub fn num_threads() -> usize {
    crate::num_threads()
}

#[wasm_bindgen(js_name = setNumThreads)]
pub fn set_num_threads(count: usize) -> Result<()> {
    crate::set_num_threads(count)
}

/// Lends the calling worker to the kernels. It returns only by a trap.
#[wasm_bindgen(js_name = becomeHelper)]
pub fn become_helper() {
    helpers::become_helper()
}

/// Tells the kernel that this worker trapped in not to wait for it.
#[wasm_bindgen(js_name = reportTrap)]
pub fn report_trap() {
    helpers::HAS_TRAPPED.store(true, Ordering::Relaxed);
}
