//! What the examples share.
#![allow(dead_code, reason = "each example uses a part")]

pub mod download;

use cresset::{Device, gpu};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The device that was asked for, or else the GPU if it is hardware, with a description of it.
pub fn pick_device(asked: Option<Device>) -> Result<(Device, String)> {
    let device = asked.unwrap_or_else(|| if gpu::is_available() { Device::Gpu } else { Device::Cpu });
    if device == Device::Cpu {
        return Ok((device, format!("the CPU, {} threads", cresset::num_threads())));
    }
    gpu::init_blocking(gpu::Options::new())?;
    Ok((device, format!("the GPU, {}", gpu::info().name)))
}

/// Runs a program, and prints its error as a sentence.
pub fn run(program: impl FnOnce() -> Result<()>) -> std::process::ExitCode {
    let Err(error) = program() else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}
