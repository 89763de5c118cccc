//! Ops on signals, images and volumes, whose last one to three dimensions are *axes* of space.

mod average_pool;
mod convolution;
mod convolve;
mod geometry;
mod grid_sample;
mod interpolate;
mod max_pool;
mod patches;
mod taps;
mod unpool;

pub(super) use average_pool::{Divisor, sliding_average};
pub(super) use unpool::unpool;

rows_of!(average_pool, convolution, convolve, grid_sample, interpolate, max_pool, patches, unpool);
