//! Compares what was loaded with what `describe` in `write_samples.py` wrote.

use cresset::{DType, Device, Element, Tensor, io::Data};
use serde_json::{Map, Value, json};

/// The entries of `expected.json` under `kind`, by the name of their sample.
pub fn all(kind: &str) -> Map<String, Value> {
    let expected: Value = serde_json::from_slice(&super::read("expected.json")).unwrap();
    expected[kind].as_object().unwrap().clone()
}

/// `data`, whose tensors must be on `device`, as `write_samples.py` describes it.
pub fn describe(data: &Data, device: Device) -> Value {
    match data {
        Data::Null => json!(["plain", null]),
        Data::Bool(flag) => json!(["plain", flag]),
        Data::Text(text) => json!(["plain", text]),
        Data::Int(int) => json!(["int", int.to_string()]),
        Data::Float(float) => json!(["float", format!("{float:?}").replace("inf", "Infinity")]),
        Data::Bytes(bytes) => json!(["bytes", hex(bytes)]),
        Data::Tensor(tensor) => json!(["tensor", describe_tensor(tensor, device)]),
        Data::List(items) => json!(["list", items.iter().map(|item| describe(item, device)).collect::<Value>()]),
        Data::Dict(dict) => {
            json!(["dict", dict.iter().map(|(key, item)| json!([key, describe(item, device)])).collect::<Value>()])
        }
        other => panic!("{other:?} has no description"),
    }
}

fn describe_tensor(tensor: &Tensor, device: Device) -> Value {
    fn elements<T: Element>(tensor: &Tensor) -> String {
        hex(bytemuck::cast_slice(&tensor.to_vec_blocking::<T>().unwrap()))
    }
    assert_eq!(tensor.device(), device);
    let elements = match tensor.dtype() {
        DType::Bool | DType::UInt8 => elements::<u8>,
        DType::Int8 => elements::<i8>,
        DType::Int16 => elements::<i16>,
        DType::Int32 => elements::<i32>,
        DType::Int64 => elements::<i64>,
        DType::Float64 => elements::<f64>,
        _ => elements::<f32>,
    };
    json!({
        "dtype": tensor.dtype().to_string(),
        "shape": tensor.shape().to_vec(),
        "stride": (tensor.numel() > 0).then(|| tensor.stride().to_vec()),
        "requiresGrad": tensor.requires_grad(),
        "elements": elements(tensor),
    })
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
