//! Gather and scatter, and how a bad index comes to light.

use super::{cramped_device, device, rig::*};
use crate::{
    DType::{self, *},
    Device, ErrorKind, Result, gpu,
    kernel::{Fold, Negatives, on_behalf_of},
    tensor::{Layout, Window},
};

/// Indices into a dimension of `size`, from either end.
fn indices(rig: &mut Rig, layout: Layout, dtype: DType, size: usize) -> Window {
    rig.drawn(layout, dtype, |rig| rig.below(2 * size) as f64 - size as f64)
}

/// An index that picks whole rows, as an embedding's does.
fn rows(count: usize, width: usize) -> Layout {
    packed(&[count, 1]).broadcast_to(&[count, width]).unwrap()
}

pub fn gather_case(table: Layout, dim: usize, index: Layout, [dtype, index_dtype]: [DType; 2]) {
    compare((&table, dim, &index, dtype), 0.0, |rig| {
        let input = rig.random(table.clone(), dtype);
        let index = indices(rig, index.clone(), index_dtype, table.shape[dim]);
        let out = rig.output(index.shape(), dtype);
        rig.kernels.gather(&input, dim, &index, Negatives::Wrap, &out).map(|()| out)
    });
}

pub fn scatter_case(fold: Fold, table: Layout, dim: usize, index: Layout, dtype: DType) {
    compare((fold, &table, dim, &index, dtype), 0.0, |rig| {
        // Floats that fold exactly in any order.
        let mut values = |layout| match dtype.is_floating_point() {
            true => rig.drawn(layout, dtype, |rig| {
                [-1.0, 1.0, 1.0, if fold == Fold::Product { -1.0 } else { 2.0 }][rig.below(4)]
            }),
            false if dtype == Bool => rig.random(layout, dtype),
            false => rig.drawn(layout, dtype, |rig| ((rig.bits() as i64 >> 12) | 1) as f64),
        };
        let (out, source) = (values(table.clone()), values(scattered(&index.shape)));
        let index = indices(rig, index.clone(), Int64, table.shape[dim]);
        rig.kernels.scatter(Some(fold), &source, dim, &index, Negatives::Wrap, &out).map(|()| out)
    });
}

#[test]
fn gathers() {
    let _device = device();
    for dtype in [Bool, Float16, Float32, Int64] {
        gather_case(packed(&[50, 33]), 0, rows(21, 33), [dtype, Int64]);
        gather_case(scattered(&[4, 9, 6]), 1, scattered(&[3, 20, 5]), [dtype, Int32]);
    }
    gather_case(packed(&[5, 2]), 0, packed(&[0, 2]), [Float32, Int64]);
}

#[test]
fn scatters_fold_repeated_indices() {
    let _device = device();
    for (fold, dtype) in FOLDS.into_iter().flat_map(|fold| DTYPES.map(|dtype| (fold, dtype))) {
        scatter_case(fold, scattered(&[9, 7]), 0, packed(&[40, 6]), dtype);
    }
    for dtype in [UInt8, Int64, Float32] {
        scatter_case(Fold::Sum, packed(&[2]), 0, packed(&[40_000]), dtype);
    }
}

#[test]
fn half_precision_scatters_round_once() {
    for device in [device, cramped_device] {
        let _device = device();
        for dtype in [Float16, BFloat16] {
            scatter_case(Fold::Sum, packed(&[2]), 0, packed(&[30_000]), dtype);
            scatter_case(Fold::Sum, scattered(&[3, 700]), 0, rows(2000, 2), dtype);
            scatter_case(Fold::Sum, packed(&[301, 24]), 0, rows(150, 24), dtype);
        }
    }
}

#[test]
fn one_of_the_values_for_a_repeated_index_stays_whole() {
    let _device = device();
    let mut rig = Rig::on(Device::Gpu);
    for dtype in [UInt8, Int16, Int32, Int64] {
        // No mixture of the bits of two of these is a third.
        let choices = [0x1111_1111_1111_1111u64, 0x2222_2222_2222_2222, 0x4444_4444_4444_4444];
        let size = dtype.itemsize();
        let values: Vec<u8> =
            (0..30_000).flat_map(|_| choices[rig.below(3)].to_le_bytes().into_iter().take(size)).collect();
        let source = rig.holding(&values, &[30_000], dtype);
        let (index, out) = (indices(&mut rig, packed(&[30_000]), Int64, 5), rig.output(&[6], dtype));
        let first_five = out.with_layout(out.layout.clone().narrowed(0, 0, 5));
        rig.kernels.scatter(None, &source, 0, &index, Negatives::Wrap, &first_five).unwrap();
        for (at, element) in read::<u8>(&out).unwrap().chunks(size).enumerate() {
            let allowed: &[u8] = if at < 5 { &[0x11, 0x22, 0x44] } else { &[0x7b] };
            assert!(allowed.iter().any(|&byte| element == vec![byte; size]), "{dtype} at {at}: {element:x?}");
        }
    }
}

#[test]
fn indexing_works_in_pieces() {
    let _device = cramped_device();
    for dtype in [Int16, Int64] {
        gather_case(packed(&[301, 24]), 0, rows(150, 24), [dtype, Int64]);
        gather_case(packed(&[3, 2500]), 1, packed(&[2, 700]), [dtype, Int64]);
        scatter_case(Fold::Sum, packed(&[301, 24]), 0, rows(150, 24), dtype);
    }
}

fn look_up(op: &'static str, index: i64, negatives: Negatives) -> Result<Window> {
    let mut rig = Rig::on(Device::Gpu);
    let (table, out) = (rig.holding(&[5, 6, 7], &[3], Int32), rig.output(&[2], Int32));
    let index = rig.holding(&[1, index], &[2], Int64);
    on_behalf_of(op, || rig.kernels.gather(&table, 0, &index, negatives, &out)).map(|()| out)
}

#[test]
fn a_bad_index_rejects_the_next_read_only() {
    let _device = device();
    for (op, index, negatives) in [
        ("gather", 3, Negatives::Wrap),
        ("get", -4, Negatives::Wrap),
        ("embedding", -1, Negatives::Refuse),
        ("take", 1 << 32, Negatives::Wrap),
    ] {
        let error = read::<i32>(&look_up(op, index, negatives).unwrap()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Index);
        for part in [op, &format!("index {index} "), "size 3"] {
            assert!(error.to_string().contains(part), "{error}");
        }
        assert_eq!(read::<i32>(&look_up(op, 2, negatives).unwrap()).unwrap(), [6, 7]);
    }
}

#[test]
fn an_error_belongs_to_the_first_read_after_it_unless_that_is_dropped() {
    let _device = device();
    let before = gpu::synchronize();
    look_up("gather", 9, Negatives::Wrap).unwrap();
    assert_eq!(gpu::synchronize_blocking().unwrap_err().kind(), ErrorKind::Index);
    pollster::block_on(before).unwrap();

    look_up("gather", 9, Negatives::Wrap).unwrap();
    drop(gpu::synchronize());
    assert_eq!(gpu::synchronize_blocking().unwrap_err().kind(), ErrorKind::Index);
    gpu::synchronize_blocking().unwrap();
}
