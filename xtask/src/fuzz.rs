//! `cargo xtask fuzz`: runs libFuzzer on the file parsers, one at a time.

use std::process::Command;

use anyhow::Result;

use crate::shell::{self, Run, command};

/// As `PARSERS` in `tests/files/parsers.rs`.
const PARSERS: [&str; 9] = ["pickle", "zip", "legacy", "npy", "index", "safetensors", "header", "structure", "export"];
/// The coverage that guides libFuzzer, which a stable rustc can add.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Options {
    /// The parsers to fuzz.
    #[arg(value_parser = PARSERS, default_values = PARSERS)]
    parsers: Vec<String>,
    /// How long to fuzz each.
    #[arg(long, default_value_t = 300)]
    seconds: u32,
}

pub fn run(Options { parsers, seconds }: &Options) -> Result<()> {
    let (folder, host) = (shell::target().join("fuzz"), command("rustc --print host-tuple").read()?);
    shell::write("fuzz/Cargo.lock", shell::read("Cargo.lock")?)?;
    // Naming the target keeps the flags away from build scripts.
    command("cargo build --manifest-path fuzz/Cargo.toml --target")
        .arg(&host)
        .env("CARGO_TARGET_DIR", &folder)
        .env("RUSTFLAGS", COVERAGE)
        .run()?;
    parsers.iter().try_for_each(|parser| {
        let corpus = folder.join("corpus").join(parser);
        Command::new(folder.join(&host).join("debug/cresset-fuzz"))
            .arg(&corpus)
            .args([format!("-max_total_time={seconds}"), format!("-artifact_prefix={}-", corpus.display())])
            .args(["-verbosity=0", "-print_funcs=0", "-print_final_stats=1", "-timeout=60"])
            .env("CRESSET_PARSER", parser)
            .run()
    })
}
