//! Random ops. Each draws from a [`Generator`](crate::Generator), and gives the same values on every device.

mod continuous;
mod discrete;
mod draw;
mod dropout;
mod sampling;
#[cfg(all(test, not(target_family = "wasm")))]
mod tests;

rows_of!(continuous, discrete, dropout, sampling);
