//! `cargo xtask models`: exports models from PyTorch, and holds cresset to its answers.

use std::{fs, path, process::Command};

use anyhow::Result;

use crate::{
    package,
    shell::{self, Run, command},
    tools,
};

#[derive(clap::Args)]
pub struct Options {
    /// A pattern for the names of the models to check, if not all.
    pattern: Option<String>,
    /// Checks some 90 tiny models of all kinds, instead of five pretrained ones.
    #[arg(long)]
    zoo: bool,
    /// Checks the npm package in Node, instead of the crate.
    #[arg(long)]
    node: bool,
}

pub fn run(Options { pattern, zoo, node }: &Options) -> Result<()> {
    let folder = path::absolute(shell::target().join("models"))?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let script = if *zoo { "tests/export/zoo.py" } else { "tests/export/pretrained.py" };
    Command::new(tools::pytorch()?).arg(script).arg(&folder).args(pattern).run()?;
    if *node {
        package::build(package::Options::default())?;
        return command("node tests/export/check.js").arg(&folder).run();
    }
    command("cargo test --release --test export -- --ignored --nocapture").env("CRESSET_MODELS", &folder).run()
}
