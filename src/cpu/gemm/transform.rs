//! The three changes of basis in Winograd's convolution F(2×2, 3×3), for a vector of squares at a time.
//!
//! `convolution::winograd` calls them. They are here to be compiled for each instruction set with the other kernels.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use super::matrix::{Matrix, Rows};
use crate::cpu::{number::Float, vector::Vector};

/// Each column of `squares` is `SIDE × SIDE` values, and becomes 4×4 points: for a `SIDE` of 4, those of a piece of an
/// image, and for 3, those of a filter.
///
/// # Safety
/// It needs the vector's instruction set. The rows of both must be dense, and valid up to a whole number of vectors.
#[inline(always)]
pub unsafe fn to_points<V: Vector, const SIDE: usize>(squares: &Matrix<V::Element>, points: Rows<V::Element>) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut lines = [[std::ptr::null(); SIDE]; SIDE];
        for index in 0..SIDE * SIDE {
            lines[index / SIDE][index % SIDE] = squares.at(index, 0);
        }
        let mut at = 0;
        while at < squares.columns().count() {
            let mut columns = [[V::zero(); 4]; 4];
            for i in 0..SIDE {
                let mut row = [V::zero(); 4];
                for j in 0..SIDE {
                    row[j] = V::load(lines[i][j].add(at));
                }
                [columns[0][i], columns[1][i], columns[2][i], columns[3][i]] = spread::<V, SIDE>(row);
            }
            for j in 0..4 {
                let column = spread::<V, SIDE>(columns[j]);
                for i in 0..4 {
                    column[i].store(points.at(4 * i + j, at));
                }
            }
            at += V::LANES;
        }
    }
}

/// The change of basis along one axis, from `SIDE` values to 4 points.
#[inline(always)]
unsafe fn spread<V: Vector, const SIDE: usize>([a, b, c, d]: [V; 4]) -> [V; 4] {
    // SAFETY: the caller has the instruction set.
    unsafe {
        if SIDE == 4 {
            return [a.sub(c), b.add(c), c.sub(b), b.sub(d)];
        }
        let half = V::splat(Float::from_f64(0.5));
        let upper = V::zero().add_product(half, a.add(c).add(b));
        [a, upper, upper.sub(b), c]
    }
}

/// Each column of `points` becomes a 2×2 piece of the two rows of `out`.
///
/// # Safety
/// As for [`to_points`], and the rows of `points` must be evenly spaced.
#[inline(always)]
pub unsafe fn from_points<V: Vector>(points: &Matrix<V::Element>, out: Rows<V::Element>) {
    // SAFETY: the caller's promise.
    unsafe {
        let (rows, mut at) = (Rows::read_only(points.at(0, 0), points.rows().offset(1)), 0);
        while at < points.columns().count() {
            let mut halves = [[V::zero(); 4]; 2];
            for j in 0..4 {
                let mut column = [V::zero(); 4];
                for i in 0..4 {
                    column[i] = V::load(rows.at(4 * i + j, at));
                }
                [halves[0][j], halves[1][j]] = collect(column);
            }
            for i in 0..2 {
                let [left, right] = collect(halves[i]);
                let [first, second] = left.zip(right);
                first.store(out.at(i, 2 * at));
                second.store(out.at(i, 2 * at + V::LANES));
            }
            at += V::LANES;
        }
    }
}

/// The change of basis along one axis, from 4 points to 2 outputs.
#[inline(always)]
unsafe fn collect<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 2] {
    // SAFETY: the caller has the instruction set.
    unsafe { [a.add(b).add(c), b.sub(c).sub(d)] }
}
