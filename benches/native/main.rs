//! The workloads in cresset's Rust API. `cargo xtask bench` runs this with a job, and reads the measurement.

mod measure;
mod tasks;
mod workload;

use cresset::{Device, gpu};

use measure::Outcome;
use workload::{Job, Kind};

fn main() -> Outcome<()> {
    measure::answer_job(|job| {
        cresset::set_num_threads(job.threads)?;
        match job.kind {
            Kind::Queue => on_gpu(job),
            _ => {
                let mut measured = measure::calls(tasks::prepare(job)?, job, "eager")?;
                measured["peakBytes"] = Device::Cpu.memory_stats().peak_allocated_bytes.into();
                Ok(measured)
            }
        }
    })
}

fn on_gpu(job: &Job) -> Outcome<serde_json::Value> {
    gpu::init_blocking(gpu::Options::new())?;
    let adapter = gpu::info();
    if job.hardware_only && adapter.software {
        return Ok(measure::skip("too large for a software GPU"));
    }
    let config = format!("{}{}", adapter.name, if adapter.software { " (software)" } else { "" });
    measure::queue(tasks::prepare(job)?, job, &config)
}
