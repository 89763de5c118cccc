//! Quantised matrices, whose layout is in `kernel/packing.rs`. Each kernel takes as many of their rows as can be bound.

use super::{pieces::in_batches, reshaped};
use crate::{
    DType::{Float32, Int32},
    Result, Scalar,
    gpu::{
        launch::{Launch, Team},
        shader::{Access, Name},
    },
    kernel::{LEVELS, Packing},
    tensor::Window,
};

fn launch<'a>(kernel: Name, packing: Packing) -> Launch<'a> {
    let (mut launch, [low, high]) = (Launch::new(kernel, Float32), bytemuck::cast::<_, [[u32; 2]; 2]>(LEVELS));
    launch.words("low", &low).words("high", &high).flag("NIBBLES", packing.has_nibbles);
    launch.count("columns", packing.columns);
    launch.count("row_bytes", packing.row_bytes()).count("block_bytes", packing.block_bytes());
    launch
}

pub fn quantize(packing: Packing, weight: &Window, out: &Window) -> Result<()> {
    in_batches(&[weight, out], 1, &|rows| {
        let mut launch = launch("kernel_quantize", packing);
        launch.input("input", rows[0]).operand("out", rows[1], Int32, Access::Write);
        launch.run(rows[0].shape()[0] * packing.blocks())
    })
}

pub fn dequantize(packing: Packing, weight: &Window, out: &Window) -> Result<()> {
    in_batches(&[weight, out], 1, &|rows| {
        let mut launch = launch("kernel_dequantize", packing);
        launch.input("weight", rows[0]).output("out", rows[1]).run(rows[0].shape()[0] * packing.columns.div_ceil(4))
    })
}

pub fn linear(packing: Packing, input: &Window, weight: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
    let (rows, features) = (out.shape()[0], out.shape()[1]);
    let out = reshaped(out, |layout| layout.transposed(0, 1));
    let windows = [weight, &out, bias.unwrap_or(weight)];
    in_batches(&windows, 1, &|part| {
        let mut launch = launch("kernel_quantized_linear", packing);
        launch
            .input("input", input)
            .input("weight", part[0])
            .result("out", part[1])
            .effort(part[1].layout.numel() as u64 * packing.columns as u64);
        launch.input_or("bias", bias.and(Some(part[2])), Scalar::Int(0));
        launch.count("rows", rows).count("out_stride", features);
        launch.run_teams(part[1].layout.numel(), Team::along(packing.columns), "f32", "T_add")
    })
}
