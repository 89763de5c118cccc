//! `cargo xtask ship`: whether the npm package and the crate work wherever people put them.

use anyhow::Result;
use clap::ValueEnum;

use crate::{
    package,
    shell::{Run, command},
    tools,
};

/// Arm, macOS and Windows.
const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The packed tarball trains in each bundler, browser and runtime, and its package.json passes the linters.
    Npm,
    /// The crate builds from the files that `cargo package` takes.
    Crate,
    /// The crate passes `cargo check` for Arm, macOS and Windows.
    Targets,
}

#[derive(clap::Args)]
pub struct Options {
    /// The parts to check, if not all.
    only: Vec<Part>,
    /// A pattern for the names of the settings to install the tarball in.
    #[arg(long, default_value = ".")]
    settings: String,
}

pub fn run(Options { only, settings }: &Options) -> Result<()> {
    let is_wanted = |part| only.is_empty() || only.contains(&part);
    if is_wanted(Part::Npm) {
        package::build(package::Options::default())?;
        // Deno's WebGPU needs it.
        tools::vulkan_driver()?;
        command("node --test --test-reporter=spec tests/js/install.test.js")
            .env("SETTINGS", settings)
            .env("CHROMIUM", tools::chromium()?)
            .env("FIREFOX", tools::firefox()?)
            .run()?;
    }
    if is_wanted(Part::Crate) {
        command("cargo package --package cresset --allow-dirty").run()?;
    }
    if is_wanted(Part::Targets) {
        TARGETS.iter().try_for_each(|target| tools::cargo_for(target, "check --package cresset")?.run())?;
    }
    Ok(())
}
