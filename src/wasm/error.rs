//! Errors on their way to JavaScript, and JavaScript's exceptions on their way through Rust.

use std::cell::Cell;

use wasm_bindgen::prelude::*;

use super::{entries::camel_case, memory::RAN_OUT};
use crate::{Error, ErrorKind};

#[wasm_bindgen(raw_module = "../src/error.js")]
extern "C" {
    type CressetError;

    #[wasm_bindgen(constructor)]
    fn new(code: &str, message: &str) -> CressetError;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

/// What stands before the op's name in the messages of `check_fault`, in `src/gpu/readback.rs`.
const RAN: &str = "when it ran ";

thread_local! {
    /// What a callback threw, while the `Error` that stands for it unwinds the Rust side.
    static THROWN: Cell<Option<JsValue>> = const { Cell::new(None) };
}

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        if error.kind() == ErrorKind::OutOfMemory {
            RAN_OUT.set(true);
        }
        THROWN.take().unwrap_or_else(|| {
            let message = error.to_string();
            let message = match message.split_once(": ") {
                Some((op, rest)) if !op.contains(' ') => format!("{}: {rest}", camel_case(op)),
                _ => message,
            };
            // A fault that the GPU reports at a read ends with the op that made it.
            let message = match message.split_once(RAN) {
                Some((fault, op)) => format!("{fault}{RAN}{}", camel_case(op)),
                None => message,
            };
            CressetError::new(error.kind().code(), &message).into()
        })
    }
}

/// Stands for an exception of a callback, which reaches the caller in JavaScript as it was thrown.
pub(super) fn from_callback(thrown: JsValue) -> Error {
    THROWN.set(Some(thrown));
    error!(Autograd, "a JavaScript callback threw")
}

/// A panic is a bug in cresset, and traps without a word. In a quick build, this logs its message.
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| log_error(&format!("cresset has a bug: it {panic}"))));
}
