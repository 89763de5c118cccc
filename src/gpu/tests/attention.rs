//! The fused attention of both devices, held to the steps of attention in `float64`.

use super::{cramped_device, device, device_with, rig::*};
use crate::{
    DType::{self, *},
    Device, Result, Tensor,
    autograd::{BackwardOptions, grad_with},
    gpu,
    options::ScaledDotProductAttentionOptions as Options,
    tensor::{Layout, Window},
};

#[derive(Clone, Copy, Debug)]
enum Hidden {
    Nothing,
    Future,
    /// By a mask of this dtype, which hides all from the second query, and the first 600 keys from the third.
    Masked(DType),
}

#[derive(Clone, Copy, Debug)]
struct Case {
    /// Those of the query, and those of the key and value.
    heads: [usize; 2],
    /// The queries, the keys, their width, and that of the values.
    sizes: [usize; 4],
    hidden: Hidden,
    dtype: DType,
    arrange: fn(&[usize]) -> Layout,
}

const PLAIN: Case = Case { heads: [1, 1], sizes: [0; 4], hidden: Hidden::Nothing, dtype: Float32, arrange: packed };

impl Case {
    /// The output and the three gradients. The reference widens the same values, and so takes no fused kernel.
    fn answers(self, device: Device, is_reference: bool) -> Result<Vec<Tensor>> {
        let (mut rig, [targets, sources, width, value_width]) = (Rig::on(device), self.sizes);
        let mut draw = |heads: usize, rows, columns| {
            let drawn =
                Tensor::from_window(rig.island((self.arrange)(&[2, self.heads[heads], rows, columns]), self.dtype));
            if is_reference { drawn.to_dtype(Float64) } else { Ok(drawn) }
        };
        let factors = [draw(0, targets, width)?, draw(1, sources, width)?, draw(1, sources, value_width)?];
        let grad = draw(0, targets, value_width)?;
        factors.iter().try_for_each(|factor| factor.requires_grad_(true).map(drop))?;
        let options = Options::new().enable_gqa(true).scale(3.0 / (width as f64).sqrt());
        let options = match self.hidden {
            Hidden::Nothing => options,
            Hidden::Future => options.is_causal(true),
            Hidden::Masked(dtype) => {
                let hides = |rig: &mut Rig, at: usize| {
                    at / sources == 1 || at.wrapping_sub(2 * sources) < 600.min(sources - 1) || rig.below(4) == 0
                };
                let values: Vec<_> = (0..2 * targets * sources)
                    .map(|at| match (hides(&mut rig, at), dtype) {
                        (hidden, Bool) => f32::from(!hidden),
                        (true, _) => f32::NEG_INFINITY,
                        (false, _) => rig.real() as f32,
                    })
                    .collect();
                let shape = [2, 1, targets, sources];
                let mask = rig.poisoned((self.arrange)(&shape), dtype);
                rig.kernels.copy(&rig.holding(&values, &shape, Float32), &mask)?;
                let mask = Tensor::from_window(mask);
                options.attn_mask(if is_reference && dtype != Bool { mask.float()? } else { mask })
            }
        };
        // What the kernels get as fresh memory has just held NaN.
        let shapes = [grad.shape(), factors[0].shape(), factors[1].shape(), factors[2].shape()];
        drop(shapes.map(|shape| rig.holding(&vec![f32::NAN; shape.iter().product()], &shape, Float32)));
        let output = Tensor::scaled_dot_product_attention_with(&factors[0], &factors[1], &factors[2], options)?;
        let grads = grad_with(&[&output], &factors.each_ref(), BackwardOptions::new().gradients([Some(grad)]))?;
        [output].into_iter().chain(grads.into_iter().flatten()).map(|answer| answer.cpu_blocking()).collect()
    }

    fn check(self) {
        let expected = self.answers(Device::Cpu, true).unwrap();
        // The backward pass starts from an output that was rounded to 16 bits.
        let tolerance = match self.dtype {
            Float32 => 2e-5,
            Float16 => 2e-3,
            _ => 2e-2,
        };
        for device in [Device::Cpu, Device::Gpu] {
            let actual =
                self.answers(device, false).unwrap_or_else(|error| panic!("{self:?} on the {device}: {error}"));
            assert_eq!(actual.len(), 4);
            for (number, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                let [expected, actual]: [Window; 2] = [expected.window(), actual.window()];
                assert_eq!((expected.shape(), actual.dtype), (actual.shape(), self.dtype));
                if let Some(difference) = difference(&expected, &actual, tolerance) {
                    panic!("{self:?} on the {device}: answer {number} {difference}");
                }
            }
        }
    }
}

