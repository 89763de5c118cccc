//! What the examples share.
#![allow(dead_code, reason = "each example uses a part")]

pub mod download;

use cresset::Device;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The device that was asked for, or else the GPU if it is hardware, with a description of it.
pub fn pick_device(asked: Option<Device>) -> Result<(Device, String)> {
    #[cfg(feature = "gpu")]
    if asked.map_or_else(cresset::gpu::is_available, |device| device == Device::Gpu) {
        cresset::gpu::init_blocking(cresset::gpu::Options::new())?;
        return Ok((Device::Gpu, format!("the GPU, {}", cresset::gpu::info().name)));
    }
    match asked {
        None | Some(Device::Cpu) => Ok((Device::Cpu, format!("the CPU, {} threads", cresset::num_threads()))),
        Some(other) => Err(format!("this build has no {other} device").into()),
    }
}

/// Runs a program, and prints its error as a sentence.
pub fn run(program: impl FnOnce() -> Result<()>) -> std::process::ExitCode {
    let Err(error) = program() else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}
