//! Tensors are windows on storages.

use cresset::{ErrorKind, Index, Result};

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
