//! `cargo xtask web`: builds the demos' site, and serves it or writes it out.

use std::path::{self, PathBuf};

use anyhow::Result;

use crate::{
    package,
    shell::{Run, command},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The port to listen on.
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Writes the site into this folder as static files, instead of serving it.
    #[arg(long, conflicts_with = "port", value_parser = |given: &str| path::absolute(given))]
    out: Option<PathBuf>,
    #[command(flatten)]
    build: package::Options,
}

pub fn run(Options { port, out, build }: Options) -> Result<()> {
    package::build(build)?;
    let mut site = command("node xtask/js/web.js");
    match out {
        Some(folder) => site.arg("--out").arg(folder).run(),
        None => site.arg("--port").arg(port.to_string()).run(),
    }
}
