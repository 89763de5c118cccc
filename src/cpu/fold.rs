//! Folds of dense runs, in an order that is fixed, so that every instruction set gives the same bits.

use super::number::Number;
use crate::kernel::Fold;

/// Independent accumulators: enough to hide an addition's latency, few enough for 16 narrow registers.
const LANES: usize = 32;
/// The longest run for [`fold_lanes`] that keeps a sum's accuracy.
pub(super) const BLOCK: usize = 2048;

/// The fold of nothing.
#[inline(always)]
pub(super) fn identity<T: Number>(fold: Fold) -> T {
    match fold {
        Fold::Sum => T::ZERO,
        Fold::Product => T::ONE,
        Fold::Max => T::LEAST,
        Fold::Min => T::GREATEST,
    }
}

#[inline(always)]
pub(super) fn combine<T: Number>(fold: Fold, a: T, b: T) -> T {
    with_fold!(fold, combine => combine(a, b))
}

/// Folds `term` of each value.
#[inline(always)]
pub(super) fn fold_lanes<T: Number>(
    values: &[T],
    identity: T,
    term: impl Fn(T) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut total = identity;
    if !groups.is_empty() {
        let mut lanes = [identity; LANES];
        for group in groups {
            for lane in 0..LANES {
                lanes[lane] = combine(lanes[lane], term(group[lane]));
            }
        }
        // Hidden from the optimiser, which otherwise narrows the loop's vectors to suit the tree below.
        let mut lanes = std::hint::black_box(lanes);
        for width in [16, 8, 4, 2, 1] {
            for lane in 0..width {
                lanes[lane] = combine(lanes[lane], lanes[lane + width]);
            }
        }
        total = lanes[0];
    }
    for &value in rest {
        total = combine(total, term(value));
    }
    total
}

vectorized! {
    pub(super) fn fold_block<T: Number>(fold: Fold, values: &[T]) -> T {
        with_fold!(fold, combine => fold_lanes(values, identity(fold), |value| value, combine))
    }
}

/// Folds a run of any length, by `block` on its parts and pairwise above.
pub(super) fn pairwise<T: Number>(fold: Fold, values: &[T], block: &dyn Fn(&[T]) -> T) -> T {
    if values.len() <= BLOCK {
        return block(values);
    }
    let (left, right) = values.split_at((values.len() / 2).next_multiple_of(BLOCK));
    combine(fold, pairwise(fold, left, block), pairwise(fold, right, block))
}

pub(super) fn fold_run<T: Number>(fold: Fold, values: &[T]) -> T {
    pairwise(fold, values, &|block| fold_block(fold, block))
}

vectorized! {
    /// Folds each value into its own total.
    pub(super) fn fold_into<T: Number>(fold: Fold, totals: &mut [T], values: &[T]) {
        with_fold!(fold, combine => {
            for (total, &value) in totals.iter_mut().zip(values) {
                *total = combine(*total, value);
            }
        })
    }
}
