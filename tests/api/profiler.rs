//! The profiler's Rust API. `tests/js/cases/profiler.js` holds each floor's events to more.

use std::thread;

use cresset::{
    Device, ErrorKind, Result, Tensor,
    profiler::{self, Event, EventKind, Profile, Profiler},
};

use crate::{DEVICES, assert_fails, leaf, vector};

fn profile(body: impl FnOnce() -> Result<Tensor>) -> Result<Profile> {
    let profiler = Profiler::start()?;
    // The GPU never computes a result that is dropped unread.
    let _result = body()?;
    profiler.stop_blocking()
}

fn names(profile: &Profile, is_wanted: impl Fn(&Event) -> bool) -> Vec<&str> {
    profile.events.iter().filter(|&event| is_wanted(event)).map(|event| &*event.name).collect()
}

fn is_op(event: &Event) -> bool {
    matches!(event.kind, EventKind::Op { .. })
}

#[test]
fn an_op_has_its_scope_its_layers_and_its_tensors() -> Result<()> {
    for device in DEVICES {
        let x = leaf(&[1.0, 2.0], device)?;
        let seen = profile(|| profiler::record_function("outer", || x.exp()))?;
        let (scope, op) = (&seen.events[0], &seen.events[1]);
        assert_eq!((&*scope.name, scope.parent, &*op.name, op.parent), ("outer", None, "exp", Some(0)));
        let EventKind::Op { layers, inputs, outputs, .. } = &op.kind else { panic!("{op:?}") };
        assert_eq!(layers.join(" "), "autograd");
        assert_eq!((outputs[0].device, outputs[0].storage_bytes, outputs[0].requires_grad), (device, 8, true));
        assert_ne!(inputs[0].storage, outputs[0].storage);
        let nodes = names(&seen, |event| matches!(event.kind, EventKind::Node { .. }));
        assert_eq!(nodes, ["AccumulateGrad", "ExpBackward0"]);
    }
    Ok(())
}

#[test]
fn the_table_and_the_trace_name_the_kernel() -> Result<()> {
    let x = Tensor::ones([4, 4])?;
    let seen = profile(|| {
        profiler::mark("a \"mark\"", &[&x]);
        x.mm(&x)
    })?;
    assert!(seen.table().lines().any(|line| line.starts_with("cpu::matmul") && line.ends_with(" 1")));
    let trace: serde_json::Value = serde_json::from_str(&seen.chrome_trace()).unwrap();
    let entries = trace["traceEvents"].as_array().unwrap();
    assert!(entries.iter().any(|entry| entry["name"] == "matmul" && entry["args"]["kind"] == "kernel"));
    assert!(entries.iter().any(|entry| entry["name"] == "a \"mark\"" && entry["args"]["tensors"][0]["shape"][1] == 4));
    Ok(())
}

#[test]
fn a_thread_has_one_profiler_which_sees_no_other_thread() -> Result<()> {
    let x = vector(&[1.0], Device::Cpu)?;
    let dropped = Profiler::start()?;
    x.sin()?;
    drop(dropped);
    let seen = profile(|| {
        assert_fails(Profiler::start(), ErrorKind::Value, "another profile");
        let other = thread::scope(|scope| scope.spawn(|| profile(|| x.exp())).join().unwrap())?;
        assert_eq!(names(&other, is_op), ["exp"]);
        x.neg()
    })?;
    assert_eq!(names(&seen, is_op), ["neg"]);
    Ok(())
}

/// Other tests share the GPU's queue, and may dispatch what this thread has put off. Without fusion nothing is.
#[cfg(feature = "gpu")]
#[test]
fn a_dispatch_has_its_op_and_its_shader() -> Result<()> {
    cresset::gpu::set_fusion(false);
    let x = vector(&[1.0, 2.0], Device::Gpu)?;
    let seen = profile(|| x.tanh());
    cresset::gpu::set_fusion(true);
    let seen = seen?;
    let tanh = seen.events.iter().position(|event| event.name == "tanh").unwrap();
    let shader = seen.events.iter().find_map(|event| match &event.kind {
        EventKind::Dispatch { shader, fused, .. } if fused.contains(&tanh) => Some(&seen.shaders[*shader]),
        _ => None,
    });
    assert!(shader.is_some_and(|text| text.contains("@compute") && text.contains("tanh")), "{seen:?}");
    Ok(())
}
