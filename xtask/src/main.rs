//! The project's commands: `cargo xtask build`, `test`, `bench` and `web`.

mod bench;
mod checks;
mod cold;
mod fuzz;
mod generate;
mod models;
mod package;
mod shell;
mod ship;
mod tools;
mod variants;
mod wasm;

use std::{
    env,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;

use shell::Run;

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
    Web {
        /// The port to listen on.
        #[arg(long, default_value_t = 8080)]
        port: u16,
        /// Writes the site into this folder as static files, instead of serving it.
        #[arg(long, conflicts_with = "port", value_parser = |given: &str| path::absolute(given))]
        out: Option<PathBuf>,
        #[command(flatten)]
        build: package::Options,
    },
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
        Task::Examples => {
            package::build(package::Options::default())?;
            tools::vulkan_driver()?;
            shell::command("node --test --test-reporter=spec tests/js/examples.test.js")
                .env("CHROMIUM", tools::chromium()?)
                .run()
        }
        Task::Soak => {
            package::build(package::Options::default())?;
            shell::command("node --test --test-reporter=spec --test-concurrency=1")
                .args(["tests/js/fuzz.test.js", "tests/js/soak.test.js"])
                .envs([("CALLS", "1000000"), ("GPU_CALLS", "5000")])
                .env("CHROMIUM", tools::chromium()?)
                .run()
        }
        Task::Bench(options) => bench::run(&options),
        Task::Models(options) => models::run(&options),
        Task::Ship(options) => ship::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Web { port, out, build } => {
            package::build(build)?;
            let mut site = shell::command("node xtask/js/web.js");
            match out {
                Some(folder) => site.arg("--out").arg(folder).run(),
                None => site.arg("--port").arg(port.to_string()).run(),
            }
        }
    }
}

fn build(options: package::Options) -> Result<()> {
    let table = package::build(options)?;
    // A quick build is for the edit loop, and leaves tracked files alone.
    if options.quick { Ok(()) } else { shell::write(generate::REFERENCE, generate::reference(&table)) }
}
