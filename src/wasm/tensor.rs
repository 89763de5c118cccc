//! What can be asked of a tensor without computing anything.

use wasm_bindgen::prelude::*;

use super::slots::tensor;
use crate::Device;

#[wasm_bindgen]
pub fn dim(slot: u32) -> usize {
    tensor(slot).dim()
}

#[wasm_bindgen]
pub fn size(slot: u32, dim: usize) -> usize {
    tensor(slot).shape()[dim]
}

#[wasm_bindgen]
pub fn stride(slot: u32, dim: usize) -> usize {
    tensor(slot).stride()[dim]
}

#[wasm_bindgen(js_name = storageOffset)]
pub fn storage_offset(slot: u32) -> usize {
    tensor(slot).storage_offset()
}

#[wasm_bindgen]
pub fn numel(slot: u32) -> usize {
    tensor(slot).numel()
}

#[wasm_bindgen]
pub fn dtype(slot: u32) -> u8 {
    tensor(slot).dtype() as u8
}

#[wasm_bindgen(js_name = elementSize)]
pub fn element_size(slot: u32) -> usize {
    tensor(slot).dtype().itemsize()
}

#[wasm_bindgen(js_name = isOnCpu)]
pub fn is_on_cpu(slot: u32) -> bool {
    tensor(slot).device() == Device::Cpu
}

#[wasm_bindgen(js_name = isContiguous)]
pub fn is_contiguous(slot: u32) -> bool {
    tensor(slot).is_contiguous()
}

#[wasm_bindgen]
pub fn version(slot: u32) -> u32 {
    tensor(slot).version()
}
