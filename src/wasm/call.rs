//! The one crossing that an op makes.

use std::cell::Cell;

use js_sys::{Promise, Uint32Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::{
    decode::Arguments,
    entries::{ENTRIES, Entry, camel_case},
    slots::{self, Slot},
    waiting,
};
use crate::{
    Error, Result, dispatch,
    table::{self, Args, Op, Value},
};

// What `call` returns instead of a slot. Keep in step with `pkg/src/call.ts`.
const IN_PLACE: i32 = 0;
const LIST: i32 = -1;
const FAILED: i32 = -2;

thread_local! {
    static LAST_LIST: Cell<Vec<Slot>> = const { Cell::new(Vec::new()) };
    static LAST_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Runs an entry on the arguments in a span of the scratch area. A plain integer comes back faster than a `Result`.
#[wasm_bindgen]
pub fn call(entry: usize, start: usize, end: usize) -> i32 {
    let (entry, mut args) = (&ENTRIES[entry], Args::new());
    match bind(entry, start, end, &mut args).and_then(|op| dispatch::dispatch(op, entry.in_place, &mut args)) {
        Ok(_) if entry.in_place => IN_PLACE,
        Ok(Value::Tensor(tensor)) => slots::insert_tensor(tensor) as i32,
        Ok(list) => {
            LAST_LIST.set(slots::insert_all(&list));
            LIST
        }
        Err(error) => {
            LAST_ERROR.set(Some(blame(entry, error)));
            FAILED
        }
    }
}

#[wasm_bindgen(js_name = takeList)]
pub fn take_list() -> Vec<u32> {
    LAST_LIST.take()
}

#[wasm_bindgen(js_name = takeError, unchecked_return_type = "unknown")]
pub fn take_error() -> JsValue {
    LAST_ERROR.take().map_or(JsValue::UNDEFINED, JsValue::from)
}

/// Like [`call`], for an op that may wait for a GPU tensor's values. The promise gives a slot, or an array of them.
#[wasm_bindgen(js_name = callAsync, unchecked_return_type = "Promise<unknown>")]
pub fn call_async(entry: usize, start: usize, end: usize) -> Result<Promise> {
    let (entry, mut args) = (&ENTRIES[entry], Args::new());
    let op = bind(entry, start, end, &mut args).map_err(|error| blame(entry, error))?;
    let result = waiting::run(op, args).map_err(|error| blame(entry, error))?;
    Ok(future_to_promise(async move {
        Ok(match result.await.map_err(|error| blame(entry, error))? {
            Value::Tensor(tensor) => slots::insert_tensor(tensor).into(),
            list => Uint32Array::from(&*slots::insert_all(&list)).into(),
        })
    }))
}

fn bind(entry: &Entry, start: usize, end: usize, args: &mut Args) -> Result<&'static Op> {
    let mut given = Arguments::default();
    given.read(start, end)?;
    table::bind(&entry.overloads, &mut given.positional, &mut given.keywords, args)
}

/// Names the entry, and gives the parameters and ops in the message the names that they have in JavaScript.
#[cold]
fn blame(entry: &Entry, error: Error) -> Error {
    let mut message = String::new();
    for piece in error.message().split_inclusive([' ', ',', ';']) {
        let word = piece.trim_end_matches([' ', ',', ';']);
        // What the caller passed comes in quotes.
        message += &if word.contains('"') { word.into() } else { camel_case(word) };
        message += &piece[word.len()..];
    }
    Error::new(error.kind(), message).in_op(entry.name)
}
