//! The devices: opening the GPU, and what the allocators hold.

use js_sys::{Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::Device;

#[wasm_bindgen(js_name = gpuEmptyCache)]
pub fn empty_gpu_cache() {
    Device::Gpu.empty_cache();
}

#[wasm_bindgen(js_name = memoryStats)]
pub fn memory_stats(device: usize) -> Object {
    let stats = Device::ALL[device].memory_stats();
    counts(&[
        ("allocatedBytes", stats.allocated_bytes),
        ("reservedBytes", stats.reserved_bytes),
        ("peakAllocatedBytes", stats.peak_allocated_bytes),
        ("driverAllocations", stats.driver_allocations),
    ])
}

fn counts(fields: &[(&str, u64)]) -> Object {
    object(&fields.iter().map(|&(name, count)| (name, (count as f64).into())).collect::<Vec<_>>())
}

fn object(fields: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in fields {
        Reflect::set(&object, &JsValue::from_str(name), value).unwrap_throw();
    }
    object
}

#[cfg(feature = "gpu")]
mod gpu {
    use super::*;
    use crate::{Result, gpu};

    /// Having no GPU is not an error here: `gpu::info` keeps the reason.
    #[wasm_bindgen(js_name = openGpu)]
    pub async fn open(default_limits: bool) {
        let _ = gpu::init(gpu::Options::new().default_limits(default_limits)).await;
    }

    #[wasm_bindgen(js_name = gpuIsAvailable)]
    pub fn is_available() -> bool {
        gpu::is_available()
    }

    #[wasm_bindgen(js_name = gpuInfo)]
    pub fn info() -> Object {
        let info = gpu::info();
        object(&[
            ("name", info.name.into()),
            ("software", info.software.into()),
            ("limits", counts(&info.limits).into()),
            ("unavailableReason", info.unavailable_reason.map_or(JsValue::NULL, JsValue::from)),
        ])
    }

    #[wasm_bindgen(js_name = gpuStats)]
    pub fn stats() -> Object {
        let stats = gpu::stats();
        counts(&[("dispatches", stats.dispatches), ("submits", stats.submits), ("pipelines", stats.pipelines)])
    }

    #[wasm_bindgen(js_name = gpuSetFusion)]
    pub fn set_fusion(enabled: bool) {
        gpu::set_fusion(enabled);
    }

    #[wasm_bindgen(js_name = gpuSynchronize)]
    pub async fn synchronize() -> Result<()> {
        gpu::synchronize().await
    }
}

/// The same exports, as they behave where there is no adapter.
#[cfg(not(feature = "gpu"))]
mod gpu {
    use super::*;
    use crate::Result;

    const REASON: &str = "this build of cresset leaves the GPU out";

    #[wasm_bindgen(js_name = openGpu)]
    pub async fn open(_default_limits: bool) {}

    #[wasm_bindgen(js_name = gpuIsAvailable)]
    pub fn is_available() -> bool {
        false
    }

    #[wasm_bindgen(js_name = gpuInfo)]
    pub fn info() -> Object {
        let limits = counts(&[]).into();
        object(&[
            ("name", "".into()),
            ("software", false.into()),
            ("limits", limits),
            ("unavailableReason", REASON.into()),
        ])
    }

    #[wasm_bindgen(js_name = gpuStats)]
    pub fn stats() -> Object {
        counts(&[("dispatches", 0), ("submits", 0), ("pipelines", 0)])
    }

    #[wasm_bindgen(js_name = gpuSetFusion)]
    pub fn set_fusion(_enabled: bool) {}

    #[wasm_bindgen(js_name = gpuSynchronize)]
    pub async fn synchronize() -> Result<()> {
        bail!(Device, "synchronize: {REASON}")
    }
}