const EACH_HIDDEN: [Hidden; 4] = [Hidden::Nothing, Hidden::Future, Hidden::Masked(Bool), Hidden::Masked(Float32)];

#[test]
fn tiles_of_queries() {
    let _device = device();
    for hidden in EACH_HIDDEN {
        for sizes in [[9, 1, 1, 1], [64, 64, 16, 64], [65, 130, 17, 67], [131, 70, 80, 5], [10, 700, 8, 8]] {
            Case { sizes, hidden, ..PLAIN }.check();
        }
    }
    Case { sizes: [530, 530, 3, 3], hidden: Hidden::Future, ..PLAIN }.check();
}

#[test]
fn lone_queries() {
    let _device = device();
    for hidden in EACH_HIDDEN {
        for sizes in [[1, 1, 1, 1], [1, 257, 64, 64], [3, 513, 7, 130], [8, 1300, 9, 3], [2, 600, 5, 261]] {
            Case { sizes, hidden, ..PLAIN }.check();
        }
    }
}

#[test]
fn shared_heads_with_any_strides() {
    let _device = device();
    for sizes in [[20, 33, 6, 10], [1, 600, 6, 10]] {
        Case { heads: [6, 2], sizes, hidden: Hidden::Masked(Float32), arrange: scattered, ..PLAIN }.check();
    }
}

#[test]
fn half_precision_is_summed_in_float32() {
    let _device = device();
    Case { sizes: [21, 300, 9, 7], dtype: Float16, hidden: Hidden::Masked(Float16), ..PLAIN }.check();
    Case { sizes: [1, 700, 9, 7], dtype: BFloat16, ..PLAIN }.check();
}

#[test]
fn long_ranges_take_several_launches() {
    let _device = device_with(|limits| limits.loop_turns = 1);
    for hidden in [Hidden::Future, Hidden::Masked(Bool)] {
        Case { sizes: [150, 201, 5, 70], hidden, ..PLAIN }.check();
    }
    Case { sizes: [1, 4200, 3, 3], ..PLAIN }.check();
    Case { sizes: [9, 130, 3, 3], dtype: Float16, ..PLAIN }.check();
}

#[test]
fn attention_works_in_pieces() {
    let _device = cramped_device();
    for hidden in [Hidden::Future, Hidden::Masked(Float32)] {
        Case { sizes: [70, 90, 20, 20], hidden, ..PLAIN }.check();
    }
    Case { sizes: [2, 90, 20, 20], arrange: scattered, ..PLAIN }.check();
}

/// Masks often hide by the least finite number, under which every score of a row rounds to the same.
#[test]
fn a_row_hidden_by_a_finite_mask_weighs_all_keys_alike() -> Result<()> {
    let _device = device();
    for (device, targets) in [(Device::Cpu, 1), (Device::Gpu, 1), (Device::Gpu, 16)] {
        let mut rig = Rig::on(device);
        let [query, key, value] = [targets, 4, 4].map(|rows| Tensor::from_window(rig.input(&[rows, 2], Float32)));
        value.requires_grad_(true)?;
        let mask = Tensor::from_window(rig.holding(&[f32::MIN], &[1, 1], Float32));
        let output = Tensor::scaled_dot_product_attention_with(&query, key, &value, Options::new().attn_mask(mask))?;
        output.sum()?.backward()?;
        assert_eq!(read::<f32>(&value.grad().unwrap().window())?, [targets as f32 / 4.0; 8]);
    }
    Ok(())
}

#[test]
fn a_growing_cache_needs_no_new_shader_or_buffer() -> Result<()> {
    let _device = device();
    let mut rig = Rig::on(Device::Gpu);
    let [query, cache] = [&[3, 1, 8][..], &[2, 3, 3000, 8]].map(|shape| Tensor::from_window(rig.input(shape, Float32)));
    let step = |keys: usize| {
        let (known, before) = (cache.narrow(2, 0, keys)?, gpu::stats());
        Tensor::scaled_dot_product_attention(&query, known.get(0)?, known.get(1)?)?.cpu_blocking()?;
        let buffers = Device::Gpu.memory_stats().driver_allocations;
        Result::<_>::Ok((gpu::stats().dispatches - before.dispatches, gpu::stats().pipelines, buffers))
    };
    let (_, pipelines, buffers) = step(1)?;
    for (keys, dispatches) in [(2, 1), (64, 1), (512, 1), (513, 2), (3000, 2)] {
        assert_eq!(step(keys)?, (dispatches, pipelines, buffers), "{keys} keys");
    }
    Ok(())
}
