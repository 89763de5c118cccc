//! The allocator, the queue, reads and errors.

use super::{device, private_context, rig::*};
use crate::{
    DType::*,
    Device, ErrorKind, Scalar, gpu,
    kernel::{Fold, Input, Negatives},
    tensor::{Layout, Window},
};

fn empty(count: usize) -> Window {
    Window::empty(&[count], Float32, Device::Gpu).unwrap()
}

fn add(x: &Window, amount: f64, out: &Window) {
    let inputs = [Input::Window(x.clone()), Input::Scalar(Scalar::Float(amount))];
    out.backend().unwrap().map(formula!(|a, b| float: a + b), Float32, &inputs, out).unwrap();
}

#[test]
fn launches_are_batched_and_scalars_and_sizes_compile_nothing() {
    let _device = device();
    let x = Rig::on(Device::Gpu).holding(&[0f32; 100], &[100], Float32);
    for step in 0..100 {
        let tail = x.with_layout(x.layout.clone().narrowed(0, step, 100 - step));
        add(&tail, step as f64, &tail);
    }
    assert_eq!(read::<f32>(&x).unwrap(), (0..100).map(|i| (i * (i + 1) / 2) as f32).collect::<Vec<_>>());
    assert_eq!(gpu::stats(), gpu::Stats { dispatches: 100, submits: 4, pipelines: 1 });
}

#[test]
fn an_upload_into_a_recycled_block_waits_for_its_readers() {
    let _device = device();
    let rig = Rig::on(Device::Gpu);
    let out = empty(2);
    add(&rig.holding(&[1f32, 2.0], &[2], Float32), 1.0, &out);
    let recycled = rig.holding(&[8f32, 9.0], &[2], Float32);
    assert_eq!(rig.kernels.memory_stats().driver_allocations, 2);
    assert_eq!([read::<f32>(&out).unwrap(), read(&recycled).unwrap()], [[2.0, 3.0], [8.0, 9.0]]);
}

#[test]
fn a_read_sees_the_tensor_as_it_was_at_the_call_from_any_thread() {
    let _device = device();
    let rig = Rig::on(Device::Gpu);
    let x = rig.holding(&[0f32], &[1], Float32);
    let reads = [(); 5].map(|()| {
        add(&x, 1.0, &x);
        rig.kernels.read(&x)
    });
    for (step, read) in reads.into_iter().enumerate().rev() {
        let bytes = std::thread::spawn(|| pollster::block_on(read)).join().unwrap().unwrap();
        assert_eq!(bytes, (step as f32 + 1.0).to_le_bytes());
    }
}

#[test]
fn a_steady_step_asks_the_driver_for_nothing() {
    let _device = device();
    let mut rig = Rig::on(Device::Gpu);
    let mut step = || {
        let (x, y, total) = (rig.input(&[50_000], Float32), empty(50_000), empty(1));
        add(&x, 1.0, &y);
        rig.kernels.reduce(Fold::Sum, &y, 1.0, &total).unwrap();
        read::<f32>(&total).unwrap();
        rig.kernels.memory_stats().driver_allocations
    };
    let warm = step();
    assert_eq!([(); 10].map(|()| step()), [warm; 10]);
}

#[test]
fn the_cache_stays_bounded_and_can_be_emptied() {
    let _device = device();
    let kernels = Rig::on(Device::Gpu).kernels;
    let mut grown = Rig::on(Device::Gpu).holding(&[7f32], &[1], Float32);
    for step in 1..=300 {
        // Queued copies still name the blocks that are evicted.
        let next = empty(step * 1000);
        kernels.copy(&grown, &next.with_layout(grown.layout.clone())).unwrap();
        grown = next;
    }
    let stats = kernels.memory_stats();
    assert!(stats.allocated_bytes >= 1_200_000 && stats.allocated_bytes < 1_500_000, "{stats:?}");
    assert!(stats.reserved_bytes * 2 <= stats.peak_allocated_bytes * 5, "{stats:?}");
    assert_eq!(read::<f32>(&grown).unwrap()[0], 7.0);
    kernels.empty_cache();
    assert_eq!(kernels.memory_stats().reserved_bytes, stats.allocated_bytes);
    drop(grown);
    kernels.empty_cache();
    assert_eq!(kernels.memory_stats().reserved_bytes, 0);
}

