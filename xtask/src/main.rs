//! The project's commands. `cargo xtask --help` lists them.

mod bench;
mod checks;
mod cold;
mod fuzz;
mod generate;
mod long_checks;
mod models;
mod package;
mod shell;
mod ship;
mod site;
mod tools;
mod variants;
mod wasm;

use std::{env, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

/// Builds, checks and serves cresset. Each command fetches the tools that it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Makes the npm package in pkg/dist, and the reference page docs/ops.md.
    Build(package::Options),
    /// Runs every check.
    Test(checks::Options),
    /// Runs `generate` and `train` at full size, from Rust, Node and Chromium, and checks their results.
    Examples,
    /// Makes a million hostile calls of the ops, and trains for 5,000 steps with no clean-up.
    Soak,
    /// Races cresset against PyTorch, Candle and the browser peers, and checks every result.
    Bench(bench::Options),
    /// Exports models from PyTorch, and holds cresset to their outputs and gradients.
    Models(models::Options),
    /// Installs the package in every bundler, browser and runtime, and checks the crate for other systems.
    Ship(ship::Options),
    /// Fuzzes the file parsers.
    Fuzz(fuzz::Options),
    /// Builds the package, and serves the demos of web/ on loopback.
    Web(site::Options),
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> Result<()> {
    let this_crate = env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
    env::set_current_dir(Path::new(&this_crate).join(".."))?;
    match task {
        Task::Build(options) => build(options),
        Task::Test(options) => checks::run(&options),
        Task::Examples => long_checks::examples(),
        Task::Soak => long_checks::soak(),
        Task::Bench(options) => bench::run(&options),
        Task::Models(options) => models::run(&options),
        Task::Ship(options) => ship::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Web(options) => site::run(options),
    }
}

fn build(options: package::Options) -> Result<()> {
    let table = package::build(options)?;
    // A quick build is for the edit loop, and leaves tracked files alone.
    if options.quick { Ok(()) } else { shell::write(generate::REFERENCE, generate::reference(&table)) }
}
