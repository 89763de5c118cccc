//! Elements in and out: `torch.tensor`, and the reads.

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::slots;
use crate::{
    DType, Device, Result, Tensor,
    tensor::{Window, room::ensure_room},
};

/// The most that is copied from JavaScript at a time, so that a large tensor is not in the wasm's memory twice.
const CHUNK_BYTES: u32 = 1 << 22;

/// A tensor of `dtype` from row-major elements of the dtype `held`.
#[wasm_bindgen(js_name = fromBytes)]
pub fn from_bytes(
    bytes: &Uint8Array,
    held: usize,
    shape: &[usize],
    dtype: usize,
    device: usize,
    requires_grad: bool,
) -> Result<u32> {
    let (held, dtype, device) = (DType::ALL[held], DType::ALL[dtype], Device::ALL[device]);
    leaf(requires_grad, || {
        let window = Window::empty(shape, held, if held == dtype { device } else { Device::Cpu })?;
        let length = bytes.length();
        ensure_room(length.min(CHUNK_BYTES) as usize, 1)?;
        for start in (0..length).step_by(CHUNK_BYTES as usize) {
            let chunk = bytes.subarray(start, length.min(start.saturating_add(CHUNK_BYTES))).to_vec();
            window.backend()?.write(&window.storage, start as usize, &chunk)?;
        }
        if held == dtype { Ok(window) } else { copied(&window, dtype, device) }
    })
}

/// A copy of a tensor's elements, without its history.
#[wasm_bindgen(js_name = copyOf)]
pub fn copy_of(slot: u32, dtype: usize, device: usize, requires_grad: bool) -> Result<u32> {
    leaf(requires_grad, || copied(&slots::tensor(slot).window(), DType::ALL[dtype], Device::ALL[device]))
}

fn copied(window: &Window, dtype: DType, device: Device) -> Result<Window> {
    if device == window.device() { window.copied(dtype) } else { window.uploaded(dtype, device) }
}

fn leaf(requires_grad: bool, make: impl FnOnce() -> Result<Window>) -> Result<u32> {
    let made = make().map(Tensor::from_window).and_then(|tensor| {
        if requires_grad {
            tensor.set_requires_grad(true)?;
        }
        Ok(slots::insert_tensor(tensor))
    });
    made.map_err(|error| error.in_op("tensor"))
}

/// Fills a CPU tensor's typed array. JavaScript makes that, since a failure to would unwind through here, past locks.
#[wasm_bindgen(js_name = readNow)]
pub fn read_now(slot: u32, array: &Uint8Array) -> Result<()> {
    let window = slots::tensor(slot).window();
    window.with_packed_bytes(window.dtype.widened(), |bytes| array.copy_from(bytes))
}

/// Like [`read_now`], for any tensor, as it is at the call.
#[wasm_bindgen(unchecked_return_type = "Promise<unknown>")]
pub fn read(slot: u32, array: Uint8Array) -> Promise {
    let window = slots::tensor(slot).window();
    let bytes = window.read(window.dtype.widened());
    future_to_promise(async move {
        array.copy_from(&bytes.await?);
        Ok(JsValue::UNDEFINED)
    })
}

/// Promises the slot of [`Tensor::cpu`].
#[wasm_bindgen(js_name = toCpu, unchecked_return_type = "Promise<unknown>")]
pub fn to_cpu(slot: u32) -> Promise {
    let tensor = slots::tensor(slot).cpu();
    future_to_promise(async move { Ok(slots::insert_tensor(tensor.await?).into()) })
}

#[wasm_bindgen]
pub fn display(slot: u32) -> String {
    slots::tensor(slot).to_string()
}
