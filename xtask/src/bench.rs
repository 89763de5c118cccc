//! `cargo xtask bench`: builds and fetches the contestants, and starts the race in `benches/race`.

use std::{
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
}

pub fn run(options: &Options) -> Result<()> {
    use Contestant::*;

    let contestants = if options.with.is_empty() { Contestant::value_variants() } else { &options.with };
    let has_any = |wanted: &[Contestant]| wanted.iter().any(|contestant| contestants.contains(contestant));
    let build = format!("cargo build --profile {}", if options.quick { "dev" } else { "release" });

    tools::node_modules()?;
    // A slip in a name should not cost the builds.
    command(RACE).arg("--check-filters").args(&options.only).run()?;

    let mut race = command(RACE);
    race.env("CRESSET_PYTHON", tools::pytorch()?);
    if has_any(&[Native]) {
        race.env("CRESSET_NATIVE", executable(command(&build).args(["--bench", "native"]))?);
    }
    if has_any(&[Candle]) {
        let mut cargo = command(&build);
        cargo.arg("--locked").arg("--target-dir").arg(path::absolute(shell::target().join("candle"))?);
        race.env("CRESSET_CANDLE", executable(cargo.current_dir("benches/peers/candle"))?);
    }
    if has_any(&[Node, Chromium]) && !options.no_build {
        package::build(package::Options { quick: options.quick, ..Default::default() })?;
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
