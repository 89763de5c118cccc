//! Nested data as it crosses the boundary: a dict is a `Map`, and a tensor a `Uint32Array` of its slot.
//! `pkg/src/io/tree.ts` is the other side.

use js_sys::{Array, Map, Number, Uint8Array, Uint32Array};
use wasm_bindgen::prelude::*;

use super::slots;
use crate::io::Data;

pub(super) fn to_js(data: &Data) -> JsValue {
    match data {
        Data::Null => JsValue::NULL,
        Data::Bool(flag) => (*flag).into(),
        Data::Int(int) if (*int as f64).abs() <= Number::MAX_SAFE_INTEGER => (*int as f64).into(),
        Data::Int(int) => (*int).into(),
        Data::Float(float) => (*float).into(),
        Data::Text(text) => text.into(),
        Data::Bytes(bytes) => Uint8Array::from(&**bytes).into(),
        Data::Tensor(tensor) => Uint32Array::from(&[slots::insert_tensor(tensor.clone())][..]).into(),
        Data::List(items) => items.iter().map(to_js).collect::<Array>().into(),
        Data::Dict(dict) => dict.iter().fold(Map::new(), |map, (key, item)| map.set(&key.into(), &to_js(item))).into(),
    }
}

/// TypeScript has checked the tree's depth and what it holds.
pub(super) fn from_js(value: &JsValue) -> Data {
    if let Some(number) = value.as_f64() {
        let is_int = Number::is_safe_integer(value) && number.to_bits() != (-0f64).to_bits();
        return if is_int { Data::Int(number as i64) } else { Data::Float(number) };
    }
    if let Some(map) = value.dyn_ref::<Map>() {
        let mut dict = crate::io::Dict::new();
        map.for_each(&mut |item, key| drop(dict.insert(key.as_string().unwrap_or_default(), from_js(&item))));
        return Data::Dict(dict);
    }
    (value.as_bool().map(Data::Bool))
        .or_else(|| value.as_string().map(Data::Text))
        .or_else(|| value.dyn_ref().map(|slot: &Uint32Array| slots::tensor(slot.get_index(0)).into()))
        .or_else(|| value.dyn_ref().map(|bytes: &Uint8Array| Data::Bytes(bytes.to_vec())))
        .or_else(|| value.dyn_ref().map(|items: &Array| Data::List(items.iter().map(|item| from_js(&item)).collect())))
        .or_else(|| value.is_bigint().then(|| i64::try_from(value.clone()).ok().into()))
        .unwrap_or_default()
}
