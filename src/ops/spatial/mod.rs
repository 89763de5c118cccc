//! Ops on signals, images and volumes, whose last one to three dimensions are *axes* of space.

mod convolution;
mod convolve;
mod geometry;
mod max_pool;
mod patches;

rows_of!(convolution, convolve, max_pool, patches);
