//! Tensors are windows on storages.

use cresset::{DType, Device, ErrorKind, Index, Result, Tensor};

use crate::{DEVICES, assert_fails, values, vector};

#[test]
fn a_view_shares_its_storage_and_has_strides_of_its_own() -> Result<()> {
    for device in DEVICES {
        let x = vector(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0], device)?;
        let matrix = x.view([2, 3])?;
        assert!(matrix.shares_storage(&x));
        assert_eq!(matrix.stride(), [3, 1]);
        assert_eq!(matrix.t()?.stride(), [1, 3]);
        assert_fails(matrix.t()?.view(-1), ErrorKind::Shape, "view");

        matrix.t()?.set((1.., Index::NewAxis, 0), -1)?;
        assert_eq!(values(&x), [0.0, -1.0, -1.0, 3.0, 4.0, 5.0]);
        assert_eq!((x.version(), matrix.version()), (1, 1));
    }
    Ok(())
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