#[test]
fn a_table_past_the_real_limits_is_uploaded_mapped_reduced_and_gathered() {
    let _device = device();
    let mut rig = Rig::on(Device::Gpu);
    let (rows, width) = (33_000, 1024);
    let values: Vec<f32> = (0..rows).flat_map(|row| [row as f32; 1024]).collect();
    let table = rig.holding(&values, &[rows, width], Float32);
    add(&table, 1.0, &table);
    let (top, picked) = (rig.output(&[1, 1], Float32), rig.output(&[3, width], Float32));
    rig.kernels.reduce(Fold::Max, &table, 1.0, &top).unwrap();
    let index = rig.holding(&[32_999i64, 0, 16_500], &[3, 1], Int64);
    let index = index.with_layout(index.layout.broadcast_to(&[3, width]).unwrap());
    rig.kernels.gather(&table, 0, &index, Negatives::Refuse, &picked).unwrap();
    assert_eq!(read::<f32>(&top).unwrap(), [33_000.0]);
    assert_eq!(read::<f32>(&picked).unwrap(), [[33_000.0; 1024], [1.0; 1024], [16_501.0; 1024]].concat());
}

#[test]
fn sizes_past_a_limit_are_errors_that_name_it() {
    let _device = device();
    let error = Window::empty(&[(256 << 20) + 1], UInt8, Device::Gpu).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().contains("maxBufferSize of 268435456"), "{error}");

    let one = empty(1);
    let vast = one.with_layout(Layout { strides: [0][..].into(), ..Layout::contiguous(&[1 << 32]).unwrap() });
    let error = one.backend().unwrap().reduce(Fold::Sum, &vast, 1.0, &empty(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn a_validation_error_rejects_the_next_read_only() {
    let _device = device();
    let x = Rig::on(Device::Gpu).holding(&[4f32], &[1], Float32);
    let unusable =
        wgpu::BufferDescriptor { label: None, size: 4, usage: wgpu::BufferUsages::empty(), mapped_at_creation: false };
    drop(private_context().unwrap().device.create_buffer(&unusable));
    assert_eq!(read::<f32>(&x).unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(read::<f32>(&x).unwrap(), [4.0]);
}

#[test]
fn a_lost_device_rejects_reads_and_a_new_one_works() {
    let _lost = device();
    let x = Rig::on(Device::Gpu).holding(&[4f32], &[1], Float32);
    add(&x, 1.0, &x);
    private_context().unwrap().device.destroy();
    assert_eq!(read::<f32>(&x).unwrap_err().kind(), ErrorKind::DeviceLost);
    assert_eq!(gpu::synchronize_blocking().unwrap_err().kind(), ErrorKind::DeviceLost);
    assert!(gpu::info().unavailable_reason.unwrap().contains("lost"));

    let _new = device();
    let y = Rig::on(Device::Gpu).holding(&[6f32], &[1], Float32);
    assert_eq!(y.backend().unwrap().copy(&x, &y).unwrap_err().kind(), ErrorKind::DeviceLost);
    assert_eq!(read::<f32>(&y).unwrap(), [6.0]);
}

#[test]
fn the_shared_device_starts_once_and_serves_many_threads() {
    gpu::init_blocking(gpu::Options::new().default_limits(true)).unwrap();
    let kept = empty(1);
    gpu::init_blocking(gpu::Options::new()).unwrap();
    let context = gpu::platform::context().unwrap();
    assert!(std::sync::Arc::ptr_eq(gpu::Memory::of(&kept.storage).unwrap().context(), &context));
    let info = gpu::info();
    assert_eq!(gpu::is_available(), !info.software);
    assert!(!info.name.is_empty() && info.limits.iter().any(|&(name, _)| name == "maxBufferSize"), "{info:?}");

    let _device = device();
    let context = private_context();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let context = context.clone();
            scope.spawn(move || {
                super::PRIVATE.set(context);
                let _device = super::DeviceGuard;
                for step in 0..50 {
                    let (value, out) = ((100 * thread + step) as f32, empty(1));
                    add(&Rig::on(Device::Gpu).holding(&[value], &[1], Float32), 0.5, &out);
                    assert_eq!(read::<f32>(&out).unwrap(), [value + 0.5]);
                }
            });
        }
    });
}
