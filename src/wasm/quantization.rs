//! `torch.quantization`.

use wasm_bindgen::prelude::*;

use super::slots;
use crate::{
    Result,
    nn::Uses,
    quantization::{self, Scheme},
};

fn scheme(is_int4: bool) -> Scheme {
    if is_int4 { Scheme::Int4 } else { Scheme::Int8 }
}

#[wasm_bindgen]
pub fn quantize(weight: u32, is_int4: bool) -> Result<u32> {
    quantization::quantize(&slots::tensor(weight), scheme(is_int4)).map(slots::insert_tensor)
}

#[wasm_bindgen(js_name = quantizeForUses)]
pub fn quantize_for_uses(weight: u32, uses: u8, is_int4: bool) -> Result<u32> {
    quantization::for_uses(&slots::tensor(weight), Uses(uses), scheme(is_int4)).map(slots::insert_optional)
}

#[wasm_bindgen]
pub fn dequantize(weight: u32) -> Result<u32> {
    quantization::dequantize(&slots::tensor(weight)).map(slots::insert_tensor)
}
