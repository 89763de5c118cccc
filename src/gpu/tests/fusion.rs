//! Fusion saves dispatches, and changes no bit.

use super::{device_with, plain_device, private_device, rig::Rig};
use crate::{
    DType::{self, *},
    Device, Result, Tensor, gpu,
    nn::{Forward, Linear, Module},
    optim::{Adam, AdamOptions, Optimizer},
    options::{CatOptions, SumOptions},
    tensor::Layout,
};

fn random(rig: &mut Rig, shape: &[usize], dtype: DType) -> Tensor {
    let values = rig.drawn(Layout::contiguous(shape).unwrap(), Float32, |rig| rig.real() * 8.0);
    let values = Tensor::from_window(values).cpu_blocking().unwrap();
    values.to_dtype(dtype).unwrap().to(Device::Gpu).unwrap()
}

fn values(tensor: &Tensor) -> Vec<u32> {
    let canonical = |value: f32| if value.is_nan() { f32::NAN } else { value }.to_bits();
    tensor.to_vec_blocking::<f32>().unwrap().into_iter().map(canonical).collect()
}

fn dispatches(work: impl FnOnce() -> Result<Tensor>) -> u64 {
    let before = gpu::stats().dispatches;
    work().unwrap().cpu_blocking().unwrap();
    gpu::stats().dispatches - before
}

/// One random op on `pool`, all of whose tensors are square. It gives a new member, or writes to one.
fn random_op(rig: &mut Rig, pool: &[Tensor], side: usize) -> Result<Tensor> {
    // Mostly the latest, so that chains grow long.
    let [a, b] = [3, pool.len()].map(|reach| &pool[pool.len() - 1 - rig.below(reach)]);
    let (line, dim) = (rig.below(side), rig.below(2));
    match rig.below(22) {
        0 | 1 => a + b,
        2 => a * b,
        3 => (a * a)? * 0.125,
        4 => a.tanh(),
        5 => a.gt(b)?.half(),
        6 => a.to_dtype([Float32, Float16, BFloat16, Int64, Int8][rig.below(5)])?.float(),
        7 => a.to_dtype([Float16, BFloat16][dim]),
        8 => a.t(),
        9 => a - b.narrow(dim, line, 1),
        10 => a.deep_clone(),
        11 => a.zeros_like(),
        12 => a.float()?.mm(b.float()?),
        13 => b + a.sum_with(SumOptions::new().dim(dim).keepdim(true))?,
        14 => Tensor::cat_with([a, b], CatOptions::new().dim(dim))?.narrow(dim, line, side),
        15 => a.add_(b.mul(2)?),
        16 => b.mul_(0.5),
        17 => b.narrow(dim, line, 1)?.copy_(a.narrow(dim, 0, 1)?.neg()?).map(|_| a.clone()),
        18 => b.select(dim, line)?.fill_(3).map(|_| b.clone()),
        19 => a.copy_(a.t()?.add(1)?),
        20 => a.relu_(),
        _ => a.gather(dim, b.gt(0)?.long()?),
    }
}

fn random_program(seed: u64, is_fused: bool, side: usize) -> Vec<Vec<u32>> {
    gpu::set_fusion(is_fused);
    let mut rig = Rig::seeded(Device::Gpu, seed);
    let mut pool: Vec<_> = [Float32, Float16, Float32].map(|dtype| random(&mut rig, &[side, side], dtype)).into();
    let mut seen = Vec::new();
    for _ in 0..24 {
        pool.push(random_op(&mut rig, &pool, side).unwrap());
        match rig.below(12) {
            0 => seen.push(values(&pool[rig.below(pool.len())])),
            1..4 => drop(pool.remove(rig.below(pool.len()))),
            _ => {}
        }
        if pool.len() < 3 {
            pool.push(pool[0].clone());
        }
    }
    while !pool.is_empty() {
        seen.push(values(&pool.remove(rig.below(pool.len()))));
    }
    gpu::set_fusion(true);
    seen
}

/// `SEEDS=500` tries more.
#[test]
fn random_programs_with_views_and_writes_give_the_same_bits_fused_and_not() {
    let _device = plain_device();
    for seed in 0..std::env::var("SEEDS").map_or(12, |count| count.parse().unwrap()) {
        let side = [5, 23][seed as usize % 2];
        assert!(random_program(seed, true, side) == random_program(seed, false, side), "seed {seed}");
    }
}

#[test]
fn random_programs_give_the_same_bits_with_few_bindings_and_in_slices() {
    let _device =
        device_with(|limits| (limits.bindings, limits.binding_bytes, limits.effort_per_submit) = (5, 4096, 900));
    for seed in 1000..1003 {
        assert!(random_program(seed, true, 23) == random_program(seed, false, 23), "seed {seed}");
    }
}

