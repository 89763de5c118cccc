//! Products with quantised weights, and the conversions to and from them. `docs/quantization.md` describes them.

use crate::{kernel::Packing, ops::prelude::*};

/// Up to this many rows, a product reads the codes as they lie. More pay for turning them into floats.
const FEW_ROWS: usize = 16;
/// About how many weights are floats at once: as many as fit the CPU's second-level cache, or keep a GPU busy.
const CPU_SLAB: usize = 1 << 18;
const GPU_SLAB: usize = 1 << 22;

ops! {
    /// `input @ weight.T + bias` for a matrix and a quantised weight, or with `backwards`, `input @ weight`.
    pub(crate) fn quantized_product(input: Tensor, weight: Tensor, bias: Option<Tensor>, backwards: bool) -> Tensor
    compute {
        same_device([input, weight].into_iter().chain(bias))?;
        same_dtype([input].into_iter().chain(bias))?;
        let dtype = float_dtype(input)?;
        let (packing, rows, features) = (packing_of(weight)?, input.shape()[0], weight.shape()[0]);
        let is_direct = rows <= FEW_ROWS && input.numel() > 0 && features > 0 && !backwards;
        if is_direct && bias.is_none_or(|bias| bias.shape() == [features]) {
            let dense = |tensor: &Tensor| tensor.window().packed(tensor.dtype());
            let (bias, out) = (bias.map(dense).transpose()?, Window::empty(&[rows, features], dtype, input.device())?);
            out.backend()?.quantized_linear(packing, &dense(input)?, &dense(weight)?, bias.as_ref(), &out)?;
            return Ok(Tensor::from_window(out));
        }
        let input = input.float()?;
        let out = input.new_zeros([rows, if backwards { packing.columns } else { features }])?;
        bias.map(|bias| out.copy_(bias)).transpose()?;
        in_slabs(weight, packing, &|start, length| {
            let slab = dequantize(&weight.narrow(0, start, length)?)?;
            match backwards {
                true => out.addmm_(input.narrow(1, start, length)?, slab).map(drop),
                false => out.narrow(1, start, length)?.addmm_(&input, slab.t()?).map(drop),
            }
        })?;
        out.to_dtype(dtype)
    }
    backward QuantizedLinearBackward0 {
        input: |grad, weight| grad.quantized_product(weight, None::<&Tensor>, !backwards),
        bias: |grad| grad,
    }
}

/// Calls `body` with the start and length of each slab of the rows of `matrix`.
fn in_slabs(matrix: &Tensor, packing: Packing, body: &dyn Fn(usize, usize) -> Result<()>) -> Result<()> {
    let weights = if matrix.device() == Device::Cpu { CPU_SLAB } else { GPU_SLAB };
    let (rows, length) = (matrix.shape()[0], (weights / packing.columns.max(1) + 1).next_multiple_of(64));
    let starts = if packing.columns == 0 { 0..0 } else { 0..rows };
    starts.step_by(length).try_for_each(|start| body(start, length.min(rows - start)))
}

fn packing_of(weight: &Tensor) -> Result<Packing> {
    let (dtype, shape) = (weight.dtype(), weight.shape());
    let refusal = || error!(Value, "{dtype} of shape {shape} is not a quantised weight that this release can read");
    Packing::of(&weight.window()).ok_or_else(refusal)
}

pub(crate) fn quantize(weight: &Tensor, has_nibbles: bool) -> Result<Tensor> {
    float_dtype(weight)?;
    let &[rows, columns] = &*weight.shape() else {
        bail!(Shape, "the weight must be a matrix, not of shape {}", weight.shape());
    };
    let packing = Packing { columns, has_nibbles: has_nibbles && columns % 2 == 0 };
    let out = Tensor::from_window(Window::empty(&packing.shape(rows), packing.dtype(), weight.device())?).zero_()?;
    in_slabs(weight, packing, &|start, length| {
        let floats = weight.narrow(0, start, length)?.window().packed(DType::Float32)?;
        floats.backend()?.quantize(packing, &floats, &out.narrow(0, start, length)?.window())
    })?;
    Ok(out)
}

pub(crate) fn dequantize(weight: &Tensor) -> Result<Tensor> {
    let packing = packing_of(weight)?;
    let out = Window::empty(&[weight.shape()[0], packing.columns], DType::Float32, weight.device())?;
    if out.layout.numel() > 0 {
        out.backend()?.dequantize(packing, &weight.window().packed(weight.dtype())?, &out)?;
    }
    Ok(Tensor::from_window(out))
}
