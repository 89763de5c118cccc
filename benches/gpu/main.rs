//! Checks cresset's GPU kernels against its CPU, and times them. It is one program, which needs no file and no network.

#[expect(dead_code, reason = "only its inputs and fingerprints are shared")]
#[path = "../native/workload.rs"]
mod seeded;
mod tasks;
mod variants;
mod workload;

use std::{error::Error, fs, path::PathBuf, process::ExitCode, time::Instant};

use clap::Parser;
use cresset::{Device, Result, gpu};
use serde_json::{Value, json};

use tasks::Task;
use workload::Workload;

const SAMPLES: usize = 7;
const SAMPLE_SECONDS: f64 = 0.2;

/// Checks cresset's GPU kernels against its CPU, and times them.
#[derive(Parser)]
struct Options {
    /// The workloads to time, if not all, by how their names begin.
    only: Vec<String>,
    /// Shrinks every workload, and takes one sample: the results are checked, and the times mean nothing.
    #[arg(long)]
    quick: bool,
    /// Where to write the results, for `pytorch_gpu.py`.
    #[arg(long)]
    save: Option<PathBuf>,
    /// What `cargo bench` passes.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let mut workloads = Workload::all(options.quick);
    let names: Vec<_> = workloads.iter().map(|workload| &*workload.name).collect();
    if let Some(unknown) = options.only.iter().find(|start| !names.iter().any(|name| name.starts_with(*start))) {
        return Err(format!("there is no workload {unknown}; there are {}", names.join(", ")).into());
    }
    workloads.retain(|it| options.only.is_empty() || options.only.iter().any(|start| it.name.starts_with(start)));

    gpu::init_blocking(gpu::Options::new())?;
    let adapter = gpu::info();
    if adapter.software && !options.quick {
        return Err(format!("{} is emulated, so its times would mean nothing; --quick checks it", adapter.name).into());
    }
    println!("{}{}", adapter.name, if options.quick { ". With --quick, the times mean nothing." } else { "" });

    // A fault in one kernel should not hide how the others do.
    let mut failures = 0;
    let mut report = |workload: &Workload, error| {
        println!("{}: FAILED: {error}", workload.name);
        failures += 1;
    };
    let variants = variants::all();
    let agreeing = variants.iter().filter(|it| checked(it).map_err(|error| report(it, error)).is_ok()).count();
    println!("{agreeing} of {} kernel variants agree with the CPU.\n", variants.len());

    println!("{:<18}{:>12}{:>12}{:>12}", "workload", "dispatches", "ms", "rate");
    let mut results = Vec::new();
    for workload in &workloads {
        results.extend(measured(workload, options.quick).map_err(|error| report(workload, error)));
    }
    if let Some(path) = &options.save {
        let saved = json!({ "version": 1, "adapter": adapter.name, "quick": options.quick, "results": results });
        fs::write(path, saved.to_string()).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    if failures > 0 { Err(format!("{failures} failed").into()) } else { Ok(()) }
}

/// The workload's task on the GPU, and the results of its second call, which are held to the CPU's.
fn checked(workload: &Workload) -> Result<(Task, Vec<f32>), Box<dyn Error>> {
    let second_results = |device| -> Result<_> {
        let mut task = tasks::prepare(workload, device)?;
        task()?;
        let results =
            task()?.iter().map(|result| result.float()?.to_vec_blocking()).collect::<Result<Vec<Vec<f32>>>>()?;
        Ok((task, results))
    };
    let (expected, (task, actual)) = (second_results(Device::Cpu)?.1, second_results(Device::Gpu)?);
    for (expected, actual) in expected.iter().zip(&actual) {
        let allowed = expected.iter().fold(0.0, |most, value| value.abs().max(most)) * workload.tolerance() as f32;
        let agrees = |at: &usize| (actual[*at] - expected[*at]).abs() <= allowed;
        if let Some(at) = (0..expected.len()).find(|at| !agrees(at)) {
            return Err(format!("element {at} is {}, and on the CPU {}", actual[at], expected[at]).into());
        }
    }
    Ok((task, actual.concat()))
}

/// Prints the workload's row, and gives what `pytorch_gpu.py` needs to run the same.
fn measured(workload: &Workload, quick: bool) -> Result<Value, Box<dyn Error>> {
    let (mut task, result) = checked(workload)?;
    let mut timed = |calls: u32| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| task().map(drop))?;
        gpu::synchronize_blocking()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    // Doubling the calls until they fill a sample also brings the GPU's clock up.
    let mut calls = 2;
    while !quick && timed(calls)? * f64::from(calls) < SAMPLE_SECONDS {
        calls *= 2;
    }
    let before = gpu::stats().dispatches;
    let mut samples = (0..if quick { 1 } else { SAMPLES }).map(|_| timed(calls)).collect::<Result<Vec<_>>>()?;
    let dispatches = (gpu::stats().dispatches - before) as f64 / f64::from(calls) / samples.len() as f64;
    samples.sort_by(f64::total_cmp);
    let seconds = samples[samples.len() / 2];

    let rate = workload.work().map(|(amount, unit)| format!("{:>12.1} {unit}", amount / seconds / 1e9));
    println!("{:<18}{dispatches:>12.1}{:>12.3}{}", workload.name, seconds * 1e3, rate.unwrap_or_default());
    let (check, tolerance) = (seeded::fingerprint(&result), workload.tolerance());
    Ok(json!({ "workload": workload, "ms": seconds * 1e3, "check": check, "tolerance": tolerance }))
}
