//! The profiler. Its events cross as the text of the trace.

use std::{borrow::Cow, cell::Cell};

use js_sys::{Array, Function, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::{entries::camel_case, slots::with_tensors};
use crate::{
    Result,
    profiler::{self, EventKind, Profiler},
};

thread_local! {
    static RUNNING: Cell<Option<Profiler>> = const { Cell::new(None) };
}

#[wasm_bindgen(js_name = startProfiler)]
pub fn start() -> Result<()> {
    Profiler::start().map(|profiler| RUNNING.set(Some(profiler)))
}

/// Follows a `start` that succeeded. The promise gives the table and the trace.
#[wasm_bindgen(js_name = stopProfiler, unchecked_return_type = "Promise<[string, string]>")]
pub fn stop() -> Promise {
    let stopped = RUNNING.take().unwrap_throw().stop();
    future_to_promise(async {
        let mut profile = stopped.await?;
        for event in &mut profile.events {
            // Only the user's own names are owned.
            if let (Cow::Borrowed(name), EventKind::Op { .. } | EventKind::Scope) = (&event.name, &event.kind) {
                event.name = camel_case(name).into();
            }
        }
        Ok([profile.table(), profile.chrome_trace()].into_iter().map(JsValue::from).collect::<Array>().into())
    })
}

/// Ends a profile that nobody will see, and leaves the GPU's errors for the next read.
#[wasm_bindgen(js_name = discardProfiler)]
pub fn discard() {
    RUNNING.take();
}

#[wasm_bindgen(js_name = recordFunction, unchecked_return_type = "unknown")]
pub fn record_function(name: &str, body: &Function) -> Result<JsValue, JsValue> {
    profiler::record_function(name, || body.call0(&JsValue::UNDEFINED))
}

#[wasm_bindgen(js_name = profilerMark)]
pub fn mark(name: &str, tensors: &[u32]) {
    with_tensors(tensors, |tensors| profiler::mark(name, tensors));
}
