//! Copies a block of an operand into the order in which the micro-kernel reads it.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use super::matrix::Matrix;
use crate::cpu::vector::{MAX_LANES, Vector, transposed};

/// Copies `matrix` into row-major panels of `width` columns, a power of two no less than a vector, one after another.
///
/// # Safety
/// It needs the vector's instruction set, and `out` must have room for whole panels: the last vector of each row may be
/// written whole.
#[inline(always)]
pub unsafe fn pack<V: Vector>(matrix: &Matrix<V::Element>, width: usize, out: *mut V::Element) {
    let (rows, columns) = (matrix.rows().count(), matrix.columns().count());
    let place = |row: usize, column: usize| (column & !(width - 1)) * rows + row * width + (column & (width - 1));
    // SAFETY: all indices are in range, and `out` holds every panel.
    unsafe {
        if matrix.columns().is_dense() {
            // Several rows at a time, so that each panel gets whole cache lines.
            const BAND: usize = 8;
            for row in (0..rows).step_by(BAND) {
                let mut lines = [std::ptr::null(); BAND];
                for line in 0..BAND {
                    lines[line] = matrix.at((row + line).min(rows - 1), 0);
                }
                let mut column = 0;
                while column < columns {
                    let to = out.add(place(row, column));
                    if row + BAND <= rows && column + V::LANES <= columns {
                        for line in 0..BAND {
                            V::load(lines[line].add(column)).store(to.add(line * width));
                        }
                    } else {
                        for line in 0..BAND.min(rows - row) {
                            V::load_first(lines[line].add(column), columns - column).store(to.add(line * width));
                        }
                    }
                    column += V::LANES;
                }
            }
        } else if matrix.rows().is_dense() {
            for column in (0..columns).step_by(V::LANES) {
                let mut lines = [std::ptr::null(); MAX_LANES];
                for lane in 0..V::LANES {
                    lines[lane] = matrix.at(0, (column + lane).min(columns - 1));
                }
                for row in (0..rows).step_by(V::LANES) {
                    let mut square = [V::zero(); MAX_LANES];
                    for lane in 0..V::LANES {
                        square[lane] = V::load_first(lines[lane].add(row), rows - row);
                    }
                    let (square, to) = (transposed(square), out.add(place(row, column)));
                    for lane in 0..V::LANES {
                        if row + lane < rows {
                            square[lane].store(to.add(lane * width));
                        }
                    }
                }
            }
        } else {
            for row in 0..rows {
                for column in 0..columns {
                    *out.add(place(row, column)) = *matrix.at(row, column);
                }
            }
        }
    }
}