#[test]
fn chains_are_one_dispatch_though_every_step_is_held() {
    let _device = plain_device();
    let mut rig = Rig::on(Device::Gpu);
    let [x, row] = [&[9, 300][..], &[300]].map(|shape| random(&mut rig, shape, Float32));
    let chain = || {
        let mut held = vec![x.clone()];
        for step in 0..20 {
            let last = &held[step];
            held.push([last * last, last.tanh(), last.half(), last + &row][step % 4].clone()?);
        }
        Ok::<_, crate::Error>(held)
    };
    let held = chain().unwrap();
    let stored = Device::Gpu.memory_stats().allocated_bytes;
    assert!(stored < 2 * 4 * x.numel() as u64, "recipes take no buffers, but {stored} bytes are in use");
    assert_eq!(dispatches(|| Ok(held[20].clone())), 1);
    assert_eq!(dispatches(|| (0..20).try_fold(x.clone(), |x, _| x.mul_(0.5))), 1);
    assert_eq!(dispatches(|| x.mm(x.t()?)?.add(1)?.relu()), 1);
    assert_eq!(dispatches(|| (&x - &row)?.square()?.sum()?.sqrt()), 1);
    assert_eq!(dispatches(|| Tensor::cat_with([&x, &x, &x], CatOptions::new().dim(1))), 1);
    gpu::set_fusion(false);
    assert_eq!(dispatches(|| x.add(1)?.exp()?.neg()), 3);
}

/// The limits are those of Metal, where all kinds of buffer share 29 places.
#[test]
fn a_full_launch_leaves_a_place_for_its_parameters() {
    let ceiling = wgpu::Limits {
        max_storage_buffers_per_shader_stage: 29,
        max_buffers_and_acceleration_structures_per_shader_stage: 29,
        ..wgpu::Limits::defaults()
    };
    let _device = private_device(ceiling, |_| ());
    let mut rig = Rig::on(Device::Gpu);
    let parts = [(); 40].map(|()| random(&mut rig, &[3], Float32));
    let joined = values(&Tensor::cat(parts.each_ref()).unwrap());
    assert_eq!(joined, parts.iter().flat_map(values).collect::<Vec<_>>());
}

#[test]
fn synchronize_computes_what_was_asked_for() {
    let _device = plain_device();
    let x = random(&mut Rig::on(Device::Gpu), &[100], Float32);
    let halfway = x.exp().unwrap();
    let result = halfway.neg().unwrap();
    gpu::synchronize_blocking().unwrap();
    assert_eq!((gpu::stats().dispatches, dispatches(|| Ok(result))), (1, 0));
}

#[test]
fn recipes_keep_little_alive() {
    let _device = plain_device();
    let (mut rig, held) = (Rig::on(Device::Gpu), || Device::Gpu.memory_stats().allocated_bytes);
    let row = random(&mut rig, &[1024, 64], Float32).get(0).unwrap().deep_clone().unwrap();
    assert_eq!(held(), 256);
    let mut total = row;
    for _ in 0..10_000 {
        total = total.add(Tensor::from_slice(&[1f32; 64], [64]).unwrap().to(Device::Gpu).unwrap()).unwrap();
        assert!(held() <= 16 * 256);
    }
}

#[test]
fn a_chain_is_cut_at_the_same_steps_whether_or_not_its_inputs_are_freed() {
    let cuts = |keeps_inputs: bool| {
        let _device = plain_device();
        let mut rig = Rig::on(Device::Gpu);
        let (mut total, mut kept) = (random(&mut rig, &[64], Float32), Vec::new());
        let is_cut = |_: &usize| {
            let input = random(&mut rig, &[64], Float32);
            let before = gpu::stats().dispatches;
            total = total.add(&input).unwrap();
            let was_stored = gpu::stats().dispatches > before;
            kept.extend(keeps_inputs.then_some(input));
            total.sum().unwrap().cpu_blocking().unwrap();
            was_stored
        };
        (0..40).filter(is_cut).collect::<Vec<_>>()
    };
    let expected = [6, 12, 18, 24, 30, 36];
    assert_eq!([cuts(true), cuts(false)], [expected; 2]);
}

#[test]
fn a_training_step_takes_few_dispatches_and_nothing_new() -> Result<()> {
    let _device = plain_device();
    let layers = [Linear::new(784, 256)?, Linear::new(256, 10)?];
    layers.iter().try_for_each(|layer| layer.to(Device::Gpu).map(drop))?;
    let mut optimizer = Adam::new(layers.iter().flat_map(Module::parameters).collect::<Vec<_>>(), AdamOptions::new())?;
    let (x, labels) = (random(&mut Rig::on(Device::Gpu), &[8, 784], Float32), Tensor::arange(8)?.to(Device::Gpu)?);
    let mut step = || {
        let count = dispatches(|| {
            optimizer.zero_grad();
            let loss = layers[1].forward(&layers[0].forward(&x)?.relu()?)?.cross_entropy(&labels)?;
            loss.backward()?;
            optimizer.step().map(|()| loss)
        });
        (count, gpu::stats().pipelines, Device::Gpu.memory_stats().driver_allocations)
    };
    let [_, warm] = [step(), step()];
    assert!(warm.0 <= 20, "{warm:?}");
    assert_eq!([step(), step(), step()], [warm; 3]);
    Ok(())
}
