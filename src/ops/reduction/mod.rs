//! Ops that fold dimensions away, or run along one.

mod covariance;
mod difference;
mod distance;
mod extreme;
mod moments;
mod norm;
mod reduced;
mod scan;
mod softmax;
mod sum;

pub(super) use difference::neighbours;
pub(super) use extreme::{pick, picked_gradient, shared_among_ties};
pub(super) use reduced::Reduced;
pub(super) use scan::{positions, scan};

rows_of!(covariance, difference, distance, extreme, moments, norm, scan, softmax, sum);
