//! Generators and their seeds.

use wasm_bindgen::prelude::*;

use super::slots::{self, Object};
use crate::Generator;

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
