//! Matrix products.

use std::cell::Cell;

use super::{cramped_device, device, device_with, rig::*};
use crate::{
    DType::{self, *},
    tensor::Layout,
};

type Arrange = fn(&[usize]) -> Layout;

fn column_major(shape: &[usize]) -> Layout {
    Layout::dense(shape, 0..shape.len()).unwrap()
}

thread_local! {
    static LAST_PRODUCT: Cell<(&'static str, bool, usize)> = const { Cell::new(("", false, 0)) };
}

/// Keeps the kernel that a product took, whether its tiles were wide, and into how many parts its sum was split.
pub fn note_product(kernel: &'static str, is_wide: bool, parts: usize) {
    LAST_PRODUCT.set((kernel, is_wide, parts));
}

/// Every line starts on a multiple of 4, and has a gap after it. If `by_columns`, the columns are the lines.
fn aligned(shape: &[usize], by_columns: bool) -> Layout {
    let (rank, mut padded) = (shape.len(), shape.to_vec());
    let order = if by_columns { [rank - 2, rank - 1] } else { [rank - 1, rank - 2] };
    padded[order[0]] = (shape[order[0]] + 1).next_multiple_of(4);
    let dense = Layout::dense(&padded, order.into_iter().chain((0..rank - 2).rev())).unwrap();
    Layout { shape: shape.into(), offset: 12, ..dense }
}

/// The four ways in which two factors can allow vector loads.
fn quad_forms() -> [[Arrange; 2]; 4] {
    let [rows, columns]: [Arrange; 2] = [|shape| aligned(shape, false), |shape| aligned(shape, true)];
    [[rows, rows], [rows, columns], [columns, rows], [columns, columns]]
}

/// The right factor and the bias are shared by all but the last batch dimension. Every result must be exact.
fn product_case(batches: &[usize], [m, k, n]: [usize; 3], layouts: [Arrange; 2], dtype: DType) {
    let shape = |rows, columns| [batches, &[rows, columns]].concat();
    let left = layouts[0](&shape(m, k));
    let right = layouts[1](&shape(k, n)[batches.len().saturating_sub(1)..]);
    for has_bias in [false, true] {
        compare((&left, &right, dtype, has_bias), 0.0, |rig| {
            let [a, b] = [&left, &right].map(|layout| rig.island_of(layout.clone(), dtype, Rig::sixteenth));
            let b = b.with_layout(b.layout.broadcast_to(&shape(k, n))?);
            let bias = rig.drawn(packed(&[n]).broadcast_to(&shape(m, n))?, dtype, Rig::sixteenth);
            let out = rig.drawn(packed(&shape(m, n)), dtype, |_| f64::NAN);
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
fn tiles_of_quads() {
    for is_wide in [false, true] {
        let _device = if is_wide { device_with(|limits| limits.least_wide_tiles = 0) } else { device() };
        for layouts in quad_forms() {
            for (sizes, parts) in [([65, 1, 67], 1), ([128, 32, 128], 1), ([255, 37, 197], 1), ([66, 2102, 71], 3)] {
                product_case(&[], sizes, layouts, Float32);
                // At a depth of 1 a factor does not run deep, so these layouts may not allow vector loads.
                assert!(sizes[1] == 1 || LAST_PRODUCT.get() == ("kernel_tiled_quads", is_wide, parts), "{sizes:?}");
            }
        }
        for (batches, dtype) in [(&[2, 3][..], Float32), (&[], Float16), (&[], BFloat16)] {
            product_case(batches, [70, 43, 66], quad_forms()[3], dtype);
            assert_eq!(LAST_PRODUCT.get(), ("kernel_tiled_quads", is_wide, 1));
        }
    }
}

#[test]
fn thin_products_of_quads() {
    let _device = device();
    for layouts in [quad_forms()[0], quad_forms()[3]] {
        for sizes in [[1, 4, 9], [1, 772, 131], [131, 772, 1], [7, 44, 301], [1, 70_004, 9]] {
            product_case(&[], sizes, layouts, Float32);
            assert_eq!((LAST_PRODUCT.get().0, LAST_PRODUCT.get().2 > 1), ("kernel_thin_quads", sizes[1] > 70_000));
        }
        // A depth that ends inside a quad.
        product_case(&[], [1, 773, 131], layouts, Float32);
        for (batches, dtype) in [(&[2, 3][..], Float32), (&[], Float16), (&[], BFloat16)] {
            product_case(batches, [2, 300, 21], layouts, dtype);
            assert_eq!(LAST_PRODUCT.get().0, "kernel_thin_quads");
        }
    }
}

#[test]
fn the_products_of_decoding_are_not_split() {
    let _device = device();
    let mut rig = Rig::on(crate::Device::Gpu);
    for ([k, n], by_columns) in [[768, 2304], [3072, 768]].into_iter().flat_map(|sizes| [(sizes, false), (sizes, true)])
    {
        let weight = rig.holding(&vec![0f32; k * n], &[k, n], Float32);
        let weight = if by_columns { weight.with_layout(column_major(&[k, n])) } else { weight };
        rig.kernels.matmul(&rig.input(&[1, k], Float32), &weight, None, &rig.output(&[1, n], Float32)).unwrap();
        assert_eq!(LAST_PRODUCT.get(), ("kernel_thin_quads", false, 1));
    }
}

#[test]
fn half_precision_products_round_once() {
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
        product_case(&[], [72, 40, 56], quad_forms()[1], dtype);
    }
}
