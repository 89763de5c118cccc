//! Quantised matrices.

use super::{cramped_device, rig::*};
use crate::{DType::*, kernel::Packing};

#[test]
fn quantised_kernels_work_in_pieces_from_any_byte() {
    let _device = cramped_device();
    for (columns, has_nibbles) in [(1, false), (101, false), (102, true), (64, true)] {
        let (packing, rows) = (Packing { columns, has_nibbles }, 701);
        // Whole numbers, so that both devices round to the same codes.
        let quantized = |rig: &mut Rig| {
            let floats =
                rig.drawn(packed(&[rows, columns]), Float32, |rig| [-127.0, 0.0, 0.0, 11.0, -127.0][rig.below(5)]);
            let out = rig.output(&packing.shape(rows), packing.dtype());
            rig.kernels.quantize(packing, &floats, &out).map(|()| out)
        };
        compare(columns, 0.0, |rig| {
            let (weight, out) = (quantized(rig)?, rig.output(&[rows, columns], Float32));
            rig.kernels.dequantize(packing, &weight, &out).map(|()| out)
        });
        for (count, dtype) in [(1, Float32), (3, Float16)] {
            // The CPU rounds its input to 16 bits.
            compare((columns, dtype), 1e-3, |rig| {
                let (weight, bias) = (quantized(rig)?, rig.input(&[rows], dtype));
                let input = rig.drawn(packed(&[count, columns]), dtype, |rig| rig.real() / 100.0);
                let out = rig.output(&[count, rows], dtype);
                rig.kernels.quantized_linear(packing, &input, &weight, Some(&bias), &out).map(|()| out)
            });
        }
    }
}
