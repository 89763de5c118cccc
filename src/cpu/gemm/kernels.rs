//! Fits the micro-kernels to each instruction set's registers.
//!
//! Each is written once for any [`Vector`], and inlined here into a function that enables the vector's instruction set.
//! They use no closures, which would not be inlined.

use super::{
    matrix::{Matrix, Rows},
    micro::{self, Tile},
    pack, skinny, transform,
};
use crate::cpu::{
    Isa,
    number::Float,
    vector::{self, Vector},
};

/// Adds the product of two matrices to rows of its shape.
pub type Accumulate<T> = unsafe fn(&Matrix<T>, &Matrix<T>, Rows<T>);

/// One of the changes of basis in [`transform`].
pub type Transform<T> = unsafe fn(&Matrix<T>, Rows<T>);

pub type TileKernel<T> = unsafe fn(&Tile<T>);

/// The innermost loops for one vector type. This processor has its instruction set; the rest of each loop's contract
/// stands at its generic source.
pub struct Kernels<T: 'static> {
    pub lanes: usize,
    /// The shape of a whole tile.
    pub rows: usize,
    pub columns: usize,
    /// Rows, columns and kernel, from the smallest. The last is a whole tile.
    pub tiles: &'static [(usize, usize, TileKernel<T>)],
    /// How many columns of the right operand are packed at a time, to stay in the second-level cache.
    pub block_columns: usize,
    /// For one row, and for many.
    pub dots: [Accumulate<T>; 2],
    pub scaled_rows: Accumulate<T>,
    pub pack: unsafe fn(&Matrix<T>, usize, *mut T),
    pub image_points: Transform<T>,
    pub filter_points: Transform<T>,
    pub from_points: Transform<T>,
}

impl<T> Kernels<T> {
    /// The smallest kernel that covers a tile.
    pub fn tile(&self, rows: usize, columns: usize) -> TileKernel<T> {
        self.tiles.iter().find(|tile| tile.0 >= rows && tile.1 >= columns).expect("the last is a whole tile").2
    }
}

/// The columns that one row meets at a time, and the vectors of each in a turn. V8 does best with few pointers, each of
/// which takes a whole cache line.
const ONE_ROW: (usize, usize) = if cfg!(target_family = "wasm") { (4, 4) } else { (8, 1) };

/// The [`Kernels`] of a vector type. `tiles` are rows × vectors, `dots` is the rows × columns that are found at a time
/// when there are many rows, and `block` is [`Kernels::block_columns`].
macro_rules! kernels {
    (
        $(#[$features:meta])? $V:ty,
        tiles: $($rows:literal x $width:literal),+;
        dots: $dot_rows:literal x $dot_columns:literal;
        block: $block:literal
    ) => {{
        type T = <$V as Vector>::Element;
        $(#[$features])?
        unsafe fn tile<const R: usize, const W: usize>(tile: &Tile<T>) {
            // SAFETY: the function enables the vector's instruction set, and passes its caller's promise on.
            unsafe { micro::tile::<$V, R, W>(tile) }
        }
        $(#[$features])?
        unsafe fn dots<const R: usize, const C: usize, const W: usize>(a: &Matrix<T>, b: &Matrix<T>, out: Rows<T>) {
            // SAFETY: as in `tile`.
            unsafe { skinny::dots::<$V, R, C, W>(a, b, out) }
        }
        $(#[$features])?
        unsafe fn scaled_rows(a: &Matrix<T>, b: &Matrix<T>, out: Rows<T>) {
            // SAFETY: as in `tile`.
            unsafe { skinny::scaled_rows::<$V, { if size_of::<$V>() == 16 { 8 } else { 4 } }>(a, b, out) }
        }
        $(#[$features])?
        unsafe fn pack(matrix: &Matrix<T>, width: usize, out: *mut T) {
            // SAFETY: as in `tile`.
            unsafe { pack::pack::<$V>(matrix, width, out) }
        }
        $(#[$features])?
        unsafe fn to_points<const SIDE: usize>(squares: &Matrix<T>, points: Rows<T>) {
            // SAFETY: as in `tile`.
            unsafe { transform::to_points::<$V, SIDE>(squares, points) }
        }
        $(#[$features])?
        unsafe fn from_points(points: &Matrix<T>, out: Rows<T>) {
            // SAFETY: as in `tile`.
            unsafe { transform::from_points::<$V>(points, out) }
        }
        &const {
            let (rows, width) = *[$(($rows, $width)),+].last().unwrap();
            Kernels {
                lanes: <$V>::LANES,
                rows,
                columns: width * <$V>::LANES,
                tiles: &[$(($rows, $width * <$V>::LANES, tile::<$rows, $width>)),+],
                block_columns: $block,
                dots: [dots::<1, { ONE_ROW.0 }, { ONE_ROW.1 }>, dots::<$dot_rows, $dot_columns, 1>],
                scaled_rows,
                pack,
                image_points: to_points::<4>,
                filter_points: to_points::<3>,
                from_points,
            }
        }
    }};
}

/// A float that matrices can be multiplied in.
pub trait Element: Float {
    /// The fastest kernels that this processor can run.
    fn kernels() -> &'static Kernels<Self>;
}

impl Element for f32 {
    fn kernels() -> &'static Kernels<f32> {
        match Isa::best() {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => kernels! {
                #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")] vector::Avx512,
                tiles: 4 x 2, 12 x 1, 8 x 2, 12 x 2; dots: 4 x 4; block: 512
            },
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => kernels! {
                #[target_feature(enable = "avx2,fma")] vector::Avx2,
                tiles: 2 x 2, 6 x 1, 4 x 2, 6 x 2; dots: 3 x 4; block: 256
            },
            #[cfg(target_arch = "aarch64")]
            Isa::Baseline => kernels!(vector::Baseline, tiles: 6 x 2, 3 x 4, 6 x 4; dots: 4 x 4; block: 256),
            // Unrolling is out in wasm, so a fifth row helps to pay for the loop.
            #[cfg(target_family = "wasm")]
            Isa::Baseline => kernels!(vector::Baseline, tiles: 2 x 2, 4 x 2, 5 x 2; dots: 2 x 4; block: 256),
            #[cfg(not(any(target_arch = "aarch64", target_family = "wasm")))]
            Isa::Baseline => kernels!(vector::Baseline, tiles: 4 x 2; dots: 2 x 4; block: 256),
        }
    }
}

impl Element for f64 {
    fn kernels() -> &'static Kernels<f64> {
        match Isa::best() {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 | Isa::Avx512 => kernels! {
                #[target_feature(enable = "avx2,fma")] vector::Avx2Double, tiles: 6 x 2; dots: 1 x 8; block: 128
            },
            Isa::Baseline => kernels!([f64; 2], tiles: 4 x 2; dots: 1 x 8; block: 128),
        }
    }
}
