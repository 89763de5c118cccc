//! Quantised matrices, whose layout is in `kernel/packing.rs`.

mod blocks;
mod dots;

use bytemuck::{cast_slice, cast_slice_mut};

use self::dots::{Rounded, STREAMS};
use super::{
    access::{with_bytes, with_slices},
    adapt::{converted, fill_as},
    parallel::{self, Disjoint},
    workspace::Workspace,
};
use crate::{DType::Float32, Result, kernel::Packing, tensor::Window};

pub(super) fn quantize(packing: Packing, weight: &Window, out: &Window) -> Result<()> {
    with_slices::<f32, u8, 1>([Some(weight)], out, |[weight], out| {
        parallel::for_rows(out, packing.row_bytes(), 8 * packing.columns, &|row, out| {
            blocks::encode(packing, &weight[row * packing.columns..][..packing.columns], out);
            Ok(())
        })
    })
}

pub(super) fn dequantize(packing: Packing, weight: &Window, out: &Window) -> Result<()> {
    with_slices::<u8, f32, 1>([Some(weight)], out, |[weight], out| {
        parallel::for_rows(out, packing.columns, packing.columns, &|row, out| {
            blocks::decode(packing, &weight[row * packing.row_bytes()..], out);
            Ok(())
        })
    })
}

pub(super) fn linear(
    packing: Packing,
    input: &Window,
    weight: &Window,
    bias: Option<&Window>,
    out: &Window,
) -> Result<()> {
    let (m, n, blocks) = (out.shape()[0], out.shape()[1], packing.blocks());
    let (input, bias) = (converted(input, Float32)?, bias.map(|bias| converted(bias, Float32)).transpose()?);
    let kernel = dots::kernel(packing.has_nibbles);
    fill_as(Float32, out, &|out| {
        with_bytes(&[Some(&input), Some(weight), bias.as_deref()], &[out], &|[input, weight, bias], [out, _]| {
            let mut rounded = Workspace::<Rounded>::new(m * blocks)?;
            let rows = cast_slice(input).chunks(packing.columns).zip(rounded.chunks_mut(blocks));
            let steps: Vec<_> = rows.map(|(row, rounded)| blocks::round(row, rounded.as_flattened_mut())).collect();
            let (rounded, bias, out) = (&*rounded, cast_slice::<_, f32>(bias), Disjoint::new(cast_slice_mut(out)));
            parallel::for_ranges(n, m * packing.columns / 8, &|outputs| {
                // Rows that are far apart make long streams, which hardware prefetchers follow.
                let apart = outputs.len().div_ceil(STREAMS);
                for first in outputs.start..outputs.start + apart {
                    let output = |stream: usize| (first + stream * apart).min(outputs.end - 1);
                    let rows = std::array::from_fn(|stream| weight[output(stream) * packing.row_bytes()..].as_ptr());
                    for (row, rounded) in rounded.chunks(blocks).enumerate() {
                        // SAFETY: the kernel suits this processor, and each of `rows` has as many blocks as `rounded`.
                        for (stream, sum) in unsafe { kernel(rounded, rows) }.into_iter().enumerate() {
                            let at = row * n + output(stream);
                            let value = sum * steps[row] + bias.get(output(stream)).unwrap_or(&0.0);
                            // SAFETY: each output is in one range.
                            unsafe { *out.pointer(at..at + 1) = value };
                        }
                    }
                }
                Ok(())
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::{
        Result, Tensor,
        cpu::Isa,
        quantization::{Scheme, dequantize, quantize},
    };

    #[test]
    fn every_instruction_set_packs_alike_and_multiplies_closely() {
        let wave = |rows: usize| Tensor::arange(rows * 70)?.square()?.float()?.sin()?.view([rows, 70]);
        for scheme in [Scheme::Int8, Scheme::Int4] {
            let mut first = None;
            let mut check = || -> Result<()> {
                let (packed, input) = (quantize(&wave(11)?, scheme)?, wave(3)?);
                let bytes = packed.to_vec_blocking::<i64>()?;
                assert_eq!(*first.get_or_insert(bytes.clone()), bytes);
                let error = input.linear(&packed)?.sub(input.linear(dequantize(&packed)?)?)?.abs()?.amax()?;
                assert!(error.item_blocking::<f32>()? < 70.0 / 65534.0, "on {:?}", Isa::best());
                Ok(())
            };
            Isa::for_each(|| check().unwrap());
        }
    }
}
