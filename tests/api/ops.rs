//! What the fixtures cannot show of ops: their Rust types, their errors, their rounding, and autocast.

use cresset::{
    DType, Device, ErrorKind, Result, Tensor, autocast,
    options::{InterpolateOptions, MultiHeadAttentionForwardOptions, TensordotOptions},
};

use crate::{DEVICES, assert_fails, gradient, leaf, values, vector};

#[test]
fn lists_may_hold_none_or_be_paired() -> Result<()> {
    let x = vector(&[1.0, 2.0, 3.0, 4.0], Device::Cpu)?.view([1, 2, 2])?;
    assert_eq!(values(&x.adaptive_avg_pool2d([None, Some(1)])?), [1.5, 3.5]);
    let crosswise = TensordotOptions::new().dims(([1, 2], [2, 1]));
    assert_eq!(values(&Tensor::tensordot_with(&x, &x, crosswise)?), [29.0]);
    assert_eq!(values(&Tensor::tensordot_with(&x, &x, TensordotOptions::new().dims((2, 1)))?), [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}

#[test]
fn attention_gives_weights_only_if_asked() -> Result<()> {
    let (x, packed, out) = (Tensor::ones([2, 1])?, Tensor::ones([3, 1])?, Tensor::ones([1, 1])?);
    for need_weights in [false, true] {
        let options = MultiHeadAttentionForwardOptions::new().need_weights(need_weights);
        let (output, weights) = Tensor::multi_head_attention_forward_with(
            &x, &x, &x, 1, 1, &packed, None, None, None, false, 0.0, &out, None, options,
        )?;
        assert_eq!((values(&output), weights.as_ref().map(values)), (vec![1.0; 2], need_weights.then(|| vec![0.5; 4])));
    }
    Ok(())
}

#[test]
fn addbmm_in_place_grows_its_input() -> Result<()> {
    for device in DEVICES {
        let (column, row) =
            (vector(&[1.0, 2.0], device)?.view([1, 2, 1])?, vector(&[3.0, 4.0], device)?.view([1, 1, 2])?);
        let start = leaf(&[10.0], device)?;
        assert_fails(start.addbmm_(&column, &row), ErrorKind::Autograd, "leaf");
        assert_eq!(start.shape(), [1]);

        let total = start.mul(2)?;
        total.addbmm_(&column, &row)?;
        total.sum()?.backward()?;
        assert_eq!((values(&total), gradient(&start)), (vec![23.0, 24.0, 26.0, 28.0], vec![8.0]));
    }
    Ok(())
}

#[test]
fn autocast_follows_pytorchs_rules_for_cuda() -> Result<()> {
    let (full, half) = (Tensor::ones([1, 1, 3])?, Tensor::ones([1, 1, 3])?.half()?);
    autocast(DType::Float16, || {
        let lowered = [full.conv1d(&full)?, Tensor::scaled_dot_product_attention(&full, &full, &full)?];
        assert_eq!(lowered.map(|result| result.dtype()), [DType::Float16; 2]);
        let kept_or_widened = [
            full.flatten()?.dot(half.flatten()?)?,
            Tensor::tensordot(full.view([1, 3])?, half.view([1, 3])?)?,
            full.cross(&half)?,
            half.group_norm(1)?,
            half.interpolate_with(InterpolateOptions::new().size(2))?,
        ];
        assert_eq!(kept_or_widened.map(|result| result.dtype()), [DType::Float32; 5]);
        Ok(())
    })
}

#[test]
fn float32_arithmetic_rounds_at_each_step() -> Result<()> {
    for device in DEVICES {
        assert_eq!(values(&((vector(&[1e8], device)? + 1)? - 1e8)?), [0.0]);
    }
    Ok(())
}

#[test]
fn errors_name_the_op_and_the_values() -> Result<()> {
    for device in DEVICES {
        let x = Tensor::ones([64, 128])?.to(device)?;
        assert_fails(x.matmul(x.get(..10)?), ErrorKind::Shape, "matmul: cannot multiply [64, 128] by [10, 128]");
        assert_fails(x.to_dtype(DType::Int32)?.mean(), ErrorKind::DType, "int32");
        assert_fails(x.softmax(2), ErrorKind::Index, "softmax");
        if device != Device::Cpu {
            assert_fails(x.add(Tensor::ones(128)?), ErrorKind::Device, "add");
        }
        assert_eq!(x.sum()?.item_blocking::<f32>()?, 8192.0);
    }
    Ok(())
}
