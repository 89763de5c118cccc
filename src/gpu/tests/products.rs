//! Matrix products.

use super::{cramped_device, device, rig::*};
use crate::{
    DType::{self, *},
    tensor::Layout,
};

type Arrange = fn(&[usize]) -> Layout;

fn column_major(shape: &[usize]) -> Layout {
    Layout::dense(shape, 0..shape.len()).unwrap()
}

/// The right factor and the bias are shared by all but the last batch dimension.
fn product_case(batches: &[usize], [m, k, n]: [usize; 3], layouts: [Arrange; 2], dtype: DType) {
    let shape = |rows, columns| [batches, &[rows, columns]].concat();
    let left = layouts[0](&shape(m, k));
    let right = layouts[1](&shape(k, n)[batches.len().saturating_sub(1)..]).broadcast_to(&shape(k, n)).unwrap();
    // Rounding errors in a sum of random terms grow about as fast as their number.
    let tolerance = 2e-6 + 2e-8 * k as f64;
    for has_bias in [false, true] {
        compare((&left, &right, dtype, has_bias), tolerance, |rig| {
            let (a, b) = (rig.random(left.clone(), dtype), rig.random(right.clone(), dtype));
            let bias = rig.random(packed(&[n]).broadcast_to(&shape(m, n))?, dtype);
            let out = rig.output(&shape(m, n), dtype);
            rig.kernels.matmul(&a, &b, has_bias.then_some(&bias), &out).map(|()| out)
        });
    }
}

#[test]
fn tiled_products() {
    let _device = device();
    for sizes in [[33, 1, 65], [64, 16, 64], [65, 17, 129], [20, 0, 20], [0, 5, 20], [9, 2100, 70]] {
        for layouts in [[packed as Arrange, packed], [packed, column_major], [column_major, scattered]] {
            product_case(&[], sizes, layouts, Float32);
        }
    }
    product_case(&[2, 3], [18, 35, 67], [scattered, packed], Float32);
    product_case(&[], [17, 70_001, 17], [packed, column_major], Float32);
}

#[test]
fn thin_products() {
    let _device = device();
    for sizes in [[1, 1, 1], [1, 0, 9], [1, 777, 131], [131, 777, 1], [5, 40, 300], [1, 9001, 33], [1, 70_001, 1]] {
        for layouts in [[packed as Arrange, packed], [column_major, column_major]] {
            product_case(&[], sizes, layouts, Float32);
        }
    }
    product_case(&[5, 70], [3, 3, 3], [packed, scattered], Float32);
}

#[test]
fn half_products_round_once() {
    let _device = device();
    for dtype in [Float16, BFloat16] {
        product_case(&[], [19, 1500, 21], [packed, packed], dtype);
        product_case(&[2], [1, 300, 21], [packed, column_major], dtype);
    }
}

#[test]
fn products_work_in_pieces() {
    let _device = cramped_device();
    for dtype in [Float32, Float16] {
        product_case(&[], [1, 24, 700], [packed, column_major], dtype);
        product_case(&[], [2, 700, 24], [packed, packed], dtype);
        product_case(&[3], [70, 30, 50], [column_major, packed], dtype);
    }
}
