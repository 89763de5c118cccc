//! What can be asked of a tensor, a dtype or a generator without computing anything.

use wasm_bindgen::prelude::*;

use super::slots::{self, Object, tensor};
use crate::{DType, Device, Generator, Scalar, tensor::Promotion};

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

#[wasm_bindgen(js_name = promoteTypes)]
pub fn promote_types(first: usize, second: usize) -> u8 {
    DType::ALL[first].promote(DType::ALL[second]) as u8
}

#[wasm_bindgen(js_name = canCast)]
pub fn can_cast(from: usize, to: usize) -> bool {
    DType::ALL[from].can_cast(DType::ALL[to])
}

/// Each operand is a dtype and a rank, which for a number is negative.
#[wasm_bindgen(js_name = resultType)]
pub fn result_type(first: usize, first_rank: i32, second: usize, second_rank: i32) -> u8 {
    let mut promotion = Promotion::default();
    for (dtype, rank) in [(first, first_rank), (second, second_rank)] {
        match (DType::ALL[dtype], usize::try_from(rank)) {
            (dtype, Ok(rank)) => promotion.tensor(dtype, rank),
            (DType::Bool, _) => promotion.scalar(Scalar::Bool(false)),
            (DType::Int64, _) => promotion.scalar(Scalar::Int(0)),
            _ => promotion.scalar(Scalar::Float(0.0)),
        }
    }
    promotion.result() as u8
}

#[wasm_bindgen(js_name = newGenerator)]
pub fn new_generator() -> u32 {
    slots::insert(Object::Generator(Generator::default()))
}

#[wasm_bindgen(js_name = seedGenerator)]
pub fn seed_generator(slot: u32, seed: u64) {
    generator(slot).manual_seed(seed);
}

#[wasm_bindgen(js_name = generatorSeed)]
pub fn generator_seed(slot: u32) -> u64 {
    generator(slot).initial_seed()
}

/// The generator in a slot, or for none the default one.
fn generator(slot: u32) -> Generator {
    if let Object::Generator(generator) = slots::get(slot) { generator } else { Generator::global().clone() }
}
