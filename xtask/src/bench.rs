//! `cargo xtask bench`: builds and fetches the contestants, and starts the race in `benches/race`.
//! With `--gpu` it builds the program or the page of `benches/gpu` instead.

use std::{
    env, fs,
    num::NonZeroUsize,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::{
    package,
    shell::{self, Run, command},
    tools,
};

const RACE: &str = "node benches/race/main.js";

/// Everyone but PyTorch, which always races, since its results are the answers.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Contestant {
    /// cresset from Rust.
    Native,
    /// cresset's wasm in Node.
    Node,
    /// cresset's wasm in Chromium.
    Chromium,
    /// Candle, from Rust.
    Candle,
    /// jax-js in Chromium.
    JaxJs,
    /// TensorFlow.js in Chromium.
    Tfjs,
    /// onnxruntime-web in Chromium.
    OrtWeb,
}

#[derive(clap::Args)]
pub struct Options {
    /// The workloads to run, if not all: by name, by group (`core`), or by how their names begin (`matmul`).
    only: Vec<String>,
    /// The contestants to race beside PyTorch, if not all.
    #[arg(long, value_delimiter = ',')]
    with: Vec<Contestant>,
    /// The threads that each contestant may use.
    #[arg(long, default_value = "1")]
    threads: NonZeroUsize,
    /// Races each workload this many times, and reports the median.
    #[arg(long, default_value = "1")]
    runs: NonZeroUsize,
    /// Checks the results only: unoptimised builds, and one sample.
    #[arg(long)]
    quick: bool,
    /// Races the package that is in pkg/dist, instead of building it.
    #[arg(long)]
    no_build: bool,
    /// Prints JSON instead of tables.
    #[arg(long)]
    json: bool,
    /// Instead of the race, checks and times the GPU's kernels, with a program that can be copied to another machine.
    #[arg(long, conflicts_with_all = ["with", "threads", "runs", "json"])]
    gpu: bool,
    /// With --gpu: only builds that program.
    #[arg(long, requires = "gpu", conflicts_with = "page")]
    no_run: bool,
    /// With --gpu: serves the page that races the peers on WebGPU. With --quick too, checks it in Chromium.
    #[arg(long, requires = "gpu", conflicts_with = "only")]
    page: bool,
}

impl Options {
    fn cargo_build(&self) -> Command {
        command(if self.quick { "cargo build --profile dev" } else { "cargo build --profile release" })
    }

    fn build_package(&self) -> Result<()> {
        if !self.no_build {
            package::build(package::Options { quick: self.quick, ..Default::default() })?;
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    match (options.gpu, options.page) {
        (false, _) => race(options),
        (true, false) => gpu_program(options),
        (true, true) => gpu_page(options),
    }
}

/// Puts the program and PyTorch's script in one folder, and runs the program there.
fn gpu_program(options: &Options) -> Result<()> {
    let folder = shell::target().join("gpu-benchmark");
    let program = folder.join(format!("cresset-gpu{}", env::consts::EXE_SUFFIX));
    for script in ["pytorch.py", "pytorch_gpu.py"] {
        shell::write(folder.join(script), shell::read(Path::new("benches/python").join(script))?)?;
    }
    fs::copy(executable(options.cargo_build().args(["--bench", "gpu"]))?, &program)?;
    eprintln!("{} holds the program, and needs nothing else", folder.display());
    if options.no_run {
        return Ok(());
    }
    let results = folder.join("results.json");
    let mut run = Command::new(program);
    run.arg("--save").arg(&results).args(options.quick.then_some("--quick")).args(&options.only);
    ensure!(run.status()?.success(), "the GPU benchmark failed");
    eprintln!("\nTo race PyTorch: python {} {}", folder.join("pytorch_gpu.py").display(), results.display());
    Ok(())
}

fn gpu_page(options: &Options) -> Result<()> {
    tools::node_modules()?;
    options.build_package()?;
    bundle_peers()?;
    let mut server = command("node benches/gpu/serve.js");
    if options.quick {
        server.arg("--quick").env("CHROMIUM", tools::chromium()?);
    }
    ensure!(server.status()?.success(), "the page did not finish, or cresset failed a workload");
    Ok(())
}

fn race(options: &Options) -> Result<()> {
    use Contestant::*;

    let contestants = if options.with.is_empty() { Contestant::value_variants() } else { &options.with };
    let has_any = |wanted: &[Contestant]| wanted.iter().any(|contestant| contestants.contains(contestant));

    tools::node_modules()?;
    // A slip in a name should not cost the builds.
    command(RACE).arg("--check-filters").args(&options.only).run()?;

    let mut race = command(RACE);
    race.env("CRESSET_PYTHON", tools::pytorch()?);
    if has_any(&[Native]) {
        race.env("CRESSET_NATIVE", executable(options.cargo_build().args(["--bench", "native"]))?);
    }
    if has_any(&[Candle]) {
        let mut cargo = options.cargo_build();
        cargo.arg("--locked").arg("--target-dir").arg(path::absolute(shell::target().join("candle"))?);
        race.env("CRESSET_CANDLE", executable(cargo.current_dir("benches/peers/candle"))?);
    }
    if has_any(&[Node, Chromium]) {
        options.build_package()?;
    }
    if has_any(&[JaxJs, Tfjs, OrtWeb]) {
        bundle_peers()?;
    }
    if has_any(&[Chromium, JaxJs, Tfjs, OrtWeb]) {
        race.env("CHROMIUM", tools::chromium()?);
    }

    let names = contestants.iter().filter_map(|contestant| Some(contestant.to_possible_value()?.get_name().to_owned()));
    race.arg(format!("--contestants={}", names.collect::<Vec<_>>().join(",")))
        .args([format!("--threads={}", options.threads), format!("--runs={}", options.runs)])
        .args(options.quick.then_some("--quick"))
        .args(options.json.then_some("--json"))
        .args(&options.only);
    ensure!(race.status()?.success(), "the race did not finish, or cresset failed a workload");
    Ok(())
}

/// Runs a `cargo build` of one program, and returns its path.
fn executable(build: &mut Command) -> Result<PathBuf> {
    let messages = build.arg("--message-format=json-render-diagnostics").read()?;
    let path_in = |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(path_in).context("cargo built no program")
}

fn bundle_peers() -> Result<()> {
    let peers = Path::new("benches/peers");
    shell::unless_current(&peers.join("node_modules/stamp"), &[&peers.join("package-lock.json")], || {
        command("npm ci --ignore-scripts").current_dir(peers).run()
    })?;
    command("node benches/peers/bundle.js").run()
}
